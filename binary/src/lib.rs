//! Reads an x86-64 ELF program or shared library, and says which of its functions differ in another build.
//!
//! `fingerprint.rs` explains what a comparison does and does not see.

mod code;
mod data;
mod fingerprint;
mod graph;
mod image;
mod names;
mod unwind;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use graph::Digest;

/// Why a file cannot be compared function by function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// A script, an object file, or a program for another machine.
    #[error("it is not an x86-64 ELF program or shared library")]
    OtherFormat,
    /// Nothing says where its functions are.
    #[error("it is stripped of its symbols")]
    Stripped,
    /// It has a kind of relocation whose meaning is not followed.
    #[error("it has a relocation that is not supported, of type {0}")]
    Relocation(u32),
    /// Its tables contradict each other, or it is cut short.
    #[error("it is malformed: {0}")]
    Malformed(String),
}

impl From<object::Error> for Unreadable {
    fn from(error: object::Error) -> Self {
        Unreadable::Malformed(error.to_string())
    }
}

impl From<gimli::Error> for Unreadable {
    fn from(error: gimli::Error) -> Self {
        Unreadable::Malformed(format!(".eh_frame: {error}"))
    }
}

/// An entry into the code, whose first byte a breakpoint can replace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Unique in its build, and the same in the next one.
    pub name: String,
    /// The virtual address, as linked.
    pub address: u64,
    /// Where the first instruction lies in the file.
    pub file_offset: u64,
    /// The length in bytes, without any `.cold` part.
    pub size: u64,
    fingerprint: Digest,
}

/// What a rebuild may have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Changes {
    /// Ascending indices into the old build's functions. A run that entered none of them behaves as before.
    Functions(Vec<u32>),
    /// A change that cannot be pinned to functions, with the reason.
    Everything(String),
}

/// All that is needed to compare a build with another after its file is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    functions: Vec<Function>,
    /// What can take effect without any function being entered, by its description.
    shared: BTreeMap<String, Digest>,
    /// Imports that the linker may not have checked, so that a new one can stop the file from loading.
    unversioned_imports: BTreeSet<String>,
}

impl Build {
    /// Reads the contents of a program or shared library.
    pub fn read(bytes: &[u8]) -> Result<Build, Unreadable> {
        let image = image::Image::read(bytes)?;
        let mut code = code::Code::read(&image)?;
        unwind::attach(&image, &mut code)?;
        let data = data::Data::read(&image, &mut code);
        Ok(fingerprint::build(&image, &code, &data))
    }

    /// The functions, sorted by address, one for each entry.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// What differs in a later build.
    pub fn changes(&self, new: &Build) -> Changes {
        for what in self.shared.keys().chain(new.shared.keys()) {
            let verb = match (self.shared.get(what), new.shared.get(what)) {
                (before, after) if before == after => continue,
                (None, _) => "is new",
                (_, None) => "is gone",
                _ => "changed",
            };
            return Changes::Everything(format!("{what} {verb}"));
        }
        if let Some(name) = new.unversioned_imports.difference(&self.unversioned_imports).next() {
            return Changes::Everything(format!("the import '{name}' is new"));
        }
        let successors: HashMap<&str, Digest> =
            new.functions.iter().map(|function| (function.name.as_str(), function.fingerprint)).collect();
        let mut changed = Vec::new();
        for (index, function) in (0..).zip(&self.functions) {
            if successors.get(function.name.as_str()) != Some(&function.fingerprint) {
                changed.push(index);
            }
        }
        Changes::Functions(changed)
    }
}
