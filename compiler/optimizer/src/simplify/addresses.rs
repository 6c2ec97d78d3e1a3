//! `getelementptr`, and arithmetic on addresses as numbers.

use flint_ir::fold;

use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, source: Type, ty: Type, operands: &[Value]) -> Option<Value> {
    let (&base, indices) = operands.split_first()?;
    if operands.iter().any(|&operand| f.is_poison(operand)) {
        return Some(f.poison(ty));
    } else if f.is_undef(base) {
        return Some(f.undef(ty));
    } else if f.ty(base) != ty {
        return None;
    } else if indices.iter().all(|&index| f.is_zero(index)) {
        return Some(base);
    }
    let (&[index], Some(_)) = (indices, f.fixed_size(source)) else { return None };
    let size = f.ctx().size_of(source);
    if size == 0 {
        return Some(base);
    }
    // p + (q - p) / size * size is q, if both point into one object.
    let distance = match f.shape(index) {
        _ if size == 1 => index,
        Shape::Binary(AShr, bytes, count)
            if f.shift_amount(count).and_then(|by| 1_u64.checked_shl(by)) == Some(size) =>
        {
            bytes
        }
        Shape::Binary(SDiv, bytes, by) if f.int(by).and_then(|by| by.to_u64()) == Some(size) => bytes,
        _ => return None,
    };
    let (end, start) = f.operands_of(distance, Sub).filter(|_| f.width(index) == f.index_width(base))?;
    let end = f.source_of(end, PtrToInt)?;
    let is_whole = size == 1 || f.has(index, Flags::EXACT);
    let is_round_trip = is_whole && f.ty(end) == ty && f.source_of(start, PtrToInt) == Some(base);
    (is_round_trip && f.underlying_object(end) == f.underlying_object(base)).then_some(end)
}

/// `x` of `p + (x - p)`, read as a number of type `ty`.
pub(super) fn target_of_step(f: &Func, address: Value, ty: Type) -> Option<Value> {
    let step = address.as_inst().filter(|&inst| f[inst].op == Op::Gep(Type::I8))?;
    let &[base, distance] = f.operands(step) else { return None };
    let (target, start) = f.operands_of(distance, Sub)?;
    let is_whole = f.ty(target) == ty && f.width(target) == f.index_width(base);
    (is_whole && f.source_of(start, PtrToInt) == Some(base)).then_some(target)
}

/// The difference of two addresses that are constant offsets from one base.
pub(super) fn difference(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    let (first, second) = (f.source_of(a, PtrToInt)?, f.source_of(b, PtrToInt)?);
    let ((x, high, _), (y, low, _)) = (f.strip_offsets(first), f.strip_offsets(second));
    (x == y && f.width(a) <= f.index_width(x)).then(|| f.constant_like(a, high.wrapping_sub(low)))
}

/// A constant address in its canonical form: one byte offset from its base.
pub(super) fn fold(f: &mut Func, source: Type, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    if operands.iter().any(|&operand| f.is_undef(operand)) {
        return None;
    } else if f.ctx().is_vector(ty) {
        return fold_vector(f, source, flags, ty, operands);
    }
    let has_inrange =
        |constant| matches!(f.ctx().constant(constant), ConstantKind::Expr(expr) if expr.inrange.is_some());
    operands[0].as_const().filter(|&base| !has_inrange(base))?;
    let (base, inner, inner_flags) = f.strip_offsets(operands[0]);
    let offset = f.gep_offset(source, &operands[1..])?.wrapping_add(inner);
    let index_type = f.module.ctx.index_type(ty);
    let index = f.constant(index_type, offset);
    let number = if f.is_zero(base) { Some(f.zero(index_type)) } else { f.source_of(base, IntToPtr) };
    if let Some(number) = number.and_then(|number| f.int(number)).filter(|_| f.is_bit_container(ty)) {
        // The offset does not carry into the bits of an address beyond its index.
        let (width, low_width) = (f.ctx().bits_of(ty) as u32, f.width(index));
        let low = f.int(index)?.add(&number.zext_or_trunc(low_width));
        let high = number.zext_or_trunc(width).and(&Int::high_bits(width, width - low_width));
        let sum = f.module.ctx.int(high.or(&low.zext_or_trunc(width)));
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

/// A vector of constant addresses in its canonical form: each field a scalar, and each other index a vector of the
/// pointer's index type.
fn fold_vector(f: &mut Func, source: Type, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let lane_type = f.module.ctx.index_type(f.ctx().scalar_type(ty));
    let vector_type = f.module.ctx.shaped_like(ty, lane_type);
    let (mut constants, mut within): (List<Constant>, _) = (smallvec![operands[0].as_const()?], None);
    for &index in &operands[1..] {
        let is_field = within.is_some_and(|within| f.ctx().is_struct(within));
        let field = if is_field { f.int(index)?.low_u64() } else { 0 };
        within = Some(match within {
            Some(within) => f.ctx().element_type(within, field)?,
            None => source,
        });
        let (width, ctx) = (f.width(index), &mut f.module.ctx);
        if is_field {
            constants.push(ctx.int(Int::new(width, field)));
            continue;
        }
        let mut index = index.as_const()?;
        if !ctx.is_vector(ctx.constant_type(index)) {
            let spread = ctx.shaped_like(ty, ctx.constant_type(index));
            index = ctx.splat(spread, index);
        }
        if ctx.constant_type(index) != vector_type {
            let op = if Some(width) < ctx.int_width(lane_type) { SExt } else { Trunc };
            index = fold::constant(ctx, Op::Cast(op), Flags::empty(), vector_type, &[index])?;
        }
        constants.push(index);
    }
    Some(fold::constant(&mut f.module.ctx, Op::Gep(source), flags, ty, &constants)?.into())
}
