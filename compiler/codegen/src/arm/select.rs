//! Instruction selection for ARM.

use smallvec::{SmallVec, smallvec};

use super::abi::CLOBBERED;
use super::inst::{Access, Core, IP, Instruction, LR, Number, R0, SP, Vfp, is_immediate};
use super::{Selector, frame_register};
use crate::lir::{self, Cond, FloatCond, Op, TlsModel, Ty, Value};
use crate::mir::{Address, Base, Flags, Operand, Reg, RegSet, Shift, early, modify, read, write};

const WORD: Ty = Ty::I32;

type Operands = SmallVec<[Operand; 5]>;

fn shift_of(op: Op) -> Option<(Shift, Core)> {
    Some(match op {
        Op::Shl => (Shift::Left, Core::Lsl),
        Op::LShr => (Shift::Right, Core::Lsr),
        Op::AShr => (Shift::Arithmetic, Core::Asr),
        Op::RotateRight => (Shift::Rotate, Core::Ror),
        _ => return None,
    })
}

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
                return self.access(Access::pair(memory).1, Some(source), a);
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
                self.access(Access::pair(memory).0, Some(write(result, ty)), a)
            }
            Op::Compare(_) | Op::FloatCompare(_) => {
                let flags = self.compare(inst);
                self.emit(Core::Mov, WORD, &[write(result, WORD), Operand::Imm(0)]);
                self.emit_if(flags, Core::Mov, WORD, &[modify(result, WORD), Operand::Imm(1)]);
            }
            Op::Select => self.conditional_move(ty, result, a, b, c),
            Op::CompareSwap(memory) => {
                let operands = [early(result, WORD), self.read(a, WORD), self.read(b, WORD), self.read(c, WORD)];
                self.emit(Instruction::CompareSwap, memory, &operands);
            }
            Op::ThreadLocal(symbol, model) => self.thread_local(Operand::Symbol(symbol, 0), model, result),
            Op::StackPointer => self.copy(WORD, result, SP),
            Op::FramePointer => self.copy(WORD, result, frame_register(self.target)),
            _ if ty.is_int() && self.lir[a].ty.is_int() => self.integer(inst, result),
            _ => self.float(inst, result),
        }
    }

    fn thread_local(&mut self, symbol: Operand, model: TlsModel, result: Reg) {
        if model == TlsModel::Dynamic {
            self.emit(Instruction::ThreadLocal(model), WORD, &[write(R0, WORD), symbol, Operand::Writes(CLOBBERED)]);
            return self.copy(WORD, result, R0);
        }
        let offset = self.temp(WORD);
        let pointer = if self.target.armv7 { self.temp(WORD) } else { R0 };
        let clobbers = Operand::Writes(RegSet::of(if self.target.armv7 { &[] } else { &[LR] }));
        self.emit(Instruction::ThreadLocal(model), WORD, &[write(offset, WORD), symbol]);
        self.emit(Instruction::ThreadPointer, WORD, &[write(pointer, WORD), clobbers]);
        self.emit(Core::Add, WORD, &[write(result, WORD), read(pointer, WORD), read(offset, WORD)]);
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

    fn access(&mut self, op: Access, register: Option<Operand>, pointer: Value) {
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

    /// A shift that can ride along in another instruction.
    fn foldable_shift(&self, value: Value) -> Option<(Shift, Value, Value)> {
        let inst = self.lir[value];
        let (shift, _) = shift_of(inst.op)?;
        let is_free = self.lir.constant(inst.args[1]).is_some() && self.is_in_this_block(value);
        (is_free || self.sole(value).is_some()).then_some((shift, inst.args[0], inst.args[1]))
    }

    fn amount(&mut self, amount: Value) -> Operand {
        self.lir.constant(amount).map_or_else(|| self.read(amount, WORD), |known| Operand::Imm(known & 31))
    }

    /// The flexible second operand: an immediate, a register, or a shifted register.
    fn flexible(&mut self, value: Value) -> Operands {
        match (self.lir.constant(value), self.foldable_shift(value)) {
            (Some(constant), _) if is_immediate(constant) => smallvec![Operand::Imm((constant as u32).into())],
            (_, Some((shift, source, amount))) => {
                smallvec![self.read(source, WORD), Operand::Shift(shift), self.amount(amount)]
            }
            _ => smallvec![self.read(value, WORD)],
        }
    }

    /// `op first..., value`, or the `twin` instruction if only the changed constant fits.
    fn with_flexible(&mut self, op: Core, first: &[Operand], value: Value, flags: Option<Flags>) {
        let constant = self.lir.constant(value).filter(|&constant| !is_immediate(constant));
        let twin = constant.and_then(|constant| match op {
            Core::Add => Some((Core::Sub, -constant)),
            Core::Cmp => Some((Core::Cmn, -constant)),
            Core::And => Some((Core::Bic, !constant)),
            Core::Mov => Some((Core::Mvn, !constant)),
            _ => None,
        });
        let (op, mut operands) = match twin.filter(|twin| is_immediate(twin.1)) {
            Some((twin, constant)) => (twin, smallvec![Operand::Imm((constant as u32).into())]),
            None => (op, self.flexible(value)),
        };
        operands.insert_from_slice(0, first);
        match flags {
            Some(flags) => self.emit_if(flags, op, WORD, &operands),
            None => self.emit(op, WORD, &operands),
        }
    }

    /// `reversed` is the instruction to use when the operands change places so that a shift can fold.
    fn data(&mut self, op: Core, reversed: Core, result: Reg, a: Value, b: Value) {
        let is_flexible = |value: Value| self.lir.constant(value).is_some() || self.foldable_shift(value).is_some();
        let (op, a, b) = if is_flexible(a) && !is_flexible(b) { (reversed, b, a) } else { (op, a, b) };
        let first = [write(result, WORD), self.read(a, WORD)];
        self.with_flexible(op, &first, b, None);
    }

    fn plain(&mut self, op: impl Into<Instruction>, ty: Ty, result: Reg, sources: &[Value]) {
        let mut operands: Operands = smallvec![write(result, ty)];
        sources.iter().for_each(|&source| operands.push(self.read(source, self.lir[source].ty)));
        self.emit(op, ty, &operands);
    }

    fn integer(&mut self, inst: lir::Inst, result: Reg) {
        let [a, b, _] = inst.args;
        let constant = if b == Value::NONE { None } else { self.lir.constant(b) };
        let (left, right) = (self.sole(a), if b == Value::NONE { None } else { self.sole(b) });
        let is = |inner: Option<lir::Inst>, op: Op| inner.filter(|inner| inner.op == op).map(|inner| inner.args);
        match (inst.op, constant) {
            (Op::Add | Op::Sub, _) if right.is_some_and(|right| matches!(right.op, Op::Compare(_))) => {
                let (start, flags) = (self.reg(a), self.test(b));
                self.copy(WORD, result, start);
                let operands = [modify(result, WORD), read(result, WORD), Operand::Imm(1)];
                self.emit_if(flags, if inst.op == Op::Add { Core::Add } else { Core::Sub }, WORD, &operands);
            }
            (Op::Add, _) => match (is(left, Op::Mul), is(right, Op::Mul)) {
                (_, Some([x, y, _])) => self.plain(Core::Mla, WORD, result, &[x, y, a]),
                (Some([x, y, _]), _) if constant.is_none() => self.plain(Core::Mla, WORD, result, &[x, y, b]),
                _ => self.data(Core::Add, Core::Add, result, a, b),
            },
            (Op::Sub, _) => match is(right, Op::Mul).filter(|_| self.target.armv7) {
                Some([x, y, _]) => self.plain(Core::Mls, WORD, result, &[x, y, a]),
                None => self.data(Core::Sub, Core::Rsb, result, a, b),
            },
            (Op::And, Some(mask)) if !is_immediate(!mask) && (mask + 1).count_ones() == 1 => {
                self.low_field(result, a, b, mask.trailing_ones())
            }
            (Op::And, _) => match is(right, Op::Xor).filter(|args| self.lir.constant(args[1]) == Some(-1)) {
                Some([inverted, ..]) => {
                    let first = [write(result, WORD), self.read(a, WORD)];
                    self.with_flexible(Core::Bic, &first, inverted, None);
                }
                None => self.data(Core::And, Core::And, result, a, b),
            },
            (Op::Or, _) => self.data(Core::Orr, Core::Orr, result, a, b),
            (Op::Xor, Some(-1)) => self.with_flexible(Core::Mvn, &[write(result, WORD)], a, None),
            (Op::Xor, _) => self.data(Core::Eor, Core::Eor, result, a, b),
            (Op::Mul, Some(factor @ 3..))
                if (factor - 1).count_ones() == 1 || (factor + 1).count_ones() == 1 && factor < 1 << 30 =>
            {
                let (op, power) =
                    if (factor - 1).count_ones() == 1 { (Core::Add, factor - 1) } else { (Core::Rsb, factor + 1) };
                let (source, amount) = (self.read(a, WORD), Operand::Imm(power.ilog2().into()));
                self.emit(op, WORD, &[write(result, WORD), source, source, Operand::Shift(Shift::Left), amount]);
            }
            (Op::Mul, _) => self.plain(Core::Mul, WORD, result, &[a, b]),
            (Op::MulHighSigned, _) => self.plain(Core::Smmul, WORD, result, &[a, b]),
            (Op::MulHighUnsigned, _) => {
                let operands = [write(IP, WORD), write(result, WORD), self.read(a, WORD), self.read(b, WORD)];
                self.emit(Core::Umull, WORD, &operands);
            }
            (Op::LeadingZeros, _) => self.plain(Core::Clz, WORD, result, &[a]),
            (Op::TrailingZeros, _) => self.trailing_zeros(result, a),
            (Op::ByteSwap, _) => self.plain(Core::Rev, WORD, result, &[a]),
            (Op::SignExtend(from), _) => match self.movable_load(a).filter(|load| load.0 == from) {
                Some((_, pointer)) => self.access(
                    if from == Ty::I8 { Access::Ldrsb } else { Access::Ldrsh },
                    Some(write(result, WORD)),
                    pointer,
                ),
                None => self.plain(if from == Ty::I8 { Core::Sxtb } else { Core::Sxth }, WORD, result, &[a]),
            },
            (op, _) => {
                let Some((_, shift)) = shift_of(op) else { unreachable!("lowering leaves no {op:?} for ARM") };
                let operands = [write(result, WORD), self.read(a, WORD), self.amount(b)];
                self.emit(shift, WORD, &operands);
            }
        }
    }

    /// Keeps the low `bits` of a value, which `mask` has set.
    fn low_field(&mut self, result: Reg, value: Value, mask: Value, bits: u32) {
        let shifted = self
            .sole(value)
            .filter(|inst| inst.op == Op::LShr)
            .and_then(|inst| Some((inst.args[0], self.lir.constant(inst.args[1])?)));
        let (source, start) = match (shifted, bits) {
            (Some((source, start)), _) if self.target.armv7 && start + i64::from(bits) <= 32 => (source, start),
            (_, 8 | 16) => return self.plain(if bits == 8 { Core::Uxtb } else { Core::Uxth }, WORD, result, &[value]),
            (_, 9..) if self.target.armv7 => (value, 0),
            _ => return self.data(Core::And, Core::And, result, value, mask),
        };
        let source = self.read(source, WORD);
        self.emit(Core::Ubfx, WORD, &[write(result, WORD), source, Operand::Imm(start), Operand::Imm(bits.into())]);
    }

    fn trailing_zeros(&mut self, result: Reg, value: Value) {
        let (source, temp) = (self.read(value, WORD), self.temp(WORD));
        if self.target.armv7 {
            self.emit(Core::Rbit, WORD, &[write(temp, WORD), source]);
            return self.emit(Core::Clz, WORD, &[write(result, WORD), read(temp, WORD)]);
        }
        // `(x - 1) & !x` has a one for each trailing zero.
        self.emit(Core::Sub, WORD, &[write(temp, WORD), source, Operand::Imm(1)]);
        self.emit(Core::Bic, WORD, &[write(temp, WORD), read(temp, WORD), source]);
        self.emit(Core::Clz, WORD, &[write(temp, WORD), read(temp, WORD)]);
        self.emit(Core::Rsb, WORD, &[write(result, WORD), read(temp, WORD), Operand::Imm(32)]);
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
