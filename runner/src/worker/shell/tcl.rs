//! Parses RUN lines as DejaGnu did for LLVM up to 3.1: as the arguments of Tcl's `exec`.
//!
//! `$` and `[` are ordinary characters, since there is no Tcl interpreter behind them.

use std::iter::Peekable;
use std::str::Chars;

use anyhow::{Context, Result, bail, ensure};

use super::syntax::{Command, Pipeline, Redirect, Sequence, Stream, When, push_quoted};
use crate::sys::NULL_DEVICE;

type Cursor<'a> = Peekable<Chars<'a>>;

/// The backslash handling of Tcl's `subst`, which a line gets before its `%` substitutions.
pub fn substitute_backslashes(line: &str) -> String {
    let mut cursor = line.chars().peekable();
    std::iter::from_fn(|| cursor.next().map(|character| unescape(character, &mut cursor))).collect()
}

/// `character` itself, or if it is a backslash, the meaning of the escape that it starts.
fn unescape(character: char, cursor: &mut Cursor<'_>) -> char {
    if character != '\\' {
        return character;
    }
    if let Some(octal) = number(cursor, 8, 3) {
        return octal;
    }
    match cursor.next().unwrap_or('\\') {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0C',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0B',
        'x' => number(cursor, 16, 2).unwrap_or('x'),
        'u' => number(cursor, 16, 4).unwrap_or('u'),
        other => other,
    }
}

