//! The failures of a run, grouped by their cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::style::{Painter, Style};
use super::terminal::{RULE, rerun_command};
use crate::model::cause::Cause;
use crate::model::event::Record;

/// The tests that fail in one way.
pub struct Group<'a> {
    pub cause: Cause,
    /// The smallest file first.
    pub records: Vec<&'a Record>,
}

impl Group<'_> {
    /// The cause in words. A crash site comes with what the smallest test printed there.
    pub fn title(&self) -> String {
        let failure = self.records[0].failure.as_deref().filter(|failure| failure.site.is_some());
        match failure.and_then(|failure| failure.message.as_deref()) {
            Some(message) => format!("{}: {message}", self.cause),
            None => self.cause.to_string(),
        }
    }
}

/// The groups of the failures among `records`, the largest first.
pub fn group<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<Group<'a>> {
    let mut by_cause: BTreeMap<Cause, Vec<&Record>> = BTreeMap::new();
    for record in records {
        if let Some(cause) = record.cause() {
            by_cause.entry(cause).or_default().push(record);
        }
    }
    let mut groups = Vec::from_iter(by_cause.into_iter().map(|(cause, records)| Group { cause, records }));
    for group in &mut groups {
        group.records.sort_by_cached_key(|record| record.source.metadata().map_or(u64::MAX, |file| file.len()));
    }
    groups.sort_by_key(|group| Reverse(group.records.len()));
    groups
}

/// The `most` largest groups, for the end of a run. A lone failure needs none.
pub fn summarize(records: &[Record], most: usize, rerun: &str, painter: Painter) -> String {
    let failures = records.iter().filter(|record| record.code.is_failure()).count();
    if most == 0 || failures < 2 {
        return String::new();
    }
    let groups = group(records);
    let (shown, rest) = groups.split_at(most.min(groups.len()));
    let mut out = format!("\n{RULE}\nCauses of Failure ({}):\n", groups.len());
    let width = groups[0].records.len().to_string().len();
    for group in shown {
        let (count, smallest) =
            (painter.paint(Style::Bad, &format!("{:width$}", group.records.len())), group.records[0]);
        out += &painter.output(&group.title(), &format!("  {count}  "));
        let _ = writeln!(out, "  {:width$}  smallest: {}", "", smallest.name);
        let _ = writeln!(out, "  {:width$}  rerun: {}", "", rerun_command(rerun, smallest));
    }
    if !rest.is_empty() {
        let tests: usize = rest.iter().map(|group| group.records.len()).sum();
        let _ = writeln!(out, "  --causes=all shows the rest: {} more, with {tests} of the failures", rest.len());
    }
    out
}
