//! `icmp` with a constant. Most rules carry the range in which it holds back through one operation.

use super::conditions::range_test;
use super::demanded;
use crate::analysis::bits::low_mask;
use crate::analysis::range::Range;
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, predicate: IntPredicate, a: Value, bound: Int) -> Option<Value> {
    if f.source_of(a, Trunc).is_some()
        && let Some(wide) = super::fields::before_truncation(f, inst)
    {
        return Some(wide);
    }
    let by_range = Range::satisfying(predicate, &bound).and_then(|range| through_range(f, predicate, &bound, a, range));
    by_range.or_else(|| predicate.is_equality().then(|| equality(f, predicate, a, &bound))?).or_else(|| {
        // Only the bits above the trailing zeros of a bound decide "less than", and only the top one a sign test.
        let width = Some(bound.width()).filter(|&width| width <= 128)?;
        let ignored = match predicate {
            Slt | Sgt if bound == if predicate == Slt { Int::zero(width) } else { Int::all_ones(width) } => width - 1,
            Ult => bound.trailing_zeros(),
            Ugt => bound.not().trailing_zeros(),
            _ => 0,
        };
        (ignored > 0).then(|| demanded::operand(f, inst, 0, low_mask(width) & !low_mask(ignored), 4))?
    })
}

fn through_range(f: &mut Func, predicate: IntPredicate, bound: &Int, a: Value, range: Range) -> Option<Value> {
    let is_plain = |range: Range| range.as_comparison().is_none_or(|test| test.0.is_zero());
    let signed = predicate.is_signed();
    let ((low, high), (min, max)) = (range.hull(signed), range.limits(signed));
    let (x, inner) = match f.shape(a) {
        _ if range.as_comparison().is_some_and(|(_, best, constant)| (best, &constant) != (predicate, bound)) => {
            (a, range)
        }
        Shape::Binary(Add, x, term) if let Some(term) = f.int(term) => match range.shifted_by(&term.neg()) {
            moved if is_plain(moved) && (f.has_one_use(a) || !predicate.is_equality() || f.as_phi(x).is_none()) => {
                (x, moved)
            }
            _ if !predicate.is_equality() && f.has(a, no_wrap(signed)) && !bound.sub_overflows(&term, signed) => {
                return Some(f.icmp(predicate, x, bound.sub(&term)));
            }
            _ => return None,
        },
        Shape::Binary(Xor, x, sign)
            if f.is_int(sign, Int::is_signed_min)
                && let Some(sign) = f.int(sign) =>
        {
            (x, Some(range.shifted_by(&sign)).filter(|&moved| is_plain(moved))?)
        }
        _ if let Some(x) = f.not_of(a) => return Some(f.icmp(predicate.swapped(), x, bound.not())),
        // A quotient lies in a range when the dividend lies in one that is so many times as large.
        Shape::Binary(op @ (UDiv | LShr | SDiv | AShr), x, by)
            if predicate != Ne && (predicate == Eq || signed == matches!(op, SDiv | AShr)) =>
        {
            let signed = matches!(op, SDiv | AShr);
            let divisor = if op.is_shift() {
                1 << f.shift_amount(by)?
            } else {
                f.range(by).filter(|by| by.size() == 1)?.hull(signed).0
            };
            let ((low, high), (min, max)) = (range.hull(signed), range.limits(signed));
            if divisor <= 0 || (!f.has_one_use(a) && (predicate == Eq || op == AShr)) {
                return None;
            }
            let first = low.checked_mul(divisor)? - if op == SDiv && low <= 0 { divisor - 1 } else { 0 };
            let last = high.checked_mul(divisor)?.checked_add(if op == SDiv && high < 0 { 0 } else { divisor - 1 })?;
            (x, range.span(first.max(min), last.min(max)))
        }
        Shape::Binary(op @ (Shl | LShr | AShr), base, count) if let Some(base) = f.int(base) => {
            return by_count(f, range, (op, f.flags(a), base), count);
        }
        // Once it has stopped at its limit, a saturating sum or difference is in the range or not as that limit is.
        Shape::Intrinsic(intrinsic @ (Intrinsic::UAddSat | Intrinsic::USubSat), x, step) if f.has_one_use(a) => {
            let (step, top) = (i128::from(f.int(step)?.to_u64()?), range.limits(false).1);
            let (moving, stopped, limit, shift) = match intrinsic {
                Intrinsic::UAddSat => (range.span(0, top - step), range.span(top - step, top), top, -step),
                _ => (range.span(step, top), range.span(0, step), 0, step),
            };
            let number = |number: i128| Int::from_u128(bound.width(), number as u128);
            let exact = range.shifted_by(&number(shift)).exact_intersection(moving)?;
            let with_limit = || Some(exact.complement().exact_intersection(stopped.complement())?.complement());
            (x, if range.contains(&number(limit)) { with_limit()? } else { exact })
        }
        Shape::Binary(UDiv | SDiv, ..) if predicate == Ne => {
            let equal = through_range(f, Eq, bound, a, range.complement())?;
            return Some(f.not(equal));
        }
        Shape::Cast(SExt, x) if !signed && !predicate.is_equality() => {
            // The bound lies in the gap between the positive and the negative numbers.
            let is_small = f.icmp(Sgt, x, -1);
            return Some(if low == min && high < max { is_small } else { f.not(is_small) });
        }
        // Next to the least or greatest value that the operand can have, an order is an equality.
        _ if !predicate.is_equality() && !(signed && (bound.is_zero() || bound.is_all_ones())) => {
            let possible = f.known(a)?.to_range()?;
            let only = |range: Range| possible.intersect(range).as_single();
            let (predicate, value) =
                only(range).map(|value| (Eq, value)).or_else(|| only(range.complement()).map(|value| (Ne, value)))?;
            return Some(f.icmp(predicate, a, value));
        }
        _ => return None,
    };
    Some(range_test(f, x, inner))
}

