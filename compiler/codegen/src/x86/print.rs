//! Prints an allocated function.

use super::frame::X86Frame;
use super::inst::{Instruction, int_name};
use super::operands::{Operands, register};
use crate::branches;
use crate::emit::{Writer, directive, instruction, put};
use crate::error::Result;
use crate::lir::{Block, TlsModel, Ty, X87};
use crate::mir::{Flags, Function, Inst, Opcode, Operand, RegSet};

pub struct Printer<'a, 'b> {
    pub function: &'a Function<Instruction>,
    pub w: &'a mut Writer<'b>,
    pub frame: &'a X86Frame,
    operands: Operands<'a>,
}

pub fn print(function: &Function<Instruction>, written: RegSet, w: &mut Writer) -> Result<()> {
    let frame = X86Frame::new(&function.tables, written, w)?;
    let mut printer = Printer { function, w, operands: frame.operands(&function.tables), frame: &frame };
    printer.prologue();
    printer.body()
}

fn condition(flags: Flags) -> &'static str {
    match flags {
        Flags::Equal | Flags::OrderedEqual => "e",
        Flags::NotEqual | Flags::UnorderedOrNotEqual => "ne",
        Flags::Below => "b",
        Flags::AboveEqual => "ae",
        Flags::BelowEqual => "be",
        Flags::Above => "a",
        Flags::Less => "l",
        Flags::GreaterEqual => "ge",
        Flags::LessEqual => "le",
        Flags::Greater => "g",
        Flags::Unordered => "p",
        Flags::Ordered => "np",
    }
}

fn size_suffix(ty: Ty) -> char {
    match ty {
        Ty::I8 => 'b',
        Ty::I16 => 'w',
        Ty::I32 | Ty::F32 => 'l',
        Ty::I64 | Ty::F64 => 'q',
        Ty::V128 => unreachable!("no integer instruction takes a vector"),
    }
}

fn lane_suffix(lane: Ty) -> char {
    match size_suffix(lane) {
        'l' => 'd',
        suffix => suffix,
    }
}

impl Printer<'_, '_> {
    fn body(&mut self) -> Result<()> {
        let function = self.function;
        let labelled = branches::labelled_blocks(function);
        for (place, block) in function.blocks.iter().enumerate() {
            if block.leaf_loop.is_some() && function.blocks[place - 1].leaf_loop != block.leaf_loop {
                self.w.push("\t.p2align\t4\n");
            }
            self.w.start_block(block.name, labelled[block.name.index()]);
            for inst in function.insts_of(block) {
                self.inst(inst)?;
            }
            let (conditional, plain) = branches::jumps(&function.blocks, place);
            match conditional {
                Some((Flags::OrderedEqual, target)) => {
                    instruction!(self.w, "jp\t1f");
                    self.jump("e", target);
                    self.w.push("1:\n");
                }
                Some((Flags::UnorderedOrNotEqual, target)) => {
                    self.jump("ne", target);
                    self.jump("p", target);
                }
                Some((flags, target)) => self.jump(condition(flags), target),
                None => {}
            }
            if let Some(target) = plain {
                self.jump("mp", target);
            }
        }
        // A label or a return address just past the end would seem to belong to the next function.
        if function.blocks.last().is_some_and(|block| branches::runs_off_the_end(function, block)) {
            instruction!(self.w, "ud2");
        }
        if self.w.target.is_darwin() {
            self.jump_tables();
        }
        self.w.define("end", 0);
        if self.w.unwinds {
            directive!(self.w, ".cfi_endproc");
        }
        self.tables();
        Ok(())
    }

    /// The data that the function reads, and that the unwinder reads about it.
    fn tables(&mut self) {
        let (function, is_darwin) = (self.function, self.w.target.is_darwin());
        if !function.pool.is_empty() || !function.jump_tables.is_empty() && !is_darwin {
            self.w.enter_table_section(".rodata", "__TEXT,__const");
        }
        for (index, &(ty, bits)) in function.pool.iter().enumerate() {
            directive!(self.w, ".p2align\t{}", ty.bytes().ilog2());
            self.w.define("CPI", index as u32);
            self.w.integer(&flint_ir::Int::from_u128(128, bits), ty.bytes().into());
        }
        if !is_darwin {
            self.jump_tables();
        }
        if self.w.personality.is_some() {
            self.w.enter_table_section(".gcc_except_table", "__TEXT,__gcc_except_tab");
            self.w.exception_table(&function.tables);
        }
    }

