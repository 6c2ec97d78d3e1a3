//! Returns the result of a `tail` call as it is, where the code takes it apart only to put it together again.
//!
//! A C compiler does that with every small struct and every `char`. With several ways to the return, the parts meet in
//! phis, and no local rule sees that on one of the ways nothing changes.

use super::{MAX_DISTANCE, MAX_JUMPS, leaves_frame_alone};
use crate::prelude::*;

/// How many operations are looked at for one result.
const BUDGET: u32 = 64;

/// Where a bit comes from.
#[derive(Clone, Copy, PartialEq)]
enum Bit {
    Zero,
    /// This bit of the value that is looked for.
    Original(u32),
    Other,
}

struct Tracer<'a> {
    call: Inst,
    /// The blocks from the call to the return.
    path: &'a [Block],
    budget: u32,
}

pub(super) fn return_whole(f: &mut Func, block: Block) -> Option<()> {
    let is_idle = |f: &Func, inst| f.is_pure(inst) || f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd);
    let end = f.end(block);
    let call = f.insts_reversed(block).skip(1).take(MAX_DISTANCE).find(|&inst| !is_idle(f, inst))?;
    if !leaves_frame_alone(f, call) || f.is_unused(call) {
        return None;
    }
    let (mut path, mut last, mut markers): (List<Block>, _, _) = (smallvec![block], block, List::new());
    while f[f.end(last)].op != Op::Ret {
        last = f.jump_target(last).filter(|next| path.len() <= MAX_JUMPS && !path.contains(next))?;
        path.push(last);
        let work = std::iter::successors(f.first_non_phi(last), |&inst| f.next_inst(inst));
        for (count, inst) in work.take_while(|&inst| inst != f.end(last)).enumerate() {
            if count == MAX_DISTANCE || !is_idle(f, inst) {
                return None;
            }
            if f.is_lifetime_marker(inst) {
                markers.push(inst);
            }
        }
    }
    let mut tracer = Tracer { call, path: &path, budget: BUDGET };
    let result = tracer.resolve(f, *f.operands(f.end(last)).first()?);
    if result == call.into() || f.ty(result) != f[call].ty || !tracer.is_whole(f, result) {
        return None;
    }
    for marker in markers {
        let copy = f.clone_inst(marker);
        f.body.place(copy, Position::Before(end));
    }
    f.before(end).emit(Op::Ret, Type::VOID, &[call.into()]);
    f.body.erase(end);
    if let Some(&next) = path.get(1) {
        super::leave(f, block, next);
    }
    let rest = std::iter::successors(f.next_inst(call), |&inst| f.next_inst(inst));
    f.erase_if_dead(rest.map(Value::from).collect::<List<_>>());
    Some(())
}

impl Tracer<'_> {
    /// Looks through the phis on the path.
    fn resolve(&self, f: &Func, mut value: Value) -> Value {
        for edge in self.path.windows(2).rev() {
            value = f.value_on_edge(value, edge[0], edge[1]);
        }
        value
    }

    fn is_whole(&mut self, f: &Func, mut value: Value) -> bool {
        let Some(fields) = f.ctx().fields(f[self.call].ty) else { return self.is_same(f, value, None) };
        let mut missing: List<u32> = (0..fields.len() as u32).collect();
        while !missing.is_empty() {
            let Some((inst, Op::InsertValue(path))) = value.as_inst().zip(f.op(value)) else { return false };
            let &[field] = f.ctx().indices(path) else { return false };
            if !missing.contains(&field) || !self.is_same(f, f.operand(inst, 1), Some(field)) {
                return false;
            }
            missing.retain(|other| *other != field);
            value = self.resolve(f, f.operand(inst, 0));
        }
        true
    }

    /// Whether a value is plainly the call's result, or this field of it.
    fn is_original(&self, f: &Func, value: Value, field: Option<u32>) -> bool {
        match (field, value.as_inst().zip(f.op(value))) {
            (None, _) => value == self.call.into(),
            (Some(field), Some((inst, Op::ExtractValue(path)))) => {
                f.ctx().indices(path) == [field] && self.resolve(f, f.operand(inst, 0)) == self.call.into()
            }
            _ => false,
        }
    }

    fn is_same(&mut self, f: &Func, value: Value, field: Option<u32>) -> bool {
        let is_in_place = |bits: Vec<Bit>| bits.into_iter().zip(0..).all(|(bit, index)| bit == Bit::Original(index));
        self.is_original(f, self.resolve(f, value), field) || self.bits(f, value, field).is_some_and(is_in_place)
    }

    fn bits(&mut self, f: &Func, value: Value, field: Option<u32>) -> Option<Vec<Bit>> {
        self.budget = self.budget.checked_sub(1)?;
        let value = self.resolve(f, value);
        let width = f.ctx().int_width(f.ty(value)).filter(|&width| width <= 128)?;
        if self.is_original(f, value, field) {
            return Some((0..width).map(Bit::Original).collect());
        }
        let (mut bits, filler) = match f.shape(value) {
            Shape::Cast(Trunc | ZExt, source) => (self.bits(f, source, field)?, Bit::Zero),
            Shape::Cast(SExt, source) => (self.bits(f, source, field)?, Bit::Other),
            Shape::Binary(LShr, source, count) => {
                (self.bits(f, source, field)?.split_off(f.shift_amount(count)? as usize), Bit::Zero)
            }
            Shape::Binary(Shl, source, count) => {
                ([vec![Bit::Zero; f.shift_amount(count)? as usize], self.bits(f, source, field)?].concat(), Bit::Zero)
            }
            Shape::Binary(And, source, mask) => {
                let (bits, mask) = (self.bits(f, source, field)?, f.int(mask)?);
                (
                    bits.into_iter()
                        .zip(0..)
                        .map(|(bit, index)| if mask.bit(index) { bit } else { Bit::Zero })
                        .collect(),
                    Bit::Zero,
                )
            }
            Shape::Binary(Or, a, b) => {
                let either = |pair| match pair {
                    (Bit::Zero, bit) | (bit, Bit::Zero) => bit,
                    _ => Bit::Other,
                };
                (self.bits(f, a, field)?.into_iter().zip(self.bits(f, b, field)?).map(either).collect(), Bit::Zero)
            }
            _ => return None,
        };
        bits.resize(width as usize, filler);
        Some(bits)
    }
}
