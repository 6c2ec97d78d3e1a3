//! `loop-idiom`: puts a `memset`, `memcpy` or `memmove` before a loop, in place of stores that walk through memory.

use crate::analysis::alias::{Aliases, Location, Size, Tags};
use crate::analysis::evolution::{Affine, Claim, Evolution, Expander, Expr, Kind, Wrap};
use crate::prelude::*;

const FILLS: Stat = Stat("loop-idiom", "Number of memset's formed from loop stores");
const COPIES: Stat = Stat("loop-idiom", "Number of memcpy's formed from loop load+stores");
/// A loop with more memory accesses is left alone, since each is compared with every other.
const MAX_ACCESSES: usize = 64;

/// What one instruction writes in each round.
#[derive(Clone, Copy)]
struct Write {
    inst: Inst,
    target: Affine,
    size: Expr,
    align: Align,
    source: Source,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Byte(Value),
    /// The instruction that reads, its address, and the alignment of that.
    Memory(Inst, Expr, Align),
}

/// The work on one loop.
struct Sweep<'e, 'a, 'm> {
    e: &'e mut Evolution<'a, 'm>,
    aliases: &'e Aliases,
    id: usize,
    count: Expr,
    /// The end of the preheader.
    outside: Inst,
    /// Those that are still to be done in the loop.
    accesses: Vec<Inst>,
    replaced: Vec<Inst>,
    expander: Expander,
}

/// All that a load or store may touch in any round, or a call through one argument.
pub(super) fn region(f: &Func, aliases: &Aliases, inst: Inst, argument: usize) -> Location {
    let mut location = Location::of(f, inst).unwrap_or_else(|| Location::of_argument(f, inst, argument));
    location.size = Size::Anywhere;
    aliases.leave_round(f, &mut location);
    location
}

pub(crate) fn run(f: &mut Func) {
    let (dominators, loops) = super::canonical::prepare(f);
    let (aliases, mut has_changed) = (Aliases::default(), false);
    let mut e = Evolution::new(f, &dominators, &loops);
    for id in loops.ids() {
        let Some(mut sweep) = Sweep::new(&mut e, &aliases, id) else { continue };
        sweep.run();
        let replaced = sweep.replaced;
        if !replaced.is_empty() {
            e.forget_all();
            has_changed = true;
        }
        for inst in replaced {
            e.f.body.erase(inst);
        }
    }
    if has_changed {
        super::canonical::lcssa(f);
    }
}

fn is_simple(f: &Func, inst: Inst) -> bool {
    f[inst].op.access().is_some_and(Access::is_plain) && f.attachment(inst, MdKind::NONTEMPORAL).is_none()
}

impl<'e, 'a, 'm> Sweep<'e, 'a, 'm> {
    fn new(e: &'e mut Evolution<'a, 'm>, aliases: &'e Aliases, id: usize) -> Option<Self> {
        let (f, loops) = (&*e.f, &e.loops);
        let mut accesses = Vec::new();
        for inst in loops.all[id].blocks.iter().flat_map(|&block| f.insts(block)) {
            // All the stores are done at once, so the loop must be certain to get through them.
            if !f.always_continues(inst) || accesses.len() > MAX_ACCESSES {
                return None;
            } else if f.touches_memory(inst) {
                accesses.push(inst);
            }
        }
        let may_qualify = |&inst: &Inst| match f[inst].op {
            Op::Store(_) => {
                loops.is_invariant(f, id, f.operand(inst, 0)) || matches!(f.op(f.operand(inst, 0)), Some(Op::Load(_)))
            }
            _ => f.as_block_write(inst).is_some(),
        };
        let outside = f.end(loops.preheader(f, id).filter(|_| accesses.iter().any(may_qualify))?);
        e.refuel();
        let count = e.exact_count(id).filter(|&count| !e.is_zero(count) && e.can_expand(count, outside))?;
        let ends = loops.all[id].is_innermost && !loops.has_irreducible_cycle(f, id);
        (ends
            || (e.do_inner_cycles_end(id)
                && accesses.iter().all(|&inst| f[inst].op.access().is_none_or(Access::is_plain))))
        .then(|| Sweep {
            e,
            aliases,
            id,
            count,
            outside,
            accesses,
            replaced: Vec::new(),
            expander: Expander::on_round_numbers(),
        })
    }

