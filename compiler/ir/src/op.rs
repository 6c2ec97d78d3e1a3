//! What an instruction does: its operation with the settings that are not operands.

use crate::context::intern_slice;
use crate::{Align, AttrList, CallConv, Context, IndexList, Symbol, Type, TypeKind};

keywords! {
    /// An operator on two values of one type.
    BinaryOp {
        Add = "add": 0, Sub = "sub": 1, Mul = "mul": 2, UDiv = "udiv": 3, SDiv = "sdiv": 4, URem = "urem": 5,
        SRem = "srem": 6, Shl = "shl": 7, LShr = "lshr": 8, AShr = "ashr": 9, And = "and": 10, Or = "or": 11,
        Xor = "xor": 12, FAdd = "fadd": 0, FSub = "fsub": 1, FMul = "fmul": 2, FDiv = "fdiv": 4, FRem = "frem": 6,
    }
}

impl BinaryOp {
    /// Whether it works on floating-point values.
    pub fn is_float(self) -> bool {
        self >= BinaryOp::FAdd
    }

    /// Whether the operands may swap.
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | FAdd | FMul)
    }

    /// Whether it is a shift.
    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)
    }

    /// Whether it is an integer division or remainder, which can trap.
    pub fn is_division(self) -> bool {
        matches!(self, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem)
    }

    /// The floating-point operator that older IR spelled like this integer one.
    pub fn float_form(self) -> Option<BinaryOp> {
        BinaryOp::ALL.iter().copied().find(|op| op.is_float() && op.code() == self.code())
    }

    /// The flags that it may carry.
    pub fn allowed_flags(self) -> Flags {
        use BinaryOp::*;
        match self {
            Add | Sub | Mul | Shl => Flags::NUW | Flags::NSW,
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            URem | SRem | And | Xor => Flags::empty(),
            FAdd | FSub | FMul | FDiv | FRem => Flags::FAST,
        }
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc = "trunc": 0, ZExt = "zext": 1, SExt = "sext": 2, FpToUi = "fptoui": 3, FpToSi = "fptosi": 4,
        UiToFp = "uitofp": 5, SiToFp = "sitofp": 6, FpTrunc = "fptrunc": 7, FpExt = "fpext": 8,
        PtrToInt = "ptrtoint": 9, IntToPtr = "inttoptr": 10, BitCast = "bitcast": 11,
        AddrSpaceCast = "addrspacecast": 12, PtrToAddr = "ptrtoaddr": 13,
    }
}

impl CastOp {
    /// The flags that it may carry.
    pub fn allowed_flags(self) -> Flags {
        match self {
            CastOp::Trunc => Flags::NUW | Flags::NSW,
            CastOp::ZExt | CastOp::UiToFp => Flags::NNEG,
            CastOp::FpTrunc | CastOp::FpExt => Flags::FAST,
            _ => Flags::empty(),
        }
    }

