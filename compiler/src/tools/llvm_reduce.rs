//! `llvm-reduce`: shrinks a file for as long as a script finds it interesting.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use flint_ir::Module;
use flint_reader::Options;
use flint_reducer::ir::{self, PASSES, Pass};
use flint_reducer::{Frame, Judge, Search, Stopped};

use crate::Exit;
use crate::command_line::Action::{Bare, File, IgnoredOneOf, IgnoredSwitch, Parsed, Switch, Text};
use crate::command_line::{BadValue, CommandLine, Inputs, flag, set_number};
use crate::session::{self, Failure, Result, Session};

/// LLVM's passes that have no like here. Skipping one is safe to accept, and asking for one is not.
const ABSENT_PASSES: [&str; 11] = [
    "special-globals",
    "distinct-metadata",
    "simplify-instructions",
    "ir-passes",
    "operands-nan",
    "operands-poison",
    "target-features-attr",
    "opcodes",
    "arguments-to-return",
    "inline-call-sites",
    "sink-defs-to-uses",
];

#[derive(Default)]
pub(crate) struct Settings {
    test: Option<PathBuf>,
    test_arguments: Vec<OsString>,
    output: Option<PathBuf>,
    reader: Options,
    jobs: Option<usize>,
    rounds: Option<usize>,
    chosen: Vec<Pass>,
    skipped: Vec<String>,
    optimize: Option<String>,
    is_in_place: bool,
    writes_bitcode: bool,
    tests_bitcode: bool,
    keeps_environment: bool,
    is_verbose: bool,
    lists_passes: bool,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "FILE",
    inputs: Inputs::AtMostOne,
    other_flag: None,
    flags: &[
        flag(&["test"], "The program that exits with 0 if the file in its last argument is interesting",
            File("PROGRAM", |s, path| s.test = Some(path))),
        flag(&["test-arg"], "An argument for it, before the file",
            File("ARGUMENT", |s, word| s.test_arguments.push(word.into()))),
        flag(&["o", "output"], "The output. The default is `reduced.ll`, or `reduced.bc` for bitcode",
            File("FILE", |s, path| s.output = Some(path))),
        flag(&["in-place"], "Replaces the input", Switch(|s, on| s.is_in_place = on)),
        flag(&["output-bitcode"], "Writes bitcode", Switch(|s, on| s.writes_bitcode = on)),
        flag(&["write-tmp-files-as-bitcode"], "Gives the test bitcode", Switch(|s, on| s.tests_bitcode = on)),
        flag(&["j"], "Runs this many tests at once. The default is 1, since a script may use fixed file names",
            Parsed("N", |s, text| set_number::<usize, _>(&mut s.jobs, text))),
        flag(&["max-pass-iterations"], "The most rounds of all passes. By default they go on while they gain",
            Parsed("N", |s, text| set_number::<usize, _>(&mut s.rounds, text))),
        flag(&["delta-passes"], "Runs only these passes", Parsed("A,B", Settings::choose)),
        flag(&["skip-delta-passes"], "Leaves these out", Parsed("A,B", Settings::skip)),
        flag(&["print-delta-passes"], "Lists the passes", Bare(|s| s.lists_passes = true)),
        flag(&["ir-passes"], "Also tries this pipeline of the optimiser after each round",
            Parsed("PIPELINE", Settings::set_pipeline)),
        flag(&["mtriple"], "Replaces the module's target triple",
            Text("TRIPLE", |s, text| s.reader.triple = Some(text.into()))),
        flag(&["preserve-debug-environment"], "Lets the test's crashes be symbolised and reported",
            Switch(|s, on| s.keeps_environment = on)),
        flag(&["verbose"], "Shows what the test prints", Switch(|s, on| s.is_verbose = on)),
        flag(&["x"], "The input is never machine IR", IgnoredOneOf(&["ir"])),
        flag(&["abort-on-invalid-reduction"], "An invalid candidate never reaches the test", IgnoredSwitch),
        flag(&["skip-verify-interesting-after-counting-chunks"], "That check is never made", IgnoredSwitch),
        flag(&["aggressive-named-md-reduction"], "All named metadata is reduced", IgnoredSwitch),
    ],
};

fn find_pass(name: &str) -> std::result::Result<Pass, BadValue> {
    let pass = PASSES.iter().find(|pass| pass.name == name);
    pass.copied().ok_or_else(|| format!("unknown delta pass '{name}'; -print-delta-passes lists them").into())
}

