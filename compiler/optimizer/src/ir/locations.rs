//! Source locations for instructions that stand for several, or for none in particular.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{Field, MetadataKind};

use crate::prelude::*;

/// Scopes nest deeper than this only if they are malformed.
const MAX_SCOPES: usize = 64;

fn scopes(ctx: &Context, location: Metadata) -> impl Iterator<Item = Metadata> {
    let outer = |&inner: &Metadata| {
        let node = ctx.md_node(inner).filter(|node| node.kind != NodeKind::Subprogram)?;
        node.get(FieldName::Scope).md()
    };
    std::iter::successors(outer(&location), outer).take(MAX_SCOPES)
}

/// What two locations in one inlined call have in common: a scope, and perhaps a line.
pub(crate) fn merged(ctx: &mut Context, a: Metadata, b: Metadata) -> Option<Metadata> {
    let (first, second) = (ctx.md_node(a)?, ctx.md_node(b)?);
    if first.get(FieldName::InlinedAt) != second.get(FieldName::InlinedAt) {
        return None;
    }
    let scope = scopes(ctx, a).find(|&scope| scopes(ctx, b).any(|other| other == scope))?;
    let mut node = flint_ir::Node { distinct: false, ..first.clone() };
    node.set(FieldName::Scope, Field::Md(scope));
    node.set(FieldName::Column, Field::Int(0));
    if first.get(FieldName::Line) != second.get(FieldName::Line) {
        node.set(FieldName::Line, Field::Int(0));
    }
    Some(ctx.intern_metadata(MetadataKind::Node(node)))
}

/// The scope of a location, with no line.
pub(crate) fn without_line(ctx: &mut Context, location: Metadata) -> Option<Metadata> {
    let mut node = flint_ir::Node { distinct: false, ..ctx.md_node(location)?.clone() };
    node.set(FieldName::Line, Field::Int(0));
    node.set(FieldName::Column, Field::Int(0));
    Some(ctx.intern_metadata(MetadataKind::Node(node)))
}
