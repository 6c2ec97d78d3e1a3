//! Shrinks a module, from its largest parts to its smallest.
//!
//! An edit need not know every rule of the IR. Each candidate is verified, printed, read back and verified again, and one
//! that fails on the way never reaches the judge. Reading back also empties the arenas of all that was erased, so
//! candidates get cheaper as the module shrinks.

mod blocks;
mod details;
mod globals;
mod instructions;
mod metadata;
mod signatures;

use flint_ir::{AttrList, Body, Context, GlobalId, Module, Type, TypeKind, Value};
use memchr::memmem;

use crate::{Frame, Picker, Search, Stopped};

/// One kind of edit. Where LLVM's `llvm-reduce` has the like, it has the same name.
#[derive(Clone, Copy)]
pub struct Pass {
    /// As in `--delta-passes`.
    pub name: &'static str,
    edit: fn(&mut Module, &mut Picker),
}

const fn pass(name: &'static str, edit: fn(&mut Module, &mut Picker)) -> Pass {
    Pass { name, edit }
}

/// Every pass, in the order of a round. One that leaves much unused is followed by those that sweep it up.
pub const PASSES: &[Pass] = &[
    pass("strip-debug-info", metadata::strip_debug_info),
    pass("function-bodies", globals::remove_bodies),
    pass("global-initializers", globals::remove_initializers),
    pass("aliases", globals::remove_aliases),
    pass("ifuncs", globals::remove_ifuncs),
    pass("global-variables", globals::remove_variables),
    pass("functions", globals::remove_functions),
    pass("basic-blocks", blocks::bypass),
    pass("simplify-conditionals-true", |module, picker| blocks::decide(module, picker, true)),
    pass("simplify-conditionals-false", |module, picker| blocks::decide(module, picker, false)),
    pass("switch-cases", blocks::remove_cases),
    pass("invokes", blocks::remove_unwinding),
    pass("unreachable-basic-blocks", blocks::remove_unreachable),
    pass("simplify-cfg", blocks::merge),
    pass("instructions", instructions::remove),
    pass("instructions-to-return", signatures::return_early),
    pass("operands-skip", instructions::forward_operands),
    pass("operands-to-args", signatures::turn_into_arguments),
    pass("terminators", blocks::end_in_return),
    pass("entry-blocks", blocks::remove_entry),
    pass("operands-zero", instructions::zero_operands),
    pass("operands-one", instructions::one_operands),
    pass("arguments", signatures::remove_arguments),
    pass("return-values", signatures::remove_results),
    pass("global-variables", globals::remove_variables),
    pass("functions", globals::remove_functions),
    pass("operand-bundles", details::remove_bundles),
    pass("attributes", details::remove_attributes),
    pass("function-data", details::remove_function_data),
    pass("global-values", details::reset_linkage),
    pass("global-objects", details::reset_placement),
    pass("instruction-flags", details::remove_flags),
    pass("volatile", details::remove_volatile),
    pass("atomic-ordering", details::remove_ordering),
    pass("syncscopes", details::remove_scopes),
    pass("dbg-records", metadata::remove_records),
    pass("metadata", metadata::remove_attachments),
    pass("named-metadata", metadata::remove_named),
    pass("di-metadata", metadata::remove_fields),
    pass("module-data", details::remove_module_data),
];

/// How to reduce.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The passes of a round.
    pub passes: &'a [Pass],
    /// The most rounds. A round that gains nothing is the last in any case.
    pub rounds: usize,
    /// A pipeline of the optimiser to try after each round.
    pub optimize: Option<&'a str>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { passes: PASSES, rounds: usize::MAX, optimize: None }
    }
}

/// The module that `text` spells, if it is valid.
pub fn read(text: &[u8]) -> Option<Module> {
    let module = flint_reader::read(text, "", &flint_reader::Options::default()).ok()?.module;
    Some(module).filter(is_valid)
}

fn is_valid(module: &Module) -> bool {
    let report = flint_verifier::verify(module);
    !report.broken && !report.broken_debug_info
}

