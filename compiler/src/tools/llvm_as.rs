//! `llvm-as`: text to bitcode.

use std::path::{Path, PathBuf};

use flint_ir::DataLayout;
use flint_reader::Options;

use crate::arguments::{Argument, set_input};
use crate::session::{Failure, Result, Session, is_stream};

const USAGE: &str = "usage: llvm-as [-o FILE] [-disable-output] [-disable-verify] [-d] [-data-layout=LAYOUT] [FILE]";

/// The input's name with the extension `from` replaced by `to`, or `-` for `-`.
pub(super) fn derived_output(input: &Path, from: &str, to: &str) -> PathBuf {
    match input.extension() {
        _ if is_stream(input) => input.to_owned(),
        Some(extension) if extension == from => input.with_extension(to),
        _ => input.with_added_extension(to),
    }
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut input, mut output, mut options) = (None, None, Options::default());
    let (mut verify, mut writes, mut shows_text) = (true, true, false);
    let mut arguments = session.arguments();
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => set_input(&mut input, path)?,
            Argument::Flag(flag) => match flag.name {
                "o" => output = Some(arguments.path(flag)?.to_owned()),
                "disable-output" => writes = !flag.enabled()?,
                "disable-verify" => verify = !flag.enabled()?,
                "d" => shows_text = flag.enabled()?,
                "data-layout" => {
                    options.layout = Some(DataLayout::parse(arguments.value(flag)?).map_err(Failure::Error)?)
                }
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    }
    let input = input.unwrap_or(Path::new("-"));
    let mut module = session.load(input, &options, verify)?;
    if shows_text {
        session
            .report(&format!("Here's the assembly:\n{}", String::from_utf8_lossy(&flint_ir::print::module(&module))));
    }
    if writes {
        session.write_module(&output.unwrap_or_else(|| derived_output(input, "ll", "bc")), &mut module, false)
    } else {
        Ok(())
    }
}
