//! FileCheck, grep and the POSIX regex engine that they share.

mod invocation;

pub use invocation::Invocation;

/// The pattern language that grep starts with: that of `grep`, `egrep` or `fgrep`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrepSyntax {
    /// POSIX basic regular expressions.
    Basic,
    /// POSIX extended regular expressions.
    Extended,
    /// Fixed strings.
    Fixed,
}

/// A flag that our grep lacks. No stream has been touched, so the system's grep can take over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsupportedFlag(pub String);

/// Runs FileCheck and returns its exit status.
pub fn run_filecheck(invocation: Invocation) -> u8 {
    let _ = writeln!(invocation.stderr, "FileCheck: not implemented");
    2
}

/// Runs grep and returns its exit status.
pub fn run_grep(_syntax: GrepSyntax, _invocation: Invocation) -> Result<u8, UnsupportedFlag> {
    Err(UnsupportedFlag(String::new()))
}
