//! Our `FileCheck`, `not` and `count` in the place of a tree's own, where that cannot change a verdict.
//!
//! The tree's may be newer than ours, or broken, or the very thing under test. So ours is used only once the tree's has
//! answered a set of trials as ours would, never for a test that is filed under the tool's name, and only to say that a
//! check holds. Whenever ours fails, prints anything or sees a directive that it does not know, the tree's runs and decides.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use memchr::memmem;

use super::external;
use super::hook::{Call, Captured, Stage, StageHook};
use super::stage::{Output, Program};
use crate::model::job::Job;
use crate::model::tool::Tool;
use crate::sys::stamp::Stamp;
use crate::sys::{self, text};
use crate::worker::execute;
use crate::worker::lint;
use crate::worker::script::RunLine;

/// The trials cost more than they save for a tool that is called fewer times than this.
const CALLS_BEFORE_TRIAL: u32 = 3;
/// How often the tree's tool is looked at while it decides.
const PATIENCE: Duration = Duration::from_millis(5);
const SUFFIXES: [&str; 6] = ["NEXT", "SAME", "EMPTY", "NOT", "DAG", "LABEL"];

/// Arguments, the text of a file that takes the place of the argument `FILE`, standard input, and the exit code.
type Trial = (&'static str, &'static str, &'static str, i32);

const EVERY_DIRECTIVE: &str = "A-LABEL: f\nA-NEXT: [[V:x[0-9]+]]\nB-SAME: [[#N:]]\nA-EMPTY:\nA-DAG: [[#N+1]]\nA-DAG: [[V]]\n\
                               A-NOT: bad\nA-COUNT-2: a {{b|c}}\nA{LITERAL}: [[\nCOM: A: no\nA: [[@LINE]]\n";
const FILECHECK_TRIALS: [Trial; 2] = [
    (
        "FILE --check-prefixes=A,B --implicit-check-not=ugly",
        EVERY_DIRECTIVE,
        "f\nx1 7\n\nx1 8\na  b\na\tc\n[[\n11\n",
        0,
    ),
    ("FILE", "CHECK: a\nCHECK-NEXT: b\n", "a\n\nb\n", 1),
];
const COUNT_TRIALS: [Trial; 3] = [("2", "", "a\nb\nc", 0), ("0", "", "", 0), ("1", "", "a\nb\n", 1)];
const NOT_TRIALS: [Trial; 6] = [
    ("/bin/sh FILE", "exit 3", "", 0),
    ("/bin/sh FILE", "exit 0", "", 1),
    ("/bin/sh FILE", "exit 127", "", 1),
    ("/bin/sh FILE", "kill -KILL $$", "", 1),
    ("--crash /bin/sh FILE", "kill -KILL $$", "", 0),
    ("--crash /bin/sh FILE", "exit 3", "", 1),
];

enum Standing {
    /// How often it has been called.
    Untried(u32),
    Trusted,
    Distrusted,
}

/// By the program as it is now, so that a rebuilt one is tried again.
static STANDINGS: LazyLock<Mutex<HashMap<(PathBuf, Stamp), Standing>>> = LazyLock::new(Mutex::default);

/// The stand-ins of one test.
pub struct StandIns {
    /// The test's name after the suite.
    path_in_suite: String,
    /// All the test's commands.
    commands: String,
    /// Where a trial may write.
    temporary_folder: PathBuf,
}

impl StandIns {
    pub fn new(job: &Job, lines: &[RunLine]) -> StandIns {
        StandIns {
            path_in_suite: job.names[0].rsplit(" :: ").next().unwrap_or_default().into(),
            commands: lines.iter().flat_map(|line| [line.expanded.as_str(), "\n"]).collect(),
            temporary_folder: execute::temporary_folder(job),
        }
    }

    /// Whether ours may do the work of the tree's `tool`, which is at `program`. Each question counts as a call.
    pub fn trusts(&self, tool: Tool, program: &Path, stage: &Stage) -> bool {
        self.with_standing(tool, program, |standing| {
            match standing {
                Standing::Untried(calls) if *calls < CALLS_BEFORE_TRIAL => *calls += 1,
                Standing::Untried(_) => {
                    let has_passed = self.passes_trials(tool, program, stage).unwrap_or(false);
                    *standing = if has_passed { Standing::Trusted } else { Standing::Distrusted };
                }
                Standing::Trusted | Standing::Distrusted => {}
            }
            matches!(standing, Standing::Trusted)
        })
    }

    /// Asks `question` of the program's standing. The answer is no if the test is about the tool itself.
    fn with_standing(&self, tool: Tool, program: &Path, question: impl FnOnce(&mut Standing) -> bool) -> bool {
        if self.path_in_suite.split('/').any(|part| part.eq_ignore_ascii_case(tool.name())) {
            return false;
        }
        let Some(stamp) = Stamp::of(program) else { return false };
        let mut standings = STANDINGS.lock().unwrap_or_else(PoisonError::into_inner);
        question(standings.entry((program.into(), stamp)).or_insert_with(|| {
            // A script may add flags, or keep a log.
            let mut start = [0; 2];
            let read = std::fs::File::open(program).and_then(|file| sys::read_at(&file, 0, &mut start));
            if read.is_err() || start == *b"#!" { Standing::Distrusted } else { Standing::Untried(0) }
        }))
    }

    fn passes_trials(&self, tool: Tool, program: &Path, stage: &Stage) -> Result<bool> {
        let command = || {
            let mut command = Command::new(program);
            command.env_clear().envs(stage.environment.all()).stdin(Stdio::null()).stderr(Stdio::null());
            command
        };
        let trials: &[Trial] = match tool {
            Tool::FileCheck if memmem::find(&command().arg("--version").output()?.stdout, b"LLVM").is_none() => {
                return Ok(false);
            }
            Tool::FileCheck => &FILECHECK_TRIALS,
            Tool::Count => &COUNT_TRIALS,
            _ => &NOT_TRIALS,
        };
        for (arguments, content, input, code) in trials {
            let (file, stdin) = (tempfile::NamedTempFile::new_in(&self.temporary_folder)?, sys::anonymous_file()?);
            sys::write_at_start(file.as_file(), content.as_bytes())?;
            sys::write_at_start(&stdin, input.as_bytes())?;
            let arguments = arguments.split(' ').map(|word| if word == "FILE" { file.path() } else { Path::new(word) });
            if command().args(arguments).stdin(stdin).stdout(Stdio::null()).status()?.code() != Some(*code) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a check file has what may be a directive of a later FileCheck, which ours would pass over.
    fn has_unknown_directive(&self, stage: &Stage) -> bool {
        let arguments = Vec::from_iter(stage.arguments().iter().map(|word| text::decode(sys::bytes(word))));
        let prefixes = lint::prefixes_in(&arguments);
        let operands = stage.arguments().iter().filter(|word| !sys::bytes(word).starts_with(b"-"));
        for file in operands.map(|word| stage.directory.join(word)).filter(|path| path.is_file()) {
            let Ok(content) = std::fs::read(file) else { return true };
            for prefix in &prefixes {
                if memmem::find_iter(&content, prefix).any(|at| self.is_unknown(&content, at, prefix.len())) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether the prefix at `at` starts a word before a colon that is neither a directive nor another prefix of the test.
    fn is_unknown(&self, content: &[u8], at: usize, prefix_length: usize) -> bool {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        let rest = &content[at + prefix_length..];
        let (ending, after) = rest.split_at(rest.iter().take_while(|byte| is_part(byte)).count());
        if content[..at].last().is_some_and(is_part) || !matches!(ending, [] | [b'-', ..]) {
            return false;
        }
        if after.starts_with(b"{") {
            return !after.starts_with(b"{LITERAL}:");
        }
        let word = String::from_utf8_lossy(&content[at..at + prefix_length + ending.len()]);
        let stem = match word.rsplit_once('-') {
            Some((stem, suffix)) if SUFFIXES.contains(&suffix) => stem,
            Some((stem, count)) if count.parse::<u32>().is_ok() => stem.strip_suffix("-COUNT").unwrap_or(&word),
            _ => &word,
        };
        after.starts_with(b":") && stem.len() > prefix_length && !self.commands.contains(stem)
    }
}

fn tool_of(stage: &Stage) -> Option<Tool> {
    [Tool::FileCheck, Tool::Count].into_iter().find(|tool| stage.is_named(tool.name()))
}

impl StageHook for StandIns {
    fn claims(&self, stage: &Stage) -> bool {
        let (Program::External(program), Some(tool)) = (&stage.program, tool_of(stage)) else { return false };
        // Under `not` ours would fail anyway. Output that goes to a file is something that the test looks at.
        let only_checks =
            stage.wrappers.is_empty() && matches!((&stage.stdout, &stage.stderr), (Output::Pipe, Output::Errors));
        let reads_elsewhere = |word: &OsString| sys::names_own_stream(word) || sys::bytes(word).starts_with(b"@");
        only_checks
            && stage.environment.get("FILECHECK_OPTS").is_none()
            && !stage.arguments().iter().any(reads_elsewhere)
            && self.with_standing(tool, program, |standing| !matches!(standing, Standing::Distrusted))
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        let (Program::External(program), Some(tool)) = (&call.stage.program, tool_of(call.stage)) else {
            unreachable!("the stage was claimed");
        };
        let Ok(ours) = call.run_tool(tool, call.stage.arguments()) else { return call.run() };
        let is_silent = ours.stdout.is_empty() && ours.stderr.is_empty();
        if !ours.status.is_success() {
            return confirm_failure(call, program, ours);
        }
        if is_silent
            && self.trusts(tool, program, call.stage)
            && !(tool == Tool::FileCheck && self.has_unknown_directive(call.stage))
        {
            return Ok(ours);
        }
        call.run()
    }
}

/// Lets the tree's tool decide about a check that ours has failed.
///
/// Once it has printed the same first error it has decided, and need not be waited for. LLVM's FileCheck may go on for
/// seconds to look for a near miss, which ours has already found.
fn confirm_failure(call: Call<'_>, program: &Path, ours: Captured) -> Result<Captured> {
    let first_error = text::lines(&ours.stderr).next().filter(|line| memmem::find(line, b": error: ").is_some());
    let (input, output, errors) = (sys::anonymous_file()?, sys::anonymous_file()?, sys::anonymous_file()?);
    sys::write_at_start(&input, call.input)?;
    let mut theirs =
        external::start(program, call.stage, [input, output.try_clone()?, errors.try_clone()?], call.shell)?;
    while let Some(line) = first_error
        && !theirs.ends_within(PATIENCE)?
    {
        if sys::read_from_start(&errors, line.len())? == line {
            theirs.kill()?;
            theirs.wait()?;
            return Ok(ours);
        }
    }
    let status = theirs.wait()?;
    let [stdout, stderr] = [output, errors].map(|file| sys::read_from_start(&file, call.limit));
    Ok(Captured { status, stdout: stdout?, stderr: stderr? })
}
