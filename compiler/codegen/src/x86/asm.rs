//! Inline assembly: the constraints, and the operands as GCC's modifiers shape them.

use super::Mode;
use super::inst::{HIGH_BYTE_NAMES, INT_NAMES, RAX, RBX, RCX, RDI, RDX, RSI, int_name};
use super::line::{Arg, Memory, Origin, print_register};
use crate::assembler::{Expr, Text};
use crate::error::{Result, unsupported};
use crate::lir::Ty;
use crate::machine::Constraint;
use crate::mir::{Flags, Reg, RegSet};

/// The meaning of a constraint of one letter or two.
pub fn constraint(mode: Mode, code: &str) -> Option<Constraint> {
    Some(match code {
        "q" if mode == Mode::Protected => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX])),
        "r" | "q" | "l" => Constraint::IntRegister,
        "x" | "v" | "Yi" | "Yt" | "Y2" => Constraint::FloatRegister,
        "Yz" => Constraint::Fixed(Reg::float(0)),
        "A" => Constraint::Pair([RAX, RDX]),
        "f" => Constraint::Stacked(None),
        "t" => Constraint::Stacked(Some(0)),
        "u" => Constraint::Stacked(Some(1)),
        // Ours, for the scale of a gather.
        "Ys" => Constraint::Unsigned(|number| matches!(number, 1 | 2 | 4 | 8)),
        "Q" => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX])),
        "R" => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX, RSI, RDI])),
        "a" => Constraint::Fixed(RAX),
        "b" => Constraint::Fixed(RBX),
        "c" => Constraint::Fixed(RCX),
        "d" => Constraint::Fixed(RDX),
        "S" => Constraint::Fixed(RSI),
        "D" => Constraint::Fixed(RDI),
        "I" => Constraint::Unsigned(|number| number < 32),
        "J" => Constraint::Unsigned(|number| number < 64),
        "K" => Constraint::Signed(|number| i8::try_from(number).is_ok()),
        "L" => Constraint::Unsigned(|number| matches!(number, 0xff | 0xffff | 0xffff_ffff)),
        "M" => Constraint::Unsigned(|number| number < 4),
        "N" => Constraint::Unsigned(|number| number < 256),
        "O" => Constraint::Unsigned(|number| number < 128),
        "e" => Constraint::Signed(|number| i32::try_from(number).is_ok()),
        "Z" => Constraint::Unsigned(|number| u32::try_from(number).is_ok()),
        "Ws" => Constraint::Symbol,
        _ => return None,
    })
}

/// The meaning of a register's name in braces.
pub fn named_register(mode: Mode, name: &str) -> Option<Constraint> {
    if let Some(condition) = name.strip_prefix("@cc") {
        return flag(condition).map(Constraint::Flag);
    }
    if let Some(depth) = name.strip_prefix("st") {
        let depth = if depth.is_empty() { 0 } else { depth.strip_prefix('(')?.strip_suffix(')')?.parse().ok()? };
        return Some(Constraint::Stacked(Some(depth)));
    }
    let count = if mode == Mode::Long { 16 } else { 8 };
    if let Some(number) = INT_NAMES.iter().find_map(|names| names[..count].iter().position(|known| *known == name)) {
        return Some(Constraint::Fixed(Reg(number as u32)));
    }
    if let Some(number) = HIGH_BYTE_NAMES.iter().position(|known| *known == name) {
        return Some(Constraint::HighByte(Reg(number as u32)));
    }
    let number = ["xmm", "ymm", "zmm"].iter().find_map(|prefix| name.strip_prefix(prefix))?.parse().ok()?;
    (number < count as u32).then(|| Constraint::Fixed(Reg::float(number)))
}

/// The condition of a flag output, such as the `nz` of `@ccnz`.
fn flag(condition: &str) -> Option<Flags> {
    Some(match condition {
        "a" => Flags::Above,
        "ae" => Flags::AboveEqual,
        "b" | "c" => Flags::Below,
        "be" => Flags::BelowEqual,
        "e" | "z" => Flags::Equal,
        "g" => Flags::Greater,
        "ge" => Flags::GreaterEqual,
        "l" => Flags::Less,
        "le" => Flags::LessEqual,
        "o" => Flags::Overflow,
        "p" => Flags::Unordered,
        "s" => Flags::Negative,
        // For the table of intrinsics, whose rows have no other flag output that its two steps could disturb.
        "_ordered_equal" => Flags::OrderedEqual,
        _ => flag(condition.strip_prefix('n').filter(|rest| !rest.starts_with('n'))?)?.inverse(),
    })
}

