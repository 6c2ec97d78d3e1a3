//! Operations on the parts of vectors and aggregates.

use flint_ir::IndexList;

use crate::prelude::*;

/// How many insertions and shuffles are looked through for a part.
const MAX_STEPS: usize = 64;

pub(super) fn simplify(f: &mut Func, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    match (op, operands) {
        (Op::ExtractElement, &[vector, index]) if is_out_of_range(f, vector, index) || f.is_poison(vector) => {
            Some(f.poison(ty))
        }
        (Op::ExtractElement, &[vector, _]) if f.is_undef(vector) => Some(f.undef(ty)),
        (Op::ExtractElement, &[vector, index]) => match f.int(index) {
            Some(index) => lane_of(f, vector, u32::try_from(index.to_u64()?).ok()?).or_else(|| splat_lane(f, vector)),
            None => splat_lane(f, vector).or_else(|| {
                let insert = vector.as_inst().filter(|&inst| f[inst].op == Op::InsertElement)?;
                (f.operand(insert, 2) == index).then(|| f.operand(insert, 1))
            }),
        },
        (Op::InsertElement, &[vector, _, index]) if is_out_of_range(f, vector, index) => Some(f.poison(ty)),
        (Op::InsertElement, &[vector, lane, index]) => {
            let extracted = lane
                .as_inst()
                .is_some_and(|inst| f[inst].op == Op::ExtractElement && f.operands(inst) == [vector, index]);
            let unchanged = extracted || (lane.as_const().is_some() && splat_lane(f, vector) == Some(lane));
            (unchanged || changes_nothing(f, vector, lane)).then_some(vector)
        }
        (Op::ShuffleVector(mask), &[a, b]) => shuffle(f, mask, ty, a, b),
        (Op::ExtractValue(path), &[whole]) => member_of(f, whole, path),
        (Op::InsertValue(path), &[whole, part]) => {
            let extract = part.as_inst().filter(|&inst| f[inst].op == Op::ExtractValue(path));
            let origin = extract
                .map(|inst| f.operand(inst, 0))
                .filter(|&origin| origin == whole || (f.ty(origin) == ty && changes_nothing(f, origin, whole)));
            origin.or(changes_nothing(f, whole, part).then_some(whole))
        }
        _ => None,
    }
}

/// Whether `whole` is a refinement of itself with this part in it.
fn changes_nothing(f: &Func, whole: Value, part: Value) -> bool {
    f.is_poison(part) || (f.is_undef(part) && f.is_never_poison(whole))
}

fn is_out_of_range(f: &Func, vector: Value, index: Value) -> bool {
    let Some((length, scalable)) = f.ctx().vector_shape(f.ty(vector)) else { return false };
    f.is_undef(index)
        || f.int(index).is_some_and(|index| !scalable && index.to_u64().is_none_or(|index| index >= length.into()))
}

/// The value of every lane of a vector.
pub(super) fn splat_lane(f: &mut Func, vector: Value) -> Option<Value> {
    let uniform = match vector {
        Value::Const(constant) => matches!(f.ctx().constant(constant), ConstantKind::Splat(_) | ConstantKind::Zero),
        _ => matches!(f.op(vector)?, Op::ShuffleVector(mask) if f.ctx().indices(mask).iter().all(|&lane| lane == 0)),
    };
    if uniform { lane_of(f, vector, 0) } else { None }
}

/// The vector and lane that a lane comes from, through shuffles and insertions elsewhere. No lane means poison.
fn trace_lane(f: &Func, mut vector: Value, mut lane: u32) -> (Value, Option<u32>) {
    for _ in 0..MAX_STEPS {
        let Some(inst) = vector.as_inst() else { break };
        match (f[inst].op, f.operands(inst)) {
            (Op::InsertElement, &[inner, _, index])
                if f.int(index).is_some_and(|index| index.low_u64() != lane.into()) =>
            {
                vector = inner
            }
            (Op::ShuffleVector(mask), &[a, b]) => {
                let length = f.ctx().vector_shape(f.ty(a)).map_or(0, |shape| shape.0);
                match f.ctx().indices(mask).get(lane as usize) {
                    Some(&IndexList::POISON_LANE) => return (vector, None),
                    Some(&from) if from < length => (vector, lane) = (a, from),
                    Some(&from) => (vector, lane) = (b, from - length),
                    None => break,
                }
            }
            _ => break,
        }
    }
    (vector, Some(lane))
}

