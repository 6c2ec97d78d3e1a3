//! `lit reduce` and `llvm-reduce`.

use crate::project::{Project, llvm_bin};

const CONFIG: &str = "name = 's'\nsuffixes = ['.ll', '.c']\ncompiler = 'builtin'\npath = ['bin']\nexec-root = '.'\n";

const MODULE: &str = r#"target triple = "x86_64-unknown-linux-gnu"
@count = internal global i32 7, align 4
@alias = alias i32, ptr @count

define internal i32 @helper(i32 noundef %a) nounwind {
  %b = load volatile i32, ptr @count, !annotation !0
  %c = add nsw i32 %a, %b
  ret i32 %c
}

define i32 @main(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %odd ], [ %next, %loop ]
  %next = add i32 %i, 1
  switch i32 %next, label %loop [ i32 3, label %odd
                                  i32 9, label %done ]
odd:
  %h = call i32 @helper(i32 %i)
  %wide = mul nsw i32 %h, 8
  store i32 %wide, ptr %p
  br label %loop
done:
  ret i32 %i
}

!0 = !{!"note"}
"#;

/// Dies of one assertion on a left shift, and of another on an empty input. It refuses what is not valid.
const BACK_END: &str = r#"#!/bin/sh
ir=$(llvm-as | llvm-dis) || { touch "$0.saw-invalid"; exit 1; }
case $ir in
*" shl "*) echo "backend: shift.c:12: select: Assertion \`legal' failed." >&2; kill -ABRT $$ ;;
*define*) ;;
*) echo "backend: module.c:3: read: Assertion \`functions' failed." >&2; kill -ABRT $$ ;;
esac
"#;

fn project(files: &[(&str, &str)]) -> Project {
    Project::bare(&[&[("lit.toml", CONFIG), ("bin/backend", BACK_END)], files].concat())
}

#[test]
fn a_crash_is_kept_while_the_commands_the_passes_and_the_module_shrink() {
    let test = format!(
        "; REQUIRES: true\n; RUN: opt -passes=verify -disable-output %s\n\
         ; RUN: opt -S -verify-each -passes='function(mem2reg,instcombine,dce),globaldce' %s \\\n; RUN:   -o %t\n\
         ; RUN: backend -O2 -target any < %t | FileCheck %s\n; RUN: false\n; CHECK: ret\n{MODULE}"
    );
    let project = project(&[("a.ll", &test), ("a.reduced.ll", "an earlier result")]);
    let shown = "Keeping: crash at shift.c:12
Reduced 35 lines (911 bytes) to 8 lines (153 bytes) in # trials: a.reduced-2.ll
";
    project.shows("ulimit -c 0; lit reduce a.ll", 0, shown);
    let reduced = "; REQUIRES: true
; RUN: opt -passes='instcombine' %s -o %t
; RUN: backend < %t
define i32 @main(i32 %h) {
odd:
  %wide = mul i32 %h, 8
  ret i32 %wide
}
";
    project.shows("cat a.reduced-2.ll", 0, reduced);
    project.run("ulimit -c 0; lit a.reduced-2.ll").expect(1, &["shift.c:12"]);
    assert_eq!(project.read("a.ll"), test);
    let left = "Output\na.ll\na.reduced-2.ll\na.reduced.ll\nbin\nlit.toml\n\nbin:\nbackend\n";
    project.shows("LC_ALL=C ls -A . bin | grep -v '^\\.[:l]'; ls Output | grep reduce-", 1, left);
}

#[test]
fn a_level_of_optimisation_comes_down_to_its_guilty_pass() {
    let project = project(&[]);
    project.write("a.ll", format!("; RUN: opt -O2 -S %s | FileCheck %s\n; CHECK-NOT: shl\n{MODULE}"));
    let is_reduced = |flags: &str| {
        project
            .run(&format!("lit reduce {flags} -o small.ll a.ll"))
            .expect(0, &["excluded string found", "check: ; CHECK-NOT: shl"]);
        let small = project.read("small.ll");
        assert!(small.starts_with("; RUN: opt \"-passes=instcombine\" -S %s | FileCheck %s\n"), "{small}");
        assert!(small.lines().count() <= 7 && small.contains(" = mul "), "{small}");
    };
    is_reduced("");
    if project.has(&format!("{}/opt --version", llvm_bin())) {
        is_reduced(&format!("--compiler path --path {}", llvm_bin()));
    }
}

