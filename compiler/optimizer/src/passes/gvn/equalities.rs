//! Uses what a branch, a switch or an assumption says of values, wherever that holds.

use super::{Expression, Gvn};
use crate::prelude::*;

const PROPAGATED: Stat = Stat("gvn", "Number of equalities propagated");
/// How many uses of a value are looked at for one equality.
const MAX_USES: usize = 256;

/// How many of the blocks behind an edge that is never taken are looked at.
const MAX_DEAD_BLOCKS: usize = 32;

/// Where a fact holds.
#[derive(Clone, Copy)]
enum Scope {
    /// On an edge, and in all that its target dominates if that has no other way in.
    Edge(Block, Block),
    After(Inst),
}

impl Gvn {
    pub(super) fn learn_from_edges(&mut self, f: &mut Func, block: Block) {
        let end = f.end(block);
        if let Some(taken) = f.operands(end).first().and_then(|&condition| f.taken_target(end, condition)) {
            for target in distinct(f.targets(end).filter(|&target| target != taken)) {
                self.learn_from_dead_edge(f, block, target);
            }
        } else if let Some((condition, then, otherwise)) =
            f.conditional_branch(block).filter(|branch| branch.1 != branch.2)
        {
            for (target, truth) in [(then, true), (otherwise, false)] {
                self.learn_condition(f, Scope::Edge(block, target), condition, truth);
            }
        } else if f[end].op == Op::Switch {
            let mut edges = FxHashMap::<Block, u32>::default();
            f.targets(end).for_each(|target| *edges.entry(target).or_default() += 1);
            for (case, target) in f.cases(end).filter(|case| edges[&case.1] == 1).collect::<Vec<_>>() {
                self.substitute(f, Scope::Edge(block, target), f.operand(end, 0), case.into());
            }
        }
    }

    /// No phi takes a value from a block that is reached only through an edge which is never taken.
    fn learn_from_dead_edge(&mut self, f: &mut Func, from: Block, to: Block) {
        let mut edges = vec![(from, to)];
        if f.single_predecessor(to).is_some() {
            let below = &self.dominators.preorder()[self.dominators.position(to).expect("it is reachable")..];
            let dead = below.iter().take(MAX_DEAD_BLOCKS).take_while(|&&block| self.dominators.dominates(to, block));
            edges = dead.flat_map(|&block| f.successors(block).map(move |next| (block, next))).collect();
            edges.retain(|&(_, next)| !self.dominators.dominates(to, next));
        }
        for (from, to) in edges {
            // Each of a switch's edges to one block must bring the same value.
            if f.successors(from).filter(|&next| next == to).nth(1).is_some() {
                continue;
            }
            for phi in f.phi_list(to) {
                let poison = f.poison(f[phi].ty);
                if let Some(index) = f.incoming_index(phi, from).filter(|&index| f.operand(phi, index) != poison) {
                    f.body.set_operand(phi, index, poison);
                    self.changed = true;
                }
            }
        }
    }

    pub(super) fn learn_from_assumption(&mut self, f: &mut Func, assume: Inst, condition: Value) {
        if f.is_dead(assume) {
            return f.body.erase(assume);
        }
        self.learn_condition(f, Scope::After(assume), condition, true);
    }

    fn learn_condition(&mut self, f: &mut Func, scope: Scope, condition: Value, truth: bool) {
        let mut facts = List::new();
        f.unpack_condition(condition, truth, &mut facts);
        for (fact, truth) in facts {
            self.substitute(f, scope, fact, Constant::bool(truth).into());
            let (op, inverse, a, b, equal) = match f.shape(fact) {
                Shape::ICmp(predicate, a, b) => {
                    (Op::ICmp(predicate), Op::ICmp(predicate.inverse()), a, b, predicate == if truth { Eq } else { Ne })
                }
                Shape::FCmp(predicate, a, b) => {
                    let pins = f.equals_only_itself(a) || f.equals_only_itself(b);
                    let equal = predicate == if truth { FloatPredicate::Oeq } else { FloatPredicate::Une };
                    (Op::FCmp(predicate), Op::FCmp(predicate.inverse()), a, b, equal && pins)
                }
                _ => continue,
            };
            if let Scope::Edge(_, target) = scope
                && f.single_predecessor(target).is_some()
            {
                for (op, outcome) in [(op, truth), (inverse, !truth)] {
                    self.add_leader(
                        Expression::new(f, op, Type::I1, smallvec![a, b]),
                        target,
                        Constant::bool(outcome).into(),
                    );
                }
            }
            // The value that is known sooner stands for both.
            let age = |value: Value| {
                (value.as_const().is_none(), f.home(value).map(|home| self.dominators.depth(home)), value)
            };
            let (old, new) = if age(a) > age(b) { (a, b) } else { (b, a) };
            // Equal pointers may differ in what they are allowed to reach.
            let same_object = !f.is_pointer(old)
                || (f.is_zero(new) && !f.null_is_valid(new))
                || f.underlying_object(old) == f.underlying_object(new);
            if equal && same_object && !f.is_undef(new) {
                self.substitute(f, scope, old, new);
            }
        }
    }

    fn substitute(&mut self, f: &mut Func, scope: Scope, old: Value, new: Value) {
        // Its one use is the test that says this of it.
        if f.uses(old).nth(1).is_none() {
            return;
        }
        let (root, later) = match scope {
            Scope::Edge(_, target) => (f.single_predecessor(target).map(|_| target), List::new()),
            Scope::After(inst) => {
                let later = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst)).take(MAX_USES);
                (f.block_of(inst), later.collect())
            }
        };
        let holds = |used: &flint_ir::Use| {
            let (block, is_phi) = (f.use_block(*used), f[used.user].op.is_phi());
            match scope {
                // This is there to keep the value itself in sight of a debugger.
                _ if f.intrinsic(used.user) == Some(Intrinsic::FakeUse) => false,
                Scope::Edge(from, to) if is_phi && (block, f.parent(used.user)) == (from, to) => true,
                Scope::After(_) if Some(block) == root && !is_phi => later.contains(&used.user),
                _ => root.is_some_and(|root| self.dominators.contains(block) && self.dominators.dominates(root, block)),
            }
        };
        for used in f.uses(old).take(MAX_USES).filter(holds).collect::<List<_>>() {
            f.body.set_operand(used.user, used.index, new);
            f.count(PROPAGATED);
            self.changed = true;
        }
    }
}
