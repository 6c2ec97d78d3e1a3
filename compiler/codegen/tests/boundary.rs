//! A target is one folder and one row: the shared steps reach it only through the facts and the traits.

use std::path::Path;

const TARGETS: [&str; 3] = ["x86", "arm", "aarch64"];
/// The table of targets, and the crate's own interface.
const MAY_NAME_THEM: [&str; 3] = ["targets.rs", "target.rs", "lib.rs"];

fn check(path: &Path, checked: &mut usize) {
    let name = path.file_name().unwrap().to_str().unwrap();
    if TARGETS.contains(&name) || MAY_NAME_THEM.contains(&name) {
        return;
    }
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            check(&entry.unwrap().path(), checked);
        }
        return;
    }
    let text = std::fs::read_to_string(path).unwrap();
    let source = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let modules = TARGETS.map(|target| format!("{target}::"));
    for word in modules.iter().map(String::as_str).chain(["InstructionSet::", "Arch::", "Architecture::"]) {
        assert!(!source.contains(word), "{} names {word}", path.display());
    }
    *checked += 1;
}

#[test]
fn shared_code_names_no_architecture() {
    let mut checked = 0;
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut checked);
    assert!(checked > 0);
}
