//! Comparisons of integers.

use flint_ir::eval::int_compare;

use super::{MAX_PHI_OPERANDS, Site, pointers};
use crate::analysis::place::Place;
use crate::analysis::range::Range;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<Value> {
    let ty = f.condition_type(a);
    if let Some(folded) = super::fold_constants(f, Op::ICmp(predicate), Flags::empty(), ty, &[a, b]) {
        return Some(folded);
    }
    let (predicate, a, b) = if a.as_const().is_some() { (predicate.swapped(), b, a) } else { (predicate, a, b) };
    if f.is_poison(b) || (f.is_undef(b) && predicate.is_equality()) {
        return Some(if f.is_poison(b) { f.poison(ty) } else { f.undef(ty) });
    } else if let Some(bit) = as_boolean(f, predicate, a, b) {
        return Some(bit);
    } else if let Some(outcome) = decide(f, predicate, a, b, site) {
        return Some(f.constant(ty, outcome));
    }
    let inner = site.inner()?;
    lane_by_lane(f, predicate, a, b, inner)
        .or_else(|| through_select(f, predicate, a, b, inner))
        .or_else(|| through_select(f, predicate.swapped(), b, a, inner))
        .or_else(|| through_phi(f, predicate, a, b).map(|outcome| f.constant(ty, outcome)))
        .or_else(|| of_extended(f, predicate, a, b, inner))
}

/// A comparison with a constant that is just the boolean which its other operand was made from.
fn as_boolean(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let (bit, when_true) = match f.shape(a) {
        Shape::Cast(SExt, bit) => (bit, -1),
        Shape::Cast(ZExt, bit) => (bit, 1),
        _ => (a, 1),
    };
    let gives = |number: i64, outcome: bool| {
        f.is_int(b, |bound| int_compare(predicate, &Int::from_i64(bound.width(), number), bound) == outcome)
    };
    if f.width(bit) != 1 {
        None
    } else if gives(when_true, true) && gives(0, false) {
        Some(bit)
    } else {
        f.not_of(bit).filter(|_| gives(when_true, false) && gives(0, true))
    }
}

