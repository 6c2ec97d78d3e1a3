//! What functions do to memory, and whether they return, unwind, free or synchronise.

use flint_ir::{MemoryEffects, MemoryLocation, Ordering};

use crate::prelude::*;

/// What holds for every function of a group, taking calls within the group to be harmless.
pub(super) struct Summary {
    pub(super) effects: MemoryEffects,
    pub(super) holds: Vec<AttrKind>,
}

impl Summary {
    pub(super) fn new() -> Summary {
        use AttrKind::{NoFree, NoRecurse, NoSync, NoUnwind, WillReturn};
        Summary { effects: MemoryEffects::NONE, holds: vec![NoUnwind, NoFree, NoSync, NoRecurse, WillReturn] }
    }

    pub(super) fn add(&mut self, f: &Func, group: &FxHashSet<GlobalId>) {
        if has_cycle(f) {
            self.holds.retain(|&kind| kind != AttrKind::WillReturn);
        }
        for inst in f.all_insts() {
            let is_recursive = f.direct_callee(inst).is_some_and(|callee| group.contains(&callee));
            self.holds.retain(|&kind| allows(f, inst, kind, is_recursive));
            if self.effects != MemoryEffects::ANY {
                self.add_effects(f, inst, is_recursive);
            }
        }
    }

    fn add_effects(&mut self, f: &Func, inst: Inst, is_recursive: bool) {
        if is_volatile(f, inst) {
            self.effects = self.effects.union(MemoryEffects::only(MemoryLocation::Inaccessible, ModRef::all()));
        }
        if f[inst].op.call().is_some() {
            // What the group does through its parameters, it does here to the arguments.
            let effects = if is_recursive {
                MemoryEffects::only(MemoryLocation::Arguments, ModRef::all())
            } else {
                f.call_effects(inst)
            };
            // A pointer that has escaped is reached as other memory.
            self.effects =
                self.effects.union(effects.with(MemoryLocation::Arguments, effects.at(MemoryLocation::Other)));
            for (index, &arg) in f.call_args(inst).iter().enumerate() {
                if f.ctx().is_ptr(f.ctx().scalar_type(f.ty(arg))) {
                    self.touch(f, arg, effects.at(MemoryLocation::Arguments) & f.param_effects(inst, index));
                }
            }
            return;
        }
        match f.accessed(inst) {
            // What acquires or releases also orders all other memory.
            Some((pointer, _)) if f[inst].op.access().is_some_and(|access| access.ordering <= Ordering::Monotonic) => {
                self.touch(f, pointer, f.memory_effect(inst));
            }
            _ => self.effects = self.effects.union(MemoryEffects::everywhere(f.memory_effect(inst))),
        }
    }

    fn touch(&mut self, f: &Func, pointer: Value, effect: ModRef) {
        let at = |location| MemoryEffects::only(location, effect);
        for object in f.underlying_objects(pointer).unwrap_or(smallvec![pointer]) {
            self.effects = self.effects.union(match object {
                Value::Arg(_) => at(MemoryLocation::Arguments),
                _ if f.is_alloca(object) || f.is_constant_object(object) => MemoryEffects::NONE,
                _ if f.is_identified_object(object) => at(MemoryLocation::Other).union(at(MemoryLocation::Errno)),
                _ => at(MemoryLocation::Other).union(at(MemoryLocation::Arguments)).union(at(MemoryLocation::Errno)),
            });
        }
    }
}

pub(super) fn is_volatile(f: &Func, inst: Inst) -> bool {
    f[inst].op.access().is_some_and(|access| access.volatile)
        || f.as_block_write(inst).is_some_and(|write| write.volatile)
}

fn has_cycle(f: &Func) -> bool {
    let (cfg, mut is_seen) = (f.cfg(), SideTable::filled(f.block_count(), false));
    for &block in cfg.reverse_postorder() {
        is_seen[block] = true;
        if cfg.successors(block).iter().any(|&to| is_seen[to]) {
            return true;
        }
    }
    false
}

/// Whether a function with this instruction can have an attribute.
fn allows(f: &Func, inst: Inst, kind: AttrKind, is_recursive: bool) -> bool {
    let is_call = f[inst].op.call().is_some();
    match kind {
        AttrKind::NoUnwind => is_recursive || !f.may_search_caller(inst),
        AttrKind::WillReturn => !is_recursive && f.will_return(inst),
        AttrKind::NoRecurse => {
            !is_call || (!is_recursive && (f.call_has(inst, kind) || f.call_has(inst, AttrKind::NoCallback)))
        }
        AttrKind::NoSync if !is_call => {
            !matches!(f[inst].op, Op::Fence(..)) && f[inst].op.access().is_none_or(is_unordered)
        }
        _ => {
            let is_plain_block_write = || f.as_block_write(inst).is_some_and(|write| !write.volatile);
            !is_call || is_recursive || f.call_has(inst, kind) || is_plain_block_write()
        }
    }
}

/// `noreturn` and `cold`, which depend on what lies on the ways out of a function.
pub(super) fn of_paths(f: &Func) -> List<AttrKind> {
    let mut found = List::new();
    if !reaches(f, |end| end == Op::Ret, AttrKind::NoReturn) {
        found.push(AttrKind::NoReturn);
    }
    let has_cold_call = || f.all_insts().any(|inst| f.call_has(inst, AttrKind::Cold));
    let is_exit = |end| matches!(end, Op::Ret | Op::Resume | Op::Unreachable);
    if !f.is_marked(AttrKind::Hot) && !reaches(f, is_exit, AttrKind::Cold) && !has_cycle(f) && has_cold_call() {
        found.push(AttrKind::Cold);
    }
    found
}

/// Whether some path comes to such a terminator without a plain call that has the attribute `barrier`.
fn reaches(f: &Func, is_goal: impl Fn(Op) -> bool, barrier: AttrKind) -> bool {
    let (mut pending, mut is_seen) = (vec![f.entry()], SideTable::filled(f.block_count(), false));
    while let Some(block) = pending.pop() {
        let is_barrier = |inst: Inst| matches!(f[inst].op, Op::Call(_)) && f.call_has(inst, barrier);
        if std::mem::replace(&mut is_seen[block], true) || f.insts(block).any(is_barrier) {
            continue;
        }
        if is_goal(f[f.end(block)].op) {
            return true;
        }
        pending.extend(f.successors(block));
    }
    false
}
