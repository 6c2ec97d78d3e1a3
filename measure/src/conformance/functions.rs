//! Comparisons of single functions that one of LLVM's passes changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::Result;
use rayon::prelude::*;
use regex::{Captures, Regex};

use crate::lab::{Lab, Side};
use crate::suite::Suite;
use crate::table;

/// Each pass with the folder of its tests.
const PASSES: [(&str, &str); 8] = [
    ("instcombine<no-verify-fixpoint>", "InstCombine"),
    ("instsimplify", "InstSimplify"),
    ("gvn", "GVN"),
    ("sroa", "SROA"),
    ("simplifycfg", "SimplifyCFG"),
    ("licm", "LICM"),
    ("dse", "DeadStoreElimination"),
    ("early-cse", "EarlyCSE"),
];
/// Edits that nearly always change what a function does.
const FAULTS: [(&str, &str); 6] = [
    ("= add ", "= sub "),
    ("= and ", "= or "),
    ("= lshr ", "= ashr "),
    ("= icmp eq ", "= icmp ne "),
    ("= icmp ult ", "= icmp uge "),
    ("= icmp slt ", "= icmp sge "),
];

static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^define [^@\n]*(@[^(\n]+)\(.*?^\}").expect("a fixed, valid pattern"));

/// Each function of a module by name, without comments and metadata, and with its values numbered in order.
fn functions(module: &str) -> BTreeMap<String, String> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\s*;.*$|,? ![\w.]+ !\d+| #\d+|^\s*#dbg_.*\n").expect("a fixed, valid pattern")
    });
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)%([-\w.$]+)|^([-\w.$]+):").expect("a fixed, valid pattern"));
    let mut all = BTreeMap::new();
    for function in FUNCTION.captures_iter(module) {
        let mut numbers = HashMap::new();
        let number = |found: &Captures<'_>| {
            let (name, next) = (found.get(1).or(found.get(2)).map(|name| name.as_str().to_owned()), numbers.len());
            format!("%{}", numbers.entry(name).or_insert(next))
        };
        all.insert(function[1].to_owned(), NAME.replace_all(&NOISE.replace_all(&function[0], ""), number).into_owned());
    }
    all
}

/// One test, before and after LLVM's pass.
struct Change {
    before: String,
    after: String,
    /// The functions that differ, as they are afterwards.
    functions: BTreeMap<String, String>,
}

fn opt(lab: &Lab, side: Side, pass: &str, module: &[u8]) -> Option<String> {
    String::from_utf8(lab.filter(side, "opt", &["-S", &format!("-passes={pass}")], module)?).ok()
}

fn changes(lab: &Lab, suite: &Suite<'_>, (pass, folder): (&str, &str)) -> Vec<Change> {
    let change = |test: &String| {
        let before = opt(lab, Side::Llvm, "verify", &suite.read(test))?;
        let after = opt(lab, Side::Llvm, pass, before.as_bytes())?;
        let (old, mut new) = (functions(&before), functions(&after));
        new.retain(|name, code| old.get(name).is_some_and(|old| old != code));
        Some(Change { before, after, functions: new })
    };
    let prefix = format!("Transforms/{folder}/");
    suite.tests.par_iter().filter(|test| test.starts_with(&prefix)).filter_map(change).collect()
}

pub fn peepholes(lab: &Lab, suite: &Suite<'_>) {
    table::heading("Functions that LLVM's pass changes", &["Pass", "The same code as LLVM's", "No more lines"]);
    for &(pass, folder) in &PASSES[..2] {
        let (mut total, mut same, mut no_longer) = (0, 0, 0);
        for change in changes(lab, suite, (pass, folder)) {
            let ours = functions(&opt(lab, Side::Flint, pass, change.before.as_bytes()).unwrap_or_default());
            for (name, theirs) in &change.functions {
                total += 1;
                same += usize::from(ours.get(name) == Some(theirs));
                no_longer +=
                    usize::from(ours.get(name).is_some_and(|own| own.lines().count() <= theirs.lines().count()));
            }
        }
        let name = pass.split('<').next().unwrap_or(pass);
        println!("| `{name}` | {} | {} |", table::share(same, total), table::share(no_longer, total));
    }
}

