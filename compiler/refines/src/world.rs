//! Everything outside the function, for one run: the caller's memory, what callees do, and where objects lie.
//!
//! Nothing is decided until a side asks. An answer follows from the seed or is kept, so the other side gets the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use flint_ir::MemoryEffects;
use rustc_hash::FxHashMap;

use crate::bytes::Byte;
use crate::hints::Hints;
use crate::inputs::{Generator, Style};
use crate::value::{Lane, Lanes};

pub(crate) fn hash(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}

/// What a run follows from, apart from the arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Circumstances {
    pub seed: u64,
    pub style: Style,
    pub vscale: u32,
}

pub(crate) struct World<'a> {
    pub circumstances: Circumstances,
    /// Which placing of the function's own objects is in use. Any is allowed, so a counterexample must hold in several.
    pub layout: u32,
    /// The bytes of unknown memory that have been looked at, by the key of its contents and the offset.
    pub unknown_bytes: FxHashMap<(u64, i64), Byte>,
    /// The result of each call that is no event, by a hash of all that it depends on.
    pub quiet_results: FxHashMap<u64, Lanes>,
    /// The callees whose calls are no events, with what they may access.
    pub quiet_callees: FxHashMap<u64, MemoryEffects>,
    hints: &'a Hints,
    arguments: Vec<Lane>,
    slots: FxHashMap<u64, u8>,
}

impl<'a> World<'a> {
    pub fn new(circumstances: Circumstances, hints: &'a Hints, arguments: &[Lanes]) -> World<'a> {
        World {
            circumstances,
            layout: 0,
            unknown_bytes: FxHashMap::default(),
            quiet_results: FxHashMap::default(),
            quiet_callees: FxHashMap::default(),
            hints,
            arguments: arguments.iter().filter_map(|lanes| lanes.first().cloned()).collect(),
            slots: FxHashMap::default(),
        }
    }

    /// The same numbers whenever it is asked for with this key.
    pub fn rng(&self, key: impl Hash) -> Rng {
        Rng::with_seed(hash((self.circumstances.seed, key)))
    }

    pub fn generator(&self, key: impl Hash) -> Generator<'_> {
        let style = Style { undef: false, ..self.circumstances.style };
        Generator { rng: self.rng(key), style, hints: self.hints, earlier: &self.arguments }
    }

    /// The top byte of an object's address, which no other object shares. `None` once all are taken.
    pub fn slot(&mut self, key: u64) -> Option<u8> {
        const SLOTS: std::ops::RangeInclusive<u8> = 1..=254;
        if let Some(&slot) = self.slots.get(&key) {
            return Some(slot);
        }
        if self.slots.len() >= SLOTS.len() / 2 {
            return None;
        }
        let mut rng = self.rng(("slot", key));
        loop {
            let slot = rng.u8(SLOTS);
            if !self.slots.values().any(|&taken| taken == slot) {
                self.slots.insert(key, slot);
                return Some(slot);
            }
        }
    }

    /// The slot of an object whose address has been looked at.
    pub fn known_slot(&self, key: u64) -> Option<u8> {
        self.slots.get(&key).copied()
    }
}
