//! The opcode of each instruction: the shortest form, as an assembler picks it.

use super::Mode;
use super::encoder::{
    DOUBLE, ESCAPE, Encoder, LOCK, Map, Middle, NO_PREFIX, OPERAND_SIZE, Opcode, SINGLE, Vex, is_short,
};
use super::inst::{Float, Instruction, Int, Lanes, Plain, RAX, VexForm};
use super::line::{Arg, Line, Memory, Origin, condition, x87_form};
use crate::assembler::{Chunk, Expr, Name};
use crate::lir::Ty;

pub fn encode(line: &Line, chunk: &mut Chunk) {
    let (ty, args) = (line.ty, line.args);
    let vex = line.vex_form(chunk.target).map(|form| Vex {
        source: match (form, args) {
            (VexForm::RepeatsLast, &[.., Arg::Reg(last, _)]) => Some(last),
            _ => None,
        },
        is_long: args.iter().any(|arg| matches!(arg, Arg::Reg(_, Ty::V256))),
    });
    let mut encoder = Encoder::new(chunk, vex);
    let tested = line.flags.map(|flags| condition(flags).1);
    match (line.op, args) {
        (Instruction::Int(op), _) => encoder.integer(op, ty, tested, args),
        (Instruction::Locked(op), _) => {
            encoder.chunk.byte(LOCK);
            encoder.integer(op, ty, tested, args);
        }
        (Instruction::Scalar(op), _) => encoder.float(op, ty, true, args),
        (Instruction::Packed(op), _) => encoder.float(op, ty, false, args),
        (Instruction::Lanes(op), _) => encoder.lanes(op, ty, args),
        (Instruction::Plain(op), _) => encoder.plain(op, tested, args),
        (Instruction::ZeroExtend(from), _) => {
            encoder.load(Opcode::sized(ty, 0xb7 - u8::from(from == Ty::I8)).escaped(), args);
        }
        (Instruction::SignExtend(Ty::I32), _) => encoder.load(Opcode::sized(ty, 0x63), args),
        (Instruction::SignExtend(from), _) => {
            encoder.load(Opcode::sized(ty, 0xbf - u8::from(from == Ty::I8)).escaped(), args);
        }
        (Instruction::X87(op), _) => match (x87_form(op), args) {
            ((_, byte, extension), [place]) => encoder.extended(Opcode::plain(byte), extension, place, None),
            ((_, first, second), _) => encoder.chunk.bytes(&[first, second]),
        },
        (Instruction::Jump, &[Arg::Target(Expr { name: Some(Name::Label(label)), .. })]) => match tested {
            Some(number) => encoder.chunk.jump(0x70 + number, &[ESCAPE, 0x80 + number], label),
            None => encoder.chunk.jump(0xeb, &[0xe9], label),
        },
        (Instruction::Jump, [Arg::Target(target)]) => encoder.transfer(0xe9, target),
        (Instruction::Call, [Arg::Target(target)]) => encoder.transfer(0xe8, target),
        (Instruction::Jump | Instruction::JumpIndirect, [place]) => {
            encoder.extended(Opcode::plain(0xff), 4, place, None)
        }
        (Instruction::Call, [place]) => encoder.extended(Opcode::plain(0xff), 2, place, None),
        (op, _) => unreachable!("{op:?} is expanded before it is encoded"),
    }
}

/// The size of a full immediate, which has at most 32 bits.
fn full(ty: Ty) -> u8 {
    ty.bytes().min(4) as u8
}

