//! The promises that metadata makes about which accesses overlap: type tags, alias scopes and invariance.

use std::ops::Range;

use flint_ir::{Body, Context, Inst, MdKind, Metadata, ModRef};
use rustc_hash::FxHashMap;

use super::Machine;
use crate::shape::MOST_DEPTH;
use crate::stop::{Doubt, Step, Stop};
use crate::value::{ObjectId, Pointer};

/// An access that has `!alias.scope` or `!noalias`.
#[derive(Clone)]
struct ScopedAccess {
    object: ObjectId,
    offsets: Range<i64>,
    is_write: bool,
    scopes: Option<Metadata>,
    avoids: Option<Metadata>,
}

/// The scoped accesses of one activation. A declaration starts its scope anew.
#[derive(Default)]
pub(super) struct Scopes {
    accesses: Vec<ScopedAccess>,
    /// How many accesses there had been when each scope was last declared.
    declared_at: FxHashMap<Metadata, usize>,
}

#[derive(Default)]
pub(super) struct Aliasing {
    scopes: Scopes,
    /// The tag of the store that last wrote each byte, if it had one.
    types: FxHashMap<(ObjectId, i64), Metadata>,
    /// The tags of the source's loads of each byte.
    loaded_as: FxHashMap<(ObjectId, i64), smallvec::SmallVec<[Metadata; 1]>>,
    /// The bytes that a load has promised never to change.
    invariant: Vec<(ObjectId, Range<i64>)>,
    /// Whether a store has given bytes another type than an earlier access saw.
    pub has_retyped: bool,
}

impl Aliasing {
    pub fn enter_function(&mut self) -> Scopes {
        std::mem::take(&mut self.scopes)
    }

    pub fn leave_function(&mut self, outer: Scopes) {
        self.scopes = outer;
    }
}

fn overlap(first: &Range<i64>, second: &Range<i64>) -> bool {
    first.start < second.end && second.start < first.end
}

fn members(ctx: &Context, list: Option<Metadata>) -> impl Iterator<Item = Metadata> + Clone {
    list.into_iter().flat_map(|list| ctx.md_fields(list)).filter_map(|field| field.md())
}

impl Machine<'_, '_> {
    pub(super) fn declare_scopes(&mut self, list: Option<Metadata>) {
        let scopes = &mut self.aliasing.scopes;
        for scope in members(self.ctx, list) {
            scopes.declared_at.insert(scope, scopes.accesses.len());
        }
    }

    pub(super) fn promise_invariant(&mut self, place: Pointer, size: u64) {
        let promise = (place.object, place.offset..place.offset.saturating_add_unsigned(size));
        if !self.aliasing.invariant.contains(&promise) {
            self.aliasing.invariant.push(promise);
        }
    }

    pub(super) fn end_invariant(&mut self, place: Pointer) {
        self.aliasing.invariant.retain(|(object, _)| *object != place.object);
    }

    /// Notes a write that has no type tag.
    pub(super) fn forget_types(&mut self, place: Pointer, size: u64) -> Step<()> {
        let offsets = place.offset..place.offset.saturating_add_unsigned(size);
        let is_promised =
            |(object, range): &(ObjectId, Range<i64>)| *object == place.object && overlap(range, &offsets);
        if self.is_source() && self.aliasing.invariant.iter().any(is_promised) {
            return Err(Stop::Undefined("a write to invariant memory"));
        }
        if !self.aliasing.types.is_empty() {
            for offset in offsets {
                self.aliasing.types.remove(&(place.object, offset));
            }
        }
        Ok(())
    }

    pub(super) fn forget_all_types(&mut self, id: ObjectId) {
        self.aliasing.types.retain(|(object, _), _| *object != id);
    }

