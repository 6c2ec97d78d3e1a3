//! Phis that are dead, repeated, or the same operation on every edge.

use super::joins;
use crate::prelude::*;

/// How many instructions a load may move down past.
const MAX_LOAD_DISTANCE: usize = 16;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    // A cycle of phis, perhaps through one other instruction, that nothing else uses is dead.
    let next = |&inst: &Inst| {
        f.single_use(inst).map(|used| used.user).filter(|&user| f[user].op.is_phi() || f.is_removable(user))
    };
    if std::iter::successors(next(&inst), next).take(16).any(|user| user == inst) {
        return Some(f.poison(f[inst].ty));
    }
    only_outside_value(f, inst)
        .or_else(|| twin(f, inst))
        .or_else(|| sink_operation(f, inst))
        .or_else(|| joins::phi_as_condition(f, inst))
}

/// The one value that enters a web of phis.
fn only_outside_value(f: &Func, phi: Inst) -> Option<Value> {
    let (mut web, mut index, mut found): (List<Inst>, _, _) = (smallvec![phi], 0, None);
    while let Some(&member) = web.get(index) {
        for (value, _) in f.incoming(member) {
            match f.as_phi(value) {
                Some(other) if web.contains(&other) => {}
                Some(other) if web.len() < 16 => web.push(other),
                _ if *found.get_or_insert(value) != value => return None,
                _ => {}
            }
        }
        index += 1;
    }
    found
}

/// Another phi of the block with the same value on every edge.
fn twin(f: &Func, phi: Inst) -> Option<Value> {
    let variable = f.incoming(phi).take(4).map(|(value, _)| value).find(|value| value.as_const().is_none())?;
    let is_twin = |&other: &Inst| {
        other != phi
            && f[other].op.is_phi()
            && f.block_of(other) == f.block_of(phi)
            && f[other].flags == f[phi].flags
            && f.incoming(phi).all(|(value, from)| f.incoming_from(other, from) == Some(value))
    };
    if f.is_long(phi) { None } else { f.users(variable).take(8).find(is_twin).map(Value::from) }
}

/// Whether a load may be made at the end of the block that it comes from, and would gain by a phi of addresses.
fn can_sink_load(f: &Func, load: Inst, from: Block) -> bool {
    let later = std::iter::successors(f.next_inst(load), |&inst| f.next_inst(inst));
    let reaches_end = later.take(MAX_LOAD_DISTANCE).take_while(|&inst| !f.may_write(inst)).last() == Some(f.end(from));
    // A slot whose address is never a variable can become a value.
    f.parent(load) == from && reaches_end && !f.is_alloca(f.strip_offsets(f.operand(load, 0)).0)
}

/// Every incoming value is the same operation, with at most one operand that differs.
fn sink_operation(f: &mut Func, phi: Inst) -> Option<Value> {
    let (block, model) = (f.parent(phi), f.operands(phi).first()?.as_inst()?);
    let op = f[model].op;
    let is_movable = match op {
        Op::Cast(Trunc | ZExt | SExt) => super::casts::is_good_change(f, f[phi].ty, f.ty(f.operand(model, 0))),
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::ExtractValue(_) | Op::InsertValue(_) => true,
        Op::Gep(_) => !f.is_alloca(f.operand(model, 0)),
        Op::Load(access) => access.is_plain() && !f.value_has(f.operand(model, 0), AttrKind::SwiftError),
        _ => false,
    };
    if !is_movable || !f.users(model).all(|user| user == phi) {
        return None;
    }
    let mut operands = f.operand_list(model);
    let mut edges: List<(Inst, Block)> = List::new();
    for (value, from) in f.incoming(phi) {
        let inst = value.as_inst().filter(|&inst| f[inst].op == op && f.users(inst).all(|user| user == phi))?;
        let has_like_types = f.operands(inst).iter().map(|&x| f.ty(x)).eq(operands.iter().map(|&x| f.ty(x)));
        if !has_like_types || (matches!(op, Op::Load(_)) && !can_sink_load(f, inst, from)) {
            return None;
        }
        edges.push((inst, from));
    }
    let varies = |index: usize| edges.iter().any(|edge| f.operand(edge.0, index) != operands[index]);
    let differing: List<usize> = (0..operands.len()).filter(|&index| varies(index)).collect();
    let is_local = |index: usize| !differing.contains(&index) && f.home(operands[index]) == Some(block);
    // A constant is cheaper than a variable, and a field must be one.
    let is_constant =
        |index: usize| index > 0 && edges.iter().any(|edge| f.operand(edge.0, index).as_const().is_some());
    let is_costly = differing.len() > 1 || differing.iter().any(|&index| is_constant(index));
    if (is_costly && !matches!(op, Op::InsertValue(_))) || (0..operands.len()).any(is_local) {
        return None;
    }
    let first = f.insertion_point(block)?;
    for index in differing {
        let incoming: List<_> = edges.iter().map(|&(inst, from)| (f.operand(inst, index), from)).collect();
        let merged = f.phi(block, f.ty(operands[index]), incoming);
        operands[index] = match op {
            Op::Load(_) | Op::Cast(_) => f.named_after(merged, phi, ".in"),
            _ if operands.get(1).is_some_and(|second| second.as_const().is_some()) && !matches!(op, Op::Gep(_)) => {
                f.named_after(merged, phi, ".in")
            }
            _ => f.named_after(merged, operands[index], ".pn"),
        };
    }
    let sunk = f.clone_inst(model);
    f.body.set_operands(sunk, &operands);
    f.body.place(sunk, Position::Before(first));
    for (other, _) in edges {
        f.merge_promises(sunk, other, Change::Merge);
    }
    Some(sunk.into())
}
