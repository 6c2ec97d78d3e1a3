//! Intrinsics that only compute: on scalars, on each lane of vectors, or across the lanes.

use flint_ir::{self as ir, BinaryOp, FloatKind, Int, Intrinsic};

use super::memory::ALIGNED;
use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Error, Result};
use crate::lir::{Cond, Op, Simd, Ty, Value};

/// The condition under which a minimum or a maximum is its first operand.
fn picking(intrinsic: Intrinsic) -> Option<Cond> {
    Some(match intrinsic {
        Intrinsic::SMax => Cond::Sgt,
        Intrinsic::SMin => Cond::Slt,
        Intrinsic::UMax => Cond::Ugt,
        Intrinsic::UMin => Cond::Ult,
        _ => return None,
    })
}

/// The operator of a saturating intrinsic, and whether it is signed.
fn saturating(intrinsic: Intrinsic) -> Option<(BinaryOp, bool)> {
    use Intrinsic::*;
    let op = match intrinsic {
        SAddSat | UAddSat => BinaryOp::Add,
        SSubSat | USubSat => BinaryOp::Sub,
        SShlSat | UShlSat => BinaryOp::Shl,
        _ => return None,
    };
    Some((op, matches!(intrinsic, SAddSat | SSubSat | SShlSat)))
}

/// How a reduction combines two lanes.
#[derive(Clone, Copy)]
enum Step {
    Operator(BinaryOp),
    Intrinsic(Intrinsic),
}

fn reduction(intrinsic: Intrinsic) -> Option<Step> {
    use Intrinsic::*;
    Some(match intrinsic {
        ReduceAdd => Step::Operator(BinaryOp::Add),
        ReduceMul => Step::Operator(BinaryOp::Mul),
        ReduceAnd => Step::Operator(BinaryOp::And),
        ReduceOr => Step::Operator(BinaryOp::Or),
        ReduceXor => Step::Operator(BinaryOp::Xor),
        ReduceFAdd => Step::Operator(BinaryOp::FAdd),
        ReduceFMul => Step::Operator(BinaryOp::FMul),
        ReduceSMax => Step::Intrinsic(SMax),
        ReduceSMin => Step::Intrinsic(SMin),
        ReduceUMax => Step::Intrinsic(UMax),
        ReduceUMin => Step::Intrinsic(UMin),
        ReduceFMax => Step::Intrinsic(MaxNum),
        ReduceFMin => Step::Intrinsic(MinNum),
        ReduceFMaximum => Step::Intrinsic(Maximum),
        ReduceFMinimum => Step::Intrinsic(Minimum),
        _ => return None,
    })
}

