//! How the time and the memory of `opt` and `llc` grow when one function is ten times as large.
//!
//! `cargo bench -p flint-testgen --bench growth [-- [SIZE] [SHAPE...]]`. Each run is a process of its own, and includes
//! reading the text and printing the result. Time is CPU time, and memory the peak resident size, which needs Linux.

use std::process::Command;

use flint_compiler::Tool;
use flint_testgen::large::Shape;

const DEFAULT_SIZE: u32 = 2_000;
/// A ratio of times above this may be noise, so the pair is run again and the quickest run of each size counts.
const SUSPECT: f64 = 12.0;
const MAX_RUNS: usize = 3;
const X86: &str = "-mtriple=x86_64-linux-gnu";
const ARM: &str = "-mtriple=armv7-linux-gnueabihf";
const I386: &str = "-mtriple=i686-linux-gnu";
const AARCH64: &str = "-mtriple=aarch64-linux-gnu";
const JOBS: [(&str, Tool, &[&str]); 9] = [
    ("opt -O2", Tool::Opt, &["-O2", "-S", X86]),
    ("x86-64 -O0", Tool::Llc, &["-O0", X86]),
    ("x86-64 -O2", Tool::Llc, &["-O2", X86]),
    ("ARM -O0", Tool::Llc, &["-O0", ARM]),
    ("ARM -O2", Tool::Llc, &["-O2", ARM]),
    ("i386 -O0", Tool::Llc, &["-O0", I386]),
    ("i386 -O2", Tool::Llc, &["-O2", I386]),
    ("AArch64 -O0", Tool::Llc, &["-O0", AARCH64]),
    ("AArch64 -O2", Tool::Llc, &["-O2", AARCH64]),
];

/// Seconds and kilobytes, or the ratios of two such pairs.
type Cost = [f64; 2];

/// Does one job in this process, and prints its cost.
fn measure(job: usize, shape: Shape, size: u32) {
    let ((_, tool, args), module) = (JOBS[job], shape.module(size));
    let start = cpu_time::ProcessTime::now();
    flint_testgen::tool::run(tool, args, &module);
    let seconds = start.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    println!("{seconds} {}", peak.unwrap_or("NaN"));
}

fn cost(job: usize, shape: Shape, size: u32) -> Cost {
    let args = ["--measure", &job.to_string(), shape.name, &size.to_string()];
    let output = Command::new(std::env::current_exe().unwrap()).args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    <[&str; 2]>::from(text.trim().split_once(' ').unwrap()).map(|number| number.parse().unwrap())
}

fn growth(job: usize, shape: Shape, size: u32) -> Cost {
    let (mut small, mut large) = ([f64::INFINITY; 2], [f64::INFINITY; 2]);
    for _ in 0..MAX_RUNS {
        for (best, size) in [(&mut small, size), (&mut large, 10 * size)] {
            *best = std::cmp::min_by(*best, cost(job, shape, size), |a, b| a[0].total_cmp(&b[0]));
        }
        if large[0] <= SUSPECT * small[0] {
            break;
        }
    }
    [large[0] / small[0], large[1] / small[1]]
}

fn print_row(name: &str, ratios: impl Iterator<Item = Cost>) {
    println!("{name:28}{}", ratios.map(|[time, memory]| format!("{time:9.1} /{memory:5.1}")).collect::<String>());
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let named = |name: &String| {
        Shape::all().find(|shape| shape.name == name).unwrap_or_else(|| panic!("no shape is named {name}"))
    };
    if let [flag, job, shape, size] = &args[..]
        && flag == "--measure"
    {
        return measure(job.parse().unwrap(), named(shape), size.parse().unwrap());
    }
    let given = args.first().and_then(|size| size.parse().ok());
    let (size, names) = (given.unwrap_or(DEFAULT_SIZE), &args[usize::from(given.is_some())..]);
    let shapes: Vec<Shape> = if names.is_empty() { Shape::all().collect() } else { names.iter().map(named).collect() };

    println!("Times the time / times the memory, from {size} units to {}", 10 * size);
    println!("{:28}{}", "", JOBS.map(|job| format!("{:>16}", job.0)).concat());
    let mut rows = Vec::new();
    for shape in shapes {
        let row: [Cost; JOBS.len()] = std::array::from_fn(|job| growth(job, shape, size));
        print_row(shape.name, row.into_iter());
        rows.push(row);
    }
    for (name, rank) in [("median", rows.len() / 2), ("worst", rows.len() - 1)] {
        let ranked = |job: usize, part: usize| {
            let mut column: Vec<f64> = rows.iter().map(|row| row[job][part]).collect();
            *column.select_nth_unstable_by(rank, f64::total_cmp).1
        };
        print_row(name, (0..JOBS.len()).map(|job| [ranked(job, 0), ranked(job, 1)]));
    }
}
