//! The allocator's main loop, and the rewriting of the code once every interval has its place.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::liveness::Liveness;
use super::trail::Step;
use super::{Registers, Spans, Trail};
use crate::error::{Error, Result};
use crate::lir::{Area, Ty};
use crate::mir::{Address, Base, Function, Opcode, Operand, Reg, RegSet, Role, read, write};
use crate::sharing::Sharing;

/// Added to an interval's length when weighing it, so that the number of uses decides between short ones.
const LENGTH_BIAS: f32 = 40.0;
/// An interval that has lost its register this often takes only a free one.
const MAX_EVICTIONS: u8 = 2;
const MAX_VICTIMS: usize = 12;
/// Finding a register takes time in proportion to an interval's length. So the lengths of all but short intervals are
/// charged to a budget, which only thousands of values that are live at once can use up. Then long ones are split
/// without a search.
const SHORT: u32 = 128;
const BUDGET_PER_INST: usize = 100;
const MIN_BUDGET: usize = 1 << 20;

/// One appearance of a virtual register.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub inst: u32,
    pub operand: u32,
    /// Which of the operand's registers it is.
    pub nth: u8,
    pub role: Role,
}

/// How much of a virtual register's life an interval covers. Each kind splits into later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Whole,
    /// An inner loop. If the value is live on entry, it is loaded before this instruction.
    Loop(Option<u32>),
    /// Instructions of one block with no call between them.
    Run,
    Single,
}

/// Something that wants one register.
pub(super) struct Interval {
    pub source: Reg,
    pub extent: Extent,
    pub spans: Spans,
    pub mentions: Range<usize>,
    pub weight: f32,
    pub assigned: Option<Reg>,
    pub evictions: u8,
    /// It must have one of [`Registers::bytes`].
    pub is_byte: bool,
}

fn length(spans: &Spans) -> u32 {
    spans.iter().map(|span| span.end - span.start).sum()
}

/// What an interval's uses are divided by. A spilled value stays spilled everywhere, so with the length itself, any
/// cold value of one case would evict the variables of a whole interpreter. The fourth root ran real programs fastest.
fn length_penalty(spans: &Spans) -> f32 {
    (length(spans) as f32 + LENGTH_BIAS).sqrt().sqrt()
}

/// The state of one allocation.
pub(super) struct Allocator<'a, T> {
    pub function: &'a mut Function<T>,
    pub registers: &'a Registers,
    pub liveness: Liveness,
    /// Grouped by register, and in program order within each group.
    pub mentions: Vec<Mention>,
    pub intervals: Vec<Interval>,
    queue: BinaryHeap<(u64, u32)>,
    pub slots: Vec<Option<Area>>,
    pub shares_slots: bool,
    pub sharing: Sharing,
    /// Each slot that `sharing` knows, with its size.
    pub shared_slots: Vec<(Area, u64)>,
    /// For each instruction, the number of calls before it.
    pub calls_before: Vec<u32>,
}

impl<'a, T: Copy + Eq> Allocator<'a, T> {
    pub fn new(
        function: &'a mut Function<T>,
        registers: &'a Registers,
        liveness: Liveness,
        shares_slots: bool,
    ) -> Self {
        let mut calls = 0;
        let calls_before = function.insts.iter().map(|inst| {
            calls += u32::from(inst.opcode == Opcode::Call);
            calls - u32::from(inst.opcode == Opcode::Call)
        });
        Allocator {
            calls_before: calls_before.collect(),
            slots: vec![None; function.types.len()],
            shares_slots,
            sharing: Sharing::default(),
            shared_slots: Vec::new(),
            mentions: Vec::new(),
            intervals: Vec::new(),
            queue: BinaryHeap::new(),
            function,
            registers,
            liveness,
        }
    }

    pub fn run(mut self, mut trail: Option<&mut Trail<T>>) -> Result<RegSet> {
        let starts = self.collect_mentions();
        for (number, bounds) in starts.windows(2).enumerate().filter(|(_, bounds)| bounds[0] < bounds[1]) {
            let (source, mentions) = (Reg(number as u32), bounds[0] as usize..bounds[1] as usize);
            if self.liveness.untracked[number] {
                self.split_into_runs(source, mentions);
            } else {
                let spans = std::mem::take(&mut self.liveness.spans[number]);
                self.enqueue(source, Extent::Whole, spans, mentions);
            }
        }
        let mut budget = MIN_BUDGET + BUDGET_PER_INST * self.function.insts.len();
        while let Some((_, id)) = self.queue.pop() {
            let length = length(&self.intervals[id as usize].spans);
            budget = budget.saturating_sub(if length > SHORT { length as usize } else { 0 });
            if budget == 0 && length > SHORT {
                self.split(id);
            } else if let Some(reg) = self.free_register(id).or_else(|| self.evict_for(id)) {
                let interval = &self.intervals[id as usize];
                self.liveness.occupancy.take(reg, &interval.spans, id);
                self.place(id, Some(reg));
            } else if self.intervals[id as usize].extent == Extent::Single {
                let inst = self.mentions[self.intervals[id as usize].mentions.start].inst;
                let is_near_asm = !self.function.tables.asms.is_empty();
                assert!(is_near_asm, "instruction {inst} was selected with more operands than there are registers");
                return Err(Error::new("inline assembly needs more registers than there are"));
            } else {
                self.split(id);
            }
        }
        if let Some(trail) = trail.as_deref_mut() {
            trail.note_homes(&self.intervals, &self.slots);
        }
        Ok(self.insert_spill_code(trail))
    }

