//! `--message-format=json`: each event as one line of JSON on standard output, for editors and scripts.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::json::Entry;
use super::terminal::rerun_command;
use super::{Reporter, causes, summary};
use crate::model::event::{Event, Record, Results};
use crate::sys::console;

/// Keys and events may be added within a version. None goes, or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Message<'a, T> {
    version: u32,
    event: &'a str,
    #[serde(flatten)]
    content: T,
}

/// Prints an event. `content` must be a map.
pub fn send(event: &str, content: impl Serialize) -> Result<()> {
    console::print_data(&(serde_json::to_string(&Message { version: VERSION, event, content })? + "\n"))
}

/// Streams the events of a run.
pub(super) struct Messages {
    /// The start of a command that reruns a test.
    pub rerun: String,
}

#[derive(Serialize)]
struct Finished<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<String>,
}

impl Messages {
    fn finished<'a>(&self, record: &'a Record) -> Finished<'a> {
        let cause = record.cause().map(|cause| cause.to_string());
        let rerun = cause.as_ref().map(|_| rerun_command(&self.rerun, record));
        Finished { entry: Entry::of(record), cause, rerun }
    }

    fn ended(&self, results: &Results) -> Value {
        let by_code = summary::by_code(&results.records).into_iter();
        let counts = BTreeMap::from_iter(by_code.map(|(code, records)| (code.name(), records.len())));
        let mut groups = Vec::new();
        for group in causes::group(&results.records) {
            groups.push(json!({
                "cause": group.cause.to_string(),
                "count": group.records.len(),
                "smallest": group.records[0].name,
                "rerun": rerun_command(&self.rerun, group.records[0]),
            }));
        }
        let elapsed = results.elapsed.as_secs_f64();
        json!({ "elapsed": elapsed, "interrupted": results.interrupted, "counts": counts, "causes": groups })
    }
}

impl Reporter for Messages {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        match *event {
            Event::Started { selected, discovered, workers } => {
                send("started", json!({ "selected": selected, "discovered": discovered, "workers": workers }))
            }
            Event::Finished(record) if record.was_stopped => Ok(()),
            Event::Finished(record) => send("finished", self.finished(record)),
            Event::Ended(results) => send("ended", self.ended(results)),
        }
    }
}
