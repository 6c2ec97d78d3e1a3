//! The numbers that known bits and ranges are calculated in: native ones for common widths, and [`Wide`] for the rest.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::ops;

use flint_ir::Int;

/// A machine number with room for the values of an integer type.
pub(crate) trait Number:
    Copy
    + Ord
    + Debug
    + From<u32>
    + ops::Not<Output = Self>
    + ops::BitAnd<Output = Self>
    + ops::BitOr<Output = Self>
    + ops::BitXor<Output = Self>
    + ops::Add<Output = Self>
    + ops::Sub<Output = Self>
    + ops::Div<Output = Self>
    + ops::Shl<u32, Output = Self>
    + ops::Shr<u32, Output = Self>
{
    /// The widest integer type that it serves.
    const MAX_WIDTH: u32;
    const ZERO: Self;
    const ONE: Self;

    /// The unsigned value of an integer.
    fn from_int(int: &Int) -> Self;
    fn to_int(self, width: u32) -> Int;
    /// The number, or `limit` if that is less. It must not be negative.
    fn capped(self, limit: u32) -> u32;
    /// How many bits a number that is not negative needs.
    fn bit_length(self) -> u32;
    fn trailing_zeros(self) -> u32;
    fn count_ones(self) -> u32;
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    fn checked_sub(self, other: Self) -> Option<Self>;
    fn checked_mul(self, other: Self) -> Option<Self>;
    /// The lowest `count` bits.
    fn low_mask(count: u32) -> Self;
}

macro_rules! native {
    ($($ty:ident: $max_width:literal),*) => {$(
        impl Number for $ty {
            const MAX_WIDTH: u32 = $max_width;
            const ZERO: $ty = 0;
            const ONE: $ty = 1;

            fn from_int(int: &Int) -> $ty {
                if int.width() <= 64 { int.low_u64().into() } else { int.low_u128() as $ty }
            }
            fn to_int(self, width: u32) -> Int {
                Int::from_u128(width, self as u128)
            }
            fn capped(self, limit: u32) -> u32 {
                self.min(limit.into()) as u32
            }
            fn bit_length(self) -> u32 {
                128 - self.leading_zeros()
            }
            fn trailing_zeros(self) -> u32 {
                $ty::trailing_zeros(self)
            }
            fn count_ones(self) -> u32 {
                $ty::count_ones(self)
            }
            fn wrapping_add(self, other: $ty) -> $ty {
                $ty::wrapping_add(self, other)
            }
            fn wrapping_mul(self, other: $ty) -> $ty {
                $ty::wrapping_mul(self, other)
            }
            fn checked_sub(self, other: $ty) -> Option<$ty> {
                $ty::checked_sub(self, other)
            }
            fn checked_mul(self, other: $ty) -> Option<$ty> {
                $ty::checked_mul(self, other)
            }
            fn low_mask(count: u32) -> $ty {
                if count >= 128 { !0 } else { !(!0 << count) }
            }
        }
    )*};
}

// A range's bounds are added and multiplied without wrapping, so `i128` serves only half its width.
native!(u128: 128, i128: 64);

const WORDS: usize = 17;
const BITS: u32 = 64 * WORDS as u32;

/// A signed number in two's complement, least significant word first. One word is room for carries and the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wide([u64; WORDS]);

impl Wide {
    fn as_int(self) -> Int {
        Int::from_words(BITS, &self.0)
    }

    fn sign_word(self) -> u64 {
        (self.0[WORDS - 1] as i64 >> 63) as u64
    }

