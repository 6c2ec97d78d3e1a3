//! The substitutions that every test has: `%s`, `%t` and their kin.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::sys::text;

/// Where a test is, and where it may write.
pub struct TestPaths<'a> {
    /// The test file.
    pub source: &'a Path,
    /// The folder of `%t`.
    pub output_folder: &'a Path,
    /// A link to this program, for `%{lit}`.
    pub lit: &'a Path,
    uses_output: Cell<bool>,
}

impl<'a> TestPaths<'a> {
    /// The paths of one test.
    pub fn new(source: &'a Path, output_folder: &'a Path, lit: &'a Path) -> TestPaths<'a> {
        TestPaths { source, output_folder, lit, uses_output: Cell::new(false) }
    }

    /// Whether a substitution has led into the output folder. If none has, the folder need not exist.
    pub fn uses_output(&self) -> bool {
        self.uses_output.get()
    }

    /// The value of `%t`.
    pub fn temporary(&self) -> PathBuf {
        self.uses_output.set(true);
        let mut path = self.output_folder.join(self.file_name()).into_os_string();
        path.push(".tmp");
        path.into()
    }

    fn file_name(&self) -> &OsStr {
        self.source.file_name().unwrap_or_default()
    }

    /// Replaces the standard substitutions in `line`, in one pass.
    pub fn expand(&self, line: &str) -> String {
        let mut pieces = line.split('%');
        let mut expanded = String::with_capacity(line.len() * 3);
        expanded += pieces.next().unwrap_or_default();
        for piece in pieces {
            match self.lookup(piece) {
                Some((value, rest)) => expanded.extend([&text::protect(&value), rest]),
                None => expanded.extend(["%", piece]),
            }
        }
        expanded
    }

    /// The value of the substitution that `text` starts with, after its `%`, and the text that follows.
    fn lookup<'t>(&self, text: &'t str) -> Option<(OsString, &'t str)> {
        if let Some(braced) = text.strip_prefix('{') {
            let (name, rest) = braced.split_once('}')?;
            return Some((self.braced(name)?, rest));
        }
        if let Some(rest) = text.strip_prefix("basename_t") {
            return Some((self.file_name().into(), rest));
        }
        if let Some(rest) = text.strip_prefix("/et") {
            return Some((self.temporary().into(), rest));
        }
        let plain = text.strip_prefix(['/', ':']).unwrap_or(text);
        let (letter, rest) = plain.split_at_checked(1)?;
        let path = self.by_letter(letter)?;
        Some((if text.starts_with(':') { path.strip_prefix("/").ok()?.into() } else { path.into() }, rest))
    }

    fn by_letter(&self, letter: &str) -> Option<PathBuf> {
        Some(match letter {
            "s" => self.source.into(),
            "S" | "p" => self.source.parent()?.into(),
            "t" => self.temporary(),
            "T" => self.temporary().parent()?.into(),
            _ => return None,
        })
    }

    fn braced(&self, name: &str) -> Option<OsString> {
        Some(match name {
            "pathsep" => ":".into(),
            "fs-src-root" | "fs-tmp-root" | "fs-sep" => "/".into(),
            "s:basename" | "t:stem" => self.file_name().into(),
            "s:stem" => self.source.file_stem()?.into(),
            "lit" => self.lit.into(),
            _ => {
                let (letter, form) = name.strip_prefix('/').unwrap_or(name).split_once(':')?;
                let path = self.by_letter(letter)?;
                match form {
                    "real" => crate::sys::files::real_path(&path).into(),
                    "regex_replacement" => {
                        let plain = text::decode(crate::sys::bytes(path.as_os_str()));
                        text::to_os(&plain.replace('&', r"\&").replace('@', r"\@"))
                    }
                    _ => return None,
                }
            }
        })
    }
}
