//! Makes the three functions of a coroutine from copies of its body.
//!
//! A copy gets a new entry, which jumps to where the coroutine stopped. A value that then no longer dominates a use
//! is exactly one that has to be kept in the frame. Until all of those are saved in all three bodies, no instruction
//! is erased, so that a handle means the same in each.

use flint_ir::{AttrListData, CallConv, CoroutineIntrinsic, GlobalKind, Linkage, TailKind, Use};

use super::frame::Frame;
use super::shape::{Coroutine, Suspension};
use super::{Refusal, debug, handles};
use crate::ir::calls::attributes_of;
use crate::passes::{mem2reg, sccp};
use crate::prelude::*;

/// Up to this many loads, values are restored where the coroutine goes on. Past it, all are restored on entry.
const MAX_RELOADS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Resume,
    Destroy,
}

impl Role {
    fn suffix(self) -> &'static str {
        match self {
            Role::Resume => ".resume",
            Role::Destroy => ".destroy",
        }
    }

    /// What `llvm.coro.suspend` returns when this part takes over.
    fn outcome(self) -> i64 {
        match self {
            Role::Resume => 0,
            Role::Destroy => 1,
        }
    }
}

/// A function that resumes or destroys.
pub(super) struct Part {
    pub(super) id: GlobalId,
    pub(super) role: Role,
    /// The parameter that is the frame. It follows those of the ramp until they are removed.
    frame: Value,
    /// The blocks at which it goes on from a suspension.
    arrivals: Vec<Block>,
    pub(super) dominators: Rc<DominatorTree>,
    /// The uses whose value may come from before the suspension.
    pub(super) stale_uses: Vec<(Use, Value)>,
}

/// A new function with a copy of a coroutine's body.
pub(super) fn copy_function(module: &mut Module, id: GlobalId, role: Role) -> GlobalId {
    use AttrKind::*;
    let (own, ty) = (attributes_of(module, id).function, handles::part_type(&mut module.ctx));
    let of_the_ramp =
        [Memory, NoReturn, NoRecurse, WillReturn, NoSync, NoFree, Speculatable, AllocKind, AllocSize, AlwaysInline];
    let function_attributes =
        module.ctx.retain_attrs(own, |attribute| attribute.kind().is_none_or(|kind| !of_the_ramp.contains(&kind)));
    let params = vec![module.ctx.attr_set(&[Attribute::Flag(NoUndef), Attribute::Flag(NonNull)])];
    let attrs = module.ctx.attr_list(AttrListData { function: function_attributes, params, ..Default::default() });

    let original = &module.globals[id];
    let function = original.function().expect("a coroutine is a function").clone();
    let function = flint_ir::Function { conv: CallConv::FAST, attrs, prefix: None, prologue: None, ..function };
    let name = [original.name(), role.suffix().as_bytes()].concat();
    let (section, align) = (original.section, original.align);
    let copy = module.add_global(&name, ty, 0, GlobalKind::Function(function));
    let global = &mut module.globals[copy];
    (global.linkage, global.section, global.align) = (Linkage::Internal, section, align);
    debug::describe_copy(module, id, copy);
    copy
}

impl Part {
    /// Gives a copy its entry and its returns.
    pub(super) fn enter(f: &mut Func, coroutine: &Coroutine, role: Role) -> Part {
        let frame = f.body.push_arg(Type::PTR);
        f.body.replace_all_uses(coroutine.begin, frame);
        for &block in &coroutine.ends {
            return_from(f, block);
        }
        for block in f.blocks().collect::<Vec<_>>() {
            if f[f.end(block)].op == Op::Ret {
                f.body.set_operands(f.end(block), &[]);
            }
        }
        let (entry, nowhere) = (f.new_block("coro.entry", Some(f.entry())), f.new_block("coro.invalid", None));
        f.at_end(nowhere).emit(Op::Unreachable, Type::VOID, &[]);
        let (field, access) = coroutine.index_field(f.at_end(entry), frame);
        let index = f.load(coroutine.index.0, field, access);
        f.named(field, "index.addr");
        let mut dispatch = vec![f.named(index, "index"), nowhere.into()];
        let mut arrivals = Vec::new();
        for (number, suspension) in coroutine.suspensions.iter().enumerate() {
            if let Some(transfer) = suspension.transfer {
                // Coroutines may hand control to each other without end, so no frame may stay on the stack.
                f.body[transfer].op.call_mut().expect("a transfer is a call").tail = Some(TailKind::MustTail);
                return_from(f, suspension.block);
            }
            if role == Role::Destroy || !suspension.is_final {
                let landing = f.parent(suspension.outcome);
                let arrival = f.new_block(format!("resume.{number}"), Some(landing));
                f.at_end(arrival).jump(landing);
                let outcome = f.constant(Type::I8, role.outcome());
                f.body.push_operands(suspension.outcome, &[outcome, arrival.into()]);
                dispatch.extend([f.constant(coroutine.index.0, number as i64), arrival.into()]);
                arrivals.push(arrival);
            }
            bypass_outcome(f, suspension);
        }
        f.at_end(entry).emit(Op::Switch, Type::VOID, &dispatch);

        let dominators = f.dominators();
        let stale_uses = stale_uses(f, &dominators, frame);
        debug::forget_stale_values(f, &dominators);
        Part { id: f.id, role, frame, arrivals, dominators, stale_uses }
    }

