//! The bits of each instruction.

use object::elf::{R_AARCH64_CALL26, R_AARCH64_CONDBR19, R_AARCH64_JUMP26, R_AARCH64_TSTBR14};
use smallvec::SmallVec;

use super::inst::{Form, Op, SP, View, bit_pattern, is_scaled_offset, short_float, sole_halfword};
use super::line::{Arg, Line, Offset};
use crate::assembler::Chunk;
use crate::conditions::{condition, shift_kind};
use crate::lir::Ty;
use crate::mir::Shift;

const WIDE: u32 = 1 << 31;
const DOUBLE: u32 = 1 << 22;
const WHOLE_VECTOR: u32 = 1 << 30;
const ZERO: u32 = 31;

pub fn encode(line: &Line, chunk: &mut Chunk) {
    let Some(place) = line.args.iter().find_map(|arg| match arg {
        Arg::Place(place) | Arg::Mem(_, Offset::Low(place)) => Some(place),
        _ => None,
    }) else {
        return chunk.word(bits(line));
    };
    let relocation = match (line.op, place.modifier) {
        (Op::MarkThreadCall, _) => return chunk.field(0, None, place),
        (_, Some(modifier)) => modifier.relocation,
        (Op::Bl, _) => R_AARCH64_CALL26,
        (Op::B, _) => R_AARCH64_JUMP26,
        (Op::Tbz | Op::Tbnz, _) => R_AARCH64_TSTBR14,
        _ => R_AARCH64_CONDBR19,
    };
    chunk.word_with(bits(line), relocation, place);
}

fn number(arg: &Arg) -> Option<u32> {
    match *arg {
        Arg::Reg(reg, _) | Arg::Vector(reg, _) | Arg::Mem(reg, _) => Some(reg.number()),
        Arg::Zero(_) => Some(ZERO),
        _ => None,
    }
}

/// The numbers of the registers, each at its place.
fn fields(args: &[Arg], places: &[u32]) -> u32 {
    args.iter().filter_map(number).zip(places).map(|(number, place)| number << place).sum()
}

/// The registers in their usual places, and the condition.
fn usual(args: &[Arg]) -> u32 {
    let flags = if let Some(&Arg::Cond(flags)) = args.last() { condition(flags).1 << 12 } else { 0 };
    fields(args, &[0, 5, 16, 10]) | flags
}

fn type_of(arg: Arg) -> Ty {
    match arg {
        Arg::Reg(_, ty) | Arg::Zero(ty) => ty,
        Arg::Vector(_, View::Whole(ty) | View::Half(ty) | View::Lane(ty, _) | View::Scalar(ty)) => ty,
        _ => unreachable!("{arg:?} is no register"),
    }
}

/// `bit`, for a register or a lane of 64 bits.
fn if_long(arg: Arg, bit: u32) -> u32 {
    if type_of(arg).bytes() == 8 { bit } else { 0 }
}

fn bits(line: &Line) -> u32 {
    let ((_, form, fixed), args) = (line.op.row(), line.args);
    fixed
        | match form {
            Form::Plain => usual(args),
            Form::Sized => usual(args) | if_long(args[0], WIDE),
            Form::Float | Form::FloatLanes => usual(args) | if_long(args[0], DOUBLE),
            Form::Across => {
                let is_from_int = matches!(args[0], Arg::Reg(reg, _) if reg.is_float());
                let (int, float) = if is_from_int { (args[1], args[0]) } else { (args[0], args[1]) };
                usual(args) | if_long(int, WIDE) | if_long(float, DOUBLE)
            }
            Form::Lanes => usual(args) | arrangement(args),
            Form::Arithmetic | Form::Logical => operation(line.op, form, args),
            Form::Shift => return shift(line.op, args),
            Form::LaneShift => {
                let (Arg::Imm(amount), lane) = (args[2], type_of(args[0]).bits()) else { unreachable!("a number") };
                usual(args) | if line.op == Op::Shl { lane + amount as u32 } else { 2 * lane - amount as u32 } << 16
            }
            Form::Element => element(line.op, args),
            Form::Access => access(line),
            Form::Pair => pair(args),
            Form::Ordered => {
                let places: &[u32] = match line.op {
                    Op::Stlxr => &[16, 0, 5],
                    Op::Ldaxp => &[0, 10, 5],
                    Op::Stlxp => &[16, 0, 10, 5],
                    _ => &[0, 5],
                };
                fields(args, places) | line.ty.bytes().ilog2() << 30
            }
            Form::Branch => match *args {
                [Arg::Cond(flags), _] => condition(flags).1,
                [tested, _] => usual(args) | if_long(tested, WIDE),
                [_, Arg::Imm(bit), _] => usual(args) | (bit as u32 & 31) << 19 | (bit as u32 >> 5) << 31,
                _ => 0,
            },
            Form::Other => other(line),
        }
}

