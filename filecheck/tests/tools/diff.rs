//! `--diff`.

use flint_filecheck::{Options, check_with};

fn report(checks: &str, input: &str) -> String {
    let mut options = Options::default();
    options.diff = true;
    check_with(checks, input, &options).unwrap_err().report().into()
}

/// Asserts the report from its first hunk on.
#[track_caller]
fn assert_hunks(checks: &str, input: &str, expected: &str) {
    let report = report(checks, input);
    let hunks = report.split_once("--- <checks> (expected)\n+++ <input> (actual)\n").map(|(_, hunks)| hunks);
    assert!(hunks == Some(expected), "{report}");
}

#[test]
fn every_mismatch_of_every_region_is_shown() {
    let checks = "CHECK-LABEL: f:\nCHECK-NEXT: a\nCHECK-NEXT: b\nCHECK-NEXT: c\nCHECK-NEXT: d\nCHECK-NEXT: e\nCHECK-NEXT: h\n\
                  CHECK-NEXT: i\nCHECK-NEXT: j\nCHECK-LABEL: ok:\nCHECK-NEXT: a\nCHECK-LABEL: g:\nCHECK-NEXT: a\nCHECK-NEXT: b\n";
    let input = "f:\nx\nb\nc\nd\ne\nh\ni\ny\nj\nok:\na\ng:\nb\n";
    let hunks = "@@ -2 +2 @@ f:\n f:\n-a\n+x\n b\n c\n@@ -9 +9 @@ f:\n h\n i\n+y\n j\n@@ -13 +14 @@ g:\n g:\n-a\n b\n";
    assert_hunks(checks, input, hunks);
    assert!(report(checks, input).starts_with("<checks>:2:13: error: CHECK-NEXT: "));
}

#[test]
fn variables_are_resolved_and_a_changed_definition_does_not_spread() {
    let checks = "CHECK: f([[X:%.*]]) [[#N:]]\nCHECK-NEXT: [[A:%.*]] = add [[X]], [[#N+1]]\n\
                  CHECK-NEXT: [[B:%.*]] = mul [[A]], [[A]]\nCHECK-NEXT: ret [[B]]\n";
    let hunks = "@@ -2 +2 @@\n f(%0) 4\n-%1 = add %0, 5\n+%1 = sub %0, -5\n %2 = mul %1, %1\n ret %2\n";
    assert_hunks(checks, "f(%0) 4\n%1 = sub %0, -5\n%2 = mul %1, %1\nret %2\n", hunks);
}

#[test]
fn a_loose_variable_matches_only_one_word_that_its_definition_would() {
    let checks = "CHECK: f\nCHECK-NEXT: [[A:%.*]] = add\nCHECK-NEXT: use([[A]])\n";
    for actual in ["use(0)", "use(%x, %y)"] {
        let hunks = format!("@@ -2 +2 @@\n f\n-[[A]] = add\n-use([[A]])\n+{actual}\n");
        assert_hunks(checks, &format!("f\n{actual}\n"), &hunks);
    }
}

#[test]
fn same_and_empty_belong_to_their_lines() {
    let checks =
        "CHECK-LABEL: @f(\nCHECK-SAME: i8 {{%.}})\nCHECK-NEXT: a\nCHECK-SAME: b\nCHECK-EMPTY:\nCHECK-NEXT: z\n";
    let hunks = "@@ -2 +1 @@ @f(\n-def @f(i8 {{%.}})\n+def @f(i1 %x)\n a b\n-\n z\n";
    assert_hunks(checks, "def @f(i1 %x)\na b\nz\n", hunks);
}

#[test]
fn a_block_that_is_gone_does_not_borrow_the_lines_of_the_next() {
    let checks = "CHECK: a:\nCHECK-NEXT: br b\nCHECK: b:\nCHECK-NEXT: ret\nCHECK: c:\nCHECK-NEXT: ret\n";
    let hunks = "@@ -2 +2 @@\n a:\n- br b\n-b:\n- ret\n+ br c\n \n c:\n";
    assert_hunks(checks, "a:\n br c\n\nc:\n ret\n", hunks);
}

#[test]
fn what_a_diff_cannot_show_is_reported_as_without_the_flag() {
    for (checks, input) in [
        ("CHECK: a\nCHECK: b\n", "a\nc\n"),
        ("CHECK: a\nCHECK-NOT: b\nCHECK: c\nCHECK-NEXT: d\n", "a\nb\nc\nx\n"),
        ("CHECK-DAG: a\nCHECK-DAG: b\nCHECK: c\nCHECK-NEXT: d\n", "a\nc\nd\n"),
        ("CHECK: a\nCHECK-NEXT: [[UNKNOWN]]\n", "a\nb\n"),
        ("CHECK-LABEL: gone\nCHECK-NEXT: a\n", "a\n"),
    ] {
        assert_eq!(report(checks, input), flint_filecheck::check(checks, input).unwrap_err().report());
    }
    let both = report("CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g\nCHECK-NEXT: b\n", "f\nx\ng\ny\n");
    let (diff, rest) = both.split_once("+y\n").unwrap();
    assert!(
        diff.contains("-b\n") && rest.starts_with("<checks>:2:8: error: ") && rest.contains("Input was:"),
        "{both}"
    );
}

#[test]
fn the_flag_never_changes_a_verdict() {
    const SUFFIXES: [&str; 10] = ["", "", "-NEXT", "-NEXT", "-NEXT", "-SAME", "-LABEL", "-NOT", "-DAG", "-COUNT-2"];
    const PATTERNS: [&str; 9] = [
        "a",
        "b",
        "c:",
        "[[V:[ab]]]",
        "[[V]] [[V]]",
        "[[W:(a|b)]] [[W]]",
        "[[V]] {{(c)*}}",
        "{{.*}}",
        "{{[[:space:]]}}a",
    ];
    let rounds = std::env::var("FLINT_TEST_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut checks = String::new();
        for _ in 0..random.usize(1..8) {
            let (suffix, pattern) = (random.choice(SUFFIXES).unwrap(), random.choice(PATTERNS).unwrap());
            checks +=
                &if random.u8(..12) == 0 { "CHECK-EMPTY:\n".into() } else { format!("CHECK{suffix}: {pattern}\n") };
        }
        let input = String::from_iter(
            (0..random.usize(1..24)).map(|_| random.choice(["a", "b", "c:", " ", "\n", "\n"]).unwrap()),
        );
        let mut options = Options::default();
        options.match_full_lines = random.u8(..4) == 0;
        let plain = check_with(&checks, &input, &options).is_ok();
        options.diff = true;
        let with_diff = check_with(&checks, &input, &options);
        assert_eq!(with_diff.is_ok(), plain, "seed {seed}");
        assert!(with_diff.err().is_none_or(|failure| failure.report().contains("error: ")), "seed {seed}");
    }
}
