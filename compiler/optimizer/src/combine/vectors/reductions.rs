//! Reductions, and loads and stores under a constant mask.

use super::{POISON, Shuffle, demanded, extract_at, length_of};
use crate::combine::{erased, with_operand};
use crate::prelude::*;

use Intrinsic as I;

pub(in crate::combine) fn reduction(f: &mut Func, inst: Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (position, ty) = (f.call_args(inst).len(), f[inst].ty);
    let vector = f.operand(inst, position);
    let is_ordered = matches!(intrinsic, I::ReduceFAdd | I::ReduceFMul) && !f.has(inst, Flags::REASSOC);
    if !is_ordered && let Some(source) = reordered_from(f, vector) {
        return with_operand(f, inst, position, source);
    }
    let length = length_of(f, vector).filter(|_| f.width(vector) > 0)?;
    let (extension, flags) = match f.shape(vector) {
        Shape::Cast(op @ (ZExt | SExt), narrow) => (op, narrow),
        _ => (ZExt, vector),
    };
    if f.width(flags) != 1 {
        let is_bitwise = matches!(intrinsic, I::ReduceAnd | I::ReduceOr) && flags != vector;
        if is_bitwise {
            let narrow = f.call_intrinsic(intrinsic, f.ctx().scalar_type(f.ty(flags)), &[flags]);
            return Some(f.cast(extension, narrow, ty));
        }
        // The sum of equal lanes is a product.
        let splat =
            Shuffle::unary(f, vector).filter(|splat| intrinsic == I::ReduceAdd && !splat.mask.contains(&POISON))?;
        let scalar = extract_at(f, splat.sources[0], splat.repeated_lane()?);
        return Some(f.binary(Mul, scalar, i64::from(length)));
    }
    // Of flags, it is a question about the bits of an integer.
    let word = f.module.ctx.int_type(length);
    let bits = f.cast(BitCast, flags, word);
    let true_is_least = extension == SExt || flags == vector;
    let needs_all = match intrinsic {
        I::ReduceAdd | I::ReduceXor => {
            let count = f.call_intrinsic(I::Ctpop, word, &[bits]);
            if intrinsic == I::ReduceXor {
                let parity = f.cast(Trunc, count, Type::I1);
                return Some(f.cast(extension, parity, ty));
            }
            let count = f.resize(ZExt, count, ty);
            return Some(if extension == SExt { f.neg(count) } else { count });
        }
        I::ReduceMul if extension == SExt && length % 2 == 1 => return None,
        I::ReduceAnd | I::ReduceUMin | I::ReduceMul => true,
        I::ReduceOr | I::ReduceUMax => false,
        _ => (intrinsic == I::ReduceSMax) == true_is_least,
    };
    let result = if needs_all { f.icmp(Eq, bits, -1) } else { f.icmp(Ne, bits, 0) };
    Some(f.cast(if intrinsic == I::ReduceMul { ZExt } else { extension }, result, ty))
}

/// The vector that has the same lanes as this one, in another order.
fn reordered_from(f: &Func, vector: Value) -> Option<Value> {
    if let Shape::Intrinsic(I::VectorReverse, source, _) = f.shape(vector) {
        return Some(source);
    }
    let mut inner = Shuffle::unary(f, vector)?;
    inner.mask.sort_unstable();
    inner.mask.into_iter().eq(0..inner.length).then_some(inner.sources[0])
}

/// `masked.load`, `masked.store`, `masked.gather` and `masked.scatter`.
pub(in crate::combine) fn masked_access(f: &mut Func, inst: Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (&[first, second, third], ty) = (f.call_args(inst), f[inst].ty) else { return None };
    let is_read = matches!(intrinsic, I::MaskedLoad | I::MaskedGather);
    let (mask, access) = if is_read { (second, f.param_align(inst, 0)) } else { (third, f.param_align(inst, 1)) };
    let (access, is_full) = (Access::plain(access), f.int(mask).is_some_and(|mask| mask.is_one()));
    // Lanes that are no whole bytes lie differently in a vector that is accessed at once.
    let element = f.ctx().scalar_type(if is_read { ty } else { f.ty(first) });
    let is_packed = f.ctx().bits_of(element) == 8 * f.ctx().size_of(element);
    match intrinsic {
        _ if f.is_zero(mask) => return if is_read { Some(third) } else { erased(f, inst) },
        I::MaskedLoad if is_packed && (is_full || f.is_speculatable_load(first, ty, access)) => {
            let whole = f.load(ty, first, access);
            let whole = f.named(whole, "unmaskedload");
            return Some(if is_full { whole } else { f.select(mask, whole, third) });
        }
        I::MaskedStore if is_packed && is_full => {
            f.store(first, second, access);
            return erased(f, inst);
        }
        _ => {}
    }
    length_of(f, mask).filter(|&length| length <= u64::BITS && f.is_immediate(mask))?;
    let lanes = f.module.ctx.elements(mask.as_const()?)?;
    let may_be = |truth: bool| -> u64 {
        (0..).zip(&lanes).filter(|(_, lane)| **lane != Constant::bool(!truth)).map(|(at, _): (u32, _)| 1 << at).sum()
    };
    let (index, wanted) = if is_read { (3, may_be(false)) } else { (1, may_be(true)) };
    demanded::operand(f, inst, index, wanted, 6)
}

impl Func<'_> {
    /// Whether a load that the program does not make is harmless, and would alarm no sanitizer.
    pub(in crate::combine) fn is_speculatable_load(&self, pointer: Value, ty: Type, access: Access) -> bool {
        let sanitizers = [AttrKind::SanitizeAddress, AttrKind::SanitizeThread, AttrKind::SanitizeHwAddress];
        self.can_load(pointer, ty, access.align) && !sanitizers.iter().any(|&kind| self.is_marked(kind))
    }
}
