//! What follows from a condition: the outcome of other conditions, and the ranges of values.

use super::classes::{class, order, orders_with_constant};
use super::number::Number;
use super::range::{Range, Run};
use super::values::{Bound, with_bound};
use crate::ir::order_bits;
use crate::prelude::*;

/// A comparison of two values.
pub(crate) type Comparison = (IntPredicate, Value, Value);

impl Func<'_> {
    /// What `condition` having this `truth` says of `other`.
    pub(crate) fn implied(&self, condition: Value, truth: bool, other: Value) -> Option<bool> {
        self.implied_within(condition, truth, other, 3)
    }

    /// The same for a comparison that need not be in the function.
    pub(crate) fn implied_comparison(&self, condition: Value, truth: bool, comparison: Comparison) -> Option<bool> {
        // A condition on vectors speaks of each lane, and only of vectors as long.
        if self.is_vector(condition)
            && self.ctx().vector_shape(self.ty(condition)) != self.ctx().vector_shape(self.ty(comparison.1))
        {
            return None;
        }
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        facts.iter().find_map(|&(fact, truth)| self.decides(fact, truth, comparison))
    }

    fn implied_within(&self, condition: Value, truth: bool, other: Value, depth: u32) -> Option<bool> {
        if self.ty(condition) != self.ty(other) {
            return None;
        }
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        if let Some(&(_, truth)) = facts.iter().find(|fact| fact.0 == other) {
            return Some(truth);
        }
        let inner = |value| self.implied_within(condition, truth, value, depth.checked_sub(1)?);
        match self.shape(other) {
            Shape::ICmp(predicate, a, b) => {
                facts.iter().find_map(|&(fact, truth)| self.decides(fact, truth, (predicate, a, b)))
            }
            Shape::FCmp(predicate, a, b) => facts
                .iter()
                .find_map(|&(fact, truth)| decided_by_orders(self.float_orders(fact, truth, a, b)?, predicate as u8)),
            _ if let Some(inverted) = self.not_of(other) => inner(inverted).map(|truth| !truth),
            _ => {
                let (op, a, b) = self.logical(other)?;
                let (a, b, decisive) = (inner(a), inner(b), Some(op == Or));
                if a == decisive || b == decisive { decisive } else { a.and(b) }
            }
        }
    }

    /// The orders that two floats can be in if a condition has this truth.
    fn float_orders(&self, condition: Value, truth: bool, a: Value, b: Value) -> Option<u8> {
        let mut orders = FloatPredicate::True as u8;
        let bound = self.float(b).filter(|_| !self.may_flush_denormals());
        if let Shape::FCmp(known, x, y) = self.shape(condition) {
            let known = if truth { known } else { known.inverse() };
            if (x, y) == (a, b) || (y, x) == (a, b) {
                return Some(if x == a { known } else { known.swapped() } as u8);
            } else if x == a
                && let (Some(first), Some(second)) = (self.float(y), bound)
            {
                // Only beyond the first constant, as seen from the second, is the order certain.
                let beyond =
                    |toward: u8, away: u8| if known as u8 & toward != 0 { orders } else { away | order::UNORDERED };
                orders = match first.compare(&second)? {
                    std::cmp::Ordering::Less => beyond(order::GREATER, order::LESS),
                    std::cmp::Ordering::Greater => beyond(order::LESS, order::GREATER),
                    std::cmp::Ordering::Equal => known as u8,
                };
            }
        }
        let classes = |value| self.anywhere().classes_given(value, condition, truth) & class::ALL;
        if let Some(bound) = bound {
            return Some(orders & orders_with_constant(classes(a), bound));
        }
        let is_number = |value| classes(value) & class::NAN == 0;
        let are_numbers = |x, y| is_number(x) && (is_number(y) || self.float_classes(y) & class::NAN == 0);
        (are_numbers(a, b) || are_numbers(b, a)).then_some(FloatPredicate::Ord as u8)
    }

    /// Lists a condition and the simpler ones whose truth follows from its own.
    pub(crate) fn unpack_condition(&self, condition: Value, truth: bool, facts: &mut List<(Value, bool)>) {
        if facts.len() >= 16 {
            return;
        }
        facts.push((condition, truth));
        if let Some(inverted) = self.not_of(condition) {
            self.unpack_condition(inverted, !truth, facts);
        } else if let Some((_, a, b)) = self.logical(condition).filter(|logical| (logical.0 == And) == truth) {
            self.unpack_condition(a, truth, facts);
            self.unpack_condition(b, truth, facts);
        }
    }

    pub(crate) fn as_comparison(&self, condition: Value, truth: bool) -> Option<Comparison> {
        let Shape::ICmp(predicate, a, b) = self.shape(condition) else { return None };
        Some((if truth { predicate } else { predicate.inverse() }, a, b))
    }

    /// What one comparison having this `truth` says of another.
    fn decides(&self, condition: Value, truth: bool, comparison: Comparison) -> Option<bool> {
        let (fact, (predicate, a, b)) = (self.as_comparison(condition, truth)?, comparison);
        let is_comparable =
            self.ty(fact.1) == self.ty(a) || (self.is_vector(a) == self.is_vector(fact.1) && b.as_const().is_some());
        if (self.is_apart(fact, comparison) && self.is_apart(comparison, fact)) || !is_comparable {
            return None;
        }
        let direct = self.decides_directly(condition, fact, comparison);
        if direct.is_some() {
            return direct;
        }
        // x - y stands to zero as x does to y, for equality or without signed wrapping.
        let undone = |(predicate, a, b): Comparison| match self.shape(a) {
            Shape::Binary(Sub | Xor, x, y) if self.is_zero(b) && predicate.is_equality() => Some((predicate, x, y)),
            Shape::Binary(Sub, x, y) if self.is_zero(b) && predicate.is_signed() && self.has(a, Flags::NSW) => {
                Some((predicate, x, y))
            }
            _ => None,
        };
        match (undone(fact), undone(comparison)) {
            (Some(fact), _) if !self.has(condition, Flags::SAMESIGN) => {
                self.decides_directly(condition, fact, comparison)
            }
            (None, Some(comparison)) => self.decides_directly(condition, fact, comparison),
            _ => self.decides_of_difference(fact, (predicate, a, b)).or_else(|| self.decides_carry(fact, comparison)),
        }
    }

    /// Whether a comparison tests only parameters and loaded values that another does not. Most pairs are like that.
    fn is_apart(&self, (_, x, y): Comparison, (_, a, b): Comparison) -> bool {
        let is_unrelated = |value: Value| {
            let is_plain = matches!(value, Value::Arg(_)) || matches!(self.op(value), Some(Op::Load(_)));
            is_plain && value != a && value != b
        };
        is_unrelated(x) && (y.as_const().is_some() || is_unrelated(y))
    }

    /// What the signed order of `x` and `y` says of `x - y` against a constant.
    fn decides_of_difference(&self, (known, x, y): Comparison, (predicate, a, b): Comparison) -> Option<bool> {
        let operands = self.operands_of(a, Sub).filter(|_| known.is_signed() && self.has(a, Flags::NSW))?;
        let known = if operands == (x, y) { known } else { Some(known.swapped()).filter(|_| operands == (y, x))? };
        Range::satisfying(known, &Int::zero(self.width(a)))?.compare(predicate, Range::single(&self.int(b)?)?)
    }

    /// A sum is below one operand exactly if it is below the other.
    fn decides_carry(&self, fact: Comparison, comparison: Comparison) -> Option<bool> {
        let carry = |(predicate, a, b): Comparison| {
            let (predicate, sum, operand) =
                if matches!(predicate, Ugt | Ule) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
            self.partner(sum, Add, operand).filter(|_| matches!(predicate, Ult | Uge)).map(|_| (sum, predicate))
        };
        let ((sum, known), (same, wanted)) = (carry(fact)?, carry(comparison)?);
        (sum == same).then_some(known == wanted)
    }

    fn decides_directly(&self, condition: Value, (known, x, y): Comparison, comparison: Comparison) -> Option<bool> {
        let (predicate, a, b) = comparison;
        let (known, x, y) = if x == b || y == a { (known.swapped(), y, x) } else { (known, x, y) };
        let either_sign = known.is_equality() || predicate.is_equality() || self.has(condition, Flags::SAMESIGN);
        if (x, y) == (a, b) && (either_sign || known.is_signed() == predicate.is_signed()) {
            return decided_by_orders(order_bits(known), order_bits(predicate));
        }
        if b.as_const().is_some() {
            // Nothing is below zero, so the greater of two pointers is not null.
            if self.width(a) == 0 && x == a && known == Ugt && self.is_zero(b) && !predicate.is_signed() {
                return Some(predicate.holds_for(std::cmp::Ordering::Greater));
            }
            let width = self.width(a).max(self.width(x));
            return with_bound!(width, N => self.decides_by_range::<N>((known, x, y), (predicate, a, b)));
        }
        // From x < y follow a < b for any a <= x and y <= b, and the falsehood of its opposite.
        let less = |(predicate, a, b): Comparison| {
            if order_bits(predicate) & 1 == 0 { (predicate, a, b) } else { (predicate.swapped(), b, a) }
        };
        let (known, x, y) = less((known, x, y));
        [true, false].into_iter().find(|&outcome| {
            let (wanted, a, b) = less((if outcome { predicate } else { predicate.inverse() }, a, b));
            let follows =
                !known.is_equality() && (wanted == known || strict(wanted) == known) && self.ty(a) == self.ty(x);
            follows && self.is_at_most(a, x, known.is_signed()) && self.is_at_most(y, b, known.is_signed())
        })
    }

    /// What a comparison says of another whose second operand is a constant.
    fn decides_by_range<N: Bound>(&self, known: Comparison, (predicate, a, b): Comparison) -> Option<bool> {
        let allowed = |value| self.range_if::<N>(value, known, &|bound| self.anywhere().run(bound));
        let range = allowed(a).or_else(|| {
            let x = match self.shape(a) {
                Shape::Binary(_, x, y) if x.as_const().is_some() => y,
                Shape::Binary(_, x, _) | Shape::Cast(_, x) | Shape::Intrinsic(_, x, _) => x,
                _ => return None,
            };
            let inner = allowed(x)?;
            self.range_from_operands(a, |operand| if operand == x { Some(inner) } else { self.anywhere().run(operand) })
        })?;
        range.compare(predicate, self.anywhere().run(b)?)
    }

    /// The range of `value` if a comparison holds, or `None` if that says nothing of it.
    fn range_if<N: Number>(
        &self,
        value: Value,
        (predicate, a, b): Comparison,
        of: &dyn Fn(Value) -> Option<Run<N>>,
    ) -> Option<Run<N>> {
        for (predicate, a, b) in [(predicate, a, b), (predicate.swapped(), b, a)] {
            let allowed = || Some(Run::allowed_by(predicate, of(b)?));
            if a == value {
                return allowed();
            }
            let range = match self.shape(a) {
                Shape::Binary(op, x, y) if x == value || (y == value && matches!(op, And | Or)) => {
                    operand_range(op, self.flags(a), self.int(y), allowed()?)
                }
                Shape::Binary(Sub, start, x)
                    if x == value
                        && let Some(start) = self.int(start) =>
                {
                    let (start, full) = (Run::<N>::single(&start)?, Run::full(self.width(x))?);
                    let results = allowed()?.narrowed(start.binary(Sub, self.flags(a), full));
                    Some(start.binary(Sub, Flags::empty(), results))
                }
                // So many set bits are at least that many low ones, and at most that many high ones.
                Shape::Intrinsic(Intrinsic::Ctpop, x, _) if x == value => {
                    let (counts, width) = (allowed()?, self.width(x));
                    let (fewest, most) = (counts.hull(false).0.capped(width), counts.hull(false).1.capped(width));
                    Some(counts.span(N::low_mask(fewest), N::low_mask(most) << (width - most)))
                }
                Shape::Cast(op @ (ZExt | SExt), x) if x == value => {
                    let extended = Run::full(self.width(x))?.cast(op, self.width(a))?;
                    allowed()?.intersect(extended).cast(Trunc, self.width(x))
                }
                Shape::Cast(Trunc, x) if x == value && self.has(a, Flags::NUW) => allowed()?.cast(ZExt, self.width(x)),
                Shape::Cast(Trunc, x) if x == value && self.has(a, Flags::NSW) => allowed()?.cast(SExt, self.width(x)),
                // A number is at least its low bits.
                Shape::Cast(Trunc, x) if x == value => {
                    let full = Run::<N>::full(self.width(x))?;
                    Some(full.span(allowed()?.hull(false).0, full.limits(false).1))
                }
                _ => None,
            };
            if range.is_some() {
                return range.filter(|range| !range.is_full());
            }
        }
        None
    }

    /// The range of `value` if a condition has this truth, or `None` if that says nothing of it.
    pub(crate) fn range_given<N: Number>(
        &self,
        value: Value,
        condition: Value,
        truth: bool,
        of: &dyn Fn(Value) -> Option<Run<N>>,
    ) -> Option<Run<N>> {
        if value.as_const().is_some() {
            return None;
        }
        self.range_given_within(value, condition, truth, of, 4)
    }

    fn range_given_within<N: Number>(
        &self,
        value: Value,
        condition: Value,
        truth: bool,
        of: &dyn Fn(Value) -> Option<Run<N>>,
        depth: u32,
    ) -> Option<Run<N>> {
        let inner = |part, truth| self.range_given_within(value, part, truth, of, depth.checked_sub(1)?);
        if condition == value {
            return Run::single(&Int::from_bool(truth));
        } else if let Some(comparison) = self.as_comparison(condition, truth) {
            return self.range_if(value, comparison, of);
        } else if let Some(inverted) = self.not_of(condition) {
            return inner(inverted, !truth);
        } else if self.shape(condition) == Shape::Cast(Trunc, value) {
            let full = Run::<N>::full(self.width(value))?;
            return match (self.has(condition, Flags::NUW), truth) {
                (true, _) => Run::single(&Int::new(self.width(value), truth.into())),
                (false, true) => Some(full.span(N::ONE, full.limits(false).1)),
                (false, false) => Some(full.span(N::ZERO, full.limits(false).1 - N::ONE)),
            };
        } else if let Some((op, signed, x, amount)) = self.as_checked_part(condition, 1) {
            let amount = Run::<N>::single(&self.int(amount).filter(|_| x == value)?)?;
            let ((min, max), step) = (amount.limits(signed), amount.hull(signed).0);
            let (low, high) = match op {
                Add => (min - step, max - step),
                Sub => (min + step, max + step),
                _ if step == N::ZERO => (min, max),
                _ => ((min / step).min(max / step), (min / step).max(max / step)),
            };
            let fitting = amount.span(low.max(min), high.min(max));
            return Some(if truth { fitting.complement() } else { fitting });
        }
        let (op, a, b) = self.logical(condition)?;
        match (inner(a, truth), inner(b, truth)) {
            (Some(a), Some(b)) => Some(if (op == And) == truth { a.intersect(b) } else { a.union(b) }),
            (a, b) => a.or(b).filter(|_| (op == And) == truth),
        }
    }
}

