//! `lit lint`: prints the findings of [`crate::worker::lint`] for each test.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::model::test::Test;
use crate::settings::Setup;
use crate::suite::discover::discover;
use crate::sys::console::print;
use crate::sys::files;
use crate::sys::scratch::Scratch;
use crate::worker::execute::read_test;
use crate::worker::lint;
use crate::worker::script::{Script, ScriptError};

/// Runs the command. With `fix`, it first corrects what is certain, and reports what is left.
pub fn main(inputs: &[OsString], fix: bool, setup: &Setup) -> Result<u8> {
    let mut tests = discover(inputs, setup, &Scratch::new()?)?.tests;
    tests.retain(|test| test.format.has_script());
    ensure!(!tests.is_empty(), "did not discover any tests for the given paths");
    let mut all_written = true;
    if fix {
        // One at a time, because two tests can share a file.
        for test in &tests {
            match correct(test) {
                Ok(report) => print(&report)?,
                Err(error) => {
                    all_written = false;
                    print(&format!("{}: error: {error:#}\n", files::shorten(&test.source).display()))?;
                }
            }
        }
    }
    let findings: Vec<String> = tests.par_iter().flat_map_iter(findings).collect();
    print(&findings.iter().flat_map(|finding| [finding, "\n"]).collect::<String>())?;
    Ok(if all_written { u8::from(!findings.is_empty()) } else { 2 })
}

/// Makes a test's certain corrections, and returns a line for each.
fn correct(test: &Test) -> Result<String> {
    // A test that cannot be read or parsed is reported with the findings.
    let Ok(source) = read_test(&test.source) else { return Ok(String::new()) };
    let Ok(script) = Script::parse(&source, test.config.syntax) else { return Ok(String::new()) };
    let findings = lint::check(&source, &script, &test.config);
    let (corrected, cured) = lint::apply(&source, &findings);
    if cured.is_empty() {
        return Ok(String::new());
    }
    ensure!(!std::fs::metadata(&test.source)?.permissions().readonly(), "not fixed, because it is read-only");
    ensure!(std::fs::read(&test.source)? == source, "not fixed, because it changed meanwhile");
    files::write_with(&test.source, |out| out.write_all(&corrected))?;
    let (path, mut report) = (files::shorten(&test.source), String::new());
    for finding in cured {
        let lint::Fix { old, new } = finding.fix.as_ref().expect("only a finding with a fix is cured");
        report += &format!("{}:{}:{}: fixed: '{old}' is now '{new}'\n", path.display(), finding.line, finding.column);
    }
    Ok(report)
}

fn findings(test: &Test) -> Vec<String> {
    let check = || {
        let source = read_test(&test.source)?;
        Ok(lint::check(&source, &Script::parse(&source, test.config.syntax)?, &test.config))
    };
    match check() {
        Ok(findings) => findings.iter().map(|finding| finding.in_file(&test.source)).collect(),
        Err(ScriptError { line, message }) => {
            vec![format!("{}:{}:1: error: {message}", files::shorten(&test.source).display(), line.max(1))]
        }
    }
}
