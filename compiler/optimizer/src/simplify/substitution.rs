//! What an expression becomes where one value is known to equal another.

use flint_ir::eval;

use super::{Query, Site};
use crate::prelude::*;

/// How many instructions deep the old value is looked for.
const MAX_LEVELS: u32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Substitution<'a> {
    /// Each old value with the new one.
    pairs: &'a [(Value, Value)],
    /// Whether the answer must be as poisonous as the expression, so that the expression can stand in for it.
    is_exact: bool,
    site: Site,
}

impl<'a> Substitution<'a> {
    pub(super) fn refining(pairs: &'a [(Value, Value)], site: Site) -> Self {
        Substitution { pairs, is_exact: false, site }
    }

    pub(super) fn exact(pairs: &'a [(Value, Value)], site: Site) -> Self {
        Substitution { pairs, is_exact: true, site }
    }

    /// Whether `new` can stand for an `old` that compares equal to it.
    pub(super) fn is_allowed(f: &Func, old: Value, new: Value) -> bool {
        if new.as_const().is_some() && !f.is_never_undef(new) {
            return false;
        }
        // Equal pointers need not point into the same object.
        !f.ctx().is_ptr(f.ctx().scalar_type(f.ty(old)))
            || (f.is_zero(new) && (f.is_vector(old) || !f.null_is_valid(new)))
            || (f.is_pointer(old) && f.underlying_object(old) == f.underlying_object(new))
    }

    /// What a value simplifies to, if the substitution makes it simpler.
    pub(super) fn apply(self, f: &mut Func, value: Value) -> Option<Value> {
        self.within(f, value, MAX_LEVELS)
    }

    fn within(self, f: &mut Func, value: Value, levels: u32) -> Option<Value> {
        if let Some(&(_, new)) = self.pairs.iter().find(|pair| pair.0 == value) {
            return Some(new);
        }
        let inst = value.as_inst().filter(|&inst| levels > 0 && self.passes_through(f, inst))?;
        let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
        let mut operands = f.operand_list(inst);
        for operand in &mut operands {
            *operand = self.within(f, *operand, levels - 1).unwrap_or(*operand);
        }
        if operands[..] == *f.operands(inst)
            || operands.iter().any(|&x| f.is_undef(x) && (self.is_exact || !f.is_poison(x)))
        {
            return None;
        } else if self.is_exact {
            return self.exactly(f, inst, &operands);
        }
        // The simplified value holds where the pairs are equal, and the conditions of the place hold there too.
        let site = Site { at: self.site.at.filter(|_| op != Op::Select), ..self.site.inner()? };
        super::dispatch(f, op, Query { flags, ty, operands: &operands, site }).filter(|&simpler| simpler != value)
    }

    fn passes_through(self, f: &Func, inst: Inst) -> bool {
        // Vectors are equal in some lanes only.
        let is_lane_wise = self.pairs.iter().any(|pair| f.is_vector(pair.0));
        match f[inst].op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::FNeg | Op::Gep(_) => true,
            Op::Cast(op) => !is_lane_wise || op != BitCast,
            Op::ExtractValue(_) => true,
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) | Op::InsertValue(_) => !is_lane_wise,
            Op::Call(_) => f
                .intrinsic(inst)
                .is_some_and(|intrinsic| super::intrinsic_constants::is_lane_wise(intrinsic) && f.is_pure(inst)),
            _ => false,
        }
    }

    fn exactly(self, f: &mut Func, inst: Inst, operands: &[Value]) -> Option<Value> {
        let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
        let is = |operand, test: fn(&Int) -> bool| f.int(operand).is_some_and(|int| test(&int));
        let is_identity = |op, operand| match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr => is(operand, Int::is_zero),
            Mul | UDiv => is(operand, Int::is_one),
            And => is(operand, Int::is_all_ones),
            _ => false,
        };
        let absorbs = |op, operand| match op {
            And | Mul => is(operand, Int::is_zero),
            Or => is(operand, Int::is_all_ones) && flags.is_empty(),
            _ => false,
        };
        // The values that were compared are not poison, or the comparison would be.
        let is_defined = |operand| self.pairs.iter().any(|pair| pair.1 == operand);
        let cannot_be_poison = || self.pairs.iter().any(|pair| f.poison_implies_poison(inst.into(), pair.0));
        match (op, operands) {
            (Op::Binary(op), &[a, b]) if is_identity(op, b) => Some(a),
            (Op::Binary(op), &[a, b]) if op.is_commutative() && is_identity(op, a) => Some(b),
            (Op::Binary(And | Or), &[a, b]) if a == b && flags.is_empty() => Some(a),
            (Op::Binary(Sub | Xor), &[a, b]) if a == b && is_defined(a) => Some(f.zero(ty)),
            (Op::Binary(op), &[a, b]) if let (Some(a), Some(b)) = (f.int(a), f.int(b)) => {
                Some(f.constant(ty, eval::int_binary(op, flags, &a, &b).ok()?))
            }
            (Op::Binary(op), &[a, b]) if (absorbs(op, a) || absorbs(op, b)) && cannot_be_poison() => {
                Some(if absorbs(op, a) { a } else { b })
            }
            (Op::Gep(_), &[base, index]) if is(index, Int::is_zero) && f.ty(base) == ty => Some(base),
            // The running program's library may round otherwise.
            (Op::Call(_), _) if f.ctx().is_float(f.ctx().scalar_type(f.ty(operands[1]))) => None,
            // Folding ignores flags, and makes a number of an `undef` that was not.
            _ if !f.has_poison_sources(inst) => {
                super::fold_constants(f, op, flags, ty, operands).filter(|&folded| f.is_well_defined(folded))
            }
            _ => None,
        }
    }
}
