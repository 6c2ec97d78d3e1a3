//! Selection of SSE2 instructions, scalar and packed.

use super::Selector;
use super::inst::{Float, Instruction, Int, Lanes, Plain};
use crate::lir::{self, FloatCond, Op, Simd, Ty, Value};
use crate::mir::{Operand, Reg, modify, read, write};

/// The instruction that loads or stores a float or a vector.
pub fn move_for(ty: Ty, aligned: bool) -> Instruction {
    match ty {
        Ty::V128 => (if aligned { Plain::Movaps } else { Plain::Movups }).into(),
        // The frame does not keep such a vector aligned.
        Ty::V256 => Plain::Movups.into(),
        _ => Instruction::Scalar(Float::Mov),
    }
}

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: lir::Inst, result: Reg) {
        let (ty, [a, b, c]) = (inst.ty, inst.args);
        let from = self.lir[a].ty;
        match inst.op {
            Op::FAdd | Op::FMul => {
                let (a, b) = self.commuted(ty, a, b);
                self.scalar(if inst.op == Op::FAdd { Float::Add } else { Float::Mul }, ty, result, a, b);
            }
            Op::FSub => self.scalar(Float::Sub, ty, result, a, b),
            Op::FDiv => self.scalar(Float::Div, ty, result, a, b),
            Op::FSqrt => self.scalar(Float::Sqrt, ty, result, a, a),
            Op::FNeg | Op::FAbs => {
                let sign = 1u128 << (ty.bits() - 1);
                let (op, mask) = if inst.op == Op::FNeg { (Float::Xor, sign) } else { (Float::And, sign - 1) };
                let mask = self.pool_operand(Ty::V128, mask);
                self.copy_value(result, a);
                self.emit(Instruction::Packed(op), ty, &[mask, modify(result, ty)]);
            }
            Op::FloatResize | Op::SignedToFloat => {
                let op: Instruction = match (inst.op, ty) {
                    (Op::FloatResize, Ty::F64) => Plain::Cvtss2sd.into(),
                    (Op::FloatResize, _) => Plain::Cvtsd2ss.into(),
                    (_, Ty::F64) => Int::Cvtsi2sd.into(),
                    _ => Int::Cvtsi2ss.into(),
                };
                // These keep the rest of the register, and so would wait for whatever wrote it last.
                let source = self.reg_or_memory(a, from);
                self.emit(Instruction::Clear, ty, &[write(result, ty)]);
                self.emit(op, from, &[source, modify(result, ty)]);
            }
            Op::FloatToSigned => {
                let source = self.reg_or_memory(a, from);
                self.emit(
                    if from == Ty::F64 { Int::Cvttsd2si } else { Int::Cvttss2si },
                    ty,
                    &[source, write(result, ty)],
                );
            }
            Op::Bitcast => self.move_bits(result, ty, a, from),
            Op::Join if ty == Ty::V256 => {
                // A register holds its lower half whatever the upper one is.
                let (upper, lower) = (self.reg_or_memory(b, from), self.read(a, ty));
                self.emit(Plain::Vinsertf128, ty, &[Operand::Imm(1), upper, lower, write(result, ty)]);
            }
            Op::Half if from == Ty::V256 => {
                let whole = self.read(a, from);
                self.emit(Plain::Vextractf128, ty, &[Operand::Imm(inst.imm), whole, write(result, ty)]);
            }
            Op::Join => {
                let upper = self.temp(Ty::F32);
                self.move_bits(upper, Ty::F32, b, from);
                self.move_bits(result, ty, a, from);
                self.emit(Plain::Punpckldq, ty, &[read(upper, Ty::F32), modify(result, ty)]);
            }
            Op::Half => {
                let whole = self.reg(a);
                self.half(result, whole, inst.imm);
            }
            Op::Select => self.select_float(ty, result, a, b, c),
            op => unreachable!("lowering leaves no {op:?} for x86"),
        }
    }

    /// Moves the lower or the upper 32 bits of a double to an integer register.
    pub(super) fn half(&mut self, result: Reg, mut whole: Reg, half: i64) {
        if half == 1 {
            let moved = self.temp(Ty::F32);
            self.emit(Plain::Pshufd, Ty::I32, &[Operand::Imm(1), read(whole, Ty::F64), write(moved, Ty::F32)]);
            whole = moved;
        }
        self.emit(Plain::Movd, Ty::I32, &[read(whole, Ty::F32), write(result, Ty::I32)]);
    }

    fn scalar(&mut self, op: Float, ty: Ty, result: Reg, a: Value, b: Value) {
        let source = if a == b { self.read(b, ty) } else { self.reg_or_memory(b, ty) };
        self.copy_value(result, a);
        self.emit(Instruction::Scalar(op), ty, &[source, modify(result, ty)]);
    }

    /// Between an integer register and the low end of a vector register.
    fn move_bits(&mut self, result: Reg, ty: Ty, value: Value, from: Ty) {
        let op = if ty == Ty::I64 || from == Ty::I64 { Plain::Movq } else { Plain::Movd };
        let source = if from.is_int() { self.reg_or_memory(value, from) } else { self.read(value, from) };
        self.emit(op, ty, &[source, write(result, ty)]);
    }

    fn select_float(&mut self, ty: Ty, result: Reg, condition: Value, taken: Value, other: Value) {
        if let (_, Some(lir::Inst { op: Op::FloatCompare(cond), args: [a, b, _], .. }), negated) =
            self.comparison(condition)
        {
            let (taken, other) = if negated { (other, taken) } else { (taken, other) };
            if cond == FloatCond::Greater && ([a, b] == [taken, other] || [a, b] == [other, taken]) {
                return self.scalar(if a == taken { Float::Max } else { Float::Min }, ty, result, taken, other);
            }
            // A strict comparison has pinned operands, and must not raise the exceptions that making a mask does.
            if self.lir[a].ty == ty && self.lir[a].op != Op::Pin && self.lir[b].op != Op::Pin {
                let mask = self.comparison_mask(cond, ty, a, b);
                return self.blend(ty, result, mask, taken, other);
            }
        }
        let (start, moved, inverted) = self.select_order(taken, other);
        let (start, moved) = (self.reg(start), self.read(moved, ty));
        let flags = self.test_simply(condition);
        self.copy(ty, result, start);
        self.emit_if(
            if inverted { flags.inverse() } else { flags },
            Instruction::MoveIf,
            ty,
            &[moved, modify(result, ty)],
        );
    }

    /// All ones if the comparison holds, and otherwise zero.
    fn comparison_mask(&mut self, cond: FloatCond, ty: Ty, a: Value, b: Value) -> Reg {
        let (op, a, b) = match cond {
            FloatCond::Equal => (Float::Cmpeq, a, b),
            FloatCond::Greater => (Float::Cmplt, b, a),
            FloatCond::GreaterEqual => (Float::Cmple, b, a),
            FloatCond::Unordered => (Float::Cmpunord, a, b),
        };
        let (mask, source) = (self.temp(ty), self.read(b, ty));
        self.copy_value(mask, a);
        self.emit(Instruction::Scalar(op), ty, &[source, modify(mask, ty)]);
        mask
    }

    /// Chooses without a branch, since comparisons of floats tend to follow the data and so are badly predicted.
    fn blend(&mut self, ty: Ty, result: Reg, mask: Reg, taken: Value, other: Value) {
        let other = self.read(other, ty);
        self.copy_value(result, taken);
        self.emit(Instruction::Packed(Float::Xor), ty, &[other, modify(result, ty)]);
        self.emit(Instruction::Packed(Float::And), ty, &[read(mask, ty), modify(result, ty)]);
        self.emit(Instruction::Packed(Float::Xor), ty, &[other, modify(result, ty)]);
    }

    pub(super) fn simd(&mut self, op: Simd, lane: Ty, inst: lir::Inst, result: Reg) {
        const V128: Ty = Ty::V128;
        let ([mut a, mut b, _], imm) = (inst.args, Operand::Imm(inst.imm));
        if matches!(op, Simd::FromScalar | Simd::ToScalar) {
            return self.move_bits(result, inst.ty, a, self.lir[a].ty);
        }
        let instruction = packed(op, lane);
        match op {
            Simd::Sqrt | Simd::FromInt | Simd::ToInt | Simd::Resize | Simd::SignMask => {
                let source = self.read(a, V128);
                return self.emit(instruction, lane, &[source, write(result, inst.ty)]);
            }
            Simd::Permute | Simd::PermuteHigh | Simd::Extract => {
                let source = self.read(a, V128);
                return self.emit(instruction, lane, &[imm, source, write(result, inst.ty)]);
            }
            Simd::Add | Simd::Mul | Simd::MulHalves | Simd::And | Simd::Or | Simd::Xor | Simd::Equal => {
                (a, b) = self.commuted(inst.ty, a, b);
            }
            // The processor has only the less-than forms.
            Simd::FloatCompare(FloatCond::Greater | FloatCond::GreaterEqual) => (a, b) = (b, a),
            _ => {}
        }
        let source = match op {
            _ if b == Value::NONE => imm,
            Simd::Insert => self.read(b, Ty::I32),
            _ => self.reg_or_memory(b, inst.ty),
        };
        self.copy_value(result, a);
        let skipped = usize::from(!matches!(op, Simd::Blend | Simd::Insert));
        self.emit(instruction, lane, &[imm, source, modify(result, inst.ty)][skipped..]);
    }
}

