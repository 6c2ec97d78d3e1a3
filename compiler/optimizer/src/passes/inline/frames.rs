//! What inlining does to the caller's stack frame: how far that may grow, and for how long the callee's slots live.
//!
//! A callee's frame is gone when it returns. Inlined, it is held through every other call that the caller makes, and
//! so at every level of a recursion.

use super::copy::Copy;
use crate::passes::tail_calls::leaves_frame_alone;
use crate::prelude::*;

/// The bytes by which a caller's frame may grow.
const GROWTH: u64 = 64 << 10;
/// The same for a caller that may be recursive, and the most that one call may add to that.
const RECURSIVE_GROWTH: u64 = 4 << 10;
const RECURSIVE_STEP: u64 = 512;

/// How much a caller's frame may still grow.
pub(super) struct Room {
    left: u64,
    step: u64,
}

impl Room {
    pub(super) fn new(is_recursive: bool) -> Room {
        if is_recursive {
            Room { left: RECURSIVE_GROWTH, step: RECURSIVE_STEP }
        } else {
            Room { left: GROWTH, step: GROWTH / 4 }
        }
    }

    pub(super) fn for_one_call(&self) -> u64 {
        self.left.min(self.step)
    }

    pub(super) fn is_ample(&self) -> bool {
        self.left >= self.step
    }

    pub(super) fn take(&mut self, bytes: u64) {
        self.left = self.left.saturating_sub(bytes);
    }
}

/// Whether a function calls itself by name, or may do so through a pointer.
pub(super) fn may_call_itself(f: &Func, is_address_taken: bool) -> bool {
    f.all_insts().filter_map(|inst| f.callee(inst)).any(|callee| match callee {
        Value::Const(_) => f.module.as_global(callee) == Some(f.id),
        _ => is_address_taken,
    })
}

/// What an inlined body must give back when it returns.
pub(super) struct Frame {
    /// The slots whose lifetime starts at the call.
    slots: List<Inst>,
    /// The stack pointer from before its dynamic `alloca`s.
    saved_stack: Option<Value>,
}

impl Frame {
    /// Moves the callee's fixed `alloca`s to the caller's frame, and copies `byval` arguments at the end of `block`.
    pub(super) fn move_to_caller(f: &mut Func, call: Inst, block: Block, copy: &Copy) -> Frame {
        let first = f.first_inst(f.entry()).expect("a block ends");
        for unused in
            f.insts(copy.blocks[0]).filter(|&inst| f.is_alloca(inst.into()) && f.is_unused(inst)).collect::<List<_>>()
        {
            f.body.erase(unused);
        }
        let is_fixed = |&inst: &Inst| f.is_alloca(inst.into()) && f.int(f.operand(inst, 0)).is_some();
        let mut slots: List<Inst> = copy.private_arguments.iter().map(|argument| argument.1).collect();
        slots.extend(f.insts(copy.blocks[0]).filter(is_fixed));
        for &alloca in &slots {
            f.body.place(alloca, Position::Before(first));
        }
        slots.retain(|alloca| needs_markers(f, *alloca));
        f.before(f.end(block));
        for &alloca in &slots {
            f.call_intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[alloca.into()]);
        }
        for &(index, alloca) in &copy.private_arguments {
            f.copy_bytes(alloca.into(), f.call_args(call)[index], f.object_size(alloca.into()).unwrap_or(0));
        }
        let dynamic = copy.blocks.iter().flat_map(|&block| f.insts(block)).find(|&inst| f.is_alloca(inst.into()));
        let saved_stack = dynamic.map(|alloca| {
            let saved = f.call_intrinsic(Intrinsic::StackSave, f[alloca].ty, &[]);
            f.named(saved, "savedstack")
        });
        Frame { slots, saved_stack }
    }

    /// Frees the frame at one of the callee's returns.
    pub(super) fn release(&self, f: &mut Func, end: Inst) {
        // A tail call does not need the slots, and can become a jump only if nothing follows it.
        let tail_call = f.previous_inst(end).filter(|&last| leaves_frame_alone(f, last));
        f.before(tail_call.unwrap_or(end));
        for &alloca in &self.slots {
            f.call_intrinsic(Intrinsic::LifetimeEnd, Type::VOID, &[alloca.into()]);
        }
        if let Some(saved) = self.saved_stack {
            f.before(end).call_intrinsic(Intrinsic::StackRestore, Type::VOID, &[saved]);
        }
    }
}

fn needs_markers(f: &Func, alloca: Inst) -> bool {
    matches!(f[alloca].op, Op::Alloca { swifterror: false, inalloca: false, .. })
        && f.object_size(alloca.into()) != Some(0)
        // With only an end, it lived from the start of the call, and the caller may make that call again.
        && !f.has_marker(alloca, Intrinsic::LifetimeStart)
}
