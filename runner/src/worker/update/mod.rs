//! `--update-tests`: rewrites what a failing test expects, and runs it again to confirm.

mod checks;
mod functions;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::outcome::{Code, Outcome};
use crate::run::pool::Job;
use crate::sys::{self, files, text};
use crate::worker::execute::Trace;
use crate::worker::shell::StageReport;
use crate::worker::tools::{self, Tool};
use crate::worker::{explain, lint};

/// Each round mends one `diff`, or all generated checks.
const MOST_ROUNDS: usize = 100;

/// New content for a file.
struct Edit {
    path: PathBuf,
    content: Vec<u8>,
}

/// Mends a test that failed. `rerun(true)` must run it with a FileCheck that only records its input.
pub fn repair(
    job: &Job,
    mut outcome: Outcome,
    mut trace: Trace,
    mut rerun: impl FnMut(bool) -> (Outcome, Trace),
) -> Outcome {
    let mut log = String::new();
    let mut mended = Vec::new();
    while outcome.code == Code::Fail && mended.len() < MOST_ROUNDS {
        let step = propose(job, &trace, &mut rerun).and_then(|edit| {
            // A line that fails again after its update has output that changes from run to run.
            let attempt = edit.as_ref().map(|edit| (edit.path.clone(), trace.0.len()));
            let Some(edit) = edit.filter(|_| !mended.contains(&attempt)) else { return Ok(None) };
            mended.push(attempt);
            apply(&edit)
        });
        match step {
            Ok(Some(diff)) => log += &diff,
            Ok(None) => break,
            Err(error) => {
                log += &format!("cannot update the test: {error:#}\n");
                break;
            }
        }
        (outcome, trace) = rerun(false);
    }
    if outcome.code == Code::Pass {
        outcome.code = Code::Fixed;
    } else if log.is_empty() {
        log = "not updated: only the golden file of a 'diff' and generated checks are rewritten\n".into();
    }
    outcome.prefaced(&log)
}

/// Writes the file, and returns the account of the change. `None` if there is no change.
fn apply(Edit { path, content }: &Edit) -> Result<Option<String>> {
    let old = if path.exists() { files::read(path)? } else { Vec::new() };
    if old == *content && path.exists() {
        return Ok(None);
    }
    files::write(path, content)?;
    let name = files::shorten(path).display().to_string();
    Ok(Some(format!("updated {name}\n{}", tools::unified_diff([&name, &name], &old, content))))
}

fn propose(job: &Job, trace: &Trace, rerun: &mut impl FnMut(bool) -> (Outcome, Trace)) -> Result<Option<Edit>> {
    let Some(stages) =
        trace.failure().filter(|(_, report)| report.error.is_none()).and_then(|(_, report)| report.pipelines.last())
    else {
        return Ok(None);
    };
    // If the compiler failed, its output is nothing to record. If a `not diff` failed, there is nothing to mend.
    let Some(stage) =
        explain::culprit(stages).map(|index| &stages[index]).filter(|stage| !stage.own_status.is_success())
    else {
        return Ok(None);
    };
    if stage.tool == Some(Tool::Diff) {
        return golden_file(job, stage, trace);
    }
    let path = PathBuf::from(&job.source);
    let source = files::read(&path)?;
    if !Path::new(&stage.words[stage.name_at]).ends_with("FileCheck") || !checks::is_generated(&source) {
        return Ok(None);
    }
    let (recorded, trace) = rerun(true);
    anyhow::ensure!(recorded.code == Code::Pass, "a command other than FileCheck fails:\n{}", recorded.summary);
    let runs =
        trace.stages().filter_map(|stage| checked_output(stage, &path).transpose()).collect::<Result<Vec<_>>>()?;
    Ok(Some(Edit { content: text::encode(&checks::regenerate(&text::decode(&source), &runs)?), path }))
}

