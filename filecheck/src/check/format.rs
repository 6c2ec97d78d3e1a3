//! How a number is written in the input: `%u`, `%d`, `%x` or `%X`, with a precision and `0x`.

use num_bigint::{BigInt, Sign};

use super::cursor::{Cursor, Parsed, fault, show, trim_end_blanks};

/// The greatest precision, which is the greatest count that a regex can have.
const MAX_PRECISION: usize = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Format {
    conversion: Conversion,
    /// The least number of digits.
    precision: usize,
    /// Whether `0x` comes first.
    alternate: bool,
}

impl Format {
    /// Parses `%#.8x`. The flag is false if there is no conversion letter, and the format is then only a fallback.
    pub(super) fn parse(text: &[u8]) -> Parsed<'_, (Format, bool)> {
        const MALFORMED: &str = "invalid matching format specification in expression";
        let mut rest = text;
        rest.skip_blanks();
        rest = trim_end_blanks(rest);
        if !rest.eat("%") {
            return fault(rest, MALFORMED);
        }
        let flags = rest;
        let mut format = Format { alternate: rest.eat("#"), ..Format::default() };
        if rest.eat(".") {
            let start = rest;
            match show(rest.eat_while(|byte| byte.is_ascii_digit())).parse() {
                Ok(precision @ ..=MAX_PRECISION) => format.precision = precision,
                _ => return fault(start, "invalid precision in format specifier"),
            }
        }
        let explicit = !rest.is_empty();
        format.conversion = match rest.first() {
            None | Some(b'u') => Conversion::Unsigned,
            Some(b'd') => Conversion::Signed,
            Some(b'x') => Conversion::LowerHex,
            Some(b'X') => Conversion::UpperHex,
            Some(_) => return fault(rest, "invalid format specifier in expression"),
        };
        rest.advance(usize::from(explicit));
        if format.alternate && format.radix() != 16 {
            return fault(flags, "alternate form only supported for hex values");
        }
        rest.skip_blanks();
        if rest.is_empty() { Ok((format, explicit)) } else { fault(rest, MALFORMED) }
    }

    fn radix(self) -> u32 {
        if matches!(self.conversion, Conversion::LowerHex | Conversion::UpperHex) { 16 } else { 10 }
    }

    fn base_prefix(self) -> &'static str {
        if self.alternate { "0x" } else { "" }
    }

    /// How messages name the format.
    pub(super) fn name(self) -> &'static str {
        match self.conversion {
            Conversion::Unsigned => "%u",
            Conversion::Signed => "%d",
            Conversion::LowerHex => "%x",
            Conversion::UpperHex => "%X",
        }
    }

    /// A regex for any number in this format.
    pub(super) fn wildcard(self) -> String {
        let (lead, letters) = match self.conversion {
            Conversion::Unsigned => ("", ""),
            Conversion::Signed => ("-?", ""),
            Conversion::LowerHex => (self.base_prefix(), "a-f"),
            Conversion::UpperHex => (self.base_prefix(), "A-F"),
        };
        match self.precision {
            0 => format!("{lead}[0-9{letters}]+"),
            precision => format!("{lead}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{precision}}}"),
        }
    }

    /// The text of a value, or `None` for a negative one in a format without a sign.
    pub(super) fn print(self, value: &BigInt) -> Option<String> {
        let sign = match value.sign() {
            Sign::Minus if self.conversion != Conversion::Signed => return None,
            Sign::Minus => "-",
            _ => "",
        };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == Conversion::UpperHex {
            digits.make_ascii_uppercase();
        }
        Some(format!("{sign}{}{digits:0>width$}", self.base_prefix(), width = self.precision))
    }

    /// The value of text that matched [`Format::wildcard`] or was printed by [`Format::print`].
    pub(super) fn read(self, text: &[u8]) -> Option<BigInt> {
        BigInt::parse_bytes(text.get(self.base_prefix().len()..)?, self.radix())
    }
}
