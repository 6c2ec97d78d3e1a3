//! On each kind of worker, a test gets the verdict that it gets here.

use flint_remote_mock::{Mock, Work};

use crate::buildbox::BuildBox;
use crate::project::{CONFIG, Project, Ran};

/// Most of these look for something that their text does not name, and would have the other verdict without it.
const TESTS: [(&str, &str, &str); 17] = [
    ("PASS", "absent.t", "RUN: not sh %S/data/absent.sh"),
    ("PASS", "built-in.t", "RUN: echo 'define void @f() { ret void }' | opt -S | FileCheck %s\nCHECK: @f"),
    ("PASS", "dangling.t", "RUN: cd %S && sh -c 'test -L data/dangling && ! test -e data/dangling'"),
    ("XFAIL", "expected.t", "XFAIL: *\nRUN: cd %S && not grep hidden data/deep/file"),
    ("PASS", "glob.t", "RUN: cat %S/data/deep/* | count 2"),
    ("TIMEOUT", "hangs.t", "RUN: cd %S && sh -c 'if test -e data/deep/other; then sleep 60; fi'"),
    ("PASS", "inputs.t", "RUN: cd %S && grep given Inputs/a"),
    ("PASS", "link.t", "RUN: cd %S && grep hidden data/link/../deep/file"),
    ("PASS", "listing.t", "RUN: ls %S/data/deep | count 2"),
    ("PASS", "mode.t", "RUN: cd %S && stat -c %%a data/deep/other | grep 640"),
    ("FAIL", "not-read.t", "RUN: cd %S && not cat data/deep/file"),
    ("FAIL", "not-tool.t", "RUN: not sh %S/data/starts.sh"),
    ("PASS", "on-path.t", "RUN: sh -c 'opt --version; tool' | grep hidden"),
    ("PASS", "own-files.t", "RUN: rm -rf %t && mkdir %t && echo a > %t/a && grep a %t/a && sh -c 'echo > $TMPDIR/a'"),
    ("PASS", "spins.t", "RUN: cd %S && sh -c 'until test -e data/flag; do sleep 1; done'"),
    ("UNSUPPORTED", "unsupported.t", "REQUIRES: nothing\nRUN: false"),
    ("FAIL", "wrong.t", "RUN: echo a | FileCheck %s\nCHECK: b"),
];

fn suite() -> Project {
    let project = Project::new(&[
        ("Inputs/a", "given"),
        ("bin/tool", "#!/bin/sh\nexec sort \"$(dirname \"$0\")/../data/deep/file\""),
        ("data/absent.sh", "cat \"$(dirname \"$0\")/nothing\""),
        ("data/deep/file", "hidden\n"),
        ("data/deep/other", "\n"),
        ("data/flag", ""),
        ("data/starts.sh", "tac < /dev/null"),
    ]);
    project.write("lit.toml", format!("{CONFIG}compiler = 'builtin'\npath = ['bin']\ntimeout = 3\n"));
    for (_, name, text) in TESTS {
        project.write(name, text);
    }
    project.run("ln -s deep data/link && ln -s nothing data/dangling && chmod 640 data/deep/other").expect(0, &[]);
    project.settle();
    project
}

#[track_caller]
fn assert_right(ran: Ran) -> Ran {
    assert_eq!(ran.sorted_results(), TESTS.map(|(code, name, _)| format!("{code} {name}")), "{}", ran.text);
    let account = ["wrong.t:1: RUN: echo a", "wrong.t:2:8: error:"];
    ran.expect(1, &account).lacks("lit-run").expect(1, &["Ran on the farm: 17", "Ran here: 0"])
}

/// The KiB that a run has uploaded.
fn uploaded(ran: &Ran) -> u64 {
    ran.text.rsplit_once(", with ").unwrap().1.split_once(' ').unwrap().0.parse().unwrap()
}

