//! `--update-tests`: rewrites what failing tests expect, one transaction for each.
//!
//! A worker only proposes. The parent checks that a file is ours to write and is as it was read, writes it, runs the test
//! and all that share the file, and takes the change back unless they pass.

mod generator;
mod sharing;
mod transaction;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};

use super::executor::ShouldStop;
use super::schedule::{Plan, Seat};
use crate::model::event::Verdict;
use crate::model::job::Task;
use crate::model::outcome::{Change, Code, Outcome, Proposal};
use crate::model::test::Test;
use crate::sys::files;
use crate::sys::spill::Spilled;
pub use sharing::Sharing;
pub use transaction::Ledger;
use transaction::Transaction;

/// Each round mends one `diff`, or all generated checks.
const MOST_ROUNDS: usize = 100;

/// Mends the failing tests of a run.
pub struct Updater<'a> {
    pub plan: &'a Plan<'a>,
    pub ledger: &'a Ledger,
    pub sharing: Sharing<'a>,
}

/// A failure that waits for its turn, with what the test printed on disk.
struct Waiting<'t> {
    verdict: Verdict<'t>,
    summary: Spilled,
    transcript: Spilled,
}

impl<'t> Waiting<'t> {
    fn new(mut verdict: Verdict<'t>) -> Waiting<'t> {
        let [summary, transcript] = [&mut verdict.outcome.summary, &mut verdict.outcome.transcript].map(std::mem::take);
        Waiting { verdict, summary: summary.into(), transcript: transcript.into() }
    }

    fn whole(&self) -> Verdict<'t> {
        let mut verdict = self.verdict.clone();
        verdict.outcome.summary = self.summary.load().into();
        verdict.outcome.transcript = self.transcript.load().into();
        verdict
    }
}

/// Why a transaction ended early: it needs to run other tests, which it may do only when nothing else runs.
#[derive(Debug)]
struct NeedsTheRunAlone;

impl std::fmt::Display for NeedsTheRunAlone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the file is shared")
    }
}