impl Settings {
    fn choose(&mut self, list: &str) -> std::result::Result<(), BadValue> {
        for name in list.split(',') {
            self.chosen.push(find_pass(name)?);
        }
        Ok(())
    }

    fn skip(&mut self, list: &str) -> std::result::Result<(), BadValue> {
        for name in list.split(',').filter(|name| !ABSENT_PASSES.contains(name)) {
            self.skipped.push(find_pass(name)?.name.into());
        }
        Ok(())
    }

    fn set_pipeline(&mut self, text: &str) -> std::result::Result<(), BadValue> {
        flint_optimizer::Pipeline::default().append(text, Default::default()).map_err(|error| error.to_string())?;
        self.optimize = Some(text.into());
        Ok(())
    }

    fn passes(&self) -> Vec<Pass> {
        let all = if self.chosen.is_empty() { PASSES } else { &self.chosen };
        all.iter().copied().filter(|pass| !self.skipped.iter().any(|name| name == pass.name)).collect()
    }
}

/// The user's test, and the file that holds the best so far.
struct Script<'a> {
    settings: &'a Settings,
    program: PathBuf,
    directory: PathBuf,
    /// Holds each seat's candidate.
    scratch: tempfile::TempDir,
    extension: OsString,
    /// Whether candidates are IR as text, which the test and the output may want as bitcode.
    is_ir: bool,
    output: Option<PathBuf>,
    best: Mutex<Vec<u8>>,
    should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Script<'_> {
    fn encode(&self, text: &[u8], as_bitcode: bool) -> std::result::Result<Vec<u8>, Stopped> {
        if !(self.is_ir && as_bitcode) {
            return Ok(text.to_vec());
        }
        let mut module = ir::read(text).expect("every candidate has been read back");
        flint_bitcode::write(&mut module).map_err(Stopped::Failed)
    }
}

impl Judge for Script<'_> {
    fn seats(&self) -> usize {
        self.settings.jobs.unwrap_or(1)
    }

    fn is_interesting(&self, seat: usize, text: &[u8]) -> std::result::Result<bool, Stopped> {
        let settings = self.settings;
        let extension = if self.is_ir && settings.tests_bitcode { "bc".as_ref() } else { self.extension.as_os_str() };
        let file = self.scratch.path().join(format!("candidate-{seat}")).with_extension(extension);
        std::fs::write(&file, self.encode(text, settings.tests_bitcode)?)
            .map_err(|error| Stopped::Failed(format!("cannot write '{}': {error}", file.display())))?;
        let mut command = Command::new(&self.program);
        command.args(&settings.test_arguments).arg(&file).current_dir(&self.directory).stdin(Stdio::null());
        if settings.is_verbose {
            command.stdout(std::io::stderr());
        } else {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        if !settings.keeps_environment {
            command.env("LLVM_DISABLE_SYMBOLIZATION", "1").env("LLVM_DISABLE_CRASH_REPORT", "1");
        }
        let status = command.status();
        // Ctrl-C reaches the test too, whose answer then means nothing.
        if (self.should_stop)() {
            return Err(Stopped::Interrupted);
        }
        let failed = |error| Stopped::Failed(format!("cannot run the test '{}': {error}", self.program.display()));
        Ok(status.map_err(failed)?.success())
    }

    fn keep(&self, _step: &str, text: &[u8]) -> std::result::Result<(), Stopped> {
        let bytes = self.encode(text, self.settings.writes_bitcode)?;
        if let Some(path) = &self.output {
            session::replace_file(path, &bytes)
                .map_err(|error| Stopped::Failed(format!("cannot write '{}': {error}", path.display())))?;
        }
        *self.best.lock().unwrap_or_else(PoisonError::into_inner) = bytes;
        Ok(())
    }
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let (input, mut settings) = (line.inputs.first().copied(), line.settings);
    if settings.lists_passes {
        return session.write(Path::new("-"), pass_list().as_bytes());
    }
    let input = input.ok_or_else(|| Failure::Error("name the file to reduce".into()))?;
    let test = settings.test.clone().ok_or_else(|| Failure::Error("name the test with --test".into()))?;
    let bytes = session.read(input)?;
    let is_bitcode = flint_bitcode::is_bitcode(&bytes);
    let module = load(&bytes, input, &settings.reader)?;
    // As in LLVM, bitcode gives bitcode unless the output is named.
    settings.writes_bitcode |= is_bitcode && (settings.output.is_none() || settings.is_in_place);
    settings.tests_bitcode |= is_bitcode;
    let output = match &settings.output {
        _ if settings.is_in_place => input,
        Some(path) => path,
        None if settings.writes_bitcode => Path::new("reduced.bc"),
        None => Path::new("reduced.ll"),
    };
    let in_folder = |error| Failure::Error(format!("cannot prepare the test's folders: {error}"));
    let directory = std::path::absolute(Path::new(".").join(session.io.directory)).map_err(in_folder)?;
    let beside = directory.join(&test);
    let mut script = Script {
        settings: &settings,
        program: if beside.exists() { beside } else { test },
        scratch: tempfile::Builder::new().prefix("llvm-reduce-").tempdir().map_err(in_folder)?,
        extension: input.extension().unwrap_or("ll".as_ref()).into(),
        is_ir: false,
        output: Some(directory.join(output)).filter(|_| !session::is_stream(output)),
        directory,
        best: Mutex::default(),
        should_stop: session.should_stop,
    };
    let outcome = reduce(session, &mut script, module, &bytes);
    let best = script.best.into_inner().unwrap_or_else(PoisonError::into_inner);
    let verb = match outcome {
        Ok(()) => "Reduced",
        Err(Stopped::Failed(message)) => return Err(Failure::Error(message)),
        Err(Stopped::Interrupted) if best.is_empty() => return Err(Failure::Error("interrupted".into())),
        Err(Stopped::Interrupted) => "Interrupted after reducing",
    };
    if script.output.is_none() {
        session.write(output, &best)?;
    }
    session.report(&format!("{verb} {} bytes to {}: {}\n", bytes.len(), best.len(), output.display()));
    outcome.map_err(|_| Failure::Exit(Exit::Code(1)))
}

