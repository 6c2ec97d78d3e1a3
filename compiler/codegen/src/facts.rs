//! What shared code may know of a target. It asks for the fact that it needs, and never for the architecture.

use flint_ir::{CallConv, FloatKind};

use crate::assembler::Modifier;
use crate::lir::Ty;
use crate::mir::{Reg, RegSet};
use crate::target::InstructionSet;

/// The facts of one processor under one system.
#[derive(Clone, Debug)]
pub struct Facts {
    /// For the crate's users.
    pub instruction_set: InstructionSet,
    pub data_layout: &'static str,
    pub word: Ty,
    pub arithmetic: Arithmetic,
    pub memory: Memory,
    pub symbols: Reach,
    pub calls: Calls,
    pub unwinding: Unwinding,
    pub syntax: Syntax,
    pub assembly: InlineAssembly,
}

/// The operations that have instructions.
#[derive(Clone, Debug)]
pub struct Arithmetic {
    pub divides: bool,
    /// Shifts one word and fills it from another.
    pub funnel_shifts: bool,
    /// Converts between floats and unsigned words.
    pub converts_unsigned: bool,
    /// Converts between `half` and the other floats.
    pub converts_halves: bool,
    /// Has 128-bit registers, and every [`Simd`](crate::lir::Simd) operation on them.
    pub has_vectors: bool,
    /// Multiplies lanes of 8 and 32 bits too.
    pub multiplies_lanes: bool,
    /// Computes with `x86_fp80`, on a stack of registers.
    pub has_float_stack: bool,
    /// The format that the C library calls `long double`.
    pub long_double: FloatKind,
    pub cycle_counter: CycleCounter,
    pub helpers: Helpers,
    pub rounding: Rounding,
}

/// The two bits of the floats' control register that hold the rounding mode.
#[derive(Clone, Copy, Debug)]
pub struct Rounding {
    pub shift: i64,
    /// What `llvm.get.rounding` returns for each of their values.
    pub modes: [i64; 4],
}

/// How `llvm.readcyclecounter` gets its 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CycleCounter {
    None,
    Word,
    /// The upper half is left in this register.
    Halves(Reg),
}

/// The names of the run-time library's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helpers {
    /// As in `__divdi3`.
    Gnu,
    /// As in `__aeabi_ldivmod`, with a calling convention of their own.
    Embedded(CallConv),
}

/// Loads and stores.
#[derive(Clone, Debug)]
pub struct Memory {
    pub order: MemoryOrder,
    /// If not, floats and accesses of several words need the alignment of a word.
    pub ignores_alignment: bool,
    /// One instruction moves several words.
    pub copies_words: bool,
    /// The most accesses with which a copy is done inline.
    pub inline_copies: usize,
    /// The library's function that only clears memory, if it has one that is quicker than `memset`.
    pub zeroing_call: Option<&'static str>,
    /// Address spaces 256 to 258 are segments.
    pub has_segments: bool,
    /// Code that has been written can run at once.
    pub has_coherent_code: bool,
    /// The register that the thread pointer is reached through, if it has a name that a module can ask for, and the
    /// offset of Linux's stack guard from there.
    pub thread_guard: Option<(&'static str, i64)>,
}

/// What keeps atomic accesses in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    /// Only a load may overtake a store.
    TotalStore,
    /// Nothing but fences.
    Fenced,
    /// Loads that acquire and stores that release. Swaps do both.
    AcquireRelease,
}

/// The atomic operations that have instructions or short sequences. A compare-and-swap of a word always has.
#[derive(Clone, Debug)]
pub struct Atomics {
    pub swaps_parts_of_words: bool,
    /// [`Op::Swap`](crate::lir::Op::Swap) and [`Op::FetchAdd`](crate::lir::Op::FetchAdd).
    pub exchanges: bool,
    /// [`Op::AtomicUpdate`](crate::lir::Op::AtomicUpdate).
    pub updates_in_place: bool,
    /// For a compare-and-swap of two words: where the expected value, the new one and the address go, and where the
    /// old value is left.
    pub pair_swap: Option<([Reg; 5], [Reg; 2])>,
    /// For a load of two words that does not write: where the address goes, and where the value is left.
    pub pair_load: Option<(Reg, [Reg; 2])>,
}

/// How code reaches symbols.
#[derive(Clone, Debug)]
pub struct Reach {
    /// An offset from a symbol is free. If not, uses share the symbol's address.
    pub folds_offsets: bool,
    /// Code may be at a fixed address at all.
    pub may_be_absolute: bool,
    /// An object file can hold the distance to a symbol that it does not define.
    pub undefined: bool,
    /// Code at a fixed address can name a weak symbol that turns out to be null.
    pub null: bool,
    /// Position-independent code calls other libraries through the global offset table, and never through stubs.
    pub calls_through_table: bool,
}

