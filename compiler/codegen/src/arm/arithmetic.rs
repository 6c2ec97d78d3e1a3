//! Selection of integer arithmetic for ARM, where most instructions can shift their last operand.

use smallvec::smallvec;

use super::Selector;
use super::features::has_v7;
use super::inst::{Access, Core, IP, Instruction, is_immediate};
use super::select::{Operands, WORD};
use crate::lir::{self, Op, Ty, Value};
use crate::mir::{Flags, Operand, Reg, Shift, modify, read, write};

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
    pub(super) fn with_flexible(&mut self, op: Core, first: &[Operand], value: Value, flags: Option<Flags>) {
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

    pub(super) fn plain(&mut self, op: impl Into<Instruction>, ty: Ty, result: Reg, sources: &[Value]) {
        let mut operands: Operands = smallvec![write(result, ty)];
        sources.iter().for_each(|&source| operands.push(self.read(source, self.lir[source].ty)));
        self.emit(op, ty, &operands);
    }

    pub(super) fn integer(&mut self, value: Value, result: Reg) {
        let inst = self.lir[value];
        let [a, b, _] = inst.args;
        if matches!(inst.op, Op::Add | Op::Sub) && (self.in_two_words(inst, result) || self.defer_step(value)) {
            return;
        }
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
                _ => match [(right, a), (left, b)]
                    .into_iter()
                    .find_map(|(inner, other)| Some((self.extension(inner?)?, other)))
                {
                    Some(((op, source), other)) if constant.is_none() && self.movable_load(source).is_none() => {
                        let first = [write(result, WORD), self.read(other, WORD)];
                        self.extend(op, &first, source);
                    }
                    _ => self.data(Core::Add, Core::Add, result, a, b),
                },
            },
            (Op::Sub, _) => match is(right, Op::Mul).filter(|_| has_v7(self.target)) {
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
            (Op::MulHighSigned | Op::MulHighUnsigned, _) => {
                let low = self.sibling(value, Op::Mul).map_or(IP, |low| self.by_product(low));
                let operands = [write(low, WORD), write(result, WORD), self.read(a, WORD), self.read(b, WORD)];
                self.emit(if inst.op == Op::MulHighSigned { Core::Smull } else { Core::Umull }, WORD, &operands);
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
                None => self.extend(if from == Ty::I8 { Core::Sxtb } else { Core::Sxth }, &[write(result, WORD)], a),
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
            (Some((source, start)), _) if has_v7(self.target) && start + i64::from(bits) <= 32 => (source, start),
            (_, 8 | 16) => {
                return self.extend(if bits == 8 { Core::Uxtb } else { Core::Uxth }, &[write(result, WORD)], value);
            }
            (_, 9..) if has_v7(self.target) => (value, 0),
            _ => return self.data(Core::And, Core::And, result, value, mask),
        };
        let source = self.read(source, WORD);
        self.emit(Core::Ubfx, WORD, &[write(result, WORD), source, Operand::Imm(start), Operand::Imm(bits.into())]);
    }

    fn trailing_zeros(&mut self, result: Reg, value: Value) {
        let (source, temp) = (self.read(value, WORD), self.temp(WORD));
        if has_v7(self.target) {
            self.emit(Core::Rbit, WORD, &[write(temp, WORD), source]);
            return self.emit(Core::Clz, WORD, &[write(result, WORD), read(temp, WORD)]);
        }
        // `(x - 1) & !x` has a one for each trailing zero.
        self.emit(Core::Sub, WORD, &[write(temp, WORD), source, Operand::Imm(1)]);
        self.emit(Core::Bic, WORD, &[write(temp, WORD), read(temp, WORD), source]);
        self.emit(Core::Clz, WORD, &[write(temp, WORD), read(temp, WORD)]);
        self.emit(Core::Rsb, WORD, &[write(result, WORD), read(temp, WORD), Operand::Imm(32)]);
    }

    /// Computes both words of a sum or a difference, if this is the upper one.
    fn in_two_words(&mut self, high: lir::Inst, result: Reg) -> bool {
        let Some((low, [a, b])) = self.carry_chain(high) else { return false };
        let (first, second) = if high.op == Op::Add { (Core::Adds, Core::Adc) } else { (Core::Subs, Core::Sbc) };
        let ([x, y, _], lower) = (self.lir[low].args, self.by_product(low));
        for (op, to, left, right) in [(first, lower, x, y), (second, result, a, b)] {
            let start = [write(to, WORD), self.read(left, WORD)];
            self.with_flexible(op, &start, right, None);
        }
        true
    }

    /// If a value only extends a byte or a halfword: the instruction that does so and adds, and the source.
    fn extension(&self, inst: lir::Inst) -> Option<(Core, Value)> {
        let adding = match inst.op {
            Op::SignExtend(Ty::I8) => Core::Sxtab,
            Op::SignExtend(_) => Core::Sxtah,
            Op::And if self.lir.constant(inst.args[1]) == Some(0xff) => Core::Uxtab,
            Op::And if self.lir.constant(inst.args[1]) == Some(0xffff) => Core::Uxtah,
            _ => return None,
        };
        Some((adding, inst.args[0]))
    }

    /// An extension, which can first rotate its source by whole bytes.
    fn extend(&mut self, op: Core, first: &[Operand], source: Value) {
        let room = if matches!(op, Core::Sxtb | Core::Sxtab | Core::Uxtb | Core::Uxtab) { 24 } else { 16 };
        let mut operands = Operands::from_slice(first);
        match self.foldable_shift(source).map(|(shift, inner, by)| (shift, inner, self.lir.constant(by))) {
            Some((shift, inner, Some(by @ (8 | 16 | 24))))
                if shift == Shift::Rotate || shift != Shift::Left && by <= room =>
            {
                operands.extend([self.read(inner, WORD), Operand::Shift(Shift::Rotate), Operand::Imm(by)]);
            }
            _ => operands.push(self.read(source, WORD)),
        }
        self.emit(op, WORD, &operands);
    }
}
