//! One self-contained web page: failures first, a filter box, and a timeline with a row for each worker.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::style::Style;
use super::{escape_markup, summary};
use crate::model::event::{Record, Results};
use crate::model::outcome::Code;

pub fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let mut records: Vec<_> = records.iter().copied().filter(|record| record.code != Code::Excluded).collect();
    // Failures, then what deserves a look, then the rest. Names stay sorted within each.
    records.sort_by_key(|record| {
        Reverse((record.code.is_failure(), matches!(record.code, Code::FlakyPass | Code::Fixed)))
    });
    let (failed, total) = (records.iter().filter(|record| record.code.is_failure()).count(), records.len());
    let title =
        if failed > 0 { format!("{failed} of {total} tests failed") } else { format!("No failures in {total} tests") };
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>lit: {title}</title>")?;
    writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(out, "<style>\n{}</style></head><body>", include_str!("page.css"))?;
    let cut_short = if results.interrupted { ", interrupted" } else { "" };
    writeln!(out, "<h1>{title} <small>{:.2} s{cut_short}</small></h1>\n<p>", results.elapsed.as_secs_f64())?;
    for (code, group) in summary::by_code(records.iter().copied()).into_iter().rev() {
        let class = Style::of_code(code).class();
        writeln!(
            out,
            r#"<button class="{class}" data-code="{}" aria-pressed="false">{}: {}</button>"#,
            code.name(),
            code.label(),
            group.len()
        )?;
    }
    writeln!(out, "</p>")?;
    write_timeline(&records, out)?;
    writeln!(
        out,
        r#"<p><input id="filter" type="search" placeholder="Filter by name or result" aria-label="Filter"> <span id="shown"></span></p>"#
    )?;
    for (index, record) in records.iter().enumerate() {
        write_test(index, record, out)?;
    }
    writeln!(out, "<script>\n{}</script></body></html>", include_str!("page.js"))
}

fn write_timeline(records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let mut rows: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    // Failures are drawn last, so that no neighbour hides one.
    for (index, record) in records.iter().enumerate().rev().filter(|(_, record)| record.has_verdict()) {
        rows.entry(record.timing.worker).or_default().push((index, record));
    }
    let end =
        records.iter().map(|record| (record.timing.start + record.timing.elapsed).as_secs_f64()).fold(1e-6, f64::max);
    writeln!(out, r#"<section id="timeline" aria-label="Timeline">"#)?;
    for (worker, row) in rows {
        write!(out, "<span>worker {}</span><div>", worker + 1)?;
        for (index, record) in row {
            let [left, width] =
                [record.timing.start, record.timing.elapsed].map(|time| 100.0 * time.as_secs_f64() / end);
            let (class, name) = (Style::of_code(record.code).class(), escape_markup(&record.name));
            write!(
                out,
                r##"<a href="#t{index}" class="{class}" style="left:{left:.3}%;width:{width:.3}%" title="{name}"></a>"##
            )?;
        }
        writeln!(out, "</div>")?;
    }
    writeln!(out, "<span></span><footer><span>0 s</span><span>{end:.3} s</span></footer></section>")
}

fn write_test(index: usize, record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let (code, summary, transcript) = (record.code, record.summary.load(), record.transcript.load());
    let (class, open) = (Style::of_code(code).class(), if code.is_failure() { " open" } else { "" });
    write!(
        out,
        r#"<details class="test" id="t{index}" data-code="{}"{open}><summary><b class="{class}">{0}</b> "#,
        code.name()
    )?;
    write!(
        out,
        "<span>{}</span> <time>{:.3} s</time></summary>",
        escape_markup(&record.name),
        record.timing.elapsed.as_secs_f64()
    )?;
    write_output(&summary, out)?;
    if !transcript.is_empty() && transcript != summary {
        write!(out, "<details{}><summary>All commands</summary>", if summary.is_empty() { " open" } else { "" })?;
        write_output(&transcript, out)?;
        write!(out, "</details>")?;
    }
    writeln!(out, "</details>")
}

fn write_output(text: &str, out: &mut dyn Write) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    write!(out, "<pre>")?;
    for (style, line) in Style::of_lines(text) {
        match style {
            Style::Plain => writeln!(out, "{}", escape_markup(line))?,
            _ => writeln!(out, r#"<span class="{}">{}</span>"#, style.class(), escape_markup(line))?,
        }
    }
    write!(out, "</pre>")
}
