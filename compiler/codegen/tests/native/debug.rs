//! Debug information is well formed, leaves the code alone, and tells gdb the truth.

use std::process::Command;

use flint_codegen::FileType;
use flint_compiler::Tool;
use flint_testgen::switches::{llvm_tool, skip, through};

use crate::objects::disassembly;
use crate::platform::{ALL, X86_64, compile, output};

const PROGRAM: &str = include_str!("debug.ll");

#[test]
fn it_is_well_formed() {
    let (Some(assembler), Some(dwarfdump)) = (llvm_tool("llvm-mc"), llvm_tool("llvm-dwarfdump")) else {
        return;
    };
    for platform in ALL {
        for optimise in [false, true] {
            let mut target = platform.target(optimise);
            let text = compile(PROGRAM, &target).bytes;
            let assembled = through(&assembler, &["-filetype=obj", "-triple", platform.triple], &text);
            target.file_type = FileType::Object;
            for object in [assembled, compile(PROGRAM, &target).bytes] {
                through(&dwarfdump, &["--verify", "-"], &object);
                let entries = String::from_utf8(through(&dwarfdump, &["-"], &object)).unwrap();
                for tag in ["inlined_subroutine", "lexical_block", "structure_type", "formal_parameter"] {
                    assert!(entries.contains(&format!("DW_TAG_{tag}")), "no {tag} on {}:\n{entries}", platform.triple);
                }
            }
        }
    }
}

#[test]
fn it_does_not_change_the_code() {
    let Some(objdump) = llvm_tool("llvm-objdump") else {
        return;
    };
    let stripped = flint_testgen::tool::run(Tool::Opt, &["-strip-debug", "-S"], PROGRAM);
    assert!(!stripped.contains("!dbg"));
    for platform in ALL {
        for optimise in [false, true] {
            let mut target = platform.target(optimise);
            target.file_type = FileType::Object;
            let [with, without] = [PROGRAM, &stripped].map(|ir| disassembly(&objdump, &compile(ir, &target).bytes));
            assert_eq!(with, without, "on {}", platform.triple);
        }
    }
}

/// Runs the program under gdb, from each kind of output, and looks for `expected` in order in what it prints.
fn gdb_shows(optimise: bool, commands: &[&str], expected: &[&str]) {
    if Command::new("gdb").arg("--version").output().is_err() {
        return skip("gdb");
    } else if !X86_64.is_available() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut gdb = vec!["gdb", "-nx", "-batch", "program"];
    gdb.extend(commands.iter().flat_map(|command| ["-ex", command]));
    for file_type in [FileType::Assembly, FileType::Object] {
        let mut target = X86_64.target(optimise);
        target.file_type = file_type;
        X86_64.build(folder.path(), PROGRAM, &target, &[]);
        let printed = output(folder.path(), &gdb);
        let mut rest = printed.as_str();
        for text in expected {
            rest = rest.split_once(text).unwrap_or_else(|| panic!("no `{text}` from {file_type:?} in:\n{printed}")).1;
        }
    }
}

#[test]
fn gdb_finds_lines_and_stack_slots() {
    gdb_shows(
        false,
        &["break area", "break area.c:7", "run", "continue", "print box", "print product", "print scale", "backtrace"],
        &[
            "area (width=6, height=7) at area.c:5",
            "area (width=6, height=7) at area.c:7",
            "$1 = {width = 6, height = 7}",
            "$2 = 42",
            "$3 = 3",
            "main () at area.c:14",
        ],
    );
}

#[test]
fn gdb_finds_inlined_calls_and_registers() {
    for optimise in [false, true] {
        gdb_shows(
            optimise,
            &["break note", "run", "backtrace", "frame 2", "print next", "print limit"],
            &["twice (n=5) at area.c:3", "kept (", "at area.c:11", "main () at area.c:15", "$1 = 5", "$2 = 40"],
        );
    }
}
