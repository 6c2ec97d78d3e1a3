//! Joins settled chunks into the sections, symbols and relocations of one file.

use object::elf;
use rustc_hash::FxHashMap;

use super::chunk::{Chunk, Field, Fixup, Id, Key, MAX_BYTES, Note, Place, Sum, fill};
use crate::assembler::{ElfSection, Group, Mark};
use crate::error::{Error, Result, unsupported};
use crate::machine::Computation;
use crate::target::Target;

/// A position in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub section: usize,
    pub offset: u64,
}

/// A whole section.
pub struct Section<'a> {
    pub header: &'a ElfSection,
    pub align: u64,
    pub size: u64,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The section that it is kept with.
    pub link: Option<usize>,
    /// Whether a relocation is against the section itself.
    pub is_named: bool,
}

/// What the linker is to fill in.
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub against: Against,
    pub addend: i64,
}

/// By index.
#[derive(Clone, Copy)]
pub enum Against {
    Section(usize),
    Symbol(usize),
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Undefined,
    At(Position),
    Absolute(u64),
    Common { align: u64 },
}

/// A symbol, in ELF's numbers.
pub struct Symbol<'a> {
    /// As the text spells it.
    pub name: &'a str,
    pub value: Value,
    pub size: Option<u64>,
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
    /// Whether a relocation is against it.
    pub is_named: bool,
}

/// All that is in the file.
pub struct Object<'a> {
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub by_name: FxHashMap<&'a str, usize>,
}

/// What one of a chunk's names stands for in the file.
#[derive(Clone, Copy)]
enum Meaning {
    Place(Position),
    Symbol(usize),
}

struct Merger<'a> {
    target: &'a Target,
    chunks: &'a [Chunk<'a>],
    object: Object<'a>,
    /// By chunk and piece.
    starts: Vec<Vec<Position>>,
    /// By chunk and name.
    meanings: Vec<Vec<Meaning>>,
}

/// The first chunk is the header, and those of the functions follow in the order of their numbers.
pub fn merge<'a>(target: &'a Target, chunks: &'a [Chunk<'a>]) -> Result<Object<'a>> {
    let object = Object { sections: Vec::new(), symbols: Vec::new(), by_name: FxHashMap::default() };
    let mut merger = Merger { target, chunks, object, starts: Vec::new(), meanings: Vec::new() };
    merger.join_sections()?;
    merger.define_symbols()?;
    merger.apply_notes()?;
    for (index, chunk) in chunks.iter().enumerate() {
        for fixup in &chunk.fixups {
            merger.resolve(index, fixup)?;
        }
    }
    let mut object = merger.object;
    for section in &mut object.sections {
        let linked = section.header.linked_to.as_ref().and_then(|name| object.by_name.get(&**name));
        if let Some(Value::At(position)) = linked.map(|&symbol| object.symbols[symbol].value) {
            section.link = Some(position.section);
        }
    }
    Ok(object)
}

impl<'a> Object<'a> {
    fn add_symbol(&mut self, name: &'a str, value: Value) -> usize {
        let (binding, kind, visibility) = (elf::STB_LOCAL, elf::STT_NOTYPE, elf::STV_DEFAULT);
        self.symbols.push(Symbol { name, value, size: None, binding, kind, visibility, is_named: false });
        self.symbols.len() - 1
    }

    fn symbol(&mut self, name: &'a str) -> usize {
        let index = self.by_name.get(name).copied().unwrap_or_else(|| self.add_symbol(name, Value::Undefined));
        self.by_name.insert(name, index);
        index
    }
}

impl<'a> Merger<'a> {
    fn join_sections(&mut self) -> Result<()> {
        let mut known: FxHashMap<(&str, Option<&Group>, Option<u32>), usize> = FxHashMap::default();
        let sections = &mut self.object.sections;
        for chunk in self.chunks {
            let mut starts = Vec::with_capacity(chunk.pieces.len());
            for piece in &chunk.pieces {
                let header = &piece.section;
                let index = *known.entry((&header.name, header.group.as_ref(), header.unique)).or_insert_with(|| {
                    let (bytes, relocations) = (Vec::new(), Vec::new());
                    sections.push(Section {
                        header,
                        align: 1,
                        size: 0,
                        bytes,
                        relocations,
                        link: None,
                        is_named: false,
                    });
                    sections.len() - 1
                });
                let section = &mut sections[index];
                let offset = section.size.next_multiple_of(piece.align);
                let end = offset.checked_add(piece.size()).filter(|&end| end >> (self.target.word().bits() - 1) == 0);
                let Some(end) = end.filter(|&end| piece.has_no_bytes() || end < MAX_BYTES) else {
                    return unsupported(format_args!(
                        "an object file in which the section '{}' is this large",
                        header.name
                    ));
                };
                if !piece.has_no_bytes() {
                    section.bytes.resize(offset as usize, 0);
                    if piece.is_executable() {
                        self.target.back_end.pad(&mut section.bytes[section.size as usize..]);
                    }
                    section.bytes.extend_from_slice(&piece.bytes);
                }
                (section.size, section.align) = (end, section.align.max(piece.align));
                starts.push(Position { section: index, offset });
            }
            self.starts.push(starts);
        }
        Ok(())
    }

