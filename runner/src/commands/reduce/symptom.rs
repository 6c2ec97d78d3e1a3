//! What it means for a candidate to fail in the same way.

use std::fmt;

use crate::model::cause::{self, Cause};
use crate::model::outcome::{Code, Outcome};

/// FileCheck's notes that point at the line of the input which is wrong.
const POINTERS: [&str; 3] = ["note: found here", "note: 'next' match was here", "note: possible intended match here"];

/// What a reduction keeps.
#[derive(PartialEq, Eq)]
pub struct Symptom {
    cause: Cause,
    /// The check that fails, and the line of the input that FileCheck points at. An empty input fails every check.
    mismatch: Option<(String, Option<String>)>,
}

impl Symptom {
    /// The symptom of an attempt, if one of its commands has failed.
    pub fn of(outcome: &Outcome) -> Option<Symptom> {
        let failure = outcome.failure.as_deref().filter(|_| matches!(outcome.code, Code::Fail | Code::Timeout))?;
        let is_check = failure.program.as_deref().is_some_and(|program| program.starts_with("FileCheck"));
        let mismatch =
            failure.message.as_deref().filter(|_| is_check).and_then(|error| mismatch(error, &outcome.transcript));
        Some(Symptom { cause: Cause::of(failure, || outcome.summary.as_str().into()), mismatch })
    }

    /// Whether there is no more to it than an exit status.
    pub fn is_vague(&self) -> bool {
        self.cause.is_vague()
    }
}

/// The lines that FileCheck quotes under its first `error`, and under the note that points into the input.
fn mismatch(error: &str, transcript: &str) -> Option<(String, Option<String>)> {
    let lines = transcript.lines().filter_map(|line| line.strip_prefix("# | "));
    let mut lines = lines.skip_while(|line| !line.starts_with(error)).skip(1);
    let check = lines.next().filter(|_| !error.starts_with("FileCheck"))?;
    let mut notes = lines.take_while(|line| !line.contains(": error: ") && !line.starts_with("Input file: "));
    let quoted = notes.find(|line| POINTERS.iter().any(|pointer| line.ends_with(pointer))).and_then(|_| notes.next());
    // Values are renumbered and renamed as others go, but constants are the point of many a check.
    Some((check.trim().into(), quoted.map(|line| cause::without_names(line.trim()))))
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        if let Some((check, input)) = &self.mismatch {
            write!(f, "\n  check: {check}")?;
            if let Some(input) = input {
                write!(f, "\n  input: {input}")?;
            }
        }
        Ok(())
    }
}
