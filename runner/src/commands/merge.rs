//! `lit merge`: the results of shards, reported as one run.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cli::Merge;
use crate::report::{Audience, Event, Results, json};

/// Runs the command.
pub fn main(options: &Merge) -> Result<u8> {
    let shards =
        options.shards.iter().map(|path| Ok((path.as_path(), json::read(path)?))).collect::<Result<Vec<_>>>()?;
    check_complete(&shards)?;
    let mut all = Results::default();
    let mut workers = 0;
    for (_, mut shard) in shards {
        let first_worker = workers;
        for record in &mut shard.records {
            record.worker = record.worker.saturating_add(first_worker);
            workers = workers.max(record.worker.saturating_add(1));
        }
        all.records.append(&mut shard.records);
        all.elapsed = all.elapsed.max(shard.elapsed);
    }
    all.records.sort_by(|one, other| one.name.cmp(&other.name));

    let mut audience = Audience::new(&options.display, &options.reports, "lit".into())?;
    audience.tell(&Event::Started { selected: all.records.len(), discovered: all.records.len(), workers });
    all.records.iter().for_each(|record| audience.tell(&Event::Finished(record)));
    Ok(audience.conclude(&all))
}

/// Fails unless the files are all the shards of one run, each once and run to its end.
fn check_complete(files: &[(&Path, Results)]) -> Result<()> {
    let (first_path, first) = &files[0];
    let split = |results: &Results| results.shard.as_ref().map(|shard| (shard.count, shard.tests.clone()));
    let mut numbers = BTreeSet::new();
    let mut names = BTreeSet::new();
    for (path, results) in files {
        let path = path.display();
        ensure!(!results.interrupted, "{path} is from a run that was interrupted");
        ensure!(
            split(results) == split(first),
            "{path} and {} are not shards of the same set of tests",
            first_path.display()
        );
        if let Some(shard) = &results.shard {
            ensure!(numbers.insert(shard.number), "shard {} is given twice, the second time in {path}", shard.number);
        } else {
            let repeated = results.records.iter().find(|record| !names.insert(&record.name));
            ensure!(
                repeated.is_none(),
                "'{}' is given twice, the second time in {path}",
                repeated.map_or("", |record| &record.name)
            );
        }
    }
    let count = first.shard.as_ref().map_or(0, |shard| shard.count);
    let missing: Vec<_> =
        (1..=count).filter(|number| !numbers.contains(number)).take(100).map(|number| number.to_string()).collect();
    ensure!(missing.is_empty(), "missing shard {} of {count}", missing.join(", "));
    Ok(())
}
