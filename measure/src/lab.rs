//! The two sets of tools, and how to run and time them.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::Sources;

/// The tools that both sides have.
const TOOLS: [&str; 7] = ["opt", "llc", "llvm-as", "llvm-dis", "llvm-reduce", "refines", "FileCheck"];
/// How many seconds one command of a comparison may take.
const PATIENCE: &str = "60";

#[derive(Clone, Copy)]
pub enum Side {
    Flint,
    Llvm,
}

pub struct Lab {
    pub lit: PathBuf,
    pub python_lit: PathBuf,
    pub llvm_bin: PathBuf,
    /// The `llvm/test` of the checkout.
    pub tests: PathBuf,
    pub every: usize,
    scratch: tempfile::TempDir,
}

impl Lab {
    pub fn new(sources: Sources) -> Result<Lab> {
        let existing = |path: PathBuf| path.canonicalize().with_context(|| path.display().to_string());
        let python_lit = sources.python_lit.unwrap_or(sources.checkout.join("llvm/utils/lit/lit.py"));
        existing(sources.llvm_bin.join("opt"))?;
        let lab = Lab {
            tests: existing(sources.checkout.join("llvm/test"))?,
            python_lit: existing(python_lit)?,
            llvm_bin: existing(sources.llvm_bin)?,
            lit: existing(sources.lit.map_or_else(build_release, Ok)?)?,
            every: sources.every.get(),
            scratch: tempfile::tempdir()?,
        };
        // `lit` is each of its tools when it is started under that name.
        let (links, alone) = (lab.folder("flint")?, lab.lit.with_file_name("FileCheck"));
        for tool in TOOLS {
            let program = if tool == "FileCheck" && alone.exists() { &alone } else { &lab.lit };
            std::os::unix::fs::symlink(program, links.join(tool))?;
        }
        Ok(lab)
    }

    /// A folder of this name in the scratch space.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        std::fs::create_dir_all(&path)?;
        Ok(path)
    }

    pub fn tool(&self, side: Side, name: &str) -> PathBuf {
        match side {
            Side::Flint => self.scratch.path().join("flint").join(name),
            Side::Llvm => self.llvm_bin.join(name),
        }
    }

    /// Runs a tool on some input, within a time limit.
    pub fn call(&self, side: Side, tool: &str, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Output {
        let mut command = Command::new("timeout");
        command.arg(PATIENCE).arg(self.tool(side, tool)).args(arguments).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        feed(&mut command, input).expect("`timeout` is installed, and the scratch space has room")
    }

    /// What a tool prints, if it succeeds.
    pub fn filter(&self, side: Side, tool: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
        let output = self.call(side, tool, arguments, input);
        if output.status.success() { Some(output.stdout) } else { None }
    }
}

pub fn feed(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    command.stdin(file).output().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// What a command prints. Its failure is an error.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = feed(command, b"")?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn build_release() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&root).args(["build", "--release", "--package", "flint-runner", "--target-dir", "target"]);
    ensure!(cargo.status()?.success(), "cannot build lit");
    Ok(root.join("target/release/lit"))
}

/// The best wall time of each side, in seconds. They take turns, so that a slow spell of the machine hits both.
pub fn race(rounds: usize, mut work: impl FnMut(Side) -> Result<()>) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..rounds {
        for (time, side) in best.iter_mut().zip([Side::Flint, Side::Llvm]) {
            let start = Instant::now();
            work(side)?;
            *time = time.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(best)
}
