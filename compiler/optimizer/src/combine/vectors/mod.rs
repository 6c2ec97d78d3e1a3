//! Lanes of vectors: insertions, extractions and shuffles, and the operations that they can move past.

mod bitcasts;
mod blends;
mod demanded;
mod extractions;
mod insertions;
mod lanewise;
mod reductions;
mod shuffles;

use flint_ir::IndexList;

use crate::prelude::*;

pub(super) use bitcasts::{bitcast, lane_from_bits};
pub(super) use lanewise::operation_of_shuffles;
pub(super) use reductions::{masked_access, reduction};

const POISON: u32 = IndexList::POISON_LANE;

/// The operands and the mask of a shuffle of vectors of a fixed length, and that length.
struct Shuffle {
    sources: [Value; 2],
    mask: Vec<u32>,
    length: u32,
}

impl Shuffle {
    fn of(f: &Func, value: Value) -> Option<Shuffle> {
        let inst = value.as_inst()?;
        let (Op::ShuffleVector(mask), &[a, b]) = (f[inst].op, f.operands(inst)) else { return None };
        Some(Shuffle { sources: [a, b], length: length_of(f, a)?, mask: f.ctx().indices(mask).to_vec() })
    }

    /// One that reads a single vector.
    fn unary(f: &Func, value: Value) -> Option<Shuffle> {
        Shuffle::of(f, value).filter(|shuffle| f.is_poison(shuffle.sources[1]))
    }

    /// Whether every lane stays where it is, so that the mask only says which source it comes from.
    fn is_blend(&self) -> bool {
        self.mask.len() == self.length as usize && self.picks(|at, lane| lane % self.length == at)
    }

    /// Whether every position with the lane that it takes passes a test, or is poison.
    fn picks(&self, test: impl Fn(u32, u32) -> bool) -> bool {
        (0..).zip(&self.mask).all(|(at, &lane)| lane == POISON || test(at, lane))
    }

    /// The one lane that it repeats.
    fn repeated_lane(&self) -> Option<u32> {
        let first = *self.mask.iter().find(|&&lane| lane != POISON)?;
        self.picks(|_, lane| lane == first).then_some(first)
    }

    /// The vector and the lane in it that a number in the mask stands for.
    fn origin(&self, lane: u32) -> (Value, u32) {
        (self.sources[(lane / self.length) as usize], lane % self.length)
    }
}

/// The number of lanes of a vector of a fixed length.
fn length_of(f: &Func, value: Value) -> Option<u32> {
    let (length, false) = f.ctx().vector_shape(f.ty(value))? else { return None };
    Some(length)
}

fn shuffle(f: &mut Func, sources: [Value; 2], mask: &[u32]) -> Value {
    let element = f.ctx().scalar_type(f.ty(sources[0]));
    let (ty, mask) = (f.module.ctx.vector_type(element, mask.len() as u32), f.module.ctx.index_list(mask));
    f.compute(Op::ShuffleVector(mask), Flags::empty(), ty, &sources)
}

fn permute(f: &mut Func, source: Value, mask: &[u32]) -> Value {
    let poison = f.poison(f.ty(source));
    shuffle(f, [source, poison], mask)
}

fn extract(f: &mut Func, vector: Value, index: Value) -> Value {
    f.compute(Op::ExtractElement, Flags::empty(), f.ctx().scalar_type(f.ty(vector)), &[vector, index])
}

fn extract_at(f: &mut Func, vector: Value, lane: u32) -> Value {
    let index = f.constant(Type::I64, i64::from(lane));
    extract(f, vector, index)
}

fn insert(f: &mut Func, vector: Value, scalar: Value, index: Value) -> Value {
    f.compute(Op::InsertElement, Flags::empty(), f.ty(vector), &[vector, scalar, index])
}

fn insert_at(f: &mut Func, vector: Value, scalar: Value, lane: u32) -> Value {
    let index = f.constant(Type::I64, i64::from(lane));
    insert(f, vector, scalar, index)
}

/// A constant index that is certain to be in a vector.
fn lane_number(f: &Func, vector: Value, index: Value) -> Option<u32> {
    let (length, _) = f.ctx().vector_shape(f.ty(vector))?;
    f.int(index)?.to_u64().filter(|&lane| lane < length.into()).map(|lane| lane as u32)
}

/// The vector, the scalar and the lane of an insertion at a constant place.
fn as_insertion(f: &Func, value: Value) -> Option<(Value, Value, u32)> {
    let inst = value.as_inst().filter(|&inst| f[inst].op == Op::InsertElement)?;
    Some((f.operand(inst, 0), f.operand(inst, 1), lane_number(f, value, f.operand(inst, 2))?))
}

/// The vector and the lane of an extraction at a constant place.
fn as_extraction(f: &Func, value: Value) -> Option<(Value, u32)> {
    let inst = value.as_inst().filter(|&inst| f[inst].op == Op::ExtractElement)?;
    Some((f.operand(inst, 0), lane_number(f, f.operand(inst, 0), f.operand(inst, 1))?))
}

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    // A constant index is an `i64`.
    let last = f.operands(inst).len() - 1;
    if !matches!(f[inst].op, Op::ShuffleVector(_))
        && f.ty(f.operand(inst, last)) != Type::I64
        && let Some(lane) = f.int(f.operand(inst, last)).and_then(|lane| lane.to_u64())
    {
        let index = f.constant(Type::I64, lane as i64);
        return super::with_operand(f, inst, last, index);
    }
    match f[inst].op {
        Op::ExtractElement => extractions::visit(f, inst),
        Op::InsertElement => insertions::visit(f, inst),
        _ => shuffles::visit(f, inst),
    }
}

/// A select by constant lanes is a shuffle.
pub(super) fn select(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Select(condition, a, b) = f.shape(inst) else { return None };
    let length = length_of(f, condition).filter(|_| f.is_immediate(condition))?;
    let mut mask = Vec::new();
    for (at, lane) in (0..).zip(f.module.ctx.elements(condition.as_const()?)?) {
        mask.push(if f.int(lane.into())?.is_one() { at } else { at + length });
    }
    Some(shuffle(f, [a, b], &mask))
}
