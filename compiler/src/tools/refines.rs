//! `refines`: whether each function of one module does only what its namesake in another may.

use std::path::{Path, PathBuf};

use flint_ir::Module;
use flint_refines::{Judgement, Options, Solver, Verdict};

use crate::Exit;
use crate::command_line::Action::{Bare, File, Parsed as Checked, Text};
use crate::command_line::{CommandLine, Inputs, Parsed, flag, set_number};
use crate::session::{self, Failure, Result, Session, display_name};

const SOME_ARE_WRONG: u8 = 1;
const BAD_INPUT: u8 = 2;

#[derive(Default)]
pub(crate) struct Settings {
    solver: Option<PathBuf>,
    seed: u64,
    functions: Vec<String>,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "BEFORE AFTER",
    inputs: Inputs::Many,
    other_flag: None,
    flags: &[
        flag(&["solver"], "Asks `z3` to prove loop-free functions of integers",
            Bare(|s| _ = s.solver.get_or_insert("z3".into()))),
        flag(&["solver-program"], "The same with this build of z3 or Bitwuzla",
            File("PROGRAM", |s, path| s.solver = Some(path))),
        flag(&["function"], "Judges only the functions named in this way",
            Text("NAME", |s, name| s.functions.push(format!("@{}", name.trim_start_matches('@'))))),
        flag(&["seed"], "Draws other random inputs", Checked("N", |s, text| set_number::<u64, _>(&mut s.seed, text))),
    ],
};

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let message = match judge_files(session) {
        Ok(judgements) if judgements.iter().any(|it| matches!(it.verdict, Verdict::Wrong(_))) => {
            return Err(Failure::Exit(Exit::Code(SOME_ARE_WRONG)));
        }
        Ok(_) => return Ok(()),
        Err(Failure::Error(message) | Failure::Fatal(message)) => format!("error: {message}"),
        Err(Failure::Plain(message)) => message,
        Err(exit @ Failure::Exit(_)) => return Err(exit),
    };
    session.report(&format!("refines: {message}\n"));
    Err(Failure::Exit(Exit::Code(BAD_INPUT)))
}

fn judge_files(session: &mut Session<'_>) -> Result<Vec<Judgement>> {
    let Parsed { settings, inputs, .. } = COMMAND_LINE.parse(session)?;
    let &[before, after] = inputs.as_slice() else {
        return Err(Failure::Error("expected two files, BEFORE and AFTER".into()));
    };
    let mut options = Options::default();
    options.seed = settings.seed;
    options.solver = settings.solver.map(Solver::new);
    options.only = settings.functions;
    let (before_bytes, after_bytes) = (session.read(before)?, session.read(after)?);
    let judgements = judge((&display_name(before), &before_bytes), (&display_name(after), &after_bytes), &options)?;
    if let Some(missing) = options.only.iter().find(|name| judgements.iter().all(|it| it.function != **name)) {
        return Err(Failure::Error(format!("{missing} is not defined in both modules")));
    }
    if judgements.is_empty() {
        session.note("no function is defined in both modules");
    }
    let lines: String = judgements.iter().map(|judgement| format!("{judgement}\n")).collect();
    session.write(Path::new("-"), lines.as_bytes())?;
    Ok(judgements)
}

/// Judges two modules, each given as its name and its text or bitcode.
pub(crate) fn judge(before: (&str, &[u8]), after: (&str, &[u8]), options: &Options) -> Result<Vec<Judgement>> {
    let mut source = load(before, &Default::default())?;
    let target = load(after, &Default::default())?;
    // `opt` gives a module without a data layout the one of its triple, before any pass runs.
    if source.ctx.layout().as_str().is_empty() && !target.ctx.layout().as_str().is_empty() {
        source =
            load(before, &flint_reader::Options { layout: Some(target.ctx.layout().clone()), ..Default::default() })?;
    }
    flint_refines::judge(&source, &target, options).map_err(|error| Failure::Error(error.to_string()))
}

fn load((name, bytes): (&str, &[u8]), options: &flint_reader::Options) -> Result<Module> {
    let module = session::parse(bytes, name, options)?.module;
    let report = flint_verifier::verify(&module);
    if report.broken {
        return Err(Failure::Plain(format!("{name}: error: input module is broken!\n{}", report.text.trim_end())));
    }
    Ok(module)
}
