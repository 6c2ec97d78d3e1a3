//! Keeps execution counts true: the runs of a callee that an inlined call made are now the caller's.

use crate::prelude::*;

/// With more blocks than this, the count of a call is not worked out, since that reads them all.
const MAX_BLOCKS: usize = 1000;

fn entry_count(module: &Module, function: GlobalId) -> Option<(Metadata, u64)> {
    let (ctx, node) = (&module.ctx, module.globals[function].attachment(MdKind::PROF)?);
    if ctx.md_as_string(ctx.md_operand(node, 0)?)? != b"function_entry_count" {
        return None;
    }
    Some((node, ctx.md_as_int(ctx.md_operand(node, 1)?)?.to_u64()?))
}

/// How often a call has run: by its own count, or by its function's and the weights on the way. A loop counts once.
pub(super) fn call_count(f: &Func, call: Inst) -> Option<u64> {
    if let Some(&[count]) = f.branch_weights(call).as_deref() {
        return Some(count);
    }
    let (_, entries) = entry_count(f.module, f.id)?;
    Some(frequency(f, call, entries as f64)?.round() as u64)
}

/// Whether a call runs in less than one in fifty calls of its function.
pub(super) fn is_cold(f: &Func, call: Inst) -> bool {
    frequency(f, call, 50.0).is_some_and(|count| count < 1.0)
}

/// Whether a call has run as often as the blocks that make up 99% of the module's profile.
pub(super) fn is_hot(f: &Func, call: Inst) -> bool {
    let count = f.branch_weights(call).map(|weights| weights.iter().sum()).or_else(|| call_count(f, call));
    count.zip(least_hot_count(f.module)).is_some_and(|(count, least)| count >= least)
}

fn least_hot_count(module: &Module) -> Option<u64> {
    let ctx = &module.ctx;
    let parts = |node| ctx.md_fields(node).iter().filter_map(|field| field.md());
    let number = |node, index| ctx.md_as_int(ctx.md_operand(node, index)?)?.to_u64();
    let is_detail =
        |&part: &Metadata| ctx.md_operand(part, 0).and_then(|name| ctx.md_as_string(name)) == Some(b"DetailedSummary");
    let rows = ctx.md_operand(parts(module.flag("ProfileSummary")?).find(is_detail)?, 1)?;
    number(parts(rows).find(|&row| number(row, 0) >= Some(990_000))?, 1)
}

/// How often a call runs in so many calls of its function.
fn frequency(f: &Func, call: Inst, entries: f64) -> Option<f64> {
    if f.blocks().nth(MAX_BLOCKS).is_some() {
        return None;
    }
    let mut counts = SideTable::filled(f.block_count(), 0.0);
    counts[f.entry()] = entries;
    for &block in f.cfg().reverse_postorder().iter().take_while(|&&block| block != f.parent(call)) {
        let targets: List<Block> = f.successors(block).collect();
        let weights = f.branch_weights(f.end(block)).filter(|weights| weights.len() == targets.len());
        let weights = weights.unwrap_or(vec![1; targets.len()]);
        let share = counts[block] / weights.iter().sum::<u64>().max(1) as f64;
        for (target, weight) in targets.into_iter().zip(weights) {
            counts[target] += share * weight as f64;
        }
    }
    Some(counts[f.parent(call)])
}

/// Shares the counts of the callee's calls between it and their copies.
pub(super) fn transfer(f: &mut Func, callee: GlobalId, count: u64, copies: &[Inst]) {
    let Some((node, total)) = entry_count(f.module, callee).filter(|found| found.1 > 0) else { return };
    let (taken, left) = (count.min(total), total.saturating_sub(count));
    for &copy in copies {
        scale_call(&mut f.module.ctx, &mut f.body, copy, taken, total);
    }
    f.module.edit_body(callee, |module, body| {
        for inst in body.all_insts().filter(|&inst| body[inst].op.call().is_some()).collect::<Vec<_>>() {
            scale_call(&mut module.ctx, body, inst, left, total);
        }
    });
    let lowered = scaled(&mut f.module.ctx, node, |position| position == 1, left, total);
    for attachment in f.module.globals[callee].attachments.iter_mut().filter(|attachment| attachment.1 == node) {
        attachment.1 = lowered;
    }
}

fn scale_call(ctx: &mut Context, body: &mut Body, call: Inst, part: u64, whole: u64) {
    let Some(node) = body.attachment(call, MdKind::PROF) else { return };
    // A value profile has a kind, a total, and then values that each have a count.
    let is_value_profile = ctx.md_operand(node, 0).and_then(|name| ctx.md_as_string(name)) == Some(b"VP");
    let node = scaled(ctx, node, |position| !is_value_profile || position % 2 == 0, part, whole);
    body.set_attachment(call, MdKind::PROF, Some(node));
}

fn scaled(ctx: &mut Context, node: Metadata, is_count: impl Fn(usize) -> bool, part: u64, whole: u64) -> Metadata {
    let mut operands: Vec<Metadata> = ctx.md_fields(node).iter().filter_map(|field| field.md()).collect();
    for (position, operand) in operands.iter_mut().enumerate() {
        // All ones marks a target that must not be promoted again.
        if let Some(count) = ctx.md_as_int(*operand).filter(|count| is_count(position) && !count.is_all_ones()) {
            let share = u128::from(count.low_u64()) * u128::from(part) / u128::from(whole);
            *operand = ctx.md_int(Int::from_u128(count.width(), share));
        }
    }
    ctx.md_tuple(&operands)
}
