//! A place in a function, and the branches and assumptions that say something of a value there.
//!
//! Conditions are found from the users of the value, and whether one holds at the place by a short walk back along
//! the edges. So nothing is kept, and a pass may ask while it changes the control flow.

use super::conditions::Comparison;
use crate::prelude::*;

/// How many uses are looked at to find the conditions on one value.
const MAX_USES: u32 = 12;
/// The same where there may be assumptions.
const MAX_USES_WITH_ASSUMPTIONS: u32 = 48;
/// How many uses of blocks are looked at to see that all paths to a place take an edge.
const MAX_EDGES: u32 = 10;
const MAX_EDGES_WITH_ASSUMPTIONS: u32 = 32;
/// How many instructions may lie between a place and an assumption in its block.
const MAX_DISTANCE: usize = 64;

/// Conditions, each with its truth.
pub(crate) type Conditions = List<(Value, bool)>;

/// Where a question about a value is asked. It reads as the function.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    f: &'a Func<'a>,
    /// The instruction just before which the answer holds. Without one, it holds wherever the value is used.
    inst: Option<Inst>,
    /// For how many more levels of operands conditions are looked for.
    levels: u8,
    /// For how many more levels it may be supposed that all uses of an `undef` see one value.
    steady_levels: u8,
    /// The one lane of a vector that is asked about, if not all.
    lane: Option<u32>,
}

impl<'a> std::ops::Deref for Place<'a> {
    type Target = Func<'a>;

    fn deref(&self) -> &Func<'a> {
        self.f
    }
}

impl Func<'_> {
    /// Answers questions for one instruction. They may be false elsewhere, even where its operands are computed.
    pub(crate) fn at(&self, inst: impl Into<Option<Inst>>) -> Place<'_> {
        // A block that is not laid out yet, as while inlining, may still gain edges.
        let inst = inst.into().filter(|&inst| self.block_of(inst).is_some_and(|block| self.contains_block(block)));
        Place { inst, levels: if self.session.has_assumptions { 3 } else { 1 }, ..self.anywhere() }
    }

    /// The same as [`Self::anywhere`], with the assumptions that are certain to be reached once a value is defined.
    pub(crate) fn where_defined(&self, value: Value) -> Place<'_> {
        let first = match value {
            _ if !self.session.has_assumptions => None,
            Value::Inst(inst) if self.is_live(inst) => self.next_inst(inst),
            Value::Arg(_) => self.first_inst(self.entry()),
            _ => None,
        };
        let next = |&inst: &Inst| self.next_inst(inst).filter(|_| self.always_continues(inst));
        self.at(std::iter::successors(first, next).take(MAX_DISTANCE / 4).last())
    }

    /// Answers questions for all uses of a value.
    pub(crate) fn anywhere(&self) -> Place<'_> {
        Place { f: self, inst: None, levels: 0, steady_levels: 0, lane: None }
    }

    /// The successors of `origin` through which the paths to a block last leave it, if a short walk shows that all paths
    /// come from there.
    fn exits_toward(&self, origin: Block, block: Block) -> Option<List<Block>> {
        let (mut seen, mut exits): (SmallVec<[Block; 16]>, _) = (smallvec![block], List::new());
        let (mut next, mut budget) =
            (0, if self.session.has_assumptions { MAX_EDGES_WITH_ASSUMPTIONS } else { MAX_EDGES });
        while let Some(&to) = seen.get(next) {
            next += 1;
            let mut has_predecessor = false;
            for user in self.users(to) {
                budget -= 1;
                if budget == 0 {
                    return None;
                } else if matches!(self[user].op, Op::Phi) {
                    continue;
                }
                let from = self.block_of(user)?;
                has_predecessor = true;
                if from == origin {
                    exits.push(to);
                } else if !seen.contains(&from) {
                    seen.push(from);
                }
            }
            if !has_predecessor {
                return None;
            }
        }
        Some(exits)
    }

    /// Whether `part` is among the values that a condition is computed from.
    fn feeds(&self, part: Inst, whole: Value, depth: u32) -> bool {
        let Some(inst) = whole.as_inst() else { return false };
        let operands = self.operands(inst);
        inst == part || (depth > 0 && operands.len() <= 4 && operands.iter().any(|&x| self.feeds(part, x, depth - 1)))
    }
}

impl<'a> Place<'a> {
    pub(crate) fn func(self) -> &'a Func<'a> {
        self.f
    }

    pub(crate) fn is_somewhere(self) -> bool {
        self.inst.is_some()
    }

    pub(super) fn inst(self) -> Option<Inst> {
        self.inst
    }

