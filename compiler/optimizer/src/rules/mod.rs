//! Applies the identities in `rules/`, which the build compiles to tables.
//!
//! The class of an instruction picks a list of rules, and the classes of its operands and of theirs rule out most of
//! those. The rest are matched in order. `docs/internals/rules.md` describes the notation.

mod build;
mod condition;
#[cfg(test)]
mod instances;
mod matcher;
mod numbers;
mod term;
#[cfg(test)]
mod tests;

use crate::prelude::*;
use matcher::Match;
pub(crate) use term::Kind;
use term::{Class, REPEAT, Rule};

/// The replacement for an instruction by the first rule of a kind that applies.
pub(crate) fn apply(f: &mut Func, inst: Inst, kind: Kind) -> Option<Value> {
    let rules = term::rules_for(Class::of(f, inst.into())?, kind);
    if rules.is_empty() {
        return None;
    }
    let [near, far] = classes_below(f, inst);
    for rule in term::candidates(rules, near) {
        if rule.needs[0] & !near == 0
            && rule.needs[1] & !far == 0
            && let Some(value) = apply_rule(f, inst, rule)
        {
            f.count(Stat("rule", rule.name()));
            return Some(value);
        }
    }
    None
}

fn apply_rule(f: &mut Func, inst: Inst, rule: &'static Rule) -> Option<Value> {
    let found = Match::find(f, inst, rule)?;
    let ty = f[inst].ty;
    found.build(f, rule.result(), Some(ty)).filter(|&value| f.ty(value) == ty)
}

/// The classes among the operands of an instruction, and among theirs, with [`REPEAT`] if any of them is there twice.
fn classes_below(f: &Func, inst: Inst) -> [u64; 2] {
    // No operation in a rule has more than three operands and a callee.
    const MOST: usize = 4;
    let (mut classes, mut seen) = ([0; 2], SmallVec::<[Value; MOST * (1 + MOST)]>::new());
    let mut repeat = |value| {
        let is_repeat = seen.contains(&value);
        seen.push(value);
        if is_repeat { REPEAT } else { 0 }
    };
    for &operand in f.operands(inst).iter().take(MOST) {
        classes[1] |= repeat(operand);
        let Some(class) = Class::of(f, operand) else { continue };
        classes[0] |= class.bit();
        if let Some(inner) = operand.as_inst() {
            for &below in f.operands(inner).iter().take(MOST) {
                classes[1] |= Class::of(f, below).map_or(0, Class::bit) | repeat(below);
            }
        }
    }
    classes
}
