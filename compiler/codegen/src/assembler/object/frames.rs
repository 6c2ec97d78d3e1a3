//! The call frame information of an object file, as an assembler would make it from the directives.

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable, RelocationTarget,
};
use gimli::{DwEhPe, Encoding, Format, Register};
use object::elf::{SHF_ALLOC, SHT_PROGBITS};
use rustc_hash::FxHashMap;

use super::Chunk;
use super::chunk::Key;
use crate::assembler::dwarf::Relocatable;
use crate::assembler::{Directive, ElfSection, Expr, FrameRule, Name, Section};
use crate::error::Result;
use crate::target::Target;

/// A signed 32-bit offset to an address, and to a word that holds the address.
pub const RELATIVE: u8 = 0x1b;
pub const INDIRECT_RELATIVE: u8 = 0x9b;

/// What holds on entry to any function.
fn common_entry(target: &Target, personality: Option<Address>) -> CommonInformationEntry {
    let (word, back_end) = (target.word().bytes() as i32, target.back_end);
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: word as u8 };
    let (stack, column) = (back_end.dwarf_number(target, target.facts.calls.stack_register), back_end.return_column());
    let mut entry = CommonInformationEntry::new(encoding, 1, -word as i8, Register(column));
    entry.fde_address_encoding = DwEhPe(RELATIVE);
    if let Some(routine) = personality {
        entry.personality = Some((DwEhPe(INDIRECT_RELATIVE), routine));
        entry.lsda_encoding = Some(DwEhPe(RELATIVE));
    }
    let pushed = if target.facts.calls.link_register.is_some() { 0 } else { word };
    entry.add_instruction(CallFrameInstruction::Cfa(Register(stack), pushed));
    if pushed > 0 {
        entry.add_instruction(CallFrameInstruction::Offset(Register(column), -pushed));
    }
    entry
}

fn instruction(target: &Target, rule: FrameRule) -> CallFrameInstruction {
    let number = |reg| Register(target.back_end.dwarf_number(target, reg));
    match rule {
        FrameRule::Base(reg, offset) => CallFrameInstruction::Cfa(number(reg), offset as i32),
        FrameRule::BaseRegister(reg) => CallFrameInstruction::CfaRegister(number(reg)),
        FrameRule::BaseOffset(offset) => CallFrameInstruction::CfaOffset(offset as i32),
        FrameRule::Saved(reg, offset) => CallFrameInstruction::Offset(number(reg), offset as i32),
        FrameRule::Remember => CallFrameInstruction::RememberState,
        FrameRule::Restore => CallFrameInstruction::RestoreState,
    }
}

/// Adds `.eh_frame` to `out`, if any of the settled chunks needs it.
pub(super) fn write(chunks: &[Chunk], out: &mut Chunk) -> Result<()> {
    let (target, mut table, mut common) = (out.target, FrameTable::default(), FxHashMap::default());
    let mut names = Vec::new();
    let mut address = |name| {
        names.push(name);
        Address::Symbol { symbol: names.len() - 1, addend: 0 }
    };
    for chunk in chunks {
        let Some(frame) = &chunk.frame else { continue };
        let offset = |id: u32| chunk.names[id as usize].1.expect("the ends of a frame have places").offset;
        let Key::Label(start) = chunk.names[frame.start as usize].0 else { unreachable!("a frame starts at a label") };
        let routine = frame.personality.as_ref().map(|(routine, _)| &**routine);
        let entry = *common.entry(routine).or_insert_with(|| {
            table.add_cie(common_entry(target, routine.map(|routine| address(Name::Symbol(routine)))))
        });
        let mut description =
            FrameDescriptionEntry::new(address(start.into()), (offset(frame.end) - offset(frame.start)) as u32);
        description.lsda = frame.personality.as_ref().map(|&(_, table)| address(table.into()));
        for &(place, rule) in &frame.rules {
            description.add_instruction((place.offset - offset(frame.start)) as u32, instruction(target, rule));
        }
        table.add_fde(entry, description);
    }
    if table.fde_count() == 0 {
        return Ok(());
    }
    let mut section = EhFrame(Relocatable::default());
    table.write_eh_frame(&mut section)?;
    out.directive(Directive::Section(&Section::Elf(ElfSection::new(".eh_frame", SHT_PROGBITS, SHF_ALLOC))));
    out.directive(Directive::Align(target.word().bytes().ilog2()));
    let meaning = |target| match target {
        RelocationTarget::Symbol(index) => Expr::of(names[index]),
        RelocationTarget::Section(_) => unreachable!("`.eh_frame` refers to itself by distances"),
    };
    section.0.replay(meaning, |directive| out.directive(directive));
    Ok(())
}