    fn position(&self, chunk: usize, place: Place) -> Position {
        let start = self.starts[chunk][place.piece as usize];
        Position { offset: start.offset + place.offset, ..start }
    }

    fn define_symbols(&mut self) -> Result<()> {
        let code_marker = self.target.back_end.elf().code_marker.unwrap_or_default();
        for (index, chunk) in self.chunks.iter().enumerate() {
            let mut meanings = Vec::with_capacity(chunk.names.len());
            for (key, place) in &chunk.names {
                meanings.push(match (key, place.map(|place| self.position(index, place))) {
                    (Key::Symbol(name), position) => {
                        let symbol = self.object.symbol(name);
                        if let Some(position) = position
                            && std::mem::replace(&mut self.object.symbols[symbol].value, Value::At(position))
                                != Value::Undefined
                        {
                            return Err(Error::new(format!("the symbol '{name}' is defined twice")));
                        }
                        Meaning::Symbol(symbol)
                    }
                    (_, Some(position)) => Meaning::Place(position),
                    (Key::Label(label), None) => {
                        let owner = 1 + label.function as usize;
                        let place = self.chunks[owner].place_of(*label).expect("each label is defined");
                        Meaning::Place(self.position(owner, place))
                    }
                    (Key::Anonymous, None) => unreachable!("a place without a name has a place"),
                });
            }
            self.meanings.push(meanings);
            for &(place, is_code) in &chunk.markers {
                self.object
                    .add_symbol(if is_code { code_marker } else { "$d" }, Value::At(self.position(index, place)));
            }
        }
        Ok(())
    }

