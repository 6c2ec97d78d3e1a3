//! The range of an expression, and the greatest constant that it is a multiple of.

use super::interval::{limits, next};
use super::{Attempt, Evolution, Expr, Interval, Kind, Wrap};
use crate::prelude::*;

/// The range of a phi with more edges is not that of its values.
const MAX_EDGES: usize = 16;

impl Evolution<'_, '_> {
    pub(crate) fn is_non_negative(&self, expr: Expr) -> bool {
        !self.range(expr, true).min(true).is_negative()
    }

    pub(crate) fn is_negative(&self, expr: Expr) -> bool {
        self.range(expr, true).max(true).is_negative()
    }

    pub(crate) fn is_positive(&self, expr: Expr) -> bool {
        let least = self.range(expr, true).min(true);
        !least.is_negative() && !least.is_zero()
    }

    pub(crate) fn is_non_positive(&self, expr: Expr) -> bool {
        let most = self.range(expr, true).max(true);
        most.is_negative() || most.is_zero()
    }

    pub(crate) fn is_non_zero(&self, expr: Expr) -> bool {
        match self.source(expr, Kind::SignExtend) {
            Some(source) => self.is_non_zero(source),
            None => !self.range(expr, false).min(false).is_zero(),
        }
    }

    /// The values that an expression can have, in the form that says most of it as a signed or an unsigned number.
    pub(crate) fn range(&self, expr: Expr, signed: bool) -> Interval {
        if let Some(int) = self.int(expr) {
            return Interval::single(&int);
        }
        let node = self.node(expr);
        if let Some(known) = &node.answers.borrow().ranges[usize::from(signed)] {
            return known.clone();
        }
        let Some(range) = self.nested(|| self.find_range(expr, signed)) else {
            return Interval::full(self.width(expr));
        };
        node.answers.borrow_mut().ranges[usize::from(signed)] = Some(range.clone());
        range
    }

    fn find_range(&self, expr: Expr, signed: bool) -> Interval {
        let (width, operands, side) = (self.width(expr), self.operands(expr), Some(signed));
        let (bottom, top) = limits(width, signed);
        let unit =
            if signed { Int::one(width).shl(self.trailing_zeros(expr).min(width - 1)) } else { self.multiple(expr) };
        let aligned =
            if unit.is_zero() { Interval::full(width) } else { Interval::closed(bottom, &top.sub(&top.urem(&unit))) };
        let folded = |join: &dyn Fn(Interval, Interval) -> Interval| {
            operands.iter().map(|&operand| self.range(operand, signed)).reduce(join).expect("it has operands")
        };
        let extreme = |extreme: super::Extreme| {
            folded(&|a, b| {
                let own = extreme.is_signed();
                let hull =
                    Interval::closed(extreme.pick(&a.min(own), &b.min(own)), &extreme.pick(&a.max(own), &b.max(own)));
                if a.wraps(own) || b.wraps(own) { hull.intersect(&a.union(&b, Some(own)), Some(own)) } else { hull }
            })
        };
        let range = match self.kind(expr) {
            Kind::Constant => unreachable!("the range of a constant is not looked for"),
            Kind::VScale => self.vscale_range(width),
            Kind::Truncate => self.range(operands[0], signed).truncate(width),
            Kind::ZeroExtend => self.range(operands[0], signed).extend(width, false),
            Kind::SignExtend => self.range(operands[0], signed).extend(width, true),
            Kind::Address => return self.range(operands[0], signed),
            Kind::Sum => folded(&|a, b| {
                let mut sum = a.add(&b);
                for own in [true, false].into_iter().filter(|&own| self.has(expr, Wrap::of(own))) {
                    sum = sum.intersect(&a.saturating_add(&b, own), side);
                }
                sum
            }),
            Kind::Product => folded(&|a, b| a.multiply(&b)),
            Kind::Quotient => folded(&|a, b| a.divide(&b)),
            Kind::Extreme(own) => extreme(own),
            Kind::LazyMin => extreme(super::Extreme::UMin),
            Kind::Recurrence(_) => return self.recurrence_range(expr, aligned, side),
            Kind::Unknown(value) => return self.value_range(value, aligned, signed),
        };
        aligned.intersect(&range, side)
    }

    fn vscale_range(&self, width: u32) -> Interval {
        let (least, most) = self.f.vscale_limits();
        let fits = |number: &u64| Int::new(64, *number).active_bits() <= width;
        match (Some(least).filter(fits), most.filter(fits)) {
            (Some(least), Some(most)) => Interval::closed(Int::new(width, least), &Int::new(width, most)),
            (Some(least), None) => Interval::half_open(Int::new(width, least), Int::zero(width)),
            _ => Interval::full(width),
        }
    }

