use flint_filecheck::{check, run_filecheck};

use crate::harness::{Folder, find_peer, joined, rounds};

#[test]
fn verdicts() {
    for (checks, passes, fails) in [
        ("CHECK: a\nCHECK: b", "a b", "b a"),
        ("CHECK: a\nCHECK-NEXT: b", "a\r\nb", "a\n\nb"),
        ("CHECK: a\nCHECK-SAME: b", "a b", "a\nb"),
        ("CHECK: a\nCHECK-EMPTY:", "a\n\nb", "a\n \nb"),
        ("CHECK: a\nCHECK-NOT: x\nCHECK: b", "x a b x", "a x b"),
        ("CHECK-DAG: a\nCHECK-DAG: b\nCHECK-DAG: a", "b a a", "b a"),
        ("CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g", "f a g", "f g a"),
        ("CHECK-COUNT-3: a", "a a a", "a a"),
        ("CHECK{LITERAL}: [[a]]", "[[a]]", "a"),
        ("CHECK: a   b", "a\t b", "ab"),
        ("CHECK: [[OP:add|addi]]\nCHECK: [[OP]].", "addi addi.", "addi add."),
        ("CHECK: [[R:r[0-9]+]], [[R]]{{$}}", "r1, r2\nr12, r12", "r1, r12"),
        (r"CHECK: {{\d+}}", "dd", "42"),
        ("CHECK: [[#%x,N:]]\nCHECK-NEXT: [[#mul(N, 2)]]", "ffffffffffffffffff\n1fffffffffffffffffe", "f\n30"),
        ("CHECK: [[#%.4d,@LINE - 3]]", "-0002", "-2"),
        ("COM: CHECK: x\nCHECK: a", "a", "x"),
    ] {
        check(checks, passes).unwrap();
        assert!(!check(checks, fails).unwrap_err().is_malformed(), "{checks}");
    }
}

#[test]
fn a_failure_shows_the_near_miss_and_the_input() {
    let failure = check("CHECK: one\nCHECK-NEXT: twice\n", "one\ntwine\n").unwrap_err();
    let expected = "\
<checks>:2:13: error: CHECK-NEXT: expected string not found in input
CHECK-NEXT: twice
            ^
<input>:1:4: note: scanning from here
one
   ^
<input>:2:1: note: possible intended match here
twine
^

Input file: <input>
Check file: <checks>

-dump-input=help explains the following input dump.

Input was:
<<<<<<
          1: one\x20
next:2'0        X error: no match found
          2: twine\x20
next:2'0     ~~~~~~
next:2'1     ?      possible intended match
>>>>>>
";
    assert_eq!(failure.report(), expected);
}

#[test]
fn malformed_check_files_are_named() {
    let deep = |open: &str| format!("CHECK: {}", open.replace('(', &"(".repeat(100_000)));
    for (checks, message) in [
        ("nothing", "no check strings found with prefix 'CHECK:'"),
        ("CHECK_NEXT: a", "misspelled directive 'CHECK_NEXT:'"),
        ("CHECK: {{a", "1:8: error: found start of regex string with no end"),
        (&deep("{{(}}"), "invalid regex: nested more than 200 deep"),
        (&deep("[[#(]]"), "expression nested more than 200 deep"),
    ] {
        let failure = check(checks, "a").unwrap_err();
        assert!(failure.is_malformed() && failure.report().contains(message), "{message}");
    }
}

#[test]
fn a_malformed_implicit_pattern_is_an_error() {
    let folder = Folder::new("implicit");
    folder.write("checks", "CHECK: a");
    assert_eq!(folder.ours(run_filecheck, &["checks", "--implicit-check-not={{(}}"], "a").status, 2);
}

const DIRECTIVES: &[&str] = &[
    "CHECK:",
    "CHECK:",
    "CHECK:",
    "CHECK:",
    "CHECK-NEXT:",
    "CHECK-SAME:",
    "CHECK-NOT:",
    "CHECK-DAG:",
    "CHECK-DAG:",
    "CHECK-LABEL:",
    "CHECK-COUNT-2:",
    "CHECK{LITERAL}:",
    "COM:",
];
const PIECES: &[&str] = &[
    "a",
    "a",
    "b",
    "b",
    "ab",
    " ",
    "1",
    "{{.*}}",
    "{{a|ab}}",
    "{{[ab]+}}",
    "{{^}}",
    "{{$}}",
    "{{(a|b)*}}",
    "[[X:.]]",
    "[[X]]",
    "[[$G:a*]]",
    "[[$G]]",
    "[[#N:]]",
    "[[#N+1]]",
    "[[#%.2x,H:]]",
    "[[@LINE]]",
    "{{[[:space:]]}}",
];
const NOISE: &[&str] = &[
    "{{", "}}", "[[", "]]", "[[#", "(", ")", "[", "]", "{", "}", "*", "+", "?", "|", "-", ",", ":", "^", "\\", "1",
    "a", "X", "%x", "%", ".", " ", "add(", "==", "@LINE", "$", "0x",
];
const INPUT_PIECES: &[&str] = &["a", "a", "b", "ab", "A", "c", "1", "2", " ", "\t", "\n", "\n", "\r\n"];
const FLAGS: &[&str] = &[
    "-v",
    "-vv",
    "--match-full-lines",
    "--strict-whitespace",
    "--ignore-case",
    "--enable-var-scope",
    "--color",
    "--implicit-check-not=c",
    "--allow-deprecated-dag-overlap",
    "--dump-input=never",
    "--dump-input=always",
    "--dump-input-context=1",
    "--dump-input-filter=annotation",
    "-DX=a",
    "-D#N=1",
];

