//! `cat`, `count`, `mkdir` and `rm`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Component;

use anyhow::{Context as _, Result, ensure};

use super::flags::Flags;
use super::{Context, Dialect};

/// Does `action` for each operand, reports those that fail, and returns whether none did.
fn for_each(
    name: &str,
    operands: &[&OsStr],
    context: &mut Context<'_>,
    action: impl Fn(&OsStr, &mut Context<'_>) -> io::Result<()>,
) -> Result<bool> {
    let mut success = true;
    for operand in operands {
        if let Err(error) = action(operand, context) {
            writeln!(context.stderr, "{name}: {}: {error}", operand.display())?;
            success = false;
            // Lit's `cat` goes no further.
            if name == "cat" && context.dialect != Dialect::System {
                break;
            }
        }
    }
    Ok(success)
}

pub fn cat(context: &mut Context<'_>) -> Result<bool> {
    let mut operands = Flags::parse(context.arguments, "u", &[])?.operands;
    if operands.is_empty() {
        operands.push("-".as_ref());
    }
    for_each("cat", &operands, context, |name, context| {
        if name == "-" {
            io::copy(context.stdin, context.stdout).map(drop)
        } else {
            io::copy(&mut File::open(context.directory.join(name))?, context.stdout).map(drop)
        }
    })
}

pub fn count(context: &mut Context<'_>) -> Result<bool> {
    let number = if let [number] = context.arguments { number.to_string_lossy().parse::<usize>().ok() } else { None };
    let expected = number.context("usage: count <expected line count>")?;
    let actual = memchr::memchr_iter(b'\n', &context.read("-".as_ref())?).count();
    if actual != expected {
        writeln!(context.stderr, "Expected {expected} lines, got {actual}.")?;
    }
    Ok(actual == expected)
}

pub fn mkdir(context: &mut Context<'_>) -> Result<bool> {
    let flags = Flags::parse(context.arguments, "p", &[("--parents", b'p')])?;
    ensure!(!flags.operands.is_empty(), "missing operand");
    for_each("mkdir", &flags.operands, context, |name, context| {
        let path = context.directory.join(name);
        // As in LLVM's lit, a folder that exists is no error: tests rely on it when they are run again.
        fs::DirBuilder::new().recursive(flags.has(b'p') || path.is_dir()).create(path)
    })
}

pub fn rm(context: &mut Context<'_>) -> Result<bool> {
    let flags = Flags::parse(context.arguments, "rRf", &[("--recursive", b'r'), ("--force", b'f')])?;
    let (recursive, force) = (flags.has(b'r') || flags.has(b'R'), flags.has(b'f'));
    ensure!(force || !flags.operands.is_empty(), "missing operand");
    for_each("rm", &flags.operands, context, |name, context| {
        let path = context.directory.join(name);
        let removed = match std::path::Path::new(name).components().next_back() {
            // An empty substitution must not turn `rm -rf` on the working directory or the root.
            None => Err(ErrorKind::NotFound.into()),
            Some(Component::Normal(_)) => path.symlink_metadata().and_then(|entry| {
                if entry.is_dir() && recursive { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
            }),
            Some(_) => Err(io::Error::other("refusing to remove '/', '.' or '..'")),
        };
        let is_absent = |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        removed.or_else(|error| if force && is_absent(&error) { Ok(()) } else { Err(error) })
    })
}
