//! A select knows something in each choice: its own condition, and for an equality the value that was tested.

use flint_ir::FloatPredicate::{Oeq, One, Ueq, Une};

use super::with_operand;
use crate::prelude::*;
use crate::simplify::{fold_constants, simplify_operation};

const MAX_DEPTH: u32 = 3;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let condition = f.operand(inst, 0);
    for (index, truth) in [(1, true), (2, false)] {
        let known = f.constant_like(condition, truth);
        if let Some(simpler) = assuming(f, f.operand(inst, index), condition, known, MAX_DEPTH) {
            return with_operand(f, inst, index, simpler);
        }
    }
    let (x, other, is_equal) = match f.shape(condition) {
        Shape::ICmp(predicate @ (Eq | Ne), x, y) if f.width(x) > 0 => (x, y, predicate == Eq),
        Shape::FCmp(predicate @ (Oeq | Une), x, y) if f.equals_only_itself(y) => (x, y, predicate == Oeq),
        Shape::FCmp(predicate @ (Ueq | One), x, y) if f.equals_only_itself(y) && f.has(condition, Flags::NNAN) => {
            (x, y, predicate == Ueq)
        }
        _ => return None,
    };
    let (equal, unequal) = if is_equal { (1, 2) } else { (2, 1) };
    let (special, general) = (f.operand(inst, equal), f.operand(inst, unequal));
    if f.is_immediate(other) && f.is_well_defined(other) {
        if let Some(simpler) = assuming(f, special, x, other, MAX_DEPTH) {
            return with_operand(f, inst, equal, simpler);
        } else if substitute_within(f, special, x, other, 2) {
            return Some(inst.into());
        }
    }
    // The general choice may give the special one's result too, once its flags cannot make that poison.
    let mut flagged = List::new();
    let is_number = f.int(other).is_some();
    if !is_number || evaluate(f, general, x, other, &mut flagged, MAX_DEPTH + 1)? != special {
        return None;
    }
    for inst in flagged {
        f.body[inst].flags = Flags::empty();
    }
    Some(general)
}

/// Whether an instruction works on each lane alone, so that what holds in one lane can be used in it.
fn is_lanewise(f: &Func, inst: Inst) -> bool {
    match f[inst].op {
        Op::Cast(op) => op != BitCast,
        Op::Call(_) => f.intrinsic(inst).is_some_and(|intrinsic| {
            super::choices::is_lanewise_arithmetic(intrinsic) || matches!(intrinsic, Intrinsic::Fshl | Intrinsic::Fshr)
        }),
        op => matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select),
    }
}

/// Puts a constant in place of a value in the instructions that only compute one choice.
fn substitute_within(f: &mut Func, value: Value, old: Value, new: Value, depth: u32) -> bool {
    let is_own = |&inst: &Inst| depth > 0 && value != old && f.has_one_use(inst) && is_lanewise(f, inst);
    let cannot_trap = |&inst: &Inst| {
        !matches!(f[inst].op, Op::Binary(op) if op.is_division()) && !f.value_has(value, AttrKind::NoUndef)
    };
    let Some(inst) = value.as_inst().filter(is_own).filter(cannot_trap) else { return false };
    let mut is_changed = false;
    for (index, operand) in f.operand_list(inst).into_iter().enumerate() {
        if operand == old {
            f.substitute_operand(inst, index, new);
        }
        is_changed |= operand == old || substitute_within(f, operand, old, new, depth - 1);
    }
    is_changed
}

/// The constant that an expression of `old` alone is for `new`. Lists the instructions whose flags would not hold.
fn evaluate(f: &mut Func, value: Value, old: Value, new: Value, flagged: &mut List<Inst>, depth: u32) -> Option<Value> {
    if value == old || value.as_const().is_some() {
        return Some(if value == old { new } else { value });
    }
    let inst = value.as_inst().filter(|&inst| depth > 0 && is_lanewise(f, inst))?;
    let (op, ty, mut operands) = (f[inst].op, f[inst].ty, f.operand_list(inst));
    for operand in &mut operands {
        *operand = evaluate(f, *operand, old, new, flagged, depth - 1)?;
    }
    let result = fold_constants(f, op, Flags::empty(), ty, &operands).filter(|&result| f.int(result).is_some())?;
    let is_in_range = f.declared_range(value).is_none_or(|range| f.int(result).is_some_and(|int| range.contains(&int)));
    let holds = |flag: Flags| match (op, f.int(operands[0]), operands.get(1).and_then(|&second| f.int(second))) {
        (Op::Binary(op), Some(a), Some(b)) => flint_ir::eval::int_binary(op, flag, &a, &b).is_ok(),
        _ => false,
    };
    if !is_in_range {
        return None;
    }
    if !f[inst].flags.is_empty() && !holds(f[inst].flags) {
        flagged.push(inst);
    }
    Some(result)
}

/// Something simpler that a value is wherever `old` is the constant `new`.
fn assuming(f: &mut Func, value: Value, old: Value, new: Value, depth: u32) -> Option<Value> {
    if value == old {
        return Some(new).filter(|_| old.as_const().is_none());
    }
    let inst = value.as_inst().filter(|&inst| depth > 0 && is_lanewise(f, inst))?;
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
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
