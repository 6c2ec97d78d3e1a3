//! A fast runner for LLVM-style lit test suites.
//!
//! This crate is the `lit` and `FileCheck` commands. As a library, it runs a suite under `cargo test`: see [`Harness`].
//!
//! The modules are layers. From the top: `commands`, `cli`, the four siblings `suite`, `run`, `report` and `worker`, then
//! `settings` and `store`, `model` and `sys`. Each imports only from those under it.
#![cfg_attr(
    not(all(feature = "compiler", feature = "remote", target_os = "linux")),
    allow(dead_code, reason = "the lower layers also serve features and systems that are left out")
)]

mod cli;
mod commands;
#[doc(hidden)]
pub mod fuzz;
mod model;
mod report;
mod run;
mod settings;
mod store;
mod suite;
mod sys;
mod worker;

use std::process::ExitCode;

pub use commands::Harness;
#[doc(hidden)]
pub use sys::Allocator;

/// The `main` of `lit`: runs the command line, or the built-in tool that the program is named after.
pub fn main() -> ExitCode {
    commands::serve_by_name(false).unwrap_or(2).into()
}

/// The same, for a program that has nothing to do afterwards.
#[doc(hidden)]
pub fn run_and_exit() -> ! {
    let code = commands::serve_by_name(false).unwrap_or(2);
    let _ = std::io::Write::flush(&mut std::io::stdout());
    sys::exit_at_once(code)
}

/// The `main` of `FileCheck`.
pub fn filecheck_main() -> ExitCode {
    worker::tools::alone::run_filecheck(&std::env::args_os().skip(1).collect::<Vec<_>>()).into()
}
