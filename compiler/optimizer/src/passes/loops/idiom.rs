//! `loop-idiom`: puts a `memset`, `memcpy` or `memmove` before a loop, in place of a store that walks through memory.

use super::walks::Walk;
use crate::analysis::address::Address;
use crate::analysis::alias::{Aliases, Tags};
use crate::analysis::trips::Trips;
use crate::prelude::*;

const FILLS: Stat = Stat("loop-idiom", "Number of memset's formed from loop stores");
const COPIES: Stat = Stat("loop-idiom", "Number of memcpy's formed from loop load+stores");
/// A loop with more memory accesses is left alone, since each is compared with every other.
const MAX_ACCESSES: usize = 64;

/// What is written in one round.
struct Write {
    pointer: Value,
    size: u64,
    align: Align,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Byte(Value),
    /// The instruction that reads, its address, and the alignment of that.
    Memory(Inst, Value, Align),
}

struct Sweep<'a> {
    walk: Walk<'a>,
    accesses: Vec<Inst>,
    last_round: Option<Value>,
}

pub(crate) fn run(f: &mut Func) {
    let (dominators, loops) = super::canonical::prepare(f);
    let aliases = Aliases::default();
    for id in loops.ids().filter(|&id| loops.all[id].is_innermost) {
        let Some(trips) = Trips::of(f, &loops, id) else { continue };
        let insts = loops.insts(f, id);
        let accesses: Vec<Inst> = insts.iter().copied().filter(|&inst| f.touches_memory(inst)).collect();
        // All the stores are done at once, so the loop must be certain to get through them.
        let finishes =
            insts.iter().all(|&inst| f.always_continues(inst)) && !super::indvars::has_other_cycle(f, &loops, id);
        if accesses.len() > MAX_ACCESSES || !finishes {
            continue;
        }
        let mut sweep = Sweep { walk: Walk::new(&loops, id, trips, &aliases), accesses, last_round: None };
        for inst in sweep.accesses.clone() {
            if f.is_live(inst) && dominators.dominates(f.parent(inst), sweep.walk.trips.latch) {
                sweep.replace_store(f, inst);
            }
        }
        sweep.replace_final_values(f);
    }
}

