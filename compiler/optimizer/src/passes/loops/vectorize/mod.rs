//! `loop-vectorize`: runs most rounds of a counted loop of one block several at a time, in a new loop before it.
//!
//! The old loop stays, and always runs the last round at least. So whatever is used after the loop still comes from
//! it, and it can run all rounds where the new loop would be wrong: when there are few, or when arrays overlap.

mod overlap;
mod plan;
mod widen;

use flint_ir::Architecture;

use super::walks::Walk;
use crate::analysis::alias::Aliases;
use crate::analysis::trips::Trips;
use crate::prelude::*;
use plan::Plan;

const VECTORIZED: Stat = Stat("loop-vectorize", "Number of loops vectorized");
/// The hint on a loop that this pass has made or left.
const DONE: &str = "llvm.loop.isvectorized";

pub(crate) fn run(f: &mut Func) {
    let is_unwanted = [AttrKind::OptSize, AttrKind::MinSize, AttrKind::NoImplicitFloat, AttrKind::StrictFp];
    if is_unwanted.iter().any(|&kind| f.is_marked(kind)) || !has_vector_registers(f) {
        return;
    }
    let (_, loops) = super::canonical::prepare(f);
    let aliases = Aliases::default();
    for id in loops.ids().filter(|&id| loops.all[id].blocks.len() == 1) {
        let is_refused = loops.has_hint(f, id, DONE) || asks_for_scalars(f, loops.all[id].header);
        let Some(trips) = Trips::of(f, &loops, id).filter(|_| !is_refused) else { continue };
        let mut walk = Walk::new(&loops, id, trips, &aliases);
        if let Some(plan) = Plan::new(f, &walk)
            && widen::apply(f, &mut walk, &plan).is_some()
        {
            f.count(VECTORIZED);
        }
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