    /// Makes the copy valid, now that the frame is known.
    pub(super) fn finish(&self, f: &mut Func, coroutine: &Coroutine, frame: &Frame) {
        let (slots, reloads) = self.restore_values(f, frame);
        for (value, field) in frame.values() {
            if let Some(inst) = value.as_inst().filter(|&inst| self.dominators.contains(f.parent(inst))) {
                let place = f.place_after(inst).expect("the frame holds only values that can be stored");
                field.save(f.before(place), self.frame, value);
            }
        }
        let first = f.first_inst(f.entry()).expect("a block ends");
        frame.describe_locals(f, self.frame, first);
        for (alloca, field) in frame.locals() {
            let address = field.address(f.before(first), self.frame);
            f.body.take_name(address, alloca);
            f.replace(alloca, address);
        }
        for &(_, value) in &self.stale_uses {
            if let Some(alloca) = value.as_inst().filter(|&inst| f.is_live(inst) && f.is_alloca(value)) {
                f.body.place(alloca, Position::Start(f.entry()));
            }
        }
        answer_questions(f, frame, false);
        f.body.erase(coroutine.begin);
        f.remove_unreachable_blocks();
        let Value::Arg(old_parameters) = self.frame else { unreachable!("the frame is a parameter") };
        for index in (0..old_parameters).rev() {
            let poison = f.poison(f.ty(Value::Arg(index)));
            f.body.replace_all_uses(Value::Arg(index), poison);
            f.body.remove_arg(index as usize);
        }
        f.body.set_name(Value::Arg(0), "frame");
        mem2reg::promote(f, &slots);
        f.erase_if_dead(reloads);
        tidy(f);
    }

    /// Leads each stale value through a new `alloca`, which its definition and each arrival write.
    /// Returns those, and the loads from the frame.
    fn restore_values(&self, f: &mut Func, frame: &Frame) -> (Vec<Inst>, Vec<Value>) {
        let mut saved = self.stale_uses.clone();
        saved.retain(|&(_, value)| frame.saved_in(f, value).is_some());
        let values = distinct(saved.iter().map(|&(_, value)| value));
        let access = Access::plain(Align::ONE);
        let slots: FxHashMap<Value, Inst> =
            values.iter().map(|&value| (value, f.new_alloca(f.ty(value), Align::ONE))).collect();
        // The edges of a phi that come from one block must bring one value.
        let mut loaded = FxHashMap::default();
        for (used, value) in saved {
            let place = if f[used.user].op.is_phi() { f.end(f.use_block(used)) } else { used.user };
            let ty = f.ty(value);
            let load =
                *loaded.entry((place, value)).or_insert_with(|| f.before(place).load(ty, slots[&value].into(), access));
            f.body.set_operand(used.user, used.index, load.into());
        }
        let entry = [f.entry()];
        let places = if values.len() * self.arrivals.len() <= MAX_RELOADS { &self.arrivals[..] } else { &entry };
        let mut reloads = Vec::new();
        for &value in &values {
            let (slot, field) = (slots[&value].into(), frame.saved_in(f, value).expect("only saved values are listed"));
            for &block in places {
                let first = if block == f.entry() { f.end(block) } else { f.first_inst(block).expect("a block ends") };
                let reload = field.restore(f.before(first), self.frame, value);
                f.store(reload, slot, access);
                reloads.push(reload);
            }
            if let Some(inst) = value.as_inst().filter(|&inst| self.dominators.contains(f.parent(inst))) {
                let place = f.place_after(inst).expect("the frame holds only values that can be stored");
                f.before(place).store(value, slot, access);
            }
        }
        (values.iter().map(|value| slots[value]).collect(), reloads)
    }
}

