//! JUnit XML, with the class and case names that LLVM's lit gives, so that a CI server keeps a test's history.

use std::io::{self, Write};

use super::escape_markup;
use crate::model::event::{Record, Results};
use crate::model::outcome::Code;

pub fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites time=\"{:.2}\">",
        results.elapsed.as_secs_f64()
    )?;
    for suite in records.chunk_by(|one, other| one.split_name().0 == other.split_name().0) {
        let name = escape_markup(&suite[0].split_name().0.replace('.', "-"));
        let failures = suite.iter().filter(|record| record.code.is_failure()).count();
        let skipped = suite.iter().filter(|record| record.code <= Code::Unsupported).count();
        let (tests, time) = (suite.len(), suite.iter().map(|record| record.timing.elapsed.as_secs_f64()).sum::<f64>());
        writeln!(
            out,
            r#"<testsuite name="{name}" tests="{tests}" failures="{failures}" skipped="{skipped}" time="{time:.2}">"#
        )?;
        suite.iter().try_for_each(|record| write_case(&name, record, out))?;
        writeln!(out, "</testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn write_case(suite: &str, record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let path = record.split_name().1;
    let (class, name) = match path.rsplit_once('/') {
        Some((folder, name)) => (escape_markup(&folder.replace('.', "_")), name),
        None => (suite.to_owned(), path),
    };
    write!(
        out,
        r#"<testcase classname="{suite}.{class}" name="{}" time="{:.3}""#,
        escape_markup(name),
        record.timing.elapsed.as_secs_f64()
    )?;
    let output = || escape_markup(&record.transcript.load());
    let body = match record.code {
        code if code.is_failure() => format!(r#"<failure message="{}">{}</failure>"#, code.name(), output()),
        Code::Excluded if record.reuse.is_some() => r#"<skipped message="Judged unaffected (--affected)"/>"#.into(),
        Code::Excluded => r#"<skipped message="Test not selected (--filter, --max-tests)"/>"#.into(),
        Code::Skipped if !record.was_stopped => r#"<skipped message="The test skipped itself"/>"#.into(),
        Code::Skipped => r#"<skipped message="The run stopped before this test"/>"#.into(),
        Code::Unsupported => format!(r#"<skipped message="{}"/>"#, output()),
        Code::FlakyPass => format!("{}<system-out>{}</system-out>", flaky_failures(&record.summary.load()), output()),
        Code::Fixed => format!("<system-out>{}</system-out>", output()),
        _ => return writeln!(out, "/>"),
    };
    writeln!(out, ">\n  {body}\n</testcase>")
}

/// Maven Surefire's element for each attempt that failed, from the summary of a test that then passed.
fn flaky_failures(summary: &str) -> String {
    let mut attempts: Vec<(&str, String)> = Vec::new();
    for line in summary.lines() {
        match (line.strip_suffix(" failed:").filter(|_| line.starts_with("attempt ")), attempts.last_mut()) {
            (Some(attempt), _) => attempts.push((attempt, String::new())),
            (None, Some((_, account))) => account.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    let mut out = String::new();
    for (attempt, account) in attempts {
        let [attempt, account] = [attempt, &account].map(escape_markup);
        out += &format!(
            r#"<flakyFailure message="{attempt}" type="FAIL"><stackTrace>{account}</stackTrace></flakyFailure>"#
        );
        out += "\n  ";
    }
    out
}
