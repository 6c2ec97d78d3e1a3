//! Turns an allocated function into real instructions.

use smallvec::SmallVec;

use super::builtin::BuiltinLine;
use super::frame::X86Frame;
use super::inst::{Float, Instruction, Int, Lanes, Plain, RAX, RBP, RDI};
use super::line::{Arg, Line, Memory, Origin};
use super::{Mode, asm, is_anchored, relocations};
use crate::assembler::{Directive, Expr, Label, LabelKind};
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::Places;
use crate::lir::{Block, Sym, TlsModel, Ty, X87};
use crate::mir::{Address, Base, Flags, Function, Inst, Opcode, Operand, Reg, RegSet};

/// The state of expanding one function.
pub struct Expander<'a, 'w> {
    pub function: &'a Function<Instruction>,
    pub w: &'a mut Writer<'w>,
    pub frame: &'a X86Frame,
    pub mode: Mode,
    pub word: Ty,
    /// The function uses the upper halves of the vector registers, which would slow other functions' SSE down.
    is_wide: bool,
    /// On Darwin for i386, the word that points at each symbol which needs one.
    pointers: &'a [Option<String>],
}

pub fn expand(function: &Function<Instruction>, written: RegSet, w: &mut Writer) -> Result<Places> {
    let frame = X86Frame::new(&function.tables, written, w)?;
    let (mode, word) = (Mode::of(w.target), w.target.word());
    let pointers =
        if mode == Mode::Protected && w.target.is_darwin() { ask_for_pointers(function, w) } else { Vec::new() };
    let is_wide = w.target.features.has_wide_vectors && function.types.contains(&Ty::V256);
    let mut expander = Expander { function, w, frame: &frame, mode, word, is_wide, pointers: &pointers };
    expander.prologue()?;
    crate::expand::body(function, &mut expander)?;
    w.end_with_tables(function, w.target.has_absolute_addresses());
    Ok(frame.places)
}

fn ask_for_pointers(function: &Function<Instruction>, w: &mut Writer) -> Vec<Option<String>> {
    let mut pointers = vec![None; function.tables.symbols.len()];
    for inst in function.insts.iter().filter(|inst| !matches!(inst.opcode, Opcode::Target(Instruction::ThreadLocal(_))))
    {
        for operand in function.operands_of(inst) {
            if let Operand::Mem(Address { base: Base::Got(symbol), .. }) = *operand {
                pointers[symbol.index()] = Some(w.pointer_to(&function.tables.symbols[symbol.index()].name));
            }
        }
    }
    pointers
}

