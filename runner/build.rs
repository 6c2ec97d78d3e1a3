//! Declares the crate's own cfg names.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(warm_start)");
}
