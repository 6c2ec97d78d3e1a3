//! Turns an allocated function into real instructions.

use smallvec::SmallVec;

use super::asm;
use super::frame::AArch64Frame;
use super::inst::{FP, Form, IP0, Instruction, Op, SP, View, reaches};
use super::line::{Arg, Line, Offset};
use crate::assembler::{Expr, Label};
use crate::emit::Writer;
use crate::error::{Result, unsupported};
use crate::frame::Places;
use crate::lir::{AsmPiece, Block, Sym, Ty};
use crate::mir::{Address, Base, Exit, Flags, Function, Inst, Opcode, Operand, RegSet};

/// No machine instruction or pair of jumps becomes more than this, but for a frame's set-up and inline assembly.
const MOST_BYTES: usize = 64;
/// How far `tbz` reaches, and how far the other conditional jumps do.
const BIT_TEST_REACH: usize = 1 << 15;
const CONDITIONAL_REACH: usize = 1 << 20;

/// The state of expanding one function.
pub struct Expander<'a, 'w> {
    pub function: &'a Function<Instruction>,
    pub w: &'a mut Writer<'w>,
    pub frame: &'a AArch64Frame,
    /// `x16` has been overwritten between two instructions, to reach far into the frame.
    pub has_used_scratch: bool,
    /// The most bytes that the function can take.
    size_bound: usize,
    /// The last instruction of the current block, if the block's jump does its test.
    fused_test: Option<&'a Inst<Instruction>>,
}

pub fn expand(function: &Function<Instruction>, written: RegSet, w: &mut Writer) -> Result<Places> {
    let (frame, size_bound) = (AArch64Frame::new(&function.tables, written, w)?, size_bound(function));
    let mut expander = Expander { function, w, frame: &frame, has_used_scratch: false, size_bound, fused_test: None };
    expander.prologue();
    crate::expand::body(function, &mut expander)?;
    if expander.has_used_scratch && function.tables.passes_in_scratch {
        return unsupported("an operand of inline assembly in x16, in a frame this large,");
    }
    w.end_with_tables(function, false);
    Ok(frame.places)
}

fn size_bound(function: &Function<Instruction>) -> usize {
    let mut bytes = MOST_BYTES * (function.insts.len() + function.blocks.len());
    for piece in function.tables.asms.iter().flat_map(|asm| &asm.template) {
        if let AsmPiece::Text(text) = piece {
            // A directive can take any amount of room.
            let has_directive = text.split_whitespace().any(|token| token.starts_with('.'));
            bytes += if has_directive { CONDITIONAL_REACH } else { 4 * text.split(['\n', ';']).count() };
        }
    }
    bytes
}

