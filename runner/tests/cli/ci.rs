//! Baselines, shards and reports.

use crate::project::Project;

#[test]
fn a_baseline_excuses_known_failures_and_keeps_its_reasons() {
    let project = Project::new(&[("a.t", "RUN: false"), ("b #1.t", "RUN: false"), ("c.t", "RUN: true")]);
    project.run("lit --write-baseline known .").expect(0, &["Wrote 2 known failures"]);
    project.write("known", project.read("known").replace("s :: a.t\n", "# a group\ns :: a.t # slow disk\n"));
    project.run("lit --baseline known .").expect(0, &["Baseline: 0 new, 2 known, 0 now passing"]);
    project.write("b #1.t", "RUN: true");
    project.write("c.t", "RUN: false");
    project.run("lit --baseline known .").expect(1, &["Now Pass (1):\n  s :: b #1.t", "New Failures (1):\n  s :: c.t"]);
    project.run("lit --write-baseline known c.t b*.t").expect(0, &[]);
    assert!(project.read("known").ends_with("why\n[s in .]\n# a group\ns :: a.t  # slow disk\ns :: c.t\n"));
    project.write("known", "a.t");
    project.run("lit --baseline known .").expect(2, &["known:1: expected 'suite :: path'"]);
}

fn five_tests() -> Project {
    Project::new(&[
        ("a.t", "RUN: true"),
        ("b.t", "RUN: true"),
        ("c.t", "RUN: true"),
        ("d.t", "RUN: false"),
        ("e.t", "RUN: true"),
    ])
}

#[test]
fn shards_cover_each_test_once_and_merge_into_one_run() {
    let project = five_tests();
    project.run("lit .").expect(1, &[]);
    assert_eq!(
        project.run("lit --num-shards 2 --run-shard 1 -o 1.json .").sorted_results(),
        ["PASS a.t", "PASS c.t", "PASS e.t"]
    );
    assert_eq!(
        project.run("LIT_NUM_SHARDS=2 LIT_RUN_SHARD=2 lit -o 2.json .").sorted_results(),
        ["PASS b.t", "FAIL d.t"]
    );
    project
        .run("lit merge -o all.json --html-report all.html 2.json 1.json")
        .expect(1, &["d.t:1: RUN: false", "Total Discovered Tests: 5"]);
    assert_eq!(project.json("all.json")["tests"].as_array().unwrap().len(), 5);
    assert!(project.read("all.html").contains("1 of 5 tests failed"));
    project.run("echo 's :: d.t' > known && lit merge --baseline known 1.json 2.json").expect(0, &["1 known"]);
    project.run("lit merge 1.json").expect(2, &["missing shard 2 of 2"]);
    project.run("lit merge 1.json 1.json").expect(2, &["shard 1 is given twice"]);
    project
        .run("lit --num-shards 2 --run-shard 2 -o 3.json a.t b.t; lit merge 1.json 3.json")
        .expect(2, &["not shards of the same set"]);
    project.run("lit --num-shards 9 --run-shard 9 .").expect(2, &["has no tests"]);
}

#[test]
fn bazel_variables_shard_and_report() {
    let project = five_tests();
    let ran = project
        .run("TEST_TOTAL_SHARDS=3 TEST_SHARD_INDEX=1 TEST_SHARD_STATUS_FILE=status XML_OUTPUT_FILE=out.xml lit .");
    assert_eq!(ran.sorted_results(), ["PASS b.t", "PASS e.t"]);
    assert!(project.path("status").exists());
    assert_eq!(project.read("out.xml").matches("<testcase ").count(), 2);
}

#[test]
fn output_stays_text_in_every_report() {
    let noisy = "RUN: true\nRUN: printf '\\0\\33[1m\\377]]><script>&\\n::error::x\\357\\277\\276' | not cat";
    let project = Project::new(&[("a<\"&.t", noisy), ("b.t", "RUN: true")]);
    let flags = "--xunit-xml-output r.xml --html-report r.html --time-trace-output trace.json -o r.json";
    let ran = project.run(&format!("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=step.md lit {flags} ."));
    ran.expect(1, &["::stop-commands::", "\n::error file=a<\"&.t,line=2,title=FAIL%3A s %3A%3A a", "%0A| "])
        .lacks("\n::error::");

    let xml = project.read("r.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_eq!(failure.parent().unwrap().attribute("name"), Some("a<\"&.t"));
    assert!(failure.text().unwrap().contains("]]><script>&"));

    let page = project.read("r.html");
    assert_eq!(page.matches("<script>").count(), 1);
    assert!(page.contains(r"]]>\u003cscript>&"));
    assert!(!page.contains("http"));
    assert!(project.read("step.md").contains("| Failed | 1 |") && !project.read("step.md").contains("<script>"));
    assert_eq!(project.json("trace.json")["traceEvents"][1]["name"], "s :: b.t");
    assert_eq!(project.json("r.json")["tests"][0]["code"], "FAIL");
}

