//! Runs of integers of any width on the number circle.
//!
//! Where a result is not one run, the caller says which cover it prefers: one that can be read as signed, or as unsigned.

use std::cmp::Ordering;

use crate::prelude::*;

/// From `low` up to but not including `high`. If they are equal, zero means empty and all ones means full.
#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Interval {
    pub(crate) low: Int,
    pub(crate) high: Int,
}

pub(super) fn order(a: &Int, b: &Int, signed: bool) -> Ordering {
    if signed { a.scmp(b) } else { a.ucmp(b) }
}

/// The least and the greatest number of a width.
pub(super) fn limits(width: u32, signed: bool) -> (Int, Int) {
    if signed { (Int::signed_min(width), Int::signed_max(width)) } else { (Int::zero(width), Int::all_ones(width)) }
}

pub(super) fn next(int: &Int) -> Int {
    int.add(&Int::one(int.width()))
}

pub(super) fn previous(int: &Int) -> Int {
    int.sub(&Int::one(int.width()))
}

pub(super) fn resized(int: &Int, width: u32, signed: bool) -> Int {
    if signed { int.sext_or_trunc(width) } else { int.zext_or_trunc(width) }
}

pub(super) fn least(a: Int, b: Int, signed: bool) -> Int {
    std::cmp::min_by(a, b, |a, b| order(a, b, signed))
}

pub(super) fn greatest(a: Int, b: Int, signed: bool) -> Int {
    std::cmp::max_by(a, b, |a, b| order(a, b, signed))
}

impl Interval {
    pub(crate) fn full(width: u32) -> Interval {
        Interval { low: Int::all_ones(width), high: Int::all_ones(width) }
    }

    pub(crate) fn empty(width: u32) -> Interval {
        Interval { low: Int::zero(width), high: Int::zero(width) }
    }

    /// It is full if the two are equal.
    pub(crate) fn half_open(low: Int, high: Int) -> Interval {
        if low == high { Interval::full(low.width()) } else { Interval { low, high } }
    }

    pub(crate) fn closed(first: Int, last: &Int) -> Interval {
        Interval::half_open(first, next(last))
    }

    pub(crate) fn single(value: &Int) -> Interval {
        Interval::closed(value.clone(), value)
    }

    pub(crate) fn width(&self) -> u32 {
        self.low.width()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.low == self.high && self.low.is_all_ones()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.low == self.high && self.low.is_zero()
    }

    pub(crate) fn as_single(&self) -> Option<Int> {
        self.length().is_one().then(|| self.low.clone())
    }

    /// How many numbers it has, unless it is full.
    fn length(&self) -> Int {
        self.high.sub(&self.low)
    }

    fn is_smaller_than(&self, other: &Interval) -> bool {
        !self.is_full() && (other.is_full() || self.length().ucmp(&other.length()).is_lt())
    }

    /// Whether it goes on from the greatest number to the least.
    pub(crate) fn wraps(&self, signed: bool) -> bool {
        self.low != self.high && order(&self.low, &previous(&self.high), signed).is_gt()
    }

    pub(crate) fn min(&self, signed: bool) -> Int {
        if self.is_full() || self.wraps(signed) { limits(self.width(), signed).0 } else { self.low.clone() }
    }

    pub(crate) fn max(&self, signed: bool) -> Int {
        if self.is_full() || self.wraps(signed) { limits(self.width(), signed).1 } else { previous(&self.high) }
    }

    pub(crate) fn contains(&self, value: &Int) -> bool {
        self.is_full() || value.sub(&self.low).ucmp(&self.length()).is_lt()
    }

    pub(crate) fn covers(&self, other: &Interval) -> bool {
        if self.is_full() || other.is_empty() {
            return true;
        }
        !other.is_full() && self.contains(&other.low) && other.length().ucmp(&self.high.sub(&other.low)).is_le()
    }

    pub(crate) fn complement(&self) -> Interval {
        if self.low == self.high {
            return Interval { low: self.low.not(), high: self.low.not() };
        }
        Interval { low: self.high.clone(), high: self.low.clone() }
    }

