//! Integers of any width, with two's complement wrapping. Up to 64 bits they never allocate.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, BigUint, Sign};

/// An integer of a fixed width and no signedness. Operations on two integers need equal widths.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int {
    width: u32,
    /// The lowest 64 bits, zero above `width`.
    low: u64,
    /// The whole value, present exactly when `width` is over 64.
    wide: Option<Box<BigUint>>,
}

fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

fn power_of_two(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

/// Defines a wrapping operation from its 64-bit and its unbounded form.
macro_rules! wrapping {
    ($($(#[$doc:meta])* $name:ident: $narrow:expr, $wide:tt;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, other: &Int) -> Int {
            if self.width <= 64 {
                return Int::new(self.width, $narrow(self.low, other.low));
            }
            Int::from_big(self.width, &(self.unsigned() $wide other.unsigned()))
        }
    )*};
}

impl Int {
    /// The widest integer type.
    pub const MAX_WIDTH: u32 = 1 << 23;

    /// `value`, truncated or zero-extended.
    #[inline]
    pub fn new(width: u32, value: u64) -> Int {
        Int { width, low: value & mask(width), wide: (width > 64).then(|| Box::new(value.into())) }
    }

    /// `value`, truncated or sign-extended.
    pub fn from_i64(width: u32, value: i64) -> Int {
        if width <= 64 { Int::new(width, value as u64) } else { Int::from_big(width, &value.into()) }
    }

    /// `value`, truncated or zero-extended.
    pub fn from_u128(width: u32, value: u128) -> Int {
        if width <= 64 { Int::new(width, value as u64) } else { Int::from_big(width, &value.into()) }
    }

    /// `value` modulo two to the `width`.
    pub fn from_big(width: u32, value: &BigInt) -> Int {
        let whole = if value.sign() != Sign::Minus && value.bits() <= width.into() {
            value.magnitude().clone()
        } else {
            (value & BigInt::from(power_of_two(width) - 1u8)).into_parts().1
        };
        Int { width, low: whole.iter_u64_digits().next().unwrap_or(0), wide: (width > 64).then(|| Box::new(whole)) }
    }

    /// From bytes, least significant first.
    pub fn from_le_bytes(width: u32, bytes: &[u8]) -> Int {
        if bytes.len() <= 8 {
            return Int::new(width, bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)));
        }
        Int::from_big(width, &BigInt::from_bytes_le(Sign::Plus, bytes))
    }

    /// From 64-bit words, least significant first.
    pub fn from_words(width: u32, words: &[u64]) -> Int {
        Int::from_le_bytes(width, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// An `i1`.
    pub fn from_bool(value: bool) -> Int {
        Int::new(1, value.into())
    }

    /// Zero.
    pub fn zero(width: u32) -> Int {
        Int::new(width, 0)
    }

    /// One.
    pub fn one(width: u32) -> Int {
        Int::new(width, 1)
    }

    /// Minus one, the greatest unsigned value.
    pub fn all_ones(width: u32) -> Int {
        Int::from_i64(width, -1)
    }

    /// The least signed value.
    pub fn signed_min(width: u32) -> Int {
        Int::one(width).shl(width - 1)
    }

    /// The greatest signed value.
    pub fn signed_max(width: u32) -> Int {
        Int::signed_min(width).not()
    }

    /// The lowest `count` bits set.
    pub fn low_bits(width: u32, count: u32) -> Int {
        Int::all_ones(width).shl(count).not()
    }

    /// The highest `count` bits set.
    pub fn high_bits(width: u32, count: u32) -> Int {
        Int::all_ones(width).lshr(count).not()
    }

    /// The number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The lowest 64 bits, zero-extended.
    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.low
    }

    /// The lowest 64 bits, sign-extended.
    #[inline]
    pub fn low_i64(&self) -> i64 {
        let unused = 64u32.saturating_sub(self.width).min(63);
        (self.low << unused) as i64 >> unused
    }

    /// The lowest 128 bits, zero-extended.
    pub fn low_u128(&self) -> u128 {
        u128::from(self.word(1)) << 64 | u128::from(self.low)
    }

    /// The `index`th 64-bit word, or zero past the end.
    pub fn word(&self, index: usize) -> u64 {
        match &self.wide {
            _ if index == 0 => self.low,
            Some(wide) => wide.iter_u64_digits().nth(index).unwrap_or(0),
            None => 0,
        }
    }

    /// The unsigned value, if it fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.wide.as_ref().is_none_or(|wide| wide.bits() <= 64).then_some(self.low)
    }

    /// The signed value, if it fits.
    pub fn to_i64(&self) -> Option<i64> {
        if self.width <= 64 { Some(self.low_i64()) } else { i64::try_from(self.signed()).ok() }
    }

    /// The bytes that a store writes on a little-endian target.
    pub fn to_le_bytes(&self) -> Vec<u8> {
        let mut bytes = self.wide.as_ref().map_or_else(|| self.low.to_le_bytes().to_vec(), |wide| wide.to_bytes_le());
        bytes.resize(self.width.div_ceil(8) as usize, 0);
        bytes
    }

    /// The value read as unsigned.
    pub fn unsigned(&self) -> BigInt {
        self.wide.as_ref().map_or_else(|| self.low.into(), |wide| BigUint::clone(wide).into())
    }

    /// The value read as signed.
    pub fn signed(&self) -> BigInt {
        if self.is_negative() { self.unsigned() - BigInt::from(power_of_two(self.width)) } else { self.unsigned() }
    }

    /// Whether bit `index` is set.
    pub fn bit(&self, index: u32) -> bool {
        self.wide.as_ref().map_or(index < 64 && self.low >> index & 1 == 1, |wide| wide.bit(index.into()))
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    /// Whether this is one.
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    /// Whether every bit is set.
    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    /// Whether the sign bit is set.
    pub fn is_negative(&self) -> bool {
        self.bit(self.width - 1)
    }

    /// Whether only the sign bit is set.
    pub fn is_signed_min(&self) -> bool {
        self.is_negative() && self.is_power_of_two()
    }

    /// Whether all but the sign bit are set.
    pub fn is_signed_max(&self) -> bool {
        !self.is_negative() && self.count_ones() == self.width - 1
    }

    /// Whether exactly one bit is set.
    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> u32 {
        self.wide.as_ref().map_or(self.low.count_ones(), |wide| wide.count_ones() as u32)
    }

    /// The number of bits that the unsigned value needs.
    pub fn active_bits(&self) -> u32 {
        self.wide.as_ref().map_or(64 - self.low.leading_zeros(), |wide| wide.bits() as u32)
    }

    /// The number of clear bits above the highest set one.
    pub fn leading_zeros(&self) -> u32 {
        self.width - self.active_bits()
    }

    /// The number of clear bits below the lowest set one.
    pub fn trailing_zeros(&self) -> u32 {
        match &self.wide {
            Some(wide) => wide.trailing_zeros().map_or(self.width, |count| count as u32),
            None => self.low.trailing_zeros().min(self.width),
        }
    }

    /// The number of leading bits that equal the sign bit, itself included.
    pub fn sign_bits(&self) -> u32 {
        if self.is_negative() { self.not().leading_zeros() } else { self.leading_zeros() }
    }

    wrapping! {
        /// Wrapping sum.
        add: u64::wrapping_add, +;
        /// Wrapping difference.
        sub: u64::wrapping_sub, -;
        /// Wrapping product.
        mul: u64::wrapping_mul, *;
        /// Bitwise and.
        and: std::ops::BitAnd::bitand, &;
        /// Bitwise or.
        or: std::ops::BitOr::bitor, |;
        /// Bitwise exclusive or.
        xor: std::ops::BitXor::bitxor, ^;
        /// Unsigned quotient. The divisor must not be zero.
        udiv: u64::wrapping_div, /;
        /// Unsigned remainder. The divisor must not be zero.
        urem: u64::wrapping_rem, %;
    }

    /// Signed wrapping quotient. The divisor must not be zero.
    pub fn sdiv(&self, other: &Int) -> Int {
        if self.width <= 64 {
            return Int::from_i64(self.width, self.low_i64().wrapping_div(other.low_i64()));
        }
        Int::from_big(self.width, &(self.signed() / other.signed()))
    }

    /// Signed remainder. The divisor must not be zero.
    pub fn srem(&self, other: &Int) -> Int {
        if self.width <= 64 {
            return Int::from_i64(self.width, self.low_i64().wrapping_rem(other.low_i64()));
        }
        Int::from_big(self.width, &(self.signed() % other.signed()))
    }

    /// Every bit flipped.
    pub fn not(&self) -> Int {
        self.xor(&Int::all_ones(self.width))
    }

    /// Wrapping negation.
    pub fn neg(&self) -> Int {
        Int::zero(self.width).sub(self)
    }

    /// Wrapping absolute value.
    pub fn abs(&self) -> Int {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// Shifted left. A count past the width gives zero.
    pub fn shl(&self, count: u32) -> Int {
        match self.wide {
            _ if count >= self.width => Int::zero(self.width),
            None => Int::new(self.width, self.low << count),
            Some(_) => Int::from_big(self.width, &(self.unsigned() << count)),
        }
    }

    /// Shifted right, filling with zeros.
    pub fn lshr(&self, count: u32) -> Int {
        match self.wide {
            None => Int::new(self.width, self.low.checked_shr(count).unwrap_or(0)),
            Some(_) => Int::from_big(self.width, &(self.unsigned() >> count)),
        }
    }

    /// Shifted right, filling with the sign.
    pub fn ashr(&self, count: u32) -> Int {
        match self.wide {
            None => Int::from_i64(self.width, self.low_i64() >> count.min(63)),
            Some(_) => Int::from_big(self.width, &(self.signed() >> count)),
        }
    }

    /// Zero-extended or truncated to `width`.
    pub fn zext_or_trunc(&self, width: u32) -> Int {
        if self.width <= 64 || width <= 64 { Int::new(width, self.low) } else { Int::from_big(width, &self.unsigned()) }
    }

    /// Sign-extended or truncated to `width`.
    pub fn sext_or_trunc(&self, width: u32) -> Int {
        if self.width <= 64 { Int::from_i64(width, self.low_i64()) } else { Int::from_big(width, &self.signed()) }
    }

    /// The unsigned order.
    pub fn ucmp(&self, other: &Int) -> Ordering {
        (&self.wide, self.low).cmp(&(&other.wide, other.low))
    }

    /// The signed order.
    pub fn scmp(&self, other: &Int) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.ucmp(other))
    }

    /// Whether the sum does not fit.
    pub fn add_overflows(&self, other: &Int, signed: bool) -> bool {
        let sum = self.add(other);
        if signed {
            self.is_negative() == other.is_negative() && sum.is_negative() != self.is_negative()
        } else {
            sum.ucmp(self).is_lt()
        }
    }

    /// Whether the difference does not fit.
    pub fn sub_overflows(&self, other: &Int, signed: bool) -> bool {
        if signed {
            self.is_negative() != other.is_negative() && self.sub(other).is_negative() != self.is_negative()
        } else {
            self.ucmp(other).is_lt()
        }
    }

    /// Whether the product does not fit.
    pub fn mul_overflows(&self, other: &Int, signed: bool) -> bool {
        let product = self.mul(other);
        match (self.width <= 64, signed) {
            (true, true) => i128::from(self.low_i64()) * i128::from(other.low_i64()) != product.low_i64().into(),
            (true, false) => u128::from(self.low) * u128::from(other.low) != product.low.into(),
            (false, true) => self.signed() * other.signed() != product.signed(),
            (false, false) => self.unsigned() * other.unsigned() != product.unsigned(),
        }
    }

    /// Whether shifting left by `count` loses bits.
    pub fn shl_overflows(&self, count: u32, signed: bool) -> bool {
        !self.is_zero() && if signed { count >= self.sign_bits() } else { count > self.leading_zeros() }
    }

    /// The bytes in reverse order.
    pub fn swap_bytes(&self) -> Int {
        let mut bytes = self.to_le_bytes();
        bytes.reverse();
        Int::from_le_bytes(self.width, &bytes)
    }

    /// The bits in reverse order.
    pub fn reverse_bits(&self) -> Int {
        let bytes: Vec<u8> = self.to_le_bytes().iter().rev().map(|byte| byte.reverse_bits()).collect();
        let padded = self.width.next_multiple_of(8);
        Int::from_le_bytes(padded, &bytes).lshr(padded - self.width).zext_or_trunc(self.width)
    }
}

