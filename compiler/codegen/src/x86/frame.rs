//! The stack frame: its layout, the prologue and epilogues, and their unwinding directives.

use super::abi::PRESERVED;
use super::inst::{RBP, RSP, int_name};
use super::operands::Operands;
use super::print::Printer;
use crate::emit::{INDIRECT_RELATIVE, Writer, directive, instruction};
use crate::error::Result;
use crate::frame::{Frame, has_frame_pointer};
use crate::lir::{Tables, Ty};
use crate::mir::{Operand, Reg, RegSet};

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: i64 = 128;

pub struct X86Frame {
    slots: Frame,
    has_frame_pointer: bool,
    saved: Vec<Reg>,
    /// What the prologue subtracts from the stack pointer.
    reserved: i64,
}

impl X86Frame {
    pub fn new(tables: &Tables, written: RegSet, w: &Writer) -> Result<X86Frame> {
        let has_frame_pointer = has_frame_pointer(w.target, tables);
        let saved: Vec<Reg> =
            written.within(PRESERVED).iter().filter(|&reg| !(w.is_naked || reg == RBP && has_frame_pointer)).collect();
        let slots = Frame::new(tables, 8 * (1 + saved.len() as u64 + u64::from(has_frame_pointer)), 16)?;
        let is_leaf = !tables.makes_calls && !tables.dynamic_stack && tables.asms.is_empty() && slots.realign.is_none();
        let fits_red_zone = is_leaf && !tables.no_red_zone && slots.size <= RED_ZONE;
        let reserved = if w.is_naked || fits_red_zone { 0 } else { slots.size };
        Ok(X86Frame { slots, has_frame_pointer, saved, reserved })
    }

    /// A printer of operands that knows where the slots and the incoming arguments are.
    pub fn operands<'a>(&'a self, tables: &'a Tables) -> Operands<'a> {
        let (pushed, size) = (8 * self.saved.len() as i64, self.slots.size);
        Operands {
            tables,
            slot_offsets: &self.slots.offsets,
            slots: if tables.dynamic_stack { (RBP, -pushed - size) } else { (RSP, self.reserved - size) },
            incoming: if self.has_frame_pointer { (RBP, 16) } else { (RSP, self.reserved + pushed + 8) },
        }
    }
}

impl Printer<'_, '_> {
    fn cfa_offset(&mut self, offset: i64) {
        if self.w.unwinds && !self.frame.has_frame_pointer {
            directive!(self.w, ".cfi_def_cfa_offset {offset}");
        }
    }

    pub fn prologue(&mut self) {
        let w = &mut *self.w;
        if w.unwinds {
            directive!(w, ".cfi_startproc");
        }
        if let Some(personality) = w.personality.clone() {
            let (pointer, encoding) = match w.target.is_darwin() {
                true => (personality.name.to_string(), 16),
                false => (w.pointer_to(&personality.name), 27),
            };
            let table = w.label_name("exception", 0);
            directive!(w, ".cfi_personality {INDIRECT_RELATIVE}, {pointer}\n\t.cfi_lsda {encoding}, {table}");
        }
        let mut depth = 8;
        if self.frame.has_frame_pointer {
            depth += 8;
            instruction!(w, "pushq\t%rbp");
            if w.unwinds {
                directive!(w, ".cfi_def_cfa_offset 16\n\t.cfi_offset %rbp, -16");
            }
            instruction!(w, "movq\t%rsp, %rbp");
            if w.unwinds {
                directive!(w, ".cfi_def_cfa_register %rbp");
            }
        }
        for index in 0..self.frame.saved.len() {
            let name = int_name(self.frame.saved[index], Ty::I64);
            depth += 8;
            instruction!(self.w, "pushq\t%{name}");
            self.cfa_offset(depth);
            if self.w.unwinds {
                directive!(self.w, ".cfi_offset %{name}, -{depth}");
            }
        }
        self.reserve(depth);
    }

    /// Makes room for the slots below the `depth` bytes that have been pushed.
    fn reserve(&mut self, depth: i64) {
        let (size, probe) = (self.frame.reserved, self.function.tables.probe);
        let mut rest = size;
        if let Some(probe) = probe.filter(|probe| size >= probe.step as i64) {
            if let Some(function) = probe.function {
                instruction!(self.w, "movl\t${size}, %eax");
                self.transfer("\tcall\t", Operand::Symbol(function, 0));
            } else {
                rest %= probe.step as i64;
                self.probe_pages(depth, size - rest, probe.step);
            }
        }
        if rest > 0 {
            instruction!(self.w, "subq\t${rest}, %rsp");
            self.cfa_offset(depth + size);
        }
        let Some(align) = self.frame.slots.realign else { return };
        // Less than a page is left untouched otherwise, and the next call touches that.
        if probe.is_some_and(|probe| rest as u64 + align >= probe.step) {
            instruction!(self.w, "orq\t$0, (%rsp)");
        }
        instruction!(self.w, "andq\t$-{align}, %rsp");
    }

    /// Lowers the stack pointer by a whole number of steps, and touches the stack after each.
    fn probe_pages(&mut self, depth: i64, bytes: i64, step: u64) {
        let describes = self.w.unwinds && !self.frame.has_frame_pointer;
        instruction!(self.w, "leaq\t-{bytes}(%rsp), %r11");
        if describes {
            directive!(self.w, ".cfi_def_cfa %r11, {}", depth + bytes);
        }
        self.w.push("1:\n");
        instruction!(self.w, "subq\t${step}, %rsp");
        instruction!(self.w, "movq\t$0, (%rsp)");
        instruction!(self.w, "cmpq\t%r11, %rsp");
        instruction!(self.w, "jne\t1b");
        if describes {
            directive!(self.w, ".cfi_def_cfa_register %rsp");
        }
    }

    /// Takes the frame down and leaves, by a return or else by a jump.
    pub fn epilogue(&mut self, callee: Option<Operand>) {
        let has_frame = self.frame.has_frame_pointer || self.frame.reserved > 0 || !self.frame.saved.is_empty();
        if self.w.unwinds && has_frame {
            directive!(self.w, ".cfi_remember_state");
        }
        let mut depth = 8 + 8 * self.frame.saved.len() as i64;
        if self.function.tables.dynamic_stack || self.frame.slots.realign.is_some() {
            instruction!(self.w, "leaq\t{}(%rbp), %rsp", 8 - depth);
        } else if self.frame.reserved > 0 {
            instruction!(self.w, "addq\t${}, %rsp", self.frame.reserved);
            self.cfa_offset(depth);
        }
        for index in (0..self.frame.saved.len()).rev() {
            depth -= 8;
            instruction!(self.w, "popq\t%{}", int_name(self.frame.saved[index], Ty::I64));
            self.cfa_offset(depth);
        }
        if self.frame.has_frame_pointer {
            instruction!(self.w, "popq\t%rbp");
            if self.w.unwinds {
                directive!(self.w, ".cfi_def_cfa %rsp, 8");
            }
        }
        match callee {
            Some(callee) => self.transfer("\tjmp\t", callee),
            None => instruction!(self.w, "retq"),
        }
        if self.w.unwinds && has_frame {
            directive!(self.w, ".cfi_restore_state");
        }
    }
}
