//! Under `--fast`, our FileCheck and `not` in the place of a tree's own.

use crate::project::{Project, llvm_bin};

/// Counts its calls from tests, and is LLVM's tool but for one more directive and, with `BROKEN`, a fault.
const SPY: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
  char line[200];
  FILE *test = count > 1 && strstr(words[1], "/project/") ? fopen(words[1], "r") : 0;
  if (test) fputs("call\n", fopen(CALLS, "a")), fflush(0);
  while (test && fgets(line, sizeof line, test))
    if (strstr(line, "CHECK-LATER:")) return 1;
    else if (strstr(line, "FORGIVEN")) return 0;
  if (BROKEN && count > 1 && strcmp(words[1], "--version")) return 1;
  return execv(REAL, words);
}
"#;

fn project(is_broken: bool) -> Option<Project> {
    let config = "import os, lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.t']\nconfig.test_format = lit.formats.ShTest()\n\
                  config.substitutions.append(('%check', os.path.dirname(__file__) + '/bin/FileCheck'))";
    let project = Project::bare(&[("lit.cfg.py", config), ("spy.c", SPY)]);
    for number in 0..20 {
        project.write(&format!("a{number:02}.t"), "RUN: echo one | %check %s\nCHECK: one");
    }
    let (real, broken) = (format!("{}/FileCheck", llvm_bin()), u8::from(is_broken));
    let build = format!(r#"cc spy.c -DBROKEN={broken} -DREAL='"{real}"' -DCALLS="\"$PWD/calls\"" -o bin/FileCheck"#);
    project.has(&format!("python3 -c pass && test -x {real} && mkdir bin && {build}")).then_some(project)
}

#[test]
fn the_trees_filecheck_decides_whatever_ours_cannot_be_sure_of() {
    let Some(project) = project(false) else { return };
    project.run("lit --fast -j1 .").expect(0, &[]);
    assert_eq!(project.read("calls").lines().count(), 3);
    project.write("b.t", "RUN: echo one | %check %s\nCHECK: one\nCHECK-LATER: two");
    project.write("c.t", "RUN: echo one | %check %s\nCHECK: two\nFORGIVEN");
    project.write("d.t", "RUN: echo one | %check %s\nCHECK: two");
    project.write("e/FileCheck/under-test.t", "RUN: echo one | %check %s\nCHECK: one");
    let results = project.run("rm calls; lit --fast -j1 --order lexical .").results();
    assert_eq!(results[20..], ["FAIL b.t", "PASS c.t", "FAIL d.t", "PASS e/FileCheck/under-test.t"]);
    assert_eq!(project.read("calls").lines().count(), 3 + 4);
    project.run("rm calls; lit --fast --no-fast a*.t").expect(0, &[]);
    assert_eq!(project.read("calls").lines().count(), 20);
}

#[test]
fn a_broken_filecheck_is_not_covered_up() {
    let Some(project) = project(true) else { return };
    project.run("lit --fast -j1 .").expect(1, &["Failed: 20"]);
}

#[test]
fn not_has_the_meaning_of_llvms_program() {
    let project = Project::new(&[]);
    if !project.has(&format!("test -x {}/not", llvm_bin())) {
        return;
    }
    for (number, ending) in
        ["exit 0", "exit 1", "exit 126", "exit 127", "kill -KILL $$"].iter().cycle().take(10).enumerate()
    {
        project.write(&format!("{number}a.t"), format!("RUN: %{{not}} sh -c '{ending}'"));
        project.write(&format!("{number}b.t"), format!("RUN: %{{not}} --crash sh -c '{ending}'"));
    }
    project.write("z.t", "RUN: %{not} no-such-program");
    let results = |flag| project.run(&format!("lit {flag} -j1 --order lexical -Dnot={}/not .", llvm_bin())).results();
    assert_eq!(results("--fast"), results("--no-fast"));
}
