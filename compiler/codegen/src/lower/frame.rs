//! Settles what kind of frame a function needs.

use flint_ir::{self as ir, AttrKind, Intrinsic};

use super::Lowering;
use crate::error::{Result, unsupported};
use crate::frame::has_frame_pointer;
use crate::lir::{AsmOperand, Probe};
use crate::requests::FramePointer;

/// What a function does with its variable arguments, if it has any.
#[derive(Clone, Copy, Default)]
pub struct VarargsUse {
    pub reads: bool,
    /// A `musttail` call passes them on.
    pub forwards: bool,
}

impl Lowering<'_> {
    fn is_naked(&self) -> bool {
        self.ctx.has_attr(self.ctx.attr_list_data(self.function.attrs).function, AttrKind::Naked)
    }

    /// Decides what must be known before anything is lowered.
    pub(super) fn survey(&mut self, attrs: ir::AttrSet) -> VarargsUse {
        let (mut dynamic, mut returns_twice, mut has_lifetimes) = (false, false, false);
        let mut varargs = VarargsUse::default();
        for inst in self.body.all_insts() {
            match self.body[inst].op {
                ir::Op::Alloca { .. } => dynamic |= !self.is_static_alloca(inst),
                ir::Op::Call(call) | ir::Op::Invoke(call) => match self.module.as_intrinsic(self.body.operand(inst, 0))
                {
                    Some(Intrinsic::StackRestore) => dynamic = true,
                    Some(Intrinsic::VaStart) => varargs.reads = true,
                    Some(Intrinsic::LifetimeStart) => has_lifetimes = true,
                    Some(Intrinsic::EhSjljSetjmp) => returns_twice = true,
                    Some(_) => {}
                    None => {
                        returns_twice |= self.may_return_twice(inst, &call);
                        varargs.forwards |= call.tail == Some(ir::TailKind::MustTail);
                    }
                },
                _ => {}
            }
        }
        let (requests, is_naked) = (self.requests, self.is_naked());
        let function =
            requests.probe_function.as_ref().map(|name| self.intern(self.symbols.library(self.module, name)));
        let tables = &mut self.b.function.tables;
        tables.dynamic_stack = dynamic;
        tables.calls_returning_twice = returns_twice;
        tables.no_red_zone = self.ctx.has_attr(attrs, AttrKind::NoRedZone);
        tables.slot_align = self.target.stack_align();
        if requests.probes {
            tables.probe = Some(Probe { step: requests.probe_step, function });
        }
        if let Some(align) = requests.realign.filter(|_| !is_naked) {
            tables.realign = Some(align.max(self.target.stack_align()));
            // The slots of a frame that grows hang from the frame pointer, which is no better aligned than the caller.
            if dynamic {
                tables.slot_align = self.word.bytes().into();
            }
        }
        // A second return goes back into lifetimes that have ended.
        if has_lifetimes && self.target.optimise && !returns_twice {
            self.share_slots();
        }
        varargs
    }

    fn may_return_twice(&self, inst: ir::Inst, call: &ir::Call) -> bool {
        let has_it = |list| self.ctx.has_attr(self.ctx.attr_list_data(list).function, AttrKind::ReturnsTwice);
        has_it(call.attrs) || self.called_function(inst).is_some_and(|function| has_it(function.attrs))
    }

    /// Decides on the frame pointer, now that every call is known, and keeps it safe from inline assembly.
    pub(super) fn finish_frame(&mut self) -> Result<()> {
        let (is_naked, tables) = (self.is_naked(), &mut self.b.function.tables);
        let is_asked = match self.requests.frame_pointer {
            FramePointer::None => false,
            FramePointer::NonLeaf { reserved } => {
                tables.reserves_frame_register = reserved;
                tables.makes_calls
            }
            FramePointer::All => true,
        };
        tables.needs_frame_pointer |= (is_asked || tables.dynamic_stack) && !is_naked;
        if tables.asms.is_empty() || !has_frame_pointer(self.target, tables) {
            return Ok(());
        }
        let frame_register = self.facts.calls.frame_register;
        for asm in &mut tables.asms {
            asm.saves_frame_pointer = asm.clobbers.contains(frame_register);
            let mut leaves_early = asm.unwinds;
            for operand in &asm.operands {
                match *operand {
                    AsmOperand::Register { fixed, .. } if fixed == Some(frame_register) => {
                        return unsupported("an operand of inline assembly in the frame pointer's register");
                    }
                    AsmOperand::Label(_) => leaves_early = true,
                    _ => {}
                }
            }
            if asm.saves_frame_pointer && leaves_early {
                return unsupported("inline assembly that clobbers the frame pointer and may jump or unwind");
            }
        }
        Ok(())
    }
}
