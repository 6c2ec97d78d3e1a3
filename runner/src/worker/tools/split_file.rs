//! `split-file`, which writes out the parts of a file that lines like `;--- name` introduce.

use std::fs;
use std::ops::Range;
use std::path::{Component, Path};

use anyhow::{Context as _, Result, bail, ensure};

use super::Context;
use crate::sys::observe::{self, Use};
use crate::sys::{self, files, text};

/// One part of a file.
pub struct Part<'a> {
    /// The name after the marker.
    pub name: &'a [u8],
    /// The line of the marker, counted from 1.
    pub line: usize,
    /// Where the content is.
    pub range: Range<usize>,
}

/// The parts of `source`. A marker is `--- ` after one character or `//`.
pub fn parts(source: &[u8]) -> Vec<Part<'_>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    let mut at = source.len() - source.strip_prefix(text::BYTE_ORDER_MARK.as_bytes()).unwrap_or(source).len();
    for (index, line) in text::lines(&source[at..]).enumerate() {
        at += line.len();
        let after_comment = line.strip_prefix(b"//").unwrap_or(&line[1..]);
        if let Some(name) = after_comment.strip_prefix(b"--- ") {
            parts.push(Part { name: text::chomp(name), line: index + 1, range: at..at });
        } else if let Some(part) = parts.last_mut() {
            part.range.end = at;
        }
    }
    parts
}

pub(super) fn run(context: &mut Context<'_>) -> Result<bool> {
    let mut leading_lines = false;
    let mut operands = Vec::new();
    for argument in context.arguments {
        match argument
            .to_str()
            .filter(|word| word.len() > 1 && word.starts_with('-'))
            .map(|flag| flag.trim_start_matches('-'))
        {
            Some("leading-lines") => leading_lines = true,
            Some("no-leading-lines") => leading_lines = false,
            Some(_) => bail!("unknown flag '{}'", argument.display()),
            None => operands.push(argument),
        }
    }
    let [input, folder] = operands[..] else { bail!("usage: split-file [--leading-lines] FILE FOLDER") };
    let source = context.read(input)?;
    let parts = parts(&source);
    ensure!(!parts.is_empty(), "{}: no part separator was found", input.display());
    let mut names = std::collections::HashSet::new();
    for Part { name, line, .. } in &parts {
        let path = sys::string(name.to_vec());
        let fault = match *name {
            [] => "empty part name",
            _ if name.trim_ascii() != *name => "part name cannot have leading or trailing space",
            _ if Path::new(&path).components().next() == Some(Component::RootDir) => {
                "part name cannot be an absolute path"
            }
            _ if !names.insert(name) => "part name occurs more than once",
            _ => continue,
        };
        bail!("{}:{line}: {fault}: '{}'", input.display(), path.display());
    }
    // A test that was saved with CRLF must give the verdict of one saved with LF.
    let keeps_crs = context.is_alone || !text::is_all_crlf(&source);
    let folder = context.directory.join(folder);
    if folder.is_file() {
        fs::remove_file(&folder)?;
    }
    for Part { name, line, range } in parts {
        let path = folder.join(sys::string(name.to_vec()));
        observe::declare(&folder, Use::Make);
        observe::declare(&path, Use::Create);
        files::create_folder(path.parent().unwrap_or(&folder))?;
        let mut content = vec![b'\n'; if leading_lines { line } else { 0 }];
        for line in text::lines(&source[range]) {
            let ending: &[u8] = if line.ends_with(b"\r\n") && keeps_crs { b"\r\n" } else { b"\n" };
            content.extend(text::chomp(line).iter().chain(ending));
        }
        fs::write(&path, content).with_context(|| path.display().to_string())?;
    }
    Ok(true)
}
