//! How the counters and the addresses of a counted loop move.

use crate::analysis::alias::{Aliases, Location};
use crate::analysis::evolution::{Evolution, Expr};
use crate::prelude::*;

/// A header phi, integer or pointer, that moves by a constant in each round.
#[derive(Clone, Copy)]
pub(super) struct Stepper {
    pub(super) phi: Inst,
    pub(super) start: Value,
    /// Its value for the next round.
    pub(super) next: Inst,
    pub(super) step: i64,
}

impl Stepper {
    /// Its value at the start of a round, built at the cursor.
    pub(super) fn in_round(self, f: &mut Func, round: Value) -> Value {
        let ty = f[self.phi].ty;
        let number = if f.is_pointer(self.phi) { f.module.ctx.index_type(ty) } else { ty };
        let round = f.resize(ZExt, round, number);
        let distance = f.simplified(Mul, round, self.step);
        if f.is_pointer(self.phi) {
            return f.compute(Op::Gep(Type::I8), Flags::empty(), ty, &[self.start, distance]);
        }
        f.simplified(Add, self.start, distance)
    }
}

/// A loop of one block.
pub(super) struct Walk<'e, 'a, 'm> {
    pub(super) e: &'e Evolution<'a, 'm>,
    pub(super) aliases: &'e Aliases,
    pub(super) id: usize,
    pub(super) preheader: Block,
}

impl Walk<'_, '_, '_> {
    pub(super) fn region(&self, inst: Inst) -> Location {
        crate::passes::loops::idiom::region(self.e.f, self.aliases, inst, 0)
    }

    /// The first value and the step of what moves by a small constant.
    pub(super) fn motion(&self, value: Value) -> Option<(Expr, i64)> {
        let e = self.e;
        let affine =
            e.is_analysable(value).then(|| e.affine_in(e.seen_from(e.of(value), Some(self.id)), self.id))??;
        let step = e.int(affine.step)?.to_i64().filter(|step| step.unsigned_abs() < 1 << 30)?;
        (2..=64).contains(&e.width(affine.expr)).then_some((affine.start, step))
    }

    pub(super) fn stepper(&self, phi: Inst) -> Option<Stepper> {
        let ((_, step), (start, next)) = (self.motion(phi.into())?, self.e.entry_and_return(phi, self.id)?);
        Some(Stepper { phi, start, next: next.as_inst()?, step })
    }
}
