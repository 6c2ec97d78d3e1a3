//! Links modules of LLVM IR.
//!
//! [`resolve`] decides which definitions win. [`Mover`] then copies those, and whatever they reach, into the
//! destination's context. Definitions that may be discarded are copied only if something reaches them.

mod flags;
mod mover;
mod resolve;
mod translate;
mod types;

use flint_ir::Module;

use crate::mover::Mover;

/// How one module is linked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Its definitions replace those that the destination has.
    pub overrides: bool,
    /// Only what the destination declares, and what that needs, is taken.
    pub only_needed: bool,
    /// What is taken becomes internal.
    pub internalize: bool,
    /// Debug-info types with one identifier stay apart.
    pub separate_debug_types: bool,
}

type Result<T> = std::result::Result<T, String>;

/// Links `source` into `destination`. Returns the warnings, or the error after which `destination` is of no use.
pub fn link(destination: &mut Module, mut source: Module, options: Options) -> Result<Vec<String>> {
    let mut warnings = merge_targets(destination, &source);
    let chosen = resolve::resolve(destination, &mut source, options)?;
    let mut mover = Mover::new(destination, source, chosen, options);
    mover.move_globals()?;
    mover.move_named_metadata(&mut warnings)?;
    mover.finish();
    Ok(warnings)
}

fn merge_targets(destination: &mut Module, source: &Module) -> Vec<String> {
    let mut warnings = Vec::new();
    let (from, to) = (&source.id, destination.id.clone());
    match (destination.ctx.layout().as_str(), source.ctx.layout().as_str()) {
        ("", _) => destination.ctx.set_layout(source.ctx.layout().clone()),
        (ours, theirs) if ours != theirs && !theirs.is_empty() => {
            warnings.push(format!(
                "Linking two modules of different data layouts: '{from}' is '{theirs}' whereas '{to}' is '{ours}'\n"
            ));
        }
        _ => {}
    }
    let (ours, theirs) = (&destination.triple, &source.triple);
    match ours.merged_with(theirs) {
        Some(merged) => destination.triple = merged.clone(),
        None => warnings.push(format!(
            "Linking two modules of different target triples: '{from}' is '{theirs}' whereas '{to}' is '{ours}'\n"
        )),
    }
    if !source.asm.is_empty() {
        let mode = match source.triple.architecture() {
            flint_ir::Architecture::Arm(variant) if variant.thumb => ".text\n.balign 2\n.thumb\n",
            flint_ir::Architecture::Arm(_) => ".text\n.balign 4\n.arm\n",
            _ => "",
        };
        destination.asm.extend(mode.bytes().chain(source.asm.iter().copied()));
    }
    warnings
}
