//! The stack protector that `ssp`, `sspstrong` and `sspreq` ask for.

use flint_ir::{self as ir, AttrKind, TypeKind};

use super::Lowering;
use crate::error::{Result, unsupported};
use crate::lir::{Cond, Op, Value};
use crate::target::Guard;

impl Lowering<'_> {
    pub(super) fn needs_protector(&self, attrs: ir::AttrSet) -> bool {
        let [always, strong, plain] =
            [AttrKind::SspReq, AttrKind::SspStrong, AttrKind::Ssp].map(|kind| self.ctx.has_attr(attrs, kind));
        let is_buffer = |ty: ir::Type| match *self.ctx.type_kind(ty) {
            // Darwin protects arrays of any type.
            TypeKind::Array { element, .. } if element == ir::Type::I8 || self.target.is_darwin() => {
                self.ctx.size_of(ty) >= self.requests.protected_buffer
            }
            _ => false,
        };
        let is_at_risk = |inst: ir::Inst| match self.body[inst].op {
            ir::Op::Alloca { ty, .. } => {
                let is_only_accessed = || {
                    self.body.uses(inst).all(|used| {
                        matches!((self.body[used.user].op, used.index), (ir::Op::Load(_), 0) | (ir::Op::Store(_), 1))
                    })
                };
                self.known_int(self.body.operand(inst, 0)) != Some(1)
                    || self.ctx.holds_type(ty, is_buffer)
                    || strong && !is_only_accessed()
            }
            _ => false,
        };
        always || (strong || plain) && self.body.all_insts().any(is_at_risk)
    }

    pub(super) fn thread_pointer(&mut self) -> Value {
        self.b.function.tables.makes_calls |= self.target.calls_for_thread_pointer();
        self.b.pure(Op::ThreadPointer, self.word, &[], 0)
    }

    pub(super) fn guard_value(&mut self) -> Result<Value> {
        let (base, offset) = match self.target.guard {
            Guard::InThread => (self.thread_pointer(), self.target.guard_offset),
            Guard::Global => (self.symbol_address(self.symbols.library(self.module, "__stack_chk_guard")), 0),
            Guard::PerObject => return unsupported("the stack protector of OpenBSD"),
        };
        Ok(self.b.load(self.word, base, offset))
    }

    /// Copies the guard into the frame, and returns the copy's address.
    pub(super) fn place_guard(&mut self) -> Result<Value> {
        self.b.function.tables.guard_slot = Some(self.b.function.tables.slots.len());
        let (slot, guard) = (self.b.slot(self.word.bytes().into(), self.word.bytes().into()), self.guard_value()?);
        self.b.store(self.word, slot, 0, guard);
        Ok(slot)
    }

    pub(super) fn check_guard(&mut self) -> Result<()> {
        let Some(slot) = self.signature.guard else { return Ok(()) };
        let (kept, guard) = (self.b.load(self.word, slot, 0), self.guard_value()?);
        let (is_intact, intact, smashed) = (self.b.compare(Cond::Eq, kept, guard), self.b.block(), self.b.block());
        self.b.branch(is_intact, intact, smashed);
        self.b.data(smashed).cold = true;
        self.b.switch_to(smashed);
        self.library_call("__stack_chk_fail", &[], None)?;
        self.b.switch_to(intact);
        Ok(())
    }
}
