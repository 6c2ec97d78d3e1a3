//! `lit bisect`.

use crate::project::{CONFIG, Project};

const BUILD: &str = "[bisect]\nbuild = 'mkdir -p out && ! grep -q broken source && cp source out/tool && chmod +x out/tool'\ntools = 'out'";

/// A repository with a commit `cN` for each word, whose tool prints that word. The test, untracked, wants `right`.
fn repository(words: &[&str]) -> Option<Project> {
    let project = Project::bare(&[]);
    project
        .has("git init -q && git config user.name test && git config user.email test@example.invalid")
        .then_some(())?;
    for (number, word) in words.iter().enumerate() {
        project.write("source", format!("#!/bin/sh\necho {word} {number}\n"));
        project.run(&format!("git add source && git commit -qm 'change {number}' && git tag c{number}")).expect(0, &[]);
    }
    project.write("lit.toml", format!("{CONFIG}{BUILD}"));
    project.write("a.t", "RUN: tool | grep right");
    project.write("source", "uncommitted work");
    Some(project)
}

fn assert_untouched(project: &Project) {
    assert_eq!(project.read("source"), "uncommitted work");
    assert_eq!(project.run("git worktree list | wc -l").text.trim(), "1");
    project.run("git symbolic-ref -q HEAD && ! git bisect log && test ! -e out").expect(0, &[]);
}

#[test]
fn the_first_bad_commit_is_found_past_one_that_does_not_build() {
    let Some(project) = repository(&["right", "right", "right", "broken", "right", "wrong", "wrong", "wrong"]) else {
        return;
    };
    let culprit = project.run("git rev-parse c5").text;
    let first_bad = format!("{} is the first bad commit", culprit.trim());
    project
        .run("lit bisect --good c0 a.t")
        .expect(0, &["change 3: skipped", &first_bad, "change 5", "FAIL: s :: a.t", "| wrong 5"]);
    project.run("lit bisect --good c4 --bad c5 a.t").expect(0, &[&first_bad]);
    assert_untouched(&project);
}

#[test]
fn both_ends_are_checked_and_skips_leave_a_range() {
    let Some(project) = repository(&["right", "right", "broken", "wrong", "wrong"]) else { return };
    project.run("lit bisect --good c0 --bad c1 a.t").expect(2, &["the tests pass at the bad commit"]);
    project.run("lit bisect --good c3 a.t").expect(2, &["the tests fail at the good commit"]);
    project.run("lit bisect --good c2 a.t").expect(2, &["cannot test the good commit"]);
    project.run("lit bisect --good nothing a.t").expect(2, &["'nothing' is not a commit"]);
    project.run("lit bisect --good c0 a.t").expect(1, &["leave the answer open", "change 3\n", "change 2\n"]);
    assert_untouched(&project);
}

#[test]
fn a_commits_own_lit_serves_the_built_in_compiler() {
    let Some(project) = repository(&["right", "wrong", "wrong"]) else { return };
    project.write("a.t", "RUN: opt | grep right");
    project
        .run("lit bisect --compiler builtin --good c0 --build 'cp source lit' --tools . a.t")
        .expect(0, &["first bad commit", "| wrong 1"]);
}

#[test]
fn ctrl_c_during_a_build_leaves_nothing_behind() {
    let Some(project) = repository(&["right", "wrong"]) else { return };
    let lit = project.start("lit bisect --good c0 --build \"echo \\$\\$ > $PWD/pid; sleep 600\" a.t");
    project.wait_for("pid", "\n", 1);
    assert_eq!(lit.stop("INT"), Some(130));
    project.assert_ends("pid");
    assert_untouched(&project);
}

