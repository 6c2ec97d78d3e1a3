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

/// It is never zero, which stands for an instruction that has not been settled.
fn fingerprint(body: &Body, inst: Inst) -> u32 {
    let (data, mut hasher) = (&body[inst], FxHasher::default());
    // No edit changes the other operations in place, in a way that would let a rule apply.
    let detail = match data.op {
        Op::Binary(op) => op as u64,
        Op::Cast(op) => op as u64,
        Op::ICmp(predicate) => predicate as u64,
        Op::FCmp(predicate) => predicate as u64,
        _ => 0,
    };
    // Many rules apply only to what has one use.
    hasher.write_u64(detail << 32 | u64::from(data.flags.bits()) << 2 | body.uses_up_to_two(inst) as u64);
    for &operand in body.operands(inst) {
        operand.hash(&mut hasher);
    }
    hasher.finish() as u32 | 1
}

impl Settled {
    pub(crate) fn take(body: &Body) -> Settled {
        let mut settled = Settled(SideTable::filled(body.inst_count(), 0));
        for inst in body.all_insts() {
            settled.add(body, inst);
        }
        settled
    }

    /// Takes an instruction, as it is now, to need no more work.
    pub(crate) fn add(&mut self, body: &Body, inst: Inst) {
        self.0[inst] = fingerprint(body, inst);
    }

    /// Whether an instruction is as it was.
    pub(crate) fn holds(&self, body: &Body, inst: Inst) -> bool {
        self.0[inst] == fingerprint(body, inst)
    }

    /// The same for each instruction in order. Unlike a fingerprint, that outlives a renumbering.
    pub(crate) fn to_marks(&self, body: &Body) -> Vec<bool> {
        body.all_insts().map(|inst| self.holds(body, inst)).collect()
    }

    pub(crate) fn from_marks(body: &Body, marks: &[bool]) -> Settled {
        let mut settled = Settled(SideTable::filled(body.inst_count(), 0));
        for (inst, &is_settled) in body.all_insts().zip(marks) {
            if is_settled {
                settled.add(body, inst);
            }
        }
        settled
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
        if settled.holds(f, inst) {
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
