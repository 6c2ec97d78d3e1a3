//! Processors and their features, from `-mcpu` and `-mattr` or from a function's attributes.

use super::Names;
use crate::error::{Error, Result, unsupported};
use crate::target::Target;

/// The features that change the code or rule some out.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// The version of the instruction set, by the target's own numbers.
    pub revision: u32,
    /// A bit for each of the target's [`Extension`]s that is on.
    pub extensions: u64,
    /// There are registers of 256 bits, in which vectors travel, and float arithmetic on them.
    pub has_wide_vectors: bool,
    /// There is integer arithmetic on them too.
    pub has_wide_integers: bool,
    /// Vectors of 512 bits travel in registers that this compiler does not have.
    pub has_wider_vectors: bool,
    /// An access must be aligned to its size.
    pub strict_align: bool,
    /// The entries that have taken the float registers away.
    pub without_float_registers: Vec<String>,
    /// The entries that have taken the stack of floats away.
    pub without_float_stack: Vec<String>,
}

/// A set of instructions that not every processor of a target has.
#[derive(Clone, Copy)]
pub struct Extension {
    pub name: &'static str,
    /// The bits of the earlier extensions that come with it.
    pub needs: u64,
}

/// Declares a target's `Feature`s, and the list of them as [`Extension`]s. Each comes after those that it needs.
macro_rules! extensions {
    ($($variant:ident $name:literal $(: $($needed:ident)+)?,)*) => {
        /// An extension of the instruction set.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($variant),* }

        pub const EXTENSIONS: &[crate::requests::Extension] = &[$(
            crate::requests::Extension { name: Feature::$variant.name(), needs: 0 $($(| 1 << Feature::$needed as u32)+)? }
        ),*];

        impl Feature {
            pub const fn name(self) -> &'static str {
                match self { $(Feature::$variant => $name),* }
            }

            pub fn is_in(self, target: &crate::target::Target) -> bool {
                target.features.extensions >> self as u32 & 1 != 0
            }
        }
    };
}
pub(crate) use extensions;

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

    /// Turns an extension on with all that it needs, or off with all that need it. False if it is not one.
    pub(crate) fn set_extension(&mut self, name: &str, enabled: bool) -> bool {
        let all = self.back_end.extensions();
        let Some(place) = all.iter().position(|extension| extension.name == name) else { return false };
        let mut affected = 1 << place;
        if enabled {
            for (place, extension) in all.iter().enumerate().rev() {
                if affected >> place & 1 != 0 {
                    affected |= extension.needs;
                }
            }
            self.features.extensions |= affected;
        } else {
            for (place, extension) in all.iter().enumerate() {
                if extension.needs & affected != 0 {
                    affected |= 1 << place;
                }
            }
            self.features.extensions &= !affected;
        }
        true
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        let place = self.back_end.extensions().iter().position(|extension| extension.name == name);
        self.features.extensions >> place.expect("the table names only the target's extensions") & 1 != 0
    }

    /// Applies `-mcpu`.
    pub fn set_cpu(&mut self, name: &str) -> Result<()> {
        if name == "generic" { Ok(()) } else { self.back_end.set_cpu(self, name) }
    }
}
