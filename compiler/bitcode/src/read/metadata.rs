//! Reads metadata.

use flint_ir::debug_info::{FieldName, FieldType, NodeKind};
use flint_ir::{Field, Int, MdKind, MetaValue, Metadata, MetadataKind, Node, Value};
use rustc_hash::FxHashMap;

use super::constants::wide_int;
use super::stream::{Record, Stream};
use super::{Error, Reader, Result, decode, ensure, lookup};
use crate::codes::metadata as code;
use crate::debug_layout::{POINTER_AUTHENTICATION, Slot, layout, sizes_are_metadata};

#[derive(Default)]
pub(super) struct MetadataTable {
    /// The module's metadata, then that of the function being read.
    defined: Vec<MetaValue>,
    /// The nodes reserved for numbers that were used before their definitions.
    forward: FxHashMap<u64, Metadata>,
}

impl MetadataTable {
    pub fn len(&self) -> usize {
        self.defined.len()
    }
}

impl Reader<'_> {
    pub(super) fn metadata_at(&mut self, number: u64) -> Result<Metadata> {
        match self.metadata.defined.get(number as usize) {
            Some(&MetaValue::Metadata(metadata)) => Ok(metadata),
            Some(_) => Err(Error::Malformed("a node refers to a local value")),
            None => Ok(*self.metadata.forward.entry(number).or_insert_with(|| self.module.ctx.reserve_metadata())),
        }
    }

    /// Metadata as an operand of a call or a debug record.
    pub(super) fn meta_value(&self, number: u64) -> Result<MetaValue> {
        let value = self.metadata.defined.get(number as usize).ok_or(Error::Malformed("metadata is not defined"))?;
        let constant =
            if let &MetaValue::Metadata(metadata) = value { self.module.ctx.md_as_constant(metadata) } else { None };
        Ok(constant.map_or_else(|| value.clone(), |constant| MetaValue::Value(constant.into())))
    }

    pub(super) fn nullable(&mut self, number: u64) -> Result<Field> {
        number.checked_sub(1).map(|number| self.metadata_at(number)).transpose().map(Field::from)
    }

    fn define_metadata(&mut self, kind: MetadataKind) {
        let metadata = match self.metadata.forward.remove(&(self.metadata.len() as u64)) {
            Some(reserved) => (reserved, self.module.ctx.define_metadata(reserved, kind)).0,
            None => self.module.ctx.intern_metadata(kind),
        };
        self.metadata.defined.push(MetaValue::Metadata(metadata));
    }

    /// Checks that all that was used is defined, and forgets all but the first `kept` numbers.
    pub(super) fn finish_metadata(&mut self, kept: usize) -> Result<()> {
        self.metadata.defined.truncate(kept);
        ensure(self.metadata.forward.is_empty(), "metadata is not defined")
    }

    pub(super) fn attachments(&mut self, record: &mut Record<'_>) -> Result<Vec<(MdKind, Metadata)>> {
        let count = record.rest().len() / 2;
        let attachment = |_| {
            let kind = *self.md_kinds.get(&record.next()?).ok_or(Error::Malformed("a metadata kind is not defined"))?;
            Ok((kind, self.metadata_at(record.next()?)?))
        };
        (0..count).map(attachment).collect()
    }

    pub(super) fn metadata_block(&mut self, id: u64) -> Result<()> {
        let mut name = Vec::new();
        self.records(id, |reader, record| {
            match record.code {
                code::INDEX | code::INDEX_OFFSET => {}
                code::NAME => name = record.text(),
                code::KIND => _ = reader.md_kinds.insert(record.next()?, reader.module.ctx.md_kind(&record.text())),
                code::STRINGS => reader.metadata_strings(record)?,
                code::NAMED => {
                    let nodes =
                        record.rest().iter().map(|&number| reader.metadata_at(number)).collect::<Result<Vec<_>>>()?;
                    reader.module.named_nodes_mut(&name).extend(nodes);
                }
                code::GLOBAL_ATTACHMENT => {
                    let owner =
                        reader.module.as_global(lookup(&reader.values, record.next()?, "a global is not defined")?);
                    let (owner, attachments) = (
                        owner.ok_or(Error::Malformed("metadata is attached to no global"))?,
                        reader.attachments(record)?,
                    );
                    reader.module.globals[owner].attachments.extend(attachments);
                }
                code::VALUE => match reader.ty(record).and_then(|ty| reader.value_at(record.next()?, Some(ty)))? {
                    Value::Const(constant) => reader.define_metadata(MetadataKind::Value(constant)),
                    local => reader.metadata.defined.push(MetaValue::Value(local)),
                },
                code::ARG_LIST => {
                    let value = |&number: &u64| match reader.meta_value(number)? {
                        MetaValue::Value(value) => Ok(value),
                        _ => Err(Error::Malformed("an argument list must hold values")),
                    };
                    let values = record.rest().iter().map(value).collect::<Result<_>>()?;
                    reader.metadata.defined.push(MetaValue::ArgList(values));
                }
                _ => reader.node(record).map(|node| reader.define_metadata(MetadataKind::Node(node)))?,
            }
            Ok(())
        })
    }

    fn metadata_strings(&mut self, record: &mut Record<'_>) -> Result<()> {
        let (count, offset) = (record.next()?, record.next()?);
        let (lengths, mut text) = record.blob.split_at_checked(offset as usize).ok_or(Error::Truncated)?;
        let mut lengths = Stream::new(lengths);
        for _ in 0..count {
            let string = text.split_off(..lengths.variable(6)? as usize).ok_or(Error::Truncated)?;
            self.define_metadata(MetadataKind::String(string.into()));
        }
        Ok(())
    }

    fn tuple(&mut self, record: &Record<'_>, distinct: bool) -> Result<Node> {
        let fields = record.rest().iter().map(|&number| self.nullable(number)).collect::<Result<_>>()?;
        Ok(Node { kind: NodeKind::Tuple, distinct, fields })
    }

    fn node(&mut self, record: &mut Record<'_>) -> Result<Node> {
        if record.code == code::DISTINCT_TUPLE || record.code == NodeKind::Tuple.code() {
            return self.tuple(record, record.code == code::DISTINCT_TUPLE);
        }
        let (kind, header) = (decode(NodeKind::from_code, "metadata record", record.code)?, record.next()?);
        let (mut node, layout, first) =
            (Node::with_defaults(kind, header & 1 == 1), layout(kind), record.rest().first().copied());
        layout.header_flag.inspect(|&flag| node.set(flag, Field::Int(header >> 1 & 1)));
        for &slot in layout.slots {
            let Some(number) = record.optional() else { break };
            self.slot(&mut node, slot, number, header, record)?;
        }
        match kind {
            NodeKind::Expression => node.fields = record.rest().iter().copied().map(Field::Int).collect(),
            NodeKind::Generic if !record.is_empty() => {
                let operands = MetadataKind::Node(self.tuple(record, false)?);
                node.set(FieldName::Operands, Field::Md(self.module.ctx.intern_metadata(operands)));
            }
            NodeKind::Enumerator => node
                .set(FieldName::Value, Field::Md(self.module.ctx.md_int(wide_int(first.unwrap_or(0), record.rest())?))),
            _ => {}
        }
        Ok(node)
    }

    fn slot(&mut self, node: &mut Node, slot: Slot, number: u64, header: u64, record: &mut Record<'_>) -> Result<()> {
        let (name, field) = match slot {
            Slot::Plain(name) => {
                let ty = node.kind.position(name).map_or(FieldType::Metadata, |at| node.kind.fields()[at].ty);
                (name, self.plain_field(ty, number, header & sizes_are_metadata(node.kind) != 0)?)
            }
            Slot::Index(name) => (name, Field::Md(self.metadata_at(number)?)),
            Slot::Biased(name) => (name, number.checked_sub(1).map_or(Field::Null, Field::Int)),
            Slot::Optional(name, absent) => (name, if number == absent { Field::Null } else { Field::Int(number) }),
            Slot::Wide(name) => (
                name,
                Field::Md(
                    self.module
                        .ctx
                        .md_int(wide_int((number & u64::from(u32::MAX)).max(1), record.take(number >> 32)?)?),
                ),
            ),
            Slot::SourceLanguage if number >> 63 == 1 => (FieldName::SourceLanguageName, Field::Int(number & 0xffff)),
            Slot::SourceLanguage => (FieldName::Language, Field::Int(number)),
            Slot::PointerAuthentication => {
                POINTER_AUTHENTICATION
                    .iter()
                    .for_each(|&(name, at, bits)| node.set(name, Field::Int(number >> at & ((1 << bits) - 1))));
                return Ok(());
            }
            Slot::Unused => return Ok(()),
        };
        node.set(name, field);
        Ok(())
    }

    fn plain_field(&mut self, ty: FieldType, number: u64, sizes_are_metadata: bool) -> Result<Field> {
        let field = match ty {
            FieldType::Signed => return Ok(Field::Int(number & u64::from(u32::MAX))),
            FieldType::Unsigned(_) | FieldType::Bool | FieldType::Named(..) | FieldType::Flags(_) => {
                return Ok(Field::Int(number));
            }
            FieldType::Size if !sizes_are_metadata => Field::Md(self.module.ctx.md_int(Int::new(64, number))),
            _ => self.nullable(number)?,
        };
        let ctx = &self.module.ctx;
        let is_default = match ty {
            FieldType::Size => field.md().and_then(|size| ctx.md_as_int(size)).is_some_and(Int::is_zero),
            FieldType::String => field.md().and_then(|text| ctx.md_as_string(text)) == Some(&[]),
            _ => false,
        };
        Ok(if is_default { Field::Null } else { field })
    }
}
