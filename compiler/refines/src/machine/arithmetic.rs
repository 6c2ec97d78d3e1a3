//! Integer operations and conversions on one lane. The numbers come from `flint_ir::eval`; this adds the free bits.

use flint_ir::eval::{self, Fault, Scalar};
use flint_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate, Type, TypeKind};
use smallvec::SmallVec;

use super::{FEW_FREE_BITS, Machine};
use crate::stop::{Doubt, Step, Stop};
use crate::value::{Bits, Lane, Origin, Pointer};

const MOST_COMPARISONS: usize = 16;

pub(super) fn outcome(result: Result<Bits, Fault>) -> Step<Lane> {
    match result {
        Ok(bits) => Ok(Lane::Bits(bits)),
        Err(Fault::Poison) => Ok(Lane::Poison),
        Err(Fault::DivisionByZero) => Err(Stop::Undefined("division by zero")),
        Err(Fault::DivisionOverflow) => Err(Stop::Undefined("division overflow")),
    }
}

/// Covers what `compute` gives for every member of the operands, or is `None` if there are too many to try.
pub(super) fn over_members(
    operands: &[Bits],
    mut compute: impl FnMut(&[Int]) -> Result<Bits, Fault>,
) -> Option<Result<Bits, Fault>> {
    let free: u32 = operands.iter().map(Bits::free_count).sum();
    if free > FEW_FREE_BITS {
        return None;
    }
    let undef = operands.iter().any(Bits::is_undef);
    let mut covered: Option<Result<Bits, Fault>> = None;
    for mut index in 0..1u64 << free {
        let mut members = SmallVec::<[Int; 3]>::new();
        for operand in operands {
            members.push(operand.member(index));
            index >>= operand.free_count();
        }
        covered = Some(match (compute(&members), covered) {
            (result, None) => result,
            (Ok(result), Some(Ok(earlier))) => Ok(result.join(&earlier, undef)),
            (Ok(_) | Err(Fault::Poison), Some(Err(fault))) | (Err(fault), _) => Err(fault),
        });
    }
    covered
}

impl Machine<'_, '_> {
    pub(super) fn int_binary(&mut self, op: BinaryOp, flags: Flags, left: &Lane, right: &Lane) -> Step<Lane> {
        if let (Some(left), Some(right)) = (left.as_known(), right.as_known()) {
            self.spend(left.width() as usize / 64)?;
            return outcome(eval::int_binary(op, flags, left, right).map(Bits::known));
        }
        let may_be_zero = *right == Lane::Poison || matches!(right, Lane::Bits(bits) if bits.value.is_zero());
        if op.is_division() && may_be_zero {
            return Err(Stop::Undefined("division by zero, poison or undef"));
        }
        let (left, right) = match (self.number(left)?, self.number(right)?) {
            (Some(left), Some(right)) => (left, right),
            // Poison might be the least signed value.
            (None, Some(right)) if self.is_source() && may_overflow_division(op, None, &right) => {
                return Err(Stop::Undefined("division overflow"));
            }
            _ => return Ok(Lane::Poison),
        };
        let operands = [left, right];
        let tried =
            over_members(&operands, |members| eval::int_binary(op, flags, &members[0], &members[1]).map(Bits::known));
        outcome(tried.unwrap_or_else(|| cover_binary(op, flags, &operands[0], &operands[1])))
    }

    pub(super) fn int_compare(
        &mut self,
        predicate: IntPredicate,
        flags: Flags,
        left: &Lane,
        right: &Lane,
    ) -> Step<Lane> {
        let (Some(left), Some(right)) = (self.number(left)?, self.number(right)?) else { return Ok(Lane::Poison) };
        let same_sign = flags.contains(Flags::SAMESIGN);
        let is_sign_free = left.mask().is_negative() || right.mask().is_negative();
        if same_sign && (is_sign_free || left.value.is_negative() != right.value.is_negative()) {
            return Ok(Lane::Poison);
        }
        if let (Some(left), Some(right)) = (left.as_known(), right.as_known()) {
            if self.notes.comparisons.len() < MOST_COMPARISONS {
                self.notes.comparisons.push((left.clone(), right.clone()));
            }
            return Ok(Lane::bool(eval::int_compare(predicate, left, right)));
        }
        let unknown = Lane::Bits(Bits::any(1, left.is_undef() || right.is_undef()));
        if predicate.is_equality() {
            let differ = !left.value.xor(&right.value).and(&left.mask().or(&right.mask()).not()).is_zero();
            return Ok(if differ { Lane::bool(predicate == IntPredicate::Ne) } else { unknown });
        }
        // An order holds throughout if it holds, or fails, at both extremes.
        let [(left_least, left_most), (right_least, right_most)] =
            [&left, &right].map(|bits| extremes(bits, predicate.is_signed()));
        let one_end = eval::int_compare(predicate, &left_least, &right_most);
        let other_end = eval::int_compare(predicate, &left_most, &right_least);
        Ok(if one_end == other_end { Lane::bool(one_end) } else { unknown })
    }