/// The range of `x`, given that of `x op y` and `y` if it is a constant.
fn operand_range<N: Number>(op: BinaryOp, flags: Flags, y: Option<Int>, results: Run<N>) -> Option<Run<N>> {
    let (low, high) = results.hull(false);
    let largest = results.limits(false).1;
    match (op, y) {
        (Add, Some(offset)) => Some(results.shifted_by(&offset.neg())),
        (Or, Some(offset)) if flags.contains(Flags::DISJOINT) => Some(results.shifted_by(&offset.neg())),
        (Sub, Some(offset)) => Some(results.shifted_by(&offset)),
        (And, Some(mask)) if results.is_single() => Some(results.span(low, low | N::from_int(&mask.not()))),
        (And, Some(mask)) if low != N::ZERO && !mask.is_zero() => {
            Some(results.span(low.max(N::ONE << mask.trailing_zeros()), largest))
        }
        (And | URem, _) => Some(results.span(low, largest)),
        (Or, _) => Some(results.span(N::ZERO, high)),
        (LShr | AShr, Some(count)) => {
            let count = count.to_u64().filter(|&bits| bits < count.width().into())? as u32;
            let ((min, max), (low, high)) = (results.limits(op == AShr), results.hull(op == AShr));
            let (low, high) = (low.max(min >> count), high.min(max >> count));
            Some(if low > high {
                results.nothing()
            } else {
                results.span(low << count, high << count | N::low_mask(count))
            })
        }
        _ => None,
    }
}

/// The outcome of a comparison that holds for the `wanted` orders, when the operands are in one of the `known`.
fn decided_by_orders(known: u8, wanted: u8) -> Option<bool> {
    if known & !wanted == 0 {
        return Some(true);
    }
    (known & wanted == 0).then_some(false)
}
