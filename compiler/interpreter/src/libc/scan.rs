//! The `scanf` family.

use flint_ir::{FloatKind, Type};

use super::Standard;
use super::characters::is_space;
use super::format::{take_count, take_while};
use super::numbers::{leading_float, leading_integer};
use crate::library::{Call, Function, MINUS_ONE};
use crate::machine::Machine;
use crate::{Result, fault};

enum Source {
    /// The address of a C string.
    Text(u64),
    /// The address of a `FILE`.
    Stream(u64),
}

/// Why a scan ends before its format does.
enum Shortfall {
    Mismatch,
    EndOfInput,
}

struct Scanner<'r, 'm, 's> {
    machine: &'r mut Machine<'m, 's>,
    source: Source,
    /// How many bytes have been read.
    consumed: u64,
    /// Where the next pointer is among the arguments.
    cursor: u64,
    assigned: u64,
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "sscanf" | "vsscanf" => |m, c| m.scan(c, Source::Text(c[0]), 1),
        "fscanf" | "vfscanf" => |m, c| m.scan(c, Source::Stream(c[0]), 1),
        "scanf" | "vscanf" => |m, c| {
            let file = m.standard_stream(Standard::Input)?;
            m.scan(c, Source::Stream(file), 0)
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn scan(&mut self, call: &Call, source: Source, format_index: usize) -> Result<u64> {
        self.with_format(call, format_index, |machine, format, cursor| {
            let mut scanner = Scanner { machine, source, consumed: 0, cursor, assigned: 0 };
            Ok(match scanner.run(format)? {
                Some(Shortfall::EndOfInput) if scanner.assigned == 0 => MINUS_ONE,
                _ => scanner.assigned,
            })
        })
    }
}

/// The bytes that `%[` accepts. `format` is just after the bracket.
fn take_set(format: &mut &[u8]) -> Result<[bool; 256]> {
    let is_negated = format.first() == Some(&b'^');
    let listed = &format[usize::from(is_negated)..];
    // A closing bracket that comes first is a member.
    let Some(end) = (1..listed.len()).find(|&at| listed[at] == b']') else {
        return fault("a format has a '%[' without its ']'");
    };
    *format = &listed[end + 1..];
    let (mut set, mut rest) = ([is_negated; 256], &listed[..end]);
    loop {
        let (members, length) = match *rest {
            [low, b'-', high, ..] if low <= high => (low..=high, 3),
            [single, ..] => (single..=single, 1),
            [] => return Ok(set),
        };
        for member in members {
            set[usize::from(member)] = !is_negated;
        }
        rest = &rest[length..];
    }
}

/// Whether a byte can come next in some number. The parsers then decide how much of the text is one.
fn continues_number(so_far: &[u8], byte: u8, is_float: bool) -> bool {
    let previous = so_far.last().map(u8::to_ascii_lowercase);
    match byte.to_ascii_lowercase() {
        b'+' | b'-' => previous.is_none() || is_float && matches!(previous, Some(b'e' | b'p')),
        b'x' => previous == Some(b'0') && so_far.len() <= 2,
        b'.' | b'p' | b'i' | b'n' | b't' | b'y' => is_float,
        other => other.is_ascii_hexdigit(),
    }
}

