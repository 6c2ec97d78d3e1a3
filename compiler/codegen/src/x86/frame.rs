//! The stack frame: its layout, the prologue and epilogues, and their unwinding rules.

use super::Mode;
use super::expand::Expander;
use super::inst::{Instruction, Int, Plain, R11, RAX, RBP, RCX, RDX, RSP};
use super::line::{Arg, Memory};
use crate::assembler::FrameRule;
use crate::emit::Writer;
use crate::error::{Result, unsupported};
use crate::frame::{Frame, Places, has_frame_pointer};
use crate::lir::{Area, Tables, Ty};
use crate::mir::{Flags, Operand, Reg, RegSet};

/// The bytes below x86-64's stack pointer that signal handlers leave alone.
const RED_ZONE: i64 = 128;

/// What one function saves, and where everything in its frame is.
pub struct X86Frame {
    pub places: Places,
    realign: Option<u64>,
    has_frame_pointer: bool,
    saved: Vec<Reg>,
    /// The vector registers that a convention other than C's preserves. They are stored just below the others.
    saved_vectors: Vec<Reg>,
    /// The bytes of the return address and the pushed registers.
    pushed: i64,
    /// What the prologue then subtracts from the stack pointer.
    reserved: i64,
}

impl X86Frame {
    pub fn new(tables: &Tables, written: RegSet, w: &Writer) -> Result<X86Frame> {
        let (mode, word) = (Mode::of(w.target), i64::from(w.target.word().bytes()));
        let has_frame_pointer = has_frame_pointer(w.target, tables);
        let is_saved = |reg: &Reg| !(w.is_naked || *reg == RBP && has_frame_pointer);
        let probing = if tables.probe.is_some() { RegSet::of(&[RAX]) } else { RegSet::default() };
        let changed = written.with(probing).within(tables.preserved);
        let (saved_vectors, saved): (Vec<Reg>, Vec<Reg>) =
            changed.iter().filter(is_saved).partition(|reg| reg.is_float());
        let pushed = word * (1 + saved.len() as i64 + i64::from(has_frame_pointer));
        let vector_bytes = 16 * saved_vectors.len() as i64;
        let Frame { offsets, size, realign } =
            Frame::new(tables, (pushed + vector_bytes) as u64, w.target.stack_align())?;
        let size = size + vector_bytes;
        let is_leaf = !tables.makes_calls && !tables.dynamic_stack && !tables.has_foreign_code && realign.is_none();
        let fits_red_zone = mode == Mode::Long && is_leaf && !tables.no_red_zone && size <= RED_ZONE;
        let reserved = if w.is_naked || fits_red_zone { 0 } else { size };
        let places = Places {
            slots: if tables.dynamic_stack { (RBP, 2 * word - pushed - size) } else { (RSP, reserved - size) },
            slot_offsets: offsets,
            incoming: if has_frame_pointer { (RBP, 2 * word) } else { (RSP, reserved + pushed) },
            stack_register: RSP,
        };
        Ok(X86Frame { places, realign, has_frame_pointer, saved, saved_vectors, pushed, reserved })
    }
}

impl Expander<'_, '_> {
    fn note_depth(&mut self, depth: i64) {
        if !self.frame.has_frame_pointer {
            self.w.frame_rule(FrameRule::BaseOffset(depth));
        }
    }

    /// Tells the unwinder that the stack pointer is this far below its place in the body.
    pub fn note_pushed(&mut self, bytes: i64) {
        self.note_depth(self.frame.pushed + self.frame.reserved + bytes);
    }

    /// Puts the stack pointer back after a callee has taken its arguments.
    pub fn undo_pop(&mut self, bytes: i64) {
        self.note_pushed(-bytes);
        self.on_stack_pointer(Int::Sub, bytes);
        self.note_pushed(0);
    }

    fn on_stack_pointer(&mut self, op: Int, value: i64) {
        self.line(op, self.word, &[Arg::number(value), self.whole(RSP)]);
    }

    pub fn prologue(&mut self) -> Result<()> {
        let (frame, word) = (self.frame, i64::from(self.word.bytes()));
        self.w.start_frame();
        let mut depth = word;
        if frame.has_frame_pointer {
            depth += word;
            self.line(Int::Push, self.word, &[self.whole(RBP)]);
            self.w.frame_rule(FrameRule::BaseOffset(depth));
            self.w.frame_rule(FrameRule::Saved(RBP, -depth));
            self.line(Int::Mov, self.word, &[self.whole(RSP), self.whole(RBP)]);
            self.w.frame_rule(FrameRule::BaseRegister(RBP));
        }
        for &reg in &frame.saved {
            depth += word;
            self.line(Int::Push, self.word, &[self.whole(reg)]);
            self.note_depth(depth);
            self.w.frame_rule(FrameRule::Saved(reg, -depth));
        }
        self.reserve()?;
        for (&reg, place) in frame.saved_vectors.iter().zip(1..) {
            self.line(Plain::Movups, Ty::V128, &[Arg::Reg(reg, Ty::V128), self.saved_vector(place)]);
        }
        Ok(())
    }

