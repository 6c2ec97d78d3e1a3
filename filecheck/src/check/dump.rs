//! Prints the input with the outcome of each search marked under it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::directive::Kind;
use super::source::{Console, ScriptText, Source, Style};
use super::{DumpFilter, DumpInput, Options, Verbosity};

/// The dump takes some 100 bytes of memory for each line of the input.
const MAX_LINES: usize = 4_000_000;

/// How a search ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Matched,
    Excluded,
    WrongLine,
    Discarded,
    RightlyAbsent,
    Missing,
    Invalid,
    NearMiss,
}

impl Outcome {
    /// The first mark, the colour, and the note of an annotation that has none of its own.
    fn marker(self) -> (char, Style, &'static str) {
        match self {
            Outcome::Matched => ('^', Style::Green, ""),
            Outcome::Excluded => ('!', Style::Red, "error: no match expected"),
            Outcome::WrongLine => ('!', Style::Red, "error: match on wrong line"),
            Outcome::Discarded => ('!', Style::Cyan, "discard: overlaps earlier match"),
            Outcome::RightlyAbsent => ('X', Style::Green, ""),
            Outcome::Missing => ('X', Style::Red, "error: no match found"),
            Outcome::Invalid => ('X', Style::Red, "error: match failed for invalid pattern"),
            Outcome::NearMiss => ('?', Style::Magenta, "possible intended match"),
        }
    }

    pub(super) fn is_error(self) -> bool {
        !matches!(self, Outcome::Matched | Outcome::Discarded | Outcome::RightlyAbsent)
    }
}

pub(super) struct Annotation {
    /// The offset of the directive's pattern in the script.
    pub(super) directive: usize,
    pub(super) kind: Kind,
    pub(super) outcome: Outcome,
    pub(super) range: Range<usize>,
    pub(super) note: String,
}

/// The part of an annotation that lies under one line.
struct Mark {
    line: usize,
    annotation: usize,
    is_first: bool,
    columns: Range<usize>,
}

/// Names each annotation as `kind:line`, with a number if its directive has several.
fn labels(annotations: &[Annotation], script: &ScriptText) -> Vec<String> {
    let mut counts = FxHashMap::<usize, (usize, usize)>::default();
    annotations.iter().for_each(|annotation| counts.entry(annotation.directive).or_default().0 += 1);
    let label = |annotation: &Annotation| {
        let kind = match annotation.kind {
            Kind::EndOfInput => "eof".into(),
            kind => kind.suffix().unwrap_or("check").to_ascii_lowercase(),
        };
        let (total, seen) = counts.entry(annotation.directive).or_default();
        *seen += 1;
        let number = if *total > 1 { format!("'{}", *seen - 1) } else { String::new() };
        format!("{kind}:{}{number}", script.label(annotation.directive))
    };
    annotations.iter().map(label).collect()
}

fn marks(annotations: &[Annotation], source: &Source, input: &[u8]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (annotation, Annotation { range, .. }) in annotations.iter().enumerate() {
        let ((first, start), (last, end)) = (source.position(input, range.start), source.position(input, range.end));
        for line in (first..=last).filter(|&line| line == first || line < last || end > 1) {
            let start = if line == first { start } else { 1 };
            let end = if line == last { end.max(start + 1) } else { usize::MAX };
            marks.push(Mark { line, annotation, is_first: line == first, columns: start..end });
        }
    }
    marks.sort_by_key(|mark| mark.line);
    marks
}

pub(super) fn print(
    annotations: &[Annotation],
    script: &ScriptText,
    source: &Source,
    input: &[u8],
    options: &Options,
    console: &mut Console,
) {
    if source.position(input, input.len()).0 > MAX_LINES {
        return console.write(format!("\nThe input is not dumped, because it has over {MAX_LINES} lines.\n"));
    }
    console.write(format!("\nInput file: {}\nCheck file: {}\n\n", source.name, script.check_file_name()));
    console.write("-dump-input=help explains the following input dump.\n\nInput was:\n<<<<<<\n");
    console.styled(Style::Bold, "");
    let (labels, marks) = (labels(annotations, script), marks(annotations, source, input));
    let lines: Vec<&[u8]> = input.split_inclusive(|&byte| byte == b'\n').collect();
    let width = labels.iter().map(String::len).fold(lines.len().to_string().len(), usize::max) + 3;
    let dump = Dump { annotations, labels, width, verbose: options.verbosity > Verbosity::Quiet };

    let usual = if options.dump_input == DumpInput::Always { DumpFilter::All } else { DumpFilter::Error };
    let filter = options.dump_input_filter.unwrap_or(usual);
    let selected = marks.iter().filter(|mark| match filter {
        DumpFilter::Error => mark.is_first && annotations[mark.annotation].outcome.is_error(),
        DumpFilter::Annotation => mark.is_first,
        DumpFilter::AnnotationFull | DumpFilter::All => true,
    });
    let selected: Vec<usize> = selected.map(|mark| mark.line).collect();
    let context = options.dump_input_context as usize;
    let is_shown = |line: usize| {
        let nearest = selected.get(selected.partition_point(|&other| other + context < line));
        filter == DumpFilter::All || nearest.is_some_and(|&other| other <= line + context)
    };

    let numbers: Vec<usize> = (1..=lines.len().max(marks.last().map_or(0, |mark| mark.line))).collect();
    let marks_before = |line: usize| marks.partition_point(|mark| mark.line < line);
    for run in numbers.chunk_by(|&a, &b| is_shown(a) == is_shown(b)) {
        let rows = run.len() + marks_before(run[0] + run.len()) - marks_before(run[0]);
        // An ellipsis takes three rows, so it stands only for more than that.
        if !is_shown(run[0]) && rows > 3 {
            for _ in 0..3 {
                console.styled(Style::Grey, format!("{:>width$}", "."));
                console.write("\n");
            }
            continue;
        }
        for &number in run {
            let text = lines.get(number - 1).copied().unwrap_or_default();
            dump.line(number, text, &marks[marks_before(number)..marks_before(number + 1)], console);
        }
    }
    console.write(">>>>>>\n");
}

