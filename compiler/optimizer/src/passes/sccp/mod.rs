//! `sccp` and `ipsccp`: sparse conditional propagation of constants and ranges, in one function or across all.

mod channels;
mod guards;
mod lattice;
mod operations;
mod rewrite;
mod solver;

use channels::{Cause, Channel, Channels, parts_of};
use flint_ir::{AttrListData, AttrSet};
use guards::Guards;
use lattice::Fact;
use rewrite::{must_keep_result, rewrite};
use solver::Solver;

use super::correlated::with_range;
use crate::ir::calls::{edit_attributes, is_exact_definition};
use crate::pass::ModulePass;
use crate::prelude::*;

/// The options of `sccp` and `ipsccp`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    /// Whether to treat `undef` as the releases before poison did: compute with it at once, and return it where no
    /// caller needs the result.
    eager_undef: bool,
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "func-spec" => parameter.only(false)?,
            "eager-undef" => self.eager_undef = parameter.switch()?,
            _ => return None,
        }
        Some(())
    }
}

impl ModulePass for Options {
    fn run(&self, module: &mut Module, session: &mut Session) {
        run_on_module(module, session, *self);
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run_on_function(f, *self);
    }
}

pub(crate) fn run(f: &mut Func) {
    run_on_function(f, Options::default());
}

fn run_on_function(f: &mut Func, options: Options) {
    let (mut solver, mut channels) = (Solver::new(options), Channels::default());
    solver.solve(f, &mut channels, [Cause::Called].into_iter());
    while solver.is_waiting() {
        solver.stop_waiting(f);
        solver.solve(f, &mut channels, std::iter::empty());
    }
    let result = returned(f, &solver, &channels);
    rewrite(f, &solver, &channels);
    if matches!(result, Fact::Range { .. } | Fact::NonNull) && is_exact_definition(f.module, f.id) {
        edit_attributes(f.module, f.id, |ctx, data| data.ret = described(ctx, data.ret, result));
    }
}

/// What is known of all that a function returns.
fn returned(f: &Func, solver: &Solver, channels: &Channels) -> Fact {
    let mut all = Fact::Unreached;
    for block in f.blocks().filter(|&block| solver.reached[block]) {
        if let (Op::Ret, &[value]) = (f[f.end(block)].op, f.operands(f.end(block))) {
            all = all.join(solver.fact(f, channels, value, None), f);
        }
    }
    all
}

/// The attributes of a value, with those that say what is known of it.
fn described(ctx: &mut Context, set: AttrSet, fact: Fact) -> AttrSet {
    match fact {
        Fact::Range { range, or_undef: false, .. } => with_range(ctx, set, range),
        Fact::NonNull => ctx.with_attr(set, Attribute::Flag(AttrKind::NonNull)),
        _ => set,
    }
}

fn run_on_module(module: &mut Module, session: &mut Session, options: Options) {
    let functions: Vec<GlobalId> = module.globals.bodies().map(|(id, _)| id).collect();
    let mut channels = Channels::open(module);
    let solvers = solve_all(module, session, &functions, &mut channels, options);
    // No caller needs the result of a private function once all have the constant.
    let mut unneeded: FxHashSet<GlobalId> =
        channels.private.keys().copied().filter(|&id| has_constant_result(module, &channels, id)).collect();
    let mut widened = FxHashSet::default();
    for &id in &functions {
        Func::open(module, session, id, |f| {
            if channels.private.get(&id) == Some(&true) && substitute_parameters(f, &solvers[&id], &channels) {
                widened.insert(id);
            }
            rewrite(f, &solvers[&id], &channels);
            if unneeded.is_empty() {
                return;
            }
            for call in f.all_insts().filter(|&inst| must_keep_result(f, inst) || f.is_must_tail(inst)) {
                unneeded.remove(&id);
                if let Some(callee) = f.direct_callee(call) {
                    unneeded.remove(&callee);
                }
            }
        });
        describe_signature(module, &channels, id);
    }
    if !widened.is_empty() || !unneeded.is_empty() {
        for &id in &functions {
            Func::open(module, session, id, |f| correct_calls(f, &widened, &unneeded, options));
        }
    }
    // A variable whose every load was replaced is not needed.
    let unread = channels.facts.iter().filter_map(|(channel, fact)| match channel {
        Channel::Variable(id) => fact.constant().map(|_| *id),
        _ => None,
    });
    super::module::globals::remove_unread_variables(module, session, &unread.collect());
}

