//! Removes from a module what it can do without: debug info, type tags and local names.

use crate::debug_info::NodeKind;
use crate::{Context, Field, GlobalId, Inst, MdKind, Metadata, MetadataKind, Module, Node, SideTable};

impl Module {
    /// Removes locations, records and descriptions, and tells whether there were any.
    pub fn strip_debug_info(&mut self) -> bool {
        let named = self.named_metadata.len();
        self.named_metadata.retain(|named| !named.name.starts_with(b"llvm.dbg.") && *named.name != *b"llvm.gcov");
        let mut changed = self.named_metadata.len() != named;
        let mut loops = Stripped::new();
        for id in self.globals.ids().collect::<Vec<GlobalId>>() {
            let global = &mut self.globals[id];
            changed |= global.attachment(MdKind::DBG).is_some();
            global.attachments.retain(|attachment| attachment.0 != MdKind::DBG);
            let Some(body) = global.body_mut() else { continue };
            let may_describe =
                |(kind, _): &(MdKind, _)| [MdKind::DBG, MdKind::DI_ASSIGN_ID, MdKind::LOOP].contains(kind);
            let affected =
                |&inst: &Inst| body.attachments(inst).iter().any(may_describe) || !body.debug_records(inst).is_empty();
            for inst in body.all_insts().filter(affected).collect::<Vec<_>>() {
                changed |= !body.take_debug_records(inst).is_empty() || body.attachment(inst, MdKind::DBG).is_some();
                body.set_attachment(inst, MdKind::DBG, None);
                body.set_attachment(inst, MdKind::DI_ASSIGN_ID, None);
                if let Some(id) = body.attachment(inst, MdKind::LOOP) {
                    let stripped = without_debug_info(&mut self.ctx, id, &mut loops, 0);
                    changed |= stripped != Some(id);
                    body.set_attachment(inst, MdKind::LOOP, stripped);
                }
            }
        }
        changed
    }

    /// Removes the type tags of all instructions.
    pub fn strip_type_tags(&mut self) {
        for body in self.globals.bodies_mut() {
            for inst in body.all_insts().collect::<Vec<_>>() {
                body.set_attachment(inst, MdKind::TBAA, None);
            }
        }
    }

    /// Removes the names of all parameters, blocks and instructions.
    pub fn strip_local_names(&mut self) {
        for body in self.globals.bodies_mut() {
            for local in body.locals().collect::<Vec<_>>() {
                body.set_name(local, "");
            }
        }
    }
}

/// What each node of a loop's metadata has become.
type Stripped = SideTable<Metadata, Option<Option<Metadata>>>;

/// Hints nest a few levels, for the loops that a transformation leaves. Deeper ones are dropped.
const MAX_HINT_DEPTH: u32 = 32;

/// A node of a loop's metadata without its source locations, or `None` if they were all that it said.
fn without_debug_info(ctx: &mut Context, id: Metadata, known: &mut Stripped, depth: u32) -> Option<Metadata> {
    if let Some(stripped) = known[id] {
        return stripped;
    }
    let Some(node) = ctx.md_node(id).cloned() else { return Some(id) };
    if node.kind != NodeKind::Tuple || depth > MAX_HINT_DEPTH {
        return None;
    }
    known[id] = Some(Some(id));
    let mut fields = Vec::new();
    for &field in &node.fields {
        match field.md() {
            Some(part) => fields.extend(without_debug_info(ctx, part, known, depth + 1).map(Field::Md)),
            None => fields.push(field),
        }
    }
    let stripped = if *fields == *node.fields {
        Some(id)
    } else if fields.iter().all(|&field| field == Field::Md(id)) {
        None
    } else if fields[0] == Field::Md(id) {
        let new = ctx.reserve_metadata();
        fields[0] = Field::Md(new);
        ctx.define_metadata(new, MetadataKind::Node(Node { distinct: true, fields: fields.into(), ..node }));
        Some(new)
    } else {
        Some(ctx.intern_metadata(MetadataKind::Node(Node { fields: fields.into(), ..node })))
    };
    known[id] = Some(stripped);
    stripped
}
