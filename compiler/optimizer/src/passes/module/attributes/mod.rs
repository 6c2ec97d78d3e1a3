//! `function-attrs`: infers what a group of functions that may call each other does not do.

use flint_ir::{MemoryEffects, MemoryLocation};

use crate::ir::calls::{attributes_of, edit_attributes, function_has, is_exact_definition};
use crate::prelude::*;

const INFERRED: Stat = Stat("function-attrs", "Number of functions with inferred attributes");

/// What holds for every function of a group, taking calls within the group to be harmless.
struct Summary {
    effects: MemoryEffects,
    holds: Vec<AttrKind>,
}

pub(crate) fn run(module: &mut Module, session: &mut Session, group: &[GlobalId]) {
    if !group.iter().all(|&id| is_exact_definition(module, id) && !function_has(module, id, AttrKind::OptNone)) {
        return;
    }
    use AttrKind::{MustProgress, NoFree, NoRecurse, NoSync, NoUnwind, WillReturn};
    let mut summary =
        Summary { effects: MemoryEffects::NONE, holds: vec![NoUnwind, NoFree, NoSync, NoRecurse, WillReturn] };
    let members: FxHashSet<GlobalId> = group.iter().copied().collect();
    let mut parameters = Vec::new();
    for &id in group {
        parameters.extend(Func::open(module, session, id, |f| {
            summary.add(f, &members);
            f.args().map(|arg| parameter_attributes(f, arg)).collect::<Vec<_>>()
        }));
    }
    summary.holds.extend(summary.holds.contains(&WillReturn).then_some(MustProgress));
    for (&id, parameters) in group.iter().zip(parameters) {
        let effects = module.ctx.attr_memory(attributes_of(module, id).function).intersect(summary.effects);
        edit_attributes(module, id, |ctx, data| {
            let memory = (effects != MemoryEffects::ANY).then(|| Attribute::memory(effects));
            for attribute in summary.holds.iter().map(|&kind| Attribute::Flag(kind)).chain(memory) {
                data.function = ctx.with_attr(data.function, attribute);
            }
            for (index, attributes) in parameters.into_iter().enumerate() {
                *data.param_mut(index) =
                    attributes.into_iter().fold(data.param(index), |set, attribute| ctx.with_attr(set, attribute));
                if !effects.at(MemoryLocation::Arguments).contains(ModRef::WRITE) {
                    *data.param_mut(index) = ctx.without_attr(data.param(index), AttrKind::Writable);
                }
            }
        });
        session.count(INFERRED);
    }
}

impl Summary {
    fn add(&mut self, f: &Func, group: &FxHashSet<GlobalId>) {
        let (cfg, mut seen) = (f.cfg(), FxHashSet::default());
        let has_cycle = cfg
            .reverse_postorder()
            .iter()
            .any(|&block| seen.insert(block) && cfg.successors(block).iter().any(|to| seen.contains(to)));
        self.holds.retain(|&kind| kind != AttrKind::WillReturn || !has_cycle);
        for inst in f.all_insts() {
            let (is_call, recursive) =
                (f[inst].op.call().is_some(), f.direct_callee(inst).is_some_and(|callee| group.contains(&callee)));
            let is_ordered =
                matches!(f[inst].op, Op::Fence(..)) || f[inst].op.access().is_some_and(|access| !is_unordered(access));
            self.holds.retain(|&kind| match kind {
                AttrKind::NoUnwind => recursive || !f.may_search_caller(inst),
                AttrKind::WillReturn => !recursive && f.will_return(inst),
                AttrKind::NoRecurse => {
                    !is_call || (!recursive && (f.call_has(inst, kind) || f.call_has(inst, AttrKind::NoCallback)))
                }
                AttrKind::NoSync if !is_call => !is_ordered,
                _ => {
                    !is_call
                        || recursive
                        || f.call_has(inst, kind)
                        || f.as_block_write(inst).is_some_and(|write| !write.volatile)
                }
            });
            if is_call {
                // What the group does through its parameters, it does here to the arguments.
                let effects = if recursive {
                    MemoryEffects::only(MemoryLocation::Arguments, ModRef::all())
                } else {
                    f.call_effects(inst)
                };
                self.effects =
                    self.effects.union(effects.with(MemoryLocation::Arguments, effects.at(MemoryLocation::Other)));
                for (index, &arg) in f
                    .call_args(inst)
                    .iter()
                    .enumerate()
                    .filter(|(_, arg)| f.ctx().is_ptr(f.ctx().scalar_type(f.ty(**arg))))
                {
                    self.touch(f, arg, effects.at(MemoryLocation::Arguments) & f.param_effects(inst, index));
                }
            } else if let Some((pointer, _)) = f.accessed(inst).filter(|_| !is_ordered) {
                self.touch(f, pointer, f.memory_effect(inst));
            } else {
                self.effects = self.effects.union(MemoryEffects::everywhere(f.memory_effect(inst)));
            }
        }
    }

    fn touch(&mut self, f: &Func, pointer: Value, effect: ModRef) {
        let at = |location| MemoryEffects::only(location, effect);
        for object in f.underlying_objects(pointer).unwrap_or(smallvec![pointer]) {
            self.effects = self.effects.union(match object {
                Value::Arg(_) => at(MemoryLocation::Arguments),
                _ if f.is_alloca(object) || f.is_constant_object(object) => MemoryEffects::NONE,
                _ if f.is_identified_object(object) => at(MemoryLocation::Other),
                _ => at(MemoryLocation::Other).union(at(MemoryLocation::Arguments)).union(at(MemoryLocation::Errno)),
            });
        }
    }
}

/// `captures(none)`, and `readnone`, `readonly` or `writeonly`, for a pointer that goes nowhere out of sight.
fn parameter_attributes(f: &Func, arg: Value) -> List<Attribute> {
    let (mut effect, mut compared) = (ModRef::empty(), false);
    let is_visible = f.is_pointer(arg)
        && !f.may_escape(arg)
        && f.visit_derived_uses(arg, |used| {
            compared |= matches!(f[used.user].op, Op::ICmp(_));
            effect |= match f[used.user].op.call() {
                Some(_) if used.index > 0 => {
                    compared |= f.param_attribute(used.user, used.index - 1, AttrKind::Captures)
                        != Some(&Attribute::NO_CAPTURE);
                    f.param_effects(used.user, used.index - 1) & (f.memory_effect(used.user) | ModRef::READ)
                }
                Some(_) => ModRef::READ,
                None => f.memory_effect(used.user),
            };
            true
        });
    let kinds = [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly];
    let is_settled = kinds
        .iter()
        .chain(&[AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::Writable])
        .any(|&kind| f.value_has(arg, kind));
    let access = kinds.get(usize::from(effect.bits())).filter(|_| !is_settled).map(|&kind| Attribute::Flag(kind));
    access.into_iter().chain((!compared).then_some(Attribute::NO_CAPTURE)).filter(|_| is_visible).collect()
}
