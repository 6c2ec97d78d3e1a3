//! Tests that assemble, link and run generated code. Each says so and skips where its tools are missing, unless
//! `FLINT_REQUIRE_TOOLS` is set.

mod abi;
mod debug;
mod intrinsics;
mod large;
mod objects;
mod operations;
mod platform;
mod random;
