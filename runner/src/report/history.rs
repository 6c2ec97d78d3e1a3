//! Saves each suite's history at the end of a run.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use anyhow::Result;

use super::{Event, Record, Reporter, warn};
use crate::model::config::{self, Suite, Test};
use crate::run::state::{self, History, LastRun};

/// The reporter that does so.
pub struct HistoryKeeper {
    /// Sorted by name.
    suites: Vec<Arc<Suite>>,
}

impl HistoryKeeper {
    /// A keeper for the suites of `tests`.
    pub fn new(tests: &[Test]) -> HistoryKeeper {
        HistoryKeeper { suites: config::suites(tests).into_iter().map(|(test, _)| Arc::clone(&test.suite)).collect() }
    }
}

impl Reporter for HistoryKeeper {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        let mut by_suite: HashMap<&str, Vec<&Record>> = HashMap::new();
        for record in results.records.iter().filter(|record| record.code().was_run()) {
            by_suite.entry(record.split_name().0).or_default().push(record);
        }
        // Two suites may share a name, as a site config and its copy in another build do.
        for namesakes in self.suites.chunk_by(|one, other| one.name == other.name) {
            for suite in namesakes {
                let records = by_suite.get(suite.name.as_str()).into_iter().flatten();
                let own =
                    records.filter(|record| namesakes.len() == 1 || record.source.starts_with(&suite.source_root));
                let runs = own.map(|record| {
                    (record.split_name().1, LastRun { failed: record.code().is_failure(), elapsed: record.elapsed })
                });
                match History::save(&suite.exec_root, runs) {
                    Err(error) if is_out_of_space(&error) => return Err(error),
                    // A file that belongs to another user says nothing against the verdicts.
                    Err(error) => warn(format_args!("{error:#}")),
                    Ok(()) => {}
                }
                state::remember_suite(suite);
            }
        }
        Ok(())
    }
}

fn is_out_of_space(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge))
}
