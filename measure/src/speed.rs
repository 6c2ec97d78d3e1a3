//! The time of the runner, of the whole stack and of FileCheck.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::lab::{Lab, Side, feed, race};
use crate::suite::{FOLDERS, Runner, Suite, WARM, passes};
use crate::table;

const SMALL_TESTS: usize = 2000;
/// About how many of LLVM's tests are timed.
const TIMED_TESTS: usize = 600;
const LARGEST_CHECK_FILES: usize = 40;

pub fn run(lab: &Lab) -> Result<()> {
    table::heading("Suites, against Python lit on LLVM's tools", &table::TIME_COLUMNS);
    let small = small_tests(lab)?;
    against_python(&small, &small.tests, "small tests that start no compiler", Runner::OnLlvm(&[]))?;

    let suite = Suite::copy(lab, "llvm", &FOLDERS, ".ll")?;
    let sample = suite.sample(suite.tests.len().div_ceil(TIMED_TESTS).max(1));
    let theirs = suite.run(Runner::Python, &sample)?;
    let sample: Vec<String> = sample.into_iter().filter(|test| passes(&theirs, test)).collect();
    let cache = lab.folder("cache")?.display().to_string();
    for (what, runner) in [
        ("tests on LLVM's tools", Runner::OnLlvm(&[])),
        ("tests on LLVM's tools, with warm start", Runner::OnLlvm(WARM)),
        ("tests on LLVM's tools, unchanged and cached", Runner::OnLlvm(&["--cache-dir", &cache])),
        ("tests on Flint's compiler", Runner::Builtin(&[])),
    ] {
        against_python(&suite, &sample, what, runner)?;
    }

    table::heading("Single commands", &table::TIME_COLUMNS);
    let start = |side| feed(Command::new(lab.tool(side, "opt")).arg("-S"), b"").map(drop);
    table::times("`opt -S` on an empty file", race(9, start)?);
    filecheck(lab, &suite)
}

/// Times those of the tests that pass on this runner too. Finding them also fills any cache.
fn against_python(suite: &Suite<'_>, tests: &[String], what: &str, runner: Runner<'_>) -> Result<()> {
    let ours = suite.run(runner, tests)?;
    let passing: Vec<String> = tests.iter().filter(|test| passes(&ours, test)).cloned().collect();
    ensure!(!passing.is_empty(), "none of the {what} pass on both sides");
    let times = race(2, |side| {
        let report = suite.run(if let Side::Flint = side { runner } else { Runner::Python }, &passing)?;
        ensure!(passing.iter().all(|test| passes(&report, test)), "one of the {what} failed while it was timed");
        Ok(())
    })?;
    table::times(&format!("{} {what} (of {} that pass on LLVM's)", passing.len(), tests.len()), times);
    Ok(())
}

fn small_tests(lab: &Lab) -> Result<Suite<'_>> {
    let mut suite = Suite::empty(lab, "small", ".txt")?;
    for number in (0..SMALL_TESTS).step_by(lab.every) {
        let text = format!(
            "RUN: grep '^item' %s | FileCheck %s\nRUN: cat %s | grep '^item' | count 2\nRUN: not grep '^absent' %s\n\
             CHECK: item [[#N:]] opens\nCHECK-NEXT: item [[#N+1]] closes\nitem {number} opens\nitem {} closes\n",
            number + 1
        );
        let name = format!("{number}.txt");
        std::fs::write(suite.root.join(&name), text)?;
        suite.tests.push(name);
    }
    Ok(suite)
}

fn filecheck(lab: &Lab, suite: &Suite<'_>) -> Result<()> {
    let mut largest = suite.tests.clone();
    largest.sort_by_cached_key(|test| std::cmp::Reverse(suite.read(test).len()));
    largest.truncate(LARGEST_CHECK_FILES);
    let mut calls = suite.filecheck_calls(&largest)?;
    calls.retain(|call| lab.call(Side::Llvm, "FileCheck", &call.arguments, &call.input).status.success());
    let times = race(3, |side| {
        for call in &calls {
            let output = feed(Command::new(lab.tool(side, "FileCheck")).args(&call.arguments), &call.input)?;
            ensure!(output.status.success(), "FileCheck rejects what LLVM's accepts: {:?}", call.arguments);
        }
        Ok(())
    })?;
    table::times(&format!("{} calls of `FileCheck` from the {} largest tests", calls.len(), largest.len()), times);
    Ok(())
}
