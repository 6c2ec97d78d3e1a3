//! Random and large programs print the same in the interpreter before and after each pass.
//!
//! The interpreter sees one input. `refines` tries each function of a random program on many more.

use flint_compiler::Tool;
use flint_testgen::large::Shape;
use flint_testgen::switches::{llvm_tool, rounds, through};
use flint_testgen::tool::run;

/// Fails, with the counterexample on the test's output, unless `after` does only what `before` may.
fn assert_refines(before: &str, after: &str) {
    let original = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&original, before).unwrap();
    let verdicts = run(Tool::Refines, &[original.path().to_str().unwrap(), "-"], after);
    assert!(!verdicts.is_empty(), "no function was looked at");
}

/// Runs the passes one after the other, and interprets the program after each that changes it.
fn keep_meaning(seed: u64, passes: &[&str]) {
    let mut program = flint_testgen::random::program(seed);
    let expected = run(Tool::Lli, &["-"], &program);
    assert!(expected.len() > 4, "seed {seed} printed {expected:?}");
    for (index, pass) in passes.iter().enumerate() {
        let after = run(Tool::Opt, &["-S", &format!("-passes={pass}")], &program);
        if after != program {
            assert_eq!(run(Tool::Lli, &["-"], &after), expected, "seed {seed}, after {:?}", &passes[..=index]);
            assert_refines(&program, &after);
        }
        program = after;
    }
}

#[test]
fn every_pass_keeps_the_meaning_in_any_order() {
    let names = run(Tool::Opt, &["-print-passes"], "");
    for seed in 0..rounds(6) {
        let mut passes: Vec<&str> = names.lines().collect();
        passes.retain(|&pass| pass != "internalize");
        passes.extend([
            "internalize<preserve-gv=main>",
            "simple-loop-unswitch<nontrivial>",
            "simplifycfg<switch-to-lookup>",
            [
                "loop-unroll<runtime;multi-exit;epilog;count=2;full-unroll-max=0>",
                "loop-unroll<runtime;partial;no-epilog;max-count=2;full-unroll-max=0>",
                "loop-unroll<peel-count=1;full-unroll-max=0>",
            ][seed as usize % 3],
        ]);
        passes.push("simplifycfg<hoist-common-insts;sink-common-insts;switch-range-to-icmp>");
        fastrand::Rng::with_seed(seed).shuffle(&mut passes);
        passes.insert(0, if seed % 3 == 0 { "verify" } else { "sroa" });
        keep_meaning(seed, &passes);
    }
}

#[test]
fn the_standard_pipelines_keep_the_meaning() {
    for seed in 0..rounds(9) {
        // The second run acts on what the first inferred, and on any fact that it left false.
        let first = ["default<O1>", "default<O2>", "default<O3>"][seed as usize % 3];
        keep_meaning(1000 + seed, &[first, "default<O2>"]);
    }
}

/// LLVM leaves flags, attributes and metadata that our own passes never make.
#[test]
fn what_llvm_has_optimised_keeps_its_meaning() {
    let Some(opt) = llvm_tool("opt") else { return };
    for seed in 0..rounds(6) {
        let program = flint_testgen::random::program(2000 + seed);
        let expected = run(Tool::Lli, &["-"], &program);
        let theirs = String::from_utf8(through(&opt, &["-S", "-O2"], program.as_bytes())).unwrap();
        assert_eq!(run(Tool::Lli, &["-"], &theirs), expected, "seed {seed}, after LLVM");
        let ours = run(Tool::Opt, &["-S", "-O2"], &theirs);
        assert_eq!(run(Tool::Lli, &["-"], &ours), expected, "seed {seed}, after both");
    }
}

#[test]
fn large_functions_keep_their_meaning() {
    for shape in Shape::all() {
        // These need a size at which their phis and switches count as long, and their loops as too deep.
        let has_threshold = ["exits", "switch", "machine", "nested-loops"].iter().any(|word| shape.name.contains(word));
        let program = shape.module(if has_threshold { 66 } else { 5 });
        let optimised = run(Tool::Opt, &["-S", "-O2"], &program);
        assert_eq!(run(Tool::Lli, &["-"], &optimised), run(Tool::Lli, &["-"], &program), "{}", shape.name);
    }
}

#[test]
fn inlining_a_ring_of_calls_is_linear() {
    for attribute in ["", "alwaysinline"] {
        let lines = |size: usize| {
            let mut ring = String::from("define i32 @outside(i32 %x) {\n%a = call i32 @f0(i32 %x)\nret i32 %a\n}\n");
            for at in 0..size {
                let next = (at + 1) % size;
                ring += &format!("define i32 @f{at}(i32 %x) {attribute} {{\n%a = call i32 @f{next}(i32 %x)\n");
                ring += "%b = mul i32 %a, %x\nret i32 %b\n}\n";
            }
            run(Tool::Opt, &["-S", "-passes=inline"], &ring).lines().count()
        };
        assert!(lines(200) < 3 * lines(100), "{attribute}");
    }
}
