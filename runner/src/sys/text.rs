//! Bytes as text, without loss.
//!
//! Scripts are `String`s, because substitutions are regexes over characters. Yet a test or a path may hold any bytes,
//! and a substituted path must not be split or globbed by the shell. One device serves both needs: a *literal* is a
//! private-use character that stands for one byte and means nothing to any later step.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

use anyhow::{Result, bail};

use crate::sys;

const FIRST_LITERAL: u32 = 0x10_FF00;

/// What some editors put at the start of a file.
pub const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// The character that stands for `byte`.
pub fn literal(byte: u8) -> char {
    char::from_u32(FIRST_LITERAL + u32::from(byte)).expect("the last 256 code points are characters")
}

/// The byte that `character` stands for, if it is a literal.
pub fn literal_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_LITERAL).map(|byte| byte as u8)
}

/// Text from bytes. What is not UTF-8 becomes literals.
pub fn decode(bytes: &[u8]) -> String {
    decode_with(bytes, |_| false)
}

/// Text that the shell and later substitutions take as part of one plain word.
pub fn protect(word: &OsStr) -> String {
    decode_with(sys::bytes(word), |character| character.is_ascii() && !is_plain(character as u8))
}

fn decode_with(bytes: &[u8], is_special: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_special(character) || literal_byte(character).is_some() {
                text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(literal));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(literal));
    }
    text
}

/// The bytes that `text` stands for.
pub fn encode(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match literal_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// The argument or path that `text` stands for.
pub fn to_os(text: &str) -> OsString {
    sys::string(encode(text))
}

/// `text` for people to read.
pub fn display(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { String::from_utf8_lossy(&encode(text)).into_owned().into() }
}

/// Whether a byte means nothing to any shell.
pub fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/._-+,=:@".contains(&byte)
}

/// One word, quoted for a POSIX shell if it needs to be.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = sys::bytes(word.as_ref());
    let mut quoted = String::new();
    for chunk in word.utf8_chunks() {
        if chunk.valid().bytes().all(|byte| is_plain(byte) || byte == b'%' || !byte.is_ascii()) {
            quoted += chunk.valid();
        } else {
            quoted += &format!("'{}'", chunk.valid().replace('\'', r"'\''"));
        }
        // Such a byte would not survive a terminal and a clipboard.
        for byte in chunk.invalid() {
            quoted += &format!(r"$(printf '\{byte:o}')");
        }
    }
    if word.is_empty() { "''".into() } else { quoted }
}

/// A path as part of a test's name: one printable line. Other bytes, and white space at the end, become `\xNN`.
pub fn escape_name(path: &OsStr) -> String {
    let path = sys::bytes(path);
    let (start, blanks) = path.split_at(path.trim_ascii_end().len());
    let mut name = String::with_capacity(path.len());
    let push_escaped = |name: &mut String, bytes: &[u8]| name.extend(bytes.iter().map(|byte| format!(r"\x{byte:02X}")));
    for chunk in start.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                push_escaped(&mut name, &[character as u8]);
            } else {
                name.push(character);
            }
        }
        push_escaped(&mut name, chunk.invalid());
    }
    push_escaped(&mut name, blanks);
    name
}

/// The path that [`escape_name`] made `name` from.
pub fn unescape_name(name: &str) -> OsString {
    let mut pieces = name.split(r"\x");
    let mut path = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if !byte.is_ascii_graphic() => path.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            _ => path.extend(r"\x".bytes().chain(piece.bytes())),
        }
    }
    sys::string(path)
}

/// A command line, quoted for a POSIX shell.
pub fn quote_all<W: AsRef<OsStr>>(words: impl IntoIterator<Item = W>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Whether a text that starts with `bytes` is UTF-16 or UTF-32.
pub fn is_wide(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xFF, 0xFE, ..]
            | [0xFE, 0xFF, ..]
            | [0, 0, 0xFE, 0xFF, ..]
            | [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..]
    )
}

/// The content of a text file without its byte-order mark. Forms that would be misread are refused.
pub fn content(bytes: &[u8]) -> Result<&[u8]> {
    if is_wide(bytes) {
        bail!("the file is UTF-16 or UTF-32; save it as UTF-8");
    }
    // A tool that "fixes" the end of a file adds one LF to it.
    let body = bytes.trim_ascii_end();
    if memchr::memchr(b'\n', body).is_none() && body.contains(&b'\r') {
        bail!("the file's lines end in a lone CR; save it with LF or CRLF");
    }
    Ok(bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes))
}

/// The lines of `bytes`, each with its terminator.
pub fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

/// `bytes`, or if there are more than `limit`, their start and end around a line that counts the rest.
pub fn abridge(bytes: &[u8], limit: usize) -> Cow<'_, [u8]> {
    /// Room for that line, so that abridging twice changes nothing more.
    const SLACK: usize = 64;
    if bytes.len() <= limit + SLACK {
        return bytes.into();
    }
    let gap = format!("\n... {} more bytes\n", bytes.len() - limit);
    [&bytes[..limit / 2], gap.as_bytes(), &bytes[bytes.len() - limit / 2..]].concat().into()
}

/// `line` without its LF or CRLF.
pub fn chomp(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Whether `bytes` has line ends, and all are CRLF.
pub fn is_all_crlf(bytes: &[u8]) -> bool {
    bytes.contains(&b'\n') && lines(bytes).all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"))
}

/// The candidate that is fewest edits away from `word`.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(word, candidate))
}

/// A hash that is the same on every machine and in every release (FNV-1a).
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_decoding_and_protection() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[u8]; 7] = [b"a", b" ", b"%", b"\xFF", b"\xC3", "é".as_bytes(), "\u{10FF41}".as_bytes()];
        for _ in 0..500 {
            let bytes: Vec<u8> = (0..8).flat_map(|_| pieces[random.usize(..pieces.len())].to_vec()).collect();
            assert_eq!(encode(&decode(&bytes)), bytes);
            let protected = protect(&sys::string(bytes.clone()));
            assert!(!protected.contains([' ', '%']));
            assert_eq!(encode(&protected), bytes);
        }
    }
}
