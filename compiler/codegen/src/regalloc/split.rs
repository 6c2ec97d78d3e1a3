//! Breaks an interval that found no register into smaller pieces, each a cache of the value's stack slot.

use std::ops::Range;

use smallvec::smallvec;

use super::assign::{Allocator, Extent, Mention};
use super::liveness::normalise;
use super::{Span, Spans};
use crate::lir::{Area, LeafLoop, Slot};
use crate::mir::{Address, Base, Opcode, Operand, Reg, Role};

impl<T: Copy + Eq> Allocator<'_, T> {
    fn new_slot(&mut self, size: u64) -> Area {
        self.function.tables.slots.push(Slot { size, align: size.min(self.function.tables.slot_align) });
        Area::Slot(self.function.tables.slots.len() as u32 - 1)
    }

    /// The slot of a register. Unless it has been given a shared one, that is its own.
    pub(super) fn slot(&mut self, source: Reg) -> Area {
        let size = self.function.types[source.index()].bytes().into();
        let slot = self.slots[source.index()].unwrap_or_else(|| self.new_slot(size));
        *self.slots[source.index()].insert(slot)
    }

    /// Gives a register a slot that no other needs during its life.
    fn share_slot(&mut self, source: Reg, life: &[Span]) {
        let size = u64::from(self.function.types[source.index()].bytes());
        let spans = Vec::from_iter(life.iter().map(|span| span.start..span.end));
        let number = self.sharing.take(&spans, |number| self.shared_slots[number].1 >= size);
        if number == self.shared_slots.len() {
            let slot = self.new_slot(size);
            self.shared_slots.push((slot, size));
        }
        self.slots[source.index()] = Some(self.shared_slots[number].0);
    }

    pub(super) fn split(&mut self, id: u32) {
        let interval = &mut self.intervals[id as usize];
        let (source, mentions, spans) =
            (interval.source, interval.mentions.clone(), std::mem::take(&mut interval.spans));
        match interval.extent {
            Extent::Whole => {
                if self.shares_slots {
                    self.share_slot(source, &spans);
                }
                for group in self.groups(mentions, |this, a, b| this.leaf_loop(a) == this.leaf_loop(b)) {
                    match self.leaf_loop(self.mentions[group.start].inst) {
                        Some(leaf) => self.enqueue_loop(source, leaf, &spans, group),
                        None => self.split_into_runs(source, group),
                    }
                }
            }
            Extent::Loop(_) => self.split_into_runs(source, mentions),
            Extent::Run | Extent::Single => {
                self.groups(mentions, |_, a, b| a == b).into_iter().for_each(|group| self.enqueue_run(source, group));
            }
        }
    }

    pub(super) fn split_into_runs(&mut self, source: Reg, mentions: Range<usize>) {
        let together = |this: &Self, a: u32, b: u32| {
            let (a, b) = (a as usize, b as usize);
            this.liveness.block_of[a] == this.liveness.block_of[b] && this.calls_before[a] == this.calls_before[b]
        };
        self.groups(mentions, together).into_iter().for_each(|group| self.enqueue_run(source, group));
    }

    /// Cuts a range of mentions wherever two neighbouring instructions do not belong together.
    fn groups(&self, mentions: Range<usize>, together: impl Fn(&Self, u32, u32) -> bool) -> Vec<Range<usize>> {
        let mut start = mentions.start;
        let chunks = self.mentions[mentions].chunk_by(|a, b| together(self, a.inst, b.inst));
        let range = |chunk: &[Mention]| {
            start += chunk.len();
            start - chunk.len()..start
        };
        chunks.map(range).collect()
    }

    fn leaf_loop(&self, inst: u32) -> Option<LeafLoop> {
        self.function.blocks[self.liveness.block_of[inst as usize] as usize].leaf_loop
    }

    fn enqueue_loop(&mut self, source: Reg, leaf: LeafLoop, whole: &[Span], mentions: Range<usize>) {
        let insts = |place: u32| &self.function.blocks[place as usize].insts;
        let (start, end) = (2 * insts(leaf.first).start, 2 * insts(leaf.last).end);
        let from = |position: u32| &whole[whole.partition_point(|span| span.end <= position)..];
        let inside = from(start).iter().take_while(|span| span.start < end);
        let mut spans: Spans =
            inside.map(|span| Span { start: span.start.max(start), end: span.end.min(end) }).collect();
        let entry = insts(leaf.entered_from).end - 1;
        let live_on_entry = from(2 * entry + 1).first().is_some_and(|span| span.start <= 2 * entry + 1);
        if live_on_entry {
            spans.push(Span { start: 2 * entry, end: 2 * entry + 2 });
            normalise(&mut spans);
        }
        self.enqueue(source, Extent::Loop(live_on_entry.then_some(entry)), spans, mentions);
    }

    fn enqueue_run(&mut self, source: Reg, range: Range<usize>) {
        let mentions = &self.mentions[range.clone()];
        let (first, last) = (mentions[0], mentions[mentions.len() - 1]);
        let start = mentions.iter().map(|mention| 2 * mention.inst + u32::from(mention.role == Role::Write)).min();
        let end = mentions.iter().map(|mention| 2 * mention.inst + 1 + u32::from(mention.role.writes())).max();
        let span = Span { start: start.expect("a run has a mention"), end: end.expect("a run has a mention") };
        if mentions.len() > 1 || !self.use_slot_directly(source, first) {
            let extent = if first.inst == last.inst { Extent::Single } else { Extent::Run };
            self.enqueue(source, extent, smallvec![span], range);
        }
    }

    /// Puts the slot in place of the register, if the instruction can take it.
    fn use_slot_directly(&mut self, source: Reg, mention: Mention) -> bool {
        let inst = self.function.insts[mention.inst as usize];
        let stored = self.function.types[source.index()];
        let Operand::Reg { role, ty, or_slot, .. } = self.function.operands[mention.operand as usize] else {
            return false;
        };
        let fits = if role.writes() { ty.bytes() == stored.bytes() } else { ty.bytes() <= stored.bytes() };
        // An instruction that takes a vector from memory wants it aligned.
        let fits = fits && (stored.bytes() < 16 || self.function.tables.slot_align >= 16);
        let has_memory = self.function.operands_of(&inst).iter().any(|operand| matches!(operand, Operand::Mem(_)));
        if has_memory || !(inst.opcode == Opcode::Copy || or_slot && fits) {
            return false;
        }
        if inst.opcode == Opcode::Copy {
            self.function.insts[mention.inst as usize].ty = stored;
        }
        self.function.operands[mention.operand as usize] =
            Operand::Mem(Address::new(Base::Stack(self.slot(source)), 0));
        true
    }
}
