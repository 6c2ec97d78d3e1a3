//! `lit merge`: the results of shards, reported as one run.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cli::Merge;
use crate::model::event::{Event, Results};
use crate::report::baseline::Places;
use crate::report::{Audience, json};

/// Runs the command.
pub fn main(options: &Merge) -> Result<u8> {
    let shards =
        options.shards.iter().map(|path| Ok((path.as_path(), json::read(path)?))).collect::<Result<Vec<_>>>()?;
    check_complete(&shards)?;
    ensure!(shards.iter().any(|(_, shard)| shard.judged > 0 || !shard.records.is_empty()), "the shards ran no tests");
    options.display.messages.claim_output();
    let mut all = Results { rerun: "lit".into(), ..Results::default() };
    let (mut workers, mut places) = (0, Places::new());
    for (_, mut shard) in shards {
        let first_worker = workers;
        for record in &mut shard.records {
            record.timing.worker = record.timing.worker.saturating_add(first_worker);
            workers = workers.max(record.timing.worker.saturating_add(1));
            if let Some(place) = &record.place {
                places.entry(record.split_name().0.into()).or_default().insert(place.clone(), (**place).into());
            }
        }
        all.records.append(&mut shard.records);
        all.judged += shard.judged;
        all.elapsed = all.elapsed.max(shard.elapsed);
    }
    all.records.sort_by(|one, other| one.identity().cmp(&other.identity()));

    let mut audience = Audience::new(&options.display, &options.reports, all.rerun.clone(), &places)?;
    audience.tell(&Event::Started { selected: all.records.len(), discovered: all.records.len(), workers });
    for record in &all.records {
        audience.tell(&Event::Finished(record));
    }
    let code = audience.conclude(&all);
    // A shard that stopped at its limit of failures has said enough.
    let stopped = all.records.iter().filter(|record| record.was_stopped).count();
    ensure!(code != 0 || stopped == 0, "{stopped} tests have no verdict, because their shard stopped early");
    Ok(code)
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
        ensure!(!results.is_dry_run, "{path} is from a run with --no-execute");
        ensure!(
            split(results) == split(first),
            "{path} and {} are not shards of the same set of tests",
            first_path.display()
        );
        if let Some(shard) = &results.shard {
            ensure!(numbers.insert(shard.number), "shard {} is given twice, the second time in {path}", shard.number);
        } else {
            let repeated = results.records.iter().find(|record| !names.insert(record.identity()));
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
