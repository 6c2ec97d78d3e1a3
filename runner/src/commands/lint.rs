//! `lit lint`: prints the findings of [`crate::worker::lint`] for each test.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::model::test::Test;
use crate::report::messages;
use crate::settings::{Messages, Setup};
use crate::suite::discover::discover;
use crate::sys::console::print;
use crate::sys::scratch::Scratch;
use crate::sys::{files, text};
use crate::worker::execute::read_test;
use crate::worker::lint::{self, Finding, Fix};
use crate::worker::script::{Script, ScriptError};

/// One line of the output.
#[derive(Serialize)]
struct Remark {
    file: String,
    /// Counted from 1. 0 is the file as a whole.
    line: u32,
    column: usize,
    severity: Severity,
    message: String,
    /// The text at the position, and what it should be.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Fix>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
    /// `--fix` has dealt with it.
    Fixed,
}

impl Remark {
    fn error(test: &Test, line: u32, message: String) -> Remark {
        let file = files::shorten(&test.source).to_string_lossy().into();
        Remark { file, line, column: 1, severity: Severity::Error, message, fix: None }
    }

    fn of(test: &Test, finding: &Finding) -> Remark {
        let remark = Remark::error(test, finding.line, text::display(&finding.message).into());
        Remark { column: finding.column, severity: Severity::Warning, fix: finding.fix.clone(), ..remark }
    }

    fn print(&self, as_json: bool) -> Result<()> {
        if as_json {
            return messages::send("finding", self);
        }
        let Remark { file, line, column, message, .. } = self;
        let position = if *line == 0 { String::new() } else { format!(":{line}:{column}") };
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Fixed => "fixed",
        };
        print(&format!("{file}{position}: {severity}: {message}\n"))
    }
}

/// Runs the command. With `fix`, it first corrects what is certain, and reports what is left.
pub fn main(inputs: &[OsString], fix: bool, format: &Messages, setup: &Setup) -> Result<u8> {
    let as_json = format.claim_output();
    let mut tests = discover(inputs, setup, &Scratch::new()?)?.tests;
    tests.retain(|test| test.format.has_script());
    ensure!(!tests.is_empty(), "did not discover any tests for the given paths");
    let mut all_written = true;
    if fix {
        // One at a time, because two tests can share a file.
        for test in &tests {
            for remark in correct(test).unwrap_or_else(|error| vec![Remark::error(test, 0, format!("{error:#}"))]) {
                all_written &= remark.severity == Severity::Fixed;
                remark.print(as_json)?;
            }
        }
    }
    let findings: Vec<Remark> = tests.par_iter().flat_map_iter(findings).collect();
    for finding in &findings {
        finding.print(as_json)?;
    }
    if as_json {
        messages::send("ended", json!({ "tests": tests.len(), "findings": findings.len() }))?;
    }
    Ok(if all_written { u8::from(!findings.is_empty()) } else { 2 })
}

/// Makes a test's certain corrections, and returns a remark for each.
fn correct(test: &Test) -> Result<Vec<Remark>> {
    // A test that cannot be read or parsed is reported with the findings.
    let Ok(source) = read_test(&test.source) else { return Ok(Vec::new()) };
    let Ok(script) = Script::parse(&source, test.config.syntax) else { return Ok(Vec::new()) };
    let findings = lint::check(&source, &script, &test.config);
    let (corrected, cured) = lint::apply(&source, &findings);
    if cured.is_empty() {
        return Ok(Vec::new());
    }
    ensure!(!std::fs::metadata(&test.source)?.permissions().readonly(), "not fixed, because it is read-only");
    ensure!(std::fs::read(&test.source)? == source, "not fixed, because it changed meanwhile");
    files::write_with(&test.source, |out| out.write_all(&corrected))?;
    let mut remarks = Vec::new();
    for finding in cured {
        let Fix { old, new } = finding.fix.as_ref().expect("only a finding with a fix is cured");
        let message = format!("'{old}' is now '{new}'");
        remarks.push(Remark { severity: Severity::Fixed, message, ..Remark::of(test, finding) });
    }
    Ok(remarks)
}

fn findings(test: &Test) -> Vec<Remark> {
    let check = || {
        let source = read_test(&test.source)?;
        Ok(lint::check(&source, &Script::parse(&source, test.config.syntax)?, &test.config))
    };
    match check() {
        Ok(findings) => findings.iter().map(|finding| Remark::of(test, finding)).collect(),
        Err(ScriptError { line, message }) => vec![Remark::error(test, line.max(1), message)],
    }
}
