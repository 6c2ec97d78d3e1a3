//! Landing pads that do nothing of their own.

use crate::prelude::*;

/// How many of the ways into a block are searched for a twin.
const MAX_CANDIDATES: usize = 16;

/// Sends the invokes of a pad that only jumps on to an equal pad that jumps to the same place.
pub(super) fn merge_with_twin(f: &mut Func, block: Block) -> bool {
    let bare_pad = |block| {
        let pad = f.first_inst(block).filter(|&pad| matches!(f[pad].op, Op::LandingPad { .. }))?;
        if f.next_inst(pad) == Some(f.end(block)) && f.is_unused(pad) { Some(pad) } else { None }
    };
    let (Some(pad), Some(target)) = (bare_pad(block), f.jump_target(block)) else { return false };
    let is_twin = |&other: &Block| {
        other != block
            && f.jump_target(other).is_some()
            && bare_pad(other).is_some_and(|other| f.are_identical(pad, other))
    };
    let twin = f.predecessors(target).take(MAX_CANDIDATES).find(is_twin);
    let Some(twin) = twin.filter(|_| f.phis(target).next().is_none()) else { return false };
    f.body.replace_all_uses(block, twin);
    f.erase_blocks(&[block]);
    true
}

/// Turns the invokes that unwind to a landing pad which only resumes into calls.
pub(super) fn drop_empty_cleanup(f: &mut Func, block: Block) -> bool {
    let first = f.first_inst(block).filter(|&pad| matches!(f[pad].op, Op::LandingPad { .. }));
    let is_empty = first.is_some_and(|pad| f.operand(f.end(block), 0) == pad.into())
        && f.insts(block).skip(1).all(|inst| f[inst].op == Op::Resume || f.is_lifetime_marker(inst));
    if is_empty {
        for from in f.distinct_predecessors(block) {
            f.invoke_to_call(f.end(from));
        }
    }
    is_empty
}
