//! The expression of a value.

use super::{Claim, Evolution, Expr, Extreme, Kind, Wrap};
use crate::prelude::*;

impl Evolution<'_, '_> {
    /// Whether a value is one integer or one pointer.
    pub(crate) fn is_analysable(&self, value: Value) -> bool {
        value.as_block().is_none() && (self.f.is_pointer(value) || self.f.ctx().int_width(self.f.ty(value)).is_some())
    }

    /// The expression of an [analysable](Self::is_analysable) value.
    pub(crate) fn of(&self, value: impl Into<Value>) -> Expr {
        let value = value.into();
        if let Some(known) = self.known(value) {
            return known;
        } else if let Some(int) = self.f.int(value) {
            return self.constant(int);
        }
        let is_reached = self.f.home(value).is_none_or(|block| self.dominators.contains(block));
        let expr = if is_reached { self.nested(|| self.translate(value)).flatten() } else { None };
        // Queries walk expressions as trees, so those must stay small.
        let expr = expr.filter(|&expr| !self.is_huge(expr)).unwrap_or_else(|| self.unknown(value));
        self.known(value).unwrap_or_else(|| self.record(value, expr))
    }

    fn known(&self, value: Value) -> Option<Expr> {
        self.tables.borrow().values.get(&value).copied()
    }

    pub(super) fn record(&self, value: Value, expr: Expr) -> Expr {
        self.tables.borrow_mut().values.insert(value, expr);
        self.node(expr).values.borrow_mut().push(value);
        expr
    }

    fn translate(&self, value: Value) -> Option<Expr> {
        let f = &*self.f;
        match f.shape(value) {
            Shape::Binary(op, a, b) => self.binary(value.as_inst()?, op, a, b),
            Shape::Cast(op, source) if self.is_analysable(source) => self.cast(op, source, value),
            Shape::Select(condition, a, b) => self.choice(condition, a, b),
            Shape::Intrinsic(intrinsic, a, b) => self.intrinsic(intrinsic, a, b),
            _ if let Some((source, flags, operands)) = f.as_gep(value) => self.element(value, source, flags, &operands),
            _ => {
                let inst = value.as_inst()?;
                match f[inst].op {
                    Op::Phi => self.phi(inst),
                    Op::ExtractValue(_) => {
                        let (op, signed, a, b) =
                            f.checked_operation(f.operand(inst, 0)).filter(|_| f.extracts(inst, 0))?;
                        let wrap = if op != Mul && self.is_checked(inst) { Wrap::of(signed) } else { Wrap::NONE };
                        self.arithmetic(op, self.of(a), self.of(b), wrap)
                    }
                    Op::Call(_) if f.intrinsic(inst) == Some(Intrinsic::VScale) => Some(self.vscale(f.width(value))),
                    Op::Call(_) | Op::Invoke(_) => {
                        f.returned_argument(inst).filter(|&arg| f.ty(arg) == f.ty(value)).map(|arg| self.of(arg))
                    }
                    _ => None,
                }
            }
        }
    }

    fn vscale(&self, width: u32) -> Expr {
        self.make(Kind::VScale, width, &[], Wrap::NONE)
    }

    /// Whether the result of checked arithmetic is computed wherever its operands are, and the program stops on overflow.
    fn is_checked(&self, result: Inst) -> bool {
        self.overflow_edge(result)
            .is_some_and(|(_, overflowed)| self.f[self.first_of(overflowed)].op == Op::Unreachable)
            && self.f.operand(result, 0).as_inst().is_some_and(|call| {
                let operands: List<Expr> = self.f.call_args(call).iter().map(|&arg| self.of(arg)).collect();
                self.scope_leads_to(&operands, self.f.end(self.f.parent(call)))
            })
    }

    /// Where the branch on the overflow of checked arithmetic goes without one, and with one.
    pub(super) fn overflow_edge(&self, result: Inst) -> Option<(Block, Block)> {
        let (f, pair) = (&*self.f, self.f.operand(result, 0));
        let mut flags = f.users(pair).take(8).filter(|&user| f.extracts(user, 1));
        flags.find_map(|flag| {
            let (condition, overflowed, fitted) = f.conditional_branch(f.parent(flag))?;
            (condition == flag.into() && f.single_predecessor(fitted).is_some()).then_some((fitted, overflowed))
        })
    }

    pub(crate) fn arithmetic(&self, op: BinaryOp, a: Expr, b: Expr, wrap: Wrap) -> Option<Expr> {
        match op {
            Add => Some(self.sum(&[a, b], wrap)),
            Sub => self.difference(a, b, wrap),
            Mul => Some(self.product(&[a, b], wrap)),
            UDiv => Some(self.quotient(a, b)),
            _ => None,
        }
    }

