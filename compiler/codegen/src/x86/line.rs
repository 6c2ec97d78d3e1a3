//! Real instructions, and their spelling in AT&T syntax.

use super::inst::{Instruction, VexForm, int_name};
use crate::assembler::{self, Chunk, Expr, Text};
use crate::lir::{Ty, X87};
use crate::mir::{Flags, Reg};
use crate::target::Target;

/// An instruction that the processor has. Its operands are in AT&T order, with the destination last.
pub struct Line<'a> {
    pub op: Instruction,
    pub ty: Ty,
    pub flags: Option<Flags>,
    pub args: &'a [Arg<'a>],
}

/// An operand.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    Reg(Reg, Ty),
    Imm(Expr<'a>),
    Mem(Memory<'a>),
    /// Memory whose index is a vector register of this type.
    Gather(Memory<'a>, Ty),
    /// Where a jump or a call goes.
    Target(Expr<'a>),
}

/// What the displacement of an address is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Zero,
    Reg(Reg),
    /// The address of the next instruction.
    Next,
    /// The segment of the thread's control block.
    Thread,
}

/// `origin + (index << shift) + displacement`.
#[derive(Clone, Copy, Debug)]
pub struct Memory<'a> {
    pub origin: Origin,
    pub index: Option<Reg>,
    pub shift: u8,
    pub displacement: Expr<'a>,
}

impl<'a> Memory<'a> {
    pub fn new(origin: Origin, displacement: Expr<'a>) -> Self {
        Memory { origin, index: None, shift: 0, displacement }
    }

    pub fn at(base: Reg, offset: i64) -> Self {
        Memory::new(Origin::Reg(base), Expr::number(offset))
    }

    fn print(&self, text: &mut Text, index_type: Ty) {
        let (word, has_registers) = (text.target.word(), matches!(self.origin, Origin::Reg(_)) || self.index.is_some());
        if self.origin == Origin::Thread {
            text.push(if word == Ty::I64 { "%fs:" } else { "%gs:" });
        }
        if !has_registers || self.displacement != Expr::number(0) {
            text.expr(&self.displacement);
        }
        if self.origin == Origin::Next {
            text.push("(%rip)");
        }
        if !has_registers {
            return;
        }
        text.character('(');
        if let Origin::Reg(base) = self.origin {
            Arg::Reg(base, word).print(text);
        }
        if let Some(index) = self.index {
            text.character(',');
            Arg::Reg(index, index_type).print(text);
            text.push(["", ",2", ",4", ",8"][usize::from(self.shift)]);
        }
        text.character(')');
    }
}

impl Arg<'_> {
    pub fn number(value: i64) -> Self {
        Arg::Imm(Expr::number(value))
    }

    pub fn print(&self, text: &mut Text) {
        match self {
            Arg::Reg(reg, ty) => {
                text.character('%');
                print_register(text, *reg, *ty);
            }
            Arg::Imm(value) => {
                text.character('$');
                text.expr(value);
            }
            Arg::Mem(memory) => memory.print(text, text.target.word()),
            Arg::Gather(memory, ty) => memory.print(text, *ty),
            Arg::Target(target) => text.expr(target),
        }
    }
}

/// The bare name of the part of a register that holds a type.
#[inline]
pub fn print_register(text: &mut Text, reg: Reg, ty: Ty) {
    if reg.is_float() {
        text.push(if ty == Ty::V256 { "ymm" } else { "xmm" });
        text.number(reg.number().into());
    } else {
        text.push(int_name(reg, ty));
    }
}

/// The name and the number of a condition. The two that take more than one test stand for their first.
pub fn condition(flags: Flags) -> (&'static str, u8) {
    match flags {
        Flags::Overflow => ("o", 0),
        Flags::NoOverflow => ("no", 1),
        Flags::Below => ("b", 2),
        Flags::AboveEqual => ("ae", 3),
        Flags::Equal | Flags::OrderedEqual => ("e", 4),
        Flags::NotEqual | Flags::UnorderedOrNotEqual => ("ne", 5),
        Flags::BelowEqual => ("be", 6),
        Flags::Above => ("a", 7),
        Flags::Negative => ("s", 8),
        Flags::NotNegative => ("ns", 9),
        Flags::Unordered => ("p", 10),
        Flags::Ordered => ("np", 11),
        Flags::Less => ("l", 12),
        Flags::GreaterEqual => ("ge", 13),
        Flags::LessEqual => ("le", 14),
        Flags::Greater => ("g", 15),
    }
}

fn size_suffix(ty: Ty) -> char {
    match ty {
        Ty::I8 => 'b',
        Ty::I16 => 'w',
        Ty::I32 | Ty::F32 => 'l',
        Ty::I64 | Ty::F64 => 'q',
        Ty::V128 | Ty::V256 => unreachable!("no integer instruction takes a vector"),
    }
}

