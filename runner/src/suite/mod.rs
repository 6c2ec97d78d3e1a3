//! Suites.

pub mod discover;
pub mod python;
mod schema;
pub mod select;
pub mod toml;
