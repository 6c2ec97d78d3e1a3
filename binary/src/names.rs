//! Names for symbols that are unique in a build and survive a rebuild.
//!
//! Names only pair the parts of two builds. A poor pairing makes more functions differ, never fewer.

use std::collections::HashMap;

use crate::image::Symbol;

/// A name for each symbol, in the same order.
pub(crate) fn unique(symbols: &[&Symbol]) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for symbol in symbols {
        *uses.entry(stem(&symbol.name)).or_default() += 1;
    }
    let mut taken: HashMap<String, usize> = HashMap::new();
    let mut names = Vec::new();
    for symbol in symbols {
        let stem = stem(&symbol.name);
        // Rust's hash tells instances apart and outlives an edit, while its "files" are units that items move between.
        let needs_file = !symbol.file.is_empty() && (!is_rust(stem) || uses[stem] > 1);
        let mut name = if needs_file { format!("{}:{stem}", symbol.file) } else { stem.to_owned() };
        while let Some(count) = taken.get_mut(&name) {
            *count += 1;
            name = format!("{name}#{count}");
        }
        taken.insert(name.clone(), 1);
        names.push(name);
    }
    names
}

/// The name without the hash of its module's contents, which ThinLTO appends.
pub(crate) fn stem(name: &str) -> &str {
    name.split_once(".llvm.").map_or(name, |(stem, _)| stem)
}

pub(crate) fn is_rust(name: &str) -> bool {
    const LEGACY_SUFFIX: usize = "17h0123456789abcdefE".len();
    name.starts_with("_R") || name.as_bytes()[name.len().saturating_sub(LEGACY_SUFFIX)..].starts_with(b"17h")
}

/// Whether a compiler numbered this constant, so that its name says nothing about it.
pub(crate) fn is_generated(name: &str) -> bool {
    ["anon.", ".L", "CSWTCH.", "GCC_except_table"].iter().any(|prefix| name.starts_with(prefix))
}

/// Whether this is the seldom-run part of a function, which is jumped into at any place.
pub(crate) fn is_cold_part(name: &str) -> bool {
    name.split('.').skip(1).any(|suffix| suffix == "cold")
}
