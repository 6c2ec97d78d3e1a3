//! Floating-point values of every format that the IR has, computed the same on any host.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float as Soft, FloatConvert, Round, Status, StatusAnd};

use crate::{BinaryOp, Int};

keywords! {
    /// A floating-point format.
    FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The size in bits.
    pub fn bits(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }

    /// The bits of the significand, the implicit one included.
    pub fn precision(self) -> u32 {
        [11, 8, 24, 53, 64, 113, 106][self as usize]
    }
}

/// Which way to round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Toward minus infinity.
    Down,
    /// Toward plus infinity.
    Up,
    /// Toward zero.
    TowardZero,
    /// To the nearest, and a tie to the even one.
    NearestEven,
    /// To the nearest, and a tie away from zero.
    NearestAway,
}

impl Rounding {
    fn mode(self) -> Round {
        match self {
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::NearestAway => Round::NearestTiesToAway,
        }
    }
}

/// The result of an operation in a given rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounded {
    /// The number.
    pub value: Float,
    /// Whether the operation raises any exception, that of an inexact result included.
    pub raises: bool,
}

/// A floating-point value. Equality and hashing go by its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    kind: FloatKind,
    /// Low half first. Two words keep the alignment of everything that holds a float at 8.
    words: [u64; 2],
}

/// Evaluates `$body` with `$soft` naming the software type of the format.
macro_rules! with_format {
    ($kind:expr, $soft:ident => $body:expr) => {
        with_format!($kind, $soft => $body; Half Half, BFloat BFloat, Float Single, Double Double,
            X86Fp80 X87DoubleExtended, Fp128 Quad, PpcFp128 DoubleDouble)
    };
    ($kind:expr, $soft:ident => $body:expr; $($variant:ident $format:ident),*) => {
        match $kind {
            $(FloatKind::$variant => {
                type $soft = $format;
                $body
            })*
        }
    };
}

macro_rules! arithmetic {
    ($($(#[$doc:meta])* $name:ident: $op:tt;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, other: &Float) -> Float {
            with_format!(self.kind, F => self.like((self.soft::<F>() $op other.soft::<F>()).value))
        }
    )*};
}

macro_rules! predicates {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> bool {
            with_format!(self.kind, F => self.soft::<F>().$name())
        }
    )*};
}

impl Float {
    /// The value with these bits.
    pub fn from_bits(kind: FloatKind, bits: u128) -> Float {
        let bits = bits & (u128::MAX >> (128 - kind.bits()));
        Float { kind, words: [bits as u64, (bits >> 64) as u64] }
    }

    /// `value`, rounded to the format.
    pub fn from_f64(kind: FloatKind, value: f64) -> Float {
        Float::from_bits(FloatKind::Double, value.to_bits().into()).convert(kind)
    }

    /// The integer, rounded to the format.
    pub fn from_int(kind: FloatKind, value: &Int, signed: bool) -> Float {
        let negative = signed && value.is_negative();
        let magnitude = if negative { value.neg() } else { value.clone() };
        // The bits that are cut off only matter as a tie-breaker, so they fold into the lowest one.
        let excess = magnitude.active_bits().saturating_sub(128);
        let top = magnitude.lshr(excess).low_u128() | u128::from(magnitude.trailing_zeros() < excess);
        let bits = with_format!(kind, F => F::from_u128(top).value.scalbn(excess as i32).to_bits());
        if negative { Float::from_bits(kind, bits).neg() } else { Float::from_bits(kind, bits) }
    }

    /// The quiet NaN without payload.
    pub fn nan(kind: FloatKind) -> Float {
        Float::from_bits(kind, with_format!(kind, F => F::NAN.to_bits()))
    }

    /// The format.
    pub fn kind(&self) -> FloatKind {
        self.kind
    }

    /// The bits, as a `bitcast` to an integer gives them.
    pub fn bits(&self) -> u128 {
        u128::from(self.words[1]) << 64 | u128::from(self.words[0])
    }

    fn soft<F: Soft>(&self) -> F {
        F::from_bits(self.bits())
    }

    fn like<F: Soft>(&self, value: F) -> Float {
        Float::from_bits(self.kind, value.to_bits())
    }

