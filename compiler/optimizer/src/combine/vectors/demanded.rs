//! Simplifies what computes a vector, given that only some of its lanes matter. The others become poison.

use super::{POISON, Shuffle, as_extraction, as_insertion, insert_at, length_of};
use crate::prelude::*;

const MAX_DEPTH: u32 = 10;
/// How many users of a vector are asked for the lanes that they read.
const MAX_USERS: usize = 16;

/// A set of lanes. Longer vectors are left alone.
type Lanes = u64;

fn all_lanes(f: &Func, value: Value) -> Option<Lanes> {
    length_of(f, value).filter(|&length| length <= Lanes::BITS).map(|length| Lanes::MAX >> (Lanes::BITS - length))
}

fn has(lanes: Lanes, lane: u32) -> bool {
    lanes >> lane & 1 == 1
}

/// Simplifies the operands of an instruction whose lanes all matter.
pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    narrow(f, inst, all_lanes(f, inst.into())?, MAX_DEPTH)
}

/// Simplifies the vector of an extraction, for the lanes that it and the vector's other users read.
pub(super) fn extraction(f: &mut Func, inst: Inst) -> Option<Value> {
    let vector = f.operand(inst, 0).as_inst()?;
    let (all, mut wanted) = (all_lanes(f, vector.into())?, 0);
    for (count, used) in f.uses(vector).enumerate() {
        wanted |= match Shuffle::of(f, used.user.into()) {
            _ if count == MAX_USERS => return None,
            Some(shuffle) if shuffle.mask.len() <= Lanes::BITS as usize => {
                source_lanes(&shuffle, Lanes::MAX)[used.index]
            }
            _ => 1 << as_extraction(f, used.user.into())?.1,
        };
    }
    let simpler = narrow(f, vector, Some(wanted).filter(|&wanted| wanted != all)?, MAX_DEPTH)?;
    if simpler != vector.into() {
        f.body.replace_all_uses(vector, simpler);
    }
    Some(inst.into())
}

/// The lanes of its two sources that some lanes of a shuffle come from.
fn source_lanes(shuffle: &Shuffle, wanted: Lanes) -> [Lanes; 2] {
    let mut lanes = [0; 2];
    for (at, &lane) in (0..).zip(&shuffle.mask) {
        if lane != POISON && has(wanted, at) {
            lanes[(lane / shuffle.length) as usize] |= 1 << (lane % shuffle.length);
        }
    }
    lanes
}

fn is_poison_lane(f: &Func, vector: Value, lane: u32, depth: u32) -> bool {
    if let Some(ConstantKind::Aggregate(lanes)) = vector.as_const().map(|constant| f.ctx().constant(constant)) {
        f.ctx().is_poison(lanes[lane as usize])
    } else if depth == 0 || !f.has_one_use(vector) {
        f.is_poison(vector)
    } else if let Some((inner, _, at)) = as_insertion(f, vector) {
        at != lane && is_poison_lane(f, inner, lane, depth - 1)
    } else if let Some(Op::ShuffleVector(mask)) = f.op(vector) {
        f.ctx().indices(mask)[lane as usize] == POISON
    } else {
        f.is_poison(vector)
    }
}

/// Simplifies one operand, of which only these lanes matter.
pub(super) fn operand(f: &mut Func, user: Inst, index: usize, wanted: Lanes, depth: u32) -> Option<Value> {
    let value = f.operand(user, index);
    let all = all_lanes(f, value).filter(|_| !f.is_poison(value))?;
    let simpler = match value {
        _ if wanted == 0 => f.poison(f.ty(value)),
        Value::Const(constant) if wanted != all => {
            let mut lanes = f.module.ctx.elements(constant)?;
            let poison = f.poison(f.ctx().scalar_type(f.ty(value))).as_const()?;
            for (_, lane) in (0..).zip(&mut lanes).filter(|&(at, _)| !has(wanted, at)) {
                *lane = poison;
            }
            let ty = f.ty(value);
            Some(f.module.ctx.aggregate(ty, &lanes).into()).filter(|&fewer| fewer != value)?
        }
        // With all of its lanes wanted, an operand has had its own turn.
        Value::Inst(inst) if wanted != all && f.has_one_use(inst) => narrow(f, inst, wanted, depth.checked_sub(1)?)?,
        _ => return None,
    };
    f.substitute_operand(user, index, simpler);
    f.erase_if_dead([value]);
    Some(user.into())
}

