//! Metadata for one instruction that moves to stand for two whose own metadata differs.

use crate::prelude::*;

/// Types nest deeper than this only if they are malformed.
const MAX_TYPE_DEPTH: usize = 64;

impl Func<'_> {
    /// [`Self::merge_promises`] for a move, which also keeps a common type tag and what a profile knew of a call.
    pub(crate) fn join_promises(&mut self, kept: Inst, dropped: Inst) {
        let mut joined = List::new();
        for (kind, ours) in List::from(self.attachments(kept)) {
            let theirs = self.attachment(dropped, kind);
            if let (MdKind::TBAA, Some(theirs)) = (kind, theirs.filter(|&theirs| theirs != ours)) {
                joined.extend(common_tag(&mut self.module.ctx, ours, theirs).map(|tag| (kind, tag)));
            }
        }
        if matches!(self[kept].op, Op::Call(_)) {
            for &(kind, node) in self.attachments(dropped).iter().chain(self.attachments(kept)) {
                let is_lone_count =
                    kind == MdKind::PROF && [kept, dropped].iter().any(|&call| self.attachment(call, kind).is_none());
                if is_lone_count || matches!(self.ctx().md_kind_name(kind), b"memprof" | b"callsite") {
                    joined.push((kind, node));
                }
            }
        }
        self.merge_promises(kept, dropped, Change::Merge);
        for (kind, node) in joined {
            self.body.set_attachment(kept, kind, Some(node));
        }
    }
}

/// The scalar type that a tag accesses, and those above it short of the root.
fn scalar_types(ctx: &Context, tag: Metadata) -> impl Iterator<Item = Metadata> {
    let is_scalar = |&ty: &Metadata| {
        let is_named = ctx.md_operand(ty, 0).is_some_and(|name| ctx.md_as_string(name).is_some());
        is_named && matches!(ctx.md_fields(ty).len(), 2 | 3)
    };
    let access = ctx.md_operand(tag, 0).filter(|&base| ctx.md_node(base).is_some()).and(ctx.md_operand(tag, 1));
    std::iter::successors(access, |&ty| ctx.md_operand(ty, 1)).take(MAX_TYPE_DEPTH).take_while(is_scalar)
}

/// A `!tbaa` tag that may alias whatever either of two may.
fn common_tag(ctx: &mut Context, a: Metadata, b: Metadata) -> Option<Metadata> {
    let common = scalar_types(ctx, a).find(|&ty| scalar_types(ctx, b).any(|other| other == ty))?;
    let offset = ctx.md_int(Int::new(64, 0));
    Some(ctx.md_tuple(&[common, common, offset]))
}
