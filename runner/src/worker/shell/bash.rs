//! Runs a test's lines in one real `bash`, so that variables and functions last from line to line.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::stage::{Program, Stage};
use super::syntax::split_readfile;
use super::{LineReport, Shell, concurrent};
use crate::sys::{self, environment, files, text};
use crate::worker::script::RunLine;

/// `line` as bash must read it: each literal is escaped to suit the quotes that it stands in.
pub fn spell(line: &str) -> Vec<u8> {
    let mut line = line.to_owned();
    while let Some((before, path, after)) = split_readfile(&line) {
        line = format!("{before}$(cat {path}){after}");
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

/// The line number and text that the script last wrote to its `marker` file.
pub fn read_marker(marker: &Path) -> Option<(u32, String)> {
    let content = files::read_text(marker).ok()?;
    let (line, written) = content.split_once(' ')?;
    Some((line.parse().ok()?, written.to_owned()))
}

impl Shell<'_> {
    /// Runs `lines` from a script beside `temporary`. Returns the number of the last line that started, and the report.
    pub fn run_in_bash(&self, lines: &[RunLine], temporary: &Path) -> Result<(u32, LineReport)> {
        let (script_path, marker) = (temporary.with_extension("script"), temporary.with_extension("script-line"));
        let mut script = String::from(if self.config.pipefail { "set -o pipefail\n" } else { "" });
        for RunLine { line, written, expanded } in lines.iter().filter(|line| !line.expanded.trim().is_empty()) {
            let mark = text::quote(format!("{line} {}", text::display(written)));
            let command = text::decode(&spell(expanded));
            writeln!(script, "printf %s {mark} >| {}\n{{ {command}\n}} || exit", text::quote(&marker))?;
        }
        files::write(&script_path, &text::encode(&script))?;
        let _ = std::fs::remove_file(&marker);
        self.journal.follow_marker(&marker);

        let state = &self.state;
        let search_path = [state.environment.get("PATH"), Some(sys::DEFAULT_PATH.as_ref())];
        let bash = search_path
            .into_iter()
            .flatten()
            .find_map(|folders| environment::programs("bash".as_ref(), folders, &state.directory).next());
        let program = Program::External(bash.context("'bash': command not found")?);
        let words = vec!["bash".into(), script_path.into()];
        let stages = concurrent::run(
            &[Stage::new(program, words, state.environment.clone(), Arc::clone(&state.directory))],
            self,
        )?;
        let line = read_marker(&marker).map_or(0, |(line, _)| line);
        Ok((line, LineReport { status: stages[0].status, pipelines: vec![stages], ..LineReport::default() }))
    }
}
