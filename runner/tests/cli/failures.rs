//! Verdicts, and how a failure is shown.

use crate::project::Project;

#[test]
fn every_result_code_is_reached() {
    let project = Project::new(&[
        ("fail.t", "RUN: false"),
        ("flaky.t", "ALLOW_RETRIES: 2\nRUN: sh -c 'test -e %t || { touch %t; echo first try; false; }'"),
        ("pass.t", "RUN: true"),
        ("unresolved.t", "nothing"),
        ("unsupported.t", "REQUIRES: moon\nRUN: false"),
        ("xfail.t", "XFAIL: *\nRUN: false"),
        ("xpass.t", "XFAIL: true\nRUN: true"),
    ]);
    let summary = "Total Discovered Tests: 7\n  Unsupported        : 1 (14.29%)\n  Passed             : 1 (14.29%)\n";
    let ran = project
        .run("lit -o out.json .")
        .expect(1, &["FLAKYPASS: s :: flaky.t", "2 of 3 attempts", "| first try", summary]);
    let codes = ["FAIL", "FLAKYPASS", "PASS", "UNRESOLVED", "UNSUPPORTED", "XFAIL", "XPASS"];
    assert_eq!(Vec::from_iter(ran.sorted_results().iter().map(|result| result.split(' ').next().unwrap())), codes);
    assert!(project.json("out.json")["tests"][1]["output"].as_str().unwrap().contains("# | first try"));
    project.run("lit --ignore-fail --show-xfail .").expect(0, &["Expectedly Failed Tests (1):\n  s :: xfail.t"]);
}

#[test]
fn a_failure_shows_its_line_its_stage_the_difference_and_how_to_rerun() {
    let project =
        Project::new(&[("a.t", "RUN: true\nRUN: printf 'a\\nb\\n' | diff %S/want -\nRUN: false"), ("want", "a\nc\n")]);
    let expected = format!(
        "FAIL: s :: a.t (1 of 1)
  a.t:2: RUN: printf 'a\\nb\\n' | diff %S/want -
  stage 2 of 2 failed with exit status 1: diff want -
  | --- {}
  | +++ -
  | @@ -1,2 +1,2 @@
  |  a
  | -c
  | +b
  rerun: lit -Dx=1 a.t
",
        project.path("want").display()
    );
    project.run("lit -Dx=1 .").expect(1, &[&expected]);
    project.run("lit -q .").expect(1, &["FAIL: s :: a.t"]).lacks("stage 2");
    project
        .run("lit -v .")
        .expect(1, &["TEST 's :: a.t' FAILED", "# RUN: at line 1\ntrue", "# RUN: at line 2"])
        .lacks("at line 3");
    project.run("lit --color always .").expect(1, &["\x1B[31mFAIL\x1B[0m", "\x1B[32m| +b"]);
}

#[test]
fn each_kind_of_failure_is_explained() {
    let project = Project::new(&[]);
    for (test, pieces) in [
        ("RUN: echo abc | grep x", ["expected a matching line", "| abc"]),
        ("RUN: echo abc | not grep b", ["succeeded, but was expected to fail", "| abc"]),
        ("RUN: echo abc | count 2", ["Expected 2 lines, got 1.", "| abc"]),
        ("RUN: not no-such-tool || true", ["FAIL", "'no-such-tool': command not found"]),
        ("RUN: true\nRUN: echo 'a", ["UNRESOLVED", "a.t:2: shell parser error: the closing ' is missing"]),
        ("RUN: cat < missing", ["UNRESOLVED", "cannot read"]),
        ("REQUIRES: a b\nRUN: true", ["UNRESOLVED", "a.t:1: expected '&&'"]),
        ("RUN: echo %if a %{ b", ["UNRESOLVED", "a.t:1: '%}' is missing"]),
        ("REDEFINE: %{a} = 1\nRUN: true", ["UNRESOLVED", "a.t:1: '%{a}' is not defined"]),
    ] {
        project.write("a.t", test);
        project.run("lit .").expect(1, &pieces);
    }
}

#[test]
fn a_worker_that_dies_costs_one_test() {
    let crash = "RUN: true\nRUN: sh -c 'kill -ABRT $PPID; sleep 60'";
    let project = Project::new(&[("a.t", crash), ("b.t", &format!("XFAIL: *\n{crash}")), ("c.t", "RUN: true")]);
    let ran = project.run("ulimit -c 0; lit -j1 .").expect(1, &["a.t:2: RUN: sh -c", "crashed with signal SIGABRT"]);
    assert_eq!(ran.results(), ["FAIL a.t", "XFAIL b.t", "PASS c.t"]);
}