/// The mnemonic of an x87 instruction, its opcode, and its second byte or the number that extends the opcode.
pub fn x87_form(op: X87) -> (&'static str, u8, u8) {
    match op {
        X87::Push(None) => ("fldt", 0xdb, 5),
        X87::Push(Some(Ty::F32)) => ("flds", 0xd9, 0),
        X87::Push(Some(Ty::F64)) => ("fldl", 0xdd, 0),
        X87::Push(Some(Ty::I32)) => ("fildl", 0xdb, 0),
        X87::Push(Some(Ty::I64)) => ("fildll", 0xdf, 5),
        X87::Pop(None) => ("fstpt", 0xdb, 7),
        X87::Pop(Some(Ty::F32)) => ("fstps", 0xd9, 3),
        X87::Pop(Some(Ty::F64)) => ("fstpl", 0xdd, 3),
        X87::Pop(Some(Ty::I32)) => ("fistpl", 0xdb, 3),
        X87::Pop(Some(Ty::I64)) => ("fistpll", 0xdf, 7),
        X87::Add => ("faddp\t%st, %st(1)", 0xde, 0xc1),
        X87::Sub => ("fsubp\t%st, %st(1)", 0xde, 0xe1),
        X87::Mul => ("fmulp\t%st, %st(1)", 0xde, 0xc9),
        X87::Div => ("fdivp\t%st, %st(1)", 0xde, 0xf1),
        X87::Sqrt => ("fsqrt", 0xd9, 0xfa),
        X87::SaveControl => ("fnstcw", 0xd9, 7),
        X87::LoadControl => ("fldcw", 0xd9, 5),
        X87::Push(_) | X87::Pop(_) | X87::Compare(_) => unreachable!("the x87 has no instruction for {op:?}"),
    }
}

impl Line<'_> {
    /// The form that it takes in a function with AVX, if that is another.
    #[inline]
    pub fn vex_form(&self, target: &Target) -> Option<VexForm> {
        if target.features.has_wide_vectors { self.op.vex_form() } else { None }
    }

    fn print_mnemonic(&self, text: &mut Text) {
        let (op, ty, tested) = (self.op, self.ty, self.flags.map_or("", |flags| condition(flags).0));
        match op {
            Instruction::Int(name) | Instruction::Locked(name) => {
                text.push(if op == Instruction::Locked(name) { "lock\n\t" } else { "" });
                text.lower_case(name.spelling());
                text.push(tested);
                text.character(size_suffix(ty));
            }
            Instruction::Scalar(name) | Instruction::Packed(name) => {
                text.lower_case(name.spelling());
                text.character(if op == Instruction::Scalar(name) { 's' } else { 'p' });
                text.character(if ty.bytes() == 4 { 's' } else { 'd' });
            }
            Instruction::Lanes(name) => {
                text.lower_case(name.spelling());
                text.character(if ty.bytes() == 4 { 'd' } else { size_suffix(ty) });
            }
            Instruction::Plain(name) => {
                text.lower_case(name.spelling());
                text.push(tested);
            }
            Instruction::ZeroExtend(from) | Instruction::SignExtend(from) => {
                text.push(if op == Instruction::ZeroExtend(from) { "movz" } else { "movs" });
                text.character(size_suffix(from));
                text.character(size_suffix(ty));
            }
            Instruction::X87(op) => text.push(x87_form(op).0),
            Instruction::JumpIndirect => write!(text, "jmp{}", size_suffix(ty)),
            Instruction::Jump => {
                text.character('j');
                text.push(if tested.is_empty() { "mp" } else { tested });
            }
            Instruction::Call => text.push("call"),
            _ => unreachable!("{op:?} is expanded before it is printed"),
        }
    }
}

impl assembler::Line for Line<'_> {
    fn print(&self, text: &mut Text) {
        let form = self.vex_form(text.target);
        if form.is_some() {
            text.character('v');
        }
        self.print_mnemonic(text);
        let is_transfer = matches!(self.op, Instruction::JumpIndirect | Instruction::Jump | Instruction::Call);
        let mut separator = if is_transfer && !matches!(self.args, [Arg::Target(_)]) { "\t*" } else { "\t" };
        for arg in self.args {
            text.push(std::mem::replace(&mut separator, ", "));
            arg.print(text);
        }
        if form == Some(VexForm::RepeatsLast) {
            text.push(", ");
            self.args[self.args.len() - 1].print(text);
        }
    }

    fn encode(&self, chunk: &mut Chunk) {
        super::encode::encode(self, chunk);
    }
}
