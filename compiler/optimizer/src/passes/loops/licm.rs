//! `licm`: hoists what does not change in a loop, sinks what only its exits need, and keeps memory in registers.

use super::canonical::Border;
use super::promote;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::loops::Loops;
use crate::facts::scopes::Scopes;
use crate::prelude::*;

const HOISTED: Stat = Stat("licm", "Number of instructions hoisted out of loop");
const SUNK: Stat = Stat("licm", "Number of instructions sunk out of loop");
/// With more accesses than this in a loop, none is moved, since each is compared with all.
const MAX_ACCESSES: usize = 250;

/// The options of `licm`.
pub(crate) struct Options {
    /// Whether what might not have run is hoisted.
    speculates: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { speculates: settings.speculate }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "allowspeculation" => self.speculates = parameter.switch()?,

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

/// One loop, and what is known of it.
pub(super) struct Motion<'a> {
    options: &'a Options,
    pub(super) dominators: &'a DominatorTree,
    pub(super) loops: &'a Loops,
    pub(super) aliases: &'a Aliases,
    pub(super) id: usize,
    pub(super) preheader: Block,
    pub(super) border: Border<'a>,
    /// The instructions that touch memory, unless there are too many.
    pub(super) accesses: Option<Vec<Inst>>,
    /// The instructions that run whenever the loop is entered.
    pub(super) certain: FxHashSet<Inst>,
    /// The alias scopes that last for one round only.
    pub(super) brief_scopes: Scopes,
}

fn run(f: &mut Func, options: &Options) {
    let (dominators, loops) = super::canonical::prepare(f);
    let aliases = Aliases::default();
    for id in loops.ids() {
        let Some(preheader) = loops.preheader(f, id) else { continue };
        let accesses: Vec<Inst> = loops.insts(f, id).into_iter().filter(|&inst| f.touches_memory(inst)).collect();
        let motion = Motion {
            options,
            brief_scopes: Scopes::declared_by(f, accesses.iter().copied()),
            dominators: &dominators,
            loops: &loops,
            aliases: &aliases,
            id,
            preheader,
            border: Border::new(f, &dominators, &loops, id),
            accesses: Some(accesses).filter(|accesses| accesses.len() <= MAX_ACCESSES),
            certain: certain_instructions(f, &dominators, &loops, id),
        };
        let has_room = motion
            .border
            .exits
            .iter()
            .all(|&exit| loops.is_dedicated_exit(f, id, exit) && f.insertion_point(exit).is_some());
        // A suspension leaves the loop too, and the coroutine's frame may be gone by then.
        let suspends = || loops.insts(f, id).iter().any(|&inst| f.intrinsic(inst) == Some(Intrinsic::CoroSuspend));
        let has_room = has_room && !(f.is_marked(AttrKind::PresplitCoroutine) && suspends());
        if has_room {
            motion.sink(f);
        }
        motion.hoist(f);
        if has_room && promote::run(f, &motion) {
            motion.hoist(f);
        }
    }
}

/// The instructions that the first round cannot avoid: by leaving, by going round, or by a call that does not return.
fn certain_instructions(f: &Func, dominators: &DominatorTree, loops: &Loops, id: usize) -> FxHashSet<Inst> {
    let ways_out = loops.exit_edges(f, id).into_iter().map(|edge| edge.0).chain(loops.header_predecessors(f, id, true));
    let last = ways_out.reduce(|a, b| dominators.common_dominator(a, b).unwrap_or(a));
    let mut certain = FxHashSet::default();
    for &block in &loops.all[id].blocks {
        let is_certain = last.is_some_and(|last| dominators.dominates(block, last));
        for inst in f.insts(block) {
            certain.extend(is_certain.then_some(inst));
            if !f.always_continues(inst) {
                return certain;
            }
        }
        // An inner loop might never end. Under `mustprogress`, one that waits on something still may.
        let is_inner = loops.around(block).next() != Some(id);
        if is_inner && (!f.is_marked(AttrKind::MustProgress) || f.insts(block).any(|inst| may_wait(f, inst))) {
            break;
        }
    }
    certain
}

/// Whether an instruction may be a volatile or atomic operation, which counts as progress.
fn may_wait(f: &Func, inst: Inst) -> bool {
    match f[inst].op.access() {
        Some(access) => !access.is_plain(),
        None => f.may_write(inst) && !f.call_has(inst, AttrKind::NoSync) && f.intrinsic(inst).is_none(),
    }
}

