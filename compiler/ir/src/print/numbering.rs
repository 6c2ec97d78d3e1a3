//! The numbers of unnamed values, metadata nodes and attribute groups.

use crate::context::Interner;
use crate::debug_info::NodeKind;
use crate::{AttrSet, Block, Body, Context, GlobalId, Inst, MdKind, Metadata, Module, SideTable, Type, Value};

#[derive(Default)]
pub(super) struct LocalNumbers {
    args: Vec<Option<u32>>,
    blocks: SideTable<Block, Option<u32>>,
    insts: SideTable<Inst, Option<u32>>,
}

impl LocalNumbers {
    pub fn new(body: &Body) -> LocalNumbers {
        let mut numbers = 0..;
        let mut next = |value: Value| if body.name(value).is_empty() { numbers.next() } else { None };
        let args = body.args().map(&mut next).collect();
        let mut blocks = SideTable::filled(body.block_count(), None);
        let mut insts = SideTable::filled(body.inst_count(), None);
        for block in body.blocks() {
            blocks[block] = next(block.into());
            for inst in body.insts(block).filter(|&inst| body[inst].ty != Type::VOID) {
                insts[inst] = next(inst.into());
            }
        }
        LocalNumbers { args, blocks, insts }
    }

    pub fn get(&self, value: Value) -> Option<u32> {
        match value {
            Value::Arg(index) => self.args[index as usize],
            Value::Block(block) => self.blocks[block],
            Value::Inst(inst) => self.insts[inst],
            Value::Const(_) | Value::Meta(_) => None,
        }
    }
}

#[derive(Default)]
pub(super) struct ModuleNumbers {
    pub globals: SideTable<GlobalId, u32>,
    pub node_numbers: SideTable<Metadata, Option<u32>>,
    pub nodes: Vec<Metadata>,
    pub attr_groups: Interner<AttrSet>,
}

impl ModuleNumbers {
    pub fn new(module: &Module) -> ModuleNumbers {
        let (ctx, globals) = (&module.ctx, &module.globals);
        let mut numbers = ModuleNumbers::default();
        let printed = globals.variables().chain(globals.aliases()).chain(globals.ifuncs()).chain(globals.functions());
        for (number, (id, _)) in printed.filter(|(_, global)| global.name().is_empty()).enumerate() {
            numbers.globals[id] = number as u32;
        }
        for (_, global) in globals.variables().chain(globals.ifuncs()) {
            numbers.add_attachments(ctx, &global.attachments);
            numbers.add_group(global.variable().map_or(AttrSet::EMPTY, |variable| variable.attrs));
        }
        for &node in module.named_metadata.iter().flat_map(|named| &named.nodes) {
            numbers.add_node(ctx, node);
        }
        for function in globals.iter().filter_map(|(_, global)| global.function()) {
            numbers.add_group(ctx.attr_list_data(function.attrs).function);
        }
        for (_, global) in globals.functions() {
            numbers.add_attachments(ctx, &global.attachments);
            if let Some(body) = global.body() {
                body.all_insts().for_each(|inst| numbers.add_inst(ctx, body, inst));
            }
        }
        numbers
    }

    fn add_inst(&mut self, ctx: &Context, body: &Body, inst: Inst) {
        for record in body.debug_records(inst) {
            let operands = record.operands.iter().filter_map(|&operand| body.as_metadata(Value::Meta(operand)));
            operands.chain(record.location.md()).for_each(|node| self.add_node(ctx, node));
        }
        if let Some(call) = body[inst].op.call() {
            self.add_group(ctx.attr_list_data(call.attrs).function);
            body.operands(inst)
                .iter()
                .filter_map(|&arg| body.as_metadata(arg))
                .for_each(|node| self.add_node(ctx, node));
        }
        body.attachments(inst).iter().for_each(|&(_, node)| self.add_node(ctx, node));
    }

    fn add_group(&mut self, set: AttrSet) {
        if set != AttrSet::EMPTY {
            self.attr_groups.insert(set);
        }
    }

    fn add_attachments(&mut self, ctx: &Context, attachments: &[(MdKind, Metadata)]) {
        sorted_attachments(attachments).into_iter().for_each(|(_, node)| self.add_node(ctx, node));
    }

    fn add_node(&mut self, ctx: &Context, root: Metadata) {
        if self.node_numbers[root].is_some() {
            return;
        }
        let mut pending = vec![root];
        while let Some(metadata) = pending.pop() {
            let Some(node) = ctx.md_node(metadata).filter(|node| node.kind != NodeKind::Expression) else { continue };
            if self.node_numbers[metadata].is_none() {
                self.node_numbers[metadata] = Some(self.nodes.len() as u32);
                self.nodes.push(metadata);
                match node.get(crate::debug_info::FieldName::Operands).md() {
                    Some(list) => pending.extend(ctx.md_fields(list).iter().rev().filter_map(|field| field.md())),
                    None => pending.extend(node.children().rev()),
                }
            }
        }
    }
}

/// A global's attachments in printing order.
pub(super) fn sorted_attachments(attachments: &[(MdKind, Metadata)]) -> Vec<(MdKind, Metadata)> {
    let mut sorted = attachments.to_vec();
    sorted.sort_by_key(|attachment| attachment.0);
    sorted
}
