//! Moves what does not change in a loop to its preheader.

use super::Motion;
use crate::analysis::alias::Location;
use crate::prelude::*;

const HOISTED: Stat = Stat("licm", "Number of instructions hoisted out of loop");

/// How sure the first round is to get to an instruction.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    Perhaps,
    Certain,
    /// Certain, and with no effect before it.
    First,
}

impl Motion<'_> {
    /// Returns the accesses that stay, and that run whenever the loop is entered.
    pub(super) fn hoist(&self, f: &mut Func) -> List<Inst> {
        let ways_out =
            self.loops.exiting_blocks(f, self.id).into_iter().chain(self.loops.header_predecessors(f, self.id, true));
        let last = ways_out.reduce(|a, b| self.dominators.common_dominator(a, b).unwrap_or(a));
        let (mut reach, mut certain) = (Reach::First, List::new());
        for &block in &self.loops.all[self.id].blocks {
            let is_passed = last.is_some_and(|last| self.dominators.dominates(block, last));
            let mut next = f.first_inst(block).filter(|_| reach > Reach::Perhaps || self.owns(block));
            while let Some(inst) = next {
                next = f.next_inst(inst);
                let own_reach = if is_passed { reach } else { Reach::Perhaps };
                if (self.owns(block) && self.hoist_one(f, inst, own_reach)) || reach == Reach::Perhaps {
                    continue;
                }
                if is_passed && f[inst].op.access().is_some() {
                    certain.push(inst);
                }
                // An inner loop might never end. Under `mustprogress`, one that waits on something still may.
                let may_hang = || self.loops.innermost(block) != Some(self.id) && may_wait(f, inst);
                if !f.always_continues(inst) || may_hang() {
                    reach = Reach::Perhaps;
                } else if f.may_write(inst) {
                    reach = Reach::Certain;
                }
            }
            if self.loops.innermost(block) != Some(self.id) && !f.is_marked(AttrKind::MustProgress) {
                reach = Reach::Perhaps;
            }
        }
        certain
    }

    /// Returns whether the instruction has left the loop.
    fn hoist_one(&self, f: &mut Func, inst: Inst, reach: Reach) -> bool {
        if !f.operands(inst).iter().all(|&operand| self.is_invariant(f, operand)) {
            return self.options.speculates && self.regroup(f, inst);
        }
        // What may not come back must not overtake an effect.
        let needed = if f.always_continues(inst) { Reach::Certain } else { Reach::First };
        let may_move = match f.intrinsic(inst) {
            Some(Intrinsic::Assume) => reach >= Reach::Certain && f.bundle_inputs(inst).is_empty(),
            Some(Intrinsic::Guard) => {
                reach == Reach::First && self.all_accesses(f, |other| other == inst || !f.may_write(other))
            }
            Some(Intrinsic::InvariantStart) => {
                let leaves_alone = |other| {
                    !f.may_write(other)
                        || self.aliases.effect_on(f, other, &Location::of_argument(f, inst, 1)).is_empty()
                };
                reach >= Reach::Certain
                    && f.is_unused(inst)
                    && self.all_accesses(f, |other| other == inst || leaves_alone(other))
            }
            _ if reach >= needed => self.is_stable(f, inst) || self.is_repeated_write(f, inst),
            _ => {
                self.options.speculates
                    && (f.is_speculatable(inst) || self.can_load_early(f, inst))
                    && self.is_stable(f, inst)
            }
        };
        if may_move {
            f.body.place(inst, Position::Before(f.end(self.preheader)));
            self.brief_scopes.leave(f, inst);
            if reach < needed {
                f.prepare_to_speculate(inst);
            }
            f.count(HOISTED);
        }
        may_move
    }

    /// Whether a load is safe in the preheader, by what is known there of a pointer that may be null.
    fn can_load_early(&self, f: &Func, inst: Inst) -> bool {
        let Op::Load(access) = f[inst].op else { return false };
        let pointer = f.operand(inst, 0);
        let (base, offset, _) = f.strip_offsets(pointer);
        let bytes = f.value_number(base, AttrKind::DereferenceableOrNull, MdKind::DEREFERENCEABLE_OR_NULL);
        let (Some(bytes), Ok(offset), Some(size)) = (bytes, u64::try_from(offset), f.fixed_size(f[inst].ty)) else {
            return false;
        };
        let is_checked = [AttrKind::SanitizeAddress, AttrKind::SanitizeThread, AttrKind::SanitizeHwAddress]
            .iter()
            .any(|&kind| f.is_marked(kind));
        offset.saturating_add(size) <= bytes
            && !is_checked
            && f.known_align(pointer) >= access.align
            && f.at(f.end(self.preheader)).is_non_zero(base)
    }

    /// Whether an instruction writes the same in each round, to memory that nothing else in the loop touches.
    fn is_repeated_write(&self, f: &Func, inst: Inst) -> bool {
        match f[inst].op {
            Op::Store(access) if is_unordered(access) => self.location(f, inst).is_some_and(|location| {
                self.all_accesses(f, |other| other == inst || self.aliases.effect_on(f, other, &location).is_empty())
            }),
            Op::Call(_)
                if f.memory_effect(inst) == ModRef::WRITE && !f.may_throw(inst) && f.is_mergeable_call(inst) =>
            {
                let is_apart = |other| self.aliases.effect_on_call(f, other, inst).is_empty();
                f.intrinsic(inst).is_none()
                    && !f.is_pointer(inst)
                    && !self.brief_scopes.are_on(f, inst)
                    && self.all_accesses(f, |other| other == inst || is_apart(other))
            }
            _ => false,
        }
    }
}

/// Whether an instruction may be a volatile or atomic operation, which counts as progress.
fn may_wait(f: &Func, inst: Inst) -> bool {
    match f[inst].op.access() {
        Some(access) => !access.is_plain(),
        None => f.may_write(inst) && !f.call_has(inst, AttrKind::NoSync) && f.intrinsic(inst).is_none(),
    }
}
