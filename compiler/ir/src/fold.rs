//! Folds operations on constants, using nothing that depends on the target or on a global's contents.

use crate::eval::{self, Scalar};
use crate::{
    BinaryOp, CastOp, ConstExpr, Constant, ConstantKind, Context, Flags, Float, FloatPredicate, IndexList, Int,
    IntPredicate, Op, Type,
};

/// The expression's value if it folds, and otherwise the expression itself.
pub fn expression(ctx: &mut Context, ty: Type, expr: ConstExpr) -> Constant {
    let folded = expr.inrange.is_none().then(|| operation(ctx, expr.op, expr.flags, ty, &expr.operands)).flatten();
    folded.unwrap_or_else(|| ctx.intern_constant(ty, ConstantKind::Expr(Box::new(expr))))
}

/// The operation as a constant: its value if it folds, or else an expression if the IR has one for it.
pub fn constant(ctx: &mut Context, op: Op, flags: Flags, ty: Type, operands: &[Constant]) -> Option<Constant> {
    if ConstExpr::supports(&op) {
        return Some(expression(ctx, ty, ConstExpr { op, flags, operands: operands.into(), inrange: None }));
    }
    operation(ctx, op, flags, ty, operands)
}

/// The value of an operation whose result has type `ty`, if it folds.
///
/// Broken promises in `flags` are not turned into poison: the wrapped result refines it.
pub fn operation(ctx: &mut Context, op: Op, flags: Flags, ty: Type, operands: &[Constant]) -> Option<Constant> {
    match (op, operands) {
        (Op::Cast(CastOp::BitCast), &[value]) => bit_cast(ctx, value, ty),
        (Op::Gep(_), [base, indices @ ..]) => address(ctx, ty, *base, indices),
        (Op::Select, &[condition, then, otherwise]) if !ctx.is_vector(ctx.constant_type(condition)) => {
            select(ctx, condition, then, otherwise)
        }
        (Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select, _) => {
            lane_wise(ctx, op, flags, ty, operands)
        }
        (Op::ExtractElement, &[vector, index]) if let Some(lane) = inserted_lane(ctx, vector, index) => Some(lane),
        (Op::ExtractElement, &[vector, index]) => match lane_index(ctx, vector, index)? {
            Some(index) => ctx.element(vector, index),
            None => Some(ctx.poison(ty)),
        },
        (Op::InsertElement, &[vector, lane, index]) => match lane_index(ctx, vector, index)? {
            Some(_) if ctx.is_zero(vector) && ctx.is_zero(lane) => Some(vector),
            Some(index) => insert(ctx, vector, &[index as u32], lane),
            None => Some(ctx.poison(ty)),
        },
        (Op::ShuffleVector(mask), &[left, right]) => shuffle(ctx, ty, mask, left, right),
        (Op::ExtractValue(path), &[whole]) => {
            ctx.indices(path).to_vec().iter().try_fold(whole, |whole, &index| ctx.element(whole, index.into()))
        }
        (Op::InsertValue(path), &[whole, part]) => {
            let path = ctx.indices(path).to_vec();
            insert(ctx, whole, &path, part)
        }
        _ => None,
    }
}

/// The number that a constant is.
pub fn as_scalar(ctx: &Context, constant: Constant) -> Option<Scalar> {
    ctx.as_int(constant).cloned().map(Scalar::Int).or_else(|| ctx.as_float(constant).map(Scalar::Float))
}

/// A number as a constant.
pub fn from_scalar(ctx: &mut Context, scalar: Scalar) -> Constant {
    match scalar {
        Scalar::Int(value) => ctx.int(value),
        Scalar::Float(value) => ctx.float(value),
    }
}

fn is_undef(ctx: &Context, constant: Constant) -> bool {
    matches!(ctx.constant(constant), ConstantKind::Undef)
}

