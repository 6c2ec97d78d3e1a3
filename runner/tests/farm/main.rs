//! Black-box tests of `--remote-executor` and `--remote-cache`: on BuildBox, and on a server of our own that misbehaves.
#![cfg(all(feature = "remote", target_os = "linux", target_env = "gnu"))]

mod buildbox;
mod cache;
mod faults;
#[path = "../cli/project.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod project;
mod servers;
mod verdicts;
