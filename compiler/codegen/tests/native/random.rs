//! Compares native code with the interpreter on seeded random programs, as generated and as the optimiser leaves them.

use flint_compiler::Tool;
use flint_testgen::tool::run;

use crate::platform::{AARCH64, ARMV6, ARMV7, I386, Platform, X86_64, X86_64_V3, seeds};

fn check(platform: Platform) {
    if !platform.is_available() {
        return;
    }
    for seed in seeds(2) {
        let program = flint_testgen::random::program(seed);
        let expected = run(Tool::Lli, &["-"], &program);
        let triple = format!("-mtriple={}", platform.triple);
        let [promoted, optimised] =
            ["-passes=mem2reg", "-O2"].map(|passes| run(Tool::Opt, &[passes, &triple, "-S"], &program));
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
fn x86_64_v3_agrees_with_the_interpreter() {
    check(X86_64_V3);
}

#[test]
fn armv7_agrees_with_the_interpreter() {
    check(ARMV7);
}

#[test]
fn armv6_agrees_with_the_interpreter() {
    check(ARMV6);
}

#[test]
fn i386_agrees_with_the_interpreter() {
    check(I386);
}

#[test]
fn aarch64_agrees_with_the_interpreter() {
    check(AARCH64);
}
