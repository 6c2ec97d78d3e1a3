//! Turns an allocated function into real instructions.

use smallvec::SmallVec;

use super::features::has_v7;
use super::frame::ArmFrame;
use super::inst::{Access, Core, IP, Instruction, PC, R0, SP, Step, Vfp, immediates};
use super::line::{Arg, Line, Memory, Op};
use super::literals::Pool;
use super::unwind::Unwinder;
use super::{SWAPPED_PAIR, asm, frame_register};
use crate::assembler::{Expr, LabelKind};
use crate::emit::Writer;
use crate::error::{Result, unsupported};
use crate::frame::Places;
use crate::lir::{AsmPiece, Block, Ty};
use crate::mir::{Address, Base, Flags, Function, Inst, Opcode, Operand, Reg, RegSet, Shift};

/// The number that Linux takes for a trap.
const TRAP: i64 = 65006;

/// The state of expanding one function.
pub struct Expander<'a, 'w> {
    pub function: &'a Function<Instruction>,
    pub w: &'a mut Writer<'w>,
    pub frame: &'a ArmFrame,
    pub pool: Pool,
    pub unwinder: Unwinder,
    /// The condition of the instruction being expanded.
    flags: Option<Flags>,
    /// `r12` has been overwritten between two instructions, to reach far into the frame.
    pub has_used_scratch: bool,
}

pub fn expand(function: &Function<Instruction>, written: RegSet, w: &mut Writer) -> Result<Places> {
    let frame = ArmFrame::new(&function.tables, written, w)?;
    let (pool, unwinder) = (Pool::default(), Unwinder::default());
    let mut expander = Expander { function, w, frame: &frame, pool, unwinder, flags: None, has_used_scratch: false };
    expander.prologue();
    crate::expand::body(function, &mut expander)?;
    if expander.has_used_scratch && function.tables.passes_in_scratch {
        return unsupported("a nest argument or an operand of inline assembly in r12, in a frame this large,");
    }
    expander.place_literals();
    let Expander { unwinder, .. } = expander;
    w.define(w.label(LabelKind::End, 0));
    unwinder.finish(w, &function.tables);
    Ok(frame.places)
}

