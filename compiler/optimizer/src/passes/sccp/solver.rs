//! Runs a function on facts in place of values, along only the edges that those facts allow.

use flint_ir::Use;

use super::channels::{Cause, Channel, Channels, Part, parts_of, type_of_part};
use super::guards::Guards;
use super::lattice::Fact;
use super::{Options, operations};
use crate::analysis::range::Range;
use crate::ir::worklist::Worklist;
use crate::prelude::*;

/// How many times the range of an instruction other than a phi may grow. Only phis and channels close cycles.
const PATIENCE: u8 = 64;
/// A phi with more operands, two for each edge, can be anything.
const MAX_PHI_OPERANDS: usize = 256;

/// The state of one function.
#[derive(Default)]
pub(super) struct Solver {
    facts: SideTable<Inst, Fact>,
    fields: FxHashMap<(Inst, u32), Fact>,
    pub(super) guards: Guards,
    pub(super) reached: SideTable<Block, bool>,
    pub(super) edges: FxHashSet<(Block, Block)>,
    pending: Worklist,
    /// Instructions that were reached, and had nothing but `undef` to compute with.
    waiting: Vec<Inst>,
    options: Options,
}

impl Solver {
    pub(super) fn new(options: Options) -> Solver {
        Solver { options, ..Solver::default() }
    }