fn lane_wise(ctx: &mut Context, op: Op, flags: Flags, ty: Type, operands: &[Constant]) -> Option<Constant> {
    if let Some((len, scalable)) = ctx.vector_shape(ty) {
        use ConstantKind::{Poison, Splat, Undef, Zero};
        let uniform = operands.iter().all(|&c| matches!(ctx.constant(c), Splat(_) | Zero | Undef | Poison));
        let lane_type = ctx.scalar_type(ty);
        let mut lanes = (0..if uniform { 1 } else { len }).map(|lane| {
            let lanes: Option<Vec<Constant>> = operands.iter().map(|&c| ctx.element(c, lane.into())).collect();
            constant(ctx, op, flags, lane_type, &lanes.filter(|_| uniform || !scalable)?)
        });
        let lanes: Vec<Constant> = lanes.by_ref().collect::<Option<_>>()?;
        return Some(if uniform { ctx.splat(ty, lanes[0]) } else { ctx.aggregate(ty, &lanes) });
    }
    match (op, operands) {
        _ if operands.iter().any(|&operand| ctx.is_poison(operand)) => Some(ctx.poison(ty)),
        (Op::Binary(op), &[a, b]) => binary(ctx, op, ty, a, b),
        (Op::Cast(op), &[value]) => cast(ctx, op, value, ty),
        (Op::ICmp(predicate), &[a, b]) => int_compare(ctx, predicate, a, b),
        (Op::FCmp(predicate), &[a, b]) => float_compare(ctx, predicate, a, b),
        (Op::FNeg, &[value]) if is_undef(ctx, value) => Some(value),
        (Op::FNeg, &[value]) => Some(ctx.float(ctx.as_float(value)?.neg())),
        _ => None,
    }
}

fn binary(ctx: &mut Context, op: BinaryOp, ty: Type, a: Constant, b: Constant) -> Option<Constant> {
    use BinaryOp::*;
    if let (Some(a), Some(b)) = (ctx.as_int(a), ctx.as_int(b)) {
        return Some(match eval::int_binary(op, Flags::empty(), a, b) {
            Ok(result) => ctx.int(result),
            Err(_) => ctx.poison(ty),
        });
    } else if let (Some(a), Some(b)) = (ctx.as_float(a), ctx.as_float(b)) {
        return Some(ctx.float(eval::float_binary(op, &a, &b)));
    }
    let (a, b) = if op.is_commutative() && ctx.as_int(a).is_some() { (b, a) } else { (a, b) };
    match (op, ctx.as_int(b)) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(b)) if b.is_zero() => return Some(a),
        (Mul | UDiv | SDiv, Some(b)) if b.is_one() => return Some(a),
        (And, Some(b)) if b.is_all_ones() => return Some(a),
        (Mul | And, Some(zero)) if zero.is_zero() => return Some(b),
        (Or, Some(ones)) if ones.is_all_ones() => return Some(b),
        (URem | SRem, Some(b)) if b.is_one() => return Some(ctx.zero(ty)),
        (_, Some(b)) if op.is_division() && b.is_zero() => return Some(ctx.poison(ty)),
        _ => {}
    }
    // Each `undef` takes whichever value makes the result simplest.
    let (both, right) = (is_undef(ctx, a) && is_undef(ctx, b), is_undef(ctx, b));
    Some(match op {
        _ if !right && !is_undef(ctx, a) => return None,
        Xor if both => ctx.zero(ty),
        Add | Sub | Xor => ctx.undef(ty),
        And | Or | Mul | FAdd | FSub | FMul | FDiv | FRem if both => a,
        Mul if ctx.as_int(b).is_some_and(|b| b.bit(0)) => a,
        And | Mul => ctx.zero(ty),
        Or => ctx.int_of(ty, -1),
        UDiv | SDiv | URem | SRem | Shl | LShr | AShr if right => ctx.poison(ty),
        UDiv | SDiv | URem | SRem | Shl | LShr | AShr => ctx.zero(ty),
        FAdd | FSub | FMul | FDiv if is_float_identity(ctx, op, b) => a,
        FAdd | FMul if is_float_identity(ctx, op, a) => b,
        FSub if right && ctx.as_float(a).is_some_and(|a| a.is_zero() && a.is_negative()) => b,
        FAdd | FSub | FMul | FDiv | FRem => ctx.float(Float::nan(ctx.float_kind(ty)?)),
    })
}

