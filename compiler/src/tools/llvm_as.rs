//! `llvm-as`: text to bitcode.

use std::path::PathBuf;

use flint_ir::DataLayout;
use flint_reader::Options;

use crate::command_line::Action::{File, Parsed, Switch};
use crate::command_line::{BadValue, CommandLine, Inputs, flag};
use crate::session::{Result, Session, derived_output};

#[derive(Default)]
pub(crate) struct Settings {
    output: Option<PathBuf>,
    reader: Options,
    discards_output: bool,
    skips_verifier: bool,
    shows_text: bool,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[FILE]",
    inputs: Inputs::AtMostOne,
    other_flag: None,
    flags: &[
        flag(&["o"], "The output. The default is the input's name with `.bc`, or standard output",
            File("FILE", |s, path| s.output = Some(path))),
        flag(&["disable-output"], "Writes nothing", Switch(|s, on| s.discards_output = on)),
        flag(&["disable-verify"], "Skips the verifier", Switch(|s, on| s.skips_verifier = on)),
        flag(&["d"], "Also prints the module to standard error", Switch(|s, on| s.shows_text = on)),
        flag(&["data-layout"], "Replaces the module's data layout",
            Parsed("LAYOUT", |s, text| set_layout(&mut s.reader, text))),
    ],
};

pub(super) fn set_layout(options: &mut Options, text: &str) -> std::result::Result<(), BadValue> {
    options.layout = Some(DataLayout::parse(text)?);
    Ok(())
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let (input, settings) = (line.input(), line.settings);
    let mut module = session.load(input, &settings.reader, !settings.skips_verifier)?;
    if settings.shows_text {
        let text = flint_ir::print::module(&module);
        session.report(&format!("Here's the assembly:\n{}", String::from_utf8_lossy(&text)));
    }
    if settings.discards_output {
        return Ok(());
    }
    let output = settings.output.unwrap_or_else(|| derived_output(input, &["ll"], "bc"));
    session.write_module(&output, &mut module, false)
}
