//! Turns the outcome of each search into diagnostics, and into annotations for the input dump.

use std::ops::Range;

use memchr::memmem;

use super::cursor::show;
use super::diff::Aligner;
use super::directive::{Directive, Kind};
use super::dump::{Annotation, Outcome};
use super::pattern::Pattern;
use super::search::{Miss, Searcher};
use super::source::{Console, ScriptText, Severity, Source, Style};
use super::{DumpInput, Options, Verbosity, fuzzy};

/// What a directive wants of a search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expect {
    /// A match, which is the nth of a `CHECK-COUNT`.
    Present(u32),
    Absent,
}

pub(super) struct Reporter<'r> {
    options: &'r Options,
    script: &'r ScriptText<'r>,
    source: &'r Source<'r>,
    input: &'r [u8],
    console: &'r mut Console,
    annotations: Vec<Annotation>,
    /// What `--diff` has to show. It comes before the other diagnostics.
    diff: Console,
}

/// How much had been reported at some point.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    text: usize,
    annotations: usize,
}

impl<'r> Reporter<'r> {
    pub(super) fn new(
        options: &'r Options,
        script: &'r ScriptText,
        source: &'r Source,
        input: &'r [u8],
        console: &'r mut Console,
    ) -> Self {
        let diff = Console::new(console.color);
        Reporter { options, script, source, input, console, annotations: Vec::new(), diff }
    }

    /// Completes the diagnostics, and returns the annotations for the dump.
    pub(super) fn finish(self) -> Vec<Annotation> {
        self.console.text.splice(..0, self.diff.text);
        self.annotations
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { text: self.console.text.len(), annotations: self.annotations.len() }
    }

    /// Whether all that was reported since `mark` is a line that is missing or out of place.
    pub(super) fn is_mismatch_since(&self, mark: Mark) -> bool {
        let mut outcomes = self.annotations[mark.annotations..].iter().map(|annotation| annotation.outcome);
        !outcomes.any(|outcome| matches!(outcome, Outcome::Excluded | Outcome::Invalid))
    }

    /// Puts a diff in the place of what was reported since `mark`. `label` is the match that starts its region.
    pub(super) fn replace_by_diff(&mut self, mark: Mark, label: Range<usize>, aligner: &Aligner) {
        let replaced = self.console.text.split_off(mark.text);
        if self.options.dump_input != DumpInput::Always {
            self.annotations.truncate(mark.annotations);
        }
        if self.diff.text.is_empty() {
            // The first error stays, for editors to jump to.
            let mut lines = replaced.split_inclusive(|&byte| byte == b'\n');
            self.diff.write(lines.find(|line| memmem::find(line, b"error: ").is_some()).unwrap_or_default());
            self.diff.set(Style::Plain);
            let (checks, input) = (self.script.check_file_name(), self.source.name);
            self.diff.write(format!("--- {checks} (expected)\n+++ {input} (actual)\n"));
        }
        let label = self.input[label].trim_ascii();
        let label = if label.is_empty() || label.contains(&b'\n') { Vec::new() } else { [b" ", label].concat() };
        aligner.print(&label, self.source, &mut self.diff);
    }

    /// Successes go into the dump if there can be one, and are printed only otherwise.
    fn prints_successes(&self) -> bool {
        self.options.dump_input == DumpInput::Never
    }

    fn annotate(&mut self, directive: &Directive, outcome: Outcome, range: Range<usize>, note: String) {
        let (kind, directive) = (directive.kind, self.script.offset(directive.text));
        self.annotations.push(Annotation { directive, kind, outcome, range, note });
    }

    /// Changes the outcome of the latest directive's annotations.
    fn revise(&mut self, outcome: Outcome) {
        let latest = self.annotations.last().map(|annotation| annotation.directive);
        let trailing = self.annotations.iter_mut().rev().take_while(|annotation| Some(annotation.directive) == latest);
        trailing.for_each(|annotation| annotation.outcome = outcome);
    }

    fn note(&mut self, range: Range<usize>, message: &str) {
        self.source.print(self.input, range, Severity::Note, message.as_bytes(), self.console);
    }

    fn headline(&mut self, directive: &Directive, expect: Expect, verb: &str, is_error: bool) {
        let adjective = if expect == Expect::Absent { "excluded" } else { "expected" };
        let mut message = format!("{}: {adjective} string {verb} in input", directive.description());
        if let (Expect::Present(nth), count @ 2..) = (expect, directive.kind.count()) {
            message += &format!(" ({nth} out of {count})");
        }
        let severity = if is_error { Severity::Error } else { Severity::Remark };
        self.script.print(directive.text, severity, &message, self.console);
    }

