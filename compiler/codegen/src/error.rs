//! Why a module could not be compiled.

use std::fmt;

/// A construct or target that the back end does not support.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<str>);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<Box<str>>) -> Error {
        Error(message.into())
    }

    /// Names the global in which the problem lies.
    pub(crate) fn within(self, global: &str) -> Error {
        Error::new(format!("in '{global}': {self}"))
    }
}

/// The error for something that is valid IR but beyond this back end.
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(Error::new(format!("{what} is not supported")))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
