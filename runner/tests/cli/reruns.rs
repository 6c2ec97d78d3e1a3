//! Choosing what to run again.

use crate::project::{CONFIG, Project};

fn three_tests() -> Project {
    Project::new(&[("a.t", "RUN: true"), ("b.t", "RUN: sleep 0.5"), ("sub/c.t", "RUN: false")])
}

#[test]
fn a_test_is_named_as_a_report_names_it() {
    let project = three_tests();
    for line in [
        "lit 's :: sub/c.t'",
        "lit s :: sub/c.t",
        "cd sub && lit 's :: sub/c.t'",
        "cd .. && lit 's :: sub/c.t'",
        "mkdir ../x && cd ../x && lit 's :: sub/c.t'",
    ] {
        assert_eq!(project.run(line).results(), ["FAIL sub/c.t"], "{line}");
    }
    project.run("lit 'other :: a.t'").expect(2, &["cannot find 'other :: a.t'"]);
}

#[test]
fn failures_come_first_and_outlast_a_run_of_other_tests() {
    let project = three_tests();
    project.run("lit . ; lit a.t").expect(0, &[]);
    assert_eq!(project.run("lit -j1 .").results(), ["FAIL sub/c.t", "PASS b.t", "PASS a.t"]);
    assert_eq!(project.run("lit --filter-failed .").results(), ["FAIL sub/c.t"]);
    project.write("sub/c.t", "RUN: true");
    project.run("lit --filter-failed .").expect(0, &[]);
    project.run("lit --filter-failed .").expect(2, &["none of these tests failed"]);
}

#[test]
fn flags_and_variables_select_and_mark_tests() {
    let project =
        Project::new(&[("a.t", "RUN: false"), ("b.t", "XFAIL: *\nRUN: false"), ("c.t", "REQUIRES: x\nRUN: true")]);
    project.write("flags", "--filter\na.t\n");
    for (before, flags, results) in [
        ("", "--filter 'A|b' --filter-out b", &["FAIL a.t"][..]),
        ("LIT_FILTER=b.t", "", &["XFAIL b.t"]),
        ("LIT_OPTS='--filter-out \"a.t|b.t\"'", "", &["UNSUPPORTED c.t"]),
        ("", "@flags", &["FAIL a.t"]),
        ("", "--max-tests 1", &["FAIL a.t"]),
        ("", "--max-failures 1", &["FAIL a.t"]),
        ("LIT_XFAIL='a.t;x'", "--xfail-not 's :: b.t'", &["XFAIL a.t", "FAIL b.t", "UNSUPPORTED c.t"]),
        (
            "",
            "--unsupported a.t --unsupported-not c.t --exclude-xfail",
            &["UNSUPPORTED a.t", "EXCLUDED b.t", "PASS c.t"],
        ),
        ("", "--no-execute", &["PASS a.t", "PASS b.t", "UNSUPPORTED c.t"]),
        ("", "-s", &["FAIL a.t"]),
    ] {
        assert_eq!(project.run(&format!("{before} lit -j1 --order lexical {flags} .")).results(), results, "{flags}");
    }
    assert_eq!(project.run("lit --order random .").results().len(), 3);
    project
        .run("lit --max-retries-per-test 2 --time-tests a.t")
        .expect(1, &["3 of 3 attempts", "Slowest Tests (1 of 1)", "s: s :: a.t"]);
}

#[test]
fn repeat_finds_a_flake() {
    let project = Project::new(&[("a.t", "RUN: echo x >> %t\nRUN: not count 3 < %t")]);
    project.run("lit --repeat 5 .").expect(1, &["FAIL: s :: a.t", "failed 1 of 5 runs", "a.t:2"]);
    project.run("lit --repeat 5 .").expect(0, &[]);
}

#[test]
fn shown_commands_do_in_a_shell_what_the_test_does() {
    let project =
        Project::new(&[("a.t", "RUN: echo $x (y) > %t\nRUN: FileCheck %s < %t\nRUN: count 2 < %t\nCHECK: $x (y)")]);
    project
        .run("lit --show-commands a.t > pasted && cat pasted && bash pasted")
        .expect(1, &["echo '$x' '(y)' >", "Expected 2 lines"]);
}

#[test]
fn watch_reruns_only_what_a_change_affects() {
    let project = Project::new(&[
        ("lit.toml", &format!("{CONFIG}path = ['../bin']")),
        ("../bin/tool", "#!/bin/sh\ntrue"),
        ("plain.t", "RUN: true"),
        ("reads.t", "RUN: grep x %S/Inputs/data"),
        ("Inputs/data", "x"),
        ("runs.t", "RUN: tool"),
    ]);
    let lit = project.start("lit --watch --order lexical -j1 .");
    let changes = [
        ("plain.t", "RUN: :", &["PASS plain.t"][..]),
        ("Inputs/data", "y", &["FAIL reads.t"]),
        ("Inputs/data", "xx", &["PASS reads.t"]),
        ("new.t", "RUN: true", &["PASS new.t"]),
        ("lit.toml", "name = ", &[]),
        (
            "lit.toml",
            &format!("{CONFIG}path = ['../bin']\ntimeout = 99"),
            &["PASS new.t", "PASS plain.t", "PASS reads.t", "PASS runs.t"],
        ),
        ("../bin/tool", "#!/bin/sh\nfalse", &["FAIL runs.t"]),
    ];
    project.wait_for(".log", "Watching", 1);
    for (file, content, results) in changes {
        project.write(".log", "");
        project.write(file, content);
        project.wait_for(".log", "Watching", 1);
        assert_eq!(project.run("cat .log").results(), results, "{file}");
    }
    assert_eq!(lit.stop("INT"), Some(130));
}

#[test]
fn a_name_leads_to_the_suite_that_has_the_test() {
    let config = "name = 'same'";
    let project = Project::bare(&[("a/lit.toml", config), ("b/lit.toml", config), ("b/only.test", "RUN: true")]);
    project.run("lit 'same :: only.test'").expect(0, &["PASS: same :: only.test"]);
    project.run("lit 'same :: none.test'").expect(2, &["cannot find 'same :: none.test'"]);
}
