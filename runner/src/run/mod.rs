//! In the parent: hands jobs to executors, and turns their outcomes into verdicts.

pub mod cache;
mod executor;
pub mod output_slot;
mod python;
mod queue;
#[cfg_attr(not(feature = "remote"), path = "no_remote.rs")]
pub mod remote;
pub mod schedule;
pub mod update;
mod worker;