    fn jump_tables(&mut self) {
        for (index, table) in self.function.jump_tables.iter().enumerate() {
            let (name, absolute) = (self.w.label_name("JTI", index as u32), self.w.target.has_absolute_addresses());
            put!(self.w, "\t.p2align\t{}\n{name}:\n", if absolute { 3 } else { 2 });
            for &block in table {
                self.w.push(if absolute { "\t.quad\t" } else { "\t.long\t" });
                self.w.block(block);
                if !absolute {
                    put!(self.w, "-{name}");
                }
                self.w.push("\n");
            }
        }
    }

    fn jump(&mut self, suffix: &str, target: Block) {
        self.w.instructions += 1;
        self.w.push("\tj");
        self.w.push(suffix);
        self.w.push("\t");
        self.w.block(target);
        self.w.text.push('\n');
    }

    pub fn transfer(&mut self, mnemonic: &str, callee: Operand) {
        self.w.instructions += 1;
        self.w.push(mnemonic);
        self.operands.call_target(self.w, callee);
        self.w.text.push('\n');
    }

    /// Finishes the line of an instruction whose mnemonic has been printed.
    fn finish(&mut self, operands: &[Operand]) {
        let mut separator = "\t";
        for &operand in operands.iter().filter(|operand| !operand.is_implicit()) {
            self.w.push(std::mem::replace(&mut separator, ", "));
            self.operands.operand(self.w, operand);
        }
        self.w.text.push('\n');
        self.w.instructions += 1;
    }

    fn line(&mut self, mnemonic: &str, operands: &[Operand]) {
        self.w.text.push('\t');
        self.w.push(mnemonic);
        self.finish(operands);
    }

    fn inst(&mut self, inst: &Inst<Instruction>) -> Result<()> {
        let operands = self.function.operands_of(inst);
        match inst.opcode {
            Opcode::Nop => {}
            Opcode::Copy => self.copy(inst.ty, operands[0], operands[1]),
            Opcode::Call => {
                self.w.start_try(operands[1].block());
                self.transfer("\tcall\t", operands[0]);
                self.w.end_try(operands[1].block());
            }
            Opcode::TailCall => self.epilogue(Some(operands[0])),
            Opcode::Return => self.epilogue(None),
            Opcode::Asm(index) => {
                let asm = &self.function.tables.asms[index as usize];
                // Twice, so that the stack stays aligned.
                let copies = if asm.saves_frame_pointer { 2 } else { 0 };
                for _ in 0..copies {
                    instruction!(self.w, "pushq\t%rbp");
                }
                self.w.inline_asm(asm, '#', |w, index, modifier| {
                    self.operands.asm_operand(w, operands[index], modifier)
                })?;
                for _ in 0..copies {
                    instruction!(self.w, "popq\t%rbp");
                }
            }
            Opcode::Target(op) => self.target_inst(op, inst, operands),
        }
        Ok(())
    }

    fn copy(&mut self, ty: Ty, to: Operand, from: Operand) {
        let in_registers = to.reg().and(from.reg()).is_some();
        let mnemonic = match ty {
            Ty::I64 => "movq",
            _ if ty.is_int() => "movl",
            Ty::F32 if !in_registers => "movss",
            Ty::F64 if !in_registers => "movsd",
            Ty::V128 if !in_registers && self.function.tables.slot_align < 16 => "movups",
            _ => "movaps",
        };
        self.line(mnemonic, &[from, to].map(|operand| operand.reg().map_or(operand, |reg| crate::mir::read(reg, ty))));
    }

