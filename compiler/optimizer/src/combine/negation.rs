//! Moves a negation into expressions that can absorb it.

use crate::prelude::*;

const MAX_DEPTH: u32 = 4;

/// How an expression absorbs a negation.
enum Plan {
    /// By a rule for its top operation alone.
    Direct(Value),
    /// By the negation of these of its operands.
    Through(Inst, Vec<(usize, Plan)>),
}

/// `-value`, if that takes no more instructions than the value does. If `is_whole`, it takes the place of a negation,
/// and may cost one more.
pub(super) fn negated(f: &mut Func, value: Value, is_whole: bool, is_nsw: bool) -> Option<Value> {
    let plan = plan(f, value, is_whole, MAX_DEPTH)?;
    Some(build(f, &plan, is_nsw))
}

fn is_sign_bit(f: &Func, value: Value) -> bool {
    matches!(f.shape(value), Shape::Binary(LShr | AShr, _, count) if f.shift_amount(count) == Some(f.width(value) - 1))
}

fn is_negative_of(f: &Func, negative: Value, x: Value) -> bool {
    f.operands_of(negative, Sub).is_some_and(|(zero, same)| same == x && f.int(zero).is_some_and(|int| int.is_zero()))
}

fn plan(f: &Func, value: Value, is_whole: bool, depth: u32) -> Option<Plan> {
    if f.is_immediate(value) || f.neg_of(value).is_some() {
        return Some(Plan::Direct(value));
    }
    let (inst, dies) = (value.as_inst()?, f.has_one_use(value));
    let is_direct = match f.shape(value) {
        Shape::Cast(ZExt | SExt, x) if f.width(x) == 1 => true,
        _ if !dies && !is_whole => return None,
        _ if f.not_of(value).is_some() || is_sign_bit(f, value) => true,
        Shape::Binary(Add, _, one) => f.is_one(one),
        Shape::Binary(Sub, a, _) => dies || f.is_immediate(a),
        Shape::Select(_, a, b) => {
            (f.is_immediate(a) && f.is_immediate(b)) || (dies && (is_negative_of(f, a, b) || is_negative_of(f, b, a)))
        }
        _ if !dies => false,
        Shape::Cast(ZExt, x) => is_whole && f.operands_of(x, LShr).is_some() && is_sign_bit(f, x),
        Shape::Binary(SDiv, _, divisor) => f.is_int(divisor, |divisor| !divisor.is_signed_min() && !divisor.is_one()),
        Shape::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp, ..) => true,
        _ => false,
    };
    if is_direct {
        return Some(Plan::Direct(value));
    } else if !dies || depth == 0 {
        return None;
    }
    let part = |index: usize| Some((index, plan(f, f.operand(inst, index), is_whole, depth - 1)?));
    let parts = match f[inst].op {
        Op::Freeze | Op::Cast(Trunc) | Op::ExtractElement | Op::Binary(Shl) => vec![part(0)?],
        Op::Select => vec![part(1)?, part(2)?],
        Op::ShuffleVector(_) | Op::InsertElement => vec![part(0)?, part(1)?],
        Op::Binary(Mul) => vec![part(1).or_else(|| part(0))?],
        Op::Binary(op) if op == Add || f.has(inst, Flags::DISJOINT) => match (part(0), part(1)) {
            (Some(first), Some(second)) => vec![first, second],
            (first, second) => vec![first.or(second).filter(|_| is_whole)?],
        },
        _ => return None,
    };
    Some(Plan::Through(inst, parts))
}

fn build(f: &mut Func, plan: &Plan, is_nsw: bool) -> Value {
    let (inst, parts) = match plan {
        Plan::Direct(value) => return direct(f, *value, is_nsw),
        Plan::Through(inst, parts) => (*inst, parts),
    };
    let (op, mut operands) = (f[inst].op, f.operand_list(inst));
    let keeps_nsw = is_nsw
        && (matches!(op, Op::Select | Op::ShuffleVector(_) | Op::InsertElement | Op::ExtractElement)
            || (op == Op::Binary(Shl) && f.has(inst, Flags::NSW)));
    for (index, part) in parts {
        operands[*index] = build(f, part, keeps_nsw);
    }
    let negative = match (op, &parts[..]) {
        (Op::Binary(Add | Or), &[(index, _)]) => f.binary(Sub, operands[index], operands[1 - index]),
        (Op::Binary(Add | Or), _) => f.binary(Add, operands[0], operands[1]),
        (Op::Binary(Mul), &[(index, _)]) => f.binary(Mul, operands[index], operands[1 - index]),
        (Op::Binary(op), _) => {
            f.flagged(op, if keeps_nsw { Flags::NSW } else { Flags::empty() }, operands[0], operands[1])
        }
        _ => f.compute(op, Flags::empty(), f[inst].ty, &operands),
    };
    f.named_after(negative, inst, ".neg")
}

fn direct(f: &mut Func, value: Value, is_nsw: bool) -> Value {
    let (ty, flags) = (f.ty(value), f.flags(value));
    let negative = match f.shape(value) {
        _ if value.as_const().is_some() => f.neg(value),
        _ if let Some(x) = f.neg_of(value) => return x,
        _ if let Some(x) = f.not_of(value) => f.binary(Add, x, 1),
        Shape::Cast(op, bit) if f.width(bit) == 1 => f.cast(if op == ZExt { SExt } else { ZExt }, bit, ty),
        Shape::Cast(_, sign) => {
            let spread = direct(f, sign, false);
            f.cast(SExt, spread, ty)
        }
        Shape::Binary(Add, x, _) => f.not(x),
        Shape::Binary(Sub, x, y) => f.flagged(Sub, if is_nsw { flags & Flags::NSW } else { Flags::empty() }, y, x),
        Shape::Binary(SDiv, x, divisor) => {
            let divisor = f.neg(divisor);
            f.flagged(SDiv, flags, x, divisor)
        }
        Shape::Binary(op, x, count) => f.flagged(if op == LShr { AShr } else { LShr }, flags, x, count),
        Shape::Select(condition, a, b) if f.is_immediate(a) && f.is_immediate(b) => {
            let (a, b) = (f.neg(a), f.neg(b));
            f.select(condition, a, b)
        }
        Shape::Select(condition, a, b) => {
            // The negation is now chosen where it was not, so it must not be poison there.
            let negation = if f.neg_of(a) == Some(b) { a } else { b };
            f.drop_poison_sources(negation.as_inst().expect("a negation is an instruction"));
            f.refresh_memo();
            f.select(condition, b, a)
        }
        Shape::Intrinsic(intrinsic, a, b) => f.call_intrinsic(intrinsic, ty, &[b, a]),
        _ => unreachable!("it cannot absorb a negation"),
    };
    f.named_after(negative, value, ".neg")
}
