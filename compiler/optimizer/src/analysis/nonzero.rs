//! That a value is not zero.

use super::address::GepStep;
use super::bits::{MAX_DEPTH, MAX_PHI_OPERANDS, with_word};
use super::number::Number;
use super::place::Place;
use crate::prelude::*;

use Intrinsic as I;

impl Place<'_> {
    pub(crate) fn is_non_zero(self, value: Value) -> bool {
        self.is_non_zero_within(value, MAX_DEPTH - 2)
    }

    pub(super) fn is_non_zero_within(self, value: Value, depth: u32) -> bool {
        if value.as_const().is_some() && self.is_immediate(value) {
            return self.is_int(value, |int| !int.is_zero());
        } else if self.is_pointer(value) && self.is_non_null(value) {
            return true;
        }
        if (depth > 0 && self.deeper().is_computed_non_zero(value, depth - 1)) || self.is_non_zero_here(value) {
            return true;
        }
        let (mut is_declared, mut may_be_zero) = (false, false);
        self.visit_declared_ranges(value, |low, high| {
            is_declared = true;
            may_be_zero |= low.is_zero() || (!high.is_zero() && high.ucmp(low).is_le());
        });
        (is_declared && !may_be_zero)
            || with_word!(self.width(value), N => self.bits::<N>(value, depth + 1).is_some_and(|bits| bits.ones != N::ZERO))
    }

    fn is_non_zero_here(self, value: Value) -> bool {
        if !self.is_somewhere() {
            return false;
        }
        let covers_a_byte = |inputs: &[Value]| inputs.first().is_some_and(|&size| self.anywhere().is_non_zero(size));
        self.is_required_non_zero(value)
            || self.conditions(value).into_iter().any(|(condition, truth)| self.excludes_zero(value, condition, truth))
            || self.assumes_bundle(value, "nonnull", |_| true)
            || (!self.null_is_valid(value) && self.assumes_bundle(value, "dereferenceable", covers_a_byte))
    }

    /// Whether an instruction that has just run would have been undefined for a zero.
    pub(crate) fn is_required_non_zero(self, value: Value) -> bool {
        let requires = |used: flint_ir::Use| match self[used.user].op {
            Op::Binary(op) => op.is_division() && used.index == 1,
            Op::Load(access) => !access.volatile && !self.null_is_valid(value),
            Op::Store(access) => used.index == 1 && !access.volatile && !self.null_is_valid(value),
            Op::Call(_) if (1..=self.call_args(used.user).len()).contains(&used.index) => {
                let has = |kind| self.param_has(used.user, used.index - 1, kind);
                (has(AttrKind::NonNull) && has(AttrKind::NoUndef))
                    || (has(AttrKind::Dereferenceable) && !self.null_is_valid(value))
            }
            _ => false,
        };
        self.uses(value).take(8).filter(|&used| requires(used)).take(2).any(|used| self.follows(used.user))
    }

    /// Whether a condition cannot have this truth if a value is zero.
    pub(super) fn excludes_zero(self, value: Value, condition: Value, truth: bool) -> bool {
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        facts.into_iter().any(|(fact, truth)| {
            let Some((predicate, a, b)) = self.as_comparison(fact, truth) else { return false };
            let (predicate, other) = match (a == value || self.source_of(a, PtrToInt) == Some(value), b == value) {
                (true, _) => (predicate, b),
                (_, true) => (predicate.swapped(), a),
                _ => return false,
            };
            let fails = |bound: &Int| !flint_ir::eval::int_compare(predicate, &Int::zero(bound.width()), bound);
            predicate == Ugt || self.is_int(other, fails) || (predicate == Ne && self.is_zero(other))
        })
    }

    fn is_computed_non_zero(self, value: Value, depth: u32) -> bool {
        let of = |operand| self.is_non_zero_within(operand, depth);
        let of_all_lanes = |operand| self.in_lane(None).is_non_zero_within(operand, depth);
        let sign = |operand| self.is_negative_within(operand, depth + 1);
        let no_wrap = self.flags(value).intersects(Flags::NUW | Flags::NSW);
        match self.shape(value) {
            Shape::Cast(ZExt | SExt, source) => of(source),
            Shape::Cast(Trunc, source) => no_wrap && of(source),
            Shape::Cast(PtrToInt, source) => self.width(value) >= self.address_width(source) && of(source),
            Shape::Cast(IntToPtr, source) => self.width(source) <= self.address_width(value) && of(source),
            Shape::Cast(BitCast, source) => {
                self.width(source) > 0
                    && self.width(value) > 0
                    && self.width(value).is_multiple_of(self.width(source))
                    && of_all_lanes(source)
            }
            Shape::Binary(Or, a, b) | Shape::Intrinsic(I::UMax | I::UAddSat, a, b) => {
                of(b) || of(a) || self.is_test_for_zero(a, b) || self.is_test_for_zero(b, a)
            }
            Shape::Binary(Add, a, b) if self.has(value, Flags::NUW) => of(b) || of(a),
            Shape::Binary(Add, a, b) | Shape::Intrinsic(I::SAddSat, a, b) => {
                self.is_test_for_zero(a, b) || self.is_test_for_zero(b, a) || self.is_non_zero_sum(value, a, b, depth)
            }
            Shape::Binary(Sub, zero, a) if self.is_zero(zero) => of(a),
            Shape::Binary(Sub | Xor, a, b) | Shape::Intrinsic(I::SSubSat | I::SCmp | I::UCmp, a, b) => {
                self.is_test_for_zero(a, b)
                    || self.is_test_for_zero(b, a)
                    || self.are_unequal_within(a, b, depth.min(1))
            }
            // An odd number has an inverse, so its product with another is zero only if that is.
            Shape::Binary(Mul, a, b) => {
                if no_wrap || self.is_odd(a, depth) || self.is_odd(b, depth) {
                    return of(b) && of(a);
                }
                let lowest = |x| self.bits::<u128>(x, depth).map_or(u32::MAX / 2, |known| known.ones.trailing_zeros());
                lowest(a) + lowest(b) < self.width(value)
            }
            Shape::Binary(Shl, a, _) if no_wrap => of(a),
            Shape::Binary(LShr | AShr | UDiv | SDiv, a, _) if self.has(value, Flags::EXACT) => of(a),
            Shape::Binary(op @ (Shl | LShr | AShr), a, count) => {
                let (Some(known), Some(count)) = (self.bits::<u128>(a, depth), self.bits::<u128>(count, depth)) else {
                    return false;
                };
                // Either a set bit stays in, or only zeros go out.
                let most = count.possible().capped(known.width - 1);
                let zeros_out = if op == Shl { known.leading_zeros() } else { known.trailing_zeros() };
                known.shift(op, most).ones != 0 || (zeros_out >= most && of(a))
            }
            Shape::Binary(UDiv, a, b) => {
                let known = self.bits::<u128>(a, depth).zip(self.bits::<u128>(b, depth));
                known.is_some_and(|(a, b)| a.ones >= b.possible())
            }
            Shape::Select(condition, a, b) => {
                let arm = |arm, truth| of(arm) || (self.excludes_zero(arm, condition, truth) && self.is_steady(arm));
                arm(b, false) && arm(a, true)
            }
            Shape::Intrinsic(intrinsic, a, b) => match intrinsic {
                I::SMax => (of(a) && (sign(a) == Some(false) || of(b))) || (sign(b) == Some(false) && of(b)),
                I::SMin => sign(a) == Some(true) || sign(b) == Some(true) || (of(a) && of(b)),
                I::UMin => of(a) && of(b),
                I::Abs | I::Bswap | I::BitReverse | I::Ctpop | I::UShlSat | I::SShlSat => of(a),
                I::VectorReverse => of_all_lanes(a),
                I::ReduceOr | I::ReduceUMax | I::ReduceUMin | I::ReduceSMax | I::ReduceSMin => of_all_lanes(a),
                I::LaunderInvariantGroup | I::StripInvariantGroup => of(a),
                I::Fshl | I::Fshr => a == b && of(a),
                I::Ctlz => sign(a) == Some(false),
                I::Cttz => self.bits::<u128>(a, depth).is_some_and(|known| known.zeros & 1 == 1),
                _ => false,
            },
            Shape::Other => value.as_inst().is_some_and(|inst| self.is_other_non_zero(inst, depth)),
            _ => false,
        }
    }

    fn is_other_non_zero(self, inst: Inst, depth: u32) -> bool {
        let of = |operand| self.is_non_zero_within(operand, depth);
        match (self[inst].op, self.operands(inst)) {
            (Op::Phi, operands) if operands.len() <= MAX_PHI_OPERANDS => self.is_phi_non_zero(inst),
            (Op::Freeze, &[source]) => of(source) && self.is_well_defined(source),
            // An offset that does not wrap can neither reach null nor leave it unnoticed.
            (Op::Gep(source), &[base, ref indices @ ..]) if self.is_pointer(base) && self.is_pointer(inst) => {
                let moves = || match indices {
                    &[index] => {
                        self.fixed_size(source).is_some_and(|size| size > 0)
                            && self.width(index) <= self.index_width(base)
                            && of(index)
                    }
                    _ => self.gep_steps(source, indices).is_some_and(|steps| {
                        steps.into_iter().any(|step| matches!(step, GepStep::Field(offset) if offset as u16 != 0))
                    }),
                };
                let stays =
                    self.has(inst, Flags::NUW) || (self.has(inst, Flags::INBOUNDS) && !self.null_is_valid(base));
                stays && (of(base) || moves())
            }
            (Op::Call(_) | Op::Invoke(_), _) => {
                self.intrinsic(inst) == Some(I::VScale) || self.returned_argument(inst).is_some_and(of)
            }
            (Op::ExtractValue(_), _) => match self.as_checked_part(inst.into(), 0) {
                Some((Sub, _, a, b)) => self.are_unequal_within(a, b, depth.min(1)),
                Some((Add, _, a, b)) => self.is_non_zero_sum(inst.into(), a, b, depth),
                _ => false,
            },
            _ => {
                let sources = self.lane_inputs(inst);
                !sources.is_empty()
                    && sources.into_iter().all(|(place, source)| place.is_non_zero_within(source, depth))
            }
        }
    }

    fn is_phi_non_zero(self, phi: Inst) -> bool {
        let of = |value| self.anywhere().is_non_zero_within(value, 0);
        if let Some(recurrence) = self.as_recurrence(phi).filter(|recurrence| of(recurrence.start)) {
            let has = |flags| self.flags(recurrence.next).intersects(flags);
            let sign = |value| self.anywhere().is_negative_within(value, 1);
            let moves_away = || sign(recurrence.step).is_some() && sign(recurrence.step) == sign(recurrence.start);
            let stays = match recurrence.op {
                Add => has(Flags::NUW) || (has(Flags::NSW) && moves_away()),
                Mul => has(Flags::NUW | Flags::NSW) && of(recurrence.step),
                Shl | LShr | AShr | UDiv | SDiv => has(Flags::NUW | Flags::NSW | Flags::EXACT),
                op => op == Or,
            };
            if stays {
                return true;
            }
        }
        self.incoming(phi).all(|(input, from)| {
            let edge = self.edge_condition(from, self.parent(phi));
            input == phi.into() || of(input) || edge.is_some_and(|(test, truth)| self.excludes_zero(input, test, truth))
        })
    }

    fn is_non_zero_sum(self, sum: Value, a: Value, b: Value, depth: u32) -> bool {
        let Some(second) = self.bits::<u128>(b, depth) else { return false };
        if !second.is_non_negative() && !second.is_negative() && !self.is_power_of_two_within(b, false, depth) {
            return false;
        }
        let Some(first) = self.bits::<u128>(a, depth) else { return false };
        if first.is_non_negative() && second.is_non_negative() {
            return self.is_non_zero_within(b, depth) || self.is_non_zero_within(a, depth);
        } else if first.is_negative() && second.is_negative() {
            // Only the least number twice wraps round to zero.
            return self.has(sum, Flags::NSW) || (first.ones | second.ones) & !first.sign() != 0;
        }
        (first.is_non_negative() && self.is_power_of_two_within(b, false, depth))
            || (second.is_non_negative() && self.is_power_of_two_within(a, false, depth))
    }

    /// Whether `test` is `x == 0`, extended, so that exactly one of the two is zero.
    fn is_test_for_zero(self, test: Value, x: Value) -> bool {
        let Shape::Cast(ZExt | SExt, bit) = self.shape(test) else { return false };
        matches!(self.shape(bit), Shape::ICmp(Eq, tested, zero) if tested == x && self.is_zero(zero))
            && self.is_steady(x)
    }

    fn is_odd(self, value: Value, depth: u32) -> bool {
        self.is_int(value, |int| int.bit(0)) || self.bits::<u128>(value, depth).is_some_and(|known| known.ones & 1 == 1)
    }

    pub(super) fn address_width(self, pointer: Value) -> u32 {
        self.ctx().bits_of(self.ctx().scalar_type(self.ty(pointer))) as u32
    }
}
