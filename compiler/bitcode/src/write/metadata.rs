//! Writes the module's metadata.

use flint_ir::debug_info::{FieldName, FieldType, NodeKind};
use flint_ir::{Field, Int, MdKind, Metadata, MetadataKind, Node};

use super::constants::words;
use super::stream::Stream;
use super::{Writer, biased, number_in};
use crate::codes::{block, metadata as code};
use crate::debug_layout::{POINTER_AUTHENTICATION, Slot, layout};

impl Writer<'_> {
    pub(super) fn node_number(&self, metadata: Metadata) -> u64 {
        number_in(&self.numbering.metadata, metadata)
    }

    pub(super) fn field(&self, field: Field) -> u64 {
        if let Field::Int(value) = field {
            value
        } else {
            biased(field.md().map(|metadata| self.node_number(metadata)))
        }
    }

    pub(super) fn attachment_numbers<'m>(
        &self,
        attachments: impl IntoIterator<Item = &'m (MdKind, Metadata)>,
    ) -> Vec<u64> {
        attachments.into_iter().flat_map(|&(kind, node)| [kind.index() as u64, self.node_number(node)]).collect()
    }

    pub(super) fn module_metadata(&mut self) {
        let (module, ctx) = (self.module, self.ctx);
        let in_bodies =
            module.globals.bodies().flat_map(|(_, body)| body.all_insts().flat_map(|inst| body.attachments(inst)));
        let used = module
            .globals
            .iter()
            .flat_map(|(_, global)| &global.attachments)
            .chain(in_bodies)
            .map(|attachment| attachment.0);
        let mut kinds: Vec<MdKind> = used.collect::<super::Ordered<MdKind>>().into_iter().collect();
        kinds.sort_unstable();
        self.block(block::METADATA_KINDS, |w| {
            kinds.iter().for_each(|&kind| w.out.text(code::KIND, &[kind.index() as u64], ctx.md_kind_name(kind)))
        });
        self.block(block::METADATA, |w| {
            w.strings_of_metadata();
            for &metadata in &w.numbering.metadata {
                match ctx.metadata(metadata) {
                    MetadataKind::String(_) => {}
                    &MetadataKind::Value(constant) => {
                        w.out.record(code::VALUE, &[w.ty(ctx.constant_type(constant)), w.value(constant)])
                    }
                    MetadataKind::Node(node) => w.node(node),
                }
            }
            for named in &module.named_metadata {
                w.out.text(code::NAME, &[], &named.name);
                w.out.record(code::NAMED, &named.nodes.iter().map(|&node| w.node_number(node)).collect::<Vec<_>>());
            }
            for (_, global) in
                module.globals.iter().filter(|(_, global)| global.body().is_none() && !global.attachments.is_empty())
            {
                w.out.record(
                    code::GLOBAL_ATTACHMENT,
                    &[vec![w.value(global.address)], w.attachment_numbers(&global.attachments)].concat(),
                );
            }
        });
    }

    fn strings_of_metadata(&mut self) {
        let strings: Vec<&[u8]> =
            self.numbering.metadata.iter().map_while(|&metadata| self.ctx.md_as_string(metadata)).collect();
        if !strings.is_empty() {
            let mut lengths = Stream::default();
            strings.iter().for_each(|text| lengths.variable(text.len() as u64, 6));
            let lengths = lengths.finish();
            self.out.blob(
                code::STRINGS,
                &[strings.len() as u64, lengths.len() as u64],
                &[lengths, strings.concat()].concat(),
            );
        }
    }

    fn wide_int(&self, field: Field) -> Int {
        field.md().and_then(|value| self.ctx.md_as_int(value)).cloned().unwrap_or(Int::zero(64))
    }

    fn node(&mut self, node: &Node) {
        let fields = |fields: &[Field]| fields.iter().map(|&field| self.field(field)).collect::<Vec<u64>>();
        if node.kind == NodeKind::Tuple {
            return self
                .out
                .record(if node.distinct { code::DISTINCT_TUPLE } else { node.kind.code() }, &fields(&node.fields));
        }
        let layout = layout(node.kind);
        let mut numbers = vec![
            u64::from(node.distinct) | layout.version | layout.header_flag.map_or(0, |flag| node.get(flag).int() << 1),
        ];
        layout.slots.iter().for_each(|&slot| self.slot(node, slot, &mut numbers));
        match node.kind {
            NodeKind::Expression => numbers.extend(fields(&node.fields)),
            NodeKind::Generic => {
                numbers.extend(fields(node.get(FieldName::Operands).md().map_or(&[], |list| self.ctx.md_fields(list))))
            }
            NodeKind::Enumerator => {
                let value = self.wide_int(node.get(FieldName::Value));
                numbers[1] = value.width().into();
                numbers.extend(words(&value));
            }
            _ => {}
        }
        self.out.record(node.kind.code(), &numbers);
    }

    fn slot(&self, node: &Node, slot: Slot, numbers: &mut Vec<u64>) {
        let present = |name| Some(node.get(name)).filter(|&field| field != Field::Null).map(Field::int);
        let is_signed =
            |name| node.kind.position(name).is_some_and(|at| matches!(node.kind.fields()[at].ty, FieldType::Signed));
        numbers.push(match slot {
            Slot::Plain(name) if is_signed(name) => i64::from(node.get(name).int() as i32) as u64,
            Slot::Plain(name) => self.field(node.get(name)),
            Slot::Index(name) => self.field(node.get(name)).saturating_sub(1),
            Slot::Biased(name) => biased(present(name)),
            Slot::Optional(name, absent) => present(name).unwrap_or(absent),
            Slot::SourceLanguage => present(FieldName::SourceLanguageName)
                .map_or(node.get(FieldName::Language).int(), |name| name | 1 << 63),
            Slot::PointerAuthentication if node.get(FieldName::PtrAuthKey).int() == 0 => 0,
            Slot::PointerAuthentication => {
                POINTER_AUTHENTICATION.iter().map(|&(name, at, _)| node.get(name).int() << at).sum()
            }
            Slot::Unused => 0,
            Slot::Wide(name) => {
                let value = self.wide_int(node.get(name));
                numbers.push((words(&value).len() as u64) << 32 | u64::from(value.width()));
                return numbers.extend(words(&value));
            }
        });
    }
}
