//! How fast our `-O2` code runs beside LLVM's, from the same IR of `clang -O2`.
//!
//! `LLVM_BIN=/usr/lib/llvm-22/bin cargo bench -p flint-codegen --bench code_speed`, on x86-64 Linux.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use flint_codegen::{Relocation, Target};

const KERNELS: [&str; 5] = ["sort", "matrix", "sieve", "machine", "blur"];

fn output(command: &mut Command) -> Vec<u8> {
    let done = command.output().unwrap();
    assert!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

/// The best of five times, and what the program printed.
fn run(program: &Path, kernel: &str) -> (f64, Vec<u8>) {
    let once = |_| {
        let start = Instant::now();
        let printed = output(Command::new(program).arg(kernel));
        (start.elapsed().as_secs_f64(), printed)
    };
    (0..5).map(once).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn main() {
    let Some(llvm) = std::env::var_os("LLVM_BIN").map(PathBuf::from) else {
        return println!("skipped: set LLVM_BIN to the folder of LLVM's clang and llc");
    };
    let folder = tempfile::tempdir().unwrap();
    let (source, ir) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels.c"), folder.path().join("kernels.ll"));
    output(Command::new(llvm.join("clang")).args(["-O2", "-S", "-emit-llvm", "-o"]).args([&ir, &source]));

    let mut module =
        flint_reader::read(&std::fs::read(&ir).unwrap(), "kernels.ll", &Default::default()).unwrap().module;
    let mut target = Target::from_triple(module.triple.as_str()).unwrap();
    target.relocation = Relocation::Pic;
    let ours = flint_codegen::compile_file(&mut module, &target).unwrap().bytes;
    let theirs = output(Command::new(llvm.join("llc")).args(["-O2", "-relocation-model=pic", "-o", "-"]).arg(&ir));
    let programs = [("ours", ours), ("theirs", theirs)].map(|(name, text)| {
        let (assembly, program) = (folder.path().join(format!("{name}.s")), folder.path().join(name));
        std::fs::write(&assembly, text).unwrap();
        output(Command::new(llvm.join("clang")).arg("-o").args([&program, &assembly]));
        program
    });

    let mut product = 1.0;
    for kernel in KERNELS {
        let [ours, theirs] = programs.each_ref().map(|program| run(program, kernel));
        assert_eq!(ours.1, theirs.1, "{kernel} gives another result");
        println!("{kernel:8} {:.2} of LLVM's speed", theirs.0 / ours.0);
        product *= theirs.0 / ours.0;
    }
    println!("geometric mean {:.2}", product.powf(1.0 / KERNELS.len() as f64));
}