impl Encoder<'_, '_> {
    fn integer(&mut self, op: Int, ty: Ty, tested: Option<u8>, args: &[Arg]) {
        let sized = |byte| Opcode::sized(ty, byte);
        let converting = |prefix, byte| Opcode { prefix, ..sized(byte).escaped() };
        match (op, args) {
            (Int::Mov, _) => self.mov(ty, args),
            (Int::Movabs, [Arg::Imm(value), Arg::Reg(to, _)]) => {
                self.with_register(sized(0xb8), *to, ty, Some((8, value)))
            }
            (Int::Lea, _) => self.load(sized(0x8d), args),
            (Int::Add, _) => self.arithmetic(0, ty, args),
            (Int::Or, _) => self.arithmetic(1, ty, args),
            (Int::Adc, _) => self.arithmetic(2, ty, args),
            (Int::Sbb, _) => self.arithmetic(3, ty, args),
            (Int::And, _) => self.arithmetic(4, ty, args),
            (Int::Sub, _) => self.arithmetic(5, ty, args),
            (Int::Xor, _) => self.arithmetic(6, ty, args),
            (Int::Cmp, _) => self.arithmetic(7, ty, args),
            (Int::Test, [Arg::Imm(mask), Arg::Reg(RAX, _)]) => self.bare(sized(0xa9), Some((full(ty), mask))),
            (Int::Test, [Arg::Imm(mask), place]) => self.extended(sized(0xf7), 0, place, Some((full(ty), mask))),
            (Int::Test, _) => self.store(sized(0x85), args, None),
            (Int::Not, [place]) => self.extended(sized(0xf7), 2, place, None),
            (Int::Neg, [place]) => self.extended(sized(0xf7), 3, place, None),
            (Int::Mul, [place]) => self.extended(sized(0xf7), 4, place, None),
            (Int::Imul, [place]) => self.extended(sized(0xf7), 5, place, None),
            (Int::Div, [place]) => self.extended(sized(0xf7), 6, place, None),
            (Int::Idiv, [place]) => self.extended(sized(0xf7), 7, place, None),
            (Int::Imul, [_, _]) => self.load(sized(0xaf).escaped(), args),
            (Int::Imul, [Arg::Imm(factor), ..]) if is_short(factor, ty) => self.load(sized(0x6b), args),
            (Int::Imul, [Arg::Imm(factor), from, Arg::Reg(to, _)]) => {
                self.with_operands(sized(0x69), Middle::Reg(*to, ty), from, Some((full(ty), factor)));
            }
            (Int::Inc | Int::Dec, [Arg::Reg(reg, _)]) if self.mode == Mode::Protected && ty != Ty::I8 => {
                self.with_register(sized(if op == Int::Inc { 0x40 } else { 0x48 }), *reg, ty, None);
            }
            (Int::Inc | Int::Dec, [place]) => self.extended(sized(0xff), u8::from(op == Int::Dec), place, None),
            (Int::Rol, _) => self.shift(0, ty, args),
            (Int::Ror, _) => self.shift(1, ty, args),
            (Int::Shl, _) => self.shift(4, ty, args),
            (Int::Shr, _) => self.shift(5, ty, args),
            (Int::Sar, _) => self.shift(7, ty, args),
            (Int::Shld | Int::Shrd, [count, rest @ ..]) => {
                let byte = if op == Int::Shld { 0xa4 } else { 0xac };
                match count {
                    Arg::Imm(count) => self.store(sized(byte).escaped(), rest, Some((1, count))),
                    _ => self.store(sized(byte + 1).escaped(), rest, None),
                }
            }
            (Int::Bsf, _) => self.load(sized(0xbc).escaped(), args),
            (Int::Bsr, _) => self.load(sized(0xbd).escaped(), args),
            (Int::Bswap, [Arg::Reg(reg, _)]) => self.with_register(sized(0xc8).escaped(), *reg, ty, None),
            (Int::Cmov, _) => self.load(sized(0x40 + tested.expect("cmov has a condition")).escaped(), args),
            (Int::Xchg, _) => self.store(sized(0x87), args, None),
            (Int::Xadd, _) => self.store(sized(0xc1).escaped(), args, None),
            (Int::Cmpxchg, _) => self.store(sized(0xb1).escaped(), args, None),
            (Int::Cvtsi2ss, _) => self.load(converting(SINGLE, 0x2a), args),
            (Int::Cvtsi2sd, _) => self.load(converting(DOUBLE, 0x2a), args),
            (Int::Cvttss2si, _) => self.load(converting(SINGLE, 0x2c), args),
            (Int::Cvttsd2si, _) => self.load(converting(DOUBLE, 0x2c), args),
            (Int::Andn, &[from, Arg::Reg(inverted, _), to]) => {
                self.vex = Some(Vex { source: Some(inverted), is_long: false });
                self.load(Opcode { map: Map::After38, ..sized(0xf2) }, &[from, to]);
            }
            (Int::Shlx | Int::Shrx | Int::Sarx, [Arg::Reg(count, _), rest @ ..]) => {
                let prefix = match op {
                    Int::Shlx => OPERAND_SIZE,
                    Int::Shrx => DOUBLE,
                    _ => SINGLE,
                };
                self.vex = Some(Vex { source: Some(*count), is_long: false });
                self.load(Opcode { prefix, map: Map::After38, ..sized(0xf7) }, rest);
            }
            (Int::Rorx, _) => {
                self.vex = Some(Vex { source: None, is_long: false });
                self.load(Opcode { prefix: DOUBLE, map: Map::After3A, ..sized(0xf0) }, args);
            }
            (Int::Push, [Arg::Reg(reg, _)]) => self.with_register(Opcode::plain(0x50), *reg, ty, None),
            (Int::Pop, [Arg::Reg(reg, _)]) => self.with_register(Opcode::plain(0x58), *reg, ty, None),
            (Int::Ret, []) => self.chunk.byte(0xc3),
            (Int::Ret, [Arg::Imm(popped)]) => self.bare(Opcode::plain(0xc2), Some((2, popped))),
            _ => unreachable!("{op:?} does not take {args:?}"),
        }
    }