    pub(super) fn check_aliasing(
        &mut self,
        body: &Body,
        inst: Inst,
        place: Pointer,
        size: u64,
        mode: ModRef,
    ) -> Step<()> {
        let is_write = mode.contains(ModRef::WRITE);
        let offsets = place.offset..place.offset.saturating_add_unsigned(size);
        let tag = body.attachment(inst, MdKind::TBAA).filter(|_| body[inst].op.call().is_none());
        if let Some(tag) = tag {
            self.check_type(tag, place.object, offsets.clone(), is_write)?;
            if self.is_source() {
                self.check_earlier_loads(tag, place.object, offsets.clone(), is_write);
            }
        }
        if is_write {
            self.forget_types(place, size)?;
            if let Some(tag) = tag {
                self.aliasing.types.extend(offsets.clone().map(|offset| ((place.object, offset), tag)));
            }
        }
        if body.attachments(inst).is_empty() {
            return Ok(());
        }
        if body.attachment(inst, MdKind::INVARIANT_GROUP).is_some() {
            self.doubt(Doubt::Other("!invariant.group"));
        }
        if body.attachment(inst, MdKind::TBAA_STRUCT).is_some() || body.attachment(inst, MdKind::TBAA) != tag {
            self.doubt(Doubt::Other("a type tag on a call"));
        }
        if body.attachment(inst, MdKind::NOALIAS_ADDRSPACE).is_some() {
            self.doubt(Doubt::Other("!noalias.addrspace"));
        }
        let is_constant_tag = tag.is_some_and(|tag| Tag::of(self.ctx, tag).is_some_and(|tag| tag.is_constant));
        if self.is_source() && (is_constant_tag || body.attachment(inst, MdKind::INVARIANT_LOAD).is_some()) {
            let contents = &self.object(place.object).contents;
            if is_write || offsets.clone().any(|offset| contents.get(offset).is_some()) {
                return Err(Stop::Undefined("a write to invariant memory"));
            }
            self.promise_invariant(place, size);
        }
        let (scopes, avoids) = (body.attachment(inst, MdKind::ALIAS_SCOPE), body.attachment(inst, MdKind::NOALIAS));
        if scopes.is_some() || avoids.is_some() {
            self.check_scopes(ScopedAccess { object: place.object, offsets, is_write, scopes, avoids })?;
        }
        Ok(())
    }

    /// A store gives memory its type, and a load must then have a tag that may alias it.
    fn check_type(&mut self, tag: Metadata, object: ObjectId, offsets: Range<i64>, is_write: bool) -> Step<()> {
        self.spend(offsets.clone().count() / 4)?;
        let mut accepted = tag;
        for offset in offsets {
            let Some(&stored) = self.aliasing.types.get(&(object, offset)) else { continue };
            if stored == accepted {
                continue;
            }
            match (Tag::of(self.ctx, stored), Tag::of(self.ctx, tag)) {
                (Some(stored), Some(tag)) if stored.may_alias(self.ctx, tag) => {}
                (Some(_), Some(_)) if is_write => self.aliasing.has_retyped = true,
                (Some(_), Some(_)) => {
                    return Err(Stop::Undefined("a load whose type tag cannot alias what was stored"));
                }
                _ => self.doubt(Doubt::Other("this form of type tag")),
            }
            accepted = stored;
        }
        Ok(())
    }

    /// A pass may move a load past a store that its tag cannot alias, so a run in which they meet proves nothing.
    fn check_earlier_loads(&mut self, tag: Metadata, object: ObjectId, offsets: Range<i64>, is_write: bool) {
        let ctx = self.ctx;
        let is_apart = |&loaded: &Metadata| {
            loaded != tag && Tag::of(ctx, loaded).zip(Tag::of(ctx, tag)).is_some_and(|(a, b)| !a.may_alias(ctx, b))
        };
        for offset in offsets {
            if !is_write {
                let tags = self.aliasing.loaded_as.entry((object, offset)).or_default();
                if !tags.contains(&tag) {
                    tags.push(tag);
                }
            } else if self.aliasing.loaded_as.get(&(object, offset)).is_some_and(|tags| tags.iter().any(is_apart)) {
                return self.doubt(Doubt::Other("the order of a load and a store whose type tags cannot alias"));
            }
        }
    }

