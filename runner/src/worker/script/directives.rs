//! Finds `RUN:` and the other directives in a test.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Located, Script, ScriptError, Step, type_names};
use crate::model::config::Syntax;
use crate::sys::text;

/// A kind of directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Run,
    Define,
    Redefine,
    Xfail,
    Xtarget,
    Requires,
    Unsupported,
    AllowRetries,
    NeverCache,
    End,
}

/// Each directive's spelling.
pub const KEYWORDS: [(&str, Keyword); 10] = [
    ("RUN:", Keyword::Run),
    ("DEFINE:", Keyword::Define),
    ("REDEFINE:", Keyword::Redefine),
    ("XFAIL:", Keyword::Xfail),
    ("XTARGET:", Keyword::Xtarget),
    ("REQUIRES:", Keyword::Requires),
    ("UNSUPPORTED:", Keyword::Unsupported),
    ("ALLOW_RETRIES:", Keyword::AllowRetries),
    ("NEVER_CACHE:", Keyword::NeverCache),
    ("END.", Keyword::End),
];

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let spellings = KEYWORDS.map(|(spelling, _)| spelling);
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(spellings).expect("a few short words")
});

/// A directive whose last line ended in a backslash.
struct Unfinished {
    keyword: Keyword,
    spelling: &'static str,
    so_far: Located,
}

impl Script {
    /// Reads the directives in a test's bytes. As in LLVM's lit, a keyword counts anywhere in a line.
    pub fn parse(source: &[u8], syntax: Syntax) -> Result<Script, ScriptError> {
        let source = text::content(source).map_err(|error| ScriptError::new(0, error))?;
        let type_names = if syntax == Syntax::Tcl { type_names::find(source) } else { Vec::new() };
        let mut script = Script { type_names, ..Script::default() };
        let mut unfinished: Vec<Unfinished> = Vec::new();
        let (mut at, mut line) = (0, 1);
        while let Some(found) = FINDER.find(&source[at..]) {
            line += memchr::memchr_iter(b'\n', &source[at..at + found.start()]).count() as u32;
            let start = at + found.end();
            at = memchr::memchr(b'\n', &source[start..]).map_or(source.len(), |length| start + length);
            let rest = text::decode(source[start..at].trim_ascii_end());
            let (spelling, keyword) = KEYWORDS[found.pattern()];
            match keyword {
                Keyword::End if rest.is_empty() => break,
                Keyword::End => continue,
                Keyword::Xtarget if syntax != Syntax::Tcl => continue,
                _ => {}
            }
            if let Some(other) = unfinished.iter().find(|other| other.keyword != keyword && other.keyword.is_step())
                && keyword.is_step()
            {
                return Err(other.error());
            }
            let rest = if keyword.is_step() { expand_line_numbers(rest, line) } else { rest };
            let mut directive = match unfinished.extract_if(.., |earlier| earlier.keyword == keyword).next() {
                Some(earlier) => earlier.continue_with(&rest),
                None => Located { line, text: rest },
            };
            if directive.text.ends_with('\\') {
                directive.text.pop();
                unfinished.push(Unfinished { keyword, spelling, so_far: directive });
            } else {
                script.add(keyword, directive)?;
            }
        }
        unfinished.first().map_or(Ok(script), |directive| Err(directive.error()))
    }

    fn add(&mut self, keyword: Keyword, Located { line, text }: Located) -> Result<(), ScriptError> {
        let whole = || Located { line, text: text.trim_ascii().to_owned() };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let items = items.map(|item| Located { line, text: item.to_owned() });
        match keyword {
            Keyword::Run => self.steps.push(Step::Run(whole())),
            Keyword::Define => self.steps.push(Step::Define(whole())),
            Keyword::Redefine => self.steps.push(Step::Redefine(whole())),
            Keyword::Xfail => self.xfail.extend(items),
            Keyword::Xtarget => self.xtarget.extend(items),
            Keyword::Requires => self.requires.extend(items),
            Keyword::Unsupported => self.unsupported.extend(items),
            Keyword::AllowRetries => {
                let count = text.trim().parse();
                let count = count.map_err(|_| ScriptError::new(line, "'ALLOW_RETRIES:' takes a whole number"))?;
                if self.retries.replace(count).is_some() {
                    return Err(ScriptError::new(line, "Test has more than one 'ALLOW_RETRIES:' line"));
                }
            }
            Keyword::NeverCache => self.is_never_cached = true,
            Keyword::End => {}
        }
        Ok(())
    }
}

impl Keyword {
    fn is_step(self) -> bool {
        matches!(self, Keyword::Run | Keyword::Define | Keyword::Redefine)
    }
}

impl Unfinished {
    fn continue_with(mut self, rest: &str) -> Located {
        let text = &mut self.so_far.text;
        if matches!(self.keyword, Keyword::Define | Keyword::Redefine) {
            text.truncate(text.trim_end().len());
            text.push(' ');
            text.push_str(rest.trim_start());
        } else {
            text.push_str(rest);
        }
        self.so_far
    }

    fn error(&self) -> ScriptError {
        ScriptError::new(self.so_far.line, format!("Test has unterminated '{}' directive (with '\\')", self.spelling))
    }
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
fn expand_line_numbers(text: String, line: u32) -> String {
    let mut pieces = text.split("%(line");
    let Some(first) = pieces.next().filter(|first| first.len() < text.len()) else { return text };
    let mut expanded = first.to_owned();
    for piece in pieces {
        let number = piece.split_once(')').and_then(|(offset, rest)| {
            let offset = offset.replace(' ', "");
            let offset: i64 =
                if offset.starts_with(['+', '-']) { offset.parse().ok()? } else { offset.is_empty().then_some(0)? };
            Some((offset.checked_add(line.into())?, rest))
        });
        expanded += &number.map_or_else(|| format!("%(line{piece}"), |(number, rest)| format!("{number}{rest}"));
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<Script, ScriptError> {
        Script::parse(source.as_bytes(), Syntax::Sh)
    }

    #[test]
    fn continuations_join_and_keep_their_own_line_numbers() {
        let script = parse("x\r\n; RUN: a %(line) \\\r\n; RUN: b %(line + 2)\r\n; END.\r\n; RUN: c").unwrap();
        assert_eq!(script.steps, [Step::Run(Located { line: 2, text: "a 2  b 5".into() })]);
    }

    #[test]
    fn an_unfinished_directive_is_an_error_at_its_line() {
        assert_eq!(parse("\nRUN: a \\\n").unwrap_err().line, 2);
        assert_eq!(parse("RUN: a \\\nDEFINE: %{x} = 1\nRUN: b").unwrap_err().line, 1);
        assert_eq!(parse("RUN: a\nREQUIRES: x && \\\n").unwrap_err().line, 2);
    }
}
