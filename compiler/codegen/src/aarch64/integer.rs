//! Selection of integer arithmetic.

use super::Selector;
use super::inst::{Instruction, Op, bit_pattern, is_addend};
use crate::lir::{self, Ty, Value};
use crate::mir::{Operand, Reg, Shift, read, write};

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: lir::Inst, result: Reg) {
        let (ty, [a, b, _], to) = (inst.ty, inst.args, write(result, inst.ty));
        match inst.op {
            lir::Op::Add | lir::Op::Sub => self.add_or_subtract(inst, to),
            lir::Op::And | lir::Op::Or | lir::Op::Xor => self.logical(inst, to),
            lir::Op::Shl => self.shift(Op::Lsl, inst, to),
            lir::Op::LShr => self.shift(Op::Lsr, inst, to),
            lir::Op::AShr => self.shift(Op::Asr, inst, to),
            lir::Op::RotateRight => self.shift(Op::Ror, inst, to),
            lir::Op::Mul => self.apply(Op::Mul, inst, result),
            lir::Op::UDiv => self.apply(Op::Udiv, inst, result),
            lir::Op::SDiv => self.apply(Op::Sdiv, inst, result),
            lir::Op::URem | lir::Op::SRem => {
                let quotient = self.temp(ty);
                self.apply(if inst.op == lir::Op::URem { Op::Udiv } else { Op::Sdiv }, inst, quotient);
                let operands = [to, read(quotient, ty), self.read(b, ty), self.read(a, ty)];
                self.emit(Op::Msub, ty, &operands);
            }
            lir::Op::MulHighUnsigned if ty == Ty::I64 => self.apply(Op::Umulh, inst, result),
            lir::Op::MulHighSigned if ty == Ty::I64 => self.apply(Op::Smulh, inst, result),
            lir::Op::MulHighUnsigned | lir::Op::MulHighSigned => {
                let (product, op) =
                    (self.temp(Ty::I64), if inst.op == lir::Op::MulHighSigned { Op::Smull } else { Op::Umull });
                self.apply(op, lir::Inst { ty: Ty::I64, ..inst }, product);
                let high = self.temp(Ty::I64);
                self.emit(Op::Lsr, Ty::I64, &[write(high, Ty::I64), read(product, Ty::I64), Operand::Imm(32)]);
                self.copy(ty, result, high);
            }
            lir::Op::LeadingZeros => self.apply(Op::Clz, inst, result),
            lir::Op::TrailingZeros => {
                let reversed = self.temp(ty);
                self.apply(Op::Rbit, inst, reversed);
                self.emit(Op::Clz, ty, &[to, read(reversed, ty)]);
            }
            lir::Op::ByteSwap => self.apply(if ty == Ty::I64 { Op::Reverse } else { Op::ReverseWord }, inst, result),
            lir::Op::SignExtend(from) => {
                let (op, source) = match self.movable_load(a) {
                    Some((memory, pointer)) if memory == from => (Op::LoadSigned, self.address(pointer, memory)),
                    _ => (Op::SignExtend, self.read(a, Ty::I32)),
                };
                self.emit(op, from, &[to, source]);
            }
            lir::Op::ZeroExtend => {
                let source = self.read(a, Ty::I32);
                self.emit(Op::Mov, Ty::I32, &[write(result, Ty::I32), source]);
            }
            op => unreachable!("lowering leaves no {op:?} for AArch64"),
        }
    }

    fn shift(&mut self, op: Op, inst: lir::Inst, to: Operand) {
        let (ty, [a, b, _]) = (inst.ty, inst.args);
        let known = self.lir.constant(b).map(|amount| amount & i64::from(ty.bits() - 1));
        let operands = [to, self.read(a, ty), known.map_or_else(|| self.read(b, ty), Operand::Imm)];
        self.emit(op, ty, &operands);
    }

    /// The source, the kind and the amount of a shift by a constant that nothing else needs.
    fn constant_shift(&self, value: Value) -> Option<(Value, Shift, i64)> {
        let inst = self.sole(value)?;
        let shift = match inst.op {
            lir::Op::Shl => Shift::Left,
            lir::Op::LShr => Shift::Right,
            lir::Op::AShr => Shift::Arithmetic,
            _ => return None,
        };
        Some((inst.args[0], shift, self.lir.constant(inst.args[1])? & i64::from(inst.ty.bits() - 1)))
    }

    /// `a op b`, where the instruction does any shift of `b` itself.
    fn with_shifted(&mut self, op: Op, ty: Ty, to: Operand, a: Value, b: Value) {
        let first = self.read(a, ty);
        match self.constant_shift(b) {
            Some((source, shift, amount)) => {
                let source = self.read(source, ty);
                self.emit(op, ty, &[to, first, source, Operand::Shift(shift), Operand::Imm(amount)]);
            }
            None => {
                let second = self.read(b, ty);
                self.emit(op, ty, &[to, first, second]);
            }
        }
    }

    /// If a value is a word that is extended and then shifted a little: the word, whether it is signed, and the shift.
    fn extended_word(&self, value: Value) -> Option<(Value, bool, u8)> {
        let (value, shift) = match self.constant_shift(value) {
            Some((source, Shift::Left, amount @ ..=4)) => (source, amount as u8),
            _ => (value, 0),
        };
        let inst = self.sole(value).filter(|inst| inst.ty == Ty::I64)?;
        let signed = inst.op == lir::Op::SignExtend(Ty::I32);
        (signed || inst.op == lir::Op::ZeroExtend).then_some((inst.args[0], signed, shift))
    }

    fn add_or_subtract(&mut self, inst: lir::Inst, to: Operand) {
        let (ty, [mut a, mut b, _], adds) = (inst.ty, inst.args, inst.op == lir::Op::Add);
        let (op, opposite) = if adds { (Op::Add, Op::Sub) } else { (Op::Sub, Op::Add) };
        if let Some((low, [x, y])) = self.carry_chain(inst) {
            let sum = self.by_product(low);
            self.apply(if adds { Op::Adds } else { Op::Subs }, self.lir[low], sum);
            let operands = [to, self.read(x, ty), self.read(y, ty)];
            return self.emit(if adds { Op::Adc } else { Op::Sbc }, ty, &operands);
        }
        if let Some(number) = self.lir.constant(b) {
            for (op, number) in [(op, number), (opposite, number.wrapping_neg())] {
                if is_addend(number) {
                    let first = self.read(a, ty);
                    return self.emit(op, ty, &[to, first, Operand::Imm(number)]);
                }
            }
        }
        if !adds && self.lir.constant(a) == Some(0) {
            let negated = self.read(b, ty);
            return self.emit(Op::Neg, ty, &[to, negated]);
        }
        let product = |value| self.sole(value).filter(|inst| inst.op == lir::Op::Mul);
        let folds = |value| product(value).is_some() || self.constant_shift(value).is_some();
        if adds && folds(a) && !folds(b) {
            (a, b) = (b, a);
        }
        if let Some(lir::Inst { args: [x, y, _], .. }) = product(b) {
            let operands = [to, self.read(x, ty), self.read(y, ty), self.read(a, ty)];
            return self.emit(if adds { Op::Madd } else { Op::Msub }, ty, &operands);
        }
        if let Some((word, signed, shift)) = self.extended_word(b) {
            let operands = [to, self.read(a, ty), self.read(word, Ty::I32)];
            return self.emit(Instruction::Extended { op, signed, shift }, ty, &operands);
        }
        self.with_shifted(op, ty, to, a, b);
    }

    fn logical(&mut self, inst: lir::Inst, to: Operand) {
        let (ty, [mut a, mut b, _]) = (inst.ty, inst.args);
        let (op, with_inverse) = match inst.op {
            lir::Op::And => (Op::And, Op::Bic),
            lir::Op::Or => (Op::Orr, Op::Orn),
            _ => (Op::Eor, Op::Eon),
        };
        match (self.lir.constant(b), self.constant_shift(a)) {
            (Some(-1), _) if op == Op::Eor => {
                let inverted = self.read(a, ty);
                return self.emit(Op::Mvn, ty, &[to, inverted]);
            }
            (Some(mask @ 1..), Some((source, Shift::Right, start)))
                if op == Op::And
                    && mask.count_ones() == mask.trailing_ones()
                    && start + i64::from(mask.count_ones()) <= ty.bits().into() =>
            {
                let operands = [to, self.read(source, ty), Operand::Imm(start), Operand::Imm(mask.count_ones().into())];
                return self.emit(Op::Ubfx, ty, &operands);
            }
            (Some(mask), _) if bit_pattern(mask, ty).is_some() => {
                let first = self.read(a, ty);
                return self.emit(op, ty, &[to, first, Operand::Imm(ty.unsigned(mask) as i64)]);
            }
            _ => {}
        }
        let inverse_of = |value| {
            let inst = self.sole(value).filter(|inst| inst.op == lir::Op::Xor)?;
            (self.lir.constant(inst.args[1]) == Some(-1)).then_some(inst.args[0])
        };
        if inverse_of(b).is_none() && (inverse_of(a).is_some() || self.constant_shift(a).is_some()) {
            (a, b) = (b, a);
        }
        match inverse_of(b) {
            Some(source) => self.with_shifted(with_inverse, ty, to, a, source),
            None => self.with_shifted(op, ty, to, a, b),
        }
    }
}