    fn recurrence_range(&self, expr: Expr, mut range: Interval, side: Option<bool>) -> Interval {
        let (width, operands) = (self.width(expr), self.operands(expr));
        if self.has(expr, Wrap::NUW) {
            range = range.intersect(&self.range(operands[0], false).allowing(Uge), side);
        }
        if self.has(expr, Wrap::NSW) {
            if operands[1..].iter().all(|&step| self.is_non_negative(step)) {
                range = range.intersect(&self.range(operands[0], true).allowing(Sge), side);
            } else if operands[1..].iter().all(|&step| self.is_non_positive(step)) {
                range = range.intersect(&self.range(operands[0], true).allowing(Sle), side);
            }
        }
        let Some(affine) = self.affine(expr) else { return range };
        let Some(last) = self.constant_max_count(affine.id).filter(|last| last.active_bits() <= width) else {
            return range;
        };
        let last = last.zext_or_trunc(width);
        range = range.intersect(&self.range_until(affine.start, affine.step, &last), side);
        // If one condition picks both the start and the step, the two cases are taken apart.
        if let (Some((condition, starts)), Some((other, steps))) =
            (self.as_choice(affine.start), self.as_choice(affine.step))
            && condition == other
        {
            let case = |at: usize| self.range_until(starts[at], steps[at], &last);
            range = range.intersect(&case(0).union(&case(1), None), side);
        }
        range
    }

    /// The condition and the two values of an expression of one `select` of constants.
    fn as_choice(&self, expr: Expr) -> Option<(Value, [Expr; 2])> {
        if let Some((offset, rest)) = self.with_constant(expr, Kind::Sum) {
            let (condition, cases) = self.as_choice(rest)?;
            return Some((condition, cases.map(|case| self.add(case, self.constant(offset.clone())))));
        }
        match self.kind(expr) {
            Kind::Truncate | Kind::ZeroExtend | Kind::SignExtend => {
                let (condition, cases) = self.as_choice(self.operand(expr, 0))?;
                Some((condition, cases.map(|case| self.rebuild(expr, &[case], Wrap::NONE))))
            }
            Kind::Unknown(value) => {
                let Shape::Select(condition, a, b) = self.f.shape(value) else { return None };
                Some((condition, [self.constant(self.f.int(a)?), self.constant(self.f.int(b)?)]))
            }
            _ => None,
        }
    }

    fn value_range(&self, value: Value, mut range: Interval, signed: bool) -> Interval {
        let (f, width, side) = (&*self.f, range.width(), Some(signed));
        if f.is_pointer(value) {
            return match f.is_zero(value) {
                true => Interval::single(&Int::zero(width)),
                false if signed => range,
                false => range.intersect(&self.object_range(value, width), side),
            };
        }
        if let Some((low, high)) = f.declared_range(value).and_then(|declared| declared.bounds()) {
            range = range.intersect(&Interval::half_open(low, high), side);
        }
        if let Some(shifted) = self.shifted_range(value) {
            range = range.intersect(&shifted, None);
        }
        let mut sign_bits = f.sign_bits(value);
        if let Some((dividend, divisor)) = f.with_constant(value, SDiv).filter(|parts| !parts.1.is_negative()) {
            sign_bits = sign_bits.max((f.sign_bits(dividend) + divisor.active_bits().saturating_sub(1)).min(width));
        }
        if let Some(known) = f.known(value).filter(|known| known.zeros & known.ones == 0) {
            sign_bits = sign_bits.max(known.leading_zeros()).max(known.leading_ones());
            let (least, most) = (Int::from_u128(width, known.ones), Int::from_u128(width, known.possible()));
            range = range.intersect(&Interval::closed(least, &most), side);
        }
        if sign_bits > 1 {
            let (bottom, top) = limits(width, true);
            range = range.intersect(&Interval::closed(bottom.ashr(sign_bits - 1), &top.ashr(sign_bits - 1)), side);
        }
        let Some(phi) = f.as_phi(value).filter(|&phi| f.operands(phi).len() <= 2 * MAX_EDGES) else { return range };
        let of_edges = || {
            let mut all = Interval::empty(width);
            for (incoming, _) in f.incoming(phi) {
                if !all.is_full() {
                    all = all.union(&self.range(self.of(incoming), signed), None);
                }
            }
            all
        };
        match self.attempt(Attempt::PhiRange(phi), of_edges) {
            Some(all) if !all.is_empty() => range.intersect(&all, side),
            _ => range,
        }
    }

