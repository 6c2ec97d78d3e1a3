//! Division and remainder: by multiplication, by the processor, by the run-time library, or bit by bit.

use flint_ir::BinaryOp;

use super::{Lowering, Parts, Scalar, one};
use crate::error::Result;
use crate::lir::{Cond, Op, Ty, Value};

impl Lowering<'_> {
    pub(super) fn divide(&mut self, op: BinaryOp, exact: bool, bits: u32, a: &[Value], b: &[Value]) -> Result<Parts> {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let remainder = matches!(op, BinaryOp::URem | BinaryOp::SRem);
        let (a, b, full) = (self.fill(a, bits, signed), self.fill(b, bits, signed), self.container(bits));
        let result = match (&a[..], &b[..]) {
            (&[x], &[y]) if self.target.optimise && self.b.constant(y).is_some_and(|divisor| divisor != 0) => {
                one(self.divide_by_constant(signed, remainder, exact, x, y))
            }
            (&[x], &[y]) if self.facts.arithmetic.divides => {
                let op = [[Op::UDiv, Op::URem], [Op::SDiv, Op::SRem]][usize::from(signed)][usize::from(remainder)];
                one(self.b.binary(op, x, y))
            }
            _ if a.len() <= 2 => self.divide_by_call(signed, remainder, full, &a, &b)?,
            _ if signed => {
                let ((a, a_negative), (b, b_negative)) = (self.magnitude(full, &a), self.magnitude(full, &b));
                let result = self.divide_by_loop(remainder, full, &a, &b);
                let negative = if remainder { a_negative } else { self.b.xor(a_negative, b_negative) };
                self.negate_if(negative, full, &result)
            }
            _ => self.divide_by_loop(remainder, full, &a, &b),
        };
        Ok(self.int_cast(&result, full, bits, false))
    }

    fn divide_by_call(&mut self, signed: bool, remainder: bool, bits: u32, a: &[Value], b: &[Value]) -> Result<Parts> {
        let (int, unsigned) = (Scalar::Int(bits), if signed { "" } else { "u" });
        let args = [(int, a), (int, b)];
        if !self.has_embedded_helpers() {
            let name = format!("__{unsigned}{}{}3", if remainder { "mod" } else { "div" }, super::convert::mode(int));
            return self.library_call(&name, &args, Some(int));
        }
        if bits == 32 && !remainder {
            return self.library_call(&format!("__aeabi_{unsigned}idiv"), &args, Some(int));
        }
        let name = format!("__aeabi_{unsigned}{}divmod", if bits == 32 { 'i' } else { 'l' });
        let both = self.library_call(&name, &args, Some(Scalar::Int(2 * bits)))?;
        Ok(Parts::from_slice(&both[usize::from(remainder) * a.len()..][..a.len()]))
    }

    /// Long division. The quotient's bits enter the dividend from below as the dividend's leave it from above.
    fn divide_by_loop(&mut self, remainder: bool, bits: u32, a: &[Value], b: &[Value]) -> Parts {
        let (header, again, done) = (self.b.block(), self.b.block(), self.b.block());
        let (zero, steps) = (self.int_of(bits, 0), self.b.int(Ty::I32, bits.into()));
        self.b.jump(header, &[a, &zero, &[steps]].concat());
        self.b.switch_to(header);
        let state: Parts = (0..2 * a.len()).map(|_| self.b.param(header, self.word)).collect();
        let steps = self.b.param(header, Ty::I32);

        let overflows = self.b.compare_imm(Cond::Slt, state[state.len() - 1], 0);
        let shifted = self.shift_imm(BinaryOp::Shl, 2 * bits, &state, 1);
        let (mut quotient, rest) = (Parts::from_slice(&shifted[..a.len()]), &shifted[a.len()..]);
        let reaches = self.int_compare(Cond::Uge, bits, rest, b);
        let fits = self.b.or(overflows, reaches);
        let reduced = self.int_binary(BinaryOp::Sub, bits, rest, b);
        let (rest, digit) = (self.select(fits, &reduced, rest), self.b.resize(fits, self.word));
        quotient[0] = self.b.or(quotient[0], digit);
        let steps = self.b.sub_imm(steps, 1);
        let more = self.b.compare_imm(Cond::Ne, steps, 0);
        self.b.branch(more, again, done);
        self.b.switch_to(again);
        self.b.jump(header, &[&quotient[..], &rest, &[steps]].concat());
        self.b.switch_to(done);
        if remainder { rest } else { quotient }
    }

    fn divide_by_constant(&mut self, signed: bool, remainder: bool, exact: bool, x: Value, y: Value) -> Value {
        let (ty, divisor) = (self.b.ty(x), self.b.constant(y).expect("the divisor is a constant"));
        let signed = signed && !(divisor > 0 && self.b.width(x) < ty.bits());
        if remainder && !signed && ty.unsigned(divisor).is_power_of_two() {
            return self.b.and_imm(x, divisor.wrapping_sub(1));
        }
        let quotient = if exact {
            self.exact_quotient(signed, x, if signed { divisor } else { ty.unsigned(divisor) as i64 })
        } else if signed {
            let quotient = self.signed_quotient(x, divisor.unsigned_abs());
            if divisor < 0 { self.b.negate(quotient) } else { quotient }
        } else {
            self.unsigned_quotient(x, ty.unsigned(divisor))
        };
        if !remainder {
            return quotient;
        }
        let product = self.b.mul(quotient, y);
        self.b.sub(x, product)
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse modulo 2^64.
    fn exact_quotient(&mut self, signed: bool, x: Value, divisor: i64) -> Value {
        let twos = divisor.trailing_zeros();
        let odd = if signed { divisor >> twos } else { (divisor as u64 >> twos) as i64 };
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.b.binary_imm(if signed { Op::AShr } else { Op::LShr }, x, twos.into());
        self.b.mul_imm(shifted, inverse)
    }

    /// The upper half of a product, shifted further right.
    fn multiply_high(&mut self, signed: bool, x: Value, factor: i64, shift: u32) -> Value {
        let (ty, right) = (self.b.ty(x), if signed { Op::AShr } else { Op::LShr });
        if ty == self.word {
            let high = self.b.binary_imm(if signed { Op::MulHighSigned } else { Op::MulHighUnsigned }, x, factor);
            return self.b.binary_imm(right, high, shift.into());
        }
        let wide = self.b.extend(x, 32, signed, Ty::I64);
        let product = self.b.mul_imm(wide, if signed { ty.wrap(factor) } else { ty.unsigned(factor) as i64 });
        let high = self.b.binary_imm(right, product, (32 + shift).into());
        self.b.resize(high, ty)
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let bits = self.b.ty(x).bits();
        if divisor.is_power_of_two() {
            return self.b.lshr_imm(x, divisor.trailing_zeros().into());
        }
        if divisor >> (bits - 1) != 0 {
            let fits = self.b.compare_imm(Cond::Uge, x, divisor as i64);
            return self.b.resize(fits, self.b.ty(x));
        }
        let (factor, shift) = reciprocal(divisor, bits, self.b.width(x));
        if factor >> bits == 0 {
            return self.multiply_high(false, x, factor as i64, shift);
        }
        // The factor's top bit does not fit: add `x` once more, halving first so that nothing overflows.
        let high = self.multiply_high(false, x, factor as i64, 0);
        let excess = self.b.sub(x, high);
        let half = self.b.lshr_imm(excess, 1);
        let sum = self.b.add(half, high);
        self.b.lshr_imm(sum, (shift - 1).into())
    }

    fn signed_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let bits = self.b.ty(x).bits();
        let sign = self.b.ashr_imm(x, (bits - 1).into());
        if divisor.is_power_of_two() {
            let twos = divisor.trailing_zeros();
            let bias = self.b.lshr_imm(if twos == 1 { x } else { sign }, (bits - twos).into());
            let biased = self.b.add(x, bias);
            return self.b.ashr_imm(biased, twos.into());
        }
        let (factor, shift) = reciprocal(divisor, bits, bits - 1);
        let floor = if factor >> (bits - 1) == 0 {
            self.multiply_high(true, x, factor as i64, shift)
        } else {
            let high = self.multiply_high(true, x, factor as i64, 0);
            let sum = self.b.add(high, x);
            self.b.ashr_imm(sum, shift.into())
        };
        self.b.sub(floor, sign)
    }
}

/// The smallest `shift`, and a `factor`, such that `x * factor >> (bits + shift)` is `x / divisor` for every `x` up to
/// 2^`precision`: the error of the rounded-up reciprocal must stay under one part in 2^`precision`.
fn reciprocal(divisor: u64, bits: u32, precision: u32) -> (u128, u32) {
    let mut shift = 0;
    loop {
        let power = 1u128 << (bits + shift);
        let factor = power / u128::from(divisor) + 1;
        if factor * u128::from(divisor) - power <= power >> precision {
            return (factor, shift);
        }
        shift += 1;
    }
}
