//! Runs the project's own lit suite, `suites/`, with a test for each file.

use std::path::Path;
use std::process::ExitCode;

use flint_runner::Harness;

fn main() -> ExitCode {
    let harness = Harness::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../suites"));
    // CI installs the tools that run generated code, so a test that is skipped there is a fault in CI.
    let required: &[&str] = if std::env::var_os("FLINT_REQUIRE_TOOLS").is_some() {
        &["cc", "cxx", "qemu-aarch64", "qemu-arm", "qemu-i386", "arm-cxx", "git", "python", "python-lit", "z3"]
    } else {
        &[]
    };
    harness.require_features(required.iter().copied()).run()
}
