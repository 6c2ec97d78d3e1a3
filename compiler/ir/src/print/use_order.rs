//! Prints `uselistorder` directives.

use rustc_hash::FxHashMap;

use super::Printer;
use crate::{Block, Body, GlobalId};

/// In text, a block's address counts as one of its uses, from the place where it is first written.
#[derive(Default)]
pub(super) struct AddressMentions {
    /// The function being printed, and how many of its instructions are done.
    pub place: Option<(GlobalId, u32)>,
    /// For each address, how many instructions of its function came before it.
    first: FxHashMap<(GlobalId, Block), u32>,
}

impl AddressMentions {
    pub fn note(&mut self, function: GlobalId, block: Block) {
        let done = self.place.filter(|place| place.0 == function).map_or(0, |place| place.1);
        self.first.entry((function, block)).or_insert(done);
    }
}

impl Printer<'_> {
    pub(super) fn use_orders(&mut self, function: GlobalId, body: &Body) {
        let Some(mentions) = &self.address_mentions else { return };
        let (mut orders, positions) = (body.use_orders(), body.positions());
        for order in &mut orders {
            if let Some(&mention) = order.value.as_block().and_then(|block| mentions.first.get(&(function, block))) {
                let newer = body.ordered_uses(order.value).filter(|found| positions[found.user] >= mention).count();
                order.places.insert(newer, order.places.len() as u32);
            }
        }
        self.text_if(!orders.is_empty(), "\n; uselistorder directives\n");
        for order in orders {
            self.text("  uselistorder ").typed(order.value).text(", { ");
            self.joined(", ", order.places, |p, place| p.number(place.into())).text(" }\n");
        }
    }
}
