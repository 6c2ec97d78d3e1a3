//! A test without its generated checks, and where new ones belong.
//!
//! A function's block runs from its `-LABEL` line to a bare `;`, and any other block stands between two lines of `;.`.
//! All else, hand-written checks included, stays as it is.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::functions::{Section, defined_name, regex};
use super::patterns::without_comment;

/// What stands above and below the checks that belong to no function.
pub const FENCE: &str = ";.";

static CHECK: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*;\s*([\w-]+?)(-LABEL|-NEXT|-SAME|-EMPTY|-NOT|-DAG)?:"));
/// A check of an attribute group or of metadata, with any variable for its number.
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(attributes #|!)?\[\[(\$?[A-Z_]+([0-9]+))\]\] = |^attributes |^![^ ]+ = "));

/// One directive in a comment of its own.
struct Check<'a> {
    prefix: &'a str,
    suffix: &'a str,
    pattern: &'a str,
}

fn parse_check(line: &str) -> Option<Check<'_>> {
    let found = CHECK.captures(line)?;
    let suffix = found.get(2).map_or("", |suffix| suffix.as_str());
    Some(Check { prefix: found.get(1)?.as_str(), suffix, pattern: line[found[0].len()..].trim() })
}

/// Each place is the index of the line that a block goes above.
#[derive(Default)]
pub struct Layout<'a> {
    pub lines: Vec<&'a str>,
    pub places: HashMap<Section<'a>, usize>,
    /// The place after all the code.
    pub end: usize,
    /// The sections that hand-written checks cover.
    pub by_hand: HashSet<Section<'a>>,
    /// By `!N` or `#N`: the pattern that defines the variable which those use for it.
    pub named_numbers: HashMap<String, String>,
    /// The prefixes that hand-written checks have.
    pub prefixes: HashSet<&'a str>,
}

impl<'a> Layout<'a> {
    /// Takes out the blocks that have one of the prefixes in `ours`. `names` are the functions of the test.
    pub fn new(lines: &[&'a str], ours: &HashSet<&str>, names: &HashSet<&'a str>) -> Layout<'a> {
        let mut layout = Layout::default();
        let old_places = layout.keep_all_but_blocks(lines, ours, names);
        layout.find_places(&old_places);
        for check in layout.lines.iter().filter_map(|line| parse_check(line)).collect::<Vec<_>>() {
            if ours.contains(check.prefix) {
                layout.note_hand_written(&check);
            }
        }
        layout
    }

    /// Returns where each function's first block was.
    fn keep_all_but_blocks(
        &mut self,
        mut rest: &[&'a str],
        ours: &HashSet<&str>,
        names: &HashSet<&'a str>,
    ) -> HashMap<&'a str, usize> {
        let our_check = |line: &'a str| parse_check(line).filter(|check| ours.contains(check.prefix));
        let mut old_places = HashMap::new();
        while let Some(&line) = rest.first() {
            let mut length = 1;
            let label = our_check(line).filter(|check| check.suffix == "-LABEL");
            let name = label.as_ref().and_then(|label| labelled_name(label.pattern, names));
            if line.trim() == FENCE {
                let near = rest.iter().take_while(|line| line.trim() == FENCE || parse_check(line).is_some()).count();
                length += rest[..near].iter().rposition(|line| line.trim() == FENCE).expect("the first is one");
                let others = Vec::from_iter(rest[..length].iter().filter(|line| our_check(line).is_none()));
                if length == 1 || others.iter().any(|line| line.trim() != FENCE) {
                    self.lines.extend(others);
                }
            } else if name.is_some() || label.is_some_and(|label| label.pattern.contains('@')) {
                let is_generated = |check: Check<'_>| matches!(check.suffix, "" | "-NEXT" | "-SAME" | "-EMPTY");
                length += rest[1..].iter().take_while(|line| our_check(line).is_some_and(is_generated)).count();
                length += usize::from(rest.get(length).is_some_and(|line| line.trim() == ";"));
                // LLVM's scripts put this above the label.
                self.lines
                    .pop_if(|line| our_check(line).is_some_and(|check| check.pattern.starts_with("Function Attrs:")));
                if let Some(name) = name {
                    old_places.entry(name).or_insert(self.lines.len());
                }
            } else if !line.starts_with(";; NOTE: These prefixes are unused")
                && our_check(line).is_none_or(|check| !check.suffix.is_empty() || check.pattern != "{{.*}}")
            {
                self.lines.push(line);
            }
            rest = &rest[length..];
        }
        old_places
    }

