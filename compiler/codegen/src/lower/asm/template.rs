//! The text of inline assembly, and its references to operands.

use super::operands::Statement;
use crate::error::{Error, Result, unsupported};
use crate::lir::{AsmOperand, AsmPiece};
use crate::lower::Lowering;
use crate::symbols::text_of;

impl Lowering<'_> {
    pub(super) fn template(&self, source: &[u8], is_intel: bool, statement: &Statement) -> Result<Vec<AsmPiece>> {
        if is_intel && !self.facts.assembly.has_intel_syntax {
            return unsupported("inline assembly in Intel syntax for this target");
        }
        let text = text_of(source);
        let malformed =
            || Error::new(format!("bad operand reference in the inline assembly \"{}\"", source.escape_ascii()));
        // In `$(a$|b$)`, the first alternative is for AT&T's syntax and the second for Intel's.
        let (mut pieces, mut rest, mut alternative) = (Vec::new(), &*text, None);
        while !rest.is_empty() {
            let (piece, length) = match rest.as_bytes() {
                [b'$', b'$', ..] => (Some(AsmPiece::Text("$".into())), 2),
                [b'$', b'|', ..] if alternative.is_none() => (Some(AsmPiece::Text("|".into())), 2),
                [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                    alternative = match mark {
                        b'(' => Some(0),
                        b'|' => alternative.map(|number| number + 1),
                        _ => None,
                    };
                    (None, 2)
                }
                [b'$', next, ..] => {
                    let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
                    let length = if *next == b'{' { rest.find('}').ok_or_else(malformed)? + 1 } else { digits + 1 };
                    let reference = rest[1..length].trim_matches(['{', '}']);
                    (Some(self.reference(reference, is_intel, statement).ok_or_else(malformed)?), length)
                }
                [b'$'] => return Err(malformed()),
                _ => {
                    let length = rest.find('$').unwrap_or(rest.len());
                    (Some(AsmPiece::Text(rest[..length].into())), length)
                }
            };
            if alternative.is_none_or(|number| number == usize::from(is_intel)) {
                pieces.extend(piece);
            }
            rest = &rest[length..];
        }
        Ok(pieces)
    }

    /// What `$0`, `${0:k}` or `${:uid}` stands for.
    fn reference(&self, reference: &str, is_intel: bool, statement: &Statement) -> Option<AsmPiece> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let text = match (number, modifier) {
            ("", "uid") => (self.id.index() << 20 | self.b.function.tables.asms.len()).to_string(),
            ("", "private") => self.target.private_prefix().into(),
            ("", "comment") => self.facts.syntax.comment.into(),
            _ => return self.operand_reference(number.parse().ok()?, modifier.chars().next(), is_intel, statement),
        };
        Some(AsmPiece::Text(text))
    }

    fn operand_reference(
        &self,
        mut index: usize,
        mut modifier: Option<char>,
        is_intel: bool,
        statement: &Statement,
    ) -> Option<AsmPiece> {
        let operands = &statement.asm.operands;
        if let AsmOperand::Same(output) = *operands.get(index)? {
            index = output;
        }
        if let Some(depth) = statement.float_stack.depth_of(index) {
            return Some(AsmPiece::Text(format!("{}st({depth})", if is_intel { "" } else { "%" })));
        }
        if let (Some(upper), &AsmOperand::Register { ty, .. }) = (statement.upper_half(index), &operands[index]) {
            let [of_lower, of_upper] = self.facts.assembly.half_modifiers;
            (index, modifier) = match modifier {
                Some(letter) if of_lower.contains(letter) => (index, None),
                Some(letter) if of_upper.contains(letter) => (upper, None),
                // Two float registers have a name together.
                None if !ty.is_int() => (index, Some('q')),
                _ => (index, modifier),
            };
        }
        if statement.high_bytes.contains(&index) {
            modifier = modifier.or(Some('h'));
        }
        if matches!(operands[index], AsmOperand::Flag(_)) { None } else { Some(AsmPiece::Operand { index, modifier }) }
    }
}