/// The operand that a modifier makes of another, if it is one that changes the size or the place.
pub fn modified(operand: Arg, modifier: char) -> Option<Arg> {
    Some(match (modifier, operand) {
        ('x', Arg::Reg(reg, _)) if reg.is_float() => Arg::Reg(reg, Ty::V128),
        ('t', Arg::Reg(reg, _)) if reg.is_float() => Arg::Reg(reg, Ty::V256),
        ('b', Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I8),
        ('w', Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I16),
        ('k', Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I32),
        ('q', Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I64),
        ('a', Arg::Reg(reg, _)) if !reg.is_float() => Arg::Mem(Memory::at(reg, 0)),
        ('H', Arg::Mem(memory)) => Arg::Mem(Memory { displacement: memory.displacement.plus(8), ..memory }),
        ('c' | 'P' | 'p' | 'a' | 'l' | 'A', Arg::Imm(value)) => Arg::Target(value),
        ('n', Arg::Imm(value)) if value.is_number() => Arg::Target(Expr::number(value.offset.wrapping_neg())),
        ('x' | 'l' | 'P', _) | ('a', Arg::Mem(_)) | ('b' | 'w' | 'k' | 'q', Arg::Imm(_) | Arg::Mem(_)) => operand,
        _ => return None,
    })
}

/// Prints an operand.
pub fn operand(text: &mut Text, operand: Arg, modifier: Option<char>, is_intel: bool) -> Result<()> {
    let (is_long, sigil) = (Mode::of(text.target) == Mode::Long, if is_intel { "" } else { "%" });
    let shown = match (modifier, operand) {
        (None, _) => Some(operand),
        (Some('h'), Arg::Reg(reg, _)) if reg.0 < 4 => {
            write!(text, "{sigil}{}", HIGH_BYTE_NAMES[reg.index()]);
            return Ok(());
        }
        (Some('V'), Arg::Reg(reg, ty)) => {
            print_register(text, reg, ty);
            return Ok(());
        }
        (Some('b'), Arg::Reg(reg, _)) if !is_long && (4..8).contains(&reg.0) => None,
        (Some('q'), _) if !is_long => modified(operand, 'k'),
        (Some('A'), Arg::Reg(..) | Arg::Mem(_)) => {
            text.push(if is_intel { "" } else { "*" });
            Some(operand)
        }
        (Some(letter), _) => modified(operand, letter),
    };
    match (shown, modifier) {
        (Some(shown), _) if is_intel => print_as_intel(text, shown),
        (Some(shown), _) => shown.print(text),
        (None, letter) => {
            let letter = letter.expect("only a modifier can fail to fit");
            return unsupported(format_args!("the inline assembly modifier '{letter}' on this operand"));
        }
    }
    Ok(())
}

fn print_as_intel(text: &mut Text, operand: Arg) {
    let memory = match operand {
        Arg::Reg(reg, ty) => return print_register(text, reg, ty),
        Arg::Imm(value) => {
            text.push(if value.is_number() { "" } else { "offset " });
            return text.expr(&value);
        }
        Arg::Target(value) => return text.expr(&value),
        Arg::Mem(memory) | Arg::Gather(memory, _) => memory,
    };
    let word = text.target.word();
    match memory.origin {
        Origin::Zero => text.push("["),
        Origin::Next => text.push("[rip + "),
        Origin::Thread => text.push(if word == Ty::I64 { "fs:[" } else { "gs:[" }),
        Origin::Reg(base) => write!(text, "[{} + ", int_name(base, word)),
    }
    if let Some(index) = memory.index {
        write!(text, "{}*{} + ", int_name(index, word), 1 << memory.shift);
    }
    text.expr(&memory.displacement);
    text.character(']');
}