/// The size of the narrowest lanes, and whether they fill their register.
fn arrangement(args: &[Arg]) -> u32 {
    let of = |arg: &Arg| match *arg {
        Arg::Vector(_, View::Whole(lane)) => Some((lane.bytes().ilog2(), WHOLE_VECTOR)),
        Arg::Vector(_, View::Half(lane)) => Some((lane.bytes().ilog2(), 0)),
        _ => None,
    };
    let (size, whole) = args.iter().filter_map(of).min().expect("the instruction has a vector");
    size << 22 | whole
}

/// Additions and logical operations. Some are others with the zero register for an operand.
fn operation(op: Op, form: Form, given: &[Arg]) -> u32 {
    let (ty, mut args) = (type_of(given[0]), SmallVec::<[Arg; 5]>::from_slice(given));
    match op {
        Op::Cmp | Op::Cmn | Op::Tst => args.insert(0, Arg::Zero(ty)),
        Op::Neg | Op::Mvn => args.insert(1, Arg::Zero(ty)),
        _ => {}
    }
    let by_register = if form == Form::Logical { 0x0a00_0000 } else { 0x0b00_0000 };
    let names_stack = args.iter().any(|arg| matches!(arg, Arg::Reg(SP, _)));
    let rest = match args[2..] {
        [Arg::Imm(value)] if form == Form::Logical => {
            0x1200_0000 | bit_pattern(value, ty).expect("the selector has checked the pattern") << 10
        }
        [Arg::Imm(value @ 0..4096)] => 0x1100_0000 | (value as u32) << 10,
        [Arg::Imm(value)] => 0x1140_0000 | (value as u32 >> 12) << 10,
        [Arg::Place(_)] => 0x1100_0000,
        [Arg::Place(_), Arg::Shift(..)] => 0x1140_0000,
        [_, Arg::Extend { signed, shift }] => 0x0b20_4000 | u32::from(signed) << 15 | u32::from(shift) << 10,
        // Only the extending form can name the stack pointer.
        [_] if names_stack => 0x0b20_6000,
        [_, Arg::Shift(shift, amount)] => by_register | shift_kind(shift).1 << 22 | amount << 10,
        _ => by_register,
    };
    usual(&args) | if_long(args[0], WIDE) | rest
}

/// A move of a bit field: how far it rotates, and its top bit.
fn bit_field(args: &[Arg], rotation: u32, top: u32) -> u32 {
    fields(args, &[0, 5]) | if_long(args[0], WIDE | 1 << 22) | rotation << 16 | top << 10
}

fn shift(op: Op, args: &[Arg]) -> u32 {
    let Arg::Imm(amount) = args[2] else { return op.row().2 | usual(args) | if_long(args[0], WIDE) };
    let (amount, width) = (amount as u32, type_of(args[0]).bits());
    match op {
        Op::Lsl => Op::Ubfx.row().2 | bit_field(args, (width - amount) % width, width - 1 - amount),
        Op::Lsr => Op::Ubfx.row().2 | bit_field(args, amount, width - 1),
        Op::Asr => Op::SignExtend.row().2 | bit_field(args, amount, width - 1),
        _ => 0x1380_0000 | bit_field(args, fields(&args[1..], &[0]), amount),
    }
}

fn element(op: Op, args: &[Arg]) -> u32 {
    let lane = match *args {
        [Arg::Vector(_, View::Lane(ty, index)), _] | [_, Arg::Vector(_, View::Lane(ty, index))] => {
            (2 * u32::from(index) + 1) * ty.bytes()
        }
        _ => type_of(args[0]).bytes(),
    };
    usual(args) | lane << 16 | if op == Op::Umov { if_long(args[0], WHOLE_VECTOR) } else { 0 }
}

