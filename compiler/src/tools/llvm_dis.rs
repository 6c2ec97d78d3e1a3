//! `llvm-dis`: bitcode to text.

use std::path::Path;

use flint_reader::Options;

use super::llvm_as::derived_output;
use crate::arguments::Argument;
use crate::session::{Failure, Result, Session};

const USAGE: &str = "usage: llvm-dis [-o FILE] [-disable-output] [FILE...]";

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut inputs, mut output, mut writes) = (Vec::new(), None, true);
    let mut arguments = session.arguments();
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => inputs.push(path),
            Argument::Flag(flag) => match flag.name {
                "o" => output = Some(arguments.path(flag)?),
                "disable-output" => writes = !flag.enabled()?,
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    }
    if inputs.len() > 1 && output.is_some() {
        return Err(Failure::Error("output file name cannot be set for multiple input files".into()));
    }
    inputs.extend(inputs.is_empty().then_some(Path::new("-")));
    for input in inputs {
        let mut module = session.load(input, &Options::default(), false)?;
        if writes {
            session.write_module(output.unwrap_or(&derived_output(input, "bc", "ll")), &mut module, true)?;
        }
    }
    Ok(())
}
