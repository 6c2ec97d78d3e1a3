//! Runs a function on facts in place of values, along only the edges that those facts allow.

use super::lattice::Fact;
use crate::analysis::range::Range;
use crate::ir::worklist::Worklist;
use crate::prelude::*;

/// Something through which facts pass from one function to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    Parameter(GlobalId, u32),
    Result(GlobalId),
    Variable(GlobalId),
}

/// The facts of the channels that are tracked. All others can hold anything.
#[derive(Default)]
pub(super) struct Channels {
    pub(super) facts: FxHashMap<Channel, Fact>,
    readers: FxHashMap<Channel, FxHashSet<(GlobalId, Inst)>>,
    /// Functions to go on with, each with an instruction to look at again, or else its entry.
    pub(super) awakened: Vec<(GlobalId, Option<Inst>)>,
}

impl Channels {
    fn read(&mut self, channel: Channel, reader: (GlobalId, Inst)) -> Option<Fact> {
        let fact = *self.facts.get(&channel)?;
        self.readers.entry(channel).or_default().insert(reader);
        Some(fact.as_used())
    }

    fn write(&mut self, channel: Channel, fact: Fact, ctx: &Context) {
        if self.facts.get_mut(&channel).is_some_and(|known| known.absorb(fact, ctx)) {
            self.awakened.extend(
                self.readers.get(&channel).into_iter().flatten().map(|&(function, inst)| (function, Some(inst))),
            );
        }
    }
}

/// The state of one function.
#[derive(Default)]
pub(super) struct Solver {
    facts: SideTable<Inst, Fact>,
    pub(super) reached: SideTable<Block, bool>,
    pub(super) edges: FxHashSet<(Block, Block)>,
    pending: Worklist,
}

impl Solver {
    /// Goes on from an instruction, or from the entry, until nothing more changes.
    pub(super) fn solve(&mut self, f: &mut Func, channels: &mut Channels, from: impl Iterator<Item = Option<Inst>>) {
        for start in from {
            match start {
                Some(inst) => self.pending.extend(f, [inst]),
                None => self.reach(f, f.entry()),
            }
        }
        while let Some(inst) = self.pending.pop() {
            let has_effects = f[inst].op.is_terminator() || f[inst].op.call().is_some();
            if !self.reached[f.parent(inst)] || (self.facts[inst] == Fact::Anything && !has_effects) {
                continue;
            }
            let fact = self.visit(f, channels, inst);
            if self.facts[inst].absorb(fact, f.ctx()) {
                self.pending.extend(f, f.users(inst));
            }
        }
    }

    fn reach(&mut self, f: &Func, block: Block) {
        if !std::mem::replace(&mut self.reached[block], true) {
            self.pending.extend(f, f.insts_reversed(block));
        }
    }

    /// What is known of a value.
    pub(super) fn fact(&self, f: &Func, channels: &Channels, value: Value) -> Fact {
        match value {
            Value::Inst(inst) => self.facts[inst].as_used(),
            Value::Const(constant) => Fact::Constant(constant),
            Value::Arg(index) if let Some(&fact) = channels.facts.get(&Channel::Parameter(f.id, index)) => {
                fact.as_used()
            }
            _ => f.declared_range(value).filter(|_| !f.is_vector(value)).map_or(Fact::Anything, Fact::within),
        }
    }

    /// The range that a value is in, for all its uses at once.
    pub(super) fn range(&self, f: &Func, channels: &Channels, value: Value) -> Option<Range> {
        let fact = self.fact(f, channels, value);
        fact.range(f.ctx()).filter(|_| !fact.may_be_undef()).or(Range::full(f.width(value)))
    }

