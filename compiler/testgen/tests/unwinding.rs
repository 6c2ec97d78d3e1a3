//! Random programs with exceptions and `setjmp` print the same interpreted and natively, optimised or not.

use std::path::Path;
use std::process::Command;

use flint_compiler::Tool;
use flint_testgen::switches::{rounds, skip, through};
use flint_testgen::tool::run;

const TRIPLE: &str = "-mtriple=x86_64-unknown-linux-gnu";

fn printed(program: &str, tier: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let executable = folder.path().join("program");
    let assembly = run(Tool::Llc, &[tier, TRIPLE, "-relocation-model=pic"], program);
    through(
        Path::new("c++"),
        &["-x", "assembler", "-", "-o", executable.to_str().unwrap(), "-lstdc++", "-lm"],
        assembly.as_bytes(),
    );
    String::from_utf8(through(&executable, &[], &[])).unwrap()
}

#[test]
fn optimising_twice_keeps_the_meaning() {
    let is_host = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    if !is_host || Command::new("c++").arg("--version").output().is_err() {
        return skip("a C++ compiler on x86-64 Linux");
    }
    for seed in 0..rounds(4) {
        let program = flint_testgen::random::unwinding_program(seed);
        let expected = printed(&program, "-O0");
        assert_eq!(run(Tool::Lli, &["-"], &program), expected, "seed {seed}, interpreted");
        let once = run(Tool::Opt, &["-S", "-O2", TRIPLE], &program);
        assert_eq!(printed(&once, "-O0"), expected, "seed {seed}, once");
        assert_eq!(printed(&run(Tool::Opt, &["-S", "-O2"], &once), "-O2"), expected, "seed {seed}, twice");
    }
}