fn solve_all(
    module: &mut Module,
    session: &mut Session,
    functions: &[GlobalId],
    channels: &mut Channels,
    options: Options,
) -> FxHashMap<GlobalId, Solver> {
    let mut solvers: FxHashMap<GlobalId, Solver> = functions.iter().map(|&id| (id, Solver::new(options))).collect();
    let public = functions.iter().filter(|id| !channels.private.contains_key(id));
    channels.awakened = public.map(|&id| (id, Cause::Called)).collect();
    let mut waiting = Vec::new();
    loop {
        let mut work = std::mem::take(&mut channels.awakened);
        let gives_up = work.is_empty();
        if gives_up {
            work.extend(waiting.drain(..).map(|id| (id, Cause::Called)));
        }
        if work.is_empty() {
            return solvers;
        }
        work.sort_unstable();
        work.dedup();
        for group in work.chunk_by(|a, b| a.0 == b.0) {
            let (id, cause) = group[0];
            let solver = solvers.entry(id).or_default();
            Func::open(module, session, id, |f| {
                if gives_up {
                    solver.stop_waiting(f);
                } else if cause == Cause::Called {
                    solver.guards = Guards::find(f);
                }
                solver.solve(f, channels, group.iter().map(|item| item.1));
            });
            if solver.is_waiting() {
                waiting.push(id);
            }
        }
    }
}

fn has_constant_result(module: &Module, channels: &Channels, id: GlobalId) -> bool {
    let result = module.ctx.signature(module.globals[id].value_type).0;
    parts_of(&module.ctx, result).all(|part| {
        let fact = channels.facts.get(&Channel::Result(id, part));
        fact.is_some_and(|&fact| fact == Fact::Unreached || fact.constant().is_some())
    })
}

/// Says whether the function now names memory that it reached through a parameter.
fn substitute_parameters(f: &mut Func, solver: &Solver, channels: &Channels) -> bool {
    let mut is_widened = false;
    for arg in f.args() {
        if let Some(constant) = solver.constant(f, channels, arg) {
            is_widened |= f.substitute_parameter(arg, constant);
        }
    }
    is_widened
}

/// Says in attributes what was found of a function's result and parameters.
fn describe_signature(module: &mut Module, channels: &Channels, id: GlobalId) {
    let count = module.ctx.signature(module.globals[id].value_type).1.len();
    let fact = |channel| channels.facts.get(&channel).copied().unwrap_or(Fact::Anything);
    edit_attributes(module, id, |ctx, data| {
        data.ret = described(ctx, data.ret, fact(Channel::Result(id, None)));
        for index in 0..count {
            let set = described(ctx, data.param(index), fact(Channel::Parameter(id, index as u32, None)));
            if set != data.param(index) {
                *data.param_mut(index) = set;
            }
        }
    });
}

/// Takes from a function, or a call of it, the attributes that a result of poison would break.
fn forget_result(ctx: &mut Context, data: &mut AttrListData) {
    for kind in [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull] {
        data.ret = ctx.without_attr(data.ret, kind);
    }
    for set in &mut data.params {
        *set = ctx.without_attr(*set, AttrKind::Returned);
    }
}

/// Corrects the calls of functions that now reach memory directly, or return poison, and makes this one do the latter.
fn correct_calls(f: &mut Func, widened: &FxHashSet<GlobalId>, unneeded: &FxHashSet<GlobalId>, options: Options) {
    let is_unneeded = unneeded.contains(&f.id);
    if is_unneeded {
        edit_attributes(f.module, f.id, forget_result);
    }
    for inst in f.all_insts().collect::<Vec<_>>() {
        if let Some(callee) = f.direct_callee(inst) {
            if widened.contains(&callee) {
                f.widen_call(inst);
            }
            if unneeded.contains(&callee) {
                f.edit_call_attributes(inst, forget_result);
            }
        } else if is_unneeded && f[inst].op == Op::Ret && !f.is_undef(f.operand(inst, 0)) {
            let ty = f.ty(f.operand(inst, 0));
            let nothing = if options.eager_undef { f.undef(ty) } else { f.poison(ty) };
            f.body.set_operand(inst, 0, nothing);
        }
    }
}
