//! That a value is a power of two.

use super::bits::MAX_PHI_OPERANDS;
use super::place::Place;
use crate::prelude::*;

impl Place<'_> {
    /// Whether exactly one bit is set, or perhaps none if `or_zero`.
    pub(crate) fn is_power_of_two(self, value: Value, or_zero: bool) -> bool {
        self.is_power_of_two_within(value, or_zero, 4)
    }

    pub(super) fn is_power_of_two_within(self, value: Value, or_zero: bool, depth: u32) -> bool {
        if value.as_const().is_some() {
            return self.is_int(value, |int| int.is_power_of_two() || (or_zero && int.is_zero()));
        } else if or_zero && self.width(value) == 1 {
            return true;
        }
        self.simple_conditions(value).into_iter().any(|(test, truth)| self.counts_one_bit(value, or_zero, test, truth))
            || (depth > 0 && self.deeper().is_computed_power(value, or_zero, depth - 1))
    }

    /// Whether a condition says so of `ctpop(value)`.
    fn counts_one_bit(self, value: Value, or_zero: bool, condition: Value, truth: bool) -> bool {
        let Some((predicate, count, bound)) = self.as_comparison(condition, truth) else { return false };
        self.shape(count) == Shape::Intrinsic(Intrinsic::Ctpop, value, value)
            && match (predicate, self.int(bound).and_then(|bound| bound.to_u64())) {
                (Eq, Some(1)) => true,
                (Ult, Some(2)) | (Ule, Some(1)) => or_zero,
                _ => false,
            }
    }

    fn is_computed_power(self, value: Value, or_zero: bool, depth: u32) -> bool {
        use Intrinsic as I;
        let of = |operand| self.is_power_of_two_within(operand, or_zero, depth);
        // Where the bit may be lost, the result may be zero.
        let keeps_bit = or_zero || self.flags(value).intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
        match self.shape(value) {
            Shape::Cast(ZExt, a) | Shape::Intrinsic(I::Bswap | I::BitReverse, a, _) => of(a),
            Shape::Cast(Trunc, a) => keeps_bit && of(a),
            Shape::Binary(Shl, a, _) => self.is_one(a) || (keeps_bit && of(a)),
            Shape::Binary(LShr, a, _) => self.is_int(a, Int::is_signed_min) || (keeps_bit && of(a)),
            Shape::Binary(UDiv, a, _) => self.has(value, Flags::EXACT) && of(a),
            Shape::Binary(Mul, a, b) => keeps_bit && of(b) && of(a),
            // x & -x is the lowest set bit.
            Shape::Binary(And, a, b) if self.neg_of(a) == Some(b) || self.neg_of(b) == Some(a) => {
                or_zero || self.is_non_zero_within(a, depth)
            }
            Shape::Binary(And, a, b) => or_zero && (of(b) || of(a)),
            // (-1 >> x) + 1, and p + (p & y), which is p or twice p.
            Shape::Binary(Add, a, b) if keeps_bit => {
                let is_mask = self.operands_of(a, LShr).is_some_and(|shift| self.is_all_ones(shift.0));
                (is_mask && self.is_one(b) && (or_zero || self.has(value, Flags::NUW)))
                    || (self.partner(a, And, b).is_some() && of(b))
                    || (self.partner(b, And, a).is_some() && of(a))
            }
            Shape::Select(_, a, b) | Shape::Intrinsic(I::UMin | I::UMax | I::SMin | I::SMax, a, b) => of(b) && of(a),
            Shape::Intrinsic(I::Fshl | I::Fshr, a, b) => a == b && of(a),
            Shape::Other => match value.as_inst() {
                Some(phi) if self[phi].op.is_phi() => self.is_phi_power(phi, or_zero, depth.min(1)),
                Some(inst) => self.intrinsic(inst) == Some(I::VScale) && self.is_marked(AttrKind::VScaleRange),
                None => false,
            },
            _ => false,
        }
    }

    fn is_phi_power(self, phi: Inst, or_zero: bool, depth: u32) -> bool {
        let of = |value, or_zero| self.anywhere().is_power_of_two_within(value, or_zero, depth);
        if let Some(recurrence) = self.as_recurrence(phi) {
            let keeps_bit = or_zero || self.flags(recurrence.next).intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
            let starts_positive = || self.is_int(recurrence.start, |start| !start.is_negative());
            let stays = match recurrence.op {
                Shl | LShr => true,
                AShr => starts_positive(),
                Mul => of(recurrence.step, or_zero),
                UDiv => of(recurrence.step, false),
                SDiv => starts_positive() && of(recurrence.step, false),
                _ => false,
            };
            if keeps_bit && stays && of(recurrence.start, or_zero) {
                return true;
            }
        }
        self.operands(phi).len() <= MAX_PHI_OPERANDS
            && self.incoming(phi).all(|(input, _)| input == phi.into() || of(input, or_zero))
    }
}
