//! In the parent: reads configs, and finds and chooses tests.

pub mod discover;
mod googletest;
mod python;
pub mod registry;
mod schema;
pub mod select;
pub mod toml;
