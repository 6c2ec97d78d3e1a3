//! One job in a worker process.

pub mod execute;
pub mod explain;
pub mod journal;
pub mod lint;
pub mod script;
pub mod serve;
pub mod shell;
pub mod tools;
pub mod update;
