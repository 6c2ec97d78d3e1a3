//! Metadata: definitions, references, tuples, attachments and debug records.

use flint_ir::debug_info::NodeKind;
use flint_ir::{DebugRecord, Field, MdKind, MetaValue, Metadata, MetadataKind, Node, RecordKind, Type, Value};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

#[derive(Clone, Default)]
pub(super) struct MetadataTable {
    /// Each numbered node, and where it was first used until it is defined.
    numbered: FxHashMap<u32, (Metadata, Option<usize>)>,
}

impl MetadataTable {
    pub fn count(&self) -> usize {
        self.numbered.len()
    }
}

impl Parser<'_> {
    fn numbered_node(&mut self, number: u32, at: usize) -> &mut (Metadata, Option<usize>) {
        self.metadata.numbered.entry(number).or_insert_with(|| (self.module.ctx.reserve_metadata(), Some(at)))
    }

    /// `!0 = ...`
    pub(super) fn numbered_metadata(&mut self) -> Result<()> {
        self.advance();
        let (at, number) = (self.at(), self.u32()?);
        self.expect(b'=', "expected '=' here")?;
        if self.token.word == "metadata" {
            ensure(self.era == Era::Classic, self.at(), "unexpected type in metadata definition")?;
            self.advance();
        }
        let distinct = self.eat_word("distinct");
        let node = self.node_body(distinct)?;
        let (metadata, undefined) = self.numbered_node(number, at);
        let metadata = *metadata;
        ensure(undefined.take().is_some(), self.at(), "Metadata id is already used")?;
        self.module.ctx.define_metadata(metadata, MetadataKind::Node(node));
        Ok(())
    }

    /// `!name = !{...}`
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.advance().unescaped();
        self.expect(b'=', "expected '=' here")?;
        self.expect(b'!', "Expected '!' here")?;
        self.expect(b'{', "Expected '{' here")?;
        let nodes = self.list(b'}', "expected end of metadata node", |p| match p.token.text {
            b"DIArgList" => p.fail("found DIArgList outside of function"),
            b"DIExpression" => p.node(),
            // Only obsolete debug info had null entries here.
            b"null" if p.era == Era::Classic => Ok((p.module.ctx.md_tuple(&[]), p.advance()).0),
            _ => {
                p.expect(b'!', "Expected '!' here")?;
                p.node_reference()
            }
        })?;
        self.module.named_nodes_mut(&name).extend(nodes);
        Ok(())
    }

    fn node_reference(&mut self) -> Result<Metadata> {
        let (at, number) = (self.at(), self.u32()?);
        Ok(self.numbered_node(number, at).0)
    }

    /// `!{...}` or `!DIKind(...)`
    fn node_body(&mut self, distinct: bool) -> Result<Node> {
        if self.token.kind == Kind::Name(b'!') {
            return self.nested(|p| p.debug_node(distinct));
        }
        self.expect(b'!', "Expected '!' here")?;
        Ok(Node { kind: NodeKind::Tuple, distinct, fields: self.nested(Self::tuple_fields)? })
    }

    pub(super) fn tuple_fields(&mut self) -> Result<Box<[Field]>> {
        self.expect(b'{', "expected '{' here")?;
        self.list(b'}', "expected end of metadata node", Self::field).map(Into::into)
    }

    /// A node, by reference or in place.
    fn node(&mut self) -> Result<Metadata> {
        if self.token.kind != Kind::Name(b'!') && (self.lexer.digit_follows() || self.peek().kind != Kind::Punct(b'{'))
        {
            self.expect(b'!', "expected '!' here")?;
            return self.node_reference();
        }
        let node = self.node_body(false)?;
        Ok(self.module.ctx.intern_metadata(MetadataKind::Node(node)))
    }

    /// Metadata that mentions no local value, or `null`.
    pub(super) fn field(&mut self) -> Result<Field> {
        if self.eat_word("null") {
            return Ok(Field::Null);
        }
        // Until LLVM 3.6 metadata was a value, and so was written after its type.
        _ = self.era == Era::Classic && self.eat_word("metadata");
        Ok(Field::Md(match self.token.kind {
            Kind::Punct(b'!') if self.peek().kind == Kind::String => {
                self.advance();
                let text = self.string()?;
                self.module.ctx.md_string(&text)
            }
            Kind::Punct(b'!') | Kind::Name(b'!') => self.node()?,
            _ => {
                let ty = self.wrapped_type()?;
                let constant = self.constant(ty)?;
                self.module.ctx.md_value(constant)
            }
        }))
    }

    fn wrapped_type(&mut self) -> Result<Type> {
        let at = self.at();
        let ty = self.ty().or_else(|failure| {
            if failure.message == "expected type" { fail(at, "expected metadata operand") } else { Err(failure) }
        })?;
        ensure(ty != Type::METADATA, at, "invalid metadata-value-metadata roundtrip").map(|()| ty)
    }

    fn wrapped_value(&mut self) -> Result<Value> {
        let ty = self.wrapped_type()?;
        self.value(ty)
    }

    /// What follows `metadata` in an argument list.
    pub(super) fn metadata_operand(&mut self) -> Result<MetaValue> {
        if self.token.kind == Kind::Name(b'!') && self.token.text == b"DIArgList" {
            self.advance();
            self.expect(b'(', "expected '(' here")?;
            return self
                .list(b')', "expected ')' here", Self::wrapped_value)
                .map(|values| MetaValue::ArgList(values.into()));
        } else if !matches!(self.token.kind, Kind::Punct(b'!') | Kind::Name(b'!')) {
            return self.wrapped_value().map(MetaValue::Value);
        }
        let resume = (self.token, self.lexer.position);
        match self.field() {
            Ok(field) => {
                field.md().map_or_else(|| self.fail("expected metadata operand"), |node| Ok(MetaValue::Metadata(node)))
            }
            // Until LLVM 3.6 a local value was wrapped in a tuple.
            Err(failure) if self.era == Era::Classic => {
                (self.token, self.lexer.position) = resume;
                let values = (self.eat(b'!') && self.eat(b'{')).then(|| self.list(b'}', "", Self::wrapped_value).ok());
                match values.flatten().as_deref() {
                    Some(&[value]) => Ok(MetaValue::Value(value)),
                    _ => Err(failure),
                }
            }
            Err(failure) => Err(failure),
        }
    }

    /// `!kind !node`
    pub(super) fn attachment(&mut self) -> Result<(MdKind, Metadata)> {
        let usual = match self.token.text {
            b"tbaa" => Some(MdKind::TBAA),
            b"dbg" => Some(MdKind::DBG),
            _ => None,
        };
        if let Some((kind, (number, digits))) = usual.zip(self.lexer.number_after(b" !")) {
            self.resume_at(digits.end);
            return Ok((kind, self.numbered_node(number, digits.start).0));
        }
        let name = self.advance().unescaped();
        Ok((self.module.ctx.md_kind(&name), self.node()?))
    }

    /// `#dbg_value(...)`
    pub(super) fn debug_record(&mut self) -> Result<DebugRecord> {
        let message = "debug record should not appear in a module containing debug info intrinsics";
        ensure(!self.has_debug_calls, self.at(), message)?;
        self.has_debug_records = true;
        self.advance();
        let Some(kind) = self.keyword(|word| RecordKind::from_name(word.strip_prefix("dbg_")?)) else {
            return self.fail("expected debug record type here");
        };
        self.expect(b'(', "Expected '(' here")?;
        let mut operands = Vec::new();
        for index in 0..kind.operand_count() {
            let is_value = kind != RecordKind::Label && index % 4 == 0;
            let operand = if is_value { self.metadata_operand()? } else { MetaValue::Metadata(self.node()?) };
            operands.push(self.body.add_meta(operand));
            self.expect(b',', "Expected ',' here")?;
        }
        let location = Field::Md(self.node()?);
        self.expect(b')', "Expected ')' here").map(|()| DebugRecord { kind, operands, location })
    }

    /// Takes note of a call to `callee`, in case that is one of the intrinsics that records replaced.
    pub(super) fn note_debug_call(&mut self, callee: Value, at: usize) -> Result<()> {
        if self.module.as_global(callee).is_some_and(|id| self.module.globals[id].name().starts_with(b"llvm.dbg.")) {
            let message = "llvm.dbg intrinsic should not appear in a module using non-intrinsic debug info";
            ensure(!self.has_debug_records, at, message)?;
            self.has_debug_calls = true;
        }
        Ok(())
    }

    pub(super) fn finish_metadata(&mut self) -> Result<()> {
        if self.allow_incomplete {
            let missing = self.metadata.numbered.values().filter(|node| node.1.is_some()).map(|node| node.0).collect();
            let needed = crate::incomplete::drop_missing_metadata(&mut self.module, &missing);
            self.metadata.numbered.retain(|_, node| node.1.is_none() || needed.contains(&node.0));
        }
        if let Some((number, at)) =
            self.metadata.numbered.iter().filter_map(|(number, node)| Some((number, node.1?))).min()
        {
            return fail(at, format!("use of undefined metadata '!{number}'"));
        }
        self.module.unique_metadata();
        Ok(())
    }
}
