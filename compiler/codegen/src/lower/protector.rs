//! The stack protector that `ssp`, `sspstrong` and `sspreq` ask for.

use flint_ir::{self as ir, AttrKind, TypeKind};

use super::Lowering;
use crate::error::Result;
use crate::lir::{Cond, Op, Value};

/// Where Linux keeps the guard, from the thread pointer.
const GUARD_OFFSET: i64 = 40;
/// The smallest character array that plain `ssp` protects.
const MIN_BUFFER: u64 = 8;

impl Lowering<'_> {
    pub(super) fn needs_protector(&self, attrs: ir::AttrSet) -> bool {
        let [always, strong, plain] =
            [AttrKind::SspReq, AttrKind::SspStrong, AttrKind::Ssp].map(|kind| self.ctx.has_attr(attrs, kind));
        let is_buffer = |ty: ir::Type| matches!(*self.ctx.type_kind(ty), TypeKind::Array { element: ir::Type::I8, len } if len >= MIN_BUFFER);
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
        self.b.function.tables.makes_calls |= self.is_arm() && !self.target.armv7;
        self.b.pure(Op::ThreadPointer, self.word, &[], 0)
    }

    pub(super) fn guard_value(&mut self) -> Value {
        if self.target.guard_in_thread {
            let thread = self.thread_pointer();
            return self.b.load(self.word, thread, GUARD_OFFSET);
        }
        let address = self.symbol_address(self.symbols.library(self.module, "__stack_chk_guard"));
        self.b.load(self.word, address, 0)
    }

    /// Copies the guard into the frame, and returns the copy's address.
    pub(super) fn place_guard(&mut self) -> Value {
        self.b.function.tables.guard_slot = Some(self.b.function.tables.slots.len());
        let (slot, guard) = (self.b.slot(self.word.bytes().into(), self.word.bytes().into()), self.guard_value());
        self.b.store(self.word, slot, 0, guard);
        slot
    }

    pub(super) fn check_guard(&mut self) -> Result<()> {
        let Some(slot) = self.signature.guard else { return Ok(()) };
        let (kept, guard) = (self.b.load(self.word, slot, 0), self.guard_value());
        let (is_intact, intact, smashed) = (self.b.compare(Cond::Eq, kept, guard), self.b.block(), self.b.block());
        self.b.branch(is_intact, intact, smashed);
        self.b.data(smashed).cold = true;
        self.b.switch_to(smashed);
        self.library_call("__stack_chk_fail", &[], None)?;
        self.b.switch_to(intact);
        Ok(())
    }
}
