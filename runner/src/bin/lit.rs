//! The `lit` command, which also serves the built-in tools.

/// The compiler makes many small allocations, and glibc's allocator is slow at them on any thread but the first.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    flint_runner::main()
}
