//! Constrained float arithmetic.
//!
//! It is the usual arithmetic on one lane at a time, since spare lanes could raise exceptions. The operands and the
//! result are pinned, so the operation is done once and in its place, even if nothing uses it.

use flint_ir::{self as ir, BinaryOp, FloatKind, FloatPredicate, Intrinsic};

use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Error, Result};
use crate::lir::{Op, Ty, Value};

/// What a constrained intrinsic does.
#[derive(Clone, Copy)]
pub enum Operation {
    Binary(BinaryOp),
    Convert { signed: bool },
    Compare { signals: bool },
    Like(Intrinsic),
}

/// `None` for an intrinsic that is not constrained.
pub fn operation(intrinsic: Intrinsic) -> Option<Operation> {
    use Intrinsic::*;
    macro_rules! alike {
        ($($constrained:ident $plain:ident,)*) => {
            match intrinsic {
                $($constrained => Operation::Like($plain),)*
                _ => return None,
            }
        };
    }
    Some(match intrinsic {
        ConstrainedFAdd => Operation::Binary(BinaryOp::FAdd),
        ConstrainedFSub => Operation::Binary(BinaryOp::FSub),
        ConstrainedFMul => Operation::Binary(BinaryOp::FMul),
        ConstrainedFDiv => Operation::Binary(BinaryOp::FDiv),
        ConstrainedFRem => Operation::Binary(BinaryOp::FRem),
        ConstrainedFpToSi | ConstrainedSitofp => Operation::Convert { signed: true },
        ConstrainedFpToUi | ConstrainedUitofp | ConstrainedFptrunc | ConstrainedFpext => {
            Operation::Convert { signed: false }
        }
        ConstrainedFcmp => Operation::Compare { signals: false },
        ConstrainedFcmps => Operation::Compare { signals: true },
        _ => alike! {
            ConstrainedSqrt Sqrt, ConstrainedSin Sin, ConstrainedCos Cos, ConstrainedTan Tan, ConstrainedAsin Asin,
            ConstrainedAcos Acos, ConstrainedAtan Atan, ConstrainedAtan2 Atan2, ConstrainedSinh Sinh,
            ConstrainedCosh Cosh, ConstrainedTanh Tanh, ConstrainedExp Exp, ConstrainedExp2 Exp2, ConstrainedLog Log,
            ConstrainedLog2 Log2, ConstrainedLog10 Log10, ConstrainedPow Pow, ConstrainedPowi Powi,
            ConstrainedLdexp Ldexp, ConstrainedFma Fma, ConstrainedFMulAdd FMulAdd, ConstrainedRint Rint,
            ConstrainedNearbyInt NearbyInt, ConstrainedCeil Ceil, ConstrainedFloor Floor, ConstrainedRound Round,
            ConstrainedRoundEven RoundEven, ConstrainedTrunc Trunc, ConstrainedMaxNum MaxNum, ConstrainedMinNum MinNum,
            ConstrainedMaximum Maximum, ConstrainedMinimum Minimum, ConstrainedLround Lround,
            ConstrainedLlround Llround, ConstrainedLrint Lrint, ConstrainedLlrint Llrint,
        },
    })
}

impl Lowering<'_> {
    fn pin(&mut self, parts: &[Value]) -> Parts {
        let mut pinned = Parts::new();
        for &part in parts {
            let copy = self.b.effect(Op::Pin, self.b.ty(part), &[part], 0);
            self.b.assume_width(copy, self.b.width(part));
            pinned.push(copy);
        }
        pinned
    }

    pub(super) fn constrained(&mut self, operation: Operation, ty: ir::Type, args: &[ir::Value]) -> Result<Parts> {
        let (mut values, mut predicate) = (Vec::new(), None);
        for &arg in args {
            match arg {
                ir::Value::Meta(_) => {
                    let word = self.body.as_metadata(arg).and_then(|word| self.ctx.md_as_string(word));
                    let word = word.and_then(|word| std::str::from_utf8(word).ok());
                    predicate = predicate.or(word.and_then(FloatPredicate::from_name));
                }
                _ => values.push((self.shape(self.type_of(arg))?, self.parts(arg)?)),
            }
        }
        let inputs = Vec::from_iter(values.iter().map(|(shape, parts)| (*shape, &parts[..])));
        let (from, to) = (inputs[0].0.element, self.scalar(ty)?);
        self.map_lanes(&inputs, to, |this, lanes| {
            let pinned = Vec::from_iter(lanes.iter().map(|lane| this.pin(lane)));
            let result = match (operation, from) {
                (Operation::Binary(op), Scalar::Float(kind)) => this.float_binary(op, kind, &pinned[0], &pinned[1])?,
                (Operation::Convert { signed }, _) => this.convert(from, to, signed, &pinned[0])?,
                (Operation::Compare { signals }, Scalar::Float(kind)) => {
                    let predicate = predicate.ok_or_else(|| Error::new("a constrained comparison has no predicate"))?;
                    if signals {
                        this.signal_if_unordered(kind, &pinned[0], &pinned[1])?;
                    }
                    one(this.float_compare(predicate, kind, &pinned[0], &pinned[1])?)
                }
                (Operation::Like(intrinsic), _) => {
                    let shapes = inputs.iter().map(|input| Shape::from(input.0.element));
                    let scalars = Vec::from_iter(shapes.zip(pinned.iter().map(|lane| &lane[..])));
                    this.each_lane(intrinsic, &[to.into()], &scalars)?.expect("each plain twin can be lowered")
                }
                _ => unreachable!("the verifier has checked that these take floats"),
            };
            Ok(this.pin(&result))
        })
    }

    /// Our comparisons are all quiet. Converting a NaN to an integer raises "invalid" on every target.
    fn signal_if_unordered(&mut self, kind: FloatKind, a: &[Value], b: &[Value]) -> Result<()> {
        let unordered = self.float_compare(FloatPredicate::Uno, kind, a, b)?;
        let bits = self.b.mul_imm(unordered, f32::NAN.to_bits().into());
        let float = self.b.unary(Op::Bitcast, Ty::F32, bits);
        let converted = self.b.unary(Op::FloatToSigned, Ty::I32, float);
        self.pin(&[converted]);
        Ok(())
    }
}
