//! The x86 instructions, grouped by how their mnemonic shows the operand type.

use crate::lir::{TlsModel, Ty, X87};
use crate::mir::{Reg, opcodes};

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);

/// The names of the integer registers at 8, 16, 32 and 64 bits.
pub const INT_NAMES: [[&str; 16]; 4] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    [
        "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d",
        "r15d",
    ],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
];

/// The name of the part of an integer register that holds a type.
pub fn int_name(reg: Reg, ty: Ty) -> &'static str {
    let [bytes, words, longs, quads] = &INT_NAMES;
    let names = match ty {
        Ty::I8 => bytes,
        Ty::I16 => words,
        Ty::I32 | Ty::F32 => longs,
        Ty::I64 | Ty::F64 => quads,
        Ty::V128 | Ty::V256 => unreachable!("no integer register holds a vector"),
    };
    names[reg.index()]
}

/// The names of the second bytes of the first four registers.
pub const HIGH_BYTE_NAMES: [&str; 4] = ["ah", "ch", "dh", "bh"];

opcodes! {
    /// Ends in `b`, `w`, `l` or `q`, after the condition if it has one.
    Int {
        Mov Movabs Lea Add Adc Sub Sbb And Or Xor Neg Not Inc Dec Imul Mul Div Idiv Shl Shr Sar Ror Rol Cmp Test
        Bsr Bsf Bswap Cmov Xchg Shld Shrd Cvtsi2ss Cvtsi2sd Cvttss2si Cvttsd2si
        Xadd Cmpxchg Push Pop Ret Andn Shlx Shrx Sarx Rorx
    }
}

opcodes! {
    /// Ends in `ss` or `sd`, or when packed in `ps` or `pd`.
    Float { Mov Add Sub Mul Div Sqrt Min Max And Xor Ucomi Cmpeq Cmplt Cmple Cmpunord Unpckl Unpckh Movmsk }
}

opcodes! {
    /// Ends in `b`, `w`, `d` or `q` for the lane.
    Lanes { Padd Psub Pmull Padds Paddus Psubs Psubus Pminu Pmaxu Pmins Pmaxs Pcmpeq Pcmpgt Psll Psrl Psra }
}

opcodes! {
    /// Takes no suffix, other than a condition.
    Plain {
        Set Cltd Cqto Mfence Prefetcht0 Ud2 Int3 Rdtsc Movd Movq Movups Movaps Cvtss2sd Cvtsd2ss
        Cvtdq2ps Cvtdq2pd Cvttps2dq Cvttpd2dq Cvtps2pd Cvtpd2ps Pand Pandn Por Pxor Pmuludq Pmovmskb Psrldq
        Punpcklbw Punpcklwd Punpckldq Punpcklqdq Punpckhbw Punpckhwd Punpckhdq Punpckhqdq Packsswb Packssdw Packuswb
        Pshufd Pshuflw Pshufhw Shufps Pextrw Pinsrw Vinsertf128 Vextractf128 Vzeroupper
        Cmpxchg8b = "lock\n\tcmpxchg8b" Fucompi = "fucompi\t%st(1), %st" DropTop = "fstp\t%st(0)"
    }
}

/// An opcode. Its operands are in AT&T order, with the destination last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Int(Int),
    /// With the `lock` prefix.
    Locked(Int),
    Scalar(Float),
    Packed(Float),
    Lanes(Lanes),
    Plain(Plain),
    /// From the given type to the instruction's.
    ZeroExtend(Ty),
    SignExtend(Ty),
    X87(X87),
    JumpIndirect,
    /// Under the condition, if there is one.
    Jump,
    Call,
    // The rest stand for other instructions, and are expanded.
    /// Zeroes its one operand. For an integer register this changes the flags.
    Clear,
    /// Sets every bit of a vector register.
    Fill,
    /// A float move that a short branch skips unless the flags hold.
    MoveIf,
    /// What i386's addresses are relative to: the global offset table, or on Darwin the instruction itself.
    Anchor,
    ThreadPointer,
    /// The address of a thread-local symbol, which comes as a memory operand.
    ThreadLocal(TlsModel),
}

/// What becomes of an SSE instruction under AVX, where mixing the two forms would be slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VexForm {
    SameOperands,
    /// The last operand is read as well as written, and so is named twice.
    RepeatsLast,
}

impl Instruction {
    /// `None` if this is no SSE instruction.
    pub fn vex_form(self) -> Option<VexForm> {
        use Plain::*;
        let reads_last = match self {
            Instruction::Int(Int::Cvtsi2ss | Int::Cvtsi2sd) | Instruction::Lanes(_) => true,
            Instruction::Int(Int::Cvttss2si | Int::Cvttsd2si) => false,
            Instruction::Scalar(op) => !matches!(op, Float::Mov | Float::Ucomi),
            Instruction::Packed(op) => !matches!(op, Float::Mov | Float::Sqrt | Float::Movmsk),
            Instruction::Plain(op) => match op {
                Movd | Movq | Movups | Movaps | Cvtdq2ps | Cvtdq2pd | Cvttps2dq | Cvttpd2dq | Cvtps2pd | Cvtpd2ps
                | Pmovmskb | Pshufd | Pshuflw | Pshufhw | Pextrw => false,
                Cvtss2sd | Cvtsd2ss | Pand | Pandn | Por | Pxor | Pmuludq | Psrldq | Punpcklbw | Punpcklwd
                | Punpckldq | Punpcklqdq | Punpckhbw | Punpckhwd | Punpckhdq | Punpckhqdq | Packsswb | Packssdw
                | Packuswb | Shufps | Pinsrw => true,
                Set | Cltd | Cqto | Mfence | Prefetcht0 | Ud2 | Int3 | Rdtsc | Cmpxchg8b | Fucompi | DropTop
                | Vinsertf128 | Vextractf128 | Vzeroupper => return None,
            },
            _ => return None,
        };
        Some(if reads_last { VexForm::RepeatsLast } else { VexForm::SameOperands })
    }
}

impl From<Int> for Instruction {
    fn from(op: Int) -> Self {
        Instruction::Int(op)
    }
}

impl From<Plain> for Instruction {
    fn from(op: Plain) -> Self {
        Instruction::Plain(op)
    }
}

impl From<Lanes> for Instruction {
    fn from(op: Lanes) -> Self {
        Instruction::Lanes(op)
    }
}
