//! Gets one command ready to run: expands its words, opens its files, and has its program looked up.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::builtin::Captured;
use super::hook::StageHook;
use super::syntax::{Command, Redirect, Stream};
use super::{Shell, StageReport, words};
use crate::model::config::Syntax;
use crate::model::tool::Tool;
use crate::sys::environment::Environment;
use crate::sys::observe::{self, Use};
use crate::sys::{self, Status, text};
use crate::worker::tools::Wrapper;

/// What runs.
#[derive(Clone)]
pub enum Program {
    Builtin(Tool),
    External(PathBuf),
    /// Nothing: as in bash, the stage prints this and ends with this code, and the line goes on.
    Broken(u8, String),
}

/// Where standard input comes from.
pub enum Input {
    /// The stage before, or nothing for the first.
    Pipe,
    File(PathBuf, File),
    Bytes(Vec<u8>),
}

/// Where an output stream goes.
#[derive(Clone)]
pub enum Output {
    /// The next stage, or the report for the last.
    Pipe,
    /// The report.
    Errors,
    File(Arc<File>),
}

impl Output {
    pub fn is_same(&self, other: &Output) -> bool {
        match (self, other) {
            (Output::Pipe, Output::Pipe) | (Output::Errors, Output::Errors) => true,
            (Output::File(one), Output::File(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

/// A redirection's file cannot be opened in this way.
#[derive(Debug)]
pub struct CannotRedirect(&'static str, PathBuf);

impl std::fmt::Display for CannotRedirect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot {} {}", self.0, self.1.display())
    }
}

/// A command that is ready to run.
pub struct Stage {
    pub words: Vec<OsString>,
    pub name_at: usize,
    pub program: Program,
    /// What runs in the program's place.
    pub hook: Option<Arc<dyn StageHook>>,
    /// Outermost first.
    pub wrappers: Vec<Wrapper>,
    pub environment: Environment,
    pub directory: Arc<Path>,
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
    /// Whether the pipeline has other stages.
    pub is_piped: bool,
    output_file: Option<PathBuf>,
}

impl Stage {
    /// A stage with no wrappers and no redirections.
    pub fn new(program: Program, words: Vec<OsString>, environment: Environment, directory: Arc<Path>) -> Stage {
        let (stdin, stdout, stderr) = (Input::Pipe, Output::Pipe, Output::Errors);
        Stage {
            words,
            name_at: 0,
            program,
            hook: None,
            wrappers: Vec::new(),
            environment,
            directory,
            stdin,
            stdout,
            stderr,
            is_piped: false,
            output_file: None,
        }
    }

    /// `is_last` tells whether the command ends its pipeline.
    pub fn prepare(command: &Command, shell: &Shell<'_>, is_last: bool) -> Result<Stage> {
        let (directory, syntax) = (&shell.state.directory, shell.config.syntax);
        let mut words = Vec::with_capacity(command.words.len());
        for word in &command.words {
            words::expand(word, directory, syntax, &mut words)?;
        }
        let mut stage =
            Stage::new(Program::Builtin(Tool::True), words, shell.state.environment.clone(), Arc::clone(directory));
        for redirect in &command.redirects {
            match stage.redirect(redirect, syntax) {
                Err(error) if syntax == Syntax::Bash => {
                    stage.program = Program::Broken(1, format!("{error:#}"));
                    return Ok(stage);
                }
                result => result?,
            }
        }
        stage.program = super::lookup::find_program(&mut stage, shell)?;
        if let Some(hook) = shell.hook.as_ref().filter(|hook| hook.claims(&stage)) {
            stage.hook = Some(Arc::clone(hook));
        } else if let Some(stand_ins) = &shell.stand_ins
            && is_last
            && shell.state.limits.is_empty()
            && stand_ins.claims(&stage)
        {
            stage.hook = Some(stand_ins.clone());
        }
        Ok(stage)
    }

    /// The program to start on the stage's own streams, unless the stage runs on buffers.
    pub fn process(&self) -> Option<&Path> {
        match &self.program {
            Program::External(path) if self.hook.is_none() => Some(path),
            _ => None,
        }
    }

    /// Whether the command's own name, without its folder, is `name`.
    pub fn is_named(&self, name: &str) -> bool {
        Path::new(self.name()).ends_with(name)
    }

    pub fn name(&self) -> &OsStr {
        &self.words[self.name_at]
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.words[self.name_at + 1..]
    }

    pub fn search_path(&self) -> &OsStr {
        self.environment.get("PATH").unwrap_or(sys::DEFAULT_PATH.as_ref())
    }

    fn redirect(&mut self, redirect: &Redirect, syntax: Syntax) -> Result<()> {
        let (stream, output) = match redirect {
            Redirect::Text(text) => {
                self.stdin = Input::Bytes(text::encode(text));
                return Ok(());
            }
            Redirect::Read(word) => {
                let path = self.redirected_path(word, syntax)?;
                if !sys::names_own_stream(path.as_os_str()) {
                    observe::declare(&path, Use::Read);
                    let file = File::open(&path).with_context(|| CannotRedirect("read", path.clone()))?;
                    self.stdin = Input::File(path, file);
                }
                return Ok(());
            }
            Redirect::Join(Stream::Stdout) => (Stream::Stdout, self.stderr.clone()),
            Redirect::Join(Stream::Stderr) => (Stream::Stderr, self.stdout.clone()),
            Redirect::Write(stream, word) | Redirect::Append(stream, word) => {
                let path = self.redirected_path(word, syntax)?;
                observe::declare(&path, if let Redirect::Append(..) = redirect { Use::Amend } else { Use::Create });
                let output = match (path.to_str(), redirect) {
                    (Some(path), _) if sys::STDOUT_PATHS.contains(&path) => Ok(self.stdout.clone()),
                    (Some(path), _) if sys::STDERR_PATHS.contains(&path) => Ok(self.stderr.clone()),
                    (_, Redirect::Append(..)) => {
                        File::options().create(true).append(true).open(&path).map(Output::from)
                    }
                    // In Tcl syntax, the stages of a pipeline share one file for their errors.
                    _ => sys::create_for_output(&path, *stream == Stream::Stderr && syntax == Syntax::Tcl)
                        .map(Output::from),
                };
                let output = output.with_context(|| CannotRedirect("write", path.clone()))?;
                self.output_file = Some(path);
                (*stream, output)
            }
        };
        *(if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }) = output;
        Ok(())
    }

    fn redirected_path(&self, word: &str, syntax: Syntax) -> Result<PathBuf> {
        let mut paths = Vec::new();
        words::expand(word, &self.directory, syntax, &mut paths)?;
        let [path] = paths.as_slice() else { bail!("'{}' names more than one file to redirect", text::display(word)) };
        ensure!(!path.is_empty(), "the name of a file to redirect is empty");
        Ok(self.directory.join(path))
    }

    /// The report of a stage that ended with `own_status`, without its streams.
    pub fn report(&self, own_status: Status) -> StageReport {
        StageReport {
            words: self.words.clone(),
            name_at: self.name_at,
            tool: if let Program::Builtin(tool) = &self.program { Some(*tool) } else { None },
            program: if let Program::External(path) = &self.program { Some(path.clone()) } else { None },
            directory: Arc::clone(&self.directory),
            input_file: if let Input::File(path, _) = &self.stdin { Some(path.clone()) } else { None },
            output_file: self.output_file.clone(),
            own_status,
            status: self.wrappers.iter().rev().fold(own_status, |status, wrapper| wrapper.apply(status)),
            input: Vec::new(),
            stdout: Vec::new(),
            stderr: Vec::new(),
        }
    }

    /// Sends a built-in's output where it belongs. What is meant for the next stage goes to `piped`, if there is one.
    pub fn deliver(&self, captured: Captured, piped: Option<&mut Vec<u8>>) -> StageReport {
        let mut report = self.report(captured.status);
        let pipe = piped.unwrap_or(&mut report.stdout);
        for (bytes, output) in [(captured.stdout, &self.stdout), (captured.stderr, &self.stderr)] {
            match output {
                _ if bytes.is_empty() => {}
                Output::Pipe => *pipe = bytes,
                Output::Errors => report.stderr = bytes,
                Output::File(file) => {
                    if let Err(error) = file.as_ref().write_all(&bytes) {
                        let message = format!("{}: write error: {error}\n", self.name().display());
                        return StageReport { stderr: message.into_bytes(), ..self.report(Status::Code(1)) };
                    }
                }
            }
        }
        report
    }
}

impl From<File> for Output {
    fn from(file: File) -> Output {
        Output::File(Arc::new(file))
    }
}