#[test]
fn on_a_bare_worker_and_then_with_no_more_uploads() {
    let project = suite();
    let Some(server) = BuildBox::start(&project) else { return };
    let line = format!("lit --remote-executor {} --no-remote-fallback --remote-batch 100 .", server.url);
    assert!(uploaded(&assert_right(project.run(&line))) > 1000);
    // All that was missed is known now.
    assert!(uploaded(&assert_right(project.run(&line)).expect(1, &["(actions: 1;"])) < 50);
    project.run(&line).expect(1, &["blobs uploaded: 0,"]);

    project.write("data/deep/file", "changed\n");
    project.run(&format!("{line} --filter 'link.t'")).expect(1, &["FAIL: s :: link.t", "Ran on the farm: 1"]);
}

#[test]
fn on_a_worker_with_namespaces() {
    let (project, server) = (suite(), Mock::start(None));
    if project.has("unshare --user --map-root-user --mount true") {
        assert_right(project.run(&format!("lit --remote-executor {} --no-remote-fallback .", server.url)));
    }
}

/// A server whose workers can make no namespaces, and have this machine's files but for what `changes` do to them.
fn server_with_an_image(project: &Project, changes: &str) -> Option<Mock> {
    let top = project.path("").display().to_string();
    let words = format!("/usr/bin/bwrap --dev-bind / / --tmpfs {top} {changes} --unshare-user --disable-userns");
    if !project.has(&format!("{words} true")) {
        return None;
    }
    let server = Mock::start(None);
    server.state().work = Work::RunBehind(words.split_whitespace().map(String::from).collect());
    Some(server)
}

#[test]
fn in_an_image_that_is_like_this_machine() {
    let project = suite();
    let Some(server) = server_with_an_image(&project, "") else { return };
    let flags = "--no-remote-fallback --remote-platform container-image=docker://a --remote-platform OSFamily=linux";
    assert_right(project.run(&format!("lit --remote-executor {} {flags} .", server.url))).lacks("/root/tmp");
    let properties = [("OSFamily", "linux"), ("container-image", "docker://a")];
    assert_eq!(server.state().platform, properties.map(|(name, value)| (name.to_owned(), value.to_owned())));
}

#[test]
fn a_test_runs_here_if_the_image_has_another_tool() {
    let project = Project::new(&[("a.t", "RUN: not tac %s"), ("b.t", "RUN: echo a | grep a")]);
    let Some(server) = server_with_an_image(&project, "--ro-bind /usr/bin/false /usr/bin/tac") else { return };
    let ran = project.run(&format!("lit --remote-executor {} .", server.url));
    assert_eq!(ran.sorted_results(), ["FAIL a.t", "PASS b.t"]);
    ran.expect(1, &["Ran on the farm: 1", "Ran here: 1", "tac is not the same in the worker's image (s :: a.t)"]);
}

#[test]
fn what_a_farm_cannot_be_trusted_with_runs_here_or_is_an_error() {
    let project = Project::new(&[
        ("asks.t", "RUN: sh -c 'test -w /bin/sh; true'"),
        ("farm.t", "RUN: true"),
        ("kept/a.t", "RUN: true"),
        ("kept/lit.local.toml", "remote.enabled = false"),
        ("never.t", "NEVER_CACHE: the clock\nRUN: true"),
        ("pipe.t", "RUN: test -p %S/pipe"),
        ("writes.t", "RUN: echo a > %S/written"),
    ]);
    let Some(server) = BuildBox::start(&project) else { return };
    project.run("mkfifo pipe").expect(0, &[]);
    let line = format!("lit --remote-executor {} .", server.url);
    let refused = project.run(&format!("{line} --no-remote-fallback"));
    refused.expect(2, &["Passed    : 1", "Unresolved: 5", "error: 5 of the tests cannot run on the farm"]);
    assert!(!project.path("written").exists());
    let said = [
        "Ran on the farm: 1",
        "Ran here: 5",
        "written, which is not its own",
        "asks to write /bin/sh",
        "pipe cannot be made the same",
    ];
    project.run(&line).expect(0, &said);
    assert_eq!(project.read("written"), "a\n");
}