impl Updater<'_> {
    /// Runs `tests`, then tries to mend those that failed, and calls `finished` with each final verdict.
    pub fn run_all<'t>(
        &self,
        tests: &'t [Test],
        should_stop: ShouldStop<'_>,
        finished: &(dyn Fn(Verdict<'t>) + Sync),
    ) -> Result<()> {
        let (failures, deferred) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        self.plan.run_all(tests, should_stop, &|verdict| {
            self.sharing.note(verdict.test, &verdict.outcome);
            let can_be_mended = verdict.outcome.proposal.is_some() || verdict.test.config.has_updaters;
            if verdict.outcome.code == Code::Fail && can_be_mended {
                failures.lock().unwrap_or_else(PoisonError::into_inner).push(Waiting::new(verdict));
            } else {
                finished(verdict);
            }
        })?;
        let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        let failures =
            Vec::from_iter(failures.into_iter().map(|waiting| (waiting.verdict.test.group.as_deref(), waiting)));
        let unstarted = self.plan.share_out(failures, should_stop, &|waiting, seat| {
            let verdict = waiting.whole();
            match self.mend(&verdict, seat, false) {
                Some(outcome) => finished(Verdict { outcome, ..verdict }),
                None => deferred.lock().unwrap_or_else(PoisonError::into_inner).push(waiting),
            }
        })?;
        let mut deferred = deferred.into_inner().unwrap_or_else(PoisonError::into_inner);
        deferred.sort_by(|one, other| one.verdict.test.identity().cmp(&other.verdict.test.identity()));
        let mut seat = self.plan.seat(0, should_stop);
        for verdict in deferred.iter().map(Waiting::whole) {
            let outcome = self.mend(&verdict, &mut seat, true).expect("nothing else runs");
            finished(Verdict { outcome, ..verdict });
        }
        for waiting in unstarted {
            finished(waiting.whole());
        }
        Ok(())
    }

    /// The test's final outcome, or `None` if it has to wait until it can have the run to itself.
    fn mend(&self, verdict: &Verdict<'_>, seat: &mut Seat<'_>, is_alone: bool) -> Option<Outcome> {
        let mut transaction = Transaction::new(self.ledger, &verdict.test.suite);
        match self.try_mend(verdict, &mut transaction, seat, is_alone) {
            Ok(outcome) => {
                self.sharing.note(verdict.test, &outcome);
                Some(Outcome { code: Code::Fixed, ..outcome }.prefaced(&transaction.commit()))
            }
            Err(error) => {
                let undone = transaction.undo();
                if error.is::<NeedsTheRunAlone>() {
                    return None;
                }
                Some(
                    verdict
                        .outcome
                        .clone()
                        .prefaced(&format!("not updated: {}\n{undone}", format!("{error:#}").trim_end())),
                )
            }
        }
    }

    fn try_mend(
        &self,
        verdict: &Verdict<'_>,
        transaction: &mut Transaction<'_>,
        seat: &mut Seat<'_>,
        is_alone: bool,
    ) -> Result<Outcome> {
        let (test, mut outcome) = (verdict.test, verdict.outcome.clone());
        let (mut sharers, mut tried) = (Vec::new(), BTreeSet::new());
        while outcome.code == Code::Fail {
            ensure!(!(seat.should_stop)(), "the run was stopped");
            let Proposal { change, commands } = *outcome.proposal.take().unwrap_or_default();
            let still_fails = || format!("the test still fails after the update:\n{}", outcome.summary);
            match change {
                Change::Edit { path, old, new, part } => {
                    let path = PathBuf::from(path);
                    // Another test's update of the same file may have mended this one too.
                    if !self.ledger.has_replaced(&path, old.as_deref()) {
                        // What fails again after its update has output that changes from run to run.
                        ensure!(tried.len() < MOST_ROUNDS && tried.insert(Some((path.clone(), part))), still_fails());
                        transaction.check(&path, old.as_deref())?;
                        if self.sharing.may_be_shared(test, &path) {
                            ensure!(is_alone, NeedsTheRunAlone);
                            sharers.extend(self.sharing.passing_sharers(test, &path, self.plan, seat));
                        }
                        transaction.write(&path, old, new)?;
                    }
                }
                Change::Veto(reason) => bail!(reason),
                _ if !tried.insert(None) => bail!(still_fails()),
                Change::Generator(_) | Change::Refusal(_) if test.config.has_updaters => transaction
                    .around(&test.source, || self.call_updaters(test, outcome.transcript.clone(), commands, seat))?,
                Change::Generator(script) => transaction.around(&test.source, || generator::run(&script, test))?,
                Change::Refusal(_) if !transaction.is_empty() => bail!(still_fails()),
                Change::Refusal(reason) => bail!(reason),
            }
            outcome = self.plan.run_afresh(test, seat);
        }
        ensure!(!outcome.was_stopped, "the run was stopped");
        let (code, summary) = (outcome.code.name(), &outcome.summary);
        ensure!(
            matches!(outcome.code, Code::Pass | Code::FlakyPass),
            "after the update the result is {code}:\n{summary}"
        );
        for (sharer, path) in sharers {
            let code = self.plan.run_afresh(sharer, seat).code;
            let (name, path) = (&sharer.name, files::shorten(Path::new(&path)).display());
            ensure!(sharing::is_good(code), "'{name}' shares {path}, and its result would be {}", code.name());
        }
        Ok(outcome)
    }

    /// Returns what the updaters said.
    fn call_updaters(
        &self,
        test: &Test,
        transcript: String,
        commands: Vec<String>,
        seat: &mut Seat<'_>,
    ) -> Result<String> {
        let mut job = self.plan.job(&[test]);
        job.task =
            Task::PythonUpdate { number: test.python_number.expect("its config is Python"), transcript, commands };
        let outcome = seat.executor.execute(&job, &test.config, seat.should_stop).remove(0);
        ensure!(outcome.code == Code::Pass, "the config's updaters did not finish:\n{}", outcome.summary);
        Ok(outcome.transcript)
    }
}
