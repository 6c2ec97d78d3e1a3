//! Everything in the stream that is not an instruction.

use std::sync::Arc;

use super::{Expr, Label, Name};
use crate::mir::Reg;

/// One directive. Symbols are named as the text spells them.
#[derive(Clone, Copy, Debug)]
pub enum Directive<'a> {
    Section(&'a Section),
    /// To a multiple of two to this power.
    Align(u32),
    Define(Name<'a>),
    Mark(&'a str, Mark),
    Size(&'a str, Expr<'a>),
    /// Defines a symbol by another.
    Set(&'a str, Expr<'a>),
    /// A zeroed variable that the linker places, and merges with its namesakes.
    Common {
        name: &'a str,
        size: u64,
        align: u64,
    },
    /// A zeroed variable in Mach-O.
    Zerofill {
        name: &'a str,
        size: u64,
        align: u64,
    },
    /// A field of 1, 2, 4 or 8 bytes. One of none only makes the file depend on a symbol.
    Value(u8, Expr<'a>),
    Bytes(&'a [u8]),
    Zeros(u64),
    /// A number or a distance, in LEB128.
    Unsigned(Expr<'a>),
    Signed(i64),
    /// Starts a function's call frame information. An object file refers to the place by this label.
    StartFrame(Label),
    /// Its personality routine, by a word that points at that unless the linker makes one, and its table.
    Personality(&'a str, Label),
    Frame(FrameRule),
    EndFrame,
    /// Names the source file with this number. They come in order, from 1.
    File(u32, &'a [u8]),
    /// Says where the next instructions come from.
    Row(Row),
}

/// A property of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Global,
    Weak,
    Hidden,
    Protected,
    Function,
    Object,
    IndirectFunction,
    /// Of a declaration. An assembler sees this for itself, by how the symbol is used.
    ThreadLocal,
    // The rest are Mach-O's.
    WeakDefinition,
    WeakReference,
    PrivateExtern,
    NoDeadStrip,
    IndirectSymbol,
}

/// A change in how to find the caller's frame and registers.
#[derive(Clone, Copy, Debug)]
pub enum FrameRule {
    /// The caller's stack pointer is this far above a register.
    Base(Reg, i64),
    BaseRegister(Reg),
    BaseOffset(i64),
    /// A register is saved at this offset from there.
    Saved(Reg, i64),
    Remember,
    Restore,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub ends_prologue: bool,
}

/// A section, in the terms of its format.
#[derive(Clone, Debug)]
pub enum Section {
    Elf(ElfSection),
    /// The segment, the name and any attributes.
    MachO(String),
}

/// An ELF section. Those with the same name, group and number are one.
#[derive(Clone, Debug)]
pub struct ElfSection {
    /// In quotes if it needs them.
    pub name: String,
    pub kind: u32,
    /// Without those that the other fields imply.
    pub flags: u32,
    pub group: Option<Group>,
    /// The linker keeps it only with the section of this symbol.
    pub linked_to: Option<Arc<str>>,
    pub unique: Option<u32>,
}

impl ElfSection {
    pub fn new(name: impl Into<String>, kind: u32, flags: u32) -> ElfSection {
        ElfSection { name: name.into(), kind, flags, group: None, linked_to: None, unique: None }
    }
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub name: String,
    /// Only one group of this name is kept.
    pub is_comdat: bool,
}
