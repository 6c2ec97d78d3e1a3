//! What a process has mapped, from `/proc/PID/maps` or `smaps`.

use std::ops::Range;
use std::path::PathBuf;

/// One mapping.
pub struct Mapping<'a> {
    pub range: Range<u64>,
    /// As in `r-xp`.
    pub permissions: &'a [u8],
    /// Where in the file it starts.
    pub offset: u64,
    pub inode: u64,
    /// A path, a name such as `[heap]`, or nothing.
    pub name: &'a [u8],
    /// Whether it has pages that are not the file's. Only `smaps` tells.
    pub is_patched: bool,
}

impl Mapping<'_> {
    /// The file that is mapped, if it still has a path.
    pub fn file(&self) -> Option<PathBuf> {
        if self.name.starts_with(b"/") && !self.name.ends_with(b" (deleted)") {
            return Some(super::string(self.name.to_vec()).into());
        }
        None
    }
}

/// The mappings in the text of either file, by address.
pub fn parse(text: &[u8]) -> Vec<Mapping<'_>> {
    let mut mappings: Vec<Mapping<'_>> = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        if let (Some(size), Some(last)) = (line.strip_prefix(b"Anonymous:"), mappings.last_mut()) {
            last.is_patched = size.trim_ascii() != b"0 kB";
        } else {
            mappings.extend(parse_line(line));
        }
    }
    mappings
}

fn parse_line(line: &[u8]) -> Option<Mapping<'_>> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    Some(Mapping {
        range: hexadecimal(start)?..hexadecimal(end)?,
        permissions: fields.next()?,
        offset: hexadecimal(str::from_utf8(fields.next()?).ok()?)?,
        inode: str::from_utf8(fields.nth(1)?).ok()?.parse().ok()?,
        name: fields.next().unwrap_or_default().trim_ascii_start(),
        is_patched: false,
    })
}
