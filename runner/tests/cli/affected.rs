//! `--affected`.
#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

use crate::project::{CONFIG, Project};

const LIBRARY: &str = r#"
#include <stdio.h>
#include <unistd.h>
static int base;
// No string, since a pointer to one would also cover the table beside it.
static void show(int digit) { putchar('0' + base + digit); }
__attribute__((constructor)) static void start(void) { base = !getpid() + START; }
static const int table[4096] = {[2048] = 1, [2049] = TABLE};
void plain(int n) { show(n * PLAIN); }
void looked_up(int n) { show(table[2048 + n]); }
void in_thread(int n) { show(n * IN_THREAD); }
void in_child(int n) { show(n * IN_CHILD); }
"#;

const DRIVER: &str = r#"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
void plain(int), looked_up(int), in_thread(int), in_child(int);
static void *thread(void *unused) { in_thread(1); return unused; }
int main(int count, char **words) {
  pthread_t id;
  switch (*words[1]) {
  case 'p': plain(count - 1); break;
  case 'l': looked_up(count - 1); break;
  case 't': pthread_create(&id, 0, thread, 0); pthread_join(id, 0); break;
  case 'c': if (fork()) wait(0); else in_child(1); break;
  case 's': return *(volatile unsigned char *)plain == 0xCC;
  }
}
"#;

const AS_A_PROGRAM: &str = "cc -O1 $FLAGS library.c driver.c -pthread -o tool";
const AS_A_LIBRARY: &str =
    "cc -O1 $FLAGS -fPIC -shared library.c -o libl.so && cc -O1 driver.c -pthread -L. -ll -Wl,-rpath,$PWD -o tool";

fn build(project: &Project, command: &str, changed: &str) -> bool {
    let flags = ["START=0", "PLAIN=1", "TABLE=1", "IN_THREAD=1", "IN_CHILD=1"];
    let flag = |flag: &str| {
        if flag.split('=').next() == Some(changed) { format!("-D{changed}=7") } else { format!("-D{flag}") }
    };
    let has_built = project.has(&format!("FLAGS='{}'; {command}", flags.map(flag).join(" ")));
    project.settle();
    has_built
}

fn project() -> Project {
    let project =
        Project::new(&[("lit.toml", &format!("{CONFIG}path = ['.']")), ("library.c", LIBRARY), ("driver.c", DRIVER)]);
    for name in ["plain", "looked-up", "thread"] {
        project.write(&format!("{name}.t"), format!("RUN: tool {name} | grep -x 1"));
    }
    project.write("child.t", "RUN: sh -c 'tool child; true' | grep -x 1");
    project
}

#[test]
fn only_the_tests_that_entered_a_changed_function_run() {
    for command in [AS_A_PROGRAM, AS_A_LIBRARY] {
        let project = project();
        for (changed, broken) in [
            ("PLAIN", &["FAIL plain.t"][..]),
            ("TABLE", &["FAIL looked-up.t"]),
            ("IN_THREAD", &["FAIL thread.t"]),
            ("IN_CHILD", &["FAIL child.t"]),
            ("START", &["FAIL child.t", "FAIL looked-up.t", "FAIL plain.t", "FAIL thread.t"]),
        ] {
            if !build(&project, command, "") {
                return;
            }
            project.run("lit --affected .").expect(0, &["Passed: 4"]);
            build(&project, command, changed);
            assert_eq!(project.run("lit --affected .").sorted_results(), broken, "{changed}: {command}");
        }
    }
}

#[test]
fn an_excluded_test_has_not_passed() {
    let project = project();
    if !build(&project, AS_A_PROGRAM, "") {
        return;
    }
    project.run("lit --affected .").expect(0, &[]);
    build(&project, AS_A_PROGRAM, "IN_THREAD");
    let said = ["it entered in_thread in tool", "Excluded: 3", "That is a judgement"];
    project.run("lit --affected --explain-cache --skip-test-time-recording -o r.json .").expect(1, &said);
    assert_eq!(project.json("r.json")["tests"][0]["code"], "EXCLUDED");
    // Without the flag all run, and the likely failure goes first.
    build(&project, AS_A_PROGRAM, "TABLE");
    let full = project.run("lit --cache -j1 .");
    assert_eq!((full.results()[0].as_str(), full.results().len(), full.reused().len()), ("FAIL looked-up.t", 4, 0));
}

#[test]
fn a_stripped_tool_affects_all_and_breakpoints_change_no_verdict() {
    let project = project();
    project.write("sees-its-code.t", "RUN: tool self");
    if !build(&project, AS_A_PROGRAM, "") {
        return;
    }
    project.run("lit --affected .").expect(0, &["Passed: 5"]);
    for changed in ["PLAIN", "TABLE"] {
        build(&project, &format!("{AS_A_PROGRAM} -s"), changed);
        assert_eq!(project.run("lit --affected .").results().len(), 5);
    }
}
