//! Floating-point operations on one lane: fast-math flags, the freedom of NaNs, and denormal modes.

use flint_ir::eval::{self, Fault, Scalar};
use flint_ir::{BinaryOp, CastOp, Flags, Float, FloatKind, FloatPredicate, Int, Intrinsic, Type, TypeKind};
use smallvec::SmallVec;

use super::arithmetic::{outcome, over_members};
use super::{FEW_FREE_BITS, Machine};
use crate::stop::{Doubt, Step, unmodelled};
use crate::value::{Bits, Lane, as_float};

/// Masks of `llvm.is.fpclass`.
const NAN: u32 = 0x3;
const QUIET_NAN: u32 = 0x2;
const INFINITE: u32 = 0x204;
const ZERO: u32 = 0x60;
const EVERY_CLASS: u32 = 0x3ff;

const REWRITES: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

/// What an operation that touches only the sign bit does to it.
pub(super) enum Sign<'s> {
    Flipped,
    Cleared,
    CopiedFrom(&'s Lane),
}

/// What becomes of a denormal number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Denormals {
    Kept,
    SignedZero,
    PositiveZero,
}

impl Denormals {
    fn apply(self, value: Float) -> Float {
        if self == Denormals::Kept || !value.is_denormal() {
            return value;
        }
        let zero = Float::from_bits(value.kind(), 0);
        if self == Denormals::SignedZero && value.is_negative() { zero.neg() } else { zero }
    }
}

/// Whether an operation must treat a denormal as the mode says, or may be folded as if it did not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flushing {
    Mandatory,
    Optional,
}

fn sign_bit(kind: FloatKind) -> Int {
    Bits::of_float(Float::from_bits(kind, 0).neg()).value
}

/// The classes that the members of `bits` might be in.
pub(super) fn possible_classes(bits: &Bits, kind: FloatKind) -> u32 {
    if bits.free_count() <= FEW_FREE_BITS {
        return (0..1 << bits.free_count())
            .fold(0, |classes, index| classes | as_float(kind, &bits.member(index)).class());
    }
    // Setting more bits of a NaN leaves it one.
    match as_float(kind, &bits.value).class() {
        QUIET_NAN => QUIET_NAN,
        class if class & NAN != 0 => NAN,
        _ => EVERY_CLASS,
    }
}

impl Machine<'_, '_> {
    fn kind_of(&mut self, ty: Type) -> Option<FloatKind> {
        let kind = self.ctx.float_kind(self.ctx.scalar_type(ty))?;
        if kind == FloatKind::PpcFp128 {
            self.doubt(Doubt::Other("ppc_fp128"));
        }
        Some(kind)
    }

    /// The modes for results and for operands.
    fn denormal_modes(&mut self, kind: FloatKind) -> (Denormals, Denormals) {
        let attribute = |key| self.ctx.attr_string(self.function_attrs, key);
        let narrow = if kind == FloatKind::Float { attribute("denormal-fp-math-f32") } else { None };
        let Some(text) = narrow.or_else(|| attribute("denormal-fp-math")) else {
            return (Denormals::Kept, Denormals::Kept);
        };
        self.notes.is_partial = true;
        let mut words = text.split(|&byte| byte == b',');
        let results = words.next().unwrap_or_default();
        let operands = words.next().unwrap_or(results);
        let mode = |word: &[u8], is_for_results: bool| match word {
            b"preserve-sign" => Denormals::SignedZero,
            b"positive-zero" => Denormals::PositiveZero,
            b"dynamic" => {
                let all = [Denormals::Kept, Denormals::SignedZero, Denormals::PositiveZero];
                all[self.world.rng(("denormals", is_for_results)).usize(..all.len())]
            }
            _ => Denormals::Kept,
        };
        (mode(results, true), mode(operands, false))
    }