/// A value with the same `wanted` lanes as an instruction, which may change because nothing reads the others.
fn narrow(f: &mut Func, inst: Inst, wanted: Lanes, depth: u32) -> Option<Value> {
    let of_operands: [Option<Lanes>; 3] = match f[inst].op {
        Op::InsertElement => match as_insertion(f, inst.into()) {
            Some((vector, _, lane)) if !has(wanted, lane) => return Some(vector),
            Some((_, _, lane)) => [Some(wanted & !(1 << lane)), None, None],
            None => [Some(wanted), None, None],
        },
        Op::ShuffleVector(_) => return narrow_shuffle(f, inst, wanted, depth),
        // Poison in a divisor is undefined behaviour.
        Op::Binary(op) if !op.is_division() && !op.is_shift() => [Some(wanted), Some(wanted), None],
        Op::Select => [Some(wanted); 3],
        Op::Cast(FpTrunc | FpExt) => [Some(wanted), None, None],
        Op::Cast(BitCast) => {
            let source = f.operand(inst, 0);
            let (from, to) = (all_lanes(f, source)?.count_ones(), length_of(f, inst.into())?);
            let overlaps = |lane: u32| (lane * to / from..((lane + 1) * to).div_ceil(from)).any(|at| has(wanted, at));
            [Some((0..from).filter(|&lane| overlaps(lane)).map(|lane| 1 << lane).sum()), None, None]
        }
        _ => return None,
    };
    let mut changed = None;
    for (index, lanes) in of_operands.into_iter().enumerate() {
        changed = lanes.and_then(|lanes| operand(f, inst, index, lanes, depth)).or(changed);
    }
    changed
}

fn narrow_shuffle(f: &mut Func, inst: Inst, wanted: Lanes, depth: u32) -> Option<Value> {
    let mut shuffle = Shuffle::of(f, inst.into()).filter(|shuffle| shuffle.length <= Lanes::BITS)?;
    let before = shuffle.mask.clone();
    for (at, &lane) in (0..).zip(&before).filter(|&(_, &lane)| lane != POISON) {
        let (source, lane) = shuffle.origin(lane);
        if !has(wanted, at) || is_poison_lane(f, source, lane, depth) {
            shuffle.mask[at as usize] = POISON;
        }
    }
    let keeps_length = shuffle.mask.len() == shuffle.length as usize;
    if keeps_length && (0..).zip(&before).all(|(at, &lane)| lane == at || !has(wanted, at)) {
        return Some(shuffle.sources[0]);
    } else if keeps_length && let Some(inserted) = as_constant_insertion(f, inst, &shuffle) {
        return Some(inserted);
    }
    let mut changed = None;
    // A repeated first lane is the form that everything knows, so it stays whole.
    if shuffle.mask != before && before.iter().any(|&lane| lane != 0) {
        f.body[inst].op = Op::ShuffleVector(f.module.ctx.index_list(&shuffle.mask));
        changed = Some(inst.into());
    }
    for (index, lanes) in source_lanes(&shuffle, wanted).into_iter().enumerate() {
        changed = operand(f, inst, index, lanes, depth).or(changed);
    }
    changed
}

/// A shuffle that takes one lane from a constant, and leaves the others of a vector in place.
fn as_constant_insertion(f: &mut Func, inst: Inst, shuffle: &Shuffle) -> Option<Value> {
    let side = shuffle.sources.iter().position(|source| source.as_const().is_some())?;
    let is_constant = |lane: u32| lane != POISON && (lane / shuffle.length) as usize == side;
    let place = shuffle.mask.iter().position(|&lane| is_constant(lane))? as u32;
    if !shuffle.picks(|at, lane| at == place || (!is_constant(lane) && lane % shuffle.length == at)) {
        return None;
    }
    let (constant, lane) = shuffle.origin(shuffle.mask[place as usize]);
    let scalar = f.module.ctx.element(constant.as_const()?, lane.into())?;
    Some(insert_at(f.before(inst), shuffle.sources[1 - side], scalar.into(), place))
}
