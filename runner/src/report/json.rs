//! The JSON of `-o`: that of LLVM's lit, with what `lit merge` needs added under keys of our own.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::model::event::{Record, Results, Shard, Timing};
use crate::model::failure::Failure;
use crate::model::outcome::{Code, Measurements, Reuse};
use crate::model::refinement::Refinement;
use crate::sys::{files, text};

/// The release of LLVM's lit whose format this is.
pub(super) const LIT_VERSION: [u32; 3] = [23, 1, 0];
/// The version of our additions. Version 1 lacks the keys that have a default here.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Report<'a, Tests> {
    #[serde(rename = "__version__", skip_deserializing)]
    lit_version: [u32; 3],
    elapsed: f64,
    flint: Option<Additions<'a>>,
    tests: Tests,
}

#[derive(Serialize, Deserialize)]
struct Additions<'a> {
    version: u32,
    shard: Option<Shard>,
    interrupted: bool,
    #[serde(default)]
    no_execute: bool,
    /// How many tests have a verdict.
    #[serde(default)]
    judged: Option<usize>,
    /// The tests that were selected but did not run, which LLVM's format leaves out.
    skipped: Vec<Cow<'a, str>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entry<'a> {
    name: Cow<'a, str>,
    code: Cow<'a, str>,
    elapsed: Option<f64>,
    output: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    summary: Cow<'a, str>,
    file: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Box<Failure>>,
    start: f64,
    worker: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<(u32, u32)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refinement: Option<Refinement>,
    /// The last verdicts of a test that has flipped with no change.
    #[serde(skip_serializing_if = "Option::is_none")]
    flaky: Option<Cow<'a, str>>,
    /// Whether this is an earlier pass that was reused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cached: bool,
    /// Whether this is a micro-result of the next entry that is none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    micro: bool,
}

/// Written one by one, so that only one test's output is in memory at a time.
struct Entries<'a>(&'a [&'a Record]);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries = serializer.serialize_seq(None)?;
        for record in self.0.iter().filter(|record| record.has_verdict() || record.reuse == Some(Reuse::Unaffected)) {
            for micro_result in record.measurements.iter().flat_map(|measured| &measured.micro_results) {
                let entry: Entry<'_> = serde_json::from_str(micro_result).map_err(serde::ser::Error::custom)?;
                entries.serialize_element(&Entry { micro: true, ..entry })?;
            }
            entries.serialize_element(&Entry::of(record))?;
        }
        entries.end()
    }
}

pub(super) fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let flint = Additions {
        version: VERSION,
        shard: results.shard.clone(),
        interrupted: results.interrupted,
        no_execute: results.is_dry_run,
        judged: Some(results.judged),
        // From all records, so that not even a report of failures alone can hide them.
        skipped: results
            .records
            .iter()
            .filter(|record| record.was_stopped)
            .map(|record| (&record.name).into())
            .collect(),
    };
    let elapsed = results.elapsed.as_secs_f64();
    let report = Report { lit_version: LIT_VERSION, elapsed, flint: Some(flint), tests: Entries(records) };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// Reads a report of ours or of LLVM's lit.
pub fn read(path: &Path) -> Result<Results> {
    parse(path).with_context(|| format!("cannot read the results in {}", path.display()))
}

fn parse(path: &Path) -> Result<Results> {
    let report: Report<'_, Vec<Entry<'_>>> = serde_json::from_slice(text::content(&std::fs::read(path)?)?)?;
    let mut results = Results { elapsed: seconds(report.elapsed), ..Results::default() };
    let mut micro_results = Vec::new();
    for entry in report.tests {
        if entry.micro {
            micro_results.push(serde_json::to_string(&entry)?);
        } else {
            results.records.push(entry.into_record(std::mem::take(&mut micro_results))?);
        }
    }
    results.judged = results.records.len();
    if let Some(Additions { version, shard, interrupted, no_execute, judged, skipped }) = report.flint {
        ensure!(
            (1..=VERSION).contains(&version),
            "it has version {version}, and this lit reads up to version {VERSION}"
        );
        (results.shard, results.interrupted, results.is_dry_run) = (shard, interrupted, no_execute);
        // A report of version 1 that is empty may be one of failures alone.
        results.judged = judged.unwrap_or(results.judged.max(1));
        for name in skipped {
            results.records.push(Record {
                name: name.into(),
                code: Code::Skipped,
                was_stopped: true,
                ..Record::default()
            });
        }
    }
    Ok(results)
}

impl Entry<'_> {
    pub(super) fn of(record: &Record) -> Entry<'_> {
        Entry {
            name: record.name.as_str().into(),
            code: record.code.name().into(),
            elapsed: Some(record.timing.elapsed.as_secs_f64()),
            output: record.transcript.load(),
            summary: record.summary.load(),
            file: files::shorten(&record.source).to_string_lossy(),
            place: record.place.as_deref().map(Cow::from),
            line: record.line(),
            failure: record.failure.clone(),
            start: record.timing.start.as_secs_f64(),
            worker: record.timing.worker,
            attempts: record.attempts,
            metrics: record.measurements.as_ref().and_then(|measured| serde_json::from_str(&measured.metrics).ok()),
            flaky: record.flakiness.as_deref().map(Cow::from),
            refinement: record.refinement.filter(Refinement::has_judged),
            cached: record.reuse == Some(Reuse::Reused),
            micro: false,
        }
    }

    fn into_record(self, micro_results: Vec<String>) -> Result<Record> {
        let code = Code::from_name(&self.code).with_context(|| format!("unknown result code '{}'", self.code))?;
        ensure!(!self.name.is_empty(), "a test has no name");
        let mut measurements = None;
        if self.metrics.is_some() || !micro_results.is_empty() {
            let metrics = self.metrics.map_or("{}".into(), |metrics| metrics.to_string());
            measurements = Some(Box::new(Measurements { metrics, micro_results }));
        }
        let reuse = match code {
            Code::Pass if self.cached => Some(Reuse::Reused),
            // No other excluded test is listed.
            Code::Excluded => Some(Reuse::Unaffected),
            _ => None,
        };
        let only_a_line = self.line.map(|line| Box::new(Failure::at(code.failure_kind(), line)));
        Ok(Record {
            name: self.name.into(),
            place: self.place.map(Into::into),
            source: self.file.as_ref().into(),
            code,
            summary: self.summary.into_owned().into(),
            transcript: self.output.into_owned().into(),
            failure: self.failure.or(only_a_line),
            measurements,
            timing: Timing {
                start: seconds(self.start),
                elapsed: seconds(self.elapsed.unwrap_or_default()),
                worker: self.worker,
            },
            attempts: self.attempts,
            refinement: self.refinement,
            flakiness: self.flaky.map(Into::into),
            reuse,
            ..Record::default()
        })
    }
}