/// Whether `x op constant` is `x`.
fn is_float_identity(ctx: &Context, op: BinaryOp, constant: Constant) -> bool {
    let identity = match op {
        BinaryOp::FAdd => -0.0,
        BinaryOp::FSub => 0.0,
        _ => 1.0,
    };
    ctx.as_float(constant).is_some_and(|float| float == Float::from_f64(float.kind(), identity))
}

fn cast(ctx: &mut Context, op: CastOp, value: Constant, to: Type) -> Option<Constant> {
    use CastOp::*;
    if is_undef(ctx, value) {
        return Some(if matches!(op, ZExt | SExt | UiToFp | SiToFp) { ctx.zero(to) } else { ctx.undef(to) });
    } else if ctx.is_zero(value) && op != AddrSpaceCast {
        return Some(ctx.zero(to));
    } else if let ConstantKind::Expr(inner) = ctx.constant(value) {
        let source = inner.operands[0];
        let from = ctx.constant_type(source);
        return match (inner.op, op) {
            (Op::Cast(AddrSpaceCast), AddrSpaceCast) if from == to => Some(source),
            (Op::Cast(first @ (Trunc | PtrToInt)), Trunc) | (Op::Cast(first @ AddrSpaceCast), AddrSpaceCast) => {
                constant(ctx, Op::Cast(first), Flags::empty(), to, &[source])
            }
            _ => None,
        };
    }
    Some(match eval::cast(op, Flags::empty(), &as_scalar(ctx, value)?, ctx.type_kind(to))? {
        Ok(result) => from_scalar(ctx, result),
        Err(_) => ctx.poison(to),
    })
}

fn bit_cast(ctx: &mut Context, value: Constant, to: Type) -> Option<Constant> {
    let from = ctx.constant_type(value);
    match ctx.constant(value) {
        _ if from == to => Some(value),
        ConstantKind::Poison => Some(ctx.poison(to)),
        ConstantKind::Undef => Some(ctx.undef(to)),
        _ if to == Type::X86_AMX => None,
        _ if ctx.is_zero(value) => Some(ctx.zero(to)),
        ConstantKind::Expr(inner) if inner.op == Op::Cast(CastOp::BitCast) => {
            let source = inner.operands[0];
            constant(ctx, Op::Cast(CastOp::BitCast), Flags::empty(), to, &[source])
        }
        _ if ctx.as_splat_int(value).is_some_and(|int| int.is_all_ones()) && ctx.is_int(ctx.scalar_type(to)) => {
            Some(ctx.int_of(to, -1))
        }
        // Which half of a `ppc_fp128` comes first depends on the byte order.
        _ if [from, to].contains(&Type::float(crate::FloatKind::PpcFp128)) => None,
        _ => match (ctx.vector_shape(from), ctx.vector_shape(to)) {
            (None, None) => cast(ctx, CastOp::BitCast, value, to),
            (a, b) if a == b => lane_wise(ctx, Op::Cast(CastOp::BitCast), Flags::empty(), to, &[value]),
            (None, Some(_)) if as_scalar(ctx, value).is_some() => {
                let single = ctx.vector_type(from, 1);
                let single = ctx.splat(single, value);
                constant(ctx, Op::Cast(CastOp::BitCast), Flags::empty(), to, &[single])
            }
            _ => None,
        },
    }
}

fn int_compare(ctx: &mut Context, predicate: IntPredicate, a: Constant, b: Constant) -> Option<Constant> {
    let when_equal = Constant::bool(predicate.holds_for(std::cmp::Ordering::Equal));
    match (is_undef(ctx, a), is_undef(ctx, b)) {
        (true, true) => Some(ctx.undef(Type::I1)),
        (true, _) | (_, true) => Some(if predicate.is_equality() { ctx.undef(Type::I1) } else { when_equal }),
        _ if a == b => Some(when_equal),
        _ if ctx.is_zero(b) && matches!(predicate, IntPredicate::Uge | IntPredicate::Ult) => Some(when_equal),
        _ => Some(Constant::bool(eval::int_compare(predicate, ctx.as_int(a)?, ctx.as_int(b)?))),
    }
}

