//! One self-contained web page: the causes of failure, pass rates by folder, the tests, and a timeline.
//!
//! The page holds the results as JSON, and `page.js` makes elements only for what is in view. What tests printed is in
//! chunks of its own, each parsed when one of its tests is opened. So the page opens quickly however large the run was.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::style::{Style, without_colours};
use super::terminal::rerun_command;
use super::{causes, summary};
use crate::model::event::{Record, Results};
use crate::model::outcome::Code;

/// How many tests share a chunk of output.
const CHUNK: usize = 200;

pub fn write(results: &Results, records: &[&Record], out: &mut dyn Write) -> io::Result<()> {
    let records = Vec::from_iter(records.iter().copied().filter(|record| record.code != Code::Excluded));
    let failed = records.iter().filter(|record| record.code.is_failure()).count();
    let total = records.len();
    let title =
        if failed > 0 { format!("{failed} of {total} tests failed") } else { format!("No failures in {total} tests") };
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>lit: {title}</title>")?;
    writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(out, "<style>\n{}</style></head><body>", include_str!("page.css"))?;
    let cut_short = if results.interrupted { ", interrupted" } else { "" };
    writeln!(out, "<h1>{title} <small>{:.2} s{cut_short}</small></h1>", results.elapsed.as_secs_f64())?;
    out.write_all(include_bytes!("page.html"))?;
    write_data("run", &index(results, &records), out)?;
    for (number, chunk) in records.chunks(CHUNK).enumerate() {
        let outputs = chunk.iter().map(|record| {
            let rerun = if record.code.is_failure() { rerun_command(&results.rerun, record) } else { String::new() };
            let [summary, transcript] =
                [&record.summary, &record.transcript].map(|text| without_colours(&text.load()).into_owned());
            (summary, transcript, rerun, &record.flakiness)
        });
        write_data(&format!("output-{number}"), &Vec::from_iter(outputs), out)?;
    }
    writeln!(out, "<script>\n{}</script></body></html>", include_str!("page.js"))
}

/// All that the page needs to open. Tests are known by their place in `records`.
fn index<'a>(results: &Results, records: &[&'a Record]) -> impl Serialize + use<'a> {
    let by_code = summary::by_code(records.iter().copied());
    let codes = Vec::from_iter(by_code.keys().rev().copied());
    let places: HashMap<_, _> = records.iter().map(|record| std::ptr::from_ref(*record)).zip(0_usize..).collect();
    let mut groups = Vec::new();
    for group in causes::group(records.iter().copied()) {
        let tests = Vec::from_iter(group.records.iter().map(|record| places[&std::ptr::from_ref(*record)]));
        let rerun = rerun_command(&results.rerun, group.records[0]);
        groups.push(json!({ "title": group.title(), "rerun": rerun, "tests": tests }));
    }
    let tests = Vec::from_iter(records.iter().map(|record| {
        let (code, timing) = (codes.iter().position(|code| *code == record.code), record.timing);
        (record.name.as_str(), code, timing.worker, timing.start.as_micros(), timing.elapsed.as_micros())
    }));
    let codes = Vec::from_iter(codes.iter().map(|&code| {
        json!({
            "name": code.name(),
            "label": code.label(),
            "style": Style::of_code(code).class(),
            "count": by_code[&code].len(),
            "fails": code.is_failure(),
            "ran": code > Code::Unsupported,
        })
    }));
    // A report of failures alone has no pass rates.
    let is_whole = records.len() == results.records.iter().filter(|record| record.code != Code::Excluded).count();
    (codes, groups, tests, CHUNK, is_whole)
}

/// Writes JSON that no text in it can end.
fn write_data(id: &str, data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let text = serde_json::to_string(data)?.replace('<', "\\u003c");
    writeln!(out, r#"<script type="application/json" id="{id}">{text}</script>"#)
}
