//! Regroups an operation whose operands partly change, so that those which do not meet before the loop.

use super::Motion;
use crate::passes::loops::records;
use crate::prelude::*;

const REGROUPED: Stat = Stat("licm", "Number of expressions regrouped to hoist a part");

impl Motion<'_> {
    /// Returns whether the instruction has been replaced.
    pub(super) fn regroup(&self, f: &mut Func, inst: Inst) -> bool {
        let replacement = match f.shape(inst) {
            Shape::ICmp(predicate, a, b) => {
                self.move_across_comparison(f, inst, predicate, a, b);
                None
            }
            Shape::Binary(op @ (Add | Mul | And | Or | Xor | FAdd | FMul), a, b) => self
                .join_bounds(f, inst)
                .or_else(|| self.factor_in(f, inst, op, a, b))
                .or_else(|| self.associate(f, inst, op, a, b)),
            Shape::Select(..) => self.join_bounds(f, inst),
            _ if let Op::Gep(_) = f[inst].op => self.swap_offsets(f, inst),
            _ => None,
        };
        let Some(value) = replacement else { return false };
        f.body.replace_all_uses(inst, value);
        for operand in f
            .operand_list(inst)
            .into_iter()
            .filter(|&operand| f.has_one_use(operand))
            .filter_map(Value::as_inst)
            .collect::<List<_>>()
        {
            records::salvage(f, operand);
        }
        f.erase_with_operands(inst);
        f.count(REGROUPED);
        true
    }

    /// Of two values, the one that changes and the one that does not.
    fn apart(&self, f: &Func, a: Value, b: Value) -> Option<(Value, Value)> {
        match (self.is_invariant(f, a), self.is_invariant(f, b)) {
            (false, true) => Some((a, b)),
            (true, false) => Some((b, a)),
            _ => None,
        }
    }

    fn outside<'f, 'm>(&self, f: &'f mut Func<'m>) -> &'f mut Func<'m> {
        f.before(f.end(self.preheader))
    }

    /// `(v op a) op b = v op (a op b)`
    fn associate(&self, f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (inner, second) = self.apart(f, a, b)?;
        let (x, y) = f.operands_of(inner, op).filter(|_| f.uses(inner).nth(2).is_none())?;
        let (varying, first) = self.apart(f, x, y)?;
        let mut flags = f.flags(inst) & f.flags(inner);
        if op.is_float() && !flags.contains(Flags::REASSOC | Flags::NSZ) {
            return None;
        } else if op == Mul || (op == Add && !flags.contains(Flags::NUW)) {
            flags = Flags::empty();
        }
        let fixed = self.outside(f).flagged(op, flags, first, second);
        f.named(fixed, "invariant.op");
        let result = f.before(inst).flagged(op, flags, varying, fixed);
        Some(f.named_after(result, inst, ".reass"))
    }

    /// `(v * a + w * b) * c = v * (a * c) + w * (b * c)`
    fn factor_in(&self, f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let is_free = |f: &Func, value: Value| !op.is_float() || f.has(value, Flags::REASSOC | Flags::NSZ);
        let (sum, factor) = self.apart(f, a, b).filter(|_| matches!(op, Mul | FMul) && is_free(f, inst.into()))?;
        let (mut pending, mut sums, mut products): (List<Value>, List<Inst>, List<_>) =
            (smallvec![sum], List::new(), List::new());
        while let Some(term) = pending.pop() {
            let own =
                term.as_inst().filter(|&own| f.has_one_use(own) && is_free(f, term) && !self.is_invariant(f, term))?;
            if let Some((x, y)) = f.operands_of(term, if op == Mul { Add } else { FAdd }) {
                pending.extend([x, y]);
                sums.push(own);
            } else {
                let (x, y) = f.operands_of(term, op)?;
                products.push((own, usize::from(self.apart(f, x, y)?.1 == y)));
            }
            if sums.len().max(products.len()) > self.options.max_factored[usize::from(op.is_float())] {
                return None;
            }
        }
        for (product, side) in products {
            let (flags, fixed) = (if op == Mul { Flags::empty() } else { f[product].flags }, f.operand(product, side));
            let scaled = self.outside(f).flagged(op, flags, fixed, factor);
            f.named(scaled, if op == Mul { "factor.op.mul" } else { "factor.op.fmul" });
            f.body.set_operand(product, side, scaled);
            f.body[product].flags = flags;
            f.name_copy(product, product, ".reass");
        }
        for sum in sums.into_iter().filter(|_| op == Mul) {
            f.body[sum].flags = Flags::empty();
        }
        Some(sum)
    }

    /// `v < a && v < b = v < min(a, b)`
    fn join_bounds(&self, f: &mut Func, inst: Inst) -> Option<Value> {
        let (op, first, second) = f.logical(inst.into())?;
        let bound = |test: Value| {
            let Shape::ICmp(predicate, a, b) = f.shape(test) else { return None };
            let (varying, fixed) =
                self.apart(f, a, b).filter(|_| f.has_one_use(test) && f.width(a) > 0 && !f.is_vector(a))?;
            Some((if varying == a { predicate } else { predicate.swapped() }, varying, fixed))
        };
        let ((predicate, varying, a), (other, twin, mut b)) = (bound(first)?, bound(second)?);
        let extreme = crate::ir::min_max_intrinsic(if op == And { predicate } else { predicate.swapped() });
        let (extreme, ty) = (extreme.filter(|_| (other, twin) == (predicate, varying))?, f.ty(a));
        // The second bound may have been poison where the first decided.
        if f[inst].op == Op::Select {
            let frozen = self.outside(f).emit(Op::Freeze, ty, &[b]);
            b = f.named_after(frozen, b, ".fr");
        }
        let joined = self.outside(f).call_intrinsic(extreme, ty, &[a, b]);
        let (sign, end) = (
            if predicate.is_signed() { "s" } else { "u" },
            if matches!(extreme, Intrinsic::SMin | Intrinsic::UMin) { "min" } else { "max" },
        );
        f.named(joined, format!("invariant.{sign}{end}"));
        let test = f.before(inst).icmp(predicate, varying, joined);
        f.body.take_name(test, inst);
        Some(test)
    }

    /// `gep (gep p, v), a = gep (gep p, a), v`
    fn swap_offsets(&self, f: &mut Func, inst: Inst) -> Option<Value> {
        let inner =
            f.operand(inst, 0).as_inst().filter(|&inner| matches!(f[inner].op, Op::Gep(_)) && f.has_one_use(inner))?;
        let is_fixed = |&value: &Value| self.is_invariant(f, value);
        let (mut fixed, mut varying) = (f.operand_list(inst), f.operand_list(inner));
        // A constant offset is free in an address.
        let is_free = fixed[1..].iter().all(|index| index.as_const().is_some());
        if is_free
            || is_fixed(&inner.into())
            || !is_fixed(&varying[0])
            || !fixed[1..].iter().all(is_fixed)
            || f.is_vector(inst)
        {
            return None;
        }
        let ascends = fixed[1..].iter().chain(&varying[1..]).all(|&index| f.is_non_negative(index));
        let flags = if ascends && f.has(inst, Flags::INBOUNDS) && f.has(inner, Flags::INBOUNDS) {
            Flags::INBOUNDS
        } else {
            Flags::empty()
        };
        let (outer_op, inner_op, ty) = (f[inst].op, f[inner].op, f[inst].ty);
        fixed[0] = varying[0];
        varying[0] = self.outside(f).compute(outer_op, flags, ty, &fixed);
        f.named(varying[0], "invariant.gep");
        let result = f.before(inst).compute(inner_op, flags, ty, &varying);
        Some(f.named(result, "gep"))
    }

    /// `v + a < b = v < b - a`, and the like for `sub`, if nothing wraps.
    fn move_across_comparison(
        &self,
        f: &mut Func,
        test: Inst,
        predicate: IntPredicate,
        a: Value,
        b: Value,
    ) -> Option<()> {
        let (side, bound) = self.apart(f, a, b).filter(|_| !predicate.is_equality())?;
        let (mut predicate, flag) =
            (if side == a { predicate } else { predicate.swapped() }, no_wrap(predicate.is_signed()));
        let Shape::Binary(op @ (Add | Sub), x, y) = f.shape(side) else { return None };
        let (varying, fixed) = self.apart(f, x, y).filter(|_| f.has(side, flag) && f.has_one_use(side))?;
        let (op, left, right) = match op {
            Add => (Sub, bound, fixed),
            _ if varying == x => (Add, fixed, bound),
            _ => {
                predicate = predicate.swapped();
                (Sub, fixed, bound)
            }
        };
        if !f.provable_wrap_flags(op, left, right).contains(flag) {
            return None;
        }
        let moved = self.outside(f).flagged(op, flag, left, right);
        f.named(moved, "invariant.op");
        f.body.set_operands(test, &[varying, moved]);
        (f.body[test].op, f.body[test].flags) = (Op::ICmp(predicate), Flags::empty());
        records::salvage(f, side.as_inst()?);
        f.erase_if_dead([side]);
        f.count(REGROUPED);
        Some(())
    }
}
