//! `lit lint` and `--strict`.

use crate::project::Project;

const RUN: &str = "; RUN: echo a | FileCheck %s\n; CHECK: a\n";

#[test]
fn checks_that_never_run_are_found() {
    let project = Project::new(&[]);
    for (line, column, message) in [
        ("; CHECK-NXT: a", 3, "did you mean 'CHECK-NEXT:'?"),
        ("; CHECK_NEXT: a", 3, "did you mean 'CHECK-NEXT:'?"),
        ("// CHECk: a", 4, "did you mean 'CHECK:'?"),
        ("; CHEKC-NOT: a", 3, "did you mean 'CHECK-NOT:'?"),
        ("; CHECK foo", 3, "'CHECK' has no colon"),
        ("; CHECK-NEXT; a", 3, "did you mean 'CHECK-NEXT:'?"),
        ("; XFAIL *", 3, "did you mean 'XFAIL:'?"),
        ("; REQUIRE: x86", 3, "did you mean 'REQUIRES:'?"),
        ("; ARM-NEXT: a", 3, "no RUN line enables the prefix 'ARM'"),
        ("; ARM: mov r0, r1", 3, "no RUN line enables the prefix 'ARM'"),
        ("; CHECK: r{{\\d+}}", 13, "'\\d' is the letter d; did you mean '[0-9]'?"),
        ("; CHECK: [[R:r\\w]]", 15, "'\\w' is the letter w"),
        ("; RUN: not grep {a b} %s", 17, "braces quote only in Tcl syntax"),
    ] {
        project.write("a.t", format!("{RUN}{line}\n"));
        project.run("lit lint .").expect(1, &[&format!("a.t:3:{column}: warning: "), message]);
    }
    project.write("a.t", "; RUN: true\n; CHECK: a");
    project.run("lit lint .").expect(1, &["a.t:2:3: warning: no RUN line calls FileCheck"]);
}

#[test]
fn sound_tests_and_prose_have_no_findings() {
    let lines = "; Check that the result is right.\n; CHECK that too\n; Check: this is prose\n; TODO: CHECK-NEXT: later\n\
        ; NOTE: see @f\n; FIXME-NEXT: %a = 1\n; COM: OTHER: a\n; Requires a lot of memory\ncheck:\nrun:\n; CHECK: C:\\dir {{a\\\\d}}\n\
        ; DEFINE: %{fc} = FileCheck %s -check-prefixes ONE,TWO\n; RUN: %if x %{ %{fc} %} %else %{ FileCheck --check-prefix='THREE' %s %}\n\
        ; ONE: a\n; TWO-NEXT: a\n; THREE-DAG: a\n; RUN: grep '{a}' %s | xargs -I {} echo {}\n";
    let project = Project::new(&[
        ("a.t", &format!("{RUN}{lines}")),
        ("tcl/lit.local.toml", "syntax = 'tcl'"),
        ("tcl/b.t", "RUN: grep {a b} %s"),
    ]);
    assert_eq!(project.run("lit lint .").expect(0, &[]).text, "");
}

#[test]
fn strict_makes_a_finding_fail_the_test() {
    let project = Project::new(&[("a.t", &format!("{RUN}; CHECK-NXT: b"))]);
    project.run("lit .").expect(0, &[]);
    project.run("lit --strict .").expect(1, &["FAIL", "a.t:3:3: warning"]);
    project.run("echo 'strict = true' >> lit.toml && lit .").expect(1, &["FAIL"]);
}

#[test]
fn remarks_input_and_generated_comments_are_not_checks() {
    let test = "# RUN: cat %s | FileCheck %s --check-prefixes=LE,MEMORY\n# LE: a\n# MEMORY: a\n\
        # LE layout: { 4, 3, 2, 1 }\n# LE keeps %x alive\n\t#DEBUG_VALUE: f:n <- $edi\n\t#FRAME_SIZE: 16\n\
        # UTC_ARGS: --disable\n# AB::AB() {}\nMEMORY { rom : ORIGIN = 0 }\nMEMORY : { *(.text) }\n";
    assert_eq!(Project::new(&[("a.t", test)]).run("lit lint .").expect(0, &[]).text, "");
}

#[test]
fn a_prefix_can_be_handed_on_by_another_tool() {
    let project = Project::new(&[]);
    for flags in ["--arg=--check-prefix=KEEP", "--arg --check-prefix --arg KEEP", "--arg=-check-prefixes --arg=A,KEEP"]
    {
        let test = format!("; RUN: reducer --test=FileCheck {flags}\n; KEEP-NEXT: a\n");
        project.write("a.t", &test);
        project.run("lit lint .").expect(0, &[]);
        project.write("a.t", test + "; LOST-NEXT: a\n");
        project.run("lit lint .").expect(1, &["no RUN line enables the prefix 'LOST'"]);
    }
}

#[test]
fn a_required_feature_can_be_misspelt() {
    let project = Project::new(&[("lit.local.toml", "features = ['have-gpu', 'gfx900', 'no-asan']")]);
    for (written, meant) in [("assert", "asserts"), ("have_gpu", "have-gpu"), ("x86-registerd-target", "x86-reg")] {
        project.write("a.t", format!("{RUN}; REQUIRES: shell && {written}\n"));
        project.run("lit lint .").expect(1, &["a.t:3:22: warning: ", &format!("did you mean '{meant}")]);
    }
    project.write("a.t", format!("{RUN}; REQUIRES: asserts, gfx906, no-msan, arc-registered-target, other\n"));
    project.run("lit lint .").expect(0, &[]);
}

#[test]
fn fix_corrects_what_is_certain_and_nothing_else() {
    let file = |lines: &str| [b"\xEF\xBB\xBF", lines.as_bytes(), RUN.as_bytes(), b"; caf\xE9"].concat();
    let doubtful = "; CHECK-NET: a\r\n; XCHECK: a\n; CHECK-SME: a\n";
    let project = Project::new(&[]);
    project.write("a.t", file(&format!("; CHECK-NXT: a\r\n; CHECK-NOT b\n; REQUIRE: shell\n; CHECK; c\n{doubtful}")));
    project
        .write("want", file(&format!("; CHECK-NEXT: a\r\n; CHECK-NOT: b\n; REQUIRES: shell\n; CHECK: c\n{doubtful}")));
    project.run("chmod a-w a.t && lit lint --fix a.t").expect(2, &["read-only", "'CHECK-NXT:' is not a directive"]);
    let fixed = "a.t:1:3: fixed: 'CHECK-NXT' is now 'CHECK-NEXT'";
    project.run("chmod u+w a.t && lit lint --fix a.t").expect(1, &[fixed, "a.t:5:3: warning"]);
    project.run("cmp a.t want").expect(0, &[]);
}