    fn find_places(&mut self, old_places: &HashMap<&str, usize>) {
        let lines = &self.lines;
        let above_checks = |index: usize| {
            index
                - lines[..index]
                    .iter()
                    .rev()
                    .take_while(|line| {
                        parse_check(line).is_some_and(|check| check.prefix != "RUN" && check.prefix != "NOTE")
                    })
                    .count()
        };
        let is_code =
            |line: &&str| line.starts_with('@') || line.starts_with("declare ") || defined_name(line).is_some();
        let first = lines.iter().position(is_code).map_or(lines.len(), above_checks);
        self.places.insert(Section::Globals, first);
        let mut end_of_last = 0;
        for (index, line) in lines.iter().enumerate() {
            let Some(name) = defined_name(line) else { continue };
            // The header may span lines. If the body starts on its last line, the checks can only go above it.
            let rest = &lines[index..];
            let header = rest.iter().position(|line| without_comment(line).ends_with(['{', '}'])).unwrap_or(0);
            let opens_body = without_comment(rest[header]).ends_with('{');
            let length = rest.iter().position(|line| line.trim_start().starts_with('}')).filter(|_| opens_body);
            let end = index + length.unwrap_or(header) + 1;
            let old = old_places.get(name).copied().filter(|place| (end_of_last..end).contains(place));
            let place = old.unwrap_or(if opens_body { index + header + 1 } else { index });
            // Where a test has several files with a function of this name, the one that had the checks keeps them.
            if old.is_some() || !self.places.contains_key(&Section::Function(name)) {
                self.places.insert(Section::Function(name), place);
            }
            self.places.entry(Section::Globals).and_modify(|globals| *globals = place.min(*globals));
            end_of_last = end;
        }
        // What follows in a test that `split-file` splits may be no IR.
        let start = end_of_last.max(first);
        let next_part =
            lines[start..].iter().position(|line| line.get(1..).is_some_and(|rest| rest.starts_with("--- ")));
        self.end = next_part.map_or(lines.len(), |length| start + length);
    }

    fn note_hand_written(&mut self, check: &Check<'a>) {
        self.prefixes.insert(check.prefix);
        if check.suffix == "-NOT" {
            return;
        }
        if check.pattern.starts_with('@') && check.pattern.contains(" = ") {
            self.by_hand.insert(Section::Globals);
        }
        let Some(found) = NUMBERED.captures(check.pattern) else { return };
        self.by_hand.extend([Section::Attributes, Section::Metadata]);
        if let (Some(variable), Some(number)) = (found.get(2), found.get(3)) {
            let (variable, number) = (variable.as_str(), number.as_str());
            let (token, definition) = match found.get(1).map(|start| start.as_str()) {
                None => (format!("!{number}"), format!("[[{variable}:![0-9]+]]")),
                Some("!") => (format!("!{number}"), format!("![[{variable}:[0-9]+]]")),
                Some(_) => (format!("#{number}"), format!("#[[{variable}:[0-9]+]]")),
            };
            self.named_numbers.insert(token, definition);
        }
    }
}

/// The function among `names` that the pattern of a label is for.
fn labelled_name<'a>(pattern: &str, names: &HashSet<&'a str>) -> Option<&'a str> {
    let named = pattern.rsplit_once('@').map_or(pattern.trim_start_matches("{{^}}"), |(_, after)| after);
    let name = match named.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => named.split(['(', ':', '{', ' ']).next()?,
    };
    names.get(name).or_else(|| names.get(name.strip_prefix('_')?)).copied()
}
