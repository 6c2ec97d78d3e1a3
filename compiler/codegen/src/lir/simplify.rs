//! Constant folding and local identities. They let lowering be naive: it masks, extends and offsets freely, and what
//! was needless never becomes an instruction.

use super::{Builder, Cond, FloatCond, Inst, Op, Ty, Value};

/// Offsets stay well inside what a 32-bit displacement can reach.
const MAX_FOLDED_OFFSET: u64 = 1 << 24;

impl Builder {
    /// The number of low bits above which the result of `inst` is zero.
    pub(super) fn known_width(&self, inst: &Inst) -> u32 {
        let full = inst.ty.bits();
        if !inst.ty.is_int() {
            return full;
        }
        let width = |index: usize| self.width(inst.args[index]);
        let amount = || self.constant(inst.args[1]).map(|amount| amount as u32 & (full - 1));
        let bound = match inst.op {
            Op::Const => 64 - inst.ty.unsigned(inst.imm).leading_zeros(),
            Op::Load(memory) | Op::VolatileLoad(memory) | Op::Acquire(memory) => memory.bits(),
            Op::Compare(_) | Op::FloatCompare(_) => 1,
            Op::And => width(0).min(width(1)),
            Op::Or | Op::Xor => width(0).max(width(1)),
            Op::Add => width(0).max(width(1)) + 1,
            Op::Mul => width(0) + width(1),
            Op::Select => width(1).max(width(2)),
            Op::ZeroExtend | Op::Truncate | Op::UDiv => width(0),
            Op::URem => width(1),
            Op::LShr => width(0).saturating_sub(amount().unwrap_or(0)),
            Op::Shl => amount().map_or(full, |amount| width(0) + amount),
            Op::Simd(super::Simd::Extract, _) => 16,
            _ => full,
        };
        bound.min(full)
    }

    /// A value with the same low `bits`, looking through masks and extensions that do not touch them.
    pub fn low_bits(&self, mut value: Value, bits: u32) -> Value {
        loop {
            let inst = self.function[value];
            let keeps_them = match inst.op {
                Op::And => self.constant(inst.args[1]).is_some_and(|mask| mask.trailing_ones() >= bits),
                Op::SignExtend(from) => from.bits() >= bits && self.ty(inst.args[0]) == inst.ty,
                _ => false,
            };
            if !keeps_them {
                return value;
            }
            value = inst.args[0];
        }
    }

