//! Private variables whose address goes nowhere out of sight.

use super::uses::{Purpose, Site, Uses};
use super::{allocations, pieces};
use crate::ir::calls::function_has;
use crate::prelude::*;
use crate::simplify::load_constant;

const MARKED: Stat = Stat("globalopt", "Number of globals marked constant");
const LOCALIZED: Stat = Stat("globalopt", "Number of globals localized");
const SHRUNK: Stat = Stat("globalopt", "Number of global vars shrunk to booleans");
/// The most accesses of a variable that becomes a local one. Each load is compared with each store.
const MAX_LOCALIZED_SITES: usize = 64;
/// The largest function in which a variable's stores are matched with its loads. It is analysed anew for each variable.
const MAX_ANALYSED_INSTS: usize = 4096;

/// Makes the first change that applies, and says whether there was one.
pub(super) fn improve(module: &mut Module, session: &mut Session, id: GlobalId, uses: &Uses) -> bool {
    let global = &module.globals[id];
    let Some(variable) = global.variable().filter(|variable| !variable.externally_initialized) else { return false };
    let Some(initial) = variable.initializer else { return false };
    // The linker can give others a way to what is in a section or a comdat.
    if global.section.is_some() || global.comdat.is_some() || uses.having(Purpose::Call).next().is_some() {
        return false;
    }
    if uses.sites.iter().all(Site::writes) {
        return erase(module, session, uses.sites.iter().filter(|site| !site.is_merged));
    }
    let mut changes = uses.sites.iter().filter(|site| site.writes() && !keeps_value(module, id, site, initial, uses));
    let Some(change) = changes.next() else { return make_constant(module, session, id, uses) };
    let ty = global.value_type;
    let is_alike = |site: &Site| {
        site.purpose == Purpose::Store && site.offset == Some(0) && site.value(module) == change.value(module)
    };
    let only_stored = if is_alike(change) && changes.all(is_alike) { change.value(module).as_const() } else { None };
    if uses.is_shared {
        return false;
    } else if localize(module, session, id, uses) || pieces::split(module, session, id, uses) {
        return true;
    }
    let starts_null = module.ctx.is_ptr(ty) && module.ctx.is_zero(initial);
    let Some(stored) = only_stored.filter(|&stored| !varies_by_thread(module, stored)) else {
        return starts_null
            && change.purpose == Purpose::Store
            && allocations::promote(module, session, id, uses, change);
    };
    let (ctx, stored_type) = (&module.ctx, module.ctx.constant_type(stored));
    let fills_it = !ctx.is_scalable(stored_type) && ctx.store_size_of(stored_type) == ctx.size_of(ty);
    if ctx.is_undef_or_poison(initial) && ctx.constant(stored).operands().is_empty() && (stored_type == ty || fills_it)
    {
        let align = (ctx.align_of(ty) > ctx.align_of(stored_type)).then(|| ctx.align_of(ty));
        let global = &mut module.globals[id];
        (global.value_type, global.align) = (stored_type, global.align.or(align));
        global.variable_mut().expect("it is a variable").initializer = Some(stored);
        return true;
    }
    if forward_store(module, session, uses, change) {
        return true;
    } else if stored_type != ty {
        return false;
    } else if starts_null {
        return assume_initialized(module, session, uses, stored);
    }
    shrink_to_flag(module, session, id, uses, [initial, stored])
}

/// Where there is just one store, and that of a constant, the loads that it dominates give the constant.
fn forward_store(module: &mut Module, session: &mut Session, uses: &Uses, store: &Site) -> bool {
    if uses.sites.len() > MAX_LOCALIZED_SITES || uses.sites.iter().filter(|site| site.writes()).count() > 1 {
        return false;
    }
    if store.body(module).inst_count() > MAX_ANALYSED_INSTS {
        return false;
    }
    let (value, ty) = (store.value(module), store.ty(module));
    let is_candidate = |site: &&Site| site.function == store.function && site.is_whole(module, ty);
    let loads: List<Inst> = uses.having(Purpose::Load).filter(is_candidate).map(|site| site.inst).collect();
    let work = |f: &mut Func| {
        let mut has_changed = false;
        // A coroutine may go on in another thread, which has variables of its own.
        for load in loads {
            if comes_before(f, store.inst, load) && !f.is_marked(AttrKind::PresplitCoroutine) {
                f.replace(load, value);
                has_changed = true;
            }
        }
        has_changed
    };
    Func::open(module, session, store.function, work) == Some(true)
}

