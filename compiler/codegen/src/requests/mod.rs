//! What a module asks of the code generator besides its instructions.
//!
//! Each attribute, module flag, feature and property of a global is honoured, is on a list of harmless ones, or is
//! refused by name. Harmless means that code which ignores it still does all that the program may rely on: it is a
//! hint, a permission, or meant for another tool. The manual repeats the lists, and a test keeps the two alike.

mod attributes;
mod features;
mod module;

pub use attributes::{FramePointer, Requests, check_call, check_parameter};
pub(crate) use features::extensions;
pub use features::{Extension, FeatureLists, Features};
pub use module::{apply_module_flags, check_global};

/// A list of names. One that starts or ends in `*` stands for all that it matches.
#[derive(Clone, Copy)]
pub struct Names(pub &'static [&'static str]);

impl Names {
    pub fn contains(self, name: &str) -> bool {
        self.0.iter().any(|pattern| match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
            (Some(prefix), _) => name.starts_with(prefix),
            (_, Some(suffix)) => name.ends_with(suffix),
            _ => *pattern == name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{attributes, module};
    use crate::{aarch64, arm, x86};

    #[test]
    fn the_manual_lists_what_is_harmless() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/code-requests.md")).unwrap();
        let words: Vec<&str> = manual.split([' ', '\n', '`']).collect();
        let lists =
            [attributes::HARMLESS, x86::features::HARMLESS, arm::features::HARMLESS, aarch64::features::HARMLESS];
        let bringing = x86::features::BRINGING.map(|(names, _)| names);
        for name in lists.iter().chain(&bringing).flat_map(|names| names.0) {
            assert!(words.contains(name), "{name} is not in the manual");
        }
        for extension in [x86::features::EXTENSIONS, arm::features::EXTENSIONS, aarch64::features::EXTENSIONS].concat()
        {
            assert!(words.contains(&extension.name), "{} is not in the manual", extension.name);
        }
        for name in module::HARMLESS_FLAGS.iter().chain(module::FLAGS_THAT_MUST_BE_OFF) {
            assert!(manual.contains(&format!("`{name}`")), "{name} is not in the manual");
        }
        for (name, off) in attributes::MUST_BE_OFF {
            assert!(manual.contains(&format!("`{name}={off}`")), "{name} is not in the manual");
        }
    }
}
