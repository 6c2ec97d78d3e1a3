//! Changes a function by what the solver found.

use super::channels::{Channel, Channels};
use super::lattice::Fact;
use super::solver::Solver;
use crate::passes::correlated::{give_unreachable_default, is_idle_mask, refine};
use crate::prelude::*;

const REMOVED: Stat = Stat("sccp", "Number of instructions removed");
const DEAD_BLOCKS: Stat = Stat("sccp", "Number of basic blocks unreachable");

pub(super) fn rewrite(f: &mut Func, solver: &Solver, channels: &Channels) {
    let (live, dead): (Vec<Block>, Vec<Block>) = f.blocks().partition(|&block| solver.reached[block]);
    let insts: Vec<Inst> = live.iter().flat_map(|&block| f.insts(block)).collect();
    // Guards name instructions, so all that they say is used before any is replaced.
    let (mut constants, mut idle) = (Vec::new(), Vec::new());
    for &inst in &insts {
        match solver.constant(f, channels, inst.into()).filter(|_| !must_keep_result(f, inst)) {
            Some(constant) => constants.push((inst, constant)),
            None => {
                use_guarded_constants(f, solver, channels, inst);
                if matches!(f[inst].op, Op::Load(_) | Op::Store(_) | Op::Br | Op::Phi) {
                    continue;
                }
                let range_of = |f: &Func, value| solver.range_at(f, channels, inst, value);
                if is_idle_mask(f, inst, &range_of) {
                    idle.push(inst);
                }
                refine(f, inst, &range_of);
            }
        }
    }
    for (inst, constant) in constants {
        f.body.replace_all_uses(inst, constant);
        if f.is_removable(inst) || loads_known_place(f, channels, inst) {
            f.body.erase(inst);
            f.count(REMOVED);
        }
    }
    for mask in idle {
        f.replace(mask, f.operand(mask, 0));
    }
    for block in live {
        remove_untaken_edges(f, solver, block);
    }
    for block in dead {
        if let Some(first) = f.first_non_phi(block).filter(|&first| !f[first].op.is_exception_pad()) {
            f.cut_off(first);
        }
        f.count(DEAD_BLOCKS);
    }
    f.remove_unreachable_blocks();
}

/// Whether the result of a call goes somewhere other than to its uses.
pub(super) fn must_keep_result(f: &Func, inst: Inst) -> bool {
    let is_attached = || f.bundles(f.ctx(), inst).any(|bundle| bundle.0 == b"clang.arc.attachedcall");
    f[inst].op.call().is_some() && ((f.is_must_tail(inst) && !f.is_removable(inst)) || is_attached())
}

/// Nothing else can see a tracked variable or change a constant, so the order of their loads is idle.
fn loads_known_place(f: &Func, channels: &Channels, inst: Inst) -> bool {
    if !matches!(f[inst].op, Op::Load(access) if !access.volatile) {
        return false;
    }
    let base = f.strip_offsets(f.operand(inst, 0)).0;
    let is_tracked = f.module.as_global(base).is_some_and(|id| channels.facts.contains_key(&Channel::Variable(id)));
    is_tracked || f.is_constant_object(base)
}

/// Puts in the operands that are constant only here.
fn use_guarded_constants(f: &mut Func, solver: &Solver, channels: &Channels, inst: Inst) {
    let returns_tail_call = f[inst].op == Op::Ret && f.previous_inst(inst).is_some_and(|call| f.is_must_tail(call));
    if returns_tail_call {
        return;
    }
    for index in 0..f.operands(inst).len() {
        let value = f.operand(inst, index);

        if solver.guards.may_cover(value)
            && let Fact::Constant(constant) = solver.operand(f, channels, inst, index, None)
        {
            f.body.set_operand(inst, index, constant.into());
        }
    }
}

fn remove_untaken_edges(f: &mut Func, solver: &Solver, block: Block) {
    let (end, is_taken) = (f.end(block), |target| solver.edges.contains(&(block, target)));
    if f.targets(end).all(is_taken) {
        return;
    }
    match distinct(f.targets(end).filter(|&target| is_taken(target)))[..] {
        [only] => f.replace_terminator(block, Some(only)),
        // Nothing was ever known of the condition, so no run comes this far.
        [] => f.replace_terminator(block, None),
        _ if f[end].op == Op::Switch => {
            if f.operand(end, 1).as_block().is_some_and(|default| !is_taken(default)) {
                give_unreachable_default(f, end);
            }
            let dropped: List<Block> = f.targets(end).filter(|&target| !is_taken(target)).collect();
            f.retain_cases(end, |_, _, target| is_taken(target));
            for target in dropped {
                if f.evident_single_predecessor(target).is_some() {
                    f.fold_trivial_phis(target);
                }
            }
        }
        _ => {}
    }
}
