//! A timeline in Chrome's trace event format, with a row for each worker.

use std::io::{self, Write};

use serde_json::json;

use crate::model::event::{Record, Results};

pub fn write(_: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"traceEvents\": [")?;
    for (index, record) in records.iter().filter(|record| record.has_verdict()).enumerate() {
        let event = json!({
            "name": record.name,
            "ph": "X",
            "pid": record.timing.worker + 1,
            "tid": 1,
            "ts": record.timing.start.as_micros() as u64,
            "dur": record.timing.elapsed.as_micros() as u64,
            "args": { "code": record.code.name() },
        });
        write!(out, "{}\n{event}", if index > 0 { "," } else { "" })?;
    }
    writeln!(out, "\n]}}")
}