impl Scanner<'_, '_, '_> {
    fn next(&mut self) -> Result<Option<u8>> {
        let byte = match self.source {
            Source::Text(start) => Some(self.machine.byte(start + self.consumed)?).filter(|&byte| byte != 0),
            Source::Stream(file) => self.machine.read_byte(file)?,
        };
        self.consumed += u64::from(byte.is_some());
        Ok(byte)
    }

    fn push_back(&mut self, bytes: &[u8]) -> Result<()> {
        self.consumed -= bytes.len() as u64;
        if let Source::Stream(file) = self.source {
            for &byte in bytes.iter().rev() {
                self.machine.stream(file)?.unread.push_front(byte);
            }
        }
        Ok(())
    }

    /// Reads up to `limit` bytes, for as long as `accepts` holds of those so far and the next.
    fn take(&mut self, limit: usize, accepts: impl Fn(&[u8], u8) -> bool) -> Result<Vec<u8>> {
        let mut taken = Vec::new();
        while taken.len() < limit {
            let Some(byte) = self.next()? else { break };
            if !accepts(&taken, byte) {
                self.push_back(&[byte])?;
                break;
            }
            taken.push(byte);
        }
        Ok(taken)
    }

    fn skip_space(&mut self) -> Result<()> {
        self.take(usize::MAX, |_, byte| is_space(byte)).map(drop)
    }

    fn has_ended(&mut self) -> Result<bool> {
        let Some(byte) = self.next()? else { return Ok(true) };
        self.push_back(&[byte]).map(|()| false)
    }

    fn expect(&mut self, wanted: u8) -> Result<Option<Shortfall>> {
        match self.next()? {
            None => Ok(Some(Shortfall::EndOfInput)),
            Some(byte) if byte == wanted => Ok(None),
            Some(byte) => self.push_back(&[byte]).map(|()| Some(Shortfall::Mismatch)),
        }
    }

    fn run(&mut self, mut format: &[u8]) -> Result<Option<Shortfall>> {
        while let Some(&byte) = format.split_off_first() {
            let shortfall = match byte {
                b'%' => self.convert(&mut format)?,
                _ if is_space(byte) => self.skip_space().map(|()| None)?,
                _ => self.expect(byte)?,
            };
            if shortfall.is_some() {
                return Ok(shortfall);
            }
        }
        Ok(None)
    }

    /// One conversion. `format` is just after its `%`.
    fn convert(&mut self, format: &mut &[u8]) -> Result<Option<Shortfall>> {
        let assigns = take_while(format, b"*").is_empty();
        let width = Some(take_count(format) as usize).filter(|&width| width > 0);
        let length = take_while(format, b"hlLqjzt");
        let letter = format.split_off_first().copied().unwrap_or(0);
        let is_wide_text = b"cs[".contains(&letter) && !length.is_empty();
        if is_wide_text || !b"%ncs[diuoxXpaAeEfFgG".contains(&letter) {
            return fault(format!("the format '%{}' is not supported", [length, &[letter]].concat().escape_ascii()));
        }
        if !b"nc[".contains(&letter) {
            self.skip_space()?;
        }
        if letter == b'%' {
            return self.expect(b'%');
        } else if letter != b'n' && self.has_ended()? {
            return Ok(Some(Shortfall::EndOfInput));
        }

        let limit = width.unwrap_or(if letter == b'c' { 1 } else { usize::MAX });
        let integer_size = u64::from(self.machine.integer_type(if letter == b'p' { b"l" } else { length }).1 / 8);
        let bytes = match letter {
            b'n' => self.number_bytes(self.consumed.into(), integer_size),
            b'c' => self.take(limit, |_, _| true)?,
            b's' => self.take(limit, |_, byte| !is_space(byte))?,
            b'[' => {
                let set = take_set(format)?;
                self.take(limit, |_, byte| set[usize::from(byte)])?
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'p' => self.integer(letter, limit, integer_size)?,
            _ => self.float(length, limit)?,
        };
        if bytes.is_empty() {
            return Ok(Some(Shortfall::Mismatch));
        }
        if assigns {
            let target = self.machine.argument(&mut self.cursor, Type::PTR)? as u64;
            match letter {
                b's' | b'[' => self.machine.put_text(target, &bytes)?,
                _ => self.machine.memory.write(target, &bytes)?,
            }
            self.assigned += u64::from(letter != b'n');
        }
        Ok(None)
    }

    /// A number as it is in memory.
    fn number_bytes(&self, value: u128, size: u64) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..size as usize].to_vec();
        if self.machine.memory.big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// Empty if there is no number.
    fn integer(&mut self, letter: u8, limit: usize, size: u64) -> Result<Vec<u8>> {
        let base = match letter {
            b'i' => 0,
            b'o' => 8,
            b'd' | b'u' => 10,
            _ => 16,
        };
        let text = self.take(limit, |so_far, byte| {
            continues_number(so_far, byte, false) && (matches!(base, 0 | 16) || !byte.is_ascii_alphabetic())
        })?;
        let number = leading_integer(&text, base, 64, matches!(letter, b'd' | b'i'));
        self.push_back(&text[number.length..])?;
        Ok(self.number_bytes(number.value.into(), if number.length == 0 { 0 } else { size }))
    }

    /// Empty if there is no number.
    fn float(&mut self, length: &[u8], limit: usize) -> Result<Vec<u8>> {
        let kind = match length {
            b"" => FloatKind::Float,
            b"l" => FloatKind::Double,
            _ => self.machine.long_double(),
        };
        let text = self.take(limit, |so_far, byte| continues_number(so_far, byte, true))?;
        let number = leading_float(&text, kind);
        self.push_back(&text[number.length..])?;
        Ok(self.number_bytes(number.value.bits(), if number.length == 0 { 0 } else { (kind.bits() / 8).into() }))
    }
}
