//! `globaldce`, and the removal of globals for other passes.

use super::references::References;
use super::virtual_functions::VirtualTables;
use crate::prelude::*;

const FUNCTIONS: Stat = Stat("globaldce", "Number of functions removed");
const VARIABLES: Stat = Stat("globaldce", "Number of global variables removed");

pub(crate) fn globaldce(module: &mut Module, session: &mut Session) {
    super::globalopt::remove_empty_constructors(module);
    match VirtualTables::find(module) {
        Some(tables) => {
            let dead = unreached(module, Some(&tables), |_, _| true);
            tables.clear_slots(module, &dead);
            remove_counted(module, session, &dead);
        }
        None => remove_unreferenced(module, session, |_, _| true),
    }
}

/// Removes those globals that pass `is_candidate`, may be dropped, and are not reached from any that stay.
pub(crate) fn remove_unreferenced(
    module: &mut Module,
    session: &mut Session,
    is_candidate: impl Fn(&Module, GlobalId) -> bool,
) {
    let dead = unreached(module, None, is_candidate);
    remove_counted(module, session, &dead);
}

fn unreached(
    module: &Module,
    tables: Option<&VirtualTables>,
    is_candidate: impl Fn(&Module, GlobalId) -> bool,
) -> Vec<GlobalId> {
    let references = References::new(module);
    let mut comdats = FxHashMap::<_, Vec<GlobalId>>::default();
    for (id, global) in module.globals.iter() {
        if let Some(comdat) = global.comdat {
            comdats.entry(comdat).or_default().push(id);
        }
    }
    let may_go = |id| {
        (module.globals[id].linkage.is_discardable() || module.globals[id].is_declaration()) && is_candidate(module, id)
    };
    let mut pending: Vec<GlobalId> = module.globals.ids().filter(|&id| !may_go(id)).collect();
    let mut live = SideTable::filled(module.globals.count(), false);
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut live[id], true) {
            continue;
        }
        let is_closed = tables.is_some_and(|tables| tables.is_closed(id));
        let is_kept = |&&other: &&GlobalId| !is_closed || module.globals[other].function().is_none();
        pending.extend(references.mentioned_by(id).iter().filter(is_kept));
        pending.extend(tables.into_iter().flat_map(|tables| tables.called_by(id)));
        pending.extend(module.globals[id].comdat.and_then(|comdat| comdats.remove(&comdat)).into_iter().flatten());
    }
    module.globals.ids().filter(|&id| !live[id]).collect()
}

fn remove_counted(module: &mut Module, session: &mut Session, dead: &[GlobalId]) {
    for &id in dead {
        session.count(if module.globals[id].function().is_some() { FUNCTIONS } else { VARIABLES });
    }
    remove(module, dead);
}

/// Removes globals that only metadata still mentions.
fn remove(module: &mut Module, dead: &[GlobalId]) {
    for &id in dead {
        module.globals.remove(id);
    }
    if !dead.is_empty() && may_metadata_name_globals(module) {
        let addresses = dead.iter().map(|&id| module.globals[id].address).collect::<Vec<_>>();
        let replacements = addresses
            .into_iter()
            .map(|address| (address, module.ctx.poison(module.ctx.constant_type(address))))
            .collect();
        module.replace_constants(&replacements);
    }
}

fn may_metadata_name_globals(module: &Module) -> bool {
    let ctx = &module.ctx;
    let mut constants = (0..ctx.metadata_count()).filter_map(|index| ctx.md_as_constant(Metadata::new(index)));
    constants.any(|constant| ctx.as_int(constant).is_none())
        || module.globals.bodies().any(|(_, body)| body.has_meta_operands())
}

/// Removes those of the variables that are only stored to, with the stores.
pub(crate) fn remove_unread_variables(module: &mut Module, session: &mut Session, candidates: &FxHashSet<GlobalId>) {
    if candidates.is_empty() {
        return;
    }
    let references = References::new(module);
    let is_unread =
        |id: &GlobalId| references.usage(*id).is_only_accessed_whole() && references.usage(*id).whole_loads == 0;
    let dead: Vec<GlobalId> = module.globals.ids().filter(|id| candidates.contains(id) && is_unread(id)).collect();
    let doomed: FxHashSet<GlobalId> = dead.iter().copied().collect();
    let writers =
        module.globals.ids().filter(|&id| references.mentioned_by(id).iter().any(|other| doomed.contains(other)));
    for id in writers.collect::<Vec<_>>() {
        Func::open(module, session, id, |f| {
            let is_dead = |&inst: &Inst| {
                f.accessed(inst)
                    .and_then(|accessed| f.module.as_global(accessed.0))
                    .is_some_and(|id| doomed.contains(&id))
            };
            for store in f.all_insts().filter(is_dead).collect::<Vec<_>>() {
                f.body.erase(store);
            }
        });
    }
    remove(module, &dead);
}
