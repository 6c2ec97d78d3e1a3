//! A client of the [Remote Execution API](https://github.com/bazelbuild/remote-apis), for a program with threads.
//!
//! Each call blocks its thread, and asks every few milliseconds whether it should give up. Any number of threads may share
//! one [`Client`]. Nothing runs before [`Client::connect`].
//!
//! What comes from a server is only ever returned as bytes whose digest has been checked. This crate writes no file.

mod action_cache;
mod blob;
mod client;
mod download;
mod error;
mod execution;
mod retry;
mod upload;

pub use blob::{Blob, Digest};
pub use client::{Client, Options, ShouldStop, Traffic};
pub use error::Error;
pub use execution::{Action, InputFile};

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
