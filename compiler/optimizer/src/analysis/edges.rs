//! What the edges of the control-flow graph say of values.

use super::range::Range;
use crate::prelude::*;

/// How many of the tests of a value before a block are looked at.
const MAX_GUARDS: usize = 24;
/// About how many values one branch is taken to test.
const MAX_SUBJECTS: usize = 16;
/// The most edges into a block whose ranges are joined.
const MAX_MERGED: usize = 4;
/// How many instructions before a query an `llvm.assume` is looked for.
const MAX_ASSUME_DISTANCE: usize = 16;

impl Func<'_> {
    /// The condition of the edge between two blocks, with its truth there.
    pub(crate) fn edge_condition(&self, from: Block, to: Block) -> Option<(Value, bool)> {
        let (condition, then, otherwise) = self.conditional_branch(from)?;
        (then != otherwise).then_some((condition, then == to))
    }

    /// What taking an edge says of the range of a value.
    pub(crate) fn range_by_edge(
        &self,
        value: Value,
        from: Block,
        to: Block,
        of: &dyn Fn(Value) -> Option<Range>,
    ) -> Option<Range> {
        let end = self.last_inst(from)?;
        if self[end].op == Op::Switch && self.operand(end, 0) == value && self.operands(end).len() <= 128 {
            let case_range = |(case, _): (Constant, Block)| Range::single(self.ctx().as_int(case)?);
            if self.operand(end, 1) != to.into() {
                return self.cases(end).filter(|case| case.1 == to).filter_map(case_range).reduce(Range::union);
            }
            let others = self.cases(end).filter(|case| case.1 != to).filter_map(case_range);
            return others.map(Range::complement).reduce(Range::intersect);
        }
        let (condition, truth) = self.edge_condition(from, to)?;
        self.range_given(value, condition, truth, of)
    }

    /// The conditions that hold at an instruction by the assumptions just before it and the branches straight above.
    pub(crate) fn nearby_conditions(&self, inst: Inst) -> impl Iterator<Item = (Value, bool)> {
        let earlier = std::iter::successors(self.previous_inst(inst), |&inst| self.previous_inst(inst));
        let distance = if self.session.has_assumptions { MAX_ASSUME_DISTANCE } else { 0 };
        let assumed = earlier.take(distance).filter_map(|earlier| match self.shape(earlier) {
            Shape::Intrinsic(Intrinsic::Assume, condition, _) => Some((condition, true)),
            _ => None,
        });
        // A block that is not laid out yet may still gain edges.
        let block = self.block_of(inst).filter(|&block| self.contains_block(block));
        let chain = std::iter::successors(block, |&block| self.evident_single_predecessor(block)).take(3);
        assumed.chain(chain.filter_map(|block| self.edge_condition(self.evident_single_predecessor(block)?, block)))
    }
}

/// Adds the values that a condition may say something of.
fn collect_subjects(f: &Func, condition: Value, subjects: &mut List<Value>) {
    if subjects.len() >= MAX_SUBJECTS || condition.as_const().is_some() || subjects.contains(&condition) {
        return;
    }
    subjects.push(condition);
    let mut add = |value: Value| {
        if value.as_const().is_none() && !subjects.contains(&value) {
            subjects.push(value);
        }
    };
    match f.shape(condition) {
        Shape::ICmp(_, a, b) | Shape::FCmp(_, a, b) => {
            for compared in [a, b] {
                add(compared);
                if let Shape::Binary(_, x, _) | Shape::Cast(_, x) | Shape::Intrinsic(_, x, _) = f.shape(compared) {
                    add(x);
                }
            }
        }
        Shape::Cast(Trunc, x) => add(x),
        Shape::Binary(And | Or | Xor, a, b) if f.width(condition) == 1 => {
            collect_subjects(f, a, subjects);
            collect_subjects(f, b, subjects);
        }
        Shape::Select(a, b, c) if f.width(condition) == 1 => {
            for part in [a, b, c] {
                collect_subjects(f, part, subjects);
            }
        }
        _ => {
            if let Some((_, _, x, _)) = f.as_checked_part(condition, 1) {
                add(x);
            }
        }
    }
}

/// The branches that test one value.
#[derive(Default)]
struct Tests {
    count: u32,
    /// Those of their targets that have no other way in, in the preorder of the dominator tree.
    entered: List<Block>,
}

/// Value ranges at the places of a function, from the edges that dominate them.
pub(crate) struct EdgeRanges<'a> {
    cfg: &'a Cfg,
    pub(crate) dominators: &'a DominatorTree,
    tests: FxHashMap<Value, Tests>,
    /// Whether there may be calls of `llvm.assume` or `llvm.experimental.guard`.
    has_assumptions: bool,
}