    /// Sorts the mentions by counting, and returns where each register's group starts.
    fn collect_mentions(&mut self) -> Vec<u32> {
        let mut found = Vec::with_capacity(self.function.operands.len());
        let mut starts = vec![0u32; self.function.types.len() + 2];
        for (index, inst) in self.function.insts.iter().enumerate() {
            for operand in inst.operands() {
                let mut nth = 0;
                self.function.operands[operand].each_reg(|reg, role| {
                    if !reg.is_physical() {
                        found.push((*reg, Mention { inst: index as u32, operand: operand as u32, nth, role }));
                        starts[reg.index() + 2] += 1;
                    }
                    nth += 1;
                });
            }
        }
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        self.mentions = found.iter().map(|found| found.1).collect();
        for (reg, mention) in found {
            self.mentions[starts[reg.index() + 1] as usize] = mention;
            starts[reg.index() + 1] += 1;
        }
        starts.pop();
        starts
    }

    pub fn frequency(&self, inst: u32) -> f32 {
        self.function.blocks[self.liveness.block_of[inst as usize] as usize].frequency
    }

    pub fn enqueue(&mut self, source: Reg, extent: Extent, spans: Spans, mentions: Range<usize>) {
        let cost =
            |mention: &Mention| self.frequency(mention.inst) * if mention.role == Role::Modify { 2.0 } else { 1.0 };

        let weight = match extent {
            Extent::Single => f32::INFINITY,
            _ => self.mentions[mentions.clone()].iter().map(cost).sum::<f32>() / length_penalty(&spans),
        };
        let names_byte = |mention: &Mention| {
            matches!(self.function.operands[mention.operand as usize], Operand::Reg { ty: Ty::I8, .. })
        };
        let is_byte = self.registers.bytes.is_some() && self.mentions[mentions.clone()].iter().any(names_byte);
        self.intervals.push(Interval {
            source,
            extent,
            spans,
            mentions,
            weight,
            assigned: None,
            evictions: 0,
            is_byte,
        });
        self.requeue(self.intervals.len() as u32 - 1);
    }

    /// Intervals that cross blocks go first, longest first. The rest go in program order, which packs a block best.
    fn requeue(&mut self, id: u32) {
        let interval = &self.intervals[id as usize];
        let (start, end) = (interval.spans[0].start, interval.spans[interval.spans.len() - 1].end);
        let block = |position: u32| self.liveness.block_of[position as usize / 2];
        let priority =
            if block(start) == block(end - 1) { u64::from(!start) } else { 1 << 32 | u64::from(end - start) };
        self.queue.push((u64::from(interval.extent == Extent::Whole) << 33 | priority, id));
    }

