//! Runs both commands on a checkout of two tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const TEST: &str = "\
; RUN: opt -S -passes=instcombine %s | FileCheck %s
; CHECK: add i32 %x, 3
define i32 @twice(i32 %x) {
  %y = add i32 %x, 1
  %z = add i32 %y, 2
  ret i32 %z
}
define i32 @main() {
  ret i32 0
}
";

/// What the command prints, unless a tool that it needs is missing.
fn measure(arguments: &[&str]) -> Option<String> {
    let program = Path::new(env!("CARGO_BIN_EXE_flint-measure"));
    let llvm = PathBuf::from(std::env::var_os("LLVM_BIN").unwrap_or_default());
    let has_python_lit =
        Command::new("python3").args(["-c", "import lit"]).output().is_ok_and(|it| it.status.success());
    // `cargo test --workspace` builds `lit` beside this program.
    if !llvm.join("FileCheck").exists() || !has_python_lit || !program.with_file_name("lit").exists() {
        assert!(std::env::var_os("FLINT_REQUIRE_TOOLS").is_none(), "LLVM_BIN, Python's lit or our own is missing");
        eprintln!("skipped: this needs LLVM_BIN, Python's lit and a build of our own");
        return None;
    }
    let checkout = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = checkout.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    };
    write("llvm/test/Transforms/InstCombine/right.ll", TEST);
    write("llvm/test/Transforms/InstCombine/wrong.ll", &TEST.replace("%x, 3", "%x, 4"));
    write("python-lit", "#!/usr/bin/env python3\nfrom lit.main import main\nif __name__ == '__main__': main()\n");
    let mut command = Command::new(program);
    command.current_dir(checkout.path()).args(arguments).args([".", "--python-lit", "python-lit", "--lit"]);
    let output = command.arg(program.with_file_name("lit")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn conformance_counts_each_test() {
    let Some(tables) = measure(&["conformance"]) else { return };
    for row in [
        "| Python lit's verdict, on LLVM's tools | 2 of 2 (100.0%) |",
        "| `Transforms` | 1 of 1 (100.0%) |",
        "| `instcombine` | 2 of 2 (100.0%) | 2 of 2 (100.0%) |",
        "| Functions with a planted fault that it finds | 2 of 2 (100.0%) |",
    ] {
        assert!(tables.contains(row), "{row} is not in\n{tables}");
    }
}

#[test]
fn speed_times_only_what_passes() {
    let arguments = ["speed", "--every", "1000", "--program", "llvm/test/Transforms/InstCombine/right.ll"];
    let Some(tables) = measure(&arguments) else { return };
    for row in ["| 2 small tests", "| 1 tests on Flint's compiler (of 1 ", "| `llc -O0` |", "| Running what"] {
        assert!(tables.contains(row), "{row} is not in\n{tables}");
    }
}
