//! What every tool does alike: loads modules, writes output and reports failure.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flint_ir::Module;
use flint_ir::print::Style;
use flint_reader::{Loaded, Options};

use crate::command_line::Common;
use crate::{Exit, Invocation, Tool};

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Why a tool stops early.
pub(crate) enum Failure {
    /// `tool: error: message`, and exit code 1.
    Error(String),
    /// `tool: message`, and exit code 1.
    Plain(String),
    /// `LLVM ERROR: message`, and an abort, where LLVM's tool aborts too.
    Fatal(String),
    /// The tool has said all that there is to say.
    Exit(Exit),
}

/// Stops an endless input before it takes all memory. One byte more would fill the buffer and make it double.
const LONGEST_INPUT: u64 = (1 << 30) - 1;

/// The only version of the debug-info format that is current.
const DEBUG_INFO_VERSION: u64 = 3;

pub(crate) struct Session<'a> {
    pub tool: Tool,
    pub io: Invocation<'a>,
    pub common: Common,
    /// Whether the tool takes debug-info types with one identifier to be one type.
    pub merges_debug_types: bool,
    /// Whether the user wants a long search to end.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    /// Looks up an environment variable for a program that `lli` runs.
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
}

/// Whether a path stands for a standard stream.
pub(crate) fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of an input in messages, and as its module's identifier.
pub(crate) fn display_name(path: &Path) -> String {
    if is_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The input's name with an extension among `from` replaced by `to`, or `-` for `-`.
pub(crate) fn derived_output(input: &Path, from: &[&str], to: &str) -> PathBuf {
    match input.extension() {
        _ if is_stream(input) => input.to_owned(),
        Some(extension) if from.iter().any(|&known| extension == known) => input.with_extension(to),
        _ => input.with_added_extension(to),
    }
}

/// An operating system error in the system's own words.
pub(crate) fn describe(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// Reads a module from text or bitcode, and upgrades it.
pub(crate) fn parse(bytes: &[u8], name: &str, options: &Options) -> Result<Loaded> {
    if !flint_bitcode::is_bitcode(bytes) {
        return flint_reader::read(bytes, name, options).map_err(|error| Failure::Plain(error.to_string()));
    }
    let module = flint_bitcode::read(bytes, name).map_err(|error| Failure::Error(format!("{name}: {error}")))?;
    let mut loaded = flint_reader::upgrade(module);
    options.apply_target(&mut loaded.module);
    Ok(loaded)
}

impl<'a> Session<'a> {
    pub fn new(tool: Tool, io: Invocation<'a>) -> Session<'a> {
        Session {
            tool,
            io,
            common: Common::default(),
            merges_debug_types: false,
            should_stop: &|| false,
            variable: &|_| None,
        }
    }

    /// Writes to standard error. There is nowhere to report that this failed.
    pub fn report(&mut self, text: &str) {
        let _ = self.io.stderr.write_all(text.as_bytes());
    }

    /// Warns of something harmless.
    pub fn note(&mut self, text: &str) {
        self.remark(&format!("{}: warning: {text}\n", self.tool.name()));
    }

    fn remark(&mut self, text: &str) {
        match &mut self.io.notes {
            Some(notes) => _ = notes.write_all(text.as_bytes()),
            None => self.report(text),
        }
    }

    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>> {
        // Room that is never written costs nothing, and saves copying a large input as it arrives.
        let mut bytes = Vec::with_capacity(if self.io.threads > 1 { 4 << 20 } else { 0 });
        let read = match is_stream(path) {
            true => (&mut self.io.stdin).take(LONGEST_INPUT).read_to_end(&mut bytes),
            false => File::open(self.io.directory.join(path)).and_then(|file| {
                bytes.try_reserve(file.metadata()?.len().min(LONGEST_INPUT) as usize)?;
                file.take(LONGEST_INPUT).read_to_end(&mut bytes)
            }),
        };
        let read = read.and_then(|length| match length as u64 {
            LONGEST_INPUT => {
                Err(std::io::Error::other(format!("it exceeds the limit of {} GiB", LONGEST_INPUT.div_ceil(1 << 30))))
            }
            _ => Ok(bytes),
        });
        read.map_err(|error| {
            Failure::Plain(format!("{}: error: Could not open input file: {}", display_name(path), describe(&error)))
        })
    }

    /// Reads a module from text or bitcode, upgrades it and, if asked, verifies it.
    pub fn load(&mut self, path: &Path, options: &Options, verify: bool) -> Result<Module> {
        let (bytes, name) = (self.read(path)?, display_name(path));
        let options =
            Options { allow_incomplete: self.common.allows_incomplete, threads: self.io.threads, ..options.clone() };
        let Loaded { mut module, notes } = parse(&bytes, &name, &options)?;
        for note in notes {
            self.note(&format!("{note} in {name}"));
        }
        if verify {
            self.verify_input(&mut module, &name, flint_bitcode::is_bitcode(&bytes))?;
        }
        Ok(module)
    }

    fn run_verifier(&self, module: &Module) -> flint_verifier::Report {
        let options = flint_verifier::Options {
            threads: self.io.threads,
            merges_debug_types: self.merges_debug_types,
            checks_scope_dominance: self.common.checks_scope_dominance,
        };
        flint_verifier::verify_with(module, options)
    }

    /// Verifies a module that was just read. Debug info that is broken or of another version is dropped, with a note.
    /// So are the type tags of bitcode if one is broken, since nobody can edit that to repair it.
    fn verify_input(&mut self, module: &mut Module, name: &str, is_bitcode: bool) -> Result<()> {
        let version = module
            .flag("Debug Info Version")
            .and_then(|flag| module.ctx.md_as_int(flag))
            .map_or(0, |flag| flag.low_u64());
        if version != DEBUG_INFO_VERSION && module.strip_debug_info() {
            self.note(&format!("ignoring debug info with an invalid version ({version}) in {name}"));
        }
        let mut report = self.run_verifier(module);
        if is_bitcode && report.broken_type_tags {
            module.strip_type_tags();
            self.note(&format!("ignoring invalid type tags in {name}"));
            report = self.run_verifier(module);
        }
        if !report.broken && !report.broken_debug_info {
            return Ok(());
        } else if !report.broken && module.strip_debug_info() && !flint_verifier::verify(module).broken_debug_info {
            self.remark(&report.text);
            self.note(&format!("ignoring invalid debug info in {name}"));
            return Ok(());
        } else if self.tool == Tool::LlvmAs {
            let problems = report.text.strip_suffix('\n').unwrap_or(&report.text);
            return Err(Failure::Plain(format!("assembly parsed, but does not verify as correct!\n{problems}")));
        }
        self.report(&report.text);
        Err(Failure::Plain(format!("{name}: error: input module is broken!")))
    }

    /// Checks a module that a tool has made or changed.
    pub fn verify(&mut self, module: &Module) -> Result<()> {
        let report = self.run_verifier(module);
        if !report.broken {
            return Ok(());
        }
        self.report(&report.text);
        Err(Failure::Fatal("Broken module found, compilation aborted!".into()))
    }

    /// Writes a module as text or as bitcode.
    pub fn write_module(&mut self, path: &Path, module: &mut Module, as_text: bool) -> Result<()> {
        let style = Style { threads: self.io.threads, use_orders: self.common.use_orders_in_text };
        if let Some(keep) = if as_text { style.use_orders.then_some(true) } else { self.common.use_orders_in_bitcode } {
            module.keep_use_orders(keep);
        }
        let parts = match as_text {
            true => flint_ir::print::module_in_parts(module, style),
            false => vec![flint_bitcode::write(module).map_err(Failure::Error)?],
        };
        match &parts[..] {
            [whole] => self.write(path, whole),
            _ if is_stream(path) => parts.iter().try_for_each(|part| self.write(path, part)),
            _ => self.write(path, &parts.concat()),
        }
    }

    /// Writes to standard output or to a file, which then holds either all of `bytes` or what it held before.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let written = match is_stream(path) {
            true => self.io.stdout.write_all(bytes).and_then(|()| self.io.stdout.flush()),
            false => replace_file(&self.io.directory.join(path), bytes),
        };
        let name = || if is_stream(path) { "standard output".to_owned() } else { format!("'{}'", path.display()) };
        written.map_err(|error| Failure::Error(format!("cannot write {}: {}", name(), describe(&error))))
    }

    pub fn finish(mut self, result: Result<()>) -> Exit {
        let name = self.tool.name();
        let (message, exit) = match result {
            Ok(()) => return Exit::Code(0),
            Err(Failure::Exit(exit)) => return exit,
            Err(Failure::Error(message)) => (format!("{name}: error: {message}\n"), Exit::Code(1)),
            Err(Failure::Plain(message)) => (format!("{name}: {message}\n"), Exit::Code(1)),
            Err(Failure::Fatal(message)) => (format!("LLVM ERROR: {message}\n"), Exit::Abort),
        };
        self.report(&message);
        exit
    }
}

pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // A device, a pipe or a link must stay what it is.
    if std::fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, bytes);
    }
    let mut file = tempfile::Builder::new()
        .prefix(".flint")
        .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