    /// The place at which the operands of a value are asked about.
    pub(super) fn deeper(self) -> Self {
        let inst = self.inst.filter(|_| self.levels > 0);
        Place {
            inst,
            levels: self.levels.saturating_sub(1),
            steady_levels: self.steady_levels.saturating_sub(1),
            ..self
        }
    }

    /// For a caller that will replace an instruction by a constant, and so may pick the value of an `undef`. The
    /// answers are no ground for keeping a value in another's place, nor for adding a flag.
    pub(crate) fn deciding(self) -> Self {
        Place { steady_levels: 4, ..self }
    }

    /// Whether two uses of a value may be taken to see the same.
    pub(super) fn is_steady(self, value: Value) -> bool {
        self.steady_levels > 0 || self.is_never_undef(value)
    }

    /// Whether the answers are those that hold everywhere, which the memo keeps.
    pub(super) fn is_general(self) -> bool {
        self.inst.is_none() && self.steady_levels == 0 && self.lane.is_none()
    }

    pub(super) fn lane(self) -> Option<u32> {
        self.lane
    }

    pub(super) fn in_lane(self, lane: Option<u32>) -> Self {
        Place { lane, ..self }
    }

    /// The inputs of an extraction, insertion or shuffle, each with the place at which to ask about it.
    pub(super) fn lane_inputs(self, inst: Inst) -> List<(Self, Value)> {
        let number = |index| self.int(index).and_then(|index| u32::try_from(index.to_u64()?).ok());
        match (self[inst].op, self.operands(inst), self.lane) {
            (Op::ExtractElement, &[vector, index], _) => smallvec![(self.in_lane(number(index)), vector)],
            (Op::InsertElement, &[vector, scalar, index], Some(lane)) if let Some(index) = number(index) => {
                smallvec![if index == lane { (self.in_lane(None), scalar) } else { (self, vector) }]
            }
            (Op::ShuffleVector(mask), &[a, b], Some(lane))
                if let Some((length, false)) = self.ctx().vector_shape(self.ty(a))
                    && let Some(&from) =
                        self.ctx().indices(mask).get(lane as usize).filter(|&&from| from < 2 * length) =>
            {
                smallvec![(self.in_lane(Some(from % length)), if from < length { a } else { b })]
            }
            _ => self.lane_sources(inst).into_iter().map(|source| (self.in_lane(None), source)).collect(),
        }
    }

    /// Whether any condition speaks of a value or of its nearest operands. If not, asking here gains nothing.
    pub(crate) fn has_conditions(self, value: Value) -> bool {
        if !self.is_somewhere() || value.as_const().is_some() {
            return false;
        } else if self.session.has_assumptions {
            return true;
        }
        match self.shape(value) {
            _ if !self.conditions(value).is_empty() => true,

            Shape::Binary(_, a, _) | Shape::Cast(_, a) | Shape::Intrinsic(_, a, _) => !self.conditions(a).is_empty(),
            _ => false,
        }
    }

    /// Whether an instruction has run on every path to this place.
    pub(crate) fn follows(self, other: Inst) -> bool {
        let Some(inst) = self.inst else { return false };
        let (Some(block), Some(home)) = (self.block_of(inst), self.block_of(other)) else { return false };
        if block != home {
            return home == self.entry() || self.exits_toward(home, block).is_some();
        }
        let earlier = std::iter::successors(self.previous_inst(inst), |&inst| self.previous_inst(inst));
        earlier.take(MAX_DISTANCE).any(|earlier| earlier == other)
    }

    /// Whether an `llvm.assume` is certain to run before this place, or straight after it.
    fn is_assumed(self, assume: Inst) -> bool {
        let Some(inst) = self.inst.filter(|&inst| inst != assume) else { return false };
        if self.follows(assume) {
            return true;
        }
        // An assumption must not simplify away what it is made of.
        let later = std::iter::successors(Some(inst), |&inst| self.next_inst(inst)).take(MAX_DISTANCE);
        later.take_while(|&later| self.always_continues(later)).any(|later| later == assume)
            && !self.operands(assume).iter().any(|&operand| self.feeds(inst, operand, 4))
    }

    /// The truth that the condition of a branch has here.
    fn branch_outcome(self, branch: Inst) -> Option<bool> {
        let (block, origin) = (self.block_of(self.inst?)?, self.block_of(branch)?);
        if block == origin {
            return None;
        }
        let [exit] = self.exits_toward(origin, block)?[..] else { return None };
        Some(self.operand(branch, 1) == exit.into())
    }

