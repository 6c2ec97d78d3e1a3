//! Comparisons of integers and pointers.

use flint_ir::eval::int_compare;

use crate::analysis::range::Range;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, depth: u32) -> Option<Value> {
    let ty = f.condition_type(a);
    if let Some(folded) = super::fold_constants(f, Op::ICmp(predicate), Flags::empty(), ty, &[a, b]) {
        return Some(folded);
    }
    let (predicate, a, b) = if a.as_const().is_some() { (predicate.swapped(), b, a) } else { (predicate, a, b) };
    if f.is_poison(b) || (f.is_undef(b) && predicate.is_equality()) {
        return Some(if f.is_poison(b) { f.poison(ty) } else { f.undef(ty) });
    } else if let Some(outcome) = decide(f, predicate, a, b, depth) {
        return Some(f.constant(ty, outcome));
    }
    as_boolean(f, predicate, a, b).or_else(|| through_choices(f, predicate, a, b, depth.checked_sub(1)?))
}

/// A comparison with a constant that is just the boolean which its other operand was made from.
fn as_boolean(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let bound = f.int(b)?;
    let (bit, when_true) = match f.shape(a) {
        Shape::Cast(SExt, bit) => (bit, Int::all_ones(bound.width())),
        Shape::Cast(ZExt, bit) => (bit, Int::one(bound.width())),
        _ => (a, Int::one(bound.width())),
    };
    let outcomes = [when_true, Int::zero(bound.width())].map(|value| int_compare(predicate, &value, &bound));
    match outcomes {
        _ if f.width(bit) != 1 => None,
        [true, false] => Some(bit),
        [false, true] => f.not_of(bit),
        _ => None,
    }
}

/// A comparison of a select or phi that has one outcome for all its choices, or that of the select's condition.
fn through_choices(f: &mut Func, predicate: IntPredicate, a: Value, b: Value, depth: u32) -> Option<Value> {
    if let Some(phi) = f.as_phi(a).filter(|&phi| f.operands(phi).len() <= 16 && f.home(b).is_none()) {
        let incoming: List<Value> = f.incoming(phi).map(|(value, _)| value).filter(|&value| value != a).collect();
        let outcomes = incoming.into_iter().map(|value| decide(f, predicate, value, b, 0));
        let outcome = outcomes.reduce(|all, one| all.filter(|_| all == one))??;
        let ty = f.condition_type(a);
        return Some(f.constant(ty, outcome));
    }
    let (predicate, a, b) =
        if matches!(f.shape(a), Shape::Select(..)) { (predicate, a, b) } else { (predicate.swapped(), b, a) };
    let Shape::Select(condition, x, y) = f.shape(a) else { return None };
    let mut outcome = |arm, truth| {
        let same =
            [Shape::ICmp(predicate, arm, b), Shape::ICmp(predicate.swapped(), b, arm)].contains(&f.shape(condition));
        same.then_some(truth)
            .or_else(|| simplify(f, predicate, arm, b, depth.min(1)).and_then(|value| Some(f.int(value)?.is_one())))
    };
    let outcomes = (outcome(x, true)?, outcome(y, false)?);
    let ty = f.condition_type(a);
    match outcomes {
        (true, false) => Some(condition).filter(|_| f.ty(condition) == ty),
        (first, second) => (first == second).then(|| f.constant(ty, first)),
    }
}

/// The outcome of a comparison, if it is always the same.
pub(super) fn decide(f: &Func, predicate: IntPredicate, a: Value, b: Value, depth: u32) -> Option<bool> {
    if a == b || f.is_undef(b) {
        return Some(holds_if_equal(predicate));
    } else if f.is_pointer(a) {
        return pointers(f, predicate, a, b);
    }
    let by_range = || f.range(a)?.compare(predicate, f.range(b)?);
    let unequal = || predicate.is_equality() && ((f.is_zero(b) && f.is_non_zero(a)) || f.are_unequal(a, b));
    by_range()
        .or_else(|| against_limit(f, predicate, a, b))
        .or_else(|| unequal().then_some(predicate == Ne))
        .or_else(|| ordered(f, predicate, a, b))
        .or_else(|| ordered(f, predicate.swapped(), b, a))
        .or_else(|| same_operation(f, predicate, a, b, depth.checked_sub(1)?))
}

