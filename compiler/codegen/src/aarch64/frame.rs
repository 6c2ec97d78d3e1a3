//! AArch64's prologue and epilogue.
//!
//! From the caller's stack pointer down: `x29` and `x30`, the other saved registers, then the shared [`Frame`].

use super::expand::Expander;
use super::inst::{FP, IP0, IP1, LR, Op, SP};
use super::line::{Arg, Offset};
use crate::assembler::FrameRule;
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::{Frame, Places, has_frame_pointer};
use crate::lir::{Tables, Ty};
use crate::mir::{Flags, Operand, Reg, RegSet};

/// The bytes of two saved registers.
const PAIR: i64 = 16;

/// What one function saves, and where everything in its frame is.
pub struct AArch64Frame {
    pub places: Places,
    size: i64,
    realign: Option<u64>,
    has_frame_pointer: bool,
    /// One or two registers of a kind in each, from the lowest address up.
    saved: Vec<Vec<Reg>>,
    pushed: i64,
}

impl AArch64Frame {
    pub fn new(tables: &Tables, written: RegSet, w: &Writer) -> Result<AArch64Frame> {
        let has_frame_pointer = has_frame_pointer(w.target, tables);
        let written = if w.is_naked { RegSet::default() } else { written };
        let mut saved = Vec::new();
        for kind in [RegSet::FLOATS, RegSet::INTS] {
            saved.extend(
                Vec::from_iter(written.within(tables.preserved).within(kind).iter()).chunks(2).map(<[Reg]>::to_vec),
            );
        }
        if has_frame_pointer || written.contains(LR) || written.contains(FP) {
            saved.push(vec![FP, LR]);
        }
        let pushed = PAIR * saved.len() as i64;
        let Frame { offsets, size, realign } = Frame::new(tables, pushed as u64, w.target.stack_align())?;
        let size = if w.is_naked { 0 } else { size };
        let places = Places {
            slots: if tables.dynamic_stack { (FP, PAIR - pushed - size) } else { (SP, 0) },
            slot_offsets: offsets,
            incoming: if has_frame_pointer { (FP, PAIR) } else { (SP, size + pushed) },
            stack_register: SP,
        };
        Ok(AArch64Frame { places, size, realign, has_frame_pointer, saved, pushed })
    }
}

impl Expander<'_, '_> {
    fn move_saved(&mut self, [single, pair]: [Op; 2], regs: &[Reg], offset: Offset) {
        let mut args =
            Vec::from_iter(regs.iter().map(|&reg| Arg::Reg(reg, if reg.is_float() { Ty::F64 } else { Ty::I64 })));
        args.push(Arg::Mem(SP, offset));
        self.line(if regs.len() == 2 { pair } else { single }, &args);
    }

    fn note_depth(&mut self, depth: i64) {
        if !self.frame.has_frame_pointer {
            self.w.frame_rule(FrameRule::BaseOffset(depth));
        }
    }

    pub fn prologue(&mut self) {
        let frame = self.frame;
        self.w.start_frame();
        for (regs, at) in frame.saved.iter().zip((0..).step_by(PAIR as usize)) {
            let offset = if at == 0 { Offset::Before(-frame.pushed) } else { Offset::Number(at) };
            self.move_saved([Op::Store, Op::Stp], regs, offset);
            if at == 0 {
                self.w.frame_rule(FrameRule::BaseOffset(frame.pushed));
            }
        }
        if frame.has_frame_pointer {
            self.add_constant(FP, SP, frame.pushed - PAIR);
            self.w.frame_rule(FrameRule::Base(FP, PAIR));
        }
        for (index, regs) in frame.saved.iter().enumerate().rev() {
            for (place, &reg) in regs.iter().enumerate().rev() {
                self.w.frame_rule(FrameRule::Saved(reg, PAIR * index as i64 + 8 * place as i64 - frame.pushed));
            }
        }
        if frame.size > 0 {
            self.reserve(frame.size);
            self.note_depth(frame.pushed + frame.size);
        }
        if let Some(align) = frame.realign {
            self.line(Op::Mov, &[Arg::word(IP0), Arg::word(SP)]);
            self.line(Op::And, &[Arg::word(SP), Arg::word(IP0), Arg::Imm(-(align as i64))]);
            self.touch_stack();
        }
    }

    fn touch_stack(&mut self) {
        if self.function.tables.probe.is_some() {
            self.line(Op::Load, &[Arg::Zero(Ty::I64), Arg::at(SP, 0)]);
        }
    }

    /// Lowers the stack pointer. A call touches no stack here, so probing also covers the last part of a page.
    fn reserve(&mut self, size: i64) {
        let step = self.function.tables.probe.map_or(i64::MAX, |probe| probe.step as i64);
        let rest = size % step;
        if size > rest {
            let again = self.w.local_label();
            self.add_constant(IP1, SP, rest - size);
            if !self.frame.has_frame_pointer {
                self.w.frame_rule(FrameRule::Base(IP1, self.frame.pushed + size - rest));
            }
            self.w.define(again);
            self.add_constant(SP, SP, -step);
            self.touch_stack();
            self.line(Op::Cmp, &[Arg::word(SP), Arg::word(IP1)]);
            self.jump_if(Flags::NotEqual, again);
            if !self.frame.has_frame_pointer {
                self.w.frame_rule(FrameRule::BaseRegister(SP));
            }
        }
        if rest > 0 {
            self.add_constant(SP, SP, -rest);
            self.touch_stack();
        }
    }

    /// Takes the frame down and leaves, by a return or else by a jump.
    pub fn epilogue(&mut self, callee: Option<Operand>) {
        let frame = self.frame;
        let has_frame = frame.pushed + frame.size > 0;
        if has_frame {
            self.w.frame_rule(FrameRule::Remember);
        }
        if self.function.tables.dynamic_stack || frame.realign.is_some() {
            self.add_constant(SP, FP, PAIR - frame.pushed);
        } else {
            self.add_constant(SP, SP, frame.size);
        }
        if frame.has_frame_pointer || frame.size > 0 {
            self.w.frame_rule(FrameRule::Base(SP, frame.pushed));
        }
        for (index, regs) in frame.saved.iter().enumerate().rev() {
            let offset = if index == 0 { Offset::After(frame.pushed) } else { Offset::Number(PAIR * index as i64) };
            self.move_saved([Op::Load, Op::Ldp], regs, offset);
        }
        if frame.pushed > 0 {
            self.w.frame_rule(FrameRule::BaseOffset(0));
        }
        match callee {
            Some(callee) => self.line(if callee.reg().is_some() { Op::Br } else { Op::B }, &[self.arg(callee)]),
            None => self.line(Op::Ret, &[]),
        }
        if has_frame {
            self.w.frame_rule(FrameRule::Restore);
        }
    }
}
