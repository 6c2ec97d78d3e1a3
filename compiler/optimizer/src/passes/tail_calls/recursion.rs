//! Turns a function's `tail` calls to itself into jumps to its start.
//!
//! If the result is combined with something before it is returned, as in `n * f(n - 1)`, an accumulator gathers those
//! operands on the way down, and each remaining return combines its value with it. If the result is ignored and
//! something else is returned, the outermost such value is kept for the end.

use flint_ir::TailKind;

use super::{MAX_DISTANCE, WayOut};
use crate::analysis::alias::{Aliases, Location};
use crate::facts::scopes::undeclared_scopes;
use crate::ir::calls::{edit_attributes, is_exact_definition};
use crate::prelude::*;

const ELIMINATED: Stat = Stat("tailcallelim", "Number of tail calls removed");
const ACCUMULATED: Stat = Stat("tailcallelim", "Number of accumulators introduced");

/// An operation that may be applied to several values in any order.
#[derive(Clone, Copy, PartialEq)]
enum Combination {
    Binary(BinaryOp),
    Extreme(Intrinsic),
}

/// A call that can become a jump.
struct Site {
    call: Inst,
    /// The instruction that combines its result with another value.
    combiner: Option<(Inst, Combination)>,
    /// Whether something that has nothing to do with its result is returned.
    overrides: bool,
}

pub(super) fn run(f: &mut Func) {
    if !f.all_insts().any(|inst| f.direct_callee(inst) == Some(f.id)) {
        return;
    }
    // Such a function returns, and changes nothing, although `function-attrs` has yet to say so.
    let only_reads = f.is_marked(AttrKind::MustProgress)
        && is_exact_definition(f.module, f.id)
        && f.all_insts().all(|inst| f.direct_callee(inst) == Some(f.id) || !f.has_side_effects(inst));
    let mut sites: Vec<Site> = f.blocks().filter_map(|block| site_in(f, block, only_reads)).collect();
    if sites.is_empty() || !can_loop(f) {
        return;
    }
    // Nothing may come between a `musttail` call and its return, as the accumulator would.
    let is_pinned = |inst| f.is_must_tail(inst) || f.intrinsic(inst) == Some(Intrinsic::Deoptimize);
    let may_change_results = !f.all_insts().any(is_pinned);
    let first = sites.iter().find_map(|site| site.combiner).filter(|_| may_change_results);
    sites.retain(|site| !site.overrides || (may_change_results && first.is_none()));
    sites.retain(|site| site.combiner.is_none_or(|(_, op)| first.is_some_and(|first| first.1 == op)));
    if sites.is_empty() {
        return;
    }
    let (header, parameters) = open_loop(f);
    let accumulator = first.map(|(model, op)| {
        let (ty, start) = (f[model].ty, identity(f, op, f[model].ty));
        let phi = f.body.build(Position::Before(f.first_inst(header).expect("a block ends")), Op::Phi, ty, &[]);
        f.body.push_operands(phi, &[start, f.entry().into()]);
        f.named(phi, "accumulator.tr");
        f.count(ACCUMULATED);
        phi
    });
    let combiners: Vec<Inst> = sites.iter().filter_map(|site| Some(site.combiner?.0)).collect();
    let flags = combiners.iter().fold(Flags::FAST - Flags::NNAN - Flags::NINF, |all, &inst| all & f[inst].flags);
    let verdict = sites.iter().find(|site| site.overrides).map(|site| Verdict::open(f, header, f[site.call].ty));
    for site in &sites {
        if let Some(verdict) = &verdict {
            verdict.carry(f, site);
        }
        jump_back(f, site, header, &parameters, accumulator);
        f.count(ELIMINATED);
    }
    if let (Some(accumulator), Some((model, _))) = (accumulator, first) {
        // In the new order, a part may overflow although the whole does not.
        for inst in combiners {
            f.drop_poison_sources(inst);
            f.body[inst].flags = flags;
        }
        for end in returns(f) {
            let combined = f.clone_inst(model);
            let last = f.operands(combined).len() - 1;
            let index = if f.operand(combined, last) == accumulator.into() { last - 1 } else { last };
            f.body.place(combined, Position::Before(end));
            f.substitute_operand(combined, index, f.operand(end, 0));
            f.prepare_to_speculate(combined);
            f.named(combined, "accumulator.ret.tr");
            f.body.set_operand(end, 0, combined.into());
        }
    }
    if let Some(verdict) = verdict {
        for end in returns(f) {
            let result = f.operand(end, 0);
            let result = verdict.or(f.before(end), result);
            f.body.set_operand(end, 0, result);
        }
    }
    f.fold_trivial_phis(header);
}