    /// Whether it can convert between these types.
    pub fn is_valid(self, ctx: &Context, from: Type, to: Type) -> bool {
        use TypeKind::{Float, Int, Ptr};
        let same_shape = ctx.vector_shape(from) == ctx.vector_shape(to);
        match (self, ctx.type_kind(ctx.scalar_type(from)), ctx.type_kind(ctx.scalar_type(to))) {
            (CastOp::BitCast, Ptr(a), Ptr(b)) => {
                a == b && ctx.vector_shape(from).unwrap_or((1, false)) == ctx.vector_shape(to).unwrap_or((1, false))
            }
            (CastOp::BitCast, Int(_) | Float(_) | TypeKind::X86Amx, Int(_) | Float(_) | TypeKind::X86Amx) => {
                ctx.bits_of(from) == ctx.bits_of(to) && ctx.is_scalable(from) == ctx.is_scalable(to)
            }
            (CastOp::BitCast, TypeKind::Target { .. }, _) => from == to,
            _ if !same_shape => false,
            (CastOp::Trunc, Int(a), Int(b)) => a > b,
            (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => a < b,
            (CastOp::FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
            (CastOp::FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
            (CastOp::AddrSpaceCast, Ptr(a), Ptr(b)) => a != b,
            (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
            | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
            | (CastOp::PtrToInt | CastOp::PtrToAddr, Ptr(_), Int(_))
            | (CastOp::IntToPtr, Int(_), Ptr(_)) => true,
            _ => false,
        }
    }
}

keywords! {
    /// The condition of `icmp`.
    IntPredicate {
        Eq = "eq": 32, Ne = "ne": 33, Ugt = "ugt": 34, Uge = "uge": 35, Ult = "ult": 36, Ule = "ule": 37,
        Sgt = "sgt": 38, Sge = "sge": 39, Slt = "slt": 40, Sle = "sle": 41,
    }
}

impl IntPredicate {
    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same condition with the operands swapped.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order with the other signedness.
    pub fn flip_signedness(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    /// Whether it is `eq` or `ne`.
    pub fn is_equality(self) -> bool {
        self <= IntPredicate::Ne
    }

    /// Whether it reads its operands as signed.
    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Sgt
    }

    /// Whether it holds for operands in this order.
    pub fn holds_for(self, order: std::cmp::Ordering) -> bool {
        use IntPredicate::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }
}

keywords! {
    /// The condition of `fcmp`. The bits of its number say: 1 equal, 2 greater, 4 less, 8 unordered.
    FloatPredicate {
        False = "false": 0, Oeq = "oeq": 1, Ogt = "ogt": 2, Oge = "oge": 3, Olt = "olt": 4, Ole = "ole": 5,
        One = "one": 6, Ord = "ord": 7, Uno = "uno": 8, Ueq = "ueq": 9, Ugt = "ugt": 10, Uge = "uge": 11,
        Ult = "ult": 12, Ule = "ule": 13, Une = "une": 14, True = "true": 15,
    }
}

impl FloatPredicate {
    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::ALL[self as usize ^ 15]
    }

    /// The same condition with the operands swapped.
    pub fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }

    /// Whether it holds for operands in this order, where `None` is unordered.
    #[inline]
    pub fn holds_for(self, order: Option<std::cmp::Ordering>) -> bool {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let bit = match order {
            Some(Equal) => 1,
            Some(Greater) => 2,
            Some(Less) => 4,
            None => 8,
        };
        self as u8 & bit != 0
    }
}

keywords! {
    /// How an access is ordered with other threads. `NotAtomic` has no keyword in the text.
    Ordering {
        NotAtomic = "notatomic": 0, Unordered = "unordered": 1, Monotonic = "monotonic": 2, Acquire = "acquire": 3,
        Release = "release": 4, AcqRel = "acq_rel": 5, SeqCst = "seq_cst": 6,
    }
}

keywords! {
    /// The operation of `atomicrmw`.
    RmwOp {
        Xchg = "xchg": 0, Add = "add": 1, Sub = "sub": 2, And = "and": 3, Nand = "nand": 4, Or = "or": 5,
        Xor = "xor": 6, Max = "max": 7, Min = "min": 8, UMax = "umax": 9, UMin = "umin": 10, FAdd = "fadd": 11,
        FSub = "fsub": 12, FMax = "fmax": 13, FMin = "fmin": 14, UIncWrap = "uinc_wrap": 15,
        UDecWrap = "udec_wrap": 16, USubCond = "usub_cond": 17, USubSat = "usub_sat": 18,
        FMaximum = "fmaximum": 19, FMinimum = "fminimum": 20,
    }
}

impl RmwOp {
    /// Whether it works on floating-point values.
    pub fn is_float(self) -> bool {
        use RmwOp::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum)
    }
}

keywords! {
    /// The marker before `call`.
    TailKind { Tail = "tail", MustTail = "musttail", NoTail = "notail" }
}

bitflags::bitflags! {
    /// The promises that an instruction makes, whose breach gives poison, and its fast-math freedoms.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No unsigned wrap.
        const NUW = 1;
        /// No signed wrap.
        const NSW = 1 << 1;
        /// No remainder.
        const EXACT = 1 << 2;
        /// No common bits.
        const DISJOINT = 1 << 3;
        /// The operand is not negative.
        const NNEG = 1 << 4;
        /// Both operands have one sign.
        const SAMESIGN = 1 << 5;
        /// A signed offset does not wrap the address.
        const NUSW = 1 << 6;
        /// The address stays in its object. It includes `NUSW`, so test it with `contains`.
        const INBOUNDS = 1 << 7 | 1 << 6;
        /// May be reassociated.
        const REASSOC = 1 << 8;
        /// No NaNs.
        const NNAN = 1 << 9;
        /// No infinities.
        const NINF = 1 << 10;
        /// The sign of zero does not matter.
        const NSZ = 1 << 11;
        /// May use a reciprocal.
        const ARCP = 1 << 12;
        /// May be fused.
        const CONTRACT = 1 << 13;
        /// May be approximated.
        const AFN = 1 << 14;
        /// All fast-math flags.
        const FAST = 0x7f << 8;
    }
}

