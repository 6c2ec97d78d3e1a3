//! Two comparisons that are joined by `and`, `or` or `xor`, as one.

use crate::analysis::range::Range;
use crate::ir::order_bits;
use crate::prelude::*;

/// The value that a comparison with a constant tests, and the range in which it holds.
fn tested_range(f: &Func, condition: Value) -> Option<(Value, Range)> {
    let Shape::ICmp(predicate, x, bound) = f.shape(condition) else { return None };
    let range = Range::satisfying(predicate, &f.int(bound)?)?;
    Some(f.with_constant(x, Add).map_or((x, range), |(x, offset)| (x, range.shifted_by(&offset.neg()))))
}

/// The shortest test of whether a value is in a range.
pub(super) fn range_test(f: &mut Func, value: Value, range: Range) -> Value {
    let Some((offset, predicate, bound)) = range.as_comparison() else {
        let ty = f.condition_type(value);
        return f.constant(ty, range.is_full());
    };
    let value = if offset.is_zero() { value } else { f.binary(Add, value, offset) };
    f.icmp(predicate, value, bound)
}

/// Two comparisons of the same values as one. That is also right for the short-circuit forms of `and` and `or`.
fn same_operands(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    match (f.shape(a), f.shape(b)) {
        (Shape::FCmp(p, x, y), Shape::FCmp(q, z, w)) if [(x, y), (y, x)].contains(&(z, w)) => {
            let bits = crate::simplify::combine_tables(op, p as u8, if z == x { q } else { q.swapped() } as u8);
            Some(f.fcmp(FloatPredicate::ALL[usize::from(bits)], f.flags(a) & f.flags(b), x, y))
        }
        (Shape::ICmp(p, x, y), Shape::ICmp(q, z, w))
            if [(x, y), (y, x)].contains(&(z, w))
                && (p.is_signed() == q.is_signed() || p.is_equality() || q.is_equality()) =>
        {
            let (bits, signed) = (
                crate::simplify::combine_tables(op, order_bits(p), order_bits(if z == x { q } else { q.swapped() })),
                p.is_signed() || q.is_signed(),
            );
            let found = IntPredicate::ALL
                .iter()
                .find(|&&r| order_bits(r) == bits && (r.is_equality() || r.is_signed() == signed));
            Some(match found {
                Some(&predicate) => f.icmp(predicate, x, y),
                None => f.constant_like(a, bits != 0),
            })
        }
        _ => None,
    }
}

/// Two tests of the range of one value.
fn ranges(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let ((x, first), (_, second)) = tested_range(f, a).zip(tested_range(f, b)).filter(|(p, q)| p.0 == q.0)?;
    let union = |a: Range, b: Range| Some(a.complement().exact_intersection(b.complement())?.complement());
    let exact = match op {
        And => first.exact_intersection(second),
        Or => union(first, second),
        _ => union(first, second)?.exact_intersection(first.exact_intersection(second)?.complement()),
    };
    if let Some(range) = exact {
        return Some(range_test(f, x, range));
    }
    // Two ranges that differ in one bit are one without that bit.
    let [first, second] = [first, second].map(|range| if op == And { range.complement() } else { range });
    let ((low, high), (other_low, other_high)) = (first.bounds()?, second.bounds()?);
    let (bit, one) = (low.xor(&other_low), Int::one(low.width()));
    let is_mirrored =
        bit.is_power_of_two() && high.sub(&one).xor(&other_high.sub(&one)) == bit && first.size() == second.size();
    let is_plain = low.ucmp(&high).is_lt() && other_low.ucmp(&other_high).is_lt();
    if op == Xor || !is_mirrored || !is_plain || !f.has_one_use(a) || !f.has_one_use(b) {
        return None;
    }
    let (lower, masked) = (if low.ucmp(&other_low).is_lt() { first } else { second }, f.binary(And, x, bit.not()));
    Some(range_test(f, masked, if op == And { lower.complement() } else { lower }))
}