    /// Holds an operand or a result to `nnan` and `ninf`, and frees the sign of a zero under `nsz`.
    fn under_flags(&mut self, lane: &Lane, kind: FloatKind, flags: Flags, is_result: bool) -> Step<Lane> {
        if !flags.intersects(Flags::NNAN | Flags::NINF | Flags::NSZ) {
            return Ok(lane.clone());
        }
        let Some(bits) = self.number(lane)? else { return Ok(Lane::Poison) };
        let classes = possible_classes(&bits, kind);
        if flags.contains(Flags::NNAN) && classes & NAN != 0 || flags.contains(Flags::NINF) && classes & INFINITE != 0 {
            return Ok(Lane::Poison);
        }
        if flags.contains(Flags::NSZ) && classes & ZERO != 0 {
            if self.is_source() {
                return Ok(Lane::Bits(bits.loosened(&sign_bit(kind))));
            }
            if is_result && self.choose(2) == 1 {
                return Ok(Lane::int(bits.value.xor(&sign_bit(kind))));
            }
        }
        Ok(Lane::Bits(bits))
    }

    /// Applies the flags of a `select`, `phi` or call to its result.
    pub(super) fn apply_fast_math(&mut self, lanes: &mut [Lane], ty: Type, flags: Flags) -> Step<()> {
        if !flags.intersects(Flags::FAST) {
            return Ok(());
        }
        for (lane, scalar) in lanes.iter_mut().zip(self.shapes.scalars(ty)?) {
            if let Some(kind) = self.kind_of(scalar) {
                *lane = self.under_flags(lane, kind, flags, true)?;
            }
        }
        Ok(())
    }

    /// Applies `compute` to one lane of each operand, with all that the LangRef says of every floating-point operation.
    fn float_operation(
        &mut self,
        flags: Flags,
        flushing: Flushing,
        operands: &[(&Lane, Type)],
        result: Type,
        compute: impl Fn(&[Scalar]) -> Result<Scalar, Fault>,
    ) -> Step<Lane> {
        self.spend(2)?;
        if flags.intersects(REWRITES) && self.ctx.is_float(self.ctx.scalar_type(result)) {
            self.doubt(Doubt::Approximate);
        }
        let mut numbers = SmallVec::<[Bits; 3]>::new();
        let mut formats = SmallVec::<[Option<(FloatKind, Denormals)>; 3]>::new();
        for &(lane, ty) in operands {
            let kind = self.kind_of(ty);
            let lane = match kind {
                Some(kind) => self.under_flags(lane, kind, flags, false)?,
                None => lane.clone(),
            };
            let Some(mut bits) = self.number(&lane)? else { return Ok(Lane::Poison) };
            // No arithmetic result depends on which quiet NaN it was given, since a NaN result is free anyway.
            if let Some(kind) = kind
                && possible_classes(&bits, kind) == QUIET_NAN
            {
                bits = Bits::known(bits.value);
            }
            numbers.push(bits);
            formats.push(kind.map(|kind| (kind, self.denormal_modes(kind).1)));
        }
        let result_kind = self.kind_of(result);
        let result_mode = result_kind.map_or(Denormals::Kept, |kind| self.denormal_modes(kind).0);
        let (is_source, width) = (self.is_source(), self.shapes.width(result));
        let mut made_nan = false;
        let covered = over_members(&numbers, |members| {
            let mut scalars = SmallVec::<[Scalar; 3]>::new();
            let (mut flushed, mut signalling) = (false, false);
            for (member, format) in members.iter().zip(&formats) {
                scalars.push(match *format {
                    None => Scalar::Int(member.clone()),
                    Some((kind, mode)) => {
                        let value = as_float(kind, member);
                        flushed |= mode.apply(value) != value;
                        signalling |= value.is_signaling();
                        Scalar::Float(mode.apply(value))
                    }
                });
            }
            let value = match compute(&scalars)? {
                Scalar::Int(value) => return Ok(Bits::known(value)),
                Scalar::Float(value) => value,
            };
            flushed |= result_mode.apply(value) != value;
            made_nan |= value.is_nan();
            Ok(match () {
                _ if !is_source && value.is_nan() => Bits::of_float(Float::nan(value.kind())),
                _ if !is_source => Bits::of_float(result_mode.apply(value)),
                // A signalling NaN may be passed on, made quiet, or taken for a quiet one.
                _ if signalling || flushed && flushing == Flushing::Optional => Bits::any(width, false),
                _ if value.is_nan() => any_quiet_nan(value.kind()),
                _ => Bits::of_float(result_mode.apply(value)),
            })
        });
        self.notes.is_partial |= made_nan;
        let lane = match covered {
            Some(covered) => outcome(covered)?,
            None if result_kind.is_none() && width > 1 => Lane::Poison,
            None => Lane::Bits(Bits::any(width, numbers.iter().any(Bits::is_undef))),
        };
        match result_kind {
            Some(kind) => self.under_flags(&lane, kind, flags, true),
            None => Ok(lane),
        }
    }

