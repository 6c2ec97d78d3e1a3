//! The rules for FileCheck's directives.

use std::collections::{BTreeMap, BTreeSet};

use super::prefixes::Enabled;
use super::{Candidate, Finding};
use crate::worker::script::KEYWORDS;

const SUFFIXES: [&str; 6] = ["NEXT", "SAME", "EMPTY", "NOT", "DAG", "LABEL"];
/// Words that start remarks, which a prefix may resemble.
const REMARKS: [&str; 12] =
    ["TODO", "FIXME", "NOTE", "XXX", "BUG", "HACK", "WARNING", "SKIP", "DISABLE", "OLD", "WAS", "COM"];

pub(super) fn check(candidates: &[Candidate<'_>], enabled: &Enabled) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut dormant: BTreeMap<&str, Vec<&Candidate<'_>>> = BTreeMap::new();
    for candidate in candidates {
        let (prefix, _) = split_suffix(candidate.word);
        let pattern = candidate.rest.strip_prefix(':');
        let is_directive = pattern.is_some() || candidate.rest.starts_with("{LITERAL}:");
        if is_directive && (enabled.prefixes.contains(prefix) || enabled.prefixes.contains(candidate.word)) {
            findings.extend(pattern.and_then(|pattern| perl_class(candidate, pattern)));
        } else if let Some(finding) = near_miss(candidate, enabled) {
            findings.push(finding);
        } else if is_directive && !enabled.comments.contains(candidate.word) {
            dormant.entry(prefix).or_default().push(candidate);
        }
    }
    if !enabled.is_uncertain {
        findings.extend(dormant.iter().filter_map(|(prefix, lines)| dormant_prefix(prefix, lines, enabled)));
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

/// A line that was surely meant as a directive with one of the enabled prefixes.
fn near_miss(candidate: &Candidate<'_>, enabled: &Enabled) -> Option<Finding> {
    let Candidate { word, rest, is_comment, .. } = *candidate;
    let (prefix, suffix) = split_suffix(word);
    if !rest.starts_with(':') {
        // "CHECK that..." and "X86 has..." are prose, so a bare prefix must be followed by something like code.
        let is_enabled = enabled.prefixes.contains(prefix) && (is_shouted(prefix) || suffix.is_some());
        let is_slip = rest.trim_start().starts_with([':', ';']);
        let is_legend = rest.trim_start().starts_with(['(', '=']);
        let is_pattern = rest.starts_with([' ', '\t'])
            && !is_legend
            && (suffix.is_some() || is_code(rest) || prefix.starts_with("CHECK") && !is_prose(rest));
        let is_missing = is_slip || is_pattern || rest.trim().is_empty() && suffix == Some("EMPTY");
        let has_directive =
            enabled.prefixes.iter().chain(&enabled.comments).any(|prefix| rest.contains(&format!("{prefix}:")));
        return (is_enabled && is_missing && !has_directive && !rest.starts_with('{')).then(|| {
            candidate
                .finding(format!("'{word}' has no colon right after it, so it is not checked; did you mean '{word}:'?"))
        });
    }
    if word.len() > 64 || !is_comment && !is_shouted(word) {
        return None;
    }
    let upper = word.to_ascii_uppercase().replace('_', "-");
    let spellings = enabled
        .prefixes
        .iter()
        .flat_map(|prefix| std::iter::once((prefix, None)).chain(SUFFIXES.map(|suffix| (prefix, Some(suffix)))));
    let (_, meant) = spellings
        .filter_map(|(meant_prefix, meant_suffix)| {
            let meant = meant_suffix.map_or_else(|| meant_prefix.clone(), |suffix| format!("{meant_prefix}-{suffix}"));
            let distance = strsim::osa_distance(&upper, &meant.to_ascii_uppercase().replace('_', "-"));
            let is_meant = match distance {
                // "Check:" and "check:" also start sentences.
                0 => is_shouted(word) || meant_suffix.is_some() || is_code(rest),
                // A slip in the suffix, or in the word CHECK. Other prefixes differ by one character on purpose.
                1 | 2 if is_shouted(word) => {
                    let in_suffix = suffix.is_none()
                        && meant_suffix.is_some_and(|meant| distance == 1 || meant.len() > 3)
                        && word.starts_with(meant_prefix.as_str())
                        && word.len() > meant_prefix.len() + 2;
                    let in_check = distance == 1 && meant.starts_with("CHECK") && !word.starts_with("CHECK");
                    (in_suffix || in_check) && !word.ends_with(|c: char| c.is_ascii_digit())
                }
                _ => false,
            };
            is_meant.then_some((distance, meant))
        })
        .min()?;
    Some(candidate.finding(format!("'{word}:' is not a directive, so it is not checked; did you mean '{meant}:'?")))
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
fn dormant_prefix(prefix: &str, lines: &[&Candidate<'_>], enabled: &Enabled) -> Option<Finding> {
    let is_remark = prefix.split(['-', '_']).any(|part| {
        REMARKS
            .iter()
            .any(|remark| part.to_ascii_uppercase().starts_with(remark) && (*remark != "COM" || part.len() == 3))
    });
    let is_lits =
        KEYWORDS.iter().any(|(spelling, _)| spelling.strip_suffix(':').is_some_and(|keyword| prefix.contains(keyword)));
    let has_suffix = lines.iter().any(|line| line.word != prefix);
    let stems: BTreeSet<_> = enabled.prefixes.iter().filter_map(|enabled| enabled.split(['-', '_']).next()).collect();
    let is_relative = prefix.split_once(['-', '_']).is_some_and(|(stem, _)| stems.contains(stem));
    // `PR8113:` starts a remark about a bug.
    let is_bug_number = prefix.bytes().rev().take_while(u8::is_ascii_digit).count() > 3
        || prefix.starts_with("PR") && prefix[2..].parse::<u32>().is_ok();
    let has_patterns = enabled.calls_filecheck
        && !is_bug_number
        && lines.iter().all(|line| line.is_comment && !is_prose(&line.rest[1..]));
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
