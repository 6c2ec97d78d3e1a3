//! The types and operations of the low-level IR.

use super::Sym;

/// A machine type. No value has type `I8` or `I16`: those describe memory accesses, lanes and parts of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    V128,
    /// Only between the operations that need it: see `lower::wide`.
    V256,
}

impl Ty {
    pub fn bytes(self) -> u32 {
        match self {
            Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::F64 => 8,
            Ty::V128 => 16,
            Ty::V256 => 32,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    pub fn is_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    /// The narrowest integer type with at least this many bits, up to 64.
    pub fn int(bits: u32) -> Ty {
        match bits {
            0..=8 => Ty::I8,
            9..=16 => Ty::I16,
            17..=32 => Ty::I32,
            _ => Ty::I64,
        }
    }

    /// The type of the value that holds one of these.
    pub fn widened(self) -> Ty {
        if matches!(self, Ty::I8 | Ty::I16) { Ty::I32 } else { self }
    }

    /// The low bits of `value`, sign-extended: the form in which constants are kept.
    pub fn wrap(self, value: i64) -> i64 {
        let spare = 64u32.saturating_sub(self.bits());
        value << spare >> spare
    }

    /// The low bits of `value`, zero-extended.
    pub fn unsigned(self, value: i64) -> u64 {
        let spare = 64u32.saturating_sub(self.bits());
        (value as u64) << spare >> spare
    }
}

/// An integer comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl Cond {
    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> Cond {
        match self {
            Cond::Eq => Cond::Ne,
            Cond::Ne => Cond::Eq,
            Cond::Ult => Cond::Uge,
            Cond::Ule => Cond::Ugt,
            Cond::Ugt => Cond::Ule,
            Cond::Uge => Cond::Ult,
            Cond::Slt => Cond::Sge,
            Cond::Sle => Cond::Sgt,
            Cond::Sgt => Cond::Sle,
            Cond::Sge => Cond::Slt,
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Cond {
        match self {
            Cond::Eq => Cond::Eq,
            Cond::Ne => Cond::Ne,
            Cond::Ult => Cond::Ugt,
            Cond::Ule => Cond::Uge,
            Cond::Ugt => Cond::Ult,
            Cond::Uge => Cond::Ule,
            Cond::Slt => Cond::Sgt,
            Cond::Sle => Cond::Sge,
            Cond::Sgt => Cond::Slt,
            Cond::Sge => Cond::Sle,
        }
    }

    pub fn unsigned(self) -> Cond {
        match self {
            Cond::Slt => Cond::Ult,
            Cond::Sle => Cond::Ule,
            Cond::Sgt => Cond::Ugt,
            Cond::Sge => Cond::Uge,
            Cond::Eq | Cond::Ne | Cond::Ult | Cond::Ule | Cond::Ugt | Cond::Uge => self,
        }
    }

    pub fn is_signed(self) -> bool {
        self != self.unsigned()
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Cond::Eq | Cond::Ne)
    }

    /// Compares two constants that were sign-extended from one type.
    pub fn holds(self, a: i64, b: i64) -> bool {
        let order = if self.is_signed() { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) };
        match self {
            Cond::Eq => order.is_eq(),
            Cond::Ne => order.is_ne(),
            Cond::Ult | Cond::Slt => order.is_lt(),
            Cond::Ule | Cond::Sle => order.is_le(),
            Cond::Ugt | Cond::Sgt => order.is_gt(),
            Cond::Uge | Cond::Sge => order.is_ge(),
        }
    }
}

/// The float comparisons from which swapping and negating make the rest. The first three are false on a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCond {
    Equal,
    Greater,
    GreaterEqual,
    Unordered,
}

/// A part of the stack whose place is fixed only once the frame is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Slot(u32),
    /// This function's stack arguments.
    Incoming,
    /// The stack arguments of the next call.
    Outgoing,
}

/// How a thread-local variable is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TlsModel {
    LocalExec,
    InitialExec,
    /// Through a call into the dynamic linker.
    Dynamic,
}

/// An operation on 128-bit vectors. Lowering builds all others from these, which every vector unit has in a step or a few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Simd {
    Add,
    Sub,
    Mul,
    /// The 64-bit products of the low halves of 64-bit lanes.
    MulHalves,
    Div,
    Sqrt,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    Equal,
    Greater,
    FloatCompare(FloatCond),
    /// The shifts go by `imm`, or by the low 64 bits of a second operand.
    Shl,
    LShr,
    AShr,
    AddSigned,
    AddUnsigned,
    SubSigned,
    SubUnsigned,
    /// Unsigned for bytes, signed for 16-bit lanes.
    Min,
    Max,
    InterleaveLow,
    InterleaveHigh,
    /// Halves the lanes of both operands, saturating.
    PackSigned,
    PackUnsigned,
    /// Picks four lanes by two bits of `imm` each: of the whole vector if they have 32 bits, else of its low half.
    Permute,
    PermuteHigh,
    /// Picks two 32-bit lanes of each operand.
    Blend,
    /// Moves the bytes down by `imm` places. The top ones are then unspecified.
    ShiftBytesDown,
    /// From 32-bit integers to the lane type, and back.
    FromInt,
    ToInt,
    /// From the other float type to the lane type.
    Resize,
    /// Gathers the top bit of each lane into an integer.
    SignMask,
    /// Lane 0 from or to a scalar.
    FromScalar,
    ToScalar,
    /// The 16-bit lane `imm`.
    Extract,
    Insert,
}

