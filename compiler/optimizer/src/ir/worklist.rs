//! The instructions that a pass has yet to look at.

use crate::prelude::*;

/// A stack without repeats. Long instructions, and objects with very many uses, wait until no other is left, so that one
/// visit serves all the changes around them.
#[derive(Default)]
pub(crate) struct Worklist {
    short: Vec<Inst>,
    long: Vec<Inst>,
    queued: SideTable<Inst, bool>,
}

impl Worklist {
    pub(crate) fn for_function(f: &Func) -> Worklist {
        Worklist { queued: SideTable::filled(f.inst_count(), false), ..Worklist::default() }
    }

    pub(crate) fn extend(&mut self, f: &Func, insts: impl IntoIterator<Item = Inst>) {
        for inst in insts {
            if !std::mem::replace(&mut self.queued[inst], true) {
                let is_object = matches!(f[inst].op, Op::Alloca { .. } | Op::Call(_)) && f.is_pointer(inst);
                if f.is_long(inst) || (is_object && f.uses(inst).nth(super::LONG).is_some()) {
                    &mut self.long
                } else {
                    &mut self.short
                }
                .push(inst);
            }
        }
    }

    pub(crate) fn pop(&mut self) -> Option<Inst> {
        self.short.pop().or_else(|| self.long.pop()).inspect(|&inst| self.queued[inst] = false)
    }
}
