//! `alloca`, and the other operations on the stack frame.

use flint_ir as ir;

use super::{Lowering, Parts, one};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Call, Callee, Cond, InRegisters, Op, Ty, Value};

impl Lowering<'_> {
    /// Whether an `alloca` is a fixed part of the frame.
    pub(super) fn is_static_alloca(&self, inst: ir::Inst) -> bool {
        self.body.block_of(inst) == Some(self.body.entry()) && self.known_int(self.body.operand(inst, 0)).is_some()
    }

    pub(super) fn alloca(&mut self, inst: ir::Inst, ty: ir::Type, align: u64) -> Result<Parts> {
        if self.ctx.is_scalable(ty) {
            return unsupported("a scalable vector");
        }
        let (count, size) = (self.body.operand(inst, 0), self.ctx.size_of(ty));
        let address = match self.known_int(count).filter(|_| self.is_static_alloca(inst)) {
            Some(_) if self.body.is_unused(inst) => self.b.zero(self.word),
            Some(_) if let Some(shared) = self.shared_slot(inst) => shared,
            Some(count) => self.aligned_slot(size.saturating_mul(count).max(1), align),
            None => {
                let count = self.word_value(count)?;
                let (bytes, top) = (self.b.mul_imm(count, size as i64), self.stack_pointer());
                let lowered = self.b.sub(top, bytes);
                let address = self.b.and_imm(lowered, -(align.max(self.target.stack_align()) as i64));
                self.grow_stack(top, address);
                address
            }
        };
        Ok(self.int_cast(&[address], self.word.bits(), self.scalar(self.body[inst].ty)?.bits(), false))
    }

    /// A frame that is addressed from the frame pointer cannot be realigned, so there a slot is aligned by hand.
    pub(super) fn aligned_slot(&mut self, size: u64, align: u64) -> Value {
        let natural = self.b.function.tables.slot_align;
        if align <= natural || !self.b.function.tables.dynamic_stack && align <= 256 {
            return self.b.slot(size, align);
        }
        let slot = self.b.slot(size.saturating_add(align - natural), natural);
        let raised = self.b.add_imm(slot, (align - natural) as i64);
        self.b.and_imm(raised, -(align as i64))
    }

    pub(super) fn stack_pointer(&mut self) -> Value {
        self.b.effect(Op::StackPointer, self.word, &[], 0)
    }

    pub(super) fn set_stack_pointer(&mut self, value: Value) {
        self.b.effect(Op::SetStackPointer, Ty::I32, &[value], 0);
    }

    /// Lowers the stack pointer from `top` to `bottom`, and touches each page on the way if the function asks for that.
    pub(super) fn grow_stack(&mut self, top: Value, bottom: Value) {
        let Some(probe) = self.b.function.tables.probe else { return self.set_stack_pointer(bottom) };
        if let Some((function, size_register)) = probe.function.zip(self.facts.calls.probe_size_register) {
            let args = InRegisters::from_slice(&[(self.b.sub(top, bottom), size_register)]);
            self.emit_call(Call::in_registers(Callee::Direct(function), args));
            return self.set_stack_pointer(bottom);
        }
        let (header, again, done) = (self.b.block(), self.b.block(), self.b.block());
        self.b.jump(header, &[top]);

        self.b.switch_to(header);
        let here = self.b.param(header, self.word);
        self.set_stack_pointer(here);
        self.b.effect(Op::VolatileLoad(self.word), self.word, &[here], 0);
        let left = self.b.sub(here, bottom);
        let is_far = self.b.compare_imm(Cond::Ugt, left, probe.step as i64);
        self.b.branch(is_far, again, done);

        self.b.switch_to(again);
        let next = self.b.sub_imm(here, probe.step as i64);
        self.b.jump(header, &[next]);

        self.b.switch_to(done);
        self.set_stack_pointer(bottom);
        self.b.effect(Op::VolatileLoad(self.word), self.word, &[bottom], 0);
    }

    /// The frame pointer of the caller `depth` levels up. Each frame starts with the previous one's.
    pub(super) fn frame_address(&mut self, depth: u64) -> Result<Value> {
        if depth > 1024 {
            return unsupported("a frame more than 1024 calls up");
        }
        self.b.function.tables.needs_frame_pointer = true;
        let own = self.b.effect(Op::FramePointer, self.word, &[], 0);
        Ok((0..depth).fold(own, |frame, _| self.b.load(self.word, frame, 0)))
    }

    pub(super) fn address_of_return_address(&mut self) -> Result<Value> {
        let word = i64::from(self.word.bytes());
        if self.facts.calls.link_register.is_none() {
            return Ok(self.b.stack(Area::Incoming, -word));
        }
        let frame = self.frame_address(0)?;
        Ok(self.b.add_imm(frame, word))
    }

    pub(super) fn return_address(&mut self, depth: u64) -> Result<Parts> {
        if depth == 0 && self.facts.calls.link_register.is_none() {
            return Ok(one(self.b.effect(Op::ReturnAddress, self.word, &[], 0)));
        }
        let frame = self.frame_address(depth)?;
        Ok(one(self.b.load(self.word, frame, self.word.bytes().into())))
    }
}
