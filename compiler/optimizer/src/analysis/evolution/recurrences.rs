//! Recurrences: their normal form, their value in a given round, and proofs that they do not wrap.

use super::interval::{limits, order, resized};
use super::{Claim, Evolution, Expr, Interval, Kind, Wrap};
use crate::prelude::*;

/// The value in a given round is not computed for a recurrence with more operands.
const MAX_EVALUATED: usize = 16;

/// A recurrence whose step does not change.
#[derive(Clone, Copy)]
pub(crate) struct Affine {
    pub(crate) expr: Expr,
    pub(crate) start: Expr,
    pub(crate) step: Expr,
    /// Its loop.
    pub(crate) id: usize,
}

impl Evolution<'_, '_> {
    pub(crate) fn affine(&self, expr: Expr) -> Option<Affine> {
        let Kind::Recurrence(id) = self.kind(expr) else { return None };
        let (start, step) = self.pair(expr, Kind::Recurrence(id))?;
        Some(Affine { expr, start, step, id })
    }

    /// The same, if it is of this loop.
    pub(crate) fn affine_in(&self, expr: Expr, id: usize) -> Option<Affine> {
        self.affine(expr).filter(|affine| affine.id == id)
    }

    pub(crate) fn recurrence(&self, operands: &[Expr], id: usize, wrap: Wrap) -> Expr {
        let (kind, last) = (Kind::Recurrence(id), operands[operands.len() - 1]);
        if operands.len() == 1 {
            return last;
        } else if self.is_zero(last) {
            return self.recurrence(&operands[..operands.len() - 1], id, Wrap::NONE);
        } else if let Some(steps) = self.parts(last, kind) {
            return self.recurrence(&[&operands[..operands.len() - 1], &steps].concat(), id, wrap & Wrap::NO_LAP);
        }
        self.make(kind, self.width(last), operands, self.strengthen(kind, operands, wrap))
    }

    /// What a recurrence will be in the next round.
    pub(crate) fn in_next_round(&self, expr: Expr) -> Expr {
        let Kind::Recurrence(id) = self.kind(expr) else { return expr };
        let mut operands = self.operands(expr);
        for at in 1..operands.len() {
            operands[at - 1] = self.add(operands[at - 1], operands[at]);
        }
        self.recurrence(&operands, id, Wrap::NONE)
    }

    /// What a recurrence is in a round, counted from 0: the sum of `operand[k] * C(round, k)`.
    pub(crate) fn in_round(&self, expr: Expr, round: Expr) -> Option<Expr> {
        let (operands, width) = (self.operands(expr), self.width(expr));
        if operands.len() > MAX_EVALUATED {
            return None;
        }
        let mut result = operands[0];
        for (k, &operand) in operands.iter().enumerate().skip(1) {
            result = self.add(result, self.mul(operand, self.binomial(round, k as u64, width)));
        }
        Some(result)
    }

    /// `C(n, k)` at a width. The twos of `k!` are divided out of a product that has as many bits to spare, and the
    /// rest of it has an inverse.
    fn binomial(&self, n: Expr, k: u64, width: u32) -> Expr {
        if k == 1 {
            return self.resize(n, width, false);
        }
        let factorial: u64 = (1..=k).product();
        let twos = factorial.trailing_zeros();
        let mut falling = self.resize(n, width + twos, false);
        for less in 1..k {
            falling = self.mul(falling, self.resize(self.plus(n, -(less as i64)), width + twos, false));
        }
        let halved = self.quotient(falling, self.constant(Int::one(width + twos).shl(twos)));
        self.mul(self.constant(inverse(&Int::new(width, factorial >> twos))), self.truncate(halved, width))
    }

