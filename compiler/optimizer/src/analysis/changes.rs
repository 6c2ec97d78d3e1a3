//! Which instructions are near a change since `instcombine` last looked, so that later passes can leave the rest.
//!
//! The standard pipelines come back to each function many times, and by then most of it is as it was. No edit has to
//! report here: each instruction has a fingerprint, and a walk compares it with the one that was taken. A missed change
//! costs a simplification, and never makes code wrong.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::prelude::*;

/// How many instructions above a change are looked at again. Few rules see deeper.
const REACH: u8 = 3;

/// The fingerprint of each instruction when `instcombine` had nothing left to do.
pub(crate) struct Settled(SideTable<Inst, u32>);

fn fingerprint(f: &Func, inst: Inst) -> u32 {
    let mut hasher = FxHasher::default();
    // Many rules apply only to what has one use.
    let uses = f.uses(inst).take(2).count();
    (f[inst].op, f[inst].flags, uses, f.operands(inst)).hash(&mut hasher);
    hasher.finish() as u32 | 1
}

impl Settled {
    pub(crate) fn take(f: &Func) -> Settled {
        let mut prints = SideTable::filled(f.inst_count(), 0);
        for inst in f.all_insts() {
            prints[inst] = fingerprint(f, inst);
        }
        Settled(prints)
    }
}

/// The state of a walk that comes to each value before its users, phis aside.
pub(crate) struct Changes {
    settled: Option<Rc<Settled>>,
    /// How many more levels of users each instruction's change reaches, itself included.
    reach: SideTable<Inst, u8>,
}

impl Changes {
    pub(crate) fn since(settled: Option<Rc<Settled>>) -> Changes {
        Changes { settled, reach: SideTable::new() }
    }

    /// Whether an instruction or one of those just below it has changed. With no fingerprints, all have.
    pub(crate) fn is_near(&mut self, f: &Func, inst: Inst) -> bool {
        let Some(settled) = &self.settled else { return true };
        let mut reach = REACH + 1;
        if settled.0[inst] == fingerprint(f, inst) {
            let operands = f.operands(inst).iter().filter_map(|operand| operand.as_inst());
            reach = operands.map(|operand| self.reach[operand]).max().unwrap_or(0).saturating_sub(1);
        }
        // What is read from memory or returned by a call is opaque, wherever it comes from.
        let is_opaque = matches!(f[inst].op, Op::Load(_)) && reach <= REACH;
        if reach > 0 && !is_opaque {
            self.reach[inst] = reach;
        }
        reach > 0
    }
}
