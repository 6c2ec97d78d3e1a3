//! Decides which `alloca`s of a coroutine move to its frame.
//!
//! To move one needlessly is not safe. The ramp still uses its own after the coroutine may have been destroyed.

use super::Refusal;
use super::parts::Part;
use super::shape::Coroutine;
use crate::prelude::*;

/// How many blocks of one lifetime are searched for a suspension, before it is taken to hold one.
const MAX_LIFETIME: usize = 1000;

/// What is done with an `alloca` and the pointers into it.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) derived: Vec<Inst>,
    /// The instructions that may read or write it, or keep its address.
    pub(super) accesses: Vec<Inst>,
    escapes: Vec<Inst>,
}

impl Uses {
    pub(super) fn of(f: &Func, alloca: Inst) -> Uses {
        let (mut uses, mut pending, mut seen) = (Uses::default(), vec![alloca], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            for used in f.uses(pointer) {
                let escapes = match f[used.user].op {
                    Op::Gep(_) | Op::Cast(BitCast | AddrSpaceCast) | Op::Phi | Op::Select | Op::Freeze => {
                        if seen.insert(used.user) {
                            uses.derived.push(used.user);
                            pending.push(used.user);
                        }
                        continue;
                    }
                    _ if f.is_lifetime_marker(used.user) => continue,
                    Op::Load(_) | Op::ICmp(_) | Op::VaArg => false,
                    Op::Store(_) => used.index == 0,
                    Op::AtomicRmw(..) | Op::CmpXchg { .. } => used.index != 0,
                    Op::Call(_) | Op::Invoke(_) => used.index == 0 || f.may_capture(used.user, used.index - 1),
                    _ => true,
                };
                uses.accesses.push(used.user);
                if escapes {
                    uses.escapes.push(used.user);
                }
            }
        }
        uses
    }
}

struct Chooser<'a> {
    parts: &'a [Part],
    /// The values that some part uses without having computed them.
    stale: &'a FxHashSet<Value>,
    suspends: FxHashSet<Block>,
    /// The blocks from which a suspension can be reached.
    precedes_suspension: SideTable<Block, bool>,
    cyclic: SideTable<Block, bool>,
    /// For each `alloca` and each block that starts or ends its lifetime, whether it lives at the end of the block.
    lifetimes: FxHashMap<Inst, FxHashMap<Block, bool>>,
}

/// Finds the `alloca`s that move, the promise aside, and the lifetime markers that would be wrong after the split.
pub(super) fn choose(
    f: &Func,
    coroutine: &Coroutine,
    parts: &[Part],
    stale: &FxHashSet<Value>,
) -> Result<Choice, Refusal> {
    let chooser = Chooser::new(f, coroutine, parts, stale);
    let mut choice = Choice::default();
    for alloca in f.all_insts().filter(|&inst| f.is_alloca(inst.into())) {
        let is_promise = coroutine.promise.is_some_and(|promise| promise.0 == alloca);
        let moves = !is_promise && chooser.must_move(f, alloca);
        if moves {
            let is_plain = matches!(f[alloca].op, Op::Alloca { inalloca: false, swifterror: false, .. });
            if !is_plain || f.object_size(alloca.into()).is_none() || chooser.cyclic[f.parent(alloca)] {
                return Err("a dynamic alloca lives across a suspension".into());
            }
            choice.moved.push(alloca);
        }
        // A part would hold the end of such a lifetime without its start.
        if moves || is_promise || chooser.lives_at_suspension(f, alloca) {
            choice.idle_markers.extend(f.users(alloca).filter(|&user| f.is_lifetime_marker(user)));
        }
    }
    Ok(choice)
}

#[derive(Default)]
pub(super) struct Choice {
    pub(super) moved: Vec<Inst>,
    pub(super) idle_markers: Vec<Inst>,
}

