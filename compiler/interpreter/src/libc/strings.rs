//! `mem*` and `str*`.

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;
use crate::memory::Origin;

/// The length of a string that ends only at its terminator.
const WHOLE: u64 = u64::MAX;

/// As glibc does, the difference of the first bytes that differ.
fn difference(a: &[u8], b: &[u8]) -> u64 {
    let padded = |text: &[u8], at: usize| i64::from(text.get(at).copied().unwrap_or(0));
    let at = a.iter().zip(b).position(|(a, b)| a != b).unwrap_or(a.len().min(b.len()));
    (padded(a, at) - padded(b, at)) as u64
}

/// The address of a byte that a search from `start` found, or null.
fn found(start: u64, position: Option<usize>) -> u64 {
    position.map_or(0, |position| start + position as u64)
}

fn position_of(part: &[u8], text: &[u8]) -> Option<usize> {
    (0..=text.len()).find(|&at| text[at..].starts_with(part))
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "memcpy" | "memmove" => |m, c| Ok(m.memory.copy(c[0], c[1], c[2]).map(|()| c[0])?),
        "mempcpy" => |m, c| Ok(m.memory.copy(c[0], c[1], c[2]).map(|()| c[0] + c[2])?),
        "bcopy" => |m, c| Ok(m.memory.copy(c[1], c[0], c[2]).map(|()| 0)?),
        "memset" => |m, c| m.fill(c[0], c[1] as u8, c[2]),
        "bzero" | "explicit_bzero" => |m, c| m.fill(c[0], 0, c[1]),
        "memcmp" | "bcmp" => |m, c| Ok(difference(m.memory.bytes(c[0], c[2])?, m.memory.bytes(c[1], c[2])?)),
        "memchr" => |m, c| m.find_byte(c[0], c[1] as u8, c[2]),
        "memrchr" => |m, c| Ok(found(c[0], m.memory.bytes(c[0], c[2])?.iter().rposition(|&byte| byte == c[1] as u8))),
        "memmem" => |m, c| Ok(found(c[0], position_of(m.memory.bytes(c[2], c[3])?, m.memory.bytes(c[0], c[1])?))),
        "memccpy" => |m, c| match m.find_byte(c[1], c[2] as u8, c[3])? {
            0 => Ok(m.memory.copy(c[0], c[1], c[3]).map(|()| 0)?),
            last => Ok(m.memory.copy(c[0], c[1], last - c[1] + 1).map(|()| c[0] + (last - c[1] + 1))?),
        },

        "strlen" => |m, c| Ok(m.memory.string(c[0], WHOLE)?.len() as u64),
        "strnlen" => |m, c| Ok(m.memory.string(c[0], c[1])?.len() as u64),
        "strcmp" | "strcoll" => |m, c| Ok(difference(m.memory.string(c[0], WHOLE)?, m.memory.string(c[1], WHOLE)?)),
        "strncmp" => |m, c| Ok(difference(m.memory.string(c[0], c[2])?, m.memory.string(c[1], c[2])?)),
        "strcasecmp" => |m, c| Ok(difference(&m.lower_case(c[0], WHOLE)?, &m.lower_case(c[1], WHOLE)?)),
        "strncasecmp" => |m, c| Ok(difference(&m.lower_case(c[0], c[2])?, &m.lower_case(c[1], c[2])?)),

        "strchr" | "index" => |m, c| {
            let end = m.skip_until(c[0], |byte| byte == c[1] as u8)?;
            Ok(if m.byte(end)? == c[1] as u8 { end } else { 0 })
        },
        "strchrnul" => |m, c| m.skip_until(c[0], |byte| byte == c[1] as u8),
        "strrchr" | "rindex" => |m, c| {
            let terminated = m.memory.bytes(c[0], m.memory.string(c[0], WHOLE)?.len() as u64 + 1)?;
            Ok(found(c[0], terminated.iter().rposition(|&byte| byte == c[1] as u8)))
        },
        "strstr" => |m, c| m.find_string(c[0], c[1]),
        "strcasestr" => |m, c| Ok(found(c[0], position_of(&m.lower_case(c[1], WHOLE)?, &m.lower_case(c[0], WHOLE)?))),
        "strspn" => |m, c| Ok(m.skip_members(c[0], c[1])? - c[0]),
        "strcspn" => |m, c| Ok(m.skip_to_member(c[0], c[1])? - c[0]),
        "strpbrk" => |m, c| {
            let end = m.skip_to_member(c[0], c[1])?;
            Ok(if m.byte(end)? == 0 { 0 } else { end })
        },
        "strtok" => |m, c| {
            let saved = m.static_object("the rest for strtok", m.pointer_size())?;
            m.next_token(c[0], c[1], saved)
        },
        "strtok_r" | "__strtok_r" => |m, c| m.next_token(c[0], c[1], c[2]),
        "strsep" => |m, c| m.separate(c[0], c[1]),

        "strcpy" => |m, c| m.copy_string(c[0], c[1], WHOLE).map(|_| c[0]),
        "stpcpy" => |m, c| m.copy_string(c[0], c[1], WHOLE),
        "strncpy" => |m, c| m.copy_padded(c[0], c[1], c[2]).map(|_| c[0]),
        "stpncpy" => |m, c| m.copy_padded(c[0], c[1], c[2]),
        "strcat" => |m, c| m.copy_string(m.skip_until(c[0], |_| false)?, c[1], WHOLE).map(|_| c[0]),
        "strncat" => |m, c| m.copy_string(m.skip_until(c[0], |_| false)?, c[1], c[2]).map(|_| c[0]),
        "strxfrm" | "strlcpy" => |m, c| m.put_truncated(c[0], c[2], &m.text(c[1])?),
        "strdup" => |m, c| m.new_text(&m.text(c[0])?, Origin::Heap),
        "strndup" => |m, c| {
            let text = m.memory.string(c[0], c[1])?.to_vec();
            m.new_text(&text, Origin::Heap)
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    pub fn byte(&self, address: u64) -> Result<u8> {
        Ok(self.memory.bytes(address, 1)?[0])
    }

    /// Writes as much of a string as fits with its terminator, and gives its whole length.
    pub(super) fn put_truncated(&mut self, buffer: u64, room: u64, text: &[u8]) -> Result<u64> {
        if room > 0 {
            self.put_text(buffer, &text[..(text.len() as u64).min(room - 1) as usize])?;
        }
        Ok(text.len() as u64)
    }

    fn fill(&mut self, address: u64, byte: u8, size: u64) -> Result<u64> {
        self.memory.bytes_mut(address, size)?.fill(byte);
        Ok(address)
    }

    fn lower_case(&self, text: u64, limit: u64) -> Result<Vec<u8>> {
        Ok(self.memory.string(text, limit)?.to_ascii_lowercase())
    }

    /// The bytes after a match need not exist.
    fn find_byte(&self, start: u64, wanted: u8, size: u64) -> Result<u64> {
        let position = self.memory.rest(start).iter().take(size as usize).position(|&byte| byte == wanted);
        if position.is_none() {
            self.memory.bytes(start, size)?;
        }
        Ok(found(start, position))
    }

    fn find_string(&self, text: u64, part: u64) -> Result<u64> {
        let (rest, part) = (self.memory.rest(text), self.memory.string(part, WHOLE)?);
        let end = (0..rest.len()).find(|&at| rest[at] == 0 || rest[at..].starts_with(part));
        let read = self.memory.bytes(text, end.unwrap_or(rest.len()) as u64 + 1)?;
        Ok(if part.is_empty() || read.last() != Some(&0) { found(text, end) } else { 0 })
    }

    /// The address of the first byte of a string for which `stops` holds, or of its terminator.
    pub(super) fn skip_until(&self, text: u64, stops: impl Fn(u8) -> bool) -> Result<u64> {
        Ok(text + self.memory.string_until(text, stops)?.len() as u64)
    }

    fn skip_members(&self, text: u64, set: u64) -> Result<u64> {
        let set = self.memory.string(set, WHOLE)?;
        self.skip_until(text, |byte| !set.contains(&byte))
    }

    fn skip_to_member(&self, text: u64, set: u64) -> Result<u64> {
        let set = self.memory.string(set, WHOLE)?;
        self.skip_until(text, |byte| set.contains(&byte))
    }

    /// Ends a string at its first separator, and gives what follows that. Without one, it gives the terminator.
    fn cut(&mut self, text: u64, separators: u64) -> Result<(u64, bool)> {
        let end = self.skip_to_member(text, separators)?;
        if self.byte(end)? == 0 {
            return Ok((end, false));
        }
        self.memory.write(end, &[0])?;
        Ok((end + 1, true))
    }

    fn next_token(&mut self, text: u64, separators: u64, saved: u64) -> Result<u64> {
        let text = if text == 0 { self.word(saved, 0)? } else { text };
        let start = self.skip_members(text, separators)?;
        let token = if self.byte(start)? == 0 { 0 } else { start };
        let (rest, _) = self.cut(start, separators)?;
        self.set_word(saved, 0, rest)?;
        Ok(token)
    }

    fn separate(&mut self, saved: u64, separators: u64) -> Result<u64> {
        let text = self.word(saved, 0)?;
        if text != 0 {
            let (rest, has_more) = self.cut(text, separators)?;
            self.set_word(saved, 0, if has_more { rest } else { 0 })?;
        }
        Ok(text)
    }

    /// Gives the address of the copy's terminator.
    fn copy_string(&mut self, to: u64, from: u64, limit: u64) -> Result<u64> {
        let text = self.memory.string(from, limit)?.to_vec();
        self.put_text(to, &text)?;
        Ok(to + text.len() as u64)
    }

    /// Gives the address where the padding starts.
    fn copy_padded(&mut self, to: u64, from: u64, size: u64) -> Result<u64> {
        let text = self.memory.string(from, size)?.to_vec();
        let (copy, padding) = self.memory.bytes_mut(to, size)?.split_at_mut(text.len());
        copy.copy_from_slice(&text);
        padding.fill(0);
        Ok(to + text.len() as u64)
    }
}
