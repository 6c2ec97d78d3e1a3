//! The two settings that every test of the project obeys, and the outside tools that tests compare with.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// How many seeds or mutations a test tries: `usual`, or `FLINT_TEST_ROUNDS` for a longer search.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("FLINT_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().expect("FLINT_TEST_ROUNDS is a number"))
}

/// Says that a test is skipped for want of a tool, or fails it if `FLINT_REQUIRE_TOOLS` is set.
pub fn skip(missing: &str) {
    assert!(std::env::var_os("FLINT_REQUIRE_TOOLS").is_none(), "FLINT_REQUIRE_TOOLS is set, but this needs {missing}");
    eprintln!("skipped: this needs {missing}");
}

/// One of LLVM 22's programs. Without it, the test is [skipped](skip).
pub fn llvm_tool(name: &str) -> Option<PathBuf> {
    let found = std::env::var_os("LLVM_BIN").map(|folder| Path::new(&folder).join(name)).filter(|tool| tool.exists());
    if found.is_none() {
        skip(&format!("LLVM 22's {name} in the folder LLVM_BIN"));
    }
    found
}

/// What an outside program prints for this input. It must succeed.
pub fn through(program: &Path, args: &[&str], input: &[u8]) -> Vec<u8> {
    let mut child = Command::new(program).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A program that fails may stop reading, and its status says more than the broken pipe.
        scope.spawn(move || _ = stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{} {args:?} ended with {}", program.display(), output.status);
    output.stdout
}