    fn preferred(self, other: Interval, signed: Option<bool>) -> Interval {
        let takes_first = match signed {
            Some(signed) if self.wraps(signed) != other.wraps(signed) => other.wraps(signed),
            _ => self.is_smaller_than(&other),
        };
        if takes_first { self } else { other }
    }

    /// A run that covers what is in both.
    pub(crate) fn intersect(&self, other: &Interval, signed: Option<bool>) -> Interval {
        if self.covers(other) {
            return other.clone();
        } else if other.covers(self) {
            return self.clone();
        }
        match (self.contains(&other.low), other.contains(&self.low)) {
            (true, true) => self.clone().preferred(other.clone(), signed),
            (true, false) => Interval { low: other.low.clone(), high: self.high.clone() },
            (false, true) => Interval { low: self.low.clone(), high: other.high.clone() },
            (false, false) => Interval::empty(self.width()),
        }
    }

    /// A run that covers both.
    pub(crate) fn union(&self, other: &Interval, signed: Option<bool>) -> Interval {
        if self.covers(other) {
            return self.clone();
        } else if other.covers(self) {
            return other.clone();
        }
        let reaches = |a: &Interval, b: &Interval| a.contains(&b.low) || a.high == b.low;
        let joined = |a: &Interval, b: &Interval| Interval::half_open(a.low.clone(), b.high.clone());
        match (reaches(self, other), reaches(other, self)) {
            (true, true) => Interval::full(self.width()),
            (true, false) => joined(self, other),
            (false, true) => joined(other, self),
            (false, false) => joined(self, other).preferred(joined(other, self), signed),
        }
    }

    /// The numbers that compare so with at least one of this run.
    pub(crate) fn allowing(&self, predicate: IntPredicate) -> Interval {
        let signed = predicate.is_signed();
        let (bottom, top) = limits(self.width(), signed);
        match predicate {
            _ if self.is_empty() => self.clone(),
            Eq => self.clone(),
            Ne if self.as_single().is_some() => self.complement(),
            Ne => Interval::full(self.width()),
            Ult | Slt if self.max(signed) == bottom => Interval::empty(self.width()),
            Ult | Slt => Interval::half_open(bottom, self.max(signed)),
            Ule | Sle => Interval::closed(bottom, &self.max(signed)),
            Ugt | Sgt if self.min(signed) == top => Interval::empty(self.width()),
            Ugt | Sgt => Interval::closed(next(&self.min(signed)), &top),
            Uge | Sge => Interval::closed(self.min(signed), &top),
        }
    }

    /// The numbers that compare so with a constant.
    pub(crate) fn satisfying(predicate: IntPredicate, constant: &Int) -> Interval {
        Interval::single(constant).allowing(predicate)
    }

    /// Whether each of its numbers compares so with each of another.
    pub(crate) fn always(&self, predicate: IntPredicate, other: &Interval) -> bool {
        other.allowing(predicate.inverse()).complement().covers(self)
    }

    pub(crate) fn add(&self, other: &Interval) -> Interval {
        if self.is_empty() || other.is_empty() {
            return Interval::empty(self.width());
        } else if self.is_full() || other.is_full() || self.length().add_overflows(&previous(&other.length()), false) {
            return Interval::full(self.width());
        }
        Interval::half_open(self.low.add(&other.low), previous(&self.high.add(&other.high)))
    }

    /// The sums, with those that would wrap held at the limits.
    pub(crate) fn saturating_add(&self, other: &Interval, signed: bool) -> Interval {
        let (bottom, top) = limits(self.width(), signed);
        let add = |a: Int, b: Int| match a.add_overflows(&b, signed) {
            false => a.add(&b),
            true if signed && a.is_negative() => bottom.clone(),
            true => top.clone(),
        };
        Interval::closed(add(self.min(signed), other.min(signed)), &add(self.max(signed), other.max(signed)))
    }

    /// Whether `add`, `sub` or `mul` fits for all numbers of the two.
    pub(crate) fn never_wraps(&self, op: BinaryOp, other: &Interval, signed: bool) -> bool {
        let overflows = |a: &Int, b: &Int| match op {
            Add => a.add_overflows(b, signed),
            Sub => a.sub_overflows(b, signed),
            _ => a.mul_overflows(b, signed),
        };
        let (ours, theirs) = ([self.min(signed), self.max(signed)], [other.min(signed), other.max(signed)]);
        ours.iter().all(|a| theirs.iter().all(|b| !overflows(a, b)))
    }