struct Dump<'a> {
    annotations: &'a [Annotation],
    labels: Vec<String>,
    width: usize,
    verbose: bool,
}

impl Dump<'_> {
    fn line(&self, number: usize, text: &[u8], marks: &[Mark], console: &mut Console) {
        console.styled(Style::Grey, format!("{number:>width$}: ", width = self.width));
        console.set(Style::Bold);
        let shade = self.verbose && console.color;
        let mut was_matched = false;
        if shade {
            console.set(Style::OnCyan);
        }
        for (column, &byte) in (1..).zip(text) {
            let covers = |mark: &Mark| {
                self.annotations[mark.annotation].outcome == Outcome::Matched && mark.columns.contains(&column)
            };
            let matched = shade && marks.iter().any(covers);
            if matched != std::mem::replace(&mut was_matched, matched) {
                console.set(if matched { Style::Plain } else { Style::OnCyan });
            }
            console.text.push(if byte == b'\n' { b' ' } else { byte });
        }
        console.set(Style::Plain);
        console.write("\n");
        marks.iter().for_each(|mark| self.mark(mark, text.len(), console));
    }

    fn mark(&self, mark: &Mark, line_length: usize, console: &mut Console) {
        let annotation = &self.annotations[mark.annotation];
        let (mut lead, style, mut note) = annotation.outcome.marker();
        if !mark.is_first {
            (lead, note) = ('~', "");
        } else if !annotation.note.is_empty() {
            note = &annotation.note;
            lead = if annotation.range.is_empty() { ' ' } else { lead };
        }
        let tildes = mark.columns.end.min(line_length + 1).saturating_sub(mark.columns.start + 1);
        let mut row = format!("{}{lead}{}", " ".repeat(mark.columns.start - 1), "~".repeat(tildes));
        if !note.is_empty() {
            row = format!("{row}{} {note}", " ".repeat(line_length.saturating_sub(row.len())));
        }
        console.styled(style, format!("{:<width$}  {row}\n", self.labels[mark.annotation], width = self.width));
    }
}

/// The text of `-dump-input=help`.
pub(super) fn explain(console: &mut Console) {
    console.write(
        "The following description was requested by -dump-input=help to\n\
         explain the input dump printed by FileCheck.\n\n\
         -dump-input, -dump-input-filter and -dump-input-context choose when the dump is\n\
         printed and which lines it has. -v and -vv add annotations, and -color forces\n\
         colours. All of them can be set in FILECHECK_OPTS, for example:\n\n  \
         FILECHECK_OPTS='-dump-input-filter=all -vv -color' lit suites/\n\n\
         Input dump annotation format:\n\n",
    );
    for (style, mark, meaning) in [
        (Style::Grey, "L:", "line L of the input, with a space in place of its newline"),
        (Style::Grey, "T:L", "the result of the directive of kind T on line L of the check file"),
        (Style::Grey, "T:impI", "the result of the Ith -implicit-check-not pattern"),
        (Style::Grey, "T:L'N", "the Nth result of a directive that has several"),
        (Style::Green, "^~~", "a good match (with -v)"),
        (Style::Red, "!~~", "a bad match: excluded, on the wrong line, or a discarded CHECK-DAG (with -vv)"),
        (Style::Red, "X~~", "a range that was searched without a match (for CHECK-NOT, with -vv)"),
        (Style::Magenta, "?", "the possible intended match of a directive that failed"),
        (Style::Grey, "...", "lines that the filter and its context leave out"),
    ] {
        console.write("  - ");
        console.styled(style, format!("{mark:<7}"));
        console.write(format!("{meaning}\n"));
    }
    console.write("  - colors");
    for (style, meaning) in [
        (Style::Green, "success,"),
        (Style::Red, "error,"),
        (Style::Magenta, "fuzzy match,"),
        (Style::Cyan, "discarded match,"),
        (Style::OnCyan, "unmatched input"),
    ] {
        console.write(" ");
        console.styled(style, meaning);
    }
    console.write("\n");
}
