//! Arithmetic on floats with `reassoc`, where constants are brought together.

use crate::prelude::*;

/// An operation on two constants, if its result is an ordinary number.
fn normal(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let result = (f.is_immediate(a) && f.is_immediate(b)).then(|| f.binary(op, a, b))?;
    f.is_float(result, |x| !(x.is_denormal() || x.is_zero() || x.is_infinite() || x.is_nan())).then_some(result)
}

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let flags = f[inst].flags;
    match op {
        FMul if f.is_immediate(b) => times_constant(f, flags, a, b),
        FDiv if flags.contains(Flags::ARCP) && f.is_immediate(a) && f.has(b, Flags::REASSOC) => {
            // K / (x * L) is (K / L) / x, and K / (x / L) is (K * L) / x.
            let Shape::Binary(inner @ (FMul | FDiv), x, constant) = f.shape(b) else { return None };
            let dividend = normal(f, if inner == FMul { FDiv } else { FMul }, a, constant)?;
            Some(f.flagged(FDiv, flags, dividend, x))
        }
        FAdd | FSub if flags.contains(Flags::NSZ) => sum(f, inst),
        _ => None,
    }
}

fn times_constant(f: &mut Func, flags: Flags, a: Value, factor: Value) -> Option<Value> {
    let (Shape::Binary(inner, x, y), flags) = (f.shape(a), flags & f.flags(a)) else { return None };
    Some(match inner {
        _ if !flags.contains(Flags::REASSOC) => return None,
        FMul if flags.contains(Flags::NSZ) => {
            let merged = f.is_immediate(y).then(|| f.binary(FMul, y, factor))?;
            f.flagged(FMul, flags, x, merged)
        }
        FDiv if let Some(merged) = normal(f, FDiv, factor, y) => f.flagged(FMul, flags, x, merged),
        _ if !f.has_one_use(a) => return None,
        FDiv if let Some(merged) = normal(f, FMul, factor, x) => f.flagged(FDiv, flags, merged, y),
        FDiv if let Some(merged) = normal(f, FDiv, y, factor) => f.flagged(FDiv, flags, x, merged),
        FAdd if let Some(term) = normal(f, FMul, y, factor) => {
            let scaled = f.flagged(FMul, flags, x, factor);
            f.flagged(FAdd, flags, scaled, term)
        }
        FSub if let Some(term) = normal(f, FMul, x, factor) => {
            let scaled = f.flagged(FMul, flags, y, factor);
            f.flagged(FSub, flags, term, scaled)
        }
        _ => return None,
    })
}

/// A sum of multiples of values and a constant, with the number of instructions that would die with it.
struct Sum {
    terms: List<(Value, Float)>,
    constant: Float,
    size: usize,
    flags: Flags,
}

impl Sum {
    fn add(&mut self, f: &Func, value: Value, factor: Float, depth: u32) {
        if let Some(constant) = f.float(value) {
            self.constant = self.constant.add(&constant.mul(&factor));
            return;
        }
        match f.shape(value) {
            _ if depth == 0 || !f.has(value, Flags::REASSOC | Flags::NSZ) => return self.add_term(value, factor),
            Shape::Binary(op @ (FAdd | FSub), a, b) => {
                self.add(f, a, factor, depth - 1);
                self.add(f, b, if op == FSub { factor.neg() } else { factor }, depth - 1);
            }
            Shape::Binary(FMul, a, b) if let Some(scale) = f.float(b) => self.add_term(a, factor.mul(&scale)),
            Shape::FNeg(a) => self.add_term(a, factor.neg()),
            _ => return self.add_term(value, factor),
        }
        self.size += usize::from(depth == 2 || f.has_one_use(value));
        self.flags &= f.flags(value);
    }

    fn add_term(&mut self, value: Value, factor: Float) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.add(&factor),
            None => self.terms.push((value, factor)),
        }
    }
}

/// Like terms are gathered, if that takes fewer instructions.
fn sum(f: &mut Func, inst: Inst) -> Option<Value> {
    let kind = f.ctx().float_kind(f.ctx().scalar_type(f[inst].ty)).filter(|kind| kind.bits() <= 80)?;
    let (one, flags) = (Float::from_f64(kind, 1.0), f[inst].flags);
    let mut sum = Sum { terms: List::new(), constant: Float::from_f64(kind, 0.0), size: 0, flags };
    sum.add(f, inst.into(), one, 2);
    sum.terms.retain(|term| !term.1.is_zero());
    let Sum { terms, constant, size, flags } = sum;
    let scalings = terms.iter().filter(|term| term.1.abs() != one).count();
    let additions = (terms.len() + usize::from(!constant.is_zero())).saturating_sub(1);
    let is_negative = constant.is_zero() && terms.iter().all(|term| term.1 == one.neg()) && !terms.is_empty();
    let is_finite = |number: Float| !number.is_infinite() && !number.is_nan();
    if scalings + additions + usize::from(is_negative) >= size
        || !is_finite(constant)
        || !terms.iter().all(|term| is_finite(term.1))
    {
        return None;
    }
    let (subtracted, added): (List<_>, List<_>) = terms.into_iter().partition(|term| term.1 == one.neg());
    let mut parts: List<Value> = List::new();
    for (value, factor) in added {
        parts.push(if factor == one { value } else { f.flagged(FMul, flags, value, factor) });
    }
    if !constant.is_zero() || (parts.is_empty() && subtracted.is_empty()) {
        parts.push(f.constant_like(inst, constant));
    }
    let mut total = parts.into_iter().reduce(|total, part| f.flagged(FAdd, flags, total, part));
    for (value, _) in subtracted {
        total = Some(match total {
            Some(total) => f.flagged(FSub, flags, total, value),
            None => f.fneg(flags, value),
        });
    }
    total
}