    /// The nearest `double`.
    pub fn to_f64(&self) -> f64 {
        f64::from_bits(self.convert(FloatKind::Double).words[0])
    }

    /// Rounded to another format.
    pub fn convert(&self, kind: FloatKind) -> Float {
        self.convert_checked(kind).0
    }

    /// Rounded to another format, and whether that lost nothing.
    pub fn convert_checked(&self, kind: FloatKind) -> (Float, bool) {
        if kind == self.kind {
            return (*self, true);
        }
        // Every other format fits in `fp128`, so going through it rounds once.
        let mut lost = false;
        let quad: Quad = match self.kind {
            FloatKind::Half => self.soft::<Half>().convert(&mut lost).value,
            FloatKind::BFloat => self.soft::<BFloat>().convert(&mut lost).value,
            FloatKind::Float => self.soft::<Single>().convert(&mut lost).value,
            FloatKind::Double => self.soft::<Double>().convert(&mut lost).value,
            FloatKind::X86Fp80 => self.soft::<X87DoubleExtended>().convert(&mut lost).value,
            FloatKind::Fp128 => self.soft(),
            FloatKind::PpcFp128 => {
                let [high, low] = self.words.map(|word| widen(Double::from_bits(word.into())));
                if low.is_zero() { high } else { (high + low).value }
            }
        };
        let bits = match kind {
            FloatKind::Half => narrow::<Half>(quad, &mut lost).to_bits(),
            FloatKind::BFloat => narrow::<BFloat>(quad, &mut lost).to_bits(),
            FloatKind::Float => narrow::<Single>(quad, &mut lost).to_bits(),
            FloatKind::Double => narrow::<Double>(quad, &mut lost).to_bits(),
            FloatKind::X86Fp80 => narrow::<X87DoubleExtended>(quad, &mut lost).to_bits(),
            FloatKind::Fp128 => quad.to_bits(),
            FloatKind::PpcFp128 => {
                let high: Double = narrow(quad, &mut lost);
                let rest = if high.is_finite() { (quad - widen(high)).value } else { Quad::ZERO };
                narrow::<Double>(rest, &mut lost).to_bits() << 64 | high.to_bits()
            }
        };
        (Float::from_bits(kind, bits), !lost)
    }

    /// Rounded toward zero to an integer, or `None` if that does not fit.
    pub fn to_int(&self, width: u32, signed: bool) -> Option<Int> {
        let whole = self.round(Rounding::TowardZero).convert(FloatKind::Fp128).soft::<Quad>();
        if !whole.is_finite() {
            return None;
        } else if whole.is_zero() {
            return Some(Int::zero(width));
        }
        let excess = (whole.ilogb() - 120).max(0);
        let magnitude = num_bigint::BigInt::from(whole.abs().scalbn(-excess).to_u128(128).value) << excess;
        let exact = if whole.is_negative() { -magnitude } else { magnitude };
        let int = Int::from_big(width, &exact);
        (exact == if signed { int.signed() } else { int.unsigned() }).then_some(int)
    }

    arithmetic! {
        /// The sum.
        add: +;
        /// The difference.
        sub: -;
        /// The product.
        mul: *;
        /// The quotient.
        div: /;
        /// The remainder, as C's `fmod`.
        rem: %;
    }

