//! Squeezes out the room that erased instructions still take.

use super::operands::{Link, Slot};
use super::{Body, Inst, InstData, Local, MetaValue, Value};

impl Body {
    /// Renumbers the instructions in their order, if many have been erased, so that a walk reads memory in order.
    ///
    /// Every [`Inst`] that was given out becomes meaningless. Blocks, names and the order of uses stay.
    pub fn compact(&mut self) {
        let order: Vec<Inst> = self.all_insts().collect();
        if order.len() * 5 > self.insts.len() * 4 {
            return;
        }
        let mut new_insts: Vec<Option<Inst>> = vec![None; self.insts.len()];
        let mut new_slots: Vec<Option<Slot>> = vec![None; self.operands.len()];
        let mut slot_count = 0;
        for (index, &inst) in order.iter().enumerate() {
            new_insts[inst.index()] = Some(Inst::new(index));
            for slot in &mut new_slots[self[inst].first_operand as usize..][..self[inst].operand_count as usize] {
                *slot = Some(Slot::new(slot_count));
                slot_count += 1;
            }
        }
        // An erased instruction that metadata mentions stands for `poison` of its type, so it must stay.
        let mentions_erased = self
            .meta_values
            .iter()
            .flat_map(MetaValue::values)
            .any(|value| value.as_inst().is_some_and(|inst| new_insts[inst.index()].is_none()));
        let is_held_by_detached = self.insts.iter().any(|data| data.block.is_none() && data.operand_count > 0);
        if mentions_erased || is_held_by_detached {
            return;
        }
        let inst = |old: Inst| new_insts[old.index()].expect("code refers only to what is placed");
        let slot = |old: Option<Slot>| old.map(|old| new_slots[old.index()].expect("a use is in a placed instruction"));
        let value = |old: Value| old.as_inst().map_or(old, |old| inst(old).into());
        let local = |old: Local| Local { first_use: slot(old.first_use), ..old };

        let mut insts = Vec::with_capacity(order.len());
        let (mut operands, mut links) = (Vec::with_capacity(slot_count), Vec::with_capacity(slot_count));
        for &old in &order {
            let (data, user) = (&self[old], inst(old));
            let (previous, next) = (data.previous.map(inst), data.next.map(inst));
            insts.push(InstData {
                first_operand: operands.len() as u32,
                previous,
                next,
                local: local(data.local),
                ..*data
            });
            for (&operand, link) in self.operands(old).iter().zip(&self.links[data.first_operand as usize..]) {
                operands.push(value(operand));
                links.push(match operand {
                    Value::Const(_) | Value::Meta(_) => Link { user, previous: None, next: None },
                    _ => Link { user, previous: slot(link.previous), next: slot(link.next) },
                });
            }
        }
        (self.insts, self.operands, self.links) = (insts, operands, links);
        for (_, arg) in &mut self.args {
            *arg = local(*arg);
        }
        for block in &mut self.blocks {
            (block.first, block.last, block.local) = (block.first.map(inst), block.last.map(inst), local(block.local));
        }
        for mentioned in self.meta_values.iter_mut().flat_map(MetaValue::values_mut) {
            *mentioned = value(*mentioned);
        }
        self.meta_mentions = self.meta_mentions.drain().map(|(key, operands)| (value(key), operands)).collect();
        self.records = self.records.drain().map(|(key, records)| (value(key), records)).collect();
    }
}
