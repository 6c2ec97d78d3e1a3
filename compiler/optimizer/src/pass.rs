//! What a pass is to the pipeline: something that takes parameters, and then runs.

use std::str::FromStr;

use crate::passes::inline;
use crate::prelude::*;

/// One of the `<a;no-b;c=1>` after the name of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Parameter<'a> {
    pub(crate) name: &'a str,
    is_on: bool,
    value: Option<&'a str>,
}

impl<'a> Parameter<'a> {
    pub(crate) fn parse(text: &'a str) -> Parameter<'a> {
        if let Some((name, value)) = text.split_once('=') {
            return Parameter { name, is_on: true, value: Some(value) };
        }
        let negated = text.strip_prefix("no-");
        Parameter { name: negated.unwrap_or(text), is_on: negated.is_none(), value: None }
    }

    /// Whether it is `name` and not `no-name`, unless it has a value.
    pub(crate) fn switch(self) -> Option<bool> {
        if self.value.is_some() { None } else { Some(self.is_on) }
    }

    /// Accepts a switch in the one position that says what the pass does anyway.
    pub(crate) fn only(self, is_on: bool) -> Option<()> {
        if self.switch()? == is_on { Some(()) } else { None }
    }

    pub(crate) fn value<T: FromStr>(self) -> Option<T> {
        self.value?.parse().ok()
    }
}

/// The options of one pass.
pub(crate) trait Tunable: Send + Sync {
    /// Applies a parameter, or returns `None` if the pass has no such one.
    fn set(&mut self, _parameter: Parameter) -> Option<()> {
        None
    }
}

/// A pass over one function. It may run beside others of its kind, so it must not read the body of another function,
/// nor change any global but its own and those that it adds.
pub(crate) trait FunctionPass: Tunable {
    fn run(&self, f: &mut Func);

    /// Whether it only reports, and so also runs on `optnone` functions and past a bisection's limit.
    fn is_report(&self) -> bool {
        false
    }
}

/// A pass over the whole module.
pub(crate) trait ModulePass: Tunable {
    fn run(&self, module: &mut Module, session: &mut Session);

    /// Whether it also runs past a bisection's limit, because it only reports or no code can be generated without it.
    fn is_required(&self) -> bool {
        false
    }
}

/// A pass with its options.
pub(crate) enum Work {
    Function(Box<dyn FunctionPass>),
    /// On a group of functions that may call each other, after the groups that it calls.
    Group(fn(&mut Module, &mut Session, &[GlobalId])),
    Inline(inline::Options),
    Module(Box<dyn ModulePass>),
    Verify,
}

impl Work {
    /// A function pass that has no options.
    pub(crate) fn function(run: fn(&mut Func)) -> Work {
        Work::Function(Box::new(PlainFunctionPass(run)))
    }

    /// A module pass that has no options.
    pub(crate) fn module(run: fn(&mut Module, &mut Session)) -> Work {
        Work::Module(Box::new(PlainModulePass { run, is_required: false }))
    }

    /// The same for one without which no code can be generated.
    pub(crate) fn lowering(run: fn(&mut Module, &mut Session)) -> Work {
        Work::Module(Box::new(PlainModulePass { run, is_required: true }))
    }

    pub(crate) fn set(&mut self, parameter: Parameter) -> Option<()> {
        match self {
            Work::Function(pass) => pass.set(parameter),
            Work::Module(pass) => pass.set(parameter),
            Work::Inline(options) => options.set(parameter),
            // The analyses that outlive a pass are checked by a debug build, so only the module is left to verify.
            Work::Verify if matches!(parameter.name, "domtree" | "loops" | "memoryssa" | "scalar-evolution") => {
                parameter.only(true)
            }
            Work::Verify | Work::Group(_) => None,
        }
    }
}

struct PlainFunctionPass(fn(&mut Func));

impl Tunable for PlainFunctionPass {}

impl FunctionPass for PlainFunctionPass {
    fn run(&self, f: &mut Func) {
        self.0(f);
    }
}

struct PlainModulePass {
    run: fn(&mut Module, &mut Session),
    is_required: bool,
}

impl Tunable for PlainModulePass {}

impl ModulePass for PlainModulePass {
    fn run(&self, module: &mut Module, session: &mut Session) {
        (self.run)(module, session);
    }

    fn is_required(&self) -> bool {
        self.is_required
    }
}
