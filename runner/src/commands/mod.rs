//! The commands of `lit`. Each returns its exit code, and an error stands for exit code 2.

mod bisect;
mod bisect_passes;
mod compare;
mod init;
mod lint;
mod merge;
mod run;
mod show;
mod watch;

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::CommandFactory;

pub use run::run_foreign;

use crate::cli::{Cli, Command};
use crate::tools::{Family, ToolSet};
use crate::{os, report};

/// Runs the command that `arguments` ask for.
pub fn main(arguments: &[OsString]) -> Result<u8> {
    let cli = Cli::from_arguments(arguments)?;
    os::catch_interrupts();
    let mut document = Vec::new();
    match (&cli.command, cli.run.completions) {
        (None, Some(shell)) => clap_complete::generate(shell, &mut Cli::command(), "lit", &mut document),
        (None, None) if cli.run.man_page => clap_mangen::Man::new(Cli::command()).render(&mut document)?,
        (None, None) => return run::main(&cli.run),
        (Some(Command::Bisect(options)), _) if options.passes => return bisect_passes::main(options),
        (Some(Command::Bisect(options)), _) => return bisect::main(options),
        (Some(Command::Lint { inputs, setup }), _) => return lint::main(inputs, setup),
        (Some(Command::Merge(options)), _) => return merge::main(options),
        (Some(Command::Init { folder }), _) => return init::main(folder),
        // A tool that exists was started before any of this.
        (Some(Command::Tool { name, .. }), _) => {
            let tools = ToolSet::of(&[Family::Utility, Family::Compiler, Family::System]);
            bail!(
                "there is no built-in tool '{name}'; try {}",
                tools.iter().map(|tool| tool.name()).collect::<Vec<_>>().join(", ")
            );
        }
    }
    report::print(&String::from_utf8_lossy(&document))?;
    Ok(0)
}
