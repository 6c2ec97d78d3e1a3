//! The rules for FileCheck's directives.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::prefixes::Enabled;
use super::{Candidate, Finding};
use crate::worker::script::KEYWORDS;

const SUFFIXES: [&str; 6] = ["NEXT", "SAME", "EMPTY", "NOT", "DAG", "LABEL"];
/// Words that start remarks, which a prefix may resemble.
const REMARKS: [&str; 12] =
    ["TODO", "FIXME", "NOTE", "XXX", "BUG", "HACK", "WARNING", "SKIP", "DISABLE", "OLD", "WAS", "COM"];
/// Words that compilers and check generators put in comments.
const GENERATED: [&str; 5] = ["DEBUG_VALUE", "DEBUG_LABEL", "DEBUG_PHI", "UTC_ARGS", "SPDX-"];
/// No longer word is taken for a misspelt directive.
const LONGEST: usize = 64;

/// What one test's real directives look like, indexed so that a line is judged in constant time.
struct Habits<'a> {
    enabled: &'a Enabled,
    /// The enabled prefixes by their [`folded`] spelling.
    spellings: HashMap<String, &'a str>,
    /// The first part of each enabled prefix.
    stems: BTreeSet<&'a str>,
    /// What stands before RUN lines and enabled checks.
    markers: BTreeSet<&'a str>,
}

impl<'a> Habits<'a> {
    fn new(candidates: &[Candidate<'a>], enabled: &'a Enabled) -> Self {
        let spellings = enabled.prefixes.iter().map(|prefix| (folded(prefix), prefix.as_str())).collect();
        let stems = enabled.prefixes.iter().filter_map(|prefix| prefix.split(['-', '_']).next()).collect();
        let real = candidates.iter().filter(|line| line.rest.starts_with(':') && is_directive(line.word, enabled));
        Habits { enabled, spellings, stems, markers: real.map(|line| line.marker).collect() }
    }

    /// The enabled prefixes that a misspelt word could have been meant to have.
    fn prefixes_near(&self, word: &str) -> BTreeSet<&'a str> {
        let upper = folded(word);
        let mut readings = vec![upper.clone()];
        // One slip in the word CHECK makes it four, five or six letters long.
        readings.extend((4..=6).filter_map(|length| Some(format!("CHECK{}", upper.get(length..)?))));
        let mut near = BTreeSet::new();
        for reading in &readings {
            near.extend((1..=reading.len()).filter_map(|length| self.spellings.get(&reading[..length])));
        }
        near
    }
}

/// A word without the differences of case, and between `-` and `_`.
fn folded(word: &str) -> String {
    word.to_ascii_uppercase().replace('_', "-")
}

fn is_directive(word: &str, enabled: &Enabled) -> bool {
    enabled.prefixes.contains(split_suffix(word).0)
        || enabled.prefixes.contains(word)
        || enabled.comments.contains(word)
}

