//! Scalar evolution: what integers and pointers are, as formulas of the rounds of the loops around them.
//!
//! A value is an [`Expr`]. Expressions are kept in a normal form and interned, so two that are equal are nearly always
//! the same handle. The one that matters most is the recurrence `{a,+,b}`, which is `a` in the first round of its loop
//! and grows by `b` in each. `b` may be a recurrence too.
//!
//! A [`Wrap`] flag belongs to the expression and not to an instruction, so it must hold wherever the operands are
//! defined. Flags are only ever added, as queries prove them. So an answer may depend on what was asked before, though
//! it is always true.
//!
//! Nothing is computed until it is asked for. While an [`Evolution`] has answers, its function may gain instructions
//! but must lose none, and must keep its loops: [`Evolution::forget_all`] ends that.

mod availability;
mod casts;
mod counts;
mod differences;
mod exits;
mod expand;
mod expr;
mod extremes;
mod guards;
mod implications;
mod interval;
mod order;
mod phis;
mod poison;
mod products;
mod proofs;
mod ranges;
mod recurrences;
pub(crate) mod report;
mod scopes;
mod simulate;
mod sums;
mod values;

use std::cell::{Cell, OnceCell, RefCell};

use exits::Limit;
pub(crate) use expand::Expander;
pub(crate) use expr::{Expr, Extreme, Kind, Wrap};
pub(crate) use interval::Interval;
pub(crate) use proofs::Claim;
pub(crate) use recurrences::Affine;

use super::loops::Loops;
use crate::prelude::*;

/// How many conditions may be examined between two calls of [`Evolution::refuel`].
const FUEL: u32 = 4000;
/// How deep queries may nest, of all kinds together. It bounds the stack.
const MAX_NESTING: u32 = 96;

/// How hard the analysis tries.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// How many rounds of a loop are run to find its count.
    pub(crate) simulated_rounds: u32,
    /// How deep sums and products are rearranged.
    pub(crate) arithmetic_depth: u32,
    /// How deep a cast is pushed into its operand.
    pub(crate) cast_depth: u32,
    /// The most operands of a sum that is spliced into another.
    pub(crate) spliced_terms: usize,
    /// The same for a product.
    pub(crate) spliced_factors: usize,
    /// Whether to draw the conclusions that LLVM's report shows, but that a transformation cannot rely on: the flags of
    /// an increment or of `abs` hold of its expression even if nothing would notice its poison, flags survive the writing-in of
    /// guards, and a choice between pointers is their minimum or maximum.
    pub(crate) is_lenient: bool,
}

impl Default for Effort {
    fn default() -> Effort {
        Effort {
            simulated_rounds: 100,
            arithmetic_depth: 32,
            cast_depth: 8,
            spliced_terms: 500,
            spliced_factors: 32,
            is_lenient: false,
        }
    }
}

/// The analysis of one function, which is reached through it meanwhile.
pub(crate) struct Evolution<'a, 'm> {
    pub(crate) f: &'a mut Func<'m>,
    pub(crate) loops: Rc<Loops>,
    pub(crate) dominators: Rc<DominatorTree>,
    effort: Effort,
    tables: RefCell<Tables>,
    /// The calls of `llvm.assume` and of guards.
    assumptions: OnceCell<Vec<Inst>>,
    fuel: Cell<u32>,
    nesting: Cell<u32>,
    /// The proofs that are under way, which must not be started again.
    attempts: RefCell<Vec<Attempt>>,
}