    fn check_scopes(&mut self, access: ScopedAccess) -> Step<()> {
        self.spend(self.aliasing.scopes.accesses.len() / 8)?;
        let ctx = self.ctx;
        let scopes = &mut self.aliasing.scopes;
        for (position, earlier) in scopes.accesses.iter().enumerate() {
            let conflicts = earlier.is_write || access.is_write;
            if !conflicts || earlier.object != access.object || !overlap(&earlier.offsets, &access.offsets) {
                continue;
            }
            // Two accesses are apart if, in some domain, one avoids every scope that the other is in.
            let are_apart = |inside: Option<Metadata>, avoided: Option<Metadata>| {
                let is_avoided = |scope| {
                    let is_current = scopes.declared_at.get(&scope).is_none_or(|&declared| declared <= position);
                    is_current && members(ctx, avoided).any(|other| other == scope)
                };
                members(ctx, inside).any(|scope| {
                    let domain = ctx.md_operand(scope, 1);
                    members(ctx, inside).filter(|&other| ctx.md_operand(other, 1) == domain).all(is_avoided)
                })
            };
            if are_apart(earlier.scopes, access.avoids) || are_apart(access.scopes, earlier.avoids) {
                return Err(Stop::Undefined("an overlap that !noalias rules out"));
            }
        }
        scopes.accesses.push(access);
        Ok(())
    }

    pub fn has_retyped(&self) -> bool {
        self.aliasing.has_retyped
    }
}

/// A `!tbaa` access tag: a scalar of type `access` at `offset` in an object of type `base`.
#[derive(Clone, Copy)]
struct Tag {
    base: Metadata,
    access: Metadata,
    offset: u64,
    is_constant: bool,
}

impl Tag {
    /// `None` for the newer form, whose type nodes start with their parent and not with a name.
    fn of(ctx: &Context, node: Metadata) -> Option<Tag> {
        let number = |index| Some(ctx.md_as_int(ctx.md_operand(node, index)?)?.low_u64());
        let (base, access) = (ctx.md_operand(node, 0)?, ctx.md_operand(node, 1)?);
        if ctx.md_fields(base).len() >= 3 && ctx.md_operand(base, 0).is_some_and(|first| ctx.md_node(first).is_some()) {
            return None;
        }
        Some(Tag { base, access, offset: number(2)?, is_constant: number(3) == Some(1) })
    }

    /// The types that the access goes through, from its base to the root, each with the offset within it.
    fn path(self, ctx: &Context) -> Vec<(Metadata, u64)> {
        let mut path = vec![(self.base, self.offset)];
        while path.len() < MOST_DEPTH as usize {
            let (ty, offset) = path[path.len() - 1];
            let mut next = None;
            for field in ctx.md_fields(ty).get(1..).unwrap_or_default().chunks(2) {
                let start =
                    field.get(1).and_then(|start| ctx.md_as_int(start.md()?)).map_or(0, |start| start.low_u64());
                if let Some(member) = field[0].md()
                    && start <= offset
                {
                    next = Some((member, offset - start));
                }
            }
            match next {
                Some(next) => path.push(next),
                None => break,
            }
        }
        path
    }

    fn may_alias(self, ctx: &Context, other: Tag) -> bool {
        let (own_path, other_path) = (self.path(ctx), other.path(ctx));
        let root = |path: &[(Metadata, u64)]| path[path.len() - 1].0;
        let reaches = |path: &[(Metadata, u64)], tag: Tag| {
            let is_whole_scalar = tag.base == tag.access;
            path.iter().any(|&(ty, offset)| ty == tag.base && (offset == tag.offset || is_whole_scalar))
        };
        root(&own_path) != root(&other_path) || reaches(&own_path, other) || reaches(&other_path, self)
    }
}

/// Whether a function promises that some memory never changes, not even in a callee.
pub(crate) fn promises_invariance(module: &flint_ir::Module, body: &Body) -> bool {
    body.all_insts().any(|inst| {
        let intrinsic = body.callee(inst).and_then(|callee| module.as_intrinsic(callee));
        let tag = body.attachment(inst, MdKind::TBAA).and_then(|tag| Tag::of(&module.ctx, tag));
        intrinsic == Some(flint_ir::Intrinsic::InvariantStart)
            || tag.is_some_and(|tag| tag.is_constant)
            || body.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
            || body.attachment(inst, MdKind::INVARIANT_GROUP).is_some()
    })
}