    fn mov(&mut self, ty: Ty, args: &[Arg]) {
        let is_bare =
            |memory: &Memory| matches!(memory.origin, Origin::Zero | Origin::Thread) && memory.index.is_none();
        match args {
            [Arg::Imm(value), Arg::Reg(to, _)] if ty != Ty::I64 => {
                let opcode = Opcode { byte: if ty == Ty::I8 { 0xb0 } else { 0xb8 }, ..Opcode::sized(ty, 0xb8) };
                self.with_register(opcode, *to, ty, Some((full(ty), value)));
            }
            [Arg::Imm(value), place] => self.extended(Opcode::sized(ty, 0xc7), 0, place, Some((full(ty), value))),
            [Arg::Mem(memory), Arg::Reg(RAX, _)] | [Arg::Reg(RAX, _), Arg::Mem(memory)]
                if self.mode == Mode::Protected && is_bare(memory) =>
            {
                self.segment(memory);
                let byte = if matches!(args[0], Arg::Mem(_)) { 0xa1 } else { 0xa3 };
                self.bare(Opcode::sized(ty, byte), Some((4, &memory.displacement)));
            }
            [Arg::Mem(_), _] => self.load(Opcode::sized(ty, 0x8b), args),
            _ => self.store(Opcode::sized(ty, 0x89), args, None),
        }
    }

    /// One of the eight operations that share their forms.
    fn arithmetic(&mut self, number: u8, ty: Ty, args: &[Arg]) {
        let sized = |byte| Opcode::sized(ty, byte);
        match args {
            [Arg::Imm(value), place] if ty != Ty::I8 && is_short(value, ty) => {
                self.extended(sized(0x83), number, place, Some((1, value)));
            }
            [Arg::Imm(value), Arg::Reg(RAX, _)] if value.is_number() => {
                self.bare(sized(8 * number + 5), Some((full(ty), value)));
            }
            [Arg::Imm(value), place] => self.extended(sized(0x81), number, place, Some((full(ty), value))),
            [Arg::Mem(_), _] => self.load(sized(8 * number + 3), args),
            _ => self.store(sized(8 * number + 1), args, None),
        }
    }

    fn shift(&mut self, extension: u8, ty: Ty, args: &[Arg]) {
        match args {
            [Arg::Imm(Expr { offset: 1, .. }), place] => self.extended(Opcode::sized(ty, 0xd1), extension, place, None),
            [Arg::Imm(count), place] => self.extended(Opcode::sized(ty, 0xc1), extension, place, Some((1, count))),
            [_, place] => self.extended(Opcode::sized(ty, 0xd3), extension, place, None),
            _ => unreachable!("a shift does not take {args:?}"),
        }
    }

    /// A move to a vector register, or by the next opcode from one to memory.
    fn move_vector(&mut self, prefix: u8, byte: u8, args: &[Arg]) {
        match args {
            [_, Arg::Mem(_)] => self.store(Opcode::vector(prefix, byte + 1), args, None),
            _ => self.load(Opcode::vector(prefix, byte), args),
        }
    }

