//! A private pointer that only ever holds null or the result of one small allocation gives way to a variable of that
//! size, and a flag for whether it is null.
//!
//! If the allocation runs twice, both results become the one variable. So every access through the pointer must come
//! before anything that could allocate again.

use flint_ir::{GlobalKind, Linkage, Variable};

use super::uses::{Purpose, Site, Uses};
use crate::prelude::*;

const PROMOTED: Stat = Stat("globalopt", "Number of allocations turned into globals");
const MAX_SIZE: u64 = 2048;
/// How many instructions may lie between a load of the pointer and an access through it.
const MAX_DISTANCE: usize = 64;
/// What `malloc` may be relied on for.
const HEAP_ALIGN: u64 = 16;

pub(super) fn promote(module: &mut Module, session: &mut Session, id: GlobalId, uses: &Uses, store: &Site) -> bool {
    let (ty, address) = (module.globals[id].value_type, Value::Const(module.globals[id].address));
    let is_plain = |site: &Site| {
        let is_null = || site.value(module).as_const().is_some_and(|value| module.ctx.is_zero(value));
        site.is_whole(module, ty)
            && site.body(module).operand(site.inst, site.index) == address
            && (site.purpose == Purpose::Load
                || is_null()
                || (site.function, site.inst) == (store.function, store.inst))
    };
    let Value::Inst(call) = store.value(module) else { return false };
    if ty != Type::PTR
        || uses.is_compared
        || module.globals[id].thread_local.is_some()
        || !uses.sites.iter().all(is_plain)
    {
        return false;
    }
    let allocation = Func::open(module, session, store.function, |f| {
        let size = f.object_size(call.into()).filter(|&size| size < MAX_SIZE && f.is_library_allocation(call))?;
        // From the allocation to the store, the pointer must not be loaded while it still names the last object.
        let mut between = following(f, call).take_while(|&inst| inst != store.inst);
        let is_stored_at_once =
            following(f, call).any(|inst| inst == store.inst) && !between.any(|inst| f.touches_memory(inst));
        if is_stored_at_once && is_used_at_once(f, call, Some(store.inst)) {
            Some((size, f.starts_zeroed(call)?))
        } else {
            None
        }
    });
    let Some((size, is_zeroed)) = allocation.flatten() else { return false };
    for site in uses.having(Purpose::Load) {
        if Func::open(module, session, site.function, |f| is_used_at_once(f, site.inst, None)) != Some(true) {
            return false;
        }
    }

    let bytes = module.ctx.array_type(Type::I8, size);
    let undefined = module.ctx.undef(bytes);
    let body = add_variable(module, id, ".body", undefined);
    module.globals[body].align = Align::new(HEAP_ALIGN);
    let flag = add_variable(module, id, ".init", Constant::FALSE);
    let [body, flag] = [body, flag].map(|id| Value::Const(module.globals[id].address));
    let flag_name = [module.globals[id].name(), b".init.val"].concat();
    for site in &uses.sites {
        Func::open(module, session, site.function, |f| {
            if site.purpose == Purpose::Load {
                return replace_load(f, site.inst, body, flag, &flag_name);
            }
            let is_set = Constant::bool(f.operand(site.inst, 0).as_const().is_none());
            f.before(site.inst).store(is_set.into(), flag, Access::plain(Align::ONE));
            f.body.erase(site.inst);
        });
    }
    Func::open(module, session, store.function, |f| {
        if is_zeroed {
            let args = [body, f.zero(Type::I8), f.constant(Type::I64, size as i64), Constant::FALSE.into()];
            f.before(call).call_intrinsic(Intrinsic::Memset, Type::VOID, &args);
        }
        f.replace(call, body);
        f.count(PROMOTED);
    });
    true
}

/// The instructions after one in its block, up to the first that could allocate or let another thread do so.
fn following<'a>(f: &'a Func, inst: Inst) -> impl Iterator<Item = Inst> + 'a {
    let is_quiet = |&inst: &Inst| !f.touches_memory(inst) || f[inst].op.access().is_some_and(Access::is_plain);
    std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst)).take(MAX_DISTANCE).take_while(is_quiet)
}

/// Whether a pointer is only compared with null, or loaded and stored through while it is still the current one.
fn is_used_at_once(f: &Func, pointer: Inst, publisher: Option<Inst>) -> bool {
    let near: Vec<Inst> = following(f, pointer).collect();
    let mut pending: List<Inst> = smallvec![pointer];
    while let Some(derived) = pending.pop() {
        for used in f.uses(derived) {
            match (f[used.user].op, used.index) {
                _ if derived == pointer && Some(used.user) == publisher => {}
                (Op::ICmp(Eq | Ne), 0)
                    if derived == pointer && publisher.is_none() && f.is_zero(f.operand(used.user, 1)) => {}
                _ if !near.contains(&used.user) || f.null_is_valid(pointer.into()) => return false,
                (Op::Gep(_) | Op::Cast(AddrSpaceCast), 0) => pending.push(used.user),
                (Op::Load(_), _) | (Op::Store(_), 1) => {}
                _ => return false,
            }
        }
    }
    true
}

fn add_variable(module: &mut Module, model: GlobalId, suffix: &str, initial: Constant) -> GlobalId {
    let name = [module.globals[model].name(), suffix.as_bytes()].concat();
    let space = if initial == Constant::FALSE {
        module.ctx.address_space(module.ctx.constant_type(module.globals[model].address))
    } else {
        None
    };
    let kind = GlobalKind::Variable(Variable { initializer: Some(initial), ..Variable::default() });
    let id = module.add_global(&name, module.ctx.constant_type(initial), space.unwrap_or(0), kind);
    module.globals[id].linkage = Linkage::Internal;
    id
}

fn replace_load(f: &mut Func, load: Inst, body: Value, flag: Value, name: &[u8]) {
    let tests: List<Inst> = f.users(load).filter(|&user| matches!(f[user].op, Op::ICmp(_))).collect();
    for test in tests {
        let is_set = f.before(load).load(Type::I1, flag, Access::plain(Align::ONE));
        let mut result = f.named(is_set, name);
        if f[test].op == Op::ICmp(Eq) {
            result = f.before(test).not(result);
            f.named(result, "notinit");
        }
        f.replace(test, result);
    }
    f.replace(load, body);
}
