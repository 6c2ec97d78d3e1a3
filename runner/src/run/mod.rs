//! Runs.

pub mod pool;
mod queue;
pub mod schedule;
pub mod state;
