//! Vectors of 256 bits, where there are registers for them.
//!
//! The parts of a value are always of 128 bits. Two are joined for an operation that has a wide form, and its result is
//! split again. The builder cancels a join of the halves of one value, so a run of such operations stays in wide
//! registers, and any other operation still finds its halves.

use flint_ir::BinaryOp;

use super::{Lowering, Parts, Shape};
use crate::lir::{Op, Simd, Ty, Value};

impl Lowering<'_> {
    /// Whether a vector is a whole number of wide registers.
    pub(super) fn is_wide(&self, shape: Shape) -> bool {
        self.target.features.has_wide_vectors && shape.lane.is_some() && shape.bits().is_multiple_of(256)
    }

    pub(super) fn join_halves(&mut self, halves: &[Value]) -> Value {
        debug_assert_eq!(halves.len(), 2);
        self.b.pure(Op::Join, Ty::V256, halves, 0)
    }

    pub(super) fn split_halves(&mut self, wide: Value) -> Parts {
        (0..2).map(|half| self.b.pure(Op::Half, Ty::V128, &[wide], half)).collect()
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, shape: Shape, a: &[Value], b: &[Value]) -> Option<Parts> {
        let lane = shape.lane.filter(|_| self.is_wide(shape))?;
        let op = match op {
            _ if lane.is_int() && !self.target.features.has_wide_integers => return None,
            BinaryOp::Add | BinaryOp::FAdd => Simd::Add,
            BinaryOp::Sub | BinaryOp::FSub => Simd::Sub,
            BinaryOp::FMul => Simd::Mul,
            BinaryOp::Mul if lane == Ty::I16 => Simd::Mul,
            BinaryOp::FDiv => Simd::Div,
            BinaryOp::And => Simd::And,
            BinaryOp::Or => Simd::Or,
            BinaryOp::Xor => Simd::Xor,
            _ => return None,
        };
        let mut parts = Parts::new();
        for (a, b) in a.chunks(2).zip(b.chunks(2)) {
            let operands = [self.join_halves(a), self.join_halves(b)];
            let result = self.b.pure(Op::Simd(op, lane), Ty::V256, &operands, 0);
            parts.extend(self.split_halves(result));
        }
        Some(parts)
    }
}
