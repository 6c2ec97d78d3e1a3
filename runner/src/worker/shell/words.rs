//! Turns the words of a command into arguments: `%{readfile:...}` and globs.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use glob::{MatchOptions, Pattern};

use super::syntax::split_readfile;
use crate::model::config::Syntax;
use crate::sys::limits::COMMAND_LENGTH;
use crate::sys::observe::{self, Use};
use crate::sys::{self, files, text};

/// Adds the arguments that `word` stands for. A glob that matches nothing stands for itself.
pub fn expand(word: &str, directory: &Path, syntax: Syntax, arguments: &mut Vec<OsString>) -> Result<()> {
    if split_readfile(word).is_some() {
        arguments.push(read_files(word, directory, syntax)?);
        return Ok(());
    }
    let mut matches = if word.contains(['*', '?']) { glob_matches(word, directory) } else { Vec::new() };
    if syntax == Syntax::Bash {
        // Bash leaves a relative word relative, and sorts whole paths.
        let start = if word.starts_with('/') { 0 } else { directory.join("").as_os_str().len() };
        for path in &mut matches {
            *path = sys::string(sys::bytes(path.as_os_str())[start..].to_vec()).into();
        }
        matches.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    }
    if matches.is_empty() {
        arguments.push(text::to_os(word));
    }
    arguments.extend(matches.into_iter().map(PathBuf::into_os_string));
    Ok(())
}

fn read_files(mut word: &str, directory: &Path, syntax: Syntax) -> Result<OsString> {
    let mut bytes = Vec::new();
    while let Some((before, path, after)) = split_readfile(word) {
        let (path, limit) = (directory.join(text::to_os(path)), COMMAND_LENGTH >> 20);
        observe::declare(&path, Use::Read);
        let content = File::open(&path)
            .and_then(|file| files::read_under(COMMAND_LENGTH, file))
            .with_context(|| format!("cannot read {}", path.display()))?
            .filter(|content| bytes.len() + content.len() < COMMAND_LENGTH)
            .with_context(|| format!("{} makes the line longer than the limit of {limit} MiB", path.display()))?;
        bytes.extend(text::encode(before));
        if syntax == Syntax::Sh {
            // Lit reads the file as text, in which every kind of line ending is a newline.
            bytes.extend(text::encode(&text::decode(&content).replace("\r\n", "\n").replace('\r', "\n")));
        } else {
            bytes.extend(text::chomp(&content));
        }
        word = after;
    }
    bytes.extend(text::encode(word));
    Ok(sys::string(bytes))
}

/// As in LLVM's lit, the matches are absolute paths. The walk is ours, because `glob`'s needs every name to be UTF-8.
fn glob_matches(word: &str, directory: &Path) -> Vec<PathBuf> {
    let word = word.replace(text::literal(b'/'), "/");
    let mut paths = vec![if word.starts_with('/') { "/".into() } else { directory.to_owned() }];
    for component in word.trim_start_matches('/').split('/') {
        paths = match name_pattern(component) {
            Some(pattern) => paths.iter().flat_map(|folder| entries_matching(&pattern, folder)).collect(),
            None => paths.iter().map(|folder| folder.join(text::to_os(component))).collect(),
        };
    }
    paths.retain(|path| {
        observe::declare(path, Use::Probe);
        path.symlink_metadata().is_ok()
    });
    paths
}

/// One component of a glob as a pattern over decoded names. `None` if it is a plain name.
fn name_pattern(component: &str) -> Option<Pattern> {
    let mut pattern = String::new();
    for character in component.chars() {
        match text::literal_byte(character).filter(u8::is_ascii) {
            Some(byte) => pattern += &Pattern::escape(&char::from(byte).to_string()),
            None if character == '*' && pattern.ends_with('*') => {}
            None => pattern.push(character),
        }
    }
    Pattern::new(&pattern).ok().filter(|_| component.contains(['*', '?', '[']))
}

fn entries_matching(pattern: &Pattern, folder: &Path) -> Vec<PathBuf> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    observe::declare(folder, Use::List);
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| pattern.matches_with(&text::decode(sys::bytes(&entry.file_name())), options));
    let mut paths = Vec::from_iter(matching.map(|entry| entry.path()));
    paths.sort();
    paths
}