    #[inline]
    pub(super) fn found<'a>(
        &mut self,
        searcher: &Searcher<'a, '_>,
        pattern: &Pattern<'a>,
        expect: Expect,
        at: Range<usize>,
    ) {
        let needed =
            if pattern.directive.kind == Kind::EndOfInput { Verbosity::Everything } else { Verbosity::Matches };
        if expect == Expect::Absent || self.options.verbosity >= needed {
            self.describe_match(searcher, pattern, expect, at);
        }
    }

    fn describe_match<'a>(
        &mut self,
        searcher: &Searcher<'a, '_>,
        pattern: &Pattern<'a>,
        expect: Expect,
        at: Range<usize>,
    ) {
        let (directive, is_error) = (&pattern.directive, expect == Expect::Absent);
        let outcome = if is_error { Outcome::Excluded } else { Outcome::Matched };
        let print = is_error || self.prints_successes();
        self.annotate(directive, outcome, at.clone(), String::new());
        if print {
            self.headline(directive, expect, "found", is_error);
            self.note(at.clone(), "found here");
        }
        let substitutions = searcher.substitution_notes(pattern).into_iter().map(|note| (at.start..at.start, note));
        let captures = searcher.captures.iter().enumerate().filter_map(|(index, (variable, range))| {
            let redefined = searcher.captures[index + 1..].iter().any(|later| later.0 == *variable);
            let name = show(searcher.variables.name(*variable));
            (!redefined).then(|| (range.clone(), format!("captured var \"{name}\"")))
        });
        for (range, note) in substitutions.chain(captures) {
            if print {
                self.note(range.clone(), &note);
            }
            self.annotate(directive, outcome, range, note);
        }
    }

    pub(super) fn missed<'a>(
        &mut self,
        searcher: &Searcher<'a, '_>,
        pattern: &Pattern<'a>,
        expect: Expect,
        region: Range<usize>,
        miss: Miss,
    ) {
        let (outcome, faults) = match miss {
            Miss::Invalid(faults) => (Outcome::Invalid, faults),
            Miss::Absent if expect != Expect::Absent => (Outcome::Missing, Vec::new()),
            Miss::Absent if self.options.verbosity == Verbosity::Everything => (Outcome::RightlyAbsent, Vec::new()),
            Miss::Absent => return,
        };
        let (directive, start) = (&pattern.directive, region.start..region.start);
        let print = outcome != Outcome::RightlyAbsent || self.prints_successes();
        self.annotate(directive, outcome, region.clone(), String::new());
        if print && faults.is_empty() {
            self.headline(directive, expect, "not found", outcome == Outcome::Missing);
            self.note(start.clone(), "scanning from here");
        }
        for fault in faults {
            self.script.print_fault(&fault, self.console);
            self.annotate(directive, outcome, start.clone(), fault.message);
        }
        for note in searcher.substitution_notes(pattern) {
            if print {
                self.note(start.clone(), &note);
            }
            self.annotate(directive, outcome, start.clone(), note);
        }
        if expect != Expect::Absent
            && let Some(offset) = fuzzy::nearest(&searcher.example(pattern), &self.input[region.clone()])
        {
            let at = region.start + offset;
            self.note(at..at, "possible intended match here");
            self.annotate(directive, Outcome::NearMiss, at..at, String::new());
        }
    }

    /// A NEXT, EMPTY or SAME match on another line. `second_line` is where the line after the previous match starts.
    pub(super) fn wrong_line(
        &mut self,
        pattern: &Pattern,
        previous_end: usize,
        second_line: Option<usize>,
        at: Range<usize>,
    ) {
        let directive = &pattern.directive;
        let complaint = match (directive.kind, second_line) {
            (Kind::Same, _) => "is not on the same line as the previous match",
            (_, None) => "is on the same line as previous match",
            (_, Some(_)) => "is not on the line after the previous match",
        };
        self.script.print(directive.text, Severity::Error, &format!("{}: {complaint}", directive.name()), self.console);
        self.note(at.start..at.start, "'next' match was here");
        self.note(previous_end..previous_end, "previous match ended here");
        if let Some(line) = second_line.filter(|_| directive.kind != Kind::Same) {
            self.note(line..line, "non-matching line after previous match is here");
        }
        if self.options.verbosity == Verbosity::Quiet {
            self.annotate(directive, Outcome::WrongLine, at, String::new());
        } else {
            self.revise(Outcome::WrongLine);
        }
    }

    /// The DAG match that was just reported overlaps an earlier one.
    pub(super) fn discarded(&mut self, earlier: Range<usize>) {
        if self.prints_successes() {
            self.note(earlier, "match discarded, overlaps earlier DAG match here");
        } else {
            self.revise(Outcome::Discarded);
        }
    }
}
