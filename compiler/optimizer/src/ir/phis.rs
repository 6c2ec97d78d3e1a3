//! Queries and edits of phis, in time that depends neither on how long a phi is nor on how many a block has.

use crate::prelude::*;

/// Up to this many phis are stepped over without a record of where they end.
const FEW_PHIS: usize = 16;

impl Func<'_> {
    /// The first instruction of a block that is no phi.
    pub(crate) fn first_non_phi(&self, block: Block) -> Option<Inst> {
        let is_phi = |inst: &Inst| self[*inst].op.is_phi();
        let early = self.insts(block).take(FEW_PHIS).find(|inst| !is_phi(inst));
        if early.is_some() {
            return early;
        }
        let mut borders = self.phi_borders.borrow_mut();
        let mut known = borders.get(&block).into_iter().flatten().copied();
        let near = known.find(|&inst| self.block_of(inst) == Some(block)).or(self.first_inst(block));
        let phi = std::iter::successors(near, |&inst| self.previous_inst(inst)).find(is_phi);
        let first = std::iter::successors(phi, |&inst| self.next_inst(inst)).find(|inst| !is_phi(inst))?;
        borders.insert(block, [self.previous_inst(first)?, first]);
        Some(first)
    }

    /// The position among a phi's operands of a value that comes from `from`.
    pub(crate) fn incoming_index(&self, phi: Inst, from: Block) -> Option<usize> {
        let mut operands = self.operands(phi).iter().enumerate().skip(1).step_by(2).rev();
        if !self.is_long(phi) {
            return operands.find(|(_, operand)| **operand == from.into()).map(|(index, _)| index - 1);
        }
        // Both lists have the answer, and one of them is nearly always short.
        operands.zip(self.uses(from)).find_map(|((index, &operand), used)| {
            (operand == from.into()).then_some(index).or((used.user == phi).then_some(used.index)).map(|at| at - 1)
        })
    }

    /// The value that a phi takes from a block.
    pub(crate) fn incoming_from(&self, phi: Inst, from: Block) -> Option<Value> {
        self.incoming_index(phi, from).map(|index| self.operand(phi, index))
    }

    /// Removes one edge from a phi, and returns its value. A short phi keeps its order, as in LLVM.
    pub(super) fn remove_incoming(&mut self, phi: Inst, from: Block) -> Option<Value> {
        let index = self.incoming_index(phi, from)?;
        let value = self.operand(phi, index);
        if self.is_long(phi) {
            self.swap_remove_pair(phi, index);
        } else {
            self.body.remove_operands(phi, index, 2);
        }
        Some(value)
    }

    pub(crate) fn phi_list(&self, block: Block) -> List<Inst> {
        self.phis(block).collect()
    }

    /// What a value of `block` is on the edge from `from`: a phi's incoming value, or else the value itself.
    pub(crate) fn value_on_edge(&self, value: Value, from: Block, block: Block) -> Value {
        let phi = self.as_phi(value).filter(|&phi| self.block_of(phi) == Some(block));
        phi.and_then(|phi| self.incoming_from(phi, from)).unwrap_or(value)
    }

    /// Tells the phis of `block` that one edge from `from` is gone.
    pub(crate) fn forget_edge(&mut self, from: Block, block: Block) {
        for phi in self.phi_list(block) {
            self.remove_incoming(phi, from);
        }
    }

    /// The same, and removes the phis that then have only one value.
    pub(crate) fn forget_edge_and_fold(&mut self, from: Block, block: Block) {
        self.forget_edge(from, block);
        self.fold_short_trivial_phis(block);
    }

    /// Leaves long phis alone, which would be read again for each edge that they lose.
    pub(super) fn fold_short_trivial_phis(&mut self, block: Block) {
        if !self.phis(block).take(1).any(|phi| self.is_long(phi)) {
            self.fold_trivial_phis(block);
        }
    }

    /// The one value that a phi has on every edge, its own aside.
    pub(crate) fn only_incoming(&self, phi: Inst) -> Option<Value> {
        let mut values = self.incoming(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
        let first = values.next().unwrap_or(phi.into());
        values.all(|value| value == first).then_some(first)
    }

    /// Removes the phis of a block that have only one value.
    pub(crate) fn fold_trivial_phis(&mut self, block: Block) -> bool {
        let mut folded = false;
        for phi in self.phi_list(block) {
            // A value of the block itself comes in only if the block is unreachable, and would then use itself.
            if let Some(value) = self.only_incoming(phi).filter(|&v| v == phi.into() || self.home(v) != Some(block)) {
                self.replace(phi, value);
                folded = true;
            }
        }
        folded
    }

    /// Tells the phis of `block` of a new edge from `from`, which brings what the edge from `model` does.
    pub(crate) fn copy_edge(&mut self, model: Block, from: Block, block: Block) {
        for phi in self.phi_list(block) {
            if let Some(value) = self.incoming_from(phi, model) {
                self.body.push_operands(phi, &[value, from.into()]);
            }
        }
    }

    /// Tells the phis of the successors of `block` that their edges from `old` now come from it.
    pub(super) fn adopt_edges(&mut self, old: Block, block: Block) {
        let uses: List<_> = self.uses(old).filter(|used| self[used.user].op.is_phi()).collect();
        uses.into_iter().for_each(|used| self.body.set_operand(used.user, used.index, block.into()));
    }
}
