//! Members of structures and arrays.

use flint_ir::IndexList;

use super::{erased, overflow, with_operand};
use crate::prelude::*;

/// The most members of an aggregate that is taken apart or recognised as put together.
const MAX_MEMBERS: u64 = 8;

fn member(f: &mut Func, whole: Value, path: &[u32]) -> Value {
    let ty = f.ctx().type_at_path(f.ty(whole), path).expect("the path is in the type");
    let path = f.module.ctx.index_list(path);
    f.compute(Op::ExtractValue(path), Flags::empty(), ty, &[whole])
}

fn with_member(f: &mut Func, whole: Value, part: Value, path: &[u32]) -> Value {
    let path = f.module.ctx.index_list(path);
    f.compute(Op::InsertValue(path), Flags::empty(), f.ty(whole), &[whole, part])
}

pub(super) fn extraction(f: &mut Func, inst: Inst, path: IndexList) -> Option<Value> {
    let (wanted, whole) = (f.ctx().indices(path).to_vec(), f.operand(inst, 0).as_inst()?);
    match (f[whole].op, f.shape(whole)) {
        (Op::InsertValue(inserted), _) => {
            let (inserted, base, part) = (f.ctx().indices(inserted).to_vec(), f.operand(whole, 0), f.operand(whole, 1));
            if let Some(rest) = wanted.strip_prefix(&inserted[..]) {
                Some(member(f, part, rest))
            } else if let Some(rest) = inserted.strip_prefix(&wanted[..]) {
                let inner = member(f, base, &wanted);
                Some(with_member(f, inner, part, rest))
            } else {
                with_operand(f, inst, 0, base)
            }
        }
        _ if !f.has_one_use(whole) => None,
        (_, Shape::Intrinsic(intrinsic, a, b)) => {
            let (op, signed) = intrinsic.overflow_op()?;
            if wanted == [0] { Some(f.binary(op, a, b)) } else { overflow::as_comparison(f, op, signed, a, b) }
        }
        (Op::Load(access), _) if access.is_plain() && f.fixed_size(f[whole].ty).is_some() => {
            let steps: List<i64> = [0].into_iter().chain(wanted.iter().map(|&step| step.into())).collect();
            let offset = f.ctx().offset_of(f[whole].ty, &steps)?;
            let pointer = f.operand(whole, 0);
            let address = f.before(whole).offset_pointer(Flags::INBOUNDS, pointer, offset);
            Some(f.load(f[inst].ty, address, Access::plain(access.align.at_offset(offset as u64))).into())
        }
        _ => None,
    }
}

/// An insertion that a later one overwrites, and an aggregate that is put together from all the members of another.
pub(super) fn insertion(f: &mut Func, inst: Inst) -> Option<Value> {
    let next = |&inst: &Inst| {
        f.single_use(inst)
            .filter(|used| used.index == 0 && matches!(f[used.user].op, Op::InsertValue(_)))
            .map(|used| used.user)
    };
    if std::iter::successors(next(&inst), next).take(MAX_MEMBERS as usize).any(|later| f[later].op == f[inst].op) {
        return Some(f.operand(inst, 0));
    }
    let count = f.ctx().element_count(f[inst].ty).filter(|&count| count <= MAX_MEMBERS)?;
    let (mut parts, mut rest): (List<(IndexList, Value)>, _) = (List::new(), inst);
    loop {
        let Op::InsertValue(path) = f[rest].op else { return None };
        if f.ctx().indices(path).len() != 1 || parts.iter().any(|part| part.0 == path) {
            return None;
        }
        parts.push((path, f.operand(rest, 1)));
        if parts.len() as u64 == count {
            break;
        }
        rest = f.operand(rest, 0).as_inst()?;
    }
    let ty = f[inst].ty;
    let Some(first) = f.as_phi(parts[0].1) else { return common_origin(f, ty, parts.into_iter()) };
    let block = f.parent(first);
    if f.is_long(first) || !parts.iter().all(|part| f.as_phi(part.1).is_some() && f.home(part.1) == Some(block)) {
        return None;
    }
    let mut incoming = List::new();
    for (_, from) in f.incoming(first) {
        let on_edge = parts.iter().map(|&(path, part)| (path, f.value_on_edge(part, from, block)));
        incoming.push((common_origin(f, ty, on_edge)?, from));
    }
    Some(f.phi(block, ty, incoming).into())
}

/// The aggregate that each of these was taken from, at the same place.
fn common_origin(f: &Func, ty: Type, parts: impl Iterator<Item = (IndexList, Value)>) -> Option<Value> {
    let mut origin = None;
    for (path, part) in parts {
        let whole = f.operand(part.as_inst().filter(|&part| f[part].op == Op::ExtractValue(path))?, 0);
        if f.ty(whole) != ty || *origin.get_or_insert(whole) != whole {
            return None;
        }
    }
    origin
}

/// The type and the offset of each member of a small aggregate without padding.
fn members(f: &Func, ty: Type) -> Option<List<(Type, u64)>> {
    let count =
        f.ctx().element_count(ty).filter(|count| (1..=MAX_MEMBERS).contains(count) && f.fixed_size(ty).is_some())?;
    let (mut members, mut end) = (List::new(), 0);
    for index in 0..count {
        let member = f.ctx().element_type(ty, index)?;
        members.push((member, end));
        end += f.ctx().size_of(member);
    }
    (end == f.ctx().size_of(ty)).then_some(members)
}

/// Whether a type has no more members, at any depth, than there is budget for.
fn is_small(f: &Func, ty: Type, budget: &mut u64) -> bool {
    if !f.ctx().is_aggregate(ty) {
        return true;
    }
    let count = f.ctx().element_count(ty).unwrap_or(u64::MAX);
    let Some(left) = budget.checked_sub(count) else { return false };
    *budget = left;
    (0..count).all(|index| f.ctx().element_type(ty, index).is_some_and(|member| is_small(f, member, budget)))
}

/// A plain load or store of an aggregate is one of each member.
pub(super) fn split_access(f: &mut Func, inst: Inst, access: Access) -> Option<Value> {
    let (pointer, ty) = f.accessed(inst).filter(|&(_, ty)| access.is_plain() && f.ctx().is_aggregate(ty))?;
    let members = members(f, ty).filter(|_| is_small(f, ty, &mut { MAX_MEMBERS }))?;
    let (is_load, mut whole) = (f[inst].ty == ty, f.poison(ty));
    for (index, (ty, offset)) in (0..).zip(members) {
        let (address, access) =
            (f.offset_pointer(Flags::INBOUNDS, pointer, offset as i64), Access::plain(access.align.at_offset(offset)));
        let part = if is_load {
            let part = f.load(ty, address, access);
            whole = with_member(f, whole, part.into(), &[index]);
            f.named_after(part, inst, ".unpack");
            part
        } else {
            let part = member(f, f.operand(inst, 0), &[index]);
            f.store(part, address, access)
        };
        f.copy_metadata(part, inst, &[MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::INVARIANT_LOAD]);
    }
    if is_load { Some(whole) } else { erased(f, inst) }
}
