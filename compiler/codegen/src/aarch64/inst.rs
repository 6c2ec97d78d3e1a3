//! The AArch64 instructions that the selector uses, and which constants they can hold.

use crate::lir::{TlsModel, Ty};
use crate::mir::Reg;

pub const X0: Reg = Reg(0);
pub const IP0: Reg = Reg(16);
pub const IP1: Reg = Reg(17);
pub const FP: Reg = Reg(29);
pub const LR: Reg = Reg(30);
pub const SP: Reg = Reg(31);

/// How an instruction's operands go into its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Only the numbers of its registers.
    Plain,
    /// Those, and the width of the first.
    Sized,
    /// Those, and whether they are doubles.
    Float,
    /// Those, and the arrangement of the narrowest.
    Lanes,
    FloatLanes,
    /// Between an integer register and a float one.
    Across,
    Arithmetic,
    Logical,
    /// By a register, or as a move of a bit field.
    Shift,
    LaneShift,
    /// It names a lane.
    Element,
    Access,
    Pair,
    Ordered,
    Branch,
    /// It has a rule of its own.
    Other,
}

macro_rules! instructions {
    ($($form:ident { $($variant:ident $name:literal $bits:literal,)* })*) => {
        /// An instruction that the processor has. The destination comes first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($($variant,)*)* }

        impl Op {
            /// Its mnemonic, its form and its fixed bits.
            pub fn row(self) -> (&'static str, Form, u32) {
                match self { $($(Op::$variant => ($name, Form::$form, $bits),)*)* }
            }
        }
    };
}