/// A constant that is shifted by a variable is in a range for some counts, which may be a range too.
fn by_count(f: &mut Func, range: Range, (op, flags, base): (BinaryOp, Flags, Int), count: Value) -> Option<Value> {
    let width = base.width();
    let shifted = |by: u32| flint_ir::eval::int_binary(op, flags, &base, &Int::new(width, by.into())).ok();
    let outcomes: Vec<bool> = (0..width).map_while(shifted).map(|value| range.contains(&value)).collect();
    let runs: List<&[bool]> = outcomes.chunk_by(|a, b| a == b).collect();
    let (truth, first) = (*outcomes.first()?, runs[0].len() as i64);
    let (predicate, bound) = match runs[..] {
        [_] => {
            let ty = f.condition_type(count);
            return Some(f.constant(ty, truth));
        }
        [[_], _] => (if truth { Eq } else { Ne }, 0),
        [_, [_]] | [_, [_], _] => (if truth { Ne } else { Eq }, first),
        [_, _] => (if truth { Ult } else { Uge }, first),
        _ => return None,
    };
    Some(f.icmp(predicate, count, bound))
}

fn equality(f: &mut Func, predicate: IntPredicate, a: Value, bound: &Int) -> Option<Value> {
    let (width, is_zero) = (bound.width(), bound.is_zero());
    Some(match f.shape(a) {
        _ if is_zero && let Some(test) = super::shift_amounts::zero_test(f, predicate, a) => test,
        Shape::Binary(Shl | Mul, x, by)
            if is_zero && f.flags(a).intersects(Flags::NUW | Flags::NSW) && f.is_non_zero(by) =>
        {
            f.icmp(predicate, x, 0)
        }
        _ if !f.has_one_use(a) => return None,
        _ if let Some(test) = super::float_classes::of_bits(f, predicate == Eq, a, bound) => test,
        Shape::Binary(Or, ..) if is_zero && let Some(pairs) = differences(f, a) => {
            let mut all = f.icmp(predicate, pairs[0].0, pairs[0].1);
            for &(x, y) in &pairs[1..] {
                let test = f.icmp(predicate, x, y);
                all = f.binary(if predicate == Eq { And } else { Or }, all, test);
            }
            all
        }
        Shape::Binary(And, x, mask) if let Some(mask) = f.int(mask) => return masked(f, predicate, x, &mask, bound),
        Shape::Binary(Shl, x, by)
            if let Some(count) = f.shift_amount(by).filter(|&count| count <= bound.trailing_zeros()) =>
        {
            let kept = f.binary(And, x, Int::low_bits(width, width - count));
            f.icmp(predicate, kept, bound.lshr(count))
        }
        Shape::Binary(LShr, x, by) if is_zero && let Some(count) = f.shift_amount(by) => {
            let kept = f.binary(And, x, Int::high_bits(width, width - count));
            f.icmp(predicate, kept, 0)
        }
        Shape::Binary(Add, x, term)
            if width > 64
                && let Some(term) = f.int(term) =>
        {
            f.icmp(predicate, x, bound.sub(&term))
        }
        _ => return None,
    })
}

/// `x & mask` is or is not `bound`.
fn masked(f: &mut Func, predicate: IntPredicate, x: Value, mask: &Int, bound: &Int) -> Option<Value> {
    if mask.neg().is_power_of_two() && (bound.is_zero() || bound == mask) {
        let range = Range::half_open(bound, &bound.add(&mask.neg()))?;
        return Some(range_test(f, x, if predicate == Eq { range } else { range.complement() }));
    }
    let (y, count) = f
        .shifted(x, LShr)
        .filter(|shift| f.has_one_use(x) && shift.1 <= mask.leading_zeros().min(bound.leading_zeros()))?;
    let kept = f.binary(And, y, mask.shl(count));
    Some(f.icmp(predicate, kept, bound.shl(count)))
}

/// The operands of the differences that a tree of `or`s gathers, if it has nothing else.
fn differences(f: &Func, value: Value) -> Option<List<(Value, Value)>> {
    let (mut pairs, mut pending): (List<_>, List<Value>) = (List::new(), smallvec![value]);
    while let Some(part) = pending.pop() {
        match f.shape(part) {
            _ if !f.has_one_use(part) || pairs.len() + pending.len() > 16 => return None,
            Shape::Binary(Or, a, b) => pending.extend([b, a]),
            Shape::Binary(Xor | Sub, a, b) => pairs.push((a, b)),
            _ => return None,
        }
    }
    Some(pairs)
}
