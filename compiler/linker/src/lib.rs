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
    // The variants of one architecture mix, and so do the versions of one Apple system.
    let parts = |triple: &str| {
        let name = triple.replacen("thumb", "arm", 1).replacen("x86_64h", "x86_64", 1);
        let stem = if name.contains("-apple-") {
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        } else {
            &name
        };
        (stem.to_owned(), name[stem.len()..].split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>())
    };
    let (ours, theirs) = (parts(&destination.triple), parts(&source.triple));
    if destination.triple.is_empty() || ours.0 == theirs.0 && ours.1 < theirs.1 {
        destination.triple.clone_from(&source.triple);
    } else if ours.0 != theirs.0 && !source.triple.is_empty() {
        let (ours, theirs) = (&destination.triple, &source.triple);
        warnings.push(format!(
            "Linking two modules of different target triples: '{from}' is '{theirs}' whereas '{to}' is '{ours}'\n"
        ));
    }
    if !source.asm.is_empty() {
        let mode = [("thumb", ".text\n.balign 2\n.thumb\n"), ("arm", ".text\n.balign 4\n.arm\n")];
        let mode = mode.iter().find(|mode| source.triple.starts_with(mode.0) && !source.triple.starts_with("arm64"));
        destination.asm.extend(mode.map_or("", |mode| mode.1).bytes().chain(source.asm.iter().copied()));
    }
    warnings
}
