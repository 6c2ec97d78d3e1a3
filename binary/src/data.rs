//! Divides the data into pieces, and separates each piece's bytes from the pointers in them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::code::{Code, Reference, Use};
use crate::image::{Image, Relocation, Role, Section, Symbol};
use crate::{names, unwind};

/// What gives a piece its bounds.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Bounds {
    /// A symbol or a section, with the name that identifies it, if any.
    Object(String),
    /// A jump table, with the size of its entries.
    JumpTable(u64),
    /// Only the addresses that are used. `is_pointed_to` is false if its start is only ever loaded from.
    Guessed { is_pointed_to: bool },
}

pub(crate) struct Piece {
    pub(crate) range: Range<u64>,
    pub(crate) role: Role,
    pub(crate) bounds: Bounds,
    /// The contents, with zeros for the addresses that `references` holds. Empty if the file has none.
    pub(crate) masked: Vec<u8>,
    pub(crate) references: Vec<Reference>,
}

/// All pieces, in the order of their addresses.
pub(crate) struct Data {
    pub(crate) pieces: Vec<Piece>,
}

/// The pieces whose extent is known, by their start.
type Known = BTreeMap<u64, (u64, Bounds)>;

impl Data {
    /// Also marks the references of `code` to its own jump tables as exact.
    pub(crate) fn read(image: &Image, code: &mut Code) -> Data {
        let mut known = objects(image);
        add_jump_tables(image, code, &mut known);
        let cuts = cuts(image, code);
        let mut data = Data { pieces: Vec::new() };
        for section in &image.sections {
            if !matches!(section.role, Role::Code | Role::Stubs | Role::Derived) {
                data.divide(section, &known, &cuts);
            }
        }
        for piece in &mut data.pieces {
            piece.separate(image);
        }
        data.follow_offset_tables(image, code);
        data
    }

    /// The first piece that ends after an address.
    pub(crate) fn first_from(&self, address: u64) -> usize {
        self.pieces.partition_point(|piece| piece.range.end <= address)
    }

    pub(crate) fn piece_at(&self, address: u64) -> Option<usize> {
        let index = self.first_from(address);
        Some(index).filter(|&index| self.pieces.get(index).is_some_and(|piece| piece.range.contains(&address)))
    }

    fn divide(&mut self, section: &Section, known: &Known, cuts: &BTreeMap<u64, bool>) {
        let mut start = section.range.start;
        while start < section.range.end {
            let (end, bounds) = match known.get(&start) {
                _ if section.role == Role::Whole => (section.range.end, Bounds::Object(section.name.to_owned())),
                _ if section.role == Role::Slots && !section.bytes.is_empty() => {
                    (start + 8, Bounds::Object(String::new()))
                }
                Some(found) => found.clone(),
                None => {
                    let next_known = known.range(start..).next().map_or(u64::MAX, |(&start, _)| start);
                    let next_cut = cuts.range(start + 1..).next().map_or(u64::MAX, |(&cut, _)| cut);
                    (next_known.min(next_cut), Bounds::Guessed { is_pointed_to: cuts.get(&start) == Some(&true) })
                }
            };
            let range = start..end.min(section.range.end);
            start = range.end;
            self.pieces.push(Piece { range, role: section.role, bounds, masked: Vec::new(), references: Vec::new() });
        }
    }

    /// LLVM turns tables of pointers into tables of offsets. They may be plain numbers, so they stay unmasked.
    fn follow_offset_tables(&mut self, image: &Image, code: &Code) {
        let readers = code.units.iter().filter(|unit| unit.reads_offsets);
        for (reader, reference) in readers.flat_map(|unit| unit.references.iter().map(move |each| (unit, each))) {
            let Some(index) = self.piece_at(reference.target) else { continue };
            let piece = &mut self.pieces[index];
            let has_table_shape = piece.range.start.is_multiple_of(4) && piece.range.end - piece.range.start >= 8;
            let is_candidate =
                reference.usage == Use::Taken && piece.range.start == reference.target && has_table_shape;
            let is_users = matches!(&piece.bounds, Bounds::Object(name) if !name.is_empty() && !name.contains("rel"));
            if !is_candidate || is_users || piece.role != Role::Constants || !piece.references.is_empty() {
                continue;
            }
            // Text can look like an offset, but no table leads into the middle of another function.
            let is_sensible = |target: u64| match code.unit_at(target).map(|at| &code.units[at]) {
                Some(unit) => !unit.is_entry || target == unit.range.start || unit.range == reader.range,
                None => image.section_at(target).is_some(),
            };
            for place in piece.range.clone().step_by(4) {
                match image.relative(place, piece.range.start) {
                    Some(target) if is_sensible(target) && !piece.range.contains(&target) => {
                        piece.references.push(Reference { place, target, usage: Use::Pointer });
                    }
                    _ => break,
                }
            }
        }
    }
}

/// The data symbols that have a size. One that overlaps an earlier one becomes part of it.
fn objects(image: &Image) -> Known {
    let mut symbols: Vec<&Symbol> = Vec::new();
    let mut ends: Vec<u64> = Vec::new();
    for symbol in image.symbols.iter().filter(|symbol| !symbol.range.is_empty()) {
        let role = image.section_at(symbol.range.start).map(|section| section.role);
        if !matches!(role, Some(Role::Constants | Role::Variables)) {
            continue;
        }
        match ends.last_mut() {
            Some(end) if symbol.range.start < *end => *end = symbol.range.end.max(*end),
            _ => {
                symbols.push(symbol);
                ends.push(symbol.range.end);
            }
        }
    }
    let mut known = Known::new();
    for ((symbol, end), name) in symbols.iter().zip(ends).zip(names::unique(&symbols)) {
        let name = if names::is_generated(&symbol.name) { String::new() } else { name };
        known.insert(symbol.range.start, (end, Bounds::Object(name)));
    }
    known
}

