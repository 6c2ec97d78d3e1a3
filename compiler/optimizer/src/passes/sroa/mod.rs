//! `sroa`: cuts an `alloca` into the pieces that are accessed on their own, and promotes those that it can.

mod debug;
mod prepare;
mod rewrite;
mod slices;

use super::mem2reg;
use crate::prelude::*;

const REPLACED: Stat = Stat("sroa", "Number of allocas analyzed for replacement");
/// Promotion exposes more to split, as when a slot held the address of another. Real code needs two or three rounds.
const MAX_ROUNDS: usize = 8;

/// The options of `sroa`.
pub(crate) struct Options;

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "preserve-cfg" | "modify-cfg" => parameter.only(true)?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f);
    }
}

fn run(f: &mut Func) {
    let mut done = FxHashSet::default();
    for _ in 0..MAX_ROUNDS {
        let mut pending: Vec<Inst> =
            f.insts(f.entry()).filter(|&inst| f.is_static_alloca(inst) && !done.contains(&inst)).collect();
        let (mut changed, mut splits) = (false, debug::Splits::default());
        while let Some(alloca) = pending.pop() {
            let is_scalar = matches!(f[alloca].op, Op::Alloca { ty, .. } if !f.ctx().is_aggregate(ty));
            if !f.is_live(alloca) || (is_scalar && mem2reg::is_promotable(f, alloca)) {
                continue;
            }
            prepare::run(f, alloca);
            if let Some(layout) = f.is_live(alloca).then(|| slices::analyze(f, alloca)).flatten() {
                f.count(REPLACED);
                let (pieces, split) = rewrite::run(f, alloca, &layout);
                changed |= split;
                if f.has_debug_records() && pieces != [alloca] {
                    let stretches = layout.pieces.iter().map(|piece| piece.bytes.clone());
                    splits.insert(alloca.into(), pieces.iter().copied().zip(stretches).collect());
                }
                done.extend(pieces.into_iter().filter(|_| !split));
            }
        }
        debug::redeclare(f, &splits);
        let promotable: Vec<Inst> = f.insts(f.entry()).filter(|&inst| mem2reg::is_promotable(f, inst)).collect();
        if !promotable.is_empty() {
            mem2reg::promote(f, &promotable);
            done.clear();
        } else if !changed {
            break;
        }
    }
}
