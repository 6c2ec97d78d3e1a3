//! The word of each instruction.

use object::elf::{R_ARM_CALL, R_ARM_JUMP24};

use super::inst::{Access, Core, Number, PC, SP, Step, Vfp};
use super::line::{Arg, Line, Memory, Op};
use super::relocations::{FLOAT_LITERAL, UP, WORD_LITERAL};
use crate::assembler::Chunk;
use crate::conditions::{condition, shift_kind};
use crate::lir::Ty;
use crate::mir::{Reg, Shift};

const ALWAYS: u32 = 14;
/// The offset is applied before the access, and the base is written back.
const BEFORE: u32 = 1 << 24;
const WRITE_BACK: u32 = 1 << 21;
const LOAD: u32 = 1 << 20;
const SETS_FLAGS: u32 = 1 << 20;
const DOUBLE: u32 = 1 << 8;
/// `pc` reads as this far past the instruction.
const PC_AHEAD: i64 = 8;

pub fn encode(line: &Line, chunk: &mut Chunk) {
    let tested = line.flags.map_or(ALWAYS, |flags| condition(flags).1) << 28;
    let (bits, relocation, place) = match (line.op, line.args) {
        (Op::Core(Core::B), [Arg::Place(place)]) => (0x0a00_0000, R_ARM_JUMP24, place.plus(-PC_AHEAD)),
        (Op::Core(Core::Bl), [Arg::Place(place)]) => (0x0b00_0000, R_ARM_CALL, place.plus(-PC_AHEAD)),
        (Op::Core(op), [to, Arg::Place(half)]) => {
            let relocation = half.modifier.expect("half an address has a modifier").relocation;
            (core(op, &[*to, Arg::Imm(0)]), relocation, *half)
        }
        (Op::Access(op), [to, Arg::Place(literal)]) => {
            let relocation = if op == Access::Vldr { FLOAT_LITERAL } else { WORD_LITERAL };
            (access(op, Some(to), Memory::at(PC, 0)) & !UP | BEFORE, relocation, literal.plus(-PC_AHEAD))
        }
        // An instruction that can have no condition has all its bits set there.
        _ => return chunk.word(tested | unrelocated(line.op, line.args)),
    };
    chunk.word_with(tested | bits, relocation, &place);
}

fn unrelocated(op: Op, args: &[Arg]) -> u32 {
    let exclusive = |ty: Ty| match ty {
        Ty::I8 => 0x0040_0000,
        Ty::I16 => 0x0060_0000,
        Ty::I64 => 0x0020_0000,
        _ => 0,
    };
    match (op, args) {
        (Op::Core(op), _) => core(op, args),
        (Op::Vfp(op, ty), _) => vfp(op, args) | precision(ty),
        (Op::Access(op), [Arg::Mem(memory)]) => access(op, None, *memory) | BEFORE,
        (Op::Access(op), [moved, Arg::Mem(memory)]) => access(op, Some(moved), *memory) | BEFORE,
        (Op::Indexed(op, step), &[ref moved, Arg::Reg(base), by]) => {
            let memory = match by {
                Arg::Imm(offset) => Memory::at(base, offset),
                _ => Memory { index: Some(Reg(number(&by))), ..Memory::at(base, 0) },
            };
            let bits = access(op, Some(moved), memory);
            match step {
                Step::Before => bits | BEFORE | WRITE_BACK,
                Step::After => bits,
                Step::BackAfter => bits ^ UP,
            }
        }
        (Op::Multiple { op, skips, advances }, [base, Arg::List(regs)]) => {
            let options = [(op == Access::Ldr, LOAD), (skips, BEFORE), (advances, WRITE_BACK)];
            let set: u32 = options.iter().filter(|option| option.0).map(|option| option.1).sum();
            0x0800_0000 | UP | set | number(base) << 16 | regs.0 as u32
        }
        (Op::Push | Op::Pop, [Arg::List(regs)]) if regs.len() == 1 => {
            let (indexed, by) = match op {
                Op::Push => (Op::Indexed(Access::Str, Step::Before), -4),
                _ => (Op::Indexed(Access::Ldr, Step::After), 4),
            };
            unrelocated(indexed, &[Arg::Reg(Reg(regs.0.trailing_zeros())), Arg::Reg(SP), Arg::Imm(by)])
        }
        (Op::Push, [Arg::List(regs)]) => 0x092d_0000 | regs.0 as u32,
        (Op::Pop, [Arg::List(regs)]) => 0x08bd_0000 | regs.0 as u32,
        (Op::PushFloats, [Arg::SavedFloats(count)]) => 0x0d2d_8b00 | (2 * count),
        (Op::PopFloats, [Arg::SavedFloats(count)]) => 0x0cbd_8b00 | (2 * count),
        (Op::Convert(to, from), [result, source]) => {
            let bits = match (to, from) {
                (Number::Float(_), Number::Float(ty)) => 0x0eb7_0ac0 | precision(ty),
                (Number::Float(ty), _) => 0x0eb8_0a40 | precision(ty) | u32::from(from == Number::Signed) << 7,
                (_, Number::Float(ty)) => 0x0ebc_0ac0 | precision(ty) | u32::from(to == Number::Signed) << 16,
                _ => unreachable!("one side of a conversion is a float"),
            };
            bits | float_d(result) | float_m(source)
        }
        (Op::CompareFloats(ty), [first, Arg::Imm(0)]) => 0x0eb5_0a40 | precision(ty) | float_d(first),
        (Op::CompareFloats(ty), [first, second]) => 0x0eb4_0a40 | precision(ty) | float_d(first) | float_m(second),
        (Op::ReadFloatFlags, []) => 0x0ef1_fa10,
        (Op::LoadExclusive(ty), [to, .., Arg::Mem(memory)]) => {
            0x0190_0f9f | exclusive(ty) | memory.base.0 << 16 | number(to) << 12
        }
        (Op::StoreExclusive(ty), [status, from, .., Arg::Mem(memory)]) => {
            0x0180_0f90 | exclusive(ty) | memory.base.0 << 16 | number(status) << 12 | number(from)
        }
        (Op::ClearExclusive, []) => 0xf57f_f01f,
        (Op::Barrier, []) => 0xf57f_f05b,
        (Op::OldBarrier, []) => 0x0e07_cfba,
        (Op::ReadThreadPointer, [to]) => 0x0e1d_0f70 | number(to) << 12,
        _ => unreachable!("{op:?} does not take {args:?}"),
    }
}

