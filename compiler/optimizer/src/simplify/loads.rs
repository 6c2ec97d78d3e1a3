//! What loads read from constants.

use flint_ir::{GlobalKind, Linkage};

use super::constants::{bit_cast_lanes, number_bits, number_from_bits};
use crate::analysis::address::Address;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

/// The most bytes that are reassembled into a constant of another type.
const MAX_BYTES: u64 = 256;

/// The contents of a constant global that a pointer is based on.
fn constant_contents(f: &Func, object: Value) -> Option<Constant> {
    let id = f.module.as_global(object)?;
    let global = &f.module.globals[id];
    let GlobalKind::Variable(variable) = &global.kind else { return None };
    let fixed =
        !is_interposable(f.module, id) && global.linkage != Linkage::Appending && !variable.externally_initialized;
    variable.initializer.filter(|_| variable.constant && fixed)
}

/// What a load reads `offset` bytes past a pointer into a constant global.
pub(crate) fn load_constant(f: &mut Func, pointer: Value, offset: u64, ty: Type) -> Option<Value> {
    let object = f.underlying_object(pointer);
    let contents = constant_contents(f, object)?;
    let address = Address::of(f, pointer);
    let size = f.ctx().size_of(f.ty(contents));
    if let Some(start) = offset_within(f, object, address) {
        let start = start.wrapping_add(offset as i64);
        if start >= size as i64 || f.fixed_size(ty).is_some_and(|length| start.saturating_add(length as i64) <= 0) {
            return Some(f.poison(ty));
        } else if let Some(part) = u64::try_from(start).ok().and_then(|start| read_constant(f, contents, start, ty)) {
            return Some(part.into());
        } else if start < 0
            && let Some(part) = reassembled(f, contents, start, ty)
        {
            return Some(part.into());
        }
    }
    uniform_part(&mut f.module.ctx, contents, ty).map(Value::from)
}

/// The constant offset of an address from an object, also through casts and calls that give the same pointer.
fn offset_within(f: &Func, object: Value, mut address: Address) -> Option<i64> {
    let mut offset = 0_i64;
    for _ in 0..4 {
        if !address.terms.is_empty() {
            break;
        }
        offset = offset.wrapping_add(address.offset);
        if address.base == object {
            return Some(offset);
        }
        address = Address::of(f, f.same_pointer(address.base)?);
    }
    None
}

/// What any load from a constant reads, if it is all zeros, all ones or all undefined.
fn uniform_part(ctx: &mut Context, whole: Constant, ty: Type) -> Option<Constant> {
    match ctx.constant(whole) {
        ConstantKind::Poison => Some(ctx.poison(ty)),
        ConstantKind::Undef => Some(ctx.undef(ty)),
        _ if matches!(ctx.type_kind(ty), TypeKind::X86Amx | TypeKind::Target { .. }) => None,
        _ if ctx.is_zero(whole) => Some(ctx.zero(ty)),
        _ => {
            let is_full = |ty| ctx.bits_of(ctx.scalar_type(ty)).is_multiple_of(8) && ctx.is_int(ctx.scalar_type(ty));
            let is_all_ones = ctx.as_splat_int(whole).is_some_and(|int| int.is_all_ones());
            (is_all_ones && is_full(ctx.constant_type(whole)) && is_full(ty)).then(|| ctx.int_of(ty, -1))
        }
    }
}

/// The index and the offset of the element of an aggregate type that holds a byte.
pub(crate) fn element_at(ctx: &Context, ty: Type, offset: u64) -> Option<(u64, u64)> {
    if let Some(fields) = ctx.fields(ty) {
        let index = (0..fields.len()).rfind(|&index| ctx.field_offset(ty, index) <= offset)?;
        return Some((index as u64, ctx.field_offset(ty, index)));
    }
    let element =
        ctx.element_type(ty, 0).filter(|&lane| !ctx.is_vector(ty) || ctx.bits_of(lane) == 8 * ctx.size_of(lane))?;
    let index = offset.checked_div(ctx.size_of(element)).filter(|&index| Some(index) < ctx.element_count(ty))?;
    Some((index, index * ctx.size_of(element)))
}

