//! The JSON of `-o`: that of LLVM's lit, with what `lit merge` needs added under keys of our own.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Record, Results};
use crate::model::outcome::{Code, Outcome};
use crate::suite::select::Shard;
use crate::sys::files;

/// The release of LLVM's lit whose format this is.
const LIT_VERSION: [u32; 3] = [23, 1, 0];
/// The version of our additions.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Report<'a> {
    #[serde(rename = "__version__", skip_deserializing)]
    lit_version: [u32; 3],
    elapsed: f64,
    flint: Option<Additions<'a>>,
    tests: Vec<Entry<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Additions<'a> {
    version: u32,
    shard: Option<Shard>,
    interrupted: bool,
    /// The tests that were selected but did not run, which LLVM's format leaves out.
    skipped: Vec<Cow<'a, str>>,
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    name: Cow<'a, str>,
    code: Cow<'a, str>,
    elapsed: Option<f64>,
    #[serde(default)]
    output: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    summary: Cow<'a, str>,
    #[serde(default)]
    file: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(default)]
    start: f64,
    #[serde(default)]
    worker: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<(u32, u32)>,
}

pub(super) fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let entries = records.iter().filter(|record| record.code().was_run()).map(|record| Entry {
        name: record.name.as_str().into(),
        code: record.code().name().into(),
        elapsed: Some(record.elapsed.as_secs_f64()),
        output: record.outcome.transcript.as_str().into(),
        summary: record.outcome.summary.as_str().into(),
        file: files::shorten(&record.source).to_string_lossy(),
        line: record.outcome.line,
        start: record.start.as_secs_f64(),
        worker: record.worker,
        attempts: record.attempts,
    });
    let skipped =
        records.iter().filter(|record| record.code() == Code::Skipped).map(|record| record.name.as_str().into());
    let flint = Additions {
        version: VERSION,
        shard: results.shard.clone(),
        interrupted: results.interrupted,
        skipped: skipped.collect(),
    };
    let report = Report {
        lit_version: LIT_VERSION,
        elapsed: results.elapsed.as_secs_f64(),
        flint: Some(flint),
        tests: entries.collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

/// Reads a report of ours or of LLVM's lit.
pub fn read(path: &Path) -> Result<Results> {
    let parse = || {
        let report: Report<'_> = serde_json::from_slice(crate::sys::text::content(&std::fs::read(path)?)?)?;
        let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let mut results = Results { elapsed: seconds(report.elapsed), ..Results::default() };
        for entry in report.tests {
            let code = Code::from_name(&entry.code).with_context(|| format!("unknown result code '{}'", entry.code))?;
            results.records.push(Record {
                name: entry.name.into(),
                source: entry.file.as_ref().into(),
                needs_name: false,
                outcome: Outcome {
                    code,
                    summary: entry.summary.into(),
                    transcript: entry.output.into(),
                    line: entry.line,
                    ..Outcome::default()
                },
                start: seconds(entry.start),
                elapsed: seconds(entry.elapsed.unwrap_or_default()),
                worker: entry.worker,
                attempts: entry.attempts,
            });
        }
        if let Some(Additions { version, shard, interrupted, skipped }) = report.flint {
            ensure!(version == VERSION, "it has version {version}, and this lit reads version {VERSION}");
            (results.shard, results.interrupted) = (shard, interrupted);
            let outcome = Outcome { code: Code::Skipped, ..Outcome::default() };
            results.records.extend(skipped.into_iter().map(|name| Record {
                name: name.into(),
                outcome: outcome.clone(),
                ..Record::default()
            }));
        }
        Ok(results)
    };
    parse().with_context(|| format!("cannot read the results in {}", path.display()))
}
