//! Tells what a stage is about to touch, on a system that cannot observe it.
//!
//! The built-in tools open only what their arguments name, so every way to read an argument as a path is declared. A
//! declaration too many costs a rerun, and one too few a verdict.

use std::ffi::OsStr;

use super::stage::{Program, Stage};
use crate::model::tool::{CompilerTool, Tool};
use crate::sys;
use crate::sys::observe::{self, Use};

/// Declares the inputs and outputs of a stage that runs on buffers.
pub fn stage(stage: &Stage) {
    if !observe::needs_declarations() {
        return;
    }
    let declare = |word: &OsStr, usage| observe::declare(&stage.directory.join(word), usage);
    let operands = stage.arguments().iter().filter(|word| !sys::bytes(word).starts_with(b"-"));
    match stage.program {
        // An interpreted program may open anything, and a command may be missing for many reasons.
        Program::Builtin(Tool::Compiler(CompilerTool::Lli)) | Program::External(_) | Program::Broken(..) => {
            observe::declare_unknown();
        }
        Program::Builtin(tool @ (Tool::Rm | Tool::Mkdir | Tool::State(_))) => {
            let usage = match tool {
                Tool::Rm => Use::Remove,
                Tool::Mkdir => Use::Make,
                _ => Use::Probe,
            };
            for word in operands {
                declare(word, usage);
            }
        }
        // It declares its parts itself.
        Program::Builtin(Tool::SplitFile) => {
            for word in operands {
                declare(word, Use::Probe);
            }
        }
        Program::Builtin(tool) if tool.opens_arguments() => declare_arguments(stage, tool),
        Program::Builtin(_) => {}
    }
}

fn declare_arguments(stage: &Stage, tool: Tool) {
    let mut is_output = false;
    for word in stage.arguments().iter().map(|word| sys::bytes(word)) {
        let is_compiler = matches!(tool, Tool::Compiler(_));
        let value = word.iter().position(|&byte| byte == b'=').map(|at| &word[at + 1..]);
        let mut readings = vec![word];
        readings.extend(value);
        if word.starts_with(b"-") && !word.starts_with(b"--") && !is_compiler {
            readings.extend((2..word.len()).map(|start| &word[start..]));
        }
        if is_compiler && word.starts_with(b"-o=") {
            (readings, is_output) = (Vec::from_iter(value), true);
        }
        for reading in readings.into_iter().filter(|reading| !matches!(*reading, b"" | b"-")) {
            let path = stage.directory.join(sys::string(reading.to_vec()));
            // A response file names more files, and a folder may be searched.
            if reading.starts_with(b"@") && is_compiler || path.is_dir() {
                observe::declare_unknown();
            }
            observe::declare(&path, if is_output { Use::Create } else { Use::Read });
        }
        is_output = is_compiler && word == b"-o";
    }
}
