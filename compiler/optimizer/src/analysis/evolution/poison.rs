//! When the flags of an instruction hold of its expression: where poison would have undefined behaviour.

use super::{Evolution, Expr, Kind};
use crate::prelude::*;

/// How many instructions are followed in a straight line.
const MAX_SCAN: usize = 32;
/// How many users of a value are followed.
const MAX_USERS: usize = 64;

impl Func<'_> {
    /// Whether an instruction has undefined behaviour if the values that pass a test are poison.
    pub(crate) fn faults_on_poison(&self, inst: Inst, is_poison: &dyn Fn(Value) -> bool) -> bool {
        match (self[inst].op, self.operands(inst)) {
            (Op::Binary(op), &[_, divisor]) => op.is_division() && is_poison(divisor),
            (Op::Ret, &[result]) => {
                let attrs = crate::ir::calls::attributes_of(self.module, self.id).ret;
                is_poison(result) && self.ctx().has_attr(attrs, AttrKind::NoUndef)
            }
            (Op::Br | Op::Switch, &[condition, _, ..]) => is_poison(condition),
            (Op::Call(_) | Op::Invoke(_), &[callee, ..]) => {
                let mut args = self.call_args(inst).iter().enumerate();
                is_poison(callee)
                    || args.any(|(at, &arg)| is_poison(arg) && self.param_has(inst, at, AttrKind::NoUndef))
            }
            _ => self.accessed(inst).is_some_and(|(pointer, _)| is_poison(pointer)),
        }
    }

    /// Whether an instruction gives poison if those values are.
    pub(crate) fn passes_on_poison(&self, inst: Inst, is_poison: &dyn Fn(Value) -> bool) -> bool {
        use Intrinsic as I;
        match self[inst].op {
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Gep(_) | Op::ExtractValue(_) => {
                self.operands(inst).iter().any(|&operand| is_poison(operand))
            }
            Op::Select => is_poison(self.operand(inst, 0)),
            Op::Call(_)
                if let Some(I::SMin | I::SMax | I::UMin | I::UMax | I::Abs | I::Ctpop) = self.intrinsic(inst) =>
            {
                self.call_args(inst).iter().any(|&arg| is_poison(arg))
            }
            _ => false,
        }
    }

    /// The instructions that are certain to run from this one on, as far as a straight line goes.
    fn straight_line(&self, first: Inst) -> impl Iterator<Item = Inst> {
        let next = |&inst: &Inst| match self.next_inst(inst) {
            _ if !self.always_continues(inst) => None,
            None => self.first_non_phi(self.jump_target(self.parent(inst))?),
            next => next,
        };
        std::iter::successors(Some(first), next).take(MAX_SCAN + 1)
    }

    /// Whether undefined behaviour is certain to follow if an instruction gives poison.
    pub(crate) fn is_poison_fatal(&self, inst: Inst) -> bool {
        let mut poisoned: List<Value> = smallvec![inst.into()];
        for later in self.straight_line(inst).skip(1).take_while(|&later| later != inst) {
            if self.faults_on_poison(later, &|value| poisoned.contains(&value)) {
                return true;
            } else if self.passes_on_poison(later, &|value| poisoned.contains(&value)) {
                poisoned.push(later.into());
            }
        }
        false
    }

    /// Whether poison from an instruction reaches one that faults on it and passes a test, through those that are `near`.
    pub(crate) fn poison_reaches(
        &self,
        inst: Inst,
        is_near: &dyn Fn(Inst) -> bool,
        counts: &dyn Fn(Inst) -> bool,
    ) -> bool {
        let (mut poisoned, mut next): (List<Value>, usize) = (smallvec![inst.into()], 0);
        while let Some(&value) = poisoned.get(next).filter(|_| next < MAX_SCAN) {
            next += 1;
            for user in self.users(value).take(MAX_USERS).filter(|&user| is_near(user)) {
                if self.faults_on_poison(user, &|operand| operand == value) && counts(user) {
                    return true;
                } else if !poisoned.contains(&user.into()) && self.passes_on_poison(user, &|operand| operand == value) {
                    poisoned.push(user.into());
                }
            }
        }
        false
    }
}

impl Evolution<'_, '_> {
    pub(super) fn first_of(&self, block: Block) -> Inst {
        self.f.first_non_phi(block).expect("a block has a terminator")
    }