/// Speaks `-opt-bisect-limit` as LLVM's `opt` does. Of its five passes, the fourth changes the result.
const OPT: &str = r#"#!/bin/sh
limit=${1#-opt-bisect-limit=}
for n in 1 2 3 4 5; do
  if [ $n -le $limit ]; then echo "BISECT: running pass ($n) Pass$n on f"; else echo "BISECT: NOT running pass ($n) Pass$n on f"; fi >&2
done
if [ $limit -ge 4 ]; then echo 'ret i32 1'; else echo 'ret i32 0'; fi
"#;

#[test]
fn the_guilty_pass_is_found_in_the_built_in_opt() {
    let test = "; RUN: opt -S -passes=mem2reg,instcombine,dce %s | grep mul\n\
                define i32 @f(i32 %x) {\n  %y = mul i32 %x, 8\n  ret i32 %y\n}\n";
    let project = Project::bare(&[("a.ll", test)]);
    project.run("lit bisect --passes a.ll").expect(0, &["Pass 2 of 3", " on f", "-  %y = mul i32 %x, 8\n+  %y = shl"]);
}

#[test]
fn the_guilty_pass_is_shown_with_its_change() {
    let project = Project::new(&[("bin/opt", OPT)]);
    project.write("a.t", "RUN: opt %s > %t 2>&1\nRUN: count 1 < %t\nRUN: grep 'ret i32 0' %t");
    project
        .run("lit bisect --passes --path bin a.t")
        .expect(0, &["Pass 4 of 5 is the first bad pass: Pass4 on f", "-ret i32 0\n+ret i32 1", "a.t:3"]);
    project.write("a.t", "RUN: opt %s | grep nothing");
    project.run("lit bisect --passes --path bin a.t").expect(2, &["also fails when no pass runs"]);
    project.write("a.t", "RUN: opt %s");
    project.run("lit bisect --passes --path bin a.t").expect(2, &["does not fail"]);
}

const CMAKE_LISTS: &str = r#"cmake_minimum_required(VERSION 3.20)
project(toy C)
if(NOT WORD)
  message(FATAL_ERROR "set WORD")
endif()
add_executable(toy toy.c)
add_executable(unwanted missing-main.c)
target_compile_definitions(toy PRIVATE WORD="${WORD}")
set_target_properties(toy PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
configure_file(test/lit.site.cfg.py.in test/lit.site.cfg.py @ONLY)
"#;
const SITE_CONFIG: &str = "config.tools = '@CMAKE_BINARY_DIR@/bin'
config.test_exec_root = '@CMAKE_BINARY_DIR@/test'
lit_config.load_config(config, '@CMAKE_SOURCE_DIR@/test/lit.cfg.py')
";
const MAIN_CONFIG: &str = "import os, lit.formats
config.name = 's'
config.suffixes = ['.t']
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.substitutions.append(('%toy', config.tools + '/toy'))
config.environment['PATH'] = config.tools + ':' + config.environment['PATH']
";

#[test]
fn a_cmake_tree_is_bisected_with_its_own_options_and_its_generated_config() {
    let project = Project::bare(&[
        ("CMakeLists.txt", CMAKE_LISTS),
        ("missing-main.c", "int unused;"),
        ("test/lit.site.cfg.py.in", SITE_CONFIG),
        ("test/lit.cfg.py", MAIN_CONFIG),
    ]);
    let git = "git init -q && git config user.name test && git config user.email test@example.invalid";
    if !project.has(&format!("cmake --version && ninja --version && cc --version && python3 -c pass && {git}")) {
        return;
    }
    for (number, sum) in ["1 + 1", "2", "2 +", "4 / 2", "1 + 2", "3"].into_iter().enumerate() {
        project.write("toy.c", format!("#include <stdio.h>\nint main(void) {{ printf(WORD \" %d\\n\", {sum}); }}\n"));
        project.run(&format!("git add . && git commit -qm 'change {number}' && git tag c{number}")).expect(0, &[]);
    }
    project.write("test/by-substitution.t", "RUN: %toy | grep 'sum 2'");
    project.write("test/by-path.t", "RUN: toy | grep 'sum 2'");
    project.run("cmake -GNinja -B build -DWORD=sum && ninja -C build toy").expect(0, &[]);
    let built = project.path("build/bin/toy").metadata().unwrap().modified().unwrap();

    let steps = "change 5: bad
change 0: good
change 2: skipped, the build failed with exit status 1
change 3: good
change 4: bad
FAIL: s :: by-path.t
FAIL: s :: by-substitution.t
";
    let search = "lit bisect --good c0 --target toy build/test > log && sed -nE 's/^[0-9a-f]{12} //p; /^FAIL/p' log";
    project.shows(search, 0, steps);
    let first_bad = format!("{} is the first bad commit", project.run("git rev-parse c4").text.trim());
    assert!(project.read("log").contains(&first_bad));
    for flags in [
        "--build 'ninja -C $LIT_BISECT_BUILD toy'",
        "--build 'cmake -GNinja -B out -DWORD=sum && ninja -C out toy' --tools out/bin",
    ] {
        project.run(&format!("lit bisect --good c3 {flags} build/test/by-substitution.t")).expect(0, &[&first_bad]);
    }
    assert_eq!(project.path("build/bin/toy").metadata().unwrap().modified().unwrap(), built);
}