    fn candidates(&self, interval: &Interval) -> &'a [Reg] {
        match &self.registers.bytes {
            Some(bytes) if interval.is_byte => bytes,
            _ if self.function.types[interval.source.index()].is_int() => &self.registers.ints,
            _ => &self.registers.floats,
        }
    }

    /// Prefers the register at the other end of the interval's hottest copy.
    fn free_register(&self, id: u32) -> Option<Reg> {
        let interval = &self.intervals[id as usize];
        let candidates = self.candidates(interval);
        let is_free = |reg: Reg| self.liveness.occupancy.is_free(reg, &interval.spans);
        let (mut best, mut refused) = (None, RegSet::default());
        for mention in &self.mentions[interval.mentions.clone()] {
            let inst = &self.function.insts[mention.inst as usize];
            if inst.opcode == Opcode::Copy
                && let Some(other) = self.function.operands[(2 * inst.first + 1 - mention.operand) as usize].reg()
                && candidates.contains(&other)
                && !refused.contains(other)
                && best.is_none_or(|(_, frequency)| self.frequency(mention.inst) > frequency)
            {
                if is_free(other) {
                    best = Some((other, self.frequency(mention.inst)));
                } else {
                    refused.insert(other);
                }
            }
        }
        best.map(|(reg, _)| reg).or_else(|| candidates.iter().copied().find(|&reg| is_free(reg)))
    }

    /// Frees the register whose heaviest occupant is lightest, if all of them are lighter than this interval.
    fn evict_for(&mut self, id: u32) -> Option<Reg> {
        let interval = &self.intervals[id as usize];
        if interval.evictions >= MAX_EVICTIONS {
            return None;
        }
        let (mut limit, mut best) = (interval.weight, None);
        for &reg in self.candidates(interval) {
            let (mut victims, mut heaviest) = (smallvec::SmallVec::<[u32; MAX_VICTIMS]>::new(), 0f32);
            let movable = self.liveness.occupancy.each_conflict(reg, &interval.spans, |victim| {
                if !victims.contains(&victim) {
                    victims.push(victim);
                }
                heaviest = heaviest.max(self.intervals[victim as usize].weight);
                heaviest < limit && victims.len() < MAX_VICTIMS
            });
            if movable {
                (limit, best) = (heaviest, Some((reg, victims)));
            }
        }
        let (reg, victims) = best?;
        for victim in victims {
            self.liveness.occupancy.release(reg, &self.intervals[victim as usize].spans);
            self.intervals[victim as usize].evictions += 1;
            self.place(victim, None);
            self.requeue(victim);
        }
        Some(reg)
    }

    /// Writes the choice into the operands at once, where the hints of other intervals can see it.
    fn place(&mut self, id: u32, assigned: Option<Reg>) {
        let interval = &mut self.intervals[id as usize];
        interval.assigned = assigned;
        for mention in &self.mentions[interval.mentions.clone()] {
            let mut nth = 0;
            self.function.operands[mention.operand as usize].each_reg(|reg, _| {
                if nth == mention.nth {
                    *reg = assigned.unwrap_or(interval.source);
                }
                nth += 1;
            });
        }
    }

    /// Adds the loads and stores of the pieces, and drops `Nop`s and copies that do nothing.
    fn insert_spill_code(mut self, mut trail: Option<&mut Trail<T>>) -> RegSet {
        let mut written = self.liveness.written;
        // Keyed by position: a load goes before instruction `key / 2` if the key is even, a store after it if odd.
        let mut edits = Vec::new();
        for interval in std::mem::take(&mut self.intervals) {
            let Some(reg) = interval.assigned else { continue };
            written.insert(reg);
            if interval.extent == Extent::Whole {
                continue;
            }
            let slot = Operand::Mem(Address::new(Base::Stack(self.slot(interval.source)), 0));
            let ty = self.function.types[interval.source.index()];
            let mentions = &self.mentions[interval.mentions];
            let mut at_first = mentions.iter().take_while(|mention| mention.inst == mentions[0].inst);
            let load = match interval.extent {
                Extent::Loop(entry) => entry,
                _ => at_first.any(|mention| mention.role.reads()).then_some(mentions[0].inst),
            };
            if let Some(inst) = load {
                let origin = self.function.insts[inst as usize].origin;
                edits.push((2 * inst, self.function.inst(Opcode::Copy, ty, &[write(reg, ty), slot], origin)));
            }
            let block = |mention: &Mention| self.liveness.block_of[mention.inst as usize];
            for in_block in mentions.chunk_by(|a, b| block(a) == block(b)) {
                if let Some(last) = in_block.iter().rfind(|mention| mention.role.writes()) {
                    let origin = self.function.insts[last.inst as usize].origin;
                    edits.push((
                        2 * last.inst + 1,
                        self.function.inst(Opcode::Copy, ty, &[slot, read(reg, ty)], origin),
                    ));
                }
            }
        }
        edits.sort_by_key(|edit| edit.0);

        let function = self.function;
        let mut insts = Vec::with_capacity(function.insts.len() + edits.len());
        let mut edits = edits.into_iter().peekable();
        let mut keep = |insts: &mut Vec<_>, inst, step| {
            insts.push(inst);
            if let Some(trail) = &mut trail {
                trail.note_step(&inst, step);
            }
        };
        for block in &mut function.blocks {
            let start = insts.len() as u32;
            for index in block.insts.clone() {
                while let Some((_, edit)) = edits.next_if(|edit| edit.0 <= 2 * index) {
                    keep(&mut insts, edit, Step::Before(index));
                }
                let inst = function.insts[index as usize];
                match (inst.opcode, &function.operands[inst.operands()]) {
                    (Opcode::Nop, _) => {}
                    (Opcode::Copy, [to, from]) if to.reg() == from.reg() => {}
                    _ => keep(&mut insts, inst, Step::Original(index)),
                }
            }
            block.insts = start..insts.len() as u32;
        }
        function.insts = insts;
        written
    }
}