/// Shows the signed value, as the text format does.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.width <= 64 { self.low_i64().fmt(f) } else { self.signed().fmt(f) }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_arithmetic_agrees_with_native_128_bit_arithmetic() {
        let samples = [0, 1, -1, 7, -1000, i128::MAX, i128::MIN, 1 << 64, (1 << 100) + 12345];
        let wide = |value: i128| Int::from_u128(128, value as u128);
        for (a, b) in samples.iter().flat_map(|&a| samples.map(|b| (a, b))) {
            assert_eq!(wide(a).sub(&wide(b)), wide(a.wrapping_sub(b)));
            assert_eq!(wide(a).mul(&wide(b)), wide(a.wrapping_mul(b)));
            assert_eq!(wide(a).scmp(&wide(b)), a.cmp(&b));
            assert_eq!(wide(a).mul_overflows(&wide(b), true), a.checked_mul(b).is_none());
            assert_eq!(wide(a).ashr(70), wide(a >> 70));
            assert_eq!(wide(a).reverse_bits(), wide(a.reverse_bits()));
            if b != 0 {
                assert_eq!(wide(a).srem(&wide(b)), wide(a.wrapping_rem(b)));
            }
        }
    }

    #[test]
    fn odd_widths_wrap_and_extend() {
        assert_eq!(Int::new(5, 31).add(&Int::one(5)), Int::zero(5));
        assert_eq!(Int::new(5, 16).sext_or_trunc(70).to_i64(), Some(-16));
        assert_eq!(Int::new(5, 1).reverse_bits(), Int::signed_min(5));
    }
}
