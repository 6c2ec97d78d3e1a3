//! Finds the calls that can reach nothing in the caller's frame, either through their arguments or through memory.

use flint_ir::TailKind;

use crate::prelude::*;

const MARKED: Stat = Stat("tailcallelim", "Number of calls marked tail");

/// Where the addresses in the frame go.
#[derive(Default)]
struct FrameUses {
    /// The calls that are given one.
    users: FxHashSet<Inst>,
    /// The instructions after which any call may know one.
    escapes: FxHashSet<Inst>,
}

impl FrameUses {
    fn find(f: &Func) -> FrameUses {
        use Intrinsic::*;
        let mut found = FrameUses::default();
        let in_memory = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated];
        let mut pending: Vec<Value> =
            f.args().filter(|&arg| in_memory.iter().any(|&kind| f.value_has(arg, kind))).collect();
        for inst in f.all_insts() {
            match f.intrinsic(inst) {
                Some(FrameAddress | AddressOfReturnAddress | Sponentry | LocalAddress | EhDwarfCfa | StackSave)
                | Some(CallPreallocatedArg) => pending.push(inst.into()),
                // These write addresses in the frame to memory, wherever their argument points.
                Some(VaStart | EhSjljSetjmp) => _ = found.escapes.insert(inst),
                _ if f.is_alloca(inst.into()) => pending.push(inst.into()),
                _ => {}
            }
        }
        let mut seen: FxHashSet<Value> = pending.iter().copied().collect();
        while let Some(address) = pending.pop() {
            for used in f.uses(address) {
                if found.note(f, used) && seen.insert(used.user.into()) {
                    pending.push(used.user.into());
                }
            }
        }
        found
    }

    /// Records a use of an address in the frame, and says whether the user's result may be one too.
    fn note(&mut self, f: &Func, used: flint_ir::Use) -> bool {
        let user = used.user;
        match f[user].op {
            Op::Load(_) | Op::ICmp(_) | Op::VaArg | Op::Ret => false,
            Op::Store(_) if used.index == 1 => false,
            Op::AtomicRmw(..) | Op::CmpXchg { .. } if used.index == 0 => false,
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::CatchPad | Op::CleanupPad => {
                self.escapes.insert(user);
                false
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                let argument = used.index.checked_sub(1).filter(|&index| index < f.call_args(user).len());
                // The callee gets a copy of its own.
                if argument.is_some_and(|index| f.param_has(user, index, AttrKind::ByVal)) {
                    return false;
                }
                self.users.insert(user);
                let is_kept = argument.is_none_or(|index| f.may_capture(user, index))
                    && f.intrinsic(user) != Some(Intrinsic::StackRestore);
                if is_kept && f.may_write(user) {
                    self.escapes.insert(user);
                }
                is_kept
            }
            _ => true,
        }
    }

    /// The blocks that may start after an escape.
    fn exposed_blocks(&self, f: &Func) -> SideTable<Block, bool> {
        let mut exposed = SideTable::filled(f.block_count(), false);
        let homes: FxHashSet<Block> = self.escapes.iter().map(|&inst| f.parent(inst)).collect();
        let mut pending: Vec<Block> = homes.into_iter().flat_map(|block| f.successors(block)).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut exposed[block], true) {
                pending.extend(f.successors(block));
            }
        }
        exposed
    }
}

pub(super) fn run(f: &mut Func) {
    let uses = FrameUses::find(f);
    let exposed = uses.exposed_blocks(f);
    let mut marked = Vec::new();
    for block in f.blocks() {
        let mut has_escaped = exposed[block];
        for inst in f.insts(block) {
            has_escaped |= uses.escapes.contains(&inst);
            if can_be_marked(f, inst) && !uses.users.contains(&inst) && !(has_escaped && may_find_frame(f, inst)) {
                marked.push(inst);
            }
        }
    }
    for inst in marked {
        f.body[inst].op.call_mut().expect("only calls are marked").tail = Some(TailKind::Tail);
        f.count(MARKED);
    }
}

fn can_be_marked(f: &Func, inst: Inst) -> bool {
    let Op::Call(call) = f[inst].op else { return false };
    // Other bundles hand the state of the frame to a run-time system.
    let is_harmless = |tag: &[u8]| matches!(tag, b"clang.arc.attachedcall" | b"ptrauth" | b"kcfi");
    call.tail.is_none()
        && f.bundles(f.ctx(), inst).all(|(tag, _)| is_harmless(tag))
        && f.intrinsic(inst) != Some(Intrinsic::StackRestore)
}

/// Whether a call could get at an address that has escaped.
fn may_find_frame(f: &Func, call: Inst) -> bool {
    // What was loaded may be such an address.
    f.touches_memory(call) || f.call_args(call).iter().any(|arg| arg.as_inst().is_some())
}
