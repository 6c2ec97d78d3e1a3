//! Rounding once to the 16-bit formats.
//!
//! A result that is rounded to a wider format first may land exactly between two 16-bit values, and then go the wrong
//! way. Rounding *to odd* prevents that: an inexact result keeps its lowest bit set, and so is never such a tie.

use flint_ir::{BinaryOp, FloatKind, FloatPredicate};

use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::Result;
use crate::lir::{Op, Ty, Value};

impl Lowering<'_> {
    /// Turns a value that was rounded to nearest into one rounded to odd, given which way it was moved.
    fn make_odd(&mut self, kind: FloatKind, rounded: &[Value], is_inexact: Value, has_grown: Value) -> Parts {
        let (shape, bits) = (Shape::from(Scalar::Float(kind)), kind.bits());
        let raw = self.bits_of(shape, rounded);
        let [sticky, excess] = [is_inexact, has_grown].map(|flag| self.int_cast(&[flag], 1, bits, false));
        let truncated = self.int_binary(BinaryOp::Sub, bits, &raw, &excess);
        let odd = self.int_binary(BinaryOp::Or, bits, &truncated, &sticky);
        self.shape_bits(shape, &odd)
    }

    /// Rounds any wider float to `bfloat`. It is done inline, since libgcc has routines for it only from GCC 13 on.
    pub(super) fn round_to_bfloat(&mut self, from: FloatKind, value: &[Value]) -> Result<Parts> {
        const QUIET: i64 = 0x40;
        let mut single = self.float_resize(from, FloatKind::Float, value)?;
        if from != FloatKind::Float {
            let (shape, back) = (Shape::from(Scalar::Float(from)), self.float_resize(FloatKind::Float, from, &single)?);
            let before = self.change_sign(shape, value, BinaryOp::And)?;
            let after = self.change_sign(shape, &back, BinaryOp::And)?;
            let is_inexact = self.float_compare(FloatPredicate::One, from, &after, &before)?;
            let has_grown = self.float_compare(FloatPredicate::Ogt, from, &after, &before)?;
            single = self.make_odd(FloatKind::Float, &single, is_inexact, has_grown);
        }
        let raw = self.b.unary(Op::Bitcast, Ty::I32, single[0]);
        let upper = self.b.lshr_imm(raw, 16);
        // Just under a half, or a whole half if that makes the result even.
        let parity = self.b.and_imm(upper, 1);
        let bias = self.b.add_imm(parity, 0x7fff);
        let biased = self.b.add(raw, bias);
        let (rounded, nan) = (self.b.lshr_imm(biased, 16), self.b.or_imm(upper, QUIET));
        let is_nan = self.float_compare(FloatPredicate::Uno, FloatKind::Float, &single, &single)?;
        Ok(one(self.b.select(is_nan, nan, rounded)))
    }

    /// `a * b + c`. In `double` the product is exact, and Knuth's two-sum gives the error of the addition.
    pub(super) fn small_fma(&mut self, kind: FloatKind, args: &[&[Value]]) -> Result<Parts> {
        const WIDE: FloatKind = FloatKind::Double;
        let mut wide = Parts::new();
        for arg in args {
            wide.extend(self.float_resize(kind, WIDE, arg)?);
        }
        let (product, addend) = (self.b.binary(Op::FMul, wide[0], wide[1]), wide[2]);
        let sum = self.b.binary(Op::FAdd, product, addend);
        let addend_kept = self.b.binary(Op::FSub, sum, product);
        let product_kept = self.b.binary(Op::FSub, sum, addend_kept);
        let product_lost = self.b.binary(Op::FSub, product, product_kept);
        let addend_lost = self.b.binary(Op::FSub, addend, addend_kept);
        let error = self.b.binary(Op::FAdd, product_lost, addend_lost);

        // The error is a NaN if the sum is not finite, and then both tests fail.
        let (zero, agreement) = (self.float_of(WIDE, 0.0), self.b.binary(Op::FMul, error, sum));
        let is_inexact = self.float_compare(FloatPredicate::One, WIDE, &[error], &zero)?;
        let has_grown = self.float_compare(FloatPredicate::Olt, WIDE, &[agreement], &zero)?;
        let odd = self.make_odd(WIDE, &[sum], is_inexact, has_grown);
        self.float_resize(WIDE, kind, &odd)
    }
}