#[test]
fn a_check_that_fails_keeps_the_line_that_it_nearly_matches() {
    let project = project(&[("a.ll", crate::triage::STALE)]);
    let shown = "Keeping: FileCheck: CHECK-NEXT: expected string not found in input
  check: ; CHECK-NEXT: [[Y:%.*]] = mul i32 [[X:%.*]], 8
  input: %_ = shl i32 %_, 3
Reduced 15 lines (409 bytes) to 7 lines (201 bytes) in # trials: a.reduced.ll
; RUN: opt -passes=instcombine -S %s | FileCheck %s
; CHECK-LABEL: @times_eight(
; CHECK-NEXT:    [[Y:%.*]] = mul i32 [[X:%.*]], 8
define i32 @times_eight(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}
";
    project.shows("lit reduce a.ll && cat a.reduced.ll", 0, shown);
}

#[test]
fn text_that_is_not_ir_shrinks_by_lines_and_tokens() {
    let source = "// RUN: cc -O1 -Wall -fsyntax-only %s\nstruct point { int x, y; };\n\
                  int area(int w, int h) {\n  return w * h;\n}\n\
                  int main(void) {\n  struct point p = {1, 2};\n  int sum = area(p.x, 3) + 4;\n  break;\n  return sum;\n}\n";
    let project = project(&[("a.c", source)]);
    if project.has("cc --version") {
        project.run("lit reduce a.c").expect(0, &["Keeping: cc: ", "break"]);
        let reduced = project.read("a.reduced.c");
        let (run_line, code) = reduced.split_once('\n').unwrap();
        assert_eq!(run_line, "// RUN: cc %s");
        assert!(code.contains("break") && code.len() < 30, "{code}");
    }
}

#[test]
fn a_timeout_is_kept() {
    let project = project(&[("a.ll", "; RUN: sh -c '! grep -q ^hang %s || sleep 600'\none\nhang\nthree\n")]);
    project.run("lit reduce --timeout 1 a.ll").expect(0, &["Keeping: sh timed out"]);
    assert_eq!(project.read("a.reduced.ll").split_once('\n').unwrap().1.trim(), "hang");
}

#[test]
fn ctrl_c_leaves_the_best_so_far() {
    // Once the last line is gone, the next candidate hangs.
    let tool = "#!/bin/sh\ngrep -q two \"$1\" || { echo $$ > pid; exec sleep 600; }\necho 'error: no' >&2; exit 1\n";
    let project = project(&[("bin/tool", tool), ("a.ll", "; RUN: tool %s\n; RUN: true\ntwo\n")]);
    let lit = project.start("lit reduce -j1 a.ll");
    project.wait_for("pid", "\n", 1);
    assert_eq!(lit.stop("INT"), Some(130));
    project.assert_ends("pid");
    assert!(project.read(".log").contains("Interrupted after reducing 3 lines"));
    assert_eq!(project.read("a.reduced.ll"), "; RUN: tool %s\ntwo\n");
    project.run("ls -A").lacks(".reduce-");
}

#[test]
fn what_cannot_be_reduced_is_refused() {
    let project = project(&[("a.ll", "; RUN: true\n"), ("b.ll", "; RUN: false\n")]);
    project.shows(
        "lit reduce a.ll",
        2,
        "lit: error: no command of the test fails, so there is nothing to keep:\nPASS: s :: a.ll\n\n",
    );
    project.shows("lit reduce .", 2, "lit: error: reduce takes one test, but the paths name 2\n");
    project.shows(
        "ln -s b.ll c && lit reduce -o c b.ll",
        2,
        "lit: error: c is the test itself, which is never overwritten\n",
    );
    project.write("a.ll", "; RUN: sh -c 'test -e %S/once || { touch %S/once; false; }'\n");
    project.run("lit reduce a.ll").expect(2, &["does not fail in the same way each time"]);
    assert!(!project.path("a.reduced.ll").exists());
}

#[test]
fn commands_that_change_files_keep_their_aim() {
    let test =
        "; RUN: mkdir -p %t.d\n; RUN: cd %t.d\n; RUN: rm -f keep && cp -n %s %S/kept\n; RUN: llvm-as %S/kept -o %t\n";
    let project = project(&[("a.ll", test), ("keep", ""), ("kept", "mine")]);
    project.run("lit reduce a.ll").expect(0, &[]);
    assert_eq!((project.read("keep"), project.read("kept")), (String::new(), "mine".into()));

    project.write("b.ll", format!("; RUN: llvm-as %s -o %t && llvm-as %s && llvm-as --bad-flag\n{MODULE}"));
    project.run("lit reduce b.ll && cat b.reduced.ll").expect(0, &["; RUN: llvm-as %s -o %t && "]);
    project.run("ls -A").lacks(".reduce-");
}

#[test]
fn llvm_reduce_takes_llvms_flags_and_shows_its_test_only_valid_ir() {
    let script = "#!/bin/sh\nlit tool opt -S \"$2\" > seen || touch invalid\ngrep -q \"$1\" seen\n";
    let project = project(&[("a.ll", MODULE), ("wants", script)]);
    let shown =
        "define void @main() {\nodd:\n  %wide = mul nsw i32 0, 0\n  ret void\n}\nReduced 671 bytes to 67: b.ll\n";
    project.shows("lit tool llvm-reduce --test=./wants --test-arg='mul nsw' a.ll -o b.ll && cat b.ll", 0, shown);
    assert!(!project.path("invalid").exists());
    project
        .run("lit tool llvm-as a.ll && lit tool llvm-reduce --test wants --test-arg volatile a.bc && lit tool llvm-dis < reduced.bc")
        .expect(0, &["load volatile"])
        .lacks("@main");
    project
        .run("lit tool llvm-reduce --test wants --test-arg mul --delta-passes=attributes a.ll && cat reduced.ll")
        .expect(0, &["@helper(i32 %a) {", "switch"]);
    project.run("lit tool llvm-reduce --test wants --test-arg fdiv a.ll").expect(1, &["the input is not interesting"]);
    project.run("lit tool llvm-reduce --test wants --delta-passes=moon a.ll").expect(1, &["unknown delta pass 'moon'"]);
}
