//! Annotations and the step summary of GitHub Actions.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::baseline::Baseline;
use super::{Reporter, escape_markup, summary};
use crate::model::event::{Event, Record, Results};
use crate::sys::console::print;
use crate::sys::files;

/// GitHub refuses a summary over 1 MiB. The rest is left for the counts, and for other commands of the step.
const SUMMARY_BYTES: usize = 900 << 10;

pub struct Github {
    baseline: Baseline,
    /// Until this is printed, GitHub takes nothing that a test prints for a workflow command.
    token: String,
}

impl Github {
    pub fn new(baseline: Baseline) -> Github {
        Github { baseline, token: format!("lit-{:032x}", fastrand::u128(..)) }
    }
}

impl Reporter for Github {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        match event {
            Event::Started { .. } => print(&format!("::stop-commands::{}\n", self.token)),
            Event::Finished(_) => Ok(()),
            Event::Ended(results) => {
                let failures: Vec<_> =
                    results.records.iter().filter(|record| self.baseline.is_new_failure(record)).collect();
                print(&format!("::{}::\n", self.token))?;
                for record in &failures {
                    print(&annotation(record))?;
                }
                let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
                // Earlier commands of the step have written to the same file.
                let used = std::fs::metadata(&path).map_or(0, |file| file.len() as usize);
                files::append(
                    path.as_ref(),
                    step_summary(results, &failures, SUMMARY_BYTES.saturating_sub(used)).as_bytes(),
                )
            }
        }
    }
}

fn annotation(record: &Record) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let workspace =
        std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from).and_then(|folder| folder.canonicalize().ok());
    let file: &Path = workspace
        .and_then(|folder| record.source.strip_prefix(folder).ok())
        .unwrap_or_else(|| files::shorten(&record.source));
    let (file, title) =
        (property(&file.to_string_lossy()), property(&format!("{}: {}", record.code.name(), record.name)));
    format!(
        "::error file={file},line={},title={title}::{}\n",
        record.line().unwrap_or(1),
        data(record.summary.load().trim_end())
    )
}

/// The counts, and as many failures as fit in `room` bytes.
fn step_summary(results: &Results, failures: &[&Record], room: usize) -> String {
    let mut out = String::from("### lit\n\n| Result | Tests |\n|---|--:|\n");
    for (code, records) in summary::by_code(&results.records) {
        let _ = writeln!(out, "| {} | {} |", code.label(), records.len());
    }
    for (index, record) in failures.iter().enumerate() {
        // On one line, the block stays HTML to its end, so no output is read as Markdown.
        let [name, text] =
            [record.name.as_str(), &record.summary.load()].map(|text| escape_markup(text).replace('\n', "&#10;"));
        let block =
            format!("\n<details><summary>{}: {name}</summary><pre>{text}</pre></details>\n", record.code.name());
        if out.len() + block.len() > room {
            let _ = writeln!(out, "\nThe log has {} more failures.", failures.len() - index);
            break;
        }
        out += &block;
    }
    out + "\n"
}
