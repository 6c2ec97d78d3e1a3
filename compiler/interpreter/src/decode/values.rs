//! Decodes the operations on values.

use flint_ir::{BinaryOp, CastOp, IndexList, Op, Type};

use super::{Decoder, three};
use crate::Result;
use crate::code::{General, Operand, Step};
use crate::shape::{Lanes, lane_count, register_count};

impl Decoder<'_, '_, '_> {
    /// One lane of a vector. A scalar is the same in every lane.
    pub(super) fn lane_of(&self, whole: Operand, index: u32) -> Operand {
        let ty = self.ctx.scalar_type(whole.ty);
        let offset = if ty == whole.ty { 0 } else { index * self.ctx.bits_of(ty).div_ceil(64) as u32 };
        Operand { at: whole.at + offset, ty }
    }

    pub(super) fn lanes_of(&self, args: &[Operand], index: u32) -> Vec<Operand> {
        args.iter().map(|&arg| self.lane_of(arg, index)).collect()
    }

    /// The member of an aggregate at a path.
    pub(super) fn member(&self, whole: Operand, path: &[u32]) -> Result<Operand> {
        path.iter().try_fold(whole, |outer, &index| {
            let ty = self.ctx.element_type(outer.ty, index.into()).unwrap_or(Type::VOID);
            let before = match self.ctx.fields(outer.ty) {
                Some(fields) => fields[..index as usize].iter().map(|&field| register_count(self.ctx, field)).sum(),
                None => register_count(self.ctx, ty).map(|count| count * index),
            };
            Ok(Operand { at: outer.at + before?, ty })
        })
    }

    pub(super) fn select(&mut self, to: Operand, condition: Operand, then: Operand, otherwise: Operand) -> Result<()> {
        let (count, lanes) = (register_count(self.ctx, to.ty)?, lane_count(self.ctx, condition.ty));
        for at in 0..count {
            let condition = condition.at + at / (count / lanes);
            self.emit(Step::Select { to: to.at + at, condition, then: then.at + at, otherwise: otherwise.at + at });
        }
        Ok(())
    }

    pub(super) fn value_operation(&mut self, op: Op, to: Operand, args: &[Operand]) -> Result<()> {
        let ctx = self.ctx;
        match (op, args) {
            (Op::Freeze, &[value]) => self.copy(to.at, value)?,
            (Op::Select, &[condition, then, otherwise]) => self.select(to, condition, then, otherwise)?,
            (Op::Cast(CastOp::BitCast), &[value]) => match (Lanes::of(ctx, value.ty), Lanes::of(ctx, to.ty)) {
                (from_shape, shape) if from_shape == shape => self.copy(to.at, value)?,
                (from_shape, shape) => self.general(General::Repack { to: to.at, from: value.at, from_shape, shape }),
            },
            (Op::ExtractValue(path), &[whole]) => self.copy(to.at, self.member(whole, ctx.indices(path))?)?,
            (Op::InsertValue(path), &[whole, part]) => {
                self.copy(to.at, whole)?;
                self.copy(self.member(to, ctx.indices(path))?.at, part)?;
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.general(General::Lane { vector, index: index.at, lane: to.at, insert: false })
            }
            (Op::InsertElement, &[vector, lane, index]) => {
                self.copy(to.at, vector)?;
                self.general(General::Lane { vector: to, index: index.at, lane: lane.at, insert: true });
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                let len = lane_count(ctx, left.ty);
                for (lane, &pick) in (0..).zip(ctx.indices(mask)) {
                    let pick = if pick == IndexList::POISON_LANE { 0 } else { pick };
                    self.copy(
                        self.lane_of(to, lane).at,
                        self.lane_of(if pick < len { left } else { right }, pick % len),
                    )?;
                }
            }
            _ => (0..lane_count(ctx, to.ty))
                .for_each(|lane| self.lane(op, self.lane_of(to, lane), &self.lanes_of(args, lane))),
        }
        Ok(())
    }

    /// An operator, comparison or conversion on scalars.
    pub(super) fn lane(&mut self, op: Op, to: Operand, args: &[Operand]) {
        match self.quick_step(op, to, args) {
            Some(step) => self.emit(step),
            None => self.general(General::Operation { op, to, args: args.to_vec() }),
        }
    }

    fn quick_step(&self, op: Op, result: Operand, args: &[Operand]) -> Option<Step> {
        use BinaryOp::*;
        let ctx = self.ctx;
        let is_quick =
            |ty: Type| ctx.bits_of(ty) <= 64 && (!ctx.is_float(ty) || ty == Type::FLOAT || ty == Type::DOUBLE);
        let (first, last) = (args.first().filter(|first| is_quick(first.ty) && is_quick(result.ty))?, args.last()?);
        let (to, from, from_bits, bits) =
            (result.at, first.at, ctx.bits_of(first.ty) as u8, ctx.bits_of(result.ty) as u8);
        let operands = three(to, from, last.at, from_bits.into());
        Some(match op {
            Op::Binary(Add) => Step::Add(operands),
            Op::Binary(Sub) => Step::Sub(operands),
            Op::Binary(Mul) => Step::Mul(operands),
            Op::Binary(And) => Step::And(operands),
            Op::Binary(Or) => Step::Or(operands),
            Op::Binary(Xor) => Step::Xor(operands),
            Op::Binary(Shl) => Step::Shl(operands),
            Op::Binary(LShr) => Step::LShr(operands),
            Op::Binary(AShr) => Step::AShr(operands),
            Op::Binary(op) if op.is_division() => Step::Divide(op, operands),
            Op::Binary(op) => Step::Float(op, operands),
            Op::ICmp(predicate) => Step::Compare(predicate, operands),
            Op::FCmp(predicate) => Step::FloatCompare(predicate, operands),
            Op::Cast(CastOp::SExt) => Step::SignExtend { to, from, from_bits, bits },
            Op::Cast(CastOp::SiToFp | CastOp::FpToSi | CastOp::FpExt | CastOp::FpTrunc) => Step::Convert {
                to,
                from,
                from_bits,
                bits,
                from_float: ctx.is_float(first.ty),
                to_float: ctx.is_float(result.ty),
            },
            Op::Cast(CastOp::UiToFp | CastOp::FpToUi) | Op::FNeg => return None,
            _ => Step::Truncate { to, from, bits },
        })
    }
}
