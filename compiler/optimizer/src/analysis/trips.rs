//! How often a loop goes round, as an expression of values from before it.

use super::loops::Loops;
use crate::prelude::*;

/// A header phi, integer or pointer, that moves by a constant in each round.
#[derive(Clone, Copy)]
pub(crate) struct Stepper {
    pub(crate) phi: Inst,
    pub(crate) start: Value,
    /// Its value for the next round.
    pub(crate) next: Inst,
    pub(crate) step: i64,
}

impl Stepper {
    /// Whether it is poison once it wraps, as a signed or an unsigned number.
    pub(crate) fn cannot_wrap(self, f: &Func, signed: bool) -> bool {
        match f[self.next].op {
            Op::Gep(_) => !signed && f.has(self.next, Flags::INBOUNDS),
            // `add nuw` of a negative constant adds a large number.
            Op::Binary(op) => f.has(self.next, no_wrap(signed)) && (signed || (op == Add) == (self.step > 0)),
            _ => false,
        }
    }

    /// Its value at the start of a round, built at the cursor.
    pub(crate) fn in_round(self, f: &mut Func, round: Value) -> Value {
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

/// A loop that only its latch leaves, when a counter reaches a bound.
pub(crate) struct Trips {
    header: Block,
    pub(crate) preheader: Block,
    pub(crate) latch: Block,
    pub(crate) exit: Block,
    counter: Stepper,
    /// Whether the value for the next round is what is compared.
    tests_next: bool,
    /// The loop goes on while this holds of the counter and the bound.
    stays: IntPredicate,
    bound: Value,
}

fn stepper(f: &Func, phi: Inst, preheader: Block, latch: Block) -> Option<Stepper> {
    let next = f.incoming_from(phi, latch)?;
    let (base, step) = match f.shape(next) {
        _ if f.is_vector(phi) || f.width(phi) > 64 || f.width(phi) == 1 => return None,
        Shape::Binary(Add, base, step) => (base, f.int(step)?.to_i64()?),
        Shape::Binary(Sub, base, step) => (base, f.int(step).filter(|step| !step.is_signed_min())?.neg().to_i64()?),
        _ => {
            let (source, _, operands) = f.as_gep(next)?;
            let space = f.ctx().address_space(f[phi].ty)?;
            let layout = f.ctx().layout();
            let is_plain = !layout.non_integral_spaces.contains(&space)
                && layout.index_bits(space) == layout.pointer_bits(space)
                && (32..=64).contains(&layout.index_bits(space));
            (operands[0], f.gep_offset(source, &operands[1..]).filter(|_| is_plain)?)
        }
    };
    if base != phi.into() || step == 0 || step.unsigned_abs() >= 1 << 30 {
        return None;
    }
    Some(Stepper { phi, start: f.incoming_from(phi, preheader)?, next: next.as_inst()?, step })
}

impl Trips {
    pub(crate) fn of(f: &Func, loops: &Loops, id: usize) -> Option<Trips> {
        let (header, preheader, latch) = (loops.all[id].header, loops.preheader(f, id)?, loops.latch(f, id)?);
        let &[(from, exit)] = &loops.exit_edges(f, id)[..] else { return None };
        let (condition, leaves_if) = f.edge_condition(from, exit).filter(|_| from == latch)?;
        let Shape::ICmp(predicate, a, b) = f.shape(condition) else { return None };
        let stays = if leaves_if { predicate.inverse() } else { predicate };
        let (stays, tested, bound) = if loops.is_invariant(f, id, b) { (stays, a, b) } else { (stays.swapped(), b, a) };
        let tested = tested.as_inst().filter(|_| loops.is_invariant(f, id, bound))?;
        let tests_next = f[tested].op != Op::Phi;
        let phi = if tests_next { f.as_phi(*f.operands(tested).first()?)? } else { tested };
        if f.parent(phi) != header {
            return None;
        }
        let counter = stepper(f, phi, preheader, latch).filter(|counter| !tests_next || counter.next == tested)?;
        let is_unit = counter.step.abs() == 1;
        let is_countable = match stays {
            Eq => false,
            // A longer step could pass the bound, and meet it after wrapping.
            Ne => is_unit || counter.cannot_wrap(f, true) || counter.cannot_wrap(f, false),
            _ => {
                let is_headed_there = matches!(strict(stays), Ult | Slt) == (counter.step > 0);
                is_headed_there && ((is_unit && !holds_if_equal(stays)) || counter.cannot_wrap(f, stays.is_signed()))
            }
        };
        is_countable.then_some(Trips { header, preheader, latch, exit, counter, tests_next, stays, bound })
    }

    /// A value as a header phi that moves by a constant.
    pub(crate) fn stepper(&self, f: &Func, value: Value) -> Option<Stepper> {
        stepper(f, f.as_phi(value).filter(|&phi| f.parent(phi) == self.header)?, self.preheader, self.latch)
    }

    /// The width of [`Self::last_round`].
    pub(crate) fn width(&self, f: &Func) -> u32 {
        if f.is_pointer(self.bound) { f.index_width(self.bound) } else { f.width(self.bound) }
    }

    /// The number of the last round, counted from 0 and built at the cursor.
    pub(crate) fn last_round(&self, f: &mut Func) -> Value {
        let width = self.width(f);
        let (ty, step) = (f.module.ctx.int_type(width), self.counter.step);
        let [mut first, mut bound] = [self.counter.start, self.bound].map(|value| f.cast(PtrToInt, value, ty));
        if self.tests_next {
            first = f.simplified(Add, first, step);
        }
        if self.stays != Ne {
            if holds_if_equal(self.stays) {
                bound = f.simplified(Add, bound, step.signum());
            }
            // The test may fail at once.
            let farther = crate::ir::min_max_intrinsic(self.stays.swapped()).expect("an order has one");
            bound = f.call_intrinsic(farther, ty, &[bound, first]);
        }
        let distance = if step > 0 { f.simplified(Sub, bound, first) } else { f.simplified(Sub, first, bound) };
        let whole_steps = f.simplified(UDiv, distance, step.abs());
        if self.stays == Ne || step.abs() == 1 {
            return whole_steps;
        }
        let rest = f.binary(URem, distance, step.abs());
        let has_rest = f.icmp(Ne, rest, 0);
        let extra = f.cast(ZExt, has_rest, ty);
        f.binary(Add, whole_steps, extra)
    }
}
