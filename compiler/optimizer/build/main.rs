//! Compiles the identities in `rules/` to the tables that `src/rules` walks. `docs/internals/rules.md` describes the notation.
//!
//! The tables hold indices and no pointers, so that a process that never uses them does not pay to relocate them.

mod families;
mod parse;
mod tokens;
mod words;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use parse::{Node, Rule};

fn main() {
    println!("cargo::rerun-if-changed=rules");
    let mut files: Vec<PathBuf> = fs::read_dir("rules").unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    let mut rules = Vec::new();
    for file in &files {
        for (line, text) in entries(&fs::read_to_string(file).unwrap()) {
            match read_family(&text, &rules) {
                Ok(family) => rules.extend(family),
                Err(message) => println!("cargo::error={}:{line}: {message}", file.display()),
            }
        }
    }
    // The sort is stable, so of two rules that match, the one that was written first still wins.
    rules.sort_by_key(key);
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("rules.rs"), tables(&rules)).unwrap();
}

/// The list that a rule is in, as a Rust pattern.
fn key(rule: &Rule) -> String {
    let kind = if rule.result.head.starts_with("Operation") { "Rewrite" } else { "Simplification" };
    format!("({}, Kind::{kind})", rule.pattern.class.as_ref().expect("a pattern is an operation"))
}

/// The rules of a file, each with its line. An indented line continues the one above.
fn entries(text: &str) -> Vec<(usize, String)> {
    let mut entries: Vec<(usize, String)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        match entries.last_mut() {
            Some((_, entry)) if line.starts_with(' ') => entry.push_str(line),
            _ => entries.push((index + 1, line.to_owned())),
        }
    }
    entries
}

fn read_family(text: &str, earlier: &[Rule]) -> Result<Vec<Rule>, String> {
    let (name, body) = text.split_once(':').ok_or("a rule starts with its name and a colon")?;
    if earlier.iter().any(|rule| rule.name == name) {
        return Err(format!("there is already a rule named {name}"));
    }
    families::expand(body)?.iter().map(|member| parse::rule(name, member)).collect()
}

/// Adds nodes side by side, after their operands, and returns the index of the first.
fn add_terms(nodes: &[Node], terms: &mut Vec<String>) -> usize {
    let mut rows = Vec::new();
    for node in nodes {
        let first = add_terms(&node.operands, terms);
        rows.push(format!("Term {{ head: Head::{}, first: {first}, count: {} }}", node.head, node.operands.len()));
    }
    terms.extend(rows);
    terms.len() - nodes.len()
}

/// The classes of operation that a pattern has so many levels below its root, as an expression.
fn classes_at(node: &Node, depth: usize) -> String {
    match (depth, &node.class) {
        (0, Some(class)) => format!(" | {class}.bit()"),
        (0, None) => String::new(),
        _ => node.operands.iter().map(|operand| classes_at(operand, depth - 1)).collect(),
    }
}

/// Whether a name occurs twice in the two levels below the root of a pattern.
fn has_near_repeat(pattern: &Node) -> bool {
    let nodes = pattern.operands.iter().flat_map(|operand| operand.operands.iter().chain([operand]));
    let names: Vec<&str> = nodes.map(|node| &*node.head).filter(|head| head.starts_with("Value(")).collect();
    (1..names.len()).any(|at| names[..at].contains(&names[at]))
}

fn tables(rules: &[Rule]) -> String {
    let (mut terms, mut names, mut rows, mut arms) = (Vec::new(), String::new(), String::new(), String::new());
    let mut start = 0;
    for group in rules.chunk_by(|a, b| key(a) == key(b)) {
        writeln!(arms, "{} => {start}..{},", key(&group[0]), start + group.len()).unwrap();
        start += group.len();
    }
    for rule in rules {
        let name = names.find(&rule.name).unwrap_or_else(|| {
            names += &rule.name;
            names.len() - rule.name.len()
        });
        let first = add_terms(&[rule.pattern.clone(), rule.condition.clone(), rule.result.clone()], &mut terms);
        let [near, far] = [1, 2].map(|depth| classes_at(&rule.pattern, depth));
        let repeat = if has_near_repeat(&rule.pattern) { " | REPEAT" } else { "" };
        let (end, reuses, spreads) = (name + rule.name.len(), rule.reuses_operation, rule.spreads_poison);
        writeln!(
            rows,
            "Rule {{ name: ({name}, {end}), needs: [0{near}, 0{far}{repeat}], first: {first}, \
             reuses_operation: {reuses}, spreads_poison: {spreads} }},"
        )
        .unwrap();
    }
    format!(
        "pub(super) static NAMES: &str = {names:?};\n\
         pub(super) static TERMS: [Term; {}] = [\n{}];\n\
         pub(super) static RULES: [Rule; {}] = [\n{rows}];\n\
         pub(super) fn rules_for(class: Class, kind: Kind) -> std::ops::Range<usize> {{ match (class, kind) {{\n{arms}_ => 0..0 }} }}\n",
        terms.len(),
        terms.join(",\n"),
        rules.len()
    )
}
