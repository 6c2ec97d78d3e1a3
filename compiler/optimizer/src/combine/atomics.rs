//! Atomic updates and fences.

use flint_ir::{Ordering, RmwOp};

use super::{erased, with_operand};
use crate::prelude::*;

/// An update that always stores its operand is an exchange, and all that store what was there have one form.
pub(super) fn update(f: &mut Func, inst: Inst, op: RmwOp, access: Access) -> Option<Value> {
    let operand = Some(f.operand(inst, 1)).filter(|&operand| !access.volatile && !f.is_vector(operand))?;
    let (overwrites, is_idle) = match (f.int(operand), f.float(operand)) {
        (Some(int), _) => match op {
            RmwOp::Add | RmwOp::Sub | RmwOp::Xor => (false, int.is_zero()),
            RmwOp::Or => (int.is_all_ones(), false),
            RmwOp::UMax => (int.is_all_ones(), int.is_zero()),
            RmwOp::And | RmwOp::UMin => (int.is_zero(), int.is_all_ones()),
            RmwOp::Max => (int.is_signed_max(), int.is_signed_min()),
            RmwOp::Min => (int.is_signed_min(), int.is_signed_max()),
            _ => return None,
        },
        (_, Some(float)) => match op {
            RmwOp::FAdd => (float.is_nan(), false),
            RmwOp::FSub => (float.is_nan(), float.is_zero() && !float.is_negative()),
            RmwOp::FMax | RmwOp::FMin => (float.is_infinite() && float.is_negative() == (op == RmwOp::FMin), false),
            _ => return None,
        },
        _ => return None,
    };
    let (op, operand) = match f.float(operand) {
        _ if overwrites => (RmwOp::Xchg, operand),
        _ if !is_idle => return None,
        Some(zero) => (RmwOp::FAdd, f.constant_like(operand, zero.neg())),
        None => (RmwOp::Or, f.constant_like(operand, 0)),
    };
    f.body[inst].op = Op::AtomicRmw(op, access);
    with_operand(f, inst, 1, operand)
}

/// A fence next to one that is at least as strong does nothing.
pub(super) fn fence(f: &mut Func, inst: Inst) -> Option<Value> {
    let Op::Fence(own, scope) = f[inst].op else { return None };
    let covers = |other: Inst| match f[other].op {
        Op::Fence(ordering, same) if same == scope => {
            ordering == own || ordering == Ordering::SeqCst || (ordering == Ordering::AcqRel && own != Ordering::SeqCst)
        }
        _ => false,
    };
    if f.next_inst(inst).into_iter().chain(f.previous_inst(inst)).any(covers) { erased(f, inst) } else { None }
}

/// A copy or fill whose elements are accessed atomically.
pub(super) fn block_write(f: &mut Func, inst: Inst, copies: bool) -> Option<Value> {
    let &[target, source, length, _] = f.call_args(inst) else { return None };
    if f.is_zero(length) || source == target {
        return erased(f, inst);
    }
    let size = f.int(length)?.to_u64().filter(|size| matches!(size, 1 | 2 | 4 | 8));
    let aligns = [0, usize::from(copies)].map(|index| f.param_align(inst, index));
    let Some(size) = size.filter(|&size| aligns.iter().all(|align| align.bytes() >= size)) else {
        let before = f[inst].op;
        for index in 0..=usize::from(copies) {
            super::promises::mark_non_null(f, inst, index);
        }
        return (f[inst].op != before).then_some(inst.into());
    };
    let ty = f.module.ctx.int_type(8 * size as u32);
    let [write, read] = aligns.map(|align| Access { ordering: Ordering::Unordered, ..Access::plain(align) });
    let value = if copies { f.load(ty, source, read).into() } else { f.repeat_byte(source, ty) };
    f.store(value, target, write);
    erased(f, inst)
}