    /// Returns an equal but simpler value, or else leaves `inst` in its canonical form, with any constant on the right.
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Select => return self.simplify_select(a, b, c),
            Op::SignExtend(_) | Op::ZeroExtend | Op::Truncate | Op::Bitcast | Op::Half | Op::FNeg => {
                return self.simplify_unary(inst);
            }
            Op::Join => return self.simplify_join(a, b),
            Op::FunnelLeft | Op::FunnelRight => return self.simplify_funnel(inst),
            _ if b == Value::NONE || !self.ty(a).is_int() => return None,
            _ => {}
        }
        if self.constant(a).is_some() && self.constant(b).is_none() {
            if let Op::Compare(cond) = inst.op {
                inst.op = Op::Compare(cond.swapped());
                inst.args.swap(0, 1);
            } else if inst.op.commutes() {
                inst.args.swap(0, 1);
            }
        }
        let [a, b, _] = inst.args;
        match (self.constant(a), self.constant(b)) {
            (Some(x), Some(y)) => fold(inst.op, self.ty(a), x, y).map(|result| self.int(inst.ty, result)),
            (None, Some(y)) => self.simplify_with_constant(inst.op, a, y),
            (Some(0), None) if matches!(inst.op, Op::Shl | Op::LShr | Op::AShr) => Some(a),
            (None, None) if inst.op == Op::Or && a != b => {
                [(a, b), (b, a)].into_iter().find_map(|(x, y)| self.rotation(x, y).or_else(|| self.unordered_or(x, y)))
            }
            _ if a == b => match inst.op {
                Op::And | Op::Or => Some(a),
                Op::Sub | Op::Xor => Some(self.zero(inst.ty)),
                Op::Compare(cond) => Some(self.int(Ty::I32, cond.holds(0, 0).into())),
                _ => None,
            },
            _ => None,
        }
    }

    /// The rotation that `x >> n | x << (width - n)` is.
    fn rotation(&mut self, right: Value, left: Value) -> Option<Value> {
        let (right, left) = (self.function[right], self.function[left]);
        let is_pair = (right.op, left.op) == (Op::LShr, Op::Shl) && right.args[0] == left.args[0];
        let fits = is_pair && self.constant(right.args[1])? + self.constant(left.args[1])? == right.ty.bits().into();
        fits.then(|| self.binary(Op::RotateRight, right.args[0], right.args[1]))
    }

    /// "Unordered, or else greater" as the one comparison that it is the negation of.
    fn unordered_or(&mut self, unordered: Value, ordered: Value) -> Option<Value> {
        let (unordered, ordered) = (self.function[unordered], self.function[ordered]);
        let opposite = match (unordered.op, ordered.op) {
            (Op::FloatCompare(FloatCond::Unordered), Op::FloatCompare(FloatCond::Greater)) => FloatCond::GreaterEqual,
            (Op::FloatCompare(FloatCond::Unordered), Op::FloatCompare(FloatCond::GreaterEqual)) => FloatCond::Greater,
            _ => return None,
        };
        let [a, b, _] = ordered.args;
        if unordered.args[..2] != [a, b] && unordered.args[..2] != [b, a] {
            return None;
        }
        let holds = self.pure(Op::FloatCompare(opposite), Ty::I32, &[b, a], 0);
        Some(self.xor_imm(holds, 1))
    }

    /// Plain shifts are better where a constant lets them fold.
    fn simplify_funnel(&mut self, inst: &Inst) -> Option<Value> {
        let ([kept, carried, amount], bits) = (inst.args, i64::from(inst.ty.bits()));
        let amount = self.constant(amount)? & (bits - 1);
        if amount != 0 && self.constant(kept).or(self.constant(carried)).is_none() {
            return None;
        }
        let (along, against) = if inst.op == Op::FunnelLeft { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
        let (kept, carried) = (self.binary_imm(along, kept, amount), self.binary_imm(against, carried, bits - amount));
        Some(self.or(kept, carried))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        match (self.constant(condition), self.constant(a), self.constant(b)) {
            (Some(known), ..) => Some(if known != 0 { a } else { b }),
            _ if a == b => Some(a),
            (_, Some(1), Some(0)) => Some(self.resize(condition, self.ty(a))),
            (_, Some(0), Some(1)) => {
                let inverse = self.xor_imm(condition, 1);
                Some(self.resize(inverse, self.ty(a)))
            }
            (_, _, Some(0)) if self.ty(a) == Ty::I32 && self.width(a) <= 1 => Some(self.and(condition, a)),
            (_, Some(1), _) if self.ty(b) == Ty::I32 && self.width(b) <= 1 => Some(self.or(condition, b)),
            _ => None,
        }
    }

    fn simplify_join(&mut self, low: Value, high: Value) -> Option<Value> {
        let (low, high) = (self.function[low], self.function[high]);
        match (low.op, high.op) {
            (Op::Const, Op::Const) if low.ty != Ty::V128 => {
                Some(self.int(Ty::F64, high.imm << 32 | low.imm & 0xffff_ffff))
            }
            (Op::Half, Op::Half) if low.args == high.args && (low.imm, high.imm) == (0, 1) => Some(low.args[0]),
            _ => None,
        }
    }

    fn simplify_unary(&mut self, inst: &mut Inst) -> Option<Value> {
        let (a, ty) = (inst.args[0], inst.ty);
        let inner = self.function[a];
        if inner.op == Op::Const {
            let bits = match inst.op {
                Op::SignExtend(from) => from.wrap(inner.imm),
                Op::ZeroExtend => Ty::I32.unsigned(inner.imm) as i64,
                Op::Half => inner.imm >> (32 * inst.imm),
                Op::FNeg => inner.imm ^ 1 << (ty.bits() - 1),
                _ => inner.imm,
            };
            return Some(self.int(ty, bits));
        }
        match (inst.op, inner.op) {
            (Op::SignExtend(from), _) if self.width(a) < from.bits() => Some(self.resize(a, ty)),
            (Op::SignExtend(from), Op::Receive) if ty == inner.ty && self.sign_extended.contains(&(a, from.bits())) => {
                Some(a)
            }
            (Op::SignExtend(from), Op::SignExtend(first)) if first.bits() <= from.bits() => {
                Some(self.unary(inner.op, ty, inner.args[0]))
            }
            (Op::SignExtend(from), _) => {
                inst.args[0] = self.low_bits(a, from.bits());
                None
            }
            (Op::Truncate, Op::ZeroExtend) | (Op::Bitcast, Op::Bitcast) => Some(inner.args[0]),
            (Op::Truncate, Op::SignExtend(Ty::I32)) => Some(self.resize(inner.args[0], ty)),
            (Op::ZeroExtend, Op::Truncate) if self.width(inner.args[0]) <= 32 => Some(inner.args[0]),
            (Op::Half, Op::Join) if self.ty(inner.args[0]) == ty => Some(inner.args[inst.imm as usize]),
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, op: Op, a: Value, y: i64) -> Option<Value> {
        let inner = self.function[a];
        let ty = inner.ty;
        let inner_constant = if inner.args[1] == Value::NONE { None } else { self.constant(inner.args[1]) };
        let unsigned = ty.unsigned(y);
        Some(match (op, y) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::RotateRight, 0) => a,
            (Op::Mul | Op::And | Op::MulHighUnsigned, 0) | (Op::MulHighUnsigned, 1) => self.zero(ty),
            (Op::Or, -1) => self.int(ty, -1),
            (Op::Shl | Op::LShr | Op::AShr, _) if y as u64 >= ty.bits().into() => self.zero(ty),
            (Op::Sub, _) => self.add_imm(a, y.wrapping_neg()),
            (Op::Add, _)
                if matches!((inner.op, self.folds_symbol_offsets), (Op::Stack(_), _) | (Op::Symbol(_), true)) =>
            {
                let offset = inner.imm.checked_add(y).filter(|offset| offset.unsigned_abs() < MAX_FOLDED_OFFSET)?;
                self.floating(inner.op, ty, offset)
            }
            (Op::Mul, -1) => self.negate(a),
            (Op::Mul, _) if unsigned.is_power_of_two() => self.shl_imm(a, unsigned.trailing_zeros().into()),
            (Op::And, _) if y.trailing_ones() >= self.width(a) => a,
            (Op::And, _) if y.trailing_zeros() >= self.width(a) => self.zero(ty),
            (Op::And, _) if inner.op == Op::And => self.and_imm(inner.args[0], inner_constant? & y),
            (Op::And, _) => {
                let source = self.low_bits(a, 64 - unsigned.leading_zeros());
                return (source != a).then(|| self.and_imm(source, y));
            }
            (Op::LShr, _) if y >= self.width(a).into() => self.zero(ty),
            (Op::AShr, _) if self.width(a) < ty.bits() => self.lshr_imm(a, y),
            (Op::Xor, 1) => match inner.op {
                Op::Compare(cond) => self.compare(cond.inverse(), inner.args[0], inner.args[1]),
                Op::Xor if inner_constant == Some(1) => inner.args[0],
                _ => return None,
            },
            (Op::Compare(Cond::Ult), 0) => self.int(Ty::I32, 0),
            (Op::Compare(Cond::Uge), 0) => self.int(Ty::I32, 1),
            (Op::Compare(Cond::Ne), 0) | (Op::Compare(Cond::Eq), 1) if self.width(a) <= 1 => self.resize(a, Ty::I32),
            (Op::Compare(Cond::Eq), 0) | (Op::Compare(Cond::Ne), 1) if self.width(a) <= 1 => {
                let bit = self.resize(a, Ty::I32);
                self.xor_imm(bit, 1)
            }
            (Op::Compare(Cond::Sgt), -1) => self.compare_imm(Cond::Sge, a, 0),
            (Op::Compare(Cond::Slt), 1) => self.compare_imm(Cond::Sle, a, 0),
            _ => return None,
        })
    }
}

fn fold(op: Op, ty: Ty, x: i64, y: i64) -> Option<i64> {
    let (ux, uy) = (ty.unsigned(x), ty.unsigned(y));
    let amount = y as u32 & (ty.bits() - 1);
    Some(match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::MulHighUnsigned => ((u128::from(ux) * u128::from(uy)) >> ty.bits()) as i64,
        Op::MulHighSigned => ((i128::from(x) * i128::from(y)) >> ty.bits()) as i64,
        Op::UDiv => ux.checked_div(uy)? as i64,
        Op::URem => ux.checked_rem(uy)? as i64,
        Op::SDiv => x.checked_div(y)?,
        Op::SRem => x.checked_rem(y)?,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Shl | Op::LShr if y as u64 >= ty.bits().into() => 0,
        Op::Shl => x << amount,
        Op::LShr => (ux >> amount) as i64,
        Op::AShr => x >> amount,
        Op::RotateRight => (ux >> amount | ux << ((ty.bits() - amount) % ty.bits())) as i64,
        Op::Compare(cond) => cond.holds(x, y).into(),
        _ => return None,
    })
}
