//! `deadargelim`: removes the parameters and results of private functions that lead to nothing but each other.
//!
//! A function whose signature must stay is passed poison for a parameter that it does not use.

use super::signatures::{MAX_PARAMETERS, Parameter, Plan, Site, changeable};
use crate::ir::calls::{direct_callee, edit_attributes, is_exact_definition};
use crate::prelude::*;

const ARGUMENTS: Stat = Stat("deadargelim", "Number of unread args removed");
const POISONED: Stat = Stat("deadargelim", "Number of unread args replaced with poison");
const RESULTS: Stat = Stat("deadargelim", "Number of unused return values removed");

/// A way into or out of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Parameter(GlobalId, usize),
    Result(GlobalId),
}

#[derive(Default)]
struct Liveness {
    /// The functions whose signature may change, each with how many of its parameters may go.
    changeable: FxHashMap<GlobalId, usize>,
    /// For each port, those that lead into it.
    feeders: FxHashMap<Port, Vec<Port>>,
    needed: Vec<Port>,
}

impl Liveness {
    /// Records where a value that comes out of a port goes.
    fn follow(&mut self, f: &Func, value: Value, port: Port) {
        for used in f.uses(value) {
            let may_go = |callee| self.changeable.get(&callee).is_some_and(|&count| (1..=count).contains(&used.index));
            let next = match f.direct_callee(used.user) {
                Some(callee) if may_go(callee) => Port::Parameter(callee, used.index - 1),
                _ if f[used.user].op == Op::Ret && self.changeable.contains_key(&f.id) => Port::Result(f.id),
                _ => return self.needed.push(port),
            };
            self.feeders.entry(next).or_default().push(port);
        }
    }

    fn solve(mut self) -> FxHashSet<Port> {
        let mut live = FxHashSet::default();
        while let Some(port) = self.needed.pop() {
            if live.insert(port) {
                self.needed.extend(self.feeders.remove(&port).unwrap_or_default());
            }
        }
        live
    }
}

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    change_signatures(module, session);
    poison_unused_arguments(module, session);
}

/// Whether a function looks at the arguments past its parameters.
fn reads_extra_arguments(module: &Module, id: GlobalId) -> bool {
    let starts = |body: &Body, inst| {
        body.callee(inst).and_then(|callee| module.as_intrinsic(callee)) == Some(Intrinsic::VaStart)
    };
    module.ctx.signature(module.globals[id].value_type).2
        && module.globals[id].body().is_some_and(|body| body.all_insts().any(|inst| starts(body, inst)))
}

fn change_signatures(module: &mut Module, session: &mut Session) {
    let (functions, mut liveness) = (changeable(module), Liveness::default());
    for &(id, _) in &functions {
        // Where the extra arguments lie depends on the parameters before them.
        let count = module.ctx.signature(module.globals[id].value_type).1.len();
        liveness.changeable.insert(id, if reads_extra_arguments(module, id) { 0 } else { count });
    }
    for (id, sites) in &functions {
        Func::open(module, session, *id, |f| {
            for (index, arg) in f.args().enumerate() {
                liveness.follow(f, arg, Port::Parameter(*id, index));
                if liveness.changeable[id] == 0 {
                    liveness.needed.push(Port::Parameter(*id, index));
                }
            }
        });
        for &(caller, call) in sites {
            Func::open(module, session, caller, |f| {
                // Such a bundle uses the result without naming it.
                if f.bundles(f.ctx(), call).any(|(tag, _)| tag == b"clang.arc.attachedcall") {
                    liveness.needed.push(Port::Result(*id));
                }
                liveness.follow(f, call.into(), Port::Result(*id));
            });
        }
    }
    let live = liveness.solve();
    for (id, sites) in functions {
        let (result, params, was_variadic) = module.ctx.signature(module.globals[id].value_type);
        let mut plan = Plan {
            parameters: Vec::new(),
            drops_result: result != Type::VOID && !live.contains(&Port::Result(id)),
            is_variadic: reads_extra_arguments(module, id),
        };
        let mut changes = plan.drops_result || plan.is_variadic != was_variadic;
        for index in 0..params.len() {
            if live.contains(&Port::Parameter(id, index)) {
                plan.parameters.push(Parameter::Kept);
            } else {
                plan.parameters.push(Parameter::Replaced(List::new()));
                session.count(ARGUMENTS);
                changes = true;
            }
        }
        if plan.drops_result {
            session.count(RESULTS);
        }
        if changes {
            plan.apply(module, session, (id, &sites), |_, _, _| {});
        }
    }
}

fn poison_unused_arguments(module: &mut Module, session: &mut Session) {
    let mut sites: FxHashMap<GlobalId, Vec<Site>> = FxHashMap::default();
    for (id, body) in module.globals.bodies() {
        for call in body.all_insts() {
            if let Some(callee) =
                direct_callee(module, body, call).filter(|&callee| has_unused_parameter(module, callee))
            {
                sites.entry(callee).or_default().push((id, call));
            }
        }
    }
    for id in module.globals.ids().collect::<Vec<_>>() {
        let Some(sites) = sites.get(&id).filter(|_| is_exact_definition(module, id)) else { continue };
        let unused = Func::open(module, session, id, give_up_unused_parameters).expect("the function is defined");
        for &(caller, call) in sites {
            Func::open(module, session, caller, |f| {
                for &index in &unused {
                    let poison = f.poison(f.ty(f.call_args(call)[index]));
                    if !is_passed_in_place(|kind| f.param_has(call, index, kind)) && f.call_args(call)[index] != poison
                    {
                        f.substitute_operand(call, index + 1, poison);
                        f.count(POISONED);
                    }
                }
            });
        }
    }
}

fn has_unused_parameter(module: &Module, id: GlobalId) -> bool {
    module.globals[id].body().is_some_and(|body| body.args().take(MAX_PARAMETERS).any(|arg| body.is_unused(arg)))
}

/// Whether the call itself does something with an argument.
fn is_passed_in_place(has: impl Fn(AttrKind) -> bool) -> bool {
    use AttrKind::{ByVal, InAlloca, Preallocated, Returned, StructRet, SwiftAsync, SwiftError, SwiftSelf};
    [ByVal, InAlloca, Preallocated, Returned, StructRet, SwiftAsync, SwiftError, SwiftSelf].into_iter().any(has)
}

/// Drops what a function says of the parameters that it does not use, and gives their positions.
fn give_up_unused_parameters(f: &mut Func) -> List<usize> {
    let mut unused = List::new();
    for (index, arg) in f.args().enumerate().take(MAX_PARAMETERS) {
        let is_token = f.ty(arg) == Type::TOKEN;
        if !f.is_unused(arg)
            || is_token
            || f.is_marked(AttrKind::OptNone)
            || is_passed_in_place(|kind| f.value_has(arg, kind))
        {
            continue;
        }
        // Debug records still name it.
        let poison = f.poison(f.ty(arg));
        f.body.replace_all_uses(arg, poison);
        edit_attributes(f.module, f.id, |ctx, data| crate::facts::forget_parameter(ctx, data, index));
        unused.push(index);
    }
    unused
}
