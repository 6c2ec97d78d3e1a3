//! Calls that become jumps.

use flint_ir::{self as ir, AttrKind, CallConv, TailKind};

use super::Lowering;
use super::call::Arguments;
use crate::error::{Result, unsupported};
use crate::lir::{Area, Call, Exit};
use crate::machine::{Assignment, Location, PieceKind};

impl Lowering<'_> {
    /// Ends the block with a jump to the callee, if the call is marked for it and nothing stands in the way.
    pub(super) fn tail_call(&mut self, inst: ir::Inst, call: &ir::Call) -> Result<bool> {
        let callee = self.body.operand(inst, 0);
        let is_required = call.tail == Some(TailKind::MustTail);
        let is_allowed = call.tail == Some(TailKind::Tail)
            && (self.target.optimise || call.conv == CallConv::TAIL)
            && !self.requests.no_tail_calls
            && !self.b.function.tables.calls_returning_twice
            // The callee may rely on the alignment that this function's own caller does not give.
            && self.requests.realign.is_none()
            && self.signature.result_address.or(self.signature.guard).is_none();
        let is_special = || self.module.as_global(callee).is_some_and(|id| self.module.globals[id].has_reserved_name());
        if !(is_required || is_allowed && self.only_returns_after(inst))
            || is_special()
            || self.inline_asm_of(callee).is_some()
        {
            return Ok(false);
        }
        self.check_call(inst, call)?;
        let mut arguments = self.arguments(inst, call)?;
        self.check_pieces(&arguments.pieces, arguments.variant)?;
        let places = self.back_end.arguments(self.target, &arguments.pieces, arguments.variant);
        let is_plain = |kind| !matches!(kind, PieceKind::ByVal { .. } | PieceKind::Nest);
        let fits =
            self.has_room_for(&places) && (is_required || arguments.pieces.iter().all(|piece| is_plain(piece.kind)));
        if !(fits && self.returns_alike(inst, call, &arguments)?) {
            if is_required {
                return unsupported("a musttail call with this convention and these types");
            }
            if !fits && call.conv == CallConv::TAIL && self.function.conv == CallConv::TAIL {
                return unsupported("a tail call under tailcc whose arguments need more stack than the caller's own");
            }
            return Ok(false);
        }
        self.check_guard()?;
        self.set_copies_aside(&mut arguments)?;
        let (callee, mut args) = (self.callee(callee)?, self.place_arguments(&arguments, &places, Area::Incoming)?);
        if is_required {
            let forwarded = &self.signature.forwarded;
            args.retain(|arg| forwarded.iter().all(|unnamed| unnamed.1 != arg.1));
            args.extend_from_slice(forwarded);
        }
        self.b.finish(Exit::TailCall(Box::new(Call::in_registers(callee, args))));
        Ok(true)
    }

    /// Whether the arguments survive the epilogue, and the callee leaves our caller what that expects.
    fn has_room_for(&self, places: &Assignment) -> bool {
        let (own, calls) = (&self.signature.arguments, &self.facts.calls);
        let [ours, theirs] = [own.preserved, places.preserved].map(|preserved| preserved.unwrap_or(calls.preserved));
        let is_lost = |location: &Location| match *location {
            Location::Reg(reg) => ours.contains(reg),
            Location::Indirect(..) => true,
            _ => false,
        };
        places.stack_bytes <= own.stack_bytes
            && places.callee_pops == own.callee_pops
            && ours.without(theirs).len() == 0
            && !places.locations.iter().any(is_lost)
            && calls.tail_call_registers.iter().any(|&reg| !places.locations.contains(&Location::Reg(reg)))
    }

    /// Whether the callee leaves its result where and how this function would.
    fn returns_alike(&self, inst: ir::Inst, call: &ir::Call, arguments: &Arguments) -> Result<bool> {
        let (own, promised) = (self.ctx.attr_list_data(self.function.attrs).ret, self.result_attributes(inst, call));
        let locations = |attrs, variant| {
            self.result_places(self.body[inst].ty, attrs, variant).map(|found| found.1.map(|places| places.locations))
        };
        let (theirs, ours) = (locations(promised, arguments.variant)?, locations(own, self.signature.variant)?);
        let extends_alike = [AttrKind::ZeroExt, AttrKind::SignExt]
            .iter()
            .all(|&kind| !self.ctx.has_attr(own, kind) || self.ctx.has_attr(promised, kind));
        // A result that nobody takes could stay on the stack of float registers, or in a register that we preserve.
        let is_dropped = self.ctx.signature(self.module.globals[self.id].value_type).0 == ir::Type::VOID;
        let is_harmless = |at: &Location| *at != Location::FloatStack && self.signature.arguments.preserved.is_none();
        let leaves_nothing = !is_dropped || theirs.iter().flatten().all(is_harmless);
        Ok(theirs.is_some() && theirs == ours && extends_alike && leaves_nothing)
    }

    /// Memory that is passed by value may lie among our own arguments, which the new ones overwrite.
    fn set_copies_aside(&mut self, arguments: &mut Arguments) -> Result<()> {
        for (piece, value) in arguments.pieces.iter().zip(&mut arguments.values) {
            if let PieceKind::ByVal { size, align } = piece.kind {
                let (copy, bytes) = (self.aligned_slot(size.max(1), align), self.b.int(self.word, size as i64));
                self.copy_memory([copy, *value, bytes], align, false, false)?;
                *value = copy;
            }
        }
        Ok(())
    }

    /// The first instruction from `start` on that makes code. The ends of lifetimes do not.
    fn next_action(&self, start: Option<ir::Inst>) -> Option<ir::Inst> {
        let mut next = start?;
        while matches!(self.body[next].op, ir::Op::Call(_))
            && self.module.as_intrinsic(self.body.operand(next, 0)) == Some(ir::Intrinsic::LifetimeEnd)
        {
            next = self.body.next_inst(next)?;
        }
        Some(next)
    }

    /// Whether all that follows a call is returning its result or nothing, perhaps from a shared block.
    fn only_returns_after(&self, call: ir::Inst) -> bool {
        let Some(mut next) = self.next_action(self.body.next_inst(call)) else { return false };
        if let (ir::Op::Br, &[ir::Value::Block(target)]) = (self.body[next].op, self.body.operands(next)) {
            next = self.next_action(self.body.first_non_phi(target)).unwrap_or(next);
        }
        let is_result = |value: ir::Value| match value {
            ir::Value::Inst(phi)
                if self.body[phi].op == ir::Op::Phi && self.body.block_of(phi) != Some(self.source) =>
            {
                self.body.block_of(phi) == self.body.block_of(next)
                    && self.body.incoming_from(phi, self.source) == Some(call.into())
            }
            _ => value == call.into(),
        };
        self.body[next].op == ir::Op::Ret && self.body.operands(next).first().is_none_or(|&value| is_result(value))
    }
}