fn number(arg: &Arg) -> u32 {
    match *arg {
        Arg::Reg(reg) => reg.0,
        Arg::Imm(value) => value as u32,
        _ => unreachable!("{arg:?} is no core register"),
    }
}

fn precision(ty: Ty) -> u32 {
    if ty == Ty::F64 { DOUBLE } else { 0 }
}

/// A float register has four bits at one place and a fifth at another.
fn float_at(arg: &Arg, four: u32, fifth: u32) -> u32 {
    match *arg {
        Arg::Single(number) => number >> 1 << four | (number & 1) << fifth,
        Arg::Double(number) => number << four,
        _ => unreachable!("{arg:?} is no float register"),
    }
}

fn float_d(arg: &Arg) -> u32 {
    float_at(arg, 12, 22)
}

fn float_n(arg: &Arg) -> u32 {
    float_at(arg, 16, 7)
}

fn float_m(arg: &Arg) -> u32 {
    float_at(arg, 0, 5)
}

fn vfp(op: Vfp, args: &[Arg]) -> u32 {
    let bits = match op {
        Vfp::Vmov => 0x0eb0_0a40,
        Vfp::Vabs => 0x0eb0_0ac0,
        Vfp::Vneg => 0x0eb1_0a40,
        Vfp::Vsqrt => 0x0eb1_0ac0,
        Vfp::Vadd => 0x0e30_0a00,
        Vfp::Vsub => 0x0e30_0a40,
        Vfp::Vmul => 0x0e20_0a00,
        Vfp::Vdiv => 0x0e80_0a00,
    };
    match args {
        [to, only] => bits | float_d(to) | float_m(only),
        [to, first, second] => bits | float_d(to) | float_n(first) | float_m(second),
        _ => unreachable!("{op:?} does not take {args:?}"),
    }
}

/// The flexible second operand.
fn flexible(args: &[Arg]) -> u32 {
    match args {
        [Arg::Imm(value)] => {
            let rotated = |half: u32| (*value as u32).rotate_left(2 * half);
            let half = (0..16).find(|&half| rotated(half) < 256).expect("the selector has checked the immediate");
            1 << 25 | half << 8 | rotated(half)
        }
        [source] | [source, _, Arg::Imm(0)] => number(source),
        [source, Arg::Shift(shift), Arg::Imm(amount)] => {
            (*amount as u32) << 7 | shift_kind(*shift).1 << 5 | number(source)
        }
        [source, Arg::Shift(shift), amount] => {
            number(amount) << 8 | shift_kind(*shift).1 << 5 | 1 << 4 | number(source)
        }
        _ => unreachable!("{args:?} are no operand"),
    }
}

