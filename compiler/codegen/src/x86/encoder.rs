//! How an opcode and its operands become bytes: prefixes, the operand byte, addresses and immediates.

use object::elf::{R_386_32, R_386_PC32, R_X86_64_32, R_X86_64_32S, R_X86_64_PC32, R_X86_64_PLT32};

use super::Mode;
use super::inst::RAX;
use super::line::{Arg, Memory, Origin};
use crate::assembler::{Chunk, Expr};
use crate::lir::Ty;
use crate::mir::Reg;

pub const OPERAND_SIZE: u8 = 0x66;
pub const LOCK: u8 = 0xf0;
pub const DOUBLE: u8 = 0xf2;
pub const SINGLE: u8 = 0xf3;
pub const NO_PREFIX: u8 = 0;
/// The first byte of a two-byte opcode.
pub const ESCAPE: u8 = 0x0f;
const REX: u8 = 0x40;

/// The table that an opcode is in, by its number in a VEX prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Map {
    Plain = 0,
    Escaped = 1,
    After38 = 2,
    After3A = 3,
}

impl Map {
    /// The one that these bytes lead to.
    pub fn after(escape: u32) -> Map {
        match escape {
            0 => Map::Plain,
            0x0f => Map::Escaped,
            0x0f38 => Map::After38,
            0x0f3a => Map::After3A,
            _ => unreachable!("{escape:x} leads to no table of opcodes"),
        }
    }
}

/// What a VEX prefix says besides what it takes over from the other prefixes.
#[derive(Clone, Copy)]
pub struct Vex {
    /// A further operand.
    pub source: Option<Reg>,
    /// The vectors have 256 bits.
    pub is_long: bool,
}

/// What comes before the operands.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub prefix: u8,
    pub is_wide: bool,
    pub map: Map,
    pub byte: u8,
}

impl Opcode {
    /// An integer instruction. `byte` is that for operands of more than 8 bits, and the one before it is for 8.
    pub fn sized(ty: Ty, byte: u8) -> Opcode {
        let prefix = if ty == Ty::I16 { OPERAND_SIZE } else { NO_PREFIX };
        Opcode { prefix, is_wide: ty == Ty::I64, map: Map::Plain, byte: byte - u8::from(ty == Ty::I8) }
    }

    pub fn plain(byte: u8) -> Opcode {
        Opcode::sized(Ty::I32, byte)
    }

    pub fn vector(prefix: u8, byte: u8) -> Opcode {
        Opcode { prefix, is_wide: false, map: Map::Escaped, byte }
    }

    pub fn escaped(self) -> Opcode {
        Opcode { map: Map::Escaped, ..self }
    }
}

/// What the middle field of the operand byte holds.
#[derive(Clone, Copy)]
pub enum Middle {
    Reg(Reg, Ty),
    Extension(u8),
}

/// An immediate operand and its size.
pub type Immediate<'a> = Option<(u8, &'a Expr<'a>)>;

pub struct Encoder<'c, 't> {
    pub chunk: &'c mut Chunk<'t>,
    pub mode: Mode,
    pub vex: Option<Vex>,
}

pub fn is_short(value: &Expr, ty: Ty) -> bool {
    value.is_number() && i8::try_from(ty.wrap(value.offset)).is_ok()
}

/// Whether a register's low byte has a name only after a REX prefix.
fn is_new_byte(reg: Reg, ty: Ty) -> bool {
    ty == Ty::I8 && (4..8).contains(&reg.0)
}

impl<'c, 't> Encoder<'c, 't> {
    pub fn new(chunk: &'c mut Chunk<'t>, vex: Option<Vex>) -> Self {
        Encoder { mode: Mode::of(chunk.target), chunk, vex }
    }

    /// The bits that extend the numbers of registers, and the further operand, are inverted here.
    fn start_vex(&mut self, opcode: Opcode, extensions: u8, vex: Vex) {
        let prefix = match opcode.prefix {
            OPERAND_SIZE => 1,
            SINGLE => 2,
            DOUBLE => 3,
            _ => 0,
        };
        let source = vex.source.map_or(0, |reg| reg.number() as u8);
        let last = (!source & 15) << 3 | u8::from(vex.is_long) << 2 | prefix;
        if opcode.map == Map::Escaped && !opcode.is_wide && extensions & 3 == 0 {
            self.chunk.bytes(&[0xc5, (!extensions & 4) << 5 | last, opcode.byte]);
        } else {
            let first = (!extensions & 7) << 5 | opcode.map as u8;
            self.chunk.bytes(&[0xc4, first, u8::from(opcode.is_wide) << 7 | last, opcode.byte]);
        }
    }

    fn start(&mut self, opcode: Opcode, extensions: u8, needs_rex: bool) {
        if let Some(vex) = self.vex {
            return self.start_vex(opcode, extensions, vex);
        }
        if opcode.prefix != NO_PREFIX {
            self.chunk.byte(opcode.prefix);
        }
        let bits = extensions | u8::from(opcode.is_wide) << 3;
        if bits != 0 || needs_rex {
            assert!(self.mode == Mode::Long, "i386 has no such register or operand size");
            self.chunk.byte(REX | bits);
        }
        match opcode.map {
            Map::Plain => {}
            Map::Escaped => self.chunk.byte(ESCAPE),
            Map::After38 => self.chunk.bytes(&[ESCAPE, 0x38]),
            Map::After3A => self.chunk.bytes(&[ESCAPE, 0x3a]),
        }
        self.chunk.byte(opcode.byte);
    }

