//! `lli`: runs a module in the interpreter.

use std::path::Path;

use flint_interpreter::{Ending, Streams};
use flint_reader::Options;

use crate::Exit;
use crate::arguments::Argument;
use crate::session::{Failure, Result, Session};

const USAGE: &str = "usage: lli [-entry-function=NAME] [-fake-argv0=NAME] [-mtriple=TRIPLE] [FILE [ARGUMENT...]]";

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut entry, mut program_name) = ("main", None);
    let mut options = Options { infer_layout: true, ..Options::default() };
    let mut arguments = session.arguments();
    // Everything after the file belongs to the program.
    let input = loop {
        match arguments.next() {
            None => break Path::new("-"),
            Some(Argument::Path(path)) => break path,
            Some(Argument::Flag(flag)) => match flag.name {
                "entry-function" => entry = arguments.value(flag)?,
                "fake-argv0" => program_name = Some(arguments.path(flag)?),
                "mtriple" => options.triple = Some(arguments.value(flag)?.to_owned()),
                // These choose and tune a compiler, and this `lli` always interprets.
                "jit-kind" => _ = arguments.value(flag)?,
                "force-interpreter" | "O0" | "O1" | "O2" | "O3" => _ = flag.enabled()?,
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    };
    let module = session.load(input, &options, true)?;
    let words = [program_name.unwrap_or(input).as_os_str()]
        .into_iter()
        .chain(arguments.rest().iter().map(|word| word.as_os_str()));
    let args: Vec<Vec<u8>> = words.map(|word| word.as_encoded_bytes().to_vec()).collect();
    let streams =
        Streams { stdin: &mut *session.io.stdin, stdout: &mut *session.io.stdout, stderr: &mut *session.io.stderr };
    Err(match flint_interpreter::run(&module, entry, &args, streams) {
        Ending::Status(status) => Failure::Exit(Exit::Code(status as u8)),
        Ending::Abort => Failure::Exit(Exit::Abort),
        Ending::Fault(text) => Failure::Error(text),
    })
}
