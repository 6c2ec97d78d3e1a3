//! Compares native code with the interpreter on seeded random programs, as generated and as the optimiser leaves them.

use std::ffi::OsString;

use flint_compiler::{Exit, Invocation, Tool};

use crate::platform::{ARMV6, ARMV7, Platform, X86_64, seeds};

fn tool(tool: Tool, args: &[&str], input: &str) -> String {
    let (args, mut stdout, mut stderr) = (args.iter().map(OsString::from).collect::<Vec<_>>(), Vec::new(), Vec::new());
    let exit = tool.run(Invocation {
        args: &args,
        directory: ".".as_ref(),
        stdin: &mut input.as_bytes(),
        stdout: &mut stdout,
        stderr: &mut stderr,
        notes: None,
        threads: 1,
    });
    assert_eq!(exit, Exit::Code(0), "{}: {}", tool.name(), String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn check(platform: Platform) {
    if !platform.is_available() {
        return;
    }
    for seed in seeds(2) {
        let program = flint_testgen::random::program(seed);
        let expected = tool(Tool::Lli, &["-"], &program);
        let triple = format!("-mtriple={}", platform.triple);
        let [promoted, optimised] =
            ["-passes=mem2reg", "-O2"].map(|passes| tool(Tool::Opt, &[passes, &triple, "-S"], &program));
        for (form, ir) in [("as generated", program), ("after mem2reg", promoted), ("after -O2", optimised)] {
            assert_eq!(platform.run(&ir, None), [&*expected; 2], "seed {seed} {form} on {}", platform.triple);
        }
    }
}

#[test]
fn x86_64_agrees_with_the_interpreter() {
    check(X86_64);
}

#[test]
fn armv7_agrees_with_the_interpreter() {
    check(ARMV7);
}

#[test]
fn armv6_agrees_with_the_interpreter() {
    check(ARMV6);
}
