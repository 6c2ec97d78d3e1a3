//! Moves an operation into the choices of a select, where it folds.

use super::joins;
use crate::prelude::*;
use crate::simplify::{fold_constants, simplify_operation};

pub(super) fn is_lanewise_arithmetic(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(intrinsic, I::Abs | I::SMin | I::SMax | I::UMin | I::UMax | I::Ctpop | I::Ctlz | I::Cttz | I::Fabs)
        || matches!(intrinsic, I::Bswap | I::BitReverse | I::UAddSat | I::USubSat | I::SAddSat | I::SSubSat)
}

/// Applies an operation to each choice of a select or a phi among its operands.
pub(super) fn push_into_choices(f: &mut Func, inst: Inst) -> Option<Value> {
    let is_operation = match f[inst].op {
        Op::Call(_) => f.intrinsic(inst).is_some_and(is_lanewise_arithmetic),
        Op::Select => return joins::push_into_edges(f, inst),
        op => matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Gep(_)),
    };
    if !is_operation {
        return None;
    }
    let Some(&choice) = f.operands(inst).iter().find(|&&operand| f.op(operand) == Some(Op::Select)) else {
        return if matches!(f[inst].op, Op::Gep(_)) { None } else { joins::push_into_edges(f, inst) };
    };
    let has_constants = f.operands(inst).iter().all(|&operand| operand == choice || operand.as_const().is_some());
    if has_constants { with_constants(f, inst, choice) } else { with_variable(f, inst, choice) }
}

/// Whether a select picks the lesser or the greater of what it compares, a form that is worth keeping.
fn is_float_extreme(f: &Func, condition: Value, a: Value, b: Value) -> bool {
    matches!(f.shape(condition), Shape::FCmp(_, x, y) if [(x, y), (y, x)].contains(&(a, b))) && f.has_one_use(condition)
}

fn with_constants(f: &mut Func, inst: Inst, choice: Value) -> Option<Value> {
    let (op, flags, ty, operands) = (f[inst].op, f[inst].flags, f[inst].ty, f.operand_list(inst));
    let Shape::Select(condition, a, b) = f.shape(choice) else { return None };
    let with = |value: Value| -> List<Value> {
        operands.iter().map(|&operand| if operand == choice { value } else { operand }).collect()
    };
    let is_comparison = matches!(op, Op::ICmp(_) | Op::FCmp(_));
    let [first, second] = [a, b].map(|arm| match arm.as_const() {
        Some(_) => fold_constants(f, op, flags, ty, &with(arm)),
        None if is_comparison => {
            simplify_operation(f, op, flags, ty, &with(arm)).filter(|folded| folded.as_const().is_some())
        }
        None => None,
    });
    // The operation then runs on a choice that may not be taken, so it must be harmless on any value.
    let is_worthwhile = match op {
        Op::Binary(op) => !op.is_division() || (f.is_speculatable(inst) && operands[1] != choice),
        Op::Call(call) => call.attrs == flint_ir::AttrList::EMPTY,
        // A select that compares values of its own type is best left in that type.
        Op::Cast(BitCast | AddrSpaceCast | PtrToInt | IntToPtr) | Op::Gep(_) => false,
        Op::Cast(_) => {
            !matches!(f.shape(condition), Shape::ICmp(_, x, _) | Shape::FCmp(_, x, _) if f.ty(x) == f.ty(choice))
        }
        _ => true,
    };
    let may_compute =
        f.has_one_use(choice) && is_worthwhile && f.width(choice) != 1 && !is_float_extreme(f, condition, a, b);
    let keeps_lanes = !f.is_vector(condition) || f.ctx().vector_shape(ty) == f.ctx().vector_shape(f.ty(choice));
    if !(first.and(second).is_some() || (may_compute && first.or(second).is_some())) || !keeps_lanes {
        return None;
    }
    let [first, second] =
        [(first, a), (second, b)].map(|(folded, arm)| folded.unwrap_or_else(|| f.compute(op, flags, ty, &with(arm))));
    Some(choose_like(f, choice, first, second))
}

/// A select by the condition of another, with its weights.
fn choose_like(f: &mut Func, model: Value, a: Value, b: Value) -> Value {
    let model = model.as_inst().expect("it is a select");
    let chosen = f.select(f.operand(model, 0), a, b);
    if let Some(chosen) = chosen.as_inst() {
        f.copy_metadata(chosen, model, &[MdKind::PROF, MdKind::UNPREDICTABLE]);
    }
    chosen
}

/// What an operand is when a condition has this truth.
fn operand_given(f: &mut Func, operand: Value, condition: Value, truth: bool) -> Value {
    match f.shape(operand) {
        Shape::Select(same, a, b) if same == condition => {
            if truth {
                a
            } else {
                b
            }
        }
        Shape::Cast(op @ (ZExt | SExt), flag) if flag == condition || f.not_of(flag) == Some(condition) => {
            let number = if op == ZExt { 1 } else { -1 };
            f.constant_like(operand, if truth == (flag == condition) { number } else { 0 })
        }
        _ => operand,
    }
}

/// An operator or a comparison whose other operand is a variable.
fn with_variable(f: &mut Func, inst: Inst, choice: Value) -> Option<Value> {
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
    let (&[x, y], Shape::Select(condition, ..)) = (f.operands(inst), f.shape(choice)) else { return None };
    let is_arithmetic = matches!(op, Op::Binary(op) if !op.is_division()) && f.width(choice) != 1;
    if !is_arithmetic && !matches!(op, Op::ICmp(_)) || !(f.has_one_use(choice) || f.op(x) == f.op(y)) {
        return None;
    }
    let sides = [true, false].map(|truth| [x, y].map(|operand| operand_given(f, operand, condition, truth)));
    let mut folded = sides.map(|operands| simplify_operation(f, op, flags, ty, &operands));
    if let Op::ICmp(predicate) = op
        && f.ty(condition) == ty
    {
        for (side, truth) in [true, false].into_iter().enumerate() {
            let outcome = f.implied_comparison(condition, truth, (predicate, sides[side][0], sides[side][1]));
            folded[side] = folded[side].or(outcome.map(|outcome| f.constant(ty, outcome)));
        }
    }
    let both_change = sides[0][0] != x && sides[0][1] != y && [x, y].iter().all(|&operand| f.has_one_use(operand));
    let has_flag = is_arithmetic && [x, y].iter().any(|&operand| matches!(f.shape(operand), Shape::Cast(..)));
    let is_decided = matches!(op, Op::ICmp(_))
        && f.has_one_use(choice)
        && folded.iter().flatten().any(|&side| f.int(side).is_some());
    if !folded.iter().all(Option::is_some)
        && !is_decided
        && !(both_change && (folded.iter().any(Option::is_some) || has_flag))
    {
        return None;
    }
    let [first, second] = [0, 1].map(|side| folded[side].unwrap_or_else(|| f.compute(op, flags, ty, &sides[side])));
    Some(choose_like(f, choice, first, second))
}
