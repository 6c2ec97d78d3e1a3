//! A decoded function.

use std::rc::Rc;

use flint_ir::{Align, BinaryOp, FloatPredicate, GlobalId, Inst, IntPredicate, Intrinsic, Op, Type};

use crate::shape::Lanes;

/// A register of the frame. An integer narrower than it is zero-extended.
pub(crate) type Register = u32;

/// The index of a step, or of a label while the function is being decoded.
pub(crate) type Target = u32;

/// The first register of a value, and its type.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub at: Register,
    pub ty: Type,
}

/// `to = a op b`, on numbers of at most 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Three {
    pub to: Register,
    pub a: Register,
    pub b: Register,
    pub bits: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub value: Register,
    pub address: Register,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Add(Three),
    Sub(Three),
    Mul(Three),
    And(Three),
    Or(Three),
    Xor(Three),
    Shl(Three),
    LShr(Three),
    AShr(Three),
    Divide(BinaryOp, Three),
    Compare(IntPredicate, Three),
    /// On `float` or `double`, by the width.
    Float(BinaryOp, Three),
    FloatCompare(FloatPredicate, Three),
    Set {
        to: Register,
        low: u32,
        high: u32,
    },
    Copy {
        to: Register,
        from: Register,
    },
    Truncate {
        to: Register,
        from: Register,
        bits: u8,
    },
    SignExtend {
        to: Register,
        from: Register,
        from_bits: u8,
        bits: u8,
    },
    /// Between signed integers, `float` and `double`.
    Convert {
        to: Register,
        from: Register,
        from_bits: u8,
        bits: u8,
        from_float: bool,
        to_float: bool,
    },
    Select {
        to: Register,
        condition: Register,
        then: Register,
        otherwise: Register,
    },
    Offset {
        to: Register,
        base: Register,
        offset: i32,
        bits: u8,
    },
    /// `to = base + signed index * scale`
    Index {
        to: Register,
        base: Register,
        index: Register,
        scale: u32,
        index_bits: u8,
    },
    Load1(Transfer),
    Load2(Transfer),
    Load4(Transfer),
    Load8(Transfer),
    Store1(Transfer),
    Store2(Transfer),
    Store4(Transfer),
    Store8(Transfer),
    /// Of this many bits, in either byte order.
    Load(Transfer, u32),
    Store(Transfer, u32),
    Alloca {
        to: Register,
        count: Register,
        size: Register,
        align: Align,
    },
    Jump(Target),
    Branch {
        condition: Register,
        then: Target,
        otherwise: Target,
    },
    /// By the table at this index of [`Code::switches`].
    Switch(Register, u32),
    /// By this index of [`Code::calls`].
    Call(u32),
    Return {
        value: Register,
        count: u32,
    },
    Resume {
        value: Register,
        count: u32,
    },
    /// By this index of [`Code::generals`].
    General(u32),
}

/// The steps that are too rare to be fast.
pub(crate) enum General {
    /// An operator, comparison or conversion on one lane.
    Operation {
        op: Op,
        to: Operand,
        args: Vec<Operand>,
    },
    /// An intrinsic on one lane. For two results, `to` is followed by `second`.
    Intrinsic {
        intrinsic: Intrinsic,
        to: Operand,
        second: Option<Operand>,
        args: Vec<Operand>,
    },
    Repack {
        to: Register,
        from: Register,
        from_shape: Lanes,
        shape: Lanes,
    },
    /// Copies a lane of a vector out of or into `lane`. An index past the end copies nothing.
    Lane {
        vector: Operand,
        index: Register,
        lane: Register,
        insert: bool,
    },
    VaStart(Register),
    VaCopy {
        to: Register,
        from: Register,
    },
    /// Advances a `va_list` and gives the address of the argument that it passed.
    VaArg {
        to: Register,
        list: Register,
        ty: Type,
    },
    StackSave(Register),
    StackRestore(Register),
    CopyMemory {
        to: Register,
        from: Register,
        size: Register,
    },
    FillMemory {
        to: Register,
        byte: Register,
        size: Register,
    },
    /// If `value`, which was loaded from `slot`, is a distance between globals, restores its upper bits.
    WidenDistance {
        value: Register,
        slot: Register,
    },
    /// The selector that a landing pad gets when it catches this type.
    TypeId {
        to: Register,
        type_info: Register,
    },
    Abort,
    /// Something undefined or unsupported, which is only an error if it is reached.
    Fault(String),
}

pub(crate) struct Argument {
    pub value: Operand,
    pub registers: u32,
    /// The type of the copy that a `byval` pointer stands for.
    pub by_value: Option<Type>,
}

pub(crate) struct CallSite {
    pub callee: Register,
    pub ty: Type,
    pub args: Vec<Argument>,
    pub result: Register,
    pub result_registers: u32,
    /// For an `invoke`: where to go on unwinding.
    pub unwind: Option<LandingPad>,
}

pub(crate) struct LandingPad {
    pub target: Target,
    /// The registers that take the exception and its selector.
    pub result: Register,
    pub result_registers: u32,
    /// Whether it is entered even if no clause matches.
    pub cleanup: bool,
    pub clauses: Rc<[Clause]>,
}

/// A type is the address of its `type_info`.
pub(crate) enum Clause {
    /// Matches this type, or all if it is null.
    Catch(u64),
    /// Matches all but these types.
    Filter(Vec<u64>),
}

pub(crate) struct SwitchTable {
    /// Sorted by value.
    pub cases: Vec<(u64, Target)>,
    pub default: Target,
}

pub(crate) struct Code {
    pub function: GlobalId,
    pub steps: Vec<Step>,
    /// The instruction of each step.
    pub origins: Vec<Inst>,
    /// The first registers of a frame. The parameters follow them.
    pub constants: Vec<u64>,
    /// How many registers each parameter takes.
    pub params: Vec<u32>,
    pub frame_size: usize,
    pub switches: Vec<SwitchTable>,
    pub calls: Vec<CallSite>,
    pub generals: Vec<General>,
}