impl Motion<'_> {
    /// What an access touches, for comparing with those of every round.
    pub(super) fn location(&self, f: &Func, inst: Inst) -> Option<Location> {
        let mut location = Location::of(f, inst)?;
        location.tags.leave(f.ctx(), &self.brief_scopes);
        Some(location)
    }

    /// The accesses that are still in the loop.
    pub(super) fn accesses(&self, f: &Func) -> Option<impl Iterator<Item = Inst>> {
        let in_loop = move |inst: &Inst| f.block_of(*inst).is_some_and(|block| self.loops.contains(self.id, block));
        Some(self.accesses.as_ref()?.iter().copied().filter(in_loop))
    }

    pub(super) fn is_invariant(&self, f: &Func, value: Value) -> bool {
        self.loops.is_invariant(f, self.id, value)
    }

    /// Whether an instruction gives the same for the same operands anywhere in the loop, and has no effect.
    fn is_stable(&self, f: &Func, inst: Inst) -> bool {
        let all = |holds: &dyn Fn(Inst) -> bool| self.accesses(f).is_some_and(|mut accesses| accesses.all(holds));
        match f[inst].op {
            Op::Load(access) if is_unordered(access) => self.location(f, inst).is_some_and(|mut location| {
                // An address that varies must be safe from the stores of every round.
                if !self.is_invariant(f, f.operand(inst, 0)) {
                    location.size = crate::analysis::alias::Size::Anywhere;
                }
                f.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
                    || all(&|other| !self.aliases.may_modify(f, other, &location))
            }),
            Op::Call(_) if !f.has_side_effects(inst) && f.is_mergeable_call(inst) => {
                !f.touches_memory(inst)
                    || (!self.brief_scopes.are_on(f, inst)
                        && all(&|other| !f.may_write(other) || self.aliases.effect_on_call(f, other, inst).is_empty()))
            }
            _ => f.is_pure(inst),
        }
    }

    /// A store that is the only access in the loop to its memory, so that doing it once is enough.
    fn is_lone_store(&self, f: &Func, inst: Inst) -> bool {
        let location =
            self.location(f, inst).filter(|_| matches!(f[inst].op, Op::Store(access) if is_unordered(access)));
        location.zip(self.accesses(f)).is_some_and(|(location, mut accesses)| {
            accesses.all(|other| other == inst || self.aliases.effect_on(f, other, &location).is_empty())
        })
    }

    /// The instructions of the loop that are not in an inner one, which has had its own turn.
    fn own_instructions(&self, f: &Func) -> Vec<Inst> {
        let own =
            self.loops.all[self.id].blocks.iter().filter(|&&block| self.loops.around(block).next() == Some(self.id));
        own.flat_map(|&block| f.insts(block)).collect()
    }

    fn hoist(&self, f: &mut Func) {
        for inst in self.own_instructions(f) {
            let certain = self.certain.contains(&inst);
            if !f.operands(inst).iter().all(|&operand| self.is_invariant(f, operand)) {
                continue;
            }
            let may_run = certain || (self.options.speculates && f.is_speculatable(inst));
            if may_run && (self.is_stable(f, inst) || (certain && self.is_lone_store(f, inst))) {
                f.body.place(inst, Position::Before(f.end(self.preheader)));
                self.brief_scopes.leave(f, inst);
                if !certain {
                    f.prepare_to_speculate(inst);
                }
                f.count(HOISTED);
            }
        }
    }

    /// Moves each instruction that only the exits use into them.
    fn sink(&self, f: &mut Func) {
        for inst in self.own_instructions(f).into_iter().rev() {
            let closes =
                |phi: Inst| f[phi].op == Op::Phi && self.is_invariant(f, phi.into()) && f.only_incoming(phi).is_some();
            if !f.is_live(inst)
                || !(f.is_dead(inst) || (!f.is_unused(inst) && f.users(inst).all(closes) && self.is_stable(f, inst)))
            {
                continue;
            }
            let operands = f.operand_list(inst);
            for phi in distinct(f.users(inst)) {
                let (copy, first) = (f.clone_inst(inst), f.insertion_point(f.parent(phi)).unwrap_or(phi));
                f.body.place(copy, Position::Before(first));
                self.brief_scopes.leave(f, copy);
                f.name_copy(copy, inst, ".le");
                f.replace(phi, copy.into());
                f.count(SUNK);
            }
            f.body.erase(inst);
            for operand in operands
                .into_iter()
                .filter(|&operand| !self.is_invariant(f, operand))
                .filter_map(Value::as_inst)
                .collect::<List<_>>()
            {
                self.border.close(f, operand);
            }
        }
    }
}
