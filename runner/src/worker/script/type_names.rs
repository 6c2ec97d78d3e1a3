//! IR type names that look like `%S` and `%T`.
//!
//! LLVM 2.6's runner had neither substitution, so its tests write `echo {%T = type opaque}`. Later tests in the same Tcl
//! syntax write `%S/Inputs`. What tells them apart is whether the test defines a type of that name.

use crate::sys::text;

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"$._".contains(&byte)
}

/// The names, without their `%`, that start with `S` or `T` and that `source` defines as types.
pub fn find(source: &[u8]) -> Vec<String> {
    let name_before = |at: usize| {
        let head = source[..at].trim_ascii_end().strip_suffix(b"=")?.trim_ascii_end();
        let (sigil, name) = head.split_at(head.iter().rposition(|&byte| !is_name_byte(byte))? + 1);
        (sigil.ends_with(b"%") && matches!(name, [b'S' | b'T', ..])).then(|| text::decode(name))
    };
    memchr::memmem::find_iter(source, b"type").filter_map(name_before).collect()
}

/// `line` with a literal `%` before each of `names`, unless a path goes on from there.
pub fn protect(line: &str, names: &[String]) -> String {
    let mut pieces = line.split('%');
    let mut protected = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.bytes().take_while(|&byte| is_name_byte(byte)).count());
        let is_type = !rest.starts_with('/') && names.iter().any(|defined| defined == name);
        protected.push(if is_type { text::literal(b'%') } else { '%' });
        protected += piece;
    }
    protected
}
