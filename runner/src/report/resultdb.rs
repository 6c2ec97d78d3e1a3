//! The JSON that LUCI's `rdb` uploads to ResultDB, as LLVM's lit writes it.

use std::io::{self, Write};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::json::LIT_VERSION;
use crate::model::event::{Record, Results};
use crate::model::outcome::Code;

const ARTIFACT: &str = "artifact-content-in-request";

pub fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let run_start = SystemTime::now() - results.elapsed;
    write!(out, r#"{{"__version__": {LIT_VERSION:?}, "elapsed": {}, "tests": ["#, results.elapsed.as_secs_f64())?;
    for (index, record) in records.iter().filter(|record| record.has_verdict()).enumerate() {
        let status = match record.code {
            Code::Pass | Code::FlakyPass | Code::Fixed | Code::Xpass => "PASS",
            Code::Fail | Code::Xfail => "FAIL",
            Code::Unsupported | Code::Skipped | Code::Excluded => "SKIP",
            Code::Unresolved | Code::Timeout => "ABORT",
        };
        let start = jiff::Timestamp::try_from(run_start + record.timing.start).map_err(io::Error::other)?;
        let entry = json!({
            "testId": record.name,
            "status": status,
            "expected": !record.code.is_failure(),
            "start_time": format!("{start:.6}"),
            "duration": format!("{:.9}s", record.timing.elapsed.as_secs_f64()),
            "summary_html": format!(r#"<p><text-artifact artifact-id="{ARTIFACT}"></p>"#),
            "artifacts": { ARTIFACT: { "contents": BASE64_STANDARD.encode(&*record.transcript.load()) } },
        });
        write!(out, "{}\n{entry}", if index > 0 { "," } else { "" })?;
    }
    writeln!(out, "\n]}}")
}
