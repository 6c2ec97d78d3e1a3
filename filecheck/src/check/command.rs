//! The `FileCheck` command: flags and files in, diagnostics and a status out.

use std::ffi::OsStr;

use super::flags::{self, CommandLine, Query};
use super::source::Console;
use super::{Names, Verdict, dump};
use crate::invocation::{Invocation, describe};

/// Runs FileCheck. The status is 0 if the checks hold, 1 if they do not or a flag is wrong, and 2 for other errors.
pub fn run_filecheck(mut invocation: Invocation) -> u8 {
    let preset = (invocation.environment)("FILECHECK_OPTS").unwrap_or_default();
    let preset = flags::split_words(&preset.to_string_lossy());
    let mut line = match CommandLine::parse(preset.iter().chain(invocation.args)) {
        Ok(line) => line,
        Err(message) => {
            // With stderr gone, the status is all that is left to tell.
            let _ = invocation.stderr.write_all(message.as_bytes());
            return 1;
        }
    };
    if let Some(query) = line.query {
        let mut console = Console::new(line.color == Some(true));
        match query {
            Query::Help => console.write(flags::help()),
            Query::Version => console.write(concat!("Flint FileCheck ", env!("CARGO_PKG_VERSION"), "\n")),
            Query::DumpHelp => dump::explain(&mut console),
        }
        return if invocation.stdout.write_all(&console.text).is_ok() { 0 } else { 2 };
    }
    line.options.color = line.color.unwrap_or(invocation.stderr_is_terminal);
    let mut console = Console::new(line.options.color);
    let verdict = check_files(&line, &mut invocation, &mut console);
    if !console.text.is_empty() {
        let _ = invocation.stderr.write_all(&console.text);
    }
    verdict as u8
}

fn check_files(line: &CommandLine, invocation: &mut Invocation, console: &mut Console) -> Verdict {
    let Some(check_file) = &line.check_file else {
        console.write("<check-file> not specified\n");
        return Verdict::Malformed;
    };
    if !validate_defines(&line.options.defines, console) || !line.options.validate_prefixes(console) {
        return Verdict::Malformed;
    }
    let input_file = line.input_file.as_deref().unwrap_or(OsStr::new("-"));
    let [checks_name, input_name] =
        [check_file, input_file].map(|file| if file == "-" { "<stdin>".into() } else { file.to_string_lossy() });
    let Some(checks) = read(invocation, "check", check_file, console) else { return Verdict::Malformed };
    let read_input = |console: &mut Console| {
        let input = read(invocation, "input", input_file, console)?;
        if input.is_empty() && !line.options.allow_empty {
            console.write(format!("FileCheck error: '{input_name}' is empty.\nFileCheck command line:  FileCheck"));
            invocation.args.iter().for_each(|arg| console.write(format!(" {}", arg.display())));
            console.write("\n");
            return None;
        }
        Some(input)
    };
    super::run(&line.options, Names { checks: &checks_name, input: &input_name }, checks, read_input, console)
}

fn read(invocation: &mut Invocation, role: &str, file: &OsStr, console: &mut Console) -> Option<Vec<u8>> {
    let complain = |error| format!("Could not open {role} file '{}': {}\n", file.display(), describe(&error));
    invocation.read(file).map_err(|error| console.write(complain(error))).ok()
}

fn validate_defines(defines: &[Vec<u8>], console: &mut Console) -> bool {
    let mut valid = true;
    for define in defines {
        let missing = match memchr::memchr(b'=', define) {
            None => "equal sign",
            Some(0) => "variable name",
            Some(_) => continue,
        };
        console
            .write(format!("Missing {missing} in command-line definition '-D{}'\n", String::from_utf8_lossy(define)));
        valid = false;
    }
    valid
}
