//! `indvars`: decides comparisons of induction variables, computes their final values, merges and widens them.
//! Also `loop-deletion`, which removes the loops that this leaves with nothing to do.

use crate::analysis::evolution::{Evolution, Induction};
use crate::analysis::loops::{Loops, MUST_PROGRESS};
use crate::analysis::range::Range;
use crate::analysis::trips::Trips;
use crate::prelude::*;

const REPLACED: Stat = Stat("indvars", "Number of exit values replaced");
const COMPARISONS: Stat = Stat("indvars", "Number of IV comparisons eliminated");
const MERGED: Stat = Stat("indvars", "Number of congruent IVs eliminated");
const WIDENED: Stat = Stat("indvars", "Number of indvars widened");
const DELETED: Stat = Stat("loop-delete", "Number of loops deleted");

pub(crate) fn run(f: &mut Func) {
    let (dominators, loops) = super::canonical::prepare(f);
    for id in loops.ids() {
        let Some(mut evolution) = Evolution::new(f, &loops, id) else { continue };
        merge_equal(f, &mut evolution);
        if let Some((round, edge)) = evolution.last_round(f, &loops, id, &dominators) {
            use_last_round(f, &loops, id, &evolution, round);
            if loops.exit_edges(f, id) == [edge] {
                replace_exit_values(f, &evolution, round, edge.1);
            }
        }
        evolution.inductions.iter().for_each(|induction| _ = widen(f, &loops, id, &evolution, induction));
    }
}

fn merge_equal(f: &mut Func, evolution: &mut Evolution) {
    let mut seen = FxHashMap::<_, Induction>::default();
    evolution.inductions.retain(|induction| {
        let first = seen.entry((induction.start, induction.step.clone())).or_insert_with(|| induction.clone());
        let is_first = first.phi == induction.phi;
        if !is_first {
            f.merge_promises(first.next, induction.next, Change::Absorb);
            f.replace(induction.phi, first.phi.into());
            f.count(MERGED);
        }
        is_first
    });
}

/// Uses the ranges that values have in a loop that ends by a known round.
fn use_last_round(f: &mut Func, loops: &Loops, id: usize, evolution: &Evolution, round: u64) {
    let range_of = |f: &Func, value| {
        evolution.affine(f, value).and_then(|affine| affine.range_until(round)).or_else(|| f.range(value))
    };
    for inst in loops.insts(f, id) {
        let Shape::ICmp(predicate, a, b) = f.shape(inst) else {
            if !f.is_vector(inst) && f.operands(inst).first().is_some_and(|&first| evolution.affine(f, first).is_some())
            {
                crate::passes::correlated::refine(f, inst, &range_of);
            }
            continue;
        };
        if let Some(outcome) =
            range_of(f, a).zip(range_of(f, b)).and_then(|(a, b): (Range, Range)| a.compare(predicate, b))
        {
            let outcome = f.constant_like(inst, outcome);
            f.replace(inst, outcome);
            f.count(COMPARISONS);
        }
    }
}

fn replace_exit_values(f: &mut Func, evolution: &Evolution, round: u64, exit: Block) {
    for phi in f.phi_list(exit) {
        if let Some(affine) = f.only_incoming(phi).and_then(|value| evolution.affine(f, value)) {
            let last = f.constant_like(phi, affine.at(round));
            f.replace(phi, last);
            f.count(REPLACED);
        }
    }
}

