//! Tells from a file's tokens which releases could have written it.
//!
//! The reader accepts an old spelling only where nothing shows the file to be newer, so that a mistake in a
//! current file is still an error. For a current file the survey ends at the first `ptr`.

use crate::lexer::{Id, Kind, Lexer, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Era {
    /// Nothing in the file is newer than LLVM 3.5.
    Classic,
    /// LLVM 3.6 to 14.
    Typed,
    /// LLVM 15 and later.
    Opaque,
}

pub(crate) struct Survey<'a> {
    pub era: Era,
    /// Whether a type is written with `*`.
    pub typed_pointers: bool,
    /// Each named or numbered type, with the offset just past its `type` keyword. Only older eras have this:
    /// their definitions may be aliases, which must be known before they are used.
    pub type_definitions: Vec<(Id<'a>, usize)>,
}

/// How errors end today, and what LLVM 2 said for them. The tests of that time search for those words.
const OLD_WORDS: [(&str, &str); 4] = [
    ("of struct initializer doesn't match struct element type", "constant expression type mismatch"),
    ("initializer with struct type has wrong # elements", "constant expression type mismatch"),
    ("invalid type for alloca", "Cannot allocate unsized type"),
    (
        "value doesn't match function result type 'void'",
        "Found return instr that returns non-void in Function of void return type",
    ),
];

impl Survey<'_> {
    /// An error, with its old words too if the file may be that old.
    pub fn explain(&self, message: String) -> String {
        match OLD_WORDS.iter().find(|(today, _)| message.ends_with(today)) {
            Some((_, old)) if self.era == Era::Classic => format!("{message} ({old})"),
            _ => message,
        }
    }
}

pub(crate) fn survey(text: &[u8]) -> Survey<'_> {
    let mut survey = Survey { era: Era::Classic, typed_pointers: false, type_definitions: Vec::new() };
    let mut lexer = Lexer::new(text);
    let (mut second_last, mut last, mut next_number) = (Token::NONE, Token::NONE, 0);
    loop {
        let token = lexer.next();
        let follows_equals = last.kind == Kind::Punct(b'=');
        match (token.kind, token.word) {
            (Kind::End | Kind::Error, _) => return survey,
            (Kind::Word, "ptr" | "splat" | "dbg_value" | "dbg_declare" | "dbg_assign" | "dbg_label") => {
                return Survey { era: Era::Opaque, typed_pointers: false, type_definitions: Vec::new() };
            }
            (Kind::Word, "type") => {
                let id = if follows_equals { second_last.id() } else { Id::Number(next_number) };
                if let Id::Number(number) = id {
                    next_number = number + 1;
                }
                survey.type_definitions.push((id, lexer.position));
            }
            (Kind::Word, "distinct" | "source_filename" | "dso_local" | "poison" | "vscale" | "noundef" | "token") => {
                survey.era = Era::Typed;
            }
            (Kind::Name(b'!') | Kind::Punct(b'!'), _) if follows_equals && second_last.kind == Kind::Integer => {
                survey.era = Era::Typed;
            }
            (Kind::Punct(b'*'), _) => survey.typed_pointers = true,
            _ => {}
        }
        (second_last, last) = (last, token);
    }
}
