//! The `lit` command, which also serves the built-in tools.

fn main() -> std::process::ExitCode {
    flint_runner::main()
}
