//! Stands in for the filter on systems without one.

use super::Observer;

/// No process has this name here.
pub const CARETAKER_NAME: &str = "lit-caretaker";

/// Declines to watch the thread.
pub fn attach(_: Observer) -> Result<(), String> {
    Err("that needs Linux".into())
}

/// Never has anything to do.
pub fn take_care() -> u8 {
    0
}

/// Does `work`.
pub fn unobserved<T>(work: impl FnOnce() -> T) -> T {
    work()
}
