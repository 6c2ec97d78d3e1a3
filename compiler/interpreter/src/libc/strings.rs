//! `mem*`, `str*`, the character classes and the conversions to integers.

use std::cmp::Ordering;

use crate::Result;
use crate::machine::Machine;
use crate::memory::{Access, Origin};
use crate::shape::signed;

/// As glibc does, the difference of the first bytes that differ.
fn difference(a: &[u8], b: &[u8]) -> u64 {
    let padded = |text: &[u8], at: usize| i64::from(text.get(at).copied().unwrap_or(0));
    let at = a.iter().zip(b).position(|(a, b)| a != b).unwrap_or(a.len().min(b.len()));
    if a.cmp(b) == Ordering::Equal { 0 } else { (padded(a, at) - padded(b, at)) as u64 }
}

/// The number at the start of a text as `strtol` reads it, and how many bytes it takes.
fn leading_integer(text: &[u8], base: u32) -> (i128, usize) {
    let mut at = text.len() - text.trim_ascii_start().len();
    let negative = text.get(at) == Some(&b'-');
    at += usize::from(matches!(text.get(at), Some(b'-' | b'+')));
    let base = match (&text[at..], base) {
        ([b'0', b'x' | b'X', digit, ..], 0 | 16) if digit.is_ascii_hexdigit() => (16, at += 2).0,
        ([b'0', ..], 0) => 8,
        (_, 0) => 10,
        _ => base.clamp(2, 36),
    };
    let digits: Vec<u32> = text[at..].iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    let value = digits.iter().fold(0i128, |value, &digit| (value * i128::from(base) + i128::from(digit)).min(1 << 64));
    (if negative { -value } else { value }, if digits.is_empty() { 0 } else { at + digits.len() })
}

fn character_function(name: &str, value: u64) -> Option<u64> {
    let byte = u8::try_from(value).unwrap_or(0x80);
    Some(u64::from(match name {
        "toupper" => return Some(if byte.is_ascii() { byte.to_ascii_uppercase().into() } else { value }),
        "tolower" => return Some(if byte.is_ascii() { byte.to_ascii_lowercase().into() } else { value }),
        "isalpha" => byte.is_ascii_alphabetic(),
        "isalnum" => byte.is_ascii_alphanumeric(),
        "isdigit" => byte.is_ascii_digit(),
        "isxdigit" => byte.is_ascii_hexdigit(),
        "isupper" => byte.is_ascii_uppercase(),
        "islower" => byte.is_ascii_lowercase(),
        "ispunct" => byte.is_ascii_punctuation(),
        "isspace" => byte.is_ascii_whitespace() || byte == 0x0b,
        "isprint" => byte.is_ascii_graphic() || byte == b' ',
        _ => return None,
    }))
}

impl Machine<'_, '_> {
    pub(super) fn string_function(&mut self, name: &str, [a, b, c, _]: [u64; 4]) -> Result<Option<u64>> {
        if matches!(name, "strdup" | "strndup") {
            let text = self
                .memory
                .string(a, if name == "strdup" { u64::MAX } else { b })
                .map_err(|bad| self.bad_access(bad))?;
            return self.allocate_bytes(&[text, &[0]].concat(), Origin::Heap).map(Some);
        }
        self.checked_string_function(name, a, b, c).map_err(|bad| self.bad_access(bad))
    }

    fn checked_string_function(&mut self, name: &str, a: u64, b: u64, c: u64) -> Access<Option<u64>> {
        let (pointer_size, memory) = (self.pointer_size(), &mut self.memory);
        let whole = |address| memory.string(address, u64::MAX);
        let found = |position: Option<usize>| position.map_or(0, |position| a + position as u64);
        Ok(Some(match name {
            "memcpy" | "memmove" => memory.copy(a, b, c).map(|()| a)?,
            "memset" => memory.bytes_mut(a, c).map(|bytes| (a, bytes.fill(b as u8)).0)?,
            "bzero" => memory.bytes_mut(a, b).map(|bytes| (0, bytes.fill(0)).0)?,
            "memcmp" | "bcmp" => difference(memory.bytes(a, c)?, memory.bytes(b, c)?),
            "memchr" => match memory.rest(a).iter().take(c as usize).position(|&byte| byte == b as u8) {
                None => memory.bytes(a, c).map(|_| 0)?,
                position => found(position),
            },
            "strlen" => whole(a)?.len() as u64,
            "strnlen" => memory.string(a, b)?.len() as u64,
            "strcmp" => difference(whole(a)?, whole(b)?),
            "strncmp" => difference(memory.string(a, c)?, memory.string(b, c)?),
            "strcasecmp" => difference(&whole(a)?.to_ascii_lowercase(), &whole(b)?.to_ascii_lowercase()),
            "strchr" => found(whole(a)?.iter().chain(&[0]).position(|&byte| byte == b as u8)),
            "strrchr" => found([whole(a)?, &[0]].concat().iter().rposition(|&byte| byte == b as u8)),
            "strstr" => whole(a).and_then(|text| {
                whole(b).map(|part| found((0..=text.len()).find(|&at| text[at..].starts_with(part))))
            })?,
            "strpbrk" => {
                whole(a).and_then(|text| whole(b).map(|set| found(text.iter().position(|byte| set.contains(byte)))))?
            }
            "strspn" | "strcspn" => whole(a).and_then(|text| {
                whole(b)
                    .map(|set| text.iter().take_while(|byte| set.contains(byte) == (name == "strspn")).count() as u64)
            })?,
            "strcpy" | "stpcpy" | "strcat" | "strncat" => {
                let start = if name.ends_with("cat") { a + whole(a)?.len() as u64 } else { a };
                let text = [memory.string(b, if name == "strncat" { c } else { u64::MAX })?, &[0]].concat();
                memory.write(start, &text).map(|()| if name == "stpcpy" { a + text.len() as u64 - 1 } else { a })?
            }
            "strncpy" => {
                let text = memory.string(b, c)?.to_vec();
                memory
                    .bytes_mut(a, c)?
                    .iter_mut()
                    .zip(text.into_iter().chain(std::iter::repeat(0)))
                    .for_each(|(to, byte)| *to = byte);
                a
            }
            "atoi" | "atol" | "atoll" => leading_integer(whole(a)?, 10).0 as u64,
            _ if matches!(name.trim_start_matches("__isoc23_"), "strtol" | "strtoll" | "strtoul" | "strtoull") => {
                let (value, length) = leading_integer(whole(a)?, c as u32);
                memory.store(b, if b == 0 { 0 } else { pointer_size }, &[a + length as u64])?;
                if name.contains("tou") {
                    value.min(u64::MAX.into()) as u64
                } else {
                    value.clamp(i64::MIN.into(), i64::MAX.into()) as u64
                }
            }
            "abs" => signed(a, 32).unsigned_abs(),
            "labs" => signed(a, 8 * pointer_size as u32).unsigned_abs(),
            "llabs" => (a as i64).unsigned_abs(),
            _ => return Ok(character_function(name, a)),
        }))
    }
}