impl<'a> Expander<'a, '_> {
    pub fn line(&mut self, op: impl Into<Instruction>, ty: Ty, args: &[Arg]) {
        self.w.instruction(&Line { op: op.into(), ty, flags: None, args });
    }

    pub fn jump(&mut self, flags: Option<Flags>, to: Label) {
        self.w.instruction(&Line { op: Instruction::Jump, ty: self.word, flags, args: &[Arg::Target(Expr::of(to))] });
    }

    pub fn whole(&self, reg: Reg) -> Arg<'a> {
        Arg::Reg(reg, self.word)
    }

    fn symbol(&self, symbol: Sym) -> Expr<'a> {
        Expr::of(&*self.function.tables.symbols[symbol.index()].name)
    }

    fn arg(&self, operand: Operand) -> Arg<'a> {
        match operand {
            Operand::Reg { reg, ty, .. } => Arg::Reg(reg, ty),
            Operand::Imm(value) => Arg::number(value),
            Operand::Symbol(symbol, offset) => Arg::Imm(self.symbol(symbol).plus(offset.into())),
            Operand::Block(block) => Arg::Target(Expr::of(self.w.block(block))),
            Operand::Mem(address) => Arg::Mem(self.memory(address)),
            Operand::Shift(_) | Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_) => {
                unreachable!("{operand:?} has no spelling")
            }
        }
    }

    fn memory(&self, address: Address) -> Memory<'a> {
        let Address { base, index, shift, offset } = address;
        let indexed = |memory| Memory { index, shift, ..memory };
        let place = match base {
            Base::Absolute => return indexed(Memory::new(Origin::Zero, Expr::number(offset.into()))),
            Base::Reg(reg) => return indexed(Memory::at(reg, offset.into())),
            Base::Stack(area) => {
                let (reg, offset) = self.frame.places.locate(area, offset.into());
                return indexed(Memory::at(reg, offset));
            }
            Base::Symbol(symbol) => self.symbol(symbol).plus(offset.into()),
            Base::Thread(symbol) => return Memory::new(Origin::Thread, self.thread_offset(symbol).plus(offset.into())),
            Base::Pool(index) => Expr::of(self.w.label(LabelKind::Constant, index)),
            Base::JumpTable(index) => Expr::of(self.w.label(LabelKind::JumpTable, index)),
            Base::Got(symbol) => match (self.mode, self.pointers.get(symbol.index())) {
                (Mode::Long, _) => self.symbol(symbol).with(&relocations::GOT_LOAD),
                (Mode::Protected, Some(Some(pointer))) => Expr::of(&**pointer),
                (Mode::Protected, _) => self.symbol(symbol).with(&relocations::GOT_32),
            },
        };
        self.reaching(place, address)
    }

    /// The operand for a place that the linker settles, in the way that `address` has been selected.
    fn reaching(&self, mut place: Expr<'a>, address: Address) -> Memory<'a> {
        let Address { base, index, shift, .. } = address;
        if !is_anchored(self.w.target, base) {
            let origin = if self.mode == Mode::Long && index.is_none() { Origin::Next } else { Origin::Zero };
            return Memory { origin, index, shift, displacement: place };
        }
        if self.w.target.is_darwin() {
            place = place.minus(self.w.label(LabelKind::Anchor, 0));
        } else if place.modifier.is_none() {
            place = place.with(&relocations::FROM_TABLE);
        }
        Memory::new(Origin::Reg(index.expect("such an address has the anchor as its index")), place)
    }

    /// A call, or a jump to another function.
    pub fn transfer(&mut self, op: Instruction, callee: Operand) {
        let arg = match callee {
            Operand::Symbol(index, _) => match (&self.function.tables.symbols[index.index()], self.symbol(index)) {
                (symbol, name) if symbol.local || self.mode == Mode::Protected => Arg::Target(name),
                (symbol, name) if symbol.binds_eagerly => {
                    Arg::Mem(Memory::new(Origin::Next, name.with(&relocations::GOT_CALL)))
                }
                (_, name) if self.w.target.is_darwin() => Arg::Target(name),
                (_, name) => Arg::Target(name.with(&relocations::STUB)),
            },
            _ => self.arg(callee),
        };
        self.line(op, self.word, &[arg]);
    }

    fn copy(&mut self, ty: Ty, to: Operand, from: Operand) {
        let in_registers = to.reg().and(from.reg()).is_some();
        let (op, ty) = match ty {
            _ if ty.is_int() => (Int::Mov.into(), ty.widened()),
            Ty::F32 | Ty::F64 if !in_registers => (Instruction::Scalar(Float::Mov), ty),
            Ty::V256 if !in_registers => (Plain::Movups.into(), ty),
            Ty::V128 if !in_registers && self.function.tables.slot_align < 16 => (Plain::Movups.into(), ty),
            _ => (Instruction::Plain(Plain::Movaps), ty),
        };
        let args = [from, to].map(|operand| operand.reg().map_or_else(|| self.arg(operand), |reg| Arg::Reg(reg, ty)));
        self.line(op, ty, &args);
    }

    fn inline_asm(&mut self, index: u32, operands: &[Operand]) -> Result<()> {
        let source = &self.function.tables.asms[index as usize];
        let args = Vec::from_iter(operands.iter().take(source.operands.len()).map(|&operand| self.arg(operand)));
        if !source.steps.is_empty() {
            for step in &source.steps {
                self.w.instruction(&BuiltinLine::new(step, operands, &args, self.w.target.features.has_wide_vectors));
            }
            return Ok(());
        }
        // Several times, so that the stack stays aligned.
        let copies = if source.saves_frame_pointer { 16 / self.word.bytes() } else { 0 };
        for _ in 0..copies {
            self.line(Int::Push, self.word, &[self.whole(RBP)]);
        }
        self.w
            .inline_asm(source, |text, index, modifier| asm::operand(text, args[index], modifier, source.is_intel))?;
        for _ in 0..copies {
            self.line(Int::Pop, self.word, &[self.whole(RBP)]);
        }
        Ok(())
    }

    fn target_inst(&mut self, op: Instruction, inst: &Inst<Instruction>, operands: &[Operand]) {
        let ty = inst.ty;
        let twice = |operand: Operand| [Arg::Reg(operand.expect_reg(), Ty::I32); 2];
        match op {
            Instruction::Clear if ty.is_int() => self.line(Int::Xor, Ty::I32, &twice(operands[0])),
            Instruction::Clear => self.line(Instruction::Packed(Float::Xor), Ty::F32, &twice(operands[0])),
            Instruction::Fill => self.line(Lanes::Pcmpeq, Ty::I32, &twice(operands[0])),
            Instruction::MoveIf => {
                let (flags, past) = (inst.flags.expect("a conditional move has a condition"), self.w.local_label());
                self.jump(Some(flags.inverse()), past);
                self.line(Plain::Movaps, ty, &[self.arg(operands[0]), self.arg(operands[1])]);
                self.w.define(past);
            }
            Instruction::Anchor => self.anchor(operands[0].expect_reg()),
            Instruction::ThreadPointer => self.thread_pointer(operands[0].expect_reg()),
            Instruction::ThreadLocal(model) => self.thread_local(model, operands),
            Instruction::X87(X87::Compare(_)) => {
                self.line(Plain::Fucompi, ty, &[]);
                self.line(Plain::DropTop, ty, &[]);
            }
            _ => {
                let named = operands.iter().filter(|operand| !operand.is_implicit());
                let args: SmallVec<[Arg; 3]> = named.map(|&operand| self.arg(operand)).collect();
                self.w.instruction(&Line { op, ty, flags: inst.flags, args: &args });
            }
        }
    }

    /// Processors know a call of the next instruction, and do not let it upset their prediction of returns.
    fn anchor(&mut self, to: Reg) {
        let (here, to) = (self.w.label(LabelKind::Anchor, 0), self.whole(to));
        self.line(Instruction::Call, self.word, &[Arg::Target(Expr::of(here))]);
        self.note_pushed(4);
        self.w.define(here);
        self.line(Int::Pop, self.word, &[to]);
        self.note_pushed(0);
        if !self.w.target.is_darwin() {
            let distance = Expr::of("_GLOBAL_OFFSET_TABLE_").with(&relocations::TABLE).minus(here);
            self.line(Int::Add, self.word, &[Arg::Imm(distance), to]);
        }
    }

    fn thread_pointer(&mut self, to: Reg) {
        self.line(Int::Mov, self.word, &[Arg::Mem(Memory::new(Origin::Thread, Expr::number(0))), self.whole(to)]);
    }

    fn thread_offset(&self, variable: Sym) -> Expr<'a> {
        let modifier =
            if self.mode == Mode::Long { &relocations::THREAD_OFFSET } else { &relocations::THREAD_OFFSET_32 };
        self.symbol(variable).with(modifier)
    }

    fn thread_local(&mut self, model: TlsModel, operands: &[Operand]) {
        let Operand::Mem(address @ Address { base: Base::Symbol(symbol) | Base::Got(symbol), .. }) = operands[0] else {
            unreachable!("a thread-local access names its symbol")
        };
        let (name, is_long) = (self.symbol(symbol), self.mode == Mode::Long);
        let Some(result) = operands[1].reg() else { return self.thread_local_call(name, address) };
        self.thread_pointer(result);
        let (op, place) = if model == TlsModel::LocalExec {
            (Int::Lea, Memory::new(Origin::Reg(result), self.thread_offset(symbol)))
        } else if !is_long && address.index.is_none() {
            (Int::Add, Memory::new(Origin::Zero, name.with(&relocations::ABSOLUTE_THREAD_ENTRY)))
        } else {
            let modifier = if is_long { &relocations::THREAD_ENTRY } else { &relocations::THREAD_ENTRY_32 };
            (Int::Add, self.reaching(name.with(modifier), address))
        };
        self.line(op, self.word, &[Arg::Mem(place), self.whole(result)]);
    }

    /// The linker knows these sequences, and may put a cheaper model in their place.
    fn thread_local_call(&mut self, name: Expr<'a>, address: Address) {
        let (word, argument) = (self.word, if self.mode == Mode::Long { RDI } else { RAX });
        if self.w.target.is_darwin() {
            let descriptor = self.reaching(name.with(&relocations::THREAD_DESCRIPTOR), address);
            self.line(Int::Mov, word, &[Arg::Mem(descriptor), self.whole(argument)]);
            return self.line(Instruction::Call, word, &[Arg::Mem(Memory::at(argument, 0))]);
        }
        let finder = if self.mode == Mode::Long {
            self.w.field(1, 0x66);
            let index = Memory::new(Origin::Next, name.with(&relocations::THREAD_INDEX));
            self.line(Int::Lea, word, &[Arg::Mem(index), self.whole(argument)]);
            self.w.directive(Directive::Bytes(&[0x66, 0x66, 0x48]));
            Expr::of("__tls_get_addr").with(&relocations::STUB)
        } else {
            let index =
                Memory { index: address.index, ..Memory::new(Origin::Zero, name.with(&relocations::THREAD_INDEX_32)) };
            self.line(Int::Lea, word, &[Arg::Mem(index), self.whole(argument)]);
            Expr::of("___tls_get_addr").with(&relocations::STUB_32)
        };
        self.line(Instruction::Call, word, &[Arg::Target(finder)]);
    }
}

