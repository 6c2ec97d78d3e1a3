//! Inline assembly: the constraints, and the operands as GCC's modifiers shape them.

use super::Mode;
use super::inst::{HIGH_BYTE_NAMES, INT_NAMES, RAX, RBX, RCX, RDI, RDX, RSI};
use super::line::{Arg, Memory};
use crate::assembler::Text;
use crate::error::{Result, unsupported};
use crate::lir::Ty;
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet};

/// The meaning of a constraint of one letter or two.
pub fn constraint(mode: Mode, code: &str) -> Option<Constraint> {
    Some(match code {
        "q" if mode == Mode::Protected => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX])),
        "r" | "q" | "l" => Constraint::IntRegister,
        "x" | "v" | "Yi" | "Yt" | "Y2" => Constraint::FloatRegister,
        "Yz" => Constraint::Fixed(Reg::float(0)),
        "A" => Constraint::Among(RegSet::of(&[RAX, RDX])),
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

/// Prints an operand.
pub fn operand(text: &mut Text, operand: Arg, modifier: Option<char>) -> Result<()> {
    let is_long = Mode::of(text.target) == Mode::Long;
    match (modifier, operand) {
        (Some('h'), Arg::Reg(reg, _)) if reg.0 < 4 => write!(text, "%{}", HIGH_BYTE_NAMES[reg.index()]),
        (Some('b'), Arg::Reg(reg, _)) if is_long || !(4..8).contains(&reg.0) => Arg::Reg(reg, Ty::I8).print(text),
        (Some('w'), Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I16).print(text),
        (Some('k'), Arg::Reg(reg, _)) => Arg::Reg(reg, Ty::I32).print(text),
        (Some('q'), Arg::Reg(reg, _)) => Arg::Reg(reg, text.target.word()).print(text),
        (Some('a'), Arg::Reg(reg, _)) => Arg::Mem(Memory::at(reg, 0)).print(text),
        (Some('c' | 'P' | 'p' | 'a' | 'l'), Arg::Imm(value)) => text.expr(&value),
        (Some('n'), Arg::Imm(value)) if value.is_number() => text.number(value.offset.wrapping_neg()),
        (Some('H'), Arg::Mem(memory)) => {
            Arg::Mem(Memory { displacement: memory.displacement.plus(8), ..memory }).print(text)
        }
        (Some('a'), Arg::Mem(_)) => operand.print(text),
        (Some('A'), Arg::Imm(value)) => text.expr(&value),
        (Some('A'), _) => {
            text.character('*');
            operand.print(text);
        }
        (None | Some('x' | 'l' | 'P'), _) | (Some('b' | 'w' | 'k' | 'q'), Arg::Imm(_) | Arg::Mem(_)) => {
            operand.print(text)
        }
        (Some(other), _) => return unsupported(format_args!("the inline assembly modifier '{other}' on this operand")),
    }
    Ok(())
}
