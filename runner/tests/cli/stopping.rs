//! Timeouts, interrupts, leftovers and runs that overlap.

use crate::project::{CONFIG, Project};

/// Starts a grandchild that notes its number in `pid`, and waits for it.
const HANG: &str = "RUN: true\nRUN: sh -c 'echo so far; sleep 600 & echo $! > %S/pid; wait'\nRUN: false";

#[test]
fn a_timeout_kills_the_whole_tree_and_names_the_line() {
    for syntax in ["sh", "bash"] {
        let project = Project::new(&[("a.t", HANG), ("b.t", "RUN: true")]);
        let ran = project.run(&format!("lit -j1 --timeout 2 --syntax {syntax} ."));
        ran.expect(
            1,
            &["TIMEOUT: s :: a.t", "a.t:2: RUN: sh -c", "Reached timeout of 2 seconds", "| so far", "PASS: s :: b.t"],
        );
        project.assert_ends("pid");
    }
}

#[test]
fn a_timeout_reaches_a_stuck_built_in_and_a_child_in_another_session() {
    let project =
        Project::new(&[("a.t", "RUN: mkfifo %t\nRUN: sh -c 'setsid sleep 600 & echo $! > %S/pid'\nRUN: cat %t")]);
    if project.has("command -v setsid") {
        project.run("lit --timeout 2 .").expect(1, &["TIMEOUT", "a.t:3: RUN: cat %t"]);
        project.assert_ends("pid");
    }
}

#[test]
fn a_leftover_child_neither_holds_up_nor_outlives_the_run() {
    let project = Project::new(&[("a.t", "RUN: sh -c 'sleep 600 & echo $! > %S/pid'")]);
    project.run("lit .").expect(0, &["PASS"]);
    project.assert_ends("pid");
    project.write("a.t", "RUN: sh -c 'sleep 600 & echo $! > %S/pid' | count 0");
    project.run("lit .").expect(1, &["a process that it left still holds its pipe"]);
    project.assert_ends("pid");
}

#[test]
fn a_signal_stops_everything_but_the_summary_and_reports() {
    for (signal, code) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let project = Project::new(&[("a.t", "RUN: true"), ("b.t", HANG), ("c.t", "RUN: true")]);
        let lit = project.start("env TMPDIR=\"$PWD/..\" lit -j1 -o out.json .");
        project.wait_for("pid", "\n", 1);
        assert_eq!(lit.stop(signal), code);
        project.assert_ends("pid");
        if code.is_some() {
            project.run("cat .log").expect(0, &["Skipped: 2", "Passed : 1"]);
            assert_eq!(project.json("out.json")["tests"][0]["code"], "PASS");
            project.run("lit merge out.json").expect(2, &["interrupted"]);
        }
    }
}

#[test]
fn max_time_skips_the_rest() {
    let project = Project::new(&[("a.t", HANG), ("b.t", "RUN: true")]);
    project.run("lit -j1 --max-time 0.2 .").expect(0, &["Skipped: 2", "reached the time limit"]);
}

#[test]
fn two_runs_in_one_tree_keep_their_own_files_and_both_records() {
    // Each run writes its %t, waits until the other has written too, and reads its own back.
    let test = "RUN: echo %{run} > %t && touch %S/%{run}\nRUN: sh -c 'until [ -e %S/one ] && [ -e %S/two ]; do sleep 0.05; done'\nRUN: grep %{run} %t";
    let project = Project::new(&[("a.t", test), ("x.t", "RUN: false"), ("y.t", "RUN: false")]);
    let ran =
        project.run("lit -Drun=one --timeout 60 a.t x.t > log & lit -Drun=two --timeout 60 a.t y.t; wait; cat log");
    assert_eq!(ran.sorted_results(), ["PASS a.t", "PASS a.t", "FAIL x.t", "FAIL y.t"]);
    assert_eq!(project.run("lit --filter-failed .").sorted_results(), ["FAIL x.t", "FAIL y.t"]);
}

#[test]
fn damaged_state_gives_a_warning_and_is_replaced() {
    let project = Project::new(&[("lit.toml", &format!("{CONFIG}exec-root = 'out'")), ("a.t", "RUN: true")]);
    for damage in [&b"\xFF\0"[..], b"", b"flint history 1\nfail x a.t\n", b"flint history 99\n"] {
        project.write("out/.lit_history", damage);
        project.run("lit .").expect(0, &["PASS", "warning: ignoring the damaged saved state"]);
        project.run("lit .").expect(0, &[]).lacks("warning");
    }
}
