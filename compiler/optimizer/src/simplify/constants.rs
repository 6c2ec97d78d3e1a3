//! Constant folding that needs the data layout or the module's globals, on top of `flint_ir::fold`.

use flint_ir::{GlobalKind, Linkage, fold};

use crate::ir::calls::is_interposable;
use crate::prelude::*;

/// Wider arithmetic is left as it is, since a result could take seconds to print and to read again.
pub(crate) const MAX_FOLDED_WIDTH: u32 = 1 << 16;

/// The most bytes that are reassembled into a constant of another type.
const MAX_BYTES: u64 = 256;

/// The value of an operation whose operands are all constants.
pub(crate) fn fold_constants(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    if !operands.iter().all(|operand| operand.as_const().is_some()) {
        return None;
    } else if !f.may_flush_denormals() || !super::float::is_arithmetic(f, op, operands) {
        return fold_exactly(f, op, flags, ty, operands);
    }
    let mut inputs = List::new();
    for &operand in operands {
        inputs.push(super::float::flushed(f, operand, |modes| modes.input)?);
    }
    let result = fold_exactly(f, op, flags, ty, &inputs)?;
    super::float::flushed(f, result, |modes| modes.output)
}

/// The same with denormals kept.
fn fold_exactly(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let constants: List<Constant> = operands.iter().map(|operand| operand.as_const()).collect::<Option<_>>()?;
    let special = match (op, operands) {
        (Op::Binary(_) | Op::Cast(_), _) if f.type_width(ty) > MAX_FOLDED_WIDTH => return None,
        (Op::Load(access), &[pointer]) => return load_constant(f, pointer, 0, ty).filter(|_| !access.volatile),
        (Op::Call(call), [callee, args @ ..]) => return super::calls::fold(f, &call, *callee, ty, args),
        (Op::Freeze, &[value]) => return f.is_well_defined(value).then_some(value),
        (Op::Gep(source), _) => fold_address(f, source, flags, operands),
        (Op::Cast(op), &[value]) => fold_cast(f, op, value, ty),
        (Op::ICmp(predicate), &[a, b]) => compare_addresses(f, predicate, a, b).map(|outcome| f.constant(ty, outcome)),
        (Op::Binary(Sub), &[a, b]) => super::binary::pointer_difference(f, a, b),
        _ => None,
    };
    special.or_else(|| Some(fold::constant(&mut f.module.ctx, op, flags, ty, &constants)?.into()))
}

/// A constant address in its canonical form: one byte offset from its base.
fn fold_address(f: &mut Func, source: Type, flags: Flags, operands: &[Value]) -> Option<Value> {
    operands.iter().all(|&operand| !f.is_vector(operand) && !f.is_undef(operand)).then_some(())?;
    let has_inrange =
        |constant| matches!(f.ctx().constant(constant), ConstantKind::Expr(expr) if expr.inrange.is_some());
    operands[0].as_const().filter(|&base| !has_inrange(base))?;
    let (base, inner, inner_flags) = f.strip_offsets(operands[0]);
    let (ty, offset) = (f.ty(base), f.gep_offset(source, &operands[1..])?.wrapping_add(inner));
    let index_type = f.module.ctx.index_type(ty);
    let index = f.constant(index_type, offset);
    let number = if f.is_zero(base) { Some(f.zero(index_type)) } else { f.source_of(base, IntToPtr) };
    if let Some(number) = number.and_then(|number| f.int(number)).filter(|_| f.is_bit_container(ty)) {
        let sum = f.int(index)?.add(&number.zext_or_trunc(f.width(index)));
        let sum = f.module.ctx.int(sum);
        return Some(fold::constant(&mut f.module.ctx, Op::Cast(IntToPtr), Flags::empty(), ty, &[sum])?.into());
    }
    let mut flags = flags & inner_flags;
    if u64::try_from(offset).is_ok_and(|offset| offset <= f.dereferenceable_bytes(base)) && f.is_non_null(base) {
        flags |= Flags::INBOUNDS;
    }
    if flags.contains(Flags::NUSW) && offset >= 0 {
        flags |= Flags::NUW;
    }
    Some(
        fold::constant(&mut f.module.ctx, Op::Gep(Type::I8), flags, ty, &[base.as_const()?, index.as_const()?])?.into(),
    )
}

