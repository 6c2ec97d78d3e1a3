//! Selects.

use super::Site;
use super::substitution::Substitution;
use crate::ir::min_max_intrinsic;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, flags: Flags, condition: Value, a: Value, b: Value, site: Site) -> Option<Value> {
    if f.is_poison(condition) {
        return Some(f.poison(f.ty(a)));
    } else if f.is_undef(condition) {
        return Some(if b.as_const().is_some() { b } else { a });
    } else if f.is_one(condition) || a == b || f.is_poison(b) {
        return Some(a);
    } else if f.is_zero(condition) || f.is_poison(a) || (f.is_undef(a) && f.poison_implies_poison(b, condition)) {
        return Some(b);
    } else if f.is_undef(b) && f.poison_implies_poison(a, condition) {
        return Some(a);
    } else if let Some(truth) = decided_here(f, condition, site) {
        return Some(if truth { a } else { b });
    } else if f.ty(condition) == f.ty(a)
        && let Some(found) = logical(f, condition, a, b)
    {
        return Some(found);
    } else if let Some(merged) = merged_lanes(f, a, b) {
        return Some(merged);
    } else if let Some(found) = by_bit_test(f, condition, a, b) {
        return Some(found);
    }
    match f.shape(condition) {
        Shape::FCmp(predicate, x, y) => {
            let predicate = match predicate {
                FloatPredicate::Ueq if f.has(condition, Flags::NNAN) => FloatPredicate::Oeq,
                FloatPredicate::One if f.has(condition, Flags::NNAN) => FloatPredicate::Une,
                _ => predicate,
            };
            by_float_equality(f, flags, (predicate, x, y), a, b, site)
        }
        Shape::ICmp(Eq, x, y) => by_equality(f, x, y, a, b, site),
        Shape::ICmp(Ne, x, y) => by_equality(f, x, y, b, a, site),
        Shape::ICmp(predicate, x, y) => by_order(f, predicate, x, y, a, b),
        _ => by_partial_equality(f, condition, a, b),
    }
}

fn decided_here(f: &Func, condition: Value, site: Site) -> Option<bool> {
    let place = site.place(f);
    if f.logical(condition).is_none() {
        return place.truth_of(condition);
    }
    place
        .truth_of(condition)
        .or_else(|| f.nearby_conditions(site.at?).find_map(|(fact, truth)| f.implied(fact, truth, condition)))
}

/// The vector that two constants are where each is defined.
fn merged_lanes(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    if !f.is_vector(a) {
        return None;
    }
    let (first, second) = (a.as_const()?, b.as_const()?);
    let mut lanes = f.module.ctx.elements(first)?;
    for (lane, other) in lanes.iter_mut().zip(f.module.ctx.elements(second)?) {
        let yields =
            |x: Constant, to: Constant| f.ctx().is_poison(x) || (f.is_undef(x.into()) && f.is_never_poison(to.into()));
        if yields(*lane, other) {
            *lane = other;
        } else if *lane != other && !yields(other, *lane) {
            return None;
        }
    }
    let ty = f.ty(a);
    Some(f.module.ctx.aggregate(ty, &lanes).into())
}

/// A select of booleans, which is a short-circuit `and` or `or` if one choice is constant.
fn logical(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let when = |arm, truth| {
        if f.is_one(arm) || f.is_zero(arm) { Some(f.is_one(arm)) } else { f.implied(condition, truth, arm) }
    };
    let (op, other) = match (when(a, true), when(b, false)) {
        (Some(true), Some(false)) => return Some(condition),
        (Some(false), Some(true)) => return f.not_of(condition),
        (Some(first), Some(_)) => return Some(f.constant_like(a, first)),
        (None, Some(false)) => (And, a),
        (Some(true), None) => (Or, b),
        _ => return None,
    };
    let needed = op == And;
    // c && x is x if x implies c, and cannot be poison where c hides it.
    let is_hidden_first = f.op(other) == Some(Op::Select)
        && f.logical(other).is_some_and(|(inner, first, _)| inner == op && first == condition);
    match f.implied(other, needed, condition) {
        Some(outcome) if outcome != needed => return Some(f.constant_like(a, !needed)),
        Some(_) if is_hidden_first || f.poison_implies_poison(other, condition) => return Some(other),
        _ => {}
    }
    // (x || ~y) && (x || y) is x.
    let ((first_op, p, q), (second_op, r, s)) = (f.logical(condition)?, f.logical(other)?);
    if first_op == op || second_op == op {
        return None;
    }
    let mut pairings = [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)].into_iter();
    pairings.find(|&(x, y, same, opposite)| x == same && f.are_complements(y, opposite)).map(|pairing| pairing.0)
}

