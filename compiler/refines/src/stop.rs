//! The ways in which a run ends early.

use std::fmt;

use crate::compare::Difference;

/// Why evaluation does not go on to the next instruction.
pub(crate) enum Stop {
    /// Undefined behaviour, and which.
    Undefined(&'static str),
    /// An exception is on its way up.
    Unwinding,
    /// A callee did not come back.
    Halted,
    /// A loop that has no way out.
    Endless,
    OutOfBudget,
    /// A construct that has no model, by name.
    Unmodelled(Box<str>),
    /// The target has done all that the source is known to do.
    CaughtUp,
    /// The target did something that the source did not.
    Differs(Box<Difference>),
}

pub(crate) type Step<T> = Result<T, Stop>;

pub(crate) fn unmodelled<T>(what: impl Into<Box<str>>) -> Step<T> {
    Err(Stop::Unmodelled(what.into()))
}

/// A reason not to believe a difference between two runs: one of them met something that is modelled only in part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// The LangRef does not say how close the result must be.
    Approximate,
    /// One value was picked for something that depends on `undef`, although each use might see another.
    PinnedUndef,
    /// A call whose meaning the compiler knows and this crate does not.
    KnownCallee(Box<str>),
    /// Anything else, in words that "is not modelled" can follow.
    Other(&'static str),
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Doubt::Approximate => write!(out, "floating-point results differ where they need not be exact"),
            Doubt::PinnedUndef => write!(out, "an address or an index depends on undef"),
            Doubt::KnownCallee(name) => write!(out, "the meaning of @{name} is not modelled"),
            Doubt::Other(what) => write!(out, "{what} is not modelled"),
        }
    }
}
