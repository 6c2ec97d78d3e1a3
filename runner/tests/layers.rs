//! Holds the modules of the runner to their layers.

use std::path::Path;

/// From the bottom up. Those on one level are siblings, and may not use each other.
const LAYERS: [&[&str]; 6] =
    [&["sys"], &["model"], &["settings", "store"], &["suite", "run", "report", "worker"], &["cli"], &["commands"]];

fn level(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|siblings| siblings.contains(&layer))
}

/// What is wrong with the paths in a file of `layer`, which is `depth` modules below the crate.
fn faults(layer: &str, depth: usize, code: &str) -> Vec<String> {
    let mut faults = Vec::new();
    // Tests are a module of their own, one further down.
    let before_tests = code.split("#[cfg(test)]").next().unwrap();
    if before_tests.contains(&"super::".repeat(depth)) {
        faults.push("reaches the top of the crate through super".into());
    }
    for rest in code.split("crate::").skip(1) {
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let used = &rest[..end];
        if used != layer && level(used).is_none_or(|used| Some(used) >= level(layer)) {
            faults.push(format!("uses crate::{}", rest.lines().next().unwrap_or_default()));
        }
    }
    if ["sys", "model", "store"].contains(&layer) && code.contains("clap") {
        faults.push("uses clap".into());
    }
    faults
}

#[test]
fn no_module_imports_from_above_or_beside_itself() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&top).min_depth(2) {
        let path = entry.unwrap().into_path();
        let relative = path.strip_prefix(&top).unwrap();
        let layer = relative.iter().next().unwrap().to_str().unwrap();
        if path.extension().is_some_and(|extension| extension == "rs") && layer != "bin" {
            assert!(level(layer).is_some(), "{layer} has no place among the layers");
            let depth = relative.iter().count() - usize::from(path.ends_with("mod.rs"));
            for fault in faults(layer, depth, &std::fs::read_to_string(&path).unwrap()) {
                found.push(format!("{}: {fault}", relative.display()));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_way_of_breaking_the_layers_is_noticed() {
    for code in ["use crate::run::Plan;", "use crate::cli::Run;", "use crate::{cli, sys};", "super::super::cli::run()"]
    {
        assert_eq!(faults("suite", 2, code).len(), 1, "{code}");
    }
    assert!(faults("suite", 2, "use crate::model::Test; use crate::suite::toml; use super::schema;").is_empty());
}