    /// A number or an address, which the processor extends to 64 bits by its sign if it `is_signed`.
    fn value(&mut self, bytes: u8, value: &Expr, is_signed: bool) {
        let relocation = match self.mode {
            Mode::Protected => R_386_32,
            Mode::Long if is_signed => R_X86_64_32S,
            Mode::Long => R_X86_64_32,
        };
        self.chunk.field(bytes, Some(relocation), value);
    }

    fn finish(&mut self, opcode: Opcode, immediate: Immediate) {
        if let Some((bytes, value)) = immediate {
            self.value(bytes, value, opcode.is_wide);
        }
    }

    pub fn transfer(&mut self, opcode: u8, target: &Expr) {
        self.chunk.byte(opcode);
        let relocation = if self.mode == Mode::Long { R_X86_64_PLT32 } else { R_386_PC32 };
        self.chunk.field(4, Some(relocation), &target.plus(-4));
    }

    /// An instruction whose opcode holds its register.
    pub fn with_register(&mut self, opcode: Opcode, reg: Reg, ty: Ty, immediate: Immediate) {
        let number = reg.number() as u8;
        self.start(Opcode { byte: opcode.byte + (number & 7), ..opcode }, number >> 3, is_new_byte(reg, ty));
        self.finish(opcode, immediate);
    }

    /// An instruction that has no operand byte.
    pub fn bare(&mut self, opcode: Opcode, immediate: Immediate) {
        self.with_register(opcode, RAX, Ty::I32, immediate);
    }

    pub fn extended(&mut self, opcode: Opcode, extension: u8, place: &Arg, immediate: Immediate) {
        self.with_operands(opcode, Middle::Extension(extension), place, immediate);
    }

    /// An instruction whose last operand is in the middle field, perhaps after an immediate byte.
    pub fn load(&mut self, opcode: Opcode, args: &[Arg]) {
        match args {
            [from, Arg::Reg(to, ty)] => self.with_operands(opcode, Middle::Reg(*to, *ty), from, None),
            [Arg::Imm(value), from, Arg::Reg(to, ty)] => {
                self.with_operands(opcode, Middle::Reg(*to, *ty), from, Some((1, value)));
            }
            _ => unreachable!("{args:?} do not end in a register"),
        }
    }

    /// An instruction whose first operand is in the middle field.
    pub fn store(&mut self, opcode: Opcode, args: &[Arg], immediate: Immediate) {
        let [Arg::Reg(from, ty), to] = args else { unreachable!("{args:?} do not start with a register") };
        self.with_operands(opcode, Middle::Reg(*from, *ty), to, immediate);
    }

    pub fn with_operands(&mut self, opcode: Opcode, middle: Middle, place: &Arg, immediate: Immediate) {
        let (middle, needs_rex) = match middle {
            Middle::Reg(reg, ty) => (reg.number() as u8, is_new_byte(reg, ty)),
            Middle::Extension(number) => (number, false),
        };
        match *place {
            Arg::Reg(reg, ty) => {
                let number = reg.number() as u8;
                self.start(opcode, middle >> 3 << 2 | number >> 3, needs_rex || is_new_byte(reg, ty));
                self.chunk.byte(0xc0 | (middle & 7) << 3 | number & 7);
            }
            Arg::Mem(ref memory) => {
                self.segment(memory);
                let base = if let Origin::Reg(base) = memory.origin { base.0 as u8 } else { 0 };
                let index = memory.index.map_or(0, |index| index.number() as u8);
                self.start(opcode, middle >> 3 << 2 | index >> 3 << 1 | base >> 3, needs_rex);
                self.address((middle & 7) << 3, memory, immediate.map_or(0, |(bytes, _)| bytes));
            }
            _ => unreachable!("{place:?} is neither a register nor memory"),
        }
        self.finish(opcode, immediate);
    }

    pub fn segment(&mut self, memory: &Memory) {
        if memory.origin == Origin::Thread {
            self.chunk.byte(if self.mode == Mode::Long { 0x64 } else { 0x65 });
        }
    }

    /// The operand byte, the index byte and the displacement, after which come `following` bytes.
    fn address(&mut self, middle: u8, memory: &Memory, following: u8) {
        /// In the place of a base, these two numbers mean an index byte and no base at all.
        const INDEXED: u8 = 4;
        const NO_BASE: u8 = 5;
        let displacement = &memory.displacement;
        let scaled_index = memory.index.map_or(INDEXED, |index| index.0 as u8 & 7) << 3 | memory.shift << 6;
        let base = match memory.origin {
            Origin::Reg(base) => base.0 as u8 & 7,
            Origin::Next => {
                self.chunk.byte(middle | NO_BASE);
                return self.chunk.field(4, Some(R_X86_64_PC32), &displacement.plus(-4 - i64::from(following)));
            }
            Origin::Zero | Origin::Thread => {
                if self.mode == Mode::Protected && memory.index.is_none() {
                    self.chunk.byte(middle | NO_BASE);
                } else {
                    self.chunk.bytes(&[middle | INDEXED, scaled_index | NO_BASE]);
                }
                return self.value(4, displacement, true);
            }
        };
        let (form, bytes) = match displacement.offset {
            0 if displacement.is_number() && base != NO_BASE => (0, 0),
            _ if is_short(displacement, Ty::I32) => (0x40, 1),
            _ => (0x80, 4),
        };
        if memory.index.is_some() || base == INDEXED {
            self.chunk.bytes(&[form | middle | INDEXED, scaled_index | base]);
        } else {
            self.chunk.byte(form | middle | base);
        }
        if bytes > 0 {
            self.value(bytes, displacement, true);
        }
    }
}
