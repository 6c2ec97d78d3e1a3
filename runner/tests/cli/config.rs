//! `lit.toml`, discovery and the command line.

use crate::project::{CONFIG, Project};

#[test]
fn a_bad_config_is_an_error_with_its_line() {
    let project = Project::new(&[("a.t", "RUN: true")]);
    for (keys, message) in [
        ("sufixes = []", "lit.toml:3: unknown key 'sufixes'; did you mean 'suffixes'?"),
        ("\nsyntax = 'zsh'", "lit.toml:4: unknown variant `zsh`"),
        ("timeout = 'long'", "lit.toml:3: invalid type"),
        ("[bisect]\nbuidl = 'x'", "lit.toml:4: unknown key 'buidl'; did you mean 'build'?"),
    ] {
        project.write("lit.toml", format!("{CONFIG}{keys}"));
        project.run("lit .").expect(2, &[message]);
    }
}

#[test]
fn local_files_override_keys_for_their_folder() {
    let keys = "features = ['outer']\nsubstitutions = [['%a', 'one'], ['%b', 'two']]\nenvironment = { X = '1', Y = '2' }\n\
                excludes = ['skip']\ntarget-triple = 'arm-none'\n[probes]\nyes = 'true'\nno = 'false'";
    let project = Project::new(&[
        ("lit.toml", &format!("{CONFIG}{keys}")),
        ("a.t", "REQUIRES: outer, yes, !no, target=arm-{{.*}}\nRUN: echo %a %b | grep 'one two'"),
        ("skip/a.t", "RUN: false"),
        ("sub/lit.local.toml", "features = []\nsubstitutions = [['%a', 'uno']]\nenvironment.Y = '3'\npipefail = false"),
        (
            "sub/deep/b.t",
            "REQUIRES: !outer, yes\nRUN: echo %a %b | grep 'uno two'\nRUN: sh -c 'echo $X$Y' | grep 13\nRUN: false | true",
        ),
        ("off/lit.local.toml", "unsupported = true"),
        ("off/c.t", "RUN: false"),
        ("nested/lit.toml", "name = 'inner'\nsuffixes = ['.u']"),
        ("nested/d.u", "RUN: true"),
    ]);
    let ran = project.run("lit .").expect(0, &["PASS: inner :: d.u"]);
    assert_eq!(ran.sorted_results(), ["PASS a.t", "PASS d.u", "UNSUPPORTED off/c.t", "PASS sub/deep/b.t"]);
}

#[test]
fn tests_get_a_scrubbed_environment_and_leave_the_source_tree_clean() {
    let test =
        "RUN: env > %t\nRUN: not grep ^SECRET= %t\nRUN: grep '^LIT_CURRENT_TESTCASE=s :: a.t' %t\nRUN: touch stray";
    let project = Project::new(&[("a.t", test)]);
    assert_eq!(project.run("SECRET=1 lit -q . > /dev/null && ls -A").expect(0, &[]).text, "a.t\nlit.toml\n");
}

#[test]
fn tools_are_found_on_the_configured_path() {
    let project = Project::new(&[
        ("lit.toml", &format!("{CONFIG}path = ['bin']")),
        ("bin/opt", "#!/bin/sh\necho impostor"),
        ("more/opt", "#!/bin/sh\necho %flag"),
        ("a.t", "RUN: opt --version | grep %{who}\nRUN: sh -c 'opt --version' | grep %{who}"),
    ]);
    project.run("lit -Dwho=impostor .").expect(0, &[]);
    project.run("lit -D who=flag --path more .").expect(0, &[]);
    project.write("a.t", "RUN: ignore opt --version 2>&1 | not grep impostor\nRUN: ignore sh -c 'opt --version' 2>&1 | not grep impostor");
    project.run("lit --compiler builtin .").expect(0, &[]);
}

#[test]
fn a_file_needs_no_config_and_a_config_can_be_named() {
    let project =
        Project::bare(&[("t/a.test", "RUN: echo %x | grep -x y"), ("c/other.toml", "substitutions = [['%x', 'y']]")]);
    project.run("lit t/a.test").expect(1, &["FAIL: t :: a.test"]);
    project.run("lit --config c/other.toml t").expect(0, &["PASS"]);
}

#[test]
fn usage_errors_exit_with_2() {
    let project = Project::new(&[("a.t", "RUN: true"), ("empty/x", ""), ("tool/b.t", "RUN: true")]);
    project.run("lit missing").expect(2, &["missing: no such file or folder"]);
    project.run("lit empty").expect(2, &["did not discover any tests"]);
    project.run("lit --filter zzz .").expect(2, &["filter did not match"]);
    project.run("lit --filter zzz --allow-empty-runs .").expect(0, &[]);
    project.run("lit --frobnicate .").expect(2, &["--frobnicate"]);
    project.run("lit tool nothing").expect(2, &["no built-in tool 'nothing'"]);
    project.run("lit ./tool").expect(0, &["PASS: s :: tool/b.t"]);
}

#[test]
fn the_program_describes_itself_and_serves_its_tools() {
    let project = Project::new(&[("check", "CHECK: b")]);
    project.run("lit --version").expect(0, &[env!("CARGO_PKG_VERSION")]);
    project.run("echo abc | lit tool FileCheck check && echo abc | FileCheck check").expect(0, &[]);
    project.run("ln -s $(command -v lit) count && echo x | ./count 2").expect(1, &["Expected 2 lines, got 1."]);
}

#[test]
fn listings_show_what_was_discovered() {
    let project = Project::new(&[("a.t", "REQUIRES: x || !y\nRUN: false")]);
    project
        .run("lit --show-suites --show-tests --show-used-features .")
        .expect(0, &["  s - 1 tests\n", "  s :: a.t\n", "x y\n"]);
}

#[test]
fn init_writes_a_suite_that_passes_and_overwrites_nothing() {
    let project = Project::bare(&[]);
    project.run("lit init new && lit --strict new").expect(0, &["PASS: new :: example.ll"]);
    project.run("lit init new").expect(2, &["exists already"]);
}
