//! A select knows something in each choice: its own condition, and for an equality the value that was tested.

use flint_ir::eval;

use super::with_operand;
use crate::prelude::*;
use crate::simplify::simplify_operation;

const MAX_DEPTH: u32 = 3;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let condition = f.operand(inst, 0);
    for (index, truth) in [(1, true), (2, false)] {
        let known = f.constant_like(condition, truth);
        if let Some(simpler) = assuming(f, f.operand(inst, index), condition, known, MAX_DEPTH) {
            return with_operand(f, inst, index, simpler);
        }
    }
    let Shape::ICmp(predicate @ (Eq | Ne), x, constant) = f.shape(condition) else { return None };
    f.int(constant)?;
    let (equal, unequal) = if predicate == Eq { (1, 2) } else { (2, 1) };
    let (special, general) = (f.operand(inst, equal), f.operand(inst, unequal));
    if let Some(simpler) = assuming(f, special, x, constant, MAX_DEPTH) {
        return with_operand(f, inst, equal, simpler);
    }
    // The general choice may give the special one's result too, once its flags cannot make that poison.
    let general = general.as_inst().filter(|&general| matches!(f[general].op, Op::Binary(op) if !op.is_division()))?;
    let Shape::Binary(op, a, b) = f.shape(general) else { return None };
    let [a, b] = [a, b].map(|operand| f.int(if operand == x { constant } else { operand }));
    let (a, b, wanted) = (a?, b?, f.int(special)?);
    let gives_it = |flags| eval::int_binary(op, flags, &a, &b).is_ok_and(|result| result == wanted);
    if !gives_it(Flags::empty()) {
        return None;
    }
    let kept: Flags = f[general].flags.iter().filter(|&flag| gives_it(flag)).collect();
    f.body[general].flags = kept;
    Some(general.into())
}

/// Something simpler that a value is wherever `old` is the constant `new`.
fn assuming(f: &mut Func, value: Value, old: Value, new: Value, depth: u32) -> Option<Value> {
    if value == old {
        return Some(new).filter(|_| old.as_const().is_none());
    }
    let inst = value.as_inst().filter(|_| depth > 0)?;
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
    // What holds in one lane says nothing of the others.
    let is_lanewise = matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::Select | Op::Cast(Trunc | ZExt | SExt));
    if !is_lanewise {
        return None;
    }
    let before = f.operand_list(inst);
    let mut operands = before.clone();
    for operand in &mut operands {
        *operand = assuming(f, *operand, old, new, depth - 1).unwrap_or(*operand);
    }
    if operands == before {
        return None;
    }
    simplify_operation(f, op, flags, ty, &operands).filter(|&simpler| simpler != value && !f.is_undef(simpler))
}
