//! Finds code that cannot run, or whose running is undefined, and cuts the paths to it.

use crate::ir::calls::attributes_of;
use crate::prelude::*;

/// Cuts each of the blocks off where control cannot go on. Then erases all that is no longer reached, and says
/// whether any of that changed an edge.
pub(super) fn prune(f: &mut Func, blocks: &[Block]) -> bool {
    let asynchronous = f.module.globals[f.id].function().and_then(|function| f.ctx().as_global(function.personality?));
    let asynchronous = asynchronous
        .is_some_and(|id| matches!(f.module.globals[id].name(), b"__C_specific_handler" | b"_except_handler3"));
    let epoch = f.cfg_epoch();
    for &block in blocks {
        let dead = f.insts(block).find_map(|inst| first_dead(f, inst));
        if let Some(dead) = dead.filter(|&dead| f[dead].op != Op::Unreachable) {
            f.cut_off(dead);
        }
        let end = f.end(block);
        if matches!(f[end].op, Op::Invoke(_)) && f.call_has(end, AttrKind::NoUnwind) && !asynchronous {
            super::pads::drop_unwind_edge(f, end);
            f.erase_if_dead([end.into()]);
        }
        cut_normal_edge(f, block);
        f.fold_terminator(block);
    }
    f.remove_unreachable_blocks();
    f.cfg_epoch() != epoch
}

/// Leads an `invoke` that never returns to `unreachable`, and no longer to code that others share.
fn cut_normal_edge(f: &mut Func, block: Block) {
    let end = f.end(block);
    if !matches!(f[end].op, Op::Invoke(_)) || !f.call_has(end, AttrKind::NoReturn) {
        return;
    }
    let normal = f.targets(end).next().expect("an invoke has two targets");
    if f.first_inst(normal).is_some_and(|first| f[first].op != Op::Unreachable) {
        let stop = f.new_block(f.derived_name(normal, ".unreachable"), Some(normal));
        f.at_end(stop).emit(Op::Unreachable, Type::VOID, &[]);
        f.replace_operand(end, normal, stop);
        f.forget_edge_and_fold(block, normal);
    }
}

fn is_invalid_address(f: &Func, pointer: Value) -> bool {
    f.is_undef(pointer) || (f.is_zero(pointer) && !f.null_is_valid(pointer))
}

/// The instruction itself if it is undefined behaviour, or the next one if it does not return.
fn first_dead(f: &Func, inst: Inst) -> Option<Inst> {
    if !matches!(f[inst].op, Op::Store(_) | Op::Call(_) | Op::Invoke(_)) {
        return None;
    }
    match (f[inst].op, f.shape(inst)) {
        (Op::Store(access), _) => (!access.volatile && is_invalid_address(f, f.operand(inst, 1))).then_some(inst),
        (_, Shape::Intrinsic(Intrinsic::Assume, condition, _)) => {
            (f.is_zero(condition) || f.is_undef(condition)).then_some(inst)
        }
        (Op::Call(_), Shape::Intrinsic(Intrinsic::Guard, condition, _)) if f.is_zero(condition) => f.next_inst(inst),
        (Op::Call(_) | Op::Invoke(_), _) if is_invalid_address(f, f.operand(inst, 0)) => Some(inst),
        (Op::Call(_), _) if f.call_has(inst, AttrKind::NoReturn) && !f.is_must_tail(inst) => f.next_inst(inst),
        _ => None,
    }
}