fn returns(f: &Func) -> Vec<Inst> {
    f.blocks().map(|block| f.end(block)).filter(|&end| f[end].op == Op::Ret).collect()
}

/// The result that an earlier round has settled on, whatever the later ones give.
struct Verdict {
    value: Inst,
    is_known: Inst,
}

impl Verdict {
    fn open(f: &mut Func, header: Block, ty: Type) -> Verdict {
        let (entry, poison) = (f.entry(), f.poison(ty));
        let is_known = f.phi(header, Type::I1, [(Constant::FALSE.into(), entry)]);
        let value = f.phi(header, ty, [(poison, entry)]);
        f.named(value, "ret.tr");
        f.named(is_known, "ret.known.tr");
        Verdict { value, is_known }
    }

    /// The settled result, or else this one.
    fn or(&self, f: &mut Func, result: Value) -> Value {
        let chosen = f.select(self.is_known.into(), self.value.into(), result);
        f.named(chosen, "current.ret.tr")
    }

    /// Says what is settled on the edge that a site is about to become.
    fn carry(&self, f: &mut Func, site: &Site) {
        let block = f.parent(site.call);
        let (mut value, mut is_known) = (self.value.into(), self.is_known.into());
        if site.overrides {
            let result = WayOut::from(f, block).and_then(|way| way.result).expect("the site returns a value");
            (value, is_known) = (self.or(f.before(f.end(block)), result), Constant::TRUE.into());
        }
        f.body.push_operands(self.value, &[value, block.into()]);
        f.body.push_operands(self.is_known, &[is_known, block.into()]);
    }
}

fn can_loop(f: &Func) -> bool {
    let special = [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError];
    !f.ctx().signature(f.module.globals[f.id].value_type).2
        && !f.args().any(|arg| f.ty(arg) == Type::TOKEN || special.iter().any(|&kind| f.value_has(arg, kind)))
        && !f.is_marked(AttrKind::Naked)
        && f.all_insts().all(|inst| match f.intrinsic(inst) {
            // These must stay in the entry block.
            Some(Intrinsic::LocalEscape | Intrinsic::ConvergenceEntry | Intrinsic::GcRoot) => false,
            _ if !f.is_alloca(inst.into()) => true,
            // Only a return frees a dynamic `alloca`, and only a call revives one whose lifetime has no start.
            _ => {
                f.is_static_alloca(inst)
                    && (f.has_marker(inst, Intrinsic::LifetimeStart) || !f.has_marker(inst, Intrinsic::LifetimeEnd))
            }
        })
}

