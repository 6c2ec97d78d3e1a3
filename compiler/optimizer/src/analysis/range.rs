//! Sets of integers of up to 64 bits that are one run on the number circle.

use crate::prelude::*;

/// `size` values from `low` upwards, wrapping around. An empty or full range has `low` zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    width: u32,
    low: u64,
    size: u128,
}

impl Range {
    /// Every value, if the width is one that ranges can have.
    pub(crate) fn full(width: u32) -> Option<Range> {
        (1..=64).contains(&width).then(|| Range { width, low: 0, size: 1 << width })
    }

    pub(crate) fn single(value: &Int) -> Option<Range> {
        Some(Range::full(value.width())?.run(value.low_u64().into(), 1))
    }

    /// From `low` up to but not including `high`. It is full if they are equal.
    pub(crate) fn half_open(low: &Int, high: &Int) -> Option<Range> {
        let size = high.sub(low).low_u64();
        Range::full(low.width()).map(|full| if size == 0 { full } else { full.run(low.low_u64().into(), size.into()) })
    }

    /// The hull of a `!range` node.
    pub(crate) fn from_metadata(ctx: &Context, node: Metadata) -> Option<Range> {
        let pairs = ctx.md_fields(node).chunks_exact(2);
        let ranges = pairs.map(|pair| Range::half_open(ctx.md_as_int(pair[0].md()?)?, ctx.md_as_int(pair[1].md()?)?));
        ranges.reduce(|a, b| Some(a?.union(b?)))?
    }

    fn modulus(self) -> u128 {
        1 << self.width
    }