impl<'a> EdgeRanges<'a> {
    pub(crate) fn new(f: &Func, cfg: &'a Cfg, dominators: &'a DominatorTree) -> Self {
        let has_assumptions = f.session.has_assumptions || f.module.globals.find("llvm.experimental.guard").is_some();
        let mut tests: FxHashMap<Value, Tests> = FxHashMap::default();
        for &from in dominators.preorder() {
            let end = f.end(from);
            if !matches!(f[end].op, Op::Br | Op::Switch) || f.operands(end).len() < 3 || f.is_long(end) {
                continue;
            }
            let mut subjects = List::new();
            collect_subjects(f, f.operand(end, 0), &mut subjects);
            // Nothing else can ask about a value with one use, unless that is checked arithmetic with two results.
            let is_shared =
                |&subject: &Value| f.single_use(subject).is_none_or(|used| f[used.user].op.call().is_some());
            for subject in subjects.into_iter().filter(is_shared) {
                let tests = tests.entry(subject).or_default();
                tests.count += 1;
                tests.entered.extend(f.targets(end).filter(|&to| cfg.predecessors(to).len() == 1));
            }
        }
        for tests in tests.values_mut() {
            tests.entered.sort_by_key(|&block| dominators.position(block));
        }
        EdgeRanges { cfg, dominators, tests, has_assumptions }
    }

    pub(crate) fn is_reachable(&self, block: Block) -> bool {
        self.dominators.contains(block)
    }

    /// The edges that every path to a block takes and whose conditions speak of a value, nearest first.
    pub(crate) fn guards(&self, value: Value, block: Block) -> impl Iterator<Item = (Block, Block)> {
        let entered = self.tests.get(&value).map_or(&[][..], |tests| &tests.entered);
        let earlier = entered.partition_point(|&to| self.dominators.position(to) <= self.dominators.position(block));
        let dominating =
            entered[..earlier].iter().rev().take(MAX_GUARDS).filter(move |&&to| self.dominators.dominates(to, block));
        dominating.map(|&to| (self.cfg.predecessors(to)[0], to))
    }

    /// The truth of a condition throughout a block, if one branch above decides it.
    pub(crate) fn truth_in(&self, f: &Func, condition: Value, block: Block) -> Option<bool> {
        let mut subjects = List::new();
        collect_subjects(f, condition, &mut subjects);
        let edges = subjects.into_iter().flat_map(|subject| self.guards(subject, block));
        edges
            .filter_map(|(from, to)| f.edge_condition(from, to))
            .find_map(|(guard, truth)| f.implied(guard, truth, condition))
    }

    /// The range of a value just before an instruction.
    pub(crate) fn at(&self, f: &Func, value: Value, inst: Inst) -> Option<Range> {
        if value.as_const().is_some()
            || (f.is_opaque(value) && !self.has_assumptions && !self.tests.contains_key(&value))
        {
            return f.range(value);
        }
        let range = self.within(f, value, inst, 2)?;
        let range = self.of_difference(f, value, inst).map_or(range, |allowed| range.narrowed(allowed));
        Some(range.narrowed(f.range(value)?))
    }

    /// What a test of two values says of their difference: that it is zero, or that it is not.
    fn of_difference(&self, f: &Func, value: Value, inst: Inst) -> Option<Range> {
        let (a, b) = f.operands_of(value, Sub).filter(|(a, b)| a.as_const().is_none() && b.as_const().is_none())?;
        let address = |number| {
            f.source_of(number, PtrToInt).filter(|&pointer| {
                f.index_width(pointer) == f.width(number) && f.ctx().bits_of(f.ty(pointer)) == f.width(number).into()
            })
        };
        let (a, b) = address(a).zip(address(b)).unwrap_or((a, b));
        let mut guards = self.guards(a, f.parent(inst)).filter_map(|(from, to)| f.edge_condition(from, to));
        let is_zero = guards.find_map(|(guard, truth)| f.implied_comparison(guard, truth, (Eq, a, b)))?;
        Range::satisfying(if is_zero { Eq } else { Ne }, &Int::zero(f.width(value)))
    }

