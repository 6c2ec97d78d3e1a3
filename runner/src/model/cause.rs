//! What failures have in common once the test, the paths and the numbers are left out.
//!
//! Reports group failures by their cause, and a reduction keeps it.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::failure::{self, Failure, FailureKind};
use crate::sys::Status;

/// Equal for tests that fail in the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: FailureKind,
    program: Option<String>,
    /// How the program ended, if nothing else tells more.
    status: Option<String>,
    site: Option<String>,
    message: Option<String>,
}

impl Cause {
    /// The cause of a failure. One that names no program is known only by `summary`, its short account.
    pub fn of<'a>(failure: &Failure, summary: impl FnOnce() -> Cow<'a, str>) -> Cause {
        let program = failure.program.as_deref().map(file_name);
        let mut cause = Cause { kind: failure.kind, program, status: None, site: None, message: None };
        if failure.site.is_some() {
            // One assertion is one bug, whichever tool reaches it and whatever values it prints.
            return Cause { program: None, site: failure.site.clone(), ..cause };
        }
        if matches!(failure.kind, FailureKind::Timeout | FailureKind::Xpass) {
            return cause;
        }
        let message = match &failure.message {
            None if failure.status.is_none() => headline_of_account(&summary()),
            message => message.clone(),
        };
        if let Some(general) = message.map(|message| generalize(&message)) {
            let speaker = format!("{}: ", cause.program.as_deref().unwrap_or_default());
            cause.message =
                Some(general.strip_prefix(&speaker).unwrap_or(&general).to_owned()).filter(|text| !text.is_empty());
        }
        if cause.message.is_none() || failure.kind == FailureKind::Crash {
            cause.status = failure.status.map(|status| match status {
                Status::SUCCESS => "succeeded, but was expected to fail".into(),
                _ if status.is_crash() => format!("crashed with {status}"),
                _ => format!("failed with {status}"),
            });
        }
        cause
    }

    /// Whether the cause is no more than an exit status.
    pub fn is_vague(&self) -> bool {
        self.kind == FailureKind::Wrong && self.message.is_none()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(site) = &self.site {
            return write!(f, "{} at {site}", if self.kind == FailureKind::Crash { "crash" } else { "failure" });
        }
        let subject = self.program.as_deref().unwrap_or("the test");
        match (self.kind, &self.status, &self.message) {
            (FailureKind::Timeout, ..) => write!(f, "{subject} timed out"),
            (FailureKind::Xpass, ..) => write!(f, "the test passed, but is expected to fail"),
            (_, Some(status), Some(message)) => write!(f, "{subject} {status}: {message}"),
            (_, Some(status), None) => write!(f, "{subject} {status}"),
            (_, None, Some(message)) if self.program.is_some() => write!(f, "{subject}: {message}"),
            (_, None, Some(message)) => write!(f, "{message}"),
            (_, None, None) => write!(f, "{subject} failed"),
        }
    }
}

fn file_name(program: &str) -> String {
    Path::new(program).file_name().map_or(program.into(), |name| name.to_string_lossy().into())
}

/// The line of a short account that says most, which is not the RUN line that it starts with.
fn headline_of_account(summary: &str) -> Option<String> {
    let lines = summary.lines().filter(|line| !line.contains(": RUN: ") && !line.starts_with("failed "));
    failure::headline(Vec::from_iter(lines.map(|line| line.strip_prefix("| ").unwrap_or(line))).join("\n").as_bytes())
}

/// A message without what differs from one test to the next.
fn generalize(message: &str) -> String {
    const RULES: [(&str, &str); 6] = [
        // Who speaks and where: `opt: a.ll:3:1: error: `.
        (r"^(?:\S+: )*?(?:fatal )?error: ", ""),
        (r"^.*?\S:\d+(?::\d+)?: (?:error: )?|^(?:\S*/\S*: )+", ""),
        // FileCheck names the directive, whose prefix is the test's own.
        (
            r"^\S+?(-(?:NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT))?: ((?:expected|excluded) string|is (?:not )?on the )",
            "CHECK$1: $2",
        ),
        // So is the name of the function.
        (r"^in '[^']*': |\b(function) '[^']*'", "$1"),
        (r#"[^\s'"`(=]*/[^\s'"`,:)]+|<stdin>"#, "PATH"),
        (r"(^|[^\w.-])-?\d(?:[\w.]*\w)?", "${1}N"),
    ];
    static COMPILED: LazyLock<[Regex; RULES.len()]> =
        LazyLock::new(|| RULES.map(|(pattern, _)| Regex::new(pattern).expect("a fixed, valid pattern")));
    let mut message = without_names(message.trim());
    for (regex, (_, replacement)) in COMPILED.iter().zip(RULES) {
        message = regex.replace_all(&message, replacement).into_owned();
    }
    message
}

/// `text` without the names of IR values. That of an intrinsic stays, since it tells one cause from another.
pub fn without_names(text: &str) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([%@!])(?:[\w.$-]*\w|"[^"]*")"#).expect("a fixed, valid pattern"));
    NAME.replace_all(&text.replace("@llvm.", "llvm.").replace("%llvm.", "llvm."), "${1}_").into_owned()
}

#[cfg(test)]
mod tests {
    use super::generalize;

    #[test]
    fn a_message_loses_its_place_its_paths_its_names_and_its_numbers() {
        for (message, general) in [
            ("opt: /a/b.ll:3:14: error: use of undefined value '%x.1'", "use of undefined value '%_'"),
            (
                "/my tests/b.ll:3:1: error: X64-NEXT: expected string not found in input",
                "CHECK-NEXT: expected string not found in input",
            ),
            ("llc: error: in 'f': no stack in function 'g'", "no stack in function"),
            ("a.t:3: 'tool': command not found", "'tool': command not found"),
            ("llc: error: cannot open '/tmp/x/y.s': at 0x7f00, -12 of 1.5", "cannot open 'PATH': at N, N of N"),
            (
                "llc: error: in @main: no i128 on x86-64 for @llvm.sadd.sat",
                "in @_: no i128 on x86-64 for llvm.sadd.sat",
            ),
            ("LLVM ERROR: Cannot select: t12", "LLVM ERROR: Cannot select: t12"),
        ] {
            assert_eq!(generalize(message), general);
        }
    }
}
