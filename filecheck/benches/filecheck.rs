//! Runs FileCheck on generated check files, and on the same ten times longer, to expose anything quadratic.
//!
//! An argument keeps only the workloads whose name has it.

use std::process::Command;
use std::time::Duration;

use cpu_time::ThreadTime;
use flint_filecheck::{DumpInput, Options, Verbosity, check_with};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const SIZES: [usize; 2] = [5_000, 50_000];
const ROUNDS: usize = 9;

/// Lines of a check file and of its input, repeated with a number in the place of `$N`.
#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    checks: &'static str,
    input: &'static str,
    /// Whether the input has its numbers in the opposite order.
    reversed: bool,
    passes: bool,
    flags: fn(&mut Options),
}

const fn passing(name: &'static str, checks: &'static str, input: &'static str) -> Workload {
    Workload { name, checks, input, reversed: false, passes: true, flags: |_| {} }
}

const fn unordered(name: &'static str, checks: &'static str, input: &'static str) -> Workload {
    Workload { reversed: true, ..passing(name, checks, input) }
}

const fn failing(name: &'static str, checks: &'static str, input: &'static str) -> Workload {
    Workload { passes: false, ..passing(name, checks, input) }
}

const WORKLOADS: &[Workload] = &[
    passing("CHECK", "CHECK: mov eax, $N\n", "  nop\n  mov eax, $N\n"),
    passing("NEXT and EMPTY", "CHECK: f$N:\nCHECK-NEXT: ret\nCHECK-EMPTY:\n", "f$N:\n  ret\n\n"),
    passing("SAME on one line", "CHECK: a$N,\nCHECK-SAME: b{{[0-9]+}},\n", "a$N, b$N, "),
    passing("COUNT", "CHECK-COUNT-3: push r$N\n", "push r$N\npush r$N\npush r$N\n"),
    passing(
        "LABEL and variables",
        "CHECK-LABEL: @f$N(\nCHECK-NEXT: [[A$N:%.*]] = add i32 [[X:%.*]], $N\nCHECK-NEXT: ret i32 [[A$N]]\n",
        "define i32 @f$N(i32 %x) {\n  %a = add i32 %x, $N\n  ret i32 %a\n}\n",
    ),
    passing("numeric variables", "CHECK: base [[#%x,B:]]\nCHECK-NEXT: next [[#B + 8]]\n", "base $N0\nnext $N8\n"),
    passing("back-references", "CHECK: xor [[R:r[0-9]+]], [[R]]\n", "xor r$N, q\nxor r$N, r$N\n"),
    passing("NOT between checks", "CHECK-NOT: {{call|jmp}}\nCHECK: mov {{(r|e)[a-d]x}}, $N\n", "nop\nmov eax, $N\n"),
    passing("NOT, one group", "CHECK-NOT: call {{.*}}@f$N(\n", "call void @g$N()\n"),
    Workload {
        flags: |options| options.implicit_check_not = vec!["call".into(), "{{j[a-z]+}}".into()],
        ..passing("--implicit-check-not", "CHECK: mov eax, $N\n", "  nop\n  mov eax, $N\n")
    },
    passing("DAG, small groups", "CHECK-LABEL: f$N:\nCHECK-DAG: b\nCHECK-DAG: a\nCHECK-DAG: a\n", "f$N:\na\na\nb\n"),
    unordered("DAG, one group", "CHECK-DAG: @g$N = global i32\n", "@g$N = global i32 0\n"),
    unordered(
        "DAG, with variables",
        "CHECK-DAG: [[V$N:%.*]] = load i32, ptr @g$N,\nCHECK-DAG: store i32 [[V$N]],\n",
        "%v$N = load i32, ptr @g$N, align 4\nstore i32 %v$N, ptr %p\n",
    ),
    unordered("DAG, equal patterns", "CHECK-DAG: ldr [[R$N:r[0-9]+]]\nCHECK-DAG: nop\n", "ldr r$N\nnop\n"),
    failing("a miss in each region", "CHECK-LABEL: f$N:\nCHECK: sub r$N\n", "f$N:\n  add r$N\n"),
    failing("NOT, all found", "CHECK-NOT: @f$N(\n", "call void @f$N()\n"),
    Workload {
        flags: |options| (options.verbosity, options.dump_input) = (Verbosity::Matches, DumpInput::Always),
        ..failing("-v and the whole dump", "CHECK-LABEL: f$N:\nCHECK: [[R:r.*]]\nCHECK-NOT: ret\n", "f$N:\nr$N\nret\n")
    },
];

/// Checks once, and prints the CPU time in nanoseconds and the peak of the heap in bytes, without the two texts.
fn run_once(workload: &Workload, size: usize) {
    let unit = |text: &str, number: usize| text.replace("$N", &(100_000 + number).to_string());
    let checks: String = (0..size).map(|number| unit(workload.checks, number)).collect();
    let numbers = (0..size).map(|number| if workload.reversed { size - 1 - number } else { number });
    let input: String = numbers.map(|number| unit(workload.input, number)).collect();
    let mut options = Options::default();
    (workload.flags)(&mut options);
    HEAP.reset_peak_usage();
    let start = ThreadTime::now();
    assert_eq!(check_with(&checks, &input, &options).is_ok(), workload.passes, "{}", workload.name);
    print!("{} {}", start.elapsed().as_nanos(), HEAP.peak_usage() - HEAP.current_usage());
}

/// The time, and the memory in MiB. This takes a process, or only the small size would find its pages already mapped.
fn measure(workload: usize, size: usize) -> (Duration, f64) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--once", &workload.to_string(), &size.to_string()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (time, memory) = str::from_utf8(&output.stdout).unwrap().split_once(' ').unwrap();
    (Duration::from_nanos(time.parse().unwrap()), memory.parse::<f64>().unwrap() / f64::from(1 << 20))
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if let [flag, workload, size] = &arguments[..]
        && flag == "--once"
    {
        return run_once(&WORKLOADS[workload.parse::<usize>().unwrap()], size.parse().unwrap());
    }
    // `cargo test --all-targets` runs this program too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let filter = arguments.iter().find(|argument| !argument.starts_with('-')).map_or("", String::as_str);
    let [small, large] = SIZES;
    println!("{:<24}{small:>10}{large:>10}{:>8}{small:>12}{large:>12}{:>8}", "workload", "time", "memory");
    for (index, Workload { name, .. }) in WORKLOADS.iter().enumerate().filter(|(_, each)| each.name.contains(filter)) {
        // The sizes take turns, so that a busy spell of the machine falls on both. The round of the median ratio counts.
        let mut rounds = [(); ROUNDS].map(|()| SIZES.map(|size| measure(index, size)));
        rounds.sort_by_key(|[(short, _), (long, _)]| long.as_nanos() * 1000 / short.as_nanos());
        let [(short, little), (long, much)] = rounds[ROUNDS / 2];
        let (slower, larger) = (long.div_duration_f64(short), much / little);
        println!("{name:<24}{short:>10.1?}{long:>10.1?}{slower:>7.1}x{little:>8.1} MiB{much:>8.1} MiB{larger:>7.1}x");
    }
}