/// Whether a value is null or undefined, and the block of a phi is certain to misuse the phi if it has that value.
pub(super) fn is_misused(f: &Func, phi: Inst, value: Value) -> bool {
    if !f.is_zero(value) && !f.is_undef(value) {
        return false;
    }
    // An offset from null points to no object, and if it is `inbounds` it is null or poison.
    let offsets = |pointer: Value| {
        let is_offset = |&gep: &Inst| matches!(f[gep].op, Op::Gep(_)) && f.operand(gep, 0) == phi.into();
        pointer.as_inst().filter(is_offset).filter(|&gep| f.is_pointer(gep) && !f.null_is_valid(value))
    };
    let is_refused = |operand: Value, has: &dyn Fn(AttrKind) -> bool| {
        let refuses_null = || f.is_pointer(value) && has(AttrKind::NonNull);
        if operand == phi.into() {
            return has(AttrKind::NoUndef) && (f.is_undef(value) || refuses_null());
        }
        offsets(operand).is_some_and(|gep| f.has(gep, Flags::INBOUNDS)) && has(AttrKind::NoUndef) && refuses_null()
    };
    let is_misuse = |inst: Inst| match (f[inst].op, f.operands(inst)) {
        (Op::Binary(op), &[_, divisor]) => op.is_division() && divisor == phi.into(),
        (Op::Ret, &[result]) => is_refused(result, &|kind| f.ctx().has_attr(attributes_of(f.module, f.id).ret, kind)),
        (op, _) if op.call().is_some() => {
            let mut args = f.call_args(inst).iter().enumerate();
            (f.callee(inst) == Some(phi.into()) && is_invalid_address(f, value))
                || args.any(|(index, &arg)| is_refused(arg, &|kind| f.param_has(inst, index, kind)))
        }
        (op, _) => {
            f.accessed(inst).is_some_and(|(pointer, _)| pointer == phi.into() || offsets(pointer).is_some())
                && op.access().is_some_and(|access| !access.volatile)
                && is_invalid_address(f, value)
        }
    };
    for inst in f.insts(f.parent(phi)).take(32) {
        if is_misuse(inst) {
            return true;
        } else if !f.always_continues(inst) {
            break;
        }
    }
    false
}

/// Removes an edge on which a phi takes a value that the block is then certain to misuse.
pub(super) fn cut_undefined_edge(f: &mut Func, block: Block) -> bool {
    let is_used_here =
        |&phi: &Inst| f.users(phi).take(32).any(|user| f.parent(user) == block && !matches!(f[user].op, Op::ICmp(_)));
    let edge = f
        .phis(block)
        .filter(is_used_here)
        .find_map(|phi| f.incoming(phi).take(8).find(|&(value, _)| is_misused(f, phi, value)));
    let Some((_, from)) = edge else { return false };
    let end = f.end(from);
    let is_default = f[end].op == Op::Switch && f.operand(end, 1) == block.into();
    if is_default {
        let stop = f.new_block("unreachable", Some(block));
        f.at_end(stop).emit(Op::Unreachable, Type::VOID, &[]);
        f.body.set_operand(end, 1, stop.into());
        f.forget_edge(from, block);
    }
    let changed = cut_edge(f, from, block) || is_default;
    if changed && f.single_predecessor(block).is_some() {
        f.fold_trivial_phis(block);
    }
    changed
}

/// Changes `from` so that it no longer leads to `block`, if its terminator allows.
fn cut_edge(f: &mut Func, from: Block, block: Block) -> bool {
    let end = f.end(from);
    match f[end].op {
        Op::Br => {
            let other = f.targets(end).find(|&target| target != block);
            // What the branch tested is still worth knowing.
            if let Some((condition, truth)) = other.and_then(|other| f.edge_condition(from, other)) {
                let fact = if truth { condition } else { f.before(end).not(condition) };
                f.before(end).call_intrinsic(Intrinsic::Assume, Type::VOID, &[fact]);
                f.session.has_assumptions = true;
            }
            f.replace_terminator(from, other);
            true
        }
        // A long switch loses all such cases at once, and is not read again for each.
        Op::Switch if f.is_long(end) => f.retain_cases(end, |f, _, target| {
            target != block && f.first_inst(target).is_none_or(|first| f[first].op != Op::Unreachable)
        }),
        Op::Switch => f.retain_cases(end, |_, _, target| target != block),
        Op::Invoke(_) if f.targets(end).next() != Some(block) => {
            // An exception that the pad does not take still passes through.
            let never_throws = !f.may_throw(end);
            super::pads::drop_unwind_edge(f, end);
            if never_throws {
                f.mark_nounwind(end);
            }
            true
        }
        _ => false,
    }
}

/// Removes what is certain to lead to the `unreachable` that ends a block, and then the edges to the block.
pub(super) fn spread(f: &mut Func, block: Block) -> bool {
    let (end, mut changed) = (f.end(block), false);
    while let Some(last) =
        f.previous_inst(end).filter(|&last| f.always_continues(last) && !f[last].op.is_exception_pad())
    {
        f.discard(last);
        changed = true;
    }
    if f.insts(block).all(|inst| matches!(f[inst].op, Op::Unreachable | Op::LandingPad { .. })) {
        for from in f.distinct_predecessors(block) {
            changed |= cut_edge(f, from, block);
        }
    }
    changed
}