fn lane_of(f: &mut Func, vector: Value, lane: u32) -> Option<Value> {
    match trace_lane(f, vector, lane) {
        (_, None) => Some(f.poison(f.ctx().scalar_type(f.ty(vector)))),
        (Value::Const(constant), Some(lane)) => Some(f.module.ctx.element(constant, lane.into())?.into()),
        (Value::Inst(inst), Some(lane)) if f[inst].op == Op::InsertElement => {
            (f.int(f.operand(inst, 2))?.low_u64() == lane.into()).then(|| f.operand(inst, 1))
        }
        // Adding zero to a lane leaves it.
        (Value::Inst(inst), Some(lane)) if f[inst].op == Op::Binary(Add) => {
            let (inner, addend) = (f.operand(inst, 0), f.operand(inst, 1).as_const()?);
            let addend = f.module.ctx.element(addend, lane.into())?;
            if f.ctx().is_zero(addend) && f.op(inner) != Some(Op::Binary(Add)) { lane_of(f, inner, lane) } else { None }
        }
        _ => None,
    }
}

fn shuffle(f: &mut Func, mask: IndexList, ty: Type, a: Value, b: Value) -> Option<Value> {
    let (mask, (length, scalable)) = (f.ctx().indices(mask).to_vec(), f.ctx().vector_shape(f.ty(a))?);
    if mask.iter().all(|&lane| lane == IndexList::POISON_LANE) {
        return Some(f.poison(ty));
    } else if scalable {
        return None;
    }
    let pick = |lane: u32| if lane < length { (a, lane) } else { (b, lane - length) };
    let poison = f.poison(f.ctx().scalar_type(ty));
    let constants = mask.iter().map(|&lane| match lane {
        IndexList::POISON_LANE => poison.as_const(),
        _ => lane_of(f, pick(lane).0, pick(lane).1)?.as_const(),
    });
    if let Some(lanes) = constants.collect::<Option<Vec<_>>>() {
        return Some(f.module.ctx.aggregate(ty, &lanes).into());
    }
    // Any shuffle of equal lanes is the same.
    for (source, other, lanes) in [(a, b, 0..length), (b, a, length..2 * length)] {
        let is_only_source =
            f.is_undef(other) || mask.iter().all(|lane| lanes.contains(lane) || *lane == IndexList::POISON_LANE);
        if is_only_source && f.ty(source) == ty && is_broadcast(f, source) {
            return Some(source);
        }
    }
    // Every lane ends up where it began, in one vector.
    let origins = mask.iter().zip(0..).map(|(&lane, position)| {
        let (vector, from) = Some(lane).filter(|&lane| lane != IndexList::POISON_LANE).map(pick)?;
        let (origin, from) = trace_lane(f, vector, from);
        (from == Some(position) && f.ty(origin) == ty).then_some(origin)
    });
    origins.reduce(|all, one| all.filter(|_| all == one))?
}

/// Whether a value is a shuffle that takes one lane everywhere.
pub(super) fn is_broadcast(f: &Func, value: Value) -> bool {
    let Some(Op::ShuffleVector(mask)) = f.op(value) else { return false };
    f.ctx().indices(mask).windows(2).all(|pair| pair[0] == pair[1])
}

fn member_of(f: &mut Func, mut whole: Value, path: IndexList) -> Option<Value> {
    for _ in 0..MAX_STEPS {
        if let Value::Const(_) = whole {
            let ty = f.ctx().type_at_path(f.ty(whole), f.ctx().indices(path))?;
            return super::fold_constants(f, Op::ExtractValue(path), Flags::empty(), ty, &[whole]);
        }
        let (Op::InsertValue(inserted), inst) = (f.op(whole)?, whole.as_inst()?) else { return None };
        if std::iter::zip(f.ctx().indices(inserted), f.ctx().indices(path)).all(|(a, b)| a == b) {
            return (inserted == path).then(|| f.operand(inst, 1));
        }
        whole = f.operand(inst, 0);
    }
    None
}
