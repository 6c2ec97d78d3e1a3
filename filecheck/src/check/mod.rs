//! FileCheck: **text → directives and patterns → search → diagnostics → input dump**.
//!
//! Everything parsed borrows from one [`ScriptText`], so a slice of it doubles as a source location.

mod command;
mod cursor;
mod diff;
mod directive;
mod dump;
mod expression;
mod flags;
mod format;
mod fuzzy;
mod index;
mod options;
mod pattern;
mod report;
mod script;
mod search;
mod source;
mod variables;
mod verify;

use std::fmt;

pub use command::run_filecheck;
pub use flags::{FlagHelp, filecheck_flags};
pub use options::{DumpFilter, DumpInput, Options, Verbosity};
use report::Reporter;
use script::Script;
use source::{Console, ScriptText, Source};

/// A check that did not hold, or a check file that is malformed.
pub struct Failure {
    report: String,
    malformed: bool,
}

impl Failure {
    /// What FileCheck prints: the diagnostics, then the annotated input.
    pub fn report(&self) -> &str {
        &self.report
    }

    /// Whether the check could not be run at all, for which FileCheck exits with 2 in place of 1.
    pub fn is_malformed(&self) -> bool {
        self.malformed
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

/// Prints the report as it is, so that `unwrap` in a test shows something readable.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{}", self.report)
    }
}

impl std::error::Error for Failure {}

/// Checks `input` against the `CHECK:` directives in `checks`.
pub fn check(checks: impl AsRef<[u8]>, input: impl AsRef<[u8]>) -> Result<(), Failure> {
    check_with(checks, input, &Options::default())
}

/// Like [`check`], with FileCheck's flags.
///
/// ```
/// use flint_filecheck::{Options, check_with};
///
/// let mut options = Options::default();
/// options.check_prefixes.push("ARM".into());
/// options.defines.push("REG=r0".into());
/// check_with("ARM: mov [[REG]], #1", "mov r0, #1", &options).unwrap();
/// ```
pub fn check_with(checks: impl AsRef<[u8]>, input: impl AsRef<[u8]>, options: &Options) -> Result<(), Failure> {
    let mut console = Console::new(options.color);
    let read_input = |console: &mut Console| {
        let usable = options.allow_empty || !input.as_ref().is_empty();
        if !usable {
            console.write("FileCheck error: '<input>' is empty.\n");
        }
        usable.then(|| input.as_ref().to_vec())
    };
    let names = Names { checks: "<checks>", input: "<input>" };
    let verdict = match options.validate_prefixes(&mut console) {
        true => run(options, names, checks.as_ref().to_vec(), read_input, &mut console),
        false => Verdict::Malformed,
    };
    if verdict == Verdict::Passed {
        return Ok(());
    }
    Err(Failure { report: String::from_utf8_lossy(&console.text).into(), malformed: verdict == Verdict::Malformed })
}

/// How a run ended. The value is the exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed = 0,
    Failed = 1,
    Malformed = 2,
}

/// What diagnostics call the two files.
#[derive(Clone, Copy)]
struct Names<'a> {
    checks: &'a str,
    input: &'a str,
}

/// The input is read only once the check file has parsed, so that a fault in the latter is reported first.
fn run(
    options: &Options,
    names: Names,
    checks: Vec<u8>,
    read_input: impl FnOnce(&mut Console) -> Option<Vec<u8>>,
    console: &mut Console,
) -> Verdict {
    let text = ScriptText::new(names.checks, source::canonicalize(checks, options.strict_whitespace), options);
    let (script, mut variables) = match Script::parse(&text, options, console) {
        Ok(parsed) => parsed,
        Err(verdict) => return verdict,
    };
    let Some(input) = read_input(console) else { return Verdict::Malformed };
    let input = source::canonicalize(input, options.strict_whitespace);
    let source = Source::new(names.input, 0..input.len());
    let mut reporter = Reporter::new(options, &text, &source, &input, console);
    let passed = verify::verify(&script, &mut variables, &input, options, &mut reporter);
    let annotations = reporter.finish();
    // A diff takes the place of its region's annotations, and may leave nothing for the dump to show.
    let has_errors = !passed && (!options.diff || annotations.iter().any(|annotation| annotation.outcome.is_error()));
    if options.dump_input == DumpInput::Always || (options.dump_input == DumpInput::OnFailure && has_errors) {
        dump::print(&annotations, &text, &source, &input, options, console);
    }
    if passed { Verdict::Passed } else { Verdict::Failed }
}
