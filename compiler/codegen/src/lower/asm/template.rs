//! The text of inline assembly, and its references to operands.

use flint_ir as ir;

use crate::error::{Error, Result, unsupported};
use crate::lir::{AsmOperand, AsmPiece};
use crate::lower::Lowering;
use crate::symbols::text_of;

impl Lowering<'_> {
    /// An operand in `high_bytes` is printed as the second byte of its register.
    pub(super) fn template(
        &self,
        source: &ir::InlineAsm,
        operands: &[AsmOperand],
        high_bytes: &[usize],
    ) -> Result<Vec<AsmPiece>> {
        if source.intel {
            return unsupported("inline assembly in Intel syntax");
        }
        let text = text_of(&source.template);
        let malformed = || {
            Error::new(format!("bad operand reference in the inline assembly \"{}\"", source.template.escape_ascii()))
        };
        // In `$(a$|b$)`, the first alternative is for AT&T syntax.
        let (mut pieces, mut rest, mut skipping) = (Vec::new(), &*text, false);
        while !rest.is_empty() {
            let (piece, length) = match rest.as_bytes() {
                [b'$', b'$', ..] => (Some(AsmPiece::Text("$".into())), 2),
                [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                    skipping = *mark == b'|';
                    (None, 2)
                }
                [b'$', next, ..] => {
                    let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
                    let length = if *next == b'{' { rest.find('}').ok_or_else(malformed)? + 1 } else { digits + 1 };
                    let reference = rest[1..length].trim_matches(['{', '}']);
                    let piece = match reference.split_once(':').unwrap_or((reference, "")) {
                        ("", "uid") => {
                            AsmPiece::Text((self.id.index() << 20 | self.b.function.tables.asms.len()).to_string())
                        }
                        ("", "private") => AsmPiece::Text(self.target.private_prefix().into()),
                        ("", "comment") => AsmPiece::Text(self.facts.syntax.comment.into()),
                        (number, modifier) => {
                            let index =
                                number.parse().ok().filter(|&index| index < operands.len()).ok_or_else(malformed)?;
                            let index = if let AsmOperand::Same(output) = operands[index] { output } else { index };
                            let implied = if high_bytes.contains(&index) { Some('h') } else { None };
                            AsmPiece::Operand { index, modifier: modifier.chars().next().or(implied) }
                        }
                    };
                    (Some(piece), length)
                }
                [b'$'] => return Err(malformed()),
                _ => {
                    let length = rest.find('$').unwrap_or(rest.len());
                    (Some(AsmPiece::Text(rest[..length].into())), length)
                }
            };
            pieces.extend(piece.filter(|_| !skipping));
            rest = &rest[length..];
        }
        Ok(pieces)
    }
}
