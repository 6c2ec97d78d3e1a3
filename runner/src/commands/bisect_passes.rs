//! `lit bisect --passes`: the first pass of `opt` after which a test fails.

use anyhow::{Context, Result, bail, ensure};

use crate::cli::Bisect;
use crate::model::event::Verdict;
use crate::model::job::{Mode, PassProbe};
use crate::model::outcome::Code;
use crate::report;
use crate::run::schedule::Plan;
use crate::settings::Execution;
use crate::suite::discover::{Discovered, discover};
use crate::sys::console::print;
use crate::sys::difference::unified_diff;
use crate::sys::scratch::Scratch;
use crate::sys::{self, child};

fn account(verdict: &Verdict<'_>) -> String {
    report::account(&verdict.clone().into())
}

/// Runs the command.
pub fn main(options: &Bisect) -> Result<u8> {
    let scratch = Scratch::new()?;
    let Discovered { tests, python, .. } = discover(&options.inputs, &options.setup, &scratch)?;
    let [test] = tests.as_slice() else { bail!("--passes takes one test, but the paths name {}", tests.len()) };
    ensure!(test.format.has_script(), "--passes needs a test with RUN lines");
    let execution = Execution::default();
    let mut plan = Plan::new(&tests, &execution, python.as_ref())?;
    let mut run = |limit, wants_ir| -> Result<Verdict<'_>> {
        plan.options.mode = Mode::Probe(PassProbe { limit, wants_ir, ..PassProbe::default() });
        let verdict = plan.run_one(test, &mut plan.seat(0, &|| sys::interrupt().is_some()));
        child::check_interrupt()?;
        Ok(verdict)
    };
    // An expected failure has a guilty pass as well.
    let has_failed = |verdict: &Verdict<'_>| matches!(verdict.outcome.code, Code::Fail | Code::Timeout | Code::Xfail);
    let is_wrong = |verdict: &Verdict<'_>| verdict.outcome.refinement.is_some_and(|counts| counts.wrong > 0);

    let whole = run(usize::MAX, false)?;
    // Checks fail on output that is merely unfinished, so a counterexample is the surer guide where there is one.
    let seeks_counterexample = is_wrong(&whole);
    let fails = |verdict: &Verdict<'_>| if seeks_counterexample { is_wrong(verdict) } else { has_failed(verdict) };
    ensure!(fails(&whole), "the test does not fail, so there is nothing to find:\n{}", account(&whole));
    let total = whole.outcome.pass_probe.as_ref().map(|probe| probe.passes.len());
    ensure!(
        total != Some(0),
        "the test fails before any 'opt' command runs a pass, or needs a real bash:\n{}",
        account(&whole)
    );
    let unoptimised = run(0, false)?;
    ensure!(
        !fails(&unoptimised),
        "the test also fails when no pass runs, so no pass is to blame:\n{}",
        account(&unoptimised)
    );

    // A worker that crashed or hung has not told how many passes there are, so the limit is doubled until it fails.
    let (mut good, mut bad) = (0, total);
    while bad != Some(good + 1) {
        let limit = bad.map_or(2 * good + 1, |bad| good.midpoint(bad));
        ensure!(limit < i32::MAX as usize, "the test fails only now and then");
        let is_bad = fails(&run(limit, false)?);
        let words = if seeks_counterexample { ["right", "wrong"] } else { ["passes", "fails"] };
        print(&format!("with {limit} passes: {}\n", words[usize::from(is_bad)]))?;
        if is_bad { bad = Some(limit) } else { good = limit }
    }

    let guilty = good + 1;
    let verdict = run(guilty, true)?;
    let probe = verdict.outcome.pass_probe.clone().unwrap_or_default();
    let name = match probe.passes.get(good) {
        Some(name) => name.clone(),
        // The pass took the worker down, but the run that stopped short of it saw it being skipped.
        None => run(good, false)?
            .outcome
            .pass_probe
            .and_then(|probe| probe.first_skipped)
            .context("the test fails only now and then")?,
    };
    let change = match &probe.ir {
        Some([before, after]) if before == after => "It leaves the IR unchanged.\n".into(),
        Some([before, after]) if !after.is_empty() => {
            unified_diff(["before", "after"], before.as_bytes(), after.as_bytes())
        }
        _ => "It does not finish, so there is no IR after it.\n".into(),
    };
    let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
    print(&format!("\nPass {guilty}{of} is the first bad pass: {name}\n{change}\n{}", account(&verdict)))?;
    Ok(0)
}
