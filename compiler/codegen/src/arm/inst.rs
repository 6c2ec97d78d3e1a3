//! The ARM instructions that the selector uses, and which constants they can hold.

use crate::lir::{TlsModel, Ty};
use crate::mir::{Reg, opcodes};

pub const R0: Reg = Reg(0);
pub const IP: Reg = Reg(12);
pub const SP: Reg = Reg(13);
pub const LR: Reg = Reg(14);
pub const PC: Reg = Reg(15);

pub const INT_NAMES: [&str; 16] =
    ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"];

opcodes! {
    /// Followed by its condition and its operands.
    Core {
        Mov Mvn Add Sub Rsb And Bic Orr Eor Lsl Lsr Asr Ror Mul Mla Mls Umull Clz Rbit Rev Sxtb Sxth Uxtb Uxth
        Sxtab Sxtah Uxtab Uxtah Adds Adc Subs Sbc Smull Ubfx Cmp Cmn Tst Bx Bkpt Vmov B Bl Blx Movw Movt Udf
    }
}

opcodes! {
    /// Followed by its condition, then `.f32` or `.f64`.
    Vfp { Vmov Vadd Vsub Vmul Vdiv Vneg Vabs Vsqrt }
}

opcodes! {
    /// A register, then an address.
    Access { Ldr Ldrb Ldrh Ldrsb Ldrsh Vldr Str Strb Strh Vstr Pld }
}

impl Access {
    /// The load and the store for a type.
    pub fn pair(memory: Ty) -> (Access, Access) {
        match memory {
            Ty::I8 => (Access::Ldrb, Access::Strb),
            Ty::I16 => (Access::Ldrh, Access::Strh),
            Ty::I32 => (Access::Ldr, Access::Str),
            Ty::F32 | Ty::F64 => (Access::Vldr, Access::Vstr),
            Ty::I64 | Ty::V128 | Ty::V256 => unreachable!("no ARM register holds {memory:?}"),
        }
    }

    /// The bits of an offset that the instruction can hold, in either direction.
    pub fn reach(self) -> u64 {
        match self {
            Access::Ldr | Access::Ldrb | Access::Str | Access::Strb | Access::Pld => 0xfff,
            Access::Vldr | Access::Vstr => 0x3fc,
            _ => 0xff,
        }
    }

    pub fn reaches(self, offset: i64) -> bool {
        offset.unsigned_abs() & !self.reach() == 0
    }
}

/// When and how an indexed access moves its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Before,
    After,
    BackAfter,
}

/// A type in the suffix of a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    Float(Ty),
}

/// An instruction, or a short fixed sequence. The destination comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Core(Core),
    Vfp(Vfp),
    Access(Access),
    /// A load or a store of an aligned word, which may be merged with its neighbours.
    Word(Access),
    /// A base, the offset 0 or 4, and the registers to load or store, in ascending order.
    Multiple(Access),
    /// A register, a base, and a step that is added to the base.
    Indexed(Access, Step),
    /// To the first type from the second, within the VFP registers.
    Convert(Number, Number),
    /// Compares floats and brings the result to the flags.
    FloatCompare,
    /// Writes or reads the upper `float` of a `d` register.
    ToUpperHalf,
    FromUpperHalf,
    /// Any immediate, of any type.
    Constant,
    /// Where a memory operand points.
    AddressOf,
    ThreadPointer,
    /// A variable's offset from the thread pointer or, for the dynamic model, a call that finds its address.
    ThreadLocal(TlsModel),
    /// Two pointers, which it advances, a number of words, and registers to move them through.
    CopyWords,
    /// The old value, the address, the expected and the new value.
    CompareSwap,
    SwapPair,
    /// Loads `r0` and `r1` at once from the address in `r0`.
    LoadPair,
    Barrier,
    Trap,
    JumpTable(u32),
}

impl From<Core> for Instruction {
    fn from(op: Core) -> Self {
        Instruction::Core(op)
    }
}

/// Whether a data-processing instruction can hold this: eight bits, rotated by an even count.
pub fn is_immediate(value: i64) -> bool {
    (0..16).any(|half| (value as u32).rotate_left(2 * half) < 256)
}

/// Immediates that add up to a value, lowest first.
pub fn immediates(mut value: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let chunk = (value != 0).then(|| value & 0xff << (value.trailing_zeros() & !1))?;
        value -= chunk;
        Some(chunk)
    })
}
