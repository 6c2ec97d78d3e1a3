//! What metadata says of aliasing: type-based tags, and alias scopes.
//!
//! A tag is `!{base, access, offset}`: an access of one type at an offset in another. Types form trees, and tags
//! under different roots come from different type systems, so they may alias.

use crate::prelude::*;

/// A bound on the depth of type trees, which also ends a walk over malformed, cyclic ones.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy)]
struct Tag {
    base: Metadata,
    access: Metadata,
    offset: u64,
}

fn number(ctx: &Context, node: Metadata, index: usize) -> Option<u64> {
    ctx.md_as_int(ctx.md_operand(node, index)?)?.to_u64()
}

fn node_at(ctx: &Context, node: Metadata, index: usize) -> Option<Metadata> {
    ctx.md_operand(node, index).filter(|&operand| ctx.md_node(operand).is_some())
}

/// Whether a type is `!{parent, size, name, fields...}` and not `!{name, fields...}`.
fn has_sizes(ctx: &Context, ty: Metadata) -> bool {
    ctx.md_fields(ty).len() >= 3 && node_at(ctx, ty, 0).is_some()
}

impl Tag {
    fn parse(ctx: &Context, node: Metadata) -> Option<Tag> {
        match node_at(ctx, node, 0) {
            Some(base) => Some(Tag { base, access: node_at(ctx, node, 1)?, offset: number(ctx, node, 2)? }),
            // The oldest form is the type itself.
            None => Some(Tag { base: node, access: node, offset: 0 }),
        }
    }
}

/// A scalar type, then its parents up to the root.
fn ancestry(ctx: &Context, ty: Metadata) -> impl Iterator<Item = Metadata> {
    std::iter::successors(Some(ty), |&ty| node_at(ctx, ty, usize::from(!has_sizes(ctx, ty)))).take(MAX_DEPTH)
}

/// The types and offsets of a type's fields. In the form without sizes, the parent of a scalar is its one field.
fn fields(ctx: &Context, ty: Metadata) -> impl Iterator<Item = (Metadata, u64)> {
    let (first, step) = if has_sizes(ctx, ty) { (3, 3) } else { (1, 2) };
    let positions = (first..ctx.md_fields(ty).len()).step_by(step);
    positions.filter_map(move |at| Some((node_at(ctx, ty, at)?, number(ctx, ty, at + 1).unwrap_or(0))))
}

fn holds_field(ctx: &Context, ty: Metadata, wanted: Metadata) -> bool {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        pending.extend(fields(ctx, ty).map(|field| field.0).filter(|&field| seen.insert(field)));
    }
    seen.contains(&wanted)
}

/// If `inner` may access a part of the object that `outer` names: whether the two accesses may then overlap.
fn as_part_of(ctx: &Context, outer: Tag, inner: Tag, common: Metadata) -> Option<bool> {
    if outer.base == outer.access && outer.access == common {
        return Some(true);
    }
    let sized = has_sizes(ctx, outer.access);
    let (mut ty, mut offset) = (outer.base, outer.offset);
    for _ in 0..MAX_DEPTH {
        if ty == inner.base {
            return Some(offset == inner.offset || ty == outer.access || inner.base == inner.access);
        } else if sized && ty == outer.access {
            return holds_field(ctx, ty, inner.base).then_some(true);
        }
        let (field, start) = fields(ctx, ty).take_while(|field| field.1 <= offset).last()?;
        (ty, offset) = (field, offset - start);
    }
    Some(true)
}

/// Whether accesses with these `!tbaa` tags may touch the same memory.
pub(super) fn tags_may_alias(ctx: &Context, a: Metadata, b: Metadata) -> bool {
    let (Some(a), Some(b)) = (Tag::parse(ctx, a), Tag::parse(ctx, b)) else { return true };
    let common = ancestry(ctx, a.access).find(|&ty| ancestry(ctx, b.access).any(|other| other == ty));
    common.is_none_or(|common| as_part_of(ctx, a, b, common).or_else(|| as_part_of(ctx, b, a, common)).unwrap_or(false))
}

/// Whether a tag says that the memory never changes.
pub(super) fn is_immutable(ctx: &Context, tag: Metadata) -> bool {
    let position = node_at(ctx, tag, 1)
        .filter(|_| node_at(ctx, tag, 0).is_some())
        .map_or(2, |access| 3 + usize::from(has_sizes(ctx, access)));
    number(ctx, tag, position) == Some(1)
}

/// Whether an access in `scopes` may alias one with this `!noalias` list: not if the list covers a whole domain of them.
pub(super) fn scopes_may_alias(ctx: &Context, scopes: Metadata, noalias: Metadata) -> bool {
    let members = |list| crate::facts::scopes::members(ctx, list);
    !members(noalias).filter_map(|scope| ctx.md_operand(scope, 1)).any(|domain| {
        let mut ours = members(scopes).filter(|&scope| ctx.md_operand(scope, 1) == Some(domain)).peekable();
        ours.peek().is_some() && ours.all(|scope| members(noalias).any(|other| other == scope))
    })
}