    fn float(&mut self, op: Float, ty: Ty, is_scalar: bool, args: &[Arg]) {
        let prefix = match (is_scalar && op != Float::Ucomi, ty.bytes()) {
            (true, 4) => SINGLE,
            (true, _) => DOUBLE,
            (false, 4) => NO_PREFIX,
            (false, _) => OPERAND_SIZE,
        };
        let comparing = |predicate| (0xc2, Some(Arg::number(predicate)));
        let (byte, predicate) = match op {
            Float::Mov => return self.move_vector(prefix, 0x10, args),
            Float::Unpckl => (0x14, None),
            Float::Unpckh => (0x15, None),
            Float::Ucomi => (0x2e, None),
            Float::Movmsk => (0x50, None),
            Float::Sqrt => (0x51, None),
            Float::And => (0x54, None),
            Float::Xor => (0x57, None),
            Float::Add => (0x58, None),
            Float::Mul => (0x59, None),
            Float::Sub => (0x5c, None),
            Float::Min => (0x5d, None),
            Float::Div => (0x5e, None),
            Float::Max => (0x5f, None),
            Float::Cmpeq => comparing(0),
            Float::Cmplt => comparing(1),
            Float::Cmple => comparing(2),
            Float::Cmpunord => comparing(3),
        };
        match predicate {
            Some(predicate) => self.load(Opcode::vector(prefix, byte), &[predicate, args[0], args[1]]),
            None => self.load(Opcode::vector(prefix, byte), args),
        }
    }

    fn lanes(&mut self, op: Lanes, lane: Ty, args: &[Arg]) {
        // For lanes of 8, 16, 32 and 64 bits, and for a shift the extension of its form with an immediate.
        let (bytes, extension): ([u8; 4], _) = match op {
            Lanes::Padd => ([0xfc, 0xfd, 0xfe, 0xd4], 0),
            Lanes::Psub => ([0xf8, 0xf9, 0xfa, 0xfb], 0),
            Lanes::Pmull => ([0, 0xd5, 0, 0], 0),
            Lanes::Padds => ([0xec, 0xed, 0, 0], 0),
            Lanes::Paddus => ([0xdc, 0xdd, 0, 0], 0),
            Lanes::Psubs => ([0xe8, 0xe9, 0, 0], 0),
            Lanes::Psubus => ([0xd8, 0xd9, 0, 0], 0),
            Lanes::Pminu => ([0xda, 0, 0, 0], 0),
            Lanes::Pmaxu => ([0xde, 0, 0, 0], 0),
            Lanes::Pmins => ([0, 0xea, 0, 0], 0),
            Lanes::Pmaxs => ([0, 0xee, 0, 0], 0),
            Lanes::Pcmpeq => ([0x74, 0x75, 0x76, 0], 0),
            Lanes::Pcmpgt => ([0x64, 0x65, 0x66, 0], 0),
            Lanes::Psll => ([0, 0xf1, 0xf2, 0xf3], 6),
            Lanes::Psrl => ([0, 0xd1, 0xd2, 0xd3], 2),
            Lanes::Psra => ([0, 0xe1, 0xe2, 0], 4),
        };
        let size = lane.bytes().ilog2() as u8;
        assert!(bytes[usize::from(size)] != 0, "SSE2 has no {op:?} for {lane:?}");
        match args {
            [Arg::Imm(count), to] => {
                self.extended(Opcode::vector(OPERAND_SIZE, 0x70 + size), extension, to, Some((1, count)))
            }
            _ => self.load(Opcode::vector(OPERAND_SIZE, bytes[usize::from(size)]), args),
        }
    }

    /// `movd` and `movq`: between the low end of a vector register and an integer register or memory.
    fn move_bits(&mut self, is_wide: bool, args: &[Arg]) {
        let with_integer = |byte| Opcode { is_wide, ..Opcode::vector(OPERAND_SIZE, byte) };
        match args {
            [Arg::Mem(_), _] if is_wide => self.load(Opcode::vector(SINGLE, 0x7e), args),
            [_, Arg::Mem(_)] if is_wide => self.store(Opcode::vector(OPERAND_SIZE, 0xd6), args, None),
            [_, Arg::Reg(to, _)] if to.is_float() => self.load(with_integer(0x6e), args),
            _ => self.store(with_integer(0x7e), args, None),
        }
    }

    /// `vinsertf128` and `vextractf128`.
    fn move_half(&mut self, args: &[Arg]) {
        let opcode = |byte| Opcode { map: Map::After3A, ..Opcode::vector(OPERAND_SIZE, byte) };
        match *args {
            [half, from, Arg::Reg(kept, _), to] => {
                self.vex = Some(Vex { source: Some(kept), is_long: true });
                self.load(opcode(0x18), &[half, from, to]);
            }
            [Arg::Imm(ref half), from, to] => {
                self.vex = Some(Vex { source: None, is_long: true });
                self.store(opcode(0x19), &[from, to], Some((1, half)));
            }
            _ => unreachable!("{args:?} do not name a half of a register"),
        }
    }