fn fold_cast(f: &mut Func, op: CastOp, value: Value, ty: Type) -> Option<Value> {
    match op {
        BitCast if f.is_vector(value) || f.ctx().is_vector(ty) => {
            let whole = f.is_undef(value) || f.ctx().vector_shape(f.ty(value)) == f.ctx().vector_shape(ty);
            (!whole).then(|| bit_cast_lanes(f, value.as_const()?, ty))?
        }
        PtrToInt if !f.is_vector(value) => {
            let (base, offset, _) = f.strip_offsets(value);
            let start = if f.is_zero(base) { Int::zero(1) } else { f.int(f.source_of(base, IntToPtr)?)? };
            let width = f.ctx().bits_of(f.ty(value)) as u32;
            let address = start.zext_or_trunc(width).add(&Int::from_i64(width, offset));
            Some(f.constant(ty, address.zext_or_trunc(f.type_width(ty))))
        }
        IntToPtr => super::simplify_cast(f, op, value, ty),
        _ => None,
    }
}

/// A `bitcast` between numbers with different lane counts.
fn bit_cast_lanes(f: &mut Func, constant: Constant, ty: Type) -> Option<Value> {
    let (ctx, from) = (&mut f.module.ctx, constant);
    let total = u32::try_from(ctx.bits_of(ty)).ok().filter(|&bits| bits <= 1 << 14 && !ctx.is_scalable(ty))?;
    let mut lanes = if ctx.is_vector(ctx.constant_type(from)) { ctx.elements(from)? } else { vec![from] };
    if !ctx.layout().big_endian {
        lanes.reverse();
    }
    let lane_bits = total / lanes.len() as u32;
    let (mut bits, mut undefined, mut poisoned) = (Int::zero(total), Int::zero(total), Int::zero(total));
    for lane in lanes {
        let known = number_bits(ctx, lane).or(ctx.is_undef_or_poison(lane).then(|| Int::zero(1)))?;
        let mask = |set: bool| Int::low_bits(total, if set { lane_bits } else { 0 });
        bits = bits.shl(lane_bits).or(&known.zext_or_trunc(total));
        undefined = undefined.shl(lane_bits).or(&mask(ctx.is_undef_or_poison(lane)));
        poisoned = poisoned.shl(lane_bits).or(&mask(ctx.is_poison(lane)));
    }
    let (scalar, count) = (ctx.scalar_type(ty), ctx.vector_shape(ty).map_or(1, |shape| shape.0));
    let lanes = (0..count).map(|index| {
        let position = if ctx.layout().big_endian { count - 1 - index } else { index };
        let part = |all: &Int| all.lshr(position * (total / count)).zext_or_trunc(total / count);
        match () {
            () if part(&poisoned).is_all_ones() => Some(ctx.poison(scalar)),
            () if part(&undefined).is_all_ones() => Some(ctx.undef(scalar)),
            () => number_from_bits(ctx, part(&bits), scalar),
        }
    });
    let lanes: Vec<Constant> = lanes.collect::<Option<_>>()?;
    Some(if ctx.is_vector(ty) { ctx.aggregate(ty, &lanes) } else { lanes[0] }.into())
}

fn number_bits(ctx: &Context, constant: Constant) -> Option<Int> {
    let float = ctx.as_float(constant).filter(|float| float.kind() != flint_ir::FloatKind::PpcFp128);
    ctx.as_int(constant).cloned().or_else(|| float.map(|float| Int::from_u128(float.kind().bits(), float.bits())))
}

