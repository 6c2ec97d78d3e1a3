//! The flags for a build farm and a remote cache.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::seconds;

// Which servers to use, and how.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Build farm")]
pub struct Remote {
    /// Run the tests on this Remote Execution server: grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(long, value_name = "URL")]
    pub remote_executor: Option<String>,
    /// Reuse the passes that are shared on this server; implies --cache
    #[arg(long, value_name = "URL")]
    pub remote_cache: Option<String>,
    /// Add this run's passes to the remote cache
    #[arg(long, requires = "remote_cache")]
    pub remote_cache_write: bool,
    /// Reuse no pass from the remote cache
    #[arg(long, requires = "remote_cache")]
    pub no_remote_cache_read: bool,
    /// Make it an error that a server cannot be used, or that a test would have to run here
    #[arg(long)]
    pub no_remote_fallback: bool,
    /// The instance name on the servers
    #[arg(long, value_name = "NAME")]
    pub remote_instance: Option<String>,
    /// Ask for workers with this platform property
    #[arg(long, value_name = "NAME=VALUE", value_parser = property)]
    pub remote_platform: Vec<(String, String)>,
    /// Send each 'Name: value' line of this file as a header, as well as those of LIT_REMOTE_HEADERS
    #[arg(long, value_name = "FILE")]
    pub remote_headers: Option<PathBuf>,
    /// Trust the certificates in this PEM file, and not the system's
    #[arg(long, value_name = "FILE")]
    pub remote_ca: Option<PathBuf>,
    /// Show the servers the client certificate in this PEM file
    #[arg(long, value_name = "FILE", requires = "remote_key")]
    pub remote_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "remote_cert")]
    pub remote_key: Option<PathBuf>,
    /// Keep this many actions or look-ups in flight
    #[arg(long, value_name = "N", default_value = "64")]
    pub remote_jobs: NonZeroUsize,
    /// Put about this much work in one action [default: 2 to 16, by the size of the run]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub remote_batch: Option<f64>,
    /// Give up on an action after this long, its time in the queue included; 0 means never
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "3600")]
    pub remote_timeout: f64,
    /// Try a call that fails this many times more
    #[arg(long, value_name = "N", default_value = "8")]
    pub remote_retries: u32,
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=VALUE"),
    }
}
