//! The specialised debug-info nodes, read by their schemas.

use flint_ir::debug_info::{FieldName, FieldSpec, FieldType, NameTable, NodeKind, dwarf, subprogram_flags};
use flint_ir::{Field, Int, MetadataKind, Node};

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

/// What errors call the names in a table.
fn description(table: &NameTable, field: FieldName) -> &'static str {
    match (table.prefix(), field) {
        ("DW_TAG_", _) => "DWARF tag",
        ("DW_ATE_", _) => "DWARF type attribute encoding",
        ("DW_LANG_", _) => "DWARF language",
        ("DW_LNAME_", _) => "DWARF source language name",
        ("DW_CC_", _) => "DWARF calling convention",
        ("DW_MACINFO_", _) => "DWARF macinfo type",
        ("DW_VIRTUALITY_", _) => "DWARF virtuality code",
        ("DIFlag", _) => "debug info flag",
        ("DISPFlag", _) => "subprogram debug info flag",
        (_, FieldName::EnumKind) => "DWARF enum kind code",
        (_, FieldName::EmissionKind) => "emission kind",
        (_, FieldName::NameTableKind) => "nameTable kind",
        (_, FieldName::ChecksumKind) => "checksum kind",
        _ => "fixed-point kind",
    }
}

impl Parser<'_> {
    pub(super) fn debug_node(&mut self, distinct: bool) -> Result<Node> {
        let kind = std::str::from_utf8(self.token.text).ok().and_then(NodeKind::from_name);
        let Some(kind) = kind else { return self.fail("expected metadata type") };
        let start = self.at();
        if matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId) && !distinct {
            return self.fail(format!(
                "missing 'distinct', required for !{}{}",
                kind.name(),
                if kind == NodeKind::AssignId { "()" } else { "" }
            ));
        }
        self.advance();
        self.expect(b'(', "expected '(' here")?;
        if kind == NodeKind::Expression {
            return Ok(Node {
                kind,
                distinct,
                fields: self.list(b')', "expected ')' here", Self::expression_element)?.into(),
            });
        }
        let mut node = Node::with_defaults(kind, distinct);
        let mut seen: Vec<&[u8]> = Vec::new();
        let mut old_flags = subprogram_flags::DEFINITION;
        while !(seen.is_empty() && self.is(b')')) {
            ensure(self.token.kind == Kind::Label, self.at(), "expected field label here")?;
            let label = self.token.text;
            if seen.contains(&label) {
                return self.fail(format!("field '{}' cannot be specified more than once", label.escape_ascii()));
            }
            seen.push(label);
            self.labelled_field(&mut node, &mut old_flags)?;
            if !self.eat(b',') {
                break;
            }
        }
        let end = self.at();
        self.expect(b')', "expected ')' here")?;
        let has = |name: FieldName| seen.contains(&name.name().as_bytes());
        if let Some(missing) = kind.fields().iter().find(|spec| spec.required && !has(spec.name)) {
            return fail(end, format!("missing required field '{}'", missing.name.name()));
        }
        if kind == NodeKind::Subprogram && !has(FieldName::SpFlags) {
            node.set(FieldName::SpFlags, Field::Int(old_flags));
        }
        self.check_node(&mut node, has, start).map(|()| node)
    }

    /// The rules that tie one field to another.
    fn check_node(&mut self, node: &mut Node, has: impl Fn(FieldName) -> bool, at: usize) -> Result<()> {
        use FieldName::*;
        match node.kind {
            NodeKind::Subprogram if node.get(SpFlags).int() & subprogram_flags::DEFINITION != 0 => {
                // Before LLVM 3.8 a definition did not have to be distinct.
                node.distinct |= self.is_old() && has(IsDefinition) && !has(Unit);
                ensure(node.distinct, at, "missing 'distinct', required for !DISubprogram that is a Definition")
            }
            NodeKind::File => ensure(
                has(ChecksumKind) == has(Checksum),
                self.at(),
                "'checksumkind' and 'checksum' must be provided together",
            ),
            NodeKind::CompileUnit => {
                ensure(
                    has(Language) || has(SourceLanguageName),
                    at,
                    "missing one of 'language' or 'sourceLanguageName', required for !DICompileUnit",
                )?;
                ensure(
                    !has(Language) || !has(SourceLanguageName),
                    at,
                    "can only specify one of 'language' and 'sourceLanguageName' on !DICompileUnit",
                )
            }
            NodeKind::Enumerator => {
                let Some(value) = node.get(Value).md().and_then(|value| self.ctx().md_as_int(value)).cloned() else {
                    return Ok(());
                };
                let unsigned = node.get(IsUnsigned).int() != 0;
                ensure(!(unsigned && value.is_negative()), self.at(), "unsigned enumerator with negative value")?;
                let width = if unsigned { value.active_bits().max(1) } else { value.width() };
                node.set(Value, Field::Md(self.module.ctx.md_int(value.zext_or_trunc(width))));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn labelled_field(&mut self, node: &mut Node, old_flags: &mut u64) -> Result<()> {
        use FieldName::*;
        let label = self.advance();
        let text = std::str::from_utf8(label.text).unwrap_or("");
        let is_subprogram = node.kind == NodeKind::Subprogram;
        let name = match text {
            "variables" if self.is_old() => Some(RetainedNodes),
            "debugBaseAddress" if self.is_old() => Some(RangesBaseAddress),
            _ => FieldName::from_name(text),
        };
        let was_removed = matches!(text, "subprograms" | "function" | "variable" | "expr" | "isysroot" | "gnuPubnames")
            || matches!((node.kind, text), (NodeKind::Namespace, "file" | "line") | (NodeKind::LocalVariable, "tag"));
        if let Some(position) = name.and_then(|name| node.kind.position(name)) {
            node.fields[position] = self.typed_field(&node.kind.fields()[position])?;
            return Ok(());
        }
        // Before `spFlags`, each of its bits had a field.
        let bit = match name.filter(|_| is_subprogram) {
            Some(IsLocal) => subprogram_flags::LOCAL,
            Some(IsDefinition) => subprogram_flags::DEFINITION,
            Some(IsOptimized) => subprogram_flags::OPTIMIZED,
            Some(Virtuality) => {
                return self.named_number(&dwarf::VIRTUALITIES, Virtuality, 2).map(|kind| *old_flags |= kind);
            }
            // A field that no longer exists makes the debug info obsolete as a whole.
            _ if self.is_old() && was_removed => return self.obsolete_field(),
            _ => return fail(label.at, format!("invalid field '{text}'")),
        };
        *old_flags = if self.boolean()? { *old_flags | bit } else { *old_flags & !bit };
        Ok(())
    }

    fn obsolete_field(&mut self) -> Result<()> {
        self.obsolete_debug_info = true;
        match self.token.kind {
            Kind::Integer | Kind::String => _ = self.advance(),
            Kind::Word if matches!(self.peek().kind, Kind::Punct(b',' | b')')) => _ = self.advance(),
            _ => _ = self.field()?,
        }
        Ok(())
    }

    fn boolean(&mut self) -> Result<bool> {
        self.keyword(|word| word.parse().ok()).map_or_else(|| self.fail("expected 'true' or 'false'"), Ok)
    }

    /// An integer within `least..=most`, as its 64 low bits.
    fn bounded(&mut self, name: FieldName, least: i64, most: u64) -> Result<u64> {
        if let Some(small) = self.token.digits().filter(|&value| self.token.kind == Kind::Integer && value <= most) {
            return Ok((small, self.advance()).0);
        }
        let (at, name) = (self.at(), name.name());
        let expected = if least < 0 { "expected signed integer" } else { "expected unsigned integer" };
        match self.big_integer(expected)? {
            value if value < least.into() && least == 0 => fail(at, expected),
            value if value < least.into() => fail(at, format!("value for '{name}' too small, limit is {least}")),
            value if value > most.into() => fail(at, format!("value for '{name}' too large, limit is {most}")),
            value => Ok(Int::from_big(64, &value).low_u64()),
        }
    }

    fn named_number(&mut self, table: &NameTable, name: FieldName, limit: u64) -> Result<u64> {
        let (word, what) = (self.token.word, description(table, name));
        match self.keyword(|word| table.value(word)) {
            Some(value) => Ok(value),
            None if self.token.kind == Kind::Integer => self.bounded(name, 0, limit),
            // A name that has been removed since.
            None if self.typed_pointers && word.starts_with(table.prefix()) => self.obsolete_field().map(|()| 0),
            None if !word.is_empty() && word.starts_with(table.prefix()) => {
                self.fail(format!("invalid {what} '{word}'"))
            }
            None => self.fail(format!("expected {what}")),
        }
    }

    fn typed_field(&mut self, spec: &FieldSpec) -> Result<Field> {
        let (at, name, is_number) = (self.at(), spec.name, self.token.kind == Kind::Integer);
        let constant = |p: &mut Self, bits: u64| Field::Md(p.module.ctx.md_int(Int::new(64, bits)));
        let node = |p: &mut Self, kind, fields| {
            Field::Md(p.module.ctx.intern_metadata(MetadataKind::Node(Node { kind, distinct: false, fields })))
        };
        let field = match spec.ty {
            FieldType::Unsigned(limit) => Field::Int(self.bounded(name, 0, limit)?),
            FieldType::Signed => {
                Field::Int(self.bounded(name, i32::MIN.into(), i32::MAX as u64)? & u64::from(u32::MAX))
            }
            FieldType::Bool => Field::Int(self.boolean()?.into()),
            FieldType::Named(table, limit) => Field::Int(self.named_number(table, name, limit)?),
            FieldType::Flags(table) => {
                let mut bits = self.named_number(table, name, u32::MAX.into())?;
                while self.eat(b'|') {
                    bits |= self.named_number(table, name, u32::MAX.into())?;
                }
                Field::Int(bits)
            }
            FieldType::String | FieldType::OptionalString => match self.string()? {
                text if text.is_empty() && matches!(spec.ty, FieldType::String) => Field::Null,
                text => Field::Md(self.module.ctx.md_string(&text)),
            },
            FieldType::Size if is_number => match self.bounded(name, 0, u64::MAX)? {
                0 => Field::Null,
                size => constant(self, size),
            },
            FieldType::Bound if is_number => {
                let bound =
                    self.bounded(name, if name == FieldName::Count { -1 } else { i64::MIN }, i64::MAX as u64)?;
                constant(self, bound)
            }
            FieldType::ExpressionBound if is_number => {
                let bound = self.bounded(name, i64::MIN, i64::MAX as u64)?;
                node(self, NodeKind::Expression, Box::new([Field::Int(dwarf::OP_CONSTS), Field::Int(bound)]))
            }
            FieldType::WideInt => {
                let value = self.big_integer("expected integer")?;
                let magnitude = if value < 0.into() { !&value } else { value.clone() };
                Field::Md(self.module.ctx.md_int(Int::from_big(magnitude.bits().max(1) as u32 + 1, &value)))
            }
            FieldType::List => match self.tuple_fields()? {
                fields if fields.is_empty() => Field::Null,
                fields => node(self, NodeKind::Tuple, fields),
            },
            FieldType::Metadata | FieldType::Size | FieldType::Bound | FieldType::ExpressionBound => self.field()?,
        };
        if spec.non_null && field == Field::Null {
            return fail(
                at,
                format!(
                    "'{}' cannot be {}",
                    name.name(),
                    if matches!(spec.ty, FieldType::String) { "empty" } else { "null" }
                ),
            );
        }
        Ok(field)
    }

    fn expression_element(&mut self) -> Result<Field> {
        let (at, word) = (self.at(), self.token.word);
        if let Some(value) = self.keyword(|word| dwarf::OPERATORS.value(word).or_else(|| dwarf::ENCODINGS.value(word)))
        {
            return Ok(Field::Int(value));
        } else if word.starts_with("DW_OP_") {
            return self.fail(format!("invalid DWARF op '{word}'"));
        }
        ensure(self.token.text.first() != Some(&b'-'), at, "expected unsigned integer")?;
        let value = u64::try_from(self.big_integer("expected unsigned integer")?);
        value.map(Field::Int).or_else(|_| fail(at, format!("element too large, limit is {}", u64::MAX)))
    }
}
