//! From a red run to its cause: diffs of checks, groups of failures, flaky tests, and events for scripts.

use crate::project::{CONFIG, Project, llvm_bin};

pub const STALE: &str = "; RUN: opt -passes=instcombine -S %s | FileCheck %s
define i32 @times_eight(i32 %x) {
; CHECK-LABEL: @times_eight(
; CHECK-NEXT:    [[Y:%.*]] = mul i32 [[X:%.*]], 8
; CHECK-NEXT:    ret i32 [[Y]]
  %y = mul i32 %x, 8
  ret i32 %y
}
define i32 @nothing(i32 %x) {
; CHECK-LABEL: @nothing(
; CHECK-NEXT:    [[Y:%.*]] = sub i32 [[X:%.*]], [[X]]
; CHECK-NEXT:    ret i32 [[Y]]
  %y = sub i32 %x, %x
  ret i32 %y
}
";

#[test]
fn stale_checks_are_shown_as_a_diff_for_each_function() {
    let project =
        Project::bare(&[("lit.toml", "name = 's'\nsuffixes = ['.ll']\ncompiler = 'builtin'"), ("a.ll", STALE)]);
    let diff = "  | /project/a.ll:4:15: error: CHECK-NEXT: expected string not found in input
  | --- /project/a.ll (expected)
  | +++ <stdin> (actual)
  | @@ -4 +5 @@ @times_eight(
  |  define i32 @times_eight(i32 %x) {
  | - %y = mul i32 %x, 8
  | + %y = shl i32 %x, 3
  |   ret i32 %y
  | @@ -11 +10 @@ @nothing(
  |  define i32 @nothing(i32 %x) {
  | - [[Y]] = sub i32 [[X]], [[X]]
  | - ret i32 [[Y]]
  | + ret i32 0
  |  }
";
    project.shows("lit a.ll | grep '^  |'", 0, diff);
    // The transcript has what the command really printed.
    project.run("lit -v a.ll").expect(1, &["note: scanning from here", "Input was:"]).lacks("(expected)");
    if project.has(&format!("{}/FileCheck --version", llvm_bin())) {
        project.write("a.ll", STALE.replace("FileCheck", &format!("{}/FileCheck", llvm_bin())));
        project.shows("lit --fast a.ll | grep '^  |'", 0, diff);
    }
}

/// Fails as its first argument says.
const TOOL: &str = r#"#!/bin/sh
case $1 in
assert) echo "tool: lib/fold.c:7: fold: Assertion \`width == $2' failed." >&2; kill -ABRT $$ ;;
parse) echo "tool: $2:$3:1: error: no value '%v$3' at offset $3" >&2; exit 1 ;;
esac
"#;

pub fn red_project() -> Project {
    Project::new(&[
        ("lit.toml", &format!("{CONFIG}path = ['bin']")),
        ("bin/tool", TOOL),
        ("fold/a.t", "RUN: tool assert 32 2>&1 | grep nothing"),
        ("fold/b.t", "RUN: tool assert 8"),
        ("parse/c.t", "RUN: tool parse %s 120"),
        ("parse/d.t", "RUN: tool parse %s 3"),
        ("parse/e.t", "RUN: tool parse %s 44 2>&1 | grep nothing"),
        ("parse/f.t", "RUN: tool"),
        ("words.t", "RUN: printf 'a\\n<b>\\nc\\n' | FileCheck %s\nCHECK: a\nCHECK-NEXT: x\nCHECK-NEXT: c"),
    ])
}

#[test]
fn a_run_ends_with_its_failures_grouped_by_cause() {
    let project = red_project();
    let end = "Causes of Failure (3):
  3  tool: no value '%_' at offset N
     smallest: s :: parse/d.t
     rerun: lit parse/d.t
  2  crash at lib/fold.c:7: Assertion `width == 8' failed.
     smallest: s :: fold/b.t
     rerun: lit fold/b.t
";
    let last = "  1  FileCheck: CHECK-NEXT: expected string not found in input
     smallest: s :: words.t
     rerun: lit words.t
";
    let causes = |command: &str| format!("ulimit -c 0; {command} | sed -n '/^Causes/,$p'");
    project.shows(&causes("lit -o all.json ."), 0, &format!("{end}{last}"));
    project.shows(&causes("lit merge all.json"), 0, &format!("{end}{last}"));
    let rest = "  --causes=all shows the rest: 1 more, with 1 of the failures\n";
    project.shows(&causes("lit --causes 2 ."), 0, &format!("{end}{rest}"));
    project.shows(&causes("lit -q ."), 0, "");
    project.shows(&causes("lit words.t"), 0, "");
}

/// Passes and fails by turns, and names no file that changes.
const BY_TURNS: &str = "RUN: tool %S/data\nRUN: sh -c 'if test -e %t; then rm %t; false; else touch %t; fi'";

fn flaky_lines(project: &Project, flags: &str) -> String {
    project.settle();
    project.run(&format!("lit {flags} . | sed -n '/^Flaky/,/^$/p'")).text
}

#[test]
fn a_failure_that_has_flipped_with_no_change_is_marked() {
    let config = format!("{CONFIG}path = ['bin']");
    let files =
        [("lit.toml", config.as_str()), ("bin/tool", TOOL), ("data", ""), ("a.t", BY_TURNS), ("b.t", "RUN: false")];
    let project = Project::new(&files);
    let marked =
        |verdicts: &str| format!("Flaky Failures, with * for a flip with no change (1):\n  s :: a.t: {verdicts}\n\n");
    assert_eq!(flaky_lines(&project, ""), "");
    assert_eq!(flaky_lines(&project, ""), marked("pass fail*"));
    assert_eq!(flaky_lines(&project, ""), "");
    // It stays marked on a new build.
    project.write("bin/tool", TOOL);
    assert_eq!(flaky_lines(&project, "-o out.json"), marked("pass fail* pass* fail"));
    assert_eq!(project.json("out.json")["tests"][0]["flaky"], "pass fail* pass* fail");

    project.write("a.t", "RUN: false");
    for _ in 0..6 {
        assert_ne!(flaky_lines(&project, ""), "");
    }
    assert_eq!(flaky_lines(&project, ""), "", "eight verdicts are kept");
}

#[test]
fn a_verdict_that_follows_a_change_is_no_flip() {
    let config = format!("{CONFIG}path = ['bin']\nexec-root = 'out'");
    let files = [("lit.toml", config.as_str()), ("bin/tool", TOOL), ("data", ""), ("a.t", BY_TURNS)];
    for (changed, content) in files {
        let project = Project::new(&files);
        flaky_lines(&project, "");
        project.write(changed, content);
        assert_eq!(flaky_lines(&project, ""), "", "{changed}");
    }
    let project = Project::new(&files);
    flaky_lines(&project, "");
    assert_eq!(flaky_lines(&project, "-Dmode=other"), "");
    project.run("rm data").expect(0, &[]);
    flaky_lines(&project, "-Dmode=other");
    assert!(!project.read("out/.lit_history").contains(['P', 'F']));
}

#[test]
fn a_history_of_version_1_is_migrated_whole() {
    let project = Project::new(&[("a.t", "RUN: false"), ("b.t", "RUN: true")]);
    project.write("lit.toml", format!("{CONFIG}exec-root = '.'"));
    project.write(".lit_history", "flint history 1\nfail 5 a.t\npass 7 b.t\nfail 9 on my way.t\n");
    assert_eq!(project.run("lit --filter-failed .").lacks("warning").results(), ["FAIL a.t"]);
    project.run("lit b.t").expect(0, &[]).lacks("warning");
    let shape = "grep -v '^on ' .lit_history | sed -E 's/([pf])[0-9]+/\\1/g; s/ [0-9]+ ([ab])/ \\1/' | sort";
    project.shows(shape, 0, "f 9 on my way.t\nf,f a.t\nflint history 2\np,p b.t\n");
}

#[test]
fn junit_reports_each_retry_as_a_flaky_failure() {
    let test = "ALLOW_RETRIES: 3\nRUN: echo '<try>' >> %t\nRUN: count 3 < %t";
    let project = Project::new(&[("a.t", test)]);
    project.run("lit --xunit-xml-output r.xml .").expect(0, &["FLAKYPASS"]);
    let xml = project.read("r.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let retries = Vec::from_iter(document.descendants().filter(|node| node.has_tag_name("flakyFailure")));
    let messages = Vec::from_iter(retries.iter().map(|retry| retry.attribute("message").unwrap()));
    assert_eq!(messages, ["attempt 1 of 4", "attempt 2 of 4"]);
    let account = "a.t:3: RUN: count 3 < %t\nthe command failed with exit status 1: count 3\n\
                   | Expected 3 lines, got 1.\nthe actual input was:\n| <try>\n";
    assert_eq!(retries[0].first_element_child().unwrap().text(), Some(account));
    assert!(xml.contains(r#"failures="0""#));
}

#[test]
fn events_are_streamed_as_json_and_nothing_else_is_on_standard_output() {
    let project = Project::new(&[("a.t", "RUN: false"), ("b.t", "RUN: true"), ("known", "s :: a.t\n")]);
    let events = r#"{"version":1,"event":"started","discovered":2,"selected":2,"workers":1}
{"version":1,"event":"finished","name":"s :: a.t","code":"FAIL","elapsed":#,"output":"Exit Code: 1\n\nCommand Output (stdout):\n--\n# RUN: at line 1\nfalse\n# executed command: false\n# note: command had no output on stdout or stderr\n# error: command failed with exit status: 1\n\n--\n","summary":"a.t:1: RUN: false\nthe command failed with exit status 1: false\n","file":"a.t","place":".","line":1,"failure":{"kind":"wrong","line":1,"stage":1,"program":"false","status":{"Code":1},"site":null,"message":null,"run_line":1,"repeats":0},"start":#,"worker":0,"cause":"false failed with exit status 1","rerun":"lit a.t"}
{"version":1,"event":"finished","name":"s :: b.t","code":"PASS","elapsed":#,"output":"","file":"b.t","place":".","start":#,"worker":0}
{"version":1,"event":"ended","causes":[{"cause":"false failed with exit status 1","count":1,"rerun":"lit a.t","smallest":"s :: a.t"}],"counts":{"FAIL":1,"PASS":1},"elapsed":#,"interrupted":false}
"#;
    project.shows("lit -j1 --order lexical --message-format=json --baseline known --github . 2> errors", 0, events);
    assert!(project.read("errors").contains("1 known"));
    project.run("lit --message-format=json --show-tests .").expect(2, &["needs tests to run"]);
}

#[test]
fn an_event_is_printed_before_the_run_ends() {
    let project = Project::new(&[("a.t", "RUN: true"), ("b.t", "RUN: sleep 600")]);
    let lit = project.start("lit -j1 --order lexical --message-format=json .");
    project.wait_for(".log", r#""name":"s :: a.t""#, 1);
    assert_eq!(lit.stop("INT"), Some(130));
    assert!(project.read(".log").contains(r#""interrupted":true"#));
}

#[test]
fn lint_streams_its_findings_as_json() {
    let project = Project::new(&[("a.t", "RUN: FileCheck %s\nCHECK: a\nCHECK-NXT: b\n"), ("b.t", "RUN: a \\")]);
    let events = r#"{"version":1,"event":"finding","file":"a.t","line":3,"column":1,"severity":"warning","message":"'CHECK-NXT:' is not a directive, so it is not checked; did you mean 'CHECK-NEXT:'?","fix":{"old":"CHECK-NXT","new":"CHECK-NEXT"}}
{"version":1,"event":"finding","file":"b.t","line":1,"column":1,"severity":"error","message":"Test has unterminated 'RUN:' directive (with '\\')"}
{"version":1,"event":"ended","findings":2,"tests":2}
"#;
    project.shows("lit lint --message-format=json .", 1, events);
    project.run("lit lint --fix --message-format=json a.t").expect(0, &[r#""severity":"fixed""#, r#""findings":0"#]);
}

#[test]
fn a_test_may_be_named_with_a_line_and_a_column() {
    let project = Project::new(&[("a.t", "RUN: true"), ("b.t", "RUN: true"), ("b.t:1", "RUN: false")]);
    for name in ["a.t:1", "a.t:12:3", "a.t:12:3:", "$PWD/a.t:7"] {
        assert_eq!(project.run(&format!("lit {name}")).results(), ["PASS a.t"], "{name}");
    }
    assert_eq!(project.run("lit b.t:1").results(), ["FAIL b.t:1"]);
    project.shows("lit c.t:4", 2, "lit: error: c.t: no such file or folder\n");
}
