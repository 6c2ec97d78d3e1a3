//! The classes that a floating-point value may be in, and its sign.
//!
//! Within this module a set of classes has two more bits, which say what sign a NaN may have.

use std::cmp::Ordering;

use super::bits::{MAX_DEPTH, MAX_PHI_OPERANDS};
use super::place::Place;
use crate::prelude::*;

use Intrinsic as I;
use class::*;

/// The classes of `llvm.is.fpclass`.
pub(crate) mod class {
    pub(crate) const SIGNALING: u32 = 1;
    pub(crate) const NAN: u32 = 3;
    pub(crate) const NEGATIVE_INFINITY: u32 = 4;
    pub(crate) const NEGATIVE_NORMAL: u32 = 8;
    pub(crate) const NEGATIVE_DENORMAL: u32 = 16;
    pub(crate) const NEGATIVE_ZERO: u32 = 32;
    pub(crate) const POSITIVE_ZERO: u32 = 64;
    pub(crate) const POSITIVE_DENORMAL: u32 = 128;
    pub(crate) const POSITIVE_NORMAL: u32 = 256;
    pub(crate) const POSITIVE_INFINITY: u32 = 512;
    pub(crate) const INFINITE: u32 = NEGATIVE_INFINITY | POSITIVE_INFINITY;
    pub(crate) const NORMAL: u32 = NEGATIVE_NORMAL | POSITIVE_NORMAL;
    pub(crate) const DENORMAL: u32 = NEGATIVE_DENORMAL | POSITIVE_DENORMAL;
    pub(crate) const ZERO: u32 = NEGATIVE_ZERO | POSITIVE_ZERO;
    pub(crate) const BELOW_ZERO: u32 = NEGATIVE_INFINITY | NEGATIVE_NORMAL | NEGATIVE_DENORMAL;
    pub(crate) const NEGATIVE: u32 = BELOW_ZERO | NEGATIVE_ZERO;
    pub(crate) const ABOVE_ZERO: u32 = POSITIVE_INFINITY | POSITIVE_NORMAL | POSITIVE_DENORMAL;
    pub(crate) const POSITIVE: u32 = ABOVE_ZERO | POSITIVE_ZERO;
    pub(crate) const ALL: u32 = 1023;
}

/// The orders of two floats, as the bits of a [`FloatPredicate`].
pub(crate) mod order {
    pub(crate) const EQUAL: u8 = 1;
    pub(crate) const GREATER: u8 = 2;
    pub(crate) const LESS: u8 = 4;
    pub(crate) const UNORDERED: u8 = 8;
}

const NEGATIVE_NAN: u32 = 1 << 10;
const POSITIVE_NAN: u32 = 1 << 11;
const ANY_NAN: u32 = NAN | NEGATIVE_NAN | POSITIVE_NAN;
const ANYTHING: u32 = ALL | ANY_NAN;

/// The classes that fast-math flags rule out.
pub(crate) fn excluded_by(flags: Flags) -> u32 {
    when(flags.contains(Flags::NNAN), NAN) | when(flags.contains(Flags::NINF), INFINITE)
}

/// Whether an intrinsic rounds a float to a whole number of the same type.
pub(crate) fn is_rounding(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, I::Floor | I::Ceil | I::Trunc | I::Rint | I::NearbyInt | I::Round | I::RoundEven)
}

fn when(condition: bool, classes: u32) -> u32 {
    if condition { classes } else { 0 }
}

/// The classes after a change of sign.
pub(crate) fn mirrored(classes: u32) -> u32 {
    let signs = when(classes & NEGATIVE_NAN != 0, POSITIVE_NAN) | when(classes & POSITIVE_NAN != 0, NEGATIVE_NAN);
    classes & NAN | signs | ((classes & ALL) >> 2).reverse_bits() >> 22
}

fn magnitudes(classes: u32) -> u32 {
    (classes | mirrored(classes)) & !(NEGATIVE | NEGATIVE_NAN)
}

