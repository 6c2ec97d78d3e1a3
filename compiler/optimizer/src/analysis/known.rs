//! Arithmetic on integers of which only some bits are known.

use super::number::Number;
use super::range::Run;
use crate::prelude::*;

/// The bits that are known to be clear and to be set. No bit is in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits<N> {
    pub(crate) width: u32,
    pub(crate) zeros: N,
    pub(crate) ones: N,
}

impl<N: Number> Bits<N> {
    pub(crate) fn nothing(width: u32) -> Self {
        debug_assert!((1..=N::MAX_WIDTH).contains(&width));
        Bits { width, zeros: N::ZERO, ones: N::ZERO }
    }

    pub(crate) fn exactly(width: u32, value: N) -> Self {
        Self::nothing(width).with(!value, value)
    }

    /// These facts in place of the present ones.
    pub(crate) fn with(self, zeros: N, ones: N) -> Self {
        let mask = self.mask();
        Bits { width: self.width, zeros: zeros & mask, ones: ones & mask }
    }

    pub(crate) fn mask(self) -> N {
        N::low_mask(self.width)
    }

    pub(super) fn sign(self) -> N {
        N::ONE << (self.width - 1)
    }

    pub(crate) fn is_unknown(self) -> bool {
        self.zeros | self.ones == N::ZERO
    }

    /// The bits that may be set, which is also the greatest unsigned value.
    pub(crate) fn possible(self) -> N {
        !self.zeros & self.mask()
    }

    pub(crate) fn as_constant(self) -> Option<Int> {
        (self.possible() == self.ones).then(|| self.ones.to_int(self.width))
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.zeros & self.sign() != N::ZERO
    }

    pub(crate) fn is_negative(self) -> bool {
        self.ones & self.sign() != N::ZERO
    }

    pub(crate) fn leading_zeros(self) -> u32 {
        self.width - self.possible().bit_length()
    }

    pub(crate) fn leading_ones(self) -> u32 {
        self.inverted().leading_zeros()
    }

    pub(crate) fn trailing_zeros(self) -> u32 {
        (!self.zeros).trailing_zeros()
    }

    fn most_trailing_zeros(self) -> u32 {
        self.ones.trailing_zeros().min(self.width)
    }

