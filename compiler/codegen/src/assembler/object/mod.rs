//! Object files.
//!
//! Each function is assembled by itself into a [`Chunk`], on whichever thread compiles it, and settled: its jumps get
//! their sizes, and what refers to its own labels is filled in. Then `merge` joins the chunks into sections and
//! symbols, resolves what it can, and leaves relocations for the rest. `elf` writes the file.

mod chunk;
mod elf;
pub mod frames;
pub mod lines;
mod merge;
mod relax;

pub use self::chunk::Chunk;
use crate::error::Result;
use crate::target::Target;

/// An ELF file of chunks, in their order.
pub fn write<'a>(target: &'a Target, mut chunks: Vec<Chunk<'a>>) -> Result<Vec<u8>> {
    for chunk in &mut chunks {
        chunk.settle()?;
    }
    // These tables hold distances within functions, which are known only now.
    let mut tables = Chunk::new(target);
    frames::write(&chunks, &mut tables)?;
    lines::write(&chunks, &mut tables)?;
    tables.settle()?;
    chunks.push(tables);
    elf::write(target, &merge::merge(target, &chunks)?)
}
