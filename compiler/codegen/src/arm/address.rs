//! ARM's addressing modes, including those that step their base.

use super::Selector;
use super::inst::{Access, Instruction, Step};
use super::select::{Operands, WORD};
use crate::lir::{Op, Value};
use crate::mir::{Address, Base, Operand, Role, modify};

impl Selector<'_> {
    /// A load or a store. Where the pointer is about to be stepped, or has just been, the access does that too.
    pub(super) fn transfer(&mut self, value: Value, op: Access, register: Operand) {
        let pointer = self.lir[value].args[0];
        let (stepped, step) = match self.deferred.take_if(|(access, _)| *access == value) {
            Some((_, next)) => (next, if self.lir[next].op == Op::Sub { Step::BackAfter } else { Step::After }),
            None if self.steps(op, pointer)
                && self.lir[pointer].op == Op::Add
                && self.is_in_this_block(pointer)
                && self.is_wanted(pointer)
                && self.lir[value].args[1] != pointer =>
            {
                (pointer, Step::Before)
            }
            None if matches!(op, Access::Ldr | Access::Str) && self.lir[value].imm == 1 => {
                let address = Operand::Mem(self.address(op, pointer));
                return self.emit(Instruction::Word(op), WORD, &[register, address]);
            }
            None => return self.access(op, Some(register), pointer),
        };
        let [start, by, _] = self.lir[stepped].args;
        let (base, by) =
            (self.by_product(stepped), self.lir.constant(by).map_or_else(|| self.read(by, WORD), Operand::Imm));
        self.copy_value(base, start);
        // A load must not write the register of its own step either.
        let register = match register {
            Operand::Reg { reg, role: Role::Write, ty, or_slot } => {
                Operand::Reg { reg, role: Role::EarlyWrite, ty, or_slot }
            }
            other => other,
        };
        self.emit(Instruction::Indexed(op, step), WORD, &[register, modify(base, WORD), by]);
    }

    /// Whether a value moves a pointer that nothing needs afterwards, by as much as an access can.
    fn steps(&self, op: Access, value: Value) -> bool {
        let inst = self.lir[value];
        self.target.optimise
            && matches!(inst.op, Op::Add | Op::Sub)
            && op.reach() & 1 == 1
            && !self.lir[inst.args[0]].op.floats()
            && self.dies_here(inst.args[0])
            && self.lir.constant(inst.args[1]).is_none_or(|by| op.reaches(by))
    }

    /// Leaves a pointer's step to the access just before it, if there is one.
    pub(super) fn defer_step(&mut self, value: Value) -> bool {
        let [pointer, by, _] = self.lir[value].args;
        let takes_it = |&access: &Value| {
            let inst = self.lir[access];
            let op = match inst.op {
                Op::Load(memory) if self.is_wanted(access) => Access::pair(memory).0,
                Op::Store(memory) if inst.args[1] != pointer => Access::pair(memory).1,
                _ => return false,
            };
            let is_ready = self.lir[by].op == Op::Const || by < access && self.lir[by].op != Op::Shl;
            inst.args[0] == pointer && is_ready && self.steps(op, value)
        };
        let access = self.recent(value).find(takes_it).filter(|_| self.deferred.is_none());
        self.deferred = access.map(|access| (access, value)).or(self.deferred);
        access.is_some()
    }

    pub(super) fn access(&mut self, op: Access, register: Option<Operand>, pointer: Value) {
        let address = Operand::Mem(self.address(op, pointer));
        self.emit(Instruction::Access(op), WORD, &register.into_iter().chain([address]).collect::<Operands>());
    }

    fn address(&mut self, op: Access, pointer: Value) -> Address {
        let inst = self.lir[pointer];
        let [a, b, _] = inst.args;
        match inst.op {
            Op::Stack(area) if op.reach() & 1 == 1 || inst.imm % 4 == 0 => {
                return Address::new(Base::Stack(area), inst.imm as i32);
            }
            Op::Add => {}
            _ => return Address::new(Base::Reg(self.reg(pointer)), 0),
        }
        match self.lir.constant(b) {
            Some(offset) if op.reaches(offset) => Address::new(Base::Reg(self.reg(a)), offset as i32),
            _ if op.reach() & 1 == 1 && self.is_in_this_block(pointer) && !self.is_wanted(pointer) => {
                let scale = self.lir[b].op == Op::Shl && op.reach() > 0xff;
                let shift = scale.then(|| self.lir.constant(self.lir[b].args[1])).flatten();
                let index = if shift.is_some() { self.lir[b].args[0] } else { b };
                Address {
                    base: Base::Reg(self.reg(a)),
                    index: Some(self.reg(index)),
                    shift: shift.unwrap_or(0) as u8,
                    offset: 0,
                }
            }
            _ => Address::new(Base::Reg(self.reg(pointer)), 0),
        }
    }
}
