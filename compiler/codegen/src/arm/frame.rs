//! ARM's prologue and epilogue, with the directives from which the assembler builds EHABI unwinding tables.
//!
//! From the caller's stack pointer down: `r0` to `r3` of a variadic function, the saved integer registers, the saved
//! `d` registers, then the shared [`Frame`].

use super::abi::CLOBBERED;
use super::frame_register;
use super::inst::{IP, LR, PC, SP};
use super::operands::{list, name, word};
use super::print::Printer;
use crate::emit::{Writer, directive, instruction};
use crate::error::Result;
use crate::frame::{Frame, has_frame_pointer};
use crate::lir::Tables;
use crate::mir::{Operand, Reg, RegSet};

const ARGUMENT_REGISTERS: RegSet = RegSet(0xf);

/// What one function saves, and where everything in its frame is.
pub struct ArmFrame {
    pub layout: Frame,
    /// The register and offset at which the slots start, and those of the stack arguments.
    pub slots: (Reg, i64),
    pub incoming: (Reg, i64),
    frame_pointer: Option<Reg>,
    /// Darwin wants `r7` next to `lr`, so it pushes the registers between them in a second step.
    saved: [RegSet; 2],
    /// How many registers from `d8` on are saved.
    saved_floats: u32,
    /// The bytes of saved registers below the frame pointer.
    below_pointer: i64,
}

impl ArmFrame {
    pub fn new(tables: &Tables, written: RegSet, w: &Writer) -> Result<ArmFrame> {
        let frame_pointer = has_frame_pointer(w.target, tables).then(|| frame_register(w.target));
        let written = if w.is_naked { RegSet::default() } else { written };
        let mut ints = written.within(RegSet::INTS).within(RegSet(!CLOBBERED.0 & !RegSet::of(&[SP, PC]).0));
        frame_pointer.into_iter().for_each(|reg| ints.insert(reg));
        // With anything to pop, popping `pc` too is the shortest way to return.
        if written.contains(LR) || ints.len() > 0 {
            ints.insert(LR);
        }
        let high = if w.target.is_darwin() && frame_pointer.is_some() { RegSet(0xf00) } else { RegSet::default() };
        let saved = [ints.within(RegSet(!high.0)), ints.within(high)];
        let saved_floats =
            written.within(RegSet::FLOATS).iter().last().map_or(0, |last| (last.0 - 15).saturating_sub(8));
        let pushed = i64::from(4 * ints.len() + 8 * saved_floats);
        let arguments = if tables.pushes_arguments { 16 } else { 0 };
        let mut layout = Frame::new(tables, (pushed + arguments) as u64, w.target.stack_align())?;
        layout.size *= i64::from(!w.is_naked);
        let below_pointer = pushed - 8;
        Ok(ArmFrame {
            slots: frame_pointer
                .filter(|_| tables.dynamic_stack)
                .map_or((SP, 0), |reg| (reg, -below_pointer - layout.size)),
            incoming: frame_pointer.map_or((SP, layout.size + pushed + arguments), |reg| (reg, 8 + arguments)),
            layout,
            frame_pointer,
            saved,
            saved_floats,
            below_pointer,
        })
    }

    fn float_list(&self) -> Option<String> {
        match self.saved_floats {
            0 => None,
            1 => Some("{d8}".into()),
            count => Some(format!("{{d8-d{}}}", 7 + count)),
        }
    }
}

impl Printer<'_, '_> {
    fn unwinding(&mut self, directive: std::fmt::Arguments) {
        if self.w.target.eabi {
            directive!(self.w, "{directive}");
        }
    }

    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        self.unwinding(format_args!(".fnstart"));
        if self.function.tables.pushes_arguments {
            self.unwinding(format_args!(".pad\t#16"));
            instruction!(self.w, "push\t{}", list(ARGUMENT_REGISTERS));
        }
        for (step, saved) in frame.saved.into_iter().enumerate().filter(|(_, saved)| saved.len() > 0) {
            self.unwinding(format_args!(".save\t{}", list(saved)));
            instruction!(self.w, "push\t{}", list(saved));
            if let Some(pointer) = frame.frame_pointer.filter(|_| step == 0) {
                let offset = 4 * saved.len() - 8;
                self.unwinding(format_args!(".setfp\t{}, sp, #{offset}", name(pointer)));
                self.add_constant(pointer, SP, offset.into());
            }
        }
        if let Some(floats) = frame.float_list() {
            self.unwinding(format_args!(".vsave\t{floats}"));
            instruction!(self.w, "vpush\t{floats}");
        }
        if frame.layout.size > 0 {
            self.unwinding(format_args!(".pad\t#{}", frame.layout.size));
            self.reserve(frame.layout.size);
        }
        if let Some(align) = frame.layout.realign {
            self.line("bic", &[word(SP), word(SP), Operand::Imm(align as i64 - 1)]);
            if self.function.tables.probe.is_some() {
                instruction!(self.w, "str\tr0, [sp]");
            }
        }
    }

    /// Lowers the stack pointer. A call touches no stack here, so probing also covers the last part of a page.
    fn reserve(&mut self, size: i64) {
        let Some(probe) = self.function.tables.probe else { return self.add_constant(SP, SP, -size) };
        let rest = size % probe.step as i64;
        if size > rest {
            self.has_used_scratch = true;
            self.add_constant(IP, SP, rest - size);
            self.w.push("1:\n");
            self.add_constant(SP, SP, -(probe.step as i64));
            instruction!(self.w, "str\tr0, [sp]");
            instruction!(self.w, "cmp\tsp, r12");
            instruction!(self.w, "bne\t1b");
        }
        if rest > 0 {
            self.add_constant(SP, SP, -rest);
            instruction!(self.w, "str\tr0, [sp]");
        }
    }

    /// Takes the frame down and leaves, by a return or else by a jump.
    pub(super) fn epilogue(&mut self, callee: Option<Operand>) {
        let (frame, tables) = (self.frame, &self.function.tables);
        match frame.frame_pointer.filter(|_| tables.dynamic_stack || frame.layout.realign.is_some()) {
            Some(pointer) => self.add_constant(SP, pointer, -frame.below_pointer),
            None => self.add_constant(SP, SP, frame.layout.size),
        }
        if let Some(floats) = frame.float_list() {
            instruction!(self.w, "vpop\t{floats}");
        }
        let [mut first, second] = frame.saved;
        let pops_pc = first.contains(LR) && callee.is_none() && !tables.pushes_arguments;
        if pops_pc {
            first.0 ^= RegSet::of(&[LR, PC]).0;
        }
        [second, first]
            .into_iter()
            .filter(|saved| saved.len() > 0)
            .for_each(|saved| instruction!(self.w, "pop\t{}", list(saved)));
        self.add_constant(SP, SP, if tables.pushes_arguments { 16 } else { 0 });
        match callee {
            Some(callee) => self.line(if callee.reg().is_some() { "bx" } else { "b" }, &[callee]),
            None if pops_pc => {}
            None => self.line("bx", &[word(LR)]),
        }
    }

    pub(super) fn end_function(&mut self) {
        self.w.define("end", 0);
        if let Some(personality) = self.w.personality.clone() {
            directive!(self.w, ".personality {}\n\t.handlerdata", personality.name);
            self.w.exception_table(&self.function.tables);
        } else if !self.w.unwinds {
            self.unwinding(format_args!(".cantunwind"));
        }
        self.unwinding(format_args!(".fnend"));
    }
}
