//! Exception handling: each function's personality routine and table, and the types that the table catches.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection};

use crate::Unreadable;
use crate::code::{Code, Reference, Use};
use crate::image::{Image, Role};

/// Makes each unit refer to what the unwinder reads on its behalf.
pub(crate) fn attach(image: &Image, code: &mut Code) -> Result<(), Unreadable> {
    let Some(section) = image.sections.iter().find(|section| section.name == ".eh_frame") else { return Ok(()) };
    let frames = EhFrame::new(section.bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.range.start);
    let mut entries = frames.entries(&bases);
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let entry = partial.parse(EhFrame::cie_from_offset)?;
        let place = entry.initial_address();
        let Some(index) = code.unit_at(place) else { continue };
        let unit = &mut code.units[index];
        unit.has_unwind_entry = true;
        for pointer in [entry.personality(), entry.lsda()].into_iter().flatten() {
            let (Pointer::Direct(target) | Pointer::Indirect(target)) = pointer;
            unit.references.push(Reference { place, target, usage: Use::Exact });
        }
    }
    Ok(())
}

/// The 32-bit fields of an exception table that name types.
pub(crate) fn caught_types(image: &Image, table: Range<u64>) -> Vec<Reference> {
    let mut types = Vec::new();
    let Ok(Some((encoding, room))) = type_table(image.bytes(table.clone())) else { return types };
    // The entries run backwards from the end. Nothing gives their number, so they last while they look like entries.
    let mut place = table.start + room.end;
    while place >= table.start + room.start + 4 {
        place -= 4;
        if image.word(place) == Some([0; 4]) {
            continue;
        }
        let base = if encoding.application() == gimli::DW_EH_PE_pcrel { place } else { 0 };
        match image.relative(place, base) {
            Some(target) if may_be_type(image, target) => {
                types.push(Reference { place, target, usage: Use::Exact });
            }
            _ => break,
        }
    }
    types
}

/// A type, or a pointer to one, is aligned data. The actions before the entries can look like offsets into the code.
fn may_be_type(image: &Image, address: u64) -> bool {
    let role = image.section_at(address).map(|section| section.role);
    address.is_multiple_of(8) && !matches!(role, None | Some(Role::Code | Role::Stubs | Role::ExceptionTables))
}

/// The encoding of a table's types, and the offsets from the end of its call sites to the end of the types.
fn type_table(bytes: &[u8]) -> gimli::Result<Option<(gimli::DwEhPe, Range<u64>)>> {
    let mut reader = EndianSlice::new(bytes, LittleEndian);
    let position = |reader: &EndianSlice<LittleEndian>| (bytes.len() - reader.len()) as u64;
    let (landing_pads, encoding) = (gimli::DwEhPe(reader.read_u8()?), gimli::DwEhPe(reader.read_u8()?));
    if !landing_pads.is_absent() || ![gimli::DW_EH_PE_sdata4, gimli::DW_EH_PE_udata4].contains(&encoding.format()) {
        return Ok(None);
    }
    let end = reader.read_uleb128()?.saturating_add(position(&reader));
    let _call_site_encoding = reader.read_u8()?;
    let start = reader.read_uleb128()?.saturating_add(position(&reader));
    Ok(Some((encoding, start..end)).filter(|_| start <= end && end <= bytes.len() as u64))
}
