//! The line table of an object file, as an assembler would make it from the directives.

use gimli::write::{
    Address, DebugLine, DebugLineStrOffsets, DebugStrOffsets, FileId, LineProgram, LineString, RelocationTarget,
};
use gimli::{Encoding, Format, LineEncoding};
use object::elf::SHT_PROGBITS;

use super::Chunk;
use crate::assembler::dwarf::Relocatable;
use crate::assembler::{Directive, ElfSection, Expr, Label, LabelKind, Section};
use crate::error::Result;
use crate::target::Target;

/// The version of DWARF that is written.
pub fn encoding(target: &Target) -> Encoding {
    Encoding { format: Format::Dwarf32, version: 4, address_size: target.word().bytes() as u8 }
}

/// A program with no rows yet, in which these files have the numbers from 1 on.
pub fn program(target: &Target, paths: &[Vec<u8>]) -> (LineProgram, Vec<FileId>) {
    let here = || LineString::String(b".".into());
    let mut program = LineProgram::new(encoding(target), LineEncoding::default(), here(), None, here(), None);
    let directory = program.default_directory();
    let files = paths.iter().map(|path| program.add_file(LineString::String(path.clone()), directory, None)).collect();
    (program, files)
}

/// Adds `.debug_line` to `out`, if the first of the settled chunks names source files.
pub(super) fn write(chunks: &[Chunk], out: &mut Chunk) -> Result<()> {
    if chunks[0].files.is_empty() {
        return Ok(());
    }
    let ((mut program, files), mut starts) = (program(out.target, &chunks[0].files), Vec::new());
    for (function, chunk) in (0..).zip(&chunks[1..]).filter(|(_, chunk)| !chunk.rows.is_empty()) {
        let [begin, end] = [LabelKind::Begin, LabelKind::End].map(|kind| Label { kind, function, index: 0 });
        let [start, end] =
            [begin, end].map(|label| chunk.place_of(label).expect("a function with rows has both").offset);
        program.begin_sequence(Some(Address::Symbol { symbol: starts.len(), addend: 0 }));
        starts.push(begin);
        for (place, row) in &chunk.rows {
            let next = program.row();
            (next.address_offset, next.file) = (place.offset - start, files[row.file as usize - 1]);
            (next.line, next.column, next.prologue_end) = (row.line.into(), row.column.into(), row.ends_prologue);
            program.generate_row();
        }
        program.end_sequence(end - start);
    }
    let mut section = DebugLine(Relocatable::default());
    program.write(&mut section, encoding(out.target), &DebugLineStrOffsets::none(), &DebugStrOffsets::none())?;
    out.directive(Directive::Section(&Section::Elf(ElfSection::new(".debug_line", SHT_PROGBITS, 0))));
    let meaning = |target| match target {
        RelocationTarget::Symbol(index) => Expr::of(starts[index]),
        RelocationTarget::Section(_) => unreachable!("the table holds its strings itself"),
    };
    section.0.replay(meaning, |directive| out.directive(directive));
    Ok(())
}