/// The instruction for a vector operation. Lowering asks only for lane types that have one.
fn packed(op: Simd, lane: Ty) -> Instruction {
    let by_lane = |[bytes, words, longs, quads]: [Plain; 4]| match lane {
        Ty::I8 => bytes.into(),
        Ty::I16 => words.into(),
        Ty::I32 => longs.into(),
        Ty::I64 => quads.into(),
        Ty::F32 | Ty::F64 | Ty::V128 | Ty::V256 => unreachable!("{lane:?} is no integer lane"),
    };
    let by_float = |single: Plain, double: Plain| Instruction::Plain(if lane == Ty::F32 { single } else { double });
    let either = |int: Lanes, float: Float| if lane.is_int() { int.into() } else { Instruction::Packed(float) };
    match op {
        Simd::Add => either(Lanes::Padd, Float::Add),
        Simd::Sub => either(Lanes::Psub, Float::Sub),
        Simd::Mul => either(Lanes::Pmull, Float::Mul),
        Simd::Min => either(if lane == Ty::I8 { Lanes::Pminu } else { Lanes::Pmins }, Float::Min),
        Simd::Max => either(if lane == Ty::I8 { Lanes::Pmaxu } else { Lanes::Pmaxs }, Float::Max),
        Simd::Div => Instruction::Packed(Float::Div),
        Simd::Sqrt => Instruction::Packed(Float::Sqrt),
        Simd::FloatCompare(FloatCond::Equal) => Instruction::Packed(Float::Cmpeq),
        Simd::FloatCompare(FloatCond::Greater) => Instruction::Packed(Float::Cmplt),
        Simd::FloatCompare(FloatCond::GreaterEqual) => Instruction::Packed(Float::Cmple),
        Simd::FloatCompare(FloatCond::Unordered) => Instruction::Packed(Float::Cmpunord),
        Simd::InterleaveLow if !lane.is_int() => Instruction::Packed(Float::Unpckl),
        Simd::InterleaveHigh if !lane.is_int() => Instruction::Packed(Float::Unpckh),
        Simd::InterleaveLow => by_lane([Plain::Punpcklbw, Plain::Punpcklwd, Plain::Punpckldq, Plain::Punpcklqdq]),
        Simd::InterleaveHigh => by_lane([Plain::Punpckhbw, Plain::Punpckhwd, Plain::Punpckhdq, Plain::Punpckhqdq]),
        Simd::SignMask if lane == Ty::I8 => Plain::Pmovmskb.into(),
        Simd::SignMask => Instruction::Packed(Float::Movmsk),
        Simd::MulHalves => Plain::Pmuludq.into(),
        Simd::And => Plain::Pand.into(),
        Simd::AndNot => Plain::Pandn.into(),
        Simd::Or => Plain::Por.into(),
        Simd::Xor => Plain::Pxor.into(),
        Simd::Equal => Lanes::Pcmpeq.into(),
        Simd::Greater => Lanes::Pcmpgt.into(),
        Simd::Shl => Lanes::Psll.into(),
        Simd::LShr => Lanes::Psrl.into(),
        Simd::AShr => Lanes::Psra.into(),
        Simd::AddSigned => Lanes::Padds.into(),
        Simd::AddUnsigned => Lanes::Paddus.into(),
        Simd::SubSigned => Lanes::Psubs.into(),
        Simd::SubUnsigned => Lanes::Psubus.into(),
        Simd::PackSigned => (if lane == Ty::I16 { Plain::Packsswb } else { Plain::Packssdw }).into(),
        Simd::PackUnsigned => Plain::Packuswb.into(),
        Simd::Permute => (if lane == Ty::I16 { Plain::Pshuflw } else { Plain::Pshufd }).into(),
        Simd::PermuteHigh => Plain::Pshufhw.into(),
        Simd::Blend => Plain::Shufps.into(),
        Simd::ShiftBytesDown => Plain::Psrldq.into(),
        Simd::FromInt => by_float(Plain::Cvtdq2ps, Plain::Cvtdq2pd),
        Simd::ToInt => by_float(Plain::Cvttps2dq, Plain::Cvttpd2dq),
        Simd::Resize => by_float(Plain::Cvtpd2ps, Plain::Cvtps2pd),
        Simd::Extract => Plain::Pextrw.into(),
        Simd::Insert => Plain::Pinsrw.into(),
        Simd::FromScalar | Simd::ToScalar => Plain::Movd.into(),
    }
}