    pub(super) fn float_binary(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        ty: Type,
        left: &Lane,
        right: &Lane,
    ) -> Step<Lane> {
        self.float_operation(flags, Flushing::Optional, &[(left, ty), (right, ty)], ty, |scalars| {
            Ok(Scalar::Float(eval::float_binary(op, float_of(&scalars[0]), float_of(&scalars[1]))))
        })
    }

    pub(super) fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        flags: Flags,
        ty: Type,
        left: &Lane,
        right: &Lane,
    ) -> Step<Lane> {
        self.float_operation(flags, Flushing::Mandatory, &[(left, ty), (right, ty)], Type::I1, |scalars| {
            let order = float_of(&scalars[0]).compare(float_of(&scalars[1]));
            Ok(Scalar::Int(Int::from_bool(predicate.holds_for(order))))
        })
    }

    pub(super) fn float_cast(&mut self, op: CastOp, flags: Flags, lane: &Lane, from: Type, to: Type) -> Step<Lane> {
        self.shapes.parts(to)?;
        if flags.contains(Flags::NNEG) && matches!(lane, Lane::Bits(bits) if bits.greatest().is_negative()) {
            return Ok(Lane::Poison);
        }
        let to_kind = self.ctx.type_kind(self.ctx.scalar_type(to));
        self.float_operation(flags, Flushing::Optional, &[(lane, from)], to, |scalars| {
            eval::cast(op, flags, &scalars[0], to_kind).expect("both types are numbers")
        })
    }

    /// `fneg`, `fabs` and `copysign`, which keep every other bit, even of a NaN.
    pub(super) fn float_sign(&mut self, sign: Sign<'_>, flags: Flags, ty: Type, lane: &Lane) -> Step<Lane> {
        let kind = self.kind_of(ty).expect("the verifier checked the type");
        let lane = self.under_flags(lane, kind, flags, false)?;
        let sign_mask = Lane::int(sign_bit(kind));
        let magnitude = self.int_binary(BinaryOp::And, Flags::empty(), &lane, &Lane::int(sign_bit(kind).not()))?;
        let result = match sign {
            Sign::Flipped => self.int_binary(BinaryOp::Xor, Flags::empty(), &lane, &sign_mask)?,
            Sign::Cleared => magnitude,
            Sign::CopiedFrom(other) => {
                let other = self.under_flags(other, kind, flags, false)?;
                let sign = self.int_binary(BinaryOp::And, Flags::empty(), &other, &sign_mask)?;
                self.int_binary(BinaryOp::Or, Flags::empty(), &magnitude, &sign)?
            }
        };
        self.under_flags(&result, kind, flags, true)
    }

    pub(super) fn float_class(&mut self, lane: &Lane, ty: Type, mask: u32) -> Step<Lane> {
        let kind = self.kind_of(ty).expect("the verifier checked the type");
        let Some(bits) = self.number(lane)? else { return Ok(Lane::Poison) };
        let classes = possible_classes(&bits, kind);
        if classes & mask != 0 && classes & !mask != 0 {
            return Ok(Lane::Bits(Bits::any(1, bits.is_undef())));
        }
        Ok(Lane::bool(classes & mask != 0))
    }

    /// One lane of an intrinsic that computes with floating-point numbers.
    pub(super) fn float_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        operands: &[(&Lane, Type)],
        result: Type,
    ) -> Step<Lane> {
        use Intrinsic::*;
        let (first, ty) = operands[0];
        match intrinsic {
            Fabs => return self.float_sign(Sign::Cleared, flags, ty, first),
            CopySign => return self.float_sign(Sign::CopiedFrom(operands[1].0), flags, ty, first),
            ArithmeticFence => return Ok(first.clone()),
            FMulAdd if self.choose(2) == 1 => {
                let product = self.float_binary(BinaryOp::FMul, flags, ty, first, operands[1].0)?;
                return self.float_binary(BinaryOp::FAdd, flags, ty, &product, operands[2].0);
            }
            Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2
            | Log10 | Pow | Powi => self.doubt(Doubt::Approximate),
            _ => {}
        }
        let result_kind = self.ctx.type_kind(self.ctx.scalar_type(result));
        let is_modelled = std::cell::Cell::new(true);
        let flushing = if intrinsic == Canonicalize { Flushing::Mandatory } else { Flushing::Optional };
        let lane = self.float_operation(flags, flushing, operands, result, |scalars| {
            let computed = compute_intrinsic(intrinsic, scalars, result_kind);
            is_modelled.set(computed.is_some());
            computed.unwrap_or(Err(Fault::Poison))
        })?;
        if !is_modelled.get() {
            return unmodelled(format!("llvm.{} on this type", intrinsic.name()));
        }
        // These two have never agreed on which of two zeros is the lesser.
        if let (MinNum | MaxNum, true, Lane::Bits(bits), Some(kind)) =
            (intrinsic, self.is_source(), &lane, self.kind_of(ty))
        {
            let may_be_zero =
                |lane: &Lane| matches!(lane, Lane::Bits(bits) if possible_classes(bits, kind) & ZERO != 0);
            if may_be_zero(first) && may_be_zero(operands[1].0) && first != operands[1].0 {
                return Ok(Lane::Bits(bits.loosened(&sign_bit(kind))));
            }
        }
        Ok(lane)
    }

    /// The two results of `llvm.frexp`.
    pub(super) fn split_exponent(&mut self, flags: Flags, lane: &Lane, ty: Type, exponent: Type) -> Step<(Lane, Lane)> {
        let width = self.shapes.width(exponent);
        let fraction = self.float_operation(flags, Flushing::Optional, &[(lane, ty)], ty, |scalars| {
            Ok(Scalar::Float(float_of(&scalars[0]).split_exponent().0))
        })?;
        let kind = self.kind_of(ty).expect("the verifier checked the type");
        let power = match self.number(lane)? {
            None => Lane::Poison,
            Some(bits) if bits.free.is_some() || possible_classes(&bits, kind) & (NAN | INFINITE) != 0 => {
                if self.is_source() { Lane::undef(width) } else { Lane::int(Int::zero(width)) }
            }
            Some(bits) => Lane::int(Int::from_i64(width, as_float(kind, &bits.value).split_exponent().1.into())),
        };
        Ok((fraction, power))
    }
}

fn float_of(scalar: &Scalar) -> &Float {
    match scalar {
        Scalar::Float(value) => value,
        Scalar::Int(_) => unreachable!("the verifier checked the type"),
    }
}

fn compute_intrinsic(intrinsic: Intrinsic, scalars: &[Scalar], result: &TypeKind) -> Option<Result<Scalar, Fault>> {
    match (intrinsic, scalars, result) {
        (Intrinsic::ConvertFromFp16, [Scalar::Int(bits)], &TypeKind::Float(kind)) => {
            Some(Ok(Scalar::Float(as_float(FloatKind::Half, bits).convert(kind))))
        }
        _ => eval::intrinsic(intrinsic, scalars, result),
    }
}

fn any_quiet_nan(kind: FloatKind) -> Bits {
    let nan = Bits::of_float(Float::nan(kind)).value;
    Bits::with_free(nan.clone(), nan.not(), false)
}
