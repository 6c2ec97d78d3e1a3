//! Reads and edits the `!llvm.loop` node on the branch of a latch.

use flint_ir::debug_info::NodeKind;
use flint_ir::{Field, MetadataKind, Node};

use crate::prelude::*;

/// The hint that only transformations which another hint asks for are wanted.
pub(super) const ONLY_FORCED: &str = "llvm.loop.disable_nonforced";

fn name_of(ctx: &Context, hint: Metadata) -> &[u8] {
    ctx.md_operand(hint, 0).and_then(|name| ctx.md_as_string(name)).unwrap_or_default()
}

pub(super) fn all(f: &Func, latch: Block) -> List<Metadata> {
    let Some(node) = f.attachment(f.end(latch), MdKind::LOOP) else { return List::new() };
    f.ctx().md_fields(node).iter().skip(1).filter_map(|field| field.md()).collect()
}

pub(super) fn find(f: &Func, latch: Block, name: &str) -> Option<Metadata> {
    all(f, latch).into_iter().find(|&hint| name_of(f.ctx(), hint) == name.as_bytes())
}

pub(super) fn has(f: &Func, latch: Block, name: &str) -> bool {
    find(f, latch, name).is_some()
}

pub(super) fn number(f: &Func, latch: Block, name: &str) -> Option<u64> {
    f.ctx().md_as_int(f.ctx().md_operand(find(f, latch, name)?, 1)?)?.to_u64()
}

/// Gives a loop a node of its own with these hints.
pub(super) fn set(f: &mut Func, latch: Block, hints: &[Metadata]) {
    let (branch, ctx) = (f.end(latch), &mut f.module.ctx);
    let node = ctx.reserve_metadata();
    let fields: Vec<Field> = [node].iter().chain(hints).map(|&field| Field::Md(field)).collect();
    ctx.define_metadata(
        node,
        MetadataKind::Node(Node { kind: NodeKind::Tuple, distinct: true, fields: fields.into() }),
    );
    f.body.set_attachment(branch, MdKind::LOOP, Some(node));
}

/// Adds a hint, in place of those whose names begin with `outdated`.
pub(super) fn replace(f: &mut Func, latch: Block, outdated: &str, name: &str, number: Option<u64>) {
    let mut hints = all(f, latch);
    let ctx = &mut f.module.ctx;
    hints.retain(|hint| !name_of(ctx, *hint).starts_with(outdated.as_bytes()));
    let mut operands = vec![ctx.md_string(name.as_bytes())];
    operands.extend(number.map(|number| ctx.md_int(Int::new(32, number))));
    hints.push(ctx.md_tuple(&operands));
    set(f, latch, &hints);
}

/// The hints that those of these names hold for what a transformation leaves, if there is any such.
pub(super) fn follow_ups(f: &Func, latch: Block, names: [&str; 2]) -> Option<List<Metadata>> {
    let holders: List<Metadata> = names.into_iter().filter_map(|name| find(f, latch, name)).collect();
    let held =
        holders.iter().flat_map(|&holder| f.ctx().md_fields(holder).iter().skip(1).filter_map(|field| field.md()));
    (!holders.is_empty()).then(|| held.collect())
}