fn number(cursor: &mut Cursor<'_>, radix: u32, most_digits: usize) -> Option<char> {
    let digits = std::iter::from_fn(|| cursor.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    let value = digits.take(most_digits).reduce(|value, digit| value * radix + digit)?;
    Some(char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// Parses one line. A blank line is an empty sequence.
pub fn parse(line: &str) -> Result<Sequence> {
    let mut cursor = line.chars().peekable();
    let mut sequence = Sequence::default();
    loop {
        let words = std::iter::from_fn(|| word(&mut cursor).transpose()).collect::<Result<Vec<_>>>()?;
        if !words.is_empty() {
            // An error ends a Tcl script, so `;` acts like `&&`.
            let when = if sequence.0.is_empty() { When::Always } else { When::OnSuccess };
            sequence.0.push((when, pipeline(words)?));
        }
        if cursor.next().is_none() {
            return Ok(sequence);
        }
    }
}

fn ends_word(character: &char) -> bool {
    character.is_ascii_whitespace() || *character == ';'
}

/// The next word, or `None` at a `;` or the end.
fn word(cursor: &mut Cursor<'_>) -> Result<Option<String>> {
    while cursor.next_if(char::is_ascii_whitespace).is_some() {}
    let mut word = String::new();
    match cursor.next_if(|c| *c != ';') {
        None => return Ok(None),
        Some('{') => braced(cursor, &mut word)?,
        Some('"') => loop {
            match cursor.next().context("missing close-quote")? {
                '"' => break,
                character => push_quoted(&mut word, unescape(character, cursor)),
            }
        },
        mut next => {
            while let Some(character) = next {
                push_quoted(&mut word, unescape(character, cursor));
                next = cursor.next_if(|c| !ends_word(c));
            }
        }
    }
    ensure!(cursor.peek().is_none_or(ends_word), "extra characters after close-brace or close-quote");
    Ok(Some(word))
}

fn braced(cursor: &mut Cursor<'_>, word: &mut String) -> Result<()> {
    let mut depth = 1usize;
    loop {
        let mut character = cursor.next().context("missing close-brace")?;
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => return Ok(()),
            '}' => depth -= 1,
            '\\' => {
                word.push('\\');
                character = cursor.next().context("missing close-brace")?;
            }
            _ => {}
        }
        push_quoted(word, character);
    }
}

/// The redirections of one `exec`. Wherever they stand, they belong to the pipeline as a whole.
#[derive(Default)]
struct Ends {
    /// For the first stage.
    input: Option<Redirect>,
    /// For the last stage.
    output: Option<Redirect>,
    /// For every stage that does not pipe its errors on.
    errors: Option<Errors>,
}

enum Errors {
    To(Redirect),
    WithOutput,
}

fn pipeline(words: Vec<String>) -> Result<Pipeline> {
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut ends = Ends::default();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let operators = ["2>@", "2>>", "2>", ">>&", ">&@", ">>", ">&", ">@", ">", "<<", "<@", "<"];
        if word == "|" || word == "|&" {
            command.redirects.extend((word == "|&").then_some(Redirect::Join(Stream::Stderr)));
            commands.push(std::mem::take(&mut command));
        } else if let Some(operator) = operators.into_iter().find(|operator| word.starts_with(operator)) {
            let target = match &word[operator.len()..] {
                "" => words.next().with_context(|| format!("a file is missing after '{operator}'"))?,
                attached => attached.to_owned(),
            };
            ends.set(operator, target)?;
        } else {
            command.words.push(word);
        }
    }
    ensure!(
        command.words.last().is_none_or(|word| word != "&"),
        "unsupported operator '&': there are no background jobs"
    );
    commands.push(command);
    ensure!(commands.iter().all(|command| !command.words.is_empty()), "illegal use of | or |& in command");
    ends.apply(&mut commands);
    Ok(Pipeline { negated: false, commands })
}

impl Ends {
    fn set(&mut self, operator: &str, target: String) -> Result<()> {
        match operator {
            "<" => self.input = Some(Redirect::Read(target)),
            "<<" => self.input = Some(Redirect::Text(target)),
            ">" | ">&" => self.output = Some(Redirect::Write(Stream::Stdout, target)),
            ">>" | ">>&" => self.output = Some(Redirect::Append(Stream::Stdout, target)),
            "2>" => self.errors = Some(Errors::To(Redirect::Write(Stream::Stderr, target))),
            "2>>" => self.errors = Some(Errors::To(Redirect::Append(Stream::Stderr, target))),
            "2>@" if target == "1" || target == "stdout" => self.errors = Some(Errors::WithOutput),
            _ => bail!("unsupported redirection '{operator}{target}'"),
        }
        if operator.ends_with('&') {
            self.errors = Some(Errors::WithOutput);
        }
        Ok(())
    }

    fn apply(self, commands: &mut [Command]) {
        let last = commands.len() - 1;
        let mut opened = Vec::new();
        // Only the first stage to open a file empties it.
        let mut open = |redirect: Redirect| match redirect {
            Redirect::Write(stream, path) if opened.contains(&path) => Redirect::Append(stream, path),
            Redirect::Write(stream, path) => {
                opened.push(path.clone());
                Redirect::Write(stream, path)
            }
            other => other,
        };
        for (index, command) in commands.iter_mut().enumerate() {
            let pipes_errors = !command.redirects.is_empty();
            command.redirects.extend(self.output.clone().filter(|_| index == last).map(&mut open));
            let errors = self.errors.as_ref().filter(|_| !pipes_errors).map(|errors| match (errors, &self.output) {
                (Errors::To(redirect), _) => redirect.clone(),
                (Errors::WithOutput, _) if index == last => Redirect::Join(Stream::Stderr),
                (Errors::WithOutput, Some(Redirect::Write(_, path))) => Redirect::Write(Stream::Stderr, path.clone()),
                (Errors::WithOutput, Some(Redirect::Append(_, path))) => Redirect::Append(Stream::Stderr, path.clone()),
                (Errors::WithOutput, _) => Redirect::Append(Stream::Stderr, NULL_DEVICE.into()),
            });
            command.redirects.extend(errors.map(&mut open));
        }
        commands[0].redirects.extend(self.input);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_parse_to_their_tcl_meaning() {
        for (line, meaning) in [
            (r"grep {a {b} \\[c\\] *} 'd", r"grep 'a {b} \[c\] *' ''\''d'"),
            (r#"grep "\\\\<a b" \$x\x41"#, r"grep '\<a b' '$xA'"),
            ("a < in > out |& b", "a 2>&1 < in | b > out"),
            ("a | b >& log", "a 2> log | b >> log 2>&1"),
            ("a 2>e | b", "a 2> e | b 2>> e"),
        ] {
            assert_eq!(parse(&substitute_backslashes(line)).unwrap().to_string(), meaning);
        }
        for line in ["a {b", "a {b}c", "a \"b", "a |", "a >", "a &"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
