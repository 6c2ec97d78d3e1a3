//! How two texts differ, in the unified format.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::limits::DIFF_LINES;
use super::text;

/// After this long, the diff that is printed may be longer than it need be. The verdict is exact in any case.
const SEARCH_TIME: Duration = Duration::from_secs(2);
/// Unchanged lines around a change, unless more or fewer are asked for.
pub const CONTEXT_LINES: usize = 3;

/// The difference between two texts, under the given names, for people to read.
pub fn unified_diff(names: [&str; 2], old: &[u8], new: &[u8]) -> String {
    let hunks = hunks(old, new, CONTEXT_LINES, Cow::Borrowed);
    format!("--- {}\n+++ {}\n{}", names[0], names[1], String::from_utf8_lossy(&hunks))
}

/// The changes from `old` to `new`. Lines count as equal if their keys are.
pub fn hunks<'a>(
    old: &'a [u8],
    new: &'a [u8],
    context_lines: usize,
    key: impl Fn(&'a [u8]) -> Cow<'a, [u8]>,
) -> Vec<u8> {
    if text::lines(old).chain(text::lines(new)).nth(DIFF_LINES).is_some() {
        return format!("The difference is not shown, because the files have over {DIFF_LINES} lines.\n").into();
    }
    let [old, new] = [old, new].map(|bytes| text::lines(bytes).collect::<Vec<_>>());
    let [old_keys, new_keys] = [&old, &new].map(|lines| lines.iter().map(|line| key(line)).collect::<Vec<_>>());
    let changes = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old_keys,
        &new_keys,
        Some(Instant::now() + SEARCH_TIME),
    );
    let mut out = Vec::new();
    for group in similar::group_diff_ops(changes, context_lines) {
        out.extend(format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&group)).bytes());
        for (tag, old_range, new_range) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            let old_lines = old[old_range].iter().map(|line| (if tag == DiffTag::Equal { b' ' } else { b'-' }, line));
            let new_lines = new[new_range].iter().filter(|_| tag != DiffTag::Equal).map(|line| (b'+', line));
            for (sign, line) in old_lines.chain(new_lines) {
                out.push(sign);
                out.extend(*line);
                if !line.ends_with(b"\n") {
                    out.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
    out
}
