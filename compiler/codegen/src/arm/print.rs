//! Prints an allocated function, expanding the instructions that stand for short sequences.

use super::frame::ArmFrame;
use super::inst::{Access, IP, Instruction, Number, Step};
use super::literals::Pool;
use super::operands::{asm_operand, condition, list, name, word};
use crate::branches;
use crate::emit::{Writer, instruction, put};
use crate::error::{Result, unsupported};
use crate::lir::{AsmPiece, Ty};
use crate::mir::{Address, Base, Flags, Function, Inst, Opcode, Operand, Reg, RegSet, read};

/// The state of printing one function.
pub struct Printer<'a, 'b> {
    pub function: &'a Function<Instruction>,
    pub w: &'a mut Writer<'b>,
    pub frame: &'a ArmFrame,
    pub pool: Pool,
    /// The condition of the instructions being printed.
    pub flags: Option<Flags>,
    /// `r12` has been overwritten between two instructions, to reach far into the frame.
    pub has_used_scratch: bool,
}

pub fn print(function: &Function<Instruction>, written: RegSet, w: &mut Writer) -> Result<()> {
    let frame = ArmFrame::new(&function.tables, written, w)?;
    let mut printer =
        Printer { function, w, frame: &frame, pool: Pool::default(), flags: None, has_used_scratch: false };
    printer.prologue();
    let labelled = branches::labelled_blocks(function);
    for (place, block) in function.blocks.iter().enumerate() {
        printer.w.start_block(block.name, labelled[block.name.index()]);
        for inst in function.insts_of(block) {
            printer.keep_literals_in_reach(0);
            printer.flags = inst.flags;
            printer.inst(inst)?;
        }
        printer.keep_literals_in_reach(0);
        let (conditional, plain) = branches::jumps(&function.blocks, place);
        for (flags, target) in conditional
            .map(|(flags, target)| (Some(flags), target))
            .into_iter()
            .chain(plain.map(|target| (None, target)))
        {
            printer.flags = flags;
            printer.line("b", &[Operand::Block(target)]);
        }
        printer.flags = None;
    }
    if function.blocks.last().is_some_and(|block| branches::runs_off_the_end(function, block)) {
        printer.trap();
    }
    if printer.has_used_scratch && function.tables.passes_in_scratch {
        return unsupported("a nest argument or an operand of inline assembly in r12, in a frame this large,");
    }
    printer.place_literals();
    printer.end_function();
    Ok(())
}

fn float_suffix(ty: Ty) -> &'static str {
    if ty == Ty::F64 { ".f64" } else { ".f32" }
}

impl Printer<'_, '_> {
    fn inst(&mut self, inst: &Inst<Instruction>) -> Result<()> {
        let operands = self.function.operands_of(inst);
        match inst.opcode {
            Opcode::Nop => {}
            Opcode::Copy => self.copy(inst.ty, operands[0], operands[1]),
            Opcode::Call => {
                self.w.start_try(operands[1].block());
                self.line(if operands[0].reg().is_some() { "blx" } else { "bl" }, &operands[..1]);
                self.w.end_try(operands[1].block());
            }
            Opcode::TailCall => self.epilogue(Some(operands[0])),
            Opcode::Return => self.epilogue(None),
            Opcode::Asm(index) => {
                let (tables, asm) = (&self.function.tables, &self.function.tables.asms[index as usize]);
                // A directive can take any amount of room, so no literal may be pending across one.
                let text = || {
                    asm.template
                        .iter()
                        .filter_map(|piece| if let AsmPiece::Text(text) = piece { Some(text) } else { None })
                };
                let statements: usize = text().map(|text| text.split(['\n', ';']).count()).sum();
                let has_directive = text().flat_map(|text| text.split_whitespace()).any(|token| token.starts_with('.'));
                self.keep_literals_in_reach(if has_directive { 1 << 20 } else { 8 * statements });
                self.pool.other_bytes += 8 * statements;
                let frame_register = name(super::frame_register(self.w.target));
                if asm.saves_frame_pointer {
                    instruction!(self.w, "str\t{frame_register}, [sp, #-8]!");
                }
                self.w.inline_asm(asm, '@', |w, index, modifier| asm_operand(w, tables, operands[index], modifier))?;
                if asm.saves_frame_pointer {
                    instruction!(self.w, "ldr\t{frame_register}, [sp], #8");
                }
            }
            Opcode::Target(op) => self.target_inst(op, inst.ty, operands),
        }
        Ok(())
    }

