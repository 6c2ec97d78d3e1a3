//! Gets one command ready to run: expands its words, peels off `not` and `env`, finds the program and opens its files.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::builtin::Captured;
use super::syntax::{Command, Redirect, Stream};
use super::{Shell, StageReport, words};
use crate::sys::environment::{self, Environment};
use crate::sys::{self, Status, text};
use crate::worker::tools::{Tool, Wrapper};

/// What runs.
#[derive(Clone)]
pub enum Program {
    Builtin(Tool),
    External(PathBuf),
    /// An `opt` whose passes are counted and limited.
    Probed(Box<Program>),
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
    /// Outermost first.
    wrappers: Vec<Wrapper>,
    pub environment: Environment,
    pub directory: Arc<Path>,
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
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
            wrappers: Vec::new(),
            environment,
            directory,
            stdin,
            stdout,
            stderr,
            output_file: None,
        }
    }

    pub fn prepare(command: &Command, shell: &Shell<'_>) -> Result<Stage> {
        let directory = &shell.state.directory;
        let mut words = Vec::with_capacity(command.words.len());
        for word in &command.words {
            words::expand(word, directory, &mut words)?;
        }
        let mut stage =
            Stage::new(Program::Builtin(Tool::True), words, shell.state.environment.clone(), Arc::clone(directory));
        command.redirects.iter().try_for_each(|redirect| stage.redirect(redirect))?;
        stage.program = stage.find_program(shell)?;
        if shell.pass_probe.is_some() && super::passes::is_opt(stage.name()) {
            stage.program = Program::Probed(Box::new(stage.program));
        }
        Ok(stage)
    }

    pub fn name(&self) -> &OsStr {
        &self.words[self.name_at]
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.words[self.name_at + 1..]
    }

    fn find_program(&mut self, shell: &Shell<'_>) -> Result<Program> {
        loop {
            let next = self.arguments().first().and_then(|word| Tool::from_name(word.to_str()?));
            let tool = match shell.config.builtin(self.name()) {
                // No external `not` could run `cd`.
                None if self.name() == "not" && matches!(next, Some(Tool::State(_))) => Tool::Not,
                None if shell.record_checks && Path::new(self.name()).ends_with("FileCheck") => Tool::FileCheck,
                None => return self.find_external(),
                Some(tool) => tool,
            };
            let skipped = match tool {
                Tool::Not | Tool::Ignore => {
                    let (wrapper, flags) = Wrapper::parse(tool, self.arguments())?;
                    if wrapper == Wrapper::NotCrash {
                        // LLVM's tools would spend most of their time on a backtrace that no one reads.
                        self.environment.set("LLVM_DISABLE_SYMBOLIZATION".into(), Some("1".into()));
                    }
                    self.wrappers.push(wrapper);
                    flags
                }
                Tool::Env => match apply_env(&self.words[self.name_at + 1..], &self.environment) {
                    None => return self.find_external(),
                    Some((environment, used)) => {
                        self.environment = environment;
                        if used == self.arguments().len() {
                            return Ok(Program::Builtin(Tool::Env));
                        }
                        used
                    }
                },
                // In process, /dev/stdout would be the worker's, and a limit would not hold.
                _ if tool.opens_arguments()
                    && !shell.record_checks
                    && (!shell.state.limits.is_empty()
                        || self.arguments().iter().any(|word| sys::names_own_stream(word))) =>
                {
                    return if tool.has_link() {
                        Ok(Program::External(shell.lit.into()))
                    } else {
                        self.find_external()
                    };
                }
                _ => return Ok(Program::Builtin(tool)),
            };
            self.name_at += 1 + skipped;
        }
    }

    fn find_external(&self) -> Result<Program> {
        let name = self.name();
        let found = if sys::bytes(name).contains(&b'/') {
            Some(self.directory.join(name)).filter(|path| path.exists())
        } else {
            environment::programs(name, self.search_path(), &self.directory).next()
        };
        found.map(Program::External).with_context(|| format!("'{}': command not found", name.display()))
    }

    pub fn search_path(&self) -> &OsStr {
        self.environment.get("PATH").unwrap_or(sys::DEFAULT_PATH.as_ref())
    }

    fn redirect(&mut self, redirect: &Redirect) -> Result<()> {
        let (stream, output) = match redirect {
            Redirect::Text(text) => {
                self.stdin = Input::Bytes(text::encode(text));
                return Ok(());
            }
            Redirect::Read(word) => {
                let path = self.redirected_path(word)?;
                if !sys::names_own_stream(path.as_os_str()) {
                    let file = File::open(&path).with_context(|| CannotRedirect("read", path.clone()))?;
                    self.stdin = Input::File(path, file);
                }
                return Ok(());
            }
            Redirect::Join(Stream::Stdout) => (Stream::Stdout, self.stderr.clone()),
            Redirect::Join(Stream::Stderr) => (Stream::Stderr, self.stdout.clone()),
            Redirect::Write(stream, word) | Redirect::Append(stream, word) => {
                let path = self.redirected_path(word)?;
                let output = match (path.to_str(), redirect) {
                    (Some(path), _) if sys::STDOUT_PATHS.contains(&path) => Ok(self.stdout.clone()),
                    (Some(path), _) if sys::STDERR_PATHS.contains(&path) => Ok(self.stderr.clone()),
                    (_, Redirect::Append(..)) => {
                        File::options().create(true).append(true).open(&path).map(Output::from)
                    }
                    // In Tcl syntax, the stages of a pipeline share one file for their errors.
                    _ if *stream == Stream::Stderr => sys::create_for_appending(&path).map(Output::from),
                    _ => File::create(&path).map(Output::from),
                };
                let output = output.with_context(|| CannotRedirect("write", path.clone()))?;
                self.output_file = Some(path);
                (*stream, output)
            }
        };
        *(if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }) = output;
        Ok(())
    }

    fn redirected_path(&self, word: &str) -> Result<PathBuf> {
        let mut paths = Vec::new();
        words::expand(word, &self.directory, &mut paths)?;
        let [path] = paths.as_slice() else { bail!("'{}' names more than one file to redirect", text::display(word)) };
        Ok(self.directory.join(path))
    }

    /// The report of a stage that ended with `own_status`, without its streams.
    pub fn report(&self, own_status: Status) -> StageReport {
        let inner = if let Program::Probed(inner) = &self.program { inner } else { &self.program };
        StageReport {
            words: self.words.clone(),
            name_at: self.name_at,
            tool: if let Program::Builtin(tool) = inner { Some(*tool) } else { None },
            program: if let Program::External(path) = inner { Some(path.clone()) } else { None },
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

/// The environment that `env ARGUMENTS` makes, and how many arguments that took. `None` if it has a flag that we lack.
fn apply_env(arguments: &[OsString], environment: &Environment) -> Option<(Environment, usize)> {
    let mut environment = environment.clone();
    let mut used = 0;
    while let Some(word) = arguments.get(used) {
        match sys::bytes(word) {
            b"-i" => environment = Environment::default(),
            b"-u" => {
                used += 1;
                environment.set(arguments.get(used)?.clone(), None);
            }
            [b'-', ..] => return None,
            _ if environment.assign(word) => {}
            _ => break,
        }
        used += 1;
    }
    Some((environment, used))
}
