//! Merges the two registers of a copy when they are never live at once, hottest copies first.

use super::Span;
use super::liveness::{Liveness, normalise};
use crate::mir::{Function, Opcode, Reg};

/// Merging costs as much as both registers have spans. Past this many that is charged to a budget, which keeps the
/// total linear and still lets the variables of an interpreter's loop merge across its thousands of blocks.
const FEW_SPANS: usize = 400;
const BUDGET_PER_INST: usize = 400;

/// Renames merged registers to one of them, and turns the copies between them into `Nop`s. Returns the way from
/// each register to its new name, which [`leader`] follows.
pub fn coalesce<T: Copy + Eq>(function: &mut Function<T>, liveness: &mut Liveness) -> Vec<Reg> {
    let mut copies = Vec::new();
    for block in &function.blocks {
        for index in block.insts.clone() {
            let inst = &function.insts[index as usize];
            if let (Opcode::Copy, [to, from]) = (inst.opcode, function.operands_of(inst))
                && let (Some(to), Some(from)) = (to.reg(), from.reg())
                && [to, from].iter().all(|reg| !reg.is_physical() && !liveness.untracked[reg.index()])
            {
                copies.push((block.frequency, index, to, from));
            }
        }
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut leaders: Vec<Reg> = (0..function.types.len() as u32).map(Reg).collect();
    let mut budget = BUDGET_PER_INST * function.insts.len();
    for (_, index, to, from) in copies {
        let (kept, merged) = (leader(&mut leaders, to), leader(&mut leaders, from));
        if kept != merged {
            let (a, b) = (&liveness.spans[kept.index()], &liveness.spans[merged.index()]);
            let cost = a.len() + b.len();
            if cost > FEW_SPANS {
                let Some(rest) = budget.checked_sub(cost) else { continue };
                budget = rest;
            }
            if overlap(a, b) {
                continue;
            }
            let spans = std::mem::take(&mut liveness.spans[merged.index()]);
            liveness.spans[kept.index()].extend_from_slice(&spans);
            normalise(&mut liveness.spans[kept.index()]);
            leaders[merged.index()] = kept;
            if function.types[merged.index()].bytes() > function.types[kept.index()].bytes() {
                function.types[kept.index()] = function.types[merged.index()];
            }
        }
        let inst = &mut function.insts[index as usize];
        (inst.opcode, inst.count) = (Opcode::Nop, 0);
    }
    for operand in &mut function.operands {
        operand.each_reg(|reg, _| *reg = leader(&mut leaders, *reg));
    }
    leaders
}

pub fn leader(leaders: &mut [Reg], mut reg: Reg) -> Reg {
    while leaders[reg.index()] != reg {
        leaders[reg.index()] = leaders[leaders[reg.index()].index()];
        reg = leaders[reg.index()];
    }
    reg
}

fn overlap(mut a: &[Span], mut b: &[Span]) -> bool {
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        if x.end <= y.start {
            a = &a[1..];
        } else if y.end <= x.start {
            b = &b[1..];
        } else {
            return true;
        }
    }
    false
}