/// What a load of `ty` reads `offset` bytes into a constant.
pub(crate) fn read_constant(f: &mut Func, mut whole: Constant, mut offset: u64, ty: Type) -> Option<Constant> {
    let size = f.fixed_size(ty)?;
    loop {
        let (from, ctx) = (f.ty(whole), &mut f.module.ctx);
        if from == ty && offset == 0 {
            return Some(whole);
        } else if let Some(uniform) = uniform_part(ctx, whole, ty) {
            return Some(uniform);
        }
        let inner = element_at(ctx, from, offset).and_then(|(index, start)| Some((ctx.element(whole, index)?, start)));
        match inner.filter(|&(inner, start)| offset - start + size <= ctx.store_size_of(ctx.constant_type(inner))) {
            Some((inner, start)) => (whole, offset) = (inner, offset - start),
            None => break,
        }
    }
    let from = f.ty(whole);
    if offset == 0
        && f.is_pointer(whole)
        && f.is_bit_container(from)
        && f.ctx().int_width(ty) == Some(f.ctx().bits_of(from) as u32)
    {
        let number = super::fold_constants(f, Op::Cast(PtrToInt), Flags::empty(), ty, &[whole.into()]);
        return number?.as_const();
    }
    reassembled(f, whole, i64::try_from(offset).ok()?, ty)
}

/// A constant of type `ty` from the bytes at an offset. Those outside the whole read as zero.
fn reassembled(f: &mut Func, whole: Constant, offset: i64, ty: Type) -> Option<Constant> {
    let size = f.fixed_size(ty).filter(|size| (1..=MAX_BYTES).contains(size))?;
    let ctx = &mut f.module.ctx;
    let mut bytes = Vec::new();
    for at in offset..offset.checked_add(size as i64)? {
        bytes.push(u64::try_from(at).map_or(Some(0), |at| read_byte(ctx, whole, at))?);
    }
    if ctx.layout().big_endian {
        bytes.reverse();
    }
    let bits = Int::from_le_bytes(8 * size as u32, &bytes);
    if !ctx.is_vector(ty) {
        return number_from_bits(ctx, bits, ty);
    }
    let bits = ctx.int(bits);
    let lane = ctx.scalar_type(ty);
    if f.is_bit_container(ty) || (f.ctx().is_ptr(lane) && f.is_bit_container(lane)) {
        bit_cast_lanes(f, bits, ty)?.as_const()
    } else {
        None
    }
}

/// One byte of a constant in memory. Padding and `undef` read as zero.
fn read_byte(ctx: &mut Context, mut constant: Constant, mut offset: u64) -> Option<u8> {
    loop {
        let ty = ctx.constant_type(constant);
        if ctx.is_zero(constant) || ctx.is_undef_or_poison(constant) || offset >= ctx.store_size_of(ty) {
            return Some(0);
        } else if let Some(bits) = number_bits(ctx, constant).filter(|bits| bits.width() % 8 == 0) {
            let position = if ctx.layout().big_endian { ctx.store_size_of(ty) - 1 - offset } else { offset };
            return Some(bits.lshr(8 * position as u32).low_u64() as u8);
        }
        if let ConstantKind::Expr(expr) = ctx.constant(constant)
            && expr.op == Op::Cast(IntToPtr)
            && ctx.bits_of(ctx.constant_type(expr.operands[0])) == ctx.bits_of(ty)
            && ctx.address_space(ty).is_some_and(|space| !ctx.layout().non_integral_spaces.contains(&space))
        {
            constant = expr.operands[0];
            continue;
        }
        let (index, start) = element_at(ctx, ty, offset)?;
        (constant, offset) = (ctx.element(constant, index)?, offset - start);
    }
}

/// The bytes from a pointer to the end of the constant byte array that it points into.
pub(crate) fn constant_string<'a>(f: &'a Func, pointer: Value) -> Option<&'a [u8]> {
    let (base, offset, _) = f.strip_offsets(pointer);
    let contents = constant_contents(f, base)?;
    match f.ctx().constant(contents) {
        ConstantKind::Bytes(bytes) => bytes.get(usize::try_from(offset).ok()?..),
        ConstantKind::Zero if offset >= 0 && (offset as u64) < f.ctx().size_of(f.ty(contents)) => Some(&[0]),
        _ => None,
    }
}

/// `llvm.load.relative` from a table whose entry is the distance from `table` to a global.
pub(super) fn relative_target(f: &mut Func, table: Value, offset: Value) -> Option<Value> {
    let offset = u64::try_from(f.int(offset)?.to_i64()?).ok().filter(|offset| offset % 4 == 0)?;
    let entry = load_constant(f, table, offset, Type::I32)?;
    let distance = f.source_of(entry, Trunc).unwrap_or(entry);
    let ConstantKind::Expr(expr) = f.ctx().constant(distance.as_const()?) else { return None };
    let (Op::Binary(Sub), &[target, origin]) = (expr.op, &*expr.operands) else { return None };
    let (target, origin) = (f.source_of(target.into(), PtrToInt)?, f.source_of(origin.into(), PtrToInt)?);
    let (first, second) = (f.strip_offsets(origin), f.strip_offsets(table));
    ((first.0, first.1) == (second.0, second.1) && f.ty(target) == f.ty(table)).then_some(target)
}
