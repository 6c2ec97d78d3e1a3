//! That one value is at most another, by how they are computed.

use flint_ir::eval::int_compare;

use super::place::Place;
use crate::ir::min_max_intrinsic;
use crate::prelude::*;

use Intrinsic as I;

impl Func<'_> {
    /// A minimum or maximum with its operands, whether it is an intrinsic or a select.
    pub(crate) fn as_min_max(&self, value: Value) -> Option<(Intrinsic, Value, Value)> {
        match self.shape(value) {
            Shape::Intrinsic(intrinsic @ (I::SMin | I::SMax | I::UMin | I::UMax), a, b) => Some((intrinsic, a, b)),
            Shape::Select(condition, a, b) => match self.shape(condition) {
                Shape::ICmp(predicate, x, y) if (x, y) == (a, b) => Some((min_max_intrinsic(predicate)?, a, b)),
                Shape::ICmp(predicate, x, y) if (y, x) == (a, b) => {
                    Some((min_max_intrinsic(predicate.swapped())?, a, b))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

impl Place<'_> {
    /// Whether `a <= b` shows in how they are computed.
    pub(crate) fn is_at_most(self, a: Value, b: Value, signed: bool) -> bool {
        self.is_at_most_within(a, b, signed, 2)
    }

    fn is_at_most_within(self, a: Value, b: Value, signed: bool, depth: u32) -> bool {
        if a == b {
            return true;
        } else if let (Value::Const(_), Value::Const(_)) = (a, b) {
            return self
                .int(a)
                .zip(self.int(b))
                .is_some_and(|(a, b)| int_compare(if signed { Sle } else { Ule }, &a, &b));
        }
        depth > 0
            && (self.is_lowered(a, b, signed, depth - 1)
                || self.is_raised(a, b, signed, depth - 1)
                || self.are_ordered_alike(a, b, signed))
    }

    /// Whether `a` is no more than an operand of it that is at most `b`.
    fn is_lowered(self, a: Value, b: Value, signed: bool, depth: u32) -> bool {
        let fits = |x| self.is_at_most_within(x, b, signed, depth);
        if let Some((intrinsic, x, y)) = self.as_min_max(a) {
            return intrinsic == if signed { I::SMin } else { I::UMin } && (fits(x) || fits(y));
        }
        match self.shape(a) {
            Shape::Binary(Sub, x, y) if self.has(a, no_wrap(signed)) => fits(x) && (!signed || self.is_non_negative(y)),
            Shape::Binary(Add, x, y) if signed && self.has(a, Flags::NSW) => fits(x) && self.is_negative(y),
            Shape::Binary(And, x, y) => [(x, y), (y, x)]
                .into_iter()
                .any(|(x, mask)| fits(x) && (!signed || self.is_negative(mask) || self.is_non_negative(x))),
            _ if signed => false,
            Shape::Binary(op @ (LShr | UDiv), x, by) => fits(x) || self.scaled_down(op, x, by).is_some_and(fits),
            Shape::Binary(URem, x, _) => fits(x),
            Shape::Intrinsic(I::USubSat, x, _) => fits(x),
            _ => false,
        }
    }

    /// `x` of `x * C1`, if dividing that by a constant as given leaves no more than `x`, wrapping or not.
    fn scaled_down(self, op: BinaryOp, product: Value, by: Value) -> Option<Value> {
        let factor = |op, constant| match op {
            Mul | UDiv => self.int(constant),
            _ => Some(Int::one(self.width(constant)).shl(self.shift_amount(constant)?)),
        };
        let Shape::Binary(inner @ (Mul | Shl), x, constant) = self.shape(product) else { return None };
        factor(inner, constant)?.ucmp(&factor(op, by)?).is_le().then_some(x)
    }

    /// Whether `b` is no less than an operand of it that is at least `a`.
    fn is_raised(self, a: Value, b: Value, signed: bool, depth: u32) -> bool {
        let fits = |x| self.is_at_most_within(a, x, signed, depth);
        let either = |x, y, grows: &dyn Fn(Value, Value) -> bool| (fits(x) && grows(x, y)) || (fits(y) && grows(y, x));
        if let Some((intrinsic, x, y)) = self.as_min_max(b) {
            return intrinsic == if signed { I::SMax } else { I::UMax } && (fits(x) || fits(y));
        }
        match self.shape(b) {
            Shape::Binary(Add, x, y) if self.has(b, no_wrap(signed)) => {
                either(x, y, &|_, step| !signed || self.is_non_negative(step))
            }
            Shape::Binary(Or, x, y) => {
                either(x, y, &|x, bits| !signed || self.is_non_negative(bits) || self.is_negative(x))
            }
            _ if signed => false,
            Shape::Binary(Mul, x, y) if self.has(b, Flags::NUW) => either(x, y, &|_, factor| self.is_non_zero(factor)),
            Shape::Binary(Shl, x, _) => self.has(b, Flags::NUW) && fits(x),
            Shape::Intrinsic(I::UAddSat, x, y) => fits(x) || fits(y),
            _ => false,
        }
    }

    /// Whether both are made of the same values, in ways that put them in order.
    fn are_ordered_alike(self, a: Value, b: Value, signed: bool) -> bool {
        let is_sum = |value| self.has(value, no_wrap(signed)) || self.has(value, Flags::DISJOINT);
        match (self.shape(a), self.shape(b)) {
            (Shape::Binary(Add | Or, x, low), Shape::Binary(Add | Or, y, high)) if x == y && is_sum(a) && is_sum(b) => {
                self.is_at_most_within(low, high, signed, 0)
            }
            // Fewer bits of one number, with the same sign.
            (Shape::Binary(op @ (And | Or), x, fewer), Shape::Binary(other, y, more)) if op == other && x == y => {
                self.int(fewer).zip(self.int(more)).is_some_and(|(fewer, more)| {
                    fewer.and(&more) == fewer && (!signed || fewer.is_negative() == more.is_negative())
                })
            }
            (Shape::Cast(first, x), Shape::Cast(second, y)) => {
                x == y && (first, second) == if signed { (SExt, ZExt) } else { (ZExt, SExt) }
            }
            // A saturated sum is at least the wrapped one, and a saturated difference at most.
            (Shape::Binary(Add, x, y), Shape::Intrinsic(I::UAddSat, p, q)) => {
                !signed && [(x, y), (y, x)].contains(&(p, q))
            }
            (Shape::Intrinsic(I::USubSat, x, y), Shape::Binary(Sub, p, q)) => !signed && (x, y) == (p, q),
            _ => false,
        }
    }
}