fn site_in(f: &Func, block: Block, only_reads: bool) -> Option<Site> {
    let mut after: List<Inst> = List::new();
    let mut earlier = f.insts_reversed(block).skip(1).take(MAX_DISTANCE);
    let call = loop {
        let inst = earlier.next()?;
        if f.direct_callee(inst) == Some(f.id) {
            break inst;
        }
        after.push(inst);
    };
    let Op::Call(site) = f[call].op else { return None };
    let is_alike = site.conv == f.module.globals[f.id].function()?.conv && site.bundles == flint_ir::Bundles::NONE;
    // A C library may define `fabs` as a call to itself, which the code generator turns into an instruction.
    let is_builtin = block == f.entry() && f.library(call).is_some();
    if !matches!(site.tail, Some(TailKind::Tail | TailKind::MustTail)) || !is_alike || is_builtin {
        return None;
    }
    let result = WayOut::from(f, block)?.result;
    let overrides = result.is_some_and(|result| f.ty(result) != Type::TOKEN) && f.is_unused(call);
    let combiner = match result {
        Some(result) if result != call.into() && !overrides => {
            let inst = result.as_inst().filter(|inst| after.contains(inst))?;
            Some((inst, accumulating_op(f, inst, call)?))
        }
        _ => None,
    };
    let stays_valid = |&inst: &Inst| match combiner {
        // Its value changes, so only the return may use it.
        Some((combiner, _)) if inst == combiner => f.has_one_use(inst),
        _ => can_run_before(f, inst, call, only_reads),
    };
    after.iter().all(stays_valid).then_some(Site { call, combiner, overrides })
}

/// The operation of an instruction that combines the result of a call with another value, if its order is free.
fn accumulating_op(f: &Func, inst: Inst, call: Inst) -> Option<Combination> {
    let (op, a, b) = match f.shape(inst) {
        Shape::Binary(op, a, b)
            if op.is_commutative() && (!op.is_float() || f.has(inst, Flags::REASSOC | Flags::NSZ)) =>
        {
            (Combination::Binary(op), a, b)
        }
        Shape::Intrinsic(intrinsic, a, b) if min_max_predicate(intrinsic).is_some() => {
            (Combination::Extreme(intrinsic), a, b)
        }
        _ => return None,
    };
    ((a == call.into()) != (b == call.into())).then_some(op)
}

fn identity(f: &mut Func, op: Combination, ty: Type) -> Value {
    let op = match op {
        Combination::Binary(op) => op,
        Combination::Extreme(Intrinsic::SMax) => return f.constant(ty, Int::signed_min(f.type_width(ty))),
        Combination::Extreme(Intrinsic::SMin) => return f.constant(ty, Int::signed_max(f.type_width(ty))),
        Combination::Extreme(Intrinsic::UMax) => return f.zero(ty),
        Combination::Extreme(_) => return f.constant(ty, -1),
    };
    match op {
        Add | Or | Xor | FAdd => f.zero(ty),
        Mul => f.constant(ty, 1),
        And => f.constant(ty, -1),
        FMul => {
            let one = f.module.ctx.shaped_like(ty, Type::I32);
            let one = f.constant(one, 1);
            f.before(f.end(f.entry())).cast(UiToFp, one, ty)
        }
        _ => unreachable!("only commutative operations accumulate"),
    }
}

/// Whether an instruction that follows a call could as well precede it.
fn can_run_before(f: &Func, inst: Inst, call: Inst, only_reads: bool) -> bool {
    if f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd) {
        return true;
    }
    if f.operands(inst).contains(&call.into()) || f.has_side_effects(inst) {
        return false;
    }
    let is_unchanged = match f[inst].op {
        Op::Load(_) => Location::of(f, inst).is_some_and(|read| !Aliases::default().may_modify(f, call, &read)),
        _ => !f.touches_memory(inst),
    };
    only_reads || (is_unchanged && (f.always_continues(call) || f.is_speculatable_with_block(inst)))
}

