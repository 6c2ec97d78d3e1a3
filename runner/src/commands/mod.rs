//! The commands of `lit`. Each returns its exit code, and an error stands for exit code 2.

mod bisect;
mod bisect_passes;
mod compare;
mod flips;
mod harness;
mod init;
mod launcher;
mod lint;
mod manual;
mod merge;
#[cfg(feature = "compiler")]
mod reduce;
mod run;
mod show;
mod watch;
mod wrap;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

pub use harness::Harness;

use crate::cli::{Cli, Command};
use crate::model::protocol::{AGENT_NAME, WORKER_NAME};
use crate::model::tool::Tool;
use crate::model::tool::{Family, ToolSet};
use crate::sys;
use crate::sys::console::complain;
use crate::sys::{observe, resources};
use crate::worker::{self, tools};

/// Runs the command that `arguments` ask for.
fn main(arguments: &[OsString]) -> Result<u8> {
    sys::expect_small_heap();
    let Some(cli) = Cli::from_arguments(arguments)? else { return Ok(0) };
    sys::catch_interrupts();
    // It is safe to ask for only while we have one thread.
    resources::umask();
    sys::secret::take_from_environment();
    match (&cli.command, cli.run.completions) {
        (None, Some(shell)) => manual::completions(shell, &cli.run.inputs),
        (None, None) if cli.run.man_page => manual::man_page(&cli.run.inputs),
        (None, None) => run::main(&cli.run),
        (Some(Command::Bisect(options)), _) if options.passes => bisect_passes::main(options),
        (Some(Command::Bisect(options)), _) => bisect::main(options),
        #[cfg(feature = "compiler")]
        (Some(Command::Reduce(options)), _) => reduce::main(options),
        #[cfg(not(feature = "compiler"))]
        (Some(Command::Reduce(_)), _) => bail!(crate::model::tool::NO_COMPILER),
        (Some(Command::Lint { inputs, fix, messages, setup }), _) => lint::main(inputs, *fix, messages, setup),
        (Some(Command::Merge(options)), _) => merge::main(options),
        (Some(Command::Init { launcher: Some(launcher), from: Some(original), .. }), _) => {
            launcher::main(launcher, original)
        }
        (Some(Command::Init { folder, .. }), _) => init::main(folder),
        // A tool that exists was started before any of this.
        (Some(Command::Tool { name, .. }), _) => {
            let tools = ToolSet::of(&[Family::Utility, Family::Compiler, Family::System]);
            bail!(
                "there is no built-in tool '{name}'; try {}",
                tools.iter().map(|tool| tool.name()).collect::<Vec<_>>().join(", ")
            )
        }
    }
}

/// Does what the program's name asks for, and returns the exit code. Any name means `lit`, except in a test program.
pub fn serve_by_name(is_test_program: bool) -> Option<u8> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if name == observe::CARETAKER_NAME {
        return Some(observe::take_care());
    }
    if is_test_program && name != "lit" && name != WORKER_NAME && Tool::from_name(name).is_none() {
        return None;
    }
    sys::prepare_signals();
    // Tools come first: they are started once per command, so no other start-up work may delay them.
    if let Some(tool) = Tool::from_name(name) {
        return Some(tools::alone::run(tool, arguments));
    }
    if let [first, tool, rest @ ..] = arguments
        && first == "tool"
        && let Some(tool) = tool.to_str().and_then(Tool::from_name)
    {
        return Some(tools::alone::run(tool, rest));
    }
    let outcome = match name {
        WORKER_NAME => worker::serve(),
        AGENT_NAME => crate::run::remote::act(arguments),
        _ => main(arguments),
    };
    let code = outcome.inspect_err(complain).unwrap_or(2);
    Some(sys::interrupt().unwrap_or(code))
}
