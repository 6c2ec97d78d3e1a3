//! Runs a test's lines in one real `bash`, so that variables and functions last from line to line.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use memchr::memmem;

use crate::sys::{self, Status, environment, files, text};
use crate::worker::script::RunLine;
use crate::worker::shell::stage::{Program, Stage};
use crate::worker::shell::syntax::split_readfile;
use crate::worker::shell::{LineReport, Shell, concurrent};

/// The script's own output and errors, whatever a test does with descriptors 1 and 2. No line sees them.
const SAVED_STREAMS: [u8; 2] = [41, 42];

/// `line` as bash must read it: each literal is escaped to suit the quotes that it stands in.
pub fn spell(line: &str) -> Vec<u8> {
    spell_with(line, "")
}

/// `on_missing_file` follows the command that does a `%{readfile:...}`.
fn spell_with(line: &str, on_missing_file: &str) -> Vec<u8> {
    let mut line = line.to_owned();
    while let Some((before, path, after)) = split_readfile(&line) {
        line = format!("{before}$(cat {path}{on_missing_file}){after}");
    }
    let mut spelled = Vec::new();
    let (mut quote, mut escaped) = (None, false);
    for character in line.chars() {
        if let Some(byte) = text::literal_byte(character) {
            match (quote, byte) {
                (Some('\''), b'\'') => spelled.extend(br"'\''"),
                (None, b'\n') => spelled.extend(b"'\n'"),
                (Some('"'), b'"' | b'\\' | b'$' | b'`') => spelled.extend([b'\\', byte]),
                (None, _) if byte.is_ascii() && byte != b'%' && !escaped => spelled.extend([b'\\', byte]),
                _ => spelled.push(byte),
            }
        } else {
            spelled.extend(character.encode_utf8(&mut [0; 4]).bytes());
            if !escaped && matches!(character, '\'' | '"') {
                quote = if quote == Some(character) { None } else { quote.or(Some(character)) };
            }
        }
        escaped = character == '\\' && !escaped && quote != Some('\'');
    }
    spelled
}

/// The bash on the test's PATH, or else the system's.
pub fn find(shell: &Shell<'_>) -> Result<PathBuf> {
    let search_paths = [shell.state.environment.get("PATH"), Some(sys::DEFAULT_PATH.as_ref())];
    let first_in = |folders| environment::programs("bash".as_ref(), folders, &shell.state.directory).next();
    search_paths.into_iter().flatten().find_map(first_in).context("'bash': command not found")
}

/// What the script prints on both streams before a line, so that its output can be told from that of the line before.
fn divider(index: usize) -> String {
    format!("--- command {} of the script ---", index + 1)
}

fn script(lines: &[RunLine], marker: &Path, pipefail: bool) -> Result<String> {
    let [output, errors] = SAVED_STREAMS;
    let mut script = format!("exec {output}>&1 {errors}>&2\n");
    // Bash ignores the status of a substitution, so one that cannot read its file has to end the script by a signal.
    if lines.iter().any(|line| split_readfile(&line.expanded).is_some()) {
        script += "trap 'exit 1' USR1\n";
    }
    if pipefail {
        script += "set -o pipefail\n";
    }
    for (index, RunLine { line, written, expanded }) in lines.iter().enumerate() {
        let (divider, mark) = (divider(index), text::quote(format!("{line} {}", text::display(written))));
        writeln!(script, "builtin echo '{divider}' >&{output}; builtin echo '{divider}' >&{errors}")?;
        if !expanded.trim().is_empty() {
            let command = text::decode(&spell_with(expanded, " || kill -USR1 $$"));
            writeln!(script, "builtin printf %s {mark} >| {}", text::quote(marker))?;
            writeln!(script, "{{ {command}\n}} {output}>&- {errors}>&- || exit")?;
        }
    }
    Ok(script)
}

/// What each line that started has printed on one stream.
fn split_by_line(mut rest: &[u8]) -> Vec<Vec<u8>> {
    let mut parts = vec![Vec::new()];
    for index in 0.. {
        let divider = divider(index) + "\n";
        let Some(at) = memmem::find(rest, divider.as_bytes()) else { break };
        parts.last_mut().expect("there is a first").extend(&rest[..at]);
        // What bash itself says as it starts goes with the first line.
        if index > 0 {
            parts.push(Vec::new());
        }
        rest = &rest[at + divider.len()..];
    }
    parts.last_mut().expect("there is a first").extend(rest);
    parts
}

impl Shell<'_> {
    /// Runs `lines` from a script beside `temporary`, and returns the report of each that started.
    pub fn run_in_bash(&mut self, lines: Vec<RunLine>, temporary: &Path) -> Result<Vec<(RunLine, LineReport)>> {
        let (script_path, marker) = (temporary.with_extension("script"), temporary.with_extension("script-line"));
        files::write(&script_path, &text::encode(&script(&lines, &marker, self.config.pipefail)?))?;
        let _ = std::fs::remove_file(&marker);
        self.journal.follow_marker(&marker);

        let (words, state) = (vec!["bash".into(), script_path.into()], &self.state);
        let bash = [Stage::new(
            Program::External(find(self)?),
            words,
            state.environment.clone(),
            Arc::clone(&state.directory),
        )];
        let whole = concurrent::run(&bash, self)?.remove(0);
        let [outputs, errors] = [&whole.stdout, &whole.stderr].map(|stream| split_by_line(stream));
        let started = outputs.len().max(errors.len()).min(lines.len());
        let (mut outputs, mut errors, mut reports) = (outputs.into_iter(), errors.into_iter(), Vec::new());
        for (index, line) in lines.into_iter().take(started).enumerate() {
            let status = if index + 1 == started { whole.status } else { Status::SUCCESS };
            let mut stages = vec![bash[0].report(status)];
            (stages[0].stdout, stages[0].stderr) =
                (outputs.next().unwrap_or_default(), errors.next().unwrap_or_default());
            if status.is_success() {
                self.forget_excess(&mut stages);
            }
            reports.push((line, LineReport { status, pipelines: vec![stages], ..LineReport::default() }));
        }
        Ok(reports)
    }
}
