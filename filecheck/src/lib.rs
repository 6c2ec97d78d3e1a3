//! LLVM's FileCheck and GNU's grep as functions, on one POSIX regex engine.
//!
//! A Rust test checks a string against a check file:
//!
//! ```
//! let checks = "CHECK: [[SUM:%[a-z]+]] = add
//!               CHECK-NEXT: ret i32 [[SUM]]";
//! flint_filecheck::check(checks, "%y = add i32 %x, 1\nret i32 %y\n").unwrap();
//!
//! let failure = flint_filecheck::check(checks, "%y = add i32 %x, 1\nret i32 %x\n").unwrap_err();
//! assert!(failure.report().contains("CHECK-NEXT: expected string not found in input"));
//! ```
//!
//! [`check_with`] takes the [`Options`] that FileCheck has as flags. [`run_filecheck`] and [`run_grep`] are the whole
//! commands, for a caller that brings their arguments and streams.

mod check;
mod grep;
mod invocation;
mod regex;

pub use check::{
    DumpFilter, DumpInput, Failure, FlagHelp, Options, Verbosity, check, check_with, filecheck_flags, run_filecheck,
};
pub use grep::{GrepSyntax, UnsupportedFlag, run_grep};
pub use invocation::Invocation;
