//! Selection of integer arithmetic.

use super::Selector;
use super::features::Feature;
use super::inst::{Instruction, Int, Plain, RAX, RCX, RDX};
use crate::lir::{self, Cond, Op, Ty, Value};
use crate::mir::{Address, Base, Flags, Operand, Reg, RegSet, modify, read, write};

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: Value, inst: lir::Inst, result: Reg) {
        let (ty, [a, b, c]) = (inst.ty, inst.args);
        if matches!(inst.op, Op::Add | Op::Sub) && self.in_two_words(inst, result) {
            return;
        }
        let constant = if b == Value::NONE { None } else { self.lir.constant(b).map(|constant| ty.wrap(constant)) };
        let has_bmi2 = Feature::Bmi2.is_in(self.target);
        match (inst.op, constant) {
            // The negated constant has a shorter encoding.
            (Op::Add, Some(size @ (0x80 | 0x8000_0000))) => {
                self.copy_value(result, a);
                self.emit(Int::Sub, ty, &[Operand::Imm(-size), modify(result, ty)]);
            }
            (Op::Add, _) => self.add(ty, result, a, b),
            // A 32-bit instruction does the masking for nothing.
            (Op::And, Some(0xffff_ffff))
                if self.sole(a).is_some_and(|inner| matches!(inner.op, Op::Add | Op::Sub | Op::Mul)) =>
            {
                self.integer(a, lir::Inst { ty: Ty::I32, ..self.lir[a] }, result);
            }
            (Op::Sub, _) if self.lir.constant(a) == Some(0) => self.in_place(Int::Neg, ty, result, b),
            (Op::Sub, _) if self.with_carry(Int::Sbb, ty, result, a, b) => {}
            (Op::Sub, _) => self.two_address(Int::Sub, ty, result, a, b),
            (Op::Xor, Some(-1)) => self.in_place(Int::Not, ty, result, a),
            (Op::And, Some(0xff)) => self.extend(Instruction::ZeroExtend(Ty::I8), Ty::I8, Ty::I32, result, a),
            (Op::And, Some(0xffff)) => self.extend(Instruction::ZeroExtend(Ty::I16), Ty::I16, Ty::I32, result, a),
            (Op::And, Some(0xffff_ffff)) | (Op::ZeroExtend, _) => {
                self.extend(Int::Mov.into(), Ty::I32, Ty::I32, result, a)
            }
            (Op::SignExtend(from), _) => self.extend(Instruction::SignExtend(from), from, ty, result, a),
            (Op::And, None) if Feature::Bmi.is_in(self.target) && self.and_not(ty, result, a, b) => {}
            (Op::And, _) => self.commutative(Int::And, ty, result, a, b),
            (Op::Or, _) => self.commutative(Int::Or, ty, result, a, b),
            (Op::Xor, _) => self.commutative(Int::Xor, ty, result, a, b),
            (Op::Mul, Some(factor)) if i32::try_from(factor).is_ok() => self.multiply_by(ty, result, a, factor),
            (Op::Mul, _) => self.commutative(Int::Imul, ty, result, a, b),
            (Op::Shl, Some(1)) => {
                let source = self.reg(a);
                self.scale(ty, result, source, 0);
            }
            (Op::Shl, Some(shift @ 2..=3)) if !self.dies_here(a) => {
                let scaled =
                    Address { index: Some(self.reg(a)), shift: shift as u8, ..Address::new(Base::Absolute, 0) };
                self.emit(Int::Lea, ty, &[Operand::Mem(scaled), write(result, ty)]);
            }
            (Op::Shl, None) if has_bmi2 => self.shift_by_register(Int::Shlx, ty, result, a, b),
            (Op::LShr, None) if has_bmi2 => self.shift_by_register(Int::Shrx, ty, result, a, b),
            (Op::AShr, None) if has_bmi2 => self.shift_by_register(Int::Sarx, ty, result, a, b),
            (Op::RotateRight, Some(count)) if has_bmi2 => {
                let (count, source) = (Operand::Imm(count & i64::from(ty.bits() - 1)), self.reg_or_memory(a, ty));
                self.emit(Int::Rorx, ty, &[count, source, write(result, ty)]);
            }
            (Op::Shl, _) => self.shift(Int::Shl, ty, result, a, b),
            (Op::FunnelLeft | Op::FunnelRight, _) => {
                let operands = [self.count(ty, c), self.read(b, ty), modify(result, ty)];
                self.copy_value(result, a);
                self.emit(if inst.op == Op::FunnelLeft { Int::Shld } else { Int::Shrd }, ty, &operands);
            }
            (Op::RotateRight, Some(count)) if count > (ty.bits() / 2).into() => {
                self.copy_value(result, a);
                self.emit(Int::Rol, ty, &[Operand::Imm(i64::from(ty.bits()) - count), modify(result, ty)]);
            }
            (Op::LShr, _) => self.shift(Int::Shr, ty, result, a, b),
            (Op::AShr, _) => self.shift(Int::Sar, ty, result, a, b),
            (Op::RotateRight, _) => match self.sole(b) {
                Some(negation) if negation.op == Op::Sub && self.lir.constant(negation.args[0]) == Some(0) => {
                    self.shift(Int::Rol, ty, result, a, negation.args[1]);
                }
                _ => self.shift(Int::Ror, ty, result, a, b),
            },
            (Op::ByteSwap, _) => {
                self.copy_value(result, a);
                self.emit(Int::Bswap, ty, &[modify(result, ty)]);
            }
            (Op::LeadingZeros | Op::TrailingZeros, _) => self.count_zeros(inst, result),
            (Op::MulHighUnsigned, _) => self.double_width(Int::Mul, value, [RDX, RAX], Op::Mul),
            (Op::MulHighSigned, _) => self.double_width(Int::Imul, value, [RDX, RAX], Op::Mul),
            (Op::UDiv, _) => self.double_width(Int::Div, value, [RAX, RDX], Op::URem),
            (Op::URem, _) => self.double_width(Int::Div, value, [RDX, RAX], Op::UDiv),
            (Op::SDiv, _) => self.double_width(Int::Idiv, value, [RAX, RDX], Op::SRem),
            (Op::SRem, _) => self.double_width(Int::Idiv, value, [RDX, RAX], Op::SDiv),
            (op, _) => unreachable!("{op:?} is not integer arithmetic"),
        }
    }

    fn extend(&mut self, op: Instruction, from: Ty, to: Ty, result: Reg, value: Value) {
        let source = self.reg_or_memory(value, from);
        self.emit(op, to, &[source, write(result, to)]);
    }

    fn in_place(&mut self, op: Int, ty: Ty, result: Reg, value: Value) {
        self.copy_value(result, value);
        self.emit(op, ty, &[modify(result, ty).or_slot()]);
    }

    fn two_address(&mut self, op: Int, ty: Ty, result: Reg, a: Value, b: Value) {
        let source = self.any_operand(b, ty);
        self.copy_value(result, a);
        let to = if op == Int::Imul { modify(result, ty) } else { modify(result, ty).or_slot() };
        self.emit(op, ty, &[source, to]);
    }

    /// Orders the operands of a commutative operation: first the one to overwrite, then the one to fold.
    pub(super) fn commuted(&self, ty: Ty, a: Value, b: Value) -> (Value, Value) {
        let cost = |value: Value| match self.lir[value].op {
            Op::Const if !ty.is_int() || self.immediate(value, ty).is_some() => 5,
            _ if self.folds_load(value, ty) => 4,
            _ if !self.dies_here(value) => 3,
            op if op.floats() => 2,
            // Overwriting a loop's own variable lets it stay in one register.
            Op::Param => 0,
            _ => 1,
        };
        if cost(b) < cost(a) { (b, a) } else { (a, b) }
    }

    fn commutative(&mut self, op: Int, ty: Ty, result: Reg, a: Value, b: Value) {
        let (a, b) = self.commuted(ty, a, b);
        self.two_address(op, ty, result, a, b);
    }

    fn add(&mut self, ty: Ty, result: Reg, a: Value, b: Value) {
        if self.with_carry(Int::Adc, ty, result, a, b) || self.with_carry(Int::Adc, ty, result, b, a) {
            return;
        }
        let (a, b) = self.commuted(ty, a, b);
        let folds_into_lea = |value: Value| match self.sole(value) {
            Some(inst) if inst.op == Op::Add => [b, inst.args[1]].iter().any(|&term| self.lir.constant(term).is_some()),
            _ => self.scaled(value).is_some() && !self.is_wanted(value) || matches!(self.lir[value].op, Op::Stack(_)),
        };
        if self.folds_load(b, ty) || self.dies_here(a) && !folds_into_lea(a) && !folds_into_lea(b) {
            return match self.lir.constant(b) {
                Some(1) => self.in_place(Int::Inc, ty, result, a),
                Some(-1) => self.in_place(Int::Dec, ty, result, a),
                _ => self.two_address(Int::Add, ty, result, a, b),
            };
        }
        let sum = self.sum(ty, a, b);
        self.emit(Int::Lea, ty, &[Operand::Mem(sum), write(result, ty)]);
    }

    /// Computes both words of a sum or a difference, if this is the upper one.
    fn in_two_words(&mut self, high: lir::Inst, result: Reg) -> bool {
        let Some((low, [a, b])) = self.carry_chain(high) else { return false };
        let (ty, (first, second)) =
            (high.ty, if high.op == Op::Add { (Int::Add, Int::Adc) } else { (Int::Sub, Int::Sbb) });
        let (source, [x, y, _], lower) = (self.any_operand(b, ty), self.lir[low].args, self.by_product(low));
        self.copy_value(result, a);
        self.two_address(first, ty, lower, x, y);
        self.emit(second, ty, &[source, modify(result, ty)]);
        true
    }

    /// Adds or subtracts an unsigned less-than straight from the carry flag.
    fn with_carry(&mut self, op: Int, ty: Ty, result: Reg, a: Value, mut carry: Value) -> bool {
        if let Some(extension) = self.sole(carry).filter(|inst| inst.op == Op::ZeroExtend) {
            carry = extension.args[0];
        }
        let Some(lir::Inst { op: Op::Compare(Cond::Ult), args: [x, y, _], .. }) = self.sole(carry) else {
            return false;
        };
        let (start, compared) = (self.reg(a), self.lir[x].ty);
        let operands = [self.any_operand(y, compared), self.read(x, compared)];
        self.emit(Int::Cmp, compared, &operands);
        self.copy(ty, result, start);
        self.emit(op, ty, &[Operand::Imm(0), modify(result, ty)]);
        true
    }

    /// `reg + (reg << shift)`.
    fn scale(&mut self, ty: Ty, result: Reg, reg: Reg, shift: u8) {
        let sum = Address { base: Base::Reg(reg), index: Some(reg), shift, offset: 0 };
        self.emit(Int::Lea, ty, &[Operand::Mem(sum), write(result, ty)]);
    }

    /// Two steps of one cycle each beat a multiplication's three.
    fn multiply_by(&mut self, ty: Ty, result: Reg, value: Value, factor: i64) {
        let splits = |first: &i64| {
            factor > 0
                && factor % first == 0
                && (matches!(factor / first, 3 | 5 | 9) || (factor / first).count_ones() == 1)
        };
        let Some(first) = [9, 5, 3].into_iter().find(splits) else {
            let source = self.reg_or_memory(value, ty);
            return self.emit(Int::Imul, ty, &[Operand::Imm(factor), source, write(result, ty)]);
        };
        let source = self.reg(value);
        self.scale(ty, result, source, first.ilog2() as u8);
        match factor / first {
            1 => {}
            rest @ (3 | 5 | 9) => self.scale(ty, result, result, rest.ilog2() as u8),
            rest => self.emit(Int::Shl, ty, &[Operand::Imm(rest.ilog2().into()), modify(result, ty)]),
        }
    }

    /// The amount of a shift: an immediate or `%cl`.
    fn count(&mut self, ty: Ty, amount: Value) -> Operand {
        if let Some(known) = self.lir.constant(amount) {
            return Operand::Imm(known & i64::from(ty.bits() - 1));
        }
        self.copy_value(RCX, self.unmasked(ty, amount));
        read(RCX, Ty::I8)
    }

    /// The processor masks the amount of a shift itself.
    fn unmasked(&self, ty: Ty, amount: Value) -> Value {
        let (inst, mask) = (self.lir[amount], i64::from(ty.bits() - 1));
        let is_mask = inst.op == Op::And && self.lir.constant(inst.args[1]).is_some_and(|kept| kept & mask == mask);
        if is_mask { inst.args[0] } else { amount }
    }

    fn shift_by_register(&mut self, op: Int, ty: Ty, result: Reg, value: Value, amount: Value) {
        let operands = [self.read(self.unmasked(ty, amount), ty), self.reg_or_memory(value, ty), write(result, ty)];
        self.emit(op, ty, &operands);
    }

    /// `!x & y` in one step, if that is what the two operands make.
    fn and_not(&mut self, ty: Ty, result: Reg, a: Value, b: Value) -> bool {
        for (inverted, other) in [(a, b), (b, a)] {
            if let Some(lir::Inst { op: Op::Xor, args: [source, mask, _], .. }) = self.sole(inverted)
                && self.lir.constant(mask) == Some(-1)
            {
                let operands = [self.reg_or_memory(other, ty), self.read(source, ty), write(result, ty)];
                self.emit(Int::Andn, ty, &operands);
                return true;
            }
        }
        false
    }

    fn shift(&mut self, op: Int, ty: Ty, result: Reg, value: Value, amount: Value) {
        let count = self.count(ty, amount);
        self.copy_value(result, value);
        self.emit(op, ty, &[count, modify(result, ty)]);
    }

    fn count_zeros(&mut self, inst: lir::Inst, result: Reg) {
        let (ty, bits, leading) = (inst.ty, i64::from(inst.ty.bits()), inst.op == Op::LeadingZeros);
        let source = self.reg_or_memory(inst.args[0], ty);
        self.emit(if leading { Int::Bsr } else { Int::Bsf }, ty, &[source, write(result, ty)]);
        if inst.imm == 1 {
            let for_zero = self.temp(ty);
            self.emit(
                Int::Mov,
                Ty::I32,
                &[Operand::Imm(if leading { 2 * bits - 1 } else { bits }), write(for_zero, Ty::I32)],
            );
            self.emit_if(Flags::Equal, Int::Cmov, ty, &[read(for_zero, ty), modify(result, ty)]);
        }
        if leading {
            self.emit(Int::Xor, ty, &[Operand::Imm(bits - 1), modify(result, ty)]);
        }
    }

    /// A multiplication or division through `%rdx:%rax`. The second of the `halves` is the result of `other`.
    fn double_width(&mut self, op: Int, value: Value, halves: [Reg; 2], other: Op) {
        let (inst, result) = (self.lir[value], self.result(value));
        let (ty, [rax, rdx, both]) = (inst.ty, [&[RAX][..], &[RDX], &[RAX, RDX]].map(RegSet::of));
        let source = self.reg_or_memory(inst.args[1], ty);
        self.copy_value(RAX, inst.args[0]);
        let widen = if ty == Ty::I64 { Plain::Cqto } else { Plain::Cltd };
        match op {
            Int::Idiv if self.lir.constant(inst.args[0]).is_none_or(|dividend| dividend < 0) => {
                self.emit(widen, ty, &[Operand::Reads(rax), Operand::Writes(rdx)]);
            }
            Int::Div | Int::Idiv => self.emit(Instruction::Clear, ty, &[write(RDX, ty)]),
            _ => {}
        }
        let reads = if matches!(op, Int::Div | Int::Idiv) { both } else { rax };
        self.emit(op, ty, &[source, Operand::Reads(reads), Operand::Writes(both)]);
        self.copy(ty, result, halves[0]);
        if let Some(sibling) = self.sibling(value, other) {
            let to = self.by_product(sibling);
            self.copy(ty, to, halves[1]);
        }
    }
}
