//! Takes functions off `llvm.global_ctors` whose work can be done now, or is none.

use super::evaluate;
use super::functions::does_nothing;
use crate::prelude::*;

const EVALUATED: Stat = Stat("globalopt", "Number of static ctors evaluated");

pub(crate) fn remove_empty_constructors(module: &mut Module) {
    retain(module, |module, function, _| !does_nothing(module, function));
}

pub(super) fn evaluate(module: &mut Module, session: &mut Session) {
    // The order among constructors of one priority is open, but none of a later one may pass one that stays.
    let mut first_kept = None;
    retain(module, |module, function, priority| {
        let is_done = first_kept.is_none_or(|first| first == priority) && evaluate::run(module, session, function);
        if is_done {
            session.count(EVALUATED);
        } else {
            first_kept.get_or_insert(priority);
        }
        !is_done
    });
}

/// Offers each constructor with its priority to `keep`, in the order in which they run.
fn retain(module: &mut Module, mut keep: impl FnMut(&mut Module, GlobalId, u64) -> bool) -> Option<()> {
    let list = module.globals.find("llvm.global_ctors")?;
    let entries = module.ctx.elements(module.globals[list].variable()?.initializer?)?;
    let mut constructors = Vec::new();
    for (place, &entry) in entries.iter().enumerate() {
        let (priority, function) = (module.ctx.element(entry, 0)?, module.ctx.element(entry, 1)?);
        if !module.ctx.is_zero(function) {
            constructors.push((module.ctx.as_int(priority)?.to_u64()?, place, module.ctx.as_global(function)?));
        }
    }
    constructors.sort();
    let mut stays = vec![true; entries.len()];
    for (priority, place, function) in constructors {
        stays[place] = keep(module, function, priority);
    }
    let kept: Vec<Constant> = entries.iter().zip(stays).filter(|entry| entry.1).map(|entry| *entry.0).collect();
    let ty = module.ctx.array_type(module.ctx.element_type(module.globals[list].value_type, 0)?, kept.len() as u64);
    let initializer = module.ctx.aggregate(ty, &kept);
    module.globals[list].value_type = ty;
    module.globals[list].variable_mut()?.initializer = Some(initializer);
    Some(())
}
