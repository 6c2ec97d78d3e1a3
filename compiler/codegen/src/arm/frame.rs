//! ARM's prologue and epilogue.
//!
//! From the caller's stack pointer down: `r0` to `r3` of a variadic function, the saved integer registers, the saved
//! `d` registers, then the shared [`Frame`].

use super::abi::CLOBBERED;
use super::expand::Expander;
use super::frame_register;
use super::inst::{Access, Core};
use super::inst::{IP, LR, PC, SP};
use super::line::{Arg, Memory, Op};
use super::unwind::Step;
use crate::assembler::Expr;
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::{Frame, Places, has_frame_pointer};
use crate::lir::Tables;
use crate::mir::{Flags, Operand, Reg, RegSet};

const ARGUMENT_REGISTERS: RegSet = RegSet(0xf);

/// What one function saves, and where everything in its frame is.
pub struct ArmFrame {
    pub places: Places,
    size: i64,
    realign: Option<u64>,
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
            written.within(RegSet::FLOATS).iter().last().map_or(0, |last| last.number().saturating_sub(7));
        let pushed = i64::from(4 * ints.len() + 8 * saved_floats);
        let arguments = if tables.pushes_arguments { 16 } else { 0 };
        let Frame { offsets, size, realign } = Frame::new(tables, (pushed + arguments) as u64, w.target.stack_align())?;
        let (size, below_pointer) = (if w.is_naked { 0 } else { size }, pushed - 8);
        let places = Places {
            slots: frame_pointer.filter(|_| tables.dynamic_stack).map_or((SP, 0), |reg| (reg, -below_pointer - size)),
            slot_offsets: offsets,
            incoming: frame_pointer.map_or((SP, size + pushed + arguments), |reg| (reg, 8 + arguments)),
            stack_register: SP,
        };
        Ok(ArmFrame { places, size, realign, frame_pointer, saved, saved_floats, below_pointer })
    }
}

impl Expander<'_, '_> {
    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        self.unwinder.start(self.w);
        if self.function.tables.pushes_arguments {
            self.unwinder.note(self.w, Step::Pad(16));
            self.line(Op::Push, &[Arg::List(ARGUMENT_REGISTERS)]);
        }
        for (step, saved) in frame.saved.into_iter().enumerate().filter(|(_, saved)| saved.len() > 0) {
            self.unwinder.note(self.w, Step::Save(saved));
            self.line(Op::Push, &[Arg::List(saved)]);
            if let Some(pointer) = frame.frame_pointer.filter(|_| step == 0) {
                let offset = i64::from(4 * saved.len() - 8);
                self.unwinder.note(self.w, Step::SetPointer(pointer, offset));
                self.add_constant(pointer, SP, offset);
            }
        }
        if frame.saved_floats > 0 {
            self.unwinder.note(self.w, Step::SaveFloats(frame.saved_floats));
            self.line(Op::PushFloats, &[Arg::SavedFloats(frame.saved_floats)]);
        }
        if frame.size > 0 {
            self.unwinder.note(self.w, Step::Pad(frame.size));
            self.reserve(frame.size);
        }
        if let Some(align) = frame.realign {
            self.line(Core::Bic, &[Arg::Reg(SP), Arg::Reg(SP), Arg::Imm(align as i64 - 1)]);
            if self.function.tables.probe.is_some() {
                self.touch_stack();
            }
        }
    }

    fn touch_stack(&mut self) {
        self.line(Op::Access(Access::Str), &[Arg::Reg(Reg(0)), Arg::Mem(Memory::at(SP, 0))]);
    }

    /// Lowers the stack pointer. A call touches no stack here, so probing also covers the last part of a page.
    fn reserve(&mut self, size: i64) {
        let Some(probe) = self.function.tables.probe else { return self.add_constant(SP, SP, -size) };
        let rest = size % probe.step as i64;
        if size > rest {
            let again = self.w.local_label();
            self.has_used_scratch = true;
            self.add_constant(IP, SP, rest - size);
            self.w.define(again);
            self.add_constant(SP, SP, -(probe.step as i64));
            self.touch_stack();
            self.line(Core::Cmp, &[Arg::Reg(SP), Arg::Reg(IP)]);
            self.line_if(Some(Flags::NotEqual), Core::B, &[Arg::Place(Expr::of(again))]);
        }
        if rest > 0 {
            self.add_constant(SP, SP, -rest);
            self.touch_stack();
        }
    }

    /// Takes the frame down and leaves, by a return or else by a jump.
    pub(super) fn epilogue(&mut self, callee: Option<Operand>) {
        let (frame, tables) = (self.frame, &self.function.tables);
        match frame.frame_pointer.filter(|_| tables.dynamic_stack || frame.realign.is_some()) {
            Some(pointer) => self.add_constant(SP, pointer, -frame.below_pointer),
            None => self.add_constant(SP, SP, frame.size),
        }
        if frame.saved_floats > 0 {
            self.line(Op::PopFloats, &[Arg::SavedFloats(frame.saved_floats)]);
        }
        let [mut first, second] = frame.saved;
        let pops_pc = first.contains(LR) && callee.is_none() && !tables.pushes_arguments;
        if pops_pc {
            first.0 ^= RegSet::of(&[LR, PC]).0;
        }
        for saved in [second, first].into_iter().filter(|saved| saved.len() > 0) {
            self.line(Op::Pop, &[Arg::List(saved)]);
        }
        self.add_constant(SP, SP, if tables.pushes_arguments { 16 } else { 0 });
        match callee {
            Some(callee) => self.line(if callee.reg().is_some() { Core::Bx } else { Core::B }, &[self.arg(callee)]),
            None if pops_pc => {}
            None => self.line(Core::Bx, &[Arg::Reg(LR)]),
        }
    }
}
