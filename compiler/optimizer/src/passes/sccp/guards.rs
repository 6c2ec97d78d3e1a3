//! The branches and assumptions that say more of a value at some of its uses than is true of it everywhere.

use flint_ir::Use;

use crate::prelude::*;

/// Further tests of one value are left out.
const MAX_GUARDS: usize = 16;

/// Where a guard holds.
#[derive(Clone, Copy)]
enum Scope {
    /// On this edge, and below it if it is the only way into its target.
    Edge {
        from: Block,
        to: Block,
        is_only_entry: bool,
    },
    After(Inst),
}

/// That the guarded value compares so with another.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub(super) predicate: IntPredicate,
    pub(super) other: Value,
    scope: Scope,
}

#[derive(Default)]
pub(super) struct Guards {
    by_value: FxHashMap<Value, List<Guard>>,
    is_guarded: SideTable<Inst, bool>,
    /// The values that each one bounds.
    bounded: FxHashMap<Value, List<Value>>,
    dominators: Option<Rc<DominatorTree>>,
}

impl Guards {
    pub(super) fn find(f: &Func) -> Guards {
        let (mut guards, cfg) = (Guards::default(), f.cfg());
        for &from in cfg.reverse_postorder() {
            if f.session.has_assumptions {
                for inst in f.insts(from) {
                    if let Shape::Intrinsic(Intrinsic::Assume, condition, _) = f.shape(inst) {
                        guards.add_condition(f, condition, true, Scope::After(inst));
                    }
                }
            }
            let end = f.end(from);
            let edge = |to| Scope::Edge { from, to, is_only_entry: cfg.predecessors(to).len() == 1 };
            if let Some((condition, then, otherwise)) = f.conditional_branch(from).filter(|branch| branch.1 != branch.2)
            {
                guards.add_condition(f, condition, true, edge(then));
                guards.add_condition(f, condition, false, edge(otherwise));
            } else if f[end].op == Op::Switch && f.cases(end).count() <= MAX_GUARDS {
                for (case, to) in f.cases(end).filter(|case| f.targets(end).filter(|&to| to == case.1).count() == 1) {
                    guards.add(f, f.operand(end, 0), Guard { predicate: Eq, other: case.into(), scope: edge(to) });
                }
            }
        }
        if !guards.by_value.is_empty() {
            guards.dominators = Some(f.dominators());
        }
        guards
    }

    fn add_condition(&mut self, f: &Func, condition: Value, truth: bool, scope: Scope) {
        let mut facts = List::new();
        f.unpack_condition(condition, truth, &mut facts);
        for (fact, truth) in facts {
            self.add(f, fact, Guard { predicate: Eq, other: Constant::bool(truth).into(), scope });
            if let Some((predicate, a, b)) = f.as_comparison(fact, truth).filter(|&(_, a, b)| a != b) {
                self.add(f, a, Guard { predicate, other: b, scope });
                self.add(f, b, Guard { predicate: predicate.swapped(), other: a, scope });
            }
        }
    }

    fn add(&mut self, f: &Func, value: Value, guard: Guard) {
        let is_useless = f.is_pointer(value) && !f.is_zero(guard.other);
        if value.as_const().is_some() || f.has_one_use(value) || is_useless {
            return;
        }
        if let Some(inst) = value.as_inst() {
            self.is_guarded[inst] = true;
        }
        let guards = self.by_value.entry(value).or_default();
        if guards.len() < MAX_GUARDS {
            guards.push(guard);
            if guard.other.as_const().is_none() {
                let bounded = self.bounded.entry(guard.other).or_default();
                if bounded.last() != Some(&value) {
                    bounded.push(value);
                }
            }
        }
    }

    /// Whether a value may have guards. It is quicker than asking for them.
    pub(super) fn may_cover(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => self.is_guarded[inst],
            Value::Arg(_) => !self.by_value.is_empty(),
            _ => false,
        }
    }

    /// The guards that hold at a use.
    pub(super) fn at(&self, f: &Func, used: Use) -> impl Iterator<Item = Guard> {
        let guards = self.by_value.get(&f.operand(used.user, used.index)).into_iter().flatten().copied();
        guards.filter(move |guard| {
            let block = f.use_block(used);
            let is_below = |top| self.dominators.as_ref().is_some_and(|tree| tree.dominates(top, block));
            let is_phi = f[used.user].op.is_phi();
            match guard.scope {
                Scope::Edge { from, to, is_only_entry } => {
                    (is_only_entry && is_below(to)) || (is_phi && (block, f.parent(used.user)) == (from, to))
                }
                Scope::After(assume) if is_phi || f.parent(assume) != block => is_below(f.parent(assume)),
                Scope::After(assume) => f.at(used.user).follows(assume),
            }
        })
    }

    /// The values whose guards compare them with this one.
    pub(super) fn bounded_by(&self, value: Value) -> &[Value] {
        self.bounded.get(&value).map_or(&[], |values| values)
    }
}