/// Any NaN, if one is among the classes. Arithmetic keeps neither its sign nor its payload.
fn nan_of(classes: u32) -> u32 {
    when(classes & NAN != 0, ANY_NAN)
}

/// Those of `results` that have the sign of a number among `classes`.
fn signed_like(classes: u32, results: u32) -> u32 {
    results & (when(classes & NEGATIVE != 0, NEGATIVE) | when(classes & POSITIVE != 0, POSITIVE))
}

/// The orders that a number of these classes can be in with a constant.
pub(crate) fn orders_with_constant(classes: u32, constant: Float) -> u8 {
    if constant.is_nan() {
        return order::UNORDERED;
    }
    let own = if constant.is_zero() { ZERO } else { constant.class() };
    let lower = ((1 << own.trailing_zeros()) - 1) & !NAN;
    let mut orders = 0;
    if classes & own != 0 {
        orders |= order::EQUAL;
    }
    let shares_class =
        |next: Float| classes & own & next.class() != 0 && next.compare(&constant) != Some(Ordering::Equal);
    if classes & lower != 0 || shares_class(constant.neg().next_up().neg()) {
        orders |= order::LESS;
    }
    if classes & ALL & !(NAN | lower | own) != 0 || shares_class(constant.next_up()) {
        orders |= order::GREATER;
    }
    if classes & NAN != 0 { orders | order::UNORDERED } else { orders }
}

fn sum_classes(a: u32, b: u32) -> u32 {
    let mut classes = POSITIVE_ZERO | a & b & NEGATIVE_ZERO | nan_of(a | b) | (a | b) & INFINITE;
    classes |= when(a & mirrored(b) & INFINITE != 0, ANY_NAN);
    classes |= signed_like((a | b) & !ZERO, NORMAL | DENORMAL);
    // Only two normal numbers of one sign can overflow.
    classes | signed_like(a & b & NORMAL, INFINITE)
}

fn product_classes(a: u32, b: u32, is_invalid: bool) -> u32 {
    let (a_signs, b_signs) = (signed_like(a, ALL), signed_like(b, ALL));
    when(a_signs & b_signs != 0, POSITIVE)
        | when(a_signs & mirrored(b_signs) != 0, NEGATIVE)
        | nan_of(a | b)
        | when(is_invalid, ANY_NAN)
}

