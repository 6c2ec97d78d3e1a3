//! Integer arithmetic of any width, on one part or several.

use flint_ir::BinaryOp;

use super::{Lowering, Parts, one};
use crate::lir::{Cond, Op, Ty, Value};

impl Lowering<'_> {
    /// Truncates or extends.
    pub(super) fn int_cast(&mut self, value: &[Value], from: u32, to: u32, signed: bool) -> Parts {
        if from == to {
            return Parts::from_slice(value);
        }
        let (ty, count) = self.int_layout(to);
        if to < from {
            let kept = value[..count].iter().map(|&part| self.b.resize(part, ty)).collect();
            return self.keep_boolean(to, kept);
        }
        let (mut parts, last) = (Parts::from_slice(value), value.len() - 1);
        parts[last] = self.b.extend(value[last], from - ty.bits() * last as u32, signed, ty);
        if count > parts.len() {
            let fill = if signed { self.b.ashr_imm(parts[last], (ty.bits() - 1).into()) } else { self.b.zero(ty) };
            parts.resize(count, fill);
        }
        parts
    }

    /// Gives the spare bits their proper values.
    pub(super) fn fill(&mut self, value: &[Value], bits: u32, signed: bool) -> Parts {
        self.int_cast(value, bits, self.container(bits), signed)
    }

    fn keep_boolean(&mut self, bits: u32, value: Parts) -> Parts {
        if bits == 1 { one(self.b.and_imm(value[0], 1)) } else { value }
    }

    /// Any integer operator but a division.
    pub(super) fn int_binary(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: &[Value]) -> Parts {
        let mut each = |op: Op| a.iter().zip(b).map(|(&a, &b)| self.b.binary(op, a, b)).collect();
        let result = match op {
            BinaryOp::And => return each(Op::And),
            BinaryOp::Or => return each(Op::Or),
            BinaryOp::Xor => return each(Op::Xor),
            BinaryOp::Add if a.len() == 1 => each(Op::Add),
            BinaryOp::Add => self.add_parts(a, b),
            BinaryOp::Sub => self.subtract_parts(a, b),
            BinaryOp::Mul => self.multiply_parts(a, b),
            _ => {
                let amount = self.int_cast(b, bits, 32, false)[0];
                self.shift(op, bits, a, amount)
            }
        };
        self.keep_boolean(bits, result)
    }

    pub(super) fn int_binary_imm(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: i64) -> Parts {
        let b = self.int_of(bits, b);
        self.int_binary(op, bits, a, &b)
    }

    pub(super) fn int_negate(&mut self, bits: u32, value: &[Value]) -> Parts {
        let zero = self.int_of(bits, 0);
        self.int_binary(BinaryOp::Sub, bits, &zero, value)
    }

    /// 1 or 0, as a value of the operands' type.
    fn is_below(&mut self, a: Value, b: Value) -> Value {
        let below = self.b.compare(Cond::Ult, a, b);
        self.b.resize(below, self.b.ty(a))
    }

    fn add_parts(&mut self, a: &[Value], b: &[Value]) -> Parts {
        let (mut sum, mut carry) = (Parts::new(), None);
        for (index, (&x, &y)) in a.iter().zip(b).enumerate() {
            let partial = self.b.add(x, y);
            let total = carry.map_or(partial, |carry| self.b.add(partial, carry));
            sum.push(total);
            if index + 1 < a.len() {
                let (first, second) = (self.is_below(partial, y), self.is_below(total, partial));
                carry = Some(self.b.or(first, second));
            }
        }
        sum
    }

    fn subtract_parts(&mut self, a: &[Value], b: &[Value]) -> Parts {
        let (mut difference, mut borrow) = (Parts::new(), None);
        for (index, (&x, &y)) in a.iter().zip(b).enumerate() {
            let partial = self.b.sub(x, y);
            difference.push(borrow.map_or(partial, |borrow| self.b.sub(partial, borrow)));
            if index + 1 < a.len() {
                let (first, second) = (self.is_below(x, y), borrow.map(|borrow| self.is_below(partial, borrow)));
                borrow = Some(second.map_or(first, |second| self.b.or(first, second)));
            }
        }
        difference
    }

    fn multiply_parts(&mut self, a: &[Value], b: &[Value]) -> Parts {
        if let ([x], [y]) = (a, b) {
            return one(self.b.mul(*x, *y));
        }
        let zero = self.b.zero(self.word);
        if a.len() == 2 && self.is_sign_extended(a) && self.is_sign_extended(b) {
            return Parts::from_buf([self.b.mul(a[0], b[0]), self.b.binary(Op::MulHighSigned, a[0], b[0])]);
        }
        let mut product = Parts::from_elem(zero, a.len());
        for (row, &factor) in b.iter().enumerate().filter(|(_, factor)| **factor != zero) {
            if self.is_too_large() {
                // The function is refused once this instruction is lowered.
                break;
            }
            let kept = &a[..a.len() - row];
            let lows: Parts = kept.iter().map(|&part| self.b.mul(part, factor)).collect();
            let highs: Parts =
                kept[..kept.len() - 1].iter().map(|&part| self.b.binary(Op::MulHighUnsigned, part, factor)).collect();
            for (start, terms) in [(row, lows), (row + 1, highs)] {
                let sum = self.add_parts(&product[start..], &terms);
                product[start..].copy_from_slice(&sum);
            }
        }
        product
    }

    fn is_sign_extended(&self, value: &[Value]) -> bool {
        let high = self.b.function[value[1]];
        high.op == Op::AShr
            && high.args[0] == value[0]
            && self.b.constant(high.args[1]) == Some((high.ty.bits() - 1).into())
    }

    /// Shifts by an `I32` amount.
    pub(super) fn shift(&mut self, op: BinaryOp, bits: u32, value: &[Value], amount: Value) -> Parts {
        let (machine_op, mut parts) = match op {
            BinaryOp::Shl => (Op::Shl, Parts::from_slice(value)),
            BinaryOp::LShr => (Op::LShr, self.fill(value, bits, false)),
            _ => (Op::AShr, self.fill(value, bits, true)),
        };
        if let [part] = parts[..] {
            return one(self.b.binary(machine_op, part, amount));
        }
        // A left shift is a right shift of the parts in reverse, with the directions within each part exchanged.
        let (count, top_bit) = (parts.len(), i64::from(self.word.bits() - 1));

        let filler =
            if op == BinaryOp::AShr { self.b.ashr_imm(parts[count - 1], top_bit) } else { self.b.zero(self.word) };
        if op == BinaryOp::Shl {
            parts.reverse();
        }
        let within = self.b.and_imm(amount, top_bit);
        for index in 0..count - 1 {
            parts[index] = self.funnel(op == BinaryOp::Shl, parts[index], parts[index + 1], within);
        }
        parts[count - 1] = self.b.binary(machine_op, parts[count - 1], within);
        for step in (0..).map(|power| 1usize << power).take_while(|&step| step < count) {
            let bit = self.b.and_imm(amount, step as i64 * (top_bit + 1));
            let moves = self.b.compare_imm(Cond::Ne, bit, 0);
            for index in 0..count {
                parts[index] = self.b.select(moves, parts.get(index + step).copied().unwrap_or(filler), parts[index]);
            }
        }
        if op == BinaryOp::Shl {
            parts.reverse();
        }
        parts
    }

    /// Shifts one part by less than its width, and fills it from another.
    pub(super) fn funnel(&mut self, left: bool, kept: Value, carried: Value, amount: Value) -> Value {
        let (ty, (along, against)) = (self.b.ty(kept), if left { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) });
        if self.facts.arithmetic.funnel_shifts {
            return self.b.pure(if left { Op::FunnelLeft } else { Op::FunnelRight }, ty, &[kept, carried, amount], 0);
        }
        let (kept, top_bit) = (self.b.binary(along, kept, amount), i64::from(ty.bits() - 1));
        let carried = match self.b.constant(amount) {
            Some(known) => self.b.binary_imm(against, carried, top_bit + 1 - known),
            None => {
                let (once, rest) = (self.b.binary_imm(against, carried, 1), self.b.xor_imm(amount, top_bit));
                self.b.binary(against, once, rest)
            }
        };
        self.b.or(kept, carried)
    }

    pub(super) fn shift_imm(&mut self, op: BinaryOp, bits: u32, value: &[Value], amount: u32) -> Parts {
        let amount = self.b.int(Ty::I32, amount.into());
        self.shift(op, bits, value, amount)
    }

    pub(super) fn int_compare(&mut self, cond: Cond, bits: u32, a: &[Value], b: &[Value]) -> Value {
        let (a, b) = (self.fill(a, bits, cond.is_signed()), self.fill(b, bits, cond.is_signed()));
        let last = a.len() - 1;
        let tests_sign = matches!((cond, self.b.constant(b[0])), (Cond::Slt, Some(0)) | (Cond::Sgt, Some(-1)));
        if last == 0 || tests_sign && b.iter().all(|&part| part == b[0]) {
            return self.b.compare(cond, a[last], b[last]);
        }
        if cond.is_equality() {
            let mut differing = self.b.zero(self.word);
            for (&x, &y) in a.iter().zip(&b) {
                let difference = self.b.xor(x, y);
                differing = self.b.or(differing, difference);
            }
            return self.b.compare_imm(cond, differing, 0);
        }
        let mut result = self.b.compare(cond.unsigned(), a[0], b[0]);
        for index in 1..=last {
            let here = self.b.compare(if index == last { cond } else { cond.unsigned() }, a[index], b[index]);
            let tied = self.b.compare(Cond::Eq, a[index], b[index]);
            result = self.b.select(tied, result, here);
        }
        result
    }

    pub(super) fn int_compare_imm(&mut self, cond: Cond, bits: u32, a: &[Value], b: i64) -> Value {
        let b = self.int_of(bits, b);
        self.int_compare(cond, bits, a, &b)
    }

    /// `a` if it compares so with `b`, else `b`: a minimum or a maximum.
    pub(super) fn int_pick(&mut self, cond: Cond, bits: u32, a: &[Value], b: &[Value]) -> Parts {
        let (a, b) =
            (self.fill(a, bits, cond.is_signed() && bits > 1), self.fill(b, bits, cond.is_signed() && bits > 1));
        let holds = self.int_compare(cond, if bits == 1 { 1 } else { self.container(bits) }, &a, &b);
        self.select(holds, &a, &b)
    }

    /// The magnitude of a signed number, and whether it was negative.
    pub(super) fn magnitude(&mut self, bits: u32, value: &[Value]) -> (Parts, Value) {
        let (negative, negated) = (self.int_compare_imm(Cond::Slt, bits, value, 0), self.int_negate(bits, value));
        (self.select(negative, &negated, value), negative)
    }

    pub(super) fn negate_if(&mut self, condition: Value, bits: u32, value: &[Value]) -> Parts {
        let negated = self.int_negate(bits, value);
        self.select(condition, &negated, value)
    }
}
