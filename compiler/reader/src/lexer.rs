//! Splits text into tokens, which borrow from it.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    End,
    /// Text that is no token. The message is in `word`, unless the parser's own says more.
    Error,
    Punct(u8),
    Ellipsis,
    /// A keyword, a primitive type or a named number such as `DW_TAG_member`.
    Word,
    /// `name:` or `"name":`
    Label,
    /// `12:`
    NumberedLabel,
    /// `%name`, `@name`, `$name` or `!name`, by the sigil
    Name(u8),
    /// `%12`, `@12`, `#12` or `^12`, by the sigil
    Number(u8),
    String,
    /// A decimal integer, or `u0x…` or `s0x…`.
    Integer,
    /// A decimal or hexadecimal floating-point number.
    Float,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub at: usize,
    /// The text without sigil, quotes or colon, and with its escapes.
    pub text: &'a [u8],
    /// The text of a [`Kind::Word`], the message of a [`Kind::Error`], and otherwise empty.
    pub word: &'a str,
}

/// The name or number of a value or type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Id<'a> {
    Name(Cow<'a, [u8]>),
    Number(u32),
}

impl Id<'_> {
    /// The name, which is empty for a number.
    pub fn name(&self) -> &[u8] {
        if let Id::Name(name) = self { name } else { &[] }
    }
}

impl std::fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Id::Name(name) => String::from_utf8_lossy(name).fmt(f),
            Id::Number(number) => number.fmt(f),
        }
    }
}

impl<'a> Token<'a> {
    pub const NONE: Token<'a> = Token { kind: Kind::End, at: 0, text: &[], word: "" };

    /// The text with `\\` and `\XX` replaced.
    #[inline]
    pub fn unescaped(&self) -> Cow<'a, [u8]> {
        if !self.text.contains(&b'\\') {
            return Cow::Borrowed(self.text);
        }
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        let (mut bytes, mut rest) = (Vec::with_capacity(self.text.len()), self.text);
        while let Some(&first) = rest.first() {
            let (byte, length) = match *rest {
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                    (high << 4 | low, 3)
                }
                _ => (first, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Cow::Owned(bytes)
    }

    /// The value of a run of digits, if it fits.
    #[inline]
    pub fn digits(&self) -> Option<u64> {
        self.text.iter().try_fold(0u64, |value, &byte| {
            value.checked_mul(10)?.checked_add(byte.is_ascii_digit().then(|| byte - b'0')?.into())
        })
    }

    #[inline]
    pub fn id(&self) -> Id<'a> {
        match self.kind {
            Kind::Number(_) | Kind::NumberedLabel => Id::Number(self.digits().unwrap_or(0) as u32),
            _ => Id::Name(self.unescaped()),
        }
    }

    /// Whether this is a name or a number with this sigil.
    #[inline]
    pub fn has_sigil(&self, sigil: u8) -> bool {
        self.kind == Kind::Name(sigil) || self.kind == Kind::Number(sigil)
    }
}

const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

fn is_name_byte(byte: u8) -> bool {
    IS_NAME_BYTE[usize::from(byte)]
}

const ONES: u64 = u64::MAX / 255;

/// The top bit of each of eight bytes that is in a range of ASCII.
#[inline]
fn bytes_in(bytes: u64, first: u8, last: u8) -> u64 {
    let low = bytes & (0x7f * ONES);
    (low + u64::from(0x80 - first) * ONES) & !(low + u64::from(0x7f - last) * ONES) & !bytes & (0x80 * ONES)
}

fn digit_bytes(bytes: u64) -> u64 {
    bytes_in(bytes, b'0', b'9')
}

