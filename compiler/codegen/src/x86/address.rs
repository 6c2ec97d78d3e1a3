//! Folds arithmetic into addressing modes, and loads and constants into operands.

use super::Selector;
use super::inst::{Instruction, Int};
use crate::lir::{self, Op, TlsModel, Ty, Value};
use crate::mir::{Address, Base, Operand, Reg, write};

/// A sum of at most two values and a constant.
#[derive(Clone, Copy, Default)]
struct Sum {
    terms: [Option<Value>; 2],
    offset: i32,
}

/// Leaves room for the offset of a slot or a symbol.
const MAX_OFFSET: i64 = 1 << 25;

impl Sum {
    fn add_offset(&mut self, offset: i64) -> bool {
        let total =
            i64::from(self.offset).checked_add(offset).filter(|total| (-MAX_OFFSET..MAX_OFFSET).contains(total));
        total.inspect(|&total| self.offset = total as i32).is_some()
    }
}

impl Selector<'_> {
    /// The addressing mode for a pointer.
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let mut sum = Sum::default();
        self.gather(pointer, &mut sum, 0, true);
        self.mode(sum)
    }

    /// The operand of a `lea` that adds two values.
    pub(super) fn sum(&mut self, ty: Ty, a: Value, b: Value) -> Address {
        if let Some(offset) = self.lir.constant(b).filter(|&offset| ty.wrap(offset) != offset) {
            return Address::new(Base::Reg(self.reg(a)), offset as i32);
        }
        let mut sum = Sum::default();
        if !(self.gather(a, &mut sum, 1, false) && self.gather(b, &mut sum, 1, false)) {
            sum = Sum { terms: [Some(a), Some(b)], offset: 0 };
        }
        self.mode(sum)
    }

    /// Adds a value to the sum, taking additions apart where that pays. False if there is no room.
    fn gather(&self, value: Value, sum: &mut Sum, depth: u32, is_access: bool) -> bool {
        let inst = self.lir[value];
        if self.lir.constant(value).is_some_and(|offset| sum.add_offset(offset)) {
            return true;
        }
        if inst.op == Op::Add && depth < 4 {
            let [a, b, _] = inst.args;
            let pays = match self.lir.constant(b) {
                _ if self.sole(value).is_some() => true,
                // Reading through a stepped pointer's old value would keep both alive.
                Some(_) => is_access && !(self.lir[a].op == Op::Param && self.is_wanted(value)),
                None => is_access && self.is_in_this_block(value) && !self.is_wanted(value),
            };
            let mut wider = *sum;
            if pays
                && self.gather(a, &mut wider, depth + 1, is_access)
                && self.gather(b, &mut wider, depth + 1, is_access)
            {
                *sum = wider;
                return true;
            }
            // A deep left side may have used up the room that the right side needs.
            if pays && sum.terms[0].is_none() && self.lir.constant(b).is_none() {
                sum.terms = [Some(a), Some(b)];
                return true;
            }
        }
        sum.terms.iter_mut().find(|term| term.is_none()).map(|term| *term = Some(value)).is_some()
    }

    /// A value as an index and its scale.
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let inst = self.lir[value];
        let shift = (inst.op == Op::Shl).then(|| self.lir.constant(inst.args[1]))??;
        (1..=3).contains(&shift).then_some((inst.args[0], shift as u8))
    }

    fn mode(&mut self, mut sum: Sum) -> Address {
        let is_fixed = |value: Value| matches!(self.lir[value].op, Op::Stack(_) | Op::Symbol(_));
        let (base, index) = match sum.terms {
            [Some(a), Some(b)] if is_fixed(b) || self.scaled(a).is_some() => (Some(b), Some(a)),
            [Some(a), None] if self.scaled(a).is_some() && !self.is_wanted(a) => (None, Some(a)),
            [base, index] => (base, index),
        };
        let (mut index, shift) = index.map_or((None, 0), |index| {
            self.scaled(index).map_or((Some(index), 0), |(index, shift)| (Some(index), shift))
        });
        if let Some(step) = index.and_then(|index| self.sole(index)).filter(|step| step.op == Op::Add)
            && self.lir.constant(step.args[1]).is_some_and(|by| sum.add_offset(by.saturating_mul(1 << shift)))
        {
            index = Some(step.args[0]);
        }
        let base = base.map_or(Base::Absolute, |base| match self.lir[base].op {
            Op::Stack(area) if sum.add_offset(self.lir[base].imm) => Base::Stack(area),
            Op::Symbol(symbol)
                if (index.is_none() || self.target.has_absolute_addresses()) && sum.add_offset(self.lir[base].imm) =>
            {
                Base::Symbol(symbol)
            }
            _ => Base::Reg(self.reg(base)),
        });
        if super::is_anchored(self.target, base) {
            return self.fixed_address(base, sum.offset);
        }
        Address { base, index: index.map(|index| self.reg(index)), shift, offset: sum.offset }
    }

    pub(super) fn memory(&mut self, pointer: Value) -> Operand {
        let (start, offset) = match self.lir[pointer] {
            lir::Inst { op: Op::Add, args: [a, b, _], .. } => (a, self.lir.constant(b)),
            _ => (pointer, Some(0)),
        };
        Operand::Mem(match (self.lir[start].op, offset) {
            // Only an access goes through the thread's segment, and never a `lea`.
            (Op::ThreadLocal(symbol, TlsModel::LocalExec), Some(offset @ 0..MAX_OFFSET)) => {
                Address::new(Base::Thread(symbol), offset as i32)
            }
            _ => self.address(pointer),
        })
    }

    /// The address of something that the linker places.
    pub(super) fn fixed_address(&mut self, base: Base, offset: i32) -> Address {
        let index = if super::is_anchored(self.target, base) { Some(self.anchor()) } else { None };
        Address { base, index, shift: 0, offset }
    }

    pub(super) fn pool_operand(&mut self, ty: Ty, bits: u128) -> Operand {
        let entry = Base::Pool(self.pooled(ty, bits));
        Operand::Mem(self.fixed_address(entry, 0))
    }

    /// Whether [`Self::reg_or_memory`] would fold a load.
    pub(super) fn folds_load(&self, value: Value, ty: Ty) -> bool {
        // A vector operand must be aligned, which a load need not be.
        (ty != Ty::V128 || self.lir[value].imm == 1)
            && self.movable_load(value).is_some_and(|(memory, _)| memory.bytes() >= ty.bytes())
    }

    /// The low part of a value, from a register or straight from memory.
    pub(super) fn reg_or_memory(&mut self, value: Value, ty: Ty) -> Operand {
        match self.constant_bits(value) {
            Some(bits) if !ty.is_int() && bits != 0 => self.pool_operand(ty, bits),
            _ if self.folds_load(value, ty) => self.memory(self.lir[value].args[0]),
            _ => self.read(value, ty).or_slot(),
        }
    }

    /// A value as an immediate operand of the given type, if it fits one.
    pub(super) fn immediate(&self, value: Value, ty: Ty) -> Option<Operand> {
        let inst = self.lir[value];
        match inst.op {
            Op::Const if inst.ty != Ty::V128 && ty.bytes() <= self.target.word().bytes() => {
                i32::try_from(ty.wrap(inst.imm)).ok().map(|imm| Operand::Imm(imm.into()))
            }
            Op::Symbol(symbol) if self.target.has_absolute_addresses() && ty == self.target.word() => {
                Some(Operand::Symbol(symbol, inst.imm as i32))
            }
            _ => None,
        }
    }

    /// An integer as whichever operand is cheapest.
    pub(super) fn any_operand(&mut self, value: Value, ty: Ty) -> Operand {
        self.immediate(value, ty).unwrap_or_else(|| self.reg_or_memory(value, ty))
    }

    pub(super) fn reg_or_immediate(&mut self, value: Value, ty: Ty) -> Operand {
        self.immediate(value, ty).unwrap_or_else(|| self.read(value, ty))
    }

    pub(super) fn materialise(&mut self, value: Value, to: Reg) {
        let inst = self.lir[value];
        let at = |this: &mut Self, base| Operand::Mem(this.fixed_address(base, inst.imm as i32));
        let (op, ty, from) = match (inst.op, self.constant_bits(value)) {
            (_, Some(0)) => return self.emit(Instruction::Clear, inst.ty, &[write(to, inst.ty)]),
            (_, Some(u128::MAX)) => return self.emit(Instruction::Fill, inst.ty, &[write(to, inst.ty)]),
            (_, Some(bits)) if !inst.ty.is_int() => {
                let from = self.pool_operand(inst.ty, bits);
                return self.emit(super::float::move_for(inst.ty, true), inst.ty, &[from, write(to, inst.ty)]);
            }
            (_, Some(bits)) if bits <= u32::MAX.into() => (Int::Mov, Ty::I32, Operand::Imm(inst.imm)),
            (_, Some(_)) if i32::try_from(inst.imm).is_ok() => (Int::Mov, Ty::I64, Operand::Imm(inst.imm)),
            (Op::Stack(area), _) => (Int::Lea, inst.ty, at(self, Base::Stack(area))),
            (Op::Symbol(symbol), _) if self.target.has_absolute_addresses() && inst.imm >= 0 => {
                (Int::Mov, Ty::I32, Operand::Symbol(symbol, inst.imm as i32))
            }
            (Op::Symbol(symbol), _) => (Int::Lea, inst.ty, at(self, Base::Symbol(symbol))),
            (Op::Got(symbol), _) => (Int::Mov, inst.ty, at(self, Base::Got(symbol))),
            _ => (Int::Movabs, Ty::I64, Operand::Imm(inst.imm)),
        };
        let to = if op == Int::Mov && ty == inst.ty { write(to, ty).or_slot() } else { write(to, ty) };
        self.emit(op, ty, &[from, to]);
    }
}
