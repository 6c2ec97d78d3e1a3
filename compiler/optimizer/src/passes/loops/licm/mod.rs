//! `licm`: hoists what does not change in a loop, sinks what only its exits need, and keeps memory in registers.

mod hoist;
mod promote;
mod regroup;
mod sink;

use super::canonical::{self, Border};
use crate::analysis::alias::{Aliases, Location, Size};
use crate::analysis::loops::Loops;
use crate::facts::scopes::Scopes;
use crate::prelude::*;

/// With more accesses than this in a loop, none is moved, since each is compared with all.
const MAX_ACCESSES: usize = 250;

/// The options of `licm` and `lnicm`.
pub(crate) struct Options {
    /// Whether what might not have run is hoisted.
    speculates: bool,
    /// Whether code moves only out of whole nests, which keeps them perfect.
    moves_from_nests: bool,
    /// Whether no other thread can see a store that is added.
    is_single_threaded: bool,
    /// The most products of a sum that an invariant factor is taken into, for integers and for floats.
    max_factored: [usize; 2],
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options {
            speculates: settings.speculate,
            moves_from_nests: false,
            is_single_threaded: false,
            max_factored: [5; 2],
        }
    }

    pub(crate) fn for_nests(settings: &Settings) -> Options {
        Options { moves_from_nests: true, ..Options::new(settings) }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "allowspeculation" => self.speculates = parameter.switch()?,
            "single-thread" => self.is_single_threaded = parameter.switch()?,
            "max-int-reassociations" => self.max_factored[0] = parameter.value()?,
            "max-fp-reassociations" => self.max_factored[1] = parameter.value()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        let (mut dominators, mut loops) = canonical::prepare(f);
        if sink::split_shared_exits(f, &loops) {
            (dominators, loops) = (f.dominators(), f.loops());
        }
        let aliases = Aliases::default();
        for id in loops.ids().filter(|&id| !self.moves_from_nests || loops.parent(id).is_none()) {
            let Some(preheader) = loops.preheader(f, id).filter(|_| !loops.has_hint(f, id, "llvm.licm.disable")) else {
                continue;
            };
            let insts = loops.all[id].blocks.iter().flat_map(|&block| f.insts(block));
            let accesses: Vec<Inst> = insts.filter(|&inst| f.touches_memory(inst)).collect();
            let motion = Motion {
                options: self,
                brief_scopes: Scopes::declared_by(f, accesses.iter().copied()),
                dominators: &dominators,
                loops: &loops,
                aliases: &aliases,
                id,
                preheader,
                border: Border::new(f, &dominators, &loops, id),
                accesses: Some(accesses).filter(|accesses| accesses.len() <= MAX_ACCESSES),
            };
            motion.run(f);
        }
    }
}

/// One loop, and what is known of it.
struct Motion<'a> {
    options: &'a Options,
    dominators: &'a DominatorTree,
    loops: &'a Loops,
    aliases: &'a Aliases,
    id: usize,
    preheader: Block,
    border: Border<'a>,
    /// The instructions that touch memory, unless there are too many.
    accesses: Option<Vec<Inst>>,
    /// The alias scopes that last for one round only.
    brief_scopes: Scopes,
}

impl Motion<'_> {
    fn run(&self, f: &mut Func) {
        let has_room =
            |&exit: &Block| self.loops.is_dedicated_exit(f, self.id, exit) && f.insertion_point(exit).is_some();
        // A suspension leaves the loop too, and the coroutine's frame may be gone by then.
        let suspends =
            || self.loops.insts(f, self.id).iter().any(|&inst| f.intrinsic(inst) == Some(Intrinsic::CoroSuspend));
        let has_room =
            self.border.exits.iter().all(has_room) && !(f.is_marked(AttrKind::PresplitCoroutine) && suspends());
        if has_room {
            self.sink(f);
        }
        // A value that is kept in a register may turn out to be an address that does not change.
        for _ in 0..3 {
            let certain = self.hoist(f);
            if !has_room || !self.promote_all(f, &certain) {
                break;
            }
        }
    }

    /// What an access touches, for comparing with those of every round.
    fn location(&self, f: &Func, inst: Inst) -> Option<Location> {
        let mut location = Location::of(f, inst)?;
        location.tags.leave(f.ctx(), &self.brief_scopes);
        Some(location)
    }

    /// The accesses that are still in the loop.
    fn accesses(&self, f: &Func) -> Option<impl Iterator<Item = Inst>> {
        let in_loop = move |inst: &Inst| f.block_of(*inst).is_some_and(|block| self.loops.contains(self.id, block));
        Some(self.accesses.as_ref()?.iter().copied().filter(in_loop))
    }

    fn all_accesses(&self, f: &Func, holds: impl Fn(Inst) -> bool) -> bool {
        self.accesses(f).is_some_and(|mut accesses| accesses.all(holds))
    }

    fn is_invariant(&self, f: &Func, value: Value) -> bool {
        self.loops.is_invariant(f, self.id, value)
    }

    /// Whether code may move out of a block. An inner loop has had its own turn.
    fn owns(&self, block: Block) -> bool {
        self.options.moves_from_nests || self.loops.innermost(block) == Some(self.id)
    }

    /// Whether an instruction gives the same for the same operands anywhere in the loop, and writes nothing.
    fn is_stable(&self, f: &Func, inst: Inst) -> bool {
        match f[inst].op {
            Op::Load(access) if is_unordered(access) => self.location(f, inst).is_some_and(|mut location| {
                // An address that varies must be safe from the stores of every round.
                if !self.is_invariant(f, f.operand(inst, 0)) {
                    location.size = Size::Anywhere;
                }
                f.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
                    || self.all_accesses(f, |other| !self.aliases.may_modify(f, other, &location))
            }),
            Op::Call(_) if !f.may_write(inst) && !f.may_throw(inst) && f.is_mergeable_call(inst) => {
                let leaves_alone =
                    |other| !f.may_write(other) || self.aliases.effect_on_call(f, other, inst).is_empty();
                !f.touches_memory(inst) || (!self.brief_scopes.are_on(f, inst) && self.all_accesses(f, leaves_alone))
            }
            _ => f.is_pure(inst),
        }
    }

    /// Whether one instruction of the loop runs before another in each round that gets to that.
    fn comes_before(&self, f: &Func, first: Inst, second: Inst) -> bool {
        if f.parent(first) != f.parent(second) {
            return self.dominators.dominates(f.parent(first), f.parent(second));
        }
        self.accesses.iter().flatten().find(|&&inst| inst == first || inst == second) == Some(&first)
    }
}