/// Comparisons with the least or greatest number, which hold at any width.
fn against_limit(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let at_limit = match strict(if holds_if_equal(predicate) { predicate.inverse() } else { predicate }) {
        Ult => f.is_zero(b),
        Ugt if f.is_zero(b) => return f.is_non_zero(a).then_some(predicate == Ugt),
        Ugt => f.is_all_ones(b),
        Slt => f.is_int(b, Int::is_signed_min),
        Sgt => f.is_int(b, Int::is_signed_max),
        _ => false,
    };
    at_limit.then_some(holds_if_equal(predicate))
}

/// The outcome, if `a` is computed so as to be at most `b` or less than it.
fn ordered(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let signed = predicate.is_signed();
    let added = f.partner(b, Add, a).filter(|_| f.has(b, no_wrap(signed)));
    let grows = added.is_some_and(|step| f.is_non_zero(step) && (!signed || f.is_non_negative(step)));
    let shrinks =
        signed && f.has(a, Flags::NSW) && f.partner(a, Add, b).is_some_and(|step| f.is_int(step, Int::is_negative));
    if grows || shrinks || (!signed && f.operands_of(a, URem).is_some_and(|operands| operands.1 == b)) {
        return Some(predicate.holds_for(std::cmp::Ordering::Less));
    }
    let extended = f
        .source_of(a, if signed { SExt } else { ZExt })
        .is_some_and(|x| f.source_of(b, if signed { ZExt } else { SExt }) == Some(x));
    match predicate {
        Ule | Sle | Ugt | Sgt => (extended || f.is_at_most(a, b, signed)).then_some(holds_if_equal(predicate)),
        _ => None,
    }
}

/// Both sides do the same reversible thing, so their operands can be compared in their place.
fn same_operation(f: &Func, predicate: IntPredicate, a: Value, b: Value, depth: u32) -> Option<bool> {
    let keeps_order = predicate.is_equality() || (f.flags(a) & f.flags(b)).contains(no_wrap(predicate.is_signed()));
    match (f.shape(a), f.shape(b)) {
        (Shape::Cast(op @ (ZExt | SExt), x), Shape::Cast(other, y)) if op == other && f.ty(x) == f.ty(y) => {
            let unsigned = if op == ZExt && predicate.is_signed() { predicate.flip_signedness() } else { predicate };
            decide(f, unsigned, x, y, depth)
        }
        (Shape::Cast(PtrToInt, x), Shape::Cast(PtrToInt, y))
            if f.ty(x) == f.ty(y) && f.width(a) == f.index_width(x) =>
        {
            decide(f, predicate, x, y, depth)
        }
        (Shape::Binary(Add, ..), Shape::Binary(Add, ..)) if keeps_order => {
            f.both_orders(a, Add).find_map(|(common, x)| decide(f, predicate, x, f.partner(b, Add, common)?, depth))
        }
        _ => None,
    }
}

/// The outcome of comparing two pointers.
pub(super) fn pointers(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    if f.is_zero(a) != f.is_zero(b) {
        let (predicate, pointer) = if f.is_zero(a) { (predicate.swapped(), b) } else { (predicate, a) };
        let possible = Range::full(1)?.span(i128::from(f.is_non_null(pointer)), 1);
        return possible.compare(predicate, possible.span(0, 0)).filter(|_| !predicate.is_signed());
    }
    let ((x, first, first_flags), (y, second, second_flags)) = (f.strip_offsets(a), f.strip_offsets(b));
    if x == y {
        let ordered = !predicate.is_signed() && (first_flags & second_flags).contains(Flags::INBOUNDS);
        return (predicate.is_equality() || ordered).then(|| predicate.holds_for(first.cmp(&second)));
    }
    let inside = |object, offset| {
        let id = f.module.as_global(object);
        let size = match id.map(|id| &f.module.globals[id]) {
            _ if id.is_some_and(|id| is_interposable(f.module, id)) => None,
            Some(global) if global.unnamed_addr == Some(flint_ir::UnnamedAddr::Global) => None,
            Some(global) if global.function().is_some() => Some(1),
            Some(global) => global.variable().and_then(|_| f.fixed_size(global.value_type)),
            None => f.object_size(object).filter(|_| f.is_frame_object(object)),
        };
        size.is_some_and(|size| u64::try_from(offset).is_ok_and(|offset| offset < size))
    };
    (predicate.is_equality() && inside(x, first) && inside(y, second)).then_some(predicate == Ne)
}