pub(super) fn check(candidates: &[Candidate<'_>], enabled: &Enabled) -> Vec<Finding> {
    let habits = Habits::new(candidates, enabled);
    let mut findings = Vec::new();
    let mut dormant: BTreeMap<&str, Vec<&Candidate<'_>>> = BTreeMap::new();
    for candidate in candidates {
        let (prefix, _) = split_suffix(candidate.word);
        let pattern = candidate.rest.strip_prefix(':');
        let is_directive = pattern.is_some() || candidate.rest.starts_with("{LITERAL}:");
        if is_directive && (enabled.prefixes.contains(prefix) || enabled.prefixes.contains(candidate.word)) {
            findings.extend(pattern.and_then(|pattern| perl_class(candidate, pattern)));
        } else if let Some(finding) = near_miss(candidate, &habits) {
            findings.push(finding);
        } else if is_directive && !enabled.comments.contains(candidate.word) && !candidate.rest.starts_with("::") {
            dormant.entry(prefix).or_default().push(candidate);
        }
    }
    if !enabled.is_uncertain {
        findings.extend(dormant.iter().filter_map(|(prefix, lines)| dormant_prefix(prefix, lines, &habits)));
    }
    findings
}

/// A directive's prefix, and its suffix if it has a valid one.
fn split_suffix(word: &str) -> (&str, Option<&str>) {
    let counted =
        word.rsplit_once("-COUNT-").filter(|(_, count)| count.parse::<u32>().is_ok()).map(|(prefix, _)| prefix);
    let prefix = counted
        .or_else(|| word.rsplit_once('-').filter(|(_, suffix)| SUFFIXES.contains(suffix)).map(|(prefix, _)| prefix));
    prefix.map_or((word, None), |prefix| (prefix, Some(&word[prefix.len() + 1..])))
}

fn is_shouted(word: &str) -> bool {
    word.bytes().filter(u8::is_ascii_lowercase).count() * 4 <= word.len()
        && word.contains(|c: char| c.is_ascii_uppercase())
}

/// An enabled prefix without its colon.
fn missing_colon(candidate: &Candidate<'_>, habits: &Habits<'_>) -> Option<Finding> {
    let Candidate { word, rest, marker, is_comment, .. } = *candidate;
    let (prefix, suffix) = split_suffix(word);
    if !habits.enabled.prefixes.contains(prefix) || rest.starts_with('{') {
        return None;
    }
    // A bare prefix may as well start a sentence or a line of the input.
    let is_placed = is_comment && habits.markers.contains(marker);
    if suffix.is_none() && !(is_shouted(prefix) && (is_placed || prefix.starts_with("CHECK"))) {
        return None;
    }
    let value = rest.trim_start();
    let is_slip = value.starts_with([':', ';']) && !value.starts_with("::");
    let reads_as_pattern =
        if prefix.starts_with("CHECK") { !is_prose(rest) } else { is_code(rest) && !is_remark(rest) };
    let is_pattern =
        rest.starts_with([' ', '\t']) && !value.starts_with(['(', '=']) && (suffix.is_some() || reads_as_pattern);
    let is_bare_empty = value.is_empty() && suffix == Some("EMPTY");
    let has_directive = rest.split_inclusive(':').filter_map(|part| part.strip_suffix(':')).any(|before| {
        let last_word = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next();
        last_word.is_some_and(|word| is_directive(word, habits.enabled))
    });
    if !(is_slip || is_pattern || is_bare_empty) || has_directive {
        return None;
    }
    let mut finding = candidate
        .finding(format!("'{word}' has no colon right after it, so it is not checked; did you mean '{word}:'?"));
    if value.starts_with(':') && is_slip || rest.starts_with(';') {
        finding.fix = Some(candidate.fix(rest.len() - value.len() + 1, format!("{word}:")));
    } else if is_bare_empty || suffix.is_some() && !is_slip && !is_prose(rest) {
        finding.fix = Some(candidate.fix(0, format!("{word}:")));
    }
    Some(finding)
}

/// Whether text that holds some code is a remark about it, as `layout: { 1, 2 }` and `keeps %x alive` are.
fn is_remark(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let has_heading = words.iter().take(3).any(|word| word.strip_suffix(':').is_some_and(is_plain));
    let ends_in_word = words.last().is_some_and(|word| is_plain(word.trim_end_matches('.')));
    has_heading || ends_in_word || words.iter().take(3).all(|word| is_plain(word))
}

/// A line that was surely meant as a directive with one of the enabled prefixes.
fn near_miss(candidate: &Candidate<'_>, habits: &Habits<'_>) -> Option<Finding> {
    let Candidate { word, rest, is_comment, .. } = *candidate;
    if !rest.starts_with(':') {
        return missing_colon(candidate, habits);
    }
    if word.len() > LONGEST || !is_comment && !is_shouted(word) || rest.starts_with("::") {
        return None;
    }
    let (upper, suffix) = (folded(word), split_suffix(word).1);
    let spellings = habits
        .prefixes_near(word)
        .into_iter()
        .flat_map(|prefix| std::iter::once((prefix, None)).chain(SUFFIXES.map(|suffix| (prefix, Some(suffix)))));
    let mut readings: Vec<(usize, String)> = spellings
        .filter_map(|(meant_prefix, meant_suffix)| {
            let meant =
                meant_suffix.map_or_else(|| meant_prefix.to_owned(), |suffix| format!("{meant_prefix}-{suffix}"));
            let distance = strsim::osa_distance(&upper, &folded(&meant));
            let is_meant = match distance {
                // "Check:" and "check:" also start sentences.
                0 => is_shouted(word) || meant_suffix.is_some() || is_code(rest),
                // A slip in the suffix, or in the word CHECK. Other prefixes differ by one character on purpose.
                1 | 2 if is_shouted(word) => {
                    let in_suffix = suffix.is_none()
                        && meant_suffix.is_some_and(|meant| distance == 1 || meant.len() > 3)
                        && word.starts_with(meant_prefix)
                        && word.len() > meant_prefix.len() + 2;
                    let in_check = distance == 1 && meant.starts_with("CHECK") && !word.starts_with("CHECK");
                    (in_suffix || in_check) && !word.ends_with(|c: char| c.is_ascii_digit())
                }
                _ => false,
            };
            is_meant.then_some((distance, meant))
        })
        .collect();
    readings.sort();
    let (distance, meant) = readings.first()?;
    let mut finding =
        candidate.finding(format!("'{word}:' is not a directive, so it is not checked; did you mean '{meant}:'?"));
    // `NXT` is as near to `NOT` as to `NEXT`, but only one of them explains its X.
    let is_only_reading = readings.get(1).is_none_or(|(next, _)| next > distance) || upper.ends_with("-NXT");
    if is_only_reading && is_certain(word, meant, *distance) {
        finding.fix = Some(candidate.fix(0, meant.clone()));
    }
    Some(finding)
}

/// Whether a near miss can be nothing else: not a prefix of its own like `CHECK-SME`, nor switched off like `XCHECK`.
fn is_certain(word: &str, meant: &str, distance: usize) -> bool {
    let letters = |word: &str| {
        let mut letters = folded(word).into_bytes();
        letters.sort_unstable();
        letters
    };
    let suffix = split_suffix(meant).1;
    match distance {
        0 => is_shouted(word) || suffix.is_some(),
        1 if letters(word) == letters(meant) => true,
        1 if meant.starts_with("CHECK") && !word.starts_with("CHECK") => word.starts_with('C'),
        1 => matches!(suffix, Some("NEXT" | "LABEL" | "EMPTY")),
        _ => false,
    }
}

/// Whether text after a word reads as a sentence, and not as something to match.
fn is_prose(text: &str) -> bool {
    const COMMON: &str =
        "that the if for we is are has a an this should will lines line whether can does to in with of it be";
    let is_common = |word: &&str| COMMON.split(' ').any(|common| common.eq_ignore_ascii_case(word));
    let mut words = text.split_whitespace();
    words.clone().filter(is_common).count() >= 2
        || words.next().is_none_or(|first| first.len() > 1 && is_common(&first))
        || text.contains("://")
}

/// Whether text has the marks of IR, assembly or a FileCheck regex.
fn is_code(text: &str) -> bool {
    text.contains(['%', '@', '=', '[', '{', '$']) && !is_prose(text)
}

/// Lines with a prefix that nothing enables, reported once at the first of them.
fn dormant_prefix(prefix: &str, lines: &[&Candidate<'_>], habits: &Habits<'_>) -> Option<Finding> {
    let enabled = habits.enabled;
    if GENERATED.iter().any(|word| prefix.starts_with(word)) {
        return None;
    }
    let is_remark = prefix.split(['-', '_']).any(|part| {
        REMARKS
            .iter()
            .any(|remark| part.to_ascii_uppercase().starts_with(remark) && (*remark != "COM" || part.len() == 3))
    });
    let is_lits =
        KEYWORDS.iter().any(|(spelling, _)| spelling.strip_suffix(':').is_some_and(|keyword| prefix.contains(keyword)));
    let has_suffix = lines.iter().any(|line| line.word != prefix);
    let is_relative = prefix.split_once(['-', '_']).is_some_and(|(stem, _)| habits.stems.contains(stem));
    // `PR8113:` starts a remark about a bug.
    let is_bug_number = prefix.bytes().rev().take_while(u8::is_ascii_digit).count() > 3
        || prefix.starts_with("PR") && prefix[2..].parse::<u32>().is_ok();
    let has_patterns = enabled.calls_filecheck
        && !is_bug_number
        && prefix.len() > 1
        && lines
            .iter()
            .all(|line| line.is_comment && habits.markers.contains(line.marker) && !is_prose(&line.rest[1..]));
    let is_check = has_suffix || is_shouted(prefix) && (prefix.starts_with("CHECK") || is_relative || has_patterns);
    if !is_check || is_remark || is_lits {
        return None;
    }
    let count = if lines.len() == 1 { "this line is".into() } else { format!("its {} lines are", lines.len()) };
    Some(lines[0].finding(if enabled.calls_filecheck {
        format!("no RUN line enables the prefix '{prefix}', so {count} never checked")
    } else {
        format!("no RUN line calls FileCheck for the prefix '{prefix}', so {count} never checked")
    }))
}

/// `\d`, `\s` or `\w` in one of a pattern's regexes.
fn perl_class(candidate: &Candidate<'_>, pattern: &str) -> Option<Finding> {
    let bytes = pattern.as_bytes();
    let mut closer: Option<&[u8]> = None;
    let mut at = 0;
    while at + 1 < bytes.len() {
        let pair = &bytes[at..at + 2];
        let is_definition = || {
            pattern[at..].split_once("]]").is_some_and(|(inner, _)| inner.contains(':') && !inner.starts_with("[[#"))
        };
        at += match (closer, pair) {
            (None, b"{{") => closer.insert(b"}}").len(),
            (None, b"[[") if is_definition() => closer.insert(b"]]").len(),
            (Some(end), _) if pair == end && !bytes[..at].ends_with(b":") => closer.take().map_or(2, <[u8]>::len),
            (Some(_), [b'\\', letter @ (b'd' | b's' | b'w' | b'D' | b'S' | b'W')]) => {
                let class = match letter.to_ascii_lowercase() {
                    b'd' => "0-9",
                    b's' => "[:space:]",
                    _ => "[:alnum:]_",
                };
                let (letter, negation) = (char::from(*letter), if letter.is_ascii_uppercase() { "^" } else { "" });
                let message = format!(
                    "in a FileCheck regex, '\\{letter}' is the letter {letter}; did you mean '[{negation}{class}]'?"
                );
                return Some(Finding {
                    column: candidate.column + candidate.word.len() + 1 + at,
                    ..candidate.finding(message)
                });
            }
            (Some(_), [b'\\', _]) => 2,
            _ => 1,
        };
    }
    None
}
