//! The machine IR: a target's instructions over virtual and physical registers.
//!
//! Only the opcode is the target's own. Every operand says whether it is read or written, so register allocation,
//! spilling and branch tidying need no knowledge of the instruction set. A physical register is live only within a
//! block, between the copy that fills it and the instruction that reads it.

use std::ops::Range;

use crate::lir::{Area, Block, Cond, LeafLoop, Origin, Sym, Tables, Ty};

/// A register: 0 to 31 are the integer registers, 32 to 63 the float ones, and the rest are virtual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    pub const PHYSICAL: u32 = 64;
    const FIRST_FLOAT: u32 = 32;

    pub const fn float(number: u32) -> Reg {
        Reg(Reg::FIRST_FLOAT + number)
    }

    /// The float registers from the first on.
    pub const fn first_floats<const COUNT: usize>() -> [Reg; COUNT] {
        let (mut regs, mut index) = ([Reg(0); COUNT], 0);
        while index < COUNT {
            regs[index] = Reg::float(index as u32);
            index += 1;
        }
        regs
    }

    pub fn is_physical(self) -> bool {
        self.0 < Reg::PHYSICAL
    }

    /// Whether a physical register is a float one.
    pub fn is_float(self) -> bool {
        self.0 >= Reg::FIRST_FLOAT
    }

    /// The number of a physical register among those of its kind.
    pub fn number(self) -> u32 {
        debug_assert!(self.is_physical());
        self.0 % Reg::FIRST_FLOAT
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const INTS: RegSet = RegSet(0xffff_ffff);
    pub const FLOATS: RegSet = RegSet(!RegSet::INTS.0);

    /// The float registers whose numbers are the bits of `numbers`.
    pub const fn floats(numbers: u32) -> RegSet {
        RegSet((numbers as u64) << Reg::FIRST_FLOAT)
    }

    pub const fn of(regs: &[Reg]) -> RegSet {
        let (mut bits, mut index) = (0, 0);
        while index < regs.len() {
            bits |= 1 << regs[index].0;
            index += 1;
        }
        RegSet(bits)
    }

    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    pub fn insert(&mut self, reg: Reg) {
        self.0 |= 1 << reg.0;
    }

    pub const fn with(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub fn within(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        let rest = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| Reg(bits.trailing_zeros()))
    }
}

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    Write,
    Modify,
    /// Written while the inputs are still needed, so it shares a register with none of them.
    EarlyWrite,
}

impl Role {
    pub fn of(self, reg: Reg, ty: Ty) -> Operand {
        Operand::Reg { reg, role: self, ty, or_slot: false }
    }

    pub fn reads(self) -> bool {
        matches!(self, Role::Read | Role::Modify)
    }

    pub fn writes(self) -> bool {
        self != Role::Read
    }
}

/// What an address starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Absolute,
    Reg(Reg),
    Stack(Area),
    Symbol(Sym),
    /// The symbol's entry in the global offset table.
    Got(Sym),
    /// This thread's instance of a variable whose offset from the thread pointer the linker knows.
    Thread(Sym),
    /// An entry of [`Function::pool`].
    Pool(u32),
    /// An entry of [`Function::jump_tables`].
    JumpTable(u32),
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub fn new(base: Base, offset: i32) -> Address {
        Address { base, index: None, shift: 0, offset }
    }
}

/// A shift applied to the operand before it, by the amount in the operand after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    Arithmetic,
    Rotate,
}

/// An operand, in the order in which the assembler wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// With `or_slot`, the instruction also takes memory here, unless it has a memory operand already.
    Reg {
        reg: Reg,
        role: Role,
        ty: Ty,
        or_slot: bool,
    },
    Imm(i64),
    Mem(Address),
    Symbol(Sym, i32),
    Block(Block),
    Shift(Shift),
    /// Registers that the instruction reads without naming them.
    Reads(RegSet),
    /// Registers that it overwrites after reading its inputs.
    Writes(RegSet),
    /// Registers that it may overwrite at any time.
    Scratch(RegSet),
}

/// A register operand that is read.
pub fn read(reg: Reg, ty: Ty) -> Operand {
    Role::Read.of(reg, ty)
}

/// A register operand that is overwritten.
pub fn write(reg: Reg, ty: Ty) -> Operand {
    Role::Write.of(reg, ty)
}

/// A register operand that is read and then overwritten.
pub fn modify(reg: Reg, ty: Ty) -> Operand {
    Role::Modify.of(reg, ty)
}

/// A register operand that is overwritten before the inputs are read.
pub fn early(reg: Reg, ty: Ty) -> Operand {
    Role::EarlyWrite.of(reg, ty)
}

impl Operand {
    /// Lets the allocator put a spill slot in place of the register.
    pub fn or_slot(mut self) -> Operand {
        if let Operand::Reg { or_slot, .. } = &mut self {
            *or_slot = true;
        }
        self
    }

    pub fn reg(self) -> Option<Reg> {
        if let Operand::Reg { reg, .. } = self { Some(reg) } else { None }
    }

    /// The register of an operand that can be nothing else.
    pub fn expect_reg(self) -> Reg {
        self.reg().expect("this operand of this instruction is always a register")
    }