/// The stack, and what all calling conventions of the target share.
#[derive(Clone, Debug)]
pub struct Calls {
    /// The alignment of the stack pointer at a call.
    pub stack_align: u64,
    pub stack_register: Reg,
    pub frame_register: Reg,
    /// Those that a function of C's convention leaves alone.
    pub preserved: RegSet,
    /// Every function that makes a call keeps a frame pointer.
    pub chains_frames: bool,
    /// Where a call leaves the return address, unless it pushes it.
    pub link_register: Option<Reg>,
    /// Never allocated, because expansions overwrite it, as to reach far into a frame.
    pub scratch_register: Option<Reg>,
    /// Those that may hold the address of an indirect tail call: the epilogue restores none of them.
    pub tail_call_registers: &'static [Reg],
    /// Where a landing pad finds the exception and its selector.
    pub exception_registers: [Reg; 2],
    /// A function whose result goes to memory returns that address.
    pub returns_result_address: bool,
    /// Tells a variadic function how many float registers hold arguments.
    pub variadic_count_register: Option<Reg>,
    /// Tells a function that probes the stack how far to go, if there may be one.
    pub probe_size_register: Option<Reg>,
    pub vectors: VectorPassing,
    pub aggregates: Grouping,
    /// The words of any wide integer stay together, and not only those of `i128`.
    pub groups_wide_integers: bool,
    /// `fp128` travels in a vector register.
    pub has_quad_float_registers: bool,
    pub varargs: Varargs,
}

/// The units in which vectors travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPassing {
    /// 128 bits. A shorter vector leaves lanes unused.
    Quads,
    /// 64 bits. A shorter vector gets wider lanes.
    Doubles,
    /// The same, but 128 bits for a longer one.
    DoublesOrQuads,
}

/// The aggregates whose members go all in registers or all on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    None,
    /// Arrays of one type.
    Arrays,
    /// Arrays of integers, and any aggregate of up to four floats or vectors of one type.
    Homogeneous,
}

/// What a `va_list` is.
#[derive(Clone, Copy, Debug)]
pub enum Varargs {
    /// A pointer into one run of arguments, of which the prologue pushes this many from registers.
    Pointer {
        pushed_registers: i64,
    },
    Record(&'static ListRecord),
}

/// A `va_list` that tracks the stack and two areas of saved registers.
#[derive(Debug)]
pub struct ListRecord {
    pub bytes: i64,
    /// The offset of the pointer to the next argument on the stack.
    pub stack_field: i64,
    pub ints: SaveArea,
    pub floats: SaveArea,
    /// An argument that does not fit the registers uses them up, and one aligned to 16 starts at an even one.
    pub is_strictly_ordered: bool,
}

/// The saved argument registers of one kind. The next is at the sum of two fields of the list.
#[derive(Debug)]
pub struct SaveArea {
    pub registers: &'static [Reg],
    pub ty: Ty,
    pub pointer_field: i64,
    pub counter_field: i64,
    /// The counter's value for the first register.
    pub origin: i64,
}

/// How an exception finds its way up the stack.
#[derive(Clone, Copy, Debug)]
pub enum Unwinding {
    /// Call frame information.
    Dwarf(TypeReference),
    /// An index of functions, whose tables name types with this modifier.
    Indexed(&'static Modifier),
    None,
}

/// How a table of exceptions gives the distance to a word that points at a type.
#[derive(Clone, Copy, Debug)]
pub enum TypeReference {
    /// The compiler makes the word.
    OwnPointer,
    /// The linker does, for a symbol with this modifier and offset.
    Table { modifier: &'static Modifier, offset: i64, subtracts_place: bool },
}

/// The assembler's dialect.
#[derive(Clone, Debug)]
pub struct Syntax {
    pub comment: &'static str,
    /// Starts a section type or a symbol type.
    pub type_sigil: char,
    /// The base-2 logarithm of a function's alignment, and that of one which is to be small.
    pub function_align: u32,
    pub least_function_align: u32,
}

/// The operands of inline assembly.
#[derive(Clone, Debug)]
pub struct InlineAssembly {
    /// The registers that an operand may be given in any function.
    pub registers: RegSet,
    /// A value of two registers takes an even one and the next. If not, it takes any two.
    pub pairs_are_aligned: bool,
    /// The modifiers that name the lower register of a pair, and those that name the upper.
    pub half_modifiers: [&'static str; 2],
    pub has_intel_syntax: bool,
}