impl<'a> Expander<'a, '_> {
    /// An instruction under the current condition.
    pub(super) fn line(&mut self, op: impl Into<Op>, args: &[Arg]) {
        self.line_if(self.flags, op, args);
    }

    pub(super) fn line_if(&mut self, flags: Option<Flags>, op: impl Into<Op>, args: &[Arg]) {
        self.w.instruction(&Line { op: op.into(), flags, args });
    }

    pub(super) fn arg(&self, operand: Operand) -> Arg<'a> {
        match operand {
            Operand::Reg { reg, ty, .. } => Arg::register(reg, ty),
            Operand::Imm(value) => Arg::Imm(value),
            Operand::Shift(shift) => Arg::Shift(shift),
            Operand::Mem(Address { base: Base::Reg(base), index, shift, offset }) => {
                Arg::Mem(Memory { base, index, shift, offset: offset.into() })
            }
            Operand::Symbol(symbol, offset) => {
                Arg::Place(Expr::of(&*self.function.tables.symbols[symbol.index()].name).plus(offset.into()))
            }
            Operand::Block(block) => Arg::Place(Expr::of(self.w.block(block))),
            Operand::Mem(_) | Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_) => {
                unreachable!("{operand:?} has no spelling")
            }
        }
    }

    /// An instruction that is real as it stands.
    fn plain(&mut self, op: impl Into<Op>, operands: &[Operand]) {
        let named = operands.iter().filter(|operand| !operand.is_implicit());
        self.line(op, &named.map(|&operand| self.arg(operand)).collect::<SmallVec<[Arg; 5]>>());
    }

    /// `to = from + amount`, in as many steps as the immediates need.
    pub(super) fn add_constant(&mut self, to: Reg, mut from: Reg, amount: i64) {
        if amount == 0 && to != from {
            self.line(Core::Mov, &[Arg::Reg(to), Arg::Reg(from)]);
        }
        for chunk in immediates(amount.unsigned_abs() as u32) {
            self.line(
                if amount < 0 { Core::Sub } else { Core::Add },
                &[Arg::Reg(to), Arg::Reg(from), Arg::Imm(chunk.into())],
            );
            from = to;
        }
    }

    /// A load or a store. What its offset cannot hold is added in `r12` first.
    fn access(&mut self, op: Access, moved: Option<Arg>, place: Operand) {
        let place = match place {
            Operand::Mem(Address { base: Base::Stack(area), offset, .. }) => {
                let (mut base, offset) = self.frame.places.locate(area, offset.into());
                let near = (offset.unsigned_abs() & op.reach()) as i64 * offset.signum();
                if near != offset {
                    self.has_used_scratch = true;
                    self.add_constant(IP, std::mem::replace(&mut base, IP), offset - near);
                }
                Arg::Mem(Memory::at(base, near))
            }
            _ => self.arg(place),
        };
        match moved {
            Some(moved) => self.line(Op::Access(op), &[moved, place]),
            None => self.line(Op::Access(op), &[place]),
        }
    }

    fn copy(&mut self, ty: Ty, to: Operand, from: Operand) {
        let ((load, store), sized) = (Access::pair(ty), |reg: Reg| Arg::register(reg, ty));
        match (to.reg(), from.reg()) {
            (Some(to), Some(from)) if ty.is_int() => self.line(Core::Mov, &[sized(to), sized(from)]),
            (Some(to), Some(from)) => self.line(Op::Vfp(Vfp::Vmov, ty), &[sized(to), sized(from)]),
            (Some(to), None) => self.access(load, Some(sized(to)), from),
            (None, _) => self.access(store, Some(sized(from.expect_reg())), to),
        }
    }

    fn inline_asm(&mut self, index: u32, operands: &[Operand]) -> Result<()> {
        let source = &self.function.tables.asms[index as usize];
        let (mut statements, mut has_directive) = (0, false);
        for piece in &source.template {
            if let AsmPiece::Text(text) = piece {
                statements += text.split(['\n', ';']).count();
                has_directive |= text.split_whitespace().any(|token| token.starts_with('.'));
            }
        }
        // A directive can take any amount of room, so no literal may be pending across one.
        self.keep_literals_in_reach(if has_directive { 1 << 20 } else { 8 * statements });
        self.pool.other_bytes += 8 * statements;
        let args = Vec::from_iter(operands.iter().take(source.operands.len()).map(|&operand| self.arg(operand)));
        if !source.steps.is_empty() {
            return self.w.builtin(source, operands, |text, index, modifier| asm::operand(text, args[index], modifier));
        }
        let pointer = Arg::Reg(frame_register(self.w.target));
        if source.saves_frame_pointer {
            self.line(Op::Indexed(Access::Str, Step::Before), &[pointer, Arg::Reg(SP), Arg::Imm(-8)]);
        }
        self.w.inline_asm(source, |text, index, modifier| asm::operand(text, args[index], modifier))?;
        if source.saves_frame_pointer {
            self.line(Op::Indexed(Access::Ldr, Step::After), &[pointer, Arg::Reg(SP), Arg::Imm(8)]);
        }
        Ok(())
    }

    fn target_inst(&mut self, op: Instruction, ty: Ty, operands: &[Operand]) {
        let reg = |index: usize| operands[index].expect_reg();
        let upper_half = |reg: Reg| Arg::Single(2 * reg.number() + 1);
        let registers = |operands: &[Operand]| Vec::from_iter(operands.iter().map(|operand| operand.expect_reg()));
        match (op, operands) {
            (Instruction::Core(op), _) => self.plain(op, operands),
            (Instruction::Vfp(op), _) => self.plain(Op::Vfp(op, ty), operands),
            (Instruction::Indexed(op, step), _) => self.plain(Op::Indexed(op, step), operands),
            (Instruction::Convert(to, from), _) => self.plain(Op::Convert(to, from), operands),
            (Instruction::Access(op), &[place]) => self.access(op, None, place),
            (Instruction::Access(op) | Instruction::Word(op), &[moved, place]) => {
                self.access(op, Some(self.arg(moved)), place)
            }
            (Instruction::Multiple(op), &[_, Operand::Imm(offset), ref moved @ ..]) => {
                let list = Arg::List(RegSet::of(&registers(moved)));
                self.line(Op::Multiple { op, skips: offset != 0, advances: false }, &[Arg::Reg(reg(0)), list]);
            }
            (Instruction::FloatCompare, _) => {
                self.plain(Op::CompareFloats(ty), operands);
                self.line(Op::ReadFloatFlags, &[]);
            }
            (Instruction::ToUpperHalf, _) => {
                self.line(Core::Vmov, &[upper_half(reg(0)), Arg::register(reg(1), Ty::F32)])
            }
            (Instruction::FromUpperHalf, _) => {
                self.line(Core::Vmov, &[Arg::register(reg(0), Ty::F32), upper_half(reg(1))])
            }
            (Instruction::Constant, &[to, Operand::Imm(value)]) => self.constant(self.arg(to), ty, value),
            (Instruction::AddressOf, &[_, Operand::Mem(address)]) => match address.base {
                Base::Stack(area) => {
                    let (base, offset) = self.frame.places.locate(area, address.offset.into());
                    self.add_constant(reg(0), base, offset);
                }
                Base::Symbol(symbol) | Base::Got(symbol) => self.symbol_address(reg(0), symbol, address.offset),
                base => unreachable!("{base:?} has no fixed address"),
            },
            (Instruction::ThreadPointer, _) if self.w.target.calls_for_thread_pointer() => {
                self.line(Core::Bl, &[Arg::Place(Expr::of("__aeabi_read_tp"))]);
            }
            (Instruction::ThreadPointer, _) => self.plain(Op::ReadThreadPointer, operands),
            (Instruction::ThreadLocal(model), &[_, Operand::Symbol(symbol, _), ..]) => {
                self.thread_local(reg(0), symbol, model)
            }
            (Instruction::CopyWords, &[_, _, Operand::Imm(count), ref carriers @ ..]) => {
                self.copy_words(reg(0), reg(1), count as usize, &registers(carriers));
            }
            (Instruction::CompareSwap, _) => self.exclusive_loop(ty, reg(1), [&[reg(0)], &[reg(2)], &[reg(3)]]),
            (Instruction::SwapPair, _) => {
                self.exclusive_loop(Ty::I64, Reg(4), [&SWAPPED_PAIR, &[R0, Reg(1)], &[Reg(2), Reg(3)]]);
            }
            (Instruction::LoadPair, _) => {
                self.line(Op::LoadExclusive(Ty::I64), &[Arg::Reg(R0), Arg::Reg(Reg(1)), Arg::Mem(Memory::at(R0, 0))]);
                self.line(Op::ClearExclusive, &[]);
            }
            (Instruction::Barrier, _) if has_v7(self.w.target) => self.line(Op::Barrier, &[]),
            (Instruction::Barrier, _) => {
                self.line(Core::Mov, &[Arg::Reg(IP), Arg::Imm(0)]);
                self.line(Op::OldBarrier, &[]);
            }
            (Instruction::Trap, _) => self.line(Core::Udf, &[Arg::Imm(TRAP)]),
            (Instruction::JumpTable(table), _) => {
                let table = &self.function.jump_tables[table as usize];
                self.keep_literals_in_reach(4 * table.len());
                // `pc` reads as two instructions ahead, so the table starts after one that never runs.
                self.line(
                    Core::Add,
                    &[Arg::Reg(PC), Arg::Reg(PC), Arg::Reg(reg(0)), Arg::Shift(Shift::Left), Arg::Imm(2)],
                );
                self.line(Core::Udf, &[Arg::Imm(TRAP)]);
                for &block in table {
                    self.plain(Core::B, &[Operand::Block(block)]);
                }
            }
            _ => unreachable!("{op:?} has the wrong operands"),
        }
    }

    fn copy_words(&mut self, to: Reg, from: Reg, mut count: usize, carriers: &[Reg]) {
        while count > 0 {
            let regs: Vec<Reg> = carriers.iter().copied().chain([IP]).take(count).collect();
            count -= regs.len();
            for (op, base) in [(Access::Ldr, from), (Access::Str, to)] {
                self.line(
                    Op::Multiple { op, skips: false, advances: count > 0 },
                    &[Arg::Reg(base), Arg::List(RegSet::of(&regs))],
                );
            }
        }
    }

    /// Stores the new value if the old one is as expected, and tries again if the reservation was lost.
    fn exclusive_loop(&mut self, ty: Ty, address: Reg, [old, expected, new]: [&[Reg]; 3]) {
        let [again, done] = [(); 2].map(|()| self.w.local_label());
        let with_address = |regs: &[Reg]| {
            Vec::from_iter(regs.iter().map(|&reg| Arg::Reg(reg)).chain([Arg::Mem(Memory::at(address, 0))]))
        };
        self.w.define(again);
        self.line(Op::LoadExclusive(ty), &with_address(old));
        for ((&found, &wanted), flags) in old.iter().zip(expected).zip([None, Some(Flags::Equal)]) {
            self.line_if(flags, Core::Cmp, &[Arg::Reg(found), Arg::Reg(wanted)]);
        }
        self.line_if(Some(Flags::NotEqual), Core::B, &[Arg::Place(Expr::of(done))]);
        self.line(Op::StoreExclusive(ty), &with_address(&[&[IP], new].concat()));
        self.line(Core::Cmp, &[Arg::Reg(IP), Arg::Imm(0)]);
        self.line_if(Some(Flags::NotEqual), Core::B, &[Arg::Place(Expr::of(again))]);
        self.w.define(done);
    }
}

