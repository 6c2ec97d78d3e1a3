//! What allocation has done to a function, for the checker and for debug information. It has no say in the code.

use rustc_hash::FxHashMap;

use super::Spans;
use super::assign::{Extent, Interval};
use super::coalesce::leader;
use super::liveness::Liveness;
use crate::lir::Area;
use crate::mir::{BlockData, Function, Inst, Operand, Reg};

/// Where an instruction of the allocated function comes from, by index in the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Original(u32),
    /// A load or a store of a spill slot.
    Before(u32),
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Reg(Reg),
    Slot(Area),
}

/// The function as it was selected, and what has become of it.
pub struct Trail<T> {
    pub blocks: Vec<BlockData>,
    pub insts: Vec<Inst<T>>,
    pub operands: Vec<Operand>,
    /// By instruction of the allocated function.
    pub steps: Vec<Step>,
    /// The same by each instruction's first operand, which outlasts moving it.
    steps_by_operand: FxHashMap<u32, Step>,
    pub(super) leaders: Vec<Reg>,
    /// By original register: where it is live, unless that is not tracked, and the instructions that write it.
    spans: Vec<Option<Spans>>,
    writes: Vec<Vec<u32>>,
    block_of: Vec<u32>,
    /// By leader: the register of its whole life, or else its slot and the pieces that cache that.
    whole: Vec<Option<Reg>>,
    slots: Vec<Option<Area>>,
    pieces: Vec<Vec<(super::Span, Reg)>>,
}

impl<T: Copy> Trail<T> {
    pub(super) fn start(function: &Function<T>, liveness: &Liveness) -> Trail<T> {
        let count = function.types.len();
        let mut writes = vec![Vec::new(); count];
        for (index, inst) in (0..).zip(&function.insts) {
            for operand in function.operands_of(inst) {
                if let Operand::Reg { reg, role, .. } = *operand
                    && role.writes()
                {
                    writes[reg.index()].push(index);
                }
            }
        }
        let tracked = |(spans, &untracked): (&Spans, &bool)| if untracked { None } else { Some(spans.clone()) };
        Trail {
            blocks: function.blocks.clone(),
            insts: function.insts.clone(),
            operands: function.operands.clone(),
            steps: Vec::new(),
            steps_by_operand: FxHashMap::default(),
            leaders: (0..count as u32).map(Reg).collect(),
            spans: liveness.spans.iter().zip(&liveness.untracked).map(tracked).collect(),
            writes,
            block_of: liveness.block_of.clone(),
            whole: vec![None; count],
            slots: Vec::new(),
            pieces: vec![Vec::new(); count],
        }
    }

    pub(super) fn note_homes(&mut self, intervals: &[Interval], slots: &[Option<Area>]) {
        for number in 0..self.leaders.len() {
            self.leaders[number] = leader(&mut self.leaders, Reg(number as u32));
        }
        self.slots = slots.to_vec();
        for interval in intervals {
            let (source, Some(reg)) = (interval.source.index(), interval.assigned) else { continue };
            if interval.extent == Extent::Whole {
                self.whole[source] = Some(reg);
            } else {
                self.pieces[source].extend(interval.spans.iter().map(|&span| (span, reg)));
            }
        }
        for pieces in &mut self.pieces {
            pieces.sort_unstable();
        }
    }

    pub(super) fn note_step(&mut self, inst: &Inst<T>, step: Step) {
        self.steps.push(step);
        if inst.count > 0 {
            self.steps_by_operand.insert(inst.first, step);
        }
    }

    /// The step of an instruction, unless it has been made since allocation.
    pub fn step_of(&self, inst: &Inst<T>) -> Option<Step> {
        self.steps_by_operand.get(&inst.first).copied().filter(|_| inst.count > 0)
    }

    /// Where the value of an original register is when a step starts, if it is sure to be somewhere. With `throughout`,
    /// it must stay there until the step ends. A parameter of a block is the one that the block was entered with.
    pub fn home(&self, reg: Reg, is_parameter: bool, step: Step, throughout: bool) -> Option<Home> {
        let (Step::Original(index) | Step::Before(index)) = step;
        let (block, writes) = (&self.blocks[self.block_of[index as usize] as usize].insts, &self.writes[reg.index()]);
        let next_write = writes.partition_point(|&write| write < index);
        // A register holds steps of a computation before its last write, and a parameter's holds the next one after its first.
        let nearest = if is_parameter { next_write.checked_sub(1) } else { Some(next_write) };
        if writes.is_empty() || nearest.and_then(|at| writes.get(at)).is_some_and(|write| block.contains(write)) {
            return None;
        }
        let positions = 2 * index..2 * index + 1 + u32::from(throughout);
        let covers = |span: &super::Span| span.start <= positions.start && positions.end <= span.end;
        if let Some(spans) = &self.spans[reg.index()]
            && !spans.get(spans.partition_point(|span| span.end <= positions.start)).is_some_and(covers)
        {
            return None;
        }
        let leader = self.leaders[reg.index()].index();
        if let Some(reg) = self.whole[leader] {
            return Some(Home::Reg(reg));
        }
        if step != Step::Original(index) {
            return None;
        }
        let pieces = &self.pieces[leader];
        match pieces.get(pieces.partition_point(|piece| piece.0.end <= positions.start)) {
            Some((span, reg)) if covers(span) => Some(Home::Reg(*reg)),
            // The slot catches up only after the last write of a piece.
            Some((span, _)) if span.start <= positions.start => None,
            _ => self.slots[leader].map(Home::Slot),
        }
    }
}
