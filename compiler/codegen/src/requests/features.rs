//! Processors and their features, from `-mcpu` and `-mattr` or from a function's attributes.

use super::Names;
use crate::error::{Error, Result, unsupported};
use crate::target::Target;

/// The features that change the code or rule some out.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// The version of the instruction set, by the target's own numbers.
    pub revision: u32,
    /// Vectors of more than 128 bits travel in registers that this compiler does not have.
    pub has_wide_vectors: bool,
    /// An access must be aligned to its size.
    pub strict_align: bool,
    /// The entries that have taken the float registers away.
    pub without_float_registers: Vec<String>,
    /// The entries that have taken the stack of floats away.
    pub without_float_stack: Vec<String>,
}

/// Records whether an entry forbids something. It overrides earlier entries for the same feature.
fn forbid(reasons: &mut Vec<String>, name: &str, enabled: bool, forbids: bool) {
    reasons.retain(|reason| reason[1..] != *name);
    if forbids {
        reasons.push(entry(name, enabled));
    }
}

fn entry(name: &str, enabled: bool) -> String {
    format!("{}{name}", if enabled { '+' } else { '-' })
}

impl Features {
    /// Applies a feature that the float registers depend on.
    pub fn allow_float_registers(&mut self, name: &str, enabled: bool) {
        forbid(&mut self.without_float_registers, name, enabled, !enabled);
    }

    /// Applies a feature that the stack of floats depends on.
    pub fn allow_float_stack(&mut self, name: &str, enabled: bool) {
        forbid(&mut self.without_float_stack, name, enabled, !enabled);
    }
}

/// The features of a target that change nothing.
pub struct FeatureLists {
    /// These may be on or off.
    pub harmless: Names,
    /// These must be on.
    pub baseline: Names,
    /// These must be off.
    pub lacking: Names,
}

impl FeatureLists {
    pub fn check(&self, name: &str, enabled: bool) -> Result<()> {
        let is_allowed = match name {
            _ if self.lacking.contains(name) => !enabled,
            _ if self.baseline.contains(name) => enabled,
            _ if self.harmless.contains(name) => true,
            _ => return Err(Error::new(format!("unknown feature '{name}' for this target"))),
        };
        if is_allowed { Ok(()) } else { unsupported(format_args!("the feature '{}'", entry(name, enabled))) }
    }
}

impl Target {
    /// Applies one entry of `-mattr`. Offering an extension never obliges the compiler to use it. Taking the floats away
    /// is an error only in a function that has some.
    pub fn set_feature(&mut self, entry: &str) -> Result<()> {
        let (enabled, name) = match entry.strip_prefix('-') {
            Some(name) => (false, name),
            None => (true, entry.trim_start_matches('+')),
        };
        if name == "soft-float" {
            forbid(&mut self.features.without_float_registers, name, enabled, enabled);
            forbid(&mut self.features.without_float_stack, name, enabled, enabled);
            return Ok(());
        }
        self.back_end.set_feature(self, name, enabled)
    }

    /// Applies `-mcpu`.
    pub fn set_cpu(&mut self, name: &str) -> Result<()> {
        if name == "generic" { Ok(()) } else { self.back_end.set_cpu(self, name) }
    }
}
