//! `insertelement`. Chains of them go in the order of their lanes, and become shuffles where they can.

use super::{POISON, Shuffle, as_extraction, as_insertion, demanded, insert, insert_at, length_of, permute, shuffle};
use crate::combine::with_operand;
use crate::prelude::*;

/// The longest chain that is looked at, and the longest vector whose chains are put in order.
const MAX_CHAIN: usize = 64;
const MAX_ORDERED_LANES: u32 = 8;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let &[vector, scalar, index] = f.operands(inst) else { return None };
    let earlier = vector.as_inst().filter(|&earlier| f[earlier].op == Op::InsertElement);
    if let Some(earlier) = earlier.filter(|&earlier| f.operand(earlier, 2) == index) {
        return with_operand(f, inst, 0, f.operand(earlier, 0));
    } else if let Some(value) = before_conversion(f, vector, scalar, index) {
        return Some(value);
    }
    let ((_, _, lane), length) = (as_insertion(f, inst.into())?, length_of(f, vector)?);
    if let Some((base, other, other_lane)) = as_insertion(f, vector).filter(|_| f.has_one_use(vector))
        && other.as_const().is_none()
        && (other_lane > lane || scalar.as_const().is_some())
        && length <= MAX_ORDERED_LANES
    {
        let first = insert(f, base, scalar, index);
        return Some(insert_at(f, first, other, other_lane));
    }
    let is_last = f.single_use(inst).is_none_or(|used| f[used.user].op != Op::InsertElement);
    let gathered = if is_last { of_extractions(f, inst, length).or_else(|| repeated(f, inst, length)) } else { None };
    gathered
        .or_else(|| demanded::visit(f, inst))
        .or_else(|| of_constant(f, vector, scalar, lane, length))
        .or_else(|| into_shuffle(f, vector, scalar, lane))
}

/// The vector and the scalar are converted alike, so the insertion can come first.
fn before_conversion(f: &mut Func, vector: Value, scalar: Value, index: Value) -> Option<Value> {
    let Shape::Cast(op @ (BitCast | ZExt | SExt | FpExt), narrow) = f.shape(scalar) else { return None };
    let ty = f.ty(vector);
    if f.is_vector(narrow) || (f.width(narrow) == 0 && !f.ctx().is_float(f.ty(narrow))) {
        return None;
    }
    let narrow_type = f.ty(narrow);
    let narrow_type = f.module.ctx.shaped_like(ty, narrow_type);
    let base = if op == BitCast && f.is_undef(vector) && f.has_one_use(scalar) {
        f.cast(BitCast, vector, narrow_type)
    } else {
        f.source_of(vector, op).filter(|&base| f.ty(base) == narrow_type && f.has_one_use(vector))?
    };
    let inserted = insert(f, base, narrow, index);
    Some(f.cast(op, inserted, ty))
}

/// Lanes that are taken from one or two vectors are a shuffle of them.
fn of_extractions(f: &mut Func, inst: Inst, length: u32) -> Option<Value> {
    let (second, _) = as_extraction(f, f.operand(inst, 1))?;
    let source_length = length_of(f, second)?;
    let (mut mask, mut rest, mut first) = (vec![None; length as usize], Value::from(inst), None);
    // The state when the last lane from `second` alone had been seen.
    let mut fallback = None;
    for _ in 0..MAX_CHAIN {
        let Some((earlier, scalar, at)) = as_insertion(f, rest) else { break };
        let Some((source, lane)) = as_extraction(f, scalar).filter(|from| f.ty(from.0) == f.ty(second)) else { break };
        if source != second {
            fallback.get_or_insert_with(|| (mask.clone(), rest));
            if *first.get_or_insert(source) != source {
                break;
            }
        }
        mask[at as usize].get_or_insert(if source == second { source_length + lane } else { lane });
        rest = earlier;
    }
    if !f.is_poison(rest) && rest != second && Some(rest) != first {
        (mask, rest) = fallback.unwrap_or((mask, rest));
        first = Some(rest).filter(|&rest| f.ty(rest) == f.ty(second));
        first?;
    }
    let unchanged = |at: u32| match rest {
        _ if f.is_poison(rest) => POISON,
        _ if rest == second => source_length + at,
        _ => at,
    };
    let mask: Vec<u32> = (0..).zip(mask).map(|(at, lane)| lane.unwrap_or(unchanged(at))).collect();
    let first = first.unwrap_or_else(|| f.poison(f.ty(second)));
    Some(shuffle(f, [first, second], &mask))
}

/// One scalar in many lanes is put in the first, which is then repeated.
fn repeated(f: &mut Func, inst: Inst, length: u32) -> Option<Value> {
    let (scalar, mut rest, mut mask) = (f.operand(inst, 1), Value::from(inst), vec![POISON; length as usize]);
    let mut count = 0;
    while let Some((earlier, same, at)) = as_insertion(f, rest).filter(|_| count < MAX_CHAIN) {
        if same != scalar || (count > 0 && !f.has_one_use(rest)) {
            return None;
        }
        (mask[at as usize], rest, count) = (0, earlier, count + 1);
    }
    if count < 2 || (mask.contains(&POISON) && !f.is_poison(rest)) {
        return None;
    }
    let poison = f.poison(f[inst].ty);
    let first = insert_at(f, poison, scalar, 0);
    Some(permute(f, first, &mask))
}

/// A constant joins those that were inserted or blended in before.
fn of_constant(f: &mut Func, vector: Value, scalar: Value, lane: u32, length: u32) -> Option<Value> {
    let constant = scalar.as_const().filter(|_| f.has_one_use(vector) && length as usize <= MAX_CHAIN)?;
    let (base, mut constants, mut mask) = if let Some((base, other, at)) = as_insertion(f, vector) {
        let mut constants = vec![f.poison(f.ty(scalar)).as_const()?; length as usize];
        let mut mask: Vec<u32> = (0..length).collect();
        (constants[at as usize], mask[at as usize]) = (other.as_const()?, length + at);
        (base, constants, mask)
    } else {
        let blend = Shuffle::of(f, vector).filter(Shuffle::is_blend)?;
        (blend.sources[0], f.module.ctx.elements(blend.sources[1].as_const()?)?, blend.mask)
    };
    (constants[lane as usize], mask[lane as usize]) = (constant, length + lane);
    let ty = f.ty(vector);
    let constants = f.module.ctx.aggregate(ty, &constants);
    Some(shuffle(f, [base, constants.into()], &mask))
}

/// The scalar is a lane that the shuffle before could have taken.
fn into_shuffle(f: &mut Func, vector: Value, scalar: Value, lane: u32) -> Option<Value> {
    let mut earlier = Shuffle::unary(f, vector)?;
    let source = earlier.sources[0];
    earlier.mask[lane as usize] = match as_insertion(f, source) {
        Some((_, same, 0)) if same == scalar && earlier.repeated_lane() == Some(0) => 0,
        _ if as_extraction(f, scalar) == Some((source, lane)) && earlier.picks(|at, from| at == from) => lane,
        _ => return None,
    };
    Some(permute(f, source, &earlier.mask))
}
