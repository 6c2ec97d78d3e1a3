//! The bytes of one function, or of all the variables, with what they still need to know.

use rustc_hash::FxHashMap;

use crate::assembler::{Directive, ElfSection, Expr, FrameRule, Label, Mark, Name, Row, Section};
use crate::error::{Error, Result};
use crate::target::Target;

/// The most bytes that a section may take in the file.
pub const MAX_BYTES: u64 = 1 << 31;

/// An entry of [`Chunk::names`].
pub type Id = u32;

/// A position in a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub piece: u32,
    /// How many of the piece's stretches come before it. Their bytes are not in the offset until the chunk is settled.
    pub stretches: u32,
    pub offset: u64,
}

/// What a chunk calls something.
#[derive(Debug)]
pub enum Key {
    Label(Label),
    Symbol(Box<str>),
    /// A place that has no name.
    Anonymous,
}

/// `name + addend - minus`.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub name: Option<Id>,
    pub minus: Option<Id>,
    pub addend: i64,
}

/// How a value goes into its place.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Bytes(u8),
    /// Into some bits of a word, which the target knows by the relocation.
    Instruction,
}

/// A field whose value is not known yet.
#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub place: Place,
    pub field: Field,
    /// `None` for plain data, whose relocation depends on what is left of the sum.
    pub relocation: Option<u32>,
    pub sum: Sum,
}

/// Something whose size depends on where things are.
#[derive(Debug)]
pub enum Stretch {
    Align(u64),
    /// A jump of one byte and an 8-bit distance, or of these bytes and a 32-bit one.
    Jump {
        short: u8,
        long: smallvec::SmallVec<[u8; 2]>,
        to: Id,
    },
    Unsigned(Sum),
}

/// The part of a chunk that is in one section.
#[derive(Debug)]
pub struct Piece {
    pub section: ElfSection,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// What a section that takes no room in the file has in place of bytes.
    pub zeros: u64,
    /// Each with the number of bytes before it.
    pub stretches: Vec<(u64, Stretch)>,
    /// Whether the last bytes are an instruction, on a target that marks where code and data start.
    is_code: Option<bool>,
}

impl Piece {
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    pub fn has_no_bytes(&self) -> bool {
        self.section.kind == object::elf::SHT_NOBITS
    }

    pub fn is_executable(&self) -> bool {
        self.section.flags & object::elf::SHF_EXECINSTR != 0
    }
}

/// Something said of a symbol.
#[derive(Clone, Copy, Debug)]
pub enum Note {
    Mark(Mark),
    Size(Sum),
    Set(Sum),
    Common { size: u64, align: u64 },
}

/// The call frame information of a function.
#[derive(Debug)]
pub struct Frame {
    pub start: Id,
    pub end: Id,
    pub personality: Option<(Box<str>, Label)>,
    pub rules: Vec<(Place, FrameRule)>,
}

/// What has been assembled so far.
pub struct Chunk<'a> {
    pub target: &'a Target,
    pub(super) pieces: Vec<Piece>,
    /// Each with its place, if the chunk defines it.
    pub(super) names: Vec<(Key, Option<Place>)>,
    pub(super) labels: FxHashMap<Label, Id>,
    symbols: FxHashMap<Box<str>, Id>,
    pub(super) fixups: Vec<Fixup>,
    pub(super) notes: Vec<(Id, Note)>,
    /// Where code starts, or else data.
    pub(super) markers: Vec<(Place, bool)>,
    pub(super) frame: Option<Frame>,
    pub(super) files: Vec<Vec<u8>>,
    pub(super) rows: Vec<(Place, Row)>,
    pub(super) is_settled: bool,
    pub(super) error: Option<Error>,
    has_markers: bool,
    /// Where the current instruction or field starts.
    statement: u64,
}

impl<'a> Chunk<'a> {
    pub fn new(target: &'a Target) -> Self {
        Chunk {
            target,
            pieces: Vec::new(),
            names: Vec::new(),
            labels: FxHashMap::default(),
            symbols: FxHashMap::default(),
            fixups: Vec::new(),
            notes: Vec::new(),
            markers: Vec::new(),
            frame: None,
            files: Vec::new(),
            rows: Vec::new(),
            is_settled: false,
            error: None,
            has_markers: target.back_end.elf().code_marker.is_some(),
            statement: 0,
        }
    }

