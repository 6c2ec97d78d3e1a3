//! Selection for ARM of everything but integer arithmetic and addresses.

use smallvec::SmallVec;

use super::abi::CLOBBERED;
use super::inst::{Access, Core, Instruction, LR, Number, R0, SP, Vfp};
use super::{Selector, frame_register};
use crate::lir::{self, Cond, FloatCond, Op, TlsModel, Ty, Value};
use crate::mir::{Address, Base, Flags, Operand, Reg, RegSet, early, modify, read, write};

pub const WORD: Ty = Ty::I32;

pub type Operands = SmallVec<[Operand; 5]>;

impl Selector<'_> {
    pub(super) fn materialise(&mut self, value: Value, to: Reg) {
        let inst = self.lir[value];
        let base = match inst.op {
            Op::Stack(area) => Base::Stack(area),
            Op::Symbol(symbol) => Base::Symbol(symbol),
            Op::Got(symbol) => Base::Got(symbol),
            _ => return self.emit(Instruction::Constant, inst.ty, &[write(to, inst.ty), Operand::Imm(inst.imm)]),
        };
        self.emit(Instruction::AddressOf, WORD, &[write(to, WORD), Operand::Mem(Address::new(base, inst.imm as i32))]);
    }

    pub(super) fn select(&mut self, value: Value) {
        let inst = self.lir[value];
        let (ty, [a, b, c]) = (inst.ty, inst.args);
        match inst.op {
            Op::Store(memory) => {
                let source = self.read(b, memory.widened());
                return self.transfer(value, Access::pair(memory).1, source);
            }
            Op::Prefetch => return self.access(Access::Pld, None, a),
            Op::CopyWords => return self.copy_words(a, b, inst.imm),
            Op::Fence => return self.emit(Instruction::Barrier, ty, &[]),
            Op::Trap => return self.emit(Instruction::Trap, ty, &[]),
            Op::DebugTrap => return self.emit(Core::Bkpt, ty, &[Operand::Imm(0)]),
            Op::SetStackPointer => {
                let source = self.reg(a);
                return self.copy(WORD, SP, source);
            }
            _ => {}
        }
        let result = self.result(value);
        match inst.op {
            Op::Load(memory) | Op::VolatileLoad(memory) => {
                self.transfer(value, Access::pair(memory).0, write(result, ty))
            }
            Op::Compare(Cond::Slt) if self.lir.constant(b) == Some(0) => {
                let source = self.read(a, WORD);
                self.emit(Core::Lsr, WORD, &[write(result, WORD), source, Operand::Imm(31)]);
            }
            Op::Compare(_) | Op::FloatCompare(_) => {
                let flags = self.compare(inst);
                self.set(flags, result);
            }
            Op::Select => self.conditional_move(ty, result, a, b, c),
            Op::CompareSwap(memory) => {
                let operands = [early(result, WORD), self.read(a, WORD), self.read(b, WORD), self.read(c, WORD)];
                self.emit(Instruction::CompareSwap, memory, &operands);
            }
            Op::ThreadLocal(symbol, model) => self.thread_local(Operand::Symbol(symbol, 0), model, result),
            Op::ThreadPointer => {
                let pointer = self.thread_pointer();
                self.copy(WORD, result, pointer);
            }
            Op::StackPointer => self.copy(WORD, result, SP),
            Op::FramePointer => self.copy(WORD, result, frame_register(self.target)),
            _ if ty.is_int() && self.lir[a].ty.is_int() => self.integer(value, result),
            _ => self.float(inst, result),
        }
    }

    /// Makes 0 or 1 of the flags.
    pub(super) fn set(&mut self, flags: Flags, result: Reg) {
        self.emit(Core::Mov, WORD, &[write(result, WORD), Operand::Imm(0)]);
        self.emit_if(flags, Core::Mov, WORD, &[modify(result, WORD), Operand::Imm(1)]);
    }

    fn thread_local(&mut self, symbol: Operand, model: TlsModel, result: Reg) {
        if model == TlsModel::Dynamic {
            self.emit(Instruction::ThreadLocal(model), WORD, &[write(R0, WORD), symbol, Operand::Writes(CLOBBERED)]);
            return self.copy(WORD, result, R0);
        }
        let (pointer, offset) = (self.thread_pointer(), self.temp(WORD));
        self.emit(Instruction::ThreadLocal(model), WORD, &[write(offset, WORD), symbol]);
        self.emit(Core::Add, WORD, &[write(result, WORD), read(pointer, WORD), read(offset, WORD)]);
    }

    fn thread_pointer(&mut self) -> Reg {
        let (pointer, clobbers) = if self.target.calls_for_thread_pointer() {
            (R0, RegSet::of(&[LR]))
        } else {
            (self.temp(WORD), RegSet::default())
        };
        self.emit(Instruction::ThreadPointer, WORD, &[write(pointer, WORD), Operand::Writes(clobbers)]);
        pointer
    }

    fn copy_words(&mut self, to: Value, from: Value, count: i64) {
        let mut operands = Operands::new();
        for pointer in [to, from] {
            operands.push(if count <= 4 {
                self.read(pointer, WORD)
            } else {
                let cursor = self.temp(WORD);
                self.copy_value(cursor, pointer);
                modify(cursor, WORD)
            });
        }
        operands.push(Operand::Imm(count));
        // `r12` carries one of the words of each round.
        let per_round = (count as u32).div_ceil((count as u32).div_ceil(4));
        (1..per_round).for_each(|_| operands.push(early(self.temp(WORD), WORD)));
        self.emit(Instruction::CopyWords, WORD, &operands);
    }

    fn float(&mut self, inst: lir::Inst, result: Reg) {
        let (ty, [a, b, _]) = (inst.ty, inst.args);
        let from = self.lir[a].ty;
        let integer =
            if matches!(inst.op, Op::SignedToFloat | Op::FloatToSigned) { Number::Signed } else { Number::Unsigned };
        let op = match inst.op {
            Op::FAdd => Vfp::Vadd,
            Op::FSub => Vfp::Vsub,
            Op::FMul => Vfp::Vmul,
            Op::FDiv => Vfp::Vdiv,
            Op::FNeg => Vfp::Vneg,
            Op::FAbs => Vfp::Vabs,
            Op::FSqrt => Vfp::Vsqrt,
            Op::FloatResize => {
                return self.plain(Instruction::Convert(Number::Float(ty), Number::Float(from)), ty, result, &[a]);
            }
            Op::SignedToFloat | Op::UnsignedToFloat => {
                let bits = self.temp(Ty::F32);
                self.plain(Core::Vmov, Ty::F32, bits, &[a]);
                return self.emit(
                    Instruction::Convert(Number::Float(ty), integer),
                    ty,
                    &[write(result, ty), read(bits, Ty::F32)],
                );
            }
            Op::FloatToSigned | Op::FloatToUnsigned => {
                let bits = self.temp(Ty::F32);
                self.plain(Instruction::Convert(integer, Number::Float(from)), Ty::F32, bits, &[a]);
                return self.emit(Core::Vmov, ty, &[write(result, ty), read(bits, Ty::F32)]);
            }
            Op::Bitcast => return self.plain(Core::Vmov, ty, result, &[a]),
            Op::Join if from == WORD => return self.plain(Core::Vmov, ty, result, &[a, b]),
            Op::Join => {
                let upper = self.read(b, from);
                self.copy_value(result, a);
                return self.emit(Instruction::ToUpperHalf, from, &[modify(result, ty), upper]);
            }
            Op::Half if inst.imm == 1 => return self.plain(Instruction::FromUpperHalf, ty, result, &[a]),
            Op::Half => {
                let lower = self.read(a, Ty::F32);
                return self.emit(Core::Vmov, ty, &[write(result, ty), lower]);
            }
            op => unreachable!("lowering leaves no {op:?} for ARM"),
        };
        self.plain(Instruction::Vfp(op), ty, result, &[a, b][..if b == Value::NONE { 1 } else { 2 }]);
    }

    pub(super) fn test(&mut self, condition: Value) -> Flags {
        let (condition, comparison, negated) = self.comparison(condition);
        let flags = comparison.map(|inst| self.compare(inst)).unwrap_or_else(|| self.test_zero(condition, Cond::Ne));
        if negated { flags.inverse() } else { flags }
    }

    /// For equality only: `tst` leaves the other flags as they were.
    fn test_zero(&mut self, value: Value, cond: Cond) -> Flags {
        if let Some(and) = self.sole(value).filter(|inst| inst.op == Op::And) {
            let tested = self.read(and.args[0], WORD);
            self.with_flexible(Core::Tst, &[tested], and.args[1], None);
        } else {
            let tested = self.read(value, WORD);
            self.emit(Core::Cmp, WORD, &[tested, Operand::Imm(0)]);
        }
        cond.into()
    }

    fn compare(&mut self, inst: lir::Inst) -> Flags {
        let ([a, b, _], ty) = (inst.args, self.lir[inst.args[0]].ty);
        match inst.op {
            Op::Compare(cond) if cond.is_equality() && self.lir.constant(b) == Some(0) => self.test_zero(a, cond),
            Op::Compare(cond) => {
                let first = self.read(a, WORD);
                self.with_flexible(Core::Cmp, &[first], b, None);
                cond.into()
            }
            Op::FloatCompare(cond) => {
                let is_zero = self.lir[b].op == Op::Const && self.lir[b].imm == 0;
                let operands = [self.read(a, ty), if is_zero { Operand::Imm(0) } else { self.read(b, ty) }];
                self.emit(Instruction::FloatCompare, ty, &operands);
                match cond {
                    FloatCond::Equal => Flags::Equal,
                    FloatCond::Greater => Flags::Greater,
                    FloatCond::GreaterEqual => Flags::GreaterEqual,
                    FloatCond::Unordered => Flags::Unordered,
                }
            }
            _ => unreachable!("not a comparison"),
        }
    }

    fn conditional_move(&mut self, ty: Ty, result: Reg, condition: Value, taken: Value, other: Value) {
        let is_constant = |value: Value| self.lir.constant(value).is_some();
        let swap = !is_constant(taken) && (is_constant(other) || self.dies_here(taken) && !self.dies_here(other));
        let flags = self.test(condition);
        let (start, moved, flags) = if swap { (taken, other, flags.inverse()) } else { (other, taken, flags) };
        self.copy_value(result, start);
        if ty.is_int() {
            return self.with_flexible(Core::Mov, &[modify(result, ty)], moved, Some(flags));
        }
        let moved = self.read(moved, ty);
        self.emit_if(flags, Instruction::Vfp(Vfp::Vmov), ty, &[modify(result, ty), moved]);
    }
}