fn pass_list() -> String {
    let mut list = String::from("Delta passes (pass to `--delta-passes=` as a comma separated list):\n");
    for (index, pass) in PASSES.iter().enumerate() {
        if PASSES[..index].iter().all(|earlier| earlier.name != pass.name) {
            list += &format!("  {}\n", pass.name);
        }
    }
    list
}

/// The module, or for text that is none, why not. Bitcode has no lines to fall back on.
fn load(bytes: &[u8], input: &Path, options: &Options) -> Result<std::result::Result<Module, String>> {
    let name = session::display_name(input);
    let mut module = match session::parse(bytes, &name, options) {
        Ok(loaded) => loaded.module,
        Err(Failure::Plain(message)) => return Ok(Err(message.lines().next().unwrap_or_default().into())),
        Err(failure) => return Err(failure),
    };
    if module.source_filename == name.as_bytes() {
        module.source_filename.clear();
    }
    let report = flint_verifier::verify(&module);
    let problem = format!("{name} is not valid: {}", report.text.lines().next().unwrap_or_default());
    match report.broken || report.broken_debug_info {
        false => Ok(Ok(module)),
        true if flint_bitcode::is_bitcode(bytes) => Err(Failure::Error(problem)),
        true => Ok(Err(problem)),
    }
}

fn reduce(
    session: &mut Session<'_>,
    script: &mut Script<'_>,
    module: std::result::Result<Module, String>,
    bytes: &[u8],
) -> std::result::Result<(), Stopped> {
    if !script.is_interesting(0, bytes)? {
        return Err(Stopped::Failed("the input is not interesting: the test does not exit with 0 on it".into()));
    }
    let obstacle = match module {
        Ok(module) => {
            script.is_ir = true;
            let (passes, settings) = (script.settings.passes(), script.settings);
            let rounds = settings.rounds.unwrap_or(usize::MAX);
            let options = ir::Options { passes: &passes, rounds, optimize: settings.optimize.as_deref() };
            if ir::reduce(&mut Search::new(script), Frame::default(), module, options)?.is_some() {
                return Ok(());
            }
            "the input is no longer interesting once it is read and written".to_owned()
        }
        Err(problem) => problem,
    };
    if flint_bitcode::is_bitcode(bytes) || script.settings.writes_bitcode {
        return Err(Stopped::Failed(obstacle));
    }
    session.note(&format!("reducing lines and tokens, because {obstacle}"));
    script.is_ir = false;
    script.keep("", bytes)?;
    flint_reducer::text::reduce(&mut Search::new(script), Frame::default(), bytes).map(drop)
}
