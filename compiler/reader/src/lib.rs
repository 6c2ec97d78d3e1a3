//! Reads textual LLVM IR from release 2.6 to 22.
//!
//! Older spellings are upgraded while reading, so nothing after the reader knows of them. What needs only the
//! text at hand is upgraded by the parser. What needs the whole module is upgraded by [`upgrade`], which also
//! serves modules that come from bitcode.

mod dialect;
mod error;
mod incomplete;
mod lexer;
mod parser;
mod upgrade;

use flint_ir::{DataLayout, Module};

use crate::dialect::Era;
pub use crate::error::ReadError;
use crate::parser::Manner;

/// How deeply types, constants and metadata may nest.
pub const MAX_NESTING: usize = 2000;

/// Settings that the command line gives the reader.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Replaces the module's target triple.
    pub triple: Option<String>,
    /// Replaces the module's data layout.
    pub layout: Option<DataLayout>,
    /// Gives a module without a data layout the one of its triple.
    pub infer_layout: bool,
    /// The triple to infer a layout from if the module has none.
    pub default_triple: Option<String>,
    /// Drops what refers to metadata that is not defined, where that is possible.
    pub allow_incomplete: bool,
    /// How many threads may read. The result is the same for any number.
    pub threads: usize,
}

impl Options {
    /// Sets the triple and data layout of a module that has just stated its own.
    pub fn apply_target(&self, module: &mut Module) {
        if let Some(triple) = &self.triple {
            module.triple = flint_ir::Triple::new(triple);
        }
        let triple = match &self.default_triple {
            Some(default) if module.triple.is_empty() => flint_ir::Triple::new(default),
            _ => module.triple.clone(),
        };
        let missing = self.infer_layout && module.ctx.layout().as_str().is_empty();
        let inferred = || if missing { DataLayout::for_triple(&triple) } else { None };
        if let Some(layout) = self.layout.clone().or_else(inferred) {
            module.ctx.set_layout(layout);
        }
    }
}

/// A module that was read, with remarks on anything that was dropped from it.
pub struct Loaded {
    /// The module, not yet verified.
    pub module: Module,
    /// One line for each kind of thing that was dropped.
    pub notes: Vec<String>,
}

/// Reads a module from text. `name` is its identifier, and the file name in errors.
pub fn read(text: &[u8], name: &str, options: &Options) -> Result<Loaded, ReadError> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(ReadError::new(name, b"", 0, "the file is UTF-16; save it as UTF-8".into()));
    }
    let survey = dialect::survey(text);
    let mut in_parallel = None;
    if options.threads > 1 && survey.era == Era::Opaque && parser::parallel::suits(text) {
        in_parallel = parser::parse(text, name, options, &survey, Manner::InParallel).ok();
    }
    let mut result = in_parallel.map_or_else(|| parser::parse(text, name, options, &survey, Manner::InOrder), Ok);
    // Up to LLVM 2.9, structs with equal members were one type. Nothing but a type mismatch gives that away.
    if let Err(nominal) = &result
        && survey.era == Era::Classic
        && !survey.type_definitions.is_empty()
    {
        match parser::parse(text, name, options, &survey, Manner::Structural) {
            Err(structural) if structural.at <= nominal.at => {}
            structural => result = structural,
        }
    }
    let mut loaded =
        result.map_err(|failure| ReadError::new(name, text, failure.at, survey.explain(failure.message)))?;
    upgrade::module(&mut loaded, survey.era, survey.typed_pointers);
    Ok(loaded)
}

/// Brings a module that was read from bitcode up to date.
pub fn upgrade(module: Module) -> Loaded {
    let mut loaded = Loaded { module, notes: Vec::new() };
    upgrade::data_layout(&mut loaded.module);
    upgrade::module(&mut loaded, Era::Typed, false);
    loaded
}
