//! `llvm-dis`: bitcode to text.

use std::path::{Path, PathBuf};

use flint_reader::Options;

use crate::command_line::Action::{File, Switch};
use crate::command_line::{CommandLine, Inputs, Parsed, flag};
use crate::session::{Failure, Result, Session, derived_output};

#[derive(Default)]
pub(crate) struct Settings {
    output: Option<PathBuf>,
    discards_output: bool,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[FILE...]",
    inputs: Inputs::Many,
    other_flag: None,
    flags: &[
        flag(&["o"], "The output of a single input. The default is the input's name with `.ll`, or standard output",
            File("FILE", |s, path| s.output = Some(path))),
        flag(&["disable-output"], "Writes nothing", Switch(|s, on| s.discards_output = on)),
    ],
};

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let Parsed { settings, mut inputs, .. } = COMMAND_LINE.parse(session)?;
    if inputs.len() > 1 && settings.output.is_some() {
        return Err(Failure::Error("output file name cannot be set for multiple input files".into()));
    }
    if inputs.is_empty() {
        inputs.push(Path::new("-"));
    }
    for input in inputs {
        let mut module = session.load(input, &Options::default(), false)?;
        if !settings.discards_output {
            let output = settings.output.clone().unwrap_or_else(|| derived_output(input, &["bc"], "ll"));
            session.write_module(&output, &mut module, true)?;
        }
    }
    Ok(())
}
