//! `echo`. Lit runs the system's in a pipeline, and otherwise its own, which has fewer flags and Python's escapes.

use anyhow::{Context as _, Result, bail, ensure};

use super::print::{number, push_unescaped};
use super::{Context, Dialect, Lacks};
use crate::sys;

pub fn run(context: &mut Context<'_>) -> Result<bool> {
    let dialect = context.dialect;
    if let [flag] = context.arguments
        && dialect == (Dialect::Lit { is_piped: true })
        && (flag == "--help" || flag == "--version")
    {
        return Err(Lacks(flag.display().to_string()).into());
    }
    let is_lits_own = dialect == Dialect::Lit { is_piped: false };
    let is_flag = |word: &&[u8]| match word {
        [b'-', b'e' | b'n'] => true,
        [b'-', letters @ ..] => !is_lits_own && !letters.is_empty() && letters.iter().all(|c| b"neE".contains(c)),
        _ => false,
    };
    let (mut newline, mut escapes) = (true, false);
    let mut words = context.arguments.iter().map(|word| sys::bytes(word)).peekable();
    for letter in std::iter::from_fn(|| words.next_if(is_flag)).flatten() {
        match letter {
            b'n' => newline = false,
            b'e' | b'E' => escapes = *letter == b'e',
            _ => {}
        }
    }
    let mut text = Vec::new();
    for (index, mut rest) in words.enumerate() {
        if index > 0 {
            text.push(b' ');
        }
        while escapes && !rest.is_empty() {
            match dialect {
                Dialect::System => push_unescaped(&mut rest, &mut text)?,
                Dialect::Lit { is_piped: true } => push_as_gnu(&mut rest, &mut text)?,
                Dialect::Lit { is_piped: false } => push_as_python(&mut rest, &mut text)?,
            }
        }
        text.extend(rest);
    }
    if newline {
        text.push(b'\n');
    }
    context.stdout.write_all(&text)?;
    Ok(true)
}

/// Moves one byte or escape from `rest` to `text`, as GNU's `echo -e` does.
fn push_as_gnu(rest: &mut &[u8], text: &mut Vec<u8>) -> Result<(), Lacks> {
    let (byte, length) = match **rest {
        [b'\\', b'0', ..] => {
            let (value, digits) = number(&rest[2..], 8, 3);
            (value as u8, 2 + digits)
        }
        [b'\\', b'"' | b'u' | b'U', ..] => (b'\\', 1),
        _ => return push_unescaped(rest, text),
    };
    text.push(byte);
    *rest = &rest[length..];
    Ok(())
}

/// The same for a Python string. Each byte and each number is a character, and is written in UTF-8.
fn push_as_python(rest: &mut &[u8], text: &mut Vec<u8>) -> Result<()> {
    let (code, length) = match **rest {
        [b'\\'] => bail!("a word ends in a backslash"),
        [b'\\', b'N', ..] => bail!(r"the escape \N is not supported"),
        [b'\\', b'0'..=b'7', ..] => {
            let (value, digits) = number(&rest[1..], 8, 3);
            (value, 1 + digits)
        }
        [b'\\', letter @ (b'x' | b'u' | b'U'), ..] => {
            let wanted = match letter {
                b'x' => 2,
                b'u' => 4,
                _ => 8,
            };
            let (value, digits) = number(&rest[2..], 16, wanted);
            ensure!(digits == wanted, r"the escape \{} takes {wanted} hexadecimal digits", char::from(letter));
            (value, 2 + digits)
        }
        [b'\\', letter, ..] => match memchr::memchr(letter, b"abfnrtv\\\"'") {
            Some(at) => (b"\x07\x08\x0C\n\r\t\x0B\\\"'"[at].into(), 2),
            None => (b'\\'.into(), 1),
        },
        _ => (rest[0].into(), 1),
    };
    let character = char::from_u32(code).with_context(|| format!("U+{code:04X} is not a character"))?;
    text.extend(character.encode_utf8(&mut [0; 4]).bytes());
    *rest = &rest[length..];
    Ok(())
}
