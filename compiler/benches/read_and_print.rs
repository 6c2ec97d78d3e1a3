//! Times `opt -S` on text, against LLVM's if `LLVM_BIN` names its `bin` folder.
//!
//! `cargo bench -p flint-compiler --bench read_and_print -- FILE.ll...`. Ours runs in this process, so LLVM's time
//! also has its start-up, which is shown apart.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use flint_compiler::{Exit, Invocation, Tool};

fn best_seconds(mut action: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        action();
        start.elapsed().as_secs_f64()
    };
    (0..7).map(once).fold(f64::INFINITY, f64::min)
}

fn ours(file: &OsString) {
    let (stdin, stdout, stderr) = (&mut std::io::empty(), &mut std::io::sink(), &mut std::io::stderr());
    let invocation = Invocation {
        args: &["-S".into(), file.clone()],
        directory: Path::new("."),
        stdin,
        stdout,
        stderr,
        notes: None,
        threads: 1,
    };
    assert_eq!(Tool::Opt.run(invocation), Exit::Code(0));
}

fn theirs(llvm: &OsString, file: &OsString) {
    let status = Command::new(Path::new(llvm).join("opt"))
        .arg("-S")
        .arg(file)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .status();
    assert!(status.is_ok_and(|status| status.success()));
}

fn main() {
    for file in std::env::args_os().skip(1).filter(|word| word != "--bench") {
        let seconds = best_seconds(|| ours(&file));
        println!("{}: {seconds:.4} s", file.display());
        if let Some(llvm) = std::env::var_os("LLVM_BIN") {
            let [whole, start_up] = [&file, &"-".into()].map(|file| best_seconds(|| theirs(&llvm, file)));
            println!(
                "  LLVM: {whole:.4} s, of which {start_up:.4} s start-up; {:.1}x without that",
                (whole - start_up) / seconds
            );
        }
    }
}