fn float_compare(ctx: &mut Context, predicate: FloatPredicate, a: Constant, b: Constant) -> Option<Constant> {
    // An `undef` may be a NaN.
    let is_unordered =
        is_undef(ctx, a) || is_undef(ctx, b) || matches!(predicate, FloatPredicate::False | FloatPredicate::True);
    let order = if is_unordered { None } else { ctx.as_float(a)?.compare(&ctx.as_float(b)?) };
    Some(Constant::bool(predicate.holds_for(order)))
}

fn select(ctx: &mut Context, condition: Constant, then: Constant, otherwise: Constant) -> Option<Constant> {
    match ctx.constant(condition) {
        ConstantKind::Int(value) => Some(if value.is_one() { then } else { otherwise }),
        ConstantKind::Poison => Some(ctx.poison(ctx.constant_type(then))),
        ConstantKind::Undef if ctx.is_undef_or_poison(then) => Some(then),
        ConstantKind::Undef => Some(otherwise),
        _ if then == otherwise || ctx.is_poison(otherwise) => Some(then),
        _ => ctx.is_poison(then).then_some(otherwise),
    }
}

fn address(ctx: &mut Context, ty: Type, base: Constant, indices: &[Constant]) -> Option<Constant> {
    if ctx.is_poison(base) {
        Some(ctx.poison(ty))
    } else if is_undef(ctx, base) {
        Some(ctx.undef(ty))
    } else if indices.iter().all(|&index| ctx.is_zero(index) || ctx.is_undef_or_poison(index)) {
        Some(if ctx.constant_type(base) == ty { base } else { ctx.splat(ty, base) })
    } else {
        None
    }
}

/// What a chain of `insertelement` expressions puts in a lane.
fn inserted_lane(ctx: &Context, mut vector: Constant, index: Constant) -> Option<Constant> {
    let wanted = ctx.as_int(index)?.to_u64()?;
    loop {
        let ConstantKind::Expr(expr) = ctx.constant(vector) else { return None };
        let (Op::InsertElement, &[inner, lane, position]) = (expr.op, &*expr.operands) else { return None };
        if ctx.as_int(position)?.to_u64()? == wanted {
            return Some(lane);
        }
        vector = inner;
    }
}

/// The lane that `index` picks: `Some(None)` if it picks none, and `None` if that is not known.
fn lane_index(ctx: &Context, vector: Constant, index: Constant) -> Option<Option<u64>> {
    if ctx.is_undef_or_poison(index) {
        return Some(None);
    }
    let (len, scalable) = ctx.vector_shape(ctx.constant_type(vector))?;
    let lane = Int::to_u64(ctx.as_int(index)?).filter(|&lane| lane < len.into());
    (lane.is_some() || !scalable).then_some(lane)
}

fn insert(ctx: &mut Context, whole: Constant, path: &[u32], part: Constant) -> Option<Constant> {
    let Some((&index, rest)) = path.split_first() else { return Some(part) };
    let mut elements = ctx.elements(whole)?;
    let element = elements.get_mut(index as usize)?;
    *element = insert(ctx, *element, rest, part)?;
    Some(ctx.aggregate(ctx.constant_type(whole), &elements))
}

fn shuffle(ctx: &mut Context, ty: Type, mask: IndexList, left: Constant, right: Constant) -> Option<Constant> {
    let mask = ctx.indices(mask).to_vec();
    let (len, scalable) = ctx.vector_shape(ctx.constant_type(left))?;
    if mask.iter().all(|&lane| lane == IndexList::POISON_LANE) {
        return Some(ctx.poison(ty));
    } else if scalable {
        let first = match ctx.constant(left) {
            ConstantKind::Expr(expr) if expr.op == Op::InsertElement && ctx.is_zero(expr.operands[2]) => {
                expr.operands[1]
            }
            _ => ctx.element(left, 0)?,
        };
        return Some(ctx.splat(ty, first));
    }
    let lanes = mask.iter().map(|&lane| match lane {
        IndexList::POISON_LANE => Some(ctx.poison(ctx.scalar_type(ty))),
        _ if lane < len => ctx.element(left, lane.into()),
        _ => ctx.element(right, (lane - len).into()),
    });
    let lanes: Vec<Constant> = lanes.collect::<Option<_>>()?;
    Some(ctx.aggregate(ty, &lanes))
}