    #[inline]
    fn piece(&mut self) -> &mut Piece {
        self.pieces.last_mut().expect("a section is entered first")
    }

    fn here(&mut self) -> Place {
        let piece = self.pieces.len() as u32 - 1;
        Place { piece, stretches: self.piece().stretches.len() as u32, offset: self.piece().size() }
    }

    /// The place of one of the chunk's own labels.
    pub(super) fn place_of(&self, label: Label) -> Option<Place> {
        self.names[*self.labels.get(&label)? as usize].1
    }

    fn anonymous(&mut self, place: Place) -> Id {
        self.names.push((Key::Anonymous, Some(place)));
        self.names.len() as Id - 1
    }

    fn id(&mut self, name: Name) -> Id {
        let next = self.names.len() as Id;
        let key = match name {
            Name::Here => {
                let place = Place { offset: self.statement, ..self.here() };
                return self.anonymous(place);
            }
            Name::Label(label) => match *self.labels.entry(label).or_insert(next) {
                id if id == next => Key::Label(label),
                id => return id,
            },
            Name::Symbol(symbol) => {
                if let Some(&id) = self.symbols.get(symbol) {
                    return id;
                }
                self.symbols.insert(symbol.into(), next);
                Key::Symbol(symbol.into())
            }
        };
        self.names.push((key, None));
        next
    }

    fn sum(&mut self, expr: &Expr) -> Sum {
        Sum {
            name: expr.name.map(|name| self.id(name)),
            minus: expr.minus.map(|name| self.id(name)),
            addend: expr.offset,
        }
    }

    #[inline]
    fn start_statement(&mut self, is_code: bool) {
        self.statement = self.piece().size();
        if self.has_markers && self.piece().is_executable() && self.piece().is_code.replace(is_code) != Some(is_code) {
            let place = self.here();
            self.markers.push((place, is_code));
        }
    }

    #[inline]
    pub fn start_instruction(&mut self) {
        self.start_statement(true);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.piece().bytes.push(byte);
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.piece().bytes.extend_from_slice(bytes);
    }

    pub fn word(&mut self, bits: u32) {
        self.bytes(&bits.to_le_bytes());
    }

    /// A field of whole bytes. The relocation is for an address that has no modifier.
    #[inline]
    pub fn field(&mut self, bytes: u8, relocation: Option<u32>, value: &Expr) {
        if value.is_number() {
            return self.bytes(&value.offset.to_le_bytes()[..bytes.into()]);
        }
        self.fix_up(Field::Bytes(bytes), value.modifier.map(|modifier| modifier.relocation).or(relocation), value);
        self.bytes(&[0; 8][..bytes.into()]);
    }

    /// An instruction of one word, some of whose bits come from a value.
    pub fn word_with(&mut self, bits: u32, relocation: u32, value: &Expr) {
        self.fix_up(Field::Instruction, Some(relocation), value);
        self.word(bits);
    }

    fn fix_up(&mut self, field: Field, relocation: Option<u32>, value: &Expr) {
        let (place, sum) = (self.here(), self.sum(value));
        self.fixups.push(Fixup { place, field, relocation, sum });
    }

    /// A jump to a label of this piece, which is as short as its distance allows.
    pub fn jump(&mut self, short: u8, long: &[u8], to: Label) {
        let to = self.id(to.into());
        self.stretch(Stretch::Jump { short, long: long.into(), to });
    }

    fn stretch(&mut self, stretch: Stretch) {
        let piece = self.piece();
        piece.stretches.push((piece.size(), stretch));
    }

    fn note(&mut self, name: &str, note: Note) {
        let id = self.id(name.into());
        self.notes.push((id, note));
    }

    fn align(&mut self, align: u64) {
        let piece = self.piece();
        piece.align = piece.align.max(align);
        if piece.stretches.is_empty() && (!piece.is_executable() || piece.size() == 0) {
            let gap = piece.size().next_multiple_of(align) - piece.size();
            self.zeros(gap);
        } else {
            self.stretch(Stretch::Align(align));
        }
    }

    fn zeros(&mut self, count: u64) {
        let piece = self.piece();
        if piece.has_no_bytes() {
            piece.zeros += count;
        } else if piece.size().saturating_add(count) < MAX_BYTES {
            piece.bytes.resize((piece.size() + count) as usize, 0);
        } else {
            self.error = Some(Error::new("an object file with a section of 2 GiB is not supported"));
        }
    }

