//! The terms on which a tool is started warm, which are the same on systems that cannot do it.

/// Who answers for a tool being safe to start once and fork.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vouched {
    /// The user listed it, so what it does before `main` is their affair.
    ByUser,
    /// It must be seen to be safe, and to gain.
    ByNoOne,
}

/// Why a command needs a normal start. Nothing has run.
#[derive(Clone, Debug)]
pub enum Cold {
    /// It is of no use this time.
    NoGain,
    /// The program cannot be started warm, for this reason.
    Unfit(String),
}
