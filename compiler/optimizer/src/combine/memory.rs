//! Loads and stores.

use super::{aggregates, erased, with_operand};
use crate::analysis::alias::Aliases;
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::ir::ALIAS_KINDS;
use crate::prelude::*;

/// How many instructions back a load or store looks.
const SCAN_BUDGET: u32 = 8;

/// What stays true of an access when its type changes.
const UNTYPED_KINDS: [MdKind; 7] = [
    MdKind::TBAA,
    MdKind::ALIAS_SCOPE,
    MdKind::NOALIAS,
    MdKind::NONTEMPORAL,
    MdKind::INVARIANT_LOAD,
    MdKind::ACCESS_GROUP,
    MdKind::PARALLEL_LOOP_ACCESS,
];

/// Whether a value is in memory as the bits that a `bitcast` sees, and an atomic access could have its type.
fn is_plain_data(f: &Func, ty: Type, access: Access) -> bool {
    let lane = f.ctx().scalar_type(ty);
    let is_number = f.ctx().is_int(lane) || f.ctx().is_float(lane);
    is_number && (access.is_plain() || lane == ty) && f.ctx().float_kind(lane) != Some(flint_ir::FloatKind::PpcFp128)
}

pub(super) fn load(f: &mut Func, inst: Inst, access: Access) -> Option<Value> {
    let (pointer, ty, aliases) = (f.operand(inst, 0), f[inst].ty, Aliases::default());
    if f.is_undef(pointer) || (f.is_zero(pointer) && !f.null_is_valid(pointer)) {
        return Some(f.poison(ty));
    } else if let Some(constant) = crate::simplify::load_constant(f, pointer, 0, ty) {
        return Some(constant);
    }
    match LoadQuery::new(f, &aliases, inst, SCAN_BUDGET)?.scan(f, f.previous_inst(inst)) {
        Dependence::Found(source @ Source::Value(value, _)) if f.fixed_size(f.ty(value)) == f.fixed_size(ty) => {
            return Some(crate::passes::gvn::take_over(f, source, inst));
        }
        Dependence::Found(source @ Source::Fill(Value::Const(_))) => return Some(source.materialize(f, ty)),
        _ => {}
    }
    if let Some(cast) = f.single_use(inst).map(|used| used.user).filter(|&user| f[user].op == Op::Cast(BitCast))
        && is_plain_data(f, ty, access)
        && is_plain_data(f, f[cast].ty, access)
    {
        // A value that is only looked at as another type is loaded as that.
        let retyped = f.load(f[cast].ty, pointer, access);
        f.copy_metadata(retyped, inst, &UNTYPED_KINDS);
        f.body.take_name(retyped, inst);
        f.replace(cast, retyped.into());
        return erased(f, inst);
    } else if let Some(whole) = aggregates::split_access(f, inst, access) {
        return Some(whole);
    }
    let Shape::Select(condition, a, b) = f.shape(pointer) else { return None };
    if let Some((_, other)) = [(a, b), (b, a)].into_iter().find(|&(null, _)| f.is_zero(null) && !f.null_is_valid(null))
    {
        return with_operand(f, inst, 0, other);
    }
    let is_safe = |choice| f.is_speculatable_load(choice, ty, access) || was_just_accessed(f, inst, choice, access);
    if !f.has_one_use(pointer) || !is_safe(a) || !is_safe(b) {
        return None;
    }
    let [a, b] = [a, b].map(|choice| {
        let loaded = f.load(ty, choice, access);
        f.named_after(loaded, choice, ".val")
    });
    Some(f.select(condition, a, b))
}

/// Whether an access like this load's went through a pointer just before, with no call between that could free it.
fn was_just_accessed(f: &Func, load: Inst, pointer: Value, access: Access) -> bool {
    let earlier = std::iter::successors(f.previous_inst(load), |&inst| f.previous_inst(inst));
    let mut recent =
        earlier.take(SCAN_BUDGET as usize).take_while(|&inst| f[inst].op.call().is_none() || !f.may_write(inst));
    recent.any(|inst| {
        let is_as_strict = f[inst].op.access().is_some_and(|other| !other.volatile && other.align >= access.align);
        is_as_strict && f.accessed(inst) == Some((pointer, f[load].ty))
    })
}

