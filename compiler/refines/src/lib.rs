//! Does a transformed function do only what the original was allowed to do?
//!
//! [`judge`] takes a module from before a transformation and one from after it, and gives each function that both
//! define a [`Verdict`]. A counterexample is always an input that has been run. What is not modelled is skipped, with
//! the reason. The modules must have passed the verifier.
//!
//! This crate serves Flint's other crates and makes no promise of a stable interface.

mod bytes;
mod choices;
mod compare;
mod counterexample;
mod describe;
mod hints;
mod inputs;
mod machine;
mod memory;
mod pair;
mod search;
mod shape;
mod solver;
mod stop;
mod trace;
mod trial;
mod value;
mod world;

use std::fmt;

use flint_ir::{AttrKind, GlobalId, Module, Value, print};

pub use crate::counterexample::Counterexample;
use crate::pair::{Both, Pair, Side};
use crate::search::Conclusion;
pub use crate::solver::{Solver, SolverError};
use crate::trial::Subject;

/// What is known of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is right for every value of its arguments, poison included.
    Proved,
    /// It is right on every input that was tried, and the original was defined on some.
    Tested,
    /// Nothing is known, for this reason.
    Skipped(String),
    /// It does something that the original may not.
    Wrong(Counterexample),
}

/// A function with its verdict. It prints as `@name: verdict`, with any counterexample on the lines below.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    /// The name as IR spells it, with its `@`.
    pub function: String,
    /// What is known of it.
    pub verdict: Verdict,
}

impl fmt::Display for Judgement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.function;
        match &self.verdict {
            Verdict::Proved => write!(out, "{name}: proved"),
            Verdict::Tested => write!(out, "{name}: tested"),
            Verdict::Skipped(reason) => write!(out, "{name}: skipped ({reason})"),
            Verdict::Wrong(counterexample) => write!(out, "{name}: WRONG\n{counterexample}"),
        }
    }
}

/// How to judge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Picks the random inputs. The same seed gives the same verdicts.
    pub seed: u64,
    /// Tries to prove what was only tested.
    pub solver: Option<Solver>,
    /// The functions to judge, each with its `@`. If there are none, all are judged.
    pub only: Vec<String>,
}

/// Judges each function that both modules define, in the order of `before`. Only a solver can make it fail.
pub fn judge(before: &Module, after: &Module, options: &Options) -> Result<Vec<Judgement>, SolverError> {
    let pair = Pair::new(before, after);
    let mut printer = print::Printer::new(before);
    let mut judgements = Vec::new();
    for (source, _) in before.globals.bodies() {
        let value::ObjectId::Global(number) = pair.object(Side::Source, source) else { unreachable!("it is a global") };
        let Some(target) = pair.globals[number as usize].target else { continue };
        let function = printer.value(Value::Const(before.globals[source].address)).take_string();
        if after.globals[target].body().is_some() && (options.only.is_empty() || options.only.contains(&function)) {
            let seed = world::hash((options.seed, &function));
            let verdict = judge_function(&pair, Both { source, target }, seed, options.solver.as_ref())?;
            judgements.push(Judgement { function, verdict });
        }
    }
    Ok(judgements)
}

fn judge_function(
    pair: &Pair<'_>,
    function: Both<GlobalId>,
    seed: u64,
    solver: Option<&Solver>,
) -> Result<Verdict, SolverError> {
    if let Some(reason) = obstacle(pair, function) {
        return Ok(Verdict::Skipped(reason.into()));
    }
    let subject = Subject::new(pair, function);
    let mut conclusion = search::search(&subject, seed);
    if let (Conclusion::Tested, Some(solver)) = (&conclusion, solver) {
        conclusion = solver.settle(&subject)?;
    }
    let after = &pair.modules.target.globals[function.target];
    Ok(match conclusion {
        Conclusion::Proved => Verdict::Proved,
        Conclusion::Tested => Verdict::Tested,
        Conclusion::Skipped(reason) => Verdict::Skipped(reason),
        // A pass that sees every caller may fit the function to them. Those callers are judged with it inside them.
        Conclusion::Refuted(_) if after.linkage.is_local() => {
            Verdict::Skipped("it differs, but is local, so this may be a change across functions".into())
        }
        Conclusion::Refuted(_) if machine::is_library_function(&String::from_utf8_lossy(after.name())) => {
            Verdict::Skipped("it differs, but has the name of a library function, which a compiler may rely on".into())
        }
        Conclusion::Refuted(input) => Verdict::Wrong(counterexample::explain(&subject, input)),
    })
}

/// Why the two functions cannot be run on the same inputs.
fn obstacle(pair: &Pair<'_>, function: Both<GlobalId>) -> Option<&'static str> {
    let Both { source, target } = pair.modules;
    let (before, after) = (&source.globals[function.source], &target.globals[function.target]);
    let attrs = source.ctx.attr_list_data(before.function()?.attrs).function;
    if source.ctx.layout().as_str() != target.ctx.layout().as_str() {
        Some("the data layout changed")
    } else if print::type_name(source, before.value_type) != print::type_name(target, after.value_type) {
        Some("its type changed, which is a change across functions")
    } else if source.ctx.has_attr(attrs, AttrKind::Naked) {
        Some("a naked function is not modelled")
    } else if source.ctx.has_attr(attrs, AttrKind::PresplitCoroutine) {
        Some("a coroutine is not modelled")
    } else {
        None
    }
}
