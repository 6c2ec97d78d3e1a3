//! `deadargelim`: removes the parameters and results of private functions that lead to nothing but each other.

use super::signatures::{Parameter, Plan, changeable};
use crate::prelude::*;

const ARGUMENTS: Stat = Stat("deadargelim", "Number of unread args removed");
const RESULTS: Stat = Stat("deadargelim", "Number of unused return values removed");

/// A way into or out of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Parameter(GlobalId, usize),
    Result(GlobalId),
}

#[derive(Default)]
struct Liveness {
    changeable: FxHashSet<GlobalId>,
    /// For each port, those that lead into it.
    feeders: FxHashMap<Port, Vec<Port>>,
    needed: Vec<Port>,
}

impl Liveness {
    /// Records where a value that comes out of a port goes.
    fn follow(&mut self, f: &Func, value: Value, port: Port) {
        for used in f.uses(value) {
            let is_argument = (1..=f.call_args(used.user).len()).contains(&used.index);
            let next = match f.direct_callee(used.user) {
                Some(callee) if is_argument && self.changeable.contains(&callee) => {
                    Port::Parameter(callee, used.index - 1)
                }
                _ if f[used.user].op == Op::Ret && self.changeable.contains(&f.id) => Port::Result(f.id),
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
    let functions = changeable(module);
    let mut liveness = Liveness { changeable: functions.iter().map(|entry| entry.0).collect(), ..Liveness::default() };
    for (id, sites) in &functions {
        Func::open(module, session, *id, |f| {
            for (index, arg) in f.args().enumerate() {
                liveness.follow(f, arg, Port::Parameter(*id, index));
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
        let (result, params, _) = module.ctx.signature(module.globals[id].value_type);
        let mut plan =
            Plan { parameters: Vec::new(), drops_result: result != Type::VOID && !live.contains(&Port::Result(id)) };
        let mut changes = plan.drops_result;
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
