//! Finds the landmarks of a coroutine, puts each on the border of a block, and lowers what all three parts do alike.

use flint_ir::{AttrListData, CoroutineIntrinsic};

use super::Refusal;
use super::handles::promise_offset;
use super::parts::Role;
use crate::passes::mem2reg;
use crate::prelude::*;

/// A place where a coroutine stops.
pub(super) struct Suspension {
    /// The block that ends there, with a jump to that of `outcome`.
    pub(super) block: Block,
    /// A phi in place of the call of `llvm.coro.suspend`. So far it has only the -1 that means "return".
    pub(super) outcome: Inst,
    pub(super) is_final: bool,
    /// The call just before it that resumes another coroutine.
    pub(super) transfer: Option<Inst>,
}

/// A coroutine that is ready to be copied. The copies have the same handles, so this describes them too.
pub(super) struct Coroutine {
    /// The call of `llvm.coro.begin`, which stands for the frame.
    pub(super) begin: Inst,
    /// The block just after it.
    pub(super) started: Block,
    /// The alignment that the frame's allocator gives.
    pub(super) allocator_align: Align,
    /// The `alloca` of the promise, with its offset.
    pub(super) promise: Option<(Inst, u64)>,
    /// The type and offset of the number of the latest suspension.
    pub(super) index: (Type, u64),
    pub(super) suspensions: Vec<Suspension>,
    /// The blocks that end where `llvm.coro.end` was. Only the ramp goes on from there.
    pub(super) ends: Vec<Block>,
}

/// The call of `llvm.coro.begin` that makes a function a coroutine, unlike those of ramps that were inlined into it.
pub(super) fn own_begin(f: &Func) -> Result<Option<Inst>, Refusal> {
    let mut found = None;
    for inst in f.all_insts().filter(|&inst| f.intrinsic(inst) == Some(Intrinsic::CoroBegin)) {
        let id = f.call_args(inst)[0].as_inst().filter(|&id| f.intrinsic(id) == Some(Intrinsic::CoroId));
        let id = id.ok_or("the token of 'llvm.coro.begin' does not come from 'llvm.coro.id'")?;
        // LLVM puts a table of the parts in the last argument when it splits a coroutine.
        if f.is_zero(f.call_args(id)[3]) && found.replace(inst).is_some() {
            return Err("'llvm.coro.begin' is called twice".into());
        }
    }
    Ok(found)
}

/// Lowers the intrinsics that allow for a frame that is not allocated. Here, all are.
pub(super) fn lower_allocation(f: &mut Func, own_begin: Option<Inst>) {
    for inst in f.coroutine_calls() {
        match f.intrinsic(inst) {
            Some(Intrinsic::CoroAlloc) => f.replace(inst, Constant::TRUE.into()),
            Some(Intrinsic::CoroBegin) if Some(inst) == own_begin => {}
            Some(Intrinsic::CoroBegin | Intrinsic::CoroFree) => f.replace(inst, f.call_args(inst)[1]),
            Some(Intrinsic::CoroId) => f.discard(inst),
            Some(Intrinsic::CoroEnd) if own_begin.is_none() => f.discard(inst),
            _ => {}
        }
    }
}

impl Coroutine {
    /// Returns nothing if the function turns out never to start a coroutine.
    pub(super) fn prepare(f: &mut Func) -> Result<Option<Coroutine>, Refusal> {
        f.remove_unreachable_blocks();
        let Some(begin) = own_begin(f)? else {
            if f.all_insts().any(|inst| f.intrinsic(inst) == Some(Intrinsic::CoroSuspend)) {
                return Err("it suspends without a call of 'llvm.coro.begin'".into());
            }
            return Ok(None);
        };
        check_copyable(f, begin)?;
        copy_byval_parameters(f);
        promote_temporaries(f);

        let id = f.call_args(begin)[0].as_inst().expect("the token was checked");
        let (allocator_align, promise) = read_id(f, id)?;
        let header_size = 2 * f.ctx().size_of(Type::PTR);
        let promise_end = match promise {
            Some((alloca, offset)) => {
                let size = f.object_size(alloca.into()).and_then(|size| size.checked_add(offset));
                size.filter(|&size| size < super::frame::MAX_SIZE).ok_or("its promise has no size that fits")?
            }
            None => header_size,
        };
        lower_allocation(f, Some(begin));

        let suspends: Vec<Inst> =
            f.all_insts().filter(|&inst| f.intrinsic(inst) == Some(Intrinsic::CoroSuspend)).collect();
        let index_type = if suspends.len() <= 128 { Type::I8 } else { Type::I32 };
        let index = (index_type, f.ctx().align_of(index_type).round_up(promise_end));
        let started = f.split_block(f.next_inst(begin).expect("a call ends no block"), "coro.started");
        let mut coroutine =
            Coroutine { begin, started, allocator_align, promise, index, suspensions: Vec::new(), ends: Vec::new() };
        coroutine.record_states(f, &suspends)?;
        let transfers = lower_awaits(f);
        coroutine.cut_blocks(f, &transfers);
        Ok(Some(coroutine))
    }

