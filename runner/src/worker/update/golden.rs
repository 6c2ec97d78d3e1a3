//! The update for a failed `diff` of a file that is kept with the test against one that the test produced.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::model::job::Job;
use crate::model::outcome::Change;
use crate::sys::{self, files, text};
use crate::worker::execute::Trace;
use crate::worker::shell::StageReport;
use crate::worker::tools;

/// Where the content of a file is kept: in a file, or in a named part of one that `split-file` splits.
type Home = (PathBuf, Option<PathBuf>);

/// Gives the kept file the content of the other.
pub fn propose(job: &Job, stage: &StageReport, trace: &Trace) -> Result<Change> {
    let Some(operands) = tools::diff_operands(stage.arguments()) else { return Ok(Change::default()) };
    let paths =
        operands.map(|name| if name == "-" { stage.input_file.clone() } else { Some(stage.directory.join(name)) });
    let paths = paths.map(|path| path.map(|path| files::normalize(&path)));
    let mut homes = paths.each_ref().map(|path| home(job, path.as_deref()?, trace));
    let mut input = None;
    for (path, home) in paths.iter().zip(&mut homes) {
        if let Some(path) = path
            && home.is_some()
            && is_used_elsewhere(path, trace)
        {
            (input, *home) = (Some(files::shorten(path).display()), None);
        }
    }
    let ((file, part), actual) = match (homes, input) {
        ([Some(home), None], _) => (home, &paths[1]),
        ([None, Some(home)], _) => (home, &paths[0]),
        ([None, None], Some(input)) => bail!("{input} is also an input of the test"),
        _ => return Ok(Change::default()),
    };
    let actual = actual.as_deref().map_or_else(|| Ok(stage.input.clone()), files::read)?;
    let old = if file.exists() { Some(files::read(&file)?) } else { None };
    let mut content = old.clone().unwrap_or_default();
    let range = match &part {
        Some(name) => tools::split_file_parts(&content)
            .into_iter()
            .find(|part| part.name == sys::bytes(name.as_os_str()))
            .map(|part| part.range),
        None => Some(0..content.len()),
    };
    let Some(range) = range else { return Ok(Change::default()) };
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
    Ok(Change::Edit { path: file.into(), old, new: content, part: part.map(Into::into) })
}

/// Whether a command other than a comparison names the file. Its output may depend on it, or it may have changed it.
fn is_used_elsewhere(path: &Path, trace: &Trace) -> bool {
    let real = files::real_path(path);
    let mut others = trace.stages().filter(|stage| stage.name() != "diff" && stage.name() != "cmp");
    others.any(|stage| stage.mentioned_paths().any(|mentioned| files::real_path(&mentioned) == real))
}

/// `None` if the test made the file, or if it is no file of the project.
fn home(job: &Job, path: &Path, trace: &Trace) -> Option<Home> {
    let (source, directory, output_folder) = (job.source(), job.directory(), job.output_folder());
    let is_written = trace.stages().any(|stage| {
        stage.output_file.as_deref() == Some(path)
            || stage.words.windows(2).any(|pair| pair[0] == "-o" && stage.directory.join(&pair[1]) == path)
    });
    if is_written {
        return None;
    }
    for stage in trace.stages().filter(|stage| stage.name() == "split-file") {
        let [.., whole, folder] = stage.arguments() else { continue };
        let whole = stage.directory.join(whole);
        let Ok(name) = path.strip_prefix(files::normalize(&stage.directory.join(folder))) else { continue };
        let content = std::fs::read(&whole).unwrap_or_default();
        let has_part = tools::split_file_parts(&content).iter().any(|part| part.name == sys::bytes(name.as_os_str()));
        if has_part && !whole.starts_with(&output_folder) {
            return Some((whole, Some(name.to_owned())));
        }
    }
    let in_exec_tree = path.starts_with(&directory) && !source.starts_with(&directory);
    if path.starts_with(&output_folder) || in_exec_tree || sys::is_special(path) || path.is_dir() || path == source {
        return None;
    }
    Some((path.to_owned(), None))
}