    fn target_inst(&mut self, op: Instruction, inst: &Inst<Instruction>, operands: &[Operand]) {
        let (ty, tested) = (inst.ty, inst.flags.map_or("", condition));
        match op {
            Instruction::Clear | Instruction::Fill => {
                let reg = crate::mir::read(operands[0].expect_reg(), Ty::I32);
                let mnemonic = if op == Instruction::Fill {
                    "pcmpeqd"
                } else if ty.is_int() {
                    "xorl"
                } else {
                    "xorps"
                };
                return self.line(mnemonic, &[reg, reg]);
            }
            Instruction::MoveIf => {
                let flags = inst.flags.expect("a conditional move has a condition");
                instruction!(self.w, "j{}\t1f", condition(flags.inverse()));
                self.line("movaps", operands);
                return self.w.push("1:\n");
            }
            Instruction::JumpIndirect => return self.transfer("\tjmpq\t", operands[0]),
            Instruction::ThreadLocal(model) => return self.thread_local(model, operands),
            Instruction::ThreadPointer => {
                return instruction!(self.w, "movq\t%fs:0, %{}", int_name(operands[0].expect_reg(), Ty::I64));
            }
            Instruction::X87(op) => return self.x87(op, operands),
            _ => self.w.text.push('\t'),
        }
        let text = &mut self.w.text;
        match op {
            Instruction::Int(name) | Instruction::Locked(name) => {
                text.push_str(if op == Instruction::Locked(name) { "lock\n\t" } else { "" });
                name.spell(text);
                text.push_str(tested);
                text.push(size_suffix(ty));
            }
            Instruction::Scalar(name) | Instruction::Packed(name) => {
                name.spell(text);
                text.push(if op == Instruction::Scalar(name) { 's' } else { 'p' });
                text.push(if ty.bytes() == 4 { 's' } else { 'd' });
            }
            Instruction::Lanes(op) => {
                op.spell(text);
                text.push(lane_suffix(ty));
            }
            Instruction::Plain(op) => {
                op.spell(text);
                text.push_str(tested);
            }
            Instruction::ZeroExtend(from) => text.extend(['m', 'o', 'v', 'z', size_suffix(from), size_suffix(ty)]),
            Instruction::SignExtend(from) => text.extend(['m', 'o', 'v', 's', size_suffix(from), size_suffix(ty)]),
            _ => unreachable!("{op:?} was printed above"),
        }
        self.finish(operands);
    }

    fn thread_local(&mut self, model: TlsModel, operands: &[Operand]) {
        let Operand::Symbol(symbol, _) = operands[0] else { unreachable!("a thread-local access names its symbol") };
        let (name, w) = (&self.function.tables.symbols[symbol.index()].name, &mut *self.w);
        let Some(result) = operands[1].reg() else {
            if w.target.is_darwin() {
                instruction!(w, "movq\t{name}@TLVP(%rip), %rdi");
                return instruction!(w, "call\t*(%rdi)");
            }
            // The padding gives the linker room to put a cheaper model in place.
            instruction!(w, ".byte\t0x66\n\tleaq\t{name}@TLSGD(%rip), %rdi");
            return instruction!(w, ".byte\t0x66, 0x66, 0x48\n\tcall\t__tls_get_addr@PLT");
        };
        let full_name = int_name(result, Ty::I64);
        instruction!(w, "movq\t%fs:0, %{full_name}");
        match model {
            TlsModel::LocalExec => put!(w, "\tleaq\t{name}@TPOFF(%{full_name}), "),
            _ => put!(w, "\taddq\t{name}@GOTTPOFF(%rip), "),
        }
        register(w, result, Ty::I64);
        self.finish(&[]);
    }

    fn x87(&mut self, op: X87, operands: &[Operand]) {
        let by_format = |format: Option<Ty>, names: [&'static str; 5]| match format {
            None => names[0],
            Some(Ty::F32) => names[1],
            Some(Ty::F64) => names[2],
            Some(Ty::I64) => names[3],
            Some(Ty::I32) => names[4],
            Some(other) => unreachable!("the x87 cannot move {other:?}"),
        };
        let mnemonic = match op {
            X87::Push(format) => by_format(format, ["fldt", "flds", "fldl", "fildll", "fildl"]),
            X87::Pop(format) => by_format(format, ["fstpt", "fstps", "fstpl", "fistpll", "fistpl"]),
            X87::Add => "faddp\t%st, %st(1)",
            X87::Sub => "fsubp\t%st, %st(1)",
            X87::Mul => "fmulp\t%st, %st(1)",
            X87::Div => "fdivp\t%st, %st(1)",
            X87::Sqrt => "fsqrt",
            X87::SaveControl => "fnstcw",
            X87::LoadControl => "fldcw",
            X87::Compare(_) => {
                instruction!(self.w, "fucompi\t%st(1), %st");
                "fstp\t%st(0)"
            }
        };
        self.line(mnemonic, operands);
    }
}
