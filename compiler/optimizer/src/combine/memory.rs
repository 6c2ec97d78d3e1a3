//! `alloca`, `load`, `store` and `getelementptr`.

use super::{erased, with_operand};
use crate::analysis::address::Address;
use crate::analysis::alias::Aliases;
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::ir::ALIAS_KINDS;
use crate::prelude::*;

/// How many instructions back a load or store looks.
const SCAN_BUDGET: u32 = 8;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    match f[inst].op {
        Op::Load(access) if is_unordered(access) => load(f, inst, access),
        Op::Store(access) if is_unordered(access) => store(f, inst),
        Op::Gep(source) => address(f, inst, source),
        Op::Alloca { ty, align, .. } => remove_unread_object(f, inst).or_else(|| {
            let count = f.int(f.operand(inst, 0)).filter(|count| !count.is_one())?.to_u64()?;
            let (array, one) =
                (f.fixed_size(ty).map(|_| f.module.ctx.array_type(ty, count))?, f.constant(Type::I32, 1));
            (f[inst].op == Op::alloca(ty, align)).then(|| f.emit(Op::alloca(array, align), f[inst].ty, &[one]).into())
        }),
        _ => None,
    }
}

/// Removes a fresh object that is only written, freed and compared with null, with all of that.
pub(super) fn remove_unread_object(f: &mut Func, object: Inst) -> Option<Value> {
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
                _ => return None,
            }
            users.push(user);
        }
    }
    let inputs: Vec<Value> = users.iter().flat_map(|&user| f.operand_list(user)).collect();
    for user in users {
        match f[user].op {
            Op::ICmp(predicate) => f.replace(user, Constant::bool(predicate == Ne).into()),
            _ => f.discard(user),
        }
    }
    f.erase_if_dead(inputs);
    erased(f, object)
}

fn load(f: &mut Func, inst: Inst, access: Access) -> Option<Value> {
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
    let Shape::Select(condition, a, b) = f.shape(pointer) else { return None };
    if let Some((_, other)) = [(a, b), (b, a)].into_iter().find(|&(null, _)| f.is_zero(null) && !f.null_is_valid(null))
    {
        return with_operand(f, inst, 0, other);
    }
    (f.has_one_use(pointer) && f.can_load(a, ty, access.align) && f.can_load(b, ty, access.align)).then_some(())?;
    let [a, b] = [a, b].map(|choice| {
        let loaded = f.load(ty, choice, access);
        f.named_after(loaded, choice, ".val")
    });
    Some(f.select(condition, a, b))
}

fn store(f: &mut Func, inst: Inst) -> Option<Value> {
    let (value, pointer) = (f.operand(inst, 0), f.operand(inst, 1));
    if f.is_undef(pointer) || f.is_zero(pointer) {
        return None;
    } else if f.is_undef(value) {
        return erased(f, inst);
    }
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

/// Constant offsets become one number of bytes, and indices get the width of an offset.
fn address(f: &mut Func, inst: Inst, source: Type) -> Option<Value> {
    let (base, flags, ty) = (Some(f.operand(inst, 0)).filter(|_| f.is_pointer(inst))?, f[inst].flags, f[inst].ty);
    let (index_type, indices) = (f.module.ctx.index_type(ty), List::from(&f.operands(inst)[1..]));
    if let Some(offset) = f.gep_offset(source, &indices).filter(|_| f.index_width(base) <= 64) {
        let (root, inner, inner_flags) = f.strip_offsets(base);
        let keeps_flags = root == base || (flags & inner_flags).contains(Flags::INBOUNDS);
        let mut merged = if keeps_flags { flags & inner_flags } else { Flags::empty() };
        if merged.contains(Flags::NUSW) && offset.wrapping_add(inner) >= 0 {
            merged |= Flags::NUW;
        }
        let is_canonical = root == base && source == Type::I8 && merged == flags && f.ty(indices[0]) == index_type;
        return (!is_canonical).then(|| f.offset_pointer(merged, root, offset.wrapping_add(inner)));
    }
    if let (true, Some(element)) =
        (indices.len() > 1 && f.is_zero(indices[0]) && !f.ctx().is_struct(source), f.ctx().element_type(source, 0))
    {
        return (!f.ctx().is_vector(source))
            .then(|| f.compute(Op::Gep(element), flags, ty, &[&[base], &indices[1..]].concat()));
    }
    let position =
        (0..indices.len()).find(|&at| indices[at].as_const().is_none() && f.ty(indices[at]) != index_type)?;
    let resized = f.resize(SExt, indices[position], index_type);
    with_operand(f, inst, position + 1, resized)
}

/// The difference of two pointers with one base, as arithmetic on their indices.
pub(super) fn pointer_distance(f: &mut Func, a: Value, b: Value, ty: Type) -> Option<Value> {
    (f.is_pointer(a) && f.ty(a) == f.ty(b) && f.type_width(ty) == f.index_width(a)).then_some(())?;
    let (first, second) = (Address::of(f, a), Address::of(f, b));
    let difference =
        Some(first.minus(&second)).filter(|difference| first.base == second.base && difference.terms.len() <= 1)?;
    let offset = f.constant(ty, difference.offset);
    Some(difference.terms.iter().fold(offset, |sum, &(index, scale)| {
        let index = f.resize(if index.signed { SExt } else { ZExt }, index.value, ty);
        let term = f.binary(Mul, index, scale);
        f.binary(Add, term, sum)
    }))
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
