//! A build without the default features runs suites, and says so when one needs what it lacks.
#![cfg(not(feature = "compiler"))]

use std::fs;
use std::process::Command;

/// Whether `lit` succeeds on a suite of one test, and what it prints.
fn lit(test: &str, flags: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("lit.toml"), "name = 's'\ncompiler = 'builtin'\nexec-root = 'out'").unwrap();
    fs::write(folder.path().join("one.test"), test).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_lit")).args(flags).arg(folder.path().join("one.test")).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[test]
fn runs_filecheck() {
    assert!(lit("RUN: echo hello | FileCheck %s\nCHECK: hello", &[]).0);
    assert!(!lit("RUN: echo hello | FileCheck %s\nCHECK: goodbye", &[]).0);
}

#[test]
fn names_the_missing_feature() {
    for (test, flags) in [("RUN: not opt %s", &[][..]), ("RUN: true", &["--verify"]), ("RUN: false", &["reduce"])] {
        let (has_succeeded, said) = lit(test, flags);
        assert!(!has_succeeded && said.contains("without the feature 'compiler'"), "{test} {flags:?}: {said}");
    }
}