pub(super) fn store(f: &mut Func, inst: Inst, access: Access) -> Option<Value> {
    let (value, pointer) = (f.operand(inst, 0), f.operand(inst, 1));
    if f.is_zero(pointer) && !f.null_is_valid(pointer) && !f.is_poison(value) {
        // The store stays, since it marks the place as unreachable.
        let poison = f.poison(f.ty(value));
        return with_operand(f, inst, 0, poison);
    } else if f.is_undef(pointer) || f.is_zero(pointer) {
        return None;
    } else if f.is_undef(value) {
        return erased(f, inst);
    } else if let Some(source) = f.source_of(value, BitCast)
        && is_plain_data(f, f.ty(source), access)
        && is_plain_data(f, f.ty(value), access)
    {
        return with_operand(f, inst, 0, source);
    }
    aggregates::split_access(f, inst, access).or_else(|| repeated_store(f, inst)).or_else(|| merge_stores(f, inst))
}

/// Two blocks that end by storing to one place, and then meet, store once they have met.
fn merge_stores(f: &mut Func, inst: Inst) -> Option<Value> {
    f.next_inst(inst).filter(|&next| f[next].op == Op::Br)?;
    let (block, pointer) = (f.parent(inst), f.operand(inst, 1));
    let join = f.jump_target(block).filter(|&join| f.users(join).nth(8).is_none())?;
    let [first, second] = f.predecessors(join).collect::<List<_>>()[..] else { return None };
    let other_block = if first == block { second } else { first };
    if [block, other_block].contains(&join) || f.jump_target(other_block) != Some(join) || f.home(pointer) == Some(join)
    {
        return None;
    }
    let other = f.previous_inst(f.end(other_block))?;
    if f[other].op != f[inst].op || f.accessed(other) != f.accessed(inst) {
        return None;
    }
    let (place, values) = (f.insertion_point(join)?, [f.operand(inst, 0), f.operand(other, 0)]);
    let merged = f.phi(join, f.ty(values[0]), [(values[1], other_block), (values[0], block)]);
    let merged = f.named(merged, "storemerge");
    f.merge_promises(inst, other, Change::Merge);
    f.body.erase(other);
    f.body.place(inst, Position::Before(place));
    with_operand(f, inst, 0, merged)
}

/// A store that overwrites the one before it, or writes back what was just loaded.
fn repeated_store(f: &mut Func, inst: Inst) -> Option<Value> {
    let value = f.operand(inst, 0);
    let earlier =
        std::iter::successors(f.previous_inst(inst), |&inst| f.previous_inst(inst)).take(SCAN_BUDGET as usize);
    let last = { earlier }.find(|&earlier| f.touches_memory(earlier) || f.may_throw(earlier))?;
    let is_same = f.accessed(last) == f.accessed(inst) && f[last].op.access().is_some_and(Access::is_plain);
    match f[last].op {
        Op::Store(_) if is_same => f.erase_with_operands(last),
        Op::Load(_) if is_same && value == last.into() && f.leaves_type(last, f.attachment(inst, MdKind::TBAA)) => {
            f.body.erase(inst)
        }
        _ => return None,
    }
    Some(inst.into())
}

/// A copy or fill of one machine word becomes a store.
pub(super) fn block_write(f: &mut Func, inst: Inst) -> Option<Value> {
    let write = f.as_block_write(inst).filter(|write| !write.volatile)?;
    if write.size == Some(0) || write.source == write.target || f.is_undef(write.source) {
        return erased(f, inst);
    } else if f.intrinsic(inst) == Some(Intrinsic::Memmove) && f.is_constant_object(f.underlying_object(write.source)) {
        let Op::Call(call) = f[inst].op else { return None };
        let memcpy = f.module.declare_intrinsic(Intrinsic::Memcpy, call.ty);
        return with_operand(f, inst, 0, f.module.globals[memcpy].address.into());
    }
    let size = write.size.filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
    let (ty, align) = (f.module.ctx.int_type(8 * size as u32), |f: &Func, index, pointer| {
        Access::plain(f.param_align(inst, index).max(f.known_align(pointer)))
    });
    let value = if write.copies {
        f.load(ty, write.source, align(f, 1, write.source)).into()
    } else {
        f.repeat_byte(write.source, ty)
    };
    let store = f.store(value, write.target, align(f, 0, write.target));
    f.copy_metadata(store, inst, &ALIAS_KINDS[1..]);
    erased(f, inst)
}
