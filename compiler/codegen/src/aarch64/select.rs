//! Selection of constants, memory accesses, conditions and scalar floats.

use super::inst::{FP, Instruction, Op, SP, View, X0, bit_pattern, is_addend, reaches, short_float};
use super::{Selector, abi};
use crate::lir::{self, Cond, FloatCond, TlsModel, Ty, Value};
use crate::mir::{Address, Base, Flags, Operand, Reg, early, read, write};

const WORD: Ty = Ty::I64;

impl Selector<'_> {
    pub(super) fn materialise(&mut self, value: Value, to: Reg) {
        let inst = self.lir[value];
        let base = match inst.op {
            lir::Op::Stack(area) => Base::Stack(area),
            lir::Op::Symbol(symbol) => Base::Symbol(symbol),
            lir::Op::Got(symbol) => Base::Got(symbol),
            _ => {
                return self.constant(
                    inst.ty,
                    self.constant_bits(value).expect("all else that floats is an address"),
                    to,
                );
            }
        };
        self.emit(Instruction::AddressOf, WORD, &[write(to, WORD), Operand::Mem(Address::new(base, inst.imm as i32))]);
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: u128, to: Reg) {
        let (to, number) = (write(to, ty), Operand::Imm(ty.wrap(bits as i64)));
        if ty.is_int() {
            self.emit(Instruction::Constant, ty, &[to, number]);
        } else if bits == 0 {
            self.emit(Instruction::Vector(Op::Clear, View::Whole(WORD), View::Whole(WORD)), ty, &[to]);
        } else if ty != Ty::V128 && short_float(bits as i64, ty).is_some() {
            self.emit(Op::FloatConstant, ty, &[to, number]);
        } else {
            let (place, page) = (Address::new(Base::Pool(self.pooled(ty, bits)), 0), self.temp(WORD));
            self.emit(Instruction::LoadConstant, ty, &[to, Operand::Mem(place), write(page, WORD)]);
        }
    }

    pub(super) fn select(&mut self, value: Value) {
        let inst = self.lir[value];
        let (ty, [a, b, c]) = (inst.ty, inst.args);
        match inst.op {
            lir::Op::Store(memory) => {
                let operands = [self.stored(b, memory), self.address(a, memory)];
                return self.emit(Op::Store, memory, &operands);
            }
            lir::Op::Release(memory) => {
                let operands = [self.stored(b, memory), self.plain_address(a)];
                return self.emit(Op::Stlr, memory, &operands);
            }
            lir::Op::Fence => return self.emit(Op::Fence, ty, &[]),
            lir::Op::Trap => return self.emit(Op::Trap, ty, &[]),
            lir::Op::DebugTrap => return self.emit(Op::DebugTrap, ty, &[]),
            lir::Op::SetStackPointer => {
                let from = self.read(a, WORD);
                return self.emit(Op::Mov, WORD, &[write(SP, WORD), from]);
            }
            lir::Op::Prefetch => {
                let address = self.plain_address(a);
                return self.emit(Op::Prefetch, WORD, &[address]);
            }
            _ => {}
        }
        let result = self.result(value);
        match inst.op {
            lir::Op::Load(memory) | lir::Op::VolatileLoad(memory) => {
                let address = self.address(a, memory);
                self.emit(Op::Load, memory, &[write(result, ty), address]);
            }
            lir::Op::Acquire(memory) => {
                let address = self.plain_address(a);
                self.emit(Op::Ldar, memory, &[write(result, ty), address]);
            }
            lir::Op::Compare(_) | lir::Op::FloatCompare(_) => {
                let flags = self.compare(inst);
                self.emit_if(flags, Op::Cset, ty, &[write(result, ty)]);
            }
            lir::Op::Select if ty == Ty::V128 => self.select_vector(result, a, b, c),
            lir::Op::Select => {
                let (operands, flags) = ([write(result, ty), self.read(b, ty), self.read(c, ty)], self.test(a));
                self.emit_if(flags, if ty.is_int() { Op::Csel } else { Op::Fcsel }, ty, &operands);
            }
            lir::Op::CompareSwap(memory) => {
                let operands = [early(result, ty), self.plain_address(a), self.read(b, ty), self.read(c, ty)];
                self.emit(Instruction::CompareSwap, memory, &operands);
            }
            lir::Op::Swap(memory) | lir::Op::FetchAdd(memory) => {
                let operands = [early(result, ty), self.plain_address(a), self.read(b, ty)];
                self.emit(Instruction::Exchange { adds: inst.op == lir::Op::FetchAdd(memory) }, memory, &operands);
            }
            lir::Op::ThreadLocal(symbol, model @ TlsModel::Dynamic) => {
                let operands = [write(X0, ty), Operand::Symbol(symbol, 0), Operand::Writes(abi::CLOBBERED)];
                self.emit(Instruction::ThreadLocal(model), ty, &operands);
                self.copy(ty, result, X0);
            }
            lir::Op::ThreadLocal(symbol, model) => {
                self.emit(Instruction::ThreadLocal(model), ty, &[write(result, ty), Operand::Symbol(symbol, 0)]);
            }
            lir::Op::ThreadPointer if self.target.is_darwin() => {
                self.emit(Op::DarwinThreadPointer, ty, &[write(result, ty)])
            }
            lir::Op::ThreadPointer => self.emit(Op::ThreadPointer, ty, &[write(result, ty)]),
            lir::Op::CycleCounter => self.emit(Op::CycleCounter, ty, &[write(result, ty)]),
            lir::Op::StackPointer => self.emit(Op::Mov, ty, &[write(result, ty), read(SP, ty)]),
            lir::Op::FramePointer => self.copy(ty, result, FP),
            lir::Op::FromHalf | lir::Op::ToHalf => self.convert_half(inst, result),
            lir::Op::Simd(op, lane) => self.simd(op, lane, inst, result),
            _ if ty.is_int() && self.lir[a].ty.is_int() => self.integer(inst, result),
            _ => self.float(inst, result),
        }
    }

    /// The register that a store reads, or the number zero for the zero register.
    fn stored(&mut self, value: Value, memory: Ty) -> Operand {
        match self.lir[value].ty {
            _ if memory != Ty::V128 && self.constant_bits(value) == Some(0) => Operand::Imm(0),
            ty if ty.is_int() => self.read(value, memory.widened()),
            ty => self.read(value, ty),
        }
    }

    fn plain_address(&mut self, pointer: Value) -> Operand {
        Operand::Mem(Address::new(Base::Reg(self.reg(pointer)), 0))
    }

    pub(super) fn address(&mut self, pointer: Value, memory: Ty) -> Operand {
        let inst = self.lir[pointer];
        let [a, b, _] = inst.args;
        match inst.op {
            lir::Op::Stack(area) => return Operand::Mem(Address::new(Base::Stack(area), inst.imm as i32)),
            lir::Op::Add => {}
            _ => return self.plain_address(pointer),
        }
        match self.lir.constant(b) {
            Some(offset) if reaches(offset, memory) => {
                Operand::Mem(Address::new(Base::Reg(self.reg(a)), offset as i32))
            }
            _ if self.is_in_this_block(pointer) && !self.is_wanted(pointer) => {
                let scale = memory.bytes().ilog2();
                let is_scaled =
                    self.lir[b].op == lir::Op::Shl && self.lir.constant(self.lir[b].args[1]) == Some(scale.into());
                let (index, shift) = if is_scaled { (self.lir[b].args[0], scale as u8) } else { (b, 0) };
                Operand::Mem(Address { base: Base::Reg(self.reg(a)), index: Some(self.reg(index)), shift, offset: 0 })
            }
            _ => self.plain_address(pointer),
        }
    }

    pub(super) fn test(&mut self, condition: Value) -> Flags {
        let (condition, comparison, negated) = self.comparison(condition);
        let flags = match comparison {
            Some(inst) => self.compare(inst),
            None => self.test_zero(condition, Cond::Ne),
        };
        if negated { flags.inverse() } else { flags }
    }

    fn test_zero(&mut self, value: Value, cond: Cond) -> Flags {
        let ty = self.lir[value].ty;
        if let Some(lir::Inst { op: lir::Op::And, args: [a, b, _], .. }) = self.sole(value) {
            let pattern = self.lir.constant(b).filter(|&mask| bit_pattern(mask, ty).is_some());
            let operands = [self.read(a, ty), pattern.map_or_else(|| self.read(b, ty), Operand::Imm)];
            self.emit(Op::Tst, ty, &operands);
        } else {
            let tested = self.read(value, ty);
            self.emit(Op::Cmp, ty, &[tested, Operand::Imm(0)]);
        }
        cond.into()
    }

    fn compare(&mut self, inst: lir::Inst) -> Flags {
        let ([a, b, _], ty) = (inst.args, self.lir[inst.args[0]].ty);
        let cond = match inst.op {
            lir::Op::Compare(cond) => cond,
            lir::Op::FloatCompare(cond) => {
                let other = if self.constant_bits(b) == Some(0) { Operand::Imm(0) } else { self.read(b, ty) };
                let tested = self.read(a, ty);
                self.emit(Op::Fcmp, ty, &[tested, other]);
                return match cond {
                    FloatCond::Equal => Flags::Equal,
                    FloatCond::Greater => Flags::Greater,
                    FloatCond::GreaterEqual => Flags::GreaterEqual,
                    FloatCond::Unordered => Flags::Unordered,
                };
            }
            _ => unreachable!("not a comparison"),
        };
        let (op, other) = match self.lir.constant(b) {
            Some(0) if cond.is_equality() => return self.test_zero(a, cond),
            Some(number) if is_addend(number) => (Op::Cmp, Operand::Imm(number)),
            Some(number) if is_addend(number.wrapping_neg()) => (Op::Cmn, Operand::Imm(-number)),
            _ => (Op::Cmp, self.read(b, ty)),
        };
        let tested = self.read(a, ty);
        self.emit(op, ty, &[tested, other]);
        cond.into()
    }

    fn float(&mut self, inst: lir::Inst, result: Reg) {
        let op = match inst.op {
            lir::Op::FAdd => Op::Fadd,
            lir::Op::FSub => Op::Fsub,
            lir::Op::FMul => Op::Fmul,
            lir::Op::FDiv => Op::Fdiv,
            lir::Op::FNeg => Op::Fneg,
            lir::Op::FAbs => Op::Fabs,
            lir::Op::FSqrt => Op::Fsqrt,
            lir::Op::FloatResize if inst.ty == Ty::F64 => Op::ToDouble,
            lir::Op::FloatResize => Op::ToSingle,
            lir::Op::SignedToFloat => Op::Scvtf,
            lir::Op::UnsignedToFloat => Op::Ucvtf,
            lir::Op::FloatToSigned => Op::Fcvtzs,
            lir::Op::FloatToUnsigned => Op::Fcvtzu,
            lir::Op::Bitcast if inst.ty.is_int() => Op::MoveToInt,
            lir::Op::Bitcast => Op::MoveFromInt,
            op => unreachable!("lowering leaves no {op:?} for AArch64"),
        };
        self.apply(op, inst, result);
    }

    fn convert_half(&mut self, inst: lir::Inst, result: Reg) {
        let (half, from, bits) = (View::Scalar(Ty::I16), self.lir[inst.args[0]].ty, self.temp(Ty::F32));
        let (source, to) = (self.read(inst.args[0], from), write(result, inst.ty));
        if inst.op == lir::Op::FromHalf {
            self.emit(Op::MoveFromInt, Ty::F32, &[write(bits, Ty::F32), source]);
            self.emit(
                Instruction::Vector(Op::FromHalf, View::Scalar(inst.ty), half),
                inst.ty,
                &[to, read(bits, Ty::F32)],
            );
        } else {
            let op = if from == Ty::F64 { Op::DoubleToHalf } else { Op::SingleToHalf };
            self.emit(Instruction::Vector(op, half, View::Scalar(from)), from, &[write(bits, Ty::F32), source]);
            self.emit(Op::MoveToInt, inst.ty, &[to, read(bits, Ty::F32)]);
        }
    }

    /// An instruction on all the operands of `inst`, each as its own type.
    pub(super) fn apply(&mut self, op: impl Into<Instruction>, inst: lir::Inst, result: Reg) {
        let mut operands = smallvec::SmallVec::<[Operand; 4]>::from_slice(&[write(result, inst.ty)]);
        for arg in inst.args.into_iter().take_while(|&arg| arg != Value::NONE) {
            operands.push(self.read(arg, self.lir[arg].ty));
        }
        self.emit(op, inst.ty, &operands);
    }
}
