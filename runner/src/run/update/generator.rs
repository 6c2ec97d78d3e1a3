//! Runs the script that a test's header names as the generator of its checks.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::model::account;
use crate::model::test::Test;
use crate::sys::{child, files};

/// Has `script` rewrite the test, with the test's own tools on PATH. Returns a line that says so.
pub fn run(script: &str, test: &Test) -> Result<String> {
    let (home, path) = find(script.as_ref(), &test.source)
        .with_context(|| format!("its checks belong to {script}, which is not in this checkout"))?;
    let mut command = Command::new(&path);
    if path.extension().is_some_and(|extension| extension == "py") {
        command = Command::new("python3");
        command.arg(&path);
    }
    command.arg(&test.source).current_dir(home).env_clear().envs(&*test.config.environment);
    let (status, log) = child::run(&mut command, None)?;
    let name = files::shorten(&path).display();
    ensure!(status.is_success(), "{name} failed with {status}:\n{}", account::excerpt(log.as_bytes()));
    Ok(format!("ran {name}\n"))
}

/// The folder above the test from which `script` is named, and the script. Other projects name LLVM's as it does itself.
fn find<'a>(script: &Path, source: &'a Path) -> Option<(&'a Path, PathBuf)> {
    if !script.is_relative() {
        return None;
    }
    for folder in source.ancestors().skip(1) {
        for path in [folder.join(script), folder.join("llvm").join(script)] {
            if path.is_file() {
                return Some((folder, path));
            }
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}