    fn apply_notes(&mut self) -> Result<()> {
        let (mut aliases, mut sizes) = (FxHashMap::default(), Vec::new());
        for (chunk, notes) in self.chunks.iter().map(|chunk| &chunk.notes).enumerate() {
            for &(id, note) in notes {
                let Meaning::Symbol(index) = self.meanings[chunk][id as usize] else {
                    unreachable!("a note is of a symbol")
                };
                let symbol = &mut self.object.symbols[index];
                match note {
                    Note::Mark(Mark::Global) => symbol.binding = elf::STB_GLOBAL,
                    Note::Mark(Mark::Weak) => symbol.binding = elf::STB_WEAK,
                    Note::Mark(Mark::Hidden) => symbol.visibility = elf::STV_HIDDEN,
                    Note::Mark(Mark::Protected) => symbol.visibility = elf::STV_PROTECTED,
                    Note::Mark(Mark::Function) => symbol.kind = elf::STT_FUNC,
                    Note::Mark(Mark::IndirectFunction) => symbol.kind = elf::STT_GNU_IFUNC,
                    Note::Mark(Mark::ThreadLocal) => symbol.kind = elf::STT_TLS,
                    Note::Mark(Mark::Object) if symbol.kind == elf::STT_TLS => {}
                    Note::Mark(Mark::Object) => symbol.kind = elf::STT_OBJECT,
                    Note::Mark(other) => unreachable!("{other:?} is Mach-O's"),
                    Note::Common { size, align } => {
                        (symbol.value, symbol.size) = (Value::Common { align }, Some(size));
                        (symbol.binding, symbol.kind) = (elf::STB_GLOBAL, elf::STT_OBJECT);
                    }
                    Note::Set(sum) => _ = aliases.insert(index, (chunk, sum)),
                    Note::Size(sum) => sizes.push((index, chunk, sum)),
                }
            }
        }
        for (index, chunk, sum) in sizes {
            self.object.symbols[index].size = self.number(chunk, sum).map(|size| size as u64);
        }
        // An alias may be of an alias, and the verifier has made sure that the chain ends.
        let mut pending: Vec<usize> = aliases.keys().copied().collect();
        while let Some(&alias) = pending.last() {
            let Some(&(chunk, sum)) = aliases.get(&alias) else {
                pending.pop();
                continue;
            };
            let mentioned = [sum.name, sum.minus].map(|id| self.symbol_of(chunk, id?));
            match mentioned.into_iter().flatten().find(|other| aliases.contains_key(other)) {
                Some(other) => pending.push(other),
                None => {
                    aliases.remove(&alias);
                    self.set(alias, chunk, sum)?;
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, alias: usize, chunk: usize, sum: Sum) -> Result<()> {
        let value = match (self.number(chunk, sum), sum.name.and_then(|id| self.locate(chunk, id)), sum.minus) {
            (Some(number), ..) => Value::Absolute(number as u64),
            (None, Some(start), None) => {
                Value::At(Position { offset: start.offset.wrapping_add_signed(sum.addend), ..start })
            }
            _ => return unsupported(format_args!("the value of the alias '{}'", self.object.symbols[alias].name)),
        };
        let original = sum.name.and_then(|id| self.symbol_of(chunk, id)).map(|index| &self.object.symbols[index]);
        let (kind, size) = original.map_or((elf::STT_NOTYPE, None), |original| (original.kind, original.size));
        let symbol = &mut self.object.symbols[alias];
        (symbol.value, symbol.size) = (value, symbol.size.or(size));
        if symbol.kind == elf::STT_NOTYPE || kind == elf::STT_GNU_IFUNC {
            symbol.kind = kind;
        }
        Ok(())
    }

    fn symbol_of(&self, chunk: usize, id: Id) -> Option<usize> {
        if let Meaning::Symbol(index) = self.meanings[chunk][id as usize] { Some(index) } else { None }
    }

    /// Where this file defines a name.
    fn locate(&self, chunk: usize, id: Id) -> Option<Position> {
        match self.meanings[chunk][id as usize] {
            Meaning::Place(position) => Some(position),
            Meaning::Symbol(index) => {
                if let Value::At(position) = self.object.symbols[index].value {
                    Some(position)
                } else {
                    None
                }
            }
        }
    }

    /// The value of a sum that does not depend on where the sections go.
    fn number(&self, chunk: usize, sum: Sum) -> Option<i64> {
        if sum.name.is_none() && sum.minus.is_none() {
            return Some(sum.addend);
        }
        let (to, from) = (self.locate(chunk, sum.name?)?, self.locate(chunk, sum.minus?)?);
        (to.section == from.section).then_some(sum.addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64))
    }

    fn resolve(&mut self, chunk: usize, fixup: &Fixup) -> Result<()> {
        let (here, back_end, sum) = (self.position(chunk, fixup.place), self.target.back_end, fixup.sum);
        let symbol = sum.name.and_then(|id| self.symbol_of(chunk, id));
        let binding = symbol.map_or(elf::STB_LOCAL, |index| self.object.symbols[index].binding);
        if let Some(number) = self.number(chunk, sum).filter(|_| fixup.relocation.is_none() && binding != elf::STB_WEAK)
        {
            return self.fill(here, fixup, number);
        }
        // The linker can subtract only the place of the field, so anything else must be a known distance from that.
        let refuse = || unsupported("a difference of addresses that no relocation can hold");
        let mut addend = sum.addend;
        match sum.minus.map(|id| self.locate(chunk, id)) {
            Some(Some(from)) if from.section == here.section => addend += here.offset as i64 - from.offset as i64,
            Some(_) => return refuse(),
            None => {}
        }
        let (kind, name) = match (fixup.relocation, fixup.field, sum.name) {
            (Some(kind), _, Some(name)) => (kind, name),
            (None, Field::Bytes(bytes), Some(name))
                if let Some(kind) = back_end.data_relocation(bytes, sum.minus.is_some()) =>
            {
                (kind, name)
            }
            _ => return refuse(),
        };
        let is_plain =
            symbol.is_none_or(|index| !matches!(self.object.symbols[index].kind, elf::STT_GNU_IFUNC | elf::STT_TLS));
        let settled = self.locate(chunk, name).filter(|_| binding == elf::STB_LOCAL && is_plain);
        // An instruction that must hold its own addend has little room for one, so it keeps its symbol.
        let computation = back_end.computation(kind);
        let is_cramped = matches!(fixup.field, Field::Instruction) && !back_end.elf().has_addends;
        let against = match (settled, symbol) {
            (Some(to), _) if computation == Computation::Distance && to.section == here.section => {
                return self.fill(here, fixup, to.offset as i64 + addend - here.offset as i64);
            }
            (Some(to), _) if symbol.is_none() || computation != Computation::Other && !is_cramped => {
                addend += to.offset as i64;
                self.object.sections[to.section].is_named = true;
                Against::Section(to.section)
            }
            (_, symbol) => {
                let index = symbol.expect("a label is settled");
                self.object.symbols[index].is_named = true;
                Against::Symbol(index)
            }
        };
        if !back_end.elf().has_addends {
            self.fill(here, fixup, std::mem::take(&mut addend))?;
        }
        self.object.sections[here.section].relocations.push(Relocation { offset: here.offset, kind, against, addend });
        Ok(())
    }

    fn fill(&mut self, here: Position, fixup: &Fixup, value: i64) -> Result<()> {
        fill(self.target, fixup, &mut self.object.sections[here.section].bytes[here.offset as usize..], value)
    }
}
