//! What follows from a condition: the outcome of other conditions, and the ranges of values along edges.

use super::range::Range;
use crate::ir::order_bits;
use crate::prelude::*;

/// How many dominators up the conditions that guard a block are looked for.
const MAX_GUARDS: usize = 24;
/// How many instructions before a query an `llvm.assume` is looked for.
const MAX_ASSUME_DISTANCE: usize = 16;

/// A comparison of two values.
pub(crate) type Comparison = (IntPredicate, Value, Value);

impl Func<'_> {
    /// What `condition` having this `truth` says of `other`.
    pub(crate) fn implied(&self, condition: Value, truth: bool, other: Value) -> Option<bool> {
        self.implied_within(condition, truth, other, 3)
    }

    /// The same for a comparison that need not be in the function.
    pub(crate) fn implied_comparison(&self, condition: Value, truth: bool, comparison: Comparison) -> Option<bool> {
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        facts.iter().find_map(|&(fact, truth)| self.decides(fact, truth, comparison))
    }

    fn implied_within(&self, condition: Value, truth: bool, other: Value, depth: u32) -> Option<bool> {
        if self.ty(condition) != self.ty(other) {
            return None;
        }
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        if let Some(&(_, truth)) = facts.iter().find(|fact| fact.0 == other) {
            return Some(truth);
        }
        let inner = |value| self.implied_within(condition, truth, value, depth.checked_sub(1)?);
        match self.shape(other) {
            Shape::ICmp(predicate, a, b) => {
                facts.iter().find_map(|&(fact, truth)| self.decides(fact, truth, (predicate, a, b)))
            }
            Shape::FCmp(predicate, a, b) => facts.iter().find_map(|&(fact, truth)| {
                let Shape::FCmp(known, x, y) = self.shape(fact) else { return None };
                let known =
                    if (x, y) == (a, b) { known } else { Some(known.swapped()).filter(|_| (y, x) == (a, b))? };
                decided_by_orders(if truth { known } else { known.inverse() } as u8, predicate as u8)
            }),
            _ if let Some(inverted) = self.not_of(other) => inner(inverted).map(|truth| !truth),
            _ => {
                let (op, a, b) = self.logical(other)?;
                let (a, b, decisive) = (inner(a), inner(b), Some(op == Or));
                if a == decisive || b == decisive { decisive } else { a.and(b) }
            }
        }
    }

    /// Lists a condition and the simpler ones whose truth follows from its own.
    pub(crate) fn unpack_condition(&self, condition: Value, truth: bool, facts: &mut List<(Value, bool)>) {
        if facts.len() >= 16 {
            return;
        }
        facts.push((condition, truth));
        if let Some(inverted) = self.not_of(condition) {
            self.unpack_condition(inverted, !truth, facts);
        } else if let Some((_, a, b)) = self.logical(condition).filter(|logical| (logical.0 == And) == truth) {
            self.unpack_condition(a, truth, facts);
            self.unpack_condition(b, truth, facts);
        }
    }

    fn as_comparison(&self, condition: Value, truth: bool) -> Option<Comparison> {
        let Shape::ICmp(predicate, a, b) = self.shape(condition) else { return None };
        Some((if truth { predicate } else { predicate.inverse() }, a, b))
    }

    /// What one comparison having this `truth` says of another.
    fn decides(&self, condition: Value, truth: bool, (predicate, a, b): Comparison) -> Option<bool> {
        let (known, x, y) = self.as_comparison(condition, truth)?;
        let (known, x, y) = if x == b || y == a { (known.swapped(), y, x) } else { (known, x, y) };
        let either_sign = known.is_equality() || predicate.is_equality() || self.has(condition, Flags::SAMESIGN);
        if (x, y) == (a, b) && (either_sign || known.is_signed() == predicate.is_signed()) {
            return decided_by_orders(order_bits(known), order_bits(predicate));
        }
        if let Some(bound) = self.int(b).and_then(|bound| Range::single(&bound)) {
            let (base, offset) = self.with_constant(a, Add).unwrap_or((a, Int::zero(self.width(a))));
            let range = self.range_if(a, (known, x, y), &|value| self.range(value));
            let range = range
                .or_else(|| Some(self.range_if(base, (known, x, y), &|value| self.range(value))?.shifted_by(&offset)));
            return range?.compare(predicate, bound);
        }
        // From x < y follow a < b for any a <= x and y <= b, and the falsehood of its opposite.
        let less = |(predicate, a, b): Comparison| {
            if order_bits(predicate) & 1 == 0 { (predicate, a, b) } else { (predicate.swapped(), b, a) }
        };
        let (known, x, y) = less((known, x, y));
        [true, false].into_iter().find(|&outcome| {
            let (wanted, a, b) = less((if outcome { predicate } else { predicate.inverse() }, a, b));
            let follows = !known.is_equality() && (wanted == known || strict(wanted) == known);
            follows && self.is_at_most(a, x, known.is_signed()) && self.is_at_most(y, b, known.is_signed())
        })
    }

    /// Whether `a <= b` shows in how they are computed.
    pub(crate) fn is_at_most(&self, a: Value, b: Value, signed: bool) -> bool {
        let grows = |step| !signed || self.is_non_negative(step);
        let larger = match self.shape(b) {
            Shape::Binary(Add, x, y) if self.has(b, no_wrap(signed)) => (x == a && grows(y)) || (y == a && grows(x)),
            Shape::Binary(Or, x, y) => (x == a && grows(y)) || (y == a && grows(x)),
            Shape::Intrinsic(Intrinsic::SMax, x, y) => signed && (x == a || y == a),
            Shape::Intrinsic(Intrinsic::UMax | Intrinsic::UAddSat, x, y) => !signed && (x == a || y == a),
            _ => false,
        };
        let smaller = match self.shape(a) {
            Shape::Binary(Sub, x, y) if self.has(a, no_wrap(signed)) => x == b && grows(y),
            Shape::Binary(LShr | UDiv | URem, x, _) | Shape::Intrinsic(Intrinsic::USubSat, x, _) => !signed && x == b,
            Shape::Binary(And, x, y) | Shape::Intrinsic(Intrinsic::UMin, x, y) => !signed && (x == b || y == b),
            Shape::Intrinsic(Intrinsic::SMin, x, y) => signed && (x == b || y == b),
            _ => false,
        };
        let offsets = || {
            let ((x, low), (y, high)) = (self.with_constant(a, Add)?, self.with_constant(b, Add)?);
            let ordered = flint_ir::eval::int_compare(if signed { Sle } else { Ule }, &low, &high);
            Some(x == y && ordered && self.has(a, no_wrap(signed)) && self.has(b, no_wrap(signed)))
        };
        a == b || larger || smaller || offsets() == Some(true)
    }

    /// The range of `value` if a comparison holds, or `None` if that says nothing of it.
    fn range_if(
        &self,
        value: Value,
        (predicate, a, b): Comparison,
        of: &dyn Fn(Value) -> Option<Range>,
    ) -> Option<Range> {
        [(predicate, a, b), (predicate.swapped(), b, a)].into_iter().find_map(|(predicate, a, b)| match a == value {
            true => Some(Range::allowed_by(predicate, of(b)?)),
            false => {
                let (_, offset) = self.with_constant(a, Add).filter(|sum| sum.0 == value)?;
                Some(Range::allowed_by(predicate, of(b)?).shifted_by(&offset.neg()))
            }
        })
    }

    /// The range of `value` if a condition has this truth, or `None` if that says nothing of it.
    pub(crate) fn range_given(
        &self,
        value: Value,
        condition: Value,
        truth: bool,
        of: &dyn Fn(Value) -> Option<Range>,
    ) -> Option<Range> {
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        let ranges = facts.into_iter().filter_map(|(fact, truth)| match fact == value {
            true => Range::single(&Int::from_bool(truth)),
            false => self.range_if(value, self.as_comparison(fact, truth)?, of),
        });
        ranges.reduce(Range::intersect)
    }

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
        let chain = std::iter::successors(self.block_of(inst), |&block| self.evident_single_predecessor(block)).take(3);
        assumed.chain(chain.filter_map(|block| self.edge_condition(self.evident_single_predecessor(block)?, block)))
    }
}

/// The outcome of a comparison that holds for the `wanted` orders, when the operands are in one of the `known`.
fn decided_by_orders(known: u8, wanted: u8) -> Option<bool> {
    (known & !wanted == 0).then_some(true).or((known & wanted == 0).then_some(false))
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
