//! Lanes of vectors and members of aggregates.

use flint_ir::IndexList;

use super::{overflow, shuffles, with_operand};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    match (f[inst].op, &f.operand_list(inst)[..]) {
        (Op::ExtractElement, &[vector, index]) => extract_lane(f, inst, vector, index),
        (Op::InsertElement, &[vector, _, index]) => {
            if let Some(lane) = f.int(index).and_then(|lane| lane.to_i64()).filter(|&lane| lane >= 0)
                && f.ty(index) != Type::I64
            {
                let index = f.constant(Type::I64, lane);
                return with_operand(f, inst, 2, index);
            }
            let earlier = vector
                .as_inst()
                .filter(|&earlier| f[earlier].op == Op::InsertElement && f.operand(earlier, 2) == index)?;
            with_operand(f, inst, 0, f.operand(earlier, 0))
        }
        (Op::ShuffleVector(mask), &[a, b]) => shuffle(f, inst, mask, a, b).or_else(|| shuffles::visit(f, inst)),
        (Op::ExtractValue(path), &[whole]) => extract_member(f, inst, path, whole.as_inst()?),
        _ => None,
    }
}

fn extract_lane(f: &mut Func, inst: Inst, vector: Value, index: Value) -> Option<Value> {
    let (source, lane, ty) = (vector.as_inst()?, f.int(index)?.to_u64()?, f[inst].ty);
    let extract = |f: &mut Func, vector: Value, index: Value| {
        f.compute(Op::ExtractElement, Flags::empty(), f.ctx().scalar_type(f.ty(vector)), &[vector, index])
    };
    match (f[source].op, &f.operand_list(source)[..]) {
        (Op::InsertElement, &[inner, _, other]) if f.int(other)?.to_u64()? != lane => with_operand(f, inst, 0, inner),
        (Op::ShuffleVector(mask), &[a, b]) => {
            let (from, (length, _)) = (*f.ctx().indices(mask).get(lane as usize)?, f.ctx().vector_shape(f.ty(a))?);
            let index = f.constant(Type::I64, i64::from(from % length));
            Some(extract(f, if from < length { a } else { b }, index))
        }
        // With a constant on one side, one lane is cheaper than all.
        (op @ (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_)), &[a, b])
            if f.has_one_use(vector) && (f.is_immediate(a) || f.is_immediate(b)) =>
        {
            let lanes = [extract(f, a, index), extract(f, b, index)];
            Some(f.compute(op, f.flags(vector), ty, &lanes))
        }
        _ if f.ty(index) != Type::I64 => {
            let index = f.constant(Type::I64, lane as i64);
            with_operand(f, inst, 1, index)
        }
        _ => None,
    }
}

/// A shuffle of one vector has that first and poison second, and merges with a shuffle of one vector before it.
fn shuffle(f: &mut Func, inst: Inst, mask: IndexList, a: Value, b: Value) -> Option<Value> {
    let (length, false) = f.ctx().vector_shape(f.ty(a))? else { return None };
    let lanes = f.ctx().indices(mask).to_vec();
    let uses = |second: bool| lanes.iter().any(|&lane| lane != IndexList::POISON_LANE && (lane >= length) == second);
    let remap = |map: &dyn Fn(u32) -> u32| {
        lanes.iter().map(|&lane| if lane == IndexList::POISON_LANE { lane } else { map(lane) }).collect::<Vec<_>>()
    };
    let (source, lanes) = match f.op(a) {
        _ if !uses(false) => (b, remap(&|lane| lane - length)),
        _ if (a == b || !uses(true)) && !f.is_poison(b) => (a, remap(&|lane| lane % length)),
        Some(Op::ShuffleVector(inner))
            if !uses(true) && f.has_one_use(a) && f.is_poison(f.operand(a.as_inst()?, 1)) =>
        {
            (f.operand(a.as_inst()?, 0), remap(&|lane| f.ctx().indices(inner)[lane as usize]))
        }
        _ => return None,
    };
    let (poison, mask) = (f.poison(f.ty(source)), f.module.ctx.index_list(&lanes));
    Some(f.compute(Op::ShuffleVector(mask), Flags::empty(), f[inst].ty, &[source, poison]))
}

fn extract_member(f: &mut Func, inst: Inst, path: IndexList, whole: Inst) -> Option<Value> {
    let (wanted, ty) = (f.ctx().indices(path).to_vec(), f[inst].ty);
    match (f[whole].op, f.shape(whole)) {
        (Op::InsertValue(inserted), _) => match wanted.strip_prefix(f.ctx().indices(inserted)) {
            Some(rest) => {
                let rest = f.module.ctx.index_list(rest);
                Some(f.compute(Op::ExtractValue(rest), Flags::empty(), ty, &[f.operand(whole, 1)]))
            }
            None if f.ctx().indices(inserted).starts_with(&wanted) => None,
            None => with_operand(f, inst, 0, f.operand(whole, 0)),
        },
        (_, Shape::Intrinsic(intrinsic, a, b)) if f.has_one_use(whole) => {
            let (op, signed) = intrinsic.overflow_op()?;
            if wanted == [0] { Some(f.binary(op, a, b)) } else { overflow::as_comparison(f, op, signed, a, b) }
        }
        _ => None,
    }
}
