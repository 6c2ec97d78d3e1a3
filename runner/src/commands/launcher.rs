//! `lit init --launcher`: a Python script that stands in for a build tree's `llvm-lit`.
//!
//! It has to be Python, because that is what CMake runs `LLVM_EXTERNAL_LIT` with.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::LAUNCHED;
use crate::sys::console::print;
use crate::sys::{self, files, text};

const TEMPLATE: &str = include_str!("launcher.py");
/// What tells a launcher from any other file.
const MARK: &[u8] = b"hands over to Flint";

/// Runs the command.
pub fn main(launcher: &Path, original: &Path) -> Result<u8> {
    let script = files::read(original)?;
    let has = |content: &[u8], text: &[u8]| memchr::memmem::find(content, text).is_some();
    ensure!(
        !has(&script, MARK),
        "{} is a launcher itself; name the llvm-lit that it stands in for",
        original.display()
    );
    ensure!(has(&script, b"lit.main"), "{} is not a script that starts Python's lit", original.display());
    if launcher.exists() {
        ensure!(
            has(&files::read(launcher)?, MARK),
            "{} exists already, and is no launcher; nothing was written",
            launcher.display()
        );
    }

    let first_line = text::chomp(text::lines(&script).next().unwrap_or_default()).trim_ascii_end();
    let flint = std::env::current_exe().context("cannot find our own program")?;
    let (place, original) = (files::real_path(&std::path::absolute(launcher)?), std::path::absolute(original)?);
    // From the launcher, the path holds even if the build tree is moved.
    let original =
        files::real_path(original.parent().unwrap_or(&original)).join(original.file_name().unwrap_or_default());
    let path = original.strip_prefix(place.parent().unwrap_or(&place)).map_or(original.clone(), PathBuf::from);
    let body = TEMPLATE
        .replace("@LAUNCHED@", LAUNCHED)
        .replace("@FIRST_LINE@", &literal(first_line))
        .replace("@FLINT@", &literal(sys::bytes(flint.as_os_str())))
        .replace("@ORIGINAL@", &literal(sys::bytes(path.as_os_str())));
    let interpreter = if first_line.starts_with(b"#!") { first_line } else { b"#!/usr/bin/env python3" };
    files::write(launcher, &[interpreter, b"\n", body.as_bytes()].concat())?;
    sys::make_executable(launcher)?;

    let flag = text::quote(format!("-DLLVM_EXTERNAL_LIT={}", place.display()));
    print(&format!(
        "Wrote {}. Run it as you would llvm-lit.\nFor the check targets, configure with: cmake {flag} BUILD\n",
        launcher.display()
    ))?;
    Ok(0)
}

/// `bytes` as Python spells them.
fn literal(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.escape_ascii()).replace('@', r"\x40")
}
