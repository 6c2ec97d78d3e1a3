//! Runs a compiler tool in process.

use std::ffi::OsString;

use flint_compiler::{Exit, Invocation, Tool};

/// What the tool prints for this input. It must succeed.
pub fn run(tool: Tool, args: &[&str], input: &str) -> String {
    let arguments: Vec<OsString> = args.iter().map(OsString::from).collect();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let exit = tool.run(Invocation {
        args: &arguments,
        directory: ".".as_ref(),
        stdin: &mut input.as_bytes(),
        stdout: &mut stdout,
        stderr: &mut stderr,
        notes: None,
        threads: 1,
    });
    let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
    assert_eq!(exit, Exit::Code(0), "{} {args:?}: {said}", tool.name());
    String::from_utf8(stdout).unwrap()
}