/// A comparison with a vector of constants that is decided differently in each lane.
fn lane_by_lane(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<Value> {
    let ConstantKind::Aggregate(bounds) = f.ctx().constant(b.as_const()?) else { return None };
    let range = site.place(f).range(a)?;
    let mut lanes = Vec::new();
    for &bound in bounds {
        let bound = Range::single(f.ctx().as_int(bound)?)?;
        lanes.push(Constant::bool(range.compare(predicate, bound)?));
    }
    let ty = f.condition_type(a);
    Some(f.module.ctx.aggregate(ty, &lanes).into())
}

/// A comparison of two extensions, or of one with a constant that fits, that simplifies at the narrow width.
fn of_extended(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<Value> {
    let Shape::Cast(op @ (ZExt | SExt), x) = f.shape(a) else { return None };
    let y = match f.int(b) {
        Some(bound) => {
            let needed = if op == ZExt { bound.active_bits() } else { bound.width() - bound.sign_bits() + 1 };
            if needed > f.width(x) {
                return None;
            }
            f.constant_like(x, bound.zext_or_trunc(f.width(x)))
        }
        None => f.source_of(b, op).filter(|&y| f.ty(x) == f.ty(y))?,
    };
    simplify(f, if op == ZExt && predicate.is_signed() { predicate.flip_signedness() } else { predicate }, x, y, site)
}

/// A comparison of a select that has one outcome for both choices, or that of the select's condition.
fn through_select(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<Value> {
    let Shape::Select(condition, x, y) = f.shape(a) else { return None };
    let mut outcome = |arm, truth| {
        let arm = match f.shape(arm) {
            Shape::Cast(op @ (ZExt | SExt), bit) if bit == condition => {
                f.constant_like(arm, i64::from(truth) * if op == ZExt { 1 } else { -1 })
            }
            _ => arm,
        };
        let simpler = simplify(f, predicate, arm, b, site).and_then(|value| Some(f.int(value)?.is_one()));
        simpler.or_else(|| f.implied_comparison(condition, truth, (predicate, arm, b)))
    };
    let (first, second) = (outcome(x, true)?, outcome(y, false)?);
    let ty = f.condition_type(a);
    match (first, second) {
        _ if first == second => Some(f.constant(ty, first)),
        _ if f.ty(condition) != ty => None,
        (true, _) => Some(condition),
        (false, _) => f.not_of(condition),
    }
}

/// The outcome of comparing a phi, if it is the same on every edge.
fn through_phi(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    // What is computed in a loop may have changed since the edge.
    let phi = f.as_phi(a).filter(|&phi| f.operands(phi).len() <= MAX_PHI_OPERANDS && f.home(b).is_none())?;
    let mut common = None;
    for (input, from) in f.incoming(phi).filter(|&(input, _)| input != a) {
        let outcome = decide(f, predicate, input, b, Site { at: None, depth: 0 }).or_else(|| {
            let (condition, truth) = f.edge_condition(from, f.parent(phi))?;
            f.implied_comparison(condition, truth, (predicate, input, b))
        })?;
        if common.replace(outcome) == Some(!outcome) {
            return None;
        }
    }
    common
}

/// The outcome of a comparison, if it is always the same.
pub(super) fn decide(f: &Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<bool> {
    if a == b || f.is_undef(b) {
        return Some(holds_if_equal(predicate));
    }
    let mut place = site.place(f);
    if site.at.is_none() && f.width(a) > 0 && f.is_opaque(a) && (b.as_const().is_some() || f.is_opaque(b)) {
        return at_limit(f, predicate, b);
    }
    if uses_a_value_twice(f, a) {
        place = place.deciding();
    }
    if let Some(outcome) = place.outcome_of((predicate, a, b)) {
        return Some(outcome);
    } else if f.width(a) == 0 {
        return pointers::compare(place, predicate, a, b);
    } else if let Some(outcome) =
        place.compare_ranges(predicate, a, b).or_else(|| against_constant(place, predicate, a, b))
    {
        return Some(outcome);
    } else if predicate.is_equality() && are_unequal(place, a, b) {
        return Some(predicate == Ne);
    }
    ordered(place, predicate, a, b)
        .or_else(|| ordered(place, predicate.swapped(), b, a))
        .or_else(|| same_operation(f, predicate, a, b, site.inner()?))
}

/// Whether a value may be of a form about which more is known if all uses of an `undef` see the same.
fn uses_a_value_twice(f: &Func, value: Value) -> bool {
    match f.shape(value) {
        Shape::Binary(And | Or | Xor, _, y) => y.as_const().is_none(),
        Shape::Binary(Add | Sub, x, y) => {
            [x, y].iter().any(|&operand| matches!(f.shape(operand), Shape::Cast(ZExt | SExt, bit) if f.width(bit) == 1))
        }
        _ => f.op(value) == Some(Op::ExtractElement),
    }
}

fn are_unequal(place: Place, a: Value, b: Value) -> bool {
    if place.is_zero(b) {
        return place.is_non_zero(a);
    }
    let is_missed = match (place.shape(a), place.int(b)) {
        // C - x is x only for an even C.
        (Shape::Binary(Sub, odd, x), _) if x == b => place.is_int(odd, |odd| odd.bit(0)),
        (Shape::Binary(Mul, _, factor), Some(product))
            if let Some(factor) = place.int(factor).filter(|by| !by.is_zero()) =>
        {
            (place.has(a, Flags::NUW) && !product.urem(&factor).is_zero())
                || (place.has(a, Flags::NSW) && !product.srem(&factor).is_zero())
        }
        // No shift of the constant gives the other.
        (Shape::Binary(op @ (Shl | LShr | AShr), start, _), Some(goal)) if let Some(start) = place.int(start) => {
            let shifted = |count: u32| {
                flint_ir::eval::int_binary(op, place.flags(a), &start, &Int::new(start.width(), count.into()))
            };
            start.width() <= 128 && (0..start.width()).all(|count| shifted(count).as_ref() != Ok(&goal))
        }
        _ => matches!(place.shape(b), Shape::Binary(Sub, odd, x) if x == a && place.is_int(odd, |odd| odd.bit(0))),
    };
    is_missed || place.are_unequal(a, b)
}

/// Comparisons with the least or greatest number, which hold whatever the other operand is.
fn at_limit(f: &Func, predicate: IntPredicate, bound: Value) -> Option<bool> {
    let is_limit = match predicate {
        Ult | Uge => f.is_zero(bound),
        Ugt | Ule => f.is_all_ones(bound),
        Slt | Sge => f.is_int(bound, Int::is_signed_min),
        Sgt | Sle => f.is_int(bound, Int::is_signed_max),
        Eq | Ne => false,
    };
    is_limit.then_some(holds_if_equal(predicate))
}

/// The comparisons with a constant that ranges miss, such as those that only a zero would change.
fn against_constant(place: Place, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    b.as_const()?;
    if let Some(outcome) = at_limit(&place, predicate, b).or_else(|| by_signed_sum(place, predicate, a, b)) {
        return Some(outcome);
    }
    let is_above_zero = match predicate {
        Ugt | Ule => place.is_zero(b),
        Ult | Uge => place.is_one(b),
        Sgt | Sle => place.is_zero(b) && place.is_non_negative(a),
        Slt | Sge => place.is_one(b) && place.width(b) > 1 && place.is_non_negative(a),
        Eq | Ne => false,
    };
    let if_greater = predicate.holds_for(std::cmp::Ordering::Greater);
    (is_above_zero && place.is_non_zero(a)).then_some(if_greater)
}

/// A sum with both flags has two ranges, and the smaller need not be the one that suits a signed comparison.
fn by_signed_sum(place: Place, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let (_, step) =
        place.with_constant(a, Add).filter(|_| predicate.is_signed() && place.has(a, Flags::NSW | Flags::NUW))?;
    let sums = Range::full(step.width())?.binary(Add, Flags::NSW, Range::single(&step)?);
    sums.compare(predicate, place.range(b)?)
}

/// The outcome, if `a` is computed so as to be at most `b` or less than it.
fn ordered(place: Place, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    if place.width(a) == 1 {
        // As unsigned numbers, a <= b says that a implies b. As signed ones, true is the lesser.
        let (cause, effect) = match predicate {
            Ule | Ugt => (a, b),
            Sle | Sgt => (b, a),
            _ => return None,
        };
        return (place.implied(cause, true, effect)?).then_some(holds_if_equal(predicate));
    } else if is_less(place, a, b, predicate.is_signed()) {
        return Some(predicate.holds_for(std::cmp::Ordering::Less));
    }
    match predicate {
        Ule | Sle | Ugt | Sgt => place.is_at_most(a, b, predicate.is_signed()).then_some(holds_if_equal(predicate)),
        _ => None,
    }
}

/// Whether `a < b` shows in how they are computed.
fn is_less(place: Place, a: Value, b: Value, signed: bool) -> bool {
    let is_positive = |step| place.is_non_zero(step) && (!signed || place.is_non_negative(step));
    if place.has(b, no_wrap(signed)) && place.partner(b, Add, a).is_some_and(is_positive) {
        return true;
    }
    match place.shape(a) {
        Shape::Binary(Add, ..) if signed && place.has(a, Flags::NSW) => {
            place.partner(a, Add, b).is_some_and(|step| place.is_negative(step))
        }
        Shape::Binary(Sub, x, step) if x == b && place.has(a, no_wrap(signed)) => is_positive(step),
        Shape::Binary(URem, _, divisor) if divisor == b => !signed || place.is_non_negative(b),
        Shape::Binary(LShr, x, count) if x == b => place.is_non_zero(count) && is_positive(b),
        Shape::Binary(UDiv, x, by) if x == b => place.is_int(by, |by| !by.is_one()) && is_positive(b),
        // Setting the sign bit of a number that had none.
        Shape::Binary(Or, ..) if signed => {
            place.partner(a, Or, b).is_some_and(|bits| place.is_negative(bits) && place.is_non_negative(b))
        }
        _ => false,
    }
}

/// Both sides do the same reversible thing, so their operands can be compared in their place.
fn same_operation(f: &Func, predicate: IntPredicate, a: Value, b: Value, site: Site) -> Option<bool> {
    let (shared, signed) = (f.flags(a) & f.flags(b), predicate.is_signed());
    let keeps_order = predicate.is_equality() || shared.contains(no_wrap(signed));
    match (f.shape(a), f.shape(b)) {
        (Shape::Cast(op @ (ZExt | SExt), x), Shape::Cast(other, y)) if op == other && f.ty(x) == f.ty(y) => {
            decide(f, if op == ZExt && signed { predicate.flip_signedness() } else { predicate }, x, y, site)
        }
        (Shape::Cast(PtrToInt, x), Shape::Cast(PtrToInt, y))
            if f.ty(x) == f.ty(y) && f.width(a) == f.index_width(x) =>
        {
            decide(f, predicate, x, y, site)
        }
        (Shape::Binary(Add, p, first), Shape::Binary(Add, q, second)) => {
            // Between x and x + C that does not wrap, x + a lesser constant does not either.
            let is_between = |wide: Value, far: Value, near: Value| {
                let (Some(far), Some(near)) = (f.int(far), f.int(near)) else { return false };
                let is_nearer = if far.is_negative() {
                    near.scmp(&far).is_ge() && (near.is_negative() || near.is_zero())
                } else {
                    near.ucmp(&far).is_le()
                };
                signed && p == q && f.has(wide, Flags::NSW) && is_nearer
            };
            if !(keeps_order || is_between(a, first, second) || is_between(b, second, first)) {
                return None;
            }
            f.both_orders(a, Add).find_map(|(common, x)| decide(f, predicate, x, f.partner(b, Add, common)?, site))
        }
        (Shape::Binary(op, x, by), Shape::Binary(other, y, same)) if op == other && by == same => {
            let is_exact = shared.contains(Flags::EXACT);
            let is_reversible = match op {
                UDiv | LShr => is_exact && !signed,
                SDiv => is_exact && predicate.is_equality(),
                AShr => is_exact,
                Shl => shared.contains(Flags::NSW) || (shared.contains(Flags::NUW) && !signed),
                _ => false,
            };
            if is_reversible { decide(f, predicate, x, y, site) } else { None }
        }
        // The same number, not zero, is greater for a longer shift.
        (Shape::Binary(Shl, x, first), Shape::Binary(Shl, y, second)) if x == y => {
            let grows = shared.contains(Flags::NUW) && (!signed || shared.contains(Flags::NSW));
            if grows && site.place(f).is_non_zero(x) { decide(f, predicate, first, second, site) } else { None }
        }
        _ => None,
    }
}
