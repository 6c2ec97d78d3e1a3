//! Inline assembly: the constraints, and the operands as GCC's modifiers shape them.

use super::inst::{INT_NAMES, is_immediate};
use super::line::{Arg, Memory};
use crate::assembler::Text;
use crate::conditions::flag_output;
use crate::error::{Result, unsupported};
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet};

/// The meaning of a constraint of one letter or two.
pub fn constraint(code: &str) -> Option<Constraint> {
    Some(match code {
        "r" | "l" => Constraint::IntRegister,
        "w" | "t" => Constraint::FloatRegister,
        // `d0` to `d7`.
        "x" => Constraint::Among(RegSet::floats(0xff)),
        // The even registers, and the odd ones that no system reserves.
        "Te" => Constraint::Among(RegSet(0b0101_0101_0101)),
        "To" => Constraint::Among(RegSet(0b0000_0010_1010)),
        "Q" | "Um" | "Un" | "Uq" | "Us" | "Ut" | "Uv" | "Uy" => Constraint::Memory,
        "I" => Constraint::Signed(is_immediate),
        "J" => Constraint::Signed(|number| number.unsigned_abs() < 4096),
        "K" => Constraint::Signed(|number| is_immediate(!number)),
        "L" => Constraint::Signed(|number| is_immediate(number.wrapping_neg())),
        "M" => Constraint::Unsigned(|number| number <= 32 || number.is_power_of_two()),
        "j" => Constraint::Unsigned(|number| number <= 0xffff),
        _ => return None,
    })
}

/// An `s` register stands for the `d` register that it is half of.
pub fn named_register(name: &str) -> Option<Constraint> {
    if let Some(flags) = flag_output(name) {
        return Some(Constraint::Flag(flags));
    }
    let aliases = [("sb", 9), ("sl", 10), ("fp", 11), ("ip", 12), ("r13", 13), ("r14", 14)];
    let alias = || aliases.into_iter().find(|alias| alias.0 == name).map(|alias| alias.1);
    if let Some(number) = INT_NAMES.iter().position(|known| *known == name).or_else(alias) {
        return Some(Constraint::Fixed(Reg(number as u32)));
    }
    let number: u32 = name.get(1..)?.parse().ok()?;
    match name.as_bytes()[0] {
        b'd' if number < 16 => Some(Constraint::Fixed(Reg::float(number))),
        b's' if number < 32 && number.is_multiple_of(2) => Some(Constraint::Fixed(Reg::float(number / 2))),
        b's' if number < 32 => Some(Constraint::Overlaps(RegSet::of(&[Reg::float(number / 2)]))),
        b'q' if number < 8 => Some(Constraint::Pair([2 * number, 2 * number + 1].map(Reg::float))),
        _ => None,
    }
}

/// Prints an operand.
pub fn operand(text: &mut Text, operand: Arg, modifier: Option<char>) -> Result<()> {
    match (modifier, operand) {
        (Some('c' | 'a'), Arg::Imm(value)) => text.number(value),
        (Some('n'), Arg::Imm(value)) => text.number(value.wrapping_neg()),
        (Some('B'), Arg::Imm(value)) => text.number(!value),
        (Some('L'), Arg::Imm(value)) => text.number(value & 0xffff),
        (Some('a'), Arg::Reg(reg)) => Arg::Mem(Memory::at(reg, 0)).print(text),
        (Some('q'), Arg::Double(lower)) if lower.is_multiple_of(2) => write!(text, "q{}", lower / 2),
        (Some('y'), Arg::Single(number)) => write!(text, "d{}[{}]", number / 2, number % 2),
        (Some('m'), Arg::Mem(memory)) => Arg::Reg(memory.base).print(text),
        (None | Some('P' | 'l'), _) | (Some('c' | 'a'), Arg::Place(_)) => operand.print(text),
        (Some(other), _) => return unsupported(format_args!("the inline assembly modifier '{other}' on this operand")),
    }
    Ok(())
}
