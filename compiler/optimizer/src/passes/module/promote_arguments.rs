//! `argpromotion`: passes a private function the few values that it only reads through a pointer, in place of that.
//!
//! A `byval` parameter is the callee's own copy, so it may be written too.

use super::references::References;
use super::signatures::{Loaded, Parameter, Plan, Site, changeable};
use crate::analysis::alias::{Aliases, Location, Size};
use crate::ir::calls::{attributes_of, edit_attributes};
use crate::passes::mem2reg;
use crate::prelude::*;

const PROMOTED: Stat = Stat("argpromotion", "Number of pointer arguments promoted");
/// The most values that take the place of one pointer.
const MAX_PARTS: usize = 2;
/// The most accesses through one pointer, and the most writes that each is compared with.
const MAX_ACCESSES: usize = 64;

/// A part, with what is left for each caller to show.
#[derive(Clone, Copy)]
struct Candidate {
    part: Loaded,
    /// Whether the callee alone shows that it can be loaded before any call.
    is_loadable: bool,
    /// Whether the callee alone shows that its loads see what was there at the call.
    is_unchanged: bool,
}

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    let mut sites: FxHashMap<GlobalId, Vec<Site>> = changeable(module).into_iter().collect();
    // Callees go first, since the loads that move into a caller may make its own parameter fit.
    for id in References::new(module).bottom_up(module).into_iter().flatten() {
        if let Some(sites) = sites.remove(&id).filter(|_| !module.ctx.signature(module.globals[id].value_type).2) {
            promote(module, session, id, &sites);
        }
    }
}

fn promote(module: &mut Module, session: &mut Session, id: GlobalId, sites: &[Site]) {
    let is_recursive = sites.iter().any(|site| site.0 == id);
    let candidates = Func::open(module, session, id, |f| {
        let is_write = |&inst: &Inst| f.may_write(inst);
        let writes: Vec<Inst> = f.all_insts().filter(is_write).take(MAX_ACCESSES + 1).collect();
        f.args().map(|arg| candidates(f, arg, &writes, is_recursive)).collect::<Vec<_>>()
    });
    let mut plan = Plan::default();
    for (index, parts) in candidates.expect("the function is defined").into_iter().enumerate() {
        let mut suits_callers = |&candidate: &Candidate| {
            sites.iter().all(|&(caller, call)| {
                Func::open(module, session, caller, |f| suits_caller(f, call, index, candidate)) == Some(true)
            })
        };
        match parts.filter(|parts| parts.iter().all(&mut suits_callers)) {
            Some(parts) => {
                plan.parameters.push(Parameter::Replaced(parts.iter().map(|candidate| candidate.part).collect()));
                session.count(PROMOTED);
            }
            None => plan.parameters.push(Parameter::Kept),
        }
    }
    if plan.parameters.iter().all(|parameter| matches!(parameter, Parameter::Kept)) {
        return;
    }
    plan.apply(module, session, (id, sites), substitute);
    let params = module.ctx.signature(module.globals[id].value_type).1;
    let widest = params.iter().filter(|&&ty| module.ctx.is_vector(ty)).map(|&ty| module.ctx.bits_of(ty)).max();
    if let Some(widest) = widest {
        for function in sites.iter().map(|site| site.0).chain([id]) {
            allow_vectors(module, function, widest);
        }
    }
}

/// Raises the width of the vectors that a function must be able to pass, if it states one.
fn allow_vectors(module: &mut Module, id: GlobalId, bits: u64) {
    const KEY: &str = "min-legal-vector-width";
    edit_attributes(module, id, |ctx, data| {
        let stated =
            ctx.attr_string(data.function, KEY).and_then(|text| str::from_utf8(text).ok()?.parse::<u64>().ok());
        if stated.is_some_and(|stated| stated < bits) {
            let raised = Attribute::String(ctx.symbol(KEY.as_bytes()), ctx.symbol(bits.to_string().as_bytes()));
            data.function = ctx.with_attr(data.function, raised);
        }
    });
}

/// The loads and stores through a parameter with their offsets, if it is otherwise only handed on to its own function.
fn accesses_through(f: &Func, pointer: Value) -> Option<List<(Inst, i64)>> {
    let mut accesses = List::new();
    let is_only_accessed = f.visit_derived_uses(pointer, |used| {
        let operand = f.operand(used.user, used.index);
        let (base, offset, _) = f.strip_offsets(operand);
        match (f[used.user].op, used.index) {
            (Op::Load(access), _) | (Op::Store(access), 1) if access.is_plain() => accesses.push((used.user, offset)),
            (_, 1..) => {
                let is_in_place = operand == pointer && pointer == Value::Arg(used.index as u32 - 1);
                return is_in_place
                    && f.direct_callee(used.user) == Some(f.id)
                    && !f.value_has(pointer, AttrKind::ByVal);
            }
            _ => return false,
        }
        base == pointer && accesses.len() <= MAX_ACCESSES
    });
    if is_only_accessed { Some(accesses) } else { None }
}

