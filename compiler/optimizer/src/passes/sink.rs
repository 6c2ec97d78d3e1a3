//! `sink`: moves a computation down to the block that needs it, so that other paths do without it.

use crate::analysis::alias::{Aliases, Location};
use crate::analysis::loops::Loops;
use crate::prelude::*;

const SUNK: Stat = Stat("sink", "Number of instructions sunk");
/// The most uses of an instruction, writes that it is moved past, and levels of the dominator tree that are looked at.
const BUDGET: usize = 32;
const ROUNDS: usize = 3;

pub(crate) fn run(f: &mut Func) {
    let (dominators, loops) = (f.dominators(), f.loops());
    let aliases = Aliases::default();
    // Users go first, so that their operands can follow them.
    // A load moves one block at a time, so the walk is made again, a bounded number of times.
    let order = dominators.preorder().iter().rev().cycle().take(ROUNDS * dominators.preorder().len());
    for &block in order {
        let mut writes = Vec::new();
        for inst in f.insts_reversed(block).collect::<Vec<_>>() {
            if f.may_write(inst) {
                writes.push(inst);
            } else if is_movable(f, &aliases, inst, &writes)
                && let Some(target) = destination(f, &dominators, &loops, inst)
                && let Some(first) = f.insertion_point(target)
            {
                f.body.place(inst, Position::Before(first));
                f.count(SUNK);
            }
        }
    }
}

fn is_movable(f: &Func, aliases: &Aliases, inst: Inst, writes: &[Inst]) -> bool {
    match f[inst].op {
        Op::Load(access) if is_unordered(access) && writes.len() <= BUDGET => {
            let mut location = Location::of(f, inst).expect("a load has a location");
            aliases.leave_round(f, &mut location);
            writes.iter().all(|&write| f.declared_scope(write).is_none() && !aliases.may_modify(f, write, &location))
        }
        Op::Call(_) => {
            f.is_mergeable_call(inst) && !f.has_side_effects(inst) && (writes.is_empty() || !f.touches_memory(inst))
        }
        _ => f.is_pure(inst),
    }
}

fn destination(f: &Func, dominators: &DominatorTree, loops: &Loops, inst: Inst) -> Option<Block> {
    let home = f.parent(inst);
    let blocks: List<Block> = f.uses(inst).take(BUDGET + 1).map(|used| f.use_block(used)).collect();
    if blocks.len() > BUDGET || blocks.contains(&home) || !blocks.iter().all(|&block| dominators.contains(block)) {
        return None;
    }
    let serves = |candidate| blocks.iter().all(|&block| dominators.dominates(candidate, block));
    // Further down, memory may have changed, and a `freeze` may run several times.
    let must_stay_near = f.touches_memory(inst) || f[inst].op == Op::Freeze;
    let upward = std::iter::successors(blocks.first().copied(), |&block| dominators.parent(block));
    upward.take(BUDGET).take_while(|&block| block != home).find(|&block| {
        serves(block)
            && !f.is_exception_pad(block)
            && loops.around(block).next().is_none_or(|id| loops.contains(id, home))
            && (!must_stay_near || f.evident_single_predecessor(block) == Some(home))
    })
}
