//! `icmp` of two values that are computed alike, or one from the other.

use super::casts::narrowed;
use super::{addresses, compare_constant, flag_tables, inversion, overflow, tables};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, predicate: IntPredicate) -> Option<Value> {
    let (a, b) = (f.operand(inst, 0), f.operand(inst, 1));
    if f.width(a) == 1 {
        return Some(booleans(f, predicate, a, b));
    }
    let simpler = if f.width(a) == 0 {
        extended(f, predicate, a, b).or_else(|| pointers(f, predicate, a, b))
    } else {
        extended(f, predicate, a, b)
            .or_else(|| compare_constant::visit(f, inst, predicate, a, f.int(b)?))
            .or_else(|| flag_tables::compare(f, inst))
            .or_else(|| extreme(f, inst, predicate, a, b))
            .or_else(|| extreme(f, inst, predicate.swapped(), b, a))
            .or_else(|| alike(f, predicate, a, b))
            .or_else(|| derived(f, predicate, a, b))
            .or_else(|| derived(f, predicate.swapped(), b, a))
            .or_else(|| overflow::of_product(f, predicate, a, b))
            .or_else(|| overflow::of_product(f, predicate.swapped(), b, a))
            .or_else(|| same_sign(f, inst, predicate, a, b))
    };
    simpler.or_else(|| tables::compare(f, inst)).or_else(|| for_choices(f, inst, predicate))
}

/// A minimum or a maximum against a bound, when it is known how one of its operands compares with that.
fn extreme(f: &mut Func, inst: Inst, predicate: IntPredicate, a: Value, bound: Value) -> Option<Value> {
    let Shape::Intrinsic(intrinsic, x, y) = f.shape(a) else { return None };
    let picks = min_max_predicate(intrinsic)
        .filter(|picks| predicate.is_equality() || picks.is_signed() == predicate.is_signed())?;
    for (x, y) in [(x, y), (y, x)] {
        let mut holds = |predicate: IntPredicate| {
            let folded =
                crate::simplify::simplify_operation(f, Op::ICmp(predicate), Flags::empty(), f[inst].ty, &[x, bound]);
            let outcome = folded.and_then(|folded| f.int(folded)).map(|truth| truth.is_one());
            outcome.or_else(|| f.at(inst).outcome_of((predicate, x, bound)))
        };
        if !predicate.is_equality() {
            // In the direction of its choice, one operand is enough. In the other, it takes both.
            let Some(outcome) = holds(predicate) else { continue };
            let decides = outcome == (strict(predicate) == picks);
            return Some(if decides { f.constant_like(inst, outcome) } else { f.icmp(predicate, y, bound) });
        } else if holds(picks) == Some(true) {
            return Some(f.constant_like(inst, predicate == Ne));
        } else if holds(picks.swapped()) == Some(true) {
            return Some(f.icmp(predicate, y, bound));
        } else if holds(Eq) == Some(true) && f.is_never_undef(x) {
            let is_other = picks.swapped();
            return Some(f.icmp(if predicate == Eq { is_other.inverse() } else { is_other }, x, y));
        }
    }
    None
}

/// Numbers of one sign are compared as unsigned.
fn same_sign(f: &mut Func, inst: Inst, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    if predicate.is_equality() || (f.has(inst, Flags::SAMESIGN) && !predicate.is_signed()) {
        return None;
    }
    if ![b, a].iter().all(|&side| f.here(&[side]).is_non_negative(side)) {
        return None;
    }
    f.body[inst].op = Op::ICmp(unsigned(predicate));
    f.body[inst].flags |= Flags::SAMESIGN;
    Some(inst.into())
}

/// Choices are made by equalities and by strict orders.
fn for_choices(f: &mut Func, inst: Inst, predicate: IntPredicate) -> Option<Value> {
    if !matches!(predicate, Ne | Ule | Uge | Sle | Sge) {
        return None;
    }
    inversion::turn_round(f, inst)?;
    if !f.name(inst).is_empty() {
        let name = f.derived_name(inst, ".not");
        f.body.set_name(inst, name);
    }
    Some(inst.into())
}

fn pointers(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    match f.shape(a) {
        Shape::Intrinsic(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup, inner, _)
            if f.is_zero(b) && !f.null_is_valid(a) =>
        {
            Some(f.icmp(predicate, inner, b))
        }
        _ => addresses::compare(f, predicate, a, b),
    }
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    if predicate.is_signed() { predicate.flip_signedness() } else { predicate }
}

