//! NVVM's arithmetic, whose names are an operation and then words that modify it.

use flint_ir::eval::{self, Scalar};
use flint_ir::{FloatKind, Rounding};

use super::floats;
use crate::analysis::denormals::Mode;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    ToInteger { signed: bool },
    Extreme { is_max: bool },
    Binary(BinaryOp),
    MulAdd,
    Reciprocal,
    Whole(Rounding),
    Absolute,
    Saturate,
    SquareRoot,
}

#[derive(Clone, Copy)]
pub(super) struct Operation {
    kind: Kind,
    rounding: Option<Rounding>,
    /// `ftz`: denormals count as zeros.
    flushes: bool,
    /// `nan`: a minimum or maximum with a NaN is a NaN.
    keeps_nan: bool,
    /// `xorsign.abs`: magnitudes are compared, and the sign is that of a product.
    multiplies_signs: bool,
}

impl Operation {
    pub(super) fn parse(words: &[&str]) -> Option<Operation> {
        let kind = match *words.first()? {
            "f2i" | "d2i" | "f2ll" | "d2ll" => Kind::ToInteger { signed: true },
            "f2ui" | "d2ui" | "f2ull" | "d2ull" => Kind::ToInteger { signed: false },
            "fmin" => Kind::Extreme { is_max: false },
            "fmax" => Kind::Extreme { is_max: true },
            "add" => Kind::Binary(FAdd),
            "mul" => Kind::Binary(FMul),
            "div" => Kind::Binary(FDiv),
            "fma" => Kind::MulAdd,
            "rcp" => Kind::Reciprocal,
            "ceil" => Kind::Whole(Rounding::Up),
            "floor" => Kind::Whole(Rounding::Down),
            "round" => Kind::Whole(Rounding::NearestEven),
            "fabs" => Kind::Absolute,
            "saturate" => Kind::Saturate,
            "sqrt" => Kind::SquareRoot,
            _ => return None,
        };
        let mut operation =
            Operation { kind, rounding: None, flushes: false, keeps_nan: false, multiplies_signs: false };
        for &word in &words[1..] {
            match word {
                "rn" => operation.rounding = Some(Rounding::NearestEven),
                "rm" => operation.rounding = Some(Rounding::Down),
                "rp" => operation.rounding = Some(Rounding::Up),
                "rz" => operation.rounding = Some(Rounding::TowardZero),
                "ftz" => operation.flushes = true,
                "nan" => operation.keeps_nan = true,
                "xorsign" => operation.multiplies_signs = true,
                "abs" | "f" | "d" | "f32" | "f64" => {}
                _ => return None,
            }
        }
        Some(operation)
    }

    fn flushed(self, number: Float) -> Float {
        if self.flushes { Mode::PreserveSign.apply(number).unwrap_or(number) } else { number }
    }

    pub(super) fn fold(self, f: &mut Func, ty: Type, args: &[Value]) -> Option<Value> {
        let result = match self.kind {
            Kind::ToInteger { signed } => {
                let [x] = floats(f, f.ty(args[0]), args)?;
                let whole = self.to_integer(x, f.ctx().int_width(ty)?, signed)?;
                return Some(f.constant(ty, whole));
            }
            Kind::Extreme { is_max } => {
                // An `undef` may be the other operand.
                let defined = *args.iter().find(|&&arg| !f.is_undef(arg))?;
                let args: List<Value> = args.iter().map(|&arg| if f.is_undef(arg) { defined } else { arg }).collect();
                let [a, b] = floats(f, ty, &args)?;
                self.extreme(is_max, self.flushed(a), self.flushed(b))?
            }
            Kind::Binary(op) => {
                let [a, b] = floats(f, ty, args)?.map(|x| self.flushed(x));
                self.finished(a.rounded_binary(op, &b, self.rounding?)?.value)?
            }
            Kind::MulAdd => {
                let [a, b, c] = floats(f, ty, args)?.map(|x| self.flushed(x));
                self.finished(a.rounded_mul_add(&b, &c, self.rounding?).value)?
            }
            _ => {
                let [x] = floats(f, ty, args)?;
                self.unary(self.flushed(x))?
            }
        };
        Some(f.constant(ty, result))
    }

    /// The result of arithmetic, unless it is out of the normal range, where the hardware has ways of its own.
    fn finished(self, result: Float) -> Option<Float> {
        if result.is_nan() || result.is_infinite() || result.is_denormal() { None } else { Some(result) }
    }

    /// Conversions saturate. A NaN gives zero from `float` to 32 bits, and otherwise only the top bit.
    fn to_integer(self, x: Float, width: u32, signed: bool) -> Option<Int> {
        if x.is_nan() {
            return Some(if x.kind() == FloatKind::Float && width == 32 {
                Int::zero(width)
            } else {
                Int::signed_min(width)
            });
        }
        let whole = Scalar::Float(self.flushed(x).round(self.rounding?));
        let saturating = if signed { Intrinsic::FpToSiSat } else { Intrinsic::FpToUiSat };
        match eval::intrinsic(saturating, &[whole], &TypeKind::Int(width))?.ok()? {
            Scalar::Int(int) => Some(int),
            Scalar::Float(_) => None,
        }
    }

    fn extreme(self, is_max: bool, a: Float, b: Float) -> Option<Float> {
        let is_nan = if self.keeps_nan { a.is_nan() || b.is_nan() } else { a.is_nan() && b.is_nan() };
        if is_nan {
            const CANONICAL_NAN: u128 = 0x7fff_ffff;
            return Some(if a.kind() == FloatKind::Float { Float::from_bits(a.kind(), CANONICAL_NAN) } else { b });
        }
        let operands = [a, b].map(|x| Scalar::Float(if self.multiplies_signs { x.abs() } else { x }));
        let intrinsic = if is_max { Intrinsic::MaximumNum } else { Intrinsic::MinimumNum };
        let Scalar::Float(picked) = eval::intrinsic(intrinsic, &operands, &TypeKind::Float(a.kind()))?.ok()? else {
            return None;
        };
        Some(if self.multiplies_signs && a.is_negative() != b.is_negative() { picked.neg() } else { picked })
    }

    fn unary(self, x: Float) -> Option<Float> {
        let number = |value| Float::from_f64(x.kind(), value);
        match self.kind {
            _ if x.is_nan() || x.is_infinite() => None,
            Kind::Saturate if x.is_negative() => Some(number(0.0)),
            Kind::Saturate => Some(if x.to_f64() > 1.0 { number(1.0) } else { x }),
            Kind::Reciprocal if !x.is_zero() => {
                self.finished(number(1.0).rounded_binary(FDiv, &x, self.rounding?)?.value)
            }
            Kind::Whole(rounding) => Some(x.round(rounding)),
            Kind::Absolute => Some(x.abs()),
            Kind::SquareRoot if x.is_negative() => None,
            Kind::SquareRoot if self.rounding.is_none_or(|rounding| rounding == Rounding::NearestEven) => {
                self.finished(number(x.to_f64().sqrt()))
            }
            _ => None,
        }
    }
}