fn candidates(f: &Func, arg: Value, writes: &[Inst], is_recursive: bool) -> Option<List<Candidate>> {
    if !f.is_pointer(arg) {
        return None;
    }
    let is_own_copy = f.value_has(arg, AttrKind::ByVal);
    let is_handed_on = f.users(arg).any(|user| f[user].op.call().is_some());
    // What runs at every call.
    let prologue = || f.insts(f.entry()).take(MAX_ACCESSES).take_while(|&inst| f.always_continues(inst));
    let (aliases, mut parts) = (Aliases::default(), List::<Candidate>::new());
    for (access, offset) in accesses_through(f, arg)? {
        let (address, ty) = f.accessed(access)?;
        let align = f[access].op.access()?.align;
        let is_written = matches!(f[access].op, Op::Store(_));
        // Following a list would give a new pointer to promote at each run of the pass.
        if f.ctx().is_aggregate(ty) || (is_recursive && f.ctx().is_ptr(ty)) || (is_written && !is_own_copy) {
            return None;
        }
        let is_certain = prologue().any(|inst| inst == access);
        let mut location = Location::of(f, access).filter(|location| location.size.exact().is_some())?;
        aliases.leave_round(f, &mut location);
        // A call to itself adds nothing to the writes, if there are no others.
        let only_recurses = writes.iter().all(|&write| f.direct_callee(write) == Some(f.id));
        let is_never_written = writes.len() <= MAX_ACCESSES
            && (only_recurses || !writes.iter().any(|&write| aliases.may_modify(f, write, &location)));
        let is_first = || {
            let mut before = prologue().take_while(|&inst| inst != access);
            is_certain && !is_handed_on && !before.any(|inst| aliases.may_modify(f, inst, &location))
        };
        let is_unchanged = is_own_copy || is_first() || is_never_written || aliases.is_constant(f, &location);
        // The copy may be better aligned than what it was made from.
        let is_loadable = (is_certain && !is_own_copy) || f.can_load(address, ty, align);
        let tag = location.tags.tbaa.filter(|_| is_certain && !is_own_copy);
        let candidate = Candidate { part: Loaded { offset, ty, align, tag }, is_loadable, is_unchanged };
        match parts.iter_mut().find(|other| (other.part.offset, other.part.ty) == (offset, ty)) {
            Some(other) => {
                let kept = if other.is_loadable { *other } else { candidate };
                *other = Candidate { is_unchanged: other.is_unchanged && is_unchanged, ..kept };
            }
            None => parts.push(candidate),
        }
    }
    parts.sort_by_key(|candidate| candidate.part.offset);
    let end = |part: Loaded| i128::from(part.offset) + i128::from(f.ctx().store_size_of(part.ty));
    let are_apart = parts.windows(2).all(|pair| end(pair[0].part) <= pair[1].part.offset.into());
    if parts.len() <= MAX_PARTS && are_apart { Some(parts) } else { None }
}

fn suits_caller(f: &Func, call: Inst, index: usize, candidate: Candidate) -> bool {
    let (part, argument) = (candidate.part, f.call_args(call)[index]);
    let callee = f.direct_callee(call).expect("a site names its callee");
    let size = f.ctx().store_size_of(part.ty);
    // Which registers carry a vector depends on the features of each side.
    let target = |id| {
        let set = attributes_of(f.module, id).function;
        ["target-cpu", "target-features"].map(|key| f.ctx().attr_string(set, key))
    };
    if f.ctx().is_vector(part.ty) && target(f.id) != target(callee) {
        return false;
    }
    let is_loadable = || {
        let is_handed_on = f.id == callee && argument == Value::Arg(index as u32);
        let fits = |offset: u64| {
            offset.saturating_add(size) <= f.dereferenceable_bytes(argument)
                && f.known_align(argument).at_offset(offset) >= part.align
        };
        is_handed_on || u64::try_from(part.offset).is_ok_and(fits)
    };
    (candidate.is_loadable || is_loadable()) && (candidate.is_unchanged || is_out_of_reach(f, call, index))
}

/// Whether a callee can get at a local object of the caller only through one argument.
fn is_out_of_reach(f: &Func, call: Inst, index: usize) -> bool {
    let (aliases, args) = (Aliases::default(), f.call_args(call));
    let location = Location::new(f, args[index], Size::Anywhere);
    let may_reach = |other: usize| {
        let is_address = f.ctx().is_ptr(f.ctx().scalar_type(f.ty(args[other])));
        is_address
            && (f.is_vector(args[other]) || aliases.may_alias(f, &Location::of_argument(f, call, other), &location))
    };
    aliases.is_private(f, f.underlying_object(args[index]))
        && !(0..args.len()).any(|other| other != index && may_reach(other))
}

/// Puts each part in a slot of its own, sends the accesses there, and promotes the slots.
fn substitute(f: &mut Func, pointer: Value, parts: &[(Loaded, Value)]) {
    let first = f.first_inst(f.entry()).expect("a block ends");
    let mut slots = List::new();
    for &(part, value) in parts {
        let slot = f.new_alloca(part.ty, part.align);
        f.body.detach(slot);
        f.body.place(slot, Position::Before(first));
        f.before(first).store(value, slot.into(), Access::plain(part.align));
        slots.push(slot);
    }
    for (access, offset) in accesses_through(f, pointer).expect("the parameter was checked") {
        let position = parts.iter().position(|part| part.0.offset == offset).expect("each access has a part");
        let index = f.operands(access).len() - 1;
        let address = f.operand(access, index);
        f.body.set_operand(access, index, slots[position].into());
        f.erase_if_dead([address]);
    }
    mem2reg::promote(f, &slots);
}
