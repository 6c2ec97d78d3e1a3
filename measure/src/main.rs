//! Takes the figures of `docs/benchmarks.md` and `docs/farm.md`, and prints them as their tables.

mod conformance;
mod farm;
mod lab;
mod program;
mod speed;
mod suite;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser};

use crate::lab::Lab;

/// Measures Flint against LLVM
#[derive(Parser)]
#[command(bin_name = "cargo measure")]
enum Command {
    /// How far verdicts and output agree with LLVM's
    Conformance(Sources),
    /// How long the same work takes on both sides
    Speed {
        #[command(flatten)]
        sources: Sources,
        /// A C file or a module to compile on both sides. One that has a `main` is also run
        #[arg(long, value_name = "FILE")]
        program: Vec<PathBuf>,
    },
    /// What an action and a test cost on a build farm
    Farm {
        #[command(flatten)]
        sources: Sources,
        /// A server of the Remote Execution API
        #[arg(long, value_name = "URL")]
        server: String,
    },
}

#[derive(Args)]
struct Sources {
    /// A checkout of llvm-project
    checkout: PathBuf,
    /// The folder of LLVM's opt, llc, FileCheck and the rest
    #[arg(long, env = "LLVM_BIN", value_name = "DIR")]
    llvm_bin: PathBuf,
    /// Python's lit [default: the one in the checkout]
    #[arg(long, value_name = "FILE")]
    python_lit: Option<PathBuf>,
    /// Flint's lit [default: a release build of this workspace]
    #[arg(long, value_name = "FILE")]
    lit: Option<PathBuf>,
    /// Take only every Nth test
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Conformance(sources) => conformance::run(&Lab::new(sources)?),
        Command::Farm { sources, server } => farm::run(&Lab::new(sources)?, &server),
        Command::Speed { sources, program } => {
            let lab = Lab::new(sources)?;
            speed::run(&lab)?;
            program.iter().try_for_each(|path| program::run(&lab, path))
        }
    }
}