/// Letters, digits and `_`.
fn word_bytes(bytes: u64) -> u64 {
    bytes_in(bytes | (0x20 * ONES), b'a', b'z') | digit_bytes(bytes) | bytes_in(bytes, b'_', b'_')
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    source: &'a [u8],
    /// The source, if all of it is UTF-8. Words are then cut from it without another check.
    valid: Option<&'a str>,
    pub position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Lexer<'a> {
        Lexer { source, valid: std::str::from_utf8(source).ok(), position: 0 }
    }

    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.source.get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn skip(&self, mut at: usize, keep_going: impl Fn(u8) -> bool) -> usize {
        while self.source.get(at).is_some_and(|&byte| keep_going(byte)) {
            at += 1;
        }
        at
    }

    /// The same for a test of eight bytes at once, so that no branch has to guess the length of a token.
    #[inline]
    fn skip_run(&self, mut at: usize, passing: impl Fn(u64) -> u64) -> usize {
        while let Some(&chunk) = self.source[at..].first_chunk::<8>() {
            let failing = !passing(u64::from_le_bytes(chunk)) & (0x80 * ONES);
            if failing != 0 {
                return at + failing.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        self.skip(at, |byte| passing(byte.into()) & 0x80 != 0)
    }

    /// The token at `at` whose text is `text`, followed by `closing` bytes that belong to it.
    #[inline]
    fn token(&mut self, out: &mut Token<'a>, kind: Kind, at: usize, text: std::ops::Range<usize>, closing: usize) {
        self.position = text.end + closing;
        *out = Token { kind, at, text: &self.source[text], word: "" };
    }

    #[cold]
    fn error(&mut self, out: &mut Token<'a>, at: usize, message: &'static str) {
        self.position = self.source.len();
        *out = Token { kind: Kind::Error, at, text: &[], word: message };
    }

    /// Whether one space and then a letter or bracket follow, which is cheaper to learn than the next token.
    #[inline]
    pub fn word_follows(&self) -> bool {
        matches!(self.source[self.position..], [b' ', b'a'..=b'z' | b'[', ..])
    }

    #[inline]
    pub fn digit_follows(&self) -> bool {
        self.byte(self.position).is_ascii_digit()
    }

    /// Whether a comma follows, or one space and then a name or a number.
    #[inline]
    pub fn operand_follows(&self) -> bool {
        matches!(self.source[self.position..], [b',', ..] | [b' ', b'%' | b'@' | b'0'..=b'9' | b'-', ..])
    }

    /// The short number that follows some text here and ends an item, with where it starts and ends.
    ///
    /// Most lines of a large file end in such items, and this is several times quicker than their tokens.
    #[inline]
    pub fn number_after<const N: usize>(&self, text: &[u8; N]) -> Option<(u32, std::ops::Range<usize>)> {
        self.source[self.position..].first_chunk().filter(|&found| found == text)?;
        let digits = self.position + N..self.skip_run(self.position + N, digit_bytes);
        if !(1..10).contains(&digits.len()) || !matches!(self.byte(digits.end), b',' | b'\n') {
            return None;
        }
        Some((
            self.source[digits.clone()].iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')),
            digits,
        ))
    }

    /// Moves past the next occurrence of some text, if there is one.
    pub fn skip_past(&mut self, text: &[u8]) -> bool {
        let found = memchr::memmem::find(&self.source[self.position..], text);
        self.position += found.map_or(0, |distance| distance + text.len());
        found.is_some()
    }

    /// How many lines there are before the next that starts a top-level entity or closes a body.
    pub fn lines_of_body(&self) -> usize {
        let rest = &self.source[self.position..];
        // Only a body that starts a new line is measured, or many on one line would each search to its end.
        let lines = rest.iter().take(2).position(|&byte| byte == b'\n').map(|_| memchr::memchr_iter(b'\n', rest));
        let ends_body = |&newline: &usize| {
            matches!(
                rest[newline..rest.len().min(newline + 16)].trim_ascii_start(),
                [b'}', ..] | [b'd', b'e', b'f' | b'c', ..]
            )
        };
        lines.into_iter().flatten().take(1 << 16).take_while(|newline| !ends_body(newline)).count()
    }

    pub fn next(&mut self) -> Token<'a> {
        let mut token = Token::NONE;
        self.read(&mut token);
        token
    }

    /// Puts the next token where it is wanted. To copy one that has only just been written would stall the processor.
    ///
    /// Commas and equals signs are a third of all tokens, and are settled without a call.
    #[inline]
    pub fn read(&mut self, out: &mut Token<'a>) {
        let at = self.position + usize::from(self.byte(self.position) == b' ');
        match self.byte(at) {
            byte @ (b',' | b'=') => self.token(out, Kind::Punct(byte), at, at..at + 1, 0),
            _ => self.scan(out, at),
        }
    }

    fn scan(&mut self, out: &mut Token<'a>, from: usize) {
        self.position = from;
        loop {
            let at = self.skip(self.position, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | 0));
            let rest = &self.source[at..];
            return match rest.first() {
                None => self.token(out, Kind::End, at, at..at, 0),
                Some(b';') => {
                    self.position = at + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                    continue;
                }
                Some(b'/') if self.byte(at + 1) == b'*' => match memchr::memmem::find(&rest[2..], b"*/") {
                    Some(length) => {
                        self.position = at + length + 4;
                        continue;
                    }
                    None => self.error(out, at, "unterminated comment"),
                },
                Some(b'"') => self.string(out, at),
                Some(&sigil @ (b'%' | b'@' | b'#' | b'^' | b'!')) => self.after_sigil(out, at, sigil),
                Some(&byte) if is_name_byte(byte) || byte == b'+' => self.bare(out, at),
                Some(&byte) if byte.is_ascii_punctuation() => self.token(out, Kind::Punct(byte), at, at..at + 1, 0),
                Some(_) => self.error(out, at, ""),
            };
        }
    }

    fn string(&mut self, out: &mut Token<'a>, at: usize) {
        match memchr::memchr(b'"', &self.source[at + 1..]).map(|length| at + 1 + length) {
            None => self.error(out, at, "end of file in string constant"),
            Some(end) if self.byte(end + 1) == b':' => self.quoted_name(out, Kind::Label, at, at + 1..end, 2),
            Some(end) => self.token(out, Kind::String, at, at + 1..end, 1),
        }
    }

    fn quoted_name(
        &mut self,
        out: &mut Token<'a>,
        kind: Kind,
        at: usize,
        text: std::ops::Range<usize>,
        closing: usize,
    ) {
        self.token(out, kind, at, text, closing);
        if out.unescaped().contains(&0) {
            self.error(out, at, "NUL character is not allowed in names");
        }
    }

    #[inline]
    fn after_sigil(&mut self, out: &mut Token<'a>, at: usize, sigil: u8) {
        match (sigil, self.byte(at + 1)) {
            (b'%' | b'@' | b'#' | b'^', b'0'..=b'9') => {
                self.token(out, Kind::Number(sigil), at, at + 1..self.skip_run(at + 1, digit_bytes), 0);
                if out.text.len() >= 10 && out.digits().is_none_or(|number| number >= u32::MAX.into()) {
                    self.error(out, at, "invalid value number (too large)");
                }
            }
            (b'%' | b'@' | b'$', b'"') => match memchr::memchr(b'"', &self.source[at + 2..]) {
                Some(length) => self.quoted_name(out, Kind::Name(sigil), at, at + 2..at + 2 + length, 1),
                None => self.error(out, at, "end of file in global variable name"),
            },
            (b'%' | b'@' | b'$' | b'!', first) if !first.is_ascii_digit() => {
                match self.skip(at + 1, |byte| is_name_byte(byte) || sigil == b'!' && byte == b'\\') {
                    end if end == at + 1 => self.token(out, Kind::Punct(sigil), at, at..end, 0),
                    end => self.token(out, Kind::Name(sigil), at, at + 1..end, 0),
                }
            }
            _ => self.token(out, Kind::Punct(sigil), at, at..at + 1, 0),
        }
    }

    /// A label, keyword, comdat name or number.
    #[inline]
    fn bare(&mut self, out: &mut Token<'a>, at: usize) {
        let word_end = self.skip_run(at, word_bytes);
        let end = self.skip(word_end, is_name_byte);
        if end > at && self.byte(end) == b':' {
            let numbered = self.source[at..end].iter().all(u8::is_ascii_digit);
            return self.token(out, if numbered { Kind::NumberedLabel } else { Kind::Label }, at, at..end, 1);
        }
        match self.source[at..] {
            [b'$', ..] => self.after_sigil(out, at, b'$'),
            [b'.', b'.', b'.', ..] => self.token(out, Kind::Ellipsis, at, at..at + 3, 0),
            [b'0', b'x', ..] => self.token(out, Kind::Float, at, at..word_end, 0),
            [b'u' | b's', b'0', b'x', ..] => self.token(out, Kind::Integer, at, at..word_end, 0),
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..] => self.number(out, at),
            [b'.' | b'-' | b'+', ..] => self.error(out, at, ""),
            // An integer type ends at its last digit, and `cc` at its first.
            [b'i', b'0'..=b'9', ..] => self.word(out, at, self.skip_run(at + 1, digit_bytes)),
            [b'c', b'c', b'0'..=b'9', ..] => self.word(out, at, at + 2),
            _ => self.word(out, at, word_end),
        }
    }

    #[inline]
    fn word(&mut self, out: &mut Token<'a>, at: usize, end: usize) {
        self.token(out, Kind::Word, at, at..end, 0);
        let word = self.valid.and_then(|valid| valid.get(at..end)).or_else(|| std::str::from_utf8(out.text).ok());
        out.word = word.unwrap_or("");
    }

    fn number(&mut self, out: &mut Token<'a>, at: usize) {
        let digits = |from| self.skip_run(from, digit_bytes);
        let mut end = digits(at + 1);
        if self.byte(end) != b'.' {
            return if self.byte(at) == b'+' {
                self.error(out, at, "")
            } else {
                self.token(out, Kind::Integer, at, at..end, 0)
            };
        }
        end = digits(end + 1);
        let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
        if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
            end = digits(exponent);
        }
        self.token(out, Kind::Float, at, at..end, 0)
    }
}

#[test]
fn tests_of_eight_bytes_agree_with_those_of_one() {
    for byte in 0..=u8::MAX {
        for (place, neighbour) in [(0, 0xff), (3, b'9'), (7, 0), (5, b'z')] {
            let mut chunk = [neighbour; 8];
            chunk[place] = byte;
            let passes = |test: fn(u64) -> u64| test(u64::from_le_bytes(chunk)).to_le_bytes()[place] != 0;
            assert_eq!(passes(digit_bytes), byte.is_ascii_digit(), "{byte}");
            assert_eq!(passes(word_bytes), byte.is_ascii_alphanumeric() || byte == b'_', "{byte}");
        }
    }
}
