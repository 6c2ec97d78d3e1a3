//! Types and constants that nest nearly as deeply as the reader allows pass through every tool.

use flint_compiler::{STACK_SIZE, Tool};
use flint_testgen::tool::run;

const DEPTH: usize = 1990;

fn nested(open: &str, core: &str, close: &str) -> String {
    [&open.repeat(DEPTH), core, &close.repeat(DEPTH)].concat()
}

/// `lli` must exit with 0, before and after `opt`.
fn passes_every_tool(module: String) {
    let work = move || {
        for module in [run(Tool::Opt, &["-O2", "-S"], &module), module] {
            run(Tool::Lli, &["-"], &module);
            for triple in ["x86_64-linux-gnu", "i686-linux-gnu", "armv7-linux-gnueabihf", "aarch64-linux-gnu"] {
                assert!(run(Tool::Llc, &["-mtriple", triple], &module).contains("main:"));
            }
        }
    };
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work).unwrap().join().unwrap();
}

fn copying(ty: &str) -> String {
    format!(
        "@deep = global {ty} zeroinitializer\ndefine i32 @main() {{\n%slot = alloca {ty}\n%value = load {ty}, ptr @deep\n\
         store {ty} %value, ptr %slot\n%zero = load i32, ptr %slot\nret i32 %zero\n}}"
    )
}

#[test]
fn arrays() {
    passes_every_tool(copying(&nested("[1 x ", "i32", "]")));
}

#[test]
fn a_chain_of_named_structs() {
    let chain: String = (0..DEPTH).map(|level| format!("%t{level} = type {{%t{}}}\n", level + 1)).collect();
    passes_every_tool(format!("{chain}%t{DEPTH} = type {{i32}}\n{}", copying("%t0")));
}

#[test]
fn a_constant_expression() {
    let address = nested("getelementptr (i8, ptr ", "@bytes", ", i32 1)");
    passes_every_tool(format!(
        "@bytes = global [2000 x i8] zeroinitializer\n@address = global ptr {address}\n\
         define i8 @main() {{\n%zero = load i8, ptr {address}\nret i8 %zero\n}}"
    ));
}