impl<'a> Chooser<'a> {
    fn new(f: &Func, coroutine: &Coroutine, parts: &'a [Part], stale: &'a FxHashSet<Value>) -> Self {
        let suspends: FxHashSet<Block> = coroutine.suspensions.iter().map(|suspension| suspension.block).collect();
        let (cfg, mut precedes_suspension) = (f.cfg(), SideTable::filled(f.block_count(), false));
        let mut pending: Vec<Block> = suspends.iter().copied().collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut precedes_suspension[block], true) {
                pending.extend(cfg.predecessors(block));
            }
        }
        Chooser { parts, stale, suspends, precedes_suspension, cyclic: f.blocks_in_cycles(), lifetimes: lifetimes(f) }
    }

    fn must_move(&self, f: &Func, alloca: Inst) -> bool {
        let is_barred =
            f.attachments(alloca).iter().any(|&(kind, _)| f.ctx().md_kind_name(kind) == b"coro.outside.frame");
        if is_barred {
            return false;
        }
        let (uses, is_fixed) = (Uses::of(f, alloca), f.object_size(alloca.into()).is_some());
        // A pointer that is kept in the frame must not lead to the stack of an earlier run.
        if uses.derived.iter().any(|&pointer| self.stale.contains(&pointer.into())) {
            return true;
        }
        if !is_fixed && self.stale.contains(&alloca.into()) {
            return true;
        }
        let is_early = |&inst: &Inst| self.precedes_suspension[f.parent(inst)];
        let is_resumed = |&inst: &Inst| self.parts.iter().any(|part| part.dominators.contains(f.parent(inst)));
        let escapes = uses.escapes.iter().any(is_early);
        let is_carried = is_fixed && uses.accesses.iter().any(is_early) && uses.accesses.iter().any(is_resumed);
        if !escapes && !is_carried {
            return false;
        }
        // Each lifetime of an `alloca` has the same address, which the code may have kept from an earlier one.
        let starts: List<Inst> =
            f.users(alloca).filter(|&user| f.intrinsic(user) == Some(Intrinsic::LifetimeStart)).collect();
        let restarts = starts.len() > 1 || starts.iter().any(|&start| self.cyclic[f.parent(start)]);
        (escapes && restarts) || self.lives_at_suspension(f, alloca)
    }

    fn lives_at_suspension(&self, f: &Func, alloca: Inst) -> bool {
        let Some(marked) = self.lifetimes.get(&alloca) else { return true };
        let mut pending: Vec<Block> = marked.iter().filter(|entry| *entry.1).map(|entry| *entry.0).collect();
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if self.suspends.contains(&block) || seen.len() > MAX_LIFETIME {
                return true;
            }
            for next in f.successors(block) {
                if self.precedes_suspension[next] && !marked.contains_key(&next) && seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        false
    }
}

fn lifetimes(f: &Func) -> FxHashMap<Inst, FxHashMap<Block, bool>> {
    let mut lifetimes = FxHashMap::<Inst, FxHashMap<Block, bool>>::default();
    // The dynamic `alloca`s that follow each `llvm.stacksave` in its block, and so end when that is restored.
    let mut scoped = FxHashMap::<Inst, List<Inst>>::default();
    let mut started = FxHashSet::default();
    for &block in f.cfg().reverse_postorder() {
        let mut save = None;
        for inst in f.insts(block) {
            let operand = f.call_args(inst).first().and_then(|operand| operand.as_inst());
            match (f.intrinsic(inst), operand, save) {
                (Some(Intrinsic::LifetimeStart), Some(alloca), _) => {
                    lifetimes.entry(alloca).or_default().insert(block, true);
                    started.insert(alloca);
                }
                (Some(Intrinsic::LifetimeEnd), Some(alloca), _) => {
                    _ = lifetimes.entry(alloca).or_default().insert(block, false)
                }
                (Some(Intrinsic::StackSave), ..) => save = Some(inst),
                (Some(Intrinsic::StackRestore), Some(save), _) => {
                    for &alloca in scoped.get(&save).into_iter().flatten() {
                        lifetimes.entry(alloca).or_default().insert(block, false);
                    }
                }
                (_, _, Some(save)) if f.is_alloca(inst.into()) && !f.is_static_alloca(inst) => {
                    scoped.entry(save).or_default().push(inst);
                    lifetimes.entry(inst).or_default().insert(block, true);
                    started.insert(inst);
                }
                _ => {}
            }
        }
    }
    // Without a start, an object lives from its `alloca` on.
    lifetimes.retain(|alloca, _| started.contains(alloca));
    lifetimes
}
