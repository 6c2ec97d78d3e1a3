//! The commands of `lit`. Each returns its exit code, and an error stands for exit code 2.

mod bisect;
mod bisect_passes;
mod compare;
mod foreign;
mod harness;
mod init;
mod lint;
mod manual;
mod merge;
mod run;
mod show;
mod watch;

use std::ffi::OsString;

use anyhow::{Result, bail};

pub use foreign::run_foreign;
pub use harness::Harness;

use crate::cli::{Cli, Command};
use crate::sys;
use crate::worker::tools::{Family, ToolSet};

/// Runs the command that `arguments` ask for.
pub fn main(arguments: &[OsString]) -> Result<u8> {
    let Some(cli) = Cli::from_arguments(arguments)? else { return Ok(0) };
    sys::catch_interrupts();
    match (&cli.command, cli.run.completions) {
        (None, Some(shell)) => manual::completions(shell, &cli.run.inputs),
        (None, None) if cli.run.man_page => manual::man_page(&cli.run.inputs),
        (None, None) => run::main(&cli.run),
        (Some(Command::Bisect(options)), _) if options.passes => bisect_passes::main(options),
        (Some(Command::Bisect(options)), _) => bisect::main(options),
        (Some(Command::Lint { inputs, setup }), _) => lint::main(inputs, setup),
        (Some(Command::Merge(options)), _) => merge::main(options),
        (Some(Command::Init { folder }), _) => init::main(folder),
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
