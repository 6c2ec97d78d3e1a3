//! x86's relocations, and its other numbers in object files and in DWARF.

use object::elf::*;

use super::Mode;
use super::inst::int_name;
use crate::assembler::Modifier;
use crate::lir::Ty;
use crate::machine::{Computation, ElfFacts, Encoding};
use crate::mir::Reg;
use crate::target::Target;

pub const STUB: Modifier = Modifier::suffix("@PLT", R_X86_64_PLT32);
/// These two let the linker turn the access into a direct one.
pub const GOT_LOAD: Modifier = Modifier::suffix("@GOTPCREL", R_X86_64_REX_GOTPCRELX);
pub const GOT_CALL: Modifier = Modifier::suffix("@GOTPCREL", R_X86_64_GOTPCRELX);
pub const THREAD_OFFSET: Modifier = Modifier::suffix("@TPOFF", R_X86_64_TPOFF32);
pub const THREAD_ENTRY: Modifier = Modifier::suffix("@GOTTPOFF", R_X86_64_GOTTPOFF);
pub const THREAD_INDEX: Modifier = Modifier::suffix("@TLSGD", R_X86_64_TLSGD);
pub const THREAD_DESCRIPTOR: Modifier = Modifier::suffix("@TLVP", 0);

pub const STUB_32: Modifier = Modifier::suffix("@PLT", R_386_PLT32);
pub const GOT_32: Modifier = Modifier::suffix("@GOT", R_386_GOT32X);
pub const FROM_TABLE: Modifier = Modifier::suffix("@GOTOFF", R_386_GOTOFF);
/// An assembler knows the table's name, and makes its address relative by itself.
pub const TABLE: Modifier = Modifier::suffix("", R_386_GOTPC).relative();
pub const THREAD_OFFSET_32: Modifier = Modifier::suffix("@NTPOFF", R_386_TLS_LE);
pub const THREAD_ENTRY_32: Modifier = Modifier::suffix("@GOTNTPOFF", R_386_TLS_GOTIE);
pub const ABSOLUTE_THREAD_ENTRY: Modifier = Modifier::suffix("@INDNTPOFF", R_386_TLS_IE);
pub const THREAD_INDEX_32: Modifier = Modifier::suffix("@TLSGD", R_386_TLS_GD);

/// Instructions of 1 to 10 bytes that do nothing. Not every i386 has any but the first.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl Encoding for Mode {
    fn elf(&self) -> ElfFacts {
        let machine = if *self == Mode::Long { EM_X86_64 } else { EM_386 };
        ElfFacts { machine, flags: 0, has_addends: *self == Mode::Long, code_marker: None }
    }

    fn data_relocation(&self, bytes: u8, is_relative: bool) -> Option<u32> {
        let [absolute, relative] = match (self, bytes) {
            (Mode::Long, 8) => [R_X86_64_64, R_X86_64_PC64],
            (Mode::Long, 4) => [R_X86_64_32, R_X86_64_PC32],
            (Mode::Long, 2) => [R_X86_64_16, R_X86_64_PC16],
            (Mode::Long, 1) => [R_X86_64_8, R_X86_64_PC8],
            (Mode::Protected, 4) => [R_386_32, R_386_PC32],
            (Mode::Protected, 2) => [R_386_16, R_386_PC16],
            (Mode::Protected, 1) => [R_386_8, R_386_PC8],
            _ => return None,
        };
        Some(if is_relative { relative } else { absolute })
    }

    fn computation(&self, relocation: u32) -> Computation {
        match (self, relocation) {
            (Mode::Long, R_X86_64_PC32 | R_X86_64_PC64 | R_X86_64_PLT32) => Computation::Distance,
            (Mode::Long, R_X86_64_64 | R_X86_64_32 | R_X86_64_32S) => Computation::Address,
            (Mode::Protected, R_386_PC32) => Computation::Distance,
            (Mode::Protected, R_386_32 | R_386_GOTOFF) => Computation::Address,
            _ => Computation::Other,
        }
    }

    fn pad(&self, gap: &mut [u8]) {
        for part in gap.chunks_mut(if *self == Mode::Long { NOPS.len() } else { 1 }) {
            part.copy_from_slice(NOPS[part.len() - 1]);
        }
    }

    fn dwarf_number(&self, _: &Target, reg: Reg) -> u16 {
        const FIRST_EIGHT: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
        let number = reg.number() as u16;
        match (self, reg.is_float()) {
            (Mode::Long, true) => 17 + number,
            (Mode::Long, false) => FIRST_EIGHT.get(reg.index()).copied().unwrap_or(number),
            (Mode::Protected, true) => 21 + number,
            (Mode::Protected, false) => number,
        }
    }

    fn frame_name(&self, reg: Reg) -> String {
        ["%", int_name(reg, if *self == Mode::Long { Ty::I64 } else { Ty::I32 })].concat()
    }

    fn return_column(&self) -> u16 {
        if *self == Mode::Long { 16 } else { 8 }
    }
}
