//! Solves for the round in which a counter reaches a bound.

use super::exits::Test;
use super::interval::{greatest, least, limits, order, previous};
use super::proofs::{less, loose};
use super::recurrences::inverse;
use super::{Affine, Claim, Evolution, Expr, Extreme, Interval, Kind, Limit, Wrap};
use crate::prelude::*;

/// `a / b`, rounded up.
fn divide_up(a: &Int, b: &Int) -> Int {
    if a.is_zero() { a.clone() } else { previous(a).udiv(b).add(&Int::one(a.width())) }
}

impl Evolution<'_, '_> {
    /// The greatest value of a count, in view of the conditions above its loop.
    fn guarded_max(&self, count: Expr, id: usize) -> Int {
        least(self.range(self.guarded(count, id), false).max(false), self.range(count, false).max(false), false)
    }

    /// The limit of a loop that goes on until an expression is zero.
    pub(super) fn rounds_until_zero(&self, mut expr: Expr, test: Test) -> Option<Limit> {
        let id = test.id;
        if self.is_constant(expr) {
            return self.is_zero(expr).then(|| self.limit(expr, None));
        }
        while matches!(self.kind(expr), Kind::ZeroExtend | Kind::SignExtend) {
            expr = self.operand(expr, 0);
        }
        if self.kind(expr) != Kind::Recurrence(id) {
            return None;
        }
        let Some(affine) = self.affine(expr) else {
            let round = self.first_round_outside(expr, &Interval::satisfying(Ne, &Int::zero(self.width(expr))))?;
            return Some(self.limit(self.constant(round), None));
        };
        let [start, step] = [affine.start, affine.step].map(|part| self.seen_from(part, self.loops.parent(id)));
        let guarded_step = self.guarded(step, id);
        let descends = self.is_negative(guarded_step);
        if !descends && !self.is_non_negative(guarded_step) {
            return None;
        }
        let distance = if descends { start } else { self.negate(start) };
        if self.is_int(step, |step| step.is_one() || step.is_all_ones()) {
            let mut max = self.guarded_max(distance, id);
            // A loop that has been rotated is guarded against `distance + 1` being zero.
            let trips = self.plus(distance, 1);
            if !self.is_constant(distance) && self.holds_on_entry(id, Claim(Ne, trips, self.number(trips, 0))) {
                max = least(max, previous(&self.range(trips, false).max(false)), false);
            }
            return Some(self.limit(distance, Some(max)));
        }
        // A counter that missed zero would go on to lap itself.
        let exact = if test.is_only_exit && self.has(expr, Wrap::NO_LAP) && self.has_only_plain_exits(id) {
            if !(self.is_non_zero(guarded_step) || (self.must_end(id) && self.is_non_zero(start))) {
                return None;
            }
            self.quotient(distance, if descends { self.negate(step) } else { step })
        } else {
            self.solve(&self.int(step)?, self.negate(start), id)?
        };
        Some(self.limit(exact, Some(self.guarded_max(exact, id))))
    }

    /// The least `n` for which `step * n` wraps to `target`, if there is known to be one.
    fn solve(&self, step: &Int, target: Expr, id: usize) -> Option<Expr> {
        let (width, twos) = (step.width(), step.trailing_zeros());
        if twos >= width || (self.trailing_zeros(target) < twos && self.trailing_zeros(self.guarded(target, id)) < twos)
        {
            return None;
        }
        let factor = inverse(&step.lshr(twos).zext_or_trunc(width - twos)).zext_or_trunc(width);
        Some(self.quotient(self.mul(target, self.constant(factor)), self.constant(Int::one(width).shl(twos))))
    }

