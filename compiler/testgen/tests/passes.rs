//! Random and large programs print the same in the interpreter before and after each pass.

use flint_compiler::Tool;
use flint_testgen::large::Shape;
use flint_testgen::tool::run;

/// `FLINT_TEST_ROUNDS` asks for a longer search.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("FLINT_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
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
        }
        program = after;
    }
}

#[test]
fn every_pass_keeps_the_meaning_in_any_order() {
    let names = run(Tool::Opt, &["-print-passes"], "");
    for seed in seeds(6) {
        let mut passes: Vec<&str> = names.lines().collect();
        passes.push("simplifycfg<hoist-common-insts;sink-common-insts;switch-range-to-icmp>");
        fastrand::Rng::with_seed(seed).shuffle(&mut passes);
        passes.insert(0, if seed % 3 == 0 { "verify" } else { "sroa" });
        keep_meaning(seed, &passes);
    }
}

#[test]
fn the_standard_pipelines_keep_the_meaning() {
    for seed in seeds(9) {
        keep_meaning(1000 + seed, &[["default<O1>", "default<O2>", "default<O3>"][seed as usize % 3]]);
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
