//! How compile time compares with that of LLVM's `llc`.
//!
//! `cargo bench -p flint-codegen --bench compile_time [-- FILE.ll...]`. Without files it compiles a generated program.
//! Set `LLVM_BIN` to LLVM's `bin` folder for the comparison. Times include reading the text.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use flint_codegen::Target;

const TRIPLE: &str = "x86_64-linux-gnu";

fn best_of_three(mut action: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        action();
        start.elapsed().as_secs_f64()
    };
    (0..3).map(time).fold(f64::INFINITY, f64::min)
}

fn ours(ir: &[u8], optimise: bool) -> f64 {
    let mut target = Target::from_triple(TRIPLE).unwrap();
    target.optimise = optimise;
    best_of_three(|| {
        let mut module = flint_reader::read(ir, "bench.ll", &Default::default()).unwrap().module;
        flint_codegen::compile_file(&mut module, &target).unwrap();
    })
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut files: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).map(PathBuf::from).collect();
    if files.is_empty() {
        files.push(folder.path().join("random.ll"));
        std::fs::write(&files[0], flint_testgen::random::program(1)).unwrap();
    }
    for (level, optimise) in [("-O0", false), ("-O2", true)] {
        for file in &files {
            let time = ours(&std::fs::read(file).unwrap(), optimise);
            let theirs = std::env::var_os("LLVM_BIN").map(|folder| {
                let mut llc = Command::new(Path::new(&folder).join("llc"));
                llc.args([level, "-mtriple", TRIPLE, "-o", "/dev/null"]).arg(file);
                best_of_three(|| assert!(llc.status().unwrap().success()))
            });
            let ratio = theirs.map_or(String::new(), |theirs| format!(", {:.1}x LLVM's speed", theirs / time));
            println!("{level} {}: {:.1} ms on one thread{ratio}", file.file_name().unwrap().display(), 1e3 * time);
        }
    }
}