impl Place<'_> {
    /// The classes that a floating-point value may be in. Where denormals may be flushed, a value that may be one may
    /// also count as a zero.
    pub(crate) fn float_classes(self, value: Value) -> u32 {
        self.classes(value, MAX_DEPTH) & ALL
    }

    /// The sign bit of a float, if that is known even for a NaN.
    pub(crate) fn float_sign(self, value: Value) -> Option<bool> {
        self.float_sign_within(value, MAX_DEPTH - 1)
    }

    pub(super) fn float_sign_within(self, value: Value, depth: u32) -> Option<bool> {
        let classes = self.classes(value, depth);
        if classes & (NEGATIVE | NEGATIVE_NAN) == 0 {
            return Some(false);
        }
        if classes & (POSITIVE | POSITIVE_NAN) == 0 { Some(true) } else { None }
    }

    fn classes(self, value: Value, depth: u32) -> u32 {
        let mut classes = match value {
            Value::Const(constant) => self.constant_classes(constant),
            Value::Inst(inst) if depth > 0 => self.deeper().derive_classes(inst, depth - 1),
            _ => ANYTHING,
        };
        // With `nsz` an operation may give the other zero.
        if self.has(value, Flags::NSZ) && classes & ZERO != 0 && !self.is_sign_operation(value) {
            classes |= ZERO;
        }
        if let Some(&Attribute::Int(_, mask)) = self.value_attribute(value, AttrKind::NoFpClass) {
            classes &= !(mask as u32);
        }
        classes &= !excluded_by(self.flags(value));
        for (condition, truth) in self.simple_conditions(value) {
            classes &= self.classes_given(value, condition, truth);
        }
        if classes & NAN == 0 {
            classes &= ALL;
        }
        if classes & DENORMAL != 0 && self.may_flush_denormals() {
            classes |= POSITIVE_ZERO | when(classes & NEGATIVE_DENORMAL != 0, NEGATIVE_ZERO);
        }
        classes
    }

    fn is_sign_operation(self, value: Value) -> bool {
        matches!(self.shape(value), Shape::Intrinsic(I::Fabs | I::CopySign, ..))
    }

    fn constant_classes(self, constant: Constant) -> u32 {
        match self.ctx().constant(constant) {
            ConstantKind::Float(nan) if nan.is_nan() => {
                nan.class() | if nan.is_negative() { NEGATIVE_NAN } else { POSITIVE_NAN }
            }
            ConstantKind::Float(number) => number.class(),
            ConstantKind::Zero => POSITIVE_ZERO,
            ConstantKind::Poison => 0,
            kind @ (ConstantKind::Aggregate(_) | ConstantKind::Splat(_)) => {
                kind.operands().iter().fold(0, |classes, &lane| classes | self.constant_classes(lane))
            }
            _ => ANYTHING,
        }
    }

    /// The classes that a value may be in if a simple condition has this truth.
    pub(super) fn classes_given(self, value: Value, condition: Value, truth: bool) -> u32 {
        let is_subject =
            |x| x == value || matches!(self.shape(x), Shape::FNeg(y) | Shape::Intrinsic(I::Fabs, y, _) if y == value);
        let (tested, classes) = match self.shape(condition) {
            Shape::Intrinsic(I::IsFpClass, tested, mask) => {
                let mask = self.int(mask).map_or(0, |mask| mask.low_u64() as u32);
                (tested, ALL & if truth { mask } else { !mask })
            }
            Shape::FCmp(predicate, a, b) => {
                let predicate = if truth { predicate } else { predicate.inverse() };
                let (predicate, a, b) = if is_subject(b) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
                (a, self.classes_satisfying(predicate, a, b))
            }
            _ => return ANYTHING,
        };
        let classes = classes | NEGATIVE_NAN | POSITIVE_NAN;
        match self.shape(tested) {
            _ if tested == value => classes,
            Shape::FNeg(x) if x == value => mirrored(classes),
            Shape::Intrinsic(I::Fabs, x, _) if x == value => classes & !NEGATIVE | mirrored(classes & !NEGATIVE),
            _ => ANYTHING,
        }
    }

    /// The classes of `a` for which the comparison can hold.
    pub(crate) fn classes_satisfying(self, predicate: FloatPredicate, a: Value, b: Value) -> u32 {
        let holds = |orders: u8| predicate as u8 & orders != 0;
        let flushes = self.may_flush_denormals();
        let Some(constant) = self.float(b).filter(|constant| !(flushes && constant.is_denormal())) else {
            let numbers = if a == b { holds(order::EQUAL) } else { predicate != FloatPredicate::False };
            return when(holds(order::UNORDERED), NAN) | when(numbers, ALL & !NAN);
        };
        let mut classes = 0;
        for class in (0..10).map(|bit| 1 << bit) {
            let counts_as = class | when(flushes && class & DENORMAL != 0, ZERO);
            classes |= when(holds(orders_with_constant(counts_as, constant)), class);
        }
        classes
    }

    fn derive_classes(self, inst: Inst, depth: u32) -> u32 {
        let of = |operand| self.classes(operand, depth);
        match self.shape(inst) {
            Shape::FNeg(x) => mirrored(of(x)),
            Shape::Select(condition, a, b) => {
                let arm = |arm, truth| match self.classes_given(arm, condition, truth) {
                    // The condition may have seen another value of an `undef`.
                    allowed if allowed != ANYTHING && self.is_steady(arm) => of(arm) & allowed,
                    _ => of(arm),
                };
                arm(a, true) | arm(b, false)
            }
            Shape::Cast(op @ (SiToFp | UiToFp), source) => self.integer_classes(source, op == SiToFp, self[inst].ty),
            Shape::Cast(FpExt, x) => {
                let classes = of(x);
                classes | nan_of(classes) | signed_like(classes & DENORMAL, NORMAL)
            }
            Shape::Cast(FpTrunc, x) => {
                let classes = of(x);
                nan_of(classes) | signed_like(classes, ALL) | self.flushed_zero(classes)
            }
            Shape::Cast(BitCast, x) if self.has_sign_bit_of(inst, x) => match self.is_negative_within(x, depth) {
                Some(true) => NEGATIVE | NAN | NEGATIVE_NAN,
                Some(false) => POSITIVE | NAN | POSITIVE_NAN,
                None => ANYTHING,
            },
            Shape::Binary(op, a, b) => self.arithmetic_classes(op, a, b, depth),
            Shape::Intrinsic(intrinsic, a, b) => self.intrinsic_classes(inst, intrinsic, a, b, depth),
            _ if self[inst].op.is_phi() && self.operands(inst).len() <= MAX_PHI_OPERANDS => {
                let inputs = self.incoming(inst).filter_map(|(input, _)| self.fresh_input(inst, input));
                inputs.fold(0, |classes, input| classes | self.anywhere().classes(input, depth.min(2)))
            }
            _ => self.lane_sources(inst).into_iter().map(of).reduce(|a, b| a | b).unwrap_or(ANYTHING),
        }
    }

    /// Whether a float has the sign of each lane of the integer that it was cast from.
    fn has_sign_bit_of(self, cast: Inst, source: Value) -> bool {
        let kind = self.ctx().float_kind(self.ctx().scalar_type(self[cast].ty));
        kind.is_some_and(|kind| kind.bits() == self.width(source) && kind != flint_ir::FloatKind::PpcFp128)
    }

    /// The positive zero that a tiny negative result may become.
    fn flushed_zero(self, classes: u32) -> u32 {
        when(classes & BELOW_ZERO != 0 && self.may_flush_denormals(), POSITIVE_ZERO)
    }

    fn integer_classes(self, source: Value, signed: bool, ty: Type) -> u32 {
        let Some(kind) = self.ctx().float_kind(self.ctx().scalar_type(ty)) else { return ANYTHING };
        let largest = Int::one(2).zext_or_trunc(self.width(source) + 1).shl(self.width(source) - u32::from(signed));
        let overflows = Float::from_int(kind, &largest, false).is_infinite();
        (POSITIVE_ZERO | NORMAL | when(overflows, INFINITE)) & if signed { ALL } else { POSITIVE }
    }

    fn arithmetic_classes(self, op: BinaryOp, x: Value, y: Value, depth: u32) -> u32 {
        let a = self.classes(x, depth);
        let b = if x == y { a } else { self.classes(y, depth) };
        let both = |first: u32, second: u32| a & first != 0 && b & second != 0;
        match op {
            FAdd => sum_classes(a, b),
            FSub => sum_classes(a, mirrored(b)),
            FMul if x == y => POSITIVE | nan_of(a),
            FMul => product_classes(a, b, both(ZERO, INFINITE) || both(INFINITE, ZERO)),
            FDiv if x == y => POSITIVE_NORMAL | when(a & (NAN | ZERO | INFINITE) != 0, ANY_NAN),
            FDiv => product_classes(a, b, both(ZERO, ZERO) || both(INFINITE, INFINITE)),
            FRem if x == y => ZERO | when(a & (NAN | ZERO | INFINITE) != 0, ANY_NAN),
            FRem => {
                let is_invalid = a & INFINITE != 0 || b & ZERO != 0;
                signed_like(a, !INFINITE) | nan_of(a | b) | when(is_invalid, ANY_NAN)
            }
            _ => ANYTHING,
        }
    }

    fn intrinsic_classes(self, call: Inst, intrinsic: Intrinsic, x: Value, y: Value, depth: u32) -> u32 {
        let of = |operand| self.classes(operand, depth);
        match intrinsic {
            I::ConstrainedSitofp => return self.integer_classes(x, true, self[call].ty),
            I::ConstrainedUitofp => return self.integer_classes(x, false, self[call].ty),
            _ if !self.ctx().is_float(self.ctx().scalar_type(self.ty(x))) => return ANYTHING,
            _ => {}
        }
        let a = of(x);
        let invalid_for = |classes: u32| when(a & (classes | NAN) != 0, ANY_NAN);
        match intrinsic {
            I::Fabs => magnitudes(a),
            I::ArithmeticFence | I::VectorReverse => a,
            I::CopySign => {
                let sign = of(y);
                when(sign & (POSITIVE | POSITIVE_NAN) != 0, magnitudes(a))
                    | when(sign & (NEGATIVE | NEGATIVE_NAN) != 0, mirrored(magnitudes(a)))
            }
            I::Canonicalize => (a | nan_of(a)) & !SIGNALING,
            I::Sqrt | I::ConstrainedSqrt => {
                a & (ZERO | POSITIVE_INFINITY) | when(a & ABOVE_ZERO != 0, POSITIVE_NORMAL) | invalid_for(BELOW_ZERO)
            }
            I::Exp | I::Exp2 | I::Exp10 => POSITIVE | nan_of(a),
            I::Sin | I::Cos => ALL & !(NAN | INFINITE) | invalid_for(INFINITE),
            I::Log | I::Log2 | I::Log10 | I::ConstrainedLog | I::ConstrainedLog2 | I::ConstrainedLog10 => {
                NORMAL
                    | DENORMAL
                    | ZERO
                    | a & POSITIVE_INFINITY
                    | when(a & ZERO != 0, NEGATIVE_INFINITY)
                    | invalid_for(BELOW_ZERO)
            }
            I::Powi if self.known(y).is_some_and(|power| power.zeros & 1 == 1) => POSITIVE | ANY_NAN,
            I::Powi => POSITIVE | ANY_NAN | when(a & NEGATIVE != 0, NEGATIVE),
            I::Ldexp => {
                let grows = !self.is_int(y, |power| power.is_negative() || power.is_zero());
                let finite = signed_like(a, !INFINITE) | self.flushed_zero(a);
                finite | a & INFINITE | when(grows, signed_like(a, INFINITE)) | nan_of(a)
            }
            I::FptruncRound => nan_of(a) | signed_like(a, ALL) | self.flushed_zero(a),
            I::Fma | I::FMulAdd if x == y => {
                // A tiny negative sum rounds to -0.0.
                let addend = of(self.call_args(call)[2]);
                sum_classes(POSITIVE | nan_of(a), addend) | when(addend & BELOW_ZERO != 0, NEGATIVE_ZERO)
            }
            I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum => {
                let b = of(y);
                let keeps_nan = matches!(intrinsic, I::Minimum | I::Maximum);
                let mut classes = (a | b) & !ANY_NAN;
                // The result is no nearer to the losing side than an operand that always counts.
                let losing =
                    if matches!(intrinsic, I::MinNum | I::Minimum | I::MinimumNum) { ABOVE_ZERO } else { BELOW_ZERO };
                for side in [a, b] {
                    if keeps_nan || side & NAN == 0 {
                        classes &= !when(side & losing == 0, losing);
                    }
                }
                classes | when(keeps_nan, nan_of(a | b)) | nan_of(a) & nan_of(b)
            }
            I::ReduceFMax | I::ReduceFMin | I::ReduceFMaximum | I::ReduceFMinimum => a | nan_of(a),
            _ if is_rounding(intrinsic) => {
                // Rounding the low half of a `ppc_fp128` can carry into an infinity.
                let carries = self.ctx().scalar_type(self.ty(x)) == Type::float(flint_ir::FloatKind::PpcFp128);
                let infinite = when(carries && intrinsic != I::Trunc, INFINITE);
                signed_like(a, NORMAL | ZERO | infinite) | a & INFINITE | nan_of(a)
            }
            _ => ANYTHING,
        }
    }
}