#[test]
fn an_annotation_points_at_the_check_that_failed() {
    let project = Project::new(&[("a.t", "RUN: echo a | FileCheck %s\nCHECK: a\nCHECK: b")]);
    project.run("lit --github .").expect(1, &["::error file=a.t,line=3,"]);
}

#[test]
fn a_baseline_of_version_1_excuses_any_failure_and_is_migrated_whole() {
    let project = Project::new(&[("a.t", "RUN: sh -c 'kill -KILL $$'"), ("b [crash].t", "RUN: false")]);
    project.write("known", "# flint baseline 1\ns :: a.t  # why\ns :: b [crash].t\ns :: gone.t  # kept\n");
    project.run("lit --baseline known .").expect(0, &["0 new, 2 known"]);
    project.run("lit --write-baseline known . && lit --baseline known .").expect(0, &["0 new, 2 known"]);
    assert!(
        project
            .read("known")
            .ends_with("s :: gone.t [any]  # kept\n[s in .]\ns :: a.t [crash]  # why\ns :: b \\[crash].t\n")
    );
    project.write("a.t", "RUN: sleep 600");
    project.run("lit --timeout 1 --baseline known .").expect(1, &["s :: a.t (listed, but fails in another way now)"]);
}

#[test]
fn suites_of_one_name_keep_their_identity_in_any_checkout() {
    let project = Project::bare(&[]);
    for checkout in ["one", "deep/two"] {
        project.write(&format!("{checkout}/.git/HEAD"), "");
        for (part, line) in [("parser", "false"), ("linker", "true")] {
            project.write(&format!("{checkout}/{part}/test/lit.toml"), "");
            project.write(&format!("{checkout}/{part}/test/a.test"), format!("RUN: {line}"));
        }
    }
    project.run("lit --num-shards 2 --run-shard 1 -o 1.json one/*/test").expect(0, &[]);
    project.run("cd deep/two/parser && lit --num-shards 2 --run-shard 2 -o ../../../2.json ../*/test").expect(1, &[]);
    project
        .run("lit merge --write-baseline known 1.json 2.json && lit --baseline known deep/two/*/test")
        .expect(0, &["1 known"]);
    project.write("one/linker/test/a.test", "RUN: false");
    project.run("cd one/linker && lit --baseline ../../known test").expect(1, &["1 new"]);
}

#[test]
fn merge_succeeds_only_if_every_test_has_a_verdict() {
    let project = Project::new(&[("a.t", "RUN: sleep 600")]);
    for (flags, fault) in [
        ("--no-execute", "--no-execute"),
        ("--max-time 0.2 --report-failures-only", "1 tests have no verdict"),
        ("--filter nothing --allow-empty-runs", "ran no tests"),
    ] {
        project.run(&format!("lit {flags} --num-shards 1 --run-shard 1 -o r.json .")).expect(0, &[]);
        project.run("lit merge r.json").expect(2, &[fault]);
    }
    let flint = r#"{"version": 1, "shard": null, "interrupted": false, "skipped": []}"#;
    project.write(
        "old.json",
        format!(r#"{{"elapsed": 1, "flint": {flint}, "tests": [{{"name": "s :: a.t", "code": "FAIL", "line": 7}}]}}"#),
    );
    project.run("lit merge -o new.json old.json").expect(1, &["FAIL: s :: a.t"]);
    assert_eq!(project.json("new.json")["tests"][0]["line"], 7);
}

#[test]
fn a_report_says_where_and_how_a_test_failed() {
    let crash = "#!/bin/sh\necho \"tool: a.c:12: f: Assertion \\`x' failed.\" >&2; kill -ABRT $$";
    let project = Project::new(&[("tool", crash), ("a.t", "RUN: true\nRUN: echo | %S/tool | cat")]);
    project.run("ulimit -c 0; lit -o r.json .").expect(1, &[]);
    let expected = r#"{"kind":"crash","line":2,"message":"Assertion `x' failed.","program":"tool","repeats":0,"run_line":2,"site":"a.c:12","stage":2,"status":{"Signal":6}}"#;
    assert_eq!(project.json("r.json")["tests"][0]["failure"].to_string(), expected);
}
