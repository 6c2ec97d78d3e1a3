//! Our object files hold the same code and relocations as those that `llvm-mc` makes of our assembly.

use std::path::Path;

use flint_codegen::{FileType, Relocation};
use flint_testgen::switches::{llvm_tool, through};

use crate::platform::{AARCH64, ARMV6, ARMV7, I386, Platform, X86_64, compile, seeds};

/// The bytes, instructions and relocations of each section of code, whose order in the file does not matter.
pub fn disassembly(objdump: &Path, object: &[u8]) -> Vec<String> {
    let listing = String::from_utf8_lossy(&through(objdump, &["-dr", "-"], object)).into_owned();
    let mut sections: Vec<_> =
        listing.split("Disassembly of section").skip(1).map(|text| text.trim().to_owned()).collect();
    assert!(!sections.is_empty(), "there is no code in:\n{listing}");
    sections.sort();
    sections
}

/// Leaves out what an assembler is free to choose. The addresses of the lines that remain show that the sizes agree.
fn without_choices(sections: &[String]) -> String {
    // On ARM, the call of a private function to itself may be filled in or be left to the linker.
    const RECURSION: &str = "a call to itself";
    let (mut lines, mut function) = (Vec::new(), "");
    for line in sections.iter().flat_map(|section| section.lines()) {
        if let Some(name) = line.strip_prefix("00000000 <").and_then(|rest| rest.strip_suffix(">:")) {
            function = name;
        }
        if line.split_once("R_ARM_CALL").is_some_and(|(_, callee)| callee.trim() == function) {
            lines.pop();
            lines.push(RECURSION);
        } else if line.contains("\tbl\t0x0 <") && line.contains("@ imm") && !line.contains("ebfffffe") {
            lines.push(RECURSION);
        } else if let Some((place, _)) = line.split_once("R_ARM_REL32") {
            // A local symbol, or its section with another addend in the word before.
            lines.pop();
            lines.push(place);
        } else if !line.contains("\tnop") {
            lines.push(line);
        }
    }
    lines.push("the end");
    lines.join("\n")
}

/// The programs of `suites/execution` and random ones, each with a name.
fn programs(platform: Platform) -> Vec<(String, String)> {
    let mut programs = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../suites/execution")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            programs.push((path.display().to_string(), std::fs::read_to_string(path).unwrap()));
        }
    }
    programs.retain(|(_, ir)| platform.is_x86() || !ir.contains("x86_fp80"));
    programs.extend(seeds(1).map(|seed| (format!("seed {seed}"), flint_testgen::random::program(seed))));
    programs
}

fn check(platform: Platform) {
    let (Some(assembler), Some(objdump)) = (llvm_tool("llvm-mc"), llvm_tool("llvm-objdump")) else {
        return;
    };
    let mut differences = Vec::new();
    for (name, ir) in programs(platform) {
        for (optimise, relocation) in [(false, Relocation::Static), (true, Relocation::Pic)] {
            let mut target = platform.target(optimise);
            // An assembler may choose how it pads the space between functions.
            (target.relocation, target.function_sections) = (relocation, true);
            let text = compile(&ir, &target).bytes;
            let theirs =
                disassembly(&objdump, &through(&assembler, &["-filetype=obj", "-triple", platform.triple], &text));
            target.file_type = FileType::Object;
            let ours = disassembly(&objdump, &compile(&ir, &target).bytes);
            let [ours, theirs] = [ours, theirs].map(|sections| without_choices(&sections));
            if let Some((ours, theirs)) = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs) {
                differences.push(format!("{name}, {relocation:?}:\n  ours:    {ours}\n  llvm-mc: {theirs}"));
            }
        }
    }
    assert!(differences.is_empty(), "on {}:\n{}", platform.triple, differences.join("\n"));
}

#[test]
fn x86_64_is_encoded_as_by_llvm() {
    check(X86_64);
}

#[test]
fn i386_is_encoded_as_by_llvm() {
    check(I386);
}

#[test]
fn armv7_is_encoded_as_by_llvm() {
    check(ARMV7);
}

#[test]
fn armv6_is_encoded_as_by_llvm() {
    check(ARMV6);
}

#[test]
fn aarch64_is_encoded_as_by_llvm() {
    check(AARCH64);
}
