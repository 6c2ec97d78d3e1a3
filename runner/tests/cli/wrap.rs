//! `--wrap`.

use crate::project::{CONFIG, Project};

/// Says what it was started with, in place of starting it.
const WRAPPER: &str = "#!/bin/sh\necho \"in ${PWD##*/} with V=$V: $*\"\nsed 's/^/input: /'\nexit 7\n";
const PICKY: &str = "#!/bin/sh\ngrep -q \"$1\" || { echo \"no $1\" >&2; exit 3; }\necho passed on\n";

fn project(test: &str) -> Project {
    let config = format!("{CONFIG}path = ['bin']\ncompiler = 'builtin'\nexec-root = '.'");
    Project::new(&[("lit.toml", &config), ("wrapper", WRAPPER), ("bin/picky", PICKY), ("a.t", test)])
}

#[test]
fn the_failing_command_starts_with_its_folder_its_variables_and_its_input() {
    let project = project(
        "RUN: echo a | picky a\nRUN: mkdir -p %t.d && cd %t.d\nRUN: echo a | picky a | env V=1 picky 'b c'\nRUN: touch %S/never",
    );
    let shown = "FAIL: s :: a.t
  a.t:3: RUN: echo a | picky a | env V=1 picky 'b c'
  stage 3 of 3 failed with exit status 3: env V=1 picky 'b c'
  | no b c

a.t:3: under wrapper: bin/picky 'b c' < Output/a.t.stdin
in a.t.tmp.d with V=1: --flag /project/bin/picky b c
input: passed on
";
    project.shows("lit --wrap './wrapper --flag' a.t", 7, shown);
    assert_eq!(project.read("Output/a.t.stdin"), "passed on\n");
    assert!(!project.path("never").exists());
    project.run("lit --syntax bash --wrap ./wrapper a.t").expect(7, &["with V=1", "input: passed on"]);
}

#[test]
fn another_command_can_be_named_and_a_built_in_gets_a_process() {
    let project = project("; RUN: opt -S < %s | FileCheck %s\n; CHECK: nothing\n@g = global i8 0\n");
    project.run("lit --wrap ./wrapper a.t").expect(7, &["--wrap-command NAME", "lit tool FileCheck", "input: @g"]);
    project.run("lit --wrap ./wrapper --wrap-command opt a.t").expect(7, &["lit tool opt -S\n", "input: ; CHECK"]);
    project.run("lit --wrap env --wrap-command opt a.t").expect(0, &["under env", "\n@g = global i8 0\n"]);
}

#[test]
fn a_command_that_hangs_is_found_and_a_test_that_passes_needs_a_name() {
    let project = project("RUN: true\nRUN: sleep 600");
    project.run("lit --timeout 1 --wrap ./wrapper a.t").expect(7, &["TIMEOUT", "a.t:2: under wrapper", "sleep 600"]);
    project.write("a.t", "RUN: echo a | picky a");
    project.shows(
        "lit --wrap ./wrapper a.t",
        2,
        "lit: error: the test passes; name one of its commands with --wrap-command\n",
    );
    project.run("lit --wrap ./wrapper --wrap-command picky a.t").expect(7, &["picky a\ninput: a\n"]);
    project.run("lit --wrap ./wrapper --wrap-command other a.t").expect(2, &["did not get to that 'other'"]);
    project.shows("lit --wrap no-such-tool a.t", 2, "lit: error: --wrap: 'no-such-tool': command not found\n");
}

const CRASHER: &str = "#include <stdio.h>
void choke(int letter, char *word) { *(volatile int *)0 = letter; }
int main(int count, char **words) { int letter = getchar(); if (letter == 'x') choke(letter, words[1]); }
";

#[test]
fn gdb_keeps_the_terminal_and_runs_the_program_on_the_saved_input() {
    let project = project("RUN: echo x | crasher 'two words'");
    project.write("crasher.c", CRASHER);
    if project.has("gdb --version && valgrind --version && cc -g crasher.c -o bin/crasher") {
        project.run("ulimit -c 0; printf 'run\\nbt\\n' | lit --wrap 'gdb -q -nx --args' a.t").expect(
            0,
            &["crashed with signal SIGSEGV", "under gdb", "choke (letter=120, word=", "\"two words\")", "main"],
        );
        project.run("ulimit -c 0; lit --wrap 'valgrind -q' a.t").expect(139, &["Invalid write of size 4", "choke"]);
    }
}

#[test]
fn of_two_built_ins_of_one_name_the_one_that_took_its_worker_down_is_found() {
    let project = project("RUN: lli %S/ends && lli %S/loops");
    project.write("ends", "define i32 @main() {\n  ret i32 0\n}\n");
    project.write("loops", "define i32 @main() {\n  br label %again\nagain:\n  br label %again\n}\n");
    project.run("lit --timeout 2 --wrap ./wrapper a.t").expect(7, &["TIMEOUT", "tool lli loops <"]);
}
