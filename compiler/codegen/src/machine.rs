//! What a target must bring: its facts, its calling conventions, its selector, its expander and its relocations.

use std::fmt::Debug;

use flint_ir::{CallConv, GlobalId, Triple};

use crate::assembler::Text;
use crate::builtins::Table;
use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::facts::{Atomics, Facts};
use crate::frame::Places;
use crate::lir::{self, Tables, Ty, Value};
use crate::mir::{self, Address, Flags, Operand, Reg, RegSet};
use crate::regalloc::Registers;
use crate::requests::Extension;
use crate::select::Selector;
use crate::target::Target;

/// A target, as the code that all targets share sees it.
pub trait BackEnd: Convention + Encoding + Debug + Sync {
    /// The facts under a triple's system, or why that is not supported.
    fn facts(&self, triple: &Triple) -> std::result::Result<Facts, &'static str>;
    /// Applies what else the triple says to a target that has its defaults.
    fn configure(&self, _target: &mut Target, _triple: &Triple) {}
    /// Applies one entry of `-mattr`.
    fn set_feature(&self, target: &mut Target, name: &str, enabled: bool) -> Result<()>;
    /// Applies `-mcpu`.
    fn set_cpu(&self, target: &mut Target, name: &str) -> Result<()>;
    /// The extensions that instructions of its table or of inline assembly may need.
    fn extensions(&self) -> &'static [Extension];
    /// Tells an assembler which extensions it may now accept, if it must be told.
    fn announce_extensions(&self, _target: &Target, _text: &mut Text) {}
    fn builtins(&self) -> &'static Table;
    /// Whether the module flag `target-abi` names what the target does anyway.
    fn has_abi(&self, _target: &Target, _name: &[u8]) -> bool {
        false
    }
    fn atomics(&self, target: &Target) -> Atomics;
    /// Whether finding the thread pointer takes a call.
    fn calls_for_thread_pointer(&self, _target: &Target) -> bool {
        false
    }
    /// Writes what a module starts with.
    fn header(&self, _writer: &mut Writer) {}
    /// Takes a function through [`crate::pipeline::compile`], with the target's [`Machine`].
    fn compile(&self, emitter: &Emitter, id: GlobalId, writer: &mut Writer) -> Result<()>;
}

/// The steps of a target that come after lowering.
pub trait Machine: Sized {
    /// The target's own opcodes.
    type Op: Copy + Eq + Debug;

    fn registers(target: &Target, tables: &Tables) -> Registers;
    fn clobbered_by_calls(target: &Target) -> RegSet;

    /// Whether a value is just another view of the register of its first operand.
    fn shares_register(function: &lir::Function, value: Value) -> bool;
    /// Emits the instructions for a value.
    fn select(selector: &mut Selector<Self>, value: Value);
    /// Builds a constant or a fixed address, from no other value.
    fn materialise(selector: &mut Selector<Self>, value: Value, to: Reg);
    /// Computes [`Selector::anchor`]. Only a target that asks for one needs this.
    fn set_anchor(_selector: &mut Selector<Self>, _to: Reg) {
        unreachable!("this target addresses relative to the program counter");
    }
    /// Sets the flags, and returns the test that holds if the condition is 1.
    fn test(selector: &mut Selector<Self>, condition: Value) -> Flags;
    /// Makes 0 or 1 of the flags, and leaves them as they are unless the test takes two steps.
    fn set_from_flags(selector: &mut Selector<Self>, flags: Flags, to: Reg);
    fn jump_through_table(selector: &mut Selector<Self>, index: Value, table: u32);
    fn jump_indirect(selector: &mut Selector<Self>, address: Value);
    /// Emits the compare-and-swap of [`Atomics::pair_swap`], whose arguments are in place.
    fn swap_pair(selector: &mut Selector<Self>, arguments: Operand);
    /// Emits the load of [`Atomics::pair_load`], likewise.
    fn load_pair(_selector: &mut Selector<Self>, _arguments: Operand) {
        unreachable!("this target loads two words by swapping them");
    }
    /// The form of address that a memory operand of inline assembly takes.
    fn asm_address(selector: &mut Selector<Self>, address: Value) -> Address;

    /// Makes the improvements that are easiest to see once registers are allocated.
    fn improve(_function: &mut mir::Function<Self::Op>) {}
    /// Turns an allocated function, with its frame, into instructions for the assembler.
    fn expand(function: &mir::Function<Self::Op>, written: RegSet, writer: &mut Writer) -> Result<Places>;
}

/// One register-sized part of an argument or result, as a calling convention sees it.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub ty: Ty,
    pub kind: PieceKind,
    /// The size of what it holds, which is less than its type's for such as `i8` and `half`.
    pub bytes: u8,
    /// It is marked `inreg`.
    pub in_register: bool,
    /// It comes after the named parameters.
    pub is_variable: bool,
}

impl Piece {
    pub fn plain(ty: Ty) -> Piece {
        Piece { ty, kind: PieceKind::Plain, bytes: ty.bytes() as u8, in_register: false, is_variable: false }
    }

    /// How many pieces stay together from this one on.
    pub fn count(self) -> usize {
        match self.kind {
            PieceKind::Group { count, .. } | PieceKind::Extended { count } => count as usize,
            _ => 1,
        }
    }
}

