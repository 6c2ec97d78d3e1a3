//! Reads the fields of debug metadata.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{Context, Field, Int, Metadata};

/// Chains of scopes and of types are followed no further, which also ends a cycle.
pub const MAX_DEPTH: usize = 500;

/// A node, in its context.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub id: Metadata,
    ctx: &'a Context,
    data: &'a flint_ir::Node,
}

impl<'a> Node<'a> {
    pub fn new(ctx: &'a Context, id: Metadata) -> Option<Node<'a>> {
        Some(Node { id, ctx, data: ctx.md_node(id)? })
    }

    pub fn kind(self) -> NodeKind {
        self.data.kind
    }

    pub fn fields(self) -> &'a [Field] {
        &self.data.fields
    }

    pub fn child(self, name: FieldName) -> Option<Node<'a>> {
        Node::new(self.ctx, self.data.get(name).md()?)
    }

    /// The entries of a tuple, some of which may be null.
    pub fn entries(self, name: FieldName) -> impl Iterator<Item = Option<Node<'a>>> {
        let fields = self.child(name).map_or(&[][..], Node::fields);
        fields.iter().map(move |field| Node::new(self.ctx, field.md()?))
    }

    pub fn list(self, name: FieldName) -> impl Iterator<Item = Node<'a>> {
        self.entries(name).flatten()
    }

    pub fn constant(self, name: FieldName) -> Option<&'a Int> {
        self.ctx.md_as_int(self.data.get(name).md()?)
    }

    /// Zero if the field is missing or is no constant.
    pub fn number(self, name: FieldName) -> u64 {
        self.constant(name).map_or(self.data.get(name).int(), Int::low_u64)
    }

    /// Up to any null byte, at which DWARF ends a string.
    pub fn text(self, name: FieldName) -> &'a [u8] {
        let text = self.data.get(name).md().and_then(|text| self.ctx.md_as_string(text)).unwrap_or_default();
        text.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The size of a variable's type in bits, looking through names and qualifiers.
    pub fn variable_bits(self) -> Option<u64> {
        let types = std::iter::successors(self.child(FieldName::Type), |ty| ty.child(FieldName::BaseType));
        types.take(MAX_DEPTH).map(|ty| ty.number(FieldName::Size)).find(|&bits| bits != 0)
    }
}
