//! `diff`, which always prints the unified format.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, bail};

use super::flags::Flags;
use super::{Context, Lacks};
use crate::sys::difference::{CONTEXT_LINES, hunks};
use crate::sys::text;

/// The letter that stands for `--strip-trailing-cr`, which has none.
const STRIP_CR: u8 = b'\r';

struct Options<'a> {
    flags: Flags<'a>,
    context_lines: usize,
}

fn parse(arguments: &[OsString]) -> Result<Options<'_>, Lacks> {
    let mut context_lines = CONTEXT_LINES;
    let mut others = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let count = match argument.to_str().and_then(|word| word.strip_prefix("-U")) {
            Some("") => arguments.next().and_then(|count| count.to_str()),
            Some(count) => Some(count),
            None => {
                others.push(argument);
                continue;
            }
        };
        context_lines = count.and_then(|count| count.parse::<u16>().ok()).ok_or_else(|| Lacks("-U".into()))?.into();
    }
    let long = [("--strip-trailing-cr", STRIP_CR), ("--brief", b'q'), ("--recursive", b'r'), ("--unified", b'u')];
    Ok(Options { flags: Flags::parse(others, "abiqruw", &long)?, context_lines })
}

/// The two things that `diff` with these arguments compares.
pub fn operands(arguments: &[OsString]) -> Option<[&OsStr; 2]> {
    parse(arguments).ok()?.flags.operands.try_into().ok()
}

/// Whether `diff` with these arguments takes CRLF and LF for the same.
pub fn ignores_cr(arguments: &[OsString]) -> bool {
    parse(arguments).is_ok_and(|options| [STRIP_CR, b'b', b'w'].into_iter().any(|letter| options.flags.has(letter)))
}

pub(super) fn run(context: &mut Context<'_>) -> Result<bool> {
    let options = parse(context.arguments)?;
    let [old, new] = options.flags.operands[..] else { bail!("takes two files") };
    let (mut old, mut new) = (Path::new(old).to_owned(), Path::new(new).to_owned());
    match [&old, &new].map(|path| context.directory.join(path).is_dir()) {
        [true, true] if !options.flags.has(b'r') => return Err(Lacks("folders without -r".into()).into()),
        [true, false] => old.extend(new.file_name()),
        [false, true] => new.extend(old.file_name()),
        _ => {}
    }
    compare(&old, &new, &options, context)
}

fn compare(old: &Path, new: &Path, options: &Options<'_>, context: &mut Context<'_>) -> Result<bool> {
    match [old, new].map(|path| context.directory.join(path).is_dir()) {
        [true, true] => return compare_folders(old, new, options, context),
        [false, false] => {}
        _ => {
            writeln!(context.stdout, "Only one of {} and {} is a directory", old.display(), new.display())?;
            return Ok(false);
        }
    }
    let old_bytes = context.read(old.as_os_str())?;
    let new_bytes = if old == new { old_bytes.clone() } else { context.read(new.as_os_str())? };
    if old_bytes == new_bytes {
        return Ok(true);
    }
    let key = |line| significant(line, &options.flags);
    if text::lines(&old_bytes).map(key).eq(text::lines(&new_bytes).map(key)) {
        return Ok(true);
    }
    let (old, new) = (old.display(), new.display());
    let is_binary = !options.flags.has(b'a') && (old_bytes.contains(&0) || new_bytes.contains(&0));
    if options.flags.has(b'q') || is_binary {
        writeln!(context.stdout, "Files {old} and {new} differ")?;
    } else {
        writeln!(context.stdout, "--- {old}\n+++ {new}")?;
        context.stdout.write_all(&hunks(&old_bytes, &new_bytes, options.context_lines, key))?;
    }
    Ok(false)
}

fn compare_folders(old: &Path, new: &Path, options: &Options<'_>, context: &mut Context<'_>) -> Result<bool> {
    let list = |folder: &Path| -> Result<BTreeSet<OsString>> {
        context.directory.join(folder).read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
    };
    let (in_old, in_new) = (list(old)?, list(new)?);
    let mut same = true;
    for name in in_old.union(&in_new) {
        if in_old.contains(name) && in_new.contains(name) {
            same &= compare(&old.join(name), &new.join(name), options, context)?;
        } else {
            let folder = if in_old.contains(name) { old } else { new };
            writeln!(context.stdout, "Only in {}: {}", folder.display(), name.display())?;
            same = false;
        }
    }
    Ok(same)
}

/// What counts of a line under the flags.
fn significant<'a>(line: &'a [u8], flags: &Flags<'_>) -> Cow<'a, [u8]> {
    let mut line = Cow::Borrowed(line);
    if flags.has(STRIP_CR) && line.ends_with(b"\r\n") {
        line = [text::chomp(&line), b"\n"].concat().into();
    }
    if flags.has(b'w') {
        line.to_mut().retain(|byte| !byte.is_ascii_whitespace());
    } else if flags.has(b'b') {
        let mut spaced: Vec<u8> =
            line.trim_ascii_end().iter().map(|&byte| if byte.is_ascii_whitespace() { b' ' } else { byte }).collect();
        spaced.dedup_by(|byte, before| *byte == b' ' && *before == b' ');
        line = spaced.into();
    }
    if flags.has(b'i') {
        line.to_mut().make_ascii_lowercase();
    }
    line
}