fn access(line: &Line) -> u32 {
    let &[moved, Arg::Mem(_, offset)] = line.args else { unreachable!("a register and an address") };
    let size = line.ty.bytes().ilog2();
    let kind = match moved {
        Arg::Reg(reg, _) if reg.is_float() => 1 << 26 | (size >> 2) << 23,
        _ if line.op == Op::LoadSigned => if_long(moved, DOUBLE) ^ DOUBLE,
        _ => 0,
    };
    let short = |offset: i64| (offset as u32 & 0x1ff) << 12;
    let place = match offset {
        Offset::Number(offset) if is_scaled_offset(offset, line.ty) => 1 << 24 | (offset as u32 >> size) << 10,
        Offset::Number(offset) => short(offset),
        Offset::After(offset) => short(offset) | 0x400,
        Offset::Before(offset) => short(offset) | 0xc00,
        Offset::Index(index, shift) => 0x20_6800 | index.number() << 16 | u32::from(shift > 0) << 12,
        Offset::Low(_) => 1 << 24,
    };
    0x3800_0000 | (size & 3) << 30 | kind | place | usual(line.args)
}

/// Two registers of 64 bits.
fn pair(args: &[Arg]) -> u32 {
    let (mode, offset) = match args[2] {
        Arg::Mem(_, Offset::After(offset)) => (1, offset),
        Arg::Mem(_, Offset::Number(offset)) => (2, offset),
        Arg::Mem(_, Offset::Before(offset)) => (3, offset),
        other => unreachable!("{other:?} is no address of a pair"),
    };
    let kind = if type_of(args[0]).is_int() { 0xa800_0000 } else { 0x6c00_0000 };
    kind | mode << 23 | ((offset / 8) as u32 & 0x7f) << 15 | fields(args, &[0, 10, 5])
}

/// What an assembler makes of `mov`: the first instruction that can do it.
fn move_to(to: Arg, from: Arg) -> u32 {
    let ty = type_of(to);
    let line = |op, args| bits(&Line { op, ty, args });
    match (to, from) {
        (Arg::Vector(..), _) => line(Op::OrrBytes, &[to, from, from]),
        (Arg::Reg(SP, _), _) | (_, Arg::Reg(SP, _)) => line(Op::Add, &[to, from, Arg::Imm(0)]),
        (_, Arg::Imm(value)) => {
            let of =
                |opcode: u32, value| sole_halfword(ty.unsigned(value)).map(|(half, at)| opcode | at << 21 | half << 5);
            match of(0x5280_0000, value).or(of(0x1280_0000, !value)) {
                Some(bits) => bits | usual(&[to]) | if_long(to, WIDE),
                None => line(Op::Orr, &[to, Arg::Zero(ty), from]),
            }
        }
        _ => line(Op::Orr, &[to, Arg::Zero(ty), from]),
    }
}

fn other(line: &Line) -> u32 {
    let args = line.args;
    match (line.op, args) {
        (Op::Mov, &[to, from]) => move_to(to, from),
        (Op::Movk, &[to, Arg::Imm(half), Arg::Shift(Shift::Left, at)]) => {
            usual(args) | if_long(to, WIDE) | (at / 16) << 21 | (half as u32) << 5
        }
        (Op::Adrp, _) => usual(args),
        (Op::Br | Op::Blr | Op::Prefetch, _) => fields(args, &[5]),
        (Op::Cset | Op::Csetm, &[to, Arg::Cond(flags)]) => usual(&[to, Arg::Cond(flags.inverse())]) | if_long(to, WIDE),
        (Op::Ubfx, &[_, _, Arg::Imm(start), Arg::Imm(count)]) => {
            bit_field(args, start as u32, (start + count - 1) as u32)
        }
        (Op::SignExtend, _) => bit_field(args, 0, line.ty.bits() - 1),
        (Op::Fcmp, &[tested, other]) => {
            fields(args, &[5, 16]) | if_long(tested, DOUBLE) | u32::from(matches!(other, Arg::Imm(_))) << 3
        }
        (Op::FloatConstant, &[to, Arg::Imm(bits)]) => {
            usual(args) | if_long(to, DOUBLE) | short_float(bits, line.ty).expect("the selector has checked it") << 13
        }
        (Op::Ext, &[.., Arg::Imm(bytes)]) => usual(args) | (bytes as u32) << 11,
        (op, _) => unreachable!("{op:?} has the wrong operands"),
    }
}