impl<'w> crate::expand::Expander<'w> for Expander<'_, 'w> {
    type Op = Instruction;

    fn writer(&mut self) -> &mut Writer<'w> {
        self.w
    }

    fn prepare_block(&mut self, place: usize) {
        let blocks = &self.function.blocks;
        if blocks[place].leaf_loop.is_some() && blocks[place - 1].leaf_loop != blocks[place].leaf_loop {
            self.w.directive(Directive::Align(4));
        }
    }

    fn inst(&mut self, inst: &Inst<Instruction>) -> Result<()> {
        let operands = self.function.operands_of(inst);
        if self.is_wide
            && matches!(inst.opcode, Opcode::Call | Opcode::TailCall | Opcode::Return)
            && inst.ty != Ty::V256
        {
            self.line(Plain::Vzeroupper, self.word, &[]);
        }
        match inst.opcode {
            Opcode::Nop => {}
            Opcode::Copy => self.copy(inst.ty, operands[0], operands[1]),
            Opcode::Call => {
                self.w.start_try(operands[1].block());
                self.transfer(Instruction::Call, operands[0]);
                self.w.end_try(operands[1].block());
                for operand in operands {
                    if let Operand::Imm(popped) = *operand {
                        self.undo_pop(popped);
                    }
                }
            }
            Opcode::TailCall => self.epilogue(Some(operands[0]))?,
            Opcode::Return => self.epilogue(None)?,
            Opcode::Asm(index) => self.inline_asm(index, operands)?,
            Opcode::Target(op) => self.target_inst(op, inst, operands),
        }
        Ok(())
    }

    fn jumps(&mut self, _: usize, conditional: Option<(Flags, Block)>, plain: Option<Block>) {
        match conditional.map(|(flags, block)| (flags, self.w.block(block))) {
            Some((Flags::OrderedEqual, target)) => {
                let past = self.w.local_label();
                self.jump(Some(Flags::Unordered), past);
                self.jump(Some(Flags::Equal), target);
                self.w.define(past);
            }
            Some((Flags::UnorderedOrNotEqual, target)) => {
                self.jump(Some(Flags::NotEqual), target);
                self.jump(Some(Flags::Unordered), target);
            }
            Some((flags, target)) => self.jump(Some(flags), target),
            None => {}
        }
        if let Some(block) = plain {
            self.jump(None, self.w.block(block));
        }
    }

    fn trap(&mut self) {
        self.line(Plain::Ud2, self.word, &[]);
    }
}
