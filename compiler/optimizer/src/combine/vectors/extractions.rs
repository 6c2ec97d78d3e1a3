//! `extractelement`, which moves towards the scalars that a vector was made of.

use super::{POISON, Shuffle, as_insertion, demanded, extract, extract_at, lane_number, length_of};
use crate::combine::with_operand;
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let (vector, index, ty) = (f.operand(inst, 0), f.operand(inst, 1), f[inst].ty);
    let (source, lane) = (vector.as_inst()?, lane_number(f, vector, index));
    let specific = match f[source].op {
        Op::InsertElement if lane.is_some() && as_insertion(f, vector).is_some_and(|other| Some(other.2) != lane) => {
            with_operand(f, inst, 0, f.operand(source, 0))
        }
        Op::ShuffleVector(mask) => match Shuffle::of(f, vector) {
            Some(shuffle) => {
                let from = shuffle.repeated_lane().or(lane.map(|lane| shuffle.mask[lane as usize]));
                let (source, lane) = shuffle.origin(from.filter(|&from| from != POISON)?);
                Some(extract_at(f, source, lane))
            }
            None if f.ctx().indices(mask).iter().all(|&lane| lane == 0) => Some(extract_at(f, f.operand(source, 0), 0)),
            None => None,
        },
        Op::Cast(BitCast) => lane.and_then(|lane| of_bitcast(f, source, lane, ty)),
        // A lane that is out of range would be a poison divisor.
        Op::Binary(op) if op.is_division() && lane.is_none() => None,
        Op::Cast(_) if f.has_one_use(vector) => Some(scalar_form(f, source, index, ty)),
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg if is_cheap(f, vector, index, 4) => {
            Some(scalar_form(f, source, index, ty))
        }
        Op::Gep(_) if lane.is_some() && f.has_one_use(vector) => {
            let vectors = f.operands(source).iter().filter(|&&operand| f.is_vector(operand));
            let costly =
                vectors.filter(|&&operand| !is_cheap(f, operand, index, 0) && Shuffle::of(f, operand).is_none());
            (costly.count() <= 1).then(|| scalar_form(f, source, index, ty))
        }
        Op::Select if lane.is_some() && f.has_one_use(vector) && !f.is_vector(f.operand(source, 0)) => {
            let has_constant = f.operands(source)[1..].iter().any(|&arm| f.is_immediate(arm));
            has_constant.then(|| scalar_form(f, source, index, ty))
        }
        Op::Phi => of_recurrence(f, inst, source),
        _ => None,
    };
    specific.or_else(|| demanded::extraction(f, inst))
}

/// Whether one lane of a value costs less than all of it and an extraction.
fn is_cheap(f: &Func, value: Value, index: Value, depth: u32) -> bool {
    let is_fixed = f.int(index).is_some();
    match f.op(value) {
        None => f.is_immediate(value) && (is_fixed || f.int(value).is_some() || f.float(value).is_some()),
        Some(Op::InsertElement) => is_fixed && as_insertion(f, value).is_some(),
        _ if depth == 0 || !f.has_one_use(value) => false,
        Some(Op::Load(_) | Op::FNeg) => true,
        _ => match f.shape(value) {
            Shape::Binary(_, a, b) | Shape::ICmp(_, a, b) | Shape::FCmp(_, a, b) => {
                is_cheap(f, a, index, depth - 1) || is_cheap(f, b, index, depth - 1)
            }
            _ => false,
        },
    }
}

/// An operation on one lane of each of its vectors.
fn scalar_form(f: &mut Func, inst: Inst, index: Value, ty: Type) -> Value {
    let mut operands = f.operand_list(inst);
    for operand in &mut operands {
        if f.is_vector(*operand) {
            *operand = extract(f, *operand, index);
        }
    }
    f.compute(f[inst].op, f[inst].flags, ty, &operands)
}

fn of_bitcast(f: &mut Func, cast: Inst, lane: u32, ty: Type) -> Option<Value> {
    let (source, (count, _)) = (f.operand(cast, 0), f.ctx().vector_shape(f[cast].ty)?);
    // The scalar that holds the lane, and which of how many parts of it the lane is.
    let (whole, part, parts) = match f.ctx().vector_shape(f.ty(source)) {
        None => (source, lane, count),
        Some((length, _)) if length == count => {
            let (_, scalar, _) = as_insertion(f, source).filter(|insertion| insertion.2 == lane)?;
            return Some(f.cast(BitCast, scalar, ty));
        }
        Some((length, _)) if count % length == 0 && f.has_one_use(source) => {
            let ((vector, scalar, at), parts) = (as_insertion(f, source)?, count / length);
            if lane / parts != at && f.has_one_use(cast) {
                let others = f.cast(BitCast, vector, f[cast].ty);
                return Some(extract_at(f, others, lane));
            }
            (scalar, Some(lane % parts).filter(|_| lane / parts == at)?, parts)
        }
        _ => return None,
    };
    let (bits, position) =
        (f.ctx().bits_of(ty) as u32, if f.ctx().layout().big_endian { parts - 1 - part } else { part });
    let (is_usual, is_number) = (crate::combine::casts::is_usual_width(f, f.width(whole)), !f.ctx().is_ptr(ty));
    if f.width(whole) == 0 || !is_number || !f.has_one_use(cast) || (position > 0 && !is_usual && whole == source) {
        return None;
    }
    let (lowered, narrow) = (f.simplified(LShr, whole, i64::from(position * bits)), f.module.ctx.int_type(bits));
    let narrow = f.cast(Trunc, lowered, narrow);
    Some(f.cast(BitCast, narrow, ty))
}

/// A vector that goes round a loop for the sake of one lane becomes a scalar.
fn of_recurrence(f: &mut Func, inst: Inst, phi: Inst) -> Option<Value> {
    let (index, ty) = (f.operand(inst, 1), f[inst].ty);
    lane_number(f, phi.into(), index).and(length_of(f, phi.into()))?;
    let users: List<Inst> = f.users(phi).take(3).collect();
    let step = *users.iter().find(|&&user| user != inst).filter(|_| users.len() == 2)?;
    let Shape::Binary(op, a, b) = f.shape(step) else { return None };
    let edges: List<(Value, Block)> = f.incoming(phi).take(3).collect();
    let has_plain_edges =
        edges.len() == 2 && edges[0].1 != edges[1].1 && edges.iter().all(|edge| f[f.end(edge.1)].op == Op::Br);
    if a != phi.into() || !f.is_immediate(b) || f.single_use(step)?.user != phi || !has_plain_edges {
        return None;
    }
    let scalar = f.phi(f.parent(phi), ty, []);
    for (value, from) in edges {
        let incoming = if value == step.into() {
            let amount = extract(f.before(step), b, index);
            f.flagged(op, f[step].flags, scalar.into(), amount)
        } else {
            extract(f.before(f.end(from)), value, index)
        };
        f.body.push_operands(scalar, &[incoming, from.into()]);
    }
    Some(scalar.into())
}
