//! `indvars`: simplifies what is computed from the counters of a loop, widens them, computes their final values before
//! the loop, and decides or rewrites its exit tests.

mod exit_tests;
mod exit_values;
mod exits;
mod floats;
mod twins;
mod users;
mod widen;

use std::str::FromStr;

use super::canonical;
use crate::analysis::evolution::{Evolution, Expander, Expr, Wrap};
use crate::prelude::*;

/// A loop with more phis is left alone.
const MAX_PHIS: usize = 64;

/// Which values that are used after a loop are computed without it.
#[derive(Clone, Copy, PartialEq)]
enum ExitValues {
    Never,
    /// Those that are cheap, or whose loop could then be deleted.
    Cheap,
    /// Those that no effect in the loop needs anyway.
    NoHardUse,
    Always,
}

impl FromStr for ExitValues {
    type Err = ();

    fn from_str(text: &str) -> Result<ExitValues, ()> {
        match text {
            "never" => Ok(ExitValues::Never),
            "cheap" => Ok(ExitValues::Cheap),
            "noharduse" => Ok(ExitValues::NoHardUse),
            "always" => Ok(ExitValues::Always),
            _ => Err(()),
        }
    }
}

/// The options of `indvars`.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    widens: bool,
    /// Whether an exit test becomes a comparison of a counter with its last value.
    rewrites_tests: bool,
    /// Whether the exit that a loop without effects will take is found before it.
    predicates_loops: bool,
    /// Whether the conditions above and in a loop are searched for proofs, and more than plain counters and their
    /// arithmetic is analysed. That takes most of the time.
    searches_conditions: bool,
    exit_values: ExitValues,
    /// How many instructions may be added for one value.
    budget: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            widens: true,
            rewrites_tests: true,
            predicates_loops: true,
            searches_conditions: true,
            exit_values: ExitValues::Cheap,
            budget: 4,
        }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "widen" => self.widens = parameter.switch()?,
            "lftr" => self.rewrites_tests = parameter.switch()?,
            "predicate-loops" => self.predicates_loops = parameter.switch()?,
            "conditions" => self.searches_conditions = parameter.switch()?,
            "exit-values" => self.exit_values = parameter.value()?,
            "budget" => self.budget = parameter.value()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        let (dominators, loops) = canonical::prepare(f);
        if loops.all.is_empty() {
            return;
        }
        let (order, mut has_expanded) = (loops.inside_out(&f.cfg()), false);
        let mut e = Evolution::new(f, &dominators, &loops);
        for id in order {
            if let Some(mut counters) = Counters::new(&mut e, id, *self) {
                counters.run();
                has_expanded |= counters.expander.is_used();
            }
            e.forget_all();
        }
        // An expression sees through the phis that close a loop.
        if has_expanded {
            canonical::lcssa(f);
        }
    }
}

/// Simplifies the users of the counters of a loop that has just been unrolled or peeled.
pub(super) fn simplify_users(e: &mut Evolution, id: usize) {
    if let Some(mut counters) = Counters::new(e, id, Options { widens: false, ..Options::default() }) {
        counters.simplify_and_widen();
        counters.sweep();
    }
}

/// The work on one loop.
struct Counters<'e, 'a, 'm> {
    e: &'e mut Evolution<'a, 'm>,
    options: Options,
    id: usize,
    header: Block,
    preheader: Block,
    latch: Block,
    expander: Expander,
    /// What may have lost its uses. Expressions may still mention it, so it is erased only by [`Self::sweep`].
    discarded: Vec<Value>,
}

impl<'e, 'a, 'm> Counters<'e, 'a, 'm> {
    fn new(e: &'e mut Evolution<'a, 'm>, id: usize, options: Options) -> Option<Self> {
        let (header, preheader, latch) = (e.header(id), e.loops.preheader(e.f, id)?, e.loops.latch(e.f, id)?);
        if e.f.phis(header).nth(MAX_PHIS).is_some() || e.f.insertion_point(header).is_none() {
            return None;
        }
        Some(Counters {
            e,
            options,
            id,
            header,
            preheader,
            latch,
            expander: Expander::default(),
            discarded: Vec::new(),
        })
    }