    /// Adds the flags that follow from the range of a recurrence.
    pub(super) fn prove_by_ranges(&self, expr: Expr) {
        let Some(Affine { step, id, .. }) = self.affine(expr) else { return };
        let mut proven = Wrap::NONE;
        if !self.has(expr, Wrap::NO_LAP)
            && let Some(count) = self.constant_max_count(id)
        {
            let steps = self.range(step, true);
            let bits = |int: Int| int.width() - int.sign_bits() + 1;
            if count.active_bits() + bits(steps.min(true)).max(bits(steps.max(true))) <= self.width(expr) {
                proven |= Wrap::NO_LAP;
            }
        }
        for signed in [true, false] {
            if !self.has(expr, Wrap::of(signed))
                && self.range(expr, signed).never_wraps(Add, &self.range(step, signed), signed)
            {
                proven |= Wrap::of(signed);
            }
        }
        self.learn(expr, proven);
    }

    /// Whether the loop ends before the recurrence passes a signed or an unsigned limit.
    pub(super) fn ends_before_wrapping(&self, affine: Affine, signed: bool, step_is_signed: bool) -> bool {
        let width = self.width(affine.expr);
        let Some(count) = self.constant_max_count(affine.id).filter(|count| count.active_bits() <= width) else {
            return false;
        };
        let (starts, steps) = (self.range(affine.start, signed), self.range(affine.step, step_is_signed));
        let (count, (bottom, top)) = (count.zext_or_trunc(width), limits(width, signed));
        if signed != step_is_signed && !self.is_constant(affine.start) && !self.is_constant(affine.step) {
            return false;
        }
        [steps.min(step_is_signed), steps.max(step_is_signed)].iter().all(|step| {
            let descends = step_is_signed && step.is_negative();
            let room = if descends { starts.min(signed).sub(&bottom) } else { top.sub(&starts.max(signed)) };
            let size = if descends { step.neg() } else { step.clone() };
            !size.mul_overflows(&count, false) && size.mul(&count).ucmp(&room).is_le()
        })
    }

    /// A claim under which a step can be added to a value without wrapping.
    pub(super) fn room_for(&self, value: Expr, step: Expr, signed: bool) -> Option<Claim> {
        let ((bottom, top), steps) = (limits(self.width(step), signed), self.range(step, signed));
        if !signed || self.is_positive(step) {
            return Some(Claim(if signed { Slt } else { Ult }, value, self.constant(bottom.sub(&steps.max(signed)))));
        }
        self.is_negative(step).then(|| Claim(Sgt, value, self.constant(top.sub(&steps.min(true)))))
    }

    /// Whether the conditions under which the loop goes round keep a recurrence from wrapping.
    pub(super) fn prove_by_conditions(&self, affine: Affine, signed: bool) -> bool {
        let (node, flag) = (self.node(affine.expr), Wrap::of(signed));
        let sought = node.answers.borrow().sought.unwrap_or(Wrap::NONE);
        node.answers.borrow_mut().sought = Some(sought | flag);
        if !sought.contains(flag)
            && self.has_conditions(affine.id)
            && (signed || self.is_positive(affine.step))
            && self
                .room_for(affine.expr, affine.step, signed)
                .is_some_and(|claim| self.holds_to_go_round(affine, claim))
        {
            self.learn(affine.expr, flag);
        }
        self.has(affine.expr, flag)
    }

    /// Whether those conditions keep a recurrence that counts down from passing zero.
    pub(super) fn stays_above_zero(&self, affine: Affine) -> bool {
        if !self.has_conditions(affine.id) || !self.is_negative(affine.step) {
            return false;
        }
        let floor = self.constant(self.range(affine.step, true).min(true).not());
        self.holds_to_go_round(affine, Claim(Ugt, affine.expr, floor))
    }

    /// Whether a search of a loop's conditions has a chance.
    fn has_conditions(&self, id: usize) -> bool {
        self.constant_max_count(id).is_some() || !self.assumptions().is_empty()
    }

