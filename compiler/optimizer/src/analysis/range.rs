//! Sets of integers that are one run on the number circle.

use super::known::Bits;
use super::number::Number;
use crate::prelude::*;

/// `size` values from `low` upwards, wrapping around. An empty or full range has `low` zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run<N> {
    width: u32,
    low: N,
    size: N,
}

/// A range of integers of up to 64 bits.
pub(crate) type Range = Run<i128>;

impl Range {
    /// The hull of a `!range` node.
    pub(crate) fn from_metadata(ctx: &Context, node: Metadata) -> Option<Range> {
        let pairs = ctx.md_fields(node).chunks_exact(2);
        let ranges = pairs.map(|pair| Range::half_open(ctx.md_as_int(pair[0].md()?)?, ctx.md_as_int(pair[1].md()?)?));
        ranges.reduce(|a, b| Some(a?.union(b?)))?
    }

    pub(crate) fn size(self) -> u128 {
        self.size as u128
    }
}

impl<N: Number> Run<N> {
    /// Every value, if the width is one that these ranges can have.
    pub(crate) fn full(width: u32) -> Option<Self> {
        (1..=N::MAX_WIDTH).contains(&width).then(|| Run { width, low: N::ZERO, size: N::ONE << width })
    }

    pub(crate) fn single(value: &Int) -> Option<Self> {
        Some(Run { low: N::from_int(value), size: N::ONE, ..Self::full(value.width())? })
    }

    /// From `low` up to but not including `high`. It is full if they are equal.
    pub(crate) fn half_open(low: &Int, high: &Int) -> Option<Self> {
        let full = Self::full(low.width())?;
        Some(if low == high { full } else { full.run(N::from_int(low), N::from_int(&high.sub(low))) })
    }

    fn modulus(self) -> N {
        N::ONE << self.width
    }

    /// A number modulo that, without the division.
    fn wrap(self, number: N) -> N {
        number & (self.modulus() - N::ONE)
    }

    fn run(self, low: N, size: N) -> Self {
        let size = size.min(self.modulus());
        let low = if self.wrap(size) == N::ZERO { N::ZERO } else { self.wrap(low) };
        Run { width: self.width, low, size }
    }

    /// The numbers from `min` to `max`, wrapped to this width.
    pub(crate) fn span(self, min: N, max: N) -> Self {
        if max < min {
            return self.nothing();
        }
        max.checked_sub(min).map_or(self.everything(), |steps| self.run(min, steps.min(self.modulus()) + N::ONE))
    }

    pub(crate) fn everything(self) -> Self {
        Run { width: self.width, low: N::ZERO, size: self.modulus() }
    }

    pub(crate) fn nothing(self) -> Self {
        Run { width: self.width, low: N::ZERO, size: N::ZERO }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.size == N::ZERO
    }

    pub(crate) fn is_single(self) -> bool {
        self.size == N::ONE
    }

    pub(crate) fn is_full(self) -> bool {
        self.size == self.modulus()
    }

    pub(crate) fn as_single(self) -> Option<Int> {
        self.is_single().then(|| self.low.to_int(self.width))
    }

    /// The first value and the one past the last, unless it is empty or full.
    pub(crate) fn bounds(self) -> Option<(Int, Int)> {
        if self.is_empty() || self.is_full() {
            return None;
        }
        Some((self.low.to_int(self.width), (self.low + self.size).to_int(self.width)))
    }

    fn distance_to(self, value: N) -> N {
        self.wrap(value - self.low)
    }

    pub(crate) fn contains(self, value: &Int) -> bool {
        self.distance_to(N::from_int(value)) < self.size
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        other.is_empty() || self.is_full() || self.distance_to(other.low) + other.size <= self.size
    }

    pub(crate) fn complement(self) -> Self {
        self.run(self.low + self.size, self.modulus() - self.size)
    }

    /// The least and the greatest number of this width.
    pub(crate) fn limits(self, signed: bool) -> (N, N) {
        let min = if signed { N::ZERO - (self.modulus() >> 1) } else { N::ZERO };
        (min, min + self.modulus() - N::ONE)
    }

    /// The least and the greatest value, read as signed or unsigned.
    pub(crate) fn hull(self, signed: bool) -> (N, N) {
        let (min, max) = self.limits(signed);
        let low = min + self.wrap(self.low - min);
        let high = low + self.size - N::ONE;
        if high > max || self.is_empty() { (min, max) } else { (low, high) }
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.hull(true).0 >= N::ZERO
    }

    /// The least and the greatest distance from zero of a signed value.
    pub(crate) fn magnitudes(self) -> (N, N) {
        let (low, high) = self.hull(true);
        let (first, last) = self.hull(false);
        (first.min(self.modulus() - last), high.max(N::ZERO - low))
    }

    /// The smallest range that covers both.
    pub(crate) fn union(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let from = |a: Self, b: Self| a.run(a.low, a.size.max(a.distance_to(b.low) + b.size));
        std::cmp::min_by_key(from(self, other), from(other, self), |range| (range.size, range.low))
    }