/// An operation on the x87 register stack, which holds values only within one lowered instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum X87 {
    /// Pushes from an address; `None` is the 80-bit format.
    Push(Option<Ty>),
    /// Pops to an address. An integer is rounded by the current mode.
    Pop(Option<Ty>),
    /// The arithmetic pops two values and pushes `top OP next`.
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// Pops two values and yields `top COND next`.
    Compare(FloatCond),
    SaveControl,
    LoadControl,
}

/// An operator that a target may apply to memory atomically.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    Add,
    Sub,
    And,
    Or,
    Xor,
}

/// What an instruction does. Shift amounts are `I32`, and a shift past the width yields any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits `imm`; for a vector, the index of its bits in [`Function::vectors`](super::Function::vectors).
    Const,
    /// The address `imm` bytes into an area.
    Stack(Area),
    /// The address `imm` bytes past a local symbol.
    Symbol(Sym),
    /// The address of a symbol, read from the global offset table.
    Got(Sym),
    Param,

    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    RotateRight,
    /// Shifts the first operand by the third, modulo the width, and fills it from the second.
    FunnelLeft,
    FunnelRight,
    /// The counts are right for zero only if `imm` is 1.
    LeadingZeros,
    TrailingZeros,
    ByteSwap,
    /// From the low bits of the operand.
    SignExtend(Ty),
    ZeroExtend,
    Truncate,
    /// The comparisons yield 0 or 1.
    Compare(Cond),
    FloatCompare(FloatCond),
    Select,

    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
    FAbs,
    FSqrt,
    FloatResize,
    /// Between a float and the bits of a `half`.
    FromHalf,
    ToHalf,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    /// Between an integer and a float of one size.
    Bitcast,
    /// An `F64` from two halves, both `I32` or both `F32`, or a `V256` from two `V128`s.
    Join,
    /// Half `imm` of an `F64` or a `V256`.
    Half,
    Simd(Simd, Ty),

    /// Reads the given type and zero-extends it. Here and in a store, `imm` is 1 if a word or a vector
    /// is known to be aligned and is not volatile.
    Load(Ty),
    VolatileLoad(Ty),
    /// Writes the low bits of the second operand at the first.
    Store(Ty),
    /// A load that later accesses do not overtake, and a store that overtakes no earlier one.
    Acquire(Ty),
    Release(Ty),
    /// Address, expected and new value. Like the next two, it yields the old value, whose spare bits are unspecified.
    CompareSwap(Ty),
    Swap(Ty),
    FetchAdd(Ty),
    /// An atomic operation whose old value nobody wants.
    AtomicUpdate(Update, Ty),
    /// Copies `imm` aligned words from the second address to the first.
    CopyWords,
    Fence,
    /// Keeps the compiler from moving loads across it, and emits nothing.
    Barrier,
    /// A copy that hides its operand, which is therefore computed once, before this point.
    Pin,
    Prefetch,
    X87(X87),
    /// Entry `imm` of [`Function::calls`](super::Function::calls).
    Call,
    /// The physical register `imm`, just after a call or at the start of the function or a landing pad.
    Receive,
    /// Entry `imm` of [`Tables::asms`](super::Tables::asms).
    Asm,
    /// The same, for an entry that does nothing but compute its outputs.
    PureAsm,
    /// Operand `imm` of the inline assembly that is its own operand, and comes just before.
    AsmOutput,
    ThreadLocal(Sym, TlsModel),
    ThreadPointer,
    StackPointer,
    SetStackPointer,
    FramePointer,
    ReturnAddress,
    CycleCounter,
    Trap,
    DebugTrap,
}

impl Op {
    /// Belongs to no block.
    pub fn floats(self) -> bool {
        matches!(self, Op::Const | Op::Stack(_) | Op::Symbol(_) | Op::Got(_))
    }

    /// Must run even if its result is unused, and no load may move across it.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, VolatileLoad(_) | Store(_) | CompareSwap(_) | Swap(_) | FetchAdd(_) | Fence | Prefetch)
            || matches!(
                self,
                AtomicUpdate(..)
                    | Acquire(_)
                    | Release(_)
                    | Barrier
                    | Pin
                    | CopyWords
                    | X87(_)
                    | Call
                    | Asm
                    | SetStackPointer
                    | CycleCounter
                    | Trap
                    | DebugTrap
            )
    }

    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | MulHighUnsigned | MulHighSigned | And | Or | Xor | FAdd | FMul)
    }
}