/// Shrinks `module`, and returns its text. `None` if it is no longer interesting once it has been printed.
pub fn reduce(
    search: &mut Search<'_>,
    frame: Frame<'_>,
    mut module: Module,
    options: Options<'_>,
) -> Result<Option<Vec<u8>>, Stopped> {
    module.id.clear();
    let render = |module: &mut Module| Some(frame.around(&print_and_reread(module)?));
    match render(&mut module) {
        Some(text) if search.adopt("printing", &text)? => {}
        _ => return Ok(None),
    }
    // Reading back may respell a module, so the text is kept beside it.
    let mut best = (module, Vec::new());
    best.1 = flint_ir::print::module(&best.0);
    let was_versioned = !lacks_debug_version(&best.1);
    let render = |(module, text): &mut (Module, Vec<u8>)| {
        *text = print_and_reread(module).filter(|text| !(was_versioned && lacks_debug_version(text)))?;
        Some(frame.around(text))
    };
    let mut smallest = (usize::MAX, usize::MAX);
    for _ in 0..options.rounds {
        let mut has_changed = false;
        for pass in options.passes {
            has_changed |=
                search.shrink(pass.name, &mut best, |best, picker| (pass.edit)(&mut best.0, picker), render)?;
        }
        if let Some(pipeline) = options.optimize {
            let edit = |best: &mut (Module, _), picker: &mut Picker| optimize(&mut best.0, picker, pipeline);
            has_changed |= search.shrink("ir-passes", &mut best, edit, render)?;
        }
        // Some edits lengthen the text, as when `%1` becomes `null`. Either measure may fall, but not for ever.
        let size = (best.1.split(u8::is_ascii_whitespace).count(), best.1.len());
        if !has_changed || size.0 >= smallest.0 && size.1 >= smallest.1 {
            break;
        }
        smallest = (size.0.min(smallest.0), size.1.min(smallest.1));
    }
    Ok(Some(best.1))
}

/// Whether a module has debug info that LLVM would drop with a warning.
fn lacks_debug_version(text: &[u8]) -> bool {
    memmem::find(text, b"!DI").is_some() && memmem::find(text, b"\"Debug Info Version\", i32 3").is_none()
}

fn optimize(module: &mut Module, picker: &mut Picker, text: &str) {
    let mut pipeline = flint_optimizer::Pipeline::default();
    if picker.takes() && pipeline.append(text, flint_optimizer::Settings::default()).is_ok() {
        // Nothing is reported, and the result is verified like any other candidate.
        let _ = pipeline.run(module, flint_optimizer::Instruments::default(), &|_| Ok(()), &mut std::io::sink());
    }
}

/// The text of a valid module, which is replaced by what that text reads as.
fn print_and_reread(module: &mut Module) -> Option<Vec<u8>> {
    if !is_valid(module) {
        return None;
    }
    let printed = flint_ir::print::module(module);
    let text = [printed.trim_ascii(), b"\n"].concat();
    let mut reread = read(&text)?;
    // Every reader gives an intrinsic its attributes again, so the text can go without them.
    for (_, global) in module.globals.functions().filter(|(_, global)| global.intrinsic().is_some()) {
        if global.function().is_some_and(|function| function.attrs == AttrList::EMPTY)
            && let Some(function) = reread.globals.find(global.name()).and_then(|id| reread.globals[id].function_mut())
        {
            function.attrs = AttrList::EMPTY;
        }
    }
    *module = reread;
    Some(text)
}

/// Lends each body to `edit`, in the module's order.
fn each_body(module: &mut Module, mut edit: impl FnMut(&mut Module, GlobalId, &mut Body)) {
    for id in module.globals.ids().collect::<Vec<_>>() {
        module.edit_body(id, |module, body| edit(module, id, body));
    }
}

/// Whether a constant, a parameter or a return value can have this type.
fn is_ordinary(ctx: &Context, ty: Type) -> bool {
    !matches!(
        ctx.type_kind(ty),
        TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::X86Amx
    )
}

/// Makes the users of `value` use zero. That keeps more behaviour defined than `poison` would.
fn replace_by_zero(ctx: &mut Context, body: &mut Body, value: Value) {
    let ty = body.type_of(ctx, value);
    if ty != Type::VOID {
        body.replace_all_uses(value, ctx.zero(ty));
    }
}