impl Sweep<'_> {
    fn replace_store(&mut self, f: &mut Func, store: Inst) -> Option<()> {
        let Write { pointer, size, align, source } = self.write(f, store)?;
        let stride = self.walk.stride(f, pointer).filter(|stride| stride.unsigned_abs() == size)?;
        if self.walk.trips.width(f) > f.index_width(pointer) {
            return None;
        }
        let (intrinsic, reader) = match source {
            Source::Byte(_) => (Intrinsic::Memset, None),
            Source::Memory(reader, from, _) => {
                (self.copy_kind(f, (reader, from), (store, pointer), stride)?, Some(reader))
            }
        };
        let overlapping = reader.filter(|_| intrinsic == Intrinsic::Memmove);
        let written = self.walk.region(f, store, 0);
        let is_alone = self
            .others(f, store)
            .all(|other| Some(other) == overlapping || self.walk.aliases.effect_on(f, other, &written).is_empty());
        if !is_alone || !f.may_introduce(intrinsic) {
            return None;
        }

        f.before(f.end(self.walk.trips.preheader));
        let last_round = *self.last_round.get_or_insert_with(|| self.walk.trips.last_round(f));
        let index_type = f.module.ctx.index_type(f.ty(pointer));
        let last_round = f.resize(ZExt, last_round, index_type);
        let rounds = f.simplified(Add, last_round, 1);
        let length = f.simplified(Mul, rounds, size as i64);
        let mut lowest = |f: &mut Func, pointer: Value| {
            let first = self.walk.in_first_round(f, pointer);
            if stride > 0 {
                return first;
            }
            let back = f.simplified(Mul, last_round, stride);
            f.compute(Op::Gep(Type::I8), Flags::empty(), f.ty(first), &[first, back])
        };
        let target = lowest(f, pointer);
        let from = match source {
            Source::Memory(_, from, _) => lowest(f, from),
            Source::Byte(byte) => byte,
        };
        let call =
            f.call_intrinsic(intrinsic, Type::VOID, &[target, from, length, Constant::FALSE.into()]).as_inst()?;
        f.copy_metadata(call, store, &[MdKind::DBG]);
        f.set_param_align(call, 0, align);
        if let Source::Memory(_, _, align) = source {
            f.set_param_align(call, 1, align);
        }
        f.count(if reader.is_some() { COPIES } else { FILLS });
        f.erase_with_operands(store);
        Some(())
    }

    /// What a store, a `memset` or a `memcpy` does, if the same could be done to a longer stretch.
    fn write(&self, f: &mut Func, inst: Inst) -> Option<Write> {
        if let Some(Intrinsic::Memset | Intrinsic::Memcpy) = f.intrinsic(inst) {
            let write = f.as_block_write(inst).filter(|write| !write.volatile)?;
            let source = if write.copies {
                Source::Memory(inst, write.source, f.param_align(inst, 1))
            } else {
                Source::Byte(Some(write.source).filter(|&byte| self.walk.loops.is_invariant(f, self.walk.id, byte))?)
            };
            let size = write.size.filter(|&size| size > 0)?;
            return Some(Write { pointer: write.target, size, align: f.param_align(inst, 0), source });
        }
        let Op::Store(access) = f[inst].op else { return None };
        let (value, pointer) = (f.operand(inst, 0), f.operand(inst, 1));
        let size = f.fixed_size(f.ty(value)).filter(|_| is_simple(f, inst) && f.is_bit_container(f.ty(value)))?;
        let source = if self.walk.loops.is_invariant(f, self.walk.id, value) {
            Source::Byte(f.repeated_byte(value)?)
        } else {
            let load = value.as_inst().filter(|&load| matches!(f[load].op, Op::Load(_)) && is_simple(f, load))?;
            Source::Memory(load, f.operand(load, 0), f[load].op.access()?.align)
        };
        Some(Write { pointer, size, align: access.align, source })
    }

    /// The intrinsic that does what a read and the write of its bytes do over all rounds. Each comes with its address.
    fn copy_kind(
        &self,
        f: &Func,
        (load, source): (Inst, Value),
        (store, target): (Inst, Value),
        stride: i64,
    ) -> Option<Intrinsic> {
        if self.walk.stride(f, source)? != stride || f.index_width(source) != f.index_width(target) {
            return None;
        }
        let mut read = self.walk.region(f, load, 1);
        if self.others(f, store).any(|other| self.walk.aliases.may_modify(f, other, &read)) {
            return None;
        }
        let written = self.walk.region(f, store, 0);
        // The tags of one `memcpy` are about both its ends, so they cannot tell those apart.
        if load == store {
            read.tags = Tags::default();
        }
        if !self.walk.aliases.may_alias(f, &read, &written) {
            // Programs that pun types are common, and a `memmove` is kinder to them.
            read.tags.tbaa = None;
            return Some(if self.walk.aliases.may_alias(f, &read, &written) {
                Intrinsic::Memmove
            } else {
                Intrinsic::Memcpy
            });
        }
        // The read must stay ahead of the write, so that it never sees what that wrote.
        let lead = Address::of(f, source).distance_from(&Address::of(f, target))?;
        (lead.signum() == stride.signum() && (load == store || f.has_one_use(load))).then_some(Intrinsic::Memmove)
    }

    fn others(&self, f: &Func, inst: Inst) -> impl Iterator<Item = Inst> {
        self.accesses.iter().copied().filter(move |&other| other != inst && f.is_live(other))
    }

    /// Computes the counters that are used after a loop that has lost a store, so that it may be deleted.
    fn replace_final_values(&self, f: &mut Func) {
        let Some(last_round) = self.last_round else { return };
        for phi in f.phi_list(self.walk.trips.exit) {
            let Some(value) = f.only_incoming(phi).and_then(Value::as_inst) else { continue };
            let own = self.walk.trips.stepper(f, value.into());
            let stepped = f.operands(value).first().and_then(|&base| self.walk.trips.stepper(f, base));
            let Some(stepper) = own.or(stepped.filter(|stepper| stepper.next == value)) else { continue };
            let mut last = stepper.in_round(f.before(f.end(self.walk.trips.preheader)), last_round);
            if own.is_none() && f.is_pointer(last) {
                last = f.offset_pointer(Flags::empty(), last, stepper.step);
            } else if own.is_none() {
                last = f.binary(Add, last, stepper.step);
            }
            f.replace(phi, last);
        }
    }
}

fn is_simple(f: &Func, inst: Inst) -> bool {
    f[inst].op.access().is_some_and(Access::is_plain) && f.attachment(inst, MdKind::NONTEMPORAL).is_none()
}