    /// The conditions that hold here and that a value, or something simple made of it, is part of.
    pub(crate) fn conditions(self, value: Value) -> Conditions {
        let mut found = List::new();
        if self.is_somewhere() {
            let mut budget = if self.session.has_assumptions { MAX_USES_WITH_ASSUMPTIONS } else { MAX_USES };
            self.follow_uses(value, 1 + u32::from(self.session.has_assumptions), &mut budget, &mut found);
        }
        found
    }

    /// `steps` is how many more operations may lie between the value and a comparison.
    fn follow_uses(self, value: Value, steps: u32, budget: &mut u32, found: &mut Conditions) {
        for user in self.users(value) {
            if *budget == 0 {
                return;
            }
            *budget -= 1;
            let steps = match self[user].op {
                _ if Some(user) == self.inst => continue,
                Op::Br => {
                    found.extend(self.branch_outcome(user).map(|truth| (value, truth)));
                    continue;
                }
                Op::ICmp(_) | Op::FCmp(_) => 0,
                Op::Binary(And | Or | Xor) | Op::Select | Op::Cast(Trunc) if self[user].ty == Type::I1 => 0,
                Op::Binary(Add | And | Or | Xor | Shl | LShr | AShr) | Op::FNeg | Op::Cast(PtrToInt | BitCast)
                    if steps > 0 =>
                {
                    steps - 1
                }
                Op::Call(_) => match self.intrinsic(user) {
                    Some(Intrinsic::Assume) if self.operand(user, 1) == value && self.is_assumed(user) => {
                        found.push((value, true));
                        continue;
                    }
                    Some(Intrinsic::Guard) if self.operand(user, 1) == value && self.follows(user) => {
                        found.push((value, true));
                        continue;
                    }
                    Some(Intrinsic::IsFpClass) => 0,
                    Some(Intrinsic::Ctpop | Intrinsic::Fabs) if steps > 0 => steps - 1,
                    _ => continue,
                },
                _ => continue,
            };
            self.follow_uses(user.into(), steps, budget, found);
        }
    }

    /// The same, taken apart into the simplest conditions.
    pub(crate) fn simple_conditions(self, value: Value) -> Conditions {
        let mut simple = List::new();
        for (condition, truth) in self.conditions(value) {
            self.unpack_condition(condition, truth, &mut simple);
        }
        simple
    }

    /// Whether a bundle with this tag, whose first input is the value and whose others pass `test`, is assumed here.
    pub(crate) fn assumes_bundle(self, value: Value, tag: &str, mut test: impl FnMut(&[Value]) -> bool) -> bool {
        if !self.is_somewhere() || !self.session.has_assumptions {
            return false;
        }
        for user in self.users(value).take(MAX_USES_WITH_ASSUMPTIONS as usize) {
            if self.intrinsic(user) != Some(Intrinsic::Assume) || !self.is_assumed(user) {
                continue;
            }
            for (name, inputs) in self.bundles(self.ctx(), user) {
                if name == tag.as_bytes() && inputs.first() == Some(&value) && test(&inputs[1..]) {
                    return true;
                }
            }
        }
        false
    }

    /// The truth of a condition here, by the branches and assumptions on it and on what it compares.
    pub(crate) fn truth_of(self, condition: Value) -> Option<bool> {
        let mut subjects: List<Value> = smallvec![condition];
        match self.shape(condition) {
            _ if !self.is_somewhere() => return None,
            Shape::ICmp(_, a, b) | Shape::FCmp(_, a, b) => subjects.extend(self.subjects(a, b)),
            Shape::Cast(Trunc, source) => subjects.push(source),
            _ => {}
        }
        let skipped = usize::from(self.inst.map(Value::from) == Some(condition));
        let mut facts = subjects.into_iter().skip(skipped).flat_map(|subject| self.conditions(subject));
        facts.find_map(|(fact, truth)| self.implied(fact, truth, condition))
    }

    /// The same for a comparison that need not be in the function.
    pub(crate) fn outcome_of(self, comparison: Comparison) -> Option<bool> {
        if !self.is_somewhere() {
            return None;
        }
        let mut facts =
            self.subjects(comparison.1, comparison.2).into_iter().flat_map(|subject| self.conditions(subject));
        facts.find_map(|(fact, truth)| self.implied_comparison(fact, truth, comparison))
    }

    /// The values whose conditions may decide a comparison of these two.
    fn subjects(self, a: Value, b: Value) -> List<Value> {
        let mut subjects: List<Value> = smallvec![a, b];
        if let Shape::Binary(_, x, _) | Shape::Cast(_, x) = self.shape(a) {
            subjects.push(x);
        }

        subjects.retain(|subject| {
            subject.as_const().is_none() && self.uses(*subject).any(|used| Some(used.user) != self.inst)
        });
        subjects
    }
}
