//! Intrinsics that are an instruction or a few, from a table that each target has.
//!
//! A row is inline assembly that comes with its encoding. So it is lowered and given registers as any inline assembly
//! is, and still needs no assembler. Besides the target's own intrinsics, a table has those of the common ones for which
//! an extension has an instruction, and under names of our own a few steps that lowering asks for.

mod table;

pub use self::table::{Row, Step, Table};
use crate::mir::Operand;

/// An instruction of 32 bits. Its encoding is a sum: the fixed bits in hexadecimal, then terms such as `$1@16` for the
/// number of operand 1 at bit 16, `-$1@16` for its negation, and `2@22` for a constant.
pub fn word(step: &Step, operands: &[Operand]) -> u32 {
    let mut terms = step.encoding.split(' ');
    let fixed = terms.next().and_then(|bits| u32::from_str_radix(bits, 16).ok());
    let mut word = fixed.expect("an encoding starts with its fixed bits");
    for term in terms {
        let (value, place) = term.split_once('@').expect("a term has a place");
        let number = |digits: &str| digits.parse::<u32>().expect("a term has numbers");
        let magnitude = match value.trim_start_matches('-').strip_prefix('$') {
            Some(index) => match operands[number(index) as usize] {
                Operand::Imm(value) => value as u32,
                operand => operand.expect_reg().number(),
            },
            None => number(value),
        };
        let field = magnitude << number(place);
        word = if value.starts_with('-') { word.wrapping_sub(field) } else { word.wrapping_add(field) };
    }
    word
}
