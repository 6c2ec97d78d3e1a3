//! Aliases of declarations, which LLVM 3.4 and before used for weak references.

use flint_ir::{Constant, GlobalId, GlobalKind, Linkage, Module};
use rustc_hash::FxHashMap;

/// Makes every use of such an alias name the declaration itself. It defines no symbol, so nothing else is left of it.
pub(super) fn resolve_aliases_of_declarations(module: &mut Module) {
    let (ctx, globals) = (&module.ctx, &module.globals);
    let aliasee =
        |&id: &GlobalId| if let GlobalKind::Alias(target) = globals[id].kind { ctx.as_global(target) } else { None };
    let end = |id| std::iter::successors(Some(id), aliasee).take(globals.count() + 1).last();
    let references: Vec<(GlobalId, GlobalId)> = globals
        .aliases()
        .filter_map(|(id, _)| Some((id, end(id).filter(|&end| globals[end].is_declaration())?)))
        .collect();
    let replacements: FxHashMap<Constant, Constant> =
        references.iter().map(|&(alias, target)| (globals[alias].address, globals[target].address)).collect();
    module.replace_constants(&replacements);
    for (alias, target) in references {
        if module.globals[alias].linkage.is_weak_for_linker() {
            module.globals[target].linkage = Linkage::ExternWeak;
        }
        module.globals.remove(alias);
    }
}
