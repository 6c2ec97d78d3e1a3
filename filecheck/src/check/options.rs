//! What a run of FileCheck can be told.

use super::source::Console;

/// FileCheck's flags. Each field is named after the flag that sets it, and defaults as the flag does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The prefixes of directives. None means `CHECK`.
    pub check_prefixes: Vec<String>,
    /// The prefixes of comments. None means `COM` and `RUN`.
    pub comment_prefixes: Vec<String>,
    /// Patterns that must not occur outside the matches of other directives.
    pub implicit_check_not: Vec<Vec<u8>>,
    /// `NAME=VALUE` for a string variable, or `#NAME=EXPRESSION` for a numeric one.
    pub defines: Vec<Vec<u8>>,
    /// Accept a check prefix that has no directive, as long as another has one.
    pub allow_unused_prefixes: bool,
    /// Accept an empty input.
    pub allow_empty: bool,
    /// Make each positive match cover a whole line.
    pub match_full_lines: bool,
    /// Keep runs of spaces and tabs as they are.
    pub strict_whitespace: bool,
    /// Match ASCII letters in either case.
    pub ignore_case: bool,
    /// Forget variables that do not start with `$` at each `CHECK-LABEL`.
    pub enable_var_scope: bool,
    /// Let the matches of one `CHECK-DAG` group overlap.
    pub allow_deprecated_dag_overlap: bool,
    /// Which successful searches are reported.
    pub verbosity: Verbosity,
    /// Colour the report with ANSI escapes.
    pub color: bool,
    /// When to print the annotated input.
    pub dump_input: DumpInput,
    /// Which lines of it to print. The default is those with errors on failure, and all with [`DumpInput::Always`].
    pub dump_input_filter: Option<DumpFilter>,
    /// How many lines to print around those.
    pub dump_input_context: u32,
    /// Report a region whose checks go line by line as a diff of the expected lines against the input.
    pub diff: bool,
}

/// Which successful searches are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    /// None.
    Quiet,
    /// Matches, as with `-v`.
    Matches,
    /// Also excluded patterns that are absent, and discarded matches, as with `-vv`.
    Everything,
}

/// When the annotated input is printed. Of several flags, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DumpInput {
    /// Never.
    Never,
    /// When a check fails.
    OnFailure,
    /// Always.
    Always,
}

/// Which input lines are printed. Of several flags, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DumpFilter {
    /// Lines where the annotation of an error starts.
    Error,
    /// Lines where any annotation starts.
    Annotation,
    /// Lines that any annotation touches.
    AnnotationFull,
    /// Every line.
    All,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            check_prefixes: Vec::new(),
            comment_prefixes: Vec::new(),
            implicit_check_not: Vec::new(),
            defines: Vec::new(),
            allow_unused_prefixes: false,
            allow_empty: false,
            match_full_lines: false,
            strict_whitespace: false,
            ignore_case: false,
            enable_var_scope: false,
            allow_deprecated_dag_overlap: false,
            verbosity: Verbosity::Quiet,
            color: false,
            dump_input: DumpInput::OnFailure,
            dump_input_filter: None,
            dump_input_context: 5,
            diff: false,
        }
    }
}

const DEFAULT_CHECK_PREFIXES: &[&str] = &["CHECK"];
const DEFAULT_COMMENT_PREFIXES: &[&str] = &["COM", "RUN"];

fn or_defaults<'a>(given: &'a [String], defaults: &'static [&'static str]) -> impl Iterator<Item = &'a str> {
    given.iter().map(String::as_str).chain(defaults.iter().copied().filter(move |_| given.is_empty()))
}

impl Options {
    pub(super) fn effective_check_prefixes(&self) -> impl Iterator<Item = &str> {
        or_defaults(&self.check_prefixes, DEFAULT_CHECK_PREFIXES)
    }

    pub(super) fn effective_comment_prefixes(&self) -> impl Iterator<Item = &str> {
        or_defaults(&self.comment_prefixes, DEFAULT_COMMENT_PREFIXES)
    }

    /// Reports the first prefix that is malformed or repeated, and returns whether there is none.
    pub(super) fn validate_prefixes(&self, console: &mut Console) -> bool {
        let lists = [
            ("check", &self.check_prefixes, DEFAULT_CHECK_PREFIXES),
            ("comment", &self.comment_prefixes, DEFAULT_COMMENT_PREFIXES),
        ];
        let defaults = lists.iter().filter(|list| list.1.is_empty()).flat_map(|list| list.2);
        let mut seen: Vec<&str> = defaults.copied().collect();
        for (kind, prefix) in lists.iter().flat_map(|list| list.1.iter().map(|prefix| (list.0, prefix.as_str()))) {
            let fault = if prefix.is_empty() {
                "not be the empty string".to_owned()
            } else if !prefix.bytes().all(super::directive::is_prefix_byte) {
                let rule = "start with a letter and contain only alphanumeric characters, hyphens, and underscores";
                format!("{rule}: '{prefix}'")
            } else if seen.contains(&prefix) {
                format!("be unique among check and comment prefixes: '{prefix}'")
            } else {
                seen.push(prefix);
                continue;
            };
            console.write(format!("error: supplied {kind} prefix must {fault}\n"));
            return false;
        }
        true
    }
}
