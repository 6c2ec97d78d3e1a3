//! Bracket expressions, such as `[^a-z[:digit:]]`, in the C locale.

use super::node::ByteSet;
use super::parse::{Dialect, SyntaxError};

/// Parses from just after the `[` to just after the `]`.
pub(super) fn parse_bracket(rest: &mut &[u8], dialect: Dialect, ignore_case: bool) -> Result<ByteSet, SyntaxError> {
    let negated = eat(rest, b"^");
    let body = *rest;
    let mut set = ByteSet::default();
    let mut first = true;
    while first || !eat(rest, b"]") {
        if eat(rest, b"[:") {
            set = set.union(named_class(until(rest, b":]")?)?);
        } else if eat(rest, b"[=") {
            set.insert(collating_element(until(rest, b"=]")?)?);
        } else {
            if !first && rest.starts_with(b"-") && !rest.starts_with(b"-]") {
                return Err(SyntaxError::BadRange);
            }
            // To FileCheck, a leading `]` or `-` is a member and never the start of a range.
            let alone = first && dialect == Dialect::FileCheck && matches!(rest, [b']' | b'-', ..]);
            let low = endpoint(rest)?;
            let ranged = !alone && matches!(rest, [b'-', next, ..] if *next != b']') && eat(rest, b"-");
            let high = if ranged { endpoint(rest)? } else { low };
            if low > high {
                return Err(SyntaxError::BadRange);
            }
            (low..=high).for_each(|byte| set.insert(byte));
        }
        first = false;
    }
    let body = &body[..body.len() - rest.len() - 1];
    if dialect != Dialect::FileCheck && matches!(body, [b':', name @ .., b':'] if named_class(name).is_ok()) {
        return Err(SyntaxError::BareClass);
    }
    let set = if ignore_case { set.with_both_cases() } else { set };
    Ok(if negated { set.negated() } else { set })
}

fn eat(rest: &mut &[u8], text: &[u8]) -> bool {
    rest.strip_prefix(text).map(|after| *rest = after).is_some()
}

fn until<'a>(rest: &mut &'a [u8], closer: &[u8]) -> Result<&'a [u8], SyntaxError> {
    let length = memchr::memmem::find(rest, closer).ok_or(SyntaxError::UnclosedBracket)?;
    let name = &rest[..length];
    *rest = &rest[length + closer.len()..];
    Ok(name)
}

fn endpoint(rest: &mut &[u8]) -> Result<u8, SyntaxError> {
    if eat(rest, b"[.") {
        return collating_element(until(rest, b".]")?);
    }
    rest.split_off_first().copied().ok_or(SyntaxError::UnclosedBracket)
}

fn collating_element(name: &[u8]) -> Result<u8, SyntaxError> {
    Ok(match name {
        [byte] => *byte,
        b"tab" => b'\t',
        b"newline" => b'\n',
        b"carriage-return" => b'\r',
        b"space" => b' ',
        b"hyphen" | b"hyphen-minus" => b'-',
        b"period" | b"full-stop" => b'.',
        b"slash" | b"solidus" => b'/',
        b"backslash" | b"reverse-solidus" => b'\\',
        b"left-square-bracket" => b'[',
        b"right-square-bracket" => b']',
        b"left-brace" | b"left-curly-bracket" => b'{',
        b"right-brace" | b"right-curly-bracket" => b'}',
        b"circumflex" | b"circumflex-accent" => b'^',
        b"underscore" | b"low-line" => b'_',
        _ => return Err(SyntaxError::BadCollatingElement),
    })
}

fn named_class(name: &[u8]) -> Result<ByteSet, SyntaxError> {
    let member: fn(&u8) -> bool = match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(SyntaxError::BadClass),
    };
    Ok(ByteSet::ascii_where(member))
}
