//! The less common flags of LLVM's lit, and the command that reruns a test.

use crate::project::Project;

#[test]
fn every_flag_of_python_lit_is_ours_too() {
    let project = Project::new(&[]);
    if !project.has("python3 -c 'import lit.main'") {
        return;
    }
    let (theirs, ours) =
        (project.run("python3 -c 'import lit.main; lit.main.main()' --help").text, project.run("lit --help").text);
    let usage = theirs
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split("  ").next())
        .flat_map(|line| line.split([' ', ',', '=']));
    let flags = Vec::from_iter(usage.filter(|word| word.starts_with("--") && *word != "--echo-all-commands"));
    assert!(flags.len() > 50, "{theirs}");
    for flag in flags {
        assert!(ours.contains(flag), "{flag}");
    }
}

#[test]
fn the_rerun_line_has_the_flags_that_bear_on_a_verdict() {
    let project = Project::new(&[("a.t", "RUN: false")]);
    let flags = "-j1 -s --max-failures 5 -D 'a=b c' --strict --per-test-coverage --warm-start x,y --xfail-not z";
    let rerun = "rerun: lit -D'a=b c' --strict --warm-start=x --warm-start=y --per-test-coverage --xfail-not=z a.t\n";
    project.run(&format!("lit {flags} .")).expect(1, &[rerun]);
}

#[test]
fn each_line_gets_a_profile_of_its_own() {
    let project = Project::new(&[("a.b.t", "RUN: env | grep FILE=a.b0.profraw\nRUN: env | grep FILE=a.b1.profraw")]);
    for flags in ["", "--syntax bash", "--syntax bash --fast"] {
        project.run(&format!("lit --per-test-coverage {flags} .")).expect(0, &[]);
    }
}

#[test]
fn resultdb_gets_statuses_times_and_output() {
    let project = Project::new(&[("a.t", "XFAIL: *\nRUN: false"), ("b.t", "REQUIRES: x\nRUN: true"), ("c.t", "")]);
    project.run("lit --resultdb-output r.json .").expect(1, &[]);
    let report = project.json("r.json");
    for (test, (status, is_expected)) in [("FAIL", true), ("SKIP", true), ("ABORT", false)].into_iter().enumerate() {
        let test = &report["tests"][test];
        assert_eq!((test["status"].as_str(), test["expected"].as_bool()), (Some(status), Some(is_expected)));
        assert!(test["start_time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    }
    // "Exit Code"
    assert!(report["tests"][0]["artifacts"].to_string().contains("RXhpdCBDb2Rl"));
}

#[test]
fn valgrind_fails_a_test_that_leaks() {
    let leak =
        "#include <stdlib.h>\nvoid *volatile kept;\nint main(void) { for (int i = 0; i < 9; i++) kept = malloc(99); }";
    let project = Project::new(&[("leak.c", leak), ("a.t", "REQUIRES: valgrind\nRUN: %S/leak")]);
    if !project.has("valgrind --version && cc leak.c -o leak") {
        return;
    }
    assert_eq!(project.run("lit .").results(), ["UNSUPPORTED a.t"]);
    assert_eq!(project.run("lit --vg .").results(), ["PASS a.t"]);
    project.run("lit --vg --vg-leak .").expect(1, &["exit status 123", "definitely lost"]);
    project.run("lit --vg --vg-leak --vg-arg --errors-for-leak-kinds=none .").expect(0, &[]);
}