    fn run(&mut self) -> Option<()> {
        let (e, f) = (&*self.e, &*self.e.f);
        let ways_on = e.loops.exiting_blocks(f, self.id).into_iter().chain(e.loops.latch(f, self.id));
        let first = ways_on.reduce(|a, b| e.dominators.common_dominator(a, b).unwrap_or(a))?;
        let is_certain = |block| e.loops.innermost(block) == Some(self.id) && e.dominators.dominates(block, first);
        let certain: Vec<Inst> = self.accesses.iter().copied().filter(|&inst| is_certain(f.parent(inst))).collect();
        let writes: Vec<Write> = certain.into_iter().filter_map(|inst| self.write(inst)).collect();
        for write in &writes {
            if let Source::Byte(byte) = write.source {
                self.fill(write, byte, &writes);
            }
        }
        for write in &writes {
            if let Source::Memory(reader, from, align) = write.source {
                self.copy(write, reader, from, align);
            }
        }
        Some(())
    }

    /// What a store, a `memset` or a `memcpy` does, if the same could be done to a longer stretch.
    fn write(&mut self, inst: Inst) -> Option<Write> {
        let (e, f) = (&*self.e, &*self.e.f);
        let is_invariant = |value| e.loops.is_invariant(f, self.id, value);
        let seen = |value: Value| e.seen_from(e.of(value), Some(self.id));
        if let Some(Intrinsic::Memset | Intrinsic::Memcpy) = f.intrinsic(inst) {
            let write = f
                .as_block_write(inst)
                .filter(|write| !write.volatile && (write.copies || is_invariant(write.source)))?;
            let (target, length) = (e.affine_in(seen(write.target), self.id)?, seen(f.call_args(inst)[2]));
            let source = if write.copies {
                Source::Memory(inst, seen(write.source), f.param_align(inst, 1))
            } else {
                Source::Byte(write.source)
            };
            let size = Some(length).filter(|&length| {
                e.width(length) <= e.width(target.step) || e.is_int(length, |int| int.active_bits() < 16)
            })?;
            return Some(Write {
                inst,
                target,
                size: e.resize(size, e.width(target.step), false),
                align: f.param_align(inst, 0),
                source,
            });
        }
        let Op::Store(access) = f[inst].op else { return None };
        let (value, target) = (f.operand(inst, 0), e.affine_in(seen(f.operand(inst, 1)), self.id)?);
        let size = f.fixed_size(f.ty(value)).filter(|_| is_simple(f, inst) && f.is_bit_container(f.ty(value)))?;
        let size = e.number(target.step, size as i64);
        let source = if is_invariant(value) {
            Source::Byte(self.e.f.repeated_byte(value)?)
        } else {
            let load = value.as_inst().filter(|&load| matches!(f[load].op, Op::Load(_)) && is_simple(f, load))?;
            Source::Memory(load, seen(f.operand(load, 0)), f[load].op.access()?.align)
        };
        Some(Write { inst, target, size, align: access.align, source })
    }

    /// Whether stretches of a size that are a stride apart touch and go down, or touch and go up.
    fn descends(&self, size: Expr, stride: Expr) -> Option<bool> {
        let e = &*self.e;
        let is_size = |stride: Expr| stride == size || e.guarded(stride, self.id) == e.guarded(size, self.id);
        if is_size(stride) { Some(false) } else { is_size(e.negate(stride)).then_some(true) }
    }

    /// Replaces a write, with those of the same byte that follow it in memory, if together they leave no gap.
    fn fill(&mut self, first: &Write, byte: Value, writes: &[Write]) -> Option<()> {
        let (e, mut size, mut members) = (&*self.e, first.size, vec![first.inst]);
        while self.descends(size, first.target.step).is_none() {
            let (end, is_open) = (e.add(first.target.expr, size), |inst| !members.contains(&inst));
            let next = writes
                .iter()
                .find(|write| write.target.expr == end && write.source == first.source && is_open(write.inst))?;
            size = e.add(size, next.size);
            members.push(next.inst);
        }
        if !members.iter().all(|&inst| self.accesses.contains(&inst) && self.is_alone(inst, &members)) {
            return None;
        }
        let call = self.emit(Intrinsic::Memset, &Write { size, ..*first }, Err(byte))?;
        self.retire(call, &members, &members);
        self.e.f.count(FILLS);
        Some(())
    }

    fn copy(&mut self, write: &Write, reader: Inst, from: Expr, align: Align) -> Option<()> {
        let source = self.e.affine_in(from, self.id).filter(|source| source.step == write.target.step)?;
        let intrinsic = self.copy_kind(write, reader, source)?;
        if !self.is_alone(write.inst, &[write.inst, if intrinsic == Intrinsic::Memmove { reader } else { write.inst }])
        {
            return None;
        }
        let call = self.emit(intrinsic, write, Ok(source))?;
        self.e.f.set_param_align(call, 1, align);
        self.retire(call, &[write.inst], &[write.inst, reader]);
        self.e.f.count(COPIES);
        Some(())
    }