    fn most_leading_zeros(self) -> u32 {
        self.width - self.ones.bit_length()
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    pub(crate) fn sign_bits(self) -> u32 {
        self.leading_zeros().max(self.leading_ones()).max(1)
    }

    /// Whether the two cannot be the same number.
    pub(crate) fn contradicts(self, other: Self) -> bool {
        self.ones & other.zeros | self.zeros & other.ones != N::ZERO
    }

    pub(super) fn inverted(self) -> Self {
        Bits { width: self.width, zeros: self.ones, ones: self.zeros }
    }

    /// What is known of a value that is one of the two.
    pub(crate) fn common(self, other: Self) -> Self {
        Bits { width: self.width, zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// What is known of a value that is both.
    pub(crate) fn and_also(self, other: Self) -> Self {
        // Facts conflict only about poison, or in code that never runs.
        if self.contradicts(other) {
            return self;
        }
        Bits { width: self.width, zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    /// Only what is known of these bits.
    pub(super) fn only(self, bits: N) -> Self {
        Bits { width: self.width, zeros: self.zeros & bits, ones: self.ones & bits }
    }

    /// What is known of any value from `min` to `max`.
    pub(super) fn between(self, min: N, max: N) -> Self {
        let fixed = !N::low_mask((min ^ max).bit_length());
        self.with(!min & fixed, min & fixed)
    }

    pub(super) fn at_most(self, max: N) -> Self {
        self.with(!N::low_mask(max.bit_length()), N::ZERO)
    }

    pub(super) fn multiple_of(self, low_zeros: u32) -> Self {
        self.with(N::low_mask(low_zeros), N::ZERO)
    }

    /// The sign, for a result that has the sign which both operands share.
    pub(super) fn shared_sign(self, other: Self) -> Self {
        self.common(other).only(self.sign())
    }

    /// With the sign bit flipped, which turns the signed order into the unsigned one.
    fn biased(self) -> Self {
        let change = (self.zeros | self.ones) & self.sign();
        Bits { width: self.width, zeros: self.zeros ^ change, ones: self.ones ^ change }
    }

    fn negated(self) -> Self {
        Self::exactly(self.width, N::ZERO).add(self.inverted(), true)
    }

    fn add(self, other: Self, carry: bool) -> Self {
        let carry = N::from(carry.into());
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let carries = !(greatest ^ self.possible() ^ other.possible()) | (least ^ self.ones ^ other.ones);
        self.with(!greatest, least).only((self.zeros | self.ones) & (other.zeros | other.ones) & carries)
    }

    fn saturated_sum(self, a: N, b: N) -> N {
        a + b.min(self.mask() - a)
    }

    pub(super) fn shift(self, op: BinaryOp, count: u32) -> Self {
        let vacated = !N::low_mask(self.width - count);
        let fill = |bits: N, fills: bool| bits >> count | if fills { vacated } else { N::ZERO };
        match op {
            Shl => self.with(self.zeros << count | N::low_mask(count), self.ones << count),
            LShr => self.with(fill(self.zeros, true), self.ones >> count),
            _ => self.with(fill(self.zeros, self.is_non_negative()), fill(self.ones, self.is_negative())),
        }
    }

    /// What all shifts by an amount that gives no poison have in common.
    fn shift_by(self, op: BinaryOp, flags: Flags, amount: Self) -> Self {
        let (least, mut most) = (amount.ones.capped(self.width), amount.possible().capped(self.width - 1));
        if flags.contains(Flags::EXACT) {
            most = most.min(self.most_trailing_zeros());
        } else if flags.contains(Flags::NUW) {
            most = most.min(self.most_leading_zeros());
        }
        if least > most {
            return Self::nothing(self.width);
        }
        let mut result = self.shift(op, least);
        for count in least + 1..=most {
            if self.is_unknown() || result.is_unknown() {
                break;
            } else if N::from(count) & (amount.zeros | amount.ones) == amount.ones {
                result = result.common(self.shift(op, count));
            }
        }
        if flags.contains(Flags::NSW) { result.and_also(self.only(self.sign())) } else { result }
    }

    fn multiply(self, flags: Flags, b: Self) -> Self {
        let settled = |known: Self| (!(known.zeros | known.ones)).trailing_zeros();
        let low = N::low_mask((settled(self) + b.trailing_zeros()).min(settled(b) + self.trailing_zeros()));
        let mut result = Self::exactly(self.width, self.ones.wrapping_mul(b.ones)).only(low);
        if let Some(max) = self.possible().checked_mul(b.possible()) {
            result = result.and_also(self.at_most(max));
        }
        if flags.contains(Flags::NSW) {
            let lowers = |a: Self, b: Self| a.is_negative() && b.is_non_negative() && b.ones != N::ZERO;
            if !self.shared_sign(b).is_unknown() {
                result = result.and_also(self.with(self.sign(), N::ZERO));
            } else if lowers(self, b) || lowers(b, self) {
                result = result.and_also(self.with(N::ZERO, self.sign()));
            }
        }
        result
    }

    /// The least and the greatest magnitude of a number whose sign is known.
    fn magnitudes(self) -> Option<(N, N)> {
        if self.is_negative() {
            return Some((self.zeros + N::ONE, self.inverted().possible() + N::ONE));
        }
        self.is_non_negative().then(|| (self.ones, self.possible()))
    }

    fn divide(self, op: BinaryOp, flags: Flags, b: Self) -> Self {
        let is_exact = flags.contains(Flags::EXACT);
        let mut result = Self::nothing(self.width);
        if op == UDiv {
            result = self.at_most(self.possible() / b.ones.max(N::ONE));
        } else if let (Some((least, most)), Some((least_divisor, most_divisor))) = (self.magnitudes(), b.magnitudes()) {
            let greatest = most / least_divisor.max(N::ONE);
            if self.is_negative() == b.is_negative() {
                result = self.at_most(greatest.min(self.mask() >> 1));
            } else if greatest != N::ZERO && (least >= most_divisor || (is_exact && least != N::ZERO)) {
                result = self.at_most(greatest - N::ONE).inverted();
            }
        }
        if is_exact {
            // The quotient has as many low zeros as the dividend has more than the divisor.
            let fewest = self.trailing_zeros().saturating_sub(b.most_trailing_zeros());
            result = result.and_also(self.multiple_of(fewest));
            let most = self.most_trailing_zeros().saturating_sub(b.trailing_zeros());
            if self.ones != N::ZERO && most == fewest {
                result = result.and_also(self.with(N::ZERO, N::ONE << fewest));
            }
        }
        result
    }

    fn remainder(self, op: BinaryOp, b: Self) -> Self {
        let low = self.only(N::low_mask(b.trailing_zeros()));
        let limit = match b.magnitudes() {
            Some((_, most)) if op == SRem => most,
            _ => b.possible(),
        };
        let limit = limit.max(N::ONE) - N::ONE;
        if op == URem || self.is_non_negative() {
            low.and_also(self.at_most(self.possible().min(limit)))
        } else if b.ones == b.possible() && b.ones.count_ones() == 1 && self.zeros & limit == limit {
            Self::exactly(self.width, N::ZERO)
        } else if self.is_negative() && low.ones != N::ZERO {
            low.and_also(self.at_most(self.inverted().possible().min(limit)).inverted())
        } else {
            low
        }
    }

    pub(crate) fn binary(self, op: BinaryOp, flags: Flags, b: Self) -> Self {
        let a = self;
        match op {
            And => Bits { width: a.width, zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
            Or => Bits { width: a.width, zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            Xor => a.with(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
            Add | Sub => {
                let addend = if op == Add { b } else { b.inverted() };
                let mut sum = a.add(addend, op == Sub);
                if flags.contains(Flags::NSW) {
                    sum = sum.and_also(a.shared_sign(addend));
                }
                if flags.contains(Flags::NUW) {
                    sum = sum.and_also(a.intrinsic(if op == Add { Intrinsic::UAddSat } else { Intrinsic::USubSat }, b));
                }
                sum
            }
            Mul => a.multiply(flags, b),
            Shl | LShr | AShr => a.shift_by(op, flags, b),
            UDiv | SDiv => a.divide(op, flags, b),
            URem | SRem => a.remainder(op, b),
            FAdd | FSub | FMul | FDiv | FRem => Self::nothing(a.width),
        }
    }

    fn maximum(self, b: Self) -> Self {
        if self.ones >= b.possible() {
            return self;
        } else if b.ones >= self.possible() {
            return b;
        }
        self.common(b).and_also(self.between(self.ones.max(b.ones), self.possible().max(b.possible())))
    }

    /// The result of an intrinsic whose first two arguments are these. For `abs`, `ctlz` and `cttz`, `b` is the flag.
    pub(super) fn intrinsic(self, intrinsic: Intrinsic, b: Self) -> Self {
        use Intrinsic as I;
        let (a, nothing) = (self, Self::nothing(self.width));
        let is_strict = b.ones != N::ZERO;
        let counted =
            |least: u32, most: u32| a.between(least.into(), most.min(a.width - u32::from(is_strict)).max(least).into());
        let less = |x: N, y: N| x - y.min(x);
        let permuted = |permute: fn(&Int) -> Int| {
            a.with(N::from_int(&permute(&a.zeros.to_int(a.width))), N::from_int(&permute(&a.ones.to_int(a.width))))
        };
        match intrinsic {
            I::UMax => a.maximum(b),
            I::UMin => a.inverted().maximum(b.inverted()).inverted(),
            I::SMax => a.biased().maximum(b.biased()).biased(),
            I::SMin => a.inverted().intrinsic(I::SMax, b.inverted()).inverted(),
            I::Ctpop => a.between(a.ones.count_ones().into(), a.possible().count_ones().into()),
            I::Ctlz => counted(a.leading_zeros(), a.most_leading_zeros()),
            I::Cttz => counted(a.trailing_zeros(), a.most_trailing_zeros()),
            I::Bswap if !a.is_unknown() => permuted(Int::swap_bytes),
            I::BitReverse if !a.is_unknown() => permuted(Int::reverse_bits),
            I::Abs if a.is_non_negative() => a,
            I::Abs => {
                let either = if a.is_negative() { a.negated() } else { a.common(a.negated()) };
                let is_never_least = is_strict || a.ones & !a.sign() != N::ZERO;
                if is_never_least { either.only(!a.sign()).and_also(a.with(a.sign(), N::ZERO)) } else { either }
            }
            I::UAddSat => {
                let bounds = a.between(a.saturated_sum(a.ones, b.ones), a.saturated_sum(a.possible(), b.possible()));
                bounds.and_also(a.with(N::ZERO, a.add(b, false).ones))
            }
            I::USubSat => {
                let bounds = a.between(less(a.ones, b.possible()), less(a.possible(), b.ones));
                bounds.and_also(a.with(a.add(b.inverted(), true).zeros, N::ZERO))
            }
            I::SAddSat | I::SSubSat => {
                let addend = if intrinsic == I::SAddSat { b } else { b.inverted() };
                let sum = a.add(addend, intrinsic == I::SSubSat);
                let mut result = sum;
                if !a.is_negative() && !addend.is_negative() && !sum.is_non_negative() {
                    result = result.common(Self::exactly(a.width, !a.sign()));
                }
                if !a.is_non_negative() && !addend.is_non_negative() && !sum.is_negative() {
                    result = result.common(Self::exactly(a.width, a.sign()));
                }
                a.shared_sign(addend).and_also(result)
            }
            _ => nothing,
        }
    }

    pub(crate) fn resize(self, width: u32, signed: bool) -> Self {
        let fill = |fills: bool| if fills { !self.mask() } else { N::ZERO };
        let (zeros, ones) = (fill(!signed || self.is_non_negative()), fill(signed && self.is_negative()));
        Self::nothing(width).with(self.zeros | zeros, self.ones | ones)
    }

    /// What is known of a value that compares so with one of these.
    pub(super) fn allowed_by(self, predicate: IntPredicate) -> Self {
        match predicate {
            Eq => self,
            Ne if self.width == 1 => self.inverted(),
            Ne => Self::nothing(self.width),
            Ule => self.at_most(self.possible()),
            Ult => self.at_most(self.possible().max(N::ONE) - N::ONE),
            Ugt | Uge => self.inverted().allowed_by(predicate.swapped()).inverted(),
            Sgt | Sge | Slt | Sle => self.biased().allowed_by(predicate.flip_signedness()).biased(),
        }
    }

    /// The unsigned and the signed hull, intersected, for bounds that `convert` makes signed.
    pub(super) fn hull<S: Number>(self, convert: impl Fn(N) -> S) -> Option<Run<S>> {
        let full = Run::full(self.width)?;
        if self.is_unknown() {
            return Some(full);
        }
        let (min, max, sign) = (convert(self.ones), convert(self.possible()), convert(self.sign()));
        let unsigned = full.span(min, max);
        let sign_is_known = self.is_negative() || self.is_non_negative();
        Some(if sign_is_known { unsigned } else { unsigned.intersect(full.span(min - sign, max - sign)) })
    }
}

#[cfg(test)]
mod tests;