/// Puts a return in place of the jump that ends a block.
fn return_from(f: &mut Func, block: Block) {
    let (jump, target) = (f.end(block), f.jump_target(block).expect("the block was cut here"));
    f.before(jump).emit(Op::Ret, Type::VOID, &[]);
    f.body.erase(jump);
    f.forget_edge(block, target);
}

/// Sends each edge straight to its case, if the outcome of a suspension is only switched on.
/// Otherwise it would seem that the coroutine can go on without having stopped.
fn bypass_outcome(f: &mut Func, suspension: &Suspension) {
    let (outcome, landing) = (suspension.outcome, f.parent(suspension.outcome));
    let switch = f.end(landing);
    let is_only_switched_on = f.single_use(outcome).is_some_and(|used| used.user == switch);
    if f[switch].op != Op::Switch || !is_only_switched_on || f.next_inst(outcome) != Some(switch) {
        return;
    }
    for (value, from) in f.incoming(outcome).collect::<List<_>>() {
        let target = f.taken_target(switch, value).expect("an outcome is a constant");
        // One return for all suspensions would be a join of every value that the coroutine has.
        if f.first_non_phi(target).is_some_and(|first| f[first].op == Op::Ret) {
            return_from(f, from);
            continue;
        }
        f.copy_edge(landing, from, target);
        f.replace_operand(f.end(from), landing, target);
        f.forget_edge(from, landing);
    }
}

fn stale_uses(f: &Func, dominators: &DominatorTree, frame: Value) -> Vec<(Use, Value)> {
    let mut found = Vec::new();
    for user in dominators.preorder().iter().flat_map(|&block| f.insts(block)) {
        for (index, &value) in f.operands(user).iter().enumerate() {
            let used = Use { user, index };
            let is_stale = match value {
                Value::Arg(_) => value != frame,
                Value::Inst(inst) => {
                    let home = f.parent(inst);
                    !dominators.contains(home) || !dominators.dominates(home, f.use_block(used))
                }
                _ => false,
            };
            if is_stale && dominators.contains(f.use_block(used)) {
                found.push((used, value));
            }
        }
    }
    found
}

/// Replaces the intrinsics that ask about the frame or the part.
fn answer_questions(f: &mut Func, frame: &Frame, is_ramp: bool) {
    for inst in f.coroutine_calls() {
        let answer = match f.intrinsic(inst) {
            Some(Intrinsic::CoroSize) => frame.size,
            Some(Intrinsic::CoroAlign) => frame.align.bytes(),
            _ if f.coroutine_intrinsic(inst) == Some(CoroutineIntrinsic::IsInRamp) => is_ramp.into(),
            _ => continue,
        };
        let answer = f.constant_like(inst, answer as i64);
        f.invoke_to_call(inst);
        f.replace(inst, answer);
    }
}

/// Removes the code that belongs to the other parts, even at `-O0`.
fn tidy(f: &mut Func) {
    sccp::run(f);
    f.remove_unreachable_blocks();
    f.merge_chains();
}

/// Makes the original function fill the frame, and return at the first suspension.
pub(super) fn finish_ramp(f: &mut Func, coroutine: &Coroutine, frame: &Frame, parts: &[Part]) -> Result<(), Refusal> {
    let (pointer, first) = (Value::Inst(coroutine.begin), f.first_inst(coroutine.started).expect("a block ends"));
    for part in parts {
        let (field, access) = f.before(first).function_field(pointer, part.role);
        f.store(f.module.globals[part.id].address.into(), field, access);
    }
    let dominators = f.dominators();
    let is_late = |f: &Func, inst| dominators.dominates(coroutine.started, f.parent(inst));
    let late: Vec<bool> =
        frame.values().map(|(value, _)| value.as_inst().is_some_and(|inst| is_late(f, inst))).collect();
    for ((value, field), is_late) in frame.values().zip(late) {
        let place = match value {
            Value::Inst(inst) if is_late => {
                f.place_after(inst).expect("the frame holds only values that can be stored")
            }
            _ => first,
        };
        field.save(f.before(place), pointer, value);
    }
    frame.move_locals(f, coroutine)?;
    answer_questions(f, frame, true);
    f.replace(coroutine.begin, f.call_args(coroutine.begin)[1]);
    tidy(f);
    Ok(())
}
