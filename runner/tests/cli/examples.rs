//! Runs the examples of the manual, and follows its links.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::project::Project;

const TEST: &str = "\
; RUN: opt -S -passes=instcombine %s | FileCheck %s
; CHECK: mul nsw
define i32 @f(i32 %x) {
  %y = mul nsw i32 %x, %x
  ret i32 %y
}
";
/// It passes until `instcombine` runs.
const BROKEN_BY_A_PASS: &str = "\
; RUN: opt -S -passes=instcombine %s | FileCheck %s
; CHECK: {{^}}  %y = mul
define i32 @f(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}
";
const CONFIG: &str = "compiler = 'builtin'";

struct Block {
    page: PathBuf,
    language: String,
    text: String,
    is_excused: bool,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn pages() -> Vec<PathBuf> {
    let mut pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)).to_vec();
    let files = walkdir::WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    pages.extend(files.filter(|path| path.is_file()));
    pages
}

fn blocks(language: &str) -> Vec<Block> {
    let fence = Regex::new(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$").unwrap();
    let mut all = Vec::new();
    for page in pages() {
        for found in fence.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let (language, text, is_excused) = (found[2].into(), found[3].into(), found.get(1).is_some());
            all.push(Block { page: page.clone(), language, text, is_excused });
        }
    }
    all.retain(|block| block.language == language);
    assert!(!all.is_empty(), "the manual has no {language} block");
    all
}

/// A project with the files that the examples name.
fn project_for(script: &str) -> Project {
    let project = Project::bare(&[("before.ll", TEST), ("after.ll", TEST), ("big.ll", TEST)]);
    for folder in ["suite", "suites", "test"] {
        project.write(&format!("{folder}/lit.toml"), CONFIG);
        project.write(&format!("{folder}/add.ll"), TEST);
    }
    if script.contains("shuffle.ll") {
        project.write("test/shuffle.ll", BROKEN_BY_A_PASS);
    }
    for path in Regex::new(r"suites/\S+\.ll").unwrap().find_iter(script) {
        project.write(path.as_str(), fs::read(root().join(path.as_str())).unwrap());
    }
    project
}

#[test]
fn commands_succeed() {
    for block in blocks("sh").into_iter().filter(|block| !block.is_excused) {
        let project = project_for(&block.text);
        let needed = [("--solver", "command -v z3"), (" cc ", "command -v cc")];
        if needed.iter().all(|(word, probe)| !block.text.contains(word) || project.has(probe)) {
            let ran = project.run(&format!("set -e\nexport HOME=$PWD\n{}", block.text));
            assert_eq!(ran.code, Some(0), "{}:\n{}{}", block.page.display(), block.text, ran.text);
        }
    }
}

#[test]
fn commands_that_cannot_run_here_have_real_flags() {
    let project = Project::bare(&[]);
    let command = Regex::new(r"(?m)^(?:\S*/flint-)?lit( (?:bisect|init|merge|reduce|lint))?( [^#\n]*)").unwrap();
    let flag = Regex::new(r"'[^']*'| (--[a-z-]+)").unwrap();
    for block in blocks("sh").into_iter().filter(|block| block.is_excused) {
        for line in command.captures_iter(&block.text).filter(|line| !line[2].starts_with(" tool")) {
            let help = project.run(&format!("lit{} --help", line.get(1).map_or("", |name| name.as_str()))).text;
            for flag in flag.captures_iter(&line[2]).filter_map(|found| found.get(1)) {
                assert!(help.contains(flag.as_str()), "{}: {}", block.page.display(), &line[0]);
            }
        }
    }
}

#[test]
fn tests_and_configs_work() {
    for block in blocks("llvm").into_iter().filter(|block| block.text.contains("define ")) {
        let ran = Project::bare(&[("lit.toml", CONFIG), ("shift.ll", &block.text)]).run("lit shift.ll");
        // The README's is there to show a failure, whose lines it quotes.
        if block.page.ends_with("README.md") {
            let quoted = fs::read_to_string(&block.page).unwrap();
            let report: Vec<&str> = quoted.lines().filter_map(|line| line.strip_prefix("  | ")).collect();
            ran.expect(1, &report);
        } else {
            ran.expect(0, &["PASS"]);
        }
    }
    for block in blocks("toml").into_iter().filter(|block| !block.text.starts_with("# Cargo.toml")) {
        Project::bare(&[("lit.toml", &block.text), ("a.ll", "; RUN: true")]).run("lit a.ll").expect(0, &["PASS"]);
    }
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| -> String {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&letter| letter.is_alphanumeric() || letter == '-' || letter == '_').collect()
    };
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |text: String| {
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                found.get(2).is_none_or(|wanted| headings.any(|heading| anchor(heading) == wanted.as_str()))
            };
            if !fs::read_to_string(target).is_ok_and(has_heading) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn every_pass_is_in_the_manual() {
    let pages =
        ["optimizer", "loops", "coroutines"].map(|name| fs::read_to_string(root().join(format!("docs/{name}.md"))));
    let manual = pages.map(Result::unwrap).concat();
    for pass in Project::bare(&[]).run("lit tool opt -print-passes").expect(0, &["gvn"]).text.lines() {
        assert!(manual.contains(&format!("`{pass}`")) || manual.contains(&format!("`-{pass}`")), "{pass}");
    }
}