    pub fn block(self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(block) } else { None }
    }

    pub fn is_implicit(self) -> bool {
        matches!(self, Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_))
    }

    /// Visits the registers that the operand names.
    #[inline]
    pub fn each_reg(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        match self {
            Operand::Reg { reg, role, .. } => visit(reg, *role),
            Operand::Mem(address) => {
                if let Base::Reg(base) = &mut address.base {
                    visit(base, Role::Read);
                }
                if let Some(index) = &mut address.index {
                    visit(index, Role::Read);
                }
            }
            _ => {}
        }
    }
}

/// A test of the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flags {
    Equal,
    NotEqual,
    Below,
    AboveEqual,
    BelowEqual,
    Above,
    Less,
    GreaterEqual,
    LessEqual,
    Greater,
    Negative,
    NotNegative,
    Overflow,
    NoOverflow,
    Unordered,
    Ordered,
    /// Float equality where an unordered result also sets the zero flag.
    OrderedEqual,
    UnorderedOrNotEqual,
}

impl Flags {
    pub fn inverse(self) -> Flags {
        match self {
            Flags::Equal => Flags::NotEqual,
            Flags::NotEqual => Flags::Equal,
            Flags::Below => Flags::AboveEqual,
            Flags::AboveEqual => Flags::Below,
            Flags::BelowEqual => Flags::Above,
            Flags::Above => Flags::BelowEqual,
            Flags::Less => Flags::GreaterEqual,
            Flags::GreaterEqual => Flags::Less,
            Flags::LessEqual => Flags::Greater,
            Flags::Greater => Flags::LessEqual,
            Flags::Negative => Flags::NotNegative,
            Flags::NotNegative => Flags::Negative,
            Flags::Overflow => Flags::NoOverflow,
            Flags::NoOverflow => Flags::Overflow,
            Flags::Unordered => Flags::Ordered,
            Flags::Ordered => Flags::Unordered,
            Flags::OrderedEqual => Flags::UnorderedOrNotEqual,
            Flags::UnorderedOrNotEqual => Flags::OrderedEqual,
        }
    }
}

impl From<Cond> for Flags {
    fn from(cond: Cond) -> Flags {
        match cond {
            Cond::Eq => Flags::Equal,
            Cond::Ne => Flags::NotEqual,
            Cond::Ult => Flags::Below,
            Cond::Ule => Flags::BelowEqual,
            Cond::Ugt => Flags::Above,
            Cond::Uge => Flags::AboveEqual,
            Cond::Slt => Flags::Less,
            Cond::Sle => Flags::LessEqual,
            Cond::Sgt => Flags::Greater,
            Cond::Sge => Flags::GreaterEqual,
        }
    }
}

/// The instructions that shared code makes or understands, and the target's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode<T> {
    Nop,
    /// Destination, then source. After allocation either may be a spill slot. It leaves the flags alone.
    Copy,
    /// The callee, the landing pad if there is one, and the bytes that the callee pops if it pops any. The type of this
    /// and the next two is that of the widest register that they pass, or a word.
    Call,
    TailCall,
    Return,
    /// An entry of [`Tables::asms`].
    Asm(u32),
    Target(T),
}

/// One instruction. Its operands are a run of [`Function::operands`].
#[derive(Clone, Copy, Debug)]
pub struct Inst<T> {
    pub opcode: Opcode<T>,
    pub ty: Ty,
    /// The condition that it tests or runs under.
    pub flags: Option<Flags>,
    pub first: u32,
    pub count: u16,
    pub origin: Origin,
}

impl<T> Inst<T> {
    pub fn operands(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }
}

/// The branch that ends a block, kept apart from its instructions until the layout is final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The last instruction has left already.
    None,
    Jump(Block),
    Branch(Flags, Block, Block),
}

/// A block in layout order. Until allocation, its last instruction is a `Nop` that gives the block's end a position.
#[derive(Clone, Debug)]
pub struct BlockData {
    pub name: Block,
    pub insts: Range<u32>,
    pub exit: Exit,
    pub exit_origin: Origin,
    /// Places in the layout.
    pub successors: smallvec::SmallVec<[u32; 2]>,
    pub frequency: f32,
    pub leaf_loop: Option<LeafLoop>,
}

/// A function in machine instructions.
pub struct Function<T> {
    pub blocks: Vec<BlockData>,
    pub insts: Vec<Inst<T>>,
    pub operands: Vec<Operand>,
    /// The type of each register, by number.
    pub types: Vec<Ty>,
    /// Constants that are read from memory.
    pub pool: Vec<(Ty, u128)>,
    pub jump_tables: Vec<Vec<Block>>,
    pub tables: Tables,
}

impl<T> Function<T> {
    pub fn operands_of(&self, inst: &Inst<T>) -> &[Operand] {
        &self.operands[inst.operands()]
    }

    pub fn insts_of(&self, block: &BlockData) -> &[Inst<T>] {
        &self.insts[block.insts.start as usize..block.insts.end as usize]
    }

    /// Makes an instruction, without placing it in a block.
    pub fn inst(&mut self, opcode: Opcode<T>, ty: Ty, operands: &[Operand], origin: Origin) -> Inst<T> {
        let first = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        Inst { opcode, ty, flags: None, first, count: operands.len() as u16, origin }
    }
}

/// Declares a target's opcodes. Each is printed as its name in lower case, unless it gives another spelling.
macro_rules! opcodes {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident $(= $text:literal)?)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$note])* $variant),* }

        impl $name {
            /// The mnemonic, in any case.
            pub fn spelling(self) -> &'static str {
                match self { $($name::$variant => [$($text,)? stringify!($variant)][0]),* }
            }
        }
    };
}
pub(crate) use opcodes;
