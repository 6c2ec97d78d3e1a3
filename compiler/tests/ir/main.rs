//! Properties of the readers, the printer and the bitcode writer, on generated programs and on our own tests.

mod damage;
mod limits;
mod outputs;
mod reducer;
mod round_trips;
mod surroundings;
mod table;
mod threads;
mod values;
mod verifier;

use std::ffi::OsString;
use std::path::Path;

use flint_compiler::{Exit, Invocation, STACK_SIZE, Tool};
use flint_testgen::switches::rounds;

/// A tool's output, or its errors if it fails.
fn run(tool: Tool, args: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    run_on(1, tool, args, input)
}

fn run_on(threads: usize, tool: Tool, args: &[&str], mut input: &[u8]) -> Result<Vec<u8>, String> {
    let args: Vec<OsString> = args.iter().map(OsString::from).collect();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let directory = Path::new(".");
    let exit = tool.run(Invocation {
        args: &args,
        directory,
        stdin: &mut input,
        stdout: &mut stdout,
        stderr: &mut stderr,
        notes: None,
        threads,
    });
    if exit == Exit::Code(0) { Ok(stdout) } else { Err(String::from_utf8_lossy(&stderr).into_owned()) }
}

/// Runs a test on a stack as large as the tools ask for.
fn with_full_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(test).unwrap().join().unwrap();
}

/// The modules of the suites on reading IR that are valid, which between them use most of the language.
fn samples() -> Vec<Vec<u8>> {
    let suites = Path::new(env!("CARGO_MANIFEST_DIR")).join("../suites");
    let mut files: Vec<_> = ["reader", "old-ir", "interpreter"]
        .iter()
        .flat_map(|folder| suites.join(folder).read_dir().unwrap())
        .map(|entry| entry.unwrap().path())
        .collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ll"));
    files.sort();
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
}