    predicates! {
        /// Whether this is a NaN.
        is_nan;
        /// Whether this is a signalling NaN.
        is_signaling;
        /// Whether this is either infinity.
        is_infinite;
        /// Whether this is either zero.
        is_zero;
        /// Whether this is subnormal.
        is_denormal;
        /// Whether the sign bit is set.
        is_negative;
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(&self, factor: &Float, addend: &Float) -> Float {
        with_format!(self.kind, F => self.like(self.soft::<F>().mul_add(factor.soft(), addend.soft()).value))
    }

    /// With the sign flipped.
    pub fn neg(&self) -> Float {
        let sign = if self.kind == FloatKind::PpcFp128 { 1 << 63 | 1 << 127 } else { 1 << (self.kind.bits() - 1) };
        Float::from_bits(self.kind, self.bits() ^ sign)
    }

    /// With the sign cleared.
    pub fn abs(&self) -> Float {
        if self.is_negative() { self.neg() } else { *self }
    }

    /// Rounded to a whole number.
    pub fn round(&self, rounding: Rounding) -> Float {
        with_format!(self.kind, F => self.like(self.soft::<F>().round_to_integral(rounding.mode()).value))
    }

    /// An operator in any rounding mode, or `None` if it is one for integers.
    pub fn rounded_binary(&self, op: BinaryOp, other: &Float, rounding: Rounding) -> Option<Rounded> {
        with_format!(self.kind, F => {
            let (a, b, mode) = (self.soft::<F>(), other.soft::<F>(), rounding.mode());
            Some(self.with_status(match op {
                BinaryOp::FAdd => a.add_r(b, mode),
                BinaryOp::FSub => a.sub_r(b, mode),
                BinaryOp::FMul => a.mul_r(b, mode),
                BinaryOp::FDiv => a.div_r(b, mode),
                BinaryOp::FRem => a.c_fmod(b),
                _ => return None,
            }))
        })
    }

    /// [`Float::mul_add`] in any rounding mode.
    pub fn rounded_mul_add(&self, factor: &Float, addend: &Float, rounding: Rounding) -> Rounded {
        with_format!(self.kind, F => {
            self.with_status(self.soft::<F>().mul_add_r(factor.soft(), addend.soft(), rounding.mode()))
        })
    }

    fn with_status<F: Soft>(&self, result: StatusAnd<F>) -> Rounded {
        Rounded { value: self.like(result.value), raises: result.status != Status::OK }
    }

    /// What is left after the nearest multiple, as C's `remainder`.
    pub fn nearest_remainder(&self, divisor: &Float) -> Float {
        with_format!(self.kind, F => self.like(self.soft::<F>().ieee_rem(divisor.soft()).value))
    }

    /// The least value that is greater, or this one if there is none.
    pub fn next_up(&self) -> Float {
        with_format!(self.kind, F => self.like(self.soft::<F>().next_up().value))
    }

    /// Multiplied by two to the `exponent`.
    pub fn scale(&self, exponent: i32) -> Float {
        with_format!(self.kind, F => self.like(self.soft::<F>().scalbn(exponent.clamp(-100_000, 100_000))))
    }

    /// The fraction in [0.5, 1) and the exponent, as C's `frexp`.
    pub fn split_exponent(&self) -> (Float, i32) {
        let mut exponent = 0;
        let fraction = with_format!(self.kind, F => self.like(self.soft::<F>().frexp(&mut exponent)));
        (fraction, if self.is_nan() || self.is_infinite() { 0 } else { exponent })
    }

    /// The numeric order, or `None` if either is a NaN.
    pub fn compare(&self, other: &Float) -> Option<Ordering> {
        with_format!(self.kind, F => self.soft::<F>().partial_cmp(&other.soft()))
    }

    /// The one bit of `llvm.is.fpclass`'s mask that describes this value.
    pub fn class(&self) -> u32 {
        if self.is_nan() {
            return if self.is_signaling() { 1 } else { 2 };
        }
        let magnitude = [self.is_zero(), self.is_denormal(), !self.is_infinite(), true].iter().position(|&is| is);
        let magnitude = magnitude.unwrap_or(3);
        1 << if self.is_negative() { 5 - magnitude } else { 6 + magnitude }
    }
}

fn widen(value: Double) -> Quad {
    value.convert(&mut false).value
}

fn narrow<F: Soft>(value: Quad, lost: &mut bool) -> F
where
    Quad: FloatConvert<F>,
{
    value.convert(lost).value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_round_and_check_their_range() {
        assert_eq!(Float::from_f64(FloatKind::Half, 1.0).bits(), 0x3c00);
        assert_eq!(Float::from_f64(FloatKind::PpcFp128, 1.5).to_f64(), 1.5);
        assert_eq!(Float::from_f64(FloatKind::Double, -128.9).to_int(8, true), Some(Int::from_i64(8, -128)));
        assert_eq!(Float::from_f64(FloatKind::Double, 128.0).to_int(8, true), None);
        let huge = Int::one(256).shl(200);
        assert_eq!(Float::from_int(FloatKind::Double, &huge, false).to_int(256, false), Some(huge));
    }
}