#[derive(Default)]
struct Tables {
    nodes: Vec<Rc<expr::Node>>,
    interned: FxHashMap<expr::Key, Expr>,
    values: FxHashMap<Value, Expr>,
    /// The recurrences of each loop.
    recurrences: FxHashMap<usize, Vec<Expr>>,
    counts: FxHashMap<usize, Rc<exits::Counts>>,
    guards: FxHashMap<usize, Rc<guards::Guards>>,
    /// Whether each loop is left only by its edges, and whether it has no effects.
    manners: FxHashMap<usize, (bool, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Attempt {
    Condition(Value),
    PhiRange(Inst),
    PhiProof(Inst),
    Splitting,
    BackEdge,
}

impl<'a, 'm> Evolution<'a, 'm> {
    pub(crate) fn new(f: &'a mut Func<'m>, dominators: &Rc<DominatorTree>, loops: &Rc<Loops>) -> Self {
        Evolution {
            f,
            loops: Rc::clone(loops),
            dominators: Rc::clone(dominators),
            effort: Effort::default(),
            tables: RefCell::default(),
            assumptions: OnceCell::new(),
            fuel: Cell::new(FUEL),
            nesting: Cell::new(0),
            attempts: RefCell::default(),
        }
    }

    /// Drops every expression and answer.
    pub(crate) fn forget_all(&mut self) {
        *self.tables.get_mut() = Tables::default();
        self.refuel();
    }

    /// Drops what is known of one value, which is about to change.
    pub(crate) fn forget_value(&self, value: impl Into<Value>) {
        let (value, tables) = (value.into(), &mut *self.tables.borrow_mut());
        if let Some(expr) = tables.values.remove(&value) {
            tables.nodes[expr.index()].values.borrow_mut().retain(|other| *other != value);
        }
    }

    pub(crate) fn refuel(&self) {
        self.fuel.set(FUEL);
    }

    fn spend_fuel(&self) -> bool {
        self.fuel.set(self.fuel.get().saturating_sub(1));
        self.fuel.get() > 0
    }

    /// Runs a query, unless too many are under way.
    fn nested<T>(&self, query: impl FnOnce() -> T) -> Option<T> {
        if self.nesting.get() >= MAX_NESTING {
            return None;
        }
        self.nesting.set(self.nesting.get() + 1);
        let answer = query();
        self.nesting.set(self.nesting.get() - 1);
        Some(answer)
    }

    /// Runs a query, unless it is a part of itself.
    fn attempt<T>(&self, attempt: Attempt, query: impl FnOnce() -> T) -> Option<T> {
        if self.attempts.borrow().contains(&attempt) {
            return None;
        }
        self.attempts.borrow_mut().push(attempt);
        let answer = self.nested(query);
        self.attempts.borrow_mut().pop();
        answer
    }

    pub(crate) fn header(&self, id: usize) -> Block {
        self.loops.all[id].header
    }

    /// Whether a block is on every path to another, which it is not.
    fn is_above(&self, upper: Block, lower: Block) -> bool {
        upper != lower && self.dominators.dominates(upper, lower)
    }

    /// Whether an expression is the same in all rounds of a loop.
    pub(crate) fn is_invariant(&self, expr: Expr, id: usize) -> bool {
        !self.any_part(expr, &|part| match self.kind(part) {
            Kind::Unknown(value) => !self.loops.is_invariant(self.f, id, value),
            Kind::Recurrence(own) => self.dominators.dominates(self.header(id), self.header(own)),
            _ => false,
        })
    }

    /// Whether all that changes in an expression, from round to round, is recurrences of this loop.
    pub(crate) fn is_computable(&self, expr: Expr, id: usize) -> bool {
        if self.is_invariant(expr, id) {
            return false;
        }
        match self.kind(expr) {
            Kind::Recurrence(own) => own == id,
            Kind::Unknown(_) => false,
            _ => self.operands(expr).iter().all(|&part| self.is_invariant(part, id) || self.is_computable(part, id)),
        }
    }

    /// Whether an expression has a value when a block begins.
    pub(crate) fn is_defined_before(&self, expr: Expr, block: Block) -> bool {
        !self.any_part(expr, &|part| match self.kind(part) {
            Kind::Unknown(value) => self.f.home(value).is_some_and(|home| !self.is_above(home, block)),
            Kind::Recurrence(own) => !self.dominators.dominates(self.header(own), block),
            _ => false,
        })
    }

    /// Whether an expression is invariant in a loop, and known before it.
    pub(crate) fn is_known_on_entry(&self, expr: Expr, id: usize) -> bool {
        self.is_invariant(expr, id) && self.is_defined_before(expr, self.header(id))
    }
}