fn number_from_bits(ctx: &mut Context, bits: Int, ty: Type) -> Option<Constant> {
    match *ctx.type_kind(ty) {
        TypeKind::Int(width) => Some(ctx.int(bits.zext_or_trunc(width))),
        TypeKind::Float(flint_ir::FloatKind::PpcFp128) => None,
        TypeKind::Float(kind) => Some(ctx.float(Float::from_bits(kind, bits.low_u128()))),
        TypeKind::Ptr(space) if bits.is_zero() || !ctx.layout().non_integral_spaces.contains(&space) => {
            let bits = ctx.int(bits);
            fold::constant(ctx, Op::Cast(IntToPtr), Flags::empty(), ty, &[bits])
        }
        _ => None,
    }
}

/// Compares constant pointers, or integers made from them.
fn compare_addresses(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let pointer_bits = |pointer| f.ctx().bits_of(f.ty(pointer)) as u32;
    let as_pointer = |value| f.source_of(value, PtrToInt).filter(|&pointer| f.width(value) == pointer_bits(pointer));
    let as_number = |value| match f.is_zero(value) {
        true => Some(Int::zero(pointer_bits(value))),
        false => Some(f.int(f.source_of(value, IntToPtr)?)?.zext_or_trunc(pointer_bits(value))),
    };
    match (as_pointer(a), as_pointer(b)) {
        _ if f.is_vector(a) => None,
        (Some(a), Some(b)) if f.ty(a) == f.ty(b) => super::compare::pointers(f, predicate, a, b),
        (Some(a), None) if f.is_zero(b) => (predicate.is_equality() && f.is_non_null(a)).then_some(predicate == Ne),
        _ if !f.is_pointer(a) => None,
        _ if let Some((a, b)) = as_number(a).zip(as_number(b)) => Some(flint_ir::eval::int_compare(predicate, &a, &b)),
        _ => super::compare::pointers(f, predicate, a, b),
    }
}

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
    let address = crate::analysis::address::Address::of(f, pointer);
    let size = f.ctx().size_of(f.ty(contents));
    if address.base == object && address.terms.is_empty() {
        let start = address.offset.wrapping_add(offset as i64);
        if start >= size as i64 || f.fixed_size(ty).is_some_and(|length| start.saturating_add(length as i64) <= 0) {
            return Some(f.poison(ty));
        } else if let Some(part) = u64::try_from(start).ok().and_then(|start| read_constant(f, contents, start, ty)) {
            return Some(part.into());
        }
    }
    uniform_part(&mut f.module.ctx, contents, ty).map(Value::from)
}

/// What any load from a constant reads, if it is all zeros or all undefined.
fn uniform_part(ctx: &mut Context, whole: Constant, ty: Type) -> Option<Constant> {
    match ctx.constant(whole) {
        ConstantKind::Poison => Some(ctx.poison(ty)),
        ConstantKind::Undef => Some(ctx.undef(ty)),
        _ if matches!(ctx.type_kind(ty), TypeKind::X86Amx | TypeKind::Target { .. }) => None,
        _ => ctx.is_zero(whole).then(|| ctx.zero(ty)),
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
        && f.type_width(ty) == f.ctx().bits_of(from) as u32
    {
        return fold::constant(&mut f.module.ctx, Op::Cast(PtrToInt), Flags::empty(), ty, &[whole])
            .filter(|_| !f.ctx().is_vector(ty));
    }
    let ctx = &mut f.module.ctx;
    let bytes = (offset..offset + size).map(|at| read_byte(ctx, whole, at).filter(|_| size <= MAX_BYTES));
    let mut bytes: Vec<u8> = bytes.collect::<Option<_>>().filter(|_| size > 0)?;
    if ctx.layout().big_endian {
        bytes.reverse();
    }
    let bits = Int::from_le_bytes(8 * size as u32, &bytes);
    if !ctx.is_vector(ty) {
        return number_from_bits(ctx, bits, ty);
    }
    let bits = ctx.int(bits);
    f.is_bit_container(ty).then(|| bit_cast_lanes(f, bits, ty))??.as_const()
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
