//! Times FileCheck on generated check files, and on the same ten times longer, to expose anything quadratic.

use std::fmt::Write;
use std::time::{Duration, Instant};

/// Adds the nth unit of a workload to a check file and to its input.
type Unit = fn(usize, &mut String, &mut String) -> std::fmt::Result;

const WORKLOADS: [(&str, Unit); 5] = [
    ("labels and captures", |n, checks, input| {
        writeln!(
            checks,
            "CHECK-LABEL: @f{n}(\nCHECK-NEXT: [[A:%.*]] = add i32 [[X:%.*]], {n}\nCHECK-NEXT: ret i32 [[A]]"
        )?;
        writeln!(input, "define i32 @f{n}(i32 %x) {{\n  %a = add i32 %x, {n}\n  ret i32 %a\n}}")
    }),
    ("alternatives and NOT", |n, checks, input| {
        writeln!(checks, "CHECK-NOT: {{{{call|jmp}}}}\nCHECK: mov {{{{(r|e)[a-d]x}}}}, {n}")?;
        writeln!(input, "  nop\n  mov eax, {n}")
    }),
    ("numeric expressions", |n, checks, input| {
        writeln!(checks, "CHECK: base [[#%x,B:]]\nCHECK-NEXT: next [[#B + 8]]")?;
        writeln!(input, "base {n:x}\nnext {:x}", n + 8)
    }),
    ("back-references", |n, checks, input| {
        writeln!(checks, "CHECK: xor [[R:r[0-9]+]], [[R]]")?;
        writeln!(input, "xor r{n}, q\nxor r{n}, r{n}")
    }),
    ("DAG groups", |n, checks, input| {
        writeln!(checks, "CHECK-LABEL: f{n}:\nCHECK-DAG: store b\nCHECK-DAG: store a\nCHECK-DAG: store a")?;
        writeln!(input, "f{n}:\nstore a\nstore a\nstore b")
    }),
];

fn time(unit: Unit, count: usize) -> Duration {
    let (mut checks, mut input) = (String::new(), String::new());
    (0..count).try_for_each(|n| unit(n, &mut checks, &mut input)).unwrap();
    let once = |_| {
        let start = Instant::now();
        flint_filecheck::check(&checks, &input).unwrap();
        start.elapsed()
    };
    (0..5).map(once).min().unwrap()
}

fn main() {
    println!("{:<24}{:>10}{:>14}{:>14}{:>8}", "workload", "1 unit", "5,000", "50,000", "growth");
    for (name, unit) in WORKLOADS {
        let [one, short, long] = [1, 5_000, 50_000].map(|count| time(unit, count));
        println!("{name:<24}{one:>10.1?}{short:>14.2?}{long:>14.2?}{:>7.1}x", long.div_duration_f64(short));
    }
}
