//! ARM's relocations, and its other numbers in object files and in DWARF.

use object::elf::*;

use super::Arm;
use super::inst::{INT_NAMES, LR};
use crate::assembler::Modifier;
use crate::machine::{Computation, ElfFacts, Encoding};
use crate::mir::Reg;
use crate::target::Target;

pub const LOWER: Modifier =
    Modifier { spelling: [":lower16:(", "", ")"], relocation: R_ARM_MOVW_ABS_NC, is_relative: false };
pub const UPPER: Modifier =
    Modifier { spelling: [":upper16:(", "", ")"], relocation: R_ARM_MOVT_ABS, is_relative: false };
pub const GOT: Modifier = Modifier::suffix("(GOT_PREL)", R_ARM_GOT_PREL).relative();
pub const THREAD_OFFSET: Modifier = Modifier::suffix("(tpoff)", R_ARM_TLS_LE32);
pub const THREAD_ENTRY: Modifier = Modifier::suffix("(gottpoff)", R_ARM_TLS_IE32).relative();
pub const THREAD_INDEX: Modifier = Modifier::suffix("(tlsgd)", R_ARM_TLS_GD32).relative();
pub const TYPE: Modifier = Modifier::suffix("(target2)", R_ARM_TARGET2);
/// These two are only for the unwinding tables, which in text are the assembler's work.
pub const DISTANCE_31: Modifier = Modifier::suffix("(prel31)", R_ARM_PREL31);
pub const DEPENDENCY: Modifier = Modifier::suffix("(none)", R_ARM_NONE);

/// The distance from `ldr` and from `vldr` to a literal.
pub const WORD_LITERAL: u32 = R_ARM_PC13;
pub const FLOAT_LITERAL: u32 = R_ARM_LDC_PC_G0;

/// Sets whether an offset is added.
pub const UP: u32 = 1 << 23;

impl Encoding for Arm {
    fn elf(&self) -> ElfFacts {
        ElfFacts { machine: EM_ARM, flags: EF_ARM_EABI_VER5, has_addends: false, code_marker: Some("$a") }
    }

    fn data_relocation(&self, bytes: u8, is_relative: bool) -> Option<u32> {
        match (bytes, is_relative) {
            (4, true) => Some(R_ARM_REL32),
            (4, false) => Some(R_ARM_ABS32),
            (2, false) => Some(R_ARM_ABS16),
            (1, false) => Some(R_ARM_ABS8),
            _ => None,
        }
    }

    fn computation(&self, relocation: u32) -> Computation {
        match relocation {
            R_ARM_REL32 | R_ARM_CALL | R_ARM_JUMP24 | WORD_LITERAL | FLOAT_LITERAL => Computation::Distance,
            R_ARM_ABS32 | R_ARM_PREL31 => Computation::Address,
            _ => Computation::Other,
        }
    }

    fn patch(&self, relocation: u32, instruction: u32, value: i64) -> Option<u32> {
        let (bits, size, direction) = (value as u32, value.unsigned_abs(), if value < 0 { 0 } else { UP });
        let (fits, field) = match relocation {
            R_ARM_CALL | R_ARM_JUMP24 => (size < 1 << 25 && value % 4 == 0, bits >> 2 & 0xff_ffff),
            R_ARM_MOVW_ABS_NC | R_ARM_MOVT_ABS => (i16::try_from(value).is_ok(), (bits & 0xf000) << 4 | bits & 0xfff),
            WORD_LITERAL => (size < 1 << 12, direction | size as u32),
            FLOAT_LITERAL => (size < 1 << 10 && value % 4 == 0, direction | size as u32 >> 2),
            _ => unreachable!("no instruction has relocation {relocation}"),
        };
        fits.then_some(instruction | field)
    }

    fn pad(&self, gap: &mut [u8]) {
        const MOVE_R0_TO_R0: u32 = 0xe1a0_0000;
        for word in gap.rchunks_exact_mut(4) {
            word.copy_from_slice(&MOVE_R0_TO_R0.to_le_bytes());
        }
    }

    fn dwarf_number(&self, _: &Target, reg: Reg) -> u16 {
        reg.number() as u16 + if reg.is_float() { 256 } else { 0 }
    }

    fn frame_name(&self, reg: Reg) -> String {
        INT_NAMES[reg.index()].into()
    }

    fn return_column(&self) -> u16 {
        LR.0 as u16
    }
}
