//! `dse`: removes stores, and parts of them, that nothing can read, and stores of what is already there.

mod partial;

use crate::analysis::alias::{Aliases, Location, Size};
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::ir::calls::BlockWrite;
use crate::prelude::*;

const DEAD: Stat = Stat("dse", "Number of stores deleted");
const REDUNDANT: Stat = Stat("dse", "Number of redundant stores deleted");
/// How many instructions are looked at for one store.
const SCAN_BUDGET: u32 = 200;

struct Eliminator {
    aliases: Aliases,
    dominators: Rc<DominatorTree>,
    /// Whether an object is never read, by its base.
    unread: FxHashMap<Value, bool>,
    /// The blocks from which some path leaves the function.
    may_end: SideTable<Block, bool>,
}

/// The options of `dse`.
pub(crate) struct Options {
    /// Whether a constant is put into a wider one that was stored just before.
    merges_stores: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { merges_stores: true }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "partial-store-merging" => self.merges_stores = parameter.switch()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f, self);
    }
}

fn run(f: &mut Func, options: &Options) {
    let cfg = f.cfg();
    let (dominators, may_end) = (f.dominators(), blocks_that_may_end(f, &cfg));
    let mut dse = Eliminator { aliases: Aliases::remembering(), dominators, unread: FxHashMap::default(), may_end };
    let writes: Vec<Inst> =
        f.all_insts().filter(|&inst| dse.dominators.contains(f.parent(inst)) && f.may_write(inst)).collect();
    // Later stores go first, since the loads that die with one may have kept an earlier one alive.
    for &inst in writes.iter().rev() {
        if !f.is_live(inst) {
            continue;
        }
        let Some(location) = removable_write(f, inst) else { continue };
        let stat = if dse.is_redundant(f, inst, &location) {
            REDUNDANT
        } else if dse.is_never_read(f, &location) {
            DEAD
        } else {
            match dse.needed_bytes(f, inst, location.clone()) {
                Some(0) => DEAD,
                Some(needed) => {
                    partial::shorten(f, inst, needed);
                    continue;
                }
                None => continue,
            }
        };
        f.erase_with_operands(inst);
        f.count(stat);
    }
    // Earlier stores go first, so that none is left between a later one and the wide one.
    for inst in writes {
        if options.merges_stores && f.is_live(inst) {
            partial::merge_into_earlier(f, &dse.aliases, inst);
        }
    }
}

fn blocks_that_may_end(f: &Func, cfg: &Cfg) -> SideTable<Block, bool> {
    let mut may_end = SideTable::filled(f.block_count(), false);
    let mut pending: Vec<Block> = f.blocks().filter(|&block| cfg.successors(block).is_empty()).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut may_end[block], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    may_end
}

/// The bytes that an instruction is certain to write.
fn written(f: &Func, inst: Inst) -> Option<Location> {
    match f[inst].op {
        Op::Store(_) => Location::of(f, inst),
        _ if f.as_block_write(inst).is_some() || is_atomic_block_write(f, inst) => {
            Some(Location::of_argument(f, inst, 0))
        }
        _ => None,
    }
}

/// The same as [`Func::as_block_write`], and for one whose elements are atomic.
fn block_write(f: &Func, inst: Inst) -> Option<BlockWrite> {
    if !is_atomic_block_write(f, inst) {
        return f.as_block_write(inst);
    }
    let &[target, source, length, _] = f.call_args(inst) else { return None };
    let size = f.int(length).and_then(|length| length.to_u64());
    Some(BlockWrite { target, source, copies: f.is_pointer(source), length, size, volatile: false })
}

fn is_atomic_block_write(f: &Func, inst: Inst) -> bool {
    use Intrinsic::{MemcpyElementUnorderedAtomic, MemmoveElementUnorderedAtomic, MemsetElementUnorderedAtomic};
    matches!(
        f.intrinsic(inst),
        Some(MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic)
    )
}

/// What an instruction writes, if that is all that it does.
fn removable_write(f: &Func, inst: Inst) -> Option<Location> {
    let Op::Call(_) = f[inst].op else {
        return written(f, inst).filter(|_| f[inst].op.access().is_some_and(is_unordered));
    };
    if let Some(write) = f.as_block_write(inst) {
        return written(f, inst).filter(|_| !write.volatile);
    } else if is_atomic_block_write(f, inst) {
        return written(f, inst);
    }
    let elsewhere = f.call_effects(inst).with(flint_ir::MemoryLocation::Arguments, ModRef::empty()).overall();
    let args = f.call_args(inst);
    let mut targets = (0..args.len()).filter(|&index| {
        (f.is_pointer(args[index]) || f.is_vector(args[index])) && f.param_effects(inst, index).contains(ModRef::WRITE)
    });
    let only_writes = !elsewhere.contains(ModRef::WRITE)
        && f.is_unused(inst)
        && f.always_continues(inst)
        && f.intrinsic(inst).is_none()
        && f.bundle_inputs(inst).is_empty();
    let index = targets.next().filter(|&index| only_writes && targets.next().is_none() && f.is_pointer(args[index]))?;
    Some(Location::of_argument(f, inst, index))
}