    /// Stores the number of each suspension at the place from which another thread may resume it.
    fn record_states(&self, f: &mut Func, suspends: &[Inst]) -> Result<(), Refusal> {
        let dominators = f.dominators();
        let has_frame = |f: &Func, inst: Inst| dominators.dominates(self.started, f.parent(inst));
        let mut final_index = None;
        for (index, &suspend) in suspends.iter().enumerate() {
            let save = f.call_args(suspend)[0].as_inst();
            if save.is_some_and(|save| f.intrinsic(save) != Some(Intrinsic::CoroSave) || !f.has_one_use(save)) {
                return Err("each 'llvm.coro.suspend' needs its own 'llvm.coro.save', or none".into());
            }
            let is_final = f.int(f.call_args(suspend)[1]).ok_or("whether a suspension is final must be constant")?;
            let place = save.unwrap_or(suspend);
            if !has_frame(f, place) {
                return Err("it may suspend before 'llvm.coro.begin'".into());
            }
            self.store_state(f.before(place), Some(index), is_final.is_one());
            if is_final.is_one() {
                final_index = Some(index);
            }
        }
        for inst in f.coroutine_calls() {
            match f.intrinsic(inst) {
                Some(Intrinsic::CoroSave) => f.discard(inst),
                Some(Intrinsic::CoroFrame) if has_frame(f, inst) => f.replace(inst, self.begin.into()),
                Some(Intrinsic::CoroFrame) => return Err("'llvm.coro.frame' precedes 'llvm.coro.begin'".into()),
                Some(Intrinsic::CoroEnd) => {
                    let unwinds = f.int(f.call_args(inst)[1]).ok_or("whether an end unwinds must be constant")?;
                    if unwinds.is_one() {
                        // An exception that leaves the body leaves the coroutine at its final suspension.
                        if has_frame(f, inst) {
                            self.store_state(f.before(inst), final_index, true);
                        }
                        f.discard(inst);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn store_state(&self, f: &mut Func, index: Option<usize>, is_done: bool) {
        if is_done {
            let (field, access) = f.function_field(self.begin.into(), Role::Resume);
            f.store(Constant::NULL.into(), field, access);
        }
        if let Some(index) = index {
            let (field, access) = self.index_field(f, self.begin.into());
            f.named(field, "index.addr");
            let index = f.constant(self.index.0, index as i64);
            f.store(index, field, access);
        }
    }

    pub(super) fn index_field(&self, f: &mut Func, frame: Value) -> (Value, Access) {
        (f.frame_field(frame, self.index.1), Access::plain(f.ctx().align_of(self.index.0)))
    }

    /// Ends a block at each suspension and each end.
    fn cut_blocks(&mut self, f: &mut Func, transfers: &FxHashSet<Inst>) {
        let landmarks = f.coroutine_calls();
        // A split costs what follows it in the block, so the last comes first.
        let mut rests = Vec::new();
        for &inst in landmarks.iter().rev() {
            match f.intrinsic(inst) {
                Some(Intrinsic::CoroSuspend) => rests.push((inst, f.split_block(inst, "coro.suspended"))),
                Some(Intrinsic::CoroEnd) => rests.push((inst, f.split_block(inst, "coro.ended"))),
                _ => {}
            }
        }
        for (inst, rest) in rests.into_iter().rev() {
            let block = f.single_predecessor(rest).expect("the block was just split");
            if f.intrinsic(inst) == Some(Intrinsic::CoroEnd) {
                self.ends.push(block);
                f.discard(inst);
                continue;
            }
            let (is_final, returns) = (f.is_one(f.call_args(inst)[1]), f.constant(Type::I8, -1));
            let outcome = f.phi(rest, Type::I8, [(returns, block)]);
            f.replace(inst, outcome.into());
            let transfer = transfer_before(f, block, transfers);
            if let Some(transfer) = transfer {
                f.body.place(transfer, Position::Before(f.end(block)));
            }
            self.suspensions.push(Suspension { block, outcome, is_final, transfer });
        }
    }
}

fn check_copyable(f: &Func, begin: Inst) -> Result<(), Refusal> {
    if f.ctx().layout().program_space != 0 || f.ctx().layout().alloca_space != 0 || f.ty(begin) != Type::PTR {
        return Err("address spaces other than 0 are not supported".into());
    }
    if f.blocks().any(|block| f.is_address_taken(block)) {
        return Err("the address of a block is taken".into());
    }
    for inst in f.all_insts() {
        if matches!(f[inst].op, Op::CatchSwitch { .. } | Op::CleanupPad | Op::CatchPad) {
            return Err("funclets are not supported".into());
        }
        if f.is_must_tail(inst) {
            return Err("a musttail call is not supported".into());
        }
    }
    Ok(())
}

/// The allocator's alignment and the promise.
fn read_id(f: &Func, id: Inst) -> Result<(Align, Option<(Inst, u64)>), Refusal> {
    let align = match f.int(f.call_args(id)[0]).and_then(|align| align.to_u64()) {
        Some(0) => Align::new(2 * f.ctx().size_of(Type::PTR)),
        other => other.and_then(Align::new),
    };
    let align = align.ok_or("the alignment in 'llvm.coro.id' must be a constant power of two")?;
    let (promise, offset, _) = f.strip_offsets(f.call_args(id)[1]);
    match (promise.as_inst(), f.op(promise)) {
        _ if f.is_zero(promise) => Ok((align, None)),
        (Some(alloca), Some(Op::Alloca { align: own, .. })) if offset == 0 => {
            Ok((align, Some((alloca, promise_offset(f.ctx(), own)))))
        }
        _ => Err("its promise is not an alloca".into()),
    }
}

/// A `byval` parameter ends with the ramp, so it gets an `alloca`, which can move to the frame like any other.
fn copy_byval_parameters(f: &mut Func) {
    let first = f.first_inst(f.entry()).expect("a block ends");
    for arg in f.args() {
        let Some(&Attribute::Type(_, ty)) = f.value_attribute(arg, AttrKind::ByVal) else { continue };
        let copy = f.new_alloca(ty, f.ctx().preferred_align_of(ty).max(f.known_align(arg)));
        f.named_after(copy, arg, ".copy");
        f.body.replace_all_uses(arg, copy);
        let size = f.ctx().size_of(ty);
        f.before(first).copy_bytes(copy.into(), arg, size);
    }
}

/// Compilers keep an exception in a slot while they free the frame. As a value, it is plainly not part of that.
fn promote_temporaries(f: &mut Func) {
    let mut described = FxHashSet::default();
    if f.is_marked(AttrKind::OptNone) {
        for record in f.all_insts().flat_map(|inst| f.debug_records(inst)) {
            described.extend(f.meta(record.operands[0]).values().iter().copied());
        }
    }
    let is_temporary = |&inst: &Inst| mem2reg::is_promotable(f, inst) && !described.contains(&inst.into());
    let temporaries: Vec<Inst> = f.insts(f.entry()).filter(is_temporary).collect();
    mem2reg::promote(f, &temporaries);
}

/// Calls the function that each `llvm.coro.await.suspend.*` names. Returns the calls that resume what those return.
fn lower_awaits(f: &mut Func) -> FxHashSet<Inst> {
    let mut transfers = FxHashSet::default();
    for inst in f.coroutine_calls() {
        let result = match f.coroutine_intrinsic(inst) {
            Some(CoroutineIntrinsic::AwaitSuspendVoid) => Type::VOID,
            Some(CoroutineIntrinsic::AwaitSuspendBool) => Type::I1,
            Some(CoroutineIntrinsic::AwaitSuspendHandle) => Type::PTR,
            _ => continue,
        };
        f.body.set_operand(inst, 0, f.call_args(inst)[2]);
        f.body.remove_operands(inst, 3, 1);
        f.body[inst].ty = result;
        f.body[inst].op.call_mut().expect("it has a callee").ty =
            f.module.ctx.function_type(result, &[Type::PTR; 2], false);
        f.edit_call_attributes(inst, |_, data| *data = AttrListData { function: data.function, ..Default::default() });
        if result == Type::PTR {
            let place = f.place_after(inst).expect("a call is followed by room for another");
            let transfer = f.before(place).resume_coroutine(inst.into());
            f.copy_metadata(transfer, inst, &[MdKind::DBG]);
            transfers.insert(transfer);
        }
    }
    transfers
}

/// The transfer that is certain to be followed by the suspension at the end of a block.
fn transfer_before(f: &Func, mut block: Block, transfers: &FxHashSet<Inst>) -> Option<Inst> {
    for _ in 0..8 {
        if let Some(found) = f.insts_reversed(block).find(|inst| transfers.contains(inst)) {
            return Some(found);
        }
        // What precedes an earlier suspension belongs to that.
        if f.phis(block).next().is_some() {
            return None;
        }
        block = f.single_predecessor(block).filter(|&above| f.jump_target(above).is_some())?;
    }
    None
}

impl Func<'_> {
    /// The first place at which the value of an instruction can be used. For an `invoke`, that may take a new block.
    pub(super) fn place_after(&mut self, inst: Inst) -> Option<Inst> {
        let block = self.parent(inst);
        match self[inst].op {
            Op::Phi => self.insertion_point(block),
            Op::Invoke(_) => {
                let mut normal = self.targets(inst).next()?;
                if self.single_predecessor(normal).is_none() {
                    normal = self.split_edge(block, normal);
                }
                self.insertion_point(normal)
            }
            _ => self.next_inst(inst),
        }
    }
}
