//! Lets `gimli` write sections that refer to symbols, and puts those into the stream.

use gimli::write::{EndianVec, RelocateWriter, Relocation, RelocationTarget};
use gimli::{DW_EH_PE_pcrel, LittleEndian};

use super::{Directive, Expr, Name};
use crate::error::Error;

/// Long data is cut into lines of this many bytes.
const LINE: usize = 64;

/// The bytes of a section, and the fields in it that hold addresses.
#[derive(Clone)]
pub struct Relocatable {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Default for Relocatable {
    fn default() -> Self {
        Relocatable { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Relocatable {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Relocatable {
    pub fn is_empty(&self) -> bool {
        self.bytes.slice().is_empty()
    }

    /// Sends the contents to `out`. `meaning` gives the value of each of `gimli`'s symbols and sections.
    pub fn replay<'a>(&self, meaning: impl Fn(RelocationTarget) -> Expr<'a>, mut out: impl FnMut(Directive)) {
        let (bytes, mut relocations, mut done) = (self.bytes.slice(), self.relocations.clone(), 0);
        relocations.sort_by_key(|relocation| relocation.offset);
        for relocation in relocations.iter().map(Some).chain([None]) {
            for line in bytes[done..relocation.map_or(bytes.len(), |next| next.offset)].chunks(LINE) {
                out(Directive::Bytes(line));
            }
            let Some(relocation) = relocation else { return };
            let value = meaning(relocation.target).plus(relocation.addend);
            let is_relative = relocation.eh_pe.is_some_and(|encoding| encoding.application() == DW_EH_PE_pcrel);
            out(Directive::Value(relocation.size, if is_relative { value.minus(Name::Here) } else { value }));
            done = relocation.offset + usize::from(relocation.size);
        }
    }
}

impl From<gimli::write::Error> for Error {
    fn from(error: gimli::write::Error) -> Error {
        Error::new(format!("cannot write DWARF: {error}"))
    }
}