impl Lowering<'_> {
    /// `None` if the intrinsic is not one of those known.
    pub(super) fn computation(
        &mut self,
        intrinsic: Intrinsic,
        ty: ir::Type,
        args: &[ir::Value],
    ) -> Result<Option<Parts>> {
        let mut inputs = Vec::new();
        for &arg in args {
            let Ok(shape) = self.shape(self.type_of(arg)) else { return Ok(None) };
            inputs.push((shape, self.parts(arg)?));
        }
        let inputs: Vec<_> = inputs.iter().map(|(shape, parts)| (*shape, &parts[..])).collect();
        let results = self.leaves(ty)?;
        match (reduction(intrinsic), &results[..]) {
            (Some(step), _) => self.reduce(step, &inputs).map(Some),
            (_, []) => Ok(None),
            (_, &[(shape, _)]) => match self.rearrange(intrinsic, shape, &inputs) {
                None if !inputs.is_empty() => self.each_lane(intrinsic, &[shape], &inputs),
                rearranged => Ok(rearranged),
            },
            _ => self.each_lane(intrinsic, &results.iter().map(|leaf| leaf.0).collect::<Vec<_>>(), &inputs),
        }
    }

    /// The intrinsics that move lanes about.
    fn rearrange(&mut self, intrinsic: Intrinsic, shape: Shape, inputs: &[(Shape, &[Value])]) -> Option<Parts> {
        let start = |this: &Self| this.b.constant(inputs[inputs.len() - 1].1[0]).map(|start| start as usize);
        let lanes = match intrinsic {
            Intrinsic::Stepvector => {
                (0..shape.len).map(|index| self.int_of(shape.element.bits(), index as i64)).collect()
            }
            Intrinsic::VectorReverse => self.split_lanes(shape, inputs[0].1).into_iter().rev().collect(),
            Intrinsic::VectorExtract => {
                self.split_lanes(inputs[0].0, inputs[0].1).get(start(self)?..)?.get(..shape.len)?.to_vec()
            }
            Intrinsic::VectorInsert => {
                let (mut lanes, inserted) =
                    (self.split_lanes(shape, inputs[0].1), self.split_lanes(inputs[1].0, inputs[1].1));
                lanes.get_mut(start(self)?..)?.get_mut(..inserted.len())?.clone_from_slice(&inserted);
                lanes
            }
            _ => return None,
        };
        Some(self.join_lanes(shape, &lanes))
    }

    pub(super) fn each_lane(
        &mut self,
        intrinsic: Intrinsic,
        results: &[Shape],
        inputs: &[(Shape, &[Value])],
    ) -> Result<Option<Parts>> {
        let (shape, name) = (inputs[0].0, intrinsic.name());
        if let Some(parts) = self.builtin(name, results, inputs).or_else(|| self.by_parts(name, results, inputs)) {
            return Ok(Some(parts));
        }
        match intrinsic {
            Intrinsic::Fabs => return self.change_sign(shape, inputs[0].1, BinaryOp::And).map(Some),
            Intrinsic::FMulAdd => {
                let product = self.binary(BinaryOp::FMul, ir::Flags::empty(), shape, inputs[0].1, inputs[1].1)?;
                return self.binary(BinaryOp::FAdd, ir::Flags::empty(), shape, &product, inputs[2].1).map(Some);
            }
            _ => {}
        }
        if let Some(lane) = shape.lane {
            let other = inputs.get(1).filter(|input| input.0 == shape).unwrap_or(&inputs[0]).1;
            let packed =
                inputs[0].1.iter().zip(other).map(|(&a, &b)| self.packed_intrinsic(intrinsic, lane, a, b)).collect();
            if let Some(packed) = packed {
                return Ok(Some(packed));
            }
        }
        let mut columns = vec![Vec::new(); results.len()];
        for index in 0..shape.len {
            let lanes: Vec<_> =
                inputs.iter().map(|&(shape, parts)| self.lane(shape, parts, index % shape.len)).collect();
            let (lanes, last) =
                (lanes.iter().map(|lane| &lane[..]).collect::<Vec<_>>(), inputs[inputs.len() - 1].0.element);
            let result = results[results.len() - 1].element;
            let Some(parts) = (match shape.element {
                _ if shape.len > 1
                    && let Some(parts) = self.scalar_builtin(name, results, inputs, &lanes) =>
                {
                    Some(parts)
                }
                Scalar::Int(bits) => self.int_intrinsic(intrinsic, bits, &lanes, last, result)?,
                Scalar::Float(kind) => self.float_intrinsic(intrinsic, kind, &lanes, last, result)?,
            }) else {
                return Ok(None);
            };
            let (first, second) = parts.split_at(self.layout(results[0].element.into()).1);
            columns.iter_mut().zip([first, second]).for_each(|(column, lane)| column.push(Parts::from_slice(lane)));
        }
        Ok(Some(results.iter().zip(columns).flat_map(|(&shape, lanes)| self.join_lanes(shape, &lanes)).collect()))
    }

    /// One lane of an intrinsic on vectors, if the table has the intrinsic for scalars.
    fn scalar_builtin(
        &mut self,
        name: &str,
        results: &[Shape],
        inputs: &[(Shape, &[Value])],
        lanes: &[&[Value]],
    ) -> Option<Parts> {
        let &[result] = results else { return None };
        let scalars = Vec::from_iter(inputs.iter().zip(lanes).map(|(input, &lane)| (input.0.element.into(), lane)));
        self.builtin(name, &[result.element.into()], &scalars)
    }

    fn packed_intrinsic(&mut self, intrinsic: Intrinsic, lane: Ty, a: Value, b: Value) -> Option<Value> {
        let op = match (intrinsic, lane) {
            (Intrinsic::Sqrt, _) => return Some(self.b.simd(Simd::Sqrt, lane, &[a], 0)),
            (Intrinsic::Abs, _) => {
                let zero = self.b.vector(0);
                let negative = self.packed_compare(Cond::Slt, lane, a, zero);
                let flipped = self.packed(Simd::Xor, lane, a, negative);
                return Some(self.packed(Simd::Sub, lane, flipped, negative));
            }
            (Intrinsic::UMin, Ty::I8) | (Intrinsic::SMin, Ty::I16) => Simd::Min,
            (Intrinsic::UMax, Ty::I8) | (Intrinsic::SMax, Ty::I16) => Simd::Max,
            (Intrinsic::SAddSat, Ty::I8 | Ty::I16) => Simd::AddSigned,
            (Intrinsic::UAddSat, Ty::I8 | Ty::I16) => Simd::AddUnsigned,
            (Intrinsic::SSubSat, Ty::I8 | Ty::I16) => Simd::SubSigned,
            (Intrinsic::USubSat, Ty::I8 | Ty::I16) => Simd::SubUnsigned,
            _ => {
                let takes_a = self.packed_compare(picking(intrinsic)?, lane, a, b);
                return Some(self.blend(takes_a, a, b));
            }
        };
        Some(self.packed(op, lane, a, b))
    }

    /// `last` is the type of the last argument, and `result` that of the last result.
    fn int_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        bits: u32,
        args: &[&[Value]],
        last: Scalar,
        result: Scalar,
    ) -> Result<Option<Parts>> {
        use Intrinsic::*;
        if let Some(cond) = picking(intrinsic) {
            return Ok(Some(self.int_pick(cond, bits, args[0], args[1])));
        }
        if let Some((op, signed)) = saturating(intrinsic) {
            return Ok(Some(self.saturating(op, signed, bits, args[0], args[1])));
        }
        if let Some((op, signed)) = intrinsic.overflow_op() {
            let (mut parts, overflow) = self.checked(op, signed, bits, args[0], args[1]);
            parts.push(overflow);
            return Ok(Some(parts));
        }
        Ok(Some(match intrinsic {
            Abs => self.magnitude(bits, args[0]).0,
            Ctpop => self.count_ones(bits, args[0]),
            Ctlz | Cttz => {
                let op = if intrinsic == Ctlz { Op::LeadingZeros } else { Op::TrailingZeros };
                self.count_zeros(op, bits, args[0], self.b.constant(args[1][0]) != Some(1))
            }
            Bswap | BitReverse => self.reverse(bits, args[0], intrinsic == BitReverse),
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, bits, [args[0], args[1], args[2]])?,
            SCmp | UCmp => {
                let cond = if intrinsic == SCmp { Cond::Sgt } else { Cond::Ugt };
                let [above, below] = [cond, cond.swapped()].map(|cond| self.int_compare(cond, bits, args[0], args[1]));
                let order = self.b.sub(above, below);
                self.int_cast(&[order], 32, result.bits(), true)
            }
            PtrMask => {
                let mask = self.int_cast(args[1], last.bits(), bits, true);
                self.int_binary(BinaryOp::And, bits, args[0], &mask)
            }
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
                self.fixed_point(intrinsic, bits, args)?
            }
            ConvertFromFp16 => self.convert(Scalar::Float(FloatKind::Half), result, false, args[0])?,
            _ => return Ok(None),
        }))
    }

    /// Computes at twice the width and a bit, rounding down.
    fn fixed_point(&mut self, intrinsic: Intrinsic, bits: u32, args: &[&[Value]]) -> Result<Parts> {
        use Intrinsic::*;
        let signed = matches!(intrinsic, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
        let scale =
            self.b.constant(args[2][0]).and_then(|scale| u32::try_from(scale).ok()).filter(|&scale| scale <= bits);
        let (scale, wide) =
            (scale.ok_or_else(|| Error::new("the scale of a fixed-point operation is out of range"))?, 2 * bits + 1);
        let [a, b] = [args[0], args[1]].map(|value| self.int_cast(value, bits, wide, signed));
        let mut result = if matches!(intrinsic, SMulFix | UMulFix | SMulFixSat | UMulFixSat) {
            let product = self.int_binary(BinaryOp::Mul, wide, &a, &b);
            self.shift_imm(BinaryOp::AShr, wide, &product, scale)
        } else {
            let scaled = self.shift_imm(BinaryOp::Shl, wide, &a, scale);
            let quotient = self.divide(BinaryOp::SDiv, false, wide, &scaled, &b)?;
            let (back, signs) =
                (self.int_binary(BinaryOp::Mul, wide, &quotient, &b), self.int_binary(BinaryOp::Xor, wide, &a, &b));
            let (inexact, negative) =
                (self.int_compare(Cond::Ne, wide, &back, &scaled), self.int_compare_imm(Cond::Slt, wide, &signs, 0));
            let (rounded_up, lower) =
                (self.b.and(inexact, negative), self.int_binary_imm(BinaryOp::Sub, wide, &quotient, 1));
            self.select(rounded_up, &lower, &quotient)
        };
        if matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat) {
            let highest = Int::low_bits(wide, bits - u32::from(signed));
            for (cond, limit) in [(Cond::Sgt, highest.not()), (Cond::Slt, highest)] {
                let limit = self.int_constant(&limit);
                result = self.int_pick(cond, wide, &result, &limit);
            }
        }
        Ok(self.int_cast(&result, wide, bits, false))
    }

    fn float_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        kind: FloatKind,
        args: &[&[Value]],
        last: Scalar,
        result: Scalar,
    ) -> Result<Option<Parts>> {
        use Intrinsic::*;
        let scalar = Scalar::Float(kind);
        Ok(Some(match intrinsic {
            Fma if super::float::is_small(kind) => self.small_fma(kind, args)?,
            Sqrt => self.square_root(kind, args[0])?,
            Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2
            | Log10 | Pow | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Fma => {
                self.math_call(intrinsic.name(), kind, args)?
            }
            Sincos => {
                [self.math_call("sin", kind, args)?, self.math_call("cos", kind, args)?].into_iter().flatten().collect()
            }
            CopySign => self.copy_sign(scalar, args[0], args[1]),
            MinNum | MaxNum | MinimumNum | MaximumNum | Minimum | Maximum => {
                let greater = matches!(intrinsic, MaxNum | MaximumNum | Maximum);
                self.float_pick(greater, matches!(intrinsic, Minimum | Maximum), kind, args[0], args[1])?
            }
            Canonicalize => {
                let unit = self.float_of(kind, 1.0);
                self.float_binary(BinaryOp::FMul, kind, args[0], &unit)?
            }
            IsFpClass => one(self.is_in_class(
                kind,
                args[0],
                self.b.constant(args[1][0]).expect("the classes are an immediate") as u64,
            )?),
            FpToSiSat | FpToUiSat => {
                self.float_to_int_saturating(kind, result.bits(), intrinsic == FpToSiSat, args[0])?
            }
            Lround | Llround | Lrint | Llrint => {
                let whole =
                    self.math_call(if matches!(intrinsic, Lround | Llround) { "round" } else { "rint" }, kind, args)?;
                self.convert(scalar, result, true, &whole)?
            }
            ConvertToFp16 => self.float_resize(kind, FloatKind::Half, args[0])?,
            Ldexp => {
                let (mut exponent, bits) = (Parts::from_slice(args[1]), last.bits());
                // C's function takes an `int`, and any exponent beyond one has the same effect as the nearest that fits.
                if bits > 32 {
                    for (cond, limit) in [(Cond::Sgt, i32::MIN), (Cond::Slt, i32::MAX)] {
                        let limit = self.int_of(bits, limit.into());
                        exponent = self.int_pick(cond, bits, &exponent, &limit);
                    }
                }
                let exponent = self.int_cast(&exponent, bits, 32, true);
                self.float_scale(kind, args[0], exponent[0])?
            }
            Powi | Frexp | Modf => {
                let computed = if super::float::is_small(kind) { FloatKind::Float } else { kind };
                let (wide, value) = (Scalar::Float(computed), self.float_resize(kind, computed, args[0])?);
                let (name, second) = match intrinsic {
                    Powi => (
                        format!("__powi{}2", super::convert::mode(wide)),
                        (Scalar::I32, self.int_cast(args[1], last.bits(), 32, true)),
                    ),
                    _ => (
                        self.math_name(intrinsic.name(), computed)?,
                        // Not the scratch slot, through which the first result may have to go.
                        (Scalar::Int(self.word.bits()), one(self.aligned_slot(16, self.target.stack_align()))),
                    ),
                };
                let first = self.library_call(&name, &[(wide, &value), (second.0, &second.1)], Some(wide))?;
                let written = if intrinsic == Frexp { Scalar::I32 } else { wide };
                let other = (intrinsic != Powi).then(|| self.load_shape(written.into(), second.1[0], ALIGNED));
                let mut parts = self.float_resize(computed, kind, &first)?;
                if let Some(other) = other {
                    parts.extend(self.convert(written, result, true, &other)?);
                }
                parts
            }
            _ => return Ok(None),
        }))
    }

    fn reduce(&mut self, step: Step, inputs: &[(Shape, &[Value])]) -> Result<Parts> {
        let apply = |this: &mut Self, shape: Shape, a: &[Value], b: &[Value]| match step {
            Step::Operator(op) => this.binary(op, ir::Flags::empty(), shape, a, b),
            Step::Intrinsic(intrinsic) => Ok(this
                .each_lane(intrinsic, &[shape], &[(shape, a), (shape, b)])?
                .expect("each step of a reduction can be lowered")),
        };
        let (mut shape, mut parts) = (inputs[inputs.len() - 1].0, Parts::from_slice(inputs[inputs.len() - 1].1));
        // Integers may be combined in any order, so the upper half folds onto the lower.
        while shape.lane.is_some_and(Ty::is_int) && shape.len.is_power_of_two() && shape.len > 2 {
            shape.len /= 2;
            let upper = match parts[..] {
                [only] => one(self.b.simd(Simd::ShiftBytesDown, Ty::I8, &[only], (shape.bits() / 8).into())),
                _ => parts.drain(parts.len() / 2..).collect(),
            };
            parts = apply(self, shape, &parts, &upper)?;
        }
        let start = inputs[..inputs.len() - 1].iter().map(|start| Parts::from_slice(start.1));
        let mut lanes = start.chain(self.split_lanes(shape, &parts));
        let first = lanes.next().expect("a vector has a lane");
        lanes.try_fold(first, |total, lane| apply(self, shape.element.into(), &total, &lane))
    }
}
