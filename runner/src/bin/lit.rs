//! The `lit` command, which also serves the built-in tools.

#[global_allocator]
static ALLOCATOR: flint_runner::Allocator = flint_runner::Allocator;

fn main() {
    flint_runner::run_and_exit()
}