    fn run(&mut self) {
        if !self.options.searches_conditions && !self.e.f.phis(self.header).any(|phi| self.increment(phi).is_some()) {
            return;
        }
        self.replace_float_counters();
        self.simplify_and_widen();
        self.e.refuel();
        self.replace_exit_values();
        self.merge_equal_counters();
        if self.options.searches_conditions {
            self.narrow_exit_tests();
        }
        self.decide_exits();
        if self.options.predicates_loops {
            self.predicate_exits();
        }
        if self.options.rewrites_tests {
            self.rewrite_exit_tests();
        }
        self.sweep();
        if self.options.searches_conditions || self.expander.is_used() {
            self.sink_unused_invariants();
        }
        self.use_first_values();
        self.erase_dead_counters();
    }

    fn simplify_and_widen(&mut self) {
        let mut pending = self.e.f.phi_list(self.header);
        while !pending.is_empty() {
            let mut wishes = List::new();
            while let Some(phi) = pending.pop() {
                self.e.refuel();
                wishes.extend(self.simplify_users(phi).filter(|_| self.options.widens).map(|wish| (phi, wish)));
            }
            pending.extend(wishes.into_iter().rev().filter_map(|(phi, wish)| self.widen(phi, wish)));
        }
    }

    fn sweep(&mut self) {
        self.e.forget_all();
        self.expander.forget_all();
        self.e.f.erase_if_dead(self.discarded.drain(..));
    }

    fn contains(&self, inst: Inst) -> bool {
        self.e.loops.contains(self.id, self.e.f.parent(inst))
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.e.loops.is_invariant(self.e.f, self.id, value)
    }

    fn outside(&self) -> Inst {
        self.e.f.end(self.preheader)
    }

    /// Gives the uses of an instruction to a value.
    fn replace(&mut self, inst: Inst, value: Value) {
        if value != inst.into() {
            self.e.f.body.replace_all_uses(inst, value);
            self.e.forget_value(inst);
            self.discarded.push(inst.into());
        }
    }

    fn is_cheap(&self, exprs: &[Expr], place: Inst) -> bool {
        self.e.expansion_cost(exprs, self.id, place) <= self.options.budget
    }

    fn expand(&mut self, expr: Expr, place: Inst) -> Value {
        self.expander.expand(self.e, expr, place)
    }

    /// The instruction that gives a header phi its next value from the phi and from what does not change.
    fn increment(&self, phi: Inst) -> Option<Inst> {
        let f = &*self.e.f;
        let next = f.incoming_from(phi, self.latch)?.as_inst()?;
        let (Op::Binary(Add | Sub) | Op::Gep(_), &[a, b]) = (f[next].op, f.operands(next)) else { return None };
        let commutes = f[next].op == Op::Binary(Add);
        ((a == phi.into() && self.is_invariant(b)) || (commutes && b == phi.into() && self.is_invariant(a)))
            .then_some(next)
    }

    /// The flags that the recurrence of an increment has, which hold in the last round too.
    fn proven_flags(&self, next: Inst) -> Flags {
        let expr = self.e.of(next);
        let Some(affine) = self.e.affine_in(expr, self.id).filter(|_| self.e.f[next].op == Op::Binary(Add)) else {
            return Flags::empty();
        };
        // The recurrence begins after the first addition.
        let first = self.e.sub(affine.start, affine.step);
        let holds = |&signed: &bool| {
            self.e.has(expr, Wrap::of(signed))
                && (self.e.f.is_poison_fatal(next)
                    || self.e.never_wraps(Add, signed, [first, affine.step], Some(self.header)))
        };
        [false, true].into_iter().filter(holds).map(no_wrap).collect()
    }

    /// Erases the phis that only the way round the loop uses.
    fn erase_dead_counters(&mut self) {
        let f = &mut *self.e.f;
        for phi in f.phi_list(self.header) {
            let only_user = |&inst: &Inst| {
                let mut users = f.users(inst);
                users.next().filter(|&first| users.all(|other| other == first) && f.is_removable(first))
            };
            let is_idle = f.is_live(phi)
                && (f.is_unused(phi)
                    || std::iter::successors(only_user(&phi), only_user).take(8).any(|user| user == phi));
            if is_idle {
                let operands = f.operand_list(phi);
                f.discard(phi);
                f.erase_if_dead(operands);
            }
        }
    }
}