fn booleans(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Value {
    // As a signed number, true is the lesser.
    let (op, inverted, other) = match if predicate.is_signed() { unsigned(predicate).swapped() } else { predicate } {
        Ne => return f.binary(Xor, a, b),
        Eq => (Xor, b, a),
        Ult => (And, a, b),
        Ugt => (And, b, a),
        Ule => (Or, a, b),
        _ => (Or, b, a),
    };
    let inverted = f.not(inverted);
    f.binary(op, other, inverted)
}

/// Both sides are extended from one type, or are made from pointers.
fn extended(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    match f.shape(a) {
        Shape::Cast(op @ (ZExt | SExt), x) => {
            let y = narrowed(f, op, b, f.ty(x))?;
            Some(f.icmp(if op == ZExt { unsigned(predicate) } else { predicate }, x, y))
        }
        Shape::Cast(op @ (PtrToInt | IntToPtr), x) if f.ctx().bits_of(f.ty(x)) == f.ctx().bits_of(f.ty(a)) => {
            let y = if f.is_zero(b) { f.zero(f.ty(x)) } else { f.source_of(b, op).filter(|&y| f.ty(y) == f.ty(x))? };
            Some(f.icmp(predicate, x, y))
        }
        _ => None,
    }
}

fn alike(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    if let Some((x, y)) = inversion::both(f, a, b) {
        return Some(f.icmp(predicate.swapped(), x, y));
    }
    let keeps_order = predicate.is_equality() || (f.flags(a) & f.flags(b)).contains(no_wrap(predicate.is_signed()));
    let common = |op| f.both_orders(a, op).find_map(|(shared, x)| Some((x, f.partner(b, op, shared)?)));
    let (predicate, (x, y)) = match (f.shape(a), f.shape(b)) {
        (Shape::Binary(Add, ..), _) if keeps_order => (predicate, common(Add)?),
        (Shape::Binary(Xor, _, sign), _) if f.is_int(sign, Int::is_signed_min) && f.partner(b, Xor, sign).is_some() => {
            (predicate.flip_signedness(), common(Xor)?)
        }
        (Shape::Binary(Xor, ..), _) if predicate.is_equality() => (predicate, common(Xor)?),
        (Shape::Binary(Sub, x, y), Shape::Binary(Sub, z, w)) if keeps_order && y == w => (predicate, (x, z)),
        (Shape::Binary(Sub, x, y), Shape::Binary(Sub, z, w)) if keeps_order && x == z => (predicate, (w, y)),
        (Shape::Binary(Mul, x, factor), Shape::Binary(Mul, y, same))
            if predicate.is_equality() && factor == same && f.is_int(factor, |int| int.bit(0)) =>
        {
            (predicate, (x, y))
        }
        (Shape::Binary(And, ..), _) if predicate.is_equality() && f.has_one_use(a) && f.has_one_use(b) => {
            let (mask, x) = f.both_orders(a, And).find(|&(mask, _)| f.partner(b, And, mask).is_some())?;
            let different = f.binary(Xor, x, f.partner(b, And, mask)?);
            let masked = f.binary(And, different, mask);
            return Some(f.icmp(predicate, masked, 0));
        }
        _ => return None,
    };
    Some(f.icmp(predicate, x, y))
}

/// `a` is `b` moved by something, which is then compared with zero.
fn derived(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let keeps_order = predicate.is_equality() || f.has(a, no_wrap(predicate.is_signed()));
    Some(match f.shape(a) {
        _ if b.as_const().is_some() => return None,
        _ if let Some(step) = f.partner(a, Add, b).filter(|_| keeps_order) => f.icmp(predicate, step, 0),
        _ if let Some(bits) = f.partner(a, Xor, b).filter(|_| predicate.is_equality()) => f.icmp(predicate, bits, 0),
        Shape::Binary(Sub, x, step) if x == b && keeps_order => f.icmp(predicate.swapped(), step, 0),
        // x + C <u x exactly if the sum wraps.
        Shape::Binary(Add, x, step)
            if x == b
                && predicate == Ult
                && let Some(step) = f.int(step) =>
        {
            f.icmp(Ugt, x, step.not())
        }
        _ => return None,
    })
}
