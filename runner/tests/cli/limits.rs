//! Endless output, deep nesting, and a full disk.

use crate::project::Project;

#[test]
fn going_past_a_limit_is_a_quick_error() {
    let doubling = String::from_iter((0..40).map(|n| format!("DEFINE: %{{v{}}} = %{{v{n}}}%{{v{n}}}\n", n + 1)));
    let project = Project::new(&[]);
    for (test, message) in [
        ("RUN: yes".into(), "the output exceeds the limit of 64 MiB"),
        ("RUN: cat /dev/zero".into(), "the output of a built-in exceeds the limit"),
        ("RUN: yes | head -1".into(), "cut off at the limit of 64 MiB that the next stage may leave unread"),
        ("RUN: echo %{readfile:/dev/zero}".into(), "longer than the limit of 16 MiB"),
        // Sparse files stand in for endless output.
        ("RUN: sh -c 'truncate -s 2G %t; sleep 60' > %t".into(), "output of 'sh' exceeds the limit of 1 GiB"),
        ("RUN: truncate -s 2G %t && FileCheck %t".into(), "exceeds the limit of 1 GiB"),
        ("RUN: head -c 4000001 /dev/zero | tr '\\0' '\\n' | diff %s -".into(), "over 4000000 lines"),
        (format!("RUN: {}", "%if a %{".repeat(100_000)), "nested deeper than the limit"),
        (format!("{doubling}RUN: echo %{{v40}}"), "longer than the limit"),
    ] {
        project.write("a.t", test);
        project.run("lit .").expect(1, &[message]);
    }
    project.write("lit.local.toml", "recursion-limit = 5\nsubstitutions = [['%x', 'a%x']]");
    project.write("a.t", "RUN: echo %x");
    project.run("lit .").expect(1, &["did not complete in the provided recursion limit (5)"]);
}

#[test]
fn a_full_disk_or_a_closed_stdout_is_an_error_and_leaves_reports_whole() {
    let project = Project::new(&[("a.t", "RUN: true"), ("old.json", "old"), ("full.x", "RUN: echo a > /dev/full")]);
    if !project.has("test -e /dev/full") {
        return;
    }
    project.run("lit -o out.json . > /dev/full").expect(2, &["cannot write to standard output"]).lacks("panicked");
    assert!(project.json("out.json")["tests"].is_array());
    project.run("lit . >&-").expect(2, &["cannot write to standard output"]);
    project.run("lit tool echo a >&-").expect(2, &["cannot write to standard output"]);
    let ran = project.run("lit tool opt -S < /dev/null > /dev/full").expect(1, &["opt: error: cannot write"]);
    assert_eq!(ran.text.lines().count(), 1);
    project.run("lit -o /dev/full .").expect(2, &["cannot write /dev/full"]);
    project.run("lit full.x").expect(1, &["echo: write error"]);
    for flag in ["--help", "--version", "lint --help", "--man-page", "--completions bash", "--show-tests ."] {
        project.run(&format!("lit {flag} > /dev/full")).expect(2, &["cannot write to standard output"]);
    }
}

#[test]
fn a_file_that_cannot_be_written_whole_stays_as_it_was() {
    let project = Project::new(&[("a.t", "RUN: echo new | diff %S/old -"), ("old", "# old\n")]);
    project.run("lit .").expect(1, &[]);
    let on_full_disk = |command: &str| project.run(&format!("ulimit -f 0; {command}"));
    for flag in ["-o", "--xunit-xml-output", "--html-report", "--time-trace-output", "--write-baseline"] {
        on_full_disk(&format!("lit --no-execute {flag} old .")).expect(2, &["cannot write old"]);
    }
    on_full_disk("GITHUB_STEP_SUMMARY=old lit --no-execute --github .").expect(2, &["cannot write old"]);
    on_full_disk("lit --update-tests .").expect(2, &["not updated: cannot write", "cannot write", ".lit_history"]);
    assert_eq!(project.run("ls -A; cat old").text, "a.t\nlit.toml\nold\n# old\n");
    project.run("lit --filter-failed .").expect(1, &["FAIL: s :: a.t"]).lacks("warning");
}

#[test]
fn many_workers_fit_in_the_usual_limits() {
    let project = Project::new(&[]);
    (0..32).for_each(|number| project.write(&format!("{number}.t"), "RUN: sleep 0.2"));
    project.run("ulimit -S -n 40; ulimit -v 4194304; lit -j32 .").expect(0, &["Passed: 32"]);
}

#[test]
fn a_real_bash_has_the_limit_on_redirected_output_too() {
    let writer = "RUN: x=$(sh -c 'sleep 1; truncate -s +2G %S/big; sleep 600' > %S/big)";
    let project = Project::new(&[("a.t", writer)]);
    project.run("lit --syntax bash .").expect(1, &["big exceeds the limit of 1 GiB"]);
    assert_eq!(project.read("big"), "");
}
