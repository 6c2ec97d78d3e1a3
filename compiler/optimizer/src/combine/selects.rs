//! Selects.

use super::{conditions, equalities, joins, vectors, with_operand};
use crate::ir::min_max_intrinsic;
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Select(condition, a, b) = f.shape(inst) else { return None };
    if let Some((op, x, y)) = f.logical(inst.into()) {
        let plain = f.poison_implies_poison(y, x).then(|| f.binary(op, x, y));
        return plain
            .or_else(|| conditions::merge(f, op, x, y, true))
            .or_else(|| decided_part(f, inst))
            .or_else(|| super::inversion::turn_logic_round(f, inst));
    } else if f.ty(condition) == f.ty(a) && (f.is_zero(a) || f.is_one(b)) {
        let inverse = f.not(condition);
        return Some(f.select(inverse, b, a));
    } else if let Some(inverse) = f.not_of(condition) {
        f.swap_choices(inst);
        return with_operand(f, inst, 0, inverse);
    }
    decided_part(f, inst)
        .or_else(|| of_constants(f, condition, a, b))
        .or_else(|| by_comparison(f, condition, a, b))
        .or_else(|| super::overflow::saturation(f, condition, a, b))
        .or_else(|| equalities::visit(f, inst))
        .or_else(|| hoist_operation(f, condition, a, b))
        .or_else(|| between_addresses(f, condition, a, b))
        .or_else(|| super::float_selects::visit(f, inst))
        .or_else(|| vectors::select(f, inst))
        .or_else(|| joins::select_as_phi(f, inst))
}

/// A choice that is itself a choice, by a condition that the outer one decides.
fn decided_part(f: &mut Func, inst: Inst) -> Option<Value> {
    let condition = f.operand(inst, 0);
    for (index, truth) in [(1, true), (2, false)] {
        let arm = f.operand(inst, index);
        let decide =
            |inner: Value| if f.ty(inner) == f.ty(condition) { f.implied(condition, truth, inner) } else { None };
        if let Shape::Select(inner, x, y) = f.shape(arm)
            && let Some(outcome) = decide(inner)
        {
            return with_operand(f, inst, index, if outcome { x } else { y });
        } else if let Some((op, x, y)) = f.logical(arm)
            && let Some((_, rest)) = [(x, y), (y, x)].into_iter().find(|&(part, _)| decide(part) == Some(op == And))
        {
            return with_operand(f, inst, index, rest);
        }
    }
    None
}

fn of_constants(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let is_unit = |value| f.is_one(value) || f.is_all_ones(value);
    let (bit, value) = if f.is_vector(condition) != f.is_vector(a) || f.width(a) < 2 {
        return None;
    } else if f.is_zero(b) && is_unit(a) {
        (condition, a)
    } else if f.is_zero(a) && is_unit(b) {
        (f.not(condition), b)
    } else {
        return None;
    };
    Some(f.cast(if f.is_one(value) { ZExt } else { SExt }, bit, f.ty(a)))
}

/// `c ? &p[i] : p` is `&p[c ? i : 0]`.
fn between_addresses(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (address, base) = [(a, b), (b, a)].into_iter().find_map(|(address, base)| {
        let inst = address.as_inst().filter(|&inst| matches!(f[inst].op, Op::Gep(_)) && f.has_one_use(inst))?;
        (f.operands(inst).len() == 2 && f.operand(inst, 0) == base && f.is_pointer(base)).then_some((inst, base))
    })?;
    // A slot that is only reached at constant offsets can become values.
    if f.is_alloca(base) {
        return None;
    }
    let index = f.operand(address, 1);
    let zero = f.zero(f.ty(index));
    let chosen = if base == b { f.select(condition, index, zero) } else { f.select(condition, zero, index) };
    Some(f.compute(f[address].op, f[address].flags, f.ty(base), &[base, chosen]))
}

/// Minimum and maximum.
fn by_comparison(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (Shape::ICmp(predicate, x, y), ty) = (f.shape(condition), f.ty(a)) else { return None };
    if f.width(a) == 0 || (a != x && b != x) {
        return None;
    }
    let (mut predicate, other) = if a == x { (predicate, b) } else { (predicate.inverse(), a) };
    // A test of the sign is also one against the middle of the unsigned numbers.
    if let Some((bound, other)) = f.int(y).zip(f.int(other))
        && (other.is_signed_min() || other.is_signed_max())
        && matches!((predicate, bound.is_zero(), bound.is_all_ones()), (Slt | Sge, true, _) | (Sgt | Sle, _, true))
    {
        predicate = if matches!(predicate, Slt | Sle) { Ugt } else { Ult };
        let other = f.constant(ty, other);
        return Some(f.call_intrinsic(min_max_intrinsic(predicate)?, ty, &[x, other]));
    }
    // x < y ? x : y - 1 picks as x <= y - 1 does.
    let step = if matches!(predicate, Sgt | Ugt | Sle | Ule) { 1 } else { -1 };
    if f.with_constant(other, Add).is_some_and(|(base, term)| base == y && term.to_i64() == Some(step))
        && f.has(other, no_wrap(predicate.is_signed()))
        && (predicate.is_signed() || step == 1)
        && predicate == strict(predicate)
    {
        f.body[other.as_inst()?].flags = no_wrap(predicate.is_signed());
        return Some(f.call_intrinsic(min_max_intrinsic(predicate)?, ty, &[x, other]));
    }
    // x > C ? x : C + 1 picks as x >= C + 1 does.
    let is_adjacent = f.int(y).zip(f.int(other)).is_some_and(|(bound, other)| {
        let (one, signed) = (Int::one(bound.width()), predicate.is_signed());
        let goes_up = matches!(predicate, Sgt | Ugt | Sle | Ule);
        if goes_up {
            !bound.add_overflows(&one, signed) && bound.add(&one) == other
        } else {
            !bound.sub_overflows(&one, signed) && bound.sub(&one) == other
        }
    });
    if other != y && !is_adjacent {
        return None;
    }
    Some(f.call_intrinsic(min_max_intrinsic(predicate)?, ty, &[x, other]))
}

/// Both choices do the same to different operands, so it can be done once, to a select of those.
fn hoist_operation(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (first, second) = a.as_inst().zip(b.as_inst())?;
    let (op, mut operands) = (f[first].op, f.operand_list(first));
    let is_simple = match op {
        Op::Binary(op) => {
            !op.is_division() || f.operand(first, 1) == f.operands(second).last().copied()? && matches!(op, UDiv | URem)
        }
        Op::Gep(_) => operands.len() == 2 && f.is_pointer(a) && !f.is_alloca(operands[0]),
        _ => matches!(op, Op::Cast(_) | Op::FNeg),
    };
    if !is_simple
        || op != f[second].op
        || operands.len() != f.operands(second).len()
        || !f.has_one_use(a)
        || !f.has_one_use(b)
    {
        return None;
    }
    let [index] =
        (0..operands.len()).filter(|&index| operands[index] != f.operand(second, index)).collect::<List<_>>()[..]
    else {
        return None;
    };
    let other = Some(f.operand(second, index)).filter(|&other| f.ty(other) == f.ty(operands[index]))?;
    let keeps_lanes = !f.is_vector(condition) || f.ctx().vector_shape(f.ty(other)) == f.ctx().vector_shape(f.ty(a));
    if (operands[index].as_const().is_some() && other.as_const().is_some()) || !keeps_lanes {
        return None;
    }
    operands[index] = f.select(condition, operands[index], other);
    Some(f.compute(op, f.flags(a) & f.flags(b), f.ty(a), &operands))
}
