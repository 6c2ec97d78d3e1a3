//! Shrinks what a test has besides its directives: as IR where it is that, and otherwise by lines and tokens.

use flint_reducer::{Frame, Picker, Search, Stopped, ir};

use super::draft::{self, Draft};
use crate::sys::text;

/// Shrinks each part as far as it goes with the others as they are.
pub fn shrink(search: &mut Search<'_>, draft: &mut Draft) -> Result<(), Stopped> {
    search.shrink("parts", draft, remove_parts, |draft| Some(draft.text()))?;
    for index in (0..draft.parts.len()).step_by(2) {
        let before = [draft.header(), draft.parts[..index].concat()].concat();
        let after = draft.parts[index + 1..].concat();
        draft.parts[index] = shrink_part(search, Frame { before: &before, after: &after }, &draft.parts[index])?;
    }
    Ok(())
}

/// Removes parts of `split-file`, each with its separator.
fn remove_parts(draft: &mut Draft, picker: &mut Picker) {
    let named = draft.parts.split_off(1);
    debug_assert!(named.iter().step_by(2).all(|separator| draft::is_separator(separator)));
    draft.parts.extend(named.chunks(2).filter(|_| !picker.takes()).flatten().cloned());
}

fn shrink_part(search: &mut Search<'_>, frame: Frame<'_>, part: &[u8]) -> Result<Vec<u8>, Stopped> {
    // Printing a module loses its comments, so those that may be checks are kept apart, above it.
    let is_comment = |line: &&[u8]| line.trim_ascii_start().starts_with(b";");
    let (mut comments, code): (Vec<_>, Vec<_>) = text::lines(part).partition(is_comment);
    comments.retain(|comment| comment.contains(&b':'));
    let code = code.concat();
    let Some(module) = ir::read(&code).filter(|_| !code.trim_ascii().is_empty()) else {
        return flint_reducer::text::reduce(search, frame, part);
    };
    let with_code = |comments: &[&[u8]]| [frame.before, &terminated(comments), &code, frame.after].concat();
    if !search.adopt("comments", &with_code(&comments))? {
        return flint_reducer::text::reduce(search, frame, part);
    }
    while search.remove_from("comments", &mut comments, |_| true, with_code)? {}
    let comments = terminated(&comments);
    let frame = Frame { before: &[frame.before, &comments].concat(), ..frame };
    let smaller = match ir::reduce(search, frame, module, ir::Options::default())? {
        Some(smaller) => smaller,
        // The tool wants the IR as it was spelled, as an old one does.
        None => flint_reducer::text::reduce(search, frame, &code)?,
    };
    Ok([comments, smaller].concat())
}

/// The lines as one text. The last line of a file may have lacked its end.
fn terminated(lines: &[&[u8]]) -> Vec<u8> {
    lines.iter().flat_map(|line| [text::chomp(line), b"\n"]).flatten().copied().collect()
}
