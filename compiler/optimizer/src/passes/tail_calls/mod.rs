//! `tailcallelim`: marks the calls that cannot see the caller's frame, and turns recursion through them into loops.
//!
//! `tail` is a promise that the callee touches none of the caller's `alloca`s, `byval` copies or variable arguments.
//! It holds wherever the call is. A code generator makes a jump of such a call if only a return follows it.

mod marking;
mod recursion;
mod results;

use flint_ir::TailKind;

use crate::ir::calls::attributes_of;
use crate::prelude::*;

/// How many blocks are followed from a call to the return.
const MAX_JUMPS: usize = 4;
/// How many instructions may lie between a call and the return.
const MAX_DISTANCE: usize = 32;

pub(crate) fn run(f: &mut Func) {
    let own = attributes_of(f.module, f.id).function;
    let is_disabled = f.ctx().attr_string(own, "disable-tail-calls") == Some(b"true");
    // After a `longjmp` or a suspension, the frame is in use again by a path that no edge shows.
    if is_disabled || f.has_second_return() || f.is_marked(AttrKind::PresplitCoroutine) {
        return;
    }
    marking::run(f);
    for_each_block(f, |f, block| _ = results::return_whole(f, block));
    recursion::run(f);
    for_each_block(f, clear_the_way);
}

fn for_each_block(f: &mut Func, visit: impl Fn(&mut Func, Block)) {
    for block in f.blocks().collect::<Vec<_>>() {
        if f.contains_block(block) {
            visit(f, block);
        }
    }
}

/// The way from the end of a block to a return, through blocks that do nothing but end lifetimes.
struct WayOut {
    /// What is returned, in terms of the values at the end of the block.
    result: Option<Value>,
    /// The `llvm.lifetime.end` calls in the blocks after it.
    markers: List<Inst>,
    jumps: usize,
}

impl WayOut {
    fn from(f: &Func, block: Block) -> Option<WayOut> {
        let mut path: List<Block> = smallvec![block];
        let (mut last, mut markers) = (block, List::new());
        while f[f.end(last)].op != Op::Ret {
            last = f.jump_target(last)?;
            if path.len() > MAX_JUMPS || path.contains(&last) {
                return None;
            }
            path.push(last);
            let mut inst = f.first_non_phi(last)?;
            while inst != f.end(last) {
                if f.intrinsic(inst) != Some(Intrinsic::LifetimeEnd) || markers.len() == MAX_DISTANCE {
                    return None;
                }
                markers.push(inst);
                inst = f.next_inst(inst)?;
            }
        }
        let mut result = f.operands(f.end(last)).first().copied();
        for edge in path.windows(2).rev() {
            result = result.map(|value| f.value_on_edge(value, edge[0], edge[1]));
        }
        Some(WayOut { result, markers, jumps: path.len() - 1 })
    }
}

/// Whether a call is marked `tail`, and does not even copy an argument out of the frame.
pub(super) fn leaves_frame_alone(f: &Func, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Call(call) if call.tail == Some(TailKind::Tail))
        && !(0..f.call_args(inst).len()).any(|index| f.param_has(inst, index, AttrKind::ByVal))
}

/// Makes the return follow the `tail` call that a block ends with, if only markers and jumps part them.
fn clear_the_way(f: &mut Func, block: Block) {
    let end = f.end(block);
    let is_marker = |&inst: &Inst| f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd);
    let own_markers: List<Inst> = f.insts_reversed(block).skip(1).take_while(is_marker).collect();
    let Some(call) = f.previous_inst(own_markers.last().copied().unwrap_or(end)) else { return };
    if !leaves_frame_alone(f, call) || f.intrinsic(call).is_some() {
        return;
    }
    let Some(way) = WayOut::from(f, block) else { return };
    if way.result.is_some_and(|result| result != call.into()) {
        return;
    }
    for marker in own_markers.into_iter().rev() {
        f.body.place(marker, Position::Before(call));
    }
    // Code generators see through one jump to a block that only returns.
    if way.jumps <= 1 && way.markers.is_empty() {
        return;
    }
    let target = f.jump_target(block).expect("the way out starts with a jump");
    for marker in way.markers {
        let copy = f.clone_inst(marker);
        f.body.place(copy, Position::Before(call));
    }
    f.before(end).emit(Op::Ret, Type::VOID, way.result.as_slice());
    f.body.erase(end);
    leave(f, block, target);
}

/// Tells `target` that `block` no longer jumps to it, and erases what nothing leads to now.
fn leave(f: &mut Func, block: Block, mut target: Block) {
    f.forget_edge_and_fold(block, target);
    while f.predecessors(target).next().is_none() {
        let next = f.jump_target(target);
        f.erase_blocks(&[target]);
        match next {
            Some(next) => target = next,
            None => break,
        }
    }
}
