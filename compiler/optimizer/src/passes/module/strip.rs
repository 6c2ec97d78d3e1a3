//! `strip` and `strip-debug`.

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
    }
    module.strip_local_names();
    for ty in (0..module.ctx.type_count()).map(Type::new) {
        if module.ctx.struct_name(ty).is_some() {
            module.ctx.set_struct_name(ty, b"");
        }
    }
}

pub(crate) fn strip_debug(module: &mut Module, _: &mut Session) {
    module.strip_debug_info();
}