#[test]
fn one_test_that_keeps_missing_inputs_runs_here_and_shows_the_way_for_the_others() {
    let project = Project::new(&[("a.c", "#include <stdio.h>\nint main() { return puts(\"linked\") < 0; }")]);
    for name in ["a.t", "b.t", "c.t"] {
        project.write(name, "RUN: cc %S/a.c -o %t && %t | grep linked");
    }
    let Some(server) = BuildBox::start(&project).filter(|_| project.has("cc --version")) else { return };
    let line = format!("lit --remote-executor {} --remote-batch 100 .", server.url);
    project.run(&line).expect(0, &["Passed: 3", "Ran here: 1", "it missed more inputs each time"]);
    project.run(&line).expect(0, &["Passed: 3", "Ran on the farm: 3 (actions: 1;"]);
}

#[test]
fn the_tests_of_a_googletest_program_have_their_own_verdicts() {
    let source = "#include <gtest/gtest.h>
#include <unistd.h>
TEST(A, Crashes) { abort(); }
TEST(A, Finds) { EXPECT_EQ(access(\"data\", F_OK), 0); }
TEST(A, Misses) { EXPECT_NE(access(\"data\", F_OK), 0); }";
    let config = "import lit.formats\nconfig.name = 's'\nconfig.test_format = lit.formats.GoogleTest('bin', 'Tests')";
    let project = Project::bare(&[("lit.cfg.py", config), ("a.cc", source), ("data", "")]);
    let build = "python3 -V && mkdir bin && c++ a.cc -o bin/ATests -lgtest -lgtest_main -pthread";
    let Some(server) = BuildBox::start(&project).filter(|_| project.has(build)) else { return };
    let ran = project.run(&format!("lit --remote-executor {} --no-remote-fallback .", server.url));
    ran.expect(1, &["Failed Tests (2)", "A/Crashes", "A/Misses", "Passed: 1", "Ran on the farm: 3"]);
}

#[test]
fn a_program_for_another_machine_runs_here() {
    // What starts such a program, or fails to, is opened by the kernel alone.
    let project = Project::new(&[("a.t", "RUN: not sh -c %S/program")]);
    let Some(server) = BuildBox::start(&project) else { return };
    project.write("program", [b"\x7fELF\x01\x01\x01".as_slice(), &[0; 57]].concat());
    project.run("chmod +x program").expect(0, &[]);
    let ran = project.run(&format!("lit --remote-executor {} .", server.url));
    ran.expect(0, &["Ran here: 1", "program, which is for another machine"]);
}

#[test]
fn a_test_of_rights_has_our_verdict_whoever_the_worker_is() {
    let project =
        Project::new(&[("a.t", "RUN: rm -f %t && touch %t && chmod 0 %t && cat %t"), ("b.t", "RUN: cat %S/locked")]);
    project.run("touch locked && chmod 0 locked").expect(0, &[]);
    let Some(server) = BuildBox::start(&project) else { return };
    let there = project.run(&format!("lit --remote-executor {} .", server.url));
    assert_eq!(there.sorted_results(), project.run("lit .").sorted_results(), "{}", there.text);
}

#[test]
fn a_draft_beside_an_output_is_no_test_of_rights() {
    // Each of these writes under a name that is not the test's own, and then renames or removes that file.
    let project = Project::new(&[
        ("as.t", "RUN: llvm-as %S/a.ll -o %t.bc && llvm-dis %t.bc -o %t.ll && grep @f %t.ll"),
        ("link.t", "RUN: llvm-link -S %S/a.ll -o %t && grep @f %t"),
        ("opt.t", "RUN: opt -S %S/a.ll -o %t && opt -S %t -o %t && grep @f %t"),
        ("script.t", "RUN: sh -c 'draft=$(mktemp -p $(dirname %t)) && rm $draft'"),
        ("a.ll", "define void @f() { ret void }"),
    ]);
    project.write("lit.toml", format!("{CONFIG}compiler = 'builtin'\n"));
    let Some(server) = BuildBox::start(&project) else { return };
    let ran = project.run(&format!("lit --remote-executor {} --no-remote-fallback .", server.url));
    ran.expect(0, &["Passed: 4", "Ran on the farm: 4"]);
}

#[test]
fn a_draft_in_a_locked_folder_has_our_verdict_whoever_the_worker_is() {
    let project = Project::new(&[("a.t", "RUN: touch %S/locked/draft && rm %S/locked/draft")]);
    project.write("lit.toml", format!("{CONFIG}exec-root = '.'\n"));
    project.run("mkdir -m 555 locked").expect(0, &[]);
    let Some(server) = BuildBox::start(&project) else { return };
    let there = project.run(&format!("lit --remote-executor {} .", server.url));
    assert_eq!(there.sorted_results(), project.run("lit .").sorted_results(), "{}", there.text);
}

#[test]
fn a_worker_gets_no_private_file_unless_the_config_names_it_and_never_the_credentials() {
    let project = Project::bare(&[
        ("home/private", "private text"),
        ("top/suite/lit.toml", CONFIG),
        ("top/suite/a.t", "RUN: sh -c 'cat $HOME/private'"),
        ("top/suite/b.t", "RUN: cat %S/headers | count 1"),
        ("top/suite/headers", "x-key: secret text\n"),
    ]);
    let server = Mock::start(None);
    if !project.has("unshare --user --map-root-user --mount true") {
        return;
    }
    let has = |text: &str| server.state().blobs.values().any(|blob| blob.ends_with(text.as_bytes()));
    let line =
        format!("HOME=$PWD/home lit --remote-executor {} --remote-headers top/suite/headers top/suite", server.url);
    project.run(&line).expect(0, &["Ran here: 2", "private, which is private"]);
    assert!(!has("private text"));
    project.write("top/suite/lit.toml", format!("{CONFIG}remote.inputs = ['../../home']"));
    project.run(&line).expect(0, &["Ran on the farm: 1", "headers cannot be made the same"]);
    assert!(has("private text") && !has("secret text\n"));
}

#[test]
fn retries_and_repeats_are_actions_of_their_own_and_passes_are_cached() {
    let project =
        Project::new(&[("a.t", "RUN: cd %S && sort data | grep old"), ("b.t", "ALLOW_RETRIES: 2\nRUN: false")]);
    let Some(server) = BuildBox::start(&project) else { return };
    let run = |flags: &str| {
        project.settle();
        project.run(&format!("lit --remote-executor {} --no-remote-fallback {flags}", server.url))
    };
    project.write("data", "old");
    run("b.t").expect(1, &["Ran on the farm: 1 (actions: 3;"]);
    run("--cache a.t").expect(0, &["Ran on the farm: 1"]);
    run("--cache a.t").expect(0, &["Reused from the cache: 1", "Ran on the farm: 0 (actions: 0;"]);
    run("--repeat 3 a.t").expect(0, &["Ran on the farm: 1 (actions: 3;"]);
    project.write("data", "new");
    run("--cache a.t").expect(1, &["Ran on the farm: 1"]);
}

#[test]
fn a_python_config_has_the_same_keys() {
    let config = "import lit.formats, os
config.name, config.suffixes, config.test_format = 's', ['.t'], lit.formats.ShTest()
config.test_exec_root = os.path.join(os.path.dirname(__file__), '..', 'out')
config.flint_remote_inputs = [os.path.join(os.path.dirname(__file__), 'data')]
";
    let project = Project::bare(&[
        ("lit.cfg.py", config),
        ("a.t", "RUN: cd %S && not not cat data"),
        ("data", ""),
        ("kept/b.t", "RUN: true"),
        ("kept/lit.local.cfg", "config.flint_remote = False"),
    ]);
    let Some(server) = BuildBox::start(&project).filter(|_| project.has("python3 -V")) else { return };
    let ran = project.run(&format!("lit --remote-executor {} .", server.url));
    ran.expect(0, &["Ran on the farm: 1 (actions: 1;", "Ran here: 1"]);
}