    pub(crate) fn multiply(&self, other: &Interval) -> Interval {
        let width = self.width();
        if self.is_empty() || other.is_empty() {
            return Interval::empty(width);
        }
        for (a, b) in [(self, other), (other, self)] {
            match a.as_single() {
                Some(factor) if factor.is_zero() => return a.clone(),
                _ if b.is_full() && !a.high.is_one() => return b.clone(),
                Some(factor) if factor.is_one() => return b.clone(),
                Some(factor) if factor.is_all_ones() => return Interval::closed(next(&b.high.neg()), &b.low.neg()),
                _ => {}
            }
        }
        let hull = |signed: bool| {
            let wide = if self.never_wraps(Mul, other, signed) { width } else { 2 * width };
            let ends = |run: &Interval| [run.min(signed), run.max(signed)].map(|end| resized(&end, wide, signed));
            let ([a, b], [c, d]) = (ends(self), ends(other));
            let mut corners = [a.mul(&c), a.mul(&d), b.mul(&c), b.mul(&d)];
            corners.sort_by(|a, b| order(a, b, signed));
            Interval::closed(corners[0].clone(), &corners[3]).truncate(width)
        };
        hull(false).preferred(hull(true), None)
    }

    pub(crate) fn divide(&self, other: &Interval) -> Interval {
        if self.is_empty() || other.is_empty() || other.max(false).is_zero() {
            return Interval::full(self.width());
        }
        let smallest = greatest(other.min(false), Int::one(self.width()), false);
        Interval::closed(self.min(false).udiv(&other.max(false)), &self.max(false).udiv(&smallest))
    }

    pub(crate) fn truncate(&self, width: u32) -> Interval {
        if self.is_empty() {
            return Interval::empty(width);
        } else if self.is_full() || self.length().active_bits() > width {
            return Interval::full(width);
        }
        Interval::half_open(self.low.zext_or_trunc(width), self.high.zext_or_trunc(width))
    }

    pub(crate) fn extend(&self, width: u32, signed: bool) -> Interval {
        if self.is_empty() {
            return Interval::empty(width);
        }
        Interval::closed(resized(&self.min(signed), width, signed), &resized(&self.max(signed), width, signed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(run: &Interval) -> Vec<Int> {
        (0..8).map(|value| Int::new(3, value)).filter(|value| run.contains(value)).collect()
    }

    #[test]
    fn every_operation_covers_its_results() {
        let runs: Vec<_> = (0..64).map(|at| Interval::half_open(Int::new(3, at / 8), Int::new(3, at % 8))).collect();
        for (a, b) in runs.iter().flat_map(|a| runs.iter().map(move |b| (a, b))) {
            let (sum, product, quotient) = (a.add(b), a.multiply(b), a.divide(b));
            assert_eq!(a.covers(b), members(b).iter().all(|y| a.contains(y)));
            for signed in [None, Some(false), Some(true)] {
                assert!(a.union(b, signed).covers(a) && a.union(b, signed).covers(b));
                assert!(members(a).iter().all(|x| !b.contains(x) || a.intersect(b, signed).contains(x)));
            }
            for x in members(a) {
                assert!(a.truncate(2).contains(&x.zext_or_trunc(2)) && a.extend(5, true).contains(&x.sext_or_trunc(5)));
                for y in members(b) {
                    assert!(sum.contains(&x.add(&y)) && product.contains(&x.mul(&y)), "{a:?} {b:?}");
                    assert!(y.is_zero() || quotient.contains(&x.udiv(&y)));
                    assert!(x.add_overflows(&y, true) || a.saturating_add(b, true).contains(&x.add(&y)));
                    for &predicate in IntPredicate::ALL {
                        assert!(!a.always(predicate, b) || flint_ir::eval::int_compare(predicate, &x, &y));
                    }
                }
            }
        }
    }
}