instructions! {
    Arithmetic {
        Add "add" 0, Adds "adds" 0x2000_0000, Sub "sub" 0x4000_0000, Subs "subs" 0x6000_0000,
        Cmn "cmn" 0x2000_0000, Cmp "cmp" 0x6000_0000, Neg "neg" 0x4000_0000,
    }
    Logical {
        And "and" 0, Orr "orr" 0x2000_0000, Eor "eor" 0x4000_0000, Tst "tst" 0x6000_0000,
        Bic "bic" 0x0020_0000, Orn "orn" 0x2020_0000, Eon "eon" 0x4020_0000, Mvn "mvn" 0x2020_0000,
    }
    Shift { Lsl "lsl" 0x1ac0_2000, Lsr "lsr" 0x1ac0_2400, Asr "asr" 0x1ac0_2800, Ror "ror" 0x1ac0_2c00, }
    Sized {
        Udiv "udiv" 0x1ac0_0800, Sdiv "sdiv" 0x1ac0_0c00, Adc "adc" 0x1a00_0000, Sbc "sbc" 0x5a00_0000,
        Mul "mul" 0x1b00_7c00, Madd "madd" 0x1b00_0000, Msub "msub" 0x1b00_8000,
        Smulh "smulh" 0x1b40_7c00, Umulh "umulh" 0x1bc0_7c00, Smull "smull" 0x1b20_7c00, Umull "umull" 0x1ba0_7c00,
        Clz "clz" 0x5ac0_1000, Rbit "rbit" 0x5ac0_0000, ReverseWord "rev" 0x5ac0_0800, Reverse "rev" 0x5ac0_0c00,
        Csel "csel" 0x1a80_0000,
    }
    Float {
        Fmul "fmul" 0x1e20_0800, Fdiv "fdiv" 0x1e20_1800, Fadd "fadd" 0x1e20_2800, Fsub "fsub" 0x1e20_3800,
        Fmov "fmov" 0x1e20_4000, Fabs "fabs" 0x1e20_c000, Fneg "fneg" 0x1e21_4000, Fsqrt "fsqrt" 0x1e21_c000,
        Fcsel "fcsel" 0x1e20_0c00,
    }
    Across {
        Scvtf "scvtf" 0x1e22_0000, Ucvtf "ucvtf" 0x1e23_0000, Fcvtzs "fcvtzs" 0x1e38_0000, Fcvtzu "fcvtzu" 0x1e39_0000,
        MoveToInt "fmov" 0x1e26_0000, MoveFromInt "fmov" 0x1e27_0000,
    }
    Lanes {
        AddLanes "add" 0x0e20_8400, SubLanes "sub" 0x2e20_8400, MulLanes "mul" 0x0e20_9c00, NegLanes "neg" 0x2e20_b800,
        Cmeq "cmeq" 0x2e20_8c00, Cmgt "cmgt" 0x0e20_3400, Ushl "ushl" 0x2e20_4400, Sshl "sshl" 0x0e20_4400,
        Sqadd "sqadd" 0x0e20_0c00, Uqadd "uqadd" 0x2e20_0c00, Sqsub "sqsub" 0x0e20_2c00, Uqsub "uqsub" 0x2e20_2c00,
        Smin "smin" 0x0e20_6c00, Umin "umin" 0x2e20_6c00, Smax "smax" 0x0e20_6400, Umax "umax" 0x2e20_6400,
        Zip1 "zip1" 0x0e00_3800, Zip2 "zip2" 0x0e00_7800, Uzp1 "uzp1" 0x0e00_1800, Uzp2 "uzp2" 0x0e00_5800,
        Trn1 "trn1" 0x0e00_2800, Trn2 "trn2" 0x0e00_6800, Rev64 "rev64" 0x0e20_0800, Addv "addv" 0x0e31_b800,
        Xtn "xtn" 0x0e21_2800, Sqxtn "sqxtn" 0x0e21_4800, Sqxtn2 "sqxtn2" 0x0e21_4800,
        Sqxtun "sqxtun" 0x2e21_2800, Sqxtun2 "sqxtun2" 0x2e21_2800, UmullLanes "umull" 0x2e20_c000,
    }
    FloatLanes {
        FaddLanes "fadd" 0x4e20_d400, FsubLanes "fsub" 0x4ea0_d400, FmulLanes "fmul" 0x6e20_dc00,
        FdivLanes "fdiv" 0x6e20_fc00, FsqrtLanes "fsqrt" 0x6ea1_f800,
        Fcmeq "fcmeq" 0x4e20_e400, Fcmge "fcmge" 0x6e20_e400, Fcmgt "fcmgt" 0x6ea0_e400,
        ScvtfLanes "scvtf" 0x4e21_d800, FcvtzsLanes "fcvtzs" 0x4ea1_b800,
    }
    LaneShift { Shl "shl" 0x4f00_5400, Ushr "ushr" 0x6f00_0400, Sshr "sshr" 0x4f00_0400, }
    Element { Dup "dup" 0x4e00_0400, DupInt "dup" 0x4e00_0c00, Ins "ins" 0x4e00_1c00, Umov "umov" 0x0e00_3c00, }
    Plain {
        AndBytes "and" 0x4e20_1c00, BicBytes "bic" 0x4e60_1c00, OrrBytes "orr" 0x4ea0_1c00, EorBytes "eor" 0x6e20_1c00,
        Bsl "bsl" 0x6e60_1c00, MvnBytes "mvn" 0x6e20_5800, Tbl "tbl" 0x4e00_0000, Clear "movi" 0x6f00_e400,
        Fcvtn "fcvtn" 0x0e61_6800, Fcvtl "fcvtl" 0x0e61_7800, Sxtl "sxtl" 0x0f20_a400,
        FromHalf "fcvt" 0x1ee2_4000, SingleToHalf "fcvt" 0x1e23_c000, DoubleToHalf "fcvt" 0x1e63_c000,
        ToDouble "fcvt" 0x1e22_c000, ToSingle "fcvt" 0x1e62_4000,
        Ret "ret" 0xd65f_03c0, Fence "dmb\tish" 0xd503_3bbf, Trap "brk\t#0x1" 0xd420_0020,
        DebugTrap "brk\t#0xf000" 0xd43e_0000, ThreadPointer "mrs" 0xd53b_d040, DarwinThreadPointer "mrs" 0xd53b_d060,
        CycleCounter "mrs" 0xd53b_e040,
    }
    Access { Load "ldr" 0x0040_0000, Store "str" 0, LoadSigned "ldrs" 0x0080_0000, }
    Pair { Ldp "ldp" 0x0040_0000, Stp "stp" 0, }
    Ordered {
        Ldar "ldar" 0x08df_fc00, Stlr "stlr" 0x089f_fc00, Ldaxr "ldaxr" 0x085f_fc00, Stlxr "stlxr" 0x0800_fc00,
        Ldaxp "ldaxp" 0x087f_8000, Stlxp "stlxp" 0x0820_8000,
    }
    Branch {
        B "b" 0x1400_0000, Bl "bl" 0x9400_0000, BranchIf "b." 0x5400_0000, Cbz "cbz" 0x3400_0000,
        Cbnz "cbnz" 0x3500_0000, Tbz "tbz" 0x3600_0000, Tbnz "tbnz" 0x3700_0000,
    }
    Other {
        Mov "mov" 0, Movk "movk" 0x7280_0000, Adrp "adrp" 0x9000_0000, Br "br" 0xd61f_0000, Blr "blr" 0xd63f_0000,
        Cset "cset" 0x1a9f_07e0, Csetm "csetm" 0x5a9f_03e0, Ubfx "ubfx" 0x5300_0000, SignExtend "sxt" 0x1300_0000,
        Fcmp "fcmp" 0x1e20_2000, FloatConstant "fmov" 0x1e20_1000, Ext "ext" 0x6e00_0000, Prefetch "prfm" 0xf980_0000,
        MarkThreadCall ".tlsdesccall" 0,
    }
}