    /// A counter of the loop, also one that is extended and is known to meet its bound before it wraps.
    fn rising_counter(&self, value: Expr, bound: Expr, id: usize) -> Option<Affine> {
        let Some(narrow) = self.source(value, Kind::ZeroExtend) else { return self.affine_in(value, id) };
        let affine = self.affine_in(narrow, id)?;
        if !self.has(narrow, Wrap::NUW) {
            let last_safe = self.range(affine.step, false).max(false).neg().zext_or_trunc(self.width(bound));
            let is_met = self.is_invariant(bound, id)
                && self.is_non_zero(affine.step)
                && self.range(self.guarded(bound, id), false).max(false).ucmp(&last_safe).is_le();
            if !is_met {
                return None;
            }
            self.learn(narrow, Wrap::NUW);
        }
        let operands = [affine.start, affine.step].map(|part| self.extend(part, self.width(value), false));
        self.affine(self.recurrence(&operands, id, Wrap::NUW))
    }

    /// Whether a counter may step from short of its bound to past the end of the numbers.
    fn may_leap_over(&self, bound: Expr, stride: Expr, signed: bool, rises: bool) -> bool {
        let ((bottom, top), bounds) = (limits(self.width(bound), signed), self.range(bound, signed));
        let room = if rises { top.sub(&bounds.max(signed)) } else { bounds.min(signed).sub(&bottom) };
        room.ucmp(&self.range(self.plus(stride, -1), signed).max(signed)).is_lt()
    }

    /// The limit of a loop that goes on while `value < bound`.
    pub(super) fn rounds_below(&self, value: Expr, bound: Expr, signed: bool, test: Test) -> Option<Limit> {
        let (id, below) = (test.id, less(signed));
        let affine = self.rising_counter(value, bound, id)?;
        let (first, mut stride) = (affine.start, affine.step);
        let cannot_wrap = test.is_only_exit && self.has(affine.expr, Wrap::of(signed));
        let is_fixed = self.is_invariant(bound, id);
        let rises = self.is_positive(stride);
        if !rises {
            // A stride of zero would never end. One that is negative as a signed number would wrap, or end at once.
            if !cannot_wrap || !self.must_end(id) || !self.has_only_plain_exits(id) || !is_fixed {
                return None;
            }
            if !self.is_non_zero(stride) && !self.holds_on_entry(id, Claim(below, first, bound)) {
                stride = self.extreme(Extreme::UMax, &[stride, self.number(stride, 1)]);
            }
        } else if !cannot_wrap && self.may_leap_over(bound, stride, signed, true) {
            return None;
        }
        let (start, end) = (self.address(first)?, self.address(bound)?);
        let max = self.most_rounds_below(start, stride, end, signed);
        if !is_fixed {
            return self.rounds_until_crossing(affine, end, signed, test).or_else(|| Some(self.upper_limit(max?)));
        }
        let before = self.sub(first, stride);
        let mut if_taken = None;
        let exact = if self.holds_on_entry(id, Claim(below, before, first))
            && self.holds_on_entry(id, Claim(below, before, bound))
        {
            // The loop is guarded as if it had been entered one step earlier.
            self.quotient(self.sub(self.plus(end, -1), self.sub(start, stride)), stride)
        } else {
            let at_least = Claim(loose(below).swapped(), bound, first);
            let is_ordered = self.holds_on_entry(id, at_least)
                || self.holds(Claim(at_least.0, self.guarded(bound, id), self.guarded(first, id)))
                || self.holds_on_entry(id, Claim(below.swapped(), bound, self.plus(first, -1)));
            if !is_ordered {
                if_taken = self.int(self.quotient_up(self.sub(end, start), stride));
            }
            let far = if is_ordered { end } else { self.extreme(Extreme::max(signed), &[end, start]) };
            let distance = self.sub(far, start);
            // The counter does not wrap, so rounding up to a multiple of a power of two does not either.
            if self.is_int(stride, Int::is_power_of_two) || start == stride || start == self.plus(stride, -1) {
                self.quotient(self.add(distance, self.plus(stride, -1)), stride)
            } else {
                self.quotient_up(distance, stride)
            }
        };
        let is_max_or_zero = if_taken.is_some() && !self.is_constant(exact);
        Some(Limit { is_max_or_zero, ..self.limit(exact, if_taken.or(max)) })
    }