/// The word that `refines` has for each function.
fn judge(lab: &Lab, before: &str, after: &str) -> Result<BTreeMap<String, String>> {
    let folder = tempfile::tempdir()?;
    let files = [folder.path().join("before.ll"), folder.path().join("after.ll")];
    std::fs::write(&files[0], before)?;
    std::fs::write(&files[1], after)?;
    let output = lab.call(Side::Flint, "refines", &files, b"");
    let mut words = BTreeMap::new();
    for line in String::from_utf8_lossy(&output.stdout).lines().filter(|line| line.starts_with('@')) {
        if let Some((name, rest)) = line.split_once(": ") {
            words.insert(name.to_owned(), rest.split(' ').next().unwrap_or(rest).to_owned());
        }
    }
    Ok(words)
}

/// The module with one fault in each changed function that has room for one, and the names of those.
fn with_faults(change: &Change) -> (String, Vec<String>) {
    let mut names = Vec::new();
    let spoil = |function: &Captures<'_>| {
        let fault =
            FAULTS.iter().find(|fault| function[0].contains(fault.0) && change.functions.contains_key(&function[1]));
        let Some((right, wrong)) = fault else { return function[0].to_owned() };
        names.push(function[1].to_owned());
        function[0].replacen(right, wrong, 1)
    };
    (FUNCTION.replace_all(&change.after, spoil).into_owned(), names)
}

/// LLVM's output is taken to be right.
pub fn refinement(lab: &Lab, suite: &Suite<'_>) -> Result<()> {
    let (mut verdicts, mut on_faults) = (Vec::new(), Vec::new());
    for (position, pass) in PASSES.into_iter().enumerate() {
        let both = |change: &Change| -> Result<[Vec<Option<String>>; 2]> {
            let words = judge(lab, &change.before, &change.after)?;
            // In the tests of the peephole passes, nearly every instruction matters to the result.
            let (spoiled, names) = if position < 2 { with_faults(change) } else { Default::default() };
            let caught = if names.is_empty() { BTreeMap::new() } else { judge(lab, &change.before, &spoiled)? };
            Ok([
                change.functions.keys().map(|name| words.get(name).cloned()).collect(),
                names.iter().map(|name| caught.get(name).cloned()).collect(),
            ])
        };
        for [words, caught] in changes(lab, suite, pass).par_iter().map(both).collect::<Result<Vec<_>>>()? {
            verdicts.extend(words);
            on_faults.extend(caught);
        }
    }
    let is_judged = |word: &Option<String>| word.as_ref().is_some_and(|word| word != "skipped");
    let is_wrong = |word: &Option<String>| word.as_deref() == Some("WRONG");
    table::agreement(
        "Functions that one of eight of LLVM's passes changes, and `refines` judges",
        verdicts.iter().map(is_judged),
    );
    table::agreement("Of those, accepted", verdicts.iter().filter(|word| is_judged(word)).map(|word| !is_wrong(word)));
    table::agreement("Functions with a planted fault that it finds", on_faults.iter().map(is_wrong));
    Ok(())
}

#[test]
fn names_and_metadata_do_not_count() {
    let first = "define i8 @f(i8 %x) #0 {\nentry:\n  %y = add i8 %x, 1, !dbg !3 ; note\n  ret i8 %y\n}\n";
    let second = "define i8 @f(i8 %a) {\nstart:\n  %b = add i8 %a, 1\n  ret i8 %b\n}\n";
    assert_eq!(functions(first), functions(second));
    assert_ne!(functions(first), functions(&second.replace("ret i8 %b", "ret i8 %a")));
}
