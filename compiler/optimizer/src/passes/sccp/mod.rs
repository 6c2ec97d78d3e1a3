//! `sccp` and `ipsccp`: sparse conditional propagation of constants and ranges, in one function or across all.

mod lattice;
mod solver;

use lattice::Fact;
use solver::{Channel, Channels, Solver};

use super::module::references::References;
use crate::ir::calls::{attributes_of, function_has, is_exact_definition};
use crate::pass::ModulePass;
use crate::prelude::*;

const REMOVED: Stat = Stat("sccp", "Number of instructions removed");
const DEAD_BLOCKS: Stat = Stat("sccp", "Number of basic blocks unreachable");

/// The options of `ipsccp`.
pub(crate) struct Options;

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "func-spec" => parameter.only(false)?,
            _ => return None,
        }
        Some(())
    }
}

impl ModulePass for Options {
    fn run(&self, module: &mut Module, session: &mut Session) {
        run_on_module(module, session);
    }
}

pub(crate) fn run(f: &mut Func) {
    let (mut solver, mut channels) = (Solver::default(), Channels::default());
    solver.solve(f, &mut channels, [None].into_iter());
    rewrite(f, &solver, &channels);
}

pub(crate) fn run_on_module(module: &mut Module, session: &mut Session) {
    let functions: Vec<GlobalId> = module.globals.bodies().map(|(id, _)| id).collect();
    let mut channels = open_channels(module);
    let mut solvers: FxHashMap<GlobalId, Solver> = functions.iter().map(|&id| (id, Solver::default())).collect();
    channels.awakened = functions.iter().map(|&id| (id, None)).collect();
    while !channels.awakened.is_empty() {
        let mut work = std::mem::take(&mut channels.awakened);
        work.sort_unstable();
        for group in work.chunk_by(|a, b| a.0 == b.0) {
            let solver = solvers.entry(group[0].0).or_default();
            Func::open(module, session, group[0].0, |f| {
                solver.solve(f, &mut channels, group.iter().map(|item| item.1))
            });
        }
    }
    let mut widened = FxHashSet::default();
    for &id in &functions {
        Func::open(module, session, id, |f| {
            if substitute_parameters(f, &solvers[&id], &channels) {
                widened.insert(id);
            }
            rewrite(f, &solvers[&id], &channels);
        });
    }
    if !widened.is_empty() {
        for &id in &functions {
            Func::open(module, session, id, |f| widen_calls(f, &widened));
        }
    }
    // A variable whose every load was replaced is not needed.
    let unread = channels.facts.iter().filter_map(|(channel, fact)| match channel {
        Channel::Variable(id) => fact.constant().map(|_| *id),
        _ => None,
    });
    super::module::globals::remove_unread_variables(module, session, &unread.collect());
}

/// The channels whose every writer can be seen.
fn open_channels(module: &Module) -> Channels {
    let (references, mut channels) = (References::new(module), Channels::default());
    for (id, global) in module.globals.iter() {
        let usage = references.usage(id);
        if let Some(variable) = global.variable() {
            let simple =
                global.linkage.is_local() && usage.is_only_accessed_whole() && !variable.externally_initialized;
            let initial = variable.initializer.filter(|_| simple && !module.ctx.is_aggregate(global.value_type));
            channels.facts.extend(initial.map(|initial| (Channel::Variable(id), Fact::Constant(initial))));
        } else if global.body().is_some()
            && is_exact_definition(module, id)
            && !function_has(module, id, AttrKind::OptNone)
        {
            channels.facts.insert(Channel::Result(id), Fact::Unreached);
            let by_value = |index| {
                [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated]
                    .iter()
                    .any(|&kind| module.ctx.has_attr(attributes_of(module, id).param(index), kind))
            };
            let count = if global.linkage.is_local() && usage.is_only_called() {
                module.ctx.signature(global.value_type).1.len()
            } else {
                0
            };
            channels.facts.extend(
                (0..count)
                    .filter(|&index| !by_value(index))
                    .map(|index| (Channel::Parameter(id, index as u32), Fact::Unreached)),
            );
        }
    }
    channels
}

/// Says whether the function now names memory that it reached through a parameter.
fn substitute_parameters(f: &mut Func, solver: &Solver, channels: &Channels) -> bool {
    let mut is_widened = false;
    for arg in f.args() {
        if let Some(constant) = solver.fact(f, channels, arg).constant() {
            is_widened |= f.substitute_parameter(arg, constant);
        }
    }
    is_widened
}

fn widen_calls(f: &mut Func, widened: &FxHashSet<GlobalId>) {
    for inst in f.all_insts().collect::<Vec<_>>() {
        if f.direct_callee(inst).is_some_and(|callee| widened.contains(&callee)) {
            f.widen_call(inst);
        }
    }
}

fn is_known_place(f: &Func, channels: &Channels, load: Inst) -> bool {
    let base = f.strip_offsets(f.operand(load, 0)).0;
    let is_tracked = f.module.as_global(base).is_some_and(|id| channels.facts.contains_key(&Channel::Variable(id)));
    is_tracked || f.is_constant_object(base)
}

fn rewrite(f: &mut Func, solver: &Solver, channels: &Channels) {
    let (live, dead): (Vec<Block>, Vec<Block>) = f.blocks().partition(|&block| solver.reached[block]);
    for inst in live.iter().flat_map(|&block| f.insts(block)).collect::<Vec<_>>() {
        match solver.fact(f, channels, inst.into()).constant().filter(|_| !f.is_must_tail(inst)) {
            Some(constant) => {
                f.body.replace_all_uses(inst, constant);
                // Nothing else can see a tracked variable or change a constant, so the order of their loads is idle.
                let loads_known_place =
                    matches!(f[inst].op, Op::Load(access) if !access.volatile && is_known_place(f, channels, inst));
                if f.is_removable(inst) || loads_known_place {
                    f.body.erase(inst);
                    f.count(REMOVED);
                }
            }
            None if f.is_vector(inst) => {}
            None => super::correlated::refine(f, inst, &|f, value| solver.range(f, channels, value)),
        }
    }
    for block in live {
        let (end, taken) = (f.end(block), |target| solver.edges.contains(&(block, target)));
        match distinct(f.targets(end).filter(|&target| taken(target)))[..] {
            _ if f.targets(end).all(taken) => {}
            [only] => f.replace_terminator(block, Some(only)),
            // Nothing was ever known of the condition, so no run comes this far.
            [] => f.replace_terminator(block, None),
            _ if f[end].op == Op::Switch => _ = f.retain_cases(end, |_, _, target| taken(target)),
            _ => {}
        }
    }
    for block in dead {
        // A switch keeps its default even if that is dead.
        f.first_non_phi(block)
            .filter(|&first| !f[first].op.is_exception_pad())
            .into_iter()
            .for_each(|first| f.cut_off(first));
        f.count(DEAD_BLOCKS);
    }
    f.remove_unreachable_blocks();
}
