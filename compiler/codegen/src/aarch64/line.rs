//! Real instructions, and their spelling.

use super::inst::{Form, Op, SP, View, is_scaled_offset};
use crate::assembler::{self, Chunk, Expr, Text};
use crate::conditions::{condition, shift_kind};
use crate::lir::Ty;
use crate::mir::{Flags, Reg, Shift};

/// An instruction whose operands are all known. The type is that of what it accesses or extends.
pub struct Line<'a> {
    pub op: Op,
    pub ty: Ty,
    pub args: &'a [Arg<'a>],
}

/// An operand.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    Reg(Reg, Ty),
    Zero(Ty),
    Vector(Reg, View),
    Imm(i64),
    /// These two apply to the operand before them.
    Shift(Shift, u32),
    Extend {
        signed: bool,
        shift: u8,
    },
    Cond(Flags),
    Mem(Reg, Offset<'a>),
    Place(Expr<'a>),
}

/// What is added to the base of an address.
#[derive(Clone, Copy, Debug)]
pub enum Offset<'a> {
    Number(i64),
    /// The base keeps the sum, and the access is at the new place or else at the old.
    Before(i64),
    After(i64),
    Index(Reg, u8),
    /// The place of a symbol in its page.
    Low(Expr<'a>),
}

fn lane_letter(ty: Ty) -> char {
    char::from(b"bhsdq"[ty.bytes().ilog2() as usize])
}

impl Arg<'_> {
    pub fn word(reg: Reg) -> Self {
        Arg::Reg(reg, Ty::I64)
    }

    pub fn at(base: Reg, offset: i64) -> Self {
        Arg::Mem(base, Offset::Number(offset))
    }

    pub fn print(&self, text: &mut Text) {
        match *self {
            Arg::Reg(SP, ty) => text.push(if ty == Ty::I64 { "sp" } else { "wsp" }),
            Arg::Reg(reg, ty) | Arg::Vector(reg, View::Scalar(ty)) => {
                let width = if ty.bytes() == 8 { 'x' } else { 'w' };
                text.character(if reg.is_float() { lane_letter(ty) } else { width });
                text.number(reg.number().into());
            }
            Arg::Zero(ty) => text.push(if ty.bytes() == 8 { "xzr" } else { "wzr" }),
            Arg::Vector(reg, View::Whole(ty)) => {
                write!(text, "v{}.{}{}", reg.number(), 16 / ty.bytes(), lane_letter(ty))
            }
            Arg::Vector(reg, View::Half(ty)) => write!(text, "v{}.{}{}", reg.number(), 8 / ty.bytes(), lane_letter(ty)),
            Arg::Vector(reg, View::Lane(ty, lane)) => write!(text, "v{}.{}[{lane}]", reg.number(), lane_letter(ty)),
            Arg::Imm(value) => {
                text.character('#');
                text.number(value);
            }
            Arg::Shift(shift, amount) => write!(text, "{} #{amount}", shift_kind(shift).0),
            Arg::Extend { signed, shift } => write!(text, "{}xtw #{shift}", if signed { 's' } else { 'u' }),
            Arg::Cond(flags) => text.push(condition(flags).0),
            Arg::Place(place) => text.expr(&place),
            Arg::Mem(base, offset) => {
                text.character('[');
                Arg::word(base).print(text);
                offset.print(text);
            }
        }
    }
}

impl Offset<'_> {
    /// Prints the rest of an address, after its base.
    fn print(self, text: &mut Text) {
        match self {
            Offset::Number(0) => {}
            Offset::Number(offset) => {
                text.push(", #");
                text.number(offset);
            }
            Offset::Before(offset) => return write!(text, ", #{offset}]!"),
            Offset::After(offset) => return write!(text, "], #{offset}"),
            Offset::Index(index, 0) => write!(text, ", x{}", index.number()),
            Offset::Index(index, shift) => write!(text, ", x{}, lsl #{shift}", index.number()),
            Offset::Low(place) => {
                text.push(", ");
                text.expr(&place);
            }
        }
        text.character(']');
    }
}

impl Line<'_> {
    fn mnemonic(&self, text: &mut Text) {
        let (name, form, _) = self.op.row();
        match *self.args {
            [_, Arg::Mem(_, Offset::Number(offset))] if form == Form::Access && !is_scaled_offset(offset, self.ty) => {
                write!(text, "{}u{}", &name[..2], &name[2..]);
            }
            _ => text.push(name),
        }
        let is_float = matches!(self.args.first(), Some(Arg::Reg(reg, _)) if reg.is_float());
        let names_size = matches!(form, Form::Access | Form::Ordered) && !is_float || self.op == Op::SignExtend;
        match self.ty {
            Ty::I8 if names_size => text.character('b'),
            Ty::I16 if names_size => text.character('h'),
            Ty::I32 if matches!(self.op, Op::LoadSigned | Op::SignExtend) => text.character('w'),
            _ => {}
        }
    }
}

impl assembler::Line for Line<'_> {
    fn print(&self, text: &mut Text) {
        self.mnemonic(text);
        let mut args = self.args;
        if self.op == Op::BranchIf {
            args[0].print(text);
            args = &args[1..];
        }
        for (place, arg) in args.iter().enumerate() {
            text.push(if place == 0 { "\t" } else { ", " });
            match (self.op, place, *arg) {
                (Op::Tbl, 1, Arg::Vector(table, _)) => write!(text, "{{ v{}.16b }}", table.number()),
                (Op::FloatConstant, 1, Arg::Imm(bits)) if self.ty == Ty::F32 => {
                    write!(text, "#{:.8}", f32::from_bits(bits as u32));
                }
                (Op::FloatConstant, 1, Arg::Imm(bits)) => write!(text, "#{:.8}", f64::from_bits(bits as u64)),
                (Op::Fcmp, 1, Arg::Imm(_)) => text.push("#0.0"),
                (Op::Prefetch, ..) => {
                    text.push("pldl1keep, ");
                    arg.print(text);
                }
                _ => arg.print(text),
            }
        }
        text.push(match self.op {
            Op::ThreadPointer => ", TPIDR_EL0",
            Op::DarwinThreadPointer => ", TPIDRRO_EL0",
            Op::CycleCounter => ", CNTVCT_EL0",
            Op::Clear => ", #0",
            _ => "",
        });
    }

    fn encode(&self, chunk: &mut Chunk) {
        super::encode::encode(self, chunk);
    }
}
