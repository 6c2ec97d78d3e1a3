//! What `early-cse` and `gvn` share: keys for equal computations, and a table scoped by the dominator tree.

use std::hash::{Hash, Hasher};

use crate::facts::Interface;
use crate::prelude::*;

/// A computation in a form that is the same however its operands are ordered.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Expression {
    op: Op,
    ty: Type,
    operands: List<Value>,
    /// Boxed, since only a rare call has one.
    interface: Option<Box<Interface>>,
}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.op, self.ty, &self.operands[..]).hash(hasher);
    }
}

impl Expression {
    pub(super) fn of(f: &Func, inst: Inst) -> Expression {
        // The result of checked arithmetic is that of the plain operation.
        if let Op::ExtractValue(path) = f[inst].op
            && let Shape::Intrinsic(intrinsic, a, b) = f.shape(f.operand(inst, 0))
            && let Some((op, _)) = intrinsic.overflow_op().filter(|_| f.ctx().indices(path) == [0])
        {
            return Expression::new(f, Op::Binary(op), f[inst].ty, smallvec![a, b]);
        }
        let mut operands = f.operand_list(inst);
        // It names two pointers by their places in a list, which may hold one twice.
        if f.intrinsic(inst) == Some(Intrinsic::GcRelocate)
            && let Some(pointers) = f.relocated_pointers(f.ctx(), inst)
        {
            operands[2..4].copy_from_slice(&pointers);
        }
        Expression::new(f, f[inst].op, f[inst].ty, operands)
    }

    pub(super) fn new(f: &Func, mut op: Op, ty: Type, mut operands: List<Value>) -> Expression {
        let interface = op.call().map(|call| f.interface(call)).filter(|interface| !interface.is_empty()).map(Box::new);
        match (&mut op, &mut operands[..]) {
            (Op::Binary(op), [a, b]) if op.is_commutative() && *a > *b => std::mem::swap(a, b),
            (Op::ICmp(predicate), [a, b]) if *a > *b => (*predicate, *a, *b) = (predicate.swapped(), *b, *a),
            (Op::FCmp(predicate), [a, b]) if *a > *b => (*predicate, *a, *b) = (predicate.swapped(), *b, *a),
            (Op::Select, [condition, a, b]) if let Some(inverse) = f.not_of(*condition) => {
                (*condition, *a, *b) = (inverse, *b, *a)
            }
            (Op::Call(call), [callee, args @ ..]) => {
                (call.tail, call.attrs) = (None, flint_ir::AttrList::EMPTY);
                if let [a, b, ..] = args
                    && *a > *b
                    && f.module.as_intrinsic(*callee).is_some_and(is_commutative)
                {
                    std::mem::swap(a, b);
                }
            }
            _ => {}
        }
        Expression { op, ty, operands, interface }
    }
}

/// Whether the first two arguments of an intrinsic can change places.
pub(crate) fn is_commutative(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(intrinsic, I::SMax | I::SMin | I::UMax | I::UMin | I::SAddSat | I::UAddSat | I::Fma | I::FMulAdd)
        || matches!(intrinsic, I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::SMulFix | I::UMulFix)
        || intrinsic.overflow_op().is_some_and(|(op, _)| op != Sub)
}

/// A map whose entries hold in the block that made them and in those that it dominates.
/// Blocks must be visited in a preorder of the dominator tree.
pub(super) struct ScopedMap<K, V> {
    entries: FxHashMap<K, SmallVec<[(Block, V); 1]>>,
}

impl<K: Hash + std::cmp::Eq, V: Copy> ScopedMap<K, V> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        ScopedMap { entries: FxHashMap::with_capacity_and_hasher(capacity, Default::default()) }
    }

    pub(super) fn insert(&mut self, key: K, block: Block, value: V) {
        self.entries.entry(key).or_default().push((block, value));
    }

    pub(super) fn get(&mut self, key: &K, block: Block, dominators: &DominatorTree) -> Option<V> {
        let stack = self.entries.get_mut(key)?;
        // The walk never comes back under a block that it has left.
        while stack.last().is_some_and(|&(home, _)| !dominators.dominates(home, block)) {
            stack.pop();
        }
        stack.last().map(|entry| entry.1)
    }
}
