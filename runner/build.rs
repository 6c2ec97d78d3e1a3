//! Compiles the warm-start helper, a small shared library that `lit` carries inside itself, and tunes the link.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const HELPER: &str = "src/sys/warm/helper.rs";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(warm_start, warm_helper)");
    println!("cargo::rerun-if-changed=src/sys/warm");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    // The helper declares the little of glibc that it needs, as it is on these systems.
    let is_supported = variable("CARGO_CFG_TARGET_OS") == "linux"
        && variable("CARGO_CFG_TARGET_ENV") == "gnu"
        && variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64"
        && ["x86_64", "aarch64", "riscv64"].contains(&variable("CARGO_CFG_TARGET_ARCH").as_str());
    if !is_supported {
        return;
    }
    // A tool that is started through a link to `lit` would first relocate the tables of the whole program, which takes
    // a fifth of a typical run of FileCheck. A program at a fixed address has nothing to relocate.
    if !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, there is one shared library less to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([
        "--edition=2024",
        "--cfg=warm_helper",
        "--crate-type=cdylib",
        "-Copt-level=s",
        "-Cpanic=abort",
        "-Clto",
        "-Cstrip=symbols",
    ]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc
        .args(["--target", &variable("TARGET"), HELPER, "-o"])
        .arg(PathBuf::from(variable("OUT_DIR")).join("helper.so"));
    assert!(rustc.status().is_ok_and(|status| status.success()), "cannot compile {HELPER}");
    println!("cargo::rustc-cfg=warm_start");
}
