//! Bit counting and permuting, and arithmetic that detects overflow.

use flint_ir::{BinaryOp, Int};

use super::{Lowering, Parts, Scalar, one};
use crate::lir::{Cond, Op, Ty, Value};

impl Lowering<'_> {
    /// A count that is in an `I32`, as an integer of `bits`.
    fn count(&mut self, count: Value, bits: u32) -> Parts {
        self.int_cast(&[count], 32, bits, false)
    }

    pub(super) fn count_ones(&mut self, bits: u32, value: &[Value]) -> Parts {
        let mut total = self.b.zero(Ty::I32);
        for mut part in self.fill(value, bits, false) {
            let word = Scalar::Int(self.b.ty(part).bits()).into();
            if let Some(ones) = self.builtin("ctpop", &[word], &[(word, &[part])]) {
                let ones = self.b.resize(ones[0], Ty::I32);
                total = self.b.add(total, ones);
                continue;
            }
            let shifted = self.b.lshr_imm(part, 1);
            let odd = self.b.and_imm(shifted, 0x5555_5555_5555_5555);
            part = self.b.sub(part, odd);
            let shifted = self.b.lshr_imm(part, 2);
            let [low, high] = [part, shifted].map(|pairs| self.b.and_imm(pairs, 0x3333_3333_3333_3333));
            part = self.b.add(low, high);
            let shifted = self.b.lshr_imm(part, 4);
            part = self.b.add(part, shifted);
            part = self.b.and_imm(part, 0x0f0f_0f0f_0f0f_0f0f);
            part = self.b.mul_imm(part, 0x0101_0101_0101_0101);
            part = self.b.lshr_imm(part, (self.b.ty(part).bits() - 8).into());
            part = self.b.resize(part, Ty::I32);
            total = self.b.add(total, part);
        }
        self.count(total, bits)
    }

    /// Counts the zeros at one end. Unless `zero_matters`, the result for zero is unspecified.
    pub(super) fn count_zeros(&mut self, op: Op, bits: u32, value: &[Value], zero_matters: bool) -> Parts {
        let (ty, full) = (self.int_layout(bits).0, self.container(bits));
        let mut parts = if op == Op::LeadingZeros {
            self.fill(value, bits, false)
        } else {
            let stop = self.int_constant(&Int::high_bits(full, full - bits));
            self.int_binary(BinaryOp::Or, full, value, &stop).into_iter().rev().collect()
        };
        // From the part that is looked at last, so that each earlier one can overrule it.
        let mut total = None;
        while !parts.is_empty() {
            let part = parts.remove(0);
            let here = self.b.pure(op, ty, &[part], (total.is_none() && zero_matters).into());
            let here = self.b.resize(here, Ty::I32);
            let here = self.b.add_imm(here, parts.len() as i64 * i64::from(ty.bits()));
            total = Some(total.map_or(here, |later| {
                let has_ones = self.b.compare_imm(Cond::Ne, part, 0);
                self.b.select(has_ones, here, later)
            }));
        }
        let spare = if op == Op::LeadingZeros { full - bits } else { 0 };
        let total = self.b.sub_imm(total.expect("an integer has a part"), spare.into());
        self.count(total, bits)
    }

    /// Reverses the bytes, and with `within_bytes` also the bits of each.
    pub(super) fn reverse(&mut self, bits: u32, value: &[Value], within_bytes: bool) -> Parts {
        const STEPS: [(i64, i64); 3] =
            [(4, 0x0f0f_0f0f_0f0f_0f0f), (2, 0x3333_3333_3333_3333), (1, 0x5555_5555_5555_5555)];
        let mut parts = Parts::new();
        for &part in value.iter().rev() {
            let mut part = self.b.unary(Op::ByteSwap, self.b.ty(part), part);
            for (distance, mask) in STEPS.into_iter().filter(|_| within_bytes) {
                let (down, low) = (self.b.lshr_imm(part, distance), self.b.and_imm(part, mask));
                let (down, up) = (self.b.and_imm(down, mask), self.b.shl_imm(low, distance));
                part = self.b.or(down, up);
            }
            parts.push(part);
        }
        let full = self.container(bits);
        self.shift_imm(BinaryOp::LShr, full, &parts, full - bits)
    }

    /// Shifts the concatenation of `high` and `low`, and keeps the half that it was shifted towards.
    pub(super) fn funnel_shift(
        &mut self,
        left: bool,
        bits: u32,
        [high, low, amount]: [&[Value]; 3],
    ) -> crate::error::Result<Parts> {
        if bits == 1 {
            return Ok(Parts::from_slice(if left { high } else { low }));
        }
        let last = i64::from(bits - 1);
        let amount = if bits.is_power_of_two() {
            self.b.resize(amount[0], Ty::I32)
        } else {
            let width = self.int_of(bits, bits.into());
            let reduced = self.divide(BinaryOp::URem, false, bits, amount, &width)?;
            self.int_cast(&reduced, bits, 32, false)[0]
        };
        if high == low && high.len() == 1 && bits == self.container(bits) {
            let amount = if left { self.b.negate(amount) } else { amount };
            let amount = self.b.constant(amount).map_or(amount, |known| self.b.int(Ty::I32, known & last));
            return Ok(one(self.b.binary(Op::RotateRight, high[0], amount)));
        }
        let amount = if bits.is_power_of_two() { self.b.and_imm(amount, last) } else { amount };
        let (along, kept, against, carried) =
            if left { (BinaryOp::Shl, high, BinaryOp::LShr, low) } else { (BinaryOp::LShr, low, BinaryOp::Shl, high) };
        if kept.len() == 1 && bits == self.container(bits) {
            return Ok(one(self.funnel(left, kept[0], carried[0], amount)));
        }
        let kept = self.shift(along, bits, kept, amount);
        let carried = match self.b.constant(amount) {
            Some(0) => return Ok(kept),
            Some(known) => self.shift_imm(against, bits, carried, bits - known as u32),
            None => {
                let (once, last) = (self.shift_imm(against, bits, carried, 1), self.b.int(Ty::I32, last));
                let rest = self.b.sub(last, amount);
                self.shift(against, bits, &once, rest)
            }
        };
        Ok(self.int_binary(BinaryOp::Or, bits, &kept, &carried))
    }

    /// The wrapped result of an addition, subtraction, multiplication or left shift, and whether it overflowed.
    pub(super) fn checked(
        &mut self,
        op: BinaryOp,
        signed: bool,
        bits: u32,
        a: &[Value],
        b: &[Value],
    ) -> (Parts, Value) {
        let result = self.int_binary(op, bits, a, b);
        let overflow = match (op, signed) {
            (BinaryOp::Add, false) => self.int_compare(Cond::Ult, bits, &result, a),
            (BinaryOp::Sub, false) => self.int_compare(Cond::Ult, bits, a, b),
            (BinaryOp::Add | BinaryOp::Sub, true) => {
                let changed = self.int_binary(BinaryOp::Xor, bits, a, &result);
                let unexpected = self.int_binary(BinaryOp::Xor, bits, if op == BinaryOp::Add { &result } else { a }, b);
                let both = self.int_binary(BinaryOp::And, bits, &changed, &unexpected);
                self.int_compare_imm(Cond::Slt, bits, &both, 0)
            }
            (BinaryOp::Shl, _) => {
                let back = self.int_binary(if signed { BinaryOp::AShr } else { BinaryOp::LShr }, bits, &result, b);
                self.int_compare(Cond::Ne, bits, &back, a)
            }
            _ => {
                let wide = self.container(2 * bits);
                let [a, b, wrapped] = [a, b, &result].map(|value| self.int_cast(value, bits, wide, signed));
                let product = self.int_binary(BinaryOp::Mul, wide, &a, &b);
                self.int_compare(Cond::Ne, wide, &product, &wrapped)
            }
        };
        (result, overflow)
    }

    pub(super) fn saturating(&mut self, op: BinaryOp, signed: bool, bits: u32, a: &[Value], b: &[Value]) -> Parts {
        let (result, overflow) = self.checked(op, signed, bits, a, b);
        let limit = if signed {
            let [lowest, highest] =
                [Int::signed_min(bits), Int::signed_max(bits)].map(|limit| self.int_constant(&limit));
            let negative = self.int_compare_imm(Cond::Slt, bits, a, 0);
            self.select(negative, &lowest, &highest)
        } else {
            self.int_of(bits, if op == BinaryOp::Sub { 0 } else { -1 })
        };
        self.select(overflow, &limit, &result)
    }
}