    fn firm_flags(&self, inst: Inst, wrap: Wrap) -> Wrap {
        if !wrap.is_empty() && self.has_firm_flags(inst) { wrap } else { Wrap::NONE }
    }

    fn binary(&self, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Expr> {
        let (f, width) = (&*self.f, self.f.width(a));
        let written = Wrap::from_flags(f[inst].flags);
        let power = |count: u32| self.constant(Int::one(width).shl(count));
        match op {
            Add | Sub | Mul | UDiv => {
                let (x, y) = (self.of(a), self.of(b));
                let wrap = self.firm_flags(inst, written);
                // Operands that rank alike keep the order in which they are given.
                if op == Sub && wrap.is_empty() && !self.is_constant(y) {
                    return Some(self.add(self.negate(y), x));
                }
                if wrap.is_empty() && matches!(op, Add | Mul) {
                    self.arithmetic(op, y, x, wrap)
                } else {
                    self.arithmetic(op, x, y, wrap)
                }
            }
            Or if f.has(inst, Flags::DISJOINT) => {
                Some(self.sum(&[self.of(a), self.of(b)], self.firm_flags(inst, Wrap::BOTH)))
            }
            SDiv | SRem if self.is_non_negative(self.of(a)) && self.is_non_negative(self.of(b)) => {
                self.binary(inst, if op == SDiv { UDiv } else { URem }, a, b)
            }
            URem => Some(self.remainder(self.of(a), self.of(b))),
            Shl => {
                let count = f.shift_amount(b)?;
                // `1 << (width - 1)` is negative as a factor.
                let kept = if count + 1 < width || written == Wrap::BOTH { written } else { written & Wrap::NUW };
                Some(self.product(&[self.of(a), power(count)], self.firm_flags(inst, kept)))
            }
            LShr => Some(self.quotient(self.of(a), power(f.shift_amount(b)?))),
            AShr => self.signed_shift(a, f.shift_amount(b)?),
            And if let Some(mask) = f.int(b) => self.masked(a, &mask),
            And if width == 1 => Some(self.extreme(Extreme::UMin, &[self.of(a), self.of(b)])),
            Or if width == 1 => Some(self.extreme(Extreme::UMax, &[self.of(a), self.of(b)])),
            Xor if f.is_all_ones(b) => Some(self.not(self.of(a))),
            Xor if width == 1 || f.is_int(b, Int::is_signed_min) => Some(self.add(self.of(a), self.of(b))),
            // (x & M) ^ M = ~x & M
            Xor => {
                let mask = f.int(b).filter(|mask| f.with_constant(a, And).is_some_and(|own| own.1 == *mask))?;
                let low = self.source(self.of(a), Kind::ZeroExtend)?;
                (mask == Int::low_bits(width, self.width(low))).then(|| self.extend(self.not(low), width, false))
            }
            _ => None,
        }
    }

    /// A run of bits is a quotient that is truncated and scaled back.
    fn masked(&self, value: Value, mask: &Int) -> Option<Expr> {
        let width = mask.width();
        if mask.is_zero() {
            return Some(self.constant(mask.clone()));
        }
        let (low, kept) = (mask.trailing_zeros(), width - mask.leading_zeros() - mask.trailing_zeros());
        let holes = Int::low_bits(width, kept).shl(low).and(&mask.not());
        if !holes.is_zero() && !self.f.has_zeros(value, &holes) {
            return None;
        }
        let (whole, unit) = (self.of(value), Int::one(width).shl(low));
        let mut shifted = None;
        if let Some(mut factors) = self.parts(whole, Kind::Product)
            && let Some(factor) = self.int(factors[0])
        {
            // The bits that this loses at the top are masked off.
            let common = factor.trailing_zeros().min(low);
            factors[0] = self.constant(factor.ashr(common));
            shifted = Some(self.quotient(self.product(&factors, Wrap::NONE), self.constant(unit.lshr(common))));
        }
        let unit = self.constant(unit);
        let shifted = shifted.unwrap_or_else(|| self.quotient(whole, unit));
        Some(self.mul(self.extend(self.truncate(shifted, kept), width, false), unit))
    }

    /// `((x << n) + C) >> m`, for `n >= m`, extends the sign of a narrower value.
    fn signed_shift(&self, value: Value, count: u32) -> Option<Expr> {
        let (f, width) = (&*self.f, self.f.width(value));
        if count == 0 {
            return Some(self.of(value));
        }
        let (shifted, offset) = f.with_constant(value, Add).unwrap_or((value, Int::zero(width)));
        let (source, left) = f.shifted(shifted, Shl).filter(|shift| shift.1 >= count)?;
        let narrow = width - count;
        let scaled =
            self.mul(self.truncate(self.of(source), narrow), self.constant(Int::one(narrow).shl(left - count)));
        Some(self.extend(self.add(scaled, self.constant(offset.ashr(count).zext_or_trunc(narrow))), width, true))
    }

    fn cast(&self, op: CastOp, source: Value, value: Value) -> Option<Expr> {
        let width = self.f.width(value);
        match op {
            // The flag would be lost in `a + -1 * b`.
            SExt if let Some((a, b)) = self.f.operands_of(source, Sub).filter(|_| self.f.has(source, Flags::NSW)) => {
                self.difference(self.extend(self.of(a), width, true), self.extend(self.of(b), width, true), Wrap::NSW)
            }
            Trunc | ZExt | SExt => Some(self.resize(self.of(source), width, op == SExt)),
            PtrToInt => Some(self.resize(self.address(self.of(source))?, width, false)),
            BitCast if self.f.ty(source) == self.f.ty(value) => Some(self.of(source)),
            _ => None,
        }
    }

    fn element(&self, value: Value, source: Type, flags: Flags, operands: &[Value]) -> Option<Expr> {
        let (ctx, base) = (self.f.ctx(), self.of(operands[0]));
        let width = self.width(base);
        let mut wrap = Wrap::from_flags(flags & Flags::NUW);
        wrap.set(Wrap::NSW, flags.contains(Flags::NUSW));
        wrap = value.as_inst().map_or(Wrap::NONE, |inst| self.firm_flags(inst, wrap));
        let (mut ty, mut offsets) = (source, List::new());
        for (position, &index) in operands[1..].iter().enumerate() {
            if position > 0 && ctx.is_struct(ty) {
                let field = self.f.int(index)?.to_u64().filter(|_| !ctx.is_scalable(ty))?;
                offsets.push(self.constant(Int::new(width, ctx.field_offset(ty, field as usize))));
                ty = ctx.element_type(ty, field)?;
                continue;
            }
            let outer = ty;
            if position > 0 {
                ty = ctx.element_type(ty, 0)?;
            }
            let mut size =
                self.constant(Int::new(width, if position > 0 { ctx.stride_in(outer) } else { ctx.size_of(ty) }));
            if ctx.is_scalable(ty) {
                size = self.mul(size, self.vscale(width));
            }
            offsets.push(self.product(&[self.resize(self.of(index), width, true), size], wrap));
        }
        if offsets.is_empty() {
            return Some(base);
        }
        let offset = self.sum(&offsets, wrap);
        let stays_in_memory = wrap.contains(Wrap::NUW) || (wrap.contains(Wrap::NSW) && self.is_non_negative(offset));
        Some(self.sum(&[base, offset], if stays_in_memory { Wrap::NUW } else { Wrap::NONE }))
    }

    fn intrinsic(&self, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Expr> {
        let pick = |extreme| Some(self.extreme(extreme, &[self.of(a), self.of(b)]));
        match intrinsic {
            Intrinsic::UMax => pick(Extreme::UMax),
            Intrinsic::SMax => pick(Extreme::SMax),
            Intrinsic::UMin => pick(Extreme::UMin),
            Intrinsic::SMin => pick(Extreme::SMin),
            Intrinsic::Abs => {
                // The flag makes only this call poison, and not each negation of its operand.
                let wrap = if self.effort.is_lenient && self.f.is_one(b) { Wrap::NSW } else { Wrap::NONE };
                let negated = self.product(&[self.of(a), self.number(self.of(a), -1)], wrap);
                Some(self.extreme(Extreme::SMax, &[self.of(a), negated]))
            }
            Intrinsic::Annotation | Intrinsic::PtrAnnotation => Some(self.of(a)),
            Intrinsic::USubSat => Some(self.sub(self.of(a), pick(Extreme::UMin)?)),
            Intrinsic::UAddSat => {
                let clamped = self.extreme(Extreme::UMin, &[self.of(a), self.not(self.of(b))]);
                Some(self.sum(&[clamped, self.of(b)], Wrap::NUW))
            }
            _ => None,
        }
    }

    /// `condition ? a : b`, if it is a minimum or a maximum.
    pub(super) fn choice(&self, condition: Value, a: Value, b: Value) -> Option<Expr> {
        if let Some(known) = self.f.int(condition) {
            return Some(self.of(if known.is_one() { a } else { b }));
        }
        if let Shape::ICmp(predicate, x, y) = self.f.shape(condition)
            && let Some(extreme) =
                self.compared_choice(Claim(predicate, self.of(x), self.of(y)), self.of(a), self.of(b))
        {
            return Some(extreme);
        }
        if self.f.width(a) != 1 || (self.f.int(a).is_none() && self.f.int(b).is_none()) {
            return None;
        }
        // c ? x : C = C + (c && x - C)
        let (mut condition, mut varying, mut fixed) = (self.of(condition), self.of(a), self.of(b));
        if self.is_constant(varying) {
            (condition, varying, fixed) = (self.not(condition), fixed, varying);
        }
        Some(self.add(fixed, self.lazy_min(&[condition, self.sub(varying, fixed)])))
    }

    fn compared_choice(&self, Claim(predicate, x, y): Claim, a: Expr, b: Expr) -> Option<Expr> {
        let (width, signed) = (self.width(a), predicate.is_signed());
        match predicate {
            Ne => self.compared_choice(Claim(Eq, x, y), b, a),
            Ult | Ule | Slt | Sle => self.compared_choice(Claim(predicate.swapped(), y, x), a, b),
            // Two pointers with one address may belong to different objects.
            _ if self.is_pointer(a) && !self.effort.is_lenient => None,
            Eq if self.is_zero(y) && !self.is_pointer(x) && !self.is_pointer(a) => {
                // x == 0 ? C + z : x + z = umax(x, C) + z, for a C of 0 or 1.
                if self.width(x) <= width {
                    let x = self.extend(x, width, false);
                    let shared = self.sub(b, x);
                    let least = self.sub(a, shared);
                    if self.is_int(least, |least| least.active_bits() <= 1) {
                        return Some(self.add(self.extreme(Extreme::UMax, &[x, least]), shared));
                    }
                }
                // x == 0 ? 0 : umin(x, z) = x && umin(x, z)
                let x = self.source(x, Kind::ZeroExtend).unwrap_or(x);
                let is_lazy = self.is_zero(a) && self.width(x) <= width && self.is_minimum_over(b, x);
                is_lazy.then(|| self.lazy_min(&[self.extend(x, width, false), b]))
            }
            _ if predicate == Eq || self.width(x) > width => None,
            _ if self.is_pointer(a) && (a, b) == (x, y) => Some(self.extreme(Extreme::max(signed), &[x, y])),
            _ if self.is_pointer(a) && (a, b) == (y, x) => Some(self.extreme(Extreme::min(signed), &[x, y])),
            // x > y ? x + z : y + z = max(x, y) + z
            _ => {
                let (x, y) =
                    (self.extend(self.address(x)?, width, signed), self.extend(self.address(y)?, width, signed));
                for (extreme, first, second) in [(Extreme::max(signed), x, y), (Extreme::min(signed), y, x)] {
                    let shared = self.sub(a, first);
                    if shared == self.sub(b, second) {
                        return Some(self.add(self.extreme(extreme, &[x, y]), shared));
                    }
                }
                None
            }
        }
    }

    fn is_minimum_over(&self, expr: Expr, operand: Expr) -> bool {
        expr == operand
            || (matches!(self.kind(expr), Kind::LazyMin | Kind::Extreme(Extreme::UMin) | Kind::ZeroExtend)
                && self.operands(expr).iter().any(|&part| self.is_minimum_over(part, operand)))
    }
}

impl Func<'_> {
    /// The operation of a call such as `llvm.sadd.with.overflow`, whether it is signed, and its operands.
    pub(crate) fn checked_operation(&self, value: Value) -> Option<(BinaryOp, bool, Value, Value)> {
        let Shape::Intrinsic(intrinsic, a, b) = self.shape(value) else { return None };
        let (op, signed) = match intrinsic {
            _ if self.is_vector(a) => return None,
            Intrinsic::SAddWithOverflow => (Add, true),
            Intrinsic::UAddWithOverflow => (Add, false),
            Intrinsic::SSubWithOverflow => (Sub, true),
            Intrinsic::USubWithOverflow => (Sub, false),
            Intrinsic::SMulWithOverflow => (Mul, true),
            Intrinsic::UMulWithOverflow => (Mul, false),
            _ => return None,
        };
        Some((op, signed, a, b))
    }

    /// Whether an instruction is the `extractvalue` of this field.
    pub(crate) fn extracts(&self, inst: Inst, field: u32) -> bool {
        matches!(self[inst].op, Op::ExtractValue(path) if self.ctx().indices(path) == [field])
    }
}