/// Gives a counter that is extended in every round the wider type, if it cannot wrap.
fn widen(f: &mut Func, loops: &Loops, id: usize, evolution: &Evolution, induction: &Induction) -> Option<()> {
    let Induction { phi, start, next, .. } = *induction;
    let is_signed_extension = |f: &Func, user: Inst| {
        f[user].op == Op::Cast(SExt) || (f[user].op == Op::Cast(ZExt) && f.has(user, Flags::NNEG))
    };
    let wide = f.users(phi).find(|&user| is_signed_extension(f, user)).map(|user| f[user].ty)?;
    let is_native = f.ctx().layout().native_widths.contains(&f.type_width(wide));
    (is_native && f[next].op == Op::Binary(Add) && f.has(next, Flags::NSW)).then_some(())?;
    let (header, end) = (loops.all[id].header, f.end(evolution.preheader));
    let start = f.before(end).cast(SExt, start, wide);
    let wide_phi = f.phi(header, wide, [(start, evolution.preheader)]);
    let wide_phi = f.named(wide_phi, "indvars.iv");
    let (flags, step) = (f[next].flags, induction.step.sext_or_trunc(f.type_width(wide)));
    let wide_next = f.before(next).flagged(Add, flags & Flags::NSW, wide_phi, step);
    f.named(wide_next, "indvars.iv.next");
    f.body.push_operands(wide_phi.as_inst()?, &[wide_next, evolution.latch.into()]);
    for (narrow, value) in [(next, wide_next), (phi, wide_phi)] {
        for user in distinct(f.users(narrow)) {
            match f.shape(user) {
                _ if is_signed_extension(f, user) && f[user].ty == wide => f.replace(user, value),
                // Extending the sign keeps both the signed and the unsigned order.
                Shape::ICmp(_, a, bound)
                    if a == narrow.into()
                        && loops.is_invariant(f, id, bound)
                        && !loops.is_invariant(f, id, user.into()) =>
                {
                    let bound = f.before(end).cast(SExt, bound, wide);
                    f.body.set_operands(user, &[value, bound]);
                }
                _ => {}
            }
        }
        let (place, ty) = (if narrow == phi { f.insertion_point(header)? } else { next }, f[narrow].ty);
        let truncated = f.before(place).compute(Op::Cast(Trunc), Flags::NSW, ty, &[value]);
        f.replace(narrow, truncated);
        f.erase_if_dead([truncated]);
    }
    f.count(WIDENED);
    Some(())
}

/// Removes innermost loops that have no effect, whose values nothing uses, and that are known or required to end.
pub(crate) fn delete_dead_loops(f: &mut Func) {
    let (dominators, loops) = super::canonical::prepare(f);
    for id in loops.ids().filter(|&id| loops.all[id].is_innermost) {
        let (Some(evolution), &[exit]) = (Evolution::new(f, &loops, id), &loops.exits(f, id)[..]) else { continue };
        let must_end = f.is_marked(AttrKind::MustProgress) || loops.has_hint(f, id, MUST_PROGRESS);
        let is_idle = loops.insts(f, id).into_iter().all(|inst| !f.has_side_effects(inst) && f[inst].ty != Type::TOKEN);
        let gives_nothing =
            f.phis(exit).all(|phi| f.only_incoming(phi).is_some_and(|value| loops.is_invariant(f, id, value)));
        let ends = || {
            let is_counted =
                || evolution.last_round(f, &loops, id, &dominators).is_some() || Trips::of(f, &loops, id).is_some();
            must_end || (is_counted() && !has_other_cycle(f, &loops, id))
        };
        if is_idle && gives_nothing && loops.is_dedicated_exit(f, id, exit) && !f.is_exception_pad(exit) && ends() {
            f.fold_trivial_phis(exit);
            f.replace_operand(f.end(evolution.preheader), loops.all[id].header, exit);
            f.erase_blocks(&loops.all[id].blocks);
            f.count(DELETED);
        }
    }
}

/// Whether an innermost loop holds a cycle with several entries, which its own count of rounds does not bound.
pub(super) fn has_other_cycle(f: &Func, loops: &Loops, id: usize) -> bool {
    let mut earlier = FxHashSet::default();
    for &block in &loops.all[id].blocks[1..] {
        earlier.insert(block);
        if f.successors(block).any(|successor| earlier.contains(&successor)) {
            return true;
        }
    }
    false
}
