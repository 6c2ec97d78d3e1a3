//! Whatever becomes of the server, each test has one right result.

use flint_remote_mock::{Mock, Work};

use crate::buildbox::{BuildBox, free_port};
use crate::project::{Project, eventually};

/// A suite whose odd tests fail.
fn suite(count: usize, command: &str) -> Project {
    let project = Project::new(&[]);
    for number in 0..count {
        project.write(&format!("{number:04}.t"), format!("RUN: {command}\nRUN: {}", number % 2 == 0));
    }
    project
}

/// Asserts that the background run has ended with one right result for each test, and returns what it printed.
#[track_caller]
fn assert_complete(project: &Project, count: usize) -> crate::project::Ran {
    project.wait_for(".log", "Ran here:", 1);
    let ran = project.run("cat .log");
    let expected = (0..count).map(|number| format!("{} {number:04}.t", if number % 2 == 0 { "PASS" } else { "FAIL" }));
    assert_eq!(ran.sorted_results(), Vec::from_iter(expected), "{}", ran.text);
    ran
}

#[test]
fn the_server_is_restarted_and_then_emptied_in_mid_run() {
    let project = suite(16, "sleep 0.3");
    let Some(mut server) = BuildBox::start(&project) else { return };
    let flags = "--no-remote-fallback --remote-batch 0 --remote-jobs 4";
    let _run = project.start(&format!("lit --remote-executor {} {flags} .", server.url));
    project.wait_for(".log", " of 16)", 2);
    server.restart(true);
    project.wait_for(".log", " of 16)", 7);
    server.restart(false);
    assert_complete(&project, 16).expect(0, &["Ran on the farm: 16"]).lacks("warning");
}

#[test]
fn the_server_is_lost_in_mid_run() {
    let project = suite(12, "sleep 0.3");
    let Some(mut server) = BuildBox::start(&project) else { return };
    let flags = "--remote-batch 0 --remote-jobs 4 --remote-retries 2";
    let _run = project.start(&format!("lit --remote-executor {} {flags} .", server.url));
    project.wait_for(".log", " of 12)", 2);
    server.kill();
    let ran = assert_complete(&project, 12).expect(0, &["warning: lost the server", "the tests run here"]);
    assert_eq!(ran.lacks("Ran here: 0").text.matches("lit: ").count(), 1);
}

#[test]
fn an_unreachable_server_gives_one_warning_or_an_error() {
    let (project, url) = (suite(1, "true"), format!("grpc://127.0.0.1:{}", free_port()));
    let line = format!("lit --remote-executor {url} --remote-cache {url} .");
    let ran =
        project.run(&line).expect(0, &["Passed: 1", "warning: cannot use the server", &url, "the tests run here"]);
    assert_eq!(ran.text.matches("lit: ").count(), 1);
    project.run(&format!("{line} --no-remote-fallback")).expect(2, &["error: cannot use the server"]).lacks("PASS");
}

#[test]
fn a_report_that_is_damaged_is_not_believed() {
    let (project, server) = (suite(2, "true"), Mock::start(None));
    let line = format!("lit --remote-executor {} --remote-retries 0 .", server.url);
    server.state().tamper = Some(Box::new(|report| report[..report.len() / 2].into()));
    project.run(&line).expect(1, &["Passed: 1", "Ran here: 2", "the farm's report is malformed"]);
    server.state().corrupts = true;
    project.run(&line).expect(1, &["Passed: 1", "Ran here: 2", "does not match its digest"]);
}

#[test]
fn ctrl_c_cancels_every_action() {
    let (project, server) = (suite(5, "true"), Mock::start(None));
    server.state().work = Work::Hold;
    // An action that has been asked after has a name to be cancelled by.
    server.state().breaks = usize::MAX;
    let flags = "--remote-batch 0 --remote-retries 100 -o report.json";
    let run = project.start(&format!("lit --remote-executor {} {flags} .", server.url));
    assert!(eventually(|| server.state().calls("Execute") == 5 && server.state().calls("WaitExecution") >= 15));
    assert_eq!(run.stop("INT"), Some(130));
    assert_eq!(server.state().calls("CancelOperation"), 5);
    project.run("cat .log report.json").expect(0, &["skipping the 5 remaining tests", "Ran here: 0"]);
}

#[test]
fn a_thousand_actions_are_kept_in_flight() {
    let (project, server) = (suite(2000, "true"), Mock::start(None));
    // The run ends only if each of the first thousand is replaced as soon as it is over.
    server.state().work = Work::Throttle { in_flight: 1000, total: 2000 };
    let _run = project.start(&format!("lit --remote-executor {} --remote-batch 0 --remote-jobs 1000 .", server.url));
    assert_complete(&project, 2000).expect(0, &["(actions: 2000;"]);
    assert_eq!(server.state().peak, 1000);
}
