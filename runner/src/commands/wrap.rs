//! `--wrap`: starts a test's failing command under a debugger or the like, on the terminal.
//!
//! The test runs twice. The first run finds the command, and the second stops just before it, so that the command meets the
//! files that it met then.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::Run;
use crate::model::account;
use crate::model::breakpoint::{Breakpoint, Halted};
use crate::model::job::{Job, Mode};
use crate::model::outcome::{Code, Outcome};
use crate::model::test::Test;
use crate::model::tool::Tool;
use crate::report;
use crate::run::schedule::Plan;
use crate::settings::Setup;
use crate::suite::discover::{Discovered, discover};
use crate::sys::console::print;
use crate::sys::scratch::Scratch;
use crate::sys::{self, Status, child, environment, files, text};
use crate::worker::shell::sh;

/// What a wrapper needs of the user's variables, and a test may have been run without.
const TERMINAL_VARIABLES: [&str; 5] = ["HOME", "TERM", "TERMINFO", "DISPLAY", "DEBUGINFOD_URLS"];
/// Commands that only judge the output of another, which is the one to blame.
const CHECKERS: [&str; 4] = ["FileCheck", "grep", "count", "diff"];

/// Runs the command, and returns the wrapper's exit code.
pub fn main(wrapper: &str, options: &Run, scratch: &Scratch) -> Result<u8> {
    let mut wrapper =
        Vec::from_iter(sh::split_words(wrapper).context("in --wrap")?.iter().map(|word| text::to_os(word)));
    let name = wrapper.first().context("--wrap names no program")?;
    // On the user's PATH and from the user's folder, not the test's.
    let (search_path, here) = (std::env::var_os("PATH").unwrap_or_default(), std::env::current_dir()?);
    let found = if sys::bytes(name).contains(&b'/') {
        Some(here.join(name))
    } else {
        environment::programs(name, &search_path, &here).next()
    };
    wrapper[0] = found.with_context(|| format!("--wrap: '{}': command not found", name.display()))?.into();

    // A tree's own `not` would hide the command behind it.
    let setup = Setup { builtin: [&options.setup.builtin[..], &[Tool::Not]].concat(), ..options.setup.clone() };
    let Discovered { tests, python, .. } = discover(&options.inputs, &setup, scratch)?;
    let [test] = tests.as_slice() else { bail!("--wrap takes one test, but the paths name {}", tests.len()) };
    ensure!(test.format.has_script(), "--wrap needs a test with RUN lines");
    let plan = Plan::new(&tests, &options.execution, python.as_ref())?;
    let mut seat = plan.seat(0, &|| sys::interrupt().is_some());
    let mut job = plan.job(&[test]);
    let mut run = |job: &mut Job, breakpoint| {
        job.options.mode = Mode::Halt(breakpoint);
        let outcome = seat.executor.execute(job, &test.config, seat.should_stop).remove(0);
        child::check_interrupt().map(|()| outcome)
    };

    let outcome = run(&mut job, None)?;
    let breakpoint = choose(test, &outcome, options.wrap_command.as_deref(), &job)?;
    if outcome.code.is_failure() {
        print(&account_of(test, outcome))?;
    }
    let second = run(&mut job, Some(breakpoint.clone()))?;
    let Ok(saved) = std::fs::read(&breakpoint.command_file) else {
        let (program, account) = (&breakpoint.program, account_of(test, second));
        bail!("the test did not get to that '{program}' when it ran again, or it needs a real bash:\n{account}");
    };
    let halted: Halted = postcard::from_bytes(&saved)?;
    if options.wrap_command.is_none() && CHECKERS.contains(&breakpoint.program.as_str()) {
        print("\n--wrap-command NAME takes the command that made the output, in place of the one that checks it.\n")?;
    }
    start(wrapper, &halted, &breakpoint, test, &job)
}

fn account_of(test: &Test, outcome: Outcome) -> String {
    report::account(&crate::model::event::Record::not_run(test, outcome))
}

/// The command that has failed, or the one that the user has named.
fn choose(test: &Test, outcome: &Outcome, named: Option<&str>, job: &Job) -> Result<Breakpoint> {
    let failure = outcome.failure.as_deref().cloned().unwrap_or_default();
    let failed_program = failure.program.as_deref().and_then(|program| Path::new(program).file_name()?.to_str());
    let (program, repeats) = match (outcome.code, named, failed_program) {
        (Code::Pass | Code::Fail | Code::Timeout, Some(name), _) => (name, 0),
        (Code::Fail | Code::Timeout, None, Some(program)) => (program, failure.repeats),
        (Code::Pass, None, _) => bail!("the test passes; name one of its commands with --wrap-command"),
        _ => bail!("the test has no command that fails:\n{}", account_of(test, outcome.clone())),
    };
    let mut input_name = test.source.file_name().unwrap_or_default().to_owned();
    input_name.push(".stdin");
    Ok(Breakpoint {
        program: program.into(),
        line: failure.run_line,
        repeats,
        command_file: job.scratch().join("halted").into(),
        input_file: job.output_folder().join(input_name).into(),
    })
}

fn start(mut words: Vec<OsString>, halted: &Halted, breakpoint: &Breakpoint, test: &Test, job: &Job) -> Result<u8> {
    let mut command_words: Vec<OsString> = match &halted.program {
        Some(program) if *program != job.lit() => vec![program.clone()],
        _ => vec![std::env::current_exe()?.into(), "tool".into(), breakpoint.program.as_str().into()],
    };
    command_words.extend(halted.arguments.iter().cloned());
    let input = Path::new(&breakpoint.input_file);
    let place = account::place(&test.source, halted.line);
    let shown = text::quote_all(command_words.iter().map(|word| files::shorten(word.as_ref())));
    let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
    print(&format!("\n{place}: under {name}: {shown} < {}\n", text::quote(files::shorten(input))))?;

    let mut command = Command::new(words.remove(0));
    // A debugger reads its own commands from the terminal, so it is told where the program's input is.
    if name.contains("gdb") {
        command.arg("-ex").arg(format!("set args {} < {}", text::quote_all(&command_words[1..]), text::quote(input)));
    } else if name.contains("lldb") {
        command.arg("-o").arg(format!("settings set target.input-path {}", text::quote(input)));
    } else {
        command.stdin(File::open(input).with_context(|| format!("cannot read {}", input.display()))?);
    }
    command.args(words).args(command_words).current_dir(&halted.directory).env_clear();
    command.envs(TERMINAL_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs(halted.environment.iter().cloned()).env("LIT_WRAP_INPUT", input);
    Ok(match Status::from(command.status().with_context(|| format!("cannot start {name}"))?) {
        Status::Code(code) => code,
        Status::Signal(signal) => 128 + signal as u8,
    })
}