    fn holds_to_go_round(&self, affine: Affine, claim: Claim) -> bool {
        let Claim(predicate, _, bound) = claim;
        self.holds_on_back_edge(affine.id, claim)
            || (self.holds_on_entry(affine.id, Claim(predicate, affine.start, bound))
                && self.holds_on_back_edge(affine.id, Claim(predicate, self.in_next_round(affine.expr), bound)))
    }

    /// Whether a recurrence is a little way from one that does not wrap, and that leaves room for the difference.
    pub(super) fn prove_by_neighbour(&self, affine: Affine, signed: bool) -> bool {
        let Some(start) = self.int(affine.start) else { return false };
        for distance in [-2, -1, 1, 2] {
            let distance = Int::from_i64(start.width(), distance);
            let operands = [self.constant(start.sub(&distance)), affine.step];
            if let Some(other) = self.find(Kind::Recurrence(affine.id), start.width(), &operands)
                && self.has(other, Wrap::of(signed))
                && self.room_for(other, self.constant(distance), signed).is_some_and(|claim| self.holds(claim))
            {
                self.learn(affine.expr, Wrap::of(signed));
                return true;
            }
        }
        false
    }

    /// The values of `{start,+,step}` up to a round.
    pub(super) fn range_until(&self, start: Expr, step: Expr, last: &Int) -> Interval {
        let (starts, steps) = (self.range(start, true), self.range(step, true));
        let signed =
            sweep(&starts, &steps.min(true), last, true).union(&sweep(&starts, &steps.max(true), last, true), None);
        signed.intersect(&sweep(&self.range(start, false), &self.range(step, false).max(false), last, false), None)
    }

    /// The first round in which a recurrence of constants is outside a range.
    pub(super) fn first_round_outside(&self, expr: Expr, range: &Interval) -> Option<Int> {
        let mut values: List<Int> = self.operands(expr).into_iter().map(|x| self.int(x)).collect::<Option<_>>()?;
        let width = range.width();
        if !range.contains(&values[0]) {
            return Some(Int::zero(width));
        } else if range.is_full() {
            return None;
        }
        if let [start, step] = &values[..] {
            let room =
                if step.is_negative() { start.sub(&range.low) } else { range.high.sub(start).sub(&Int::one(width)) };
            let round = room.udiv(&step.abs()).add(&Int::one(width));
            return (!range.contains(&start.add(&step.mul(&round)))).then_some(round);
        }
        for round in 1..=MAX_STEPPED_ROUNDS {
            for at in 1..values.len() {
                values[at - 1] = values[at - 1].add(&values[at]);
            }
            if !range.contains(&values[0]) {
                let round = Int::new(64, round);
                return (round.active_bits() <= width).then(|| resized(&round, width, false));
            }
        }
        None
    }
}

/// For how many rounds a recurrence of a higher degree is followed.
const MAX_STEPPED_ROUNDS: u64 = 1024;

/// The numbers that are passed in so many steps from any of some starts.
fn sweep(starts: &Interval, step: &Int, count: &Int, signed: bool) -> Interval {
    if step.is_zero() || count.is_zero() || starts.is_full() || starts.is_empty() {
        return starts.clone();
    }
    let descends = signed && order(step, &Int::zero(step.width()), true).is_lt();
    let size = if descends { step.neg() } else { step.clone() };
    if size.mul_overflows(count, false) {
        return Interval::full(step.width());
    }
    let (distance, zero) = (size.mul(count), Int::zero(step.width()));
    starts.add(&if descends { Interval::closed(distance.neg(), &zero) } else { Interval::closed(zero, &distance) })
}

/// The number that an odd one gives 1 with. Each of Newton's steps doubles the bits that are right.
pub(super) fn inverse(odd: &Int) -> Int {
    debug_assert!(odd.bit(0));
    let mut inverse = odd.clone();
    while !odd.mul(&inverse).is_one() {
        inverse = inverse.mul(&Int::new(odd.width(), 2).sub(&odd.mul(&inverse)));
    }
    inverse
}