    /// Adds data, which in a section that has no bytes must be zeros.
    fn data(&mut self, bytes: &[u8]) {
        self.start_statement(false);
        if !self.piece().has_no_bytes() {
            return self.bytes(bytes);
        }
        self.zeros(bytes.len() as u64);
        if bytes.iter().any(|&byte| byte != 0) {
            self.refuse_contents();
        }
    }

    fn refuse_contents(&mut self) {
        self.error = Some(Error::new(format!("the section '{}' can hold only zeros", self.piece().section.name)));
    }

    pub fn directive(&mut self, directive: Directive) {
        match directive {
            Directive::Section(Section::Elf(section)) => {
                let (section, bytes, stretches) = (section.clone(), Vec::new(), Vec::new());
                self.pieces.push(Piece { section, align: 1, bytes, zeros: 0, stretches, is_code: None });
            }
            Directive::Section(Section::MachO(_)) | Directive::Zerofill { .. } => unreachable!("Mach-O is only text"),
            Directive::Align(power) => self.align(1 << power),
            Directive::Define(name) => {
                let id = self.id(name);
                self.names[id as usize].1 = Some(self.here());
            }
            Directive::Mark(name, mark) => self.note(name, Note::Mark(mark)),
            Directive::Size(name, value) | Directive::Set(name, value) => {
                let sum = self.sum(&value);
                self.note(name, if matches!(directive, Directive::Set(..)) { Note::Set(sum) } else { Note::Size(sum) });
            }
            Directive::Common { name, size, align } => self.note(name, Note::Common { size, align }),
            Directive::Value(bytes, value) if value.is_number() => {
                self.data(&value.offset.to_le_bytes()[..bytes.into()])
            }
            Directive::Value(..) if self.piece().has_no_bytes() => self.refuse_contents(),
            Directive::Value(0, value) => self.field(0, None, &value),
            Directive::Value(bytes, value) => {
                self.start_statement(false);
                self.field(bytes, None, &value);
            }
            Directive::Bytes(bytes) => self.data(bytes),
            Directive::Zeros(count) => {
                self.start_statement(false);
                self.zeros(count);
            }
            Directive::Unsigned(value) => {
                let sum = self.sum(&value);
                self.stretch(Stretch::Unsigned(sum));
            }
            Directive::Signed(value) => {
                gimli::leb128::write::signed(&mut self.piece().bytes, value).expect("a vector takes anything");
            }
            Directive::StartFrame(label) => {
                self.directive(Directive::Define(label.into()));
                let start = self.id(label.into());
                self.frame = Some(Frame { start, end: start, personality: None, rules: Vec::new() });
            }
            Directive::Personality(routine, table) => self.frame().personality = Some((routine.into(), table)),
            Directive::Frame(rule) => {
                let place = self.here();
                self.frame().rules.push((place, rule));
            }
            Directive::EndFrame => {
                let place = self.here();
                self.frame().end = self.anonymous(place);
            }
            Directive::File(_, path) => self.files.push(path.into()),
            Directive::Row(row) => {
                let place = self.here();
                self.rows.push((place, row));
            }
        }
    }

    fn frame(&mut self) -> &mut Frame {
        self.frame.as_mut().expect("call frame information has been started")
    }
}

/// Puts a value into a field, unless it does not fit.
pub fn fill(target: &Target, fixup: &Fixup, bytes: &mut [u8], value: i64) -> Result<()> {
    let too_far = || Error::new("code or data that is too far from what it refers to is not supported");
    match (fixup.field, fixup.relocation) {
        (Field::Bytes(count), _) => {
            let bits = 8 * u32::from(count);
            if bits < 64 && !(-(1 << bits) / 2..1 << bits).contains(&value) {
                return Err(too_far());
            }
            bytes[..count.into()].copy_from_slice(&value.to_le_bytes()[..count.into()]);
        }
        (Field::Instruction, relocation) => {
            let word = bytes.first_chunk_mut().expect("an instruction is a word");
            let relocation = relocation.expect("an instruction's field has a relocation");
            *word =
                target.back_end.patch(relocation, u32::from_le_bytes(*word), value).ok_or_else(too_far)?.to_le_bytes();
        }
    }
    Ok(())
}
