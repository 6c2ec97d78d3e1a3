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