    /// An object does not wrap round the end of memory.
    fn object_range(&self, pointer: Value, width: u32) -> Interval {
        let unless_null =
            self.f.value_number(pointer, AttrKind::DereferenceableOrNull, MdKind::DEREFERENCEABLE_OR_NULL);
        let size = Int::new(64, self.f.dereferenceable_bytes(pointer).max(unless_null.unwrap_or(0)));
        if size.to_u64() <= Some(1) || size.active_bits() > width {
            return Interval::full(width);
        }
        let align = Int::one(width).shl(self.trailing_zeros(self.unknown(pointer)).min(width - 1));
        let last = size.zext_or_trunc(width).not();
        let first = if self.f.is_non_null(pointer) { align.clone() } else { Int::zero(width) };
        Interval::closed(first, &last.sub(&last.urem(&align)))
    }

    /// The range of a phi that is shifted in each round.
    fn shifted_range(&self, value: Value) -> Option<Interval> {
        let f = &*self.f;
        let phi = f.as_phi(value)?;
        let id = self.loops.innermost(f.block_of(phi)?).filter(|&id| self.header(id) == f.parent(phi))?;
        let (start, stepped) = self.entry_and_return(phi, id)?;
        let Shape::Binary(op @ (Shl | LShr | AShr), shifted, amount) = f.shape(stepped) else { return None };
        if shifted != value {
            return None;
        }
        let (width, rounds) = (f.width(value), self.constant_max_count(id).and_then(|last| last.to_u64()));
        let (start, amount) = (f.known(start)?, f.known(amount)?);
        let rounds = rounds.filter(|rounds| rounds.saturating_add(1) < width.into()).unwrap_or(u64::MAX);
        let total = amount.possible().saturating_mul(rounds.into()).min(width.into()) as u32;
        let (least, most) = (Int::from_u128(width, start.ones), Int::from_u128(width, start.possible()));
        match op {
            Shl => (total < start.leading_zeros()).then(|| Interval::closed(least, &most.shl(total))),
            AShr if start.is_negative() => Some(Interval::closed(least, &most.ashr(total.min(width - 1)))),
            AShr if !start.is_non_negative() => None,
            _ if total == width => Some(Interval::half_open(Int::zero(width), next(&most))),
            _ => Some(Interval::closed(least.lshr(total), &most)),
        }
    }

    pub(crate) fn trailing_zeros(&self, expr: Expr) -> u32 {
        self.multiple(expr).trailing_zeros().min(self.width(expr))
    }

    /// The greatest constant that is known to divide an expression as an unsigned number. It is 0 if that is.
    pub(crate) fn multiple(&self, expr: Expr) -> Int {
        if let Some(int) = self.int(expr) {
            return int;
        }
        let node = self.node(expr);
        if let Some(known) = &node.answers.borrow().multiple {
            return known.clone();
        }
        let (width, operands) = (self.width(expr), self.operands(expr));
        let power = |zeros: u32| if zeros < width { Int::one(width).shl(zeros) } else { Int::zero(width) };
        let zeros = || operands.iter().map(|&operand| self.trailing_zeros(operand));
        let multiples = || operands.iter().map(|&operand| self.multiple(operand));
        let multiple = match self.kind(expr) {
            Kind::Constant | Kind::VScale | Kind::Quotient => Int::one(width),
            Kind::Address | Kind::ZeroExtend => self.multiple(operands[0]).zext_or_trunc(width),
            Kind::Product if self.has(expr, Wrap::NUW) => multiples().fold(Int::one(width), |a, b| a.mul(&b)),
            Kind::Product => power(zeros().sum()),
            Kind::Sum | Kind::Recurrence(_) if self.has(expr, Wrap::NUW) => multiples().fold(Int::zero(width), gcd),
            Kind::Truncate | Kind::SignExtend | Kind::Sum | Kind::Recurrence(_) => power(zeros().min().unwrap_or(0)),
            Kind::Extreme(_) | Kind::LazyMin => multiples().fold(Int::zero(width), gcd),
            Kind::Unknown(value) => power(self.f.known(value).map_or(0, |known| known.trailing_zeros())),
        };
        node.answers.borrow_mut().multiple = Some(multiple.clone());
        multiple
    }
}

pub(super) fn gcd(mut a: Int, mut b: Int) -> Int {
    while !b.is_zero() {
        (a, b) = (b.clone(), a.urem(&b));
    }
    a
}

impl Func<'_> {
    /// The least and the greatest `vscale` of this function.
    fn vscale_limits(&self) -> (u64, Option<u64>) {
        let attrs = crate::ir::calls::attributes_of(self.module, self.id).function;
        match self.ctx().attr_int(attrs, AttrKind::VScaleRange) {
            Some(packed) => (packed >> 32, Some(packed & u64::from(u32::MAX)).filter(|&most| most != 0)),
            None => (1, None),
        }
    }
}