/// Makes the entry block the header of a loop, with a phi for each parameter that is not a `byval` copy.
fn open_loop(f: &mut Func) -> (Block, Vec<Option<Inst>>) {
    let header = f.entry();
    let allocas: Vec<Inst> = f.insts(header).filter(|&inst| f.is_alloca(inst.into())).collect();
    let entry = f.new_block("", Some(header));
    f.body.take_name(entry, header);
    f.body.set_name(header, "tailrecurse");
    for alloca in allocas {
        f.body.place(alloca, Position::End(entry));
    }
    f.at_end(entry).jump(header);
    let first = f.first_inst(header).expect("a block ends");
    // A scope without a declaration lasted for one call, which is now one round.
    for scope in undeclared_scopes(f) {
        f.before(first).declare_scope(scope);
    }
    let (first, mut parameters) = (f.first_inst(header).expect("a block ends"), Vec::new());
    let records = f.body.take_debug_records(first);
    for (index, arg) in f.args().enumerate() {
        if f.value_has(arg, AttrKind::ByVal) {
            f.allow_writes_to_parameter(index);
            parameters.push(None);
            continue;
        }
        let phi = f.body.build(Position::Before(first), Op::Phi, f.ty(arg), &[]);
        f.named_after(phi, arg, ".tr");
        f.body.replace_all_uses(arg, phi);
        f.body.push_operands(phi, &[arg, entry.into()]);
        parameters.push(Some(phi));
    }
    for record in records {
        f.body.add_debug_record(first, record);
    }
    (header, parameters)
}

impl Func<'_> {
    /// Drops the claims that a `byval` parameter is not written, or not read.
    fn allow_writes_to_parameter(&mut self, index: usize) {
        edit_attributes(self.module, self.id, |ctx, data| {
            for kind in [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly] {
                *data.param_mut(index) = ctx.without_attr(data.param(index), kind);
            }
            if ctx.has_attr(data.function, AttrKind::Memory) {
                let copies = flint_ir::MemoryEffects::only(flint_ir::MemoryLocation::Arguments, ModRef::all());
                let effects = ctx.attr_memory(data.function).union(copies);
                data.function = ctx.with_attr(data.function, Attribute::memory(effects));
            }
        });
    }
}

fn jump_back(f: &mut Func, site: &Site, header: Block, parameters: &[Option<Inst>], accumulator: Option<Inst>) {
    let (call, block) = (site.call, f.parent(site.call));
    let (end, target) = (f.end(block), f.jump_target(block));
    for inst in std::iter::successors(f.next_inst(call), |&inst| f.next_inst(inst)).collect::<List<_>>() {
        if inst != end && !f.is_lifetime_marker(inst) && !f.always_continues(call) {
            let location = f.attachment(inst, MdKind::DBG);
            f.prepare_to_speculate(inst);
            f.body.set_attachment(inst, MdKind::DBG, location);
        }
    }
    for (index, &phi) in parameters.iter().enumerate() {
        match phi {
            Some(phi) => f.body.push_operands(phi, &[f.call_args(call)[index], block.into()]),
            None => pass_copy(f, call, index, end),
        }
    }
    if let Some(accumulator) = accumulator {
        let next = site.combiner.map_or(accumulator, |combiner| combiner.0);
        if next != accumulator {
            f.replace_operand(next, call, accumulator);
        }
        f.body.push_operands(accumulator, &[next.into(), block.into()]);
    }
    let jump = f.before(end).jump(header);
    f.copy_metadata(jump, call, &[MdKind::DBG]);
    f.body.erase(end);
    if let Some(target) = target {
        super::leave(f, block, target);
    }
    f.discard(call);
}

/// Overwrites a `byval` parameter with the call's argument. That may lie in another one, so it is first set aside.
fn pass_copy(f: &mut Func, call: Inst, index: usize, end: Inst) {
    let (parameter, argument) = (Value::Arg(index as u32), f.call_args(call)[index]);
    let Some(&Attribute::Type(_, ty)) = f.value_attribute(parameter, AttrKind::ByVal) else {
        unreachable!("only a byval parameter has no phi")
    };
    let (size, align) = (f.ctx().size_of(ty), f.ctx().preferred_align_of(ty));
    let aside = f.new_alloca(ty, align);
    f.before(call).copy_bytes(aside.into(), argument, size);
    f.before(end).copy_bytes(parameter, aside.into(), size);
}
