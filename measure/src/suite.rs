//! A copy of some tests, with a config that both runners read alike. The checkout's own configs need a build tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::lab::Lab;

/// The folders of `llvm/test` whose tests need only the tools that Flint has.
pub const FOLDERS: [&str; 10] = [
    "Assembler",
    "Feature",
    "Verifier",
    "Linker",
    "Analysis",
    "Transforms",
    "CodeGen/Generic",
    "CodeGen/X86",
    "CodeGen/AArch64",
    "CodeGen/ARM",
];
const FEATURES: &str = r#"["x86-registered-target", "arm-registered-target", "aarch64-registered-target", "x86_64-linux", "default_triple"]"#;
const SUBSTITUTIONS: &str = r#"[["%llc_dwarf", "llc"], ["%lli", "lli"], ["%python", "python3"],
    ["%ProtectFileCheckOutput", "env -u FILECHECK_OPTS"]]"#;
const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// Each test's entry in the JSON report, by its path in the suite.
pub type Report = BTreeMap<String, Value>;

pub fn passes(report: &Report, test: &str) -> bool {
    report.get(test).is_some_and(|entry| entry["code"] == "PASS")
}

/// Who runs the tests, and on which tools.
#[derive(Clone, Copy)]
pub enum Runner<'a> {
    /// Python's lit, on LLVM's tools.
    Python,
    /// Flint with these flags, on LLVM's tools.
    OnLlvm(&'a [&'a str]),
    /// Flint with these flags, on its own compiler.
    Builtin(&'a [&'a str]),
}

/// The flags that start each of LLVM's tools once.
pub const WARM: &[&str] = &["--warm-start", "opt,llc,llvm-as,llvm-dis,llvm-link"];

pub struct Suite<'a> {
    lab: &'a Lab,
    pub root: PathBuf,
    /// The paths of the tests, in order.
    pub tests: Vec<String>,
}

impl<'a> Suite<'a> {
    pub fn empty(lab: &'a Lab, name: &str, suffix: &str) -> Result<Suite<'a>> {
        let (root, output) = (lab.folder(name)?, lab.folder(&format!("{name}-output"))?);
        let toml = format!(
            "name = 'llvm'\nsuffixes = ['{suffix}']\nexcludes = ['Inputs']\ntarget-triple = '{TRIPLE}'\ntimeout = 60\n\
             features = {FEATURES}\nsubstitutions = {SUBSTITUTIONS}\nexec-root = {output:?}\n"
        );
        let python = format!(
            "import lit.formats\nconfig.name = 'llvm'\nconfig.test_format = lit.formats.ShTest()\n\
             config.suffixes = ['{suffix}']\nconfig.excludes = ['Inputs']\nconfig.target_triple = '{TRIPLE}'\n\
             config.available_features.update({FEATURES} + ['target={TRIPLE}'])\n\
             config.substitutions += map(tuple, {SUBSTITUTIONS})\nconfig.test_exec_root = {output:?}\n"
        );
        fs::write(root.join("lit.toml"), toml)?;
        fs::write(root.join("lit.cfg.py"), python)?;
        Ok(Suite { lab, root, tests: Vec::new() })
    }

    /// Copies those of the folders that the checkout has.
    pub fn copy(lab: &'a Lab, name: &str, folders: &[&str], suffix: &str) -> Result<Suite<'a>> {
        let mut suite = Suite::empty(lab, name, suffix)?;
        for folder in folders.iter().map(|folder| lab.tests.join(folder)).filter(|folder| folder.is_dir()) {
            for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
                let entry = entry?;
                let relative = entry.path().strip_prefix(&lab.tests)?;
                if entry.file_type().is_dir() {
                    fs::create_dir_all(suite.root.join(relative))?;
                } else if !entry.file_name().as_encoded_bytes().starts_with(b"lit.") {
                    fs::write(suite.root.join(relative), fs::read(entry.path())?)?;
                    let name = relative.to_string_lossy();
                    if name.ends_with(suffix) && !name.contains("/Inputs/") {
                        suite.tests.push(name.into_owned());
                    }
                }
            }
        }
        suite.tests = suite.sample(lab.every);
        Ok(suite)
    }

    pub fn sample(&self, every: usize) -> Vec<String> {
        self.tests.iter().step_by(every).cloned().collect()
    }

    pub fn read(&self, test: &str) -> Vec<u8> {
        fs::read(self.root.join(test)).expect("the test was copied")
    }

    pub fn run(&self, runner: Runner<'_>, tests: &[String]) -> Result<Report> {
        self.run_with(runner, tests, None)
    }

    /// The same, with a folder of programs that are found before LLVM's.
    fn run_with(&self, runner: Runner<'_>, tests: &[String], first: Option<&Path>) -> Result<Report> {
        if tests.is_empty() {
            return Ok(Report::new());
        }
        let mut command = Command::new(if let Runner::Python = runner { &self.lab.python_lit } else { &self.lab.lit });
        let mut path: Vec<PathBuf> = first.into_iter().map(Path::to_owned).collect();
        match runner {
            Runner::Python => path.push(self.lab.llvm_bin.clone()),
            Runner::OnLlvm(flags) => {
                command.args(["--compiler", "path"]).args(flags);
                path.push(self.lab.llvm_bin.clone());
            }
            Runner::Builtin(flags) => _ = command.args(["--compiler", "builtin"]).args(flags),
        }
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        let folder = self.lab.folder("reports")?;
        let (report, list) = (folder.join("report.json"), folder.join("tests"));
        // There may be more tests than fit on a command line.
        fs::write(&list, tests.join("\n"))?;
        let _ = fs::remove_file(&report);
        command.current_dir(&self.root).env("PATH", std::env::join_paths(path)?).env("XDG_CACHE_HOME", &folder);
        let output = command.args(["-q", "-o"]).arg(&report).arg(format!("@{}", list.display())).output()?;
        ensure!(report.exists(), "{command:?} wrote no report: {}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&fs::read(report)?)?;
        let mut by_path = Report::new();
        for entry in report["tests"].as_array().context("a report has no tests")? {
            let name = entry["name"].as_str().and_then(|name| name.strip_prefix("llvm :: "));
            by_path.insert(name.context("a test has no name")?.to_owned(), entry.clone());
        }
        Ok(by_path)
    }

    /// What the tests give to `FileCheck` under LLVM's tools, where that is all on standard input.
    pub fn filecheck_calls(&self, tests: &[String]) -> Result<Vec<Call>> {
        let folder = tempfile::tempdir_in(self.lab.folder("calls")?)?;
        let recorder = folder.path().join("FileCheck");
        let script =
            r#"call=$(mktemp -d "${0%/*}/call-XXXXXX") && printf '%s\0' "$@" >"$call/words" && cat >"$call/input""#;
        fs::write(&recorder, format!("#!/bin/sh\n{script}\n"))?;
        fs::set_permissions(&recorder, fs::Permissions::from_mode(0o755))?;
        self.run_with(Runner::Python, tests, Some(folder.path()))?;
        let mut calls = Vec::new();
        for entry in fs::read_dir(folder.path())? {
            let path = entry?.path();
            let (Ok(words), Ok(input)) = (fs::read_to_string(path.join("words")), fs::read(path.join("input"))) else {
                continue;
            };
            if !input.is_empty() && !words.contains("input-file") {
                calls.push(Call { arguments: words.split_terminator('\0').map(OsString::from).collect(), input });
            }
        }
        calls.sort();
        Ok(calls)
    }
}

/// One run of `FileCheck`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub arguments: Vec<OsString>,
    pub input: Vec<u8>,
}
