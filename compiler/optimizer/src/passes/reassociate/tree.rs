//! Takes a tree apart, and puts leaves together as a chain in its place.

use super::{Operators, Pass, as_node, emit, is_loose, negations};
use crate::prelude::*;

/// What lies beyond so many leaves is itself a leaf.
const MAX_LEAVES: usize = 64;

pub(super) struct Tree {
    op: BinaryOp,
    /// The root first.
    nodes: List<Inst>,
    /// From the root down, with equal ones together.
    pub(super) leaves: Vec<Value>,
}

impl Tree {
    pub(super) fn take_apart(pass: &mut Pass, f: &mut Func, root: Inst, op: BinaryOp) -> Tree {
        let mut tree = Tree { op, nodes: List::new(), leaves: Vec::new() };
        let mut pending: List<Inst> = smallvec![root];
        while let Some(node) = pending.pop() {
            tree.nodes.push(node);
            for index in 0..2 {
                let mut operand = f.operand(node, index);
                let has_room = tree.nodes.len() + pending.len() < MAX_LEAVES;
                // In a product, a negation is one more factor.
                if has_room
                    && op == Operators::of(f, root).mul
                    && f.has_one_use(operand)
                    && is_loose(f, operand)
                    && negations::negated(f, operand).is_some()
                    && let Some(negation) = operand.as_inst()
                {
                    operand = pass.negation_to_product(f, negation).into();
                }
                match as_node(f, operand, op) {
                    Some(inner) if has_room => pending.push(inner),
                    _ => {
                        let twin = tree.leaves.iter().position(|&leaf| leaf == operand);
                        tree.leaves.insert(twin.unwrap_or(tree.leaves.len()), operand);
                    }
                }
            }
        }
        tree
    }

    /// The flags that hold whatever the order.
    fn lasting_flags(&self, f: &Func) -> Flags {
        let shared = self.nodes.iter().fold(Flags::all(), |shared, &node| shared & f[node].flags);
        let all = |test: &dyn Fn(Value) -> bool| self.leaves.iter().all(|&leaf| test(leaf));
        if !matches!(self.op, Add | Mul) {
            return shared;
        } else if shared.is_empty() || (self.op == Mul && !all(&|leaf| f.is_non_zero(leaf))) {
            return Flags::empty();
        }
        // A part is no further from zero than the whole, unless signs differ.
        if shared.contains(Flags::NUW) || all(&|leaf| f.is_non_negative(leaf)) { shared } else { Flags::empty() }
    }

    /// Makes the root `(... (leaves[n-2] op leaves[n-1]) ... op leaves[1]) op leaves[0]`, using the old nodes and
    /// their names as far as it can. Says whether anything changed.
    pub(super) fn rebuild(&self, pass: &mut Pass, f: &mut Func, leaves: &[Value], changes_value: bool) -> bool {
        let root = self.nodes[0];
        let (chain, changed) = self.assign_nodes(f, leaves);
        let changed = if changes_value { Some((0, chain.len() - 1)) } else { changed };
        let mut has_changed = changed.is_some();
        let flags = match changed {
            Some(_) if changes_value => f[root].flags & Flags::FAST,
            Some(_) => self.lasting_flags(f),
            None => Flags::empty(),
        };
        let mut below = leaves[leaves.len() - 1];
        for (level, &old) in chain.iter().enumerate().rev() {
            let operands = if level + 1 == chain.len() { [leaves[level], below] } else { [below, leaves[level]] };
            let is_new_value = changed.is_some_and(|(top, bottom)| (top + 1..=bottom).contains(&level));
            let node = match old {
                Some(old) if !is_new_value => old,
                // A fresh instruction, since debug records and metadata speak of the old value.
                _ => {
                    let new = emit(f, root, self.op, operands[0], operands[1]);
                    if let Some(old) = old {
                        f.body.take_name(new, old);
                        f.copy_metadata(new, old, &[MdKind::DBG]);
                    }
                    pass.derive_rank(f, new);
                    new
                }
            };
            if f.operands(node) != operands {
                f.body.set_operands(node, &operands);
                has_changed = true;
            }
            if let Some((top, bottom)) = changed.filter(|&(_, bottom)| level <= bottom) {
                if (top..=bottom).contains(&level) {
                    f.body[node].flags = flags;
                }
                if node != root {
                    f.body.place(node, Position::Before(root));
                }
            }
            below = node.into();
        }
        if changed.is_some() {
            for &node in &self.nodes[1..] {
                if f.is_unused(node) {
                    pass.erase(f, node);
                }
            }
        }
        has_changed
    }

    /// The old node for each level of the chain, and the first and last level whose operands change other than by
    /// changing places.
    fn assign_nodes(&self, f: &Func, leaves: &[Value]) -> (List<Option<Inst>>, Option<(usize, usize)>) {
        let as_inner = |value: Value| value.as_inst().filter(|inst| self.nodes.contains(inst));
        let (mut chain, mut spare, mut changed) = (List::new(), List::new(), None);
        let mut node = Some(self.nodes[0]);
        for level in 0..leaves.len() - 1 {
            chain.push(node);
            let operands = node.map(|node| (f.operand(node, 0), f.operand(node, 1)));
            let (rest, last) = match operands {
                Some((a, b)) if a == leaves[level] && b != a => (Some(b), Some(a)),
                _ => operands.unzip(),
            };
            let mut is_same = last == Some(leaves[level]);
            if !is_same {
                spare.extend(last.and_then(as_inner));
            }
            node = rest.and_then(as_inner);
            if level + 2 == leaves.len() {
                is_same &= rest == Some(leaves[level + 1]);
            } else if node.is_none() {
                (node, is_same) = (spare.pop(), false);
            }
            if !is_same {
                changed = Some((changed.map_or(level, |(top, _)| top), level));
            }
        }
        (chain, changed)
    }
}
