//! AArch64's relocations, and its other numbers in object files and in DWARF.

use object::elf::*;

use super::AArch64;
use super::inst::{LR, SP};
use crate::assembler::Modifier;
use crate::lir::Ty;
use crate::machine::{Computation, ElfFacts, Encoding};
use crate::mir::Reg;
use crate::target::Target;

/// The page of something, and its place in that page.
pub type Paged = [&'static Modifier; 2];

const PAGE: Modifier = Modifier::prefix("", R_AARCH64_ADR_PREL_PG_HI21);
const DARWIN_ADDRESS: Paged = [&Modifier::suffix("@PAGE", 0), &Modifier::suffix("@PAGEOFF", 0)];
pub const DARWIN_DESCRIPTOR: Paged = [&Modifier::suffix("@TLVPPAGE", 0), &Modifier::suffix("@TLVPPAGEOFF", 0)];
pub const DARWIN_ENTRY: Modifier = Modifier::suffix("@GOT", 0);
pub const THREAD_OFFSET: [&Modifier; 2] = [
    &Modifier::prefix("#:tprel_hi12:", R_AARCH64_TLSLE_ADD_TPREL_HI12),
    &Modifier::prefix(":tprel_lo12_nc:", R_AARCH64_TLSLE_ADD_TPREL_LO12_NC),
];
pub const THREAD_ENTRY: Paged = [
    &Modifier::prefix(":gottprel:", R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
    &Modifier::prefix(":gottprel_lo12:", R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
];
pub const DESCRIPTOR: Paged = [
    &Modifier::prefix(":tlsdesc:", R_AARCH64_TLSDESC_ADR_PAGE21),
    &Modifier::prefix(":tlsdesc_lo12:", R_AARCH64_TLSDESC_LD64_LO12),
];
pub const DESCRIPTOR_ADDRESS: Modifier = Modifier::prefix(":tlsdesc_lo12:", R_AARCH64_TLSDESC_ADD_LO12);
pub const DESCRIPTOR_CALL: Modifier = Modifier::prefix("", R_AARCH64_TLSDESC_CALL);

/// How to reach a symbol: for a load of this type, or else for an `add`.
pub fn direct(target: &Target, load: Option<Ty>) -> Paged {
    const LOW: &str = ":lo12:";
    match load.map(Ty::bytes) {
        _ if target.is_darwin() => DARWIN_ADDRESS,
        None => [&PAGE, &const { Modifier::prefix(LOW, R_AARCH64_ADD_ABS_LO12_NC) }],
        Some(4) => [&PAGE, &const { Modifier::prefix(LOW, R_AARCH64_LDST32_ABS_LO12_NC) }],
        Some(8) => [&PAGE, &const { Modifier::prefix(LOW, R_AARCH64_LDST64_ABS_LO12_NC) }],
        Some(_) => [&PAGE, &const { Modifier::prefix(LOW, R_AARCH64_LDST128_ABS_LO12_NC) }],
    }
}

/// How to load a symbol's entry in the global offset table.
pub fn entry(target: &Target) -> Paged {
    const DARWIN: Paged = [&Modifier::suffix("@GOTPAGE", 0), &Modifier::suffix("@GOTPAGEOFF", 0)];
    const ELF: Paged = [
        &Modifier::prefix(":got:", R_AARCH64_ADR_GOT_PAGE),
        &Modifier::prefix(":got_lo12:", R_AARCH64_LD64_GOT_LO12_NC),
    ];
    if target.is_darwin() { DARWIN } else { ELF }
}

impl Encoding for AArch64 {
    fn elf(&self) -> ElfFacts {
        ElfFacts { machine: EM_AARCH64, flags: 0, has_addends: true, code_marker: Some("$x") }
    }

    fn data_relocation(&self, bytes: u8, is_relative: bool) -> Option<u32> {
        match (bytes, is_relative) {
            (8, true) => Some(R_AARCH64_PREL64),
            (4, true) => Some(R_AARCH64_PREL32),
            (2, true) => Some(R_AARCH64_PREL16),
            (8, false) => Some(R_AARCH64_ABS64),
            (4, false) => Some(R_AARCH64_ABS32),
            (2, false) => Some(R_AARCH64_ABS16),
            _ => None,
        }
    }

    fn computation(&self, relocation: u32) -> Computation {
        match relocation {
            R_AARCH64_PREL64 | R_AARCH64_PREL32 | R_AARCH64_PREL16 | R_AARCH64_CALL26 | R_AARCH64_JUMP26 => {
                Computation::Distance
            }
            R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14 => Computation::Distance,
            R_AARCH64_ABS64 | R_AARCH64_ABS32 | R_AARCH64_ABS16 | R_AARCH64_ADR_PREL_PG_HI21 => Computation::Address,
            R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST32_ABS_LO12_NC | R_AARCH64_LDST64_ABS_LO12_NC => {
                Computation::Address
            }
            R_AARCH64_LDST128_ABS_LO12_NC => Computation::Address,
            _ => Computation::Other,
        }
    }

    fn patch(&self, relocation: u32, instruction: u32, value: i64) -> Option<u32> {
        let (bits, place) = match relocation {
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 => (26, 0),
            R_AARCH64_CONDBR19 => (19, 5),
            R_AARCH64_TSTBR14 => (14, 5),
            _ => unreachable!("the linker fills in relocation {relocation}"),
        };
        let fits = value % 4 == 0 && (-(2 << bits)..2 << bits).contains(&value);
        fits.then_some(instruction | ((value / 4) as u32 & ((1 << bits) - 1)) << place)
    }

    fn pad(&self, gap: &mut [u8]) {
        const NOP: u32 = 0xd503_201f;
        for word in gap.rchunks_exact_mut(4) {
            word.copy_from_slice(&NOP.to_le_bytes());
        }
    }

    fn dwarf_number(&self, _: &Target, reg: Reg) -> u16 {
        reg.number() as u16 + if reg.is_float() { 64 } else { 0 }
    }

    fn frame_name(&self, reg: Reg) -> String {
        if reg == SP { "sp".into() } else { format!("{}{}", if reg.is_float() { 'd' } else { 'x' }, reg.number()) }
    }

    fn return_column(&self) -> u16 {
        LR.0 as u16
    }
}
