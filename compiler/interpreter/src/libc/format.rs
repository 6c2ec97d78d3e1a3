//! The `printf` family.

use flint_ir::{Float, FloatKind, Type};

use super::{Conversion, Standard};
use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, fault};

/// The greatest width or precision.
pub(crate) const WIDEST: usize = 1 << 15;

/// Takes the bytes at the start of a format that are in a set.
pub(super) fn take_while<'f>(format: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let (taken, rest) = format.split_at(format.iter().take_while(|byte| set.contains(byte)).count());
    *format = rest;
    taken
}

/// Takes the number at the start of a format, which is zero if there is none.
pub(super) fn take_count(format: &mut &[u8]) -> i64 {
    let digits = take_while(format, b"0123456789");
    digits.iter().fold(0i64, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// The checked forms, which `_FORTIFY_SOURCE` calls, have more arguments before the format.
pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "printf" | "vprintf" => |m, c| m.print(c, 0).and_then(|text| m.write_standard(Standard::Output, &text)),
        "__printf_chk" | "__vprintf_chk" => {
            |m, c| m.print(c, 1).and_then(|text| m.write_standard(Standard::Output, &text))
        }
        "fprintf" | "vfprintf" => |m, c| m.print(c, 1).and_then(|text| m.write_stream(c[0], &text)),
        "__fprintf_chk" | "__vfprintf_chk" => |m, c| m.print(c, 2).and_then(|text| m.write_stream(c[0], &text)),
        "sprintf" | "vsprintf" => |m, c| m.print(c, 1).and_then(|text| m.put_truncated(c[0], u64::MAX, &text)),
        "__sprintf_chk" | "__vsprintf_chk" => {
            |m, c| m.print(c, 3).and_then(|text| m.put_truncated(c[0], u64::MAX, &text))
        }
        "snprintf" | "vsnprintf" => |m, c| m.print(c, 2).and_then(|text| m.put_truncated(c[0], c[1], &text)),
        "__snprintf_chk" | "__vsnprintf_chk" => {
            |m, c| m.print(c, 4).and_then(|text| m.put_truncated(c[0], c[1], &text))
        }
        "dprintf" | "vdprintf" => |m, c| {
            let text = m.print(c, 1)?;
            m.write_descriptor(c.int(0), &text, None).map(|()| text.len() as u64)
        },
        "asprintf" | "vasprintf" => |m, c| {
            let text = m.print(c, 1)?;
            let block = m.new_text(&text, Origin::Heap)?;
            m.set_word(c[0], 0, block).map(|()| text.len() as u64)
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// Gives `action` a call's format and the address of the arguments after it, which a `v` form has in a list.
    pub(super) fn with_format<T>(
        &mut self,
        call: &Call,
        index: usize,
        action: impl FnOnce(&mut Self, &[u8], u64) -> Result<T>,
    ) -> Result<T> {
        let (format, height) = (self.text(call[index])?, self.stack.len());
        let cursor = if call.name.trim_start_matches('_').starts_with('v') {
            self.cursor_of_passed(call[index + 1])?
        } else {
            self.pack_arguments(call.site.args.get(index + 1..).unwrap_or(&[]), call.base)?
        };
        let result = action(self, &format, cursor);
        self.pop_stack(height);
        result
    }

    /// The text of a call whose format is the argument at `index`.
    pub fn print(&mut self, call: &Call, index: usize) -> Result<Vec<u8>> {
        self.with_format(call, index, Self::format)
    }

    pub(super) fn argument(&self, cursor: &mut u64, ty: Type) -> Result<u128> {
        let (start, end) = self.place_argument(*cursor, ty);
        let mut words = [0; 2];
        *cursor = end;
        self.memory
            .load(start, self.ctx.store_size_of(ty), &mut words)
            .or_else(|_| fault("a format needs more arguments than it was given"))?;
        Ok(u128::from(words[1]) << 64 | u128::from(words[0]))
    }

    /// The type that an integer with this length modifier is passed as, and its own width.
    pub(super) fn integer_type(&self, length: &[u8]) -> (Type, u32) {
        match length {
            b"hh" => (Type::I32, 8),
            b"h" => (Type::I32, 16),
            b"" => (Type::I32, 32),
            b"l" | b"z" | b"t" => (Type::PTR, 8 * self.pointer_size() as u32),
            _ => (Type::I64, 64),
        }
    }

    /// A width or precision, in digits or from an argument.
    fn count(&self, rest: &mut &[u8], cursor: &mut u64) -> Result<i64> {
        if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            return self.argument(cursor, Type::I32).map(|count| (count as i32).into());
        }
        Ok(take_count(rest))
    }

    fn format(&mut self, mut rest: &[u8], mut cursor: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            // The flag `'` groups digits, which this locale does not.
            let mut conversion =
                Conversion { flags: take_while(&mut rest, b"-+ #0'").to_vec(), ..Conversion::default() };
            let width = self.count(&mut rest, &mut cursor)?;
            if width < 0 {
                conversion.flags.push(b'-');
            }
            conversion.width = width.unsigned_abs() as usize;
            if !take_while(&mut rest, b".").is_empty() {
                conversion.precision = self.count(&mut rest, &mut cursor)?.try_into().ok();
            }
            let length = take_while(&mut rest, b"hlLqjzt");
            let letter = rest.split_off_first().copied().unwrap_or(0);
            if conversion.width > WIDEST || letter != b's' && conversion.precision > Some(WIDEST) {
                return fault(format!("a format's width or precision is over the limit of {WIDEST}"));
            }
            if letter == b'n' {
                let target = self.argument(&mut cursor, Type::PTR)? as u64;
                self.memory.store(target, (self.integer_type(length).1 / 8).into(), &[text.len() as u64])?;
            } else {
                text.extend(self.convert(&conversion, length, letter, &mut cursor)?);
            }
        }
        Ok(text)
    }

    fn convert(&mut self, conversion: &Conversion, length: &[u8], letter: u8, cursor: &mut u64) -> Result<Vec<u8>> {
        Ok(match letter {
            b'%' => vec![b'%'],
            b'm' => conversion.pad("", super::errno::message_of(self.errno()?).as_bytes(), false),
            b'c' if length.is_empty() => conversion.pad("", &[self.argument(cursor, Type::I32)? as u8], false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let (ty, bits) = self.integer_type(length);
                conversion.integer(letter, self.argument(cursor, ty)? as u64, bits)
            }
            b's' | b'p' if length.is_empty() => match self.argument(cursor, Type::PTR)? as u64 {
                0 => conversion.pad("", if letter == b's' { b"(null)" } else { b"(nil)" }, false),
                address if letter == b'p' => conversion.pad("0x", format!("{address:x}").as_bytes(), false),
                address => {
                    let limit = conversion.precision.map_or(u64::MAX, |limit| limit as u64);
                    conversion.pad("", self.memory.string(address, limit)?, false)
                }
            },
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                let kind = if length == b"L" { self.long_double() } else { FloatKind::Double };
                conversion.float(letter, Float::from_bits(kind, self.argument(cursor, Type::float(kind))?).to_f64())
            }
            _ => {
                return fault(format!(
                    "the format '%{}' is not supported",
                    [length, &[letter]].concat().escape_ascii()
                ));
            }
        })
    }
}
