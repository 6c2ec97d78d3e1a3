//! `function-attrs`: infers what a group of functions that may call each other does, and does not do.

mod behaviour;
mod initialized;
mod parameters;
mod results;

use flint_ir::{MemoryEffects, MemoryLocation};

use self::behaviour::Summary;
use crate::ir::calls::{attributes_of, edit_attributes, function_has, is_exact_definition};
use crate::prelude::*;

const INFERRED: Stat = Stat("function-attrs", "Number of functions with inferred attributes");

/// What was found of one function alone.
struct Findings {
    function: List<AttrKind>,
    result: List<AttrKind>,
    parameters: Vec<List<Attribute>>,
}

pub(crate) fn run(module: &mut Module, session: &mut Session, group: &[GlobalId]) {
    if !group.iter().all(|&id| is_exact_definition(module, id) && !function_has(module, id, AttrKind::OptNone)) {
        return;
    }
    let members: FxHashSet<GlobalId> = group.iter().copied().collect();
    let (mut summary, mut findings) = (Summary::new(), Vec::new());
    for &id in group {
        findings.extend(Func::open(module, session, id, |f| {
            summary.add(f, &members);
            Findings {
                function: behaviour::of_paths(f),
                result: results::infer(f),
                parameters: f.args().map(|arg| parameters::infer(f, arg)).collect(),
            }
        }));
    }
    for (&id, findings) in group.iter().zip(findings) {
        let effects = module.ctx.attr_memory(attributes_of(module, id).function).intersect(summary.effects);
        edit_attributes(module, id, |ctx, data| {
            if effects != MemoryEffects::ANY {
                data.function = ctx.with_attr(data.function, Attribute::memory(effects));
            }
            for &kind in summary.holds.iter().chain(&findings.function) {
                data.function = ctx.with_attr(data.function, Attribute::Flag(kind));
            }
            data.function = with_consequences(ctx, data.function);
            for kind in findings.result {
                data.ret = ctx.with_attr(data.ret, Attribute::Flag(kind));
            }
            for (index, attributes) in findings.parameters.into_iter().enumerate() {
                let mut set = parameters::apply(ctx, data.param(index), attributes);
                if !effects.at(MemoryLocation::Arguments).contains(ModRef::WRITE) {
                    set = ctx.without_attr(set, AttrKind::Writable);
                }
                *data.param_mut(index) = set;
            }
        });
        session.count(INFERRED);
    }
}

/// Adds to the attributes of a function those that follow from them.
pub(super) fn with_consequences(ctx: &mut Context, mut set: flint_ir::AttrSet) -> flint_ir::AttrSet {
    let effect = ctx.attr_memory(set).overall();
    let consequences = [
        (AttrKind::NoSync, effect.is_empty() && !ctx.has_attr(set, AttrKind::Convergent)),
        (AttrKind::NoFree, !effect.contains(ModRef::WRITE)),
        // To end is the only progress that a function without effects can make.
        (AttrKind::WillReturn, !effect.contains(ModRef::WRITE) && ctx.has_attr(set, AttrKind::MustProgress)),
        (AttrKind::MustProgress, ctx.has_attr(set, AttrKind::WillReturn)),
    ];
    for (kind, follows) in consequences {
        if follows {
            set = ctx.with_attr(set, Attribute::Flag(kind));
        }
    }
    set
}
