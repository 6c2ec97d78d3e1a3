//! The summary at the end of a run, in the format of LLVM's lit.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::style::{Painter, Style};
use super::terminal::RULE;
use crate::model::event::{Record, Results};
use crate::model::outcome::{Code, Reuse};
use crate::model::refinement::Refinement;
use crate::settings::Display;
use crate::sys::files;

const HISTOGRAM_BARS: usize = 10;
const HISTOGRAM_WIDTH: usize = 40;

/// The test's name, or with `-r` its path.
pub fn name<'a>(record: &'a Record, options: &Display) -> Cow<'a, str> {
    if options.relative_paths { files::shorten(&record.source).to_string_lossy() } else { record.name.as_str().into() }
}

/// The records of each code that occurs.
pub fn by_code<'a>(records: impl IntoIterator<Item = &'a Record>) -> BTreeMap<Code, Vec<&'a Record>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in records {
        groups.entry(record.code).or_default().push(record);
    }
    groups
}

/// A heading and the names under it, or nothing if there are none.
pub fn list<N: AsRef<str>>(heading: &str, names: impl IntoIterator<Item = N>) -> String {
    let lines: Vec<_> = names.into_iter().map(|name| format!("  {}\n", name.as_ref())).collect();
    if lines.is_empty() { String::new() } else { format!("{RULE}\n{heading} ({}):\n{}\n", lines.len(), lines.concat()) }
}

pub fn summarize(results: &Results, options: &Display, painter: Painter) -> String {
    let mut out = options.time_tests.map(|count| times(results, count, options)).unwrap_or_default();
    if options.explain_cache {
        out += &explanations(results, options);
    }
    let mut groups = by_code(&results.records);
    for (code, records) in groups.iter().filter(|(code, _)| options.lists(**code)) {
        out += &list(&format!("{} Tests", code.label()), records.iter().map(|record| name(record, options)));
    }
    let flaky = results.records.iter().filter_map(|record| Some((name(record, options), record.flakiness.as_ref()?)));
    let flaky = flaky.map(|(name, verdicts)| format!("{name}: {verdicts}"));
    out += &list("Flaky Failures, with * for a flip with no change", flaky);
    if options.terse_summary || options.quiet && !options.no_terse_summary {
        groups.retain(|code, _| code.is_failure());
    } else {
        let _ = writeln!(out, "\nTesting Time: {:.2}s", results.elapsed.as_secs_f64());
    }
    let total = results.records.len();
    let _ = writeln!(out, "\nTotal Discovered Tests: {total}");
    let label_width = groups.keys().map(|code| code.label().len()).max().unwrap_or(0);
    let count_width = groups.values().map(|records| records.len().to_string().len()).max().unwrap_or(0);
    for (code, records) in groups {
        let (label, count) =
            (painter.paint(Style::of_code(code), &format!("{:label_width$}", code.label())), records.len());
        let _ = writeln!(out, "  {label}: {count:count_width$} ({:.2}%)", 100.0 * count as f64 / total as f64);
    }
    let count = |wanted: Reuse| results.records.iter().filter(|record| record.reuse.as_ref() == Some(&wanted)).count();
    if let reused @ 1.. = count(Reuse::Reused) {
        let _ = writeln!(out, "\nReused from the cache: {reused}");
    }
    if let unaffected @ 1.. = count(Reuse::Unaffected) {
        let _ = writeln!(
            out,
            "\nExcluded as unaffected: {unaffected}. That is a judgement: they have not run on this build."
        );
    }
    out + &refinement(results)
}

/// What `--verify` found, if it was on.
fn refinement(results: &Results) -> String {
    let (mut total, mut unverified) = (Refinement::default(), 0);
    for record in &results.records {
        total.add(&record.refinement.unwrap_or_default());
        unverified += record.unverified;
    }
    let mut out = String::new();
    if total != Refinement::default() || unverified > 0 {
        let _ = writeln!(out, "\nFunctions verified: {total}");
    }
    if unverified > 0 {
        let _ = writeln!(out, "Commands not verified: {unverified} (--debug says why)");
    }
    out
}

/// Why each test that ran was not reused.
fn explanations(results: &Results, options: &Display) -> String {
    let mut lines = Vec::new();
    for record in results.records.iter().filter(|record| record.has_verdict() && record.code != Code::Unsupported) {
        match &record.reuse {
            Some(Reuse::Ran(reason)) => lines.push(format!("{}: {reason}", name(record, options))),
            None => lines.push(format!("{}: the cache is off", name(record, options))),
            Some(Reuse::Reused | Reuse::Unaffected) => {}
        }
    }
    list("Tests That Ran", lines)
}

fn times(results: &Results, count: usize, options: &Display) -> String {
    let mut timed: Vec<_> = results.records.iter().filter(|record| record.has_verdict()).collect();
    timed.sort_by_key(|record| Reverse(record.timing.elapsed));
    let Some(slowest) = timed.first() else { return String::new() };
    let (rule, total) = ("-".repeat(74), timed.len());
    let mut out = format!("Slowest Tests ({} of {total}):\n{rule}\n", count.min(total));
    for record in timed.iter().take(count) {
        let _ = writeln!(out, "{:.2}s: {}", record.timing.elapsed.as_secs_f64(), name(record, options));
    }
    let step = (slowest.timing.elapsed.as_secs_f64() / HISTOGRAM_BARS as f64).max(1e-4);
    let mut bars = [0; HISTOGRAM_BARS];
    for record in &timed {
        bars[((record.timing.elapsed.as_secs_f64() / step) as usize).min(HISTOGRAM_BARS - 1)] += 1;
    }
    let _ = writeln!(out, "\nTest Times ({total}):\n{rule}");
    for (index, tests) in bars.into_iter().enumerate().rev() {
        let (from, stars) = (step * index as f64, "*".repeat(HISTOGRAM_WIDTH * tests / total));
        let _ = writeln!(out, "[{from:.4}s,{:.4}s) :: [{stars:HISTOGRAM_WIDTH$}] :: [{tests}/{total}]", from + step);
    }
    out + &rule + "\n"
}
