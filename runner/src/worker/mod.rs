//! One job in a worker process: a script is read, its lines go to a shell, and the shell calls the built-in tools.

pub mod execute;
mod explain;
mod googletest;
mod halt;
mod journal;
pub mod lint;
mod observation;
mod passes;
pub mod script;
mod serve;
pub mod shell;
pub mod tools;
mod update;
#[cfg(feature = "compiler")]
mod verify;

pub use serve::serve;
