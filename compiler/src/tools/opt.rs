//! `opt`: reads a module, runs passes on it and writes it.

use std::path::Path;

use flint_reader::Options;

use crate::arguments::{Argument, set_input};
use crate::session::{Result, Session};

const USAGE: &str = "usage: opt [-S] [-o FILE] [-disable-output] [-disable-verify] [-mtriple=TRIPLE] [FILE]";

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut input, mut output) = (None, Path::new("-"));
    let (mut as_text, mut verify, mut writes) = (false, true, true);
    let mut options = Options { infer_layout: true, ..Options::default() };
    let mut arguments = session.arguments();
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => set_input(&mut input, path)?,
            Argument::Flag(flag) => match flag.name {
                "o" => output = arguments.path(flag)?,
                "S" => as_text = flag.enabled()?,
                "disable-output" => writes = !flag.enabled()?,
                "disable-verify" => verify = !flag.enabled()?,
                "mtriple" => options.triple = Some(arguments.value(flag)?.to_owned()),
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    }
    let mut module = session.load(input.unwrap_or(Path::new("-")), &options, verify)?;
    if writes { session.write_module(output, &mut module, as_text) } else { Ok(()) }
}
