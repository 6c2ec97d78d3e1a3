//! Trying again, and what to say when that has not helped.

use std::time::Duration;

use tonic::{Code, Status};

use crate::{Client, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long a call may take, besides the time for its bytes.
const CALL_TIME: Duration = Duration::from_secs(60);
/// A transfer that is slower than this many bytes a second has stalled.
const SLOWEST_RATE: u64 = 20_000;
/// How many characters of a server's message are shown.
const MESSAGE_LENGTH: usize = 500;

/// Pauses that double, each of a somewhat random length so that many callers do not come back at once.
pub struct Backoff {
    left: u32,
    pause: Duration,
}

impl Backoff {
    pub fn new(retries: u32) -> Backoff {
        Backoff { left: retries, pause: FIRST_PAUSE }
    }

    /// Waits before the next try, or returns false if none is left.
    pub async fn wait(&mut self) -> bool {
        if self.left == 0 {
            return false;
        }
        tokio::time::sleep(self.pause.mul_f64(0.75 + fastrand::f64() / 2.0)).await;
        self.left -= 1;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        true
    }
}

/// Whether the same call may succeed later. A broken connection has several codes, by where in the call it broke.
pub fn is_transient(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    matches!(
        status.code(),
        Aborted | Cancelled | DeadlineExceeded | Internal | ResourceExhausted | Unavailable | Unknown
    )
}

/// The failure that a message tells of, if it does.
pub fn check(status: Option<&bazel_remote_apis::google::rpc::Status>) -> Result<(), Status> {
    match status {
        Some(status) if status.code != 0 => Err(Status::new(status.code.into(), status.message.clone())),
        _ => Ok(()),
    }
}

impl Client {
    /// Makes a call that moves about `size` bytes, until it succeeds or fails for good.
    pub(crate) async fn retry<T>(
        &self,
        size: u64,
        mut call: impl AsyncFnMut() -> Result<T, Status>,
    ) -> Result<T, Error> {
        let mut backoff = Backoff::new(self.retries);
        loop {
            let turn = self.turns.acquire().await.expect("the semaphore is never closed");
            let result = tokio::time::timeout(CALL_TIME + Duration::from_secs(size / SLOWEST_RATE), call()).await;
            drop(turn);
            match result.unwrap_or_else(|_| Err(Status::deadline_exceeded("the server does not answer"))) {
                Ok(value) => return Ok(value),
                Err(status) if is_transient(&status) && backoff.wait().await => {}
                Err(status) => return Err(self.explain(&status)),
            }
        }
    }

    /// The error that a status stands for.
    pub(crate) fn explain(&self, status: &Status) -> Error {
        // Only a failure of the connection has a cause, and the last of those says the most.
        let cause = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
        let text = match cause {
            Some(cause) => return Error::Unusable(self.printable(&cause.to_string())),
            None => format!("{:?}: {}", status.code(), self.printable(status.message())),
        };
        match status.code() {
            Code::Unavailable
            | Code::DeadlineExceeded
            | Code::Unauthenticated
            | Code::PermissionDenied
            | Code::Unimplemented => Error::Unusable(text),
            Code::NotFound | Code::FailedPrecondition => Error::Evicted(text),
            _ => Error::Failed(text),
        }
    }

    /// A server's text as one short line. A server may quote the credentials that it refuses.
    pub(crate) fn printable(&self, text: &str) -> String {
        let mut text = text.trim().to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "[hidden]");
        }
        text.chars().take(MESSAGE_LENGTH).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}
