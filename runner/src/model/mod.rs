//! The data that the layers above hand to each other. Nothing here reads flags, starts a process or prints.

pub mod account;
pub mod breakpoint;
pub mod cause;
pub mod config;
pub mod event;
pub mod failure;
pub mod format;
pub mod history;
pub mod job;
pub mod outcome;
pub mod protocol;
pub mod refinement;
pub mod roots;
pub mod test;
pub mod tool;
