//! What an action and a test cost on a build farm, and a model of a large run from those costs.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

use crate::lab::{Lab, Side};
use crate::suite::Suite;
use crate::table;

const FEW_TESTS: usize = 20;
const ROUNDS: usize = 5;
const MODEL_TESTS: f64 = 100_000.0;

/// In seconds.
#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    client: f64,
}

impl Cost {
    /// What each of `count` things adds to a run that costs `less` without them.
    fn per_extra(self, less: Cost, count: usize) -> Cost {
        Cost { wall: (self.wall - less.wall) / count as f64, client: (self.client - less.client) / count as f64 }
    }
}

struct Costs {
    action: Cost,
    test: Cost,
    local_test: Cost,
}

pub fn run(lab: &Lab, server: &str) -> Result<()> {
    let sides = [measure(lab, server, Side::Flint, 1000)?, measure(lab, server, Side::Llvm, 120)?];
    table::heading("Costs", &["Cost", "Built-in `opt`", "LLVM's `opt`"]);
    let row = |what: &str, seconds: fn(&Costs) -> f64| {
        println!("| {what} | {:.2} ms | {:.2} ms |", 1000.0 * seconds(&sides[0]), 1000.0 * seconds(&sides[1]));
    };
    row("One action, wall time", |costs| costs.action.wall);
    row("One action, CPU time of the client", |costs| costs.action.client);
    row("One more test in an action, wall time", |costs| costs.test.wall);
    row("One more test in an action, CPU time of the client", |costs| costs.test.client);
    row("One more test with no farm, wall time under `-j1`", |costs| costs.local_test.wall);

    let columns =
        ["`opt`", "Workers", "Tests in an action", "Actions", "The workers' wall time", "The client's CPU time"];
    table::heading("A model of 100,000 tests", &columns);
    for (name, costs) in ["Built-in", "LLVM's"].iter().zip(&sides) {
        for workers in [10.0, 100.0, 1000.0] {
            let (tests, actions, total) = model(costs.action, costs.test, workers);
            println!("| {name} | {workers} | {tests} | {actions} | {:.1} s | {:.0} s |", total.wall, total.client);
        }
    }
    Ok(())
}

fn measure(lab: &Lab, server: &str, side: Side, many: usize) -> Result<Costs> {
    let mut suite = Suite::empty(lab, &format!("farm-{many}"), ".ll")?;
    for number in 0..many {
        let text = format!(
            "; RUN: opt -S %s | FileCheck %s\n; CHECK: ret i32 {number}\ndefine i32 @f() {{\n  ret i32 {number}\n}}\n"
        );
        suite.tests.push(format!("{number}.ll"));
        std::fs::write(suite.root.join(&suite.tests[number]), text)?;
    }
    let median = |count: usize, flags: &[&str]| -> Result<Cost> {
        // The first run uploads what the server lacks, and records the times by which actions are cut.
        time_run(lab, &suite, side, count, flags)?;
        let mut runs: Vec<Cost> =
            (0..ROUNDS).map(|_| time_run(lab, &suite, side, count, flags)).collect::<Result<_>>()?;
        runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        let wall = runs[ROUNDS / 2].wall;
        runs.sort_by(|a, b| a.client.total_cmp(&b.client));
        Ok(Cost { wall, client: runs[ROUNDS / 2].client })
    };
    let on_farm =
        |batch| ["--remote-executor", server, "--no-remote-fallback", "--remote-jobs", "1", "--remote-batch", batch];
    let one_action = median(FEW_TESTS, &on_farm("600"))?;
    Ok(Costs {
        action: median(FEW_TESTS, &on_farm("0"))?.per_extra(one_action, FEW_TESTS - 1),
        test: median(many, &on_farm("600"))?.per_extra(one_action, many - FEW_TESTS),
        local_test: median(many, &["-j1"])?.per_extra(median(FEW_TESTS, &["-j1"])?, many - FEW_TESTS),
    })
}

fn time_run(lab: &Lab, suite: &Suite<'_>, side: Side, count: usize, flags: &[&str]) -> Result<Cost> {
    let mut command = Command::new(&lab.lit);
    match side {
        Side::Flint => command.args(["--compiler", "builtin"]),
        Side::Llvm => command.args(["--compiler", "path", "--path"]).arg(&lab.llvm_bin),
    };
    command.arg("-q").args(flags).args(&suite.tests[..count]).current_dir(&suite.root);
    command.env("XDG_CACHE_HOME", lab.folder("farm-state")?).stdout(Stdio::null());
    let start = Instant::now();
    let ended = command.spawn()?.wait4()?;
    ensure!(ended.status.success(), "a run with {flags:?} failed");
    Ok(Cost { wall: start.elapsed().as_secs_f64(), client: (ended.rusage.utime + ended.rusage.stime).as_secs_f64() })
}

/// The tests in an action, the number of actions, and the cost of the whole run.
fn model(action: Cost, test: Cost, workers: f64) -> (f64, f64, Cost) {
    // As the runner does, an action may take a power of two from 2 to 16 seconds, and at most 1,000 tests.
    let length = (MODEL_TESTS * test.wall / (2.0 * workers)).log2().floor().exp2().clamp(2.0, 16.0);
    let tests = ((length / test.wall).min(1000.0) / 2.0).floor().max(1.0);
    let actions = (MODEL_TESTS / tests).ceil();
    let wall = (actions / workers).ceil() * (action.wall + tests * test.wall);
    (tests, actions, Cost { wall, client: actions * action.client + MODEL_TESTS * test.client })
}

#[test]
fn actions_shrink_until_every_worker_has_some() {
    let (action, test) = (Cost { wall: 0.25, client: 0.0625 }, Cost { wall: 0.0625, client: 0.0 });
    let (tests, actions, total) = model(action, test, 10.0);
    assert_eq!((tests, actions, total.wall, total.client), (128.0, 782.0, 79.0 * 8.25, 48.875));
    let (tests, actions, total) = model(action, test, 1000.0);
    assert_eq!((tests, actions, total.wall), (16.0, 6250.0, 7.0 * 1.25));
}
