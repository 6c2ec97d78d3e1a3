//! What a target must bring: its calling convention, its registers, its selector and its printer.

use crate::emit::Writer;
use crate::error::Result;
use crate::lir::{self, Tables, Ty, Value};
use crate::mir::{self, Address, Flags, Operand, Reg, RegSet};
use crate::regalloc::Registers;
use crate::select::Selector;
use crate::target::Target;

/// The steps of a target that come after lowering.
pub trait Machine: Sized {
    /// The target's own opcodes.
    type Op: Copy + Eq;
    /// Holds the address of an indirect tail call: neither an argument nor restored by the epilogue.
    const TAIL_CALL_REGISTER: Reg;

    fn registers(target: &Target, tables: &Tables) -> Registers;
    fn clobbered_by_calls(target: &Target) -> RegSet;

    /// Whether a value is just another view of the register of its first operand.
    fn shares_register(function: &lir::Function, value: Value) -> bool;
    /// Emits the instructions for a value.
    fn select(selector: &mut Selector<Self>, value: Value);
    /// Builds a constant or a fixed address, from no other value.
    fn materialise(selector: &mut Selector<Self>, value: Value, to: Reg);
    /// Sets the flags, and returns the test that holds if the condition is 1.
    fn test(selector: &mut Selector<Self>, condition: Value) -> Flags;
    fn jump_through_table(selector: &mut Selector<Self>, index: Value, table: u32);
    fn jump_indirect(selector: &mut Selector<Self>, address: Value);
    /// Emits a two-word compare-and-swap whose arguments are in place. Only a target that asks for one needs this.
    fn swap_pair(_selector: &mut Selector<Self>, _arguments: Operand) {
        unreachable!("this target swaps two words by a library call");
    }
    /// Emits an atomic load of two words, likewise.
    fn load_pair(_selector: &mut Selector<Self>, _arguments: Operand) {
        unreachable!("this target loads two words by a library call");
    }
    /// The form of address that a memory operand of inline assembly takes.
    fn asm_address(selector: &mut Selector<Self>, address: Value) -> Address;

    /// Prints an allocated function, from its prologue on.
    fn print(function: &mut mir::Function<Self::Op>, written: RegSet, writer: &mut Writer) -> Result<()>;
}

/// One register-sized part of an argument or result, as a calling convention sees it.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub ty: Ty,
    pub kind: PieceKind,
}

/// What a piece is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    Plain,
    /// The first of `count` pieces that stay together, with the alignment of the whole.
    Group {
        count: u32,
        align: u32,
        /// On ARM, they are 128-bit vectors, which start at an even `d` register.
        quads: bool,
    },
    /// The address of memory that is passed by copying it.
    ByVal {
        size: u64,
        align: u64,
    },
    /// The first of the two pieces of an 80-bit float.
    X87,
    /// The static chain of a nested function.
    Nest,
}

/// Where a piece travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// A single float in the upper half of a double register.
    UpperHalf(Reg),
    /// A double in an integer register and the next; past the last register, in the first word of the stack.
    Pair(Reg, Option<Reg>),
    Stack(u64),
    /// Copied memory: `words` registers from `first` on, then the rest on the stack.
    Copied {
        first: Reg,
        words: u32,
        stack: u64,
    },
    /// The top of the x87 stack.
    X87,
}

/// What sets the conventions of one target apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Floats travel in float registers.
    pub float_registers: bool,
    /// On ARM, no argument is aligned to more than this.
    pub max_align: u64,
}

/// The places of all the arguments of one call.
#[derive(Debug, Default)]
pub struct Assignment {
    pub locations: smallvec::SmallVec<[Location; 8]>,
    pub ints_used: u32,
    pub floats_used: u32,
    pub stack_bytes: u64,
    /// The strictest alignment of anything on the stack.
    pub stack_align: u64,
}

impl Assignment {
    /// Takes the next place on the stack.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset.saturating_add(size);
        self.stack_align = self.stack_align.max(align);
        offset
    }
}

/// What a letter or a name in a constraint of inline assembly asks for.
#[derive(Clone, Copy, Debug)]
pub enum Constraint {
    IntRegister,
    FloatRegister,
    Fixed(Reg),
    /// Any register of a few.
    Among(RegSet),
    /// The second byte of a register.
    HighByte(Reg),
    /// A register that can be clobbered but cannot hold an operand, by the registers that it overlaps.
    Overlaps(RegSet),
    Memory,
    /// The memory that the operand points at.
    Address,
    /// A number that passes this test, when it is taken as signed.
    Signed(fn(i64) -> bool),
    /// The same when it is taken as unsigned.
    Unsigned(fn(u64) -> bool),
    /// A symbol and an offset.
    Symbol,
}

/// What lowering needs to know about a target.
pub trait Convention: Sync {
    fn arguments(&self, pieces: &[Piece], variant: Variant) -> Assignment;
    /// `None` if the result is too large for registers.
    fn results(&self, pieces: &[Piece], variant: Variant) -> Option<Assignment>;
    fn frame_register(&self, target: &Target) -> Reg;
    /// Where a landing pad finds the exception and its selector.
    fn exception_registers(&self) -> [Reg; 2];
    /// The meaning of a constraint of one letter, or of two that came after a `^`.
    fn constraint(&self, code: &str) -> Option<Constraint>;
    /// The meaning of a register's name in braces.
    fn named_register(&self, name: &str) -> Option<Constraint>;
}
