//! `strip` and `strip-debug`.

use flint_ir::debug_info::NodeKind;

use crate::prelude::*;

/// Removes debug information, and every name that linking does not need.
pub(crate) fn strip(module: &mut Module, session: &mut Session) {
    strip_debug(module, session);
    let mut pinned = Vec::new();
    for list in ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.globals.find(name)) {
        module.globals[list]
            .constants()
            .for_each(|constant| super::references::globals_in(&module.ctx, constant, &mut pinned));
    }
    let pinned: FxHashSet<GlobalId> = pinned.into_iter().collect();
    for id in module.globals.ids().collect::<Vec<_>>() {
        if module.globals[id].linkage.is_local() && module.globals[id].comdat.is_none() && !pinned.contains(&id) {
            module.globals.rename(id, b"");
        }
        if let Some(body) = module.globals[id].body_mut() {
            let locals = body.args().chain(body.blocks().map(Value::from)).chain(body.all_insts().map(Value::from));
            locals.collect::<Vec<_>>().into_iter().for_each(|local| body.set_name(local, ""));
        }
    }
    for ty in (0..module.ctx.type_count()).map(Type::new) {
        if module.ctx.struct_name(ty).is_some() {
            module.ctx.set_struct_name(ty, b"");
        }
    }
}

pub(crate) fn strip_debug(module: &mut Module, session: &mut Session) {
    module.named_metadata.retain(|named| !named.name.starts_with(b"llvm.dbg.") && *named.name != *b"llvm.gcov");
    for id in module.globals.ids().collect::<Vec<_>>() {
        module.globals[id].attachments.retain(|attachment| attachment.0 != MdKind::DBG);
        Func::open(module, session, id, |f| {
            for inst in f.all_insts().collect::<Vec<_>>() {
                f.body.take_debug_records(inst);
                f.retain_metadata(inst, |kind| kind != MdKind::DBG && kind != MdKind::DI_ASSIGN_ID);
                let hints =
                    f.attachment(inst, MdKind::LOOP).and_then(|node| without_locations(&mut f.module.ctx, node));
                f.body.set_attachment(inst, MdKind::LOOP, hints);
            }
        });
    }
}

/// A loop's node less its source locations, unless nothing else is in it.
pub(crate) fn without_locations(ctx: &mut Context, node: Metadata) -> Option<Metadata> {
    let mut copy = ctx.md_node(node)?.clone();
    let is_location =
        |field: &flint_ir::Field| field.md().and_then(|part| ctx.md_node_kind(part)) == Some(NodeKind::Location);
    let mut fields: Vec<_> = copy.fields.iter().copied().filter(|field| !is_location(field)).collect();
    if fields.len() == copy.fields.len() || fields.len() <= 1 {
        return (fields.len() == copy.fields.len()).then_some(node);
    }
    let new = ctx.reserve_metadata();
    fields[0] = Some(new).into();
    copy.fields = fields.into();
    ctx.define_metadata(new, flint_ir::MetadataKind::Node(copy));
    Some(new)
}
