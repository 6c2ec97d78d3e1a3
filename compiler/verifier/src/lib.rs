//! Checks that a module of LLVM IR is well formed, and says what is wrong in LLVM's words.
//!
//! A check that fails ends the checks of the thing at hand, since the later ones rely on it. Other things are
//! still checked, so one run reports a problem for each.

/// Reports a problem with its subjects and leaves the current check, unless the condition holds.
macro_rules! check {
    ($verifier:expr, $condition:expr, $message:literal $(, $subject:expr)* $(,)?) => {
        if !$condition {
            return $verifier.fail(format_args!($message), &[$($crate::report::Subject::from($subject)),*]);
        }
    };
}

/// Unwraps an option, or reports a problem as [`check!`] does.
macro_rules! require {
    ($verifier:expr, $option:expr, $message:literal $(, $subject:expr)* $(,)?) => {
        match $option {
            Some(value) => value,
            None => return $verifier.fail(format_args!($message), &[$($crate::report::Subject::from($subject)),*]),
        }
    };
}

mod attachments;
mod attributes;
mod calls;
mod convergence;
mod debug_locations;
mod debug_nodes;
mod exceptions;
mod function;
mod function_attributes;
mod globals;
mod instructions;
mod intrinsics;
mod named_metadata;
mod report;
mod tbaa;

use flint_ir::print::Printer;
use flint_ir::{AttrList, Body, Constant, Context, GlobalId, Metadata, Module, SideTable, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// What verifying a module found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Each problem on a line, followed by the things that it concerns.
    pub text: String,
    /// Whether anything but debug info is wrong.
    pub broken: bool,
    /// Whether the debug info is wrong. The module is sound without it.
    pub broken_debug_info: bool,
}

/// Verifies a whole module.
pub fn verify(module: &Module) -> Report {
    let no_body = Body::default();
    let mut verifier = Verifier {
        module,
        ctx: &module.ctx,
        body: &no_body,
        function: GlobalId::new(0),
        printer: Printer::new(module),
        report: Report::default(),
        checking_debug_info: false,
        seen_constants: SideTable::new(),
        seen_nodes: SideTable::new(),
        sound_attributes: FxHashSet::default(),
        tbaa: tbaa::Cache::default(),
        subprogram_owners: FxHashMap::default(),
        compile_units: Vec::new(),
    };
    for (id, global) in module.globals.functions() {
        (verifier.function, verifier.body) = (id, global.body().unwrap_or(&no_body));
        verifier.function();
    }
    verifier.body = &no_body;
    verifier.globals();
    verifier.named_metadata();
    verifier.report
}

/// A check failed, and has been reported.
struct Reported;

type Checked<T = ()> = Result<T, Reported>;

struct Verifier<'a> {
    module: &'a Module,
    ctx: &'a Context,
    /// The function at hand, and its body or an empty one.
    function: GlobalId,
    body: &'a Body,
    printer: Printer<'a>,
    report: Report,
    checking_debug_info: bool,
    seen_constants: SideTable<Constant, bool>,
    seen_nodes: SideTable<Metadata, bool>,
    /// The attribute lists that suit a function type, in a call or not.
    sound_attributes: FxHashSet<(AttrList, Type, bool)>,
    tbaa: tbaa::Cache,
    subprogram_owners: FxHashMap<Metadata, GlobalId>,
    compile_units: Vec<Metadata>,
}
