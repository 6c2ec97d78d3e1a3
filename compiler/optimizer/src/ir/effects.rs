//! What an instruction may do besides giving its value, and so whether it may be dropped or moved.

use flint_ir::Ordering;

use crate::prelude::*;

/// Whether an access imposes no order on others: it is not volatile, and at most `unordered`.
pub(crate) fn is_unordered(access: Access) -> bool {
    !access.volatile && access.ordering <= Ordering::Unordered
}

impl Func<'_> {
    /// What an instruction may do to memory. An ordered access counts as both reading and writing.
    #[inline]
    pub(crate) fn memory_effect(&self, inst: Inst) -> ModRef {
        match self[inst].op {
            Op::Load(access) if is_unordered(access) => ModRef::READ,
            Op::Store(access) if is_unordered(access) => ModRef::WRITE,
            Op::Load(_) | Op::Store(_) | Op::Fence(..) | Op::CmpXchg { .. } | Op::AtomicRmw(..) => ModRef::all(),
            Op::VaArg | Op::CatchPad | Op::CatchRet => ModRef::all(),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call_effects(inst).overall(),
            _ => ModRef::empty(),
        }
    }

    #[inline]
    pub(crate) fn may_write(&self, inst: Inst) -> bool {
        self.memory_effect(inst).contains(ModRef::WRITE)
    }

    #[inline]
    pub(crate) fn touches_memory(&self, inst: Inst) -> bool {
        !self.memory_effect(inst).is_empty()
    }

    /// Whether an exception may leave the function from here.
    pub(crate) fn may_throw(&self, inst: Inst) -> bool {
        match self[inst].op {
            Op::Call(_) => !self.call_has(inst, AttrKind::NoUnwind),
            Op::Invoke(_) => {
                !self.call_has(inst, AttrKind::NoUnwind) && self.unwind_pad(inst).is_none_or(|pad| !self.stops_all(pad))
            }
            Op::Resume | Op::CatchSwitch { unwinds: false } => true,
            Op::CleanupRet => self.operands(inst).len() == 1,
            _ => false,
        }
    }

    /// The first instruction that an `invoke` unwinds to.
    pub(crate) fn unwind_pad(&self, invoke: Inst) -> Option<Inst> {
        self.first_non_phi(self.targets(invoke).nth(1)?)
    }

    /// Whether every exception enters a pad. Funclets say in their own terminators where the others go.
    pub(crate) fn stops_all(&self, pad: Inst) -> bool {
        !matches!(self[pad].op, Op::LandingPad { cleanup: false }) || self.catches_all(pad)
    }

    /// Whether a pad ends the unwinder's search for a handler, which passes over cleanups.
    pub(crate) fn catches_all(&self, pad: Inst) -> bool {
        let matches_any = |&clause: &Value| match self.ctx().element_count(self.ty(clause)) {
            Some(allowed_by_filter) => allowed_by_filter == 0,
            None => self.is_zero(clause),
        };
        match self[pad].op {
            Op::LandingPad { .. } => self.operands(pad).iter().any(matches_any),
            op => op != Op::CleanupPad,
        }
    }

    /// Whether the search for a handler may go on past this function from here, even if unwinding never does.
    pub(crate) fn may_search_caller(&self, inst: Inst) -> bool {
        match self[inst].op {
            Op::Invoke(_) if !self.call_has(inst, AttrKind::NoUnwind) => {
                self.unwind_pad(inst).is_none_or(|pad| !self.catches_all(pad))
            }
            _ => self.may_throw(inst),
        }
    }

    pub(crate) fn will_return(&self, inst: Inst) -> bool {
        match self[inst].op {
            Op::Store(access) => !access.volatile,
            op => op.call().is_none() || self.call_has(inst, AttrKind::WillReturn),
        }
    }

    /// Whether control is certain to go on to whatever follows the instruction.
    pub(crate) fn always_continues(&self, inst: Inst) -> bool {
        !self.may_throw(inst) && self.will_return(inst)
    }

    pub(crate) fn has_side_effects(&self, inst: Inst) -> bool {
        self.may_write(inst) || !self.always_continues(inst)
    }

    /// Whether an instruction could be dropped if nothing used its value.
    pub(crate) fn is_removable(&self, inst: Inst) -> bool {
        let op = self[inst].op;
        if op.is_terminator() || op.is_exception_pad() {
            return false;
        }
        let Op::Call(call) = op else { return !self.has_side_effects(inst) || self.is_constant_load(inst) };
        let first = self.call_args(inst).first().copied();
        match self.intrinsic(inst) {
            Some(Intrinsic::Assume) => call.bundle_inputs == 0 && first.is_some_and(|condition| self.is_one(condition)),
            Some(Intrinsic::Guard) => first.is_some_and(|condition| self.is_one(condition)),
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => first.is_some_and(|object| {
                self.is_undef(object) || self.users(object).all(|user| self.is_lifetime_marker(user))
            }),
            Some(Intrinsic::StackSave | Intrinsic::LaunderInvariantGroup) => true,
            Some(Intrinsic::AllowRuntimeCheck | Intrinsic::AllowUbsanCheck) => true,
            Some(_) => !self.has_side_effects(inst) || self.ignores_float_exceptions(inst),
            None => {
                let frees_nothing = || self.freed_pointer(inst).is_some_and(|p| self.is_zero(p) || self.is_undef(p));
                let no_op =
                    || self.is_allocation(inst) || frees_nothing() || crate::simplify::is_harmless_call(self, inst);
                !self.is_must_tail(inst) && (!self.has_side_effects(inst) || no_op())
            }
        }
    }

    /// An atomic load from a constant, which orders nothing.
    fn is_constant_load(&self, inst: Inst) -> bool {
        let variable = || self.module.globals[self.module.as_global(self.operand(inst, 0))?].variable();
        matches!(self[inst].op, Op::Load(access) if !access.volatile) && variable().is_some_and(|v| v.constant)
    }

    /// A constrained floating-point intrinsic whose exceptions need not be kept.
    fn ignores_float_exceptions(&self, inst: Inst) -> bool {
        let mode = self.call_args(inst).last().and_then(|&last| self.ctx().md_as_string(self.as_metadata(last)?));
        matches!(mode, Some(b"fpexcept.ignore" | b"fpexcept.maytrap"))
    }

    pub(crate) fn is_dead(&self, inst: Inst) -> bool {
        self.is_unused(inst) && self.is_removable(inst)
    }

    /// Whether an instruction may run where it would not have, as far as undefined behaviour and effects go.
    pub(crate) fn is_speculatable(&self, inst: Inst) -> bool {
        match (self[inst].op, self.operands(inst)) {
            (Op::Binary(op), &[dividend, divisor]) if op.is_division() => self.int(divisor).is_some_and(|divisor| {
                let overflows = divisor.is_all_ones() && self.int(dividend).is_none_or(|int| int.is_signed_min());
                !(divisor.is_zero() || (matches!(op, SDiv | SRem) && overflows))
            }),
            (Op::Load(access), &[pointer]) => {
                let sanitized = [
                    AttrKind::SanitizeAddress,
                    AttrKind::SanitizeThread,
                    AttrKind::SanitizeHwAddress,
                    AttrKind::SanitizeMemTag,
                ];
                is_unordered(access)
                    && self.can_load(pointer, self[inst].ty, access.align)
                    && !sanitized.iter().any(|&kind| self.is_marked(kind))
            }
            (Op::Call(_), _) => {
                // A coroutine may go on in another thread, whose variables are elsewhere.
                let may_change_thread = self.intrinsic(inst) == Some(Intrinsic::ThreadLocalAddress)
                    && self.is_marked(AttrKind::PresplitCoroutine);
                self.call_has(inst, AttrKind::Speculatable)
                    && !may_change_thread
                    && !self.has_side_effects(inst)
                    && !self.call_has(inst, AttrKind::Convergent)
            }
            (op, _) => is_pure_operation(op),
        }
    }

    /// Whether an instruction may be speculated along with those before it in its block. They lose their promises on
    /// the way, so a load cannot count on one of them for its address.
    pub(crate) fn is_speculatable_with_block(&self, inst: Inst) -> bool {
        let has_address_from_block = matches!(self[inst].op, Op::Load(_))
            && self.home(self.strip_offsets(self.operand(inst, 0)).0) == Some(self.parent(inst));
        !has_address_from_block && self.is_speculatable(inst)
    }

    /// Whether an instruction's value depends on its operands alone, so that an equal one can stand in for it.
    #[inline]
    pub(crate) fn is_pure(&self, inst: Inst) -> bool {
        match self[inst].op {
            Op::Call(_) => self.is_mergeable_call(inst) && !self.touches_memory(inst),
            op => is_pure_operation(op),
        }
    }

    /// Whether a call could be replaced by an earlier one like it, if memory allows.
    pub(crate) fn is_mergeable_call(&self, inst: Inst) -> bool {
        let unique = self[inst].ty == Type::TOKEN
            || self.is_must_tail(inst)
            || self.call_has(inst, AttrKind::Convergent)
            || self.call_has(inst, AttrKind::NoMerge);
        let asm = self.operand(inst, 0).as_const().map(|callee| self.ctx().constant(callee));
        let volatile_asm = matches!(asm, Some(ConstantKind::InlineAsm(asm)) if asm.side_effects);
        self[inst].ty != Type::VOID && !unique && !volatile_asm && !self.is_marked(AttrKind::PresplitCoroutine)
    }

    /// Whether an instruction may be copied into several places.
    pub(crate) fn is_duplicable(&self, inst: Inst) -> bool {
        let pinned = self.call_has(inst, AttrKind::NoDuplicate)
            || self.call_has(inst, AttrKind::Convergent)
            || self.is_coroutine_landmark(inst);
        !pinned && self[inst].ty != Type::TOKEN && !matches!(self[inst].op, Op::IndirectBr | Op::CallBr(_))
    }

    /// An `alloca` of a constant size in the entry block, which is part of the frame.
    pub(crate) fn is_static_alloca(&self, inst: Inst) -> bool {
        matches!(self[inst].op, Op::Alloca { inalloca: false, .. })
            && self.block_of(inst) == Some(self.entry())
            && self.int(self.operand(inst, 0)).is_some()
    }
}

fn is_pure_operation(op: Op) -> bool {
    use Op::*;
    matches!(op, Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | FNeg | Gep(_) | Select | Freeze)
        || matches!(op, ExtractElement | InsertElement | ShuffleVector(_) | ExtractValue(_) | InsertValue(_))
}
