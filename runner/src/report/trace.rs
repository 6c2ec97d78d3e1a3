//! A timeline in Chrome's trace event format, with a row for each worker.

use std::io::{self, Write};

use serde_json::json;

use super::{Record, Results};

pub fn write(_: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"traceEvents\": [")?;
    for (index, record) in records.iter().filter(|record| record.code().was_run()).enumerate() {
        let event = json!({
            "name": record.name,
            "ph": "X",
            "pid": record.worker + 1,
            "tid": 1,
            "ts": record.start.as_micros() as u64,
            "dur": record.elapsed.as_micros() as u64,
            "args": { "code": record.code().name() },
        });
        write!(out, "{}\n{event}", if index > 0 { "," } else { "" })?;
    }
    writeln!(out, "\n]}}")
}
