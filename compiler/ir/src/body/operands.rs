//! Operands and use lists.
//!
//! An instruction's operands are one run in a shared pool. Each slot of the pool is also a link in the list of the
//! uses of its value. Instructions, parameters and blocks have such lists; constants do not.

use super::{Body, Inst, MetaValue, Value};
use crate::{Constant, Op};

handle! {
    /// A place in the operand pool.
    Slot
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) user: Inst,
    pub(super) previous: Option<Slot>,
    pub(super) next: Option<Slot>,
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    /// The instruction.
    pub user: Inst,
    /// The operand's position.
    pub index: usize,
}

/// A walk along a use list, which gives each slot with its user.
#[derive(Clone)]
struct Slots<'a> {
    links: &'a [Link],
    next: Option<Slot>,
}

impl Iterator for Slots<'_> {
    type Item = (Slot, Inst);

    #[inline]
    fn next(&mut self) -> Option<(Slot, Inst)> {
        let slot = self.next?;
        let link = &self.links[slot.index()];
        self.next = link.next;
        Some((slot, link.user))
    }
}

/// Fills pool slots that hold no operand. It has no use list.
const VACANT: Value = Value::Const(Constant::FALSE);

impl Body {
    /// An instruction's operands, in the order that [`Op`](crate::Op) documents.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        let data = &self[inst];
        &self.operands[data.first_operand as usize..][..data.operand_count as usize]
    }

    /// One operand.
    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// Replaces one operand.
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        assert!(index < self[inst].operand_count as usize);
        self.fill(Slot::new(self[inst].first_operand as usize + index), value);
    }

    /// Replaces all operands.
    pub fn set_operands(&mut self, inst: Inst, values: &[Value]) {
        self.truncate_operands(inst, 0);
        self.push_operands(inst, values);
    }

    /// Drops the operands from position `count` on.
    pub fn truncate_operands(&mut self, inst: Inst, count: usize) {
        for index in count..self[inst].operand_count as usize {
            self.set_operand(inst, index, VACANT);
        }
        self[inst].operand_count = self[inst].operand_count.min(count as u32);
    }

    /// Removes `count` operands from position `index`, keeping the order of the rest.
    pub fn remove_operands(&mut self, inst: Inst, index: usize, count: usize) {
        let remaining = self[inst].operand_count as usize - count;
        for at in index..remaining {
            self.set_operand(inst, at, self.operand(inst, at + count));
        }
        self.truncate_operands(inst, remaining);
    }

    /// Appends operands, in amortised constant time each.
    pub fn push_operands(&mut self, inst: Inst, values: &[Value]) {
        let (first, count) = (self[inst].first_operand as usize, self[inst].operand_count as usize);
        let room = self.links.get(first + count..first + count + values.len());
        if room.is_some_and(|room| room.iter().all(|link| link.user == inst)) {
            self[inst].operand_count += values.len() as u32;
            for (at, &value) in values.iter().enumerate() {
                self.fill(Slot::new(first + count + at), value);
            }
        } else {
            if self[inst].op.is_terminator() {
                self.change_cfg();
            }
            let all = [self.operands(inst), values].concat();
            self.truncate_operands(inst, 0);
            self[inst].first_operand = self.operands.len() as u32;
            self.append_operands(inst, &all, count);
        }
    }

    /// Gives `inst`, whose empty run starts at the end of the pool, these operands and `spare` slots more.
    #[inline]
    pub(super) fn append_operands(&mut self, inst: Inst, values: &[Value], spare: usize) {
        self[inst].operand_count = values.len() as u32;
        for &value in values.iter().chain(std::iter::repeat_n(&VACANT, spare)) {
            self.operands.push(value);
            self.links.push(Link { user: inst, previous: None, next: None });
            self.link(Slot::new(self.operands.len() - 1));
        }
    }

    fn fill(&mut self, slot: Slot, value: Value) {
        let Link { previous, next, user } = self.links[slot.index()];
        let holds_block = value.as_block().is_some() || self.operands[slot.index()].as_block().is_some();
        if holds_block && !matches!(self[user].op, Op::Phi) {
            self.change_cfg();
        }
        if let Some(local) = self.local_mut(self.operands[slot.index()]) {
            match previous {
                Some(previous) => self.links[previous.index()].next = next,
                None => local.first_use = next,
            }
            if let Some(next) = next {
                self.links[next.index()].previous = previous;
            }
        }
        self.operands[slot.index()] = value;
        self.link(slot);
    }

    #[inline]
    fn link(&mut self, slot: Slot) {
        if let Some(local) = self.local_mut(self.operands[slot.index()]) {
            let next = local.first_use.replace(slot);
            let link = &mut self.links[slot.index()];
            (link.previous, link.next) = (None, next);
            if let Some(next) = next {
                self.links[next.index()].previous = Some(slot);
            }
        }
    }

    /// The uses of an instruction, parameter or block, newest first. A block is also used by phis.
    #[inline]
    pub fn uses<V: Into<Value>>(&self, value: V) -> impl Iterator<Item = Use> + Clone + use<'_, V> {
        let first = self.local(value.into()).and_then(|local| local.first_use);
        let slots = Slots { links: &self.links, next: first };
        slots.map(|(slot, user)| Use { user, index: slot.index() - self[user].first_operand as usize })
    }

    /// The instruction of each of [`Body::uses`].
    #[inline]
    pub fn users<V: Into<Value>>(&self, value: V) -> impl Iterator<Item = Inst> + Clone + use<'_, V> {
        let first = self.local(value.into()).and_then(|local| local.first_use);
        Slots { links: &self.links, next: first }.map(|(_, user)| user)
    }

    /// Whether a value has no use.
    #[inline]
    pub fn is_unused(&self, value: impl Into<Value>) -> bool {
        self.local(value.into()).is_none_or(|local| local.first_use.is_none())
    }

    /// How many uses an instruction has, where 2 stands for any more. It does not look at the users.
    #[inline]
    pub fn uses_up_to_two(&self, inst: Inst) -> usize {
        self[inst].local.first_use.map_or(0, |slot| 1 + usize::from(self.links[slot.index()].next.is_some()))
    }

    /// The use of a value that has exactly one.
    #[inline]
    pub fn single_use(&self, value: impl Into<Value>) -> Option<Use> {
        let mut uses = self.uses(value);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// Makes every use of `old`, and every debug record of it, refer to `new`.
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if old != new {
            while let Some(slot) = self.local(old).and_then(|local| local.first_use) {
                self.fill(slot, new);
            }
            self.redirect_mentions(old, new);
        }
    }

    /// Replaces every constant operand.
    pub fn map_constants(&mut self, mut map: impl FnMut(Constant) -> Constant) {
        let in_metadata = self.meta_values.iter_mut().flat_map(MetaValue::values_mut);
        for value in in_metadata {
            if let Value::Const(constant) = value {
                *constant = map(*constant);
            }
        }
        for data in &self.insts {
            for value in &mut self.operands[data.first_operand as usize..][..data.operand_count as usize] {
                if let Value::Const(constant) = value {
                    *constant = map(*constant);
                }
            }
        }
    }
}
