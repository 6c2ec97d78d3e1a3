//! Every rule fires, and `flint_refines` accepts what it makes: on every input at small widths, and by search at real ones.

use fastrand::Rng;
use flint_refines::{Options, Verdict};

use super::instances::instance;
use super::term::{Head, Rule, Term, all_rules};
use crate::prelude::*;

const SMALL_WIDTHS: &[u32] = &[1, 2, 3, 3, 4, 4, 4, 5];
const REAL_WIDTHS: &[u32] = &[8, 16, 16, 32, 32, 64];
/// How many instances may be tried for each one that is to fire.
const TRIES: usize = 40;
/// How many are tried before a rule is said never to fire.
const MOST_TRIES: usize = 60_000;

fn parse(text: &str) -> Module {
    let loaded = flint_reader::read(text.as_bytes(), "rule", &flint_reader::Options::default());
    loaded.unwrap_or_else(|error| panic!("{error} in\n{text}")).module
}

/// The module with the rule applied to the value that its function returns, if it applies.
fn rewritten(rule: &'static Rule, text: &str) -> Option<Module> {
    let mut module = parse(text);
    let (id, _) = module.globals.bodies().next()?;
    Func::open(&mut module, &mut Session::default(), id, |f| {
        let root = f.operand(f.end(f.entry()), 0).as_inst()?;
        let value = super::apply_rule(f.before(root), root, rule)?;
        f.body.replace_all_uses(root, value);
        f.erase_if_dead([root.into()]);
        Some(())
    })??;
    Some(module)
}

fn choices(term: &Term) -> usize {
    let own = usize::from(matches!(term.head, Head::Constant(_) | Head::FloatConstant(_)));
    own + term.operands().iter().map(choices).sum::<usize>()
}

/// The verdict on a change, unless that is wrong.
fn judge(before: &str, after: &Module) -> Result<Verdict, String> {
    let judgement =
        flint_refines::judge(&parse(before), after, &Options::default()).expect("there is no solver").remove(0);
    if matches!(judgement.verdict, Verdict::Wrong(_)) {
        let after = String::from_utf8_lossy(&flint_ir::print::module(after)).into_owned();
        return Err(format!("it turns\n{before}into{after}{judgement}"));
    }
    Ok(judgement.verdict)
}

fn check(rule: &'static Rule, seed: u64, effort: usize) -> Result<(), String> {
    let (mut rng, mut seen) = (Rng::with_seed(seed), FxHashSet::default());
    let wanted = effort * (1 + 2 * choices(rule.pattern()));
    let (mut accepted, mut doubt) = (0, "it never fires".to_owned());
    for attempt in 0..MOST_TRIES.max(wanted * TRIES) {
        if accepted == wanted || (accepted > 0 && attempt > wanted * TRIES) {
            break;
        }
        let widths = if attempt % 5 == 4 { REAL_WIDTHS } else { SMALL_WIDTHS };
        let Some(text) = instance(rule, widths, &mut rng).filter(|text| seen.insert(text.clone())) else { continue };
        let Some(after) = rewritten(rule, &text) else { continue };
        match judge(&text, &after)? {
            Verdict::Skipped(reason) => doubt = format!("it cannot be judged: {reason}"),
            _ => accepted += 1,
        }
        // The whole pass asserts that it ends, which it would not if another rule undid this one.
        if accepted % 2 == 1 {
            let mut module = parse(&text);
            let (id, _) = module.globals.bodies().next().expect("an instance is a function");
            Func::open(&mut module, &mut Session::default(), id, crate::combine::run);
            judge(&text, &module).map_err(|message| format!("with the other rules, {message}"))?;
        }
    }
    if accepted == 0 { Err(doubt) } else { Ok(()) }
}

/// `FLINT_RULE_EFFORT` multiplies the instances, and `FLINT_RULE` keeps only the rules whose names contain it.
#[test]
fn every_rule_fires_and_is_right() {
    let effort = std::env::var("FLINT_RULE_EFFORT").map_or(2, |text| text.parse().expect("a number"));
    let only = std::env::var("FLINT_RULE").unwrap_or_default();
    let mut failures = Vec::new();
    for (index, rule) in all_rules().iter().enumerate().filter(|(_, rule)| rule.name().contains(&only)) {
        let outcome = std::panic::catch_unwind(|| check(rule, index as u64, effort));
        if let Err(message) = outcome.unwrap_or(Err("it panics".into())) {
            failures.push(format!("rule {}: {message}\n", rule.name()));
        }
    }
    assert!(failures.is_empty(), "{} rules fail:\n{}", failures.len(), failures.concat());
}
