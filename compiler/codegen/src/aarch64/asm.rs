//! Inline assembly: the constraints, and the operands as GCC's modifiers shape them.

use super::inst::{FP, LR, SP, bit_pattern, is_addend, is_movable};
use super::line::Arg;
use crate::assembler::Text;
use crate::conditions::flag_output;
use crate::error::{Result, unsupported};
use crate::lir::Ty;
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet};

/// The meaning of a constraint of one letter.
pub fn constraint(code: &str) -> Option<Constraint> {
    Some(match code {
        "r" => Constraint::IntRegister,
        "w" => Constraint::FloatRegister,
        "x" | "y" => Constraint::Among(RegSet::floats(0xff)),
        "Q" => Constraint::Memory,
        "I" => Constraint::Signed(is_addend),
        "J" => Constraint::Signed(|number| is_addend(number.wrapping_neg())),
        "K" => Constraint::Signed(|number| bit_pattern(number, Ty::I32).is_some()),
        "L" => Constraint::Signed(|number| bit_pattern(number, Ty::I64).is_some()),
        "M" => Constraint::Signed(|number| is_movable(number, Ty::I32)),
        "N" => Constraint::Signed(|number| is_movable(number, Ty::I64)),
        "Z" | "z" => Constraint::Signed(|number| number == 0),
        "S" => Constraint::Symbol,
        _ => return None,
    })
}

/// The meaning of a register's name in braces.
pub fn named_register(name: &str) -> Option<Constraint> {
    if let Some(flags) = flag_output(name) {
        return Some(Constraint::Flag(flags));
    }
    let number = name.get(1..).and_then(|digits| digits.parse().ok());
    Some(Constraint::Fixed(match (name, name.as_bytes().first()?, number) {
        ("fp", ..) => FP,
        ("lr", ..) => LR,
        ("sp", ..) => SP,
        (_, b'x' | b'w', Some(number @ ..31)) => Reg(number),
        (_, b'v' | b'q' | b'd' | b's' | b'h' | b'b', Some(number @ ..32)) => Reg::float(number),
        _ => return None,
    }))
}

/// Prints an operand. Without a modifier, a register has its widest name.
pub fn operand(text: &mut Text, operand: Arg, modifier: Option<char>) -> Result<()> {
    match (modifier, operand) {
        (None, Arg::Reg(reg, _)) if reg.is_float() => write!(text, "v{}", reg.number()),
        (Some(size @ ('b' | 'h' | 's' | 'd' | 'q')), Arg::Reg(reg, _)) if reg.is_float() => {
            write!(text, "{size}{}", reg.number());
        }
        (None | Some('x'), Arg::Reg(reg, _)) if !reg.is_float() => Arg::word(reg).print(text),
        (Some('w'), Arg::Reg(reg, _)) if !reg.is_float() => Arg::Reg(reg, Ty::I32).print(text),
        (Some('a'), Arg::Reg(reg, _)) => Arg::at(reg, 0).print(text),
        (Some(size @ ('w' | 'x')), Arg::Imm(0)) => write!(text, "{size}zr"),
        (None | Some('c' | 'a' | 'w' | 'x'), Arg::Imm(value)) => text.number(value),
        (Some('n'), Arg::Imm(value)) => text.number(value.wrapping_neg()),
        (None | Some('a' | 'c' | 'l'), Arg::Mem(..) | Arg::Place(_)) | (None, _) => operand.print(text),
        (Some(other), _) => return unsupported(format_args!("the inline assembly modifier '{other}' on this operand")),
    }
    Ok(())
}
