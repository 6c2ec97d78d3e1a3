//! `globalopt`: uses the fact that all uses of a private global are in sight, and runs constructors ahead of time.

mod aliases;
mod allocations;
mod constructors;
mod evaluate;
mod functions;
mod pieces;
mod uses;
mod variables;

use flint_ir::UnnamedAddr;

pub(crate) use self::constructors::remove_empty_constructors;
use self::uses::Uses;
use super::globals::remove_unreferenced;
use crate::prelude::*;

/// What one round does to a variable can free another. Longer chains than this are left to the next run.
const MAX_ROUNDS: usize = 6;

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    aliases::resolve(module);
    functions::drop_empty_exit_handlers(module, session);
    constructors::evaluate(module, session);
    for round in 0..MAX_ROUNDS {
        remove_unreferenced(module, session, |module, id| !module.globals[id].has_reserved_name());
        let all = Uses::of_all(module);
        let mut has_changed = false;
        for id in module.globals.ids().collect::<Vec<_>>() {
            let (global, uses) = (&mut module.globals[id], &all[id]);
            if global.has_reserved_name() || uses.escapes {
                continue;
            }
            let is_private = global.linkage.is_local();
            if !uses.is_compared && (global.variable().is_some() || global.function().is_some()) {
                let unnamed = if is_private { UnnamedAddr::Global } else { UnnamedAddr::Local };
                global.unnamed_addr = global.unnamed_addr.max(Some(unnamed));
            }
            if is_private && global.function().is_some() {
                functions::use_fast_convention(module, id, uses);
            } else if is_private && round + 1 < MAX_ROUNDS && uses.is_current(module) {
                has_changed |= variables::improve(module, session, id, uses);
            }
        }
        if !has_changed {
            break;
        }
    }
}
