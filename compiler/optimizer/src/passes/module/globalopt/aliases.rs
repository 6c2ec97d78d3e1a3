//! Puts the target of an alias in its place, where neither can be replaced by the linker or the loader.

use flint_ir::GlobalKind;

use crate::passes::module::references::{References, pinned_globals};
use crate::prelude::*;

pub(super) fn resolve(module: &mut Module) {
    if module.globals.aliases().next().is_none() {
        return;
    }
    let is_final = |id: GlobalId| module.globals[id].is_dso_local() && !module.globals[id].linkage.is_weak_for_linker();
    let (pinned, mut resolved) = (pinned_globals(module), Vec::new());
    for (id, global) in module.globals.aliases().filter(|&(id, _)| is_final(id) && !pinned.contains(&id)) {
        let GlobalKind::Alias(target) = global.kind else { unreachable!("these are the aliases") };
        let target = module.ctx.as_global(target).filter(|&target| is_final(target));
        if let Some(target) = target.filter(|&target| !matches!(module.globals[target].kind, GlobalKind::Alias(_))) {
            resolved.push((id, target));
        }
    }
    let references = References::new(module);
    let addresses =
        resolved.iter().map(|&(alias, target)| (module.globals[alias].address, module.globals[target].address));
    module.replace_constants(&addresses.collect());
    // A private target that had no other use takes the place of a public alias.
    for (id, target) in resolved {
        let (alias, usage) = (module.globals[id].clone(), references.usage(target));
        let is_only_aliased =
            usage.calls + usage.whole_loads + usage.whole_stores + usage.part_reads + usage.others == 1;
        let target_global = &module.globals[target];
        if alias.linkage.is_local()
            || !target_global.linkage.is_local()
            || target_global.comdat.is_some()
            || !is_only_aliased
        {
            continue;
        }
        module.globals.remove(id);
        module.globals.rename(target, alias.name());
        let target = &mut module.globals[target];
        (target.linkage, target.visibility, target.dso_local) = (alias.linkage, alias.visibility, alias.dso_local);
        (target.dll_storage, target.unnamed_addr) = (alias.dll_storage, alias.unnamed_addr);
    }
}
