//! Float arithmetic in every format: natively, through `float`, on the x87 stack, or by the run-time library.

use flint_ir::{BinaryOp, FloatKind, FloatPredicate, Int};

use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Result, unsupported};
use crate::lir::{Cond, FloatCond, Op, Ty, Value, X87};

/// A predicate as the union of some comparisons (each perhaps with its operands swapped), perhaps negated.
pub fn decompose(predicate: FloatPredicate) -> (&'static [(FloatCond, bool)], bool) {
    use FloatCond::*;
    use FloatPredicate as P;
    match predicate {
        P::False => (&[], false),
        P::Oeq => (&[(Equal, false)], false),
        P::Ogt => (&[(Greater, false)], false),
        P::Oge => (&[(GreaterEqual, false)], false),
        P::Olt => (&[(Greater, true)], false),
        P::Ole => (&[(GreaterEqual, true)], false),
        P::One => (&[(Greater, false), (Greater, true)], false),
        P::Uno => (&[(Unordered, false)], false),
        _ => (decompose(predicate.inverse()).0, true),
    }
}

/// Whether a format is computed by going through `float`.
pub fn is_small(kind: FloatKind) -> bool {
    kind.bits() == 16
}

impl Lowering<'_> {
    pub(super) fn require_arithmetic(&self, kind: FloatKind) -> Result<()> {
        if kind == FloatKind::PpcFp128 || kind == FloatKind::X86Fp80 && !self.facts.arithmetic.has_float_stack {
            return unsupported(format_args!("arithmetic on {} for this target", kind.name()));
        }
        Ok(())
    }

    pub(super) fn x87(&mut self, op: X87, address: &[Value]) -> Value {
        self.b.effect(Op::X87(op), Ty::I32, address, 0)
    }

    /// Pushes a float or a signed integer onto the x87 stack.
    pub(super) fn x87_push(&mut self, scalar: Scalar, value: &[Value]) {
        let scratch = self.scratch();
        self.store_shape(scalar.into(), scratch, super::memory::ALIGNED, value);
        self.x87(X87::Push(scalar.native()), &[scratch]);
    }

    pub(super) fn x87_pop(&mut self, scalar: Scalar) -> Parts {
        let scratch = self.scratch();
        self.x87(X87::Pop(scalar.native()), &[scratch]);
        self.load_shape(scalar.into(), scratch, super::memory::ALIGNED)
    }

    /// Does an operation on `half` or `bfloat` values in `float`, which rounds the basic operations correctly.
    pub(super) fn through_float(
        &mut self,
        kind: FloatKind,
        args: &[&[Value]],
        operation: impl FnOnce(&mut Self, &[&[Value]]) -> Result<Parts>,
    ) -> Result<Parts> {
        let wide = args.iter().map(|arg| self.float_resize(kind, FloatKind::Float, arg)).collect::<Result<Vec<_>>>()?;
        let result = operation(self, &wide.iter().map(|arg| &arg[..]).collect::<Vec<_>>())?;
        self.float_resize(FloatKind::Float, kind, &result)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, kind: FloatKind, a: &[Value], b: &[Value]) -> Result<Parts> {
        self.require_arithmetic(kind)?;
        let (native, x87, soft) = match op {
            BinaryOp::FAdd => (Op::FAdd, X87::Add, "__addtf3"),
            BinaryOp::FSub => (Op::FSub, X87::Sub, "__subtf3"),
            BinaryOp::FMul => (Op::FMul, X87::Mul, "__multf3"),
            BinaryOp::FDiv => (Op::FDiv, X87::Div, "__divtf3"),
            BinaryOp::FRem => return self.math_call("fmod", kind, &[a, b]),
            _ => unreachable!("{op:?} is no operation on floats"),
        };
        let scalar = Scalar::Float(kind);
        match kind {
            FloatKind::Float | FloatKind::Double => Ok(one(self.b.binary(native, a[0], b[0]))),
            FloatKind::X86Fp80 => {
                [b, a].into_iter().for_each(|operand| self.x87_push(scalar, operand));
                self.x87(x87, &[]);
                Ok(self.x87_pop(scalar))
            }
            _ if is_small(kind) => self
                .through_float(kind, &[a, b], |this, wide| this.float_binary(op, FloatKind::Float, wide[0], wide[1])),
            _ => self.library_call(soft, &[(scalar, a), (scalar, b)], Some(scalar)),
        }
    }

    /// The name of a function of the C maths library for one format.
    pub(super) fn math_name(&self, name: &str, kind: FloatKind) -> Result<String> {
        self.require_arithmetic(kind)?;
        let suffix = match kind {
            FloatKind::Double => "",
            _ if kind == self.facts.arithmetic.long_double => "l",
            FloatKind::Fp128 => "f128",
            _ => "f",
        };
        Ok(format!("{name}{suffix}"))
    }

    /// Calls a function of the C maths library whose arguments and result have one format.
    pub(super) fn math_call(&mut self, name: &str, kind: FloatKind, args: &[&[Value]]) -> Result<Parts> {
        if is_small(kind) {
            return self.through_float(kind, args, |this, wide| this.math_call(name, FloatKind::Float, wide));
        }
        let args: Vec<_> = args.iter().map(|&arg| (Scalar::Float(kind), arg)).collect();
        self.library_call(&self.math_name(name, kind)?, &args, Some(Scalar::Float(kind)))
    }

    /// Multiplies by a power of two, given as an `I32`.
    pub(super) fn float_scale(&mut self, kind: FloatKind, value: &[Value], exponent: Value) -> Result<Parts> {
        if is_small(kind) {
            return self
                .through_float(kind, &[value], |this, wide| this.float_scale(FloatKind::Float, wide[0], exponent));
        }
        let args = [(Scalar::Float(kind), value), (Scalar::I32, &[exponent])];
        self.library_call(&self.math_name("ldexp", kind)?, &args, Some(Scalar::Float(kind)))
    }

    pub(super) fn square_root(&mut self, kind: FloatKind, value: &[Value]) -> Result<Parts> {
        let scalar = Scalar::Float(kind);
        if kind == FloatKind::X86Fp80 && self.facts.arithmetic.has_float_stack {
            self.x87_push(scalar, value);
            self.x87(X87::Sqrt, &[]);
            return Ok(self.x87_pop(scalar));
        }
        match scalar.native() {
            Some(ty) => Ok(one(self.b.unary(Op::FSqrt, ty, value[0]))),
            None => self.math_call("sqrt", kind, &[value]),
        }
    }

    pub(super) fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        kind: FloatKind,
        a: &[Value],
        b: &[Value],
    ) -> Result<Value> {
        self.require_arithmetic(kind)?;
        if is_small(kind) {
            let (a, b) = (self.float_resize(kind, FloatKind::Float, a)?, self.float_resize(kind, FloatKind::Float, b)?);
            return self.float_compare(predicate, FloatKind::Float, &a, &b);
        }
        let (scalar, (tests, negated)) = (Scalar::Float(kind), decompose(predicate));
        let mut result = self.b.zero(Ty::I32);
        for &(cond, swapped) in tests {
            let (a, b) = if swapped { (b, a) } else { (a, b) };
            let holds = match kind {
                FloatKind::X86Fp80 => {
                    [b, a].into_iter().for_each(|operand| self.x87_push(scalar, operand));
                    self.x87(X87::Compare(cond), &[])
                }
                FloatKind::Fp128 => {
                    let (name, with_zero) = match cond {
                        FloatCond::Equal => ("__eqtf2", Cond::Eq),
                        FloatCond::Greater => ("__gttf2", Cond::Sgt),
                        FloatCond::GreaterEqual => ("__getf2", Cond::Sge),
                        FloatCond::Unordered => ("__unordtf2", Cond::Ne),
                    };
                    let order = self.library_call(name, &[(scalar, a), (scalar, b)], Some(Scalar::I32))?;
                    self.b.compare_imm(with_zero, order[0], 0)
                }
                _ => self.b.pure(Op::FloatCompare(cond), Ty::I32, &[a[0], b[0]], 0),
            };
            self.b.assume_width(holds, 1);
            result = self.b.or(result, holds);
        }
        Ok(self.b.xor_imm(result, negated.into()))
    }

    /// Flips the sign of each element with `Xor`, or clears it with `And`.
    pub(super) fn change_sign(&mut self, shape: Shape, value: &[Value], op: BinaryOp) -> Result<Parts> {
        if shape.element == Scalar::Float(FloatKind::PpcFp128) {
            self.require_arithmetic(FloatKind::PpcFp128)?;
        }
        if let (None, Some(ty)) = (shape.lane, shape.element.native()) {
            let op = if op == BinaryOp::Xor { Op::FNeg } else { Op::FAbs };
            return Ok(value.iter().map(|&lane| self.b.unary(op, ty, lane)).collect());
        }
        let bits = shape.element.bits();
        let mask = self.int_constant(&if op == BinaryOp::Xor { Int::signed_min(bits) } else { Int::signed_max(bits) });
        let Some(lane) = shape.lane else {
            return Ok(value.chunks(mask.len()).flat_map(|lane| self.int_binary(op, bits, lane, &mask)).collect());
        };
        let mask = self.join_lanes(self.vector_of(Scalar::Int(bits), shape.len), &vec![mask; shape.len]);
        Ok(self.packed_binary(op, lane, shape.len, value, &mask).expect("bitwise operations exist for every lane type"))
    }

    pub(super) fn copy_sign(&mut self, scalar: Scalar, magnitude: &[Value], sign: &[Value]) -> Parts {
        let bits = scalar.bits();
        let [magnitude, sign] =
            [(magnitude, Int::signed_max(bits)), (sign, Int::signed_min(bits))].map(|(value, mask)| {
                let (value, mask) = (self.bits_of(scalar.into(), value), self.int_constant(&mask));
                self.int_binary(BinaryOp::And, bits, &value, &mask)
            });
        let combined = self.int_binary(BinaryOp::Or, bits, &magnitude, &sign);
        self.shape_bits(scalar.into(), &combined)
    }

    /// The greater or lesser of two floats, with -0 below +0. A NaN wins if `nan_wins`, and otherwise loses.
    pub(super) fn float_pick(
        &mut self,
        greater: bool,
        nan_wins: bool,
        kind: FloatKind,
        a: &[Value],
        b: &[Value],
    ) -> Result<Parts> {
        let shape = Shape::from(Scalar::Float(kind));
        let a_wins = self.float_compare(if greater { FloatPredicate::Ogt } else { FloatPredicate::Olt }, kind, a, b)?;
        let is_nan =
            self.float_compare(FloatPredicate::Uno, kind, if nan_wins { a } else { b }, if nan_wins { a } else { b })?;
        let (tied, a_bits) = (self.float_compare(FloatPredicate::Oeq, kind, a, b)?, self.bits_of(shape, a));
        let right_sign = self.int_compare_imm(if greater { Cond::Sge } else { Cond::Slt }, kind.bits(), &a_bits, 0);
        let (by_sign, by_value) = (self.b.and(tied, right_sign), self.b.or(a_wins, is_nan));
        let takes_a = self.b.or(by_sign, by_value);
        Ok(self.select(takes_a, a, b))
    }

    /// Whether a float is in one of the classes of `llvm.is.fpclass`.
    pub(super) fn is_in_class(&mut self, kind: FloatKind, value: &[Value], classes: u64) -> Result<Value> {
        self.require_arithmetic(kind)?;
        let (bits, fraction) = (kind.bits(), kind.precision() - 1);
        let (value, mask) =
            (self.bits_of(Scalar::Float(kind).into(), value), self.int_constant(&Int::signed_max(bits)));
        let magnitude = self.int_binary(BinaryOp::And, bits, &value, &mask);
        let infinity = Int::signed_max(bits).and(&Int::low_bits(bits, fraction).not());
        let smallest_normal = Int::one(bits).shl(fraction + u32::from(kind == FloatKind::X86Fp80));
        let quiet = infinity.or(&Int::one(bits).shl(fraction - 1));
        // Each class starts at a magnitude, and has a bit for positive and one for negative values.
        let starts = [
            (Int::one(bits), 7, 4),
            (smallest_normal, 8, 3),
            (infinity.clone(), 9, 2),
            (infinity.add(&Int::one(bits)), 0, 0),
            (quiet, 1, 1),
        ];
        let negative = self.int_compare_imm(Cond::Slt, bits, &value, 0);
        let answer = |this: &mut Self, if_positive: u32, if_negative: u32| {
            let [yes, no] = [if_negative, if_positive].map(|bit| this.b.int(Ty::I32, (classes >> bit & 1) as i64));
            this.b.select(negative, yes, no)
        };
        let mut result = answer(self, 6, 5);
        for (start, if_positive, if_negative) in starts {
            let start = self.int_constant(&start);
            let (reaches, here) =
                (self.int_compare(Cond::Uge, bits, &magnitude, &start), answer(self, if_positive, if_negative));
            result = self.b.select(reaches, here, result);
        }
        Ok(result)
    }
}