/// `x`, the bits of it that a condition tests, and the truth that says that all of them are clear.
fn as_bit_test(f: &Func, condition: Value) -> Option<(Value, Int, bool)> {
    let (x, mask, when_clear) = match f.shape(condition) {
        Shape::Cast(Trunc, x) => return Some((x, Int::one(f.width(x)), false)),
        Shape::ICmp(predicate, x, bound) => {
            let bound = f.int(bound)?;
            let (width, next) = (bound.width(), bound.add(&Int::one(bound.width())));
            match predicate {
                Eq | Ne if bound.is_zero() => f.with_constant(x, And).map(|(x, mask)| (x, mask, predicate == Eq))?,
                Slt if bound.is_zero() => (x, Int::signed_min(width), false),
                Sgt if bound.is_all_ones() => (x, Int::signed_min(width), true),
                Ult if bound.is_power_of_two() => (x, bound.neg(), true),
                Uge if bound.is_power_of_two() => (x, bound.neg(), false),
                Ugt | Ule if next.is_power_of_two() => (x, bound.not(), predicate == Ule),
                _ => return None,
            }
        }
        _ => {
            let inner = f.not_of(condition).filter(|&inner| f.not_of(inner).is_none())?;
            return as_bit_test(f, inner).map(|(x, mask, when_clear)| (x, mask, !when_clear));
        }
    };
    Some((x, mask, when_clear))
}

/// A test of bits of `x` choosing between `x` and `x` with those bits cleared or set.
fn by_bit_test(f: &Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let is_changed = |other, x| matches!(f.shape(other), Shape::Binary(And | Or, same, _) if same == x);
    let (x, other) = if is_changed(b, a) { (a, b) } else { Some((b, a)).filter(|_| is_changed(a, b))? };
    let (tested, mask, when_clear) = as_bit_test(f, condition)?;
    if tested != x && f.source_of(tested, Trunc) != Some(x) {
        return None;
    }
    let (mask, (if_clear, if_set)) = (mask.zext_or_trunc(f.width(x)), if when_clear { (a, b) } else { (b, a) });
    if f.with_constant(other, And) == Some((x, mask.not())) {
        return Some(if_set);
    }
    let sets = mask.is_power_of_two() && f.with_constant(other, Or) == Some((x, mask));
    (sets && (if_clear == x || !f.has(other, Flags::DISJOINT))).then_some(if_clear)
}

fn by_order(f: &Func, predicate: IntPredicate, x: Value, y: Value, a: Value, b: Value) -> Option<Value> {
    for (predicate, x, y) in [(predicate, x, y), (predicate.swapped(), y, x)] {
        for (predicate, plain, other) in [(predicate, a, b), (predicate.inverse(), b, a)] {
            if plain != x {
                continue;
            }
            // x > MIN ? x : MIN is x.
            let is_limit = |limit: &Int| match strict(predicate) {
                Ugt => limit.is_zero(),
                Ult => limit.is_all_ones(),
                Sgt => limit.is_signed_min(),
                _ => limit.is_signed_max(),
            };
            if other == y && f.is_int(y, is_limit) {
                return Some(x);
            }
            // x > y ? x : max(x, y) is max(x, y), and x > y ? x : min(x, y) is x.
            let extreme = blended_with(f, other, y).unwrap_or(other);
            let Shape::Intrinsic(intrinsic, first, second) = f.shape(extreme) else { continue };
            if ![(x, y), (y, x)].contains(&(first, second)) {
                continue;
            } else if min_max_intrinsic(predicate) == Some(intrinsic) {
                return Some(extreme);
            } else if extreme == other && min_max_intrinsic(predicate.swapped()) == Some(intrinsic) {
                return Some(x);
            }
        }
    }
    None
}