/// What a piece is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    Plain,
    /// The first of `count` pieces that stay together, with the alignment of the whole.
    Group {
        count: u32,
        align: u32,
        /// Each two are a 128-bit vector.
        quads: bool,
    },
    /// The address of memory that is passed by copying it.
    ByVal {
        size: u64,
        align: u64,
    },
    /// The first of the `count` pieces of an 80-bit float.
    Extended {
        count: u32,
    },
    /// The static chain of a nested function.
    Nest,
    /// Where the result is to be stored.
    ResultAddress,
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
    /// On the stack, in only the bytes of [`Piece::bytes`].
    Packed(u64),
    /// Copied memory: `words` registers from `first` on, then the rest on the stack.
    Copied {
        first: Reg,
        words: u32,
        stack: u64,
    },
    /// The top of the stack of float registers.
    FloatStack,
    /// A float in a float register, and its bits in an integer one too.
    Both(Reg, Reg),
    /// In a copy that the caller makes, whose address is in this register or else at this place on the stack.
    Indirect(Option<Reg>, u64),
}

/// What picks one of a target's calling conventions.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub convention: CallConv,
    pub variadic: bool,
}

impl Default for Variant {
    fn default() -> Variant {
        Variant { convention: CallConv::C, variadic: false }
    }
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
    /// The bytes that the callee takes off the stack.
    pub callee_pops: u64,
    /// The registers that the callee leaves alone unless they hold its result, if those are not C's.
    pub preserved: Option<RegSet>,
    /// If the first words of the stack are room for the argument registers: those registers, of which `ints_used` are
    /// taken. A variadic function stores the rest there, and its `va_list` is a pointer.
    pub home_registers: &'static [Reg],
}

impl Assignment {
    /// Takes the next place on the stack.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset.saturating_add(size);
        self.stack_align = self.stack_align.max(align);
        offset
    }

    /// Puts memory that is passed by value wholly on the stack.
    pub fn copy_to_stack(&mut self, size: u64, align: u64) {
        let stack = self.reserve(size, align);
        self.locations.push(Location::Copied { first: Reg(0), words: 0, stack });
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
    /// Two registers for a value that needs both, the lower half first. A smaller value takes either.
    Pair([Reg; 2]),
    /// On the stack of float registers: at this depth, or anywhere.
    Stacked(Option<usize>),
    /// Whether the flags pass a test afterwards.
    Flag(Flags),
    Memory,
    /// The memory that the operand points at.
    Address,
    /// A number that passes this test, when it is taken as signed.
    Signed(fn(i64) -> bool),
    /// The same when it is taken as unsigned.
    Unsigned(fn(u64) -> bool),
    /// An unsigned number in this inclusive range.
    Between(u64, u64),
    /// A symbol and an offset.
    Symbol,
}

/// Calls and inline assembly.
pub trait Convention {
    /// Whether the target has this convention, besides those that are all C's here.
    fn has_convention(&self, convention: CallConv) -> bool;
    /// Whether a convention has places for such arguments.
    fn can_pass(&self, _pieces: &[Piece], _variant: Variant) -> bool {
        true
    }
    fn arguments(&self, target: &Target, pieces: &[Piece], variant: Variant) -> Assignment;
    /// `None` if the result is too large for registers.
    fn results(&self, target: &Target, pieces: &[Piece], variant: Variant) -> Option<Assignment>;
    /// The alignment on the stack of a variable argument whose own is `natural`.
    fn variable_argument_align(&self, _target: &Target, natural: u64) -> u64 {
        natural
    }
    /// The meaning of a constraint of one letter, or of two that came after a `^`.
    fn constraint(&self, code: &str) -> Option<Constraint>;
    /// The meaning of a register's name in braces.
    fn named_register(&self, name: &str) -> Option<Constraint>;
}

/// What an ELF file says of the processor.
pub struct ElfFacts {
    pub machine: u16,
    pub flags: u32,
    /// Relocations hold their addends. If not, the relocated fields do.
    pub has_addends: bool,
    /// The name of the symbols that tell code from the data in it, if the target has them.
    pub code_marker: Option<&'static str>,
}

/// What a type of relocation computes, as far as an assembler must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computation {
    /// The distance to its symbol, which needs no linker if that is in the same section.
    Distance,
    /// Something else that depends only on the symbol's address, for which a section and an offset can stand.
    Address,
    /// Something that depends on the symbol itself.
    Other,
}

/// The numbers of object files and of DWARF.
pub trait Encoding {
    fn elf(&self) -> ElfFacts;
    /// The relocation of a plain field of data.
    fn data_relocation(&self, bytes: u8, is_relative: bool) -> Option<u32>;
    fn computation(&self, relocation: u32) -> Computation;
    /// An instruction with a value in the field that a relocation names, if it fits. Only a target whose fields are
    /// not whole bytes needs this.
    fn patch(&self, relocation: u32, _instruction: u32, _value: i64) -> Option<u32> {
        unreachable!("relocation {relocation} is of whole bytes");
    }
    /// Fills a gap in code with instructions that do nothing.
    fn pad(&self, gap: &mut [u8]);
    fn dwarf_number(&self, target: &Target, reg: Reg) -> u16;
    /// The register as a directive of call frame information names it.
    fn frame_name(&self, reg: Reg) -> String;
    /// The column of the return address in call frame information.
    fn return_column(&self) -> u16;
}
