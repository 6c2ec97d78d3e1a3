//! `loop-vectorize`: runs most rounds of a counted loop of one block several at a time, in a new loop before it.
//!
//! The old loop stays, and always runs the last round at least. So whatever is used after the loop still comes from
//! it, and it can run all rounds where the new loop would be wrong: when there are few, or when arrays overlap.

mod overlap;
mod plan;
mod walks;
mod widen;

use flint_ir::Architecture;

use crate::analysis::alias::Aliases;
use crate::analysis::evolution::{Evolution, Expander};
use crate::prelude::*;
use plan::Plan;
use walks::Walk;

const VECTORIZED: Stat = Stat("loop-vectorize", "Number of loops vectorized");
/// The hint on a loop that this pass has made or left.
const DONE: &str = "llvm.loop.isvectorized";

pub(crate) fn run(f: &mut Func) {
    let is_unwanted = [AttrKind::OptSize, AttrKind::MinSize, AttrKind::NoImplicitFloat, AttrKind::StrictFp];
    if is_unwanted.iter().any(|&kind| f.is_marked(kind)) || !has_vector_registers(f) {
        return;
    }
    if !f.loops().all.iter().any(|found| found.blocks.len() == 1) {
        return;
    }
    let (dominators, loops) = super::canonical::prepare(f);
    let (aliases, mut e) = (Aliases::default(), Evolution::new(f, &dominators, &loops));
    // The analysis ends with the first new block, so all that it gives is built before.
    let (mut expander, mut jobs) = (Expander::on_round_numbers(), Vec::new());
    for id in loops.ids().filter(|&id| loops.all[id].blocks.len() == 1) {
        let is_refused = loops.has_hint(e.f, id, DONE) || asks_for_scalars(e.f, loops.all[id].header);
        let Some(preheader) = loops.preheader(e.f, id).filter(|_| !is_refused) else { continue };
        e.refuel();
        let Some(plan) = Plan::new(&Walk { e: &e, aliases: &aliases, id, preheader }) else { continue };
        let outside = e.f.end(preheader);
        let last_round = expander.expand(&mut e, plan.count, outside);
        let starts: Vec<Value> =
            plan.streams.iter().map(|stream| expander.expand(&mut e, stream.start, outside)).collect();
        jobs.push((plan, preheader, last_round, starts));
    }
    for (plan, preheader, last_round, starts) in jobs {
        widen::apply(f, &plan, preheader, last_round, &starts);
        f.count(VECTORIZED);
    }
}

/// Whether the code generator keeps vectors of 128 bits in registers, as it does not in a kernel's code.
fn has_vector_registers(f: &Func) -> bool {
    let attrs = crate::ir::calls::attributes_of(f.module, f.id).function;
    let features = f.ctx().attr_string(attrs, "target-features").unwrap_or_default();
    let lacks = |feature: &[u8]| matches!(feature, b"-sse" | b"-sse2" | b"-neon" | b"-fp-armv8" | b"+soft-float");
    matches!(f.module.triple.architecture(), Architecture::X86_64 | Architecture::AArch64)
        && !features.split(|&byte| byte == b',').any(lacks)
}

/// `#pragma clang loop vectorize(disable)` comes as either of two hints.
fn asks_for_scalars(f: &Func, block: Block) -> bool {
    let Some(hints) = f.attachment(f.end(block), MdKind::LOOP) else { return false };
    let ctx = f.ctx();
    ctx.md_fields(hints).iter().filter_map(|hint| hint.md()).any(|hint| {
        let (name, value) = (ctx.md_operand(hint, 0), ctx.md_operand(hint, 1).and_then(|value| ctx.md_as_int(value)));
        match name.and_then(|name| ctx.md_as_string(name)) {
            Some(b"llvm.loop.vectorize.enable") => value.is_some_and(|value| value.is_zero()),
            Some(b"llvm.loop.vectorize.width") => value.is_some_and(|value| value.is_one()),
            name => name == Some(b"llvm.loop.disable_nonforced"),
        }
    })
}