impl Flags {
    /// The keywords in printing order, each before those that it implies.
    #[rustfmt::skip]
    pub const KEYWORDS: [(&str, Flags); 16] = [
        ("fast", Flags::FAST), ("reassoc", Flags::REASSOC), ("nnan", Flags::NNAN), ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ), ("arcp", Flags::ARCP), ("contract", Flags::CONTRACT), ("afn", Flags::AFN),
        ("inbounds", Flags::INBOUNDS), ("nusw", Flags::NUSW), ("nuw", Flags::NUW), ("nsw", Flags::NSW),
        ("exact", Flags::EXACT), ("disjoint", Flags::DISJOINT), ("nneg", Flags::NNEG), ("samesign", Flags::SAMESIGN),
    ];
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The alignment of the address.
    pub align: Align,
    /// Whether it is `volatile`.
    pub volatile: bool,
    /// Its atomic ordering.
    pub ordering: Ordering,
    /// Its `syncscope`, or `None` for the whole system.
    pub scope: Option<Symbol>,
}

impl Access {
    /// Neither volatile nor atomic.
    pub fn plain(align: Align) -> Access {
        Access { align, volatile: false, ordering: Ordering::NotAtomic, scope: None }
    }

    /// Whether it is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

handle! {
    /// The tags of a call's operand bundles, each with its number of inputs.
    Bundles
}

impl Bundles {
    /// No bundles.
    pub const NONE: Bundles = Bundles::new(0);
}

/// The settings of `call`, `invoke` and `callbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The function type that the callee is called as.
    pub ty: Type,
    /// The attributes at the call site.
    pub attrs: AttrList,
    /// The operand bundles. Set them with [`Context::set_bundles`].
    pub bundles: Bundles,
    /// How many operands the bundles have in all.
    pub bundle_inputs: u16,
    /// The calling convention.
    pub conv: CallConv,
    /// The tail-call marker.
    pub tail: Option<TailKind>,
}

impl Call {
    /// A C call with no attributes.
    pub fn new(ty: Type) -> Call {
        Call { ty, attrs: AttrList::EMPTY, bundles: Bundles::NONE, bundle_inputs: 0, conv: CallConv::C, tail: None }
    }
}

impl Context {
    /// Gives a call its bundles, as tags with input counts. False if they have over 65,535 inputs.
    pub fn set_bundles(&mut self, call: &mut Call, bundles: &[(Symbol, u32)]) -> bool {
        let Ok(inputs) = bundles.iter().map(|bundle| u64::from(bundle.1)).sum::<u64>().try_into() else { return false };
        (call.bundles, call.bundle_inputs) = (Bundles::new(intern_slice(&mut self.bundles, bundles)), inputs);
        true
    }

    /// The tags of bundles, each with its number of inputs.
    pub fn bundle_tags(&self, bundles: Bundles) -> &[(Symbol, u32)] {
        &self.bundles[bundles.index()]
    }
}

