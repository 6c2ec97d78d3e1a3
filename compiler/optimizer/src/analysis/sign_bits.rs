//! How many copies of its sign a number starts with, where the sign itself need not be known.

use super::place::Place;
use crate::prelude::*;

impl Place<'_> {
    pub(super) fn sign_bits_within(self, value: Value, depth: u32) -> u32 {
        let width = self.width(value);
        if let Value::Const(constant) = value {
            let of_lane = |&lane: &Constant| match self.ctx().as_splat_int(lane) {
                Some(int) => int.sign_bits(),
                None if self.ctx().is_poison(lane) => width,
                None => 1,
            };
            return match self.ctx().constant(constant) {
                ConstantKind::Aggregate(lanes) => lanes.iter().map(of_lane).min().unwrap_or(1),
                _ => of_lane(&constant),
            };
        }
        let derived = if depth == 0 { 1 } else { self.deeper().derive_sign_bits(value, width, depth - 1) };
        let by_conditions =
            if self.is_somewhere() { self.known(value).map_or(1, |known| known.sign_bits()) } else { 1 };
        derived.max(by_conditions).clamp(1, width.max(1))
    }

    fn derive_sign_bits(self, value: Value, width: u32, depth: u32) -> u32 {
        use Intrinsic as I;
        let of = |operand| self.sign_bits_within(operand, depth);
        let fewer = |a, b| match of(b) {
            1 => 1,
            second => second.min(of(a)),
        };
        match self.shape(value) {
            Shape::Cast(SExt, source) => of(source) + width - self.width(source),
            Shape::Cast(ZExt, source) => width - self.width(source),
            Shape::Cast(Trunc, source) => of(source).saturating_sub(self.width(source) - width),
            // A lane that is all copies of its sign may be cut anywhere.
            Shape::Cast(BitCast, source)
                if self.width(source).is_multiple_of(width.max(1)) && of(source) == self.width(source) =>
            {
                width
            }
            Shape::Binary(AShr, a, count) => of(a) + self.shift_amount(count).unwrap_or(0),
            Shape::Binary(LShr, _, count) => self.shift_amount(count).unwrap_or(0),
            Shape::Binary(Shl, a, count) => {
                let Some(count) = self.shift_amount(count) else { return 1 };
                match self.source_of(a, ZExt) {
                    // The zeros of the extension are all shifted out.
                    Some(narrow) if count >= width - self.width(narrow) => {
                        (of(narrow) + width - self.width(narrow)).saturating_sub(count)
                    }
                    _ => of(a).saturating_sub(count),
                }
            }
            Shape::Binary(And, _, mask) if self.is_int(mask, |mask| !mask.is_negative()) => of(mask),
            Shape::Binary(Or, _, mask) if self.is_int(mask, Int::is_negative) => of(mask),
            Shape::Binary(And | Or | Xor, a, b) | Shape::Select(_, a, b) => fewer(a, b),
            // x - 1 and 0 - x need no more room than an x that is not negative.
            Shape::Binary(op @ (Add | Sub), a, b) => {
                let (x, is_small_step) = if op == Add { (a, self.is_all_ones(b)) } else { (b, self.is_zero(a)) };
                match if is_small_step { self.bits::<u128>(x, depth) } else { None } {
                    Some(known) if known.possible() <= 1 => width,
                    Some(known) if known.is_non_negative() => known.sign_bits().max(of(x)),
                    _ => fewer(a, b) - 1,
                }
            }
            Shape::Binary(Mul, a, b) => (of(a) + of(b)).saturating_sub(width + 1),
            Shape::Binary(SDiv, a, b) => match self.int(b) {
                Some(divisor) if !divisor.is_negative() && !divisor.is_zero() => of(a) + divisor.active_bits() - 1,
                _ => of(a) - 1,
            },
            Shape::Binary(SRem, a, b) => {
                let largest = self.int(b).filter(|divisor| !divisor.is_zero()).map(|by| by.abs().sub(&Int::one(width)));
                of(a).max(largest.map_or_else(|| of(b), |largest| largest.leading_zeros()))
            }
            Shape::Intrinsic(outer @ (I::SMin | I::SMax), a, b) => match self.shape(a) {
                // A clamp lies between its bounds.
                Shape::Intrinsic(inner @ (I::SMin | I::SMax), _, bound) if inner != outer && b.as_const().is_some() => {
                    fewer(bound, b)
                }
                _ => fewer(a, b),
            },
            Shape::Intrinsic(I::UMin | I::UMax, a, b) => fewer(a, b),
            Shape::Intrinsic(I::Abs, a, _) => of(a) - 1,
            Shape::Intrinsic(I::SCmp | I::UCmp, ..) => width - 1,
            Shape::Other => {
                let Some(inst) = value.as_inst() else { return 1 };
                match self[inst].op {
                    Op::Phi if self.operands(inst).len() <= 8 => {
                        let inputs = self.incoming(inst).filter_map(|(input, _)| self.fresh_input(inst, input));
                        inputs.map(|input| self.anywhere().sign_bits_within(input, depth.min(1))).min().unwrap_or(1)
                    }
                    _ => self.lane_sources(inst).into_iter().map(of).min().unwrap_or(1),
                }
            }
            _ => 1,
        }
    }
}
