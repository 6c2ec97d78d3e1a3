//! Uses [`Harness`] as a project would, on temporary suites. This program is both the driver and, when it is started again
//! with `SUITE` set, the test target.

use std::fs;
use std::process::{Command, ExitCode};

use flint_runner::Harness;
use libtest_mimic::{Arguments, Trial};

fn updates_only_when_asked_and_only_what_is_selected() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("lit.toml"), "name = 's'\nexec-root = 'out'").unwrap();
    for name in ["one", "two"] {
        fs::write(path(&format!("{name}.test")), format!("RUN: echo new | diff %S/{name} -")).unwrap();
        fs::write(path(name), "old\n").unwrap();
    }
    let passes = |update: &str| {
        let mut target = Command::new(std::env::current_exe().unwrap());
        target
            .arg("s::one")
            .env("SUITE", folder.path())
            .env("LIT_UPDATE_TESTS", update)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(!passes("0") && passes("1") && passes("0"));
    assert_eq!(["one", "two"].map(|name| fs::read_to_string(path(name)).unwrap()), ["new\n", "old\n"]);
}

fn main() -> ExitCode {
    if let Some(suite) = std::env::var_os("SUITE") {
        return Harness::new(suite).run();
    }
    let trial = Trial::test("updates_only_when_asked_and_only_what_is_selected", || {
        updates_only_when_asked_and_only_what_is_selected();
        Ok(())
    });
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}
