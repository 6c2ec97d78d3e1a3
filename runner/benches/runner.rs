//! The cost of the runner itself, on small tests that call only `cat`, `grep`, `not`, `count` and `FileCheck`.
//!
//! `cargo bench -p flint-runner` prints how the time and memory grow from 10,000 to 100,000 tests. If `LLVM_BIN` names a
//! folder with LLVM's `FileCheck`, `not` and `count`, it also races Python lit: the `lit` there, or else the one on PATH.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const OURS: &str = env!("CARGO_BIN_EXE_lit");
const ROUNDS: usize = 3;
const TESTS_PER_FOLDER: usize = 1000;

const PYTHON_CONFIG: &str = "import lit.formats
config.name = 'bench'
config.suffixes = ['.ll']
config.test_format = lit.formats.ShTest()
config.test_exec_root = config.test_source_root = __file__.rpartition('/')[0]
";

fn write_suite(tests: usize) -> tempfile::TempDir {
    let suite = tempfile::tempdir().unwrap();
    fs::write(suite.path().join("lit.toml"), "name = 'bench'\nexec-root = '.exec'\n").unwrap();
    fs::write(suite.path().join("lit.cfg.py"), PYTHON_CONFIG).unwrap();
    for number in 0..tests {
        let folder = suite.path().join((number / TESTS_PER_FOLDER).to_string());
        let test = format!(
            "; RUN: grep -v '^;' %s | FileCheck %s\n; RUN: cat %s | grep '^@' | count 1\n; RUN: not grep '^declare' %s\n\
             ; CHECK: @[[NAME:g[0-9]+]] = global i32 {number}\n; CHECK-NEXT: !{{{{[0-9]+}}}} = !{{ptr @[[NAME]]}}\n\
             @g{number} = global i32 {number}\n!0 = !{{ptr @g{number}}}\n"
        );
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{number}.ll")), test).unwrap();
    }
    suite
}

fn command(lit: &Path, suite: &Path) -> Command {
    let mut command = Command::new(lit);
    command.arg("-q").arg(suite).stdout(Stdio::null());
    command
}

fn best_time(command: &mut Command) -> f64 {
    let times = (0..ROUNDS).map(|_| {
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?} failed");
        start.elapsed()
    });
    times.min().unwrap().as_secs_f64()
}

/// The runner's peak memory in MiB, sampled from `/proc`. 0 on a system without it.
fn peak_memory(command: &mut Command) -> f64 {
    let mut child = command.spawn().unwrap();
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
        peak = kilobytes.map_or(peak, |kilobytes| kilobytes / 1024.0);
        std::thread::sleep(Duration::from_millis(2));
    }
    peak
}

fn race_python(llvm: &Path) {
    let python = Some(llvm.join("lit")).filter(|lit| lit.exists()).unwrap_or_else(|| "lit".into());
    let suite = write_suite(1000);
    let ours = best_time(&mut command(OURS.as_ref(), suite.path()));
    let theirs = best_time(command(&python, suite.path()).arg("--path").arg(llvm));
    println!("1000 tests: {ours:.3} s against {theirs:.3} s for {}: {:.0}x", python.display(), theirs / ours);
}

fn main() {
    // `cargo test --all-targets` runs this program too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    match std::env::var_os("LLVM_BIN").map(PathBuf::from) {
        Some(llvm) => race_python(&llvm),
        None => println!("LLVM_BIN is not set: skipping the race against Python lit"),
    }
    let [small, large] = [10_000, 100_000].map(|tests| {
        let suite = write_suite(tests);
        let mut command = command(OURS.as_ref(), suite.path());
        let (time, memory) = (best_time(&mut command), peak_memory(&mut command));
        println!("{tests} tests: {time:.3} s, {memory:.0} MiB");
        (time, memory)
    });
    println!("ten times the tests: {:.1}x the time, {:.1}x the memory", large.0 / small.0, large.1 / small.1);
}