impl<'a> Expander<'a, '_> {
    /// An instruction that accesses or extends this type.
    pub fn sized(&mut self, op: Op, ty: Ty, args: &[Arg]) {
        self.w.instruction(&Line { op, ty, args });
    }

    pub fn line(&mut self, op: Op, args: &[Arg]) {
        self.sized(op, Ty::I64, args);
    }

    pub fn jump_if(&mut self, flags: Flags, to: Label) {
        self.line(Op::BranchIf, &[Arg::Cond(flags), Arg::Place(Expr::of(to))]);
    }

    pub fn symbol(&self, symbol: Sym) -> Expr<'a> {
        Expr::of(&*self.function.tables.symbols[symbol.index()].name)
    }

    pub fn arg(&self, operand: Operand) -> Arg<'a> {
        match operand {
            Operand::Reg { reg, ty, .. } => Arg::Reg(reg, ty),
            Operand::Imm(value) => Arg::Imm(value),
            Operand::Mem(Address { base: Base::Reg(base), index: None, offset, .. }) => Arg::at(base, offset.into()),
            Operand::Mem(Address { base: Base::Reg(base), index: Some(index), shift, .. }) => {
                Arg::Mem(base, Offset::Index(index, shift))
            }
            Operand::Symbol(symbol, offset) => Arg::Place(self.symbol(symbol).plus(offset.into())),
            Operand::Block(block) => Arg::Place(Expr::of(self.w.block(block))),
            Operand::Mem(_) | Operand::Shift(_) | Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_) => {
                unreachable!("{operand:?} has no spelling")
            }
        }
    }

    /// A load or a store. An offset into the frame that it cannot hold is put in `x16` first.
    fn access(&mut self, op: Op, memory: Ty, moved: Operand, place: Operand) {
        let place = match place {
            Operand::Mem(Address { base: Base::Stack(area), offset, .. }) => {
                let (base, offset) = self.frame.places.locate(area, offset.into());
                if reaches(offset, memory) {
                    Arg::at(base, offset)
                } else {
                    self.has_used_scratch = true;
                    self.constant(IP0, Ty::I64, offset);
                    Arg::Mem(base, Offset::Index(IP0, 0))
                }
            }
            _ => self.arg(place),
        };
        let moved = match moved.reg() {
            None => Arg::Zero(memory),
            Some(reg) if op == Op::LoadSigned => {
                Arg::Reg(reg, if let Operand::Reg { ty, .. } = moved { ty } else { memory })
            }
            Some(reg) => Arg::Reg(reg, memory),
        };
        self.sized(op, memory, &[moved, place]);
    }

    fn copy(&mut self, ty: Ty, to: Operand, from: Operand) {
        match (to.reg(), from.reg()) {
            (Some(to), Some(from)) if ty == Ty::V128 => {
                self.line(Op::Mov, &[to, from].map(|reg| Arg::Vector(reg, View::Whole(Ty::I8))));
            }
            (Some(to), Some(from)) => {
                self.line(if ty.is_int() { Op::Mov } else { Op::Fmov }, &[Arg::Reg(to, ty), Arg::Reg(from, ty)]);
            }
            (Some(_), None) => self.access(Op::Load, ty, to, from),
            (None, _) => self.access(Op::Store, ty, from, to),
        }
    }

    fn inline_asm(&mut self, index: u32, operands: &[Operand]) -> Result<()> {
        let source = &self.function.tables.asms[index as usize];
        let args = Vec::from_iter(operands.iter().take(source.operands.len()).map(|&operand| self.arg(operand)));
        if !source.steps.is_empty() {
            return self.w.builtin(source, operands, |text, index, modifier| asm::operand(text, args[index], modifier));
        }
        if source.saves_frame_pointer {
            self.line(Op::Store, &[Arg::word(FP), Arg::Mem(SP, Offset::Before(-16))]);
        }
        self.w.inline_asm(source, |text, index, modifier| asm::operand(text, args[index], modifier))?;
        if source.saves_frame_pointer {
            self.line(Op::Load, &[Arg::word(FP), Arg::Mem(SP, Offset::After(16))]);
        }
        Ok(())
    }

    /// The operands of an instruction that is real as it stands.
    fn args(&self, inst: &Inst<Instruction>) -> SmallVec<[Arg<'a>; 5]> {
        let (named, shift) = match *self.function.operands_of(inst) {
            [ref named @ .., Operand::Shift(shift), Operand::Imm(amount)] => {
                (named, Some(Arg::Shift(shift, amount as u32)))
            }
            ref named => (named, None),
        };
        named.iter().map(|&operand| self.arg(operand)).chain(shift).chain(inst.flags.map(Arg::Cond)).collect()
    }

    fn target_inst(&mut self, op: Instruction, inst: &Inst<Instruction>) {
        let (ty, operands) = (inst.ty, self.function.operands_of(inst));
        match op {
            Instruction::Real(op) if matches!(op.row().1, Form::Access | Form::Ordered) => {
                self.access(op, ty, operands[0], operands[1]);
            }
            Instruction::Real(op) => self.sized(op, ty, &self.args(inst)),
            Instruction::Vector(op, into, from) => {
                let mut args = self.args(inst);
                for (place, arg) in args.iter_mut().enumerate() {
                    match (*arg, if place == 0 { into } else { from }) {
                        (Arg::Reg(reg, _), View::Scalar(ty)) if reg.is_float() => *arg = Arg::Reg(reg, ty),
                        (Arg::Reg(reg, _), view) if reg.is_float() => *arg = Arg::Vector(reg, view),
                        _ => {}
                    }
                }
                self.line(op, &args);
            }
            Instruction::Extended { op, signed, shift } => {
                let mut args = self.args(inst);
                args.push(Arg::Extend { signed, shift });
                self.line(op, &args);
            }
            _ => self.sequence(op, ty, operands),
        }
    }

    /// The jumps that are taken if a test finds zero and if not, and their operands, where they can do that test.
    fn testing_jumps(&self, test: &Inst<Instruction>) -> Option<([Op; 2], SmallVec<[Arg<'a>; 3]>)> {
        match (test.opcode, self.function.operands_of(test)) {
            (Opcode::Target(Instruction::Real(Op::Cmp)), &[tested, Operand::Imm(0)]) => {
                Some(([Op::Cbz, Op::Cbnz], SmallVec::from_slice(&[self.arg(tested)])))
            }
            (Opcode::Target(Instruction::Real(Op::Tst)), &[tested, Operand::Imm(mask)])
                if test.ty.unsigned(mask).is_power_of_two() && self.size_bound < BIT_TEST_REACH =>
            {
                let bit = mask.trailing_zeros();
                let tested = Arg::Reg(tested.expect_reg(), Ty::int(bit + 1).widened());
                Some(([Op::Tbz, Op::Tbnz], SmallVec::from_slice(&[tested, Arg::Imm(bit.into())])))
            }
            _ => None,
        }
    }

    fn near_jump(&mut self, flags: Flags, to: Label) {
        let Some(([if_zero, if_not], mut args)) = self.fused_test.and_then(|test| self.testing_jumps(test)) else {
            return self.jump_if(flags, to);
        };
        args.push(Arg::Place(Expr::of(to)));
        self.line(if flags == Flags::Equal { if_zero } else { if_not }, &args);
    }
}

