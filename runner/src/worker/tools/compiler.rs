//! The compiler's tools as built-in commands.

use super::Context;
use crate::model::tool::{COMPILER_STACK, CompilerTool, Tool};
use crate::sys::Status;

const _: () = assert!(COMPILER_STACK >= flint_compiler::STACK_SIZE);

pub fn run(tool: CompilerTool, context: Context<'_>) -> Status {
    let mut sink = std::io::sink();
    if tool == CompilerTool::LlvmReduce && context.is_alone {
        crate::sys::catch_interrupts();
    }
    let invocation = flint_compiler::Invocation {
        args: context.arguments,
        directory: context.directory,
        stdin: context.stdin,
        stdout: context.stdout,
        stderr: context.stderr,
        notes: context.drop_notes.then_some(&mut sink),
        threads: if context.is_alone { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 },
    };
    let tool = flint_compiler::Tool::from_name(Tool::Compiler(tool).name()).expect("the compiler has each of these");
    match tool.run_in_environment(invocation, &|| crate::sys::interrupt().is_some(), context.variable) {
        flint_compiler::Exit::Code(1) if let Some(code) = crate::sys::interrupt() => Status::Code(code),
        flint_compiler::Exit::Code(code) => Status::Code(code),
        flint_compiler::Exit::Abort => Status::ABORTED,
    }
}

#[test]
fn every_tool_of_the_compiler_is_built_in() {
    for tool in flint_compiler::Tool::ALL {
        assert!(matches!(Tool::from_name(tool.name()), Some(Tool::Compiler(_))), "{}", tool.name());
    }
}
