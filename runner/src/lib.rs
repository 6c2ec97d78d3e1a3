//! A fast runner for LLVM-style lit test suites.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use flint_compiler::{Exit, Invocation, STACK_SIZE, Tool};

/// Runs the `lit` command line, or the built-in tool that the program is named after.
pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let find = |name: &OsString| Tool::from_name(Path::new(name).file_name()?.to_str()?);
    if let Some(tool) = args.first().and_then(find) {
        return run_alone(tool, &args[1..]);
    }
    if args.get(1).is_some_and(|word| word == "tool")
        && let Some(tool) = args.get(2).and_then(find)
    {
        return run_alone(tool, &args[3..]);
    }
    eprintln!("usage: lit tool NAME ARGS...");
    ExitCode::from(2)
}

fn run_alone(tool: Tool, args: &[OsString]) -> ExitCode {
    let run = || {
        let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let exit = tool.run(Invocation {
            args,
            directory: Path::new("."),
            stdin: &mut io::stdin().lock(),
            stdout: &mut stdout,
            stderr: &mut io::stderr(),
            notes: None,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
        });
        stdout.flush().map(|()| exit)
    };
    let ended = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, run).map(|thread| thread.join())
    });
    match ended {
        Ok(Ok(Ok(Exit::Code(code)))) => ExitCode::from(code),
        Ok(Ok(Ok(Exit::Abort)) | Err(_)) => std::process::abort(),
        Ok(Ok(Err(error))) | Err(error) => {
            eprintln!("{}: error: {error}", tool.name());
            ExitCode::FAILURE
        }
    }
}
