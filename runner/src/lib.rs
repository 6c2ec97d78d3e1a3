//! A fast runner for LLVM-style lit test suites.
//!
//! This crate is the `lit` and `FileCheck` commands. As a library, it runs a suite under `cargo test`: see [`Harness`].
//!
//! There is one way through it: `config` → `discover` → `select` → `schedule` → `pool` → `execute` → `report`.
//! Inside a worker, `execute` has `script` read the directives and `shell` run them, on the built-in `tools`.

mod cli;
mod commands;
#[doc(hidden)]
pub mod fuzz;
mod model;
mod report;
mod run;
mod settings;
mod suite;
mod sys;
mod worker;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

pub use commands::Harness;
#[doc(hidden)]
pub use sys::Allocator;

use run::pool;
use worker::tools::{self, Tool};

/// The `main` of `lit`: runs the command line, or the built-in tool that the program is named after.
pub fn main() -> ExitCode {
    serve_by_name(false).unwrap_or(2).into()
}

/// The `main` of `FileCheck`.
pub fn filecheck_main() -> ExitCode {
    tools::alone::run_filecheck(&std::env::args_os().skip(1).collect::<Vec<_>>()).into()
}

/// Does what the program's name asks for, and returns the exit code. Any name means `lit`, except in a test program.
fn serve_by_name(is_test_program: bool) -> Option<u8> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if is_test_program && name != "lit" && name != pool::WORKER_NAME && Tool::from_name(name).is_none() {
        return None;
    }
    sys::report_oversized_writes();
    // Tools come first: they are started once per command, so no other start-up work may delay them.
    if let Some(tool) = Tool::from_name(name) {
        return Some(tools::alone::run(tool, arguments));
    }
    if let [first, tool, rest @ ..] = arguments
        && first == "tool"
        && let Some(tool) = tool.to_str().and_then(Tool::from_name)
    {
        return Some(tools::alone::run(tool, rest));
    }
    let outcome = if name == pool::WORKER_NAME { worker::serve::serve() } else { commands::main(arguments) };
    let code = outcome.inspect_err(report::complain).unwrap_or(2);
    Some(sys::interrupt().unwrap_or(code))
}