    fn plain(&mut self, op: Plain, tested: Option<u8>, args: &[Arg]) {
        let (prefix, byte) = match op {
            Plain::Cltd => return self.chunk.byte(0x99),
            Plain::Cqto => return self.bare(Opcode::sized(Ty::I64, 0x99), None),
            Plain::Int3 => return self.chunk.byte(0xcc),
            Plain::Ud2 => return self.chunk.bytes(&[ESCAPE, 0x0b]),
            Plain::Rdtsc => return self.chunk.bytes(&[ESCAPE, 0x31]),
            Plain::Mfence => return self.chunk.bytes(&[ESCAPE, 0xae, 0xf0]),
            Plain::Vzeroupper => return self.chunk.bytes(&[0xc5, 0xf8, 0x77]),
            Plain::Vinsertf128 | Plain::Vextractf128 => return self.move_half(args),
            Plain::Fucompi => return self.chunk.bytes(&[0xdf, 0xe9]),
            Plain::DropTop => return self.chunk.bytes(&[0xdd, 0xd8]),
            Plain::Prefetcht0 => return self.extended(Opcode::vector(NO_PREFIX, 0x18), 1, &args[0], None),
            Plain::Set => {
                let opcode = Opcode::vector(NO_PREFIX, 0x90 + tested.expect("set has a condition"));
                return self.extended(opcode, 0, &args[0], None);
            }
            Plain::Cmpxchg8b => {
                self.chunk.byte(LOCK);
                return self.extended(Opcode::vector(NO_PREFIX, 0xc7), 1, &args[0], None);
            }
            Plain::Psrldq => {
                let [Arg::Imm(count), to] = args else { unreachable!("psrldq takes a number") };
                return self.extended(Opcode::vector(OPERAND_SIZE, 0x73), 3, to, Some((1, count)));
            }
            Plain::Movd | Plain::Movq => return self.move_bits(op == Plain::Movq, args),
            Plain::Movups => return self.move_vector(NO_PREFIX, 0x10, args),
            Plain::Movaps => return self.move_vector(NO_PREFIX, 0x28, args),
            Plain::Cvtss2sd => (SINGLE, 0x5a),
            Plain::Cvtsd2ss => (DOUBLE, 0x5a),
            Plain::Cvtps2pd => (NO_PREFIX, 0x5a),
            Plain::Cvtpd2ps => (OPERAND_SIZE, 0x5a),
            Plain::Cvtdq2ps => (NO_PREFIX, 0x5b),
            Plain::Cvttps2dq => (SINGLE, 0x5b),
            Plain::Cvtdq2pd => (SINGLE, 0xe6),
            Plain::Cvttpd2dq => (OPERAND_SIZE, 0xe6),
            Plain::Punpcklbw => (OPERAND_SIZE, 0x60),
            Plain::Punpcklwd => (OPERAND_SIZE, 0x61),
            Plain::Punpckldq => (OPERAND_SIZE, 0x62),
            Plain::Packsswb => (OPERAND_SIZE, 0x63),
            Plain::Packuswb => (OPERAND_SIZE, 0x67),
            Plain::Punpckhbw => (OPERAND_SIZE, 0x68),
            Plain::Punpckhwd => (OPERAND_SIZE, 0x69),
            Plain::Punpckhdq => (OPERAND_SIZE, 0x6a),
            Plain::Packssdw => (OPERAND_SIZE, 0x6b),
            Plain::Punpcklqdq => (OPERAND_SIZE, 0x6c),
            Plain::Punpckhqdq => (OPERAND_SIZE, 0x6d),
            Plain::Pshufd => (OPERAND_SIZE, 0x70),
            Plain::Pshuflw => (DOUBLE, 0x70),
            Plain::Pshufhw => (SINGLE, 0x70),
            Plain::Pinsrw => (OPERAND_SIZE, 0xc4),
            Plain::Pextrw => (OPERAND_SIZE, 0xc5),
            Plain::Shufps => (NO_PREFIX, 0xc6),
            Plain::Pmovmskb => (OPERAND_SIZE, 0xd7),
            Plain::Pand => (OPERAND_SIZE, 0xdb),
            Plain::Pandn => (OPERAND_SIZE, 0xdf),
            Plain::Por => (OPERAND_SIZE, 0xeb),
            Plain::Pxor => (OPERAND_SIZE, 0xef),
            Plain::Pmuludq => (OPERAND_SIZE, 0xf4),
        };
        self.load(Opcode::vector(prefix, byte), args);
    }
}
