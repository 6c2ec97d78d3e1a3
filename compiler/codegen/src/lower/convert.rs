//! Conversions between integers and floats of every size.

use flint_ir::{self as ir, BinaryOp, CastOp, FloatKind, FloatPredicate, Int};

use super::float::is_small;
use super::{Lowering, Parts, Scalar, one};
use crate::error::Result;
use crate::facts::Helpers;
use crate::lir::{Cond, Op, Ty, Value, X87};

/// The letters by which the run-time library names a type.
pub fn mode(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Int(0..=32) => "si",
        Scalar::Int(33..=64) => "di",
        Scalar::Int(_) => "ti",
        Scalar::Float(FloatKind::Half) => "hf",
        Scalar::Float(FloatKind::BFloat) => "bf",
        Scalar::Float(FloatKind::Float) => "sf",
        Scalar::Float(FloatKind::Double) => "df",
        Scalar::Float(FloatKind::X86Fp80) => "xf",
        Scalar::Float(_) => "tf",
    }
}

/// The letter by which the embedded run-time ABI names `float` or `double`.
fn eabi_letter(kind: FloatKind) -> char {
    if kind == FloatKind::Float { 'f' } else { 'd' }
}

impl Lowering<'_> {
    pub(super) fn has_embedded_helpers(&self) -> bool {
        matches!(self.facts.arithmetic.helpers, Helpers::Embedded(_))
    }

    pub(super) fn cast(&mut self, op: CastOp, operand: ir::Value, ty: ir::Type, flags: ir::Flags) -> Result<Parts> {
        let (from, to, value) = (self.shape(self.type_of(operand))?, self.shape(ty)?, self.parts(operand)?);
        let signed = matches!(op, CastOp::SExt | CastOp::SiToFp | CastOp::FpToSi)
            || op == CastOp::UiToFp && flags.contains(ir::Flags::NNEG);
        if let Some(packed) = self.cast_mask(op, operand, from, to) {
            return Ok(packed);
        }
        if op == CastOp::BitCast {
            return Ok(self.bitcast(from, to, &value));
        }
        if let Some(packed) = from.lane.zip(to.lane).and_then(|lanes| self.packed_cast(lanes, signed, from.len, &value))
        {
            return Ok(packed);
        }
        self.map_lanes(&[(from, &value)], to.element, |this, lanes| {
            this.convert(from.element, to.element, signed, lanes[0])
        })
    }

    pub(super) fn convert(&mut self, from: Scalar, to: Scalar, signed: bool, value: &[Value]) -> Result<Parts> {
        match (from, to) {
            (Scalar::Int(from), Scalar::Int(to)) => Ok(self.int_cast(value, from, to, signed)),
            (Scalar::Float(from), Scalar::Float(to)) => self.float_resize(from, to, value),
            (Scalar::Int(bits), Scalar::Float(kind)) => self.int_to_float(bits, signed, kind, value),
            (Scalar::Float(kind), Scalar::Int(bits)) => self.float_to_int(kind, bits, signed, value),
        }
    }

    pub(super) fn float_resize(&mut self, from: FloatKind, to: FloatKind, value: &[Value]) -> Result<Parts> {
        use FloatKind::{BFloat, Double, Float, Half, X86Fp80};
        self.require_arithmetic(from).and(self.require_arithmetic(to))?;
        let (source, result) = (Scalar::Float(from), Scalar::Float(to));
        let is_eabi = self.has_embedded_helpers();
        match (from, to) {
            _ if from == to => Ok(Parts::from_slice(value)),
            (Float, Double) => Ok(one(self.b.unary(Op::FloatResize, Ty::F64, value[0]))),
            (Double, Float) => Ok(one(self.b.unary(Op::FloatResize, Ty::F32, value[0]))),
            (Float | Double, X86Fp80) | (X86Fp80, Float | Double) => {
                self.x87_push(source, value);
                Ok(self.x87_pop(result))
            }
            (BFloat, Float) => {
                let bits = self.b.shl_imm(value[0], 16);
                Ok(one(self.b.unary(Op::Bitcast, Ty::F32, bits)))
            }
            (_, BFloat) if from != Half => self.round_to_bfloat(from, value),
            (Half, Float) if self.facts.arithmetic.converts_halves => {
                Ok(one(self.b.unary(Op::FromHalf, Ty::F32, value[0])))
            }
            (Float | Double, Half) if self.facts.arithmetic.converts_halves => {
                Ok(one(self.b.unary(Op::ToHalf, Ty::I32, value[0])))
            }
            (Half, Float) if is_eabi => {
                let bits = self.fill(value, 16, false);
                self.library_call("__gnu_h2f_ieee", &[(Scalar::I32, &bits)], Some(result))
            }
            (Float | Double, Half) if is_eabi => {
                self.library_call(&format!("__gnu_{}2h_ieee", eabi_letter(from)), &[(source, value)], Some(Scalar::I32))
            }
            _ if is_small(from) && to != Float => {
                let single = self.float_resize(from, Float, value)?;
                self.float_resize(Float, to, &single)
            }
            _ => {
                let verb = if from.bits() < to.bits() { "extend" } else { "trunc" };
                self.library_call(
                    &format!("__{verb}{}{}2", mode(source), mode(result)),
                    &[(source, value)],
                    Some(result),
                )
            }
        }
    }

    fn int_to_float(&mut self, bits: u32, signed: bool, kind: FloatKind, value: &[Value]) -> Result<Parts> {
        self.require_arithmetic(kind)?;
        let (word, result) = (self.word.bits(), Scalar::Float(kind));
        if is_small(kind) {
            // Whatever `float` would round overflows a `half` anyway. A `bfloat` reaches further, so nothing may round before it.
            let exact = if kind == FloatKind::Half { FloatKind::Float } else { FloatKind::Double };
            let wide = if kind == FloatKind::BFloat && bits > exact.precision() {
                self.wide_int_to_float(bits, signed, exact, value, 32)?
            } else {
                self.int_to_float(bits, signed, exact, value)?
            };
            return self.float_resize(exact, kind, &wide);
        }
        if bits > 2 * word {
            return self.wide_int_to_float(bits, signed, kind, value, 2 * word);
        }
        // With a bit to spare, an unsigned number is also a signed one.
        let needed = bits + u32::from(!signed);
        let size = self.container(if needed <= word { needed } else { bits });
        let (value, signed) = (self.int_cast(value, bits, size, signed), signed || bits < size);
        match (result.native(), &value[..]) {
            (Some(ty), &[x]) if signed => Ok(one(self.b.unary(Op::SignedToFloat, ty, x))),
            (Some(ty), &[x]) if self.facts.arithmetic.converts_unsigned => {
                Ok(one(self.b.unary(Op::UnsignedToFloat, ty, x)))
            }
            (Some(Ty::F64), &[x]) if word == 32 => {
                // A double holds any word exactly, so one that was taken as negative can be put right afterwards.
                let (converted, large) =
                    (self.b.unary(Op::SignedToFloat, Ty::F64, x), self.b.compare_imm(Cond::Slt, x, 0));
                let wrap = self.float_of(kind, 2f64.powi(32))[0];
                let raised = self.b.binary(Op::FAdd, converted, wrap);
                Ok(one(self.b.select(large, raised, converted)))
            }
            (Some(ty), &[x]) => {
                // Halve a number with its top bit set, keeping the lowest bit for the rounding, and double the result.
                let (half, odd, large) =
                    (self.b.lshr_imm(x, 1), self.b.and_imm(x, 1), self.b.compare_imm(Cond::Slt, x, 0));
                let halved = self.b.or(half, odd);
                let source = self.b.select(large, halved, x);
                let converted = self.b.unary(Op::SignedToFloat, ty, source);
                let doubled = self.b.binary(Op::FAdd, converted, converted);
                Ok(one(self.b.select(large, doubled, converted)))
            }
            (None, &[x]) if kind == FloatKind::X86Fp80 => {
                self.x87_push(Scalar::Int(size), &value);
                let converted = self.x87_pop(result);
                if signed {
                    return Ok(converted);
                }
                // The format holds any word exactly, so one that was taken as negative can be put right afterwards.
                let (large, wrap) = (self.b.compare_imm(Cond::Slt, x, 0), self.float_of(kind, 2f64.powi(word as i32)));
                let raised = self.float_binary(BinaryOp::FAdd, kind, &converted, &wrap)?;
                Ok(self.select(large, &raised, &converted))
            }
            (native, _) => {
                let source = Scalar::Int(size);
                let name = match native {
                    Some(_) if self.has_embedded_helpers() => {
                        format!("__aeabi_{}l2{}", if signed { "" } else { "u" }, eabi_letter(kind))
                    }
                    _ => format!("__float{}{}{}", if signed { "" } else { "un" }, mode(source), mode(result)),
                };
                self.library_call(&name, &[(source, &value)], Some(result))
            }
        }
    }

    /// Converts the top `kept` bits, with the lowest bit standing for all that were dropped, and scales the result.
    fn wide_int_to_float(
        &mut self,
        bits: u32,
        signed: bool,
        kind: FloatKind,
        value: &[Value],
        kept: u32,
    ) -> Result<Parts> {
        let (magnitude, negative) =
            if signed { self.magnitude(bits, value) } else { (Parts::from_slice(value), self.b.zero(Ty::I32)) };
        let zeros = self.count_zeros(Op::LeadingZeros, bits, &magnitude, true);
        let (zeros, room) = (self.b.resize(zeros[0], Ty::I32), self.b.int(Ty::I32, (bits - kept).into()));
        let (excess, none) = (self.b.sub(room, zeros), self.b.zero(Ty::I32));
        let dropped = self.int_pick(Cond::Sgt, 32, &[excess], &[none])[0];
        let mut top = self.shift(BinaryOp::LShr, bits, &magnitude, dropped);
        let back = self.shift(BinaryOp::Shl, bits, &top, dropped);
        let inexact = self.int_compare(Cond::Ne, bits, &back, &magnitude);
        let sticky = self.b.resize(inexact, self.word);
        top[0] = self.b.or(top[0], sticky);
        let top = self.int_cast(&top, bits, kept, false);
        let converted = self.int_to_float(kept, false, kind, &top)?;
        let scaled = self.float_scale(kind, &converted, dropped)?;
        let negated = self.change_sign(Scalar::Float(kind).into(), &scaled, BinaryOp::Xor)?;
        Ok(self.select(negative, &negated, &scaled))
    }

    fn float_to_int(&mut self, kind: FloatKind, bits: u32, signed: bool, value: &[Value]) -> Result<Parts> {
        self.require_arithmetic(kind)?;
        let (word, source) = (self.word.bits(), Scalar::Float(kind));
        if is_small(kind) {
            let single = self.float_resize(kind, FloatKind::Float, value)?;
            return self.float_to_int(FloatKind::Float, bits, signed, &single);
        }
        if bits > 2 * word {
            return Ok(self.float_to_wide_int(kind, bits, value));
        }
        let needed = bits + u32::from(!signed);
        let size = self.container(if needed <= word { needed } else { bits });
        let (signed, ty) = (signed || bits < size, Ty::int(size));
        let result = match source.native() {
            Some(_) if size <= word && signed => one(self.b.unary(Op::FloatToSigned, ty, value[0])),
            Some(_) if size <= word && self.facts.arithmetic.converts_unsigned => {
                one(self.b.unary(Op::FloatToUnsigned, ty, value[0]))
            }
            Some(float) if size <= word && self.requests.is_strict => {
                // One conversion and an exact subtraction, since anything more could raise an exception of its own.
                let (limit, zero) = (self.float_of(kind, 2f64.powi(word as i32 - 1))[0], self.b.zero(float));
                let is_large = self.float_compare(FloatPredicate::Oge, kind, value, &[limit])?;
                let excess = self.b.select(is_large, limit, zero);
                let reduced = self.b.binary(Op::FSub, value[0], excess);
                let (low, top) = (self.b.unary(Op::FloatToSigned, ty, reduced), self.b.resize(is_large, ty));
                let top = self.b.shl_imm(top, (word - 1).into());
                one(self.b.xor(low, top))
            }
            Some(_) if size <= word => {
                // A signed conversion that overflows gives just the top bit, which then selects the second attempt.
                let limit = self.float_of(kind, 2f64.powi(word as i32 - 1))[0];
                let reduced = self.b.binary(Op::FSub, value[0], limit);
                let [direct, offset] = [value[0], reduced].map(|float| self.b.unary(Op::FloatToSigned, ty, float));
                let overflowed = self.b.ashr_imm(direct, (word - 1).into());
                let low = self.b.and(offset, overflowed);
                one(self.b.or(direct, low))
            }
            None if kind == FloatKind::X86Fp80 && size <= word && signed => self.x87_truncate(size, value),
            None if kind == FloatKind::X86Fp80 && size <= word => {
                let (limit, zero) = (self.float_of(kind, 2f64.powi(word as i32 - 1)), self.float_of(kind, 0.0));
                let is_large = self.float_compare(FloatPredicate::Oge, kind, value, &limit)?;
                let excess = self.select(is_large, &limit, &zero);
                let reduced = self.float_binary(BinaryOp::FSub, kind, value, &excess)?;
                let (low, top) = (self.x87_truncate(size, &reduced)[0], self.b.resize(is_large, ty));
                let top = self.b.shl_imm(top, (word - 1).into());
                one(self.b.xor(low, top))
            }
            native => {
                let name = match native {
                    Some(_) if self.has_embedded_helpers() => {
                        format!("__aeabi_{}2{}lz", eabi_letter(kind), if signed { "" } else { "u" })
                    }
                    _ => format!("__fix{}{}{}", if signed { "" } else { "uns" }, mode(source), mode(Scalar::Int(size))),
                };
                self.library_call(&name, &[(source, value)], Some(Scalar::Int(size)))?
            }
        };
        Ok(self.int_cast(&result, size, bits, false))
    }

    /// The x87 rounds as its control word says, so that is set to truncate for the duration.
    fn x87_truncate(&mut self, bits: u32, value: &[Value]) -> Parts {
        const TOWARD_ZERO: i64 = 0xc00;
        let scratch = self.scratch();
        let [saved, changed] = [16, 20].map(|offset| self.b.add_imm(scratch, offset));
        self.x87(X87::SaveControl, &[saved]);
        let control = self.b.load(Ty::I16, saved, 0);
        let control = self.b.or_imm(control, TOWARD_ZERO);
        self.b.store(Ty::I16, changed, 0, control);
        self.x87_push(Scalar::Float(FloatKind::X86Fp80), value);
        self.x87(X87::LoadControl, &[changed]);
        let result = self.x87_pop(Scalar::Int(bits));
        self.x87(X87::LoadControl, &[saved]);
        result
    }

    /// Takes the float apart, and shifts its significand into place.
    fn float_to_wide_int(&mut self, kind: FloatKind, bits: u32, value: &[Value]) -> Parts {
        let (size, fraction) = (kind.bits(), kind.precision() - 1);
        let (exponent_start, wide) = (fraction + u32::from(kind == FloatKind::X86Fp80), bits.max(size));
        let bias = (1i64 << (size - exponent_start - 2)) - 1;
        let raw = self.bits_of(Scalar::Float(kind).into(), value);
        let field = self.shift_imm(BinaryOp::LShr, size, &raw, exponent_start);
        let exponent = self.b.extend(field[0], size - exponent_start - 1, false, Ty::I32);
        let low = self.int_cast(&raw, size, fraction, false);
        let (low, leading) =
            (self.int_cast(&low, fraction, wide, false), self.int_constant(&Int::one(wide).shl(fraction)));
        let significand = self.int_binary(BinaryOp::Or, wide, &low, &leading);
        let up = self.b.sub_imm(exponent, bias + i64::from(fraction));
        let down = self.b.negate(up);
        let (raised, lowered) =
            (self.shift(BinaryOp::Shl, wide, &significand, up), self.shift(BinaryOp::LShr, wide, &significand, down));
        let (is_large, is_tiny) = (self.b.compare_imm(Cond::Sge, up, 0), self.b.compare_imm(Cond::Slt, exponent, bias));
        let (shifted, zero) = (self.select(is_large, &raised, &lowered), self.int_of(wide, 0));
        let (magnitude, negative) =
            (self.select(is_tiny, &zero, &shifted), self.int_compare_imm(Cond::Slt, size, &raw, 0));
        let result = self.negate_if(negative, wide, &magnitude);
        self.int_cast(&result, wide, bits, false)
    }

    pub(super) fn float_to_int_saturating(
        &mut self,
        kind: FloatKind,
        bits: u32,
        signed: bool,
        value: &[Value],
    ) -> Result<Parts> {
        let mut result = self.float_to_int(kind, bits, signed, value)?;
        let past_end = ir::Float::from_f64(kind, 1.0).scale((bits - u32::from(signed)) as i32);
        let start = if signed { past_end.neg() } else { ir::Float::from_f64(kind, 0.0) };
        let (lowest, highest) = if signed {
            (Int::signed_min(bits), Int::signed_max(bits))
        } else {
            (Int::zero(bits), Int::all_ones(bits))
        };
        let cases = [
            (FloatPredicate::Ole, start, lowest),
            (FloatPredicate::Oge, past_end, highest),
            (FloatPredicate::Uno, start, Int::zero(bits)),
        ];
        for (predicate, bound, answer) in cases {
            let (bound, answer) = (self.float_constant(bound), self.int_constant(&answer));
            let applies = self.float_compare(predicate, kind, value, &bound)?;
            result = self.select(applies, &answer, &result);
        }
        Ok(result)
    }
}
