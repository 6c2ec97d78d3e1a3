//! Files as people save them, and files that cannot be read or written.

use crate::project::{CONFIG, Project};

const TEST: &str = "; RUN: echo a \\\n; RUN:  b | FileCheck %s\n; REQUIRES: true\n; CHECK: a b\n; END.\n; RUN: false\n";

#[test]
fn the_way_a_file_is_saved_does_not_change_the_verdict() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.trim_end().into(),
        |text| text.replace(": ", ":\t").replace("; ", ";\t").replace(" = ", "\t=\t").into(),
        |text| [b"# caf\xE9\n", text.as_bytes()].concat(),
    ];
    let project = Project::new(&[]);
    for form in forms {
        project.write("lit.toml", form(CONFIG));
        project.write("good.t", form(TEST));
        project.write("split.t", form("RUN: split-file %s %t\nRUN: echo a | diff %t/want -\n#--- want\na\n"));
        project.write("bad.t", form(&TEST.replace("CHECK: a", "CHECK: x")));
        assert_eq!(project.run("lit .").sorted_results(), ["FAIL bad.t", "PASS good.t", "PASS split.t"]);
    }
}

#[test]
fn utf_16_is_refused_by_name() {
    let wide = |text: &str| Vec::from_iter(format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let project = Project::new(&[]);
    project.write("a.t", wide(TEST));
    project.run("lit .").expect(1, &["UNRESOLVED", "a.t: the file is UTF-16"]);
    project.write("a.t", "RUN: echo a | FileCheck %S/checks");
    project.write("checks", wide("CHECK: a"));
    project.run("lit .").expect(1, &["FAIL", "checks is UTF-16"]);
    project.write("lit.toml", wide(CONFIG));
    project.run("lit .").expect(2, &["lit.toml: the file is UTF-16"]);
}

#[test]
fn any_path_stays_one_word_in_every_syntax() {
    let name = "a b's \"é\" $x;*{ %t\\/c&d [1].t";
    let test = "RUN: cp %s %t\nRUN: diff %s %t\nRUN: ls %S > %t.x\nRUN: FileCheck \"%s\" < %t.x\nCHECK: c&d";
    let project = Project::new(&[(name, test)]);
    for syntax in ["sh", "tcl", "bash"] {
        project.run(&format!("lit --syntax {syntax} .")).expect(0, &["PASS"]);
        project.run(&format!("lit --syntax {syntax} --show-commands . > pasted && bash pasted")).expect(0, &[]);
    }
}

#[test]
fn a_broken_link_or_a_cycle_costs_one_message() {
    let project = Project::new(&[("sub/a.t", "RUN: true")]);
    let ran = project.run("ln -s nowhere broken.t && ln -s .. sub/up && ln -s self self && mkfifo pipe.t && lit .");
    assert_eq!(ran.sorted_results(), ["UNRESOLVED broken.t", "UNRESOLVED pipe.t", "PASS sub/a.t"]);
    ran.expect(1, &["broken.t: cannot read the test", "warning: skipping"]);
}

#[test]
fn an_unreadable_config_costs_its_folder_and_not_the_run() {
    let project = Project::new(&[("a.t", "RUN: true"), ("local/b.t", "RUN: true"), ("nested/c.t", "RUN: true")]);
    let ran = project.run("ln -s nowhere local/lit.local.toml && ln -s lit.toml nested/lit.toml && lit .");
    assert_eq!(ran.sorted_results(), ["PASS a.t", "UNRESOLVED local/lit.local.toml", "UNRESOLVED nested/lit.toml"]);
}

#[test]
fn globs_work_among_names_that_are_not_utf_8() {
    let test = "RUN: cat %S/*.txt %S/../caf?/?.tx[t] | count 4";
    let project = Project::new(&[("d/a.t", test), ("d/a.txt", "a\n"), ("d/b.txt", "b\n"), ("d/.c.txt", "c\n")]);
    if project.run(r#"mv d/b.txt "$(printf 'd/\351.txt')" && mv d "$(printf 'caf\351')""#).code == Some(0) {
        project.run("lit .").expect(0, &["PASS"]);
    } else {
        eprintln!("skipped, because this file system takes only UTF-8 names");
    }
}

#[test]
fn llc_on_its_own_starts_the_assembler_in_the_current_folder() {
    let assembler = "#!/bin/sh\ncp marker \"$3\"\n";
    let project = Project::new(&[("a.ll", "module asm \"nop\""), ("marker", "assembled"), ("assembler", assembler)]);
    project.run("lit tool llc -mtriple=x86_64-linux-gnu -filetype=obj --assembler=./assembler a.ll").expect(0, &[]);
    assert_eq!(project.read("a.o"), "assembled");
}
