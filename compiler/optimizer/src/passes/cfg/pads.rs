//! Exception pads that do nothing of their own.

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
            drop_unwind_edge(f, f.end(from));
        }
    }
    is_empty
}

/// Turns an `invoke` into a call and a jump, both at its source location.
pub(super) fn drop_unwind_edge(f: &mut Func, invoke: Inst) {
    f.invoke_to_call(invoke);
    f.copy_metadata(f.end(f.parent(invoke)), invoke, &[MdKind::DBG]);
}

/// Joins a cleanup funclet to the one that only it unwinds to, or removes it if it is empty.
pub(super) fn simplify_cleanup(f: &mut Func, block: Block) -> bool {
    let end = f.end(block);
    let (Some(pad), next) = (f.operand(end, 0).as_inst(), f.targets(end).next()) else { return false };
    let is_empty = f.previous_inst(end) == Some(pad) && f.has_one_use(pad) && !f.is_address_taken(block);
    let Some(next) = next else {
        let is_needless = is_empty && f.predecessors(block).all(|from| matches!(f[f.end(from)].op, Op::Invoke(_)));
        if is_needless {
            for from in f.distinct_predecessors(block) {
                drop_unwind_edge(f, f.end(from));
            }
        }
        return is_needless;
    };
    if next == block || f.single_predecessor(next).is_none() {
        return false;
    }
    let second = f.first_inst(next).expect("a block ends");
    if f.are_identical(pad, second) {
        f.replace(second, pad.into());
        f.before(end).jump(next);
        f.body.erase(end);
        return true;
    }
    let is_sibling = f[second].op.is_exception_pad() && f.operands(second).first() == f.operands(pad).first();
    if is_empty && is_sibling {
        super::merge_down(f, block, next);
    }
    is_empty && is_sibling
}
