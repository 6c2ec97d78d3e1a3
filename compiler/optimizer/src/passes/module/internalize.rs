//! `internalize`: takes the module to be the whole program, and makes private all that it defines but the names to keep.

use flint_ir::{ComdatKind, DllStorage, Linkage, Visibility};

use super::references::pinned_globals;
use crate::prelude::*;

const INTERNALIZED: Stat = Stat("internalize", "Number of globals internalized");

/// The code generator refers to these by name.
const RUNTIME_NAMES: [&[u8]; 2] = [b"__stack_chk_fail", b"__stack_chk_guard"];

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    let pinned = pinned_globals(module);
    let (mut hidden, mut exposed_comdats, mut members) =
        (Vec::new(), FxHashSet::default(), FxHashMap::<_, u32>::default());
    for (id, global) in module.globals.iter() {
        let stays = global.is_declaration()
            || global.linkage == Linkage::AvailableExternally
            || global.dll_storage == Some(DllStorage::Export)
            || global.has_reserved_name()
            || global.variable().is_some_and(|variable| variable.externally_initialized)
            || pinned.contains(&id)
            || RUNTIME_NAMES.contains(&global.name())
            || session.public_names.contains(global.name());
        if let Some(comdat) = global.comdat {
            *members.entry(comdat).or_default() += 1;
        }
        match (global.linkage.is_local(), stays) {
            (true, _) => {}
            (false, true) => exposed_comdats.extend(global.comdat),
            (false, false) => hidden.push(id),
        }
    }
    for id in hidden {
        let global = &mut module.globals[id];
        // The linker takes or drops a comdat whole, so its members stay together, and apart from any of that name.
        match global.comdat {
            Some(comdat) if exposed_comdats.contains(&comdat) => continue,
            Some(comdat) if members[&comdat] == 1 => global.comdat = None,
            Some(comdat) => module.comdats[comdat.index()].kind = ComdatKind::NoDeduplicate,
            None => {}
        }
        (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
        session.count(INTERNALIZED);
    }
}
