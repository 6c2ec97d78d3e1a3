//! The credentials that we are given in a variable, which no config or test may inherit.
//!
//! Changing the environment is `unsafe`, because another thread might be reading it.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::sync::OnceLock;

/// The variable with the headers for a server.
pub const HEADERS_VARIABLE: &str = "LIT_REMOTE_HEADERS";

static HEADERS: OnceLock<OsString> = OnceLock::new();

/// Moves the credentials out of the environment. The process must still have only one thread.
pub fn take_from_environment() {
    if let Some(value) = std::env::var_os(HEADERS_VARIABLE) {
        HEADERS.get_or_init(|| value);
        // SAFETY: there is no other thread.
        unsafe { std::env::remove_var(HEADERS_VARIABLE) };
    }
}

/// What the variable held.
pub fn headers() -> Option<&'static OsStr> {
    HEADERS.get().map(OsString::as_os_str)
}