/// The other input of a shuffle that takes each lane from the same lane of that or of `known`.
fn blended_with(f: &Func, value: Value, known: Value) -> Option<Value> {
    let inst = value.as_inst()?;
    let (Op::ShuffleVector(mask), &[a, b]) = (f[inst].op, f.operands(inst)) else { return None };
    let (mask, other) = (f.ctx().indices(mask), if a == known { b } else { a });
    let stays = mask.iter().enumerate().all(|(at, &lane)| [at, at + mask.len()].contains(&(lane as usize)));
    (stays && f.ty(a) == f.ty(value) && (a == known || b == known)).then_some(other)
}

/// `x == y ? equal : unequal` is `unequal`, if that is as good as `equal` where the two are the same.
fn by_equality(f: &mut Func, x: Value, y: Value, equal: Value, unequal: Value, site: Site) -> Option<Value> {
    for (old, new) in [(x, y), (y, x)] {
        if old.as_const().is_none()
            && Substitution::is_allowed(f, old, new)
            && agree(f, &[(old, new)], equal, unequal, site)
        {
            return Some(unequal);
        }
    }
    let is_same = match f.shape(x) {
        // (p | q) == 0 says that both are zero.
        Shape::Binary(op @ (And | Or), p, q)
            if f.int(y).is_some_and(|y| if op == Or { y.is_zero() } else { y.is_all_ones() }) =>
        {
            agree(f, &[(p, y), (q, y)], equal, unequal, site)
        }
        _ => false,
    };
    if is_same {
        return Some(unequal);
    }
    // A rotation by nothing is its operand, and so is a funnel shift whose other half is never poison.
    let Shape::Intrinsic(intrinsic @ (Intrinsic::Fshl | Intrinsic::Fshr), high, low) = f.shape(unequal) else {
        return None;
    };
    let (kept, lost) = if intrinsic == Intrinsic::Fshl { (high, low) } else { (low, high) };
    let is_guard = f.is_zero(y) && f.call_args(unequal.as_inst()?)[2] == x && kept == equal;
    (is_guard && (kept == lost || f.is_never_poison(lost))).then_some(unequal)
}

fn agree(f: &mut Func, pairs: &[(Value, Value)], equal: Value, unequal: Value, site: Site) -> bool {
    let site = Site { at: None, ..site };
    let exact = Substitution::exact(pairs, site).apply(f, unequal).unwrap_or(unequal);
    exact == equal || Substitution::refining(pairs, site).apply(f, equal) == Some(exact)
}

/// `(a == b && c) ? a : b` is `b`, and `(a != b || c) ? a : b` is `a`.
fn by_partial_equality(f: &Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (op, first, second) = f.logical(condition)?;
    let predicate = if op == And { Eq } else { Ne };
    let compares = |test| [Shape::ICmp(predicate, a, b), Shape::ICmp(predicate, b, a)].contains(&f.shape(test));
    let is_number = f.width(a) > 0;
    (is_number && (compares(first) || compares(second))).then_some(if op == And { b } else { a })
}

fn by_float_equality(
    f: &mut Func,
    flags: Flags,
    (predicate, x, y): (FloatPredicate, Value, Value),
    a: Value,
    b: Value,
    site: Site,
) -> Option<Value> {
    let (equal, unequal) = match predicate {
        FloatPredicate::Oeq => (a, b),
        FloatPredicate::Une => (b, a),
        _ => return None,
    };
    // Numbers that compare equal are the same, but for zeros.
    if flags.contains(Flags::NSZ) && !f.may_flush_denormals() && [(x, y), (y, x)].contains(&(a, b)) {
        return Some(unequal);
    }
    let (old, new) = if x.as_const().is_some() { (y, x) } else { (x, y) };
    (f.equals_only_itself(new) && agree(f, &[(old, new)], equal, unequal, site)).then_some(unequal)
}
