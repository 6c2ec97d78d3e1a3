//! Combines first the two leaves that most trees have, so that they compute it alike and it can be shared.

use super::{Pass, as_node, is_loose, only_user};
use crate::prelude::*;

/// Larger trees take no part, since they have too many pairs.
const MAX_LEAVES: usize = 10;

/// How many trees of an operator have each pair of leaves, in either order.
pub(super) struct Pairs(FxHashMap<(BinaryOp, Value, Value), u32>);

impl Pairs {
    fn count(f: &Func) -> Pairs {
        let mut counts = FxHashMap::default();
        for root in f.all_insts() {
            let Op::Binary(op) = f[root].op else { continue };
            let is_inner = || only_user(f, root).is_some_and(|user| f[user].op == f[root].op);
            if !op.is_commutative() || !is_loose(f, root.into()) || is_inner() {
                continue;
            }
            let (mut pending, mut leaves, mut size) = (f.operand_list(root), List::new(), 2);
            while let Some(value) = pending.pop().filter(|_| size <= MAX_LEAVES) {
                if let Some(node) = as_node(f, value, op) {
                    pending.extend_from_slice(f.operands(node));
                    size += 1;
                } else if !leaves.contains(&value) {
                    leaves.push(value);
                }
            }
            for (position, &a) in leaves.iter().enumerate().filter(|_| size <= MAX_LEAVES) {
                for &b in &leaves[..position] {
                    *counts.entry((op, a, b)).or_default() += 1;
                }
            }
        }
        Pairs(counts)
    }

    fn score(&self, op: BinaryOp, a: Value, b: Value) -> u32 {
        [(op, a, b), (op, b, a)].iter().filter_map(|key| self.0.get(key)).sum()
    }
}

impl Pass {
    pub(super) fn put_common_pair_last(&mut self, f: &Func, op: BinaryOp, leaves: &mut Vec<Value>) {
        if !(3..=MAX_LEAVES).contains(&leaves.len()) {
            return;
        }
        // A leaf of a later block would hold the whole chain back there.
        let home = |leaf| f.home(leaf).unwrap_or(f.entry());
        let earliest = home(leaves[leaves.len() - 2]);
        let first = leaves[..leaves.len() - 1].iter().rposition(|&leaf| home(leaf) != earliest).map_or(0, |at| at + 1);
        if first + 2 >= leaves.len() {
            return;
        }
        let pairs = self.pairs.take().unwrap_or_else(|| Pairs::count(f));
        let (mut best, mut best_rank, mut found) = (1, 0, None);
        for late in (first + 1..leaves.len()).rev() {
            for early in (first..late).rev() {
                let (score, rank) = (pairs.score(op, leaves[early], leaves[late]), self.rank(leaves[early]));
                if score > best || (score == best && rank < best_rank) {
                    (best, best_rank, found) = (score, rank, Some((early, late)));
                }
            }
        }
        if let Some((early, late)) = found {
            let pair = [leaves.remove(late), leaves.remove(early)];
            leaves.extend(pair.into_iter().rev());
        }
        self.pairs = Some(pairs);
    }
}