fn comes_before(f: &Func, store: Inst, load: Inst) -> bool {
    if f.parent(store) != f.parent(load) {
        return f.dominators().dominates(f.parent(store), f.parent(load));
    }
    std::iter::successors(Some(store), |&inst| f.next_inst(inst)).take(1000).any(|inst| inst == load)
}

fn varies_by_thread(module: &Module, constant: Constant) -> bool {
    let mut globals = Vec::new();
    crate::passes::module::references::globals_in(&module.ctx, constant, &mut globals);
    globals.iter().any(|&id| module.globals[id].thread_local.is_some())
}

/// Whether a write stores the first value, or one that was loaded from the same variable.
fn keeps_value(module: &Module, id: GlobalId, site: &Site, initial: Constant, uses: &Uses) -> bool {
    let (global, body) = (&module.globals[id], site.body(module));
    if uses.is_shared || !site.is_whole(module, global.value_type) {
        return false;
    }
    match site.value(module) {
        Value::Inst(load) => matches!(body[load].op, Op::Load(_)) && body.operand(load, 0) == global.address.into(),
        stored => stored == initial.into(),
    }
}

/// Erases writes, and says whether there were any.
fn erase<'a>(module: &mut Module, session: &mut Session, sites: impl Iterator<Item = &'a Site>) -> bool {
    let mut any = false;
    for site in sites {
        Func::open(module, session, site.function, |f| f.erase_with_operands(site.inst));
        any = true;
    }
    any
}

fn make_constant(module: &mut Module, session: &mut Session, id: GlobalId, uses: &Uses) -> bool {
    let variable = module.globals[id].variable_mut().expect("it is a variable");
    // An atomic load may be done by an instruction that writes, which would fault on a constant.
    if !variable.constant && !uses.is_shared {
        variable.constant = true;
        session.count(MARKED);
    }
    let address = Value::Const(module.globals[id].address);
    let mut has_changed = erase(module, session, uses.sites.iter().filter(|site| site.writes()));
    for site in uses.having(Purpose::Load).filter(|site| !site.is_merged) {
        Func::open(module, session, site.function, |f| {
            if !f.is_live(site.inst) {
                return;
            }
            let (pointer, offset) = match site.offset.map(u64::try_from) {
                Some(Ok(offset)) => (address, offset),
                _ => (f.operand(site.inst, 0), 0),
            };
            if let Some(value) = load_constant(f, pointer, offset, f[site.inst].ty) {
                f.body.replace_all_uses(site.inst, value);
                f.erase_with_operands(site.inst);
                has_changed = true;
            }
        });
    }
    has_changed
}