fn agree_with_llvm(name: &str, line: impl Fn(&mut fastrand::Rng) -> String) {
    agree_on_files(name, 300, |rng| {
        let checks = (0..rng.usize(1..5)).map(|_| line(rng)).collect();
        (checks, joined(rng, 1..60, INPUT_PIECES))
    });
}

/// `files` makes a check file and its input.
fn agree_on_files(name: &str, usual_rounds: u64, files: impl Fn(&mut fastrand::Rng) -> (String, String)) {
    let candidates = ["FileCheck-22", "/usr/lib/llvm-22/bin/FileCheck", "FileCheck"];
    let Some(peer) = find_peer(&candidates, "LLVM version 22") else { return };
    let folder = Folder::new(name);
    for seed in 0..rounds(usual_rounds) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (checks, input) = files(&mut rng);
        let mut args = vec!["checks"];
        args.extend(FLAGS.iter().filter(|_| rng.u8(..6) == 0));
        folder.write("checks", &checks);
        let ours = folder.ours(run_filecheck, &args, &input);
        if let Some(theirs) = folder.theirs(peer, &args, &input) {
            assert!(ours == theirs, "{args:?}\n{checks}{input:?}\nours:\n{}\ntheirs:\n{}", ours.stderr, theirs.stderr);
        }
    }
}

#[test]
fn random_checks_give_the_output_of_llvm() {
    agree_with_llvm("llvm-checks", |rng| match rng.u8(..15) {
        0 => "CHECK-EMPTY:\n".into(),
        _ => format!("{}{}\n", joined(rng, 1..2, DIRECTIVES), joined(rng, 1..4, PIECES)),
    });
}

#[test]
fn random_syntax_gives_the_errors_of_llvm() {
    agree_with_llvm("llvm-syntax", |rng| {
        let (open, close) = rng.choice([("{{", "}}"), ("[[", "]]"), ("[[#", "]]"), ("[[V:", "]]")]).unwrap();
        format!("CHECK: {open}{}{close}\n", joined(rng, 1..6, NOISE))
    });
}

/// The NOT lines search the whole input so often that the rest is looked up in the index.
#[test]
fn long_dag_groups_give_the_output_of_llvm() {
    agree_on_files("llvm-dag", 30, |rng| {
        let patterns = Vec::from_iter((0..6).map(|_| format!("a{}", joined(rng, 0..3, PIECES))));
        let group: String = (0..40).map(|_| format!("CHECK-DAG: {}\n", patterns[rng.usize(..6)])).collect();
        let start = "CHECK-NOT: z\n".repeat(80) + "CHECK: start [[X:a]][[$G:a]][[#N:]]\n";
        let input = joined(rng, 1000..2000, INPUT_PIECES);
        (start + &group, format!("{}\nstart aa1\n{input}", "-".repeat(input.len())))
    });
}

#[test]
fn a_pattern_can_use_more_than_nine_of_its_own_variables() {
    let definitions: String = (0..12).map(|number| format!("[[V{number}:[a-z]+]] ")).collect();
    let checks = format!("CHECK: {definitions}[[V11]] [[V9]] [[V0]]");
    check(&checks, "a b c d e f g h i j k l l j a").unwrap();
    assert!(!check(&checks, "a b c d e f g h i j k l k j a").unwrap_err().is_malformed());
}

#[test]
fn back_references_pass_over_hopeless_lines() {
    // Trying the long line from each start would use up the limit on steps.
    let hopeless = format!("{}\n{}\n", "ab cd ".repeat(20), "ab cd ef gh ".repeat(300));
    for checks in ["CHECK: [[A:.*]] [[B:.*]] [[A]] [[B]];", "CHECK: [[A:.*]] [[B:.*]] [[A]] [[B]]{{[;!]}}"] {
        check(checks, format!("{hopeless}x y y x; z\nx y x y;").as_str()).unwrap();
        let report = check(checks, format!("{hopeless}x y y z;").as_str()).unwrap_err().to_string();
        assert!(report.contains("expected string not found"), "{report}");
    }
    check("CHECK: [[A:a.*[[:space:]]z]]=[[A]];", format!("{hopeless}a\nz=a\nz;").as_str()).unwrap();
}