/// The part of a vector register that an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Lanes of this type, in all 128 bits or in the lower 64.
    Whole(Ty),
    Half(Ty),
    Lane(Ty, u8),
    Scalar(Ty),
}

/// An instruction, or a short fixed sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Real(Op),
    /// With the views of its destination and of its other vector registers.
    Vector(Op, View, View),
    /// Its last operand is extended from a word, and then shifted by this much.
    Extended {
        op: Op,
        signed: bool,
        shift: u8,
    },
    /// Any integer.
    Constant,
    /// A register, an entry of the pool, and a register for its page.
    LoadConstant,
    /// Where a memory operand points.
    AddressOf,
    ThreadLocal(TlsModel),
    /// The old value, the address, the expected and the new value.
    CompareSwap,
    /// The old value, the address and the operand, which is added or else stored.
    Exchange {
        adds: bool,
    },
    SwapPair,
}

impl From<Op> for Instruction {
    fn from(op: Op) -> Self {
        Instruction::Real(op)
    }
}

/// Whether `add` can hold this: twelve bits, perhaps shifted by twelve.
pub fn is_addend(value: i64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// Whether a load or a store can hold an offset in units of its size.
pub fn is_scaled_offset(offset: i64, memory: Ty) -> bool {
    let size = i64::from(memory.bytes());
    offset % size == 0 && (0..4096).contains(&(offset / size))
}

/// Whether it can hold the offset at all.
pub fn reaches(offset: i64, memory: Ty) -> bool {
    is_scaled_offset(offset, memory) || (-256..256).contains(&offset)
}

/// The field of a logical instruction for a value that repeats one rotated run of ones.
pub fn bit_pattern(value: i64, ty: Ty) -> Option<u32> {
    let low = ty.unsigned(value);
    let bits = if ty == Ty::I64 { low } else { low | low << 32 };
    if bits == 0 || bits == u64::MAX {
        return None;
    }
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&period| bits.rotate_right(period) == bits)?;
    let (ones, start) = (bits.count_ones() * period / 64, (bits & !bits.rotate_left(1)).trailing_zeros());
    let size = !(2 * period - 1) & 0x3f | (ones - 1);
    let field = u32::from(period == 64) << 12 | ((period - start) % period) << 6 | size;
    (bits.rotate_right(start).trailing_ones() == ones).then_some(field)
}

/// The 16 bits and their place, if all the others are zero.
pub fn sole_halfword(bits: u64) -> Option<(u32, u32)> {
    let place = if bits == 0 { 0 } else { bits.trailing_zeros() / 16 };
    Some((u16::try_from(bits >> (16 * place)).ok()?.into(), place))
}

/// Whether one `mov` makes a value.
pub fn is_movable(value: i64, ty: Ty) -> bool {
    let is_halfword = |value| sole_halfword(ty.unsigned(value)).is_some();
    is_halfword(value) || is_halfword(!value) || bit_pattern(value, ty).is_some()
}

/// The eight bits with which `fmov` makes a float: a sign, three of exponent and four of fraction.
pub fn short_float(bits: i64, ty: Ty) -> Option<u32> {
    let value = if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
    let top = (value.to_bits() >> 48) as u32;
    let is_short = value.to_bits() << 16 == 0 && (0.125..=31.0).contains(&value.abs());
    is_short.then_some(top >> 8 & 0x80 | top & 0x7f)
}
