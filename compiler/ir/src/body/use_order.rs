//! The order of use lists, which a file can state with `uselistorder`.
//!
//! No order changes what a function means, but a pass visits uses in order, so a reduced test may need one to
//! reproduce a fault. A stated order is a permutation of the order in which reading the function leaves the uses.

use super::{Body, Inst, Use, Value};
use crate::{Op, SideTable};

/// How to bring the uses of one value from the order of reading into another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UseOrder {
    /// An instruction, parameter or block.
    pub value: Value,
    /// For each use as it was read, its place in the wanted order.
    pub places: Vec<u32>,
}

impl UseOrder {
    /// Whether each place is taken exactly once.
    pub fn is_permutation(&self) -> bool {
        let mut taken = vec![false; self.places.len()];
        self.places.iter().all(|&at| taken.get_mut(at as usize).is_some_and(|taken| !std::mem::replace(taken, true)))
    }
}

impl Body {
    /// The parameters, then each block followed by its instructions.
    pub fn locals(&self) -> impl Iterator<Item = Value> {
        let of_block = |block| std::iter::once(Value::Block(block)).chain(self.insts(block).map(Value::Inst));
        self.args().chain(self.blocks().flat_map(of_block))
    }

    /// The place of each instruction in the function.
    pub fn positions(&self) -> SideTable<Inst, u32> {
        let mut positions = SideTable::filled(self.inst_count(), 0);
        self.all_insts().zip(0..).for_each(|(inst, position)| positions[inst] = position);
        positions
    }

    /// The uses that a stated order counts. A phi's mention of a block is not among them.
    pub fn ordered_uses(&self, value: Value) -> impl Iterator<Item = Use> {
        self.uses(value).filter(move |found| value.as_block().is_none() || !self[found.user].op.is_phi())
    }

    /// Rearranges a value's uses, unless the order is for another number of them.
    pub fn set_use_order(&mut self, order: &UseOrder) {
        let uses: Vec<Use> = self.ordered_uses(order.value).collect();
        if uses.len() == order.places.len() {
            let mut placed: Vec<_> = order.places.iter().zip(uses).collect();
            placed.sort_unstable_by_key(|&(place, _)| std::cmp::Reverse(place));
            placed.into_iter().for_each(|(_, found)| self.set_operand(found.user, found.index, order.value));
            self.keeps_use_order = true;
        }
    }

    /// Defines an instruction that a reader made when it was first used.
    pub fn define_forward_reference(&mut self, inst: Inst, op: Op, operands: &[Value]) {
        self[inst].op = op;
        self.set_operands(inst, operands);
        // LLVM moves the early uses over one by one, which reverses them, and stated orders count on that.
        let early: smallvec::SmallVec<[Use; 4]> = self.uses(inst).collect();
        early.into_iter().for_each(|found| self.set_operand(found.user, found.index, inst.into()));
    }

    /// The orders that a file must state so that reading it gives the present use lists.
    pub fn use_orders(&self) -> Vec<UseOrder> {
        let positions = self.positions();
        let mut uses = Vec::new();
        let order_of = |value: Value| {
            uses.clear();
            uses.extend(self.ordered_uses(value).zip(0..));
            uses.sort_unstable_by_key(|&(found, _)| {
                let at = i64::from(positions[found.user]) << 31 | found.index as i64;
                let is_early = value.as_inst().is_some_and(|inst| positions[found.user] <= positions[inst]);
                (is_early, if is_early { at } else { -at })
            });
            let places = uses.iter().map(|&(_, place)| place);
            (!places.clone().is_sorted()).then(|| UseOrder { value, places: places.collect() })
        };
        self.locals().filter_map(order_of).collect()
    }
}
