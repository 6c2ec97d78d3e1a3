//! Stack slots and allocations that need not exist.

use super::{erased, with_operand};
use crate::prelude::*;

/// How many uses of a slot are looked at to see that it is a copy of a constant.
const MAX_USES: usize = 64;

pub(super) fn slot(f: &mut Func, inst: Inst, ty: Type, align: Align) -> Option<Value> {
    if let Some(changed) = remove_unread(f, inst) {
        return Some(changed);
    }
    let count = f.operand(inst, 0);
    let Some(number) = f.int(count) else {
        let size_type = f[inst].ty;
        let size_type = f.module.ctx.index_type(size_type);
        let wide = (f.width(count) < f.type_width(size_type)).then(|| f.cast(ZExt, count, size_type))?;
        return with_operand(f, inst, 0, wide);
    };
    if number.is_one() {
        return copy_of_constant(f, inst, align);
    }
    let array = f.fixed_size(ty).and(number.to_u64()).map(|count| f.module.ctx.array_type(ty, count))?;
    let one = f.constant(Type::I32, 1);
    (f[inst].op == Op::alloca(ty, align)).then(|| f.emit(Op::alloca(array, align), f[inst].ty, &[one]).into())
}

/// A slot that is filled from a constant, and otherwise only read, is that constant.
fn copy_of_constant(f: &mut Func, slot: Inst, align: Align) -> Option<Value> {
    let (mut copy, mut markers, mut budget) = (None, List::new(), MAX_USES);
    let (mut pending, mut derived): (List<Inst>, List<Inst>) = (smallvec![slot], List::new());
    while let Some(pointer) = pending.pop() {
        for used in f.uses(pointer) {
            let user = used.user;
            budget = budget.checked_sub(1)?;
            match f[user].op {
                Op::Load(access) if access.is_plain() => {}
                Op::Gep(_) | Op::Select | Op::Phi if derived.contains(&user) => {}
                Op::Gep(_) | Op::Select | Op::Phi => {
                    derived.push(user);
                    pending.push(user);
                }
                Op::Call(_) if f.is_lifetime_marker(user) => markers.push(user),
                Op::Call(_) if let Some(write) = f.as_block_write(user) => {
                    let fills = used.index == 1 && pointer == slot && write.copies && copy.replace(user).is_none();
                    if write.volatile || !(fills || used.index == 2) {
                        return None;
                    }
                }
                Op::Call(_) if (1..=f.call_args(user).len()).contains(&used.index) => {
                    let (index, effects) = (used.index - 1, f.param_effects(user, used.index - 1));
                    // The callee could tell the two apart by their addresses.
                    let is_hidden = f.param_attribute(user, index, AttrKind::Captures) == Some(&Attribute::NO_CAPTURE);
                    let only_reads = !effects.contains(ModRef::WRITE) || !f.may_write(user);
                    if !(f.param_has(user, index, AttrKind::ByVal) || (is_hidden && only_reads)) {
                        return None;
                    }
                }
                _ => return None,
            }
        }
    }
    let (copy, size) = (copy?, f.object_size(slot.into())?);
    let source = f.as_block_write(copy)?.source;
    let (base, offset, _) = f.strip_offsets(source);
    let is_constant = source.as_const().is_some() && f.is_constant_object(base) && f.ty(source) == f[slot].ty;
    let end = u64::try_from(offset).ok()?.checked_add(size)?;
    if !is_constant || end > f.dereferenceable_bytes(base) || f.known_align(source) < align {
        return None;
    }
    for dead in markers.into_iter().chain([copy]) {
        f.body.erase(dead);
    }
    Some(source)
}

/// Whether all that a call does is to write through this argument.
fn writes_only_here(f: &Func, used: flint_ir::Use) -> bool {
    let (call, args) = (used.user, f.call_args(used.user));
    let is_plain = f.is_unused(call) && (1..=args.len()).contains(&used.index) && f.intrinsic(call).is_none();
    if !is_plain || !f.always_continues(call) || f.may_capture(call, used.index - 1) || f.is_must_tail(call) {
        return false;
    }
    let stays_in_arguments = flint_ir::MemoryEffects::only(flint_ir::MemoryLocation::Arguments, ModRef::all());
    let may_write = |index: usize| {
        f.ctx().is_ptr(f.ctx().scalar_type(f.ty(args[index]))) && f.param_effects(call, index).contains(ModRef::WRITE)
    };
    f.call_effects(call).union(stays_in_arguments) == stays_in_arguments
        && (0..args.len()).all(|index| !may_write(index) || args[index] == args[used.index - 1])
}

/// Removes a fresh object that is only written, freed and compared with null, with all of that.
pub(super) fn remove_unread(f: &mut Func, object: Inst) -> Option<Value> {
    let (mut users, mut pending): (List<Inst>, List<Inst>) = (List::new(), smallvec![object]);
    while let Some(pointer) = pending.pop() {
        for used in f.uses(pointer) {
            let user = used.user;
            match f[user].op {
                Op::Gep(_)
                    if f.has(user, Flags::INBOUNDS) || f.users(user).all(|next| !matches!(f[next].op, Op::ICmp(_))) =>
                {
                    pending.push(user)
                }
                Op::Store(access) if used.index == 1 && !access.volatile => {}
                Op::ICmp(Eq | Ne)
                    if pointer == object
                        && f.is_zero(f.operand(user, 1))
                        && !f.null_is_valid(pointer.into())
                        && !f.may_refuse_alignment(object) => {}
                Op::Call(_) if f.is_lifetime_marker(user) => {}
                Op::Call(_)
                    if f.freed_pointer(user) == Some(pointer.into())
                        && f.is_unused(user)
                        && (f.is_alloca(object.into()) || f.allocator_family(user) == f.allocator_family(object)) => {}
                Op::Call(_) if used.index == 1 && f.as_block_write(user).is_some_and(|write| !write.volatile) => {}
                Op::Call(_) if used.index == 1 && pointer == object && super::library::deletes(f, user, object) => {}
                Op::Call(_) if writes_only_here(f, used) => {}
                _ => return None,
            }
            users.push(user);
        }
    }
    let inputs: Vec<Value> = users.iter().flat_map(|&user| f.operand_list(user)).collect();
    for user in distinct(users.into_iter()) {
        match f[user].op {
            Op::ICmp(predicate) => f.replace(user, Constant::bool(predicate == Ne).into()),
            _ => f.discard(user),
        }
    }
    f.erase_if_dead(inputs);
    erased(f, object)
}
