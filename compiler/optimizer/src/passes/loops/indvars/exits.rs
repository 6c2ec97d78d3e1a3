//! Decides the exits of a loop that are never taken or taken at once, and those that can be decided before it.

use super::Counters;
use crate::analysis::evolution::{Claim, Expr, Extreme, Kind};
use crate::prelude::*;

const DECIDED: Stat = Stat("indvars", "Number of loop exits decided");
/// How many comparisons of one exit test are looked at.
const MAX_PARTS: usize = 16;

/// A branch out of the loop.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) block: Block,
    pub(super) condition: Value,
    pub(super) leaves_if: bool,
    target: Block,
}

impl Counters<'_, '_, '_> {
    /// The branch of a block that leaves the loop, and belongs to no loop inside it.
    pub(super) fn exit(&self, block: Block) -> Option<Exit> {
        let (condition, then, otherwise) = self.e.f.conditional_branch(block)?;
        let leaves_if = !self.e.loops.contains(self.id, then);
        let exit = Exit { block, condition, leaves_if, target: if leaves_if { then } else { otherwise } };
        (self.e.loops.innermost(block) == Some(self.id)).then_some(exit)
    }

    /// The exits that each round passes, in order.
    pub(super) fn certain_exits(&self) -> List<Exit> {
        let exiting = self.e.loops.exiting_blocks(self.e.f, self.id).into_iter();
        exiting
            .filter(|&block| self.e.dominators.dominates(block, self.latch))
            .filter_map(|block| self.exit(block))
            .collect()
    }

    pub(super) fn set_condition(&mut self, exit: Exit, condition: Value) {
        let end = self.e.f.end(exit.block);
        self.e.f.body.set_operand(end, 0, condition);
        self.discarded.push(exit.condition);
    }

    fn decide(&mut self, exit: Exit, is_taken: bool) {
        self.set_condition(exit, Constant::bool(is_taken == exit.leaves_if).into());
        self.e.f.count(DECIDED);
    }

    pub(super) fn decide_exits(&mut self) {
        let mut exits = self.certain_exits();
        if exits.iter().any(|exit| exit.condition == Constant::bool(exit.leaves_if).into()) {
            return self.keep_first_round();
        }
        exits.retain(|exit| exit.condition.as_const().is_none());
        let needs_count = exits.len() > 1 || (self.options.searches_conditions && !exits.is_empty());
        let Some(most) = needs_count.then(|| self.e.symbolic_max_count(self.id)).flatten() else { return };
        let (mut earlier, mut counts) = (List::new(), List::new());
        for exit in exits {
            // An earlier exit that is taken in the last round keeps that round from getting here.
            let misses_last = !earlier.is_empty() && self.e.least_count(&earlier, false) == most;
            let limit = self.e.exit_limit(self.id, exit.block);
            earlier.extend(limit.symbolic_max);
            let Some(count) = limit.exact else {
                if self.options.searches_conditions && !self.decide_parts(exit, most, false) && misses_last {
                    self.decide_parts(exit, most, true);
                }
                continue;
            };
            if self.e.is_zero(count) {
                self.decide(exit, true);
                self.keep_first_round();
                continue;
            }
            let width = self.e.width(most).max(self.e.width(count));
            let [most, count] = [most, count].map(|side| self.e.extend(side, width, false));
            if counts.contains(&count) || (most != count && self.e.holds_on_entry(self.id, Claim(Ult, most, count))) {
                self.decide(exit, false);
            }
            counts.push(count);
        }
    }

    /// Gives the phis of a loop that never goes round their first values.
    fn keep_first_round(&mut self) {
        let mut pending = Vec::new();
        for phi in self.e.f.phi_list(self.header) {
            pending.extend(self.e.f.users(phi));
            let first = self.e.f.incoming_from(phi, self.preheader).expect("the loop is entered");
            self.replace(phi, first);
        }
        while let Some(inst) = pending.pop() {
            if self.contains(inst)
                && !self.e.f[inst].op.is_phi()
                && !self.e.f.is_unused(inst)
                && let Some(value) = crate::simplify::simplify(self.e.f, inst).filter(|&value| self.is_invariant(value))
            {
                pending.extend(self.e.f.users(inst));
                self.replace(inst, value);
            }
        }
    }

    /// Decides the comparisons of an exit without a count, or makes them invariant, for the rounds up to `most`.
    fn decide_parts(&mut self, exit: Exit, most: Expr, misses_last: bool) -> bool {
        let (mut pending, mut tests): (List<Value>, List<Inst>) = (smallvec![exit.condition], List::new());
        while let Some(part) = pending.pop().filter(|_| tests.len() + pending.len() < MAX_PARTS) {
            match (part.as_inst(), self.e.f.logical(part)) {
                _ if !self.e.f.has_one_use(part) => {}
                (_, Some((op, a, b))) if (op == Or) == exit.leaves_if => pending.extend([a, b]),
                (Some(test), _) if matches!(self.e.f[test].op, Op::ICmp(_)) => tests.push(test),
                _ => {}
            }
        }
        // A comparison that ends the loop in the last round makes the others not matter then.
        let ends_loop =
            |test: Inst| self.e.limit_of_condition(self.id, test.into(), exit.leaves_if).symbolic_max == Some(most);
        let mut enders: List<Inst> = tests.iter().copied().filter(|&test| tests.len() > 1 && ends_loop(test)).collect();
        let mut has_changed = false;
        for test in tests {
            let misses_last = misses_last || enders.iter().any(|&other| other != test);
            if let Some(new) = self.decide_part(test, exit, most, misses_last) {
                self.e.f.named_after(new, test, ".first_iter");
                self.replace(test, new);
                enders.retain(|other| *other != test);
                has_changed = true;
            }
        }
        has_changed
    }

    fn decide_part(&mut self, test: Inst, exit: Exit, most: Expr, misses_last: bool) -> Option<Value> {
        let (e, outside) = (&*self.e, self.outside());
        let Shape::ICmp(predicate, a, b) = e.f.shape(test) else { return None };
        let [a, b] = [a, b].map(|side| e.seen_from(e.of(side), Some(self.id)));
        let stays = Claim(if exit.leaves_if { predicate.inverse() } else { predicate }, a, b);
        if let Some(truth) = e.decide_in(exit.block, stays) {
            return Some(Constant::bool(truth != exit.leaves_if).into());
        }
        let (width, wide) = (e.width(a), e.width(most));
        if e.is_pointer(a)
            || (wide > width && !e.holds_in(exit.block, Claim(Ule, most, e.constant(Int::low_bits(wide, width)))))
        {
            return None;
        }
        let mut last = e.resize(most, width, false);
        if misses_last {
            let bounds = e.parts(last, Kind::Extreme(Extreme::UMin)).unwrap_or_else(|| smallvec![last]);
            last = e.extreme(Extreme::UMin, &bounds.into_iter().map(|bound| e.plus(bound, -1)).collect::<List<_>>());
        }
        let claim = e.invariant_form_until(stays, self.id, exit.block, last)?;
        if e.holds_in(exit.block, claim) {
            return Some(Constant::bool(!exit.leaves_if).into());
        } else if !e.can_expand(claim.1, outside) || !e.can_expand(claim.2, outside) {
            return None;
        }
        let [a, b] = [claim.1, claim.2].map(|side| self.expand(side, outside));
        Some(self.e.f.before(outside).icmp(if exit.leaves_if { claim.0.inverse() } else { claim.0 }, a, b))
    }

    /// A loop without effects or results may as well leave in its first round, by the exit that it would come to.
    pub(super) fn predicate_exits(&mut self) {
        let (e, f, outside) = (&*self.e, &*self.e.f, self.outside());
        let Some(total) = e.exact_count(self.id).filter(|&count| e.can_expand(count, outside)) else { return };
        let mut exits = List::new();
        for block in e.loops.exiting_blocks(f, self.id) {
            let exit = self
                .exit(block)
                .filter(|exit| exit.condition.as_const().is_none() && f.phis(exit.target).next().is_none());
            let count = e.exit_limit(self.id, block).exact.filter(|&count| e.can_expand(count, outside));
            let Some(found) = exit.zip(count) else { break };
            exits.push(found);
        }
        // The count of a later exit may be poison if an earlier is taken at once, but then it is not tested.
        if exits.is_empty()
            || e.loops.insts(f, self.id).into_iter().any(|inst| f.has_side_effects(inst))
            || !e.do_inner_cycles_end(self.id)
        {
            return;
        }
        for (exit, count) in exits {
            let condition = if count == total {
                Constant::bool(exit.leaves_if).into()
            } else {
                let [count, total] = [count, total].map(|side| self.expand(side, outside));
                let ty = self.e.f.ty(total);
                let count = self.e.f.before(outside).resize(ZExt, count, ty);
                self.e.f.icmp(if exit.leaves_if { Eq } else { Ne }, count, total)
            };
            self.set_condition(exit, condition);
        }
    }
}
