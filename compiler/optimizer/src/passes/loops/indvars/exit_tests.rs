//! Brings exit tests to the form `counter != last`.

use super::Counters;
use super::exits::Exit;
use crate::analysis::evolution::{Expr, Wrap};
use crate::prelude::*;

const REWRITTEN: Stat = Stat("indvars", "Number of loop exit tests replaced");

impl Counters<'_, '_, '_> {
    /// `zext i < n` is `i < trunc n` if `n` is small, which takes the extension out of the loop.
    pub(super) fn narrow_exit_tests(&mut self) {
        for block in self.e.loops.exiting_blocks(self.e.f, self.id) {
            let (e, f) = (&*self.e, &*self.e.f);
            let Some(test) = f.conditional_branch(block).and_then(|branch| branch.0.as_inst()) else { continue };
            let Shape::ICmp(mut predicate, a, b) = f.shape(test) else { continue };
            let (side, extended, bound) = if self.is_invariant(b) { (0, a, b) } else { (1, b, a) };
            let Some(narrow) =
                f.source_of(extended, ZExt).filter(|_| self.is_invariant(bound) && !self.is_invariant(extended))
            else {
                continue;
            };
            if !f.has_one_use(test)
                || e.range(e.guarded(e.of(bound), self.id), false).max(false).active_bits() > f.width(narrow)
            {
                continue;
            }
            let is_worthwhile = f.has_one_use(extended) || e.affine(e.of(narrow)).is_some();
            if predicate.is_signed() {
                predicate = predicate.flip_signedness();
                self.e.f.body[test].op = Op::ICmp(predicate);
            }
            if is_worthwhile && !predicate.is_equality() {
                let (ty, outside) = (self.e.f.ty(narrow), self.outside());
                let bound = self.e.f.before(outside).cast(Trunc, bound, ty);
                self.e.f.body.set_operand(test, side, narrow);
                self.e.f.body.set_operand(test, 1 - side, bound);
                self.e.f.body[test].flags = Flags::empty();
                self.discarded.push(extended);
            }
        }
    }

    pub(super) fn rewrite_exit_tests(&mut self) {
        for exit in self.certain_exits() {
            if self.is_invariant(exit.condition) || self.has_final_form(exit) {
                continue;
            }
            let Some(count) = self.e.exit_limit(self.id, exit.block).exact.filter(|&count| !self.e.is_zero(count))
            else {
                continue;
            };
            if let Some(phi) = self.best_counter(exit, count)
                && self.is_cheap(&[count], self.outside())
            {
                self.rewrite_exit_test(exit, phi, count);
            }
        }
    }

    fn has_final_form(&self, exit: Exit) -> bool {
        let Shape::ICmp(Eq | Ne, a, b) = self.e.f.shape(exit.condition) else { return false };
        let is_counter = |value: Value| {
            let mut phis = self.e.f.phis(self.header);
            phis.any(|phi| self.increment(phi).is_some_and(|next| value == phi.into() || value == next.into()))
        };
        (self.is_invariant(b) && is_counter(a)) || (self.is_invariant(a) && is_counter(b))
    }

    fn is_tested(&self, exit: Exit, inst: Inst) -> bool {
        matches!(self.e.f.shape(exit.condition), Shape::ICmp(_, a, b) if a == inst.into() || b == inst.into())
    }

    /// Whether poison from an instruction would have had undefined behaviour by the time an exit is tested.
    fn faults_by(&self, exit: Exit, inst: Inst) -> bool {
        self.e.faults_before(inst, self.id, exit.block)
    }

    /// A phi that goes up by one and is wide enough. One that the loop needs anyway is best, and then one from zero.
    fn best_counter(&self, exit: Exit, count: Expr) -> Option<Inst> {
        let (e, f) = (&*self.e, &*self.e.f);
        let mut best: Option<(Inst, bool, (bool, u32))> = None;
        for phi in f.phis(self.header).filter(|&phi| e.is_analysable(phi.into())) {
            let (Some(affine), Some(next)) = (e.affine_in(e.of(phi), self.id), self.increment(phi)) else { continue };
            let width = e.width(affine.expr);
            if !e.is_int(affine.step, Int::is_one)
                || width < e.width(count)
                || !f.ctx().layout().native_widths.contains(&width)
            {
                continue;
            }
            // The branch must not come to depend on poison or undef.
            let start = f.incoming_from(phi, self.preheader)?;
            let is_defined = f.is_well_defined(start) && (!f.is_pointer(phi) || self.faults_by(exit, phi));
            let is_used_anyway = self.is_tested(exit, phi) || self.is_tested(exit, next);
            if !is_defined && !is_used_anyway {
                continue;
            }
            let only_feeds =
                |inst: Inst, other: Inst| f.users(inst).all(|user| user == other || exit.condition == user.into());
            let (is_idle, merit) = (only_feeds(phi, next) && only_feeds(next, phi), (e.is_zero(affine.start), width));
            if best.is_none_or(|(_, was_idle, old)| was_idle || (!is_idle && merit > old)) {
                best = Some((phi, is_idle, merit));
            }
        }
        best.map(|best| best.0)
    }

    fn rewrite_exit_test(&mut self, exit: Exit, phi: Inst, count: Expr) -> Option<()> {
        let (e, next, outside) = (&*self.e, self.increment(phi)?, self.outside());
        let tests_next = exit.block == self.latch
            && (!e.f.is_pointer(phi) || self.is_tested(exit, next) || self.faults_by(exit, next));
        let tested = if tests_next { next } else { phi };
        let (affine, width) = (e.affine(e.of(phi))?, e.width(e.of(phi)));
        let stays_wide = e.is_pointer(affine.expr) || (e.is_constant(affine.start) && e.is_constant(count));
        let counter = if stays_wide { affine.expr } else { e.truncate(affine.expr, e.width(count)) };
        let last = e.in_round(if tests_next { e.in_next_round(counter) } else { counter }, count)?;
        if !e.can_expand(last, outside) {
            return None;
        }
        // The increment may have wrapped unnoticed in the last round.
        let was_noticed = tests_next && self.is_tested(exit, next);
        if !e.f.is_pointer(next) && !was_noticed {
            let proven = self.proven_flags(next);
            self.e.f.body[next].flags &= proven;
        }
        let (narrow, end) = (self.e.width(last), self.e.f.end(exit.block));
        let (mut tested, mut last) = (Value::from(tested), self.expand(last, outside));
        if narrow < width {
            let (wide, low) = (self.e.of(tested), self.e.truncate(self.e.of(tested), narrow));
            let (ty, narrow_type) = (self.e.f.ty(tested), self.e.f.ty(last));
            let fits = |signed: bool| {
                let range = self.e.range(wide, signed);
                self.e.extend(low, width, signed) == wide
                    || (self.e.has(wide, Wrap::of(signed)) && range.truncate(narrow).extend(width, signed) == range)
            };
            if let Some(signed) = [false, true].into_iter().find(|&signed| fits(signed)) {
                last = self.e.f.before(outside).cast(if signed { SExt } else { ZExt }, last, ty);
                self.e.f.named(last, "wide.trip.count");
            } else {
                tested = self.e.f.before(end).cast(Trunc, tested, narrow_type);
                self.e.f.named(tested, "lftr.wideiv");
            }
        }
        let condition = self.e.f.before(end).icmp(if exit.leaves_if { Eq } else { Ne }, tested, last);
        self.e.f.named(condition, "exitcond");
        self.set_condition(exit, condition);
        self.e.f.count(REWRITTEN);
        Some(())
    }
}
