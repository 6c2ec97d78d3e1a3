//! Real instructions, and their spelling in unified syntax.

use super::inst::{Access, Core, INT_NAMES, Number, Step, Vfp};
use crate::assembler::{self, Chunk, Expr, Text};
use crate::conditions::{condition, shift_kind};
use crate::lir::Ty;
use crate::mir::{Flags, Reg, RegSet, Shift};

/// An instruction that the processor has. The destination comes first.
pub struct Line<'a> {
    pub op: Op,
    pub flags: Option<Flags>,
    pub args: &'a [Arg<'a>],
}

/// Its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Core(Core),
    Vfp(Vfp, Ty),
    Access(Access),
    /// A register, a base and a step.
    Indexed(Access, Step),
    /// A base and a list. It may skip the first word, and it may advance the base.
    Multiple {
        op: Access,
        skips: bool,
        advances: bool,
    },
    Push,
    Pop,
    PushFloats,
    PopFloats,
    /// To the first type from the second.
    Convert(Number, Number),
    CompareFloats(Ty),
    ReadFloatFlags,
    LoadExclusive(Ty),
    StoreExclusive(Ty),
    ClearExclusive,
    Barrier,
    /// ARMv6's, which wants zero in `r12`.
    OldBarrier,
    ReadThreadPointer,
}

impl From<Core> for Op {
    fn from(op: Core) -> Op {
        Op::Core(op)
    }
}

/// An operand.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    Reg(Reg),
    Single(u32),
    Double(u32),
    Imm(i64),
    /// Of the operand before it, by the one after it.
    Shift(Shift),
    Mem(Memory),
    Place(Expr<'a>),
    List(RegSet),
    /// So many registers from `d8` on.
    SavedFloats(u32),
}

/// `base + (index << shift)`, or `base + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: Reg,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i64,
}

impl Memory {
    pub fn at(base: Reg, offset: i64) -> Memory {
        Memory { base, index: None, shift: 0, offset }
    }
}

fn name(reg: Reg) -> &'static str {
    INT_NAMES[reg.index()]
}

fn number_suffix(number: Number) -> &'static str {
    match number {
        Number::Signed => ".s32",
        Number::Unsigned => ".u32",
        Number::Float(Ty::F64) => ".f64",
        Number::Float(_) => ".f32",
    }
}

fn size_suffix(ty: Ty) -> &'static str {
    match ty {
        Ty::I8 => "b",
        Ty::I16 => "h",
        Ty::I64 => "d",
        _ => "",
    }
}

impl Arg<'_> {
    /// A register that holds this type.
    pub fn register(reg: Reg, ty: Ty) -> Self {
        match (reg.is_float(), ty) {
            (false, _) => Arg::Reg(reg),
            (true, Ty::F64) => Arg::Double(reg.number()),
            (true, _) => Arg::Single(2 * reg.number()),
        }
    }

    pub fn print(&self, text: &mut Text) {
        let mut numbered = |letter, number: i64| {
            text.character(letter);
            text.number(number);
        };
        match *self {
            Arg::Single(number) => numbered('s', number.into()),
            Arg::Double(number) => numbered('d', number.into()),
            Arg::Imm(value) => numbered('#', value),
            Arg::Reg(reg) => text.push(name(reg)),
            Arg::Shift(shift) => text.push(shift_kind(shift).0),
            Arg::Mem(Memory { base, index, shift, offset }) => {
                text.character('[');
                text.push(name(base));
                match index {
                    Some(index) if shift > 0 => write!(text, ", {}, lsl #{shift}", name(index)),
                    Some(index) => write!(text, ", {}", name(index)),
                    None if offset != 0 => write!(text, ", #{offset}"),
                    None => {}
                }
                text.character(']');
            }
            Arg::Place(place) => text.expr(&place),
            Arg::List(regs) => write!(text, "{{{}}}", regs.iter().map(name).collect::<Vec<_>>().join(", ")),
            Arg::SavedFloats(1) => text.push("{d8}"),
            Arg::SavedFloats(count) => write!(text, "{{d8-d{}}}", 7 + count),
        }
    }
}

impl assembler::Line for Line<'_> {
    fn print(&self, text: &mut Text) {
        // The condition comes between the first two.
        let [stem, size, suffix, second_suffix] = match self.op {
            Op::Core(op) => [op.spelling(), "", "", ""],
            Op::Vfp(op, ty) => [op.spelling(), "", number_suffix(Number::Float(ty)), ""],
            Op::Access(op) | Op::Indexed(op, _) => [op.spelling(), "", "", ""],
            Op::Multiple { op, skips, .. } => {
                [if op == Access::Ldr { "ldm" } else { "stm" }, if skips { "ib" } else { "" }, "", ""]
            }
            Op::Push => ["push", "", "", ""],
            Op::Pop => ["pop", "", "", ""],
            Op::PushFloats => ["vpush", "", "", ""],
            Op::PopFloats => ["vpop", "", "", ""],
            Op::Convert(to, from) => ["vcvt", "", number_suffix(to), number_suffix(from)],
            Op::CompareFloats(ty) => ["vcmp", "", number_suffix(Number::Float(ty)), ""],
            Op::LoadExclusive(ty) => ["ldrex", size_suffix(ty), "", ""],
            Op::StoreExclusive(ty) => ["strex", size_suffix(ty), "", ""],
            Op::ReadFloatFlags => return text.push("vmrs\tAPSR_nzcv, fpscr"),
            Op::ClearExclusive => return text.push("clrex"),
            Op::Barrier => return text.push("dmb\tish"),
            Op::OldBarrier => return text.push("mcr\tp15, #0, r12, c7, c10, #5"),
            Op::ReadThreadPointer => {
                text.push("mrc\tp15, #0, ");
                self.args[0].print(text);
                return text.push(", c13, c0, #3");
            }
        };
        text.lower_case(stem);
        for part in [size, self.flags.map_or("", |flags| condition(flags).0), suffix, second_suffix, "\t"] {
            text.push(part);
        }
        // What comes before each operand, and after the last.
        let punctuation = match self.op {
            Op::Indexed(_, Step::Before) => ["", ", [", ", ", "]!"],
            Op::Indexed(_, Step::After) => ["", ", [", "], ", ""],
            Op::Indexed(_, Step::BackAfter) => ["", ", [", "], -", ""],
            Op::Multiple { advances: true, .. } => ["", "!, ", "", ""],
            _ => ["", ", ", ", ", ""],
        };
        for (place, arg) in self.args.iter().enumerate() {
            let is_amount = place > 0 && matches!(self.args[place - 1], Arg::Shift(_));
            text.push(if is_amount { " " } else { punctuation[place.min(2)] });
            arg.print(text);
        }
        text.push(punctuation[3]);
    }

    fn encode(&self, chunk: &mut Chunk) {
        super::encode::encode(self, chunk);
    }
}
