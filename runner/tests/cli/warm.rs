//! `--warm-start`.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use crate::project::{CONFIG, Project};

/// Notes each real start in the file `starts`, and shows what a command is given.
const TOOL: &str = r#"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static void *idle(void *unused) { pause(); return unused; }
__attribute__((constructor)) static void start(void) {
  FILE *log = fopen(STARTS, "a");
  fputs("start\n", log);
  fclose(log);
  pthread_t thread;
  if (THREADED) pthread_create(&thread, 0, idle, 0);
}
int main(int count, char **words) {
  char folder[4096];
  if (count < 2) return system("touch " STARTS ".bare");
  if (!strcmp(words[1], "abort")) abort();
  if (!strcmp(words[1], "shell")) return system(words[2]) != 0;
  for (int c; (c = getchar()) != EOF;) putchar(c);
  printf("%s %s %s %s\n", VERSION, words[1], getenv("X") ? getenv("X") : "unset", strrchr(getcwd(folder, sizeof folder), '/'));
  return atoi(words[1]);
}
"#;

const COMMANDS: &str = "RUN: tool 0 | grep 'v1 0 unset'
RUN: mkdir -p %t/there && cd %t/there
RUN: echo in | env X=set not tool 3 > %t/out
RUN: grep -x in %t/out && grep 'v1 3 set /there' %t/out
RUN: not --crash tool abort
RUN: tool shell env | not grep -e PRELOAD -e FLINT_WARM
RUN: ls /proc/self/fd > %t/descriptors
RUN: tool shell 'ls /proc/self/fd' | diff %t/descriptors -
";

fn project(flags: &str) -> Option<Project> {
    let project = Project::new(&[
        ("lit.toml", &format!("{CONFIG}path = ['.']\nwarm-start = ['tool']")),
        ("tool.c", TOOL),
        ("a.t", COMMANDS),
    ]);
    let build = |version: &str| {
        format!("cc -pthread tool.c -DSTARTS=\"\\\"$PWD/starts\\\"\" -DVERSION='\"{version}\"' {flags} -o {version}")
    };
    project.has(&format!("{} && {} && cp v1 tool", build("v1"), build("v2"))).then_some(project)
}

fn starts(project: &Project) -> usize {
    assert!(!project.path("starts.bare").exists(), "the tool ran without its arguments");
    project.read("starts").lines().count()
}

#[test]
fn each_command_is_its_own_though_the_tool_starts_once() {
    let Some(project) = project("-DTHREADED=0") else { return };
    project.run("ulimit -c 0; lit .").expect(0, &[]);
    assert_eq!(starts(&project), 1);
    project.write(
        "a.t",
        "RUN: tool 0 | tool 0 | tool 0 | count 3\nRUN: cp %S/v2 %S/new && mv %S/new %S/tool\nRUN: tool 0 | grep v2",
    );
    project.run("lit .").expect(0, &[]);
    project.write("a.t", "RUN: tool shell 'echo $PPID > %S/pid; sleep 600'");
    project.run("lit --timeout 2 .").expect(1, &["TIMEOUT"]);
    project.assert_ends("pid");
}

#[test]
fn a_tool_that_cannot_be_forked_gets_a_normal_start() {
    for flags in ["-DTHREADED=1", "-DTHREADED=0 -static"] {
        let Some(project) = project(flags) else { return };
        project.run("ulimit -c 0; lit .").expect(0, &[]);
        assert!(starts(&project) >= 5);
    }
    let project = Project::new(&[("tool", "#!/bin/sh\necho \"$1\" >> \"$0.log\""), ("a.t", "RUN: %S/tool one")]);
    project.run("lit --warm-start tool .").expect(0, &[]);
    assert_eq!(project.read("tool.log"), "one\n");
}

/// A tool that is slow to start, and whose constructor does what `BEFORE_MAIN` says. A fork keeps its server's random number.
const HEAVY: &str = r#"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>
static char table[4 << 20], seen[4096], **kept;
static void note(const char *text) { strcpy(seen, text ? text : ""); }
static void note_file(const char *path) { int file = open(path, O_RDONLY); read(file, seen, 99); close(file); }
__attribute__((constructor)) static void start(int count, char **words) {
  for (int at = 0; at < sizeof table; at += 4096) table[at] = 1;
  BEFORE_MAIN;
}
int main(int count, char **words) {
  fprintf(fopen(LOG, "a"), "%lx\n", *(long *)getauxval(AT_RANDOM));
  if (kept) note(kept[1]);
  if (!*seen) { char line[4096]; FILE *own = fopen("/proc/self/cmdline", "r"); fread(line, 1, 4096, own); note(line + strlen(line) + 1); }
  puts(seen);
}
"#;

#[test]
fn an_unlisted_tool_starts_warm_only_if_no_one_could_tell() {
    for (before_main, most_starts) in [
        ("", 2),
        ("note_file(DATA)", 6),
        ("note_file(\"data\")", 6),
        ("note(words[1])", 6),
        ("kept = words", 6),
        ("note(getenv(\"X\"))", 6),
        ("note(getenv(\"LIT_CURRENT_TESTCASE\"))", 6),
        ("getcwd(seen, 4096)", 6),
    ] {
        let project = Project::new(&[("tool.c", &HEAVY.replace("BEFORE_MAIN", before_main))]);
        let variable = if before_main.contains("\"X\"") { "env X=WORD" } else { "" };
        let test = format!(
            "RUN: mkdir -p %t && cd %t && echo WORD > data && cp data %S\nRUN: {variable} %S/tool WORD | grep WORD"
        );
        for number in 0..6 {
            project.write(&format!("word{number}.t"), test.replace("WORD", &format!("word{number}")));
        }
        if !project.has(r#"cc -w tool.c -DLOG="\"$PWD/log\"" -DDATA="\"$PWD/data\"" -o tool"#) {
            return;
        }
        project.run("lit --fast -j1 .").expect(0, &[]);
        let starts = std::collections::BTreeSet::from_iter(project.read("log").lines().map(String::from)).len();
        assert_eq!(starts, most_starts, "{before_main}");
    }
}

#[test]
fn a_listed_tool_that_cannot_start_warm_gets_a_warning() {
    let project = Project::new(&[("tool", "#!/bin/sh"), ("a.t", "RUN: %S/tool")]);
    let warnings =
        ["'grep', which is built in", "'tool' cannot be started warm: it is no 64-bit ELF program (s :: a.t)"];
    project.run("lit --warm-start tool,grep .").expect(0, &warnings);
}
