//! `lit bisect --passes`: the first pass of `opt` after which a test fails.

use anyhow::{Context, Result, bail, ensure};

use crate::cli::Bisect;
use crate::model::config::Syntax;
use crate::model::outcome::Code;
use crate::report::{Record, print};
use crate::run::pool::{Mode, Worker};
use crate::run::schedule::Plan;
use crate::settings::Execution;
use crate::suite::discover::discover;
use crate::sys::scratch::Scratch;
use crate::sys::{self, child};
use crate::worker::shell::passes::PassProbe;
use crate::worker::tools::unified_diff;

/// Runs the command.
pub fn main(options: &Bisect) -> Result<u8> {
    let scratch = Scratch::new()?;
    let tests = discover(&options.inputs, &options.setup, &scratch)?.tests;
    let [test] = tests.as_slice() else { bail!("--passes takes one test, but the paths name {}", tests.len()) };
    ensure!(test.foreign.is_none() && test.config.syntax != Syntax::Bash, "--passes needs a test in sh or Tcl syntax");
    let execution = Execution::default();
    let mut plan = Plan::new(&tests, &execution, &scratch)?;
    let mut worker = Worker::default();
    let mut run = |limit, wants_ir| -> Result<Record> {
        plan.template.mode = Mode::Probe(PassProbe { limit, wants_ir, ..PassProbe::default() });
        let record = plan.run(test, &mut worker, &|| sys::interrupt().is_some());
        child::check_interrupt()?;
        Ok(record)
    };
    // An expected failure has a guilty pass as well.
    let fails = |record: &Record| matches!(record.code(), Code::Fail | Code::Timeout | Code::Xfail);

    let whole = run(usize::MAX, false)?;
    ensure!(fails(&whole), "the test does not fail, so there is nothing to find:\n{}", whole.account());
    let total = whole.outcome.pass_probe.as_ref().map(|probe| probe.passes.len());
    ensure!(total != Some(0), "the test fails before any 'opt' command runs a pass:\n{}", whole.account());
    let unoptimised = run(0, false)?;
    ensure!(
        !fails(&unoptimised),
        "the test also fails when no pass runs, so no pass is to blame:\n{}",
        unoptimised.account()
    );

    // A worker that crashed or hung has not told how many passes there are, so the limit is doubled until it fails.
    let (mut good, mut bad) = (0, total);
    while bad != Some(good + 1) {
        let limit = bad.map_or(2 * good + 1, |bad| good.midpoint(bad));
        ensure!(limit < i32::MAX as usize, "the test fails only now and then");
        let has_failed = fails(&run(limit, false)?);
        print(&format!("with {limit} passes: {}\n", if has_failed { "fails" } else { "passes" }))?;
        if has_failed { bad = Some(limit) } else { good = limit }
    }

    let guilty = good + 1;
    let record = run(guilty, true)?;
    let probe = record.outcome.pass_probe.clone().unwrap_or_default();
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
    print(&format!("\nPass {guilty}{of} is the first bad pass: {name}\n{change}\n{}", record.account()))?;
    Ok(0)
}
