//! Selection of memory accesses, conditions and the operations that need particular registers.

use super::float::move_for;
use super::inst::{Float, Instruction, Int, Plain, RAX, RBP, RBX, RDX, RSP};
use super::{Mode, Selector, X86, abi32};
use crate::lir::{self, Cond, FloatCond, Op, TlsModel, Ty, Update, Value, X87};
use crate::machine::Machine;
use crate::mir::{Address, Base, Flags, Operand, Reg, RegSet, early, modify, read, write};

impl Selector<'_> {
    pub(super) fn select(&mut self, value: Value) {
        let inst = self.lir[value];
        let (ty, [a, b, c]) = (inst.ty, inst.args);
        match inst.op {
            Op::Store(memory) => return self.store(memory, a, b, inst.imm == 1),
            Op::AtomicUpdate(op, memory) => return self.atomic_update(op, memory, a, b),
            Op::Fence => return self.emit(Plain::Mfence, ty, &[]),
            Op::Trap => return self.emit(Plain::Ud2, ty, &[]),
            Op::DebugTrap => return self.emit(Plain::Int3, ty, &[]),
            Op::SetStackPointer => return self.copy_value(RSP, a),
            Op::Prefetch => {
                let address = self.memory(a);
                return self.emit(Plain::Prefetcht0, ty, &[address]);
            }
            Op::X87(op) if !matches!(op, X87::Compare(_)) => {
                let address = (a != Value::NONE).then(|| self.memory(a));
                return self.emit(Instruction::X87(op), ty, address.as_slice());
            }
            _ => {}
        }
        let result = self.result(value);
        match inst.op {
            Op::Load(memory) | Op::VolatileLoad(memory) => {
                let from = self.memory(a);
                self.emit(load_for(memory, ty, inst.imm == 1), ty, &[from, write(result, ty)]);
            }
            Op::Compare(cond @ (Cond::Slt | Cond::Sge)) if self.lir[a].ty == ty && self.lir.constant(b) == Some(0) => {
                self.copy_value(result, a);
                if cond == Cond::Sge {
                    self.emit(Int::Not, ty, &[modify(result, ty)]);
                }
                self.emit(Int::Shr, ty, &[Operand::Imm(31), modify(result, ty)]);
            }
            Op::Compare(_) | Op::FloatCompare(_) => {
                let flags = self.compare(inst);
                self.set(flags, result);
            }
            Op::X87(op @ X87::Compare(cond)) => {
                self.emit(Instruction::X87(op), ty, &[]);
                self.set(float_flags(cond), result);
            }
            Op::Select if ty.is_int() => self.conditional_move(ty, result, a, b, c),
            Op::CompareSwap(memory) => {
                let (address, new) = (self.memory(a), self.read(c, memory));
                self.copy_value(RAX, b);
                let rax = RegSet::of(&[RAX]);
                self.emit(
                    Instruction::Locked(Int::Cmpxchg),
                    memory,
                    &[new, address, Operand::Reads(rax), Operand::Writes(rax)],
                );
                self.copy(ty, result, RAX);
            }
            Op::Swap(memory) | Op::FetchAdd(memory) => {
                let address = self.memory(a);
                self.copy_value(result, b);
                let op = if inst.op == Op::Swap(memory) { Int::Xchg.into() } else { Instruction::Locked(Int::Xadd) };
                self.emit(op, memory, &[modify(result, memory), address]);
            }
            Op::ThreadLocal(symbol, model) => self.thread_local(symbol, model, result),
            Op::ThreadPointer => self.emit(Instruction::ThreadPointer, ty, &[write(result, ty)]),
            Op::StackPointer => self.copy(ty, result, RSP),
            Op::FramePointer => self.copy(ty, result, RBP),
            Op::ReturnAddress => {
                let address = Address::new(Base::Stack(lir::Area::Incoming), -(ty.bytes() as i32));
                self.emit(Int::Mov, ty, &[Operand::Mem(address), write(result, ty)]);
            }
            Op::CycleCounter => {
                self.emit(Plain::Rdtsc, ty, &[Operand::Writes(RegSet::of(&[RAX, RDX]))]);
                if ty == Ty::I32 {
                    return self.copy(ty, result, RAX);
                }
                self.emit(Int::Shl, ty, &[Operand::Imm(32), modify(RDX, ty)]);
                self.emit(
                    Int::Lea,
                    ty,
                    &[Operand::Mem(Address { index: Some(RDX), ..Address::new(Base::Reg(RAX), 0) }), write(result, ty)],
                );
            }
            Op::Simd(op, lane) => self.simd(op, lane, inst, result),
            _ if ty.is_int() && self.lir[a].ty.is_int() => self.integer(value, inst, result),
            _ => self.float(inst, result),
        }
    }

    fn thread_local(&mut self, symbol: lir::Sym, model: TlsModel, result: Reg) {
        let (op, word) = (Instruction::ThreadLocal(model), self.target.word());
        if model == TlsModel::LocalExec {
            return self.emit(op, word, &[Operand::Mem(Address::new(Base::Symbol(symbol), 0)), write(result, word)]);
        }
        let mut entry = Address::new(Base::Got(symbol), 0);
        if model == TlsModel::Dynamic || !self.target.has_absolute_addresses() {
            entry = self.fixed_address(entry.base, 0);
        }
        if model == TlsModel::InitialExec {
            let role = if entry.index.is_some() { early } else { write };
            return self.emit(op, word, &[Operand::Mem(entry), role(result, word)]);
        }
        // The linker knows the sequence only with this register.
        if let (Mode::Protected, Some(anchor), false) = (Mode::of(self.target), entry.index, self.target.is_darwin()) {
            self.copy(word, RBX, anchor);
            entry.index = Some(RBX);
        }
        self.emit(op, word, &[Operand::Mem(entry), Operand::Writes(X86::clobbered_by_calls(self.target))]);
        self.copy(word, result, RAX);
    }

    pub(super) fn swap_pair(&mut self, arguments: Operand) {
        let ([.., address], old) = abi32::PAIR_SWAP;
        let place = Operand::Mem(Address::new(Base::Reg(address), 0));
        self.emit(Plain::Cmpxchg8b, Ty::I32, &[place, arguments, Operand::Writes(RegSet::of(&old))]);
    }

    /// An aligned load of eight bytes into a vector register is atomic.
    pub(super) fn load_pair(&mut self) {
        let ((address, halves), pair) = (abi32::PAIR_LOAD, self.temp(Ty::V128));
        self.emit(Plain::Movq, Ty::V128, &[Operand::Mem(Address::new(Base::Reg(address), 0)), write(pair, Ty::V128)]);
        for (half, to) in (0..).zip(halves) {
            self.half(to, pair, half);
        }
    }

    fn store(&mut self, memory: Ty, address: Value, value: Value, aligned: bool) {
        let ty = self.lir[value].ty;
        if self.update_in_place(memory, address, value) {
            return;
        }
        let width = Ty::int(memory.bits());
        let (op, ty, from) = match self.immediate(value, width) {
            Some(immediate) => (Int::Mov.into(), width, immediate),
            None if ty.is_int() => (Int::Mov.into(), memory, self.read(value, memory)),
            None => (load_for(memory, ty, aligned), ty, self.read(value, ty)),
        };
        let to = self.memory(address);
        self.emit(op, ty, &[from, to]);
    }

    /// Turns a load, an operation and a store to the same place into one instruction.
    fn update_in_place(&mut self, memory: Ty, address: Value, value: Value) -> bool {
        let Some(inst) = self.sole(value) else { return false };
        let op = match inst.op {
            Op::Add => Int::Add,
            Op::Sub => Int::Sub,
            Op::And => Int::And,
            Op::Or => Int::Or,
            Op::Xor => Int::Xor,
            _ => return false,
        };
        let other = match inst.args {
            [a, b, _] if self.movable_load(a) == Some((memory, address)) => b,
            [a, b, _] if inst.op.commutes() && self.movable_load(b) == Some((memory, address)) => a,
            _ => return false,
        };
        self.update(Instruction::Int, op, memory, address, other);
        true
    }

    fn update(&mut self, form: fn(Int) -> Instruction, op: Int, memory: Ty, address: Value, value: Value) {
        let (from, to) = (self.reg_or_immediate(value, memory), self.memory(address));
        match (op, from) {
            (Int::Add, Operand::Imm(1)) | (Int::Sub, Operand::Imm(-1)) => self.emit(form(Int::Inc), memory, &[to]),
            (Int::Add, Operand::Imm(-1)) | (Int::Sub, Operand::Imm(1)) => self.emit(form(Int::Dec), memory, &[to]),
            _ => self.emit(form(op), memory, &[from, to]),
        }
    }

    fn atomic_update(&mut self, op: Update, memory: Ty, address: Value, value: Value) {
        let op = match op {
            Update::Add => Int::Add,
            Update::Sub => Int::Sub,
            Update::And => Int::And,
            Update::Or => Int::Or,
            Update::Xor => Int::Xor,
        };
        self.update(Instruction::Locked, op, memory, address, value);
    }

    pub(super) fn test(&mut self, condition: Value) -> Flags {
        let (condition, comparison, negated) = self.comparison(condition);
        let flags = comparison.map(|inst| self.compare(inst)).unwrap_or_else(|| self.test_zero(condition, Cond::Ne));
        if negated { flags.inverse() } else { flags }
    }

    /// Like [`Self::test`], but gives a condition that one instruction can use.
    pub(super) fn test_simply(&mut self, condition: Value) -> Flags {
        match self.comparison(condition).1 {
            Some(inst) if inst.op == Op::FloatCompare(FloatCond::Equal) => self.test_zero(condition, Cond::Ne),
            _ => self.test(condition),
        }
    }

    fn test_zero(&mut self, value: Value, cond: Cond) -> Flags {
        let ty = self.lir[value].ty;
        match self.sole(value).filter(|inst| inst.op == Op::And) {
            Some(lir::Inst { args: [a, b, _], .. }) => {
                let is_byte = self.lir.constant(b).is_some_and(|mask| mask as u64 <= 0xff) && cond.is_equality();
                let ty = if is_byte { Ty::I8 } else { ty };
                let (mask, tested) = (self.reg_or_immediate(b, ty), self.reg_or_memory(a, ty));
                self.emit(Int::Test, ty, &[mask, tested]);
            }
            None => {
                let tested = self.read(value, ty);
                self.emit(Int::Test, ty, &[tested, tested]);
            }
        }
        match cond {
            Cond::Slt => Flags::Negative,
            Cond::Sge => Flags::NotNegative,
            _ => cond.into(),
        }
    }

    pub(super) fn compare(&mut self, inst: lir::Inst) -> Flags {
        let [mut a, mut b, _] = inst.args;
        let mut ty = self.lir[a].ty;
        let mut cond = match inst.op {
            Op::Compare(cond) => cond,
            Op::FloatCompare(cond) => {
                let operands = [self.reg_or_memory(b, ty), self.read(a, ty)];
                self.emit(Instruction::Scalar(Float::Ucomi), ty, &operands);
                return float_flags(cond);
            }
            _ => unreachable!("not a comparison"),
        };
        if let Some((source, unshifted)) = self.unshifted(a, b).filter(|_| cond.is_equality()) {
            let tested = self.reg_or_memory(source, ty);
            self.emit(Int::Cmp, ty, &[Operand::Imm(unshifted.into()), tested]);
            return cond.into();
        }
        if let Some(constant) = self.lir.constant(b) {
            if let Some((narrow, source, signed)) = self.narrow_source(a)
                && constant == if signed { narrow.wrap(constant) } else { narrow.unsigned(constant) as i64 }
            {
                (ty, a, cond) = (narrow, source, if signed { cond } else { cond.unsigned() });
            } else if constant == 0 && !self.folds_load(a, ty) {
                return self.test_zero(a, cond);
            }
        }
        if let Some(immediate) = self.immediate(b, ty) {
            let tested = self.reg_or_memory(a, ty);
            self.emit(Int::Cmp, ty, &[immediate, tested]);
            return cond.into();
        }
        if self.folds_load(a, ty) {
            (a, b, cond) = (b, a, cond.swapped());
        }
        let operands = [self.reg_or_memory(b, ty), self.read(a, ty).or_slot()];
        self.emit(Int::Cmp, ty, &operands);
        cond.into()
    }

    /// For a sum that is made only to be compared with a number: its other term, and the number less the addend.
    fn unshifted(&self, sum: Value, number: Value) -> Option<(Value, i32)> {
        let inst = self.sole(sum).filter(|inst| inst.op == Op::Add)?;
        let difference = self.lir.constant(number)?.wrapping_sub(self.lir.constant(inst.args[1])?);
        Some((inst.args[0], inst.ty.wrap(difference).try_into().ok()?))
    }

    /// If a value only extends a narrow one: the narrow type, the source, and whether the extension is signed.
    fn narrow_source(&self, value: Value) -> Option<(Ty, Value, bool)> {
        let inst = self.sole(value)?;
        match inst.op {
            Op::SignExtend(from) => Some((from, inst.args[0], true)),
            Op::And if self.lir.constant(inst.args[1]) == Some(0xff) => Some((Ty::I8, inst.args[0], false)),
            Op::Load(memory @ (Ty::I8 | Ty::I16)) if self.folds_load(value, memory) => Some((memory, value, false)),
            _ => None,
        }
    }

    /// Makes 0 or 1 of the flags.
    pub(super) fn set(&mut self, flags: Flags, result: Reg) {
        let byte = self.temp(Ty::I32);
        let (first, second) = match flags {
            Flags::OrderedEqual => (Flags::Equal, Some((Flags::Ordered, Int::And))),
            Flags::UnorderedOrNotEqual => (Flags::NotEqual, Some((Flags::Unordered, Int::Or))),
            _ => (flags, None),
        };
        self.emit_if(first, Plain::Set, Ty::I8, &[write(byte, Ty::I8)]);
        if let Some((second, join)) = second {
            let other = self.temp(Ty::I32);
            self.emit_if(second, Plain::Set, Ty::I8, &[early(other, Ty::I8)]);
            self.emit(join, Ty::I8, &[read(other, Ty::I8), modify(byte, Ty::I8)]);
        }
        self.emit(Instruction::ZeroExtend(Ty::I8), Ty::I32, &[read(byte, Ty::I8), write(result, Ty::I32)]);
    }

    /// Which value of a select to start from and which to move in; true if that inverts the condition.
    pub(super) fn select_order(&self, taken: Value, other: Value) -> (Value, Value, bool) {
        let is_constant = |value: Value| self.lir[value].op.floats();
        let swap = !is_constant(other) && (is_constant(taken) || self.dies_here(taken) && !self.dies_here(other));
        if swap { (taken, other, true) } else { (other, taken, false) }
    }

    fn conditional_move(&mut self, ty: Ty, result: Reg, condition: Value, taken: Value, other: Value) {
        let (start, moved, inverted) = self.select_order(taken, other);
        let (start, moved) = (self.reg(start), self.read(moved, ty).or_slot());
        let flags = self.test_simply(condition);
        self.copy(ty, result, start);
        self.emit_if(if inverted { flags.inverse() } else { flags }, Int::Cmov, ty, &[moved, modify(result, ty)]);
    }
}

fn float_flags(cond: FloatCond) -> Flags {
    match cond {
        FloatCond::Equal => Flags::OrderedEqual,
        FloatCond::Greater => Flags::Above,
        FloatCond::GreaterEqual => Flags::AboveEqual,
        FloatCond::Unordered => Flags::Unordered,
    }
}

/// The instruction that moves `memory` to or from a value of type `ty`.
fn load_for(memory: Ty, ty: Ty, aligned: bool) -> Instruction {
    match (memory, ty) {
        (Ty::I8 | Ty::I16, _) => Instruction::ZeroExtend(memory),
        (_, Ty::I32 | Ty::I64) => Int::Mov.into(),
        (Ty::I32, _) => Plain::Movd.into(),
        (Ty::I64, _) => Plain::Movq.into(),
        _ => move_for(memory, aligned),
    }
}