fn core(op: Core, args: &[Arg]) -> u32 {
    let at = |place: usize, shift: u32| number(&args[place]) << shift;
    let binary = |code: u32| code << 21 | at(1, 16) | at(0, 12) | flexible(&args[2..]);
    let test = |code: u32| code << 21 | SETS_FLAGS | at(0, 16) | flexible(&args[1..]);
    let unary = |code: u32, source: &[Arg]| code << 21 | at(0, 12) | flexible(source);
    let shifted = |shift| unary(13, &[args[1], Arg::Shift(shift), args[2]]);
    // Without an addend, its place holds the number of `pc`.
    let extension = |bits: u32, source: usize| {
        let rotation = args.get(source + 2).map_or(0, number) / 8;
        bits | if source == 2 { at(1, 16) } else { PC.0 << 16 } | at(0, 12) | rotation << 10 | at(source, 0)
    };
    let split =
        |value: u32, upper: u32, lower_bits: u32| value >> lower_bits << upper | value & ((1 << lower_bits) - 1);
    match op {
        Core::And => binary(0),
        Core::Eor => binary(1),
        Core::Sub => binary(2),
        Core::Subs => binary(2) | SETS_FLAGS,
        Core::Rsb => binary(3),
        Core::Add => binary(4),
        Core::Adds => binary(4) | SETS_FLAGS,
        Core::Adc => binary(5),
        Core::Sbc => binary(6),
        Core::Tst => test(8),
        Core::Cmp => test(10),
        Core::Cmn => test(11),
        Core::Orr => binary(12),
        Core::Mov => unary(13, &args[1..]),
        Core::Bic => binary(14),
        Core::Mvn => unary(15, &args[1..]),
        Core::Lsl => shifted(Shift::Left),
        Core::Lsr => shifted(Shift::Right),
        Core::Asr => shifted(Shift::Arithmetic),
        Core::Ror => shifted(Shift::Rotate),
        Core::Mul => 0x0000_0090 | at(0, 16) | at(2, 8) | at(1, 0),
        Core::Mla => 0x0020_0090 | at(0, 16) | at(3, 12) | at(2, 8) | at(1, 0),
        Core::Mls => 0x0060_0090 | at(0, 16) | at(3, 12) | at(2, 8) | at(1, 0),
        Core::Umull => 0x0080_0090 | at(1, 16) | at(0, 12) | at(3, 8) | at(2, 0),
        Core::Smull => 0x00c0_0090 | at(1, 16) | at(0, 12) | at(3, 8) | at(2, 0),
        Core::Clz => 0x016f_0f10 | at(0, 12) | at(1, 0),
        Core::Rbit => 0x06ff_0f30 | at(0, 12) | at(1, 0),
        Core::Rev => 0x06bf_0f30 | at(0, 12) | at(1, 0),
        Core::Sxtb => extension(0x06a0_0070, 1),
        Core::Sxth => extension(0x06b0_0070, 1),
        Core::Uxtb => extension(0x06e0_0070, 1),
        Core::Uxth => extension(0x06f0_0070, 1),
        Core::Sxtab => extension(0x06a0_0070, 2),
        Core::Sxtah => extension(0x06b0_0070, 2),
        Core::Uxtab => extension(0x06e0_0070, 2),
        Core::Uxtah => extension(0x06f0_0070, 2),
        Core::Ubfx => 0x07e0_0050 | (at(3, 0) - 1) << 16 | at(0, 12) | at(2, 7) | at(1, 0),
        Core::Movw => 0x0300_0000 | at(0, 12) | split(at(1, 0), 16, 12),
        Core::Movt => 0x0340_0000 | at(0, 12) | split(at(1, 0), 16, 12),
        Core::Bx => 0x012f_ff10 | at(0, 0),
        Core::Blx => 0x012f_ff30 | at(0, 0),
        Core::Bkpt => 0x0120_0070 | split(at(0, 0), 8, 4),
        Core::Udf => 0x07f0_00f0 | split(at(0, 0), 8, 4),
        Core::Vmov => match args {
            [pair, _, _] => 0x0c40_0b10 | at(2, 16) | at(1, 12) | float_m(pair),
            [Arg::Reg(_), from] => 0x0e10_0a10 | at(0, 12) | float_n(from),
            [to, Arg::Reg(_)] => 0x0e00_0a10 | at(1, 12) | float_n(to),
            _ => vfp(Vfp::Vmov, args),
        },
        Core::B | Core::Bl => unreachable!("a branch names a place"),
    }
}

/// Without the bits that say when the offset is applied.
fn access(op: Access, moved: Option<&Arg>, memory: Memory) -> u32 {
    const BYTE: u32 = 1 << 22;
    let (size, index) = (memory.offset.unsigned_abs() as u32, memory.index.map(|index| index.0));
    assert!(op.reaches(memory.offset), "{op:?} cannot reach {}", memory.offset);
    let word = 0x0400_0000 | index.map_or(size, |index| 1 << 25 | u32::from(memory.shift) << 7 | index);
    let narrow = index.unwrap_or(1 << 22 | size >> 4 << 8 | size & 15);
    let bits = match op {
        Access::Str => word,
        Access::Ldr => word | LOAD,
        Access::Strb => word | BYTE,
        Access::Ldrb => word | BYTE | LOAD,
        Access::Pld => word | BYTE | LOAD | 0xf000_f000,
        Access::Strh => narrow | 0xb0,
        Access::Ldrh => narrow | 0xb0 | LOAD,
        Access::Ldrsb => narrow | 0xd0 | LOAD,
        Access::Ldrsh => narrow | 0xf0 | LOAD,
        Access::Vstr => 0x0c00_0a00 | size >> 2,
        Access::Vldr => 0x0c00_0a00 | size >> 2 | LOAD,
    };
    let register = match moved {
        None => 0,
        Some(Arg::Reg(reg)) => reg.0 << 12,
        Some(float @ Arg::Double(_)) => float_d(float) | DOUBLE,
        Some(float) => float_d(float),
    };
    bits | register | memory.base.0 << 16 | if memory.offset < 0 { 0 } else { UP }
}
