//! Decides comparisons of expressions by their forms and ranges, and by induction over the rounds of a loop.

use super::interval::{limits, next, order, previous};
use super::{Attempt, Evolution, Expr, Extreme, Interval, Kind, Wrap};
use crate::prelude::*;

/// A comparison of two expressions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Claim(pub(crate) IntPredicate, pub(crate) Expr, pub(crate) Expr);

impl Claim {
    pub(crate) fn swapped(self) -> Claim {
        Claim(self.0.swapped(), self.2, self.1)
    }

    pub(crate) fn inverse(self) -> Claim {
        Claim(self.0.inverse(), self.1, self.2)
    }

    /// The same claim with "less" in place of "greater".
    pub(super) fn ascending(self) -> Claim {
        if matches!(self.0, Ugt | Uge | Sgt | Sge) { self.swapped() } else { self }
    }
}

/// The same order with "or equal".
pub(crate) fn loose(predicate: IntPredicate) -> IntPredicate {
    if predicate.is_equality() || holds_if_equal(predicate) { predicate } else { predicate.inverse().swapped() }
}

pub(super) fn less(signed: bool) -> IntPredicate {
    if signed { Slt } else { Ult }
}

impl Evolution<'_, '_> {
    /// Whether a claim holds wherever its expressions are defined.
    pub(crate) fn holds(&self, claim: Claim) -> bool {
        let claim = self.normalized(claim);
        self.nested(|| self.holds_by_induction(claim) || self.holds_by_signs(claim)) == Some(true)
            || self.is_evident(claim)
    }

    /// Whether a claim holds throughout a block.
    pub(crate) fn holds_in(&self, block: Block, claim: Claim) -> bool {
        self.holds(claim) || self.is_guarded(block, claim)
    }

    /// The truth of a claim throughout a block, if it is known.
    pub(crate) fn decide_in(&self, block: Block, claim: Claim) -> Option<bool> {
        let decide = |holds: &dyn Fn(Claim) -> bool| {
            if holds(claim) { Some(true) } else { holds(claim.inverse()).then_some(false) }
        };
        decide(&|claim| self.holds(claim)).or_else(|| decide(&|claim| self.is_guarded(block, claim)))
    }

    /// Whether a claim shows in the ranges or the forms of its two sides.
    pub(crate) fn is_evident(&self, claim: Claim) -> bool {
        if self.holds_by_ranges(claim) {
            return true;
        }
        let Claim(predicate, a, b) = claim.ascending();
        let signed = predicate.is_signed();
        if predicate.is_equality() {
            return false;
        }
        if holds_if_equal(predicate) {
            let has =
                |whole, extreme, part| self.parts(whole, Kind::Extreme(extreme)).is_some_and(|all| all.contains(&part));
            // sext x <=s zext x, and zext x <=u sext x.
            let (low, high) =
                if signed { (Kind::SignExtend, Kind::ZeroExtend) } else { (Kind::ZeroExtend, Kind::SignExtend) };
            let are_extensions = self.source(a, low).is_some_and(|source| self.source(b, high) == Some(source));
            if are_extensions || has(a, Extreme::min(signed), b) || has(b, Extreme::max(signed), a) {
                return true;
            }
        }
        let flag = Wrap::of(signed);
        if let (Some(x), Some(y)) = (self.affine(a), self.affine(b))
            && (x.id, x.step) == (y.id, y.step)
            && self.has(a, flag)
            && self.has(b, flag)
            && self.holds(Claim(predicate, x.start, y.start))
        {
            return true;
        }
        // x + C < x + D, if neither wraps.
        let split = |expr| match self.with_constant(expr, Kind::Sum) {
            Some(parts) if self.has(expr, flag) => parts,
            _ => (Int::zero(self.width(expr)), expr),
        };
        let ((c, x), (d, y)) = (split(a), split(b));
        x == y && predicate.holds_for(order(&c, &d, signed))
    }

    fn holds_by_ranges(&self, Claim(predicate, a, b): Claim) -> bool {
        let always = |signed| self.range(a, signed).always(predicate, &self.range(b, signed));
        match predicate {
            _ if self.are_same(a, b) => holds_if_equal(predicate),
            Eq => false,
            Ne => {
                always(true)
                    || always(false)
                    || self.difference(a, b, Wrap::NONE).is_some_and(|gap| self.is_non_zero(gap))
            }
            _ => always(predicate.is_signed()),
        }
    }

