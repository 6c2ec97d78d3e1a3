//! Debug information for the parts of a coroutine. A subprogram describes one function, so each part gets its own.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{DebugRecord, Field, MetaValue, MetadataKind, Node, RecordKind};

use crate::prelude::*;

const DW_OP_PLUS_UCONST: u64 = 0x23;

/// Copies the nodes that lie in the scope of a subprogram.
struct Rescoper<'a> {
    ctx: &'a mut Context,
    copies: FxHashMap<Metadata, Metadata>,
}

impl Rescoper<'_> {
    /// The fields through which a node may lead to the subprogram.
    fn links(&self, node: Metadata) -> List<(FieldName, Metadata)> {
        use NodeKind::{Label, LexicalBlock, LexicalBlockFile, LocalVariable, Location};
        let is_local =
            |node: &&Node| matches!(node.kind, Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label);
        let Some(node) = self.ctx.md_node(node).filter(is_local) else { return List::new() };
        [FieldName::Scope, FieldName::InlinedAt]
            .into_iter()
            .filter_map(|name| Some((name, node.get(name).md()?)))
            .collect()
    }

    fn copy(&mut self, root: Metadata) -> Metadata {
        let mut pending = vec![(root, false)];
        while let Some((node, is_ready)) = pending.pop() {
            let links = self.links(node);
            if !is_ready {
                // A node stands for itself meanwhile, which also ends any cycle.
                if let std::collections::hash_map::Entry::Vacant(entry) = self.copies.entry(node) {
                    entry.insert(node);
                    pending.push((node, true));
                    pending.extend(links.iter().map(|&(_, link)| (link, false)));
                }
            } else if links.iter().any(|(_, link)| self.copies[link] != *link) {
                let mut copy = self.ctx.md_node(node).expect("only a node has links").clone();
                for (name, link) in links {
                    copy.set(name, Field::Md(self.copies[&link]));
                }
                let copy = self.ctx.intern_metadata(MetadataKind::Node(copy));
                self.copies.insert(node, copy);
            }
        }
        self.copies[&root]
    }

    /// Copies an attachment or an operand. A loop's node names itself first, and then holds locations.
    fn copy_any(&mut self, node: Metadata) -> Metadata {
        let is_loop =
            self.ctx.md_node_kind(node) == Some(NodeKind::Tuple) && self.ctx.md_operand(node, 0) == Some(node);
        if !is_loop || self.copies.contains_key(&node) {
            return self.copy(node);
        }
        let original = self.ctx.md_node(node).expect("a loop has a node").clone();
        let mut copy = original.clone();
        for field in &mut copy.fields[1..] {
            *field = field.md().map(|part| self.copy(part)).into();
        }
        let mut new = node;
        if copy != original {
            new = self.ctx.reserve_metadata();
            copy.fields[0] = Field::Md(new);
            self.ctx.define_metadata(new, MetadataKind::Node(copy));
        }
        self.copies.insert(node, new);
        new
    }
}

/// Gives a copy of a function a subprogram like the original's, and moves its code into that.
pub(super) fn describe_copy(module: &mut Module, original: GlobalId, copy: GlobalId) {
    let Some(old) = module.globals[original].attachment(MdKind::DBG) else { return };
    let ctx = &mut module.ctx;
    let Some(mut subprogram) = ctx.md_node(old).cloned() else { return };
    let name = Field::Md(ctx.md_string(module.globals[copy].name()));
    subprogram.set(FieldName::LinkageName, name);
    if let Some(mut declaration) =
        subprogram.get(FieldName::Declaration).md().and_then(|node| ctx.md_node(node)).cloned()
    {
        declaration.set(FieldName::LinkageName, name);
        subprogram.set(FieldName::Declaration, Field::Md(ctx.intern_metadata(MetadataKind::Node(declaration))));
    }
    let new = ctx.reserve_metadata();
    let mut rescoper = Rescoper { ctx, copies: FxHashMap::from_iter([(old, new)]) };
    if let Some(list) = subprogram.get(FieldName::RetainedNodes).md() {
        let mut retained = Vec::new();
        for node in rescoper.ctx.md_fields(list).iter().filter_map(|field| field.md()).collect::<Vec<_>>() {
            // Local types and imports stay with the original.
            retained.extend(Some(rescoper.copy(node)).filter(|&copy| copy != node));
        }
        subprogram.set(FieldName::RetainedNodes, Field::Md(rescoper.ctx.md_tuple(&retained)));
    }
    rescoper.ctx.define_metadata(new, MetadataKind::Node(subprogram));
    let global = &mut module.globals[copy];
    global.attachments.push((MdKind::DBG, new));
    global.body_mut().expect("the copy has a body").map_metadata(|node| rescoper.copy_any(node));
}

/// Makes unknown each variable whose value a part has not computed, and drops the records that tie it to the ramp.
pub(super) fn forget_stale_values(f: &mut Func, dominators: &DominatorTree) {
    for inst in f.all_insts().collect::<Vec<_>>() {
        f.body.set_attachment(inst, MdKind::DI_ASSIGN_ID, None);
        let block = f.parent(inst);
        for mut record in f.body.take_debug_records(inst) {
            if record.kind == RecordKind::Assign {
                record.kind = RecordKind::Value;
                record.operands.truncate(RecordKind::Value.operand_count());
            }
            let mut mention = f.meta(record.operands[0]).clone();
            for value in mention.values_mut() {
                let is_computed = |home| dominators.contains(home) && dominators.dominates(home, block);
                if dominators.contains(block)
                    && !f.is_alloca(*value)
                    && f.home(*value).is_some_and(|home| !is_computed(home))
                {
                    *value = f.poison(f.ty(*value));
                }
            }
            if mention != *f.meta(record.operands[0]) {
                record.operands[0] = f.body.add_meta(mention);
            }
            f.body.add_debug_record(inst, record);
        }
    }
}

/// Says that a declared variable lies some bytes further on.
pub(super) fn add_offset(f: &mut Func, record: &mut DebugRecord, offset: u64) {
    let Some(old) = f.as_metadata(Value::Meta(record.operands[2])) else { return };
    let fields = [&[Field::Int(DW_OP_PLUS_UCONST), Field::Int(offset)], f.ctx().md_fields(old)].concat().into();
    let node = Node { kind: NodeKind::Expression, distinct: false, fields };
    let expression = f.module.ctx.intern_metadata(MetadataKind::Node(node));
    record.operands[2] = f.body.add_meta(MetaValue::Metadata(expression));
}
