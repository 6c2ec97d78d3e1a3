//! Printing then parsing, and writing then reading, give the same module.

use flint_compiler::Tool;
use flint_testgen::switches::{llvm_tool, through};

use crate::{rounds, run, samples};

fn modules() -> impl Iterator<Item = Vec<u8>> {
    samples().into_iter().chain((0..rounds(20)).map(|seed| flint_testgen::random::program(seed).into_bytes()))
}

fn text(module: &[u8]) -> String {
    String::from_utf8(run(Tool::LlvmDis, &[], module).unwrap()).unwrap()
}

#[test]
fn printed_text_reads_back_the_same() {
    // Without this flag, text loses a stated order of predecessors.
    let text = |module: &[u8]| String::from_utf8(run(Tool::LlvmDis, &["-preserve-ll-uselistorder"], module).unwrap());
    for printed in modules().map(|module| text(&module).unwrap()) {
        assert_eq!(text(printed.as_bytes()).unwrap(), printed);
    }
}

#[test]
fn written_bitcode_reads_back_the_same() {
    for module in modules() {
        // Reading bitcode brings a target's data layout up to date, so the first trip may add to it.
        let once = run(Tool::LlvmAs, &[], &module).unwrap();
        let without_layout = |text: String| {
            text.lines().filter(|line| !line.starts_with("target datalayout")).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(without_layout(text(&once)), without_layout(text(&module)));
        assert_eq!(text(&run(Tool::LlvmAs, &[], &once).unwrap()), text(&once));
    }
}

#[test]
fn use_lists_keep_their_order_through_text_and_bitcode() {
    for module in modules() {
        assert_eq!(run(Tool::VerifyUseListOrder, &[], &module), Ok(Vec::new()));
    }
}

#[test]
fn llvm_and_we_read_each_others_bitcode() {
    let (Some(assembler), Some(disassembler)) = (llvm_tool("llvm-as"), llvm_tool("llvm-dis")) else { return };
    let through = |program, input: &[u8]| through(program, &["-o", "-"], input);
    for current in modules().map(|module| text(&module).into_bytes()) {
        let theirs = through(&assembler, &current);
        let expected = String::from_utf8(through(&disassembler, &theirs)).unwrap();
        assert_eq!(text(&theirs), expected);
        assert_eq!(
            String::from_utf8(through(&disassembler, &run(Tool::LlvmAs, &[], &current).unwrap())).unwrap(),
            expected
        );
    }
}
