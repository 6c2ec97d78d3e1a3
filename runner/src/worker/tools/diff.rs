//! `diff`, which always prints the unified format.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use fancy_regex::Regex;

use super::flags::Flags;
use super::{Context, Dialect, Lacks};
use crate::sys::difference::{CONTEXT_LINES, hunks};
use crate::sys::text;

/// The letter that stands for `--strip-trailing-cr`, which has none.
const STRIP_CR: u8 = b'\r';

struct Options<'a> {
    flags: Flags<'a>,
    context_lines: usize,
    /// The value of the last `-I`.
    ignored: Option<&'a str>,
}

fn parse(arguments: &[OsString]) -> Result<Options<'_>, Lacks> {
    const LETTERS: &str = "abiqruw";
    let (mut context_lines, mut ignored) = (CONTEXT_LINES, None);
    let (mut others, mut letters) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        // A flag with a value may end a cluster of others.
        let cluster = argument.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
        let rest = cluster.trim_start_matches(|letter| LETTERS.contains(letter));
        let Some((flag @ ("I" | "U"), attached)) = rest.split_at_checked(1) else {
            others.push(argument);
            continue;
        };
        letters.extend(cluster[..cluster.len() - rest.len()].bytes());
        let lacks = || Lacks(format!("-{flag}"));
        let value = if attached.is_empty() { arguments.next().and_then(|word| word.to_str()) } else { Some(attached) };
        let value = value.ok_or_else(lacks)?;
        if flag == "I" {
            ignored = Some(value);
        } else {
            context_lines = value.parse::<u16>().map_err(|_| lacks())?.into();
        }
    }
    let long = [("--strip-trailing-cr", STRIP_CR), ("--brief", b'q'), ("--recursive", b'r'), ("--unified", b'u')];
    let mut flags = Flags::parse(others, LETTERS, &long)?;
    flags.letters.extend(letters);
    Ok(Options { flags, context_lines, ignored })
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
    if options.ignored.is_some() && context.dialect == Dialect::System {
        return Err(Lacks("-I".into()).into());
    }
    // As in Python, the match starts where the line does, and `$` matches before its newline.
    let compile = |pattern| Regex::new(&format!(r"\A(?m:{pattern})")).with_context(|| format!("in -I '{pattern}'"));
    let ignored = options.ignored.map(compile).transpose()?;
    let options = Comparison { flags: options.flags, context_lines: options.context_lines, ignored };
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

/// The options, ready for use.
struct Comparison<'a> {
    flags: Flags<'a>,
    context_lines: usize,
    ignored: Option<Regex>,
}

fn compare(old: &Path, new: &Path, options: &Comparison<'_>, context: &mut Context<'_>) -> Result<bool> {
    match [old, new].map(|path| context.directory.join(path).is_dir()) {
        [true, true] => return compare_folders(old, new, options, context),
        [false, false] => {}
        _ => {
            writeln!(context.stdout, "Only one of {} and {} is a directory", old.display(), new.display())?;
            return Ok(false);
        }
    }
    let mut old_bytes = context.read(old.as_os_str())?;
    let mut new_bytes = if old == new { old_bytes.clone() } else { context.read(new.as_os_str())? };
    if old_bytes == new_bytes {
        return Ok(true);
    }
    let is_lit = context.dialect != Dialect::System;
    // Lit compares what is not UTF-8 byte by byte, whatever the flags.
    let is_exact = is_lit
        && !options.flags.has(b'a')
        && [&old_bytes, &new_bytes].iter().any(|bytes| str::from_utf8(bytes).is_err());
    if let Some(ignored) = options.ignored.as_ref().filter(|_| !is_exact) {
        old_bytes = without_matching_lines(&old_bytes, ignored)?;
        new_bytes = without_matching_lines(&new_bytes, ignored)?;
    }
    let key = |line| if is_exact { Cow::Borrowed(line) } else { significant(line, &options.flags, is_lit) };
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

fn compare_folders(old: &Path, new: &Path, options: &Comparison<'_>, context: &mut Context<'_>) -> Result<bool> {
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

fn without_matching_lines(bytes: &[u8], ignored: &Regex) -> Result<Vec<u8>> {
    let mut kept = Vec::with_capacity(bytes.len());
    for line in text::lines(bytes) {
        if !ignored.is_match(&text::decode(line))? {
            kept.extend_from_slice(line);
        }
    }
    Ok(kept)
}

/// What counts of a line under the flags.
fn significant<'a>(line: &'a [u8], flags: &Flags<'_>, is_lit: bool) -> Cow<'a, [u8]> {
    let mut line = Cow::Borrowed(line);
    if flags.has(STRIP_CR) && line.ends_with(b"\r\n") {
        line = [text::chomp(&line), b"\n"].concat().into();
    }
    if is_lit && (flags.has(b'w') || flags.has(b'b')) {
        // Only the words count, and so indentation does not. Python takes four separator characters for white space too.
        let decoded = text::decode(&line);
        let words = decoded.split(|c: char| c.is_whitespace() || ('\x1C'..='\x1F').contains(&c));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        line = text::encode(&words.join(if flags.has(b'w') { "" } else { " " })).into();
    } else if flags.has(b'w') {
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
