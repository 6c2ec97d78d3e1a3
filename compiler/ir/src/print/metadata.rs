//! Prints metadata and debug records.

use super::Printer;
use crate::debug_info::{FieldName, FieldSpec, FieldType, NameTable, NodeKind, dwarf, subprogram_flags};
use crate::{Body, DebugRecord, Field, MdKind, MetaValue, Metadata, MetadataKind, Node, Value};

impl Printer<'_> {
    /// Appends metadata as an operand: `!3`, `!"text"`, `i32 7`.
    pub fn metadata(&mut self, metadata: Metadata) -> &mut Self {
        match self.ctx.metadata(metadata) {
            MetadataKind::String(text) => self.text("!").quoted(text),
            &MetadataKind::Value(constant) => self.typed_constant(constant),
            MetadataKind::Node(node) if node.kind == NodeKind::Expression => self.node(node),
            MetadataKind::Node(_) => match self.numbers().node_numbers[metadata] {
                Some(number) => self.text("!").number(number.into()),
                None => self.text("<badref>"),
            },
        }
    }

    /// Appends a node's definition, `!3 = !{...}`, or any other metadata as an operand.
    pub fn metadata_definition(&mut self, metadata: Metadata) -> &mut Self {
        self.metadata(metadata);
        match self.ctx.md_node(metadata) {
            Some(node) if node.kind != NodeKind::Expression => {
                self.text(" = ").text_if(node.distinct, "distinct ").node(node)
            }
            _ => self,
        }
    }

    pub(super) fn metadata_definitions(&mut self) {
        self.text_if(!self.module.named_metadata.is_empty(), "\n");
        for named in &self.module.named_metadata {
            self.metadata_name(&named.name)
                .text(" = !{")
                .joined(", ", &named.nodes, |p, &node| p.metadata(node))
                .text("}\n");
        }
        let nodes = self.numbers().nodes.clone();
        self.text_if(!nodes.is_empty(), "\n").joined("", nodes, |p, node| p.metadata_definition(node).text("\n"));
    }

    fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        self.text("!");
        for (index, &byte) in name.iter().enumerate() {
            if byte.is_ascii_alphabetic() || b"-$._".contains(&byte) || index > 0 && byte.is_ascii_digit() {
                self.out.push(byte);
            } else {
                self.hex_escape(byte);
            }
        }
        self
    }

    pub(super) fn attachments(&mut self, separator: &str, attachments: &[(MdKind, Metadata)]) -> &mut Self {
        for &(kind, node) in attachments {
            let name = self.ctx.md_kind_name(kind);
            self.text(separator).metadata_name(name).text(" ").metadata(node);
        }
        self
    }

    pub(super) fn meta_value(&mut self, meta: &MetaValue) -> &mut Self {
        let mention = |p: &mut Self, value: Value| match (value, p.body) {
            (Value::Inst(inst), Some(body)) if body.block_of(inst).is_none() => _ = p.ty(body[inst].ty).text(" poison"),
            _ => _ = p.typed(value),
        };
        match meta {
            &MetaValue::Metadata(metadata) => return self.metadata(metadata),
            &MetaValue::Value(value) => mention(self, value),
            MetaValue::ArgList(values) => {
                self.text("!DIArgList(");
                values.iter().enumerate().for_each(|(index, &value)| mention(self.text_if(index > 0, ", "), value));
                self.text(")");
            }
        }
        self
    }

    /// Appends a debug record of the entered body.
    pub fn debug_record(&mut self, body: &Body, record: &DebugRecord) -> &mut Self {
        self.text("#dbg_").text(record.kind.name()).text("(");
        self.joined("", &record.operands, |p, &operand| p.meta_value(body.meta(operand)).text(", "));
        self.field(record.location).text(")")
    }

    fn field(&mut self, field: Field) -> &mut Self {
        match field {
            Field::Null => self.text("null"),
            Field::Md(metadata) => self.metadata(metadata),
            Field::Int(value) => self.number(value),
        }
    }

    fn field_list(&mut self, fields: &[Field]) -> &mut Self {
        self.joined(", ", fields, |p, &field| p.field(field))
    }

    fn node(&mut self, node: &Node) -> &mut Self {
        self.text("!").text(node.kind.name());
        match node.kind {
            NodeKind::Tuple => self.text("{").field_list(&node.fields).text("}"),
            NodeKind::Expression => self.text("(").location_expression(&node.fields).text(")"),
            kind => {
                let shown =
                    kind.fields().iter().zip(&node.fields).filter(|&(spec, &value)| is_shown(node, spec, value));
                self.text("(").joined(", ", shown, |p, (spec, &value)| {
                    p.text(spec.name.name()).text(": ").typed_field(node, spec.ty, value)
                });
                self.text(")")
            }
        }
    }

    fn location_expression(&mut self, elements: &[Field]) -> &mut Self {
        let Some(operators) = dwarf::split_expression(elements) else { return self.field_list(elements) };
        self.joined(", ", operators, |p, (operator, arguments)| {
            p.named(&dwarf::OPERATORS, operator).text_if(!arguments.is_empty(), ", ");
            match arguments {
                [bits, encoding] if operator == dwarf::OP_CONVERT => {
                    p.number(bits.int()).text(", ").named(&dwarf::ENCODINGS, encoding.int())
                }
                _ => p.field_list(arguments),
            }
        })
    }

    fn named(&mut self, table: &NameTable, value: u64) -> &mut Self {
        match table.suffix(value) {
            Some(suffix) => self.text(table.prefix()).text(suffix),
            None => self.number(value),
        }
    }

    fn typed_field(&mut self, node: &Node, ty: FieldType, value: Field) -> &mut Self {
        let ctx = self.ctx;
        let int = value.md().and_then(|metadata| ctx.md_as_int(metadata));
        let inner = value.md().map_or(&[][..], |metadata| ctx.md_fields(metadata));
        match (ty, int) {
            (FieldType::Signed, _) => self.signed((value.int() as i32).into()),
            (FieldType::Bool, _) => self.text(if value.int() == 0 { "false" } else { "true" }),
            (FieldType::Named(table, _), _) => self.named(table, value.int()),
            (FieldType::Flags(table), _) => self.flag_bits(table, value.int()),
            (FieldType::String | FieldType::OptionalString, _) => {
                self.quoted(value.md().and_then(|text| ctx.md_as_string(text)).unwrap_or_default())
            }
            (FieldType::Size, Some(int)) => self.number(int.low_u64()),
            (FieldType::WideInt, Some(int)) if node.get(FieldName::IsUnsigned).int() != 0 => {
                self.format(format_args!("{}", int.unsigned()))
            }
            (FieldType::Bound | FieldType::WideInt, Some(int)) => self.format(format_args!("{int}")),
            (FieldType::ExpressionBound, _) if let [Field::Int(dwarf::OP_CONSTS), Field::Int(bound)] = *inner => {
                self.signed(bound as i64)
            }
            (FieldType::List, _) => self.text("{").field_list(inner).text("}"),
            _ => self.field(value),
        }
    }

    fn flag_bits(&mut self, table: &NameTable, mut bits: u64) -> &mut Self {
        let start = self.out.len();
        for (mask, suffix) in table.entries() {
            if mask != 0 && bits & mask == mask {
                bits &= !mask;
                self.text_if(self.out.len() > start, " | ").text(table.prefix()).text(suffix);
            }
        }
        let named_some = self.out.len() > start;
        if bits != 0 || !named_some { self.text_if(named_some, " | ").number(bits) } else { self }
    }
}

fn is_shown(node: &Node, spec: &FieldSpec, value: Field) -> bool {
    use FieldName::*;
    let is_rational = || node.get(Kind).int() == 2;
    match spec.name {
        VirtualIndex if node.get(SpFlags).int() & subprogram_flags::VIRTUALITY != 0 => true,
        PtrAuthIsAddressDiscriminated | PtrAuthIsaPointer | PtrAuthAuthenticatesNullValues => {
            node.get(PtrAuthKey).int() != 0
        }
        Numerator | Denominator => is_rational(),
        Factor if is_rational() => false,
        _ => spec.always_printed || value != spec.default,
    }
}