fn jump_target(image: &Image, table: u64, place: u64, entry_size: u64) -> Option<u64> {
    if entry_size == 4 { image.relative(place, table) } else { image.word(place).map(u64::from_le_bytes) }
}

/// A jump table is nameless, and lasts while its entries lead into the function that uses it, or into a cold part.
fn add_jump_tables(image: &Image, code: &mut Code, known: &mut Known) {
    let is_entry_of = |code: &Code, owner: usize, table: u64, place: u64, entry_size: u64| {
        let Some(target) = jump_target(image, table, place, entry_size) else { return false };
        // A case that cannot happen leads to the function's end.
        let own = &code.units[owner].range;
        (own.start + 1..=own.end).contains(&target) || code.unit_at(target).is_some_and(|at| !code.units[at].is_entry)
    };
    let mut tables = BTreeMap::new();
    for (owner, unit) in code.units.iter().enumerate().filter(|(_, unit)| unit.has_computed_jump) {
        for reference in &unit.references {
            let table = reference.target;
            let entry_size = match reference.usage {
                Use::Taken => 4,
                Use::Indexed => 8,
                _ => continue,
            };
            let is_named = known.range(..=table).next_back().is_some_and(|(_, (end, _))| table < *end);
            let is_constant = image.section_at(table).is_some_and(|section| section.role == Role::Constants);
            if is_constant && !is_named && is_entry_of(code, owner, table, table, entry_size) {
                tables.insert(table, (owner, entry_size));
            }
        }
    }
    for (&table, &(owner, entry_size)) in tables.iter().rev() {
        let limit = known.range(table..).next().map_or(u64::MAX, |(&start, _)| start);
        let mut end = table;
        while end + entry_size <= limit && is_entry_of(code, owner, table, end, entry_size) {
            end += entry_size;
        }
        if end > table {
            known.insert(table, (end, Bounds::JumpTable(entry_size)));
        }
    }
    for (index, unit) in code.units.iter_mut().enumerate() {
        for reference in &mut unit.references {
            if tables.get(&reference.target).is_some_and(|&(owner, _)| owner == index) {
                reference.usage = Use::Exact;
            }
        }
    }
}

/// Every address that is used, and whether it is used as a pointer.
fn cuts(image: &Image, code: &Code) -> BTreeMap<u64, bool> {
    let mut cuts = BTreeMap::new();
    for reference in code.units.iter().flat_map(|unit| &unit.references) {
        *cuts.entry(reference.target).or_default() |= !matches!(reference.usage, Use::Access(_));
    }
    for section in &image.sections {
        if matches!(section.role, Role::Constants | Role::Variables | Role::Slots | Role::Whole) {
            cuts.extend(pointers(image, section.range.clone()).iter().map(|pointer| (pointer.target, true)));
        }
    }
    cuts
}

/// The words in a range that hold addresses in this file.
fn pointers(image: &Image, range: Range<u64>) -> Vec<Reference> {
    let mut pointers = Vec::new();
    for (&place, relocation) in image.relocations.range(range.clone()) {
        match *relocation {
            Relocation::Address(target) => pointers.push(Reference { place, target, usage: Use::Pointer }),
            Relocation::Symbolic(_, Some(target)) => pointers.push(Reference { place, target, usage: Use::Exact }),
            Relocation::Symbolic(_, None) => {}
        }
    }
    if image.is_fixed {
        let first = range.start.next_multiple_of(8).min(range.end);
        for (place, word) in (first..).step_by(8).zip(image.bytes(first..range.end).as_chunks().0) {
            let target = u64::from_le_bytes(*word);
            if image.may_be_address(target) && !image.relocations.contains_key(&place) {
                pointers.push(Reference { place, target, usage: Use::Pointer });
            }
        }
    }
    pointers
}

impl Piece {
    fn separate(&mut self, image: &Image) {
        self.masked = image.bytes(self.range.clone()).to_vec();
        let mut field_size = 8;
        if let Bounds::JumpTable(entry_size) = self.bounds {
            field_size = entry_size;
            for place in self.range.clone().step_by(entry_size as usize) {
                let target = jump_target(image, self.range.start, place, entry_size);
                self.references.extend(target.map(|target| Reference { place, target, usage: Use::Exact }));
            }
        } else if self.role == Role::ExceptionTables {
            field_size = 4;
            self.references = unwind::caught_types(image, self.range.clone());
        } else {
            self.references = pointers(image, self.range.clone());
        }
        let relocated = image.relocations.range(self.range.clone()).map(|(&place, _)| place);
        for place in self.references.iter().map(|reference| reference.place).chain(relocated) {
            for byte in self.masked.iter_mut().skip((place - self.range.start) as usize).take(field_size as usize) {
                *byte = 0;
            }
        }
    }

    /// Whether it is only the space between two objects, if nothing refers to it.
    pub(crate) fn is_blank(&self) -> bool {
        matches!(self.bounds, Bounds::Guessed { .. })
            && self.references.is_empty()
            && self.masked.iter().all(|&byte| byte == 0)
    }

    /// Whether a program can have a pointer to it, and its contents can differ between builds.
    pub(crate) fn is_readable_by_accident(&self) -> bool {
        matches!(self.role, Role::Constants | Role::Variables)
            && !matches!(self.bounds, Bounds::JumpTable(_))
            && !self.masked.is_empty()
    }
}
