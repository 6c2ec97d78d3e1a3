//! Finds a rule's pattern at an instruction, trying each order of operands that commute.

use super::term::{Class, Head, Operation, Predicate, Rule, SLOTS, Term, inverse, swapped};
use crate::prelude::*;

/// What the names of a rule stand for.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub(super) rule: &'static Rule,
    slots: [Option<Value>; SLOTS],
    /// The comparison that a letter such as `P` stands for.
    pub(super) comparison: Option<Op>,
    /// The flags that some matched instruction could have and does not.
    pub(super) missing: Flags,
    /// The last call that matched.
    pub(super) call: Option<Inst>,
    /// The first select that matched.
    pub(super) select: Option<Inst>,
    /// The number of the first instruction that the result is made of.
    pub(super) first_new: usize,
}

/// A list of terms, each with the value that it has yet to match.
#[derive(Clone, Copy)]
struct Goal<'a> {
    term: &'static Term,
    value: Value,
    /// The value is the condition of a select whose choices were exchanged.
    is_negated: bool,
    rest: Option<&'a Goal<'a>>,
}

impl Match {
    /// The first way in which the pattern fits and the condition holds.
    pub(super) fn find(f: &Func, root: Inst, rule: &'static Rule) -> Option<Match> {
        if !may_fit(f, rule.pattern(), root.into(), false) {
            return None;
        }
        let mut start = Match {
            rule,
            slots: [None; SLOTS],
            comparison: None,
            missing: Flags::empty(),
            call: None,
            select: None,
            first_new: f.inst_count(),
        };
        start.slots[0] = Some(root.into());
        start.solve(f, Some(&Goal { term: rule.pattern(), value: root.into(), is_negated: false, rest: None }))
    }