    /// Goes on until nothing more changes.
    pub(super) fn solve(&mut self, f: &mut Func, channels: &mut Channels, causes: impl Iterator<Item = Cause>) {
        for cause in causes {
            match cause {
                Cause::Called => self.reach(f, f.entry()),
                Cause::Parameter(index) => self.revisit_users(f, Value::Arg(index)),
                Cause::Reader(inst) => self.pending.extend(f, [inst]),
            }
        }
        while let Some(inst) = self.pending.pop() {
            let has_effects = f[inst].op.is_terminator() || f[inst].op.call().is_some();
            if self.reached[f.parent(inst)] && (has_effects || self.facts[inst] != Fact::Anything) {
                self.visit(f, channels, inst);
            }
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Gives up on the instructions that still wait for a value. `solve` then draws the consequences.
    pub(super) fn stop_waiting(&mut self, f: &Func) {
        for inst in std::mem::take(&mut self.waiting) {
            if self.facts[inst] == Fact::Unreached {
                self.facts[inst] = Fact::Anything;
                self.revisit_users(f, inst.into());
            }
        }
    }

    fn reach(&mut self, f: &Func, block: Block) {
        if !std::mem::replace(&mut self.reached[block], true) {
            self.pending.extend(f, f.insts_reversed(block));
        }
    }

    fn revisit_users(&mut self, f: &Func, value: Value) {
        let reached = &self.reached;
        let users = |value| f.users(value).filter(|&user| f.block_of(user).is_some_and(|block| reached[block]));
        self.pending.extend(f, users(value));
        for &bounded in self.guards.bounded_by(value) {
            self.pending.extend(f, users(bounded));
        }
    }

    /// What is known of a value, or of a field of it, wherever it is used.
    pub(super) fn fact(&self, f: &Func, channels: &Channels, value: Value, part: Part) -> Fact {
        match (value, part) {
            (Value::Inst(inst), None) => self.facts[inst].as_used(),
            (Value::Inst(inst), Some(index)) => self.fields.get(&(inst, index)).copied().unwrap_or_default().as_used(),
            (Value::Const(constant), None) => Fact::Constant(constant),
            (Value::Arg(index), _) if let Some(fact) = channels.facts.get(&Channel::Parameter(f.id, index, part)) => {
                fact.as_used()
            }
            (Value::Arg(_), None) => operations::declared(f, value),
            _ => Fact::Anything,
        }
    }

    /// What is known of an operand, with the guards that hold where it is used.
    pub(super) fn fact_at(&self, f: &Func, channels: &Channels, used: Use) -> Fact {
        let value = f.operand(used.user, used.index);
        let mut fact = self.fact(f, channels, value, None);
        if !self.guards.may_cover(value) || !matches!(fact, Fact::Range { .. } | Fact::Anything) {
            return fact;
        }
        for guard in self.guards.at(f, used) {
            fact = operations::guarded(f, value, fact, guard.predicate, self.fact(f, channels, guard.other, None));
        }
        fact
    }

    /// The range that an operand is in, for all its uses by the instruction at once.
    pub(super) fn range_at(&self, f: &Func, channels: &Channels, user: Inst, value: Value) -> Option<Range> {
        let index = f.operands(user).iter().position(|&operand| operand == value)?;
        operations::range_of(f, value, self.fact_at(f, channels, Use { user, index }))
    }

    /// The same as `fact_at` for any part, with a range of one number made a constant.
    pub(super) fn operand(&self, f: &mut Func, channels: &Channels, user: Inst, index: usize, part: Part) -> Fact {
        let value = f.operand(user, index);
        match (value, part) {
            (Value::Const(whole), Some(field)) => {
                f.module.ctx.element(whole, field.into()).map_or(Fact::Anything, Fact::Constant)
            }
            (_, Some(_)) => self.fact(f, channels, value, part),
            _ => match self.fact_at(f, channels, Use { user, index }) {
                Fact::Range { range, .. } if range.is_single() => Fact::from_range(f, f.ty(value), Some(range)),
                fact => fact,
            },
        }
    }

    fn visit(&mut self, f: &mut Func, channels: &mut Channels, inst: Inst) {
        self.send(f, channels, inst);
        if f[inst].op.is_terminator() {
            self.follow_edges(f, channels, inst);
        }
        if f[inst].ty == Type::VOID {
            return;
        }
        let mut has_changed = false;
        for part in parts_of(f.ctx(), f[inst].ty) {
            let fact = self.evaluate(f, channels, inst, part);
            let patience =
                if f[inst].op.is_phi() { (f.operands(inst).len() / 2).min(PATIENCE.into()) as u8 } else { PATIENCE };
            has_changed |= match part {
                Some(index) => self.fields.entry((inst, index)).or_default().absorb(fact, patience, f),
                None => self.facts[inst].absorb(fact, patience, f),
            };
        }
        if has_changed {
            self.revisit_users(f, inst.into());
        }
    }

    /// The tracked variable that a load or store may be of.
    fn variable(&self, f: &Func, channels: &Channels, inst: Inst) -> Option<Channel> {
        let address = self.fact(f, channels, f.accessed(inst)?.0, None).constant()?;
        Some(Channel::Variable(f.ctx().as_global(address)?))
    }

    /// Passes what an instruction returns, stores or calls with to other functions.
    fn send(&self, f: &mut Func, channels: &mut Channels, inst: Inst) {
        match f[inst].op {
            _ if channels.facts.is_empty() && channels.private.is_empty() => {}
            Op::Ret if !f.operands(inst).is_empty() => {
                for part in parts_of(f.ctx(), f.ty(f.operand(inst, 0))) {
                    let fact = self.operand(f, channels, inst, 0, part);
                    channels.write(Channel::Result(f.id, part), fact, f);
                }
            }
            Op::Store(_) if let Some(channel) = self.variable(f, channels, inst) => {
                let fact = self.operand(f, channels, inst, 0, None);
                channels.write(channel, fact, f);
            }
            _ if let Some(callee) = f.direct_callee(inst)
                && channels.call(callee) =>
            {
                for index in 0..f.call_args(inst).len() {
                    for part in parts_of(f.ctx(), f.ty(f.operand(inst, index + 1))) {
                        let fact = self.operand(f, channels, inst, index + 1, part);
                        let declared = crate::ir::calls::attributes_of(f.module, callee).param(index);
                        let fact = operations::within_attributes(f, fact, declared);
                        channels.write(Channel::Parameter(callee, index as u32, part), fact, f);
                    }
                }
            }
            _ => {}
        }
    }

    fn evaluate(&mut self, f: &mut Func, channels: &mut Channels, inst: Inst, part: Part) -> Fact {
        let (op, block) = (f[inst].op, f.parent(inst));
        let received = match op {
            Op::Load(_) => self.variable(f, channels, inst),
            _ => f.direct_callee(inst).map(|callee| Channel::Result(callee, part)),
        };
        if let Some(fact) = received.and_then(|channel| channels.read(channel, (f.id, inst))) {
            return fact;
        }
        let fact = match (op, part) {
            (Op::Phi, _) if f.operands(inst).len() > MAX_PHI_OPERANDS => Fact::Anything,
            (Op::Phi, _) => {
                let mut all = Fact::Unreached;
                for index in (0..f.operands(inst).len()).step_by(2) {
                    let from = f.operand(inst, index + 1).as_block().expect("a phi names a block for each value");
                    if all != Fact::Anything && self.edges.contains(&(from, block)) {
                        all = all.join(self.operand(f, channels, inst, index, part), f);
                    }
                }
                all
            }
            (Op::Select, _) => match self.operand(f, channels, inst, 0, None) {
                condition if condition.is_pending(f.ctx()) && part.is_none() => Fact::Unreached,
                Fact::Constant(condition) if let Some(truth) = f.int(condition.into()) => {
                    self.operand(f, channels, inst, if truth.is_one() { 1 } else { 2 }, part)
                }
                _ => self.operand(f, channels, inst, 1, part).join(self.operand(f, channels, inst, 2, part), f),
            },
            (Op::InsertValue(path), Some(field)) => match *f.ctx().indices(path) {
                [first, ..] if first != field => self.operand(f, channels, inst, 0, part),
                [_] if !f.ctx().is_struct(f.ty(f.operand(inst, 1))) => self.operand(f, channels, inst, 1, None),
                _ => Fact::Anything,
            },
            (Op::ExtractValue(path), None) if parts_of(f.ctx(), f.ty(f.operand(inst, 0))).next() != Some(None) => {
                match *f.ctx().indices(path) {
                    [field] => self.operand(f, channels, inst, 0, Some(field)),
                    _ => Fact::Anything,
                }
            }
            // Most loads are of an address of which nothing is known, and need no more thought.
            (Op::Load(_), None)
                if f.attachment(inst, MdKind::RANGE).is_none()
                    && !self.guards.may_cover(f.operand(inst, 0))
                    && matches!(self.fact(f, channels, f.operand(inst, 0), None), Fact::Anything | Fact::NonNull) =>
            {
                operations::declared(f, inst.into())
            }
            _ if operations::is_computed(f, inst) => {
                let facts: List<Fact> =
                    (0..f.operands(inst).len()).map(|index| self.whole_operand(f, channels, inst, index)).collect();
                match part {
                    Some(field) => operations::field(f, inst, &facts, field),
                    None if self.options.eager_undef
                        && let Some(fact) = operations::with_undef(f, inst, &facts) =>
                    {
                        fact
                    }
                    None => operations::evaluate(f, inst, &facts),
                }
            }
            (_, Some(_)) => Fact::Anything,
            (_, None) => operations::declared(f, inst.into()),
        };
        if fact == Fact::Unreached && part.is_none() {
            self.waiting.push(inst);
        }
        fact
    }

    /// What is known of an operand as one value, of which the facts of a struct's fields say nothing.
    fn whole_operand(&self, f: &mut Func, channels: &Channels, user: Inst, index: usize) -> Fact {
        let value = f.operand(user, index);
        if f.ctx().is_struct(f.ty(value)) { Fact::of(value) } else { self.operand(f, channels, user, index, None) }
    }

    /// The constant that a value is wherever it is used. What is never computed is `undef`.
    pub(super) fn constant(&self, f: &mut Func, channels: &Channels, value: Value) -> Option<Constant> {
        let (ty, mut constants) = (f.ty(value), List::new());
        for part in parts_of(f.ctx(), ty) {
            let constant = match self.fact(f, channels, value, part) {
                Fact::Unreached if ty != Type::VOID && ty != Type::TOKEN => {
                    f.undef(type_of_part(f.ctx(), ty, part)).as_const()?
                }
                fact => fact.constant()?,
            };
            if part.is_none() {
                return Some(constant);
            }
            constants.push(constant);
        }
        Some(f.module.ctx.aggregate(ty, &constants))
    }

    fn follow_edges(&mut self, f: &mut Func, channels: &Channels, end: Inst) {
        let block = f.parent(end);
        let decides = matches!(f[end].op, Op::Br | Op::Switch | Op::IndirectBr)
            && f.operands(end).len() > if f[end].op == Op::IndirectBr { 0 } else { 2 };
        let condition = if decides { self.operand(f, channels, end, 0, None) } else { Fact::Anything };
        let targets: List<Block> = match condition {
            // A branch on `undef` is undefined behaviour.
            _ if condition.is_pending(f.ctx()) => return,
            Fact::Constant(constant) if let Some(target) = f.taken_target(end, constant.into()) => smallvec![target],
            Fact::Range { range, or_undef: false, .. } if f[end].op == Op::Switch => {
                let cases = f.cases(end).filter(|case| f.is_int(case.0.into(), |int| range.contains(int)));
                let cases: List<Block> = cases.map(|case| case.1).collect();
                let default = f.operand(end, 1).as_block().filter(|_| (cases.len() as u128) < range.size());
                cases.into_iter().chain(default).collect()
            }
            _ => f.targets(end).collect(),
        };
        for target in targets {
            if self.edges.insert((block, target)) {
                self.pending.extend(f, f.phis(target));
                self.reach(f, target);
            }
        }
    }
}
