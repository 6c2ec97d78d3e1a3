//! `argpromotion`: passes a private function the few values that it only reads through a pointer, in place of that.

use super::signatures::{Loaded, Parameter, Plan, Site, changeable};
use crate::analysis::alias::{Aliases, Location};
use crate::prelude::*;

const PROMOTED: Stat = Stat("argpromotion", "Number of pointer arguments promoted");
/// The most values that take the place of one pointer.
const MAX_PARTS: usize = 2;
/// The most loads through one pointer, and the most writes that each is compared with.
const MAX_ACCESSES: usize = 64;

/// A part, and whether the callee alone shows that it can be loaded before any call.
type Candidate = (Loaded, bool);

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    for (id, sites) in changeable(module) {
        let candidates = Func::open(module, session, id, |f| {
            let writes: Vec<Inst> = f.all_insts().filter(|&inst| f.may_write(inst)).take(MAX_ACCESSES + 1).collect();
            f.args().map(|arg| candidates(f, arg, &writes)).collect::<Vec<_>>()
        });
        let mut plan = Plan { parameters: Vec::new(), drops_result: false };
        for (index, parts) in candidates.expect("the function is defined").into_iter().enumerate() {
            let mut is_safe =
                |&(part, is_safe): &Candidate| is_safe || callers_can_load(module, session, &sites, index, part);
            match parts.filter(|parts| parts.iter().all(&mut is_safe)) {
                Some(parts) => {
                    plan.parameters.push(Parameter::Replaced(parts.iter().map(|part| part.0).collect()));
                    session.count(PROMOTED);
                }
                None => plan.parameters.push(Parameter::Kept),
            }
        }
        if plan.parameters.iter().any(|parameter| matches!(parameter, Parameter::Replaced(_))) {
            plan.apply(module, session, (id, &sites), substitute);
        }
    }
}

/// The loads through a pointer with their offsets, if it is used for nothing else.
fn loads_through(f: &Func, pointer: Value) -> Option<List<(Inst, i64)>> {
    let mut loads = List::new();
    let is_only_loaded = f.visit_derived_uses(pointer, |used| {
        let (base, offset, _) = f.strip_offsets(f.operand(used.user, used.index));
        loads.push((used.user, offset));
        matches!(f[used.user].op, Op::Load(access) if access.is_plain())
            && base == pointer
            && loads.len() <= MAX_ACCESSES
    });
    is_only_loaded.then_some(loads)
}

fn candidates(f: &Func, arg: Value, writes: &[Inst]) -> Option<List<Candidate>> {
    if !f.is_pointer(arg) || f.value_has(arg, AttrKind::ByVal) {
        return None;
    }
    let loads = loads_through(f, arg)?;
    // What runs at every call, before anything is written.
    let prologue = || f.insts(f.entry()).take(MAX_ACCESSES).take_while(|&inst| !f.has_side_effects(inst));
    let (aliases, mut parts) = (Aliases::default(), List::<Candidate>::new());
    for (load, offset) in loads {
        let (ty, align) = (f[load].ty, f[load].op.access()?.align);
        let is_scalar =
            !f.ctx().is_aggregate(ty) && !f.ctx().is_vector(ty) && f.fixed_size(ty).is_some_and(|size| size <= 8);
        let is_certain = prologue().any(|inst| inst == load);
        let mut location = Location::of(f, load)?;
        aliases.leave_round(f, &mut location);
        let is_unchanged = || {
            aliases.is_constant(f, &location)
                || (writes.len() <= MAX_ACCESSES
                    && !writes.iter().any(|&write| aliases.may_modify(f, write, &location)))
        };
        if !is_scalar || !(is_certain || is_unchanged()) {
            return None;
        }
        let is_safe = is_certain || f.can_load(f.operand(load, 0), ty, align);
        let candidate = (Loaded { offset, ty, align }, is_safe);
        match parts.iter_mut().find(|part| (part.0.offset, part.0.ty) == (offset, ty)) {
            Some(part) if !part.1 => *part = candidate,
            Some(_) => {}
            None => parts.push(candidate),
        }
    }
    parts.sort_by_key(|part| part.0.offset);
    (parts.len() <= MAX_PARTS).then_some(parts)
}

fn callers_can_load(module: &mut Module, session: &mut Session, sites: &[Site], index: usize, part: Loaded) -> bool {
    let Ok(offset) = u64::try_from(part.offset) else { return false };
    sites.iter().all(|&(caller, call)| {
        Func::open(module, session, caller, |f| {
            let argument = f.call_args(call)[index];
            let end = offset.saturating_add(f.ctx().store_size_of(part.ty));
            end <= f.dereferenceable_bytes(argument) && f.known_align(argument).at_offset(offset) >= part.align
        }) == Some(true)
    })
}

fn substitute(f: &mut Func, pointer: Value, parts: &[(Loaded, Value)]) {
    for (load, offset) in loads_through(f, pointer).expect("the parameter was checked") {
        let part = parts.iter().find(|part| (part.0.offset, part.0.ty) == (offset, f[load].ty));
        let address = f.operand(load, 0);
        f.replace(load, part.expect("each load has a part").1);
        f.erase_if_dead([address]);
    }
}