    fn are_same(&self, a: Expr, b: Expr) -> bool {
        let (Kind::Unknown(Value::Inst(x)), Kind::Unknown(Value::Inst(y))) = (self.kind(a), self.kind(b)) else {
            return a == b;
        };
        a == b || (matches!(self.f[x].op, Op::Binary(_) | Op::Gep(_)) && self.f.are_identical(x, y))
    }

    /// `a <u b` if `0 <= a <s b`.
    fn holds_by_signs(&self, Claim(predicate, a, b): Claim) -> bool {
        let prove =
            || self.is_non_negative(b) && self.holds(Claim(Sge, a, self.number(a, 0))) && self.holds(Claim(Slt, a, b));
        predicate == Ult && !self.is_pointer(a) && self.attempt(Attempt::Splitting, prove) == Some(true)
    }

    fn holds_by_induction(&self, Claim(predicate, a, b): Claim) -> bool {
        let latest = std::cell::Cell::new(None);
        for side in [a, b] {
            self.any_part(side, &|part| {
                if let Kind::Recurrence(id) = self.kind(part)
                    && latest.get().is_none_or(|old| self.dominators.dominates(self.header(old), self.header(id)))
                {
                    latest.set(Some(id));
                }
                false
            });
        }
        let Some(id) = latest.get() else { return false };
        let first = |side| self.in_first_round(side, id).filter(|&start| self.is_known_on_entry(start, id));
        let (Some(x), Some(y)) = (first(a), first(b)) else { return false };
        let (Some(p), Some(q)) = (self.after_back_edge(a, id), self.after_back_edge(b, id)) else { return false };
        self.holds_on_back_edge(id, Claim(predicate, p, q)) && self.holds_on_entry(id, Claim(predicate, x, y))
    }

    /// An equivalent claim, with a constant on the right, a recurrence on the left, and a strict order if it can have
    /// one. One that is decided becomes `0 == 0` or `0 != 0`.
    pub(crate) fn normalized(&self, mut claim: Claim) -> Claim {
        for _ in 0..3 {
            let old = claim;
            claim = self.normalize_once(old);
            if old == claim {
                break;
            }
        }
        claim
    }

    fn normalize_once(&self, mut claim: Claim) -> Claim {
        let decided = |truth: bool| {
            let zero = self.constant(Int::zero(1));
            Claim(if truth { Eq } else { Ne }, zero, zero)
        };
        if let (Some(a), Some(b)) = (self.int(claim.1), self.int(claim.2)) {
            return decided(flint_ir::eval::int_compare(claim.0, &a, &b));
        }
        let belongs_left = matches!(self.kind(claim.2), Kind::Recurrence(id) if self.is_known_on_entry(claim.1, id));
        if self.is_constant(claim.1) || belongs_left {
            claim = claim.swapped();
        }
        let Claim(predicate, a, b) = claim;
        if self.are_same(a, b) {
            return decided(holds_if_equal(predicate));
        }
        if let Some(bound) = self.int(b) {
            let region = Interval::satisfying(predicate, &bound);
            return match predicate {
                _ if region.is_full() || region.is_empty() => decided(region.is_full()),
                // y - x == 0
                Eq | Ne => match self.pair(a, Kind::Sum).map(|(x, y)| (self.with_constant(x, Kind::Product), y)) {
                    Some((Some((factor, x)), y)) if bound.is_zero() && factor.is_all_ones() => Claim(predicate, x, y),
                    _ => claim,
                },
                _ if let Some(only) = region.as_single() => Claim(Eq, a, self.constant(only)),
                _ if let Some(only) = region.complement().as_single() => Claim(Ne, a, self.constant(only)),
                Uge | Sge => Claim(strict(predicate), a, self.constant(previous(&bound))),
                Ule | Sle => Claim(strict(predicate), a, self.constant(next(&bound))),
                _ => claim,
            };
        }
        if predicate.is_equality() || !holds_if_equal(predicate) {
            return claim;
        }
        let signed = predicate.is_signed();
        let (bottom, top) = limits(self.width(a), signed);
        let raised =
            |x| (self.range(x, signed).max(signed) != top).then(|| self.sum(&[self.number(x, 1), x], Wrap::of(signed)));
        let lowered = |x| {
            let wrap = if signed { Wrap::NSW } else { Wrap::NONE };
            (self.range(x, signed).min(signed) != bottom).then(|| self.sum(&[self.number(x, -1), x], wrap))
        };
        let sides = match predicate {
            Ule | Sle => raised(b).map(|b| (a, b)).or_else(|| Some((lowered(a)?, b))),
            _ => lowered(b).map(|b| (a, b)).or_else(|| Some((raised(a)?, b))),
        };
        sides.map_or(claim, |(a, b)| Claim(strict(predicate), a, b))
    }