/// An operation. Each variant lists its operands in brackets; blocks are operands too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Op {
    /// `[]` or `[value]`
    Ret,
    /// `[target]` or `[condition, then, else]`
    Br,
    /// `[value, default, case, target, case, target...]`
    Switch,
    /// `[address, targets...]`
    IndirectBr,
    /// `[callee, arguments..., bundle inputs..., normal, unwind]`
    Invoke(Call),
    /// `[callee, arguments..., bundle inputs..., fallthrough, targets...]`
    CallBr(Call),
    /// `[exception]`
    Resume,
    /// `[]`
    Unreachable,
    /// `[pad]` or `[pad, unwind]`
    CleanupRet,
    /// `[pad, target]`
    CatchRet,
    /// `[parent, unwind if there is one, handlers...]`
    CatchSwitch {
        /// Whether it unwinds to a block, not to the caller.
        unwinds: bool,
    },
    /// `[value]`
    FNeg,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`, converted to the instruction's type
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[count]`
    Alloca {
        /// The type of one element.
        ty: Type,
        /// The alignment.
        align: Align,
        /// Whether it holds a call's `inalloca` arguments.
        inalloca: bool,
        /// Whether it is a `swifterror` slot.
        swifterror: bool,
    },
    /// `[address]`
    Load(Access),
    /// `[value, address]`
    Store(Access),
    /// `[]`, with an ordering and a `syncscope`
    Fence(Ordering, Option<Symbol>),
    /// `[address, expected, replacement]`
    CmpXchg {
        /// The access, with the ordering on success.
        access: Access,
        /// The ordering on failure.
        failure: Ordering,
        /// Whether it may fail spuriously.
        weak: bool,
    },
    /// `[address, value]`
    AtomicRmw(RmwOp, Access),
    /// `[base, indices...]`, stepping through this source type
    Gep(Type),
    /// `[value, block, value, block...]`
    Phi,
    /// `[condition, then, else]`
    Select,
    /// `[callee, arguments..., bundle inputs...]`
    Call(Call),
    /// `[list]`
    VaArg,
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[left, right]`, with a mask that may hold [`IndexList::POISON_LANE`]
    ShuffleVector(IndexList),
    /// `[aggregate]`
    ExtractValue(IndexList),
    /// `[aggregate, element]`
    InsertValue(IndexList),
    /// `[clauses...]`: one of array type is a filter, any other a catch
    LandingPad {
        /// Whether it is entered for every exception.
        cleanup: bool,
    },
    /// `[catchswitch, arguments...]`
    CatchPad,
    /// `[parent, arguments...]`
    CleanupPad,
    /// `[value]`
    Freeze,
}

impl Op {
    /// An ordinary `alloca`.
    pub fn alloca(ty: Type, align: Align) -> Op {
        Op::Alloca { ty, align, inalloca: false, swifterror: false }
    }

    /// Whether it is `phi`. Passes ask this so often that the call which `==` makes would show.
    #[inline]
    pub fn is_phi(&self) -> bool {
        matches!(self, Op::Phi)
    }

    /// The keyword in the text format.
    pub fn name(&self) -> &'static str {
        match self {
            Op::Ret => "ret",
            Op::Br => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Invoke(_) => "invoke",
            Op::CallBr(_) => "callbr",
            Op::Resume => "resume",
            Op::Unreachable => "unreachable",
            Op::CleanupRet => "cleanupret",
            Op::CatchRet => "catchret",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::FNeg => "fneg",
            Op::Binary(op) => op.name(),
            Op::Cast(op) => op.name(),
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::Fence(..) => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::Gep(_) => "getelementptr",
            Op::Phi => "phi",
            Op::Select => "select",
            Op::Call(_) => "call",
            Op::VaArg => "va_arg",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector(_) => "shufflevector",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::LandingPad { .. } => "landingpad",
            Op::CatchPad => "catchpad",
            Op::CleanupPad => "cleanuppad",
            Op::Freeze => "freeze",
        }
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | Switch | IndirectBr | Invoke(_) | CallBr(_) | Resume | Unreachable)
            || matches!(self, CleanupRet | CatchRet | CatchSwitch { .. })
    }

    /// Whether it starts a block that only unwinding may enter.
    #[inline]
    pub fn is_exception_pad(&self) -> bool {
        matches!(self, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
    }

    /// The settings of any kind of call.
    #[inline]
    pub fn call(&self) -> Option<&Call> {
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = self { Some(call) } else { None }
    }

    /// The settings of any kind of call, to change.
    pub fn call_mut(&mut self) -> Option<&mut Call> {
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = self { Some(call) } else { None }
    }

    /// The access of a load, store, `cmpxchg` or `atomicrmw`.
    #[inline]
    pub fn access(&self) -> Option<Access> {
        match *self {
            Op::Load(access) | Op::Store(access) | Op::CmpXchg { access, .. } | Op::AtomicRmw(_, access) => {
                Some(access)
            }
            _ => None,
        }
    }
}
