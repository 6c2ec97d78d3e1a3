//! `--compare-with LIT`: the same tests under another runner, and the verdicts that differ.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cli::Run;
use crate::model::event::Results;
use crate::model::outcome::Code;
use crate::report::json;
use crate::sys::child;
use crate::sys::console::print;
use crate::sys::scratch::Scratch;

/// Runs `other`, and returns 1 if any verdict differs from `ours`.
pub fn main(other: &Path, ours: &Results, options: &Run, scratch: &Scratch) -> Result<u8> {
    let setup = &options.setup;
    let report = scratch.folder("compare")?.join("results.json");
    let mut command = Command::new(other);
    command.arg("-q").arg("-o").arg(&report).arg(format!("--config-prefix={}", setup.config_prefix));
    command.args(setup.parameters.iter().map(|parameter| format!("--param={parameter}")));
    command.args(setup.search_folders()?.iter().flat_map(|folder| [Path::new("--path"), folder]));
    command.args(options.execution.for_python_lit());
    command.args(setup.timeout.map(|seconds| format!("--timeout={}", seconds.ceil())));
    for (flag, filter) in [("--filter", &options.selection.filter), ("--filter-out", &options.selection.filter_out)] {
        command.args(filter.as_ref().map(|filter| format!("{flag}={}", filter.written)));
    }

    // The other runner may not know our flags, and must not split the tests in its own way.
    for variable in ["LIT_OPTS", "LIT_NUM_SHARDS", "LIT_RUN_SHARD", "GITHUB_ACTIONS", "XML_OUTPUT_FILE"] {
        command.env_remove(variable);
    }
    print(&format!("\nRunning {} on the same tests...\n", other.display()))?;
    let (status, log) = child::run(command.args(&options.inputs), None)?;
    let theirs = json::read(&report).with_context(|| format!("{} ended with {status}:\n{log}", other.display()))?;

    let mut verdicts: BTreeMap<&str, [Option<Code>; 2]> = BTreeMap::new();
    for (side, results) in [ours, &theirs].into_iter().enumerate() {
        for record in &results.records {
            verdicts.entry(&record.name).or_default()[side] = Some(record.code);
        }
    }
    // LLVM's lit leaves skipped tests out of its report.
    verdicts.retain(|_, [ours, _]| ours.is_none_or(|code| code > Code::Skipped));
    let name = |code: Option<Code>| code.map_or("not found", Code::name);
    let differing = verdicts.iter().filter(|(_, [ours, theirs])| ours != theirs);
    let lines: Vec<_> = differing
        .map(|(test, [ours, theirs])| format!("  {test}: {} here, {} there\n", name(*ours), name(*theirs)))
        .collect();
    let (here, there) = (ours.elapsed.as_secs_f64(), theirs.elapsed.as_secs_f64());
    print(&format!(
        "{}{} of {} verdicts differ ({here:.2}s here, {there:.2}s there)\n",
        lines.concat(),
        lines.len(),
        verdicts.len()
    ))?;
    Ok(u8::from(!lines.is_empty()))
}
