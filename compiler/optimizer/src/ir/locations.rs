//! Source locations for instructions that stand for several, or for none in particular, and the extent of variables.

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

/// The operations that a debug record applies to its value.
pub(crate) fn expression<'a>(f: &'a Func, record: &flint_ir::DebugRecord) -> &'a [Field] {
    f.as_metadata(Value::Meta(record.operands[2])).map_or(&[], |node| f.ctx().md_fields(node))
}

/// The bits of a variable that a declaration puts at the start of its slot, and whether it names them as a fragment.
pub(crate) fn declared_bits(f: &Func, record: &flint_ir::DebugRecord) -> Option<(std::ops::Range<u64>, bool)> {
    match *expression(f, record) {
        [] => {}
        [Field::Int(flint_ir::debug_info::dwarf::OP_FRAGMENT), Field::Int(start), Field::Int(size)] => {
            return Some((start..start.checked_add(size)?, true));
        }
        _ => return None,
    }
    let ctx = f.ctx();
    let mut ty = ctx.md_node(f.as_metadata(Value::Meta(record.operands[1]))?)?.get(FieldName::Type).md()?;
    for _ in 0..MAX_SCOPES {
        let node = ctx.md_node(ty)?;
        let size = match node.get(FieldName::Size) {
            Field::Int(size) => size,
            Field::Md(size) => ctx.md_as_int(size)?.to_u64()?,
            Field::Null => 0,
        };
        if size > 0 {
            return Some((0..size, false));
        } else if node.kind != NodeKind::DerivedType {
            break;
        }
        ty = node.get(FieldName::BaseType).md()?;
    }
    None
}
