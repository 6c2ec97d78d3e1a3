//! `bitcast`, which moves to where it meets another, and the lanes that integers are cut into.

use super::{Shuffle, extract, extract_at, insert_at, length_of};
use crate::prelude::*;

pub(in crate::combine) fn bitcast(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let is_number = |ty| f.type_width(ty) > 0 || f.ctx().is_float(f.ctx().scalar_type(ty));
    if !is_number(ty) || !is_number(f.ty(value)) {
        return None;
    }
    let is_vector = f.ctx().is_vector(ty);
    if length_of(f, value) == Some(1) && !is_vector {
        let only = extract_at(f, value, 0);
        return Some(f.cast(BitCast, only, ty));
    }
    let source = value.as_inst().filter(|&source| f.has_one_use(source))?;
    let undone = |f: &Func, operand| f.source_of(operand, BitCast).filter(|&x| f.ty(x) == ty && f.has_one_use(operand));
    match (f[source].op, &f.operand_list(source)[..]) {
        (Op::ExtractElement, &[vector, index]) if !is_vector => {
            let shape = f.ty(vector);
            let lanes = f.module.ctx.shaped_like(shape, ty);
            let lanes = f.cast(BitCast, vector, lanes);
            Some(extract(f, lanes, index))
        }
        (Op::ExtractElement, &[vector, _]) if length_of(f, vector) == Some(1) => Some(f.cast(BitCast, vector, ty)),
        (Op::Binary(op @ (And | Or | Xor)), &[a, b]) if is_vector && f.is_vector(value) && f.type_width(ty) > 0 => {
            // Poison in one narrow lane would spread to all of a wider one.
            let keeps_poison = f.type_width(ty).is_multiple_of(f.width(value));
            if !keeps_poison || undone(f, a).or(undone(f, b)).is_none() && !f.is_immediate(b) {
                return None;
            }
            let [a, b] = [a, b].map(|operand| f.cast(BitCast, operand, ty));
            Some(f.binary(op, a, b))
        }
        (Op::Select, &[condition, a, b]) if is_vector == f.is_vector(value) => {
            let keeps_lanes = !f.is_vector(condition) || f.ctx().vector_shape(ty) == f.ctx().vector_shape(f.ty(value));
            undone(f, a).or(undone(f, b)).filter(|_| keeps_lanes)?;
            let [a, b] = [a, b].map(|operand| f.cast(BitCast, operand, ty));
            Some(f.select(condition, a, b))
        }
        (Op::ShuffleVector(_), _) if !is_vector && f.type_width(ty) > 0 => reversed(f, value, ty),
        (Op::Binary(Or | Shl) | Op::Cast(ZExt), _) if is_vector && !f.is_vector(value) => assembled(f, value, ty),
        _ => None,
    }
}

/// Bytes or bits in the opposite order.
fn reversed(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let inner = Shuffle::unary(f, value).filter(|inner| inner.mask.len() == inner.length as usize)?;
    let is_native = f.ctx().layout().native_widths.contains(&f.type_width(ty));
    let intrinsic = match f.width(value) {
        _ if !inner.picks(|at, lane| at + lane + 1 == inner.length) => return None,
        1 => Intrinsic::BitReverse,
        8 if is_native && inner.length.is_multiple_of(2) => Intrinsic::Bswap,
        _ => return None,
    };
    let whole = f.cast(BitCast, inner.sources[0], ty);
    Some(f.call_intrinsic(intrinsic, ty, &[whole]))
}

/// An integer that is put together from parts of the size of a lane.
fn assembled(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let ((count, _), element) = (f.ctx().vector_shape(ty)?, f.ctx().scalar_type(ty));
    let bits = f.width(value) / count;
    let (mut parts, mut pending): (List<(u32, Value)>, List<Value>) = (List::new(), smallvec![value]);
    while let Some(piece) = pending.pop() {
        if !f.has_one_use(piece) || parts.len() + pending.len() > 16 {
            return None;
        } else if let Some((a, b)) = f.operands_of(piece, Or) {
            pending.extend([a, b]);
            continue;
        }
        let (extended, shift) = f.shifted(piece, Shl).unwrap_or((piece, 0));
        let part = f.source_of(extended, ZExt).filter(|&part| f.width(part) == bits && shift % bits == 0)?;
        let lane = if f.ctx().layout().big_endian { count - 1 - shift / bits } else { shift / bits };
        if parts.iter().any(|&(other, _)| other == lane) {
            return None;
        }
        parts.push((lane, part));
    }
    parts.sort_by_key(|&(lane, _)| lane);
    let mut vector = f.zero(ty);
    for (lane, part) in parts {
        let scalar = f.cast(BitCast, part, element);
        vector = insert_at(f, vector, scalar, lane);
    }
    Some(vector)
}

/// `trunc` of the bits of a vector, perhaps shifted, is one of its lanes.
pub(in crate::combine) fn lane_from_bits(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let (whole, shift) = f.shifted(value, LShr).unwrap_or((value, 0));
    let vector = f.source_of(whole, BitCast).filter(|&vector| length_of(f, vector).is_some())?;
    let bits = f.ctx().int_width(ty)?;
    if !f.has_one_use(value) || !f.width(whole).is_multiple_of(bits) || !shift.is_multiple_of(bits) {
        return None;
    }
    let count = f.width(whole) / bits;
    let lanes = f.module.ctx.vector_type(ty, count);
    let lanes = f.cast(BitCast, vector, lanes);
    Some(extract_at(f, lanes, if f.ctx().layout().big_endian { count - 1 - shift / bits } else { shift / bits }))
}
