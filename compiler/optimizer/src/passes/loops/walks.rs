//! How the addresses of a counted loop move through memory.

use crate::analysis::address::Address;
use crate::analysis::alias::{Aliases, Location, Size};
use crate::analysis::loops::Loops;
use crate::analysis::trips::Trips;
use crate::ir::clone::ValueMap;
use crate::prelude::*;

/// How many operations deep an address may be computed in the loop.
const MAX_DEPTH: u32 = 8;

pub(super) struct Walk<'a> {
    pub(super) loops: &'a Loops,
    pub(super) id: usize,
    pub(super) trips: Trips,
    pub(super) aliases: &'a Aliases,
    /// What values of the loop are in its first round.
    first_round: ValueMap,
}

impl<'a> Walk<'a> {
    pub(super) fn new(loops: &'a Loops, id: usize, trips: Trips, aliases: &'a Aliases) -> Walk<'a> {
        Walk { loops, id, trips, aliases, first_round: ValueMap::default() }
    }

    /// All that a load or store may touch in any round, or a call through one argument.
    pub(super) fn region(&self, f: &Func, inst: Inst, argument: usize) -> Location {
        let mut location = Location::of(f, inst).unwrap_or_else(|| Location::of_argument(f, inst, argument));
        location.size = Size::Anywhere;
        self.aliases.leave_round(f, &mut location);
        location
    }

    /// How many bytes an address moves in each round.
    pub(super) fn stride(&self, f: &Func, pointer: Value) -> Option<i64> {
        let (address, width) = (Address::of(f, pointer), f.index_width(pointer));
        let mut stride = 0_i64;
        if !self.loops.is_invariant(f, self.id, address.base) {
            stride = self.trips.stepper(f, address.base)?.step;
        }
        for &(index, scale) in &address.terms {
            let extension = (f.width(index.value) < width).then_some(index.signed);
            stride = stride.checked_add(self.step(f, index.value, extension, 2)?.checked_mul(scale)?)?;
        }
        self.is_computable(f, pointer, MAX_DEPTH).then_some(stride)
    }

    /// How much an index grows in each round. One that is then extended, with or without its sign, must not wrap.
    fn step(&self, f: &Func, index: Value, extension: Option<bool>, depth: u32) -> Option<i64> {
        if self.loops.is_invariant(f, self.id, index) {
            return Some(0);
        }
        if let Shape::Binary(op @ (Add | Sub), a, b) = f.shape(index) {
            if extension.is_some_and(|signed| !f.has(index, no_wrap(signed))) {
                return None;
            }
            let (a, b) = (self.step(f, a, extension, depth.checked_sub(1)?)?, self.step(f, b, extension, depth - 1)?);
            return Some(if op == Add { a + b } else { a - b });
        }
        let stepper = self.trips.stepper(f, index)?;
        extension.is_none_or(|signed| stepper.cannot_wrap(f, signed)).then_some(stepper.step)
    }

    fn is_computable(&self, f: &Func, value: Value, depth: u32) -> bool {
        match value.as_inst() {
            Some(inst) if !self.loops.is_invariant(f, self.id, value) && self.trips.stepper(f, value).is_none() => {
                depth > 0
                    && matches!(f[inst].op, Op::Gep(_) | Op::Cast(_) | Op::Binary(Add | Sub | Or | Mul | Shl))
                    && f.operands(inst).iter().filter(|operand| operand.as_const().is_none()).count() <= 3
                    && f.operands(inst).iter().all(|&operand| self.is_computable(f, operand, depth - 1))
            }
            _ => true,
        }
    }

    /// Computes in the preheader what a value that [can be](Self::is_computable) is in the first round.
    pub(super) fn in_first_round(&mut self, f: &mut Func, value: Value) -> Value {
        if let Some(stepper) = self.trips.stepper(f, value) {
            self.first_round.insert(value, stepper.start);
        } else if let Some(inst) = value.as_inst()
            && !self.loops.is_invariant(f, self.id, value)
            && self.first_round.find(value).is_none_or(|old| old.as_inst().is_some_and(|old| !f.is_live(old)))
        {
            for operand in f.operand_list(inst) {
                self.in_first_round(f, operand);
            }
            f.copy_simplified(inst, Position::Before(f.end(self.trips.preheader)), &mut self.first_round, ".first");
        }
        self.first_round.get(value)
    }
}
