//! The cost of the runner itself, on small tests that call only `cat`, `grep`, `not`, `count` and `FileCheck`.
//!
//! `cargo bench -p flint-runner` prints how the time and memory grow from 10,000 to 100,000 tests. If `LLVM_BIN` names a
//! folder with LLVM's `FileCheck`, `not` and `count`, it also races Python lit: the `lit` there, or else the one on PATH.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const OURS: &str = env!("CARGO_BIN_EXE_lit");
const ROUNDS: usize = 3;
const SIZES: [usize; 2] = [10_000, 100_000];

/// The folder of the test with a given number.
type Layout = fn(usize) -> String;

const FLAT: Layout = |_| String::new();
const NESTED: Layout = |number| format!("{}/{}/{}", number / 1000, number / 100 % 10, number / 10 % 10);
const REPORTS: &[&str] = &["-o", ".results.json", "--xunit-xml-output", ".results.xml"];

const PYTHON_CONFIG: &str = "import lit.formats
config.name = 'bench'
config.suffixes = ['.ll']
config.test_format = lit.formats.ShTest()
config.test_exec_root = config.test_source_root = __file__.rpartition('/')[0]
";

fn write_suite(tests: usize, layout: Layout) -> tempfile::TempDir {
    let suite = tempfile::tempdir().unwrap();
    fs::write(suite.path().join("lit.toml"), "name = 'bench'\nexec-root = '.exec'\n").unwrap();
    fs::write(suite.path().join("lit.cfg.py"), PYTHON_CONFIG).unwrap();
    for number in 0..tests {
        let folder = suite.path().join(layout(number));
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

/// What a run took, with its workers.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    /// The peak of the largest process.
    mebibytes: f64,
}

fn command(lit: &Path, suite: &Path) -> Command {
    let mut command = Command::new(lit);
    command.args(["-q", "."]).current_dir(suite).stdout(Stdio::null());
    command
}

fn measure(command: &mut Command) -> Cost {
    let start = Instant::now();
    let ended = command.spawn().and_then(|mut child| child.wait4()).unwrap();
    assert!(ended.status.success(), "{command:?} failed");
    Cost {
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        mebibytes: ended.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

fn quickest(mut run: impl FnMut() -> Cost) -> Cost {
    (0..ROUNDS).map(|_| run()).min_by(|one, other| one.seconds.total_cmp(&other.seconds)).unwrap()
}

fn race_python(llvm: &Path) {
    let python = Some(llvm.join("lit")).filter(|lit| lit.exists()).unwrap_or_else(|| "lit".into());
    let suite = write_suite(1000, |_| "0".into());
    let ours = quickest(|| measure(&mut command(OURS.as_ref(), suite.path()))).seconds;
    let theirs = quickest(|| measure(command(&python, suite.path()).arg("--path").arg(llvm))).seconds;
    println!("1000 tests: {ours:.3} s against {theirs:.3} s for {}: {:.0}x", python.display(), theirs / ours);
}

fn print_growth(name: &str, [small, large]: [Cost; 2]) {
    let column =
        |part: fn(Cost) -> f64| format!("{:>8.2}{:>8.2}{:>6.1}x", part(small), part(large), part(large) / part(small));
    let columns = [column(|cost| cost.seconds), column(|cost| cost.cpu_seconds), column(|cost| cost.mebibytes)];
    println!("{name:<38}{}", columns.concat());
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
    println!(
        "{:<38}{:>23}{:>23}{:>23}",
        format!("{} and {} tests", SIZES[0], SIZES[1]),
        "seconds",
        "CPU seconds",
        "MiB"
    );
    for (name, layout) in [("one folder", FLAT), ("nested", NESTED)] {
        let suites = SIZES.map(|tests| write_suite(tests, layout));
        for (what, flags) in [
            ("no saved state", &["--skip-test-time-recording"][..]),
            ("state, JSON and JUnit", REPORTS),
            ("all reused", &["--skip-test-time-recording", "--cache-dir", ".cache"]),
        ] {
            let run = |suite: &tempfile::TempDir| {
                let mut command = command(OURS.as_ref(), suite.path());
                // This first run makes the folders, and saves the state that the others read.
                measure(command.args(flags));
                quickest(|| measure(&mut command))
            };
            print_growth(&format!("{name}, {what}"), suites.each_ref().map(run));
        }
    }
}
