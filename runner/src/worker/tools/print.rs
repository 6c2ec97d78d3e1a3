//! `printf`, and the escapes that it shares with `echo`.

use anyhow::{Context as _, Result};

use super::{Context, Lacks};
use crate::sys;

/// Knows escapes, `%s`, `%d` and `%%`. Widths and other conversions are left to the system's `printf`.
pub fn printf(context: &mut Context<'_>) -> Result<bool> {
    let (format, values) = context.arguments.split_first().context("missing operand")?;
    let lacks = || Lacks(format.display().to_string());
    if sys::bytes(format).starts_with(b"--") {
        return Err(lacks().into());
    }
    let mut values = values.iter();
    let mut text = Vec::new();
    loop {
        let unused = values.len();
        let mut rest = sys::bytes(format);
        while !rest.is_empty() {
            let Some(conversion) = rest.strip_prefix(b"%") else {
                push_unescaped(&mut rest, &mut text)?;
                continue;
            };
            match conversion.first() {
                Some(b'%') => text.push(b'%'),
                Some(b's') => text.extend(values.next().map_or(&[][..], |value| sys::bytes(value))),
                Some(b'd' | b'i') => {
                    let value = values.next().map_or("0".into(), |value| value.to_string_lossy());
                    // Only a number that prints as it is written is sure to be decimal.
                    value.parse::<i64>().ok().filter(|number| number.to_string() == value).ok_or_else(lacks)?;
                    text.extend(value.bytes());
                }
                _ => return Err(lacks().into()),
            }
            rest = &conversion[1..];
        }
        // The format is used again while it consumes values.
        if values.len() == 0 || values.len() == unused {
            context.stdout.write_all(&text)?;
            return Ok(true);
        }
    }
}

/// The value and the length of the number, of at most `most` digits, that `digits` starts with.
pub fn number(digits: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    digits.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1))
}

/// Moves one byte or one backslash escape from `rest`, which is not empty, to `text`.
pub fn push_unescaped(rest: &mut &[u8], text: &mut Vec<u8>) -> Result<(), Lacks> {
    let (byte, length) = match **rest {
        [b'\\', b'0'..=b'7', ..] => {
            let (value, digits) = number(&rest[1..], 8, 3);
            (value as u8, 1 + digits)
        }
        [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, digits) = number(&rest[2..], 16, 2);
            (value as u8, 2 + digits)
        }
        [b'\\', letter @ (b'c' | b'u' | b'U'), ..] => return Err(Lacks(format!("\\{}", char::from(letter)))),
        [b'\\', letter, ..] => match memchr::memchr(letter, b"abefnrtv\\\"") {
            Some(at) => (b"\x07\x08\x1B\x0C\n\r\t\x0B\\\""[at], 2),
            None => (b'\\', 1),
        },
        _ => (rest[0], 1),
    };
    text.push(byte);
    *rest = &rest[length..];
    Ok(())
}