    /// The limit of a loop in which a counter goes up and its bound comes down.
    fn rounds_until_crossing(&self, rising: Affine, bound: Expr, signed: bool, test: Test) -> Option<Limit> {
        let falling =
            self.affine_in(bound, test.id).filter(|_| signed && test.is_only_exit && self.has(bound, Wrap::NSW))?;
        let (up, down) = (self.int(rising.step)?, self.int(falling.step)?);
        if up.is_negative() || !down.is_negative() || up.sub_overflows(&down, true) || self.is_pointer(rising.expr) {
            return None;
        }
        let distance = self.sub(self.extreme(Extreme::SMax, &[falling.start, rising.start]), rising.start);
        Some(self.limit(self.quotient_up(distance, self.constant(up.sub(&down))), None))
    }

    fn most_rounds_below(&self, start: Expr, stride: Expr, end: Expr, signed: bool) -> Option<Int> {
        let width = self.width(start);
        if signed && (width == 1 || self.is_negative(stride)) {
            return None;
        }
        let first = self.range(start, signed).min(signed);
        let stride = greatest(self.range(stride, signed).min(signed), Int::one(width), signed);
        let last_safe = limits(width, signed).1.sub(&previous(&stride));
        let end = greatest(least(self.range(end, signed).max(signed), last_safe, signed), first.clone(), signed);
        Some(divide_up(&end.sub(&first), &stride))
    }

    /// The limit of a loop that goes on while `value > bound`.
    pub(super) fn rounds_above(&self, value: Expr, bound: Expr, signed: bool, test: Test) -> Option<Limit> {
        let (id, above) = (test.id, less(signed).swapped());
        let affine = self.affine_in(value, id).filter(|_| self.is_invariant(bound, id))?;
        let (first, stride) = (affine.start, self.negate(affine.step));
        let cannot_wrap = test.is_only_exit && signed && self.has(value, Wrap::NSW);
        if !self.is_positive(stride) || (!cannot_wrap && self.may_leap_over(bound, stride, signed, false)) {
            return None;
        }
        let is_unit = self.is_int(stride, Int::is_one);
        let earlier = self.add(first, stride);
        // `first + stride > bound` puts `first` less than a stride below the bound, unless that sum wraps. If it does,
        // `first` is greater still.
        let is_ordered = self.holds_on_entry(id, Claim(above, earlier, bound))
            || self.holds_on_entry(id, Claim(loose(above), first, bound));
        let (start, end) = (self.address(first)?, self.address(bound)?);
        let near = if is_ordered { end } else { self.extreme(Extreme::min(signed), &[end, start]) };
        let distance = self.sub(start, near);
        let (width, strides) = (self.width(start), self.range(stride, signed));
        let highest = self.range(start, signed).max(signed);
        let last_safe = limits(width, signed).0.add(&previous(&strides.min(signed)));
        let lowest = greatest(self.range(end, signed).min(signed), last_safe, signed);
        // The last value is a whole number of strides down and does not wrap, so this sum is less than a stride past
        // the numbers. With a power of two it is not past them at all.
        let fits = is_unit
            || self.is_int(stride, Int::is_power_of_two)
            || !highest.sub(&self.range(end, signed).min(signed)).add_overflows(&previous(&strides.max(signed)), false);
        let exact = match fits {
            true => self.quotient(self.add(distance, self.plus(stride, -1)), stride),
            false => self.quotient_up(self.sub(start, self.extreme(Extreme::min(signed), &[end, start])), stride),
        };
        let span = if order(&highest, &lowest, signed).is_gt() { highest.sub(&lowest) } else { Int::zero(width) };
        Some(self.limit(exact, Some(divide_up(&span, &strides.min(signed)))))
    }
}
