//! Arithmetic on the constants of a match, one lane at a time.

use flint_ir::eval;

use super::matcher::Match;
use super::term::{Function, Head, Term};
use crate::prelude::*;

impl Match {
    /// How many lanes must be looked at: one, unless some constant's lanes differ.
    pub(super) fn lane_count(&self, f: &Func) -> usize {
        let mut count = 1;
        for constant in self.values().filter_map(Value::as_const) {
            if let ConstantKind::Aggregate(lanes) = f.ctx().constant(constant) {
                count = count.max(lanes.len());
            }
        }
        count
    }

    /// A lane in which no constant is poison. It stands in for those in which one is.
    pub(super) fn whole_lane(&self, f: &Func, wanted: usize) -> Option<usize> {
        let is_whole = |lane: usize| {
            self.values().filter_map(Value::as_const).all(|constant| match f.ctx().constant(constant) {
                ConstantKind::Aggregate(lanes) => lanes.get(lane).is_some_and(|&part| !f.ctx().is_poison(part)),
                _ => true,
            })
        };
        if is_whole(wanted) {
            return Some(wanted);
        }
        // The other constants of a lane with poison may matter, so only constants that are otherwise uniform can pass.
        let stand_in = (0..self.lane_count(f)).find(|&lane| is_whole(lane))?;
        let agrees = self.values().filter_map(Value::as_const).all(|constant| match f.ctx().constant(constant) {
            ConstantKind::Aggregate(lanes) => {
                lanes.get(wanted).is_some_and(|&part| f.ctx().is_poison(part) || part == lanes[stand_in])
            }
            _ => true,
        });
        agrees.then_some(stand_in)
    }

    /// Whether a calculation names a constant that is poison in a lane.
    pub(super) fn has_poison_in(&self, f: &Func, term: &Term, lane: usize) -> bool {
        let Head::Constant(slot) = term.head else {
            return term.operands().iter().any(|operand| self.has_poison_in(f, operand, lane));
        };
        let lanes = self.value(slot).as_const().map(|constant| f.ctx().constant(constant).operands());
        lanes.and_then(|lanes| lanes.get(lane)).is_some_and(|&part| f.ctx().is_poison(part))
    }

    fn constant(&self, f: &Func, slot: u8, lane: Option<usize>) -> Option<Int> {
        let constant = self.value(slot).as_const()?;
        match f.ctx().constant(constant) {
            ConstantKind::Aggregate(lanes) => f.ctx().as_splat_int(*lanes.get(lane?)?),
            _ => f.ctx().as_splat_int(constant),
        }
    }

    /// The first constant that a calculation names, whose type it has if nothing else says.
    pub(super) fn first_constant(&self, term: &Term) -> Option<Value> {
        match term.head {
            Head::Constant(slot) => Some(self.value(slot)),
            _ => term.operands().iter().find_map(|operand| self.first_constant(operand)),
        }
    }

    /// A calculation's result at this width, or nothing if it has none, as with a shift by too much.
    pub(super) fn number(&self, f: &Func, term: &Term, width: u32, lane: Option<usize>) -> Option<Int> {
        let operands = term.operands();
        let operand = |index: usize| self.number(f, &operands[index], width, lane);
        let count = |count: u32| Some(Int::new(width, count.into())).filter(|int| int.to_u64() == Some(count.into()));
        let bits = || operand(0)?.to_u64().filter(|&bits| bits <= width.into()).map(|bits| bits as u32);
        // Counts of bits are taken in the constant's own width.
        let own = || self.number(f, &operands[0], f.width(self.first_constant(term)?), lane);
        match term.head {
            Head::Constant(slot) => Some(self.constant(f, slot, lane)?.zext_or_trunc(width)),
            Head::Number(number) if number >= 0 => count(number.unsigned_abs()),
            Head::Number(number) => Some(count(number.unsigned_abs())?.neg()),
            Head::Calculate(op) => eval::int_binary(op, Flags::empty(), &operand(0)?, &operand(1)?).ok(),
            Head::Function(Function::OwnWidth) => count(width),
            Head::Function(Function::Min) => Some(Int::signed_min(width)),
            Head::Function(Function::Max) => Some(Int::signed_max(width)),
            Head::Function(Function::Width) => count(f.width(self.named(&operands[0])?)),
            Head::Function(Function::Sext) => Some(own()?.sext_or_trunc(width)),
            Head::Function(Function::Log2) => count(own()?.active_bits().checked_sub(1)?),
            Head::Function(Function::Ctz) => count(own()?.trailing_zeros()),
            Head::Function(Function::Clz) => count(own()?.leading_zeros()),
            Head::Function(Function::Popcount) => count(own()?.count_ones()),
            Head::Function(Function::LowBits) => Some(Int::low_bits(width, bits()?)),
            Head::Function(Function::HighBits) => Some(Int::high_bits(width, bits()?)),
            Head::Function(Function::ReverseBits) => Some(operand(0)?.reverse_bits()),
            Head::Function(Function::SwapBytes) if width.is_multiple_of(16) => Some(operand(0)?.swap_bytes()),
            _ => None,
        }
    }

    /// The value of a term that is only a name.
    pub(super) fn named(&self, term: &Term) -> Option<Value> {
        match term.head {
            Head::Value(slot) | Head::Constant(slot) | Head::FloatConstant(slot) => Some(self.value(slot)),
            _ => None,
        }
    }
}