    /// Whether `add`, `sub` or `mul` of two expressions is known to fit, everywhere or in a block.
    pub(crate) fn never_wraps(&self, op: BinaryOp, signed: bool, [a, b]: [Expr; 2], block: Option<Block>) -> bool {
        let width = self.width(a);
        let has_constant = self.is_constant(a) || self.is_constant(b);
        if has_constant && op != Sub && self.range(a, signed).never_wraps(op, &self.range(b, signed), signed) {
            return true;
        }
        let widen = |narrow| self.extend(narrow, 2 * width, signed);
        let narrow = self.arithmetic(op, a, b, Wrap::NONE);
        if narrow.is_some_and(|narrow| {
            matches!(self.kind(narrow), Kind::Recurrence(_)) || self.has(narrow, Wrap::of(signed))
        }) && narrow.map(widen) == self.arithmetic(op, widen(a), widen(b), Wrap::NONE)
        {
            return true;
        }
        let (Some(block), Some(constant), Add | Sub) = (block, self.int(b), op) else { return false };
        let is_negative = signed && constant.is_negative();
        let (size, (bottom, top)) = (if is_negative { constant.neg() } else { constant }, limits(width, signed));
        let at_most = loose(less(signed));
        let claim = match (op == Sub) != is_negative {
            true => Claim(at_most, self.constant(bottom.add(&size)), a),
            false => Claim(at_most, a, self.constant(top.sub(&size))),
        };
        self.holds_in(block, claim)
    }

    /// Whether a claim about a recurrence can only go from false to true as the rounds go by, or only the other way.
    pub(crate) fn becomes_true(&self, Claim(predicate, a, _): Claim) -> Option<bool> {
        let (signed, step) = (predicate.is_signed(), self.affine(a)?.step);
        if predicate.is_equality() || !self.has(a, Wrap::of(signed)) {
            return None;
        }
        let is_greater = strict(predicate) != less(signed);
        if !signed || self.is_non_negative(step) {
            Some(is_greater)
        } else {
            self.is_non_positive(step).then_some(!is_greater)
        }
    }

    /// A claim about what does not change in a loop, which has the truth of this one whenever that is tested in a block.
    pub(crate) fn invariant_form(&self, claim: Claim, id: usize, block: Block) -> Option<Claim> {
        let claim = if self.is_invariant(claim.2, id) { claim } else { claim.swapped() };
        let Claim(predicate, a, bound) = claim;
        let affine = self.affine_in(a, id).filter(|_| self.is_invariant(bound, id))?;
        // If the loop goes on only in the state that lasts, the first round decides.
        let lasting = if self.becomes_true(claim)? { claim } else { claim.inverse() };
        let never_crosses = || {
            matches!(predicate, Ult | Ule)
                && self.has(a, Wrap::NSW)
                && self.is_positive(affine.step)
                && self.is_non_negative(bound)
                && self.holds_in(block, Claim(predicate.flip_signedness(), a, bound))
        };
        (self.holds_on_back_edge(id, lasting) || never_crosses()).then_some(Claim(predicate, affine.start, bound))
    }

    /// The same for a claim under which the loop goes on, in the rounds up to `last`.
    pub(crate) fn invariant_form_until(&self, claim: Claim, id: usize, block: Block, last: Expr) -> Option<Claim> {
        let claim = if self.is_invariant(claim.2, id) { claim } else { claim.swapped() };
        let Claim(predicate, a, bound) = claim;
        let affine = self.affine_in(a, id).filter(|_| self.is_invariant(bound, id) && !predicate.is_equality())?;
        let step = self.int(affine.step).filter(|step| step.abs().is_one() && self.width(last) == step.width())?;
        let toward = loose(less(predicate.is_signed()));
        let toward = if step.is_one() { toward } else { toward.swapped() };
        // If it holds at both ends of a stretch that does not wrap, it holds between them.
        let holds_until = |last| {
            self.in_round(a, last).is_some_and(|end| {
                self.holds_on_back_edge(id, Claim(predicate, end, bound))
                    && self.holds_in(block, Claim(toward, affine.start, end))
            })
        };
        let is_proven = holds_until(last)
            || self.parts(last, Kind::Extreme(Extreme::UMin)).unwrap_or_default().into_iter().any(holds_until);
        is_proven.then_some(Claim(predicate, affine.start, bound))
    }
}
