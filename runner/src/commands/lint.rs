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

/// Runs the command.
pub fn main(inputs: &[OsString], setup: &Setup) -> Result<u8> {
    let mut tests = discover(inputs, setup, &Scratch::new()?)?.tests;
    tests.retain(|test| test.format.has_script());
    ensure!(!tests.is_empty(), "did not discover any tests for the given paths");
    let findings: Vec<String> = tests.par_iter().flat_map_iter(findings).collect();
    print(&findings.iter().flat_map(|finding| [finding, "\n"]).collect::<String>())?;
    Ok(u8::from(!findings.is_empty()))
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
