//! `llvm-link`: several modules to one.

use std::path::{Path, PathBuf};

use flint_ir::Module;
use flint_linker::Options;

use crate::Exit;
use crate::command_line::Action::{File, Switch};
use crate::command_line::{CommandLine, Inputs, Parsed, flag};
use crate::session::{Failure, Result, Session};

#[derive(Default)]
pub(crate) struct Settings {
    output: Option<PathBuf>,
    overriding: Vec<PathBuf>,
    linker: Options,
    as_text: bool,
    is_quiet: bool,
    skips_verifier: bool,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "FILE...",
    inputs: Inputs::Many,
    other_flag: None,
    flags: &[
        flag(&["o"], "The output, in place of standard output", File("FILE", |s, path| s.output = Some(path))),
        flag(&["S"], "Writes text and not bitcode", Switch(|s, on| s.as_text = on)),
        flag(&["override"], "Links this file last, and lets its definitions win",
            File("FILE", |s, path| s.overriding.push(path))),
        flag(&["only-needed"], "Takes from later files only what earlier ones use",
            Switch(|s, on| s.linker.only_needed = on)),
        flag(&["internalize"], "Makes what later files define internal", Switch(|s, on| s.linker.internalize = on)),
        flag(&["suppress-warnings"], "Prints no warnings", Switch(|s, on| s.is_quiet = on)),
        flag(&["disable-debug-info-type-map"], "Keeps debug-info types with one identifier apart",
            Switch(|s, on| s.linker.separate_debug_types = on)),
        flag(&["disable-verify"], "Skips the verifier", Switch(|s, on| s.skips_verifier = on)),
    ],
};

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let Parsed { settings, inputs, .. } = COMMAND_LINE.parse(session)?;
    if inputs.is_empty() {
        return Err(Failure::Plain("Not enough positional command line arguments specified!".into()));
    }
    let mut linked = Module { id: "llvm-link".into(), source_filename: "llvm-link".into(), ..Module::default() };
    let paths = inputs.iter().copied().chain(settings.overriding.iter().map(PathBuf::as_path));
    for (index, path) in paths.enumerate() {
        let mut options = Options { overrides: index >= inputs.len(), ..settings.linker };
        if index == 0 {
            // The first module is the one that the others are needed by, so all of it is kept as it is.
            options.only_needed = false;
            options.internalize = false;
        }
        let module = session.load(path, &Default::default(), !settings.skips_verifier)?;
        match flint_linker::link(&mut linked, module, options) {
            Ok(_) if settings.is_quiet => {}
            Ok(warnings) => {
                for warning in warnings {
                    session.report(&format!("warning: {warning}\n"));
                }
            }
            Err(error) => {
                session.report(&format!("error: {error}\n"));
                return Err(Failure::Exit(Exit::Code(1)));
            }
        }
    }
    if !settings.skips_verifier {
        session.verify(&linked).map_err(|_| Failure::Error("linked module is broken!".into()))?;
    }
    session.write_module(settings.output.as_deref().unwrap_or(Path::new("-")), &mut linked, settings.as_text)
}