    /// The smallest range that covers what is in both.
    pub(crate) fn intersect(self, other: Self) -> Self {
        if self.covers(other) {
            return other;
        } else if other.covers(self) {
            return self;
        }
        let from = |a: Self, b: Self| a.run(a.low, a.size.min((b.size - b.distance_to(a.low)).max(N::ZERO)));
        from(self, other).union(from(other, self))
    }

    /// The same, unless nothing would be left, as happens for poison and in code that never runs.
    pub(crate) fn narrowed(self, other: Self) -> Self {
        let both = self.intersect(other);
        if both.is_empty() { self } else { both }
    }

    /// What is in both, if that is one run.
    pub(crate) fn exact_intersection(self, other: Self) -> Option<Self> {
        Some(self.intersect(other)).filter(|&both| self.covers(both) && other.covers(both))
    }

    /// The values that compare so with at least one value of `other`.
    pub(crate) fn allowed_by(predicate: IntPredicate, other: Self) -> Self {
        let ((min, max), (low, high)) = (other.limits(predicate.is_signed()), other.hull(predicate.is_signed()));
        match predicate {
            _ if other.is_empty() => other,
            Eq => other,
            Ne if other.is_single() => other.complement(),
            Ne => other.everything(),
            Ult | Slt => other.span(min, high - N::ONE),
            Ule | Sle => other.span(min, high),
            Ugt | Sgt => other.span(low + N::ONE, max),
            Uge | Sge => other.span(low, max),
        }
    }

    /// The values that compare so with a constant.
    pub(crate) fn satisfying(predicate: IntPredicate, constant: &Int) -> Option<Self> {
        Some(Self::allowed_by(predicate, Self::single(constant)?))
    }