    /// Whether no access but some touches what a write does.
    fn is_alone(&self, write: Inst, allowed: &[Inst]) -> bool {
        let (f, written) = (&*self.e.f, region(self.e.f, self.aliases, write, 0));
        self.accesses
            .iter()
            .all(|other| allowed.contains(other) || self.aliases.effect_on(f, *other, &written).is_empty())
    }

    /// The intrinsic that does what a read and the write of its bytes do over all rounds.
    fn copy_kind(&self, write: &Write, reader: Inst, source: Affine) -> Option<Intrinsic> {
        let (f, aliases, store) = (&*self.e.f, self.aliases, write.inst);
        let mut read = region(f, aliases, reader, 1);
        if self.accesses.iter().any(|&other| other != store && aliases.may_modify(f, other, &read)) {
            return None;
        }
        let written = region(f, aliases, store, 0);
        // The tags of one `memcpy` are about both its ends, so they cannot tell those apart.
        if reader == store {
            read.tags = Tags::default();
        }
        if !aliases.may_alias(f, &read, &written) {
            // Programs that pun types are common, and a `memmove` is kinder to them.
            read.tags.tbaa = None;
            return Some(if aliases.may_alias(f, &read, &written) { Intrinsic::Memmove } else { Intrinsic::Memcpy });
        }
        // The read must stay ahead of the write, so that it never sees what that wrote.
        let lead = self.e.int(self.e.difference(source.expr, write.target.expr, Wrap::NONE)?)?;
        let is_ahead = !lead.is_zero() && lead.is_negative() == self.descends(write.size, source.step)?;
        (is_ahead && (reader == store || f.has_one_use(reader))).then_some(Intrinsic::Memmove)
    }

    /// Builds the call for all rounds of a write, which copies from a walk through memory or else repeats a byte.
    fn emit(&mut self, intrinsic: Intrinsic, write: &Write, source: Result<Affine, Value>) -> Option<Inst> {
        let (e, count, width) = (&*self.e, self.count, self.e.width(write.size));
        let descends = self.descends(write.size, write.target.step)?;
        if !e.f.may_introduce(intrinsic) {
            return None;
        }
        let last = e.resize(count, width, false);
        let has_room = e.width(count) < width && e.holds_on_entry(self.id, Claim(Ne, count, e.number(count, -1)));
        let rounds = if has_room { e.extend(e.plus(count, 1), width, false) } else { e.plus(last, 1) };
        let length = e.mul(rounds, write.size);
        let lowest = |walk: Affine| if descends { e.sub(walk.start, e.mul(last, write.size)) } else { walk.start };
        let (target, source) = (lowest(write.target), source.map(lowest));
        if ![target, length].iter().chain(&source).all(|&expr| e.can_expand(expr, self.outside)) {
            return None;
        }
        let is_plain_product = e.pair(length, Kind::Product) == Some((write.size, rounds));
        let mut expand = |expr| self.expander.expand(self.e, expr, self.outside);
        let args =
            [expand(target), source.map_or_else(|byte| byte, &mut expand), expand(length), Constant::FALSE.into()];
        // A stretch that would wrap round memory is not in one object.
        if let Some(product) = args[2]
            .as_inst()
            .filter(|&product| self.e.f.is_unused(product) && self.e.f.parent(product) == self.e.f.parent(self.outside))
            && matches!(self.e.f[product].op, Op::Binary(Mul | Shl))
            && is_plain_product
        {
            self.e.f.body[product].flags |= Flags::NUW;
        }
        let call = self.e.f.before(self.outside).call_intrinsic(intrinsic, Type::VOID, &args).as_inst()?;
        self.e.f.set_param_align(call, 0, write.align);
        Some(call)
    }

    /// Hands the work of some writes over to a call, with the type tag that all of `accesses` have.
    fn retire(&mut self, call: Inst, writes: &[Inst], accesses: &[Inst]) {
        let f = &mut *self.e.f;
        f.copy_metadata(call, writes[0], &[MdKind::DBG]);
        super::share_alias_tags(f, call, accesses);
        // A scope may last one round. A type tag with a size, which has a fourth field, is about one element.
        let tag = f.attachment(call, MdKind::TBAA).filter(|&tag| f.ctx().md_fields(tag).len() <= 3);
        for (kind, node) in [(MdKind::TBAA, tag), (MdKind::ALIAS_SCOPE, None), (MdKind::NOALIAS, None)] {
            f.body.set_attachment(call, kind, node);
        }
        self.accesses.retain(|inst| !writes.contains(inst));
        self.replaced.extend(writes);
    }
}
