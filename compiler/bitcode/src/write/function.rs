//! Writes a function's block: its local metadata, code, names and attachments.

use flint_ir::{Block, Body, Global, Inst, MdKind, MetaOperand, MetaValue, SideTable, Type, Value};
use rustc_hash::FxHashMap;

use super::Writer;
use super::numbering::block_places;
use crate::codes::{block, inst, metadata, simple};
use crate::debug_layout::{LOCATION_FIELDS, record_order};

pub(super) struct FunctionWriter<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub body: &'a Body,
    insts: SideTable<Inst, u64>,
    pub blocks: SideTable<Block, u64>,
    meta_operands: FxHashMap<MetaOperand, u64>,
    /// The number that the next result gets. Operands are written as distances from it.
    pub next: u64,
    pub numbers: Vec<u64>,
}

pub(super) fn write<'a>(writer: &mut Writer<'a>, global: &Global, body: &'a Body) {
    let next = (writer.numbering.values.len() + body.args().len()) as u64;
    let (blocks, (insts, meta_operands)) = (block_places(body), Default::default());
    let mut function = FunctionWriter { writer, body, insts, blocks, meta_operands, next, numbers: Vec::new() };
    body.all_insts()
        .filter(|&inst| body[inst].ty != Type::VOID)
        .zip(next..)
        .for_each(|(inst, number)| function.insts[inst] = number);
    function.writer.out.record(inst::BLOCK_COUNT, &[body.blocks().count() as u64]);
    function.local_metadata();
    let mut location = None;
    for inst in body.all_insts() {
        function.instruction(inst);
        function.next += u64::from(body[inst].ty != Type::VOID);
        function.debug_info(inst, &mut location);
    }
    function.names();
    function.attachments(global);
    if body.keeps_use_order {
        function.use_orders();
    }
}

impl FunctionWriter<'_, '_> {
    pub fn absolute(&self, value: Value) -> u64 {
        match value {
            Value::Inst(inst) => self.insts[inst],
            Value::Arg(index) => self.writer.numbering.values.len() as u64 + u64::from(index),
            Value::Const(constant) => self.writer.value(constant),
            Value::Block(block) => self.blocks[block],
            Value::Meta(operand) => match *self.body.meta(operand) {
                MetaValue::Metadata(node) => self.writer.node_number(node),
                _ => self.meta_operands[&operand],
            },
        }
    }

    /// Numbers the metadata that wraps values, after that of the module.
    fn local_metadata(&mut self) {
        let (body, ctx) = (self.body, self.writer.ctx);
        let mut operands: Vec<MetaOperand> = Vec::new();
        for inst in body.all_insts() {
            operands.extend(
                body.operands(inst)
                    .iter()
                    .filter_map(|&value| if let Value::Meta(operand) = value { Some(operand) } else { None }),
            );
            operands.extend(body.debug_records(inst).iter().flat_map(|record| &record.operands));
        }
        operands.retain(|&operand| !matches!(body.meta(operand), MetaValue::Metadata(_)));
        if operands.is_empty() {
            return;
        }
        self.writer.out.enter(block::METADATA);
        let mut next = self.writer.numbering.metadata.len() as u64;
        for operand in operands {
            let first = next;
            for &value in body.meta(operand).values() {
                let ty = body.type_of(ctx, value);
                let erased = value.as_inst().is_some_and(|inst| body.block_of(inst).is_none());
                let number = self.absolute(if erased { self.writer.numbering.poisons[&ty].into() } else { value });
                self.writer.out.record(metadata::VALUE, &[self.writer.ty(ty), number]);
                next += 1;
            }
            if let MetaValue::ArgList(_) = body.meta(operand) {
                self.writer.out.record(metadata::ARG_LIST, &(first..next).collect::<Vec<_>>());
                next += 1;
            }
            self.meta_operands.insert(operand, next - 1);
        }
        self.writer.out.leave();
    }

    /// An instruction's location, and the records that precede it. Both are written after it.
    fn debug_info(&mut self, inst: Inst, last_location: &mut Option<flint_ir::Metadata>) {
        if let Some(location) = self.body.attachment(inst, MdKind::DBG) {
            match self.writer.ctx.md_node(location) {
                _ if last_location.replace(location) == Some(location) => {
                    self.writer.out.record(inst::SAME_LOCATION, &[])
                }
                Some(node) => self
                    .writer
                    .out
                    .record(inst::LOCATION, &LOCATION_FIELDS.map(|name| self.writer.field(node.get(name)))),
                None => {}
            }
        }
        for record in self.body.debug_records(inst) {
            let operands = record_order(record.kind).iter().map(|&at| self.absolute(Value::Meta(record.operands[at])));
            let numbers: Vec<u64> =
                [self.writer.field(record.location).saturating_sub(1)].into_iter().chain(operands).collect();
            self.writer.out.record(record.kind.code(), &numbers);
        }
    }

    fn names(&mut self) {
        let body = self.body;
        let values = body.args().chain(body.all_insts().map(Value::Inst)).chain(body.blocks().map(Value::Block));
        self.writer.out.enter(block::NAMES);
        for value in values.filter(|&value| !body.name(value).is_empty()) {
            let code = if value.as_block().is_some() { simple::BLOCK_NAME } else { simple::ENTRY };
            self.writer.out.text(code, &[self.absolute(value)], body.name(value));
        }
        self.writer.out.leave();
    }

    fn use_orders(&mut self) {
        self.writer.out.enter(block::USE_ORDERS);
        for order in self.body.use_orders() {
            let code = if order.value.as_block().is_some() { simple::BLOCK_USE_ORDER } else { simple::ENTRY };
            let numbers = order.places.into_iter().map(u64::from).chain([self.absolute(order.value)]);
            self.writer.out.record(code, &numbers.collect::<Vec<_>>());
        }
        self.writer.out.leave();
    }

    fn attachments(&mut self, global: &Global) {
        let body = self.body;
        self.writer.block(block::ATTACHMENTS, |w| {
            if !global.attachments.is_empty() {
                w.out.record(metadata::ATTACHMENT, &w.attachment_numbers(&global.attachments));
            }
            for (inst, position) in body.all_insts().zip(0..) {
                let numbers = w
                    .attachment_numbers(body.attachments(inst).iter().filter(|attachment| attachment.0 != MdKind::DBG));
                if !numbers.is_empty() {
                    w.out.record(metadata::ATTACHMENT, &[vec![position], numbers].concat());
                }
            }
        });
    }
}