/// What a stage gave FileCheck, if it is one that checks against the test file and expects a match.
fn checked_output(stage: &StageReport, test: &Path) -> Result<Option<checks::Run>> {
    let names_test = stage.arguments().iter().any(|argument| stage.directory.join(argument) == test);
    if stage.tool != Some(Tool::FileCheck) || !names_test {
        return Ok(None);
    }
    let arguments = Vec::from_iter(stage.arguments().iter().map(|argument| text::decode(sys::bytes(argument))));
    let input_file = arguments.iter().enumerate().find_map(|(index, word)| {
        match word.trim_start_matches('-').strip_prefix("input-file")? {
            "" => arguments.get(index + 1).map(String::as_str),
            attached => attached.strip_prefix('='),
        }
    });
    let output = input_file
        .map_or_else(|| Ok(stage.input.clone()), |file| files::read(&stage.directory.join(text::to_os(file))))?;
    Ok(Some(checks::Run { prefixes: lint::prefixes_in(&arguments), output: text::decode(&output) }))
}

/// The update for a failed `diff` of one file that is kept with the test against one that the test produced.
fn golden_file(job: &Job, stage: &StageReport, trace: &Trace) -> Result<Option<Edit>> {
    let Some(operands) = tools::diff_operands(stage.arguments()) else { return Ok(None) };
    let paths =
        operands.map(|name| if name == "-" { stage.input_file.clone() } else { Some(stage.directory.join(name)) });
    let paths = paths.map(|path| path.map(|path| files::normalize(&path)));
    let homes = paths.each_ref().map(|path| path.as_deref().and_then(|path| home(job, path, trace)));
    let ((file, part), actual) = match homes {
        [Some(home), None] => (home, &paths[1]),
        [None, Some(home)] => (home, &paths[0]),
        _ => return Ok(None),
    };
    let actual = actual.as_deref().map_or_else(|| Ok(stage.input.clone()), files::read)?;
    let mut content = if file.exists() { files::read(&file)? } else { Vec::new() };
    let range = match &part {
        Some(name) => tools::split_file_parts(&content)
            .into_iter()
            .find(|part| part.name == sys::bytes(name.as_os_str()))
            .map(|part| part.range),
        None => Some(0..content.len()),
    };
    let Some(range) = range else { return Ok(None) };
    // Where CRs never reach the diff, or it overlooks them, the file keeps its own.
    let keeps_crlf = text::is_all_crlf(&content) && (part.is_some() || tools::diff_ignores_cr(stage.arguments()));
    let convert = |line: &[u8]| {
        if keeps_crlf && line.ends_with(b"\n") { [text::chomp(line), b"\r\n"].concat() } else { line.to_vec() }
    };
    anyhow::ensure!(
        range.end == content.len() || actual.last().is_none_or(|last| *last == b'\n'),
        "the output has no final newline, so it cannot be a part of a split file"
    );
    // The marker of an empty last part may lack its newline.
    let separator: &[u8] = if content[..range.start].last().is_some_and(|last| *last != b'\n') { b"\n" } else { b"" };
    content.splice(range, text::lines(separator).chain(text::lines(&actual)).flat_map(convert));
    Ok(Some(Edit { path: file, content }))
}

/// Where the content of `path` is kept: in that file, or in a named part of one that `split-file` split.
/// `None` if the test made it, or if it is no file of the project.
fn home(job: &Job, path: &Path, trace: &Trace) -> Option<(PathBuf, Option<PathBuf>)> {
    let is_kept = |path: &Path| {
        let is_written = trace.stages().any(|stage| {
            stage.output_file.as_deref() == Some(path)
                || stage.words.windows(2).any(|pair| pair[0] == "-o" && stage.directory.join(&pair[1]) == path)
        });
        let in_exec_tree = path.starts_with(&job.directory) && !Path::new(&job.source).starts_with(&job.directory);
        !path.starts_with(&job.output_folder)
            && !in_exec_tree
            && !is_written
            && !sys::is_special(path)
            && !path.is_dir()
            && path != job.source
    };
    let part = trace.stages().filter(|stage| Path::new(&stage.words[stage.name_at]).ends_with("split-file")).find_map(
        |stage| {
            let [.., source, folder] = stage.arguments() else { return None };
            let (source, name) = (
                stage.directory.join(source),
                path.strip_prefix(files::normalize(&stage.directory.join(folder))).ok()?,
            );
            let has_part = tools::split_file_parts(&std::fs::read(&source).ok()?)
                .iter()
                .any(|part| part.name == sys::bytes(name.as_os_str()));
            (has_part && !source.starts_with(&job.output_folder)).then(|| (source, Some(name.to_owned())))
        },
    );
    part.or_else(|| is_kept(path).then(|| (path.to_owned(), None)))
}