impl<'w> crate::expand::Expander<'w> for Expander<'_, 'w> {
    type Op = Instruction;

    fn writer(&mut self) -> &mut Writer<'w> {
        self.w
    }

    fn prepare_block(&mut self, place: usize) {
        let block = &self.function.blocks[place];
        let tests_zero = matches!(block.exit, Exit::Branch(Flags::Equal | Flags::NotEqual, ..));
        self.fused_test =
            self.function.insts_of(block).last().filter(|last| tests_zero && self.testing_jumps(last).is_some());
    }

    fn inst(&mut self, inst: &Inst<Instruction>) -> Result<()> {
        let operands = self.function.operands_of(inst);
        match inst.opcode {
            _ if self.fused_test.is_some_and(|test| std::ptr::eq(test, inst)) => {}
            Opcode::Nop => {}
            Opcode::Copy => self.copy(inst.ty, operands[0], operands[1]),
            Opcode::Call => {
                self.w.start_try(operands[1].block());
                self.line(if operands[0].reg().is_some() { Op::Blr } else { Op::Bl }, &[self.arg(operands[0])]);
                self.w.end_try(operands[1].block());
            }
            Opcode::TailCall => self.epilogue(Some(operands[0])),
            Opcode::Return => self.epilogue(None),
            Opcode::Asm(index) => self.inline_asm(index, operands)?,
            Opcode::Target(op) => self.target_inst(op, inst),
        }
        Ok(())
    }

    fn jumps(&mut self, _: usize, conditional: Option<(Flags, Block)>, plain: Option<Block>) {
        match conditional {
            Some((flags, block)) if self.size_bound < CONDITIONAL_REACH => self.near_jump(flags, self.w.block(block)),
            Some((flags, block)) => {
                let past = self.w.local_label();
                self.near_jump(flags.inverse(), past);
                self.line(Op::B, &[self.arg(Operand::Block(block))]);
                self.w.define(past);
            }
            None => {}
        }
        if let Some(block) = plain {
            self.line(Op::B, &[self.arg(Operand::Block(block))]);
        }
    }

    fn trap(&mut self) {
        self.line(Op::Trap, &[]);
    }
}
