//! Reads a function's block: its values, locations, debug records, names and attachments.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{
    Block, Body, DebugRecord, Field, Inst, MdKind, MetaValue, Metadata, MetadataKind, Node, Op, Position, RecordKind,
    Symbol, Type, UseOrder, Value,
};
use rustc_hash::FxHashSet;

use super::stream::Record;
use super::{Error, Item, Reader, Result, ensure, lookup};
use crate::codes::{METADATA_INPUT, block, decode_flags, inst as code, simple};
use crate::debug_layout::{LOCATION_FIELDS, record_order};

#[derive(Default)]
pub(super) struct Progress {
    insts: Vec<Inst>,
    /// The number of blocks that have their terminator.
    finished_blocks: usize,
    location: Option<Metadata>,
    /// The bundles of the call that follows.
    pub bundles: Vec<(Symbol, Vec<Value>)>,
}

impl Reader<'_> {
    pub(super) fn function_block(&mut self) -> Result<()> {
        let id = self.unread_bodies.pop_front().ok_or(Error::Malformed("a body belongs to no function"))?;
        ensure(self.forward_values.is_empty(), "a value is not defined")?;
        let (module_values, module_metadata) = (self.values.len(), self.metadata.len());
        self.body = Body::new(self.module.ctx.signature(self.module.globals[id].value_type).1);
        self.values.extend(self.body.args());
        let mut progress = Progress::default();
        self.block(block::FUNCTION, |reader, item| match item {
            Item::Record(record) => reader.function_record(record, &mut progress),
            Item::Block(block::CONSTANTS) => reader.constant_block(),
            Item::Block(block::METADATA) => reader.metadata_block(block::METADATA),
            Item::Block(block::NAMES) => reader.names(),
            Item::Block(block::ATTACHMENTS) => reader.records(block::ATTACHMENTS, |reader, record| {
                let inst = (record.rest().len() % 2 == 1)
                    .then(|| lookup(&progress.insts, record.next()?, "an instruction is not defined"));
                match (inst.transpose()?, reader.attachments(record)?) {
                    (Some(inst), list) => {
                        list.into_iter().for_each(|(kind, node)| reader.body.set_attachment(inst, kind, Some(node)))
                    }
                    (None, list) => reader.module.globals[id].attachments.extend(list),
                }
                Ok(())
            }),
            Item::Block(block::USE_ORDERS) => reader.records(block::USE_ORDERS, Self::use_order),
            Item::Block(_) => reader.stream.skip_block(),
        })?;
        ensure(
            progress.finished_blocks > 0 && progress.finished_blocks == self.body.block_count(),
            "a block has no terminator",
        )?;
        ensure(self.forward_values.is_empty(), "a value is not defined")?;
        self.values.truncate(module_values);
        if let Some(function) = self.module.globals[id].function_mut() {
            function.body = Some(Box::new(std::mem::take(&mut self.body)));
        }
        self.finish_metadata(module_metadata)
    }

    fn function_record(&mut self, record: &mut Record<'_>, progress: &mut Progress) -> Result<()> {
        let last = progress.insts.last().copied().ok_or(Error::Malformed("debug info precedes all instructions"));
        match record.code {
            code::BLOCK_COUNT => {
                let count = record.next()?;
                ensure(
                    self.body.block_count() == 0 && count <= self.stream.bits_left() / 4,
                    "the number of blocks is invalid",
                )?;
                (0..count).for_each(|_| _ = self.body.append_block());
            }
            code::ADDRESS_USERS => {}
            code::LOCATION => {
                progress.location = Some(self.location(record)?);
                self.body.set_attachment(last?, MdKind::DBG, progress.location);
            }
            code::SAME_LOCATION => self.body.set_attachment(last?, MdKind::DBG, progress.location),
            code::BUNDLE => {
                let (tag, mut inputs) =
                    (lookup(&self.bundle_tags, record.next()?, "a bundle tag is not defined")?, Vec::new());
                while let Some(&first) = record.rest().first() {
                    inputs.push(if first == METADATA_INPUT {
                        record.next().and_then(|_| self.operand(record, Type::METADATA))?
                    } else {
                        self.typed_operand(record)?
                    });
                }
                progress.bundles.push((tag, inputs));
            }
            code::SIMPLE_VALUE_RECORD => self.debug_record(record, RecordKind::Value, last?)?,
            other if let Some(kind) = RecordKind::from_code(other) => self.debug_record(record, kind, last?)?,
            _ => self.add_instruction(record, progress)?,
        }
        Ok(())
    }

    fn add_instruction(&mut self, record: &mut Record<'_>, progress: &mut Progress) -> Result<()> {
        let block = self.block_at(progress.finished_blocks as u64)?;
        let read = self.instruction(record, progress)?;
        let forward =
            if read.ty == Type::VOID { None } else { self.forward_values.remove(&(self.values.len() as u64)) };
        let inst = forward.unwrap_or_else(|| self.body.create(read.op, read.ty, &read.operands));
        if forward.is_some() {
            ensure(self.body[inst].ty == read.ty, "a value was used with another type")?;
            self.body.define_forward_reference(inst, read.op, &read.operands);
        }
        self.body[inst].flags = decode_flags(read.op, read.flags.or_else(|| record.optional()).unwrap_or(0));
        self.body.place(inst, Position::End(block));
        self.values.extend((read.ty != Type::VOID).then_some(Value::Inst(inst)));
        progress.insts.push(inst);
        progress.finished_blocks += usize::from(read.op.is_terminator());
        Ok(())
    }

    pub(super) fn block_at(&self, number: u64) -> Result<Block> {
        ensure(number < self.body.block_count() as u64, "a block is not defined").map(|()| Block::new(number as usize))
    }

    /// The value of this number. One that is not yet defined needs its type.
    pub(super) fn value_at(&mut self, number: u64, ty: Option<Type>) -> Result<Value> {
        let value = match (self.values.get(number as usize), ty) {
            (_, Some(Type::METADATA)) => {
                return self.meta_value(number).map(|meta| Value::Meta(self.body.add_meta(meta)));
            }
            (Some(&value), _) => value,
            (None, Some(ty)) if ty != Type::LABEL && self.module.ctx.is_first_class(ty) => Value::Inst(
                *self.forward_values.entry(number).or_insert_with(|| self.body.create(Op::Unreachable, ty, &[])),
            ),
            (None, _) => return Err(Error::Malformed("a value is not defined")),
        };
        ensure(ty.is_none_or(|ty| ty == self.type_of(value)), "a value has the wrong type").map(|()| value)
    }

    fn absolute(&self, record: &mut Record<'_>) -> Result<u64> {
        record.next().map(|distance| (self.values.len() as u32).wrapping_sub(distance as u32).into())
    }

    pub(super) fn operand(&mut self, record: &mut Record<'_>, ty: Type) -> Result<Value> {
        self.value_at(self.absolute(record)?, Some(ty))
    }

    /// A value, whose type follows if it is not yet defined.
    pub(super) fn typed_operand(&mut self, record: &mut Record<'_>) -> Result<Value> {
        let number = self.absolute(record)?;
        let ty = (number >= self.values.len() as u64).then(|| self.ty(record)).transpose()?;
        self.value_at(number, ty)
    }

    fn location(&mut self, record: &mut Record<'_>) -> Result<Metadata> {
        let mut node = Node::with_defaults(NodeKind::Location, false);
        for (name, &number) in LOCATION_FIELDS.into_iter().zip(record.rest()) {
            node.set(
                name,
                if matches!(name, FieldName::Scope | FieldName::InlinedAt) {
                    self.nullable(number)?
                } else {
                    Field::Int(number)
                },
            );
        }
        Ok(self.module.ctx.intern_metadata(MetadataKind::Node(node)))
    }

    fn debug_record(&mut self, record: &mut Record<'_>, kind: RecordKind, inst: Inst) -> Result<()> {
        let location = Field::Md(self.metadata_at(record.next()?)?);
        let mut operands = Vec::new();
        for &position in record_order(kind) {
            let is_simple = position == 0 && record.code == code::SIMPLE_VALUE_RECORD;
            let value = if is_simple {
                MetaValue::Value(self.typed_operand(record)?)
            } else {
                self.meta_value(record.next()?)?
            };
            operands.push((position, self.body.add_meta(value)));
        }
        operands.sort_unstable();
        self.body.add_debug_record(
            inst,
            DebugRecord { kind, operands: operands.into_iter().map(|operand| operand.1).collect(), location },
        );
        Ok(())
    }

    fn use_order(&mut self, record: &mut Record<'_>) -> Result<()> {
        let (&number, places) = record.rest().split_last().ok_or(Error::Malformed("a use-list order is empty"))?;
        let value = match record.code {
            simple::BLOCK_USE_ORDER => self.block_at(number)?.into(),
            _ => self.value_at(number, None)?,
        };
        let order = UseOrder { value, places: places.iter().map(|&place| place as u32).collect() };
        ensure(order.is_permutation(), "a use-list order is no permutation").map(|()| self.body.set_use_order(&order))
    }

    fn names(&mut self) -> Result<()> {
        let mut taken = FxHashSet::default();
        self.records(block::NAMES, |reader, record| {
            let value = match (record.code, record.next()?) {
                (simple::BLOCK_NAME, number) => reader.block_at(number)?.into(),
                (_, number) => reader.value_at(number, None)?,
            };
            let name = record.text();
            ensure(!name.contains(&0), "a name holds a NUL")?;
            reader.body.set_fresh_name(value, &name);
            ensure(taken.insert(name), "two values have one name")
        })
    }
}
