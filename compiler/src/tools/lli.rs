//! `lli`: runs a module in the interpreter.

use std::path::PathBuf;

use flint_interpreter::{Ending, Streams, Surroundings};
use flint_reader::Options;

use crate::Exit;
use crate::command_line::Action::{File, IgnoredOneOf, IgnoredSwitch, Text};
use crate::command_line::{CommandLine, Inputs, flag};
use crate::session::{Failure, Result, Session};

#[derive(Default)]
pub(crate) struct Settings {
    entry: Option<String>,
    program_name: Option<PathBuf>,
    triple: Option<String>,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[FILE [ARGUMENT...]]",
    inputs: Inputs::Program,
    other_flag: None,
    flags: &[
        flag(&["entry-function"], "Runs this function and not `main`",
            Text("NAME", |s, name| s.entry = Some(name.into()))),
        flag(&["fake-argv0"], "The program's own name", File("NAME", |s, name| s.program_name = Some(name))),
        flag(&["mtriple"], "Replaces the module's triple, and gives a module without a data layout that of the triple",
            Text("TRIPLE", |s, triple| s.triple = Some(triple.into()))),
        flag(&["force-interpreter", "O0", "O1", "O2", "O3"], "This `lli` always interprets", IgnoredSwitch),
        flag(&["jit-kind"], "This `lli` always interprets", IgnoredOneOf(&["mcjit", "orc", "orc-lazy", "orc-mcjit"])),
    ],
};

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let (input, settings) = (line.input(), line.settings);
    let options = Options { infer_layout: true, triple: settings.triple, ..Options::default() };
    let module = session.load(input, &options, true)?;
    let name = settings.program_name.as_deref().unwrap_or(input);
    let mut args = vec![name.as_os_str().as_encoded_bytes().to_vec()];
    args.extend(line.program_args.iter().map(|word| word.as_encoded_bytes().to_vec()));
    let entry = settings.entry.as_deref().unwrap_or("main");
    let streams =
        Streams { stdin: &mut *session.io.stdin, stdout: &mut *session.io.stdout, stderr: &mut *session.io.stderr };
    let surroundings = Surroundings::new(session.io.directory, session.variable);
    Err(match flint_interpreter::run_in(surroundings, &module, entry, &args, streams) {
        Ending::Status(status) => Failure::Exit(Exit::Code(status as u8)),
        Ending::Abort => Failure::Exit(Exit::Abort),
        Ending::Fault(text) => Failure::Error(text),
    })
}