    /// The place of a saved vector register, counted down from 1.
    fn saved_vector(&self, place: i64) -> Arg<'static> {
        let (base, offset) = self.frame.places.locate(Area::Incoming, -self.frame.pushed - 16 * place);
        Arg::Mem(Memory::at(base, offset))
    }

    /// The first of these registers in which no argument has arrived.
    fn spare_register(&self, candidates: &[Reg]) -> Result<Reg> {
        match candidates.iter().find(|&&reg| !self.function.tables.argument_registers.contains(reg)) {
            Some(&reg) => Ok(reg),
            None => unsupported("probing the stack in a function whose arguments take the register for that"),
        }
    }

    /// Makes room for the slots.
    fn reserve(&mut self) -> Result<()> {
        let (size, probe) = (self.frame.reserved, self.function.tables.probe);
        let mut rest = size;
        if let Some(probe) = probe.filter(|probe| size >= probe.step as i64) {
            if let Some(function) = probe.function {
                self.line(Int::Mov, Ty::I32, &[Arg::number(size), Arg::Reg(self.spare_register(&[RAX])?, Ty::I32)]);
                self.transfer(Instruction::Call, Operand::Symbol(function, 0));
            } else {
                rest %= probe.step as i64;
                self.probe_pages(size - rest, probe.step)?;
            }
        }
        if rest > 0 {
            self.on_stack_pointer(Int::Sub, rest);
            self.note_pushed(0);
        }
        let Some(align) = self.frame.realign else { return Ok(()) };
        // Less than a page is left untouched otherwise, and the next call touches that.
        if probe.is_some_and(|probe| rest as u64 + align >= probe.step) {
            self.line(Int::Or, self.word, &[Arg::number(0), Arg::Mem(Memory::at(RSP, 0))]);
        }
        self.on_stack_pointer(Int::And, -(align as i64));
        Ok(())
    }

    /// Lowers the stack pointer by a whole number of steps, and touches the stack after each.
    fn probe_pages(&mut self, bytes: i64, step: u64) -> Result<()> {
        let end = self.spare_register(if self.mode == Mode::Long { &[R11] } else { &[RAX, RDX, RCX] })?;
        let (word, again) = (self.word, self.w.local_label());
        self.line(Int::Lea, word, &[Arg::Mem(Memory::at(RSP, -bytes)), self.whole(end)]);
        if !self.frame.has_frame_pointer {
            self.w.frame_rule(FrameRule::Base(end, self.frame.pushed + bytes));
        }
        self.w.define(again);
        self.on_stack_pointer(Int::Sub, step as i64);
        self.line(Int::Mov, word, &[Arg::number(0), Arg::Mem(Memory::at(RSP, 0))]);
        self.line(Int::Cmp, word, &[self.whole(end), self.whole(RSP)]);
        self.jump(Some(Flags::NotEqual), again);
        if !self.frame.has_frame_pointer {
            self.w.frame_rule(FrameRule::BaseRegister(RSP));
        }
        Ok(())
    }

    /// Takes the frame down and leaves, by a return or else by a jump.
    pub fn epilogue(&mut self, callee: Option<Operand>) -> Result<()> {
        let (frame, tables, word) = (self.frame, &self.function.tables, i64::from(self.word.bytes()));
        let has_frame = frame.pushed + frame.reserved > word;
        if has_frame {
            self.w.frame_rule(FrameRule::Remember);
        }
        for (&reg, place) in frame.saved_vectors.iter().zip(1..) {
            self.line(Plain::Movups, Ty::V128, &[self.saved_vector(place), Arg::Reg(reg, Ty::V128)]);
        }
        let mut depth = frame.pushed;
        if tables.dynamic_stack || frame.realign.is_some() {
            self.line(Int::Lea, self.word, &[Arg::Mem(Memory::at(RBP, 2 * word - depth)), self.whole(RSP)]);
        } else if frame.reserved > 0 {
            self.on_stack_pointer(Int::Add, frame.reserved);
            self.note_depth(depth);
        }
        for &reg in frame.saved.iter().rev() {
            depth -= word;
            self.line(Int::Pop, self.word, &[self.whole(reg)]);
            self.note_depth(depth);
        }
        if frame.has_frame_pointer {
            self.line(Int::Pop, self.word, &[self.whole(RBP)]);
            self.w.frame_rule(FrameRule::Base(RSP, word));
        }
        match (callee, u16::try_from(tables.pops)) {
            (Some(callee), _) => self.transfer(Instruction::Jump, callee),
            (None, Ok(0)) => self.line(Int::Ret, self.word, &[]),
            (None, Ok(popped)) => self.line(Int::Ret, self.word, &[Arg::number(popped.into())]),
            (None, Err(_)) => return unsupported("a function that pops 64 KiB of arguments"),
        }
        if has_frame {
            self.w.frame_rule(FrameRule::Restore);
        }
        Ok(())
    }
}