    /// The outcome of comparing any value of this range with any of another, if it is always the same.
    pub(crate) fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        let never = |predicate| Self::allowed_by(predicate, other).complement().covers(self);
        if never(predicate) {
            return Some(false);
        }
        never(predicate.inverse()).then_some(true)
    }

    /// An offset, a predicate and a constant such that `x + offset` compares so exactly for the values in the range.
    pub(crate) fn as_comparison(self) -> Option<(Int, IntPredicate, Int)> {
        let ((low, high), zero) = (self.bounds()?, Int::zero(self.width));
        let one = Int::one(self.width);
        Some(if self.is_single() {
            (zero, Eq, low)
        } else if self.complement().is_single() {
            (zero, Ne, high)
        } else if low.is_signed_min() {
            (zero, Slt, high)
        } else if high.is_signed_min() {
            (zero, Sgt, low.sub(&one))
        } else if low.is_zero() {
            (zero, Ult, high)
        } else if high.is_zero() {
            (zero, Ugt, low.sub(&one))
        } else {
            (low.neg(), Ult, high.sub(&low))
        })
    }

    /// Each value plus a constant.
    pub(crate) fn shifted_by(self, amount: &Int) -> Self {
        self.run(self.low + N::from_int(amount), self.size)
    }

    /// The least and greatest result of `add`, `sub`, `mul` or `shl` with no wrapping.
    pub(crate) fn exact_hull(self, op: BinaryOp, other: Self, signed: bool) -> Option<(N, N)> {
        let ((a, b), (c, d)) = (self.hull(signed), other.hull(signed && op != Shl));
        let (c, d) = match op {
            Add => return Some((a + c, b + d)),
            Sub => return Some((a - d, b - c)),
            Mul => (c, d),
            // A longer shift is poison whatever the flags.
            Shl => (N::ONE << c.capped(self.width - 1), N::ONE << d.capped(self.width - 1)),
            _ => return None,
        };
        let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
        Some((corners.into_iter().min()?, corners.into_iter().max()?))
    }

    /// Those of `nuw` and `nsw` that hold for an operation on values of these ranges.
    pub(crate) fn wrap_flags(self, op: BinaryOp, other: Self) -> Flags {
        let fits = |&signed: &bool| {
            let (min, max) = self.limits(signed);
            self.exact_hull(op, other, signed).is_some_and(|(low, high)| min <= low && high <= max)
        };
        [false, true].into_iter().filter(fits).map(no_wrap).collect()
    }

    pub(crate) fn binary(self, op: BinaryOp, flags: Flags, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return self.nothing();
        } else if self.is_full() && other.is_full() {
            return self;
        }
        let mut result = self.wrapping_binary(op, flags, other);
        for signed in [false, true] {
            let is_promised = flags.contains(no_wrap(signed));
            if (is_promised || matches!(op, Mul | Shl))
                && let Some((low, high)) = self.exact_hull(op, other, signed)
            {
                let (min, max) = if is_promised { self.limits(signed) } else { (low, high) };
                result = result.narrowed(self.span(low.max(min), high.min(max)));
            }
        }
        // With both flags, a factor above one leaves no room for a negative partner.
        if op == Mul && flags.contains(Flags::NUW | Flags::NSW) && self.hull(true).0.max(other.hull(true).0) > N::ONE {
            result = result.narrowed(self.span(N::ZERO, self.limits(true).1));
        }
        result
    }

    fn wrapping_binary(self, op: BinaryOp, flags: Flags, other: Self) -> Self {
        let (zero, one) = (N::ZERO, N::ONE);
        match op {
            Add => return self.run(self.low + other.low, self.size + other.size - one),
            Sub => return self.run(self.low - other.low - (other.size - one), self.size + other.size - one),
            _ => {}
        }
        let ((a, b), (c, d), (low, high)) = (self.hull(false), other.hull(false), self.hull(true));
        let (least_shift, mut most_shift) = (c.capped(self.width), d.capped(self.width - 1));
        if self.is_single() && flags.contains(Flags::EXACT) {
            most_shift = most_shift.min(a.trailing_zeros());
        }
        let by_bits = || {
            let unknown = Bits::nothing(self.width);
            let known = unknown.between(a, b).binary(op, Flags::empty(), unknown.between(c, d));
            self.span(known.ones, known.possible())
        };
        match op {
            UDiv => self.span(a / d.max(one), b / c.max(one)),
            URem if b < c => self,
            URem => self.span(zero, b.min(d.max(one) - one)),
            SDiv => self.signed_quotients(other),
            SRem => {
                let most = other.magnitudes().1.max(one) - one;
                self.span(low.clamp(zero - most, zero), high.clamp(zero, most))
            }
            And => by_bits().narrowed(self.span(zero, b.min(d))),
            Or => by_bits().narrowed(self.span(a.max(c), self.limits(false).1)),
            Xor if other.is_single() && d == self.limits(false).1 => other.wrapping_binary(Sub, flags, self),
            Xor => by_bits(),
            // The set bits of a constant are at most all at the top, and an odd one keeps a bit.
            Shl if self.is_single() => self.span(a & one, self.modulus() - (self.modulus() >> a.count_ones())),
            LShr if least_shift <= most_shift => self.span(a >> most_shift, b >> least_shift),
            AShr if least_shift <= most_shift => {
                self.span((low >> least_shift).min(low >> most_shift), (high >> least_shift).max(high >> most_shift))
            }
            _ => self.everything(),
        }
    }

    fn signed_quotients(self, divisors: Self) -> Self {
        let ((low, high), (first, last)) = (self.hull(true), divisors.hull(true));
        let (min, max) = self.limits(true);
        let mut all = self.nothing();
        for (from, to) in [(first, last.min(!N::ZERO)), (first.max(N::ONE), last)] {
            if from <= to {
                let corners = [low / from, low / to, high / from, high / to];
                let (least, most) = corners.into_iter().fold((max, min), |(a, b), x| (a.min(x), b.max(x)));
                all = all.union(self.span(least, most.min(max)));
            }
        }
        self.everything().narrowed(all)
    }

    /// The results of `trunc`, `zext` or `sext`.
    pub(crate) fn cast(self, op: CastOp, width: u32) -> Option<Self> {
        let (target, (low, high)) = (Self::full(width)?, self.hull(op == SExt));
        match op {
            _ if self.is_empty() => Some(target.nothing()),
            Trunc => Some(target.run(self.low, self.size)),
            ZExt | SExt => Some(target.span(low, high)),
            _ => None,
        }
    }

    /// The results of an intrinsic whose first two arguments lie in these ranges.
    pub(crate) fn intrinsic(self, intrinsic: Intrinsic, other: Self) -> Self {
        use Intrinsic as I;
        let signed = matches!(intrinsic, I::SMin | I::SMax | I::Abs | I::SAddSat | I::SSubSat);
        let ((a, b), (c, d), (min, max)) = (self.hull(signed), other.hull(signed), self.limits(signed));
        let is_strict = other.low == N::ONE;
        let least = if is_strict { a.max(N::ONE).min(b) } else { a };
        let counts = |least: u32, most: u32| self.span(least.into(), most.into());
        match intrinsic {
            I::SMin | I::UMin => self.span(a.min(c), b.min(d)),
            I::SMax | I::UMax => self.span(a.max(c), b.max(d)),
            I::Abs if is_strict => self.span(self.magnitudes().0.min(max), self.magnitudes().1.min(max)),
            I::Abs => self.span(self.magnitudes().0, self.magnitudes().1),
            I::UAddSat | I::SAddSat => self.span((a + c).clamp(min, max), (b + d).clamp(min, max)),
            I::USubSat | I::SSubSat => self.span((a - d).clamp(min, max), (b - c).clamp(min, max)),
            I::Ctpop => {
                // The bits that the bounds share are set in every value.
                let varying = (a ^ b).bit_length();
                let (shared, low) = ((a >> varying).count_ones(), N::low_mask(varying));
                counts(shared + u32::from(a & low != N::ZERO), shared + varying - u32::from(b & low != low))
            }
            I::Ctlz => counts(self.width - b.bit_length(), self.width - least.bit_length()),
            I::Cttz if least == N::ZERO => counts(0, self.width),
            I::Cttz => counts(0, b.bit_length() - 1),
            _ => self.everything(),
        }
    }
}

#[cfg(test)]
mod tests;
