//! The `FileCheck` command.

fn main() -> std::process::ExitCode {
    flint_runner::filecheck_main()
}