    /// The 64 bits from a position, which may lie outside the number.
    fn window(self, position: i64) -> u64 {
        let word = |index: i64| match usize::try_from(index) {
            Ok(index) => self.0.get(index).copied().unwrap_or(self.sign_word()),
            Err(_) => 0,
        };
        let first = position.div_euclid(64);
        ((u128::from(word(first + 1)) << 64 | u128::from(word(first))) >> position.rem_euclid(64)) as u64
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident($a:ident, $b:ident: $operand:ty) => $result:expr;)*) => {$(
        impl ops::$name<$operand> for Wide {
            type Output = Wide;

            fn $method(self, $b: $operand) -> Wide {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    BitAnd::bitand(a, b: Wide) => Wide(std::array::from_fn(|at| a.0[at] & b.0[at]));
    BitOr::bitor(a, b: Wide) => Wide(std::array::from_fn(|at| a.0[at] | b.0[at]));
    BitXor::bitxor(a, b: Wide) => Wide(std::array::from_fn(|at| a.0[at] ^ b.0[at]));
    Add::add(a, b: Wide) => a.wrapping_add(b);
    Sub::sub(a, b: Wide) => !(!a).wrapping_add(b);
    Div::div(a, b: Wide) => Wide::from_int(&a.as_int().sdiv(&b.as_int()));
    Shl::shl(a, count: u32) => Wide(std::array::from_fn(|at| a.window(64 * at as i64 - i64::from(count))));
    Shr::shr(a, count: u32) => Wide(std::array::from_fn(|at| a.window(64 * at as i64 + i64::from(count))));
}

impl ops::Not for Wide {
    type Output = Wide;

    fn not(self) -> Wide {
        Wide(self.0.map(|word| !word))
    }
}

impl Ord for Wide {
    fn cmp(&self, other: &Wide) -> Ordering {
        other.sign_word().cmp(&self.sign_word()).then_with(|| self.0.iter().rev().cmp(other.0.iter().rev()))
    }
}

impl PartialOrd for Wide {
    fn partial_cmp(&self, other: &Wide) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<u32> for Wide {
    fn from(value: u32) -> Wide {
        let mut wide = Wide::ZERO;
        wide.0[0] = value.into();
        wide
    }
}

impl Number for Wide {
    const MAX_WIDTH: u32 = BITS - 64;
    const ZERO: Wide = Wide([0; WORDS]);
    const ONE: Wide = {
        let mut one = Wide::ZERO;
        one.0[0] = 1;
        one
    };

    fn from_int(int: &Int) -> Wide {
        Wide(std::array::from_fn(|at| int.word(at)))
    }

    fn to_int(self, width: u32) -> Int {
        Int::from_words(width, &self.0)
    }

    fn capped(self, limit: u32) -> u32 {
        self.min(limit.into()).0[0] as u32
    }

    fn bit_length(self) -> u32 {
        self.0.iter().rposition(|&word| word != 0).map_or(0, |at| 64 * (at as u32 + 1) - self.0[at].leading_zeros())
    }

    fn trailing_zeros(self) -> u32 {
        self.0.iter().position(|&word| word != 0).map_or(BITS, |at| 64 * at as u32 + self.0[at].trailing_zeros())
    }

    fn count_ones(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn wrapping_add(mut self, other: Wide) -> Wide {
        let mut carry = 0;
        for (word, addend) in self.0.iter_mut().zip(other.0) {
            let sum = u128::from(*word) + u128::from(addend) + carry;
            (*word, carry) = (sum as u64, sum >> 64);
        }
        self
    }

    fn wrapping_mul(self, other: Wide) -> Wide {
        Wide::from_int(&self.as_int().mul(&other.as_int()))
    }

    fn checked_sub(self, other: Wide) -> Option<Wide> {
        let difference = self - other;
        let overflows = self.sign_word() != other.sign_word() && difference.sign_word() != self.sign_word();
        if overflows { None } else { Some(difference) }
    }

    fn checked_mul(self, other: Wide) -> Option<Wide> {
        if self.as_int().mul_overflows(&other.as_int(), true) { None } else { Some(self.wrapping_mul(other)) }
    }

    fn low_mask(count: u32) -> Wide {
        !(!Wide::ZERO << count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_numbers_agree_with_native_ones() {
        let wide = |value: i128| Wide::from_int(&Int::from_u128(128, value as u128).sext_or_trunc(BITS));
        let samples = [1, -1, 7, -1000, i128::from(u64::MAX), -(1 << 62), (1 << 61) + 12345];
        for a in samples {
            for count in [0, 1, 31, 62] {
                assert_eq!(wide(a) << count, wide(a << count));
                assert_eq!(wide(a) << 700 >> (700 + count), wide(a >> count));
            }
            for b in samples {
                assert_eq!(wide(a) + wide(b), wide(a + b));
                assert_eq!(wide(a) - wide(b), wide(a - b));
                assert_eq!(wide(a) / wide(b), wide(a / b));
                assert_eq!(wide(a).cmp(&wide(b)), a.cmp(&b));
                assert_eq!((wide(a) << 600).checked_mul(wide(b) << 600), None);
            }
        }
        assert_eq!(Wide::low_mask(130).bit_length(), 130);
    }
}
