//! `llvm-link`: several modules to one.

use std::path::Path;

use flint_ir::Module;
use flint_linker::Options;

use crate::Exit;
use crate::arguments::Argument;
use crate::session::{Failure, Result, Session};

const USAGE: &str = "usage: llvm-link [-S] [-o FILE] [-only-needed] [-internalize] [-override FILE] \
                     [-suppress-warnings] [-disable-debug-info-type-map] [-disable-verify] FILE...";

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut inputs, mut overriding, mut output) = (Vec::new(), Vec::new(), Path::new("-"));
    let (mut options, mut as_text, mut warns, mut verify) = (Options::default(), false, true, true);
    let mut arguments = session.arguments();
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => inputs.push((path, false)),
            Argument::Flag(flag) => match flag.name {
                "o" => output = arguments.path(flag)?,
                "S" => as_text = flag.enabled()?,
                "override" => overriding.push((arguments.path(flag)?, true)),
                "only-needed" => options.only_needed = flag.enabled()?,
                "internalize" => options.internalize = flag.enabled()?,
                "suppress-warnings" => warns = !flag.enabled()?,
                "disable-debug-info-type-map" => options.separate_debug_types = flag.enabled()?,
                "disable-verify" => verify = !flag.enabled()?,
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    }
    if inputs.is_empty() {
        return Err(Failure::Plain("Not enough positional command line arguments specified!".into()));
    }
    let mut linked = Module { id: "llvm-link".into(), source_filename: "llvm-link".into(), ..Module::default() };
    for (index, (path, overrides)) in inputs.into_iter().chain(overriding).enumerate() {
        // The first module is the one that the others are needed by, so all of it is kept as it is.
        let (only_needed, internalize) = (options.only_needed && index > 0, options.internalize && index > 0);
        let module = session.load(path, &Default::default(), verify)?;
        match flint_linker::link(&mut linked, module, Options { overrides, only_needed, internalize, ..options }) {
            Ok(warnings) => {
                warnings.iter().filter(|_| warns).for_each(|warning| session.report(&format!("warning: {warning}\n")))
            }
            Err(error) => {
                session.report(&format!("error: {error}\n"));
                return Err(Failure::Exit(Exit::Code(1)));
            }
        }
    }
    if verify {
        session.verify(&linked).map_err(|_| Failure::Error("linked module is broken!".into()))?;
    }
    session.write_module(output, &mut linked, as_text)
}
