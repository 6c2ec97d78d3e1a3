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
mod vector_variants;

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
    /// Whether a type tag is among what is broken.
    pub broken_type_tags: bool,
}

/// How to verify.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How many threads may check functions. The report does not depend on that.
    pub threads: usize,
    /// Whether debug-info types with one identifier are one type, so that no definition may be inside one.
    pub merges_debug_types: bool,
    /// Whether to refuse a declaration of an alias scope that dominates another of the same scope.
    pub checks_scope_dominance: bool,
}

/// Verifies a whole module.
pub fn verify(module: &Module) -> Report {
    verify_with(module, Options::default())
}

/// Verifies a whole module, with options.
pub fn verify_with(module: &Module, options: Options) -> Report {
    let (no_body, shares) = (Body::default(), module.globals.share_functions(options.threads.max(1)));
    let check = |share: &[GlobalId]| {
        let mut verifier = Verifier::new(module, &no_body, options);
        for &id in share {
            (verifier.function, verifier.body) = (id, module.globals[id].body().unwrap_or(&no_body));
            verifier.function();
        }
        verifier.body = &no_body;
        verifier
    };
    let (mut verifier, others) = flint_ir::side_by_side(|| check(&shares[0]), &shares[1..], |share| check(share));
    // A problem in something shared would be reported by each thread, so one thread makes the report.
    if !others.into_iter().all(|other| verifier.absorb(other)) {
        return verify_with(module, Options { threads: 1, ..options });
    }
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
    options: Options,
    report: Report,
    /// Whether the module has convergence tokens, once that has been looked up.
    has_convergence_control: Option<bool>,
    checking_debug_info: bool,
    seen_constants: SideTable<Constant, bool>,
    seen_nodes: SideTable<Metadata, bool>,
    /// The attribute lists that suit a function type, in a call or not.
    sound_attributes: FxHashSet<(AttrList, Type, bool)>,
    tbaa: tbaa::Cache,
    subprogram_owners: FxHashMap<Metadata, GlobalId>,
    compile_units: Vec<Metadata>,
}

impl<'a> Verifier<'a> {
    fn new(module: &'a Module, no_body: &'a Body, options: Options) -> Verifier<'a> {
        Verifier {
            module,
            ctx: &module.ctx,
            body: no_body,
            function: GlobalId::new(0),
            printer: Printer::new(module),
            options,
            report: Report::default(),
            has_convergence_control: None,
            checking_debug_info: false,
            seen_constants: SideTable::new(),
            seen_nodes: SideTable::new(),
            sound_attributes: FxHashSet::default(),
            tbaa: tbaa::Cache::default(),
            subprogram_owners: FxHashMap::default(),
            compile_units: Vec::new(),
        }
    }

    /// Takes over what another learnt from other functions. False if either found a problem, or both together do.
    fn absorb(&mut self, other: Verifier<'_>) -> bool {
        for (_, global) in self.module.globals.variables() {
            self.seen_constants[global.address] |= other.seen_constants[global.address];
        }
        self.compile_units.extend(other.compile_units);
        let owned_once =
            other.subprogram_owners.into_iter().all(|(node, id)| self.subprogram_owners.insert(node, id).is_none());
        owned_once && self.report.text.is_empty() && other.report.text.is_empty()
    }
}
