//! How far Flint's verdicts and output agree with LLVM's.

mod functions;
mod tools;

use anyhow::Result;

use crate::lab::Lab;
use crate::suite::{FOLDERS, Report, Runner, Suite, WARM, passes};
use crate::table;

/// The comparisons that start several processes for each file take one file in this many.
const SPARSE: usize = 4;

pub fn run(lab: &Lab) -> Result<()> {
    let suite = Suite::copy(lab, "llvm", &FOLDERS, ".ll")?;
    let theirs = suite.run(Runner::Python, &suite.tests)?;

    table::heading("The runner and FileCheck", &["Comparison", "Agree"]);
    for (what, flags) in [("", &[][..]), (", with warm start", WARM)] {
        let ours = suite.run(Runner::OnLlvm(flags), &suite.tests)?;
        let agrees = theirs.iter().map(|(test, entry)| ours.get(test).is_some_and(|own| own["code"] == entry["code"]));
        table::agreement(&format!("Python lit's verdict, on LLVM's tools{what}"), agrees);
    }
    let own_tests = Suite::copy(lab, "filecheck", &["FileCheck"], ".txt")?;
    let report = own_tests.run(Runner::Builtin(&[]), &own_tests.tests)?;
    table::agreement("LLVM's tests of FileCheck pass", own_tests.tests.iter().map(|test| passes(&report, test)));
    tools::filecheck(lab, &suite.filecheck_calls(&suite.sample(SPARSE))?);

    table::heading("Reading and writing IR", &["Comparison", "Agree"]);
    tools::round_trips(lab, &suite, &suite.sample(SPARSE));

    let ours = suite.run(Runner::Builtin(&["--verify"]), &suite.tests)?;
    pass_rates(&theirs, &ours);
    functions::peepholes(lab, &suite);

    table::heading("Refinement", &["Count", "Result"]);
    let counts = ours.values().filter_map(|entry| entry["refinement"]["wrong"].as_u64());
    table::agreement("Tests on which `--verify` finds no fault in Flint's `opt`", counts.map(|wrong| wrong == 0));
    functions::refinement(lab, &suite)
}

/// A test counts if it passes on LLVM's tools. Others need another target, tool or release.
fn pass_rates(theirs: &Report, ours: &Report) {
    table::heading("LLVM's tests on Flint's compiler", &["Folder", "Pass, of those that pass on LLVM's tools"]);
    let counted = || theirs.keys().filter(|test| passes(theirs, test));
    for folder in FOLDERS {
        let results: Vec<bool> =
            counted().filter(|test| test.starts_with(&format!("{folder}/"))).map(|test| passes(ours, test)).collect();
        if !results.is_empty() {
            table::agreement(&format!("`{folder}`"), results);
        }
    }
    table::agreement("All", counted().map(|test| passes(ours, test)));
}