    pub(super) fn cast(&mut self, op: CastOp, flags: Flags, lane: &Lane, from: Type, to: Type) -> Step<Lane> {
        let width = self.shapes.width(to);
        match (op, lane) {
            (CastOp::Trunc | CastOp::ZExt | CastOp::SExt, _) => {}
            (CastOp::AddrSpaceCast, _) => return self.cast_address_space(lane, width),
            (CastOp::PtrToInt | CastOp::PtrToAddr, &Lane::Pointer(pointer)) if u32::from(pointer.width) == width => {
                return Ok(Lane::Pointer(Pointer { origin: Origin::Integer, ..pointer }));
            }
            (CastOp::IntToPtr, &Lane::Pointer(pointer)) if u32::from(pointer.width) == width => {
                return Ok(Lane::Pointer(Pointer { origin: Origin::Integer, ..pointer }));
            }
            (CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr, _) => {}
            _ => return self.float_cast(op, flags, lane, from, to),
        }
        self.shapes.parts(to)?;
        let Some(bits) = self.number(lane)? else { return Ok(Lane::Poison) };
        let convert =
            |members: &[Int]| match eval::cast(op, flags, &Scalar::Int(members[0].clone()), &TypeKind::Int(width)) {
                Some(Ok(Scalar::Int(result))) => Ok(Bits::known(result)),
                _ => Err(Fault::Poison),
            };
        outcome(over_members(std::slice::from_ref(&bits), convert).unwrap_or_else(|| {
            // The extremes break a flag's promise if any member does.
            let (least, most) = extremes(&bits, true);
            for member in [least, most, bits.greatest()] {
                convert(&[member])?;
            }
            Ok(bits
                .rearranged(|int| if op == CastOp::SExt { int.sext_or_trunc(width) } else { int.zext_or_trunc(width) }))
        }))
    }

    fn cast_address_space(&mut self, lane: &Lane, width: u32) -> Step<Lane> {
        Ok(match lane {
            Lane::Poison => Lane::Poison,
            Lane::Pointer(pointer) => {
                if u32::from(pointer.width) != width {
                    self.doubt(Doubt::Other("a cast between address spaces of different sizes"));
                }
                Lane::Pointer(Pointer { width: width as u16, ..*pointer })
            }
            Lane::Bits(bits) => {
                self.doubt(Doubt::Other("what an address is in another address space"));
                Lane::Bits(bits.rearranged(|int| int.zext_or_trunc(width)))
            }
        })
    }
}

/// The least and the greatest member.
fn extremes(bits: &Bits, signed: bool) -> (Int, Int) {
    if signed && bits.mask().is_negative() {
        let sign = Int::signed_min(bits.width());
        return (bits.value.or(&sign), bits.greatest().xor(&sign));
    }
    (bits.value.clone(), bits.greatest())
}

fn may_overflow_division(op: BinaryOp, dividend: Option<&Bits>, divisor: &Bits) -> bool {
    let width = divisor.width();
    matches!(op, BinaryOp::SDiv | BinaryOp::SRem)
        && divisor.contains(&Int::all_ones(width))
        && dividend.is_none_or(|dividend| dividend.contains(&Int::signed_min(width)))
}

/// Covers the results of an operator whose operands have many free bits.
fn cover_binary(op: BinaryOp, flags: Flags, left: &Bits, right: &Bits) -> Result<Bits, Fault> {
    let undef = left.is_undef() || right.is_undef();
    let width = left.width();
    if may_overflow_division(op, Some(left), right) {
        return Err(Fault::DivisionOverflow);
    }
    let longest_shift = right.greatest().to_u64().filter(|&count| count < width.into());
    if !flags.is_empty() || op.is_shift() && longest_shift.is_none() {
        return Err(Fault::Poison);
    }
    let between = |least: Int, most: Int| Bits::with_free(least.clone(), least.xor(&most), undef);
    let is_zero = |bits: &Bits| bits.greatest().is_zero();
    Ok(match (op, right.as_known()) {
        (BinaryOp::And, _) => between(left.value.and(&right.value), left.greatest().and(&right.greatest())),
        (BinaryOp::Or, _) => between(left.value.or(&right.value), left.greatest().or(&right.greatest())),
        (BinaryOp::Xor, _) => Bits::with_free(left.value.xor(&right.value), left.mask().or(&right.mask()), undef),
        (BinaryOp::Shl, Some(count)) => left.rearranged(|int| int.shl(count.low_u64() as u32)),
        (BinaryOp::LShr, Some(count)) => left.rearranged(|int| int.lshr(count.low_u64() as u32)),
        (BinaryOp::AShr, Some(count)) => left.rearranged(|int| int.ashr(count.low_u64() as u32)),
        (BinaryOp::Mul, _) if is_zero(left) || is_zero(right) => Bits::known(Int::zero(width)),
        (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _) => {
            // A carry only moves up, so the bits below the lowest free one are known.
            let mut known = left.mask().or(&right.mask()).trailing_zeros();
            if op == BinaryOp::Mul {
                known = known.max(left.greatest().trailing_zeros() + right.greatest().trailing_zeros()).min(width);
            }
            let low = eval::int_binary(op, flags, &left.value, &right.value)?;
            Bits::with_free(low, Int::high_bits(width, width - known), undef)
        }
        _ => Bits::any(width, undef),
    })
}
