//! The parent's handle on a copy of the process that evaluated the Python configs. `serve.py` is the other side.

use std::time::Instant;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::executor::ShouldStop;
use crate::model::account;
use crate::model::config::Config;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, JobOptions, Task};
use crate::model::outcome::{Code, Expectation, Measurements, Outcome};
use crate::sys::mailbox::{Fork, ForkServer, Silence};
use crate::sys::text;

/// The copy is made on first use, and again after it is lost.
pub struct PythonWorker<'a> {
    server: Option<&'a ForkServer>,
    fork: Option<Fork>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    code: String,
    /// Tells the meaning of a code that the config made up.
    is_failure: bool,
    is_expected_to_fail: bool,
    output: String,
    metrics: Map<String, Value>,
    micro_results: Vec<Value>,
}

impl<'a> PythonWorker<'a> {
    pub fn new(server: Option<&'a ForkServer>) -> PythonWorker<'a> {
        PythonWorker { server, fork: None }
    }

    pub fn run(&mut self, job: &Job, config: &Config, should_stop: ShouldStop<'_>) -> Result<Outcome> {
        let JobOptions { exclude_xfail, assume_supported, .. } = job.options;
        let request = match &job.task {
            Task::Python(number) => {
                json!({ "number": number, "exclude_xfail": exclude_xfail, "assume_supported": assume_supported })
            }
            Task::PythonUpdate { number, transcript, commands } => {
                json!({ "number": number, "transcript": transcript, "commands": commands })
            }
            Task::Script | Task::GoogleTest { .. } => unreachable!("a worker runs these"),
        };
        let mut fork = match self.fork.take() {
            Some(fork) => fork,
            None => self.server.expect("Python found the test").fork().context("cannot use the config's Python")?,
        };
        let start = Instant::now();
        let is_late = || config.timeout.is_some_and(|timeout| start.elapsed() >= timeout);
        let sent = fork.mailbox.send(request.to_string().as_bytes());
        let reply: Reply = match sent.and_then(|()| fork.mailbox.receive(|| should_stop() || is_late())) {
            Ok(reply) => serde_json::from_slice(reply).context("cannot understand the result that Python gave")?,
            Err(Silence::GaveUp) if !is_late() => return Ok(Outcome::stopped()),
            Err(Silence::GaveUp) => {
                let seconds = config.timeout.unwrap_or_default().as_secs_f64();
                return Ok(Outcome::with_message(Code::Timeout, format!("Reached timeout of {seconds} seconds\n")));
            }
            Err(Silence::Closed) => {
                let outcome = Outcome::with_message(Code::Fail, "Python ended while it ran the test\n".into());
                return Ok(outcome.because(Failure::at(FailureKind::Crash, 0)));
            }
        };
        self.fork = Some(fork);
        Ok(reply.into())
    }
}

impl From<Reply> for Outcome {
    fn from(reply: Reply) -> Outcome {
        let code = Code::from_name(&reply.code).unwrap_or(if reply.is_failure { Code::Fail } else { Code::Pass });
        let transcript = text::display(&reply.output).into_owned();
        let mut outcome = Outcome {
            code,
            summary: if code.is_failure() { account::excerpt(transcript.as_bytes()) } else { String::new() },
            transcript,
            expectation: Expectation { fails: reply.is_expected_to_fail, ..Expectation::default() },
            ..Outcome::default()
        };
        if !reply.metrics.is_empty() || !reply.micro_results.is_empty() {
            let micro_results = reply.micro_results.iter().map(Value::to_string).collect();
            outcome.measurements =
                Some(Box::new(Measurements { metrics: json!(reply.metrics).to_string(), micro_results }));
        }
        outcome
    }
}