    /// The range of an operand in the runs where the instruction's result matters: not where a select passes it over,
    /// nor where it would go to a phi by an edge that is not taken.
    pub(crate) fn for_operand(&self, f: &Func, value: Value, inst: Inst) -> Option<Range> {
        let (mut range, mut current) = (self.at(f, value, inst)?, inst);
        for _ in 0..2 {
            let Some(used) = f.single_use(current).filter(|_| value.as_const().is_none()) else { break };
            let allowed = match f[used.user].op {
                Op::Select if used.index > 0 => {
                    let condition = f.operand(used.user, 0);
                    let allowed = f.range_given(value, condition, used.index == 1, &|bound| f.range(bound));
                    allowed.filter(|_| f.is_never_undef(condition))
                }
                Op::Phi => f.range_by_edge(value, f.use_block(used), f.parent(used.user), &|bound| f.range(bound)),
                _ => None,
            };
            if !f.is_speculatable(current) || f.value_has(current.into(), AttrKind::NoUndef) {
                break;
            }
            range = allowed.map_or(range, |allowed| range.narrowed(allowed));
            current = used.user;
        }
        Some(range)
    }

    /// The range of a value on an edge.
    pub(crate) fn on_edge(&self, f: &Func, value: Value, from: Block, to: Block) -> Option<Range> {
        self.on_edge_within(f, value, from, to, 1)
    }

    fn on_edge_within(&self, f: &Func, value: Value, from: Block, to: Block, depth: u32) -> Option<Range> {
        let range = self.within(f, value, f.end(from), depth)?;
        let allowed = f.range_by_edge(value, from, to, &|bound| f.range(bound));
        Some(allowed.map_or(range, |allowed| range.intersect(allowed)))
    }

    fn within(&self, f: &Func, value: Value, at: Inst, depth: u32) -> Option<Range> {
        let mut range = match f.as_phi(value) {
            _ if value.as_const().is_some() => return f.range(value),
            _ if depth == 0 => f.range(value)?,
            Some(phi) if f.operands(phi).len() <= 2 * MAX_MERGED => {
                let edges = f.incoming(phi).filter(|&(_, from)| self.is_reachable(from));
                let edges = edges.map(|(incoming, from)| self.on_edge_within(f, incoming, from, f.parent(phi), 0));
                edges.reduce(|a, b| Some(a?.union(b?)))??
            }
            _ => f.range_from_operands(value, |operand| self.within(f, operand, at, depth - 1))?,
        };
        for (from, to) in self.guards(value, f.parent(at)) {
            let allowed = f.range_by_edge(value, from, to, &|bound| f.range(bound));
            range = allowed.map_or(range, |allowed| range.intersect(allowed));
        }
        if depth == 2
            && let Some(allowed) = self.at_nearest_merge(f, value, f.parent(at))
        {
            range = range.intersect(allowed);
        }
        if self.has_assumptions {
            for (condition, truth) in f.at(at).conditions(value) {
                let allowed = f.range_given(value, condition, truth, &|bound| f.range(bound));
                range = allowed.map_or(range, |allowed| range.narrowed(allowed));
            }
        }
        Some(range)
    }

    /// What holds on all ways into the nearest block above that has several, since each may have its own test.
    fn at_nearest_merge(&self, f: &Func, value: Value, block: Block) -> Option<Range> {
        if !self.has_assumptions && self.tests.get(&value).is_none_or(|tests| tests.count < 2) {
            return None;
        }
        let above = std::iter::successors(Some(block), |&block| self.dominators.parent(block)).take(MAX_MERGED);
        let block = above
            .take_while(|&block| Some(block) != f.home(value))
            .find(|&block| self.cfg.predecessors(block).len() > 1)?;
        let predecessors = Some(self.cfg.predecessors(block)).filter(|all| all.len() <= MAX_MERGED)?;
        let mut all = Range::full(f.width(value))?.nothing();
        // A value that is older than a loop comes round it unchanged.
        for &from in
            predecessors.iter().filter(|&&from| self.is_reachable(from) && !self.dominators.dominates(block, from))
        {
            all = all.union(self.on_edge_within(f, value, from, block, 0)?);
            if all.is_full() {
                return None;
            }
        }
        Some(all)
    }

    /// Whether a pointer is not null at an instruction, by what has tested or dereferenced it.
    pub(crate) fn is_non_null(&self, f: &Func, pointer: Value, at: Inst) -> bool {
        let on_edge = |phi, (input, from): (Value, Block)| {
            let edge = f.edge_condition(from, f.parent(phi));
            edge.is_some_and(|(condition, truth)| f.anywhere().excludes_zero(input, condition, truth))
                || f.at(f.end(from)).is_non_zero(input)
        };
        match f.as_phi(pointer) {
            Some(phi) if f.operands(phi).len() <= 2 * MAX_MERGED && f.incoming(phi).all(|edge| on_edge(phi, edge)) => {
                true
            }
            _ => f.at(at).is_non_zero(pointer),
        }
    }
}
