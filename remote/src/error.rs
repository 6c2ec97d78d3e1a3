//! What can go wrong.

use std::fmt;

/// Why a call gave no result. No text in it holds the value of a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The options are wrong.
    Invalid(String),
    /// The server cannot be reached or will not serve us, so other calls would fail too.
    Unusable(String),
    /// The server has lost something that it had.
    Evicted(String),
    /// This call failed, and others may succeed.
    Failed(String),
    /// The caller gave up.
    Stopped,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Invalid(text) | Error::Unusable(text) | Error::Evicted(text) | Error::Failed(text) => {
                f.write_str(text)
            }
            Error::Stopped => f.write_str("it was stopped"),
        }
    }
}

impl std::error::Error for Error {}