/// Two tests as one. If they are made `in_turn`, poison in the second matters only when the first does not decide.
fn merge_pair(f: &mut Func, op: BinaryOp, a: Value, b: Value, in_turn: bool) -> Option<Value> {
    same_operands(f, op, a, b)
        .or_else(|| ranges(f, op, a, b))
        .or_else(|| super::fields::merge(f, op, a, b))
        .or_else(|| if in_turn { None } else { two_values(f, op, a, b) })
        .or_else(|| super::float_classes::merge(f, op, a, b))
        .or_else(|| with_null(f, op, a, b, in_turn))
        .or_else(|| if in_turn { None } else { with_null(f, op, b, a, false) })
}

/// The same, also where one of the tests is part of a longer chain.
pub(super) fn merge(f: &mut Func, op: BinaryOp, a: Value, b: Value, in_turn: bool) -> Option<Value> {
    if let Some(merged) = merge_pair(f, op, a, b, in_turn) {
        return Some(merged);
    }
    for (chain, test) in [(a, b), (b, a)].into_iter().take(if in_turn { 1 } else { 2 }) {
        let Some((_, x, y)) = f.logical(chain).filter(|inner| inner.0 == op && f.has_one_use(chain)) else { continue };
        let is_plain = !in_turn && f.operands_of(chain, op).is_some();
        let join = |f: &mut Func, x, y| if is_plain { f.binary(op, x, y) } else { f.short_circuit(op, x, y) };
        // The new test may be poison only where the old one was, and a plain chain is as poisonous as its parts.
        if let Some(merged) = merge_pair(f, op, x, test, in_turn) {
            return Some(join(f, merged, y));
        } else if let Some(merged) = merge_pair(f, op, y, test, in_turn) {
            return Some(join(f, x, merged));
        }
    }
    None
}

/// Like tests of two values.
fn two_values(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    match (f.shape(a), f.shape(b)) {
        (Shape::FCmp(p, x, c), Shape::FCmp(q, y, d)) if p == q && f.ty(x) == f.ty(y) => {
            let only_nans = [c, d].iter().all(|&other| f.is_float(other, |float| !float.is_nan()));
            (only_nans && [(And, FloatPredicate::Ord), (Or, FloatPredicate::Uno)].contains(&(op, p)))
                .then(|| f.fcmp(p, f.flags(a) & f.flags(b), x, y))
        }
        // Two tests for zero, or of a sign, are one test of the bits of both.
        (Shape::ICmp(p, x, c), Shape::ICmp(q, y, d))
            if (p, c) == (q, d) && f.width(x) > 0 && f.has_one_use(a) && f.has_one_use(b) =>
        {
            let inner = match (op, p) {
                (And, Eq) | (Or, Ne | Slt) if f.is_zero(c) => Or,
                (And | Xor, Slt) if f.is_zero(c) => op,
                (And, Sgt) if f.is_all_ones(c) => Or,
                (And, Eq) | (Or, Ne) if f.is_all_ones(c) => And,
                (Or, Ugt) if f.is_int(c, |mask| mask.count_ones() == mask.active_bits()) => Or,
                (And, Ult) if f.is_int(c, Int::is_power_of_two) => Or,
                _ => return None,
            };
            let both = f.binary(inner, x, y);
            Some(f.icmp(p, both, c))
        }
        _ => None,
    }
}

/// A pointer that matters to the second test only when the first found it null is null there.
fn with_null(f: &mut Func, op: BinaryOp, a: Value, b: Value, in_turn: bool) -> Option<Value> {
    let (Shape::ICmp(first, pointer, null), Shape::ICmp(predicate, x, y)) = (f.shape(a), f.shape(b)) else {
        return None;
    };
    let is_guard = [(And, Eq), (Or, Ne)].contains(&(op, first)) && f.is_pointer(pointer) && f.is_zero(null);
    let (predicate, other) = if x == pointer { (predicate.swapped(), y) } else { (predicate, x) };
    if !is_guard || ![x, y].contains(&pointer) || other.as_const().is_some() || !f.has_one_use(b) {
        return None;
    }
    let second = f.icmp(predicate, other, null);
    Some(if in_turn { f.short_circuit(op, a, second) } else { f.binary(op, a, second) })
}