    /// Whether an instruction is certain to run whenever all of some expressions have been defined.
    pub(super) fn scope_leads_to(&self, operands: &[Expr], target: Inst) -> bool {
        let f = &*self.f;
        let latest = std::cell::Cell::new(f.entry());
        let definitions = std::cell::RefCell::new(List::<Inst>::new());
        for &operand in operands {
            self.any_part(operand, &|part| {
                let definition = match self.kind(part) {
                    Kind::Recurrence(id) => self.first_of(self.header(id)),
                    Kind::Unknown(Value::Inst(inst)) if f[inst].op.is_phi() => self.first_of(f.parent(inst)),
                    Kind::Unknown(Value::Inst(inst)) => inst,
                    _ => return false,
                };
                if self.dominators.dominates(latest.get(), f.parent(definition)) {
                    latest.set(f.parent(definition));
                }
                definitions.borrow_mut().push(definition);
                false
            });
        }
        // They lie on one path of dominators, and it is enough that any in the last block leads there.
        let mut starts = definitions.into_inner();
        starts.retain(|start| f.parent(*start) == latest.get());
        if starts.is_empty() {
            starts.push(self.first_of(f.entry()));
        }
        let home = f.parent(target);
        let is_next = f.jump_target(latest.get()) == Some(home) && self.loops.is_header(home);
        (latest.get() == home || is_next)
            && starts.iter().any(|&start| f.straight_line(start).any(|inst| inst == target))
    }

    /// Whether the flags of an instruction hold wherever its operands are defined.
    pub(super) fn has_firm_flags(&self, inst: Inst) -> bool {
        if !self.f.is_poison_fatal(inst) {
            return false;
        }
        let operands = self.f.operands(inst).iter().filter(|&&operand| self.is_analysable(operand));
        self.scope_leads_to(&operands.map(|&operand| self.of(operand)).collect::<List<_>>(), inst)
    }

    /// Whether the flags of the increment of a counter hold in every round, the last included.
    pub(super) fn is_firm_increment(&self, inst: Inst, id: usize) -> bool {
        if self.has_firm_flags(inst) {
            return true;
        }
        let [exiting] = self.loops.exiting_blocks(self.f, id)[..] else { return false };
        self.has_only_plain_exits(id) && self.faults_before(inst, id, exiting)
    }

    /// Whether poison from an instruction has undefined behaviour in any round that gets to the end of a block.
    pub(crate) fn faults_before(&self, inst: Inst, id: usize, block: Block) -> bool {
        let is_inside = |user| self.loops.contains(id, self.f.parent(user));
        self.f.poison_reaches(inst, &is_inside, &|user| self.dominators.dominates(self.f.parent(user), block))
    }

    fn manners(&self, id: usize) -> (bool, bool) {
        if let Some(&known) = self.tables.borrow().manners.get(&id) {
            return known;
        }
        let f = &*self.f;
        let insts = || self.loops.all[id].blocks.iter().flat_map(|&block| f.insts(block));
        // A plain store is no progress.
        let is_quiet = |inst: Inst| match f[inst].op {
            Op::Store(access) => access.is_plain(),
            _ => !f.may_throw(inst) && !f.may_write(inst),
        };
        let manners = (insts().all(|inst| f.always_continues(inst)), insts().all(is_quiet));
        self.tables.borrow_mut().manners.insert(id, manners);
        manners
    }

    /// Whether a loop is left only by its edges, and not by a call that throws or does not return.
    pub(crate) fn has_only_plain_exits(&self, id: usize) -> bool {
        self.manners(id).0
    }

    /// Whether it would be undefined for a loop to go on for ever.
    pub(crate) fn must_end(&self, id: usize) -> bool {
        self.f.is_marked(AttrKind::WillReturn) || (self.loops.must_progress(self.f, id) && self.manners(id).1)
    }

    /// The values whose poison may make an expression poison, or those whose poison must.
    pub(super) fn poison_sources(&self, expr: Expr, only_certain: bool, sources: &mut List<Value>) {
        match self.kind(expr) {
            Kind::Unknown(value) if !self.f.is_well_defined(value) => sources.push(value),
            Kind::LazyMin if only_certain => self.poison_sources(self.operand(expr, 0), true, sources),
            _ => {
                for operand in self.operands(expr) {
                    self.poison_sources(operand, only_certain, sources);
                }
            }
        }
    }

    /// Whether `other` is poison whenever `expr` is.
    pub(super) fn implies_poison(&self, expr: Expr, other: Expr) -> bool {
        let (mut possible, mut certain) = (List::new(), List::new());
        self.poison_sources(expr, false, &mut possible);
        self.poison_sources(other, true, &mut certain);
        possible.iter().all(|source| certain.contains(source))
    }
}
