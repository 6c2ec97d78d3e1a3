//! Removes debug info from a module.

use crate::debug_info::NodeKind;
use crate::{Context, Field, GlobalId, Inst, MdKind, Metadata, MetadataKind, Module, Node, SideTable};

impl Module {
    /// Removes locations, records and descriptions, and tells whether there were any.
    pub fn strip_debug_info(&mut self) -> bool {
        let named = self.named_metadata.len();
        self.named_metadata.retain(|named| !named.name.starts_with(b"llvm.dbg.") && *named.name != *b"llvm.gcov");
        let mut changed = self.named_metadata.len() != named;
        let mut loops: SideTable<Metadata, Option<Option<Metadata>>> = SideTable::new();
        for id in self.globals.ids().collect::<Vec<GlobalId>>() {
            let global = &mut self.globals[id];
            changed |= global.attachment(MdKind::DBG).is_some();
            global.attachments.retain(|attachment| attachment.0 != MdKind::DBG);
            let Some(body) = global.body_mut() else { continue };
            let affected = |&inst: &Inst| !body.attachments(inst).is_empty() || !body.debug_records(inst).is_empty();
            for inst in body.all_insts().filter(affected).collect::<Vec<_>>() {
                changed |= !body.take_debug_records(inst).is_empty() || body.attachment(inst, MdKind::DBG).is_some();
                body.set_attachment(inst, MdKind::DBG, None);
                body.set_attachment(inst, MdKind::DI_ASSIGN_ID, None);
                if let Some(id) = body.attachment(inst, MdKind::LOOP) {
                    let stripped = *loops[id].get_or_insert_with(|| loop_without_locations(&mut self.ctx, id));
                    body.set_attachment(inst, MdKind::LOOP, stripped);
                }
            }
        }
        changed
    }
}

fn reaches_debug_info(ctx: &Context, start: Metadata, avoided: Metadata) -> bool {
    let (mut pending, mut seen) = (vec![start], rustc_hash::FxHashSet::from_iter([avoided]));
    while let Some(metadata) = pending.pop() {
        match ctx.md_node(metadata) {
            Some(node) if node.kind != NodeKind::Tuple => return true,
            Some(node) if seen.insert(metadata) => pending.extend(node.children()),
            _ => {}
        }
    }
    false
}

/// A loop's identity without its source range, or `None` if that was all that it said.
fn loop_without_locations(ctx: &mut Context, id: Metadata) -> Option<Metadata> {
    let is_location = |field: &Field| field.md().is_some_and(|node| node != id && reaches_debug_info(ctx, node, id));
    let mut fields: Box<[Field]> = ctx.md_fields(id).iter().filter(|field| !is_location(field)).copied().collect();
    if fields.len() == ctx.md_fields(id).len() {
        return Some(id);
    } else if fields.len() <= 1 {
        return None;
    }
    let new = ctx.reserve_metadata();
    fields[0] = Field::Md(new);
    ctx.define_metadata(new, MetadataKind::Node(Node { kind: NodeKind::Tuple, distinct: true, fields }));
    Some(new)
}
