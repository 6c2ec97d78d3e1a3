//! The optimiser gives the same module for any number of threads.

use std::fmt::Write;

use flint_optimizer::{Instruments, Pipeline, Settings};

/// Functions whose optimisation makes new constants, types, declarations, tables and metadata, and which call each other.
fn source() -> String {
    let mut text = String::from("target triple = \"x86_64-unknown-linux-gnu\"\n");
    for n in 0..400 {
        let (width, callee, [a, b, c, d]) = (9 + n % 40, n / 2, [n * 1009 + 3, n * n + 7, 70_000 - n, n ^ 0x5555]);
        let call = if n == 0 { "add i64 %entry, 0".into() } else { format!("call i64 @f{callee}(ptr %p, i64 %entry)") };
        writeln!(
            text,
            "define i64 @f{n}(ptr %p, i64 %n) noinline {{
               switch i64 %n, label %join [ i64 0, label %a  i64 1, label %b  i64 2, label %c ]
             a: br label %join
             b: br label %join
             c: br label %join
             join:
               %entry = phi i64 [ {a}, %a ], [ {b}, %b ], [ {c}, %c ], [ {d}, %0 ]
               %inner = {call}
               br label %loop
             loop:
               %i = phi i64 [ 0, %join ], [ %next, %loop ]
               %at = getelementptr inbounds i32, ptr %p, i64 %i
               %old = load i32, ptr %at
               %new = add i32 %old, {n}
               store i32 %new, ptr %at
               %next = add nuw nsw i64 %i, 1
               %more = icmp slt i64 %next, %n
               br i1 %more, label %loop, label %done, !prof !0
             done:
               %narrow = trunc i64 %inner to i{width}
               %less = icmp slt i{width} %narrow, 77
               %least = select i1 %less, i{width} %narrow, i{width} 77
               %wide = sext i{width} %least to i64
               %scaled = mul i64 %wide, {a}
               %result = mul i64 %scaled, {b}
               ret i64 %result
             }}"
        )
        .unwrap();
    }
    text + "!0 = !{!\"branch_weights\", i32 9, i32 1}\n"
}

fn optimized(source: &str, threads: usize, instruments: Instruments) -> String {
    let options = flint_reader::Options { infer_layout: true, ..Default::default() };
    let mut module =
        flint_reader::read(source.as_bytes(), "threads", &options).unwrap_or_else(|error| panic!("{error:?}")).module;
    let mut pipeline = Pipeline::default();
    pipeline.append("default<O2>", Settings::default()).unwrap();
    pipeline.allow_threads(threads);
    pipeline.run(&mut module, instruments, &|_| Ok(()), &mut std::io::sink()).unwrap();
    let report = flint_verifier::verify(&module);
    assert!(!report.broken, "{}", report.text);
    String::from_utf8(flint_ir::print::module(&module)).unwrap()
}

#[test]
fn the_number_of_threads_does_not_show() {
    let source = source();
    let alone = optimized(&source, 1, Instruments::default());
    for made in ["@switch.table.f399 =", "@llvm.smin.i", "<4 x i32>", "distinct !{"] {
        assert!(alone.contains(made), "the passes made no {made}");
    }
    for threads in [2, 7] {
        assert!(optimized(&source, threads, Instruments::default()) == alone, "{threads} threads differ from one");
    }
    // A bisection runs in place, and must find the same code.
    let mut watched = Instruments::default();
    watched.bisect_limit = Some(-1);
    assert!(optimized(&source, 2, watched) == alone, "a bisection differs");
}
