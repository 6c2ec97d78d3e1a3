//! `constmerge`: makes one of equal constant variables whose addresses need not differ.

use flint_ir::UnnamedAddr;

use super::globals::remove_unreferenced;
use super::references::pinned_globals;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

const MERGED: Stat = Stat("constmerge", "Number of identical global constants merged");
/// A merge can make equal the constants that point to the merged ones.
const MAX_ROUNDS: usize = 8;

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    remove_unreferenced(module, session, |module, id| {
        module.globals[id].variable().is_some() && module.globals[id].linkage.is_local()
    });
    let pinned = pinned_globals(module);
    for _ in 0..MAX_ROUNDS {
        let mut candidates: Vec<(GlobalId, Constant)> = module
            .globals
            .ids()
            .filter(|id| !pinned.contains(id))
            .filter_map(|id| Some((id, contents(module, id)?)))
            .collect();
        // One that cannot be removed is the best to keep.
        candidates.sort_by_key(|&(id, _)| module.globals[id].linkage.is_local());
        let (mut first, mut replacements) = (FxHashMap::default(), FxHashMap::default());
        for (id, contents) in candidates {
            let kept = *first.entry(contents).or_insert(id);
            if kept != id && absorb(module, kept, id) {
                replacements.insert(module.globals[id].address, module.globals[kept].address);
                module.globals.remove(id);
                session.count(MERGED);
            }
        }
        if replacements.is_empty() {
            return;
        }
        module.replace_constants(&replacements);
    }
}

/// The initialiser of a constant that is nothing but its bytes.
fn contents(module: &Module, id: GlobalId) -> Option<Constant> {
    let global = &module.globals[id];
    let variable = global.variable().filter(|variable| variable.constant && !variable.externally_initialized)?;
    let is_plain = global.section.is_none()
        && global.partition.is_none()
        && global.comdat.is_none()
        && global.thread_local.is_none()
        && variable.sanitizers == 0
        && variable.code_model.is_none()
        && variable.attrs == flint_ir::AttrSet::EMPTY
        && module.ctx.constant_type(global.address) == Type::PTR
        && global.attachments.iter().all(|attachment| attachment.0 == MdKind::DBG);
    let is_final =
        (global.linkage.is_local() || global.linkage == flint_ir::Linkage::External) && !is_interposable(module, id);
    variable.initializer.filter(|_| is_plain && is_final)
}

/// Makes `kept` fit to stand for `dropped`, if it can be.
fn absorb(module: &mut Module, kept: GlobalId, dropped: GlobalId) -> bool {
    let is_anonymous = |id: GlobalId| module.globals[id].unnamed_addr == Some(UnnamedAddr::Global);
    if !module.globals[dropped].linkage.is_local() || !(is_anonymous(kept) || is_anonymous(dropped)) {
        return false;
    }
    let has_identity = !is_anonymous(dropped);
    let usual = module.ctx.preferred_align_of(module.globals[kept].value_type);
    let (align, descriptions) = (module.globals[dropped].align, module.globals[dropped].attachments.clone());
    let kept = &mut module.globals[kept];
    if has_identity {
        kept.unnamed_addr = None;
    }
    if kept.align.or(align).is_some() {
        kept.align = Some(kept.align.unwrap_or(usual).max(align.unwrap_or(usual)));
    }
    kept.attachments.extend(descriptions);
    true
}