    /// A number modulo that, without the division.
    fn wrap(self, number: u128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.width)
    }

    fn run(self, low: i128, size: u128) -> Range {
        let size = size.min(self.modulus());
        let low = if self.wrap(size) == 0 { 0 } else { self.wrap(low as u128) };
        Range { width: self.width, low, size }
    }

    /// The numbers from `min` to `max`, wrapped to this width.
    pub(crate) fn span(self, min: i128, max: i128) -> Range {
        self.run(min, if max < min { 0 } else { max.abs_diff(min).saturating_add(1) })
    }

    pub(crate) fn everything(self) -> Range {
        self.run(0, self.modulus())
    }

    pub(crate) fn nothing(self) -> Range {
        self.run(0, 0)
    }

    pub(crate) fn size(self) -> u128 {
        self.size
    }

    pub(crate) fn is_empty(self) -> bool {
        self.size == 0
    }

    pub(crate) fn is_full(self) -> bool {
        self.size == self.modulus()
    }

    pub(crate) fn as_single(self) -> Option<Int> {
        (self.size == 1).then(|| Int::new(self.width, self.low))
    }

    /// The first value and the one past the last, unless it is empty or full.
    pub(crate) fn bounds(self) -> Option<(Int, Int)> {
        let high = Int::new(self.width, self.low.wrapping_add(self.size as u64));
        (!self.is_empty() && !self.is_full()).then(|| (Int::new(self.width, self.low), high))
    }

    fn distance_to(self, value: u64) -> u128 {
        self.wrap(value.wrapping_sub(self.low).into()).into()
    }

    pub(crate) fn contains(self, value: &Int) -> bool {
        self.distance_to(value.low_u64()) < self.size
    }

    pub(crate) fn covers(self, other: Range) -> bool {
        other.is_empty() || self.is_full() || self.distance_to(other.low) + other.size <= self.size
    }

    pub(crate) fn complement(self) -> Range {
        self.run(i128::from(self.low) + self.size as i128, self.modulus() - self.size)
    }

    /// The least and the greatest number of this width.
    pub(crate) fn limits(self, signed: bool) -> (i128, i128) {
        let min = if signed { -(1 << (self.width - 1)) } else { 0 };
        (min, min + self.modulus() as i128 - 1)
    }

    /// The least and the greatest value, read as signed or unsigned.
    pub(crate) fn hull(self, signed: bool) -> (i128, i128) {
        let (min, max) = self.limits(signed);
        let low = min + i128::from(self.wrap((i128::from(self.low) - min) as u128));
        let high = low + self.size as i128 - 1;
        if high > max || self.is_empty() { (min, max) } else { (low, high) }
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.hull(true).0 >= 0
    }

    /// The smallest range that covers both.
    pub(crate) fn union(self, other: Range) -> Range {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let from = |a: Range, b: Range| a.run(a.low.into(), a.size.max(a.distance_to(b.low) + b.size));
        std::cmp::min_by_key(from(self, other), from(other, self), |range| (range.size, range.low))
    }

    /// The smallest range that covers what is in both.
    pub(crate) fn intersect(self, other: Range) -> Range {
        if self.covers(other) || other.covers(self) {
            return if self.covers(other) { other } else { self };
        }
        let from = |a: Range, b: Range| a.run(a.low.into(), a.size.min(b.size.saturating_sub(b.distance_to(a.low))));
        from(self, other).union(from(other, self))
    }

    /// What is in both, if that is one run.
    pub(crate) fn exact_intersection(self, other: Range) -> Option<Range> {
        Some(self.intersect(other)).filter(|&both| self.covers(both) && other.covers(both))
    }

    /// The values that compare so with at least one value of `other`.
    pub(crate) fn allowed_by(predicate: IntPredicate, other: Range) -> Range {
        let ((min, max), (low, high)) = (other.limits(predicate.is_signed()), other.hull(predicate.is_signed()));
        match predicate {
            _ if other.is_empty() => other,
            Eq => other,
            Ne if other.size == 1 => other.complement(),
            Ne => other.everything(),
            Ult | Slt => other.span(min, high - 1),
            Ule | Sle => other.span(min, high),
            Ugt | Sgt => other.span(low + 1, max),
            Uge | Sge => other.span(low, max),
        }
    }

    /// The values that compare so with a constant.
    pub(crate) fn satisfying(predicate: IntPredicate, constant: &Int) -> Option<Range> {
        Some(Range::allowed_by(predicate, Range::single(constant)?))
    }

    /// The outcome of comparing any value of this range with any of another, if it is always the same.
    pub(crate) fn compare(self, predicate: IntPredicate, other: Range) -> Option<bool> {
        let never = |predicate| Range::allowed_by(predicate, other).complement().covers(self);
        never(predicate).then_some(false).or_else(|| never(predicate.inverse()).then_some(true))
    }

    /// An offset, a predicate and a constant such that `x + offset` compares so exactly for the values in the range.
    pub(crate) fn as_comparison(self) -> Option<(Int, IntPredicate, Int)> {
        let ((low, high), zero) = (self.bounds()?, Int::zero(self.width));
        let one = Int::one(self.width);
        Some(match () {
            () if self.size == 1 => (zero, Eq, low),
            () if self.complement().size == 1 => (zero, Ne, high),
            () if low.is_signed_min() => (zero, Slt, high),
            () if high.is_signed_min() => (zero, Sgt, low.sub(&one)),
            () if low.is_zero() => (zero, Ult, high),
            () if high.is_zero() => (zero, Ugt, low.sub(&one)),
            () => (low.neg(), Ult, high.sub(&low)),
        })
    }

    /// Each value plus a constant.
    pub(crate) fn shifted_by(self, amount: &Int) -> Range {
        self.run(i128::from(self.low) + i128::from(amount.low_u64()), self.size)
    }

    /// The least and greatest result of `add`, `sub`, `mul` or `shl` with no wrapping.
    fn exact_hull(self, op: BinaryOp, other: Range, signed: bool) -> Option<(i128, i128)> {
        let ((a, b), (c, d)) = (self.hull(signed), other.hull(signed && op != Shl));
        let (c, d) = match op {
            Add => return Some((a + c, b + d)),
            Sub => return Some((a - d, b - c)),
            Mul => (c, d),
            Shl if d < self.width.into() => (1 << c, 1 << d),
            _ => return None,
        };
        let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
        Some((corners.into_iter().min()?, corners.into_iter().max()?))
    }

    /// Those of `nuw` and `nsw` that hold for an operation on values of these ranges.
    pub(crate) fn wrap_flags(self, op: BinaryOp, other: Range) -> Flags {
        let fits = |&signed: &bool| {
            let (min, max) = self.limits(signed);
            self.exact_hull(op, other, signed).is_some_and(|(low, high)| min <= low && high <= max)
        };
        [false, true].into_iter().filter(fits).map(no_wrap).collect()
    }

    pub(crate) fn binary(self, op: BinaryOp, flags: Flags, other: Range) -> Range {
        if self.is_empty() || other.is_empty() {
            return self.nothing();
        }
        let ((a, b), (c, d), (low, high)) = (self.hull(false), other.hull(false), self.hull(true));
        let (least_shift, most_shift) = (c.min(64), d.min(i128::from(self.width) - 1));
        let filled = |value: i128| (value as u128 + 1).next_power_of_two() as i128 - 1;
        let mut result = match op {
            Add => self.run(i128::from(self.low) + i128::from(other.low), self.size + other.size - 1),
            Sub => self.run(
                i128::from(self.low) - i128::from(other.low) - (other.size as i128 - 1),
                self.size + other.size - 1,
            ),
            UDiv => self.span(a / d.max(1), b / c.max(1)),
            URem if b < c => self,
            URem => self.span(0, b.min(d.max(1) - 1)),
            SDiv if other.hull(true).0 > 0 => self.span((low / c).min(low / d), (high / c).max(high / d)),
            SRem => {
                let most = other.hull(true).0.abs().max(other.hull(true).1.abs()).max(1) - 1;
                self.span(low.clamp(-most, 0), high.clamp(0, most))
            }
            And => self.span(0, b.min(d)),
            Or => self.span(a.max(c), filled(b | d)),
            Xor if other.as_single().is_some_and(|ones| ones.is_all_ones()) => other.binary(Sub, flags, self),
            Xor => self.span(0, filled(b | d)),
            LShr if least_shift <= most_shift => self.span(a >> most_shift, b >> least_shift),
            AShr if least_shift <= most_shift => {
                self.span((low >> least_shift).min(low >> most_shift), (high >> least_shift).max(high >> most_shift))
            }
            _ => self.everything(),
        };
        for signed in [false, true] {
            if let Some((low, high)) = self.exact_hull(op, other, signed) {
                let (min, max) = if flags.contains(no_wrap(signed)) { self.limits(signed) } else { (low, high) };
                let narrower = result.intersect(self.span(low.max(min), high.min(max)));
                result = if narrower.is_empty() { result } else { narrower };
            }
        }
        result
    }

    /// The results of `trunc`, `zext` or `sext`.
    pub(crate) fn cast(self, op: CastOp, width: u32) -> Option<Range> {
        let (target, (low, high)) = (Range::full(width)?, self.hull(op == SExt));
        match op {
            _ if self.is_empty() => Some(target.nothing()),
            Trunc => Some(target.run(self.low.into(), self.size)),
            ZExt | SExt => Some(target.span(low, high)),
            _ => None,
        }
    }

    /// The results of an intrinsic whose first two arguments lie in these ranges.
    pub(crate) fn intrinsic(self, intrinsic: Intrinsic, other: Range) -> Range {
        use Intrinsic as I;
        let signed = matches!(intrinsic, I::SMin | I::SMax | I::Abs | I::SAddSat | I::SSubSat);
        let ((a, b), (c, d), (min, max)) = (self.hull(signed), other.hull(signed), self.limits(signed));
        match intrinsic {
            I::SMin | I::UMin => self.span(a.min(c), b.min(d)),
            I::SMax | I::UMax => self.span(a.max(c), b.max(d)),
            I::Abs if other.low == 1 => self.span(a.max(-b).clamp(0, max), (-a).max(b).min(max)),
            I::Abs => self.span(a.max(-b).max(0), (-a).max(b)),
            I::UAddSat | I::SAddSat => self.span((a + c).clamp(min, max), (b + d).clamp(min, max)),
            I::USubSat | I::SSubSat => self.span((a - d).clamp(min, max), (b - c).clamp(min, max)),
            I::Ctpop | I::Ctlz | I::Cttz => self.span(0, self.width.into()),
            _ => self.everything(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 3;

    fn members(range: Range) -> impl Iterator<Item = Int> + Clone {
        (0..8).map(|value| Int::new(WIDTH, value)).filter(move |value| range.contains(value))
    }

    #[test]
    fn every_operation_covers_its_results() {
        let full = Range::full(WIDTH).unwrap();
        let ranges: Vec<Range> =
            (0..8).flat_map(|low| (1..8).map(move |size| full.run(low, size))).chain([full]).collect();
        for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
            assert!(a.union(b).covers(a) && a.union(b).covers(b));
            assert!(members(a).all(|x| !b.contains(&x) || a.intersect(b).contains(&x)));
            let pairs = || members(a).flat_map(|x| members(b).map(move |y| (x.clone(), y)));
            for &predicate in IntPredicate::ALL {
                let known = a.compare(predicate, b);
                assert!(pairs().all(|(x, y)| known != Some(!flint_ir::eval::int_compare(predicate, &x, &y))));
            }
            for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
                let flags = op.allowed_flags() & Flags::NSW;
                let (plain, flagged, proven) =
                    (a.binary(op, Flags::empty(), b), a.binary(op, flags, b), a.wrap_flags(op, b));
                for (x, y) in pairs() {
                    let result = |flags| flint_ir::eval::int_binary(op, flags, &x, &y).ok();
                    assert!(result(Flags::empty()).is_none_or(|result| plain.contains(&result)), "{op:?} {a:?} {b:?}");
                    assert!(result(flags).is_none_or(|result| flagged.contains(&result)), "{op:?} {a:?} {b:?}");
                    assert_eq!(result(proven), result(Flags::empty()), "{op:?} {a:?} {b:?}");
                }
            }
        }
    }
}