    fn visit(&mut self, f: &mut Func, channels: &mut Channels, inst: Inst) -> Fact {
        for &operand in f.operands(inst) {
            if let Value::Arg(index) = operand {
                channels.read(Channel::Parameter(f.id, index), (f.id, inst));
            }
        }
        let (op, block) = (f[inst].op, f.parent(inst));
        if op.is_terminator() {
            self.follow_edges(f, channels, inst);
        }
        let fact = |value| self.fact(f, channels, value);
        let variable = f
            .accessed(inst)
            .and_then(|(pointer, _)| fact(pointer).constant())
            .and_then(|constant| f.ctx().as_global(constant))
            .map(Channel::Variable);
        match (op, f.operands(inst)) {
            (Op::Phi, operands) if operands.len() > 256 => return Fact::Anything,
            (Op::Phi, _) => {
                let live = f.incoming(inst).filter(|&(_, from)| self.edges.contains(&(from, block)));
                return live.fold(Fact::Unreached, |all, (value, _)| all.join(fact(value), f.ctx()));
            }
            (Op::Select, &[condition, a, b]) if !f.is_vector(condition) => {
                return match fact(condition) {
                    Fact::Unreached => Fact::Unreached,
                    Fact::Constant(Constant::TRUE) => fact(a),
                    Fact::Constant(Constant::FALSE) => fact(b),
                    _ => fact(a).join(fact(b), f.ctx()),
                };
            }
            (Op::Ret, &[value]) => channels.write(Channel::Result(f.id), self.fact(f, channels, value), f.ctx()),
            (Op::Store(_), &[value, _]) => {
                if let Some(channel) = variable {
                    channels.write(channel, self.fact(f, channels, value), f.ctx());
                }
            }
            (Op::Load(_), _) => {
                if let Some(fact) = variable.and_then(|channel| channels.read(channel, (f.id, inst))) {
                    return fact;
                }
            }
            _ if let Some(callee) = f.direct_callee(inst) => {
                for (index, &arg) in (0..).zip(f.call_args(inst)) {
                    channels.write(Channel::Parameter(callee, index), self.fact(f, channels, arg), f.ctx());
                }
                if let Some(fact) = channels.read(Channel::Result(callee), (f.id, inst)) {
                    return fact;
                }
            }
            _ => {}
        }
        if f[inst].ty == Type::VOID { Fact::Unreached } else { self.evaluate(f, channels, inst) }
    }

    fn evaluate(&self, f: &mut Func, channels: &Channels, inst: Inst) -> Fact {
        let (op, facts) =
            (f[inst].op, f.operands(inst).iter().map(|&operand| self.fact(f, channels, operand)).collect::<List<_>>());
        let is_computed = f.is_pure(inst) || matches!(op, Op::Load(_)) || f.library(inst).is_some();
        if is_computed && facts.contains(&Fact::Unreached) {
            return Fact::Unreached;
        }
        let known =
            f.operands(inst).iter().zip(&facts).map(|(&operand, fact)| fact.constant().map_or(operand, Value::from));
        let operands: List<Value> = known.collect();
        let folded = match op {
            _ if !is_computed || op.is_terminator() => None,
            Op::Binary(And | Or | Mul) | Op::ExtractValue(_) => {
                crate::simplify::simplify_operation(f, op, f[inst].flags, f[inst].ty, &operands)
            }
            _ => crate::simplify::fold_constants(f, op, f[inst].flags, f[inst].ty, &operands),
        };
        folded.and_then(Value::as_const).map_or_else(|| self.by_ranges(f, channels, inst), Fact::Constant)
    }

    fn by_ranges(&self, f: &mut Func, channels: &Channels, inst: Inst) -> Fact {
        let of = |value| self.range(f, channels, value);
        let range = match f.shape(inst) {
            _ if f.is_vector(inst) => None,
            Shape::ICmp(predicate, a, b) => {
                // The comparison goes if it is decided, so it is free to choose a value for `undef`.
                let of = |value| self.fact(f, channels, value).range(f.ctx()).or_else(|| of(value));
                of(a).zip(of(b)).and_then(|(a, b)| Range::single(&Int::from_bool(a.compare(predicate, b)?)))
            }
            _ => f.range_from_operands(inst.into(), of),
        };
        Fact::from_range(&mut f.module.ctx, range)
    }

    fn follow_edges(&mut self, f: &Func, channels: &Channels, end: Inst) {
        let block = f.parent(end);
        let decides = matches!(f[end].op, Op::Br | Op::Switch | Op::IndirectBr) && f.jump_target(block).is_none();
        let targets: List<Block> =
            match if decides { self.fact(f, channels, f.operand(end, 0)) } else { Fact::Anything } {
                Fact::Unreached => return,
                // A branch on `undef` is undefined behaviour.
                Fact::Constant(constant) if f.is_undef(constant.into()) => return,
                Fact::Constant(constant) if let Some(target) = f.taken_target(end, constant.into()) => {
                    smallvec![target]
                }
                Fact::Range { range, .. } if f[end].op == Op::Switch => {
                    let cases: List<Block> = f
                        .cases(end)
                        .filter(|case| f.is_int(case.0.into(), |int| range.contains(int)))
                        .map(|case| case.1)
                        .collect();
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