impl Eliminator {
    /// Whether the memory already holds what an instruction writes.
    fn is_redundant(&self, f: &mut Func, inst: Inst, location: &Location) -> bool {
        if let Some(write) = f.as_block_write(inst) {
            return write.size == Some(0) || (write.copies && write.source == write.target);
        }
        // What is there already was loaded, or was stored by another use of the same value.
        let stored = f.operand(inst, 0);
        if f.has_one_use(stored) && !matches!(f.op(stored), Some(Op::Load(_))) {
            return false;
        }
        let Some(mut query) = LoadQuery::before_store(f, &self.aliases, inst, location, SCAN_BUDGET / 2) else {
            return false;
        };
        let is_stored = |f: &Func, source| match source {
            Source::Value(value, offset) => (value, offset) == (stored, 0),
            Source::Fill(byte) => f.is_zero(byte) && f.is_zero(stored),
        };
        match query.scan(f, f.previous_inst(inst)) {
            Dependence::Found(source) => is_stored(f, source),
            Dependence::Blocked => false,
            Dependence::Open => {
                // Around a loop, the store would find itself, or an older value of the same name.
                let block = f.parent(inst);
                let is_before = |end| !self.dominators.dominates(block, end);
                let ends = query.scan_predecessors(f, &self.dominators, block);
                ends.is_some_and(|ends| {
                    ends.into_iter()
                        .all(|(end, source)| is_before(end) && source.is_some_and(|source| is_stored(f, source)))
                })
            }
        }
    }

    /// Whether a location is in a local object that is only ever written.
    fn is_never_read(&mut self, f: &Func, location: &Location) -> bool {
        let object = f.underlying_object(location.address.base);
        let only_writes = |used: flint_ir::Use| match f[used.user].op {
            Op::Store(_) => used.index == 1,
            _ => f.is_lifetime_marker(used.user) || (used.index == 1 && f.as_block_write(used.user).is_some()),
        };
        *self
            .unread
            .entry(object)
            .or_insert_with(|| f.is_frame_object(object) && f.visit_derived_uses(object, only_writes))
    }

    /// A bit for each byte of a write that may be read before it is written again. `None` stands for all of them.
    fn needed_bytes(&self, f: &Func, write: Inst, mut location: Location) -> Option<u128> {
        self.aliases.leave_round(f, &mut location);
        let location = &location;
        let object = f.underlying_object(location.address.base);
        let dies_on_return =
            f.is_frame_object(object) || (object.as_inst().is_some() && self.aliases.is_private(f, object));
        let dies_on_unwind = dies_on_return || f.value_has(object, AttrKind::DeadOnUnwind);
        let dies_on_return = dies_on_return || f.value_has(object, AttrKind::DeadOnReturn);
        let size = location.size.exact().filter(|&size| size <= 128);
        let length = block_write(f, write).map(|write| write.length);
        let inputs: List<Value> = location.address.inputs().chain([object]).chain(length).collect();
        // Each path carries a bit for each byte that is still to be overwritten.
        let (all, mut needed) = (size.map_or(!0, |size| crate::analysis::bits::low_mask(size as u32)), 0);
        let mut pending = vec![(f.next_inst(write), all)];
        let (mut visited, mut budget) = (FxHashSet::default(), SCAN_BUDGET);
        while let Some((Some(inst), mut alive)) = pending.pop() {
            budget -= 1;
            // Past the definition of an input, the same names stand for other bytes.
            if budget == 0 || inputs.contains(&inst.into()) {
                return None;
            }
            let is_plain = !matches!(f[inst].op, Op::Call(_)) && !f.touches_memory(inst);
            if is_plain && let Some(next) = f.next_inst(inst) {
                pending.push((Some(next), alive));
                continue;
            }
            let ends_object = f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd) && f.call_args(inst) == [object];
            if ends_object || f.freed_pointer(inst).is_some_and(|freed| f.underlying_object(freed) == object) {
                continue;
            }
            let reads = f.touches_memory(inst)
                && !f.is_lifetime_marker(inst)
                && self.aliases.effect_on(f, inst, location).contains(ModRef::READ);
            // A call such as `longjmp` or `pthread_exit` leaves the memory to code that is out of sight.
            let leaves = f[inst].op == Op::Ret || (f[inst].op.call().is_some() && f.call_has(inst, AttrKind::NoReturn));
            if reads || (f.may_throw(inst) && !dies_on_unwind) || (leaves && !dies_on_return) {
                needed |= alive;
                // Only a block can be shortened.
                if needed == all || length.is_none() {
                    return None;
                }
                continue;
            }
            if let Some(later) = written(f, inst).filter(|_| inst != write) {
                let same_length = || {
                    f.as_block_write(write)
                        .zip(f.as_block_write(inst))
                        .is_some_and(|(a, b)| a.target == b.target && a.length == b.length)
                };
                let whole_object = || {
                    later.address.base == object
                        && later.size.exact().is_some_and(|size| Some(size) == f.object_size(object))
                };
                if location.offset_within(&later).is_some() || same_length() || whole_object() {
                    continue;
                }
                alive &= !size.and_then(|_| covered_bytes(location, &later)).unwrap_or(0);
            }
            match f.next_inst(inst) {
                _ if alive == 0 => {}
                Some(next) => pending.push((Some(next), alive)),
                None => {
                    for block in f.targets(inst) {
                        if visited.insert((block, alive)) {
                            pending.push((f.first_inst(block), alive));
                        } else if !self.may_end[block] && !dies_on_return {
                            // This path goes round for ever, and the bytes stay for others to see.
                            return None;
                        }
                    }
                }
            }
        }
        Some(needed)
    }
}

/// A bit for each of the first 128 bytes of `earlier` that `later` writes.
fn covered_bytes(earlier: &Location, later: &Location) -> Option<u128> {
    let (start, Size::Exact(size)) = (i128::from(later.address.distance_from(&earlier.address)?), later.size) else {
        return None;
    };
    let [start, end] =
        [start, start + i128::from(size)].map(|at| crate::analysis::bits::low_mask(at.clamp(0, 128) as u32));
    Some(end & !start)
}
