//! What the edges of the control-flow graph say of values.

use super::range::Range;
use crate::prelude::*;

/// How many dominators up the conditions that guard a block are looked for.
const MAX_GUARDS: usize = 24;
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

/// Whether a branch could say anything of a value, as far as a glance at its users tells.
fn may_be_tested(f: &Func, value: Value) -> bool {
    let tests = |user: Inst| matches!(f[user].op, Op::ICmp(_) | Op::Switch | Op::Binary(Add));
    f.width(value) == 1 || f.users(value).enumerate().any(|(index, user)| index == 8 || tests(user))
}

/// Value ranges at the places of a function, from the edges that dominate them.
pub(crate) struct EdgeRanges<'a> {
    pub(crate) cfg: &'a Cfg,
    pub(crate) dominators: &'a DominatorTree,
}

impl EdgeRanges<'_> {
    /// The nearest edges that every path to a block takes.
    pub(crate) fn guards(&self, block: Block) -> impl Iterator<Item = (Block, Block)> {
        let chain = std::iter::successors(Some(block), |&block| self.dominators.parent(block)).take(MAX_GUARDS);
        chain.filter_map(|block| if let &[only] = self.cfg.predecessors(block) { Some((only, block)) } else { None })
    }

    /// The range of a value throughout a block.
    pub(crate) fn in_block(&self, f: &Func, value: Value, block: Block) -> Option<Range> {
        Some(self.within(f, value, block, 2)?.intersect(f.range(value)?))
    }

    /// The range of a value on an edge.
    pub(crate) fn on_edge(&self, f: &Func, value: Value, from: Block, to: Block) -> Option<Range> {
        self.on_edge_within(f, value, from, to, 1)
    }

    fn on_edge_within(&self, f: &Func, value: Value, from: Block, to: Block, depth: u32) -> Option<Range> {
        let range = self.within(f, value, from, depth)?;
        Some(
            f.range_by_edge(value, from, to, &|bound| f.range(bound))
                .map_or(range, |narrower| range.intersect(narrower)),
        )
    }

    fn within(&self, f: &Func, value: Value, block: Block, depth: u32) -> Option<Range> {
        let mut range = match f.as_phi(value) {
            _ if depth == 0 || value.as_const().is_some() => f.range(value)?,
            Some(phi) if f.operands(phi).len() <= 8 => {
                let edges =
                    f.incoming(phi).map(|(incoming, from)| self.on_edge_within(f, incoming, from, f.parent(phi), 0));
                edges.reduce(|a, b| Some(a?.union(b?)))??
            }
            _ => f.range_from_operands(value, |operand| self.within(f, operand, block, depth - 1))?,
        };
        if value.as_const().is_none() && may_be_tested(f, value) {
            for (from, to) in self.guards(block).take_while(|&(_, to)| Some(to) != f.home(value)) {
                range = f
                    .range_by_edge(value, from, to, &|bound| f.range(bound))
                    .map_or(range, |narrower| range.intersect(narrower));
            }
        }
        Some(range)
    }
}