impl<'w> crate::expand::Expander<'w> for Expander<'_, 'w> {
    type Op = Instruction;

    fn writer(&mut self) -> &mut Writer<'w> {
        self.w
    }

    fn inst(&mut self, inst: &Inst<Instruction>) -> Result<()> {
        self.keep_literals_in_reach(0);
        self.flags = inst.flags;
        let operands = self.function.operands_of(inst);
        match inst.opcode {
            Opcode::Nop => {}
            Opcode::Copy => self.copy(inst.ty, operands[0], operands[1]),
            Opcode::Call => {
                self.w.start_try(operands[1].block());
                self.plain(if operands[0].reg().is_some() { Core::Blx } else { Core::Bl }, &operands[..1]);
                self.w.end_try(operands[1].block());
            }
            Opcode::TailCall => self.epilogue(Some(operands[0])),
            Opcode::Return => self.epilogue(None),
            Opcode::Asm(index) => self.inline_asm(index, operands)?,
            Opcode::Target(op) => self.target_inst(op, inst.ty, operands),
        }
        self.flags = None;
        Ok(())
    }

    fn jumps(&mut self, _: usize, conditional: Option<(Flags, Block)>, plain: Option<Block>) {
        self.keep_literals_in_reach(0);
        if let Some((flags, block)) = conditional {
            self.line_if(Some(flags), Core::B, &[self.arg(Operand::Block(block))]);
        }
        if let Some(block) = plain {
            self.plain(Core::B, &[Operand::Block(block)]);
        }
    }

    fn trap(&mut self) {
        self.line(Core::Udf, &[Arg::Imm(TRAP)]);
    }
}
