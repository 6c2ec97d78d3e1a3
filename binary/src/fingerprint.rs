//! Fingerprints: what is seen, and what is not.
//!
//! If every function that a run entered has the same fingerprint in a new build, the run takes the same steps there.
//! A fingerprint is a function's instructions, with each address replaced by what it means. The entry of another
//! function is its name, since a run that goes there enters it. A PLT or GOT entry is its symbol. Data is its name and
//! contents, and so on through every pointer in it. Code that is reached without passing an entry (a `.cold` part, the
//! middle of another function, code with no symbol) counts like data. So do jump tables, exception tables and the types
//! that they catch. A function that is merely handed a pointer needs nothing, because whoever took the address has
//! been entered too.
//!
//! What takes effect without an entry belongs to the whole build: exports and exported data, needed libraries, init
//! arrays, thread-local storage, IFUNC resolvers, sections that we do not know, and whatever nothing is seen to use.
//!
//! A linked file does not say how much is read through an address, so here we judge, generously:
//!
//! - A pointer covers its object and the one on either side, because it may point one past the end.
//! - Data without a symbol lasts to the next address that something points to, and a string lasts to its NUL,
//!   unless Rust code takes it or its length is stored after the pointer.
//! - A compiler may fold `table[i - 97]` into an address before the table. So an address that is indexed, or is not the
//!   start of a symbol, also covers the symbols in the next [`FOLDED_OFFSET`] bytes.
//! - In a file with a fixed address, any operand or aligned word that could be an address is taken for one.
//!
//! A read that goes further than that is missed, but only if something else is seen to use the same data. Also unseen
//! are behaviour that depends on addresses themselves (their order, alignment or hash), a number that looks like an
//! address and changes by just as much as that address moves, the rules of unwinding (which follow from the code), and
//! a program that reads its own headers, symbols or debug information, as for a backtrace.

use std::collections::BTreeMap;

use crate::code::{self, Code, Reference, Use};
use crate::data::{Bounds, Data};
use crate::graph::{self, Description, Digest, Node};
use crate::image::{Image, Relocation, Role};
use crate::{Build, Function};

/// How far before a table its folded address is expected to lie.
const FOLDED_OFFSET: u64 = 1024;

/// How much around a piece of data a node stands for.
#[derive(Clone, Copy)]
enum Reach {
    Piece,
    /// The pieces that may be the rest of the same object.
    Rest,
    Neighbours,
    /// The symbols within [`FOLDED_OFFSET`].
    Folded,
    /// The piece, and those after it that are only loaded from.
    Loaded,
    /// As `Folded`, without following text to a NUL, which in Rust may lie hundreds of strings away.
    Counted,
}

const REACHES: [Reach; 6] =
    [Reach::Piece, Reach::Rest, Reach::Neighbours, Reach::Folded, Reach::Loaded, Reach::Counted];

/// Describes a build as a graph: first a node for each unit of code, then one for each reach of each piece.
struct Describer<'a> {
    image: &'a Image<'a>,
    code: &'a Code,
    data: &'a Data,
}

pub(crate) fn build(image: &Image, code: &Code, data: &Data) -> Build {
    let describer = Describer { image, code, data };
    let mut nodes: Vec<Node> = (0..code.units.len()).map(|index| describer.unit(index)).collect();
    for index in 0..data.pieces.len() {
        nodes.extend(REACHES.map(|reach| describer.piece(index, reach)));
    }
    let mut roots = Vec::new();
    for (what, description) in describer.shared() {
        roots.push((what, nodes.len()));
        nodes.push(description.finish());
    }
    let digests = graph::deep_digests(&nodes);

    let mut shared: BTreeMap<String, Vec<Digest>> = BTreeMap::new();
    for (what, node) in roots {
        shared.entry(what).or_default().push(digests[node]);
    }
    let mut functions = Vec::new();
    for (unit, &fingerprint) in code.units.iter().zip(&digests).filter(|(unit, _)| unit.is_entry) {
        let (address, size) = (unit.range.start, unit.range.end - unit.range.start);
        let section = image.section_at(address).expect("a unit lies in a section");
        let file_offset = section.file_offset + (address - section.range.start);
        functions.push(Function { name: unit.name.clone(), address, file_offset, size, fingerprint });
    }
    let shared = shared.into_iter().map(|(what, digests)| (what, graph::combine(digests))).collect();
    Build { functions, shared, unversioned_imports: image.unversioned_imports.clone() }
}