    pub(super) fn value(&self, slot: u8) -> Value {
        self.slots[usize::from(slot)].expect("the pattern binds every name")
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Value> {
        self.slots.into_iter().flatten()
    }

    fn bind(&mut self, slot: u8, value: Value) -> bool {
        *self.slots[usize::from(slot)].get_or_insert(value) == value
    }

    fn solve(mut self, f: &Func, mut goals: Option<&Goal>) -> Option<Match> {
        while let Some(goal) = goals {
            if let Head::Operation(operation) = &goal.term.head {
                return self.solve_operation(f, operation, goal);
            } else if !self.fits_leaf(f, goal.term, goal.value) {
                return None;
            }
            goals = goal.rest;
        }
        self.is_allowed(f).then_some(self)
    }

    fn fits_leaf(&mut self, f: &Func, term: &Term, value: Value) -> bool {
        // A lane of poison may be taken for the number that suits, unless what uses it lives on in the result.
        let is_usable = !f.is_poison(value)
            && (!self.rule.reuses_operation || value.as_const().is_none() || !has_poison_lane(f, value));
        match term.head {
            Head::Value(slot) => self.bind(slot, value),
            Head::Constant(slot) => is_usable && f.is_int(value, |_| true) && self.bind(slot, value),
            Head::FloatConstant(slot) => f.float(value).is_some() && self.bind(slot, value),
            Head::Truth(truth) => is_usable && f.width(value) == 1 && f.is_int(value, |int| int.is_one() == truth),
            Head::EitherZero => is_usable && f.is_float(value, Float::is_zero),
            Head::Real(real) => {
                is_usable && f.is_float(value, |float| *float == Float::from_f64(float.kind(), real.into()))
            }
            _ => is_usable && f.is_int(value, |int| self.number(f, term, int.width(), None).as_ref() == Some(int)),
        }
    }

    fn solve_operation(mut self, f: &Func, operation: &Operation, goal: &Goal) -> Option<Match> {
        let (class, inst) = (operation.class, goal.value.as_inst()?);
        if Class::of(f, goal.value) != Some(class)
            || !f.has(inst, operation.flags)
            || (operation.has_one_use && !f.has_one_use(inst))
            || operation.name.is_some_and(|slot| !self.bind(slot, goal.value))
        {
            return None;
        }
        let values = if matches!(class, Class::Intrinsic(_)) { f.call_args(inst) } else { f.operands(inst) };
        let (ty, source) = (f[inst].ty, f.ty(values[0]));
        let changes_lanes = class == Class::Cast(BitCast) && f.ctx().vector_shape(ty) != f.ctx().vector_shape(source);
        if changes_lanes || !has_usual_arithmetic(f, ty) || !has_usual_arithmetic(f, source) {
            return None;
        }
        if matches!(class, Class::Intrinsic(_)) {
            // A range that a select guarded may not hold where the call is used without it.
            let is_exposed = operation.name.is_some() && !self.rule.spreads_poison;
            let own = f.call_attributes(inst).next().map(|data| data.ret);
            if is_exposed && own.is_some_and(|own| f.ctx().has_attr(own, AttrKind::Range)) {
                return None;
            }
            self.call = Some(inst);
        } else if class == Class::Select {
            self.select.get_or_insert(inst);
        }
        self.missing |= class.allowed_flags(f.ctx().takes_fast_math(ty)) - f[inst].flags;
        let op = if goal.is_negated { inverse(f[inst].op) } else { f[inst].op };
        let terms = goal.term.operands();
        assert_eq!(terms.len(), values.len(), "the operands of an operation in {}", self.rule.name());
        let attempt = |op: Op, order: [usize; 3], negates_first: bool| {
            let mut found = self;
            if matches!(class, Class::ICmp | Class::FCmp) && !found.fits_predicate(operation, op) {
                return None;
            }
            let values: List<Value> = order[..terms.len()].iter().map(|&index| values[index]).collect();
            found.solve_operands(f, terms, &values, negates_first, goal.rest)
        };
        if let Some(found) = attempt(op, [0, 1, 2], false) {
            return Some(found);
        }
        match terms[0].head {
            _ if class.commutes() => attempt(swapped(op), [1, 0, 2], false),
            // A comparison without a name is not used again, so it can be read as its opposite.
            Head::Operation(Operation { class: Class::ICmp | Class::FCmp, name: None, .. })
                if class == Class::Select =>
            {
                attempt(op, [0, 2, 1], true)
            }
            _ => None,
        }
    }

    fn solve_operands(
        self,
        f: &Func,
        terms: &'static [Term],
        values: &[Value],
        negates_first: bool,
        rest: Option<&Goal>,
    ) -> Option<Match> {
        let Some((term, earlier)) = terms.split_last() else { return self.solve(f, rest) };
        let goal = Goal { term, value: values[earlier.len()], is_negated: negates_first && earlier.is_empty(), rest };
        self.solve_operands(f, earlier, values, negates_first, Some(&goal))
    }

    fn fits_predicate(&mut self, operation: &Operation, actual: Op) -> bool {
        let (is_named, named) = (matches!(operation.predicate, Predicate::Bound(_)), operation.transform(actual));
        operation.may_compare_by(actual) && (!is_named || *self.comparison.get_or_insert(named) == named)
    }
}

/// Whether a value has the form of a term, whatever the names stand for. This is much quicker than a match.
fn may_fit(f: &Func, term: &Term, value: Value, may_be_negated: bool) -> bool {
    let operation = match &term.head {
        Head::Operation(operation) => operation,
        Head::Value(_) => return true,
        &Head::Number(number) if let Some(int) = value.as_const().and_then(|constant| f.ctx().as_int(constant)) => {
            return int.width() > 64 || *int == Int::from_i64(int.width(), number.into());
        }
        _ => return value.as_const().is_some(),
    };
    let Some(inst) = value.as_inst().filter(|_| Class::of(f, value) == Some(operation.class)) else { return false };
    if !f.has(inst, operation.flags) || (operation.has_one_use && !f.has_one_use(inst)) {
        return false;
    }
    let values = if matches!(operation.class, Class::Intrinsic(_)) { f.call_args(inst) } else { f.operands(inst) };
    let takes = |op: Op| may_be_negated || !matches!(op, Op::ICmp(_) | Op::FCmp(_)) || operation.may_compare_by(op);
    let fits = |term, value| may_fit(f, term, value, false);
    match (term.operands(), values) {
        ([condition, first, second], &[chooser, a, b]) if operation.class == Class::Select => {
            ((fits(first, a) && fits(second, b)) || (fits(first, b) && fits(second, a)))
                && may_fit(f, condition, chooser, true)
        }
        ([first, second, ..], &[a, b, ..]) => {
            (takes(f[inst].op) && fits(second, b) && fits(first, a))
                || (operation.class.commutes() && takes(swapped(f[inst].op)) && fits(first, b) && fits(second, a))
        }
        ([only], &[a]) => fits(only, a),
        _ => true,
    }
}

fn has_poison_lane(f: &Func, value: Value) -> bool {
    value
        .as_const()
        .is_some_and(|constant| f.ctx().constant(constant).operands().iter().any(|&lane| f.ctx().is_poison(lane)))
}

/// The rules are checked for IEEE arithmetic, which a pair of doubles is not, nor a mode that flushes denormals.
fn has_usual_arithmetic(f: &Func, ty: Type) -> bool {
    let kind = f.ctx().float_kind(f.ctx().scalar_type(ty));
    kind.is_none_or(|kind| kind != flint_ir::FloatKind::PpcFp128 && !f.may_flush_denormals())
}