/// A variable that one function always writes before it reads can be in that function's frame.
fn localize(module: &mut Module, session: &mut Session, id: GlobalId, uses: &Uses) -> bool {
    let (function, global) = (uses.sites[0].function, &module.globals[id]);
    let (ty, address, name) = (global.value_type, global.address, global.name().to_vec());
    let is_direct = |site: &Site| {
        site.function == function
            && matches!(site.purpose, Purpose::Load | Purpose::Store)
            && site.body(module).operand(site.inst, site.index) == address.into()
    };
    if uses.is_compared
        || uses.sites.len() > MAX_LOCALIZED_SITES
        || uses.sites[0].body(module).inst_count() > MAX_ANALYSED_INSTS
        || module.ctx.is_aggregate(ty)
        || module.ctx.address_space(module.ctx.constant_type(address)) != Some(module.ctx.layout().alloca_space)
        || !function_has(module, function, AttrKind::NoRecurse)
        || !uses.sites.iter().all(is_direct)
    {
        return false;
    }
    let (initial, align) = (global.variable().and_then(|variable| variable.initializer), global.align);
    let work = |f: &mut Func| {
        let size = |site: &Site| f.accessed(site.inst).and_then(|(_, ty)| f.fixed_size(ty));
        let is_written_first = |load: &Site| {
            uses.having(Purpose::Store).any(|store| size(store) >= size(load) && comes_before(f, store.inst, load.inst))
        };
        if f.has_second_return() || !uses.having(Purpose::Load).all(is_written_first) {
            return false;
        }
        let align = align.unwrap_or(Align::ONE).max(f.ctx().preferred_align_of(ty));
        let slot = f.new_alloca(ty, align);
        f.named(slot, name);
        if let Some(initial) = initial.filter(|&initial| !f.ctx().is_undef_or_poison(initial)) {
            f.before(f.next_inst(slot).expect("a block ends")).store(initial.into(), slot.into(), Access::plain(align));
        }
        for site in &uses.sites {
            f.body.set_operand(site.inst, site.index, slot.into());
        }
        f.count(LOCALIZED);
        true
    };
    Func::open(module, session, function, work) == Some(true)
}

/// A pointer is null or one constant. Where null would be undefined behaviour, it is the constant.
fn assume_initialized(module: &mut Module, session: &mut Session, uses: &Uses, stored: Constant) -> bool {
    let (mut has_changed, ty) = (false, module.ctx.constant_type(stored));
    let loads: Vec<&Site> = uses.having(Purpose::Load).filter(|site| site.is_whole(module, ty)).collect();
    for site in loads {
        Func::open(module, session, site.function, |f| {
            if f.null_is_valid(site.inst.into()) {
                return;
            }
            for used in f.uses(site.inst).collect::<List<_>>() {
                let is_dereferenced = match f[used.user].op {
                    Op::Load(access) => !access.volatile,
                    Op::Store(access) => !access.volatile && used.index == 1,
                    op => op.call().is_some() && used.index == 0,
                };
                if is_dereferenced {
                    f.body.set_operand(used.user, used.index, stored.into());
                    has_changed = true;
                }
            }
            f.erase_if_dead([site.inst.into()]);
        });
    }
    has_changed
}

/// An integer that has one of two values becomes a flag, so that each load shows what it can be.
fn shrink_to_flag(
    module: &mut Module,
    session: &mut Session,
    id: GlobalId,
    uses: &Uses,
    values: [Constant; 2],
) -> bool {
    let (ty, address) = (module.globals[id].value_type, module.globals[id].address);
    let is_plain = |site: &Site| {
        site.is_whole(module, ty)
            && site.body(module).operand(site.inst, site.index) == address.into()
            && (site.purpose == Purpose::Load || site.value(module).as_const().is_some())
    };
    // Debug information describes the variable as it is.
    let is_described = !module.globals[id].attachments.is_empty();
    let are_numbers = values.iter().all(|&value| module.ctx.as_int(value).is_some());
    if ty == Type::I1 || !are_numbers || is_described || uses.is_compared || !uses.sites.iter().all(is_plain) {
        return false;
    }
    let global = &mut module.globals[id];
    (global.value_type, global.align) = (Type::I1, None);
    global.variable_mut().expect("it is a variable").initializer = Some(Constant::FALSE);
    let [initial, stored] = values.map(Value::Const);
    for site in &uses.sites {
        Func::open(module, session, site.function, |f| {
            let access = Access::plain(Align::ONE);
            f.before(site.inst);
            if site.purpose == Purpose::Store {
                f.store(Constant::bool(f.operand(site.inst, 0) == stored).into(), address.into(), access);
                return f.body.erase(site.inst);
            }
            let flag = f.load(Type::I1, address.into(), access);
            let flag = f.named_after(flag, site.inst, ".b");
            let value = if f.is_zero(initial) && f.is_one(stored) {
                f.cast(ZExt, flag, ty)
            } else {
                f.select(flag, stored, initial)
            };
            f.body.take_name(value, site.inst);
            f.replace(site.inst, value);
        });
    }
    session.count(SHRUNK);
    true
}