impl Describer<'_> {
    fn node(&self, piece: usize, reach: Reach) -> usize {
        self.code.units.len() + piece * REACHES.len() + reach as usize
    }

    fn unit(&self, index: usize) -> Node {
        let unit = &self.code.units[index];
        let mut description = Description::default();
        description.bytes(&unit.masked);
        description.number(unit.has_unwind_entry.into());
        for reference in &unit.references {
            description.number(reference.place - unit.range.start);
            let usage = if unit.is_rust && reference.usage == Use::Taken { Use::Counted } else { reference.usage };
            self.refer(&mut description, reference.target, usage);
        }
        description.finish()
    }

    fn piece(&self, index: usize, reach: Reach) -> Node {
        let mut description = Description::default();
        match reach {
            Reach::Piece => self.contents(&mut description, index),
            Reach::Rest | Reach::Loaded => {
                description.edge(self.node(index, Reach::Piece));
                if self.runs_on(index, matches!(reach, Reach::Rest)) {
                    description.edge(self.node(index + 1, reach));
                }
            }
            Reach::Neighbours => self.add_neighbours(&mut description, index, Reach::Rest),
            Reach::Folded => {
                description.edge(self.node(index, Reach::Neighbours));
                self.add_later_symbols(&mut description, index);
            }
            Reach::Counted => {
                self.add_neighbours(&mut description, index, Reach::Loaded);
                self.add_later_symbols(&mut description, index);
            }
        }
        description.finish()
    }

    fn add_neighbours(&self, description: &mut Description, index: usize, each: Reach) {
        description.edge(self.node(index, each));
        if let Some(before) = self.neighbour(index, -1) {
            description.edge(self.node(before, Reach::Piece));
        }
        if let Some(after) = self.neighbour(index, 1) {
            description.edge(self.node(after, each));
        }
    }

    fn add_later_symbols(&self, description: &mut Description, index: usize) {
        let pieces = &self.data.pieces;
        let limit = pieces.partition_point(|later| later.range.start <= pieces[index].range.end + FOLDED_OFFSET);
        for (later, piece) in (index + 1..).zip(&pieces[index + 1..limit]) {
            if matches!(piece.bounds, Bounds::Object(_)) && piece.is_readable_by_accident() {
                description.edge(self.node(later, Reach::Piece));
            }
        }
    }

    /// Whether the word after a pointer is just the length of the nameless piece that it points to.
    fn is_slice(&self, pointer: &Reference) -> bool {
        let Some(index) = self.data.piece_at(pointer.target) else { return false };
        let (piece, length) = (&self.data.pieces[index], self.image.word(pointer.place + 8).map(u64::from_le_bytes));
        matches!(piece.bounds, Bounds::Guessed { .. }) && length == Some(piece.range.end - pointer.target)
    }

    fn contents(&self, description: &mut Description, index: usize) {
        let piece = &self.data.pieces[index];
        // Two variables with one value are still two variables.
        match &piece.bounds {
            Bounds::Object(name) => description.bytes(name.as_bytes()),
            _ if piece.role == Role::Variables => description.number(self.offset_in_section(index)),
            _ => {}
        }
        description.number(piece.range.end - piece.range.start);
        description.number((piece.role == Role::Variables).into());
        description.bytes(&piece.masked);
        for (place, relocation) in self.image.relocations.range(piece.range.clone()) {
            if let Relocation::Symbolic(symbol, _) = relocation {
                description.number(place - piece.range.start);
                description.bytes(symbol.as_bytes());
            }
        }
        for reference in &piece.references {
            description.number(reference.place - piece.range.start);
            let usage = match reference.usage {
                _ if piece.range.contains(&reference.target) => Use::Exact,
                Use::Pointer if self.is_slice(reference) => Use::Counted,
                usage => usage,
            };
            self.refer(description, reference.target, usage);
        }
    }

    /// The only identity that a nameless variable has.
    fn offset_in_section(&self, index: usize) -> u64 {
        let start = self.data.pieces[index].range.start;
        start - self.image.section_at(start).expect("a piece lies in a section").range.start
    }

    /// Whether the next piece may be more of the same nameless object.
    fn runs_on(&self, index: usize, to_nul: bool) -> bool {
        let [piece, next, ..] = &self.data.pieces[index..] else { return false };
        let (Bounds::Guessed { .. }, Bounds::Guessed { is_pointed_to }) = (&piece.bounds, &next.bounds) else {
            return false;
        };
        let touches = piece.range.end == next.range.start && piece.is_readable_by_accident();
        // Linkers keep a string that ends another only once.
        touches && (!is_pointed_to || (to_nul && piece.masked.last() != Some(&0)))
    }

    /// The piece on one side, past any padding.
    fn neighbour(&self, index: usize, step: isize) -> Option<usize> {
        let pieces = &self.data.pieces;
        let mut other = index.checked_add_signed(step)?;
        if pieces.get(other)?.is_blank() {
            other = other.checked_add_signed(step)?;
        }
        let section = |index: usize| self.image.section_at(pieces[index].range.start).map(|section| section.name);
        Some(other).filter(|_| {
            pieces.get(other).is_some_and(|piece| piece.is_readable_by_accident()) && section(other) == section(index)
        })
    }

    /// Adds what an address means.
    fn refer(&self, description: &mut Description, target: u64, usage: Use) {
        if let Some(index) = self.code.unit_at(target) {
            let unit = &self.code.units[index];
            description.bytes(unit.name.as_bytes());
            description.number(target - unit.range.start);
            if !unit.is_entry || target != unit.range.start || matches!(usage, Use::Access(_) | Use::Indexed) {
                description.edge(index);
            }
            return;
        }
        let (target, usage) = match code::slot_of_stub(self.image, target) {
            Some(slot) => {
                description.bytes(b"stub");
                (slot, Use::Exact)
            }
            None => (target, usage),
        };
        let Some(index) = self.data.piece_at(target) else { return self.refer_to_gap(description, target) };
        let piece = &self.data.pieces[index];
        description.number(target - piece.range.start);
        let is_symbol = matches!(piece.bounds, Bounds::Object(_)) && target == piece.range.start;
        let reach = match usage {
            Use::Access(size) => {
                for later in index + 1..=self.data.piece_at(target + size - 1).unwrap_or(index) {
                    description.edge(self.node(later, Reach::Piece));
                }
                Reach::Piece
            }
            Use::Exact => Reach::Rest,
            Use::Pointer => Reach::Neighbours,
            Use::Taken | Use::Counted if is_symbol => Reach::Neighbours,
            Use::Counted => Reach::Counted,
            Use::Taken | Use::Indexed => Reach::Folded,
        };
        description.edge(self.node(index, reach));
    }

    /// Adds what an address outside all code and data means: a mark of the linker's, an end, or a folded offset.
    fn refer_to_gap(&self, description: &mut Description, target: u64) {
        let symbols = &self.image.symbols;
        let mark = symbols.get(symbols.partition_point(|symbol| symbol.range.start < target));
        let mark = mark.filter(|symbol| symbol.range.start == target);
        if let Some(mark) = mark {
            description.bytes(mark.name.as_bytes());
        } else if let Some(unit) = self.code.unit_at(target.wrapping_sub(1)) {
            description.bytes(self.code.units[unit].name.as_bytes());
        } else if let Some(before) = self.data.piece_at(target.wrapping_sub(1)) {
            description.edge(self.node(before, Reach::Neighbours));
        } else {
            description.number(target);
        }
        let after = self.data.first_from(target);
        if let Some(piece) = self.data.pieces.get(after)
            && mark.is_none()
            && piece.range.start - target <= FOLDED_OFFSET
        {
            description.number(piece.range.start - target);
            description.edge(self.node(after, Reach::Folded));
        }
    }

    /// What belongs to the whole build, by its description.
    fn shared(&self) -> Vec<(String, Description)> {
        let mut shared = Vec::new();
        let whole = |node: usize| {
            let mut description = Description::default();
            description.edge(node);
            description
        };
        for (what, value) in &self.image.settings {
            let mut description = Description::default();
            description.bytes(value.as_bytes());
            shared.push((what.clone(), description));
        }
        for (what, address) in &self.image.entries {
            let mut description = Description::default();
            self.refer(&mut description, *address, Use::Exact);
            shared.push((what.clone(), description));
        }
        for unit in self.image.resolvers.iter().filter_map(|&address| self.code.unit_at(address)) {
            shared.push(("an IFUNC resolver".to_owned(), whole(unit)));
        }
        let (used_units, used_pieces) = self.used();
        for (index, _) in used_units.iter().enumerate().filter(|(_, is_used)| !**is_used) {
            shared.push(("code that no function is known to reach".to_owned(), whole(index)));
        }
        for (index, piece) in self.data.pieces.iter().enumerate() {
            let what = match &piece.bounds {
                Bounds::Object(name) if piece.role == Role::Whole => format!("the section {name}"),
                // Only the unwinder reads an exception table, and only for a function.
                _ if matches!(piece.role, Role::Slots | Role::ExceptionTables) => continue,
                _ if used_pieces[index] || piece.is_blank() => continue,
                Bounds::Object(name) if !name.is_empty() => format!("'{name}', which no function is known to read,"),
                _ => "data that no function is known to read".to_owned(),
            };
            shared.push((what, whole(self.node(index, Reach::Piece))));
        }
        shared
    }

    /// Which units and pieces a function leads to by addresses that lie in them. Being near one does not count.
    fn used(&self) -> (Vec<bool>, Vec<bool>) {
        let mut units: Vec<bool> = self.code.units.iter().map(|unit| unit.is_entry).collect();
        let mut pieces = vec![false; self.data.pieces.len()];
        let entries = self.code.units.iter().filter(|unit| unit.is_entry);
        let mut pending: Vec<&[Reference]> = entries.map(|unit| &unit.references[..]).collect();
        while let Some(references) = pending.pop() {
            for reference in references {
                if let Some(unit) = self.code.unit_at(reference.target) {
                    if !std::mem::replace(&mut units[unit], true) {
                        pending.push(&self.code.units[unit].references);
                    }
                } else if let Some(piece) = self.data.piece_at(reference.target)
                    && !std::mem::replace(&mut pieces[piece], true)
                {
                    pending.push(&self.data.pieces[piece].references);
                }
            }
        }
        (units, pieces)
    }
}
