//! Where each register is live.

use super::occupancy::Occupancy;
use super::{Span, Spans};
use crate::mir::{Function, Operand, Reg, RegSet, Role};

/// The edges that the analysis may follow, per instruction. Past that, long-lived values simply stay in memory, which
/// keeps the time linear when thousands of values cross thousands of blocks.
const VISITS_PER_INST: usize = 48;

/// The result of the analysis.
pub struct Liveness {
    /// By register number.
    pub spans: Vec<Spans>,
    /// Registers whose spans are not known, and which therefore live in a slot.
    pub untracked: Vec<bool>,
    /// Holds the positions at which the code itself claims physical registers.
    pub occupancy: Occupancy,
    pub written: RegSet,
    /// The place in the layout of each instruction's block.
    pub block_of: Vec<u32>,
}

impl Liveness {
    pub fn new<T>(function: &Function<T>, across_blocks: bool) -> Liveness {
        let mut liveness = Liveness {
            spans: vec![Spans::new(); function.types.len()],
            untracked: vec![false; function.types.len()],
            occupancy: Occupancy::new(2 * function.insts.len()),
            written: RegSet::default(),
            block_of: Vec::with_capacity(function.insts.len()),
        };
        let mut exposed = liveness.scan_blocks(function);
        if across_blocks {
            exposed.sort_unstable();
            liveness.extend_across_blocks(function, &exposed);
        } else {
            exposed.iter().for_each(|(reg, _)| liveness.untracked[reg.index()] = true);
        }
        liveness
    }

    /// Finds the spans within each block, and returns the virtual registers that each block reads before writing.
    fn scan_blocks<T>(&mut self, function: &Function<T>) -> Vec<(Reg, u32)> {
        let mut exposed = Vec::new();
        for (place, block) in function.blocks.iter().enumerate() {
            let start = 2 * block.insts.start;
            // Where each physical register's current value was last claimed up to.
            let mut claimed = [start; Reg::PHYSICAL as usize];
            for index in block.insts.clone() {
                self.block_of.push(place as u32);
                let (at, operands) = (2 * index, function.operands_of(&function.insts[index as usize]));
                let mut reads = |reg: Reg| {
                    if reg.is_physical() {
                        return self.occupancy.reserve(reg, Span { start: claimed[reg.index()].min(at), end: at + 1 });
                    }
                    match self.spans[reg.index()].last_mut() {
                        Some(span) if span.start >= start => span.end = at + 1,
                        _ => {
                            self.spans[reg.index()].push(Span { start, end: at + 1 });
                            exposed.push((reg, place as u32));
                        }
                    }
                };
                for &(mut operand) in operands {
                    match operand {
                        Operand::Reads(set) => set.iter().for_each(&mut reads),
                        _ => operand.each_reg(|reg, role| {
                            if role.reads() {
                                reads(*reg);
                            }
                        }),
                    }
                }
                for &operand in operands {
                    let (set, from) = match operand {
                        Operand::Reg { role: Role::Read, .. } => continue,
                        Operand::Reg { reg, role, .. } if !reg.is_physical() => {
                            self.define(reg, role, at);
                            continue;
                        }
                        Operand::Reg { reg, role, .. } => {
                            (RegSet::of(&[reg]), at + u32::from(role != Role::EarlyWrite))
                        }
                        Operand::Writes(set) => (set, at + 1),
                        Operand::Scratch(set) => (set, at),
                        _ => continue,
                    };
                    self.written.0 |= set.0;
                    for reg in set.iter() {
                        self.occupancy.reserve(reg, Span { start: from, end: at + 2 });
                        claimed[reg.index()] = at + 2;
                    }
                }
            }
        }
        exposed
    }

    fn define(&mut self, reg: Reg, role: Role, at: u32) {
        let spans = &mut self.spans[reg.index()];
        let start = at + u32::from(role != Role::EarlyWrite);
        match spans.last_mut() {
            Some(span) if role == Role::Modify || span.end > start => span.end = at + 2,
            _ => spans.push(Span { start, end: at + 2 }),
        }
    }

    /// Walks back from each exposed read until it meets the blocks that mention the register.
    fn extend_across_blocks<T>(&mut self, function: &Function<T>, exposed: &[(Reg, u32)]) {
        let blocks = &function.blocks;
        let mut predecessors = vec![smallvec::SmallVec::<[u32; 2]>::new(); blocks.len()];
        for (place, block) in blocks.iter().enumerate() {
            block.successors.iter().for_each(|&next| predecessors[next as usize].push(place as u32));
        }
        let mut budget = VISITS_PER_INST * function.insts.len() + 100_000;
        // Stamped with the register under way, so that they never need clearing.
        let (mut live_out, mut last_span) = (vec![Reg(0); blocks.len()], vec![(Reg(0), 0); blocks.len()]);
        let mut work = Vec::new();
        for reads in exposed.chunk_by(|a, b| a.0 == b.0) {
            let reg = reads[0].0;
            let spans = &mut self.spans[reg.index()];
            for (index, span) in spans.iter().enumerate() {
                last_span[self.block_of[span.start as usize / 2] as usize] = (reg, index);
            }
            work.extend(reads.iter().map(|read| read.1));
            let mut allowance = budget.max(VISITS_PER_INST);
            while let Some(place) = work.pop() {
                let cost = predecessors[place as usize].len();
                if allowance < cost {
                    self.untracked[reg.index()] = true;
                    work.clear();
                    break;
                }
                (allowance, budget) = (allowance - cost, budget.saturating_sub(cost));
                for &from in &predecessors[place as usize] {
                    if std::mem::replace(&mut live_out[from as usize], reg) == reg {
                        continue;
                    }
                    let insts = &blocks[from as usize].insts;
                    match last_span[from as usize] {
                        (stamp, index) if stamp == reg => spans[index].end = 2 * insts.end,
                        _ => {
                            spans.push(Span { start: 2 * insts.start, end: 2 * insts.end });
                            work.push(from);
                        }
                    }
                }
            }
            normalise(spans);
        }
    }
}

/// Sorts spans and joins those that touch.
pub fn normalise(spans: &mut Spans) {
    spans.sort();
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}
