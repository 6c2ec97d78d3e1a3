//! Tables of what the tools print for small inputs, with the lines joined by ` / `.

use flint_compiler::Tool;

use crate::run;
use crate::table::{Row, check_equal};

fn flags(row: &Row) -> Vec<&'static str> {
    row.instruction.split_whitespace().collect()
}

/// The lines of a module that pass `wanted`, without comments, or else the first error without its place.
fn condensed(outcome: Result<Vec<u8>, String>, wanted: fn(&str) -> bool) -> String {
    let text = match outcome {
        Ok(text) => String::from_utf8(text).unwrap(),
        Err(errors) => {
            let first = errors.lines().next().unwrap();
            return format!("error: {}", first.split_once("error: ").map_or(first, |parts| parts.1));
        }
    };
    let lines = text.lines().filter(|line| wanted(line)).map(|line| line.split("; ").next().unwrap().trim());
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && !line.starts_with("source_filename")).collect();
    if lines.is_empty() { "nothing".into() } else { lines.join(" / ") }
}

/// Leaves out what follows from the name of an intrinsic.
fn is_own(line: &str) -> bool {
    let is_implied = line.starts_with("declare") && line.contains("@llvm.") || line.contains("nocallback");
    !is_implied
}

#[test]
fn text_that_is_wrong_gets_its_error() {
    check_equal(include_str!("tables/errors.txt"), |row| {
        let outcome = run(Tool::LlvmDis, &flags(row), row.module.as_bytes());
        assert!(outcome.as_ref().err().is_none_or(|error| error.contains("<stdin>:1:")), "{outcome:?}");
        condensed(outcome, is_own).replacen("error: ", "", 1)
    });
}

#[test]
fn each_spelling_is_read_as_today_s_and_survives_bitcode() {
    check_equal(include_str!("tables/spellings.txt"), |row| {
        let bitcode = run(Tool::LlvmAs, &flags(row), row.module.as_bytes());
        condensed(bitcode.and_then(|bitcode| run(Tool::LlvmDis, &[], &bitcode)), is_own)
    });
}

#[test]
fn modules_are_linked() {
    check_equal(include_str!("tables/linking.txt"), |row| {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = row.module.split_once(" + ").unwrap();
        let path = folder.path().join("first");
        std::fs::write(&path, first).unwrap();
        let args = [&["-S", path.to_str().unwrap()], &flags(row)[..], &["-"]].concat();
        condensed(run(Tool::LlvmLink, &args, second.as_bytes()), is_own)
    });
}

#[test]
fn code_is_rewritten() {
    check_equal(include_str!("tables/rewrites.txt"), |row| {
        let passes = if row.instruction.is_empty() { "instcombine" } else { row.instruction };
        let output = run(Tool::Opt, &["-S", "-passes", passes], row.module.as_bytes());
        condensed(output, |line| line.starts_with("  "))
    });
}

#[test]
fn the_interpreter_names_each_fault() {
    check_equal(include_str!("tables/faults.txt"), |row| {
        condensed(run(Tool::Lli, &flags(row), row.module.as_bytes()), is_own).replacen("error: ", "", 1)
    });
}