    fn copy(&mut self, ty: Ty, to: Operand, from: Operand) {
        let ((load, store), sized) = (Access::pair(ty), |reg: Reg| read(reg, ty));
        match (to.reg(), from.reg()) {
            (Some(to), Some(from)) if ty.is_int() => self.line("mov", &[sized(to), sized(from)]),
            (Some(to), Some(from)) => {
                self.spelled(|text| text.push_str("vmov"), float_suffix(ty), &[sized(to), sized(from)])
            }
            (Some(to), None) => self.access(load, &[sized(to), from]),
            (None, _) => self.access(store, &[sized(from.expect_reg()), to]),
        }
    }

    fn trap(&mut self) {
        instruction!(self.w, "udf\t#65006");
    }

    fn target_inst(&mut self, op: Instruction, ty: Ty, operands: &[Operand]) {
        let reg = |index: usize| operands[index].expect_reg();
        let single = |reg: Reg, half: u32| {
            if reg.is_float() { format!("s{}", 2 * (reg.0 - 16) + half) } else { name(reg).into() }
        };
        match (op, operands) {
            (Instruction::Core(op), _) => self.spelled(|text| op.spell(text), "", operands),
            (Instruction::Vfp(op), _) => self.spelled(|text| op.spell(text), float_suffix(ty), operands),
            (Instruction::Access(op) | Instruction::Word(op), _) => self.access(op, operands),
            (Instruction::Multiple(op), &[_, Operand::Imm(offset), ref moved @ ..]) => {
                let regs: Vec<Reg> = moved.iter().map(|operand| operand.expect_reg()).collect();
                let (mnemonic, mode) =
                    (if op == Access::Ldr { "ldm" } else { "stm" }, if offset == 0 { "" } else { "ib" });
                instruction!(
                    self.w,
                    "{mnemonic}{mode}{}\t{}, {}",
                    condition(self.flags),
                    name(reg(0)),
                    list(RegSet::of(&regs))
                );
            }
            (Instruction::Indexed(op, step), &[register, _, by]) => {
                let base = Operand::Mem(Address::new(Base::Reg(reg(1)), 0));
                self.spelled(|text| op.spell(text), "", &[register, base]);
                let by = if let Operand::Imm(by) = by { format!("#{by}") } else { name(reg(2)).into() };
                self.w.text.truncate(self.w.text.len() - "]\n".len());
                match step {
                    Step::Before => put!(self.w, ", {by}]!\n"),
                    Step::After => put!(self.w, "], {by}\n"),
                    Step::BackAfter => put!(self.w, "], -{by}\n"),
                }
            }
            (Instruction::Convert(to, from), _) => {
                let suffixes = [to, from].map(|number| match number {
                    Number::Signed => ".s32",
                    Number::Unsigned => ".u32",
                    Number::Float(ty) => float_suffix(ty),
                });
                self.spelled(|text| text.push_str("vcvt"), &suffixes.concat(), operands);
            }
            (Instruction::FloatCompare, _) => {
                self.spelled(|text| text.push_str("vcmp"), float_suffix(ty), operands);
                instruction!(self.w, "vmrs\tAPSR_nzcv, fpscr");
            }
            (Instruction::ToUpperHalf, _) => instruction!(self.w, "vmov\t{}, {}", single(reg(0), 1), single(reg(1), 0)),
            (Instruction::FromUpperHalf, _) => {
                instruction!(self.w, "vmov\t{}, {}", single(reg(0), 0), single(reg(1), 1))
            }
            (Instruction::Constant, &[to, Operand::Imm(value)]) => self.constant(to, ty, value),
            (Instruction::AddressOf, &[_, Operand::Mem(address)]) => match address.base {
                Base::Stack(area) => {
                    let (base, offset) = self.locate(area, address.offset);
                    self.add_constant(reg(0), base, offset);
                }
                Base::Symbol(symbol) | Base::Got(symbol) => self.symbol_address(reg(0), symbol, address.offset),
                base => unreachable!("{base:?} has no fixed address"),
            },
            (Instruction::ThreadPointer, _) if !self.w.target.calls_for_thread_pointer() => {
                instruction!(self.w, "mrc\tp15, #0, {}, c13, c0, #3", name(reg(0)))
            }
            (Instruction::ThreadPointer, _) => instruction!(self.w, "bl\t__aeabi_read_tp"),
            (Instruction::ThreadLocal(model), &[_, Operand::Symbol(symbol, _), ..]) => {
                self.thread_local(reg(0), symbol, model)
            }
            (Instruction::CopyWords, &[_, _, Operand::Imm(count), ref carriers @ ..]) => {
                self.copy_words(reg(0), reg(1), count as usize, carriers)
            }
            (Instruction::CompareSwap, _) => {
                let size = match ty {
                    Ty::I8 => "b",
                    Ty::I16 => "h",
                    Ty::I32 => "",
                    _ => unreachable!("{ty:?} is not swapped in one register"),
                };
                let [old, address, expected, new] = [0, 1, 2, 3].map(|index| name(reg(index)));
                self.exclusive_loop(size, old, address, &[format!("cmp\t{old}, {expected}")], new);
            }
            (Instruction::SwapPair, _) => {
                self.exclusive_loop("d", "r8, r9", "r4", &["cmp\tr8, r0".into(), "cmpeq\tr9, r1".into()], "r2, r3")
            }
            (Instruction::LoadPair, _) => {
                instruction!(self.w, "ldrexd\tr0, r1, [r0]");
                instruction!(self.w, "clrex");
            }
            (Instruction::Barrier, _) if self.w.target.armv7 => instruction!(self.w, "dmb\tish"),
            (Instruction::Barrier, _) => {
                self.line("mov", &[word(IP), Operand::Imm(0)]);
                instruction!(self.w, "mcr\tp15, #0, r12, c7, c10, #5");
            }
            (Instruction::Trap, _) => self.trap(),
            (Instruction::JumpTable(table), _) => {
                let table = &self.function.jump_tables[table as usize];
                self.keep_literals_in_reach(4 * table.len());
                // `pc` reads as two instructions ahead, so the table starts after one that never runs.
                instruction!(self.w, "add\tpc, pc, {}, lsl #2", name(reg(0)));
                self.trap();
                table.iter().for_each(|&block| self.line("b", &[Operand::Block(block)]));
            }
            _ => unreachable!("{op:?} has the wrong operands"),
        }
    }

    fn copy_words(&mut self, to: Reg, from: Reg, mut count: usize, carriers: &[Operand]) {
        while count > 0 {
            let regs: Vec<Reg> = carriers.iter().map(|carrier| carrier.expect_reg()).chain([IP]).take(count).collect();
            count -= regs.len();
            let (advance, regs) = (if count > 0 { "!" } else { "" }, list(RegSet::of(&regs)));
            instruction!(self.w, "ldm\t{}{advance}, {regs}", name(from));
            instruction!(self.w, "stm\t{}{advance}, {regs}", name(to));
        }
    }

    /// Stores `new` if the `tests` find the old value as expected, and tries again if the reservation was lost.
    fn exclusive_loop(&mut self, size: &str, old: &str, address: &str, tests: &[String], new: &str) {
        put!(self.w, "1:\n");
        instruction!(self.w, "ldrex{size}\t{old}, [{address}]");
        tests.iter().for_each(|test| instruction!(self.w, "{test}"));
        instruction!(self.w, "bne\t2f");
        instruction!(self.w, "strex{size}\tr12, {new}, [{address}]");
        instruction!(self.w, "cmp\tr12, #0");
        instruction!(self.w, "bne\t1b");
        put!(self.w, "2:\n");
    }
}
