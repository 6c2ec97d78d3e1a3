//! How compile time grows with the size of one function, and how it compares with LLVM's `llc`.
//!
//! `cargo bench -p flint-codegen --bench compile_time [-- FILE.ll...]`. Set `LLVM_BIN` to LLVM's `bin` folder for the
//! comparison. Times include reading the text.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use flint_codegen::Target;

const SIZES: [usize; 2] = [2_000, 20_000];

/// Writes the body of `i64 @f(i64 %v0, ptr %p)`, which must define `%v{size}`.
type Shape = fn(&mut String, usize) -> std::fmt::Result;

const SHAPES: [(&str, Shape); 6] = [
    ("one long block", |ir, size| {
        (0..size)
            .try_for_each(|i| writeln!(ir, "%l{i} = load volatile i64, ptr %p\n%v{} = xor i64 %v{i}, %l{i}", i + 1))
    }),
    ("all live at once", |ir, size| {
        (0..size).try_for_each(|i| writeln!(ir, "%l{i} = load volatile i64, ptr %p"))?;
        (0..size).try_for_each(|i| writeln!(ir, "%v{} = xor i64 %v{i}, %l{i}", i + 1))
    }),
    ("diamonds", |ir, size| {
        (0..size).try_for_each(|i| {
            writeln!(ir, "%c{i} = icmp ult i64 %v{i}, {i}\nbr i1 %c{i}, label %t{i}, label %e{i}")?;
            writeln!(ir, "t{i}:\n%l{i} = load i64, ptr %p\nbr label %j{i}\ne{i}:\nbr label %j{i}")?;
            writeln!(ir, "j{i}:\n%v{} = phi i64 [%l{i}, %t{i}], [%v{i}, %e{i}]", i + 1)
        })
    }),
    ("live across all blocks", |ir, size| {
        (0..size).try_for_each(|i| writeln!(ir, "%l{i} = load volatile i64, ptr %p"))?;
        (0..size).try_for_each(|i| {
            writeln!(ir, "%v{} = xor i64 %v{i}, %l{i}\n%c{i} = icmp eq i64 %v{i}, 0", i + 1)?;
            writeln!(ir, "br i1 %c{i}, label %t{i}, label %e{i}\nt{i}:\nret i64 {i}\ne{i}:")
        })
    }),
    ("one wide phi", |ir, size| {
        writeln!(ir, "switch i64 %v0, label %t0 [")?;
        (0..size).try_for_each(|i| writeln!(ir, "i64 {}, label %t{i}", i * i))?;
        writeln!(ir, "]")?;
        (0..size).try_for_each(|i| writeln!(ir, "t{i}:\n%l{i} = add i64 %v0, {i}\nbr label %join"))?;
        let incoming: Vec<_> = (0..size).map(|i| format!("[%l{i}, %t{i}]")).collect();
        writeln!(ir, "join:\n%v{size} = phi i64 {}", incoming.join(", "))
    }),
    ("many phis in a loop", |ir, size| {
        writeln!(ir, "br label %loop\nloop:")?;
        (0..size).try_for_each(|i| writeln!(ir, "%l{i} = phi i64 [{i}, %entry], [%v{}, %loop]", i + 1))?;
        (0..size).try_for_each(|i| writeln!(ir, "%v{} = xor i64 %v{i}, %l{i}", i + 1))?;
        writeln!(ir, "%c = icmp eq i64 %v{size}, 0\nbr i1 %c, label %loop, label %done\ndone:")
    }),
];

fn best_of_three(mut action: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        action();
        start.elapsed().as_secs_f64()
    };
    (0..3).map(time).fold(f64::INFINITY, f64::min)
}

fn ours(ir: &[u8], triple: &str, optimise: bool) -> f64 {
    let mut target = Target::from_triple(triple).unwrap();
    target.optimise = optimise;
    best_of_three(|| {
        let mut module = flint_reader::read(ir, "bench.ll", &Default::default()).unwrap().module;
        flint_codegen::compile(&mut module, &target).unwrap();
    })
}

fn main() {
    let files: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (level, optimise) in [("-O0", false), ("-O2", true)] {
        for file in &files {
            let time = ours(&std::fs::read(file).unwrap(), "x86_64-linux-gnu", optimise);
            let theirs = std::env::var_os("LLVM_BIN").map(|folder| {
                let mut llc = Command::new(Path::new(&folder).join("llc"));
                llc.args([level, file, "-o", "/dev/null"]);
                best_of_three(|| assert!(llc.status().unwrap().success()))
            });
            let ratio = theirs.map_or(String::new(), |theirs| format!(", {:.1}x LLVM's speed", theirs / time));
            println!("{level} {file}: {:.1} ms on one thread{ratio}", 1e3 * time);
        }
        for (name, shape) in SHAPES.into_iter().filter(|_| files.is_empty()) {
            for triple in ["x86_64", "armv7"] {
                let [small, large] = SIZES.map(|size| {
                    let mut body = String::new();
                    shape(&mut body, size).unwrap();
                    ours(
                        format!("define i64 @f(i64 %v0, ptr %p) {{\nentry:\n{body}ret i64 %v{size}\n}}").as_bytes(),
                        triple,
                        optimise,
                    )
                });
                println!(
                    "{level} {triple:6} {name:22} {:6.1} ms, and {:4.1} times that at ten times the size",
                    1e3 * small,
                    large / small
                );
            }
        }
    }
}
