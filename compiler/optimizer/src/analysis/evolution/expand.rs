//! Builds the instructions that compute an expression.

use super::{Evolution, Expr, Extreme, Kind, Wrap};
use crate::prelude::*;

/// How many instructions before the place are searched for the one that is wanted.
const MAX_LOOKBACK: usize = 6;
/// How many phis are searched for one that counts the rounds.
const MAX_PHIS: usize = 16;

/// Remembers what it has built, so that it builds nothing twice. It lasts as long as the answers of its [`Evolution`].
#[derive(Default)]
pub(crate) struct Expander {
    built: FxHashMap<(Expr, Inst), Value>,
    /// Whether what is being built might not have been computed by the program, so that it must not divide by zero.
    is_speculative: bool,
    is_used: bool,
    /// Whether a recurrence is computed from the number of the round, and not by a phi of its own.
    uses_round_numbers: bool,
}

impl Evolution<'_, '_> {
    /// The innermost loop in which a part of an expression is defined.
    fn depth_of(&self, expr: Expr) -> Option<usize> {
        let own = match self.kind(expr) {
            Kind::Unknown(value) => self.f.home(value).and_then(|home| self.loops.innermost(home)),
            Kind::Recurrence(id) => Some(id),
            _ => None,
        };
        let own = own.and_then(|id| self.dominators.position(self.header(id)));
        self.operands(expr).into_iter().map(|operand| self.depth_of(operand)).fold(own, Option::max)
    }

    fn is_negated(&self, expr: Expr) -> bool {
        self.parts(expr, Kind::Product).is_some_and(|factors| self.is_int(factors[0], Int::is_negative))
    }

    fn int_type(&mut self, expr: Expr) -> Type {
        let width = self.width(expr);
        self.f.module.ctx.int_type(width)
    }
}

impl Expander {
    pub(crate) fn on_round_numbers() -> Expander {
        Expander { uses_round_numbers: true, ..Expander::default() }
    }

    /// Whether it has been asked for more than constants.
    pub(crate) fn is_used(&self) -> bool {
        self.is_used
    }

    pub(crate) fn forget_all(&mut self) {
        self.built.clear();
    }

    /// The value of an expression that [can be](Evolution::can_expand) computed before an instruction. Its parts are
    /// built outside as many loops as they can be.
    pub(crate) fn expand(&mut self, e: &mut Evolution, expr: Expr, mut place: Inst) -> Value {
        if let Some(int) = e.int(expr) {
            return e.f.module.ctx.int(int).into();
        }
        self.is_used = true;
        if let Some(value) = e.as_unknown(expr) {
            return value;
        }
        let may_trap = e.any_part(expr, &|part| e.pair(part, Kind::Quotient).is_some_and(|(_, by)| !e.is_constant(by)));
        for id in e.loops.around(e.f.parent(place)).collect::<List<_>>() {
            match e.loops.preheader(e.f, id) {
                Some(preheader) if !may_trap && e.is_known_on_entry(expr, id) => place = e.f.end(preheader),
                _ => break,
            }
        }
        if let Some(&known) = self.built.get(&(expr, place)) {
            return known;
        }
        let value = match e.existing(expr, place) {
            Some((value, flagged)) => {
                for inst in flagged {
                    weaken(e, inst);
                }
                value
            }
            None => self.build(e, expr, place),
        };
        self.built.insert((expr, place), value);
        value
    }

    fn build(&mut self, e: &mut Evolution, expr: Expr, place: Inst) -> Value {
        let (operands, ty) = (e.operands(expr), e.int_type(expr));
        match e.kind(expr) {
            Kind::Constant | Kind::Unknown(_) => unreachable!("a leaf is not built"),
            Kind::VScale => e.f.before(place).call_intrinsic(Intrinsic::VScale, ty, &[]),
            kind @ (Kind::Truncate | Kind::ZeroExtend | Kind::SignExtend | Kind::Address) => {
                let source = self.expand(e, operands[0], place);
                let (op, flags) = match kind {
                    Kind::Truncate => (Trunc, Flags::empty()),
                    Kind::ZeroExtend if e.is_non_negative(operands[0]) => (ZExt, Flags::NNEG),
                    Kind::ZeroExtend => (ZExt, Flags::empty()),
                    Kind::SignExtend => (SExt, Flags::empty()),
                    _ => return address(e, source, ty, place),
                };
                e.f.before(place).compute(Op::Cast(op), flags, ty, &[source])
            }
            Kind::Sum => self.sum(e, expr, place),
            Kind::Product => self.product(e, expr, place),
            Kind::Quotient => {
                let dividend = self.expand(e, operands[0], place);
                if let Some(power) = e.int(operands[1]).filter(Int::is_power_of_two) {
                    let count = e.f.constant(ty, i64::from(power.trailing_zeros()));
                    return operation(e, LShr, Flags::empty(), [dividend, count], place);
                }
                let mut divisor = self.expand(e, operands[1], place);
                // A range says nothing of poison, and the program may not have divided here.
                if !e.f.is_well_defined(divisor) || (self.is_speculative && !e.is_constant(operands[1])) {
                    let (frozen, one) = (e.f.before(place).emit(Op::Freeze, ty, &[divisor]), e.f.constant(ty, 1));
                    divisor = e.f.call_intrinsic(Intrinsic::UMax, ty, &[frozen.into(), one]);
                }
                e.f.before(place).binary(UDiv, dividend, divisor)
            }
            Kind::Extreme(extreme) => self.extreme(e, extreme, &operands, false, place),
            Kind::LazyMin => self.extreme(e, Extreme::UMin, &operands, true, place),
            Kind::Recurrence(id) => {
                let rounds = e.recurrence(&[e.number(expr, 0), e.number(expr, 1)], id, Wrap::NONE);
                if !self.uses_round_numbers || expr == rounds {
                    return self.counter(e, expr, id);
                }
                // A counter that is there is found only if it has been analysed.
                for phi in e.f.phis(e.header(id)).take(MAX_PHIS).filter(|&phi| e.f[phi].ty == ty) {
                    e.of(phi);
                }
                let round = self.expand(e, rounds, place);
                self.expand(e, e.add(operands[0], e.mul(operands[1], e.unknown(round))), place)
            }
        }
    }

    /// The operands of a sum or a product with a pointer first, and then from the outermost loop inwards.
    fn in_order(e: &Evolution, expr: Expr) -> List<Expr> {
        let mut operands = e.operands(expr);
        operands.reverse();
        operands.sort_by_key(|&operand| (!e.is_pointer(operand), e.depth_of(operand), e.is_negated(operand)));
        operands
    }

    fn sum(&mut self, e: &mut Evolution, expr: Expr, place: Inst) -> Value {
        if let Some((dividend, divisor)) = e.as_remainder(expr).filter(|parts| e.is_constant(parts.1)) {
            let operands = [self.expand(e, dividend, place), self.expand(e, divisor, place)];
            return operation(e, URem, Flags::empty(), operands, place);
        }
        let terms = Self::in_order(e, expr);
        let mut sum = self.expand(e, terms[0], place);
        if let Some(ty) = e.pointer_type(expr) {
            let offset = self.expand(e, e.sum(&terms[1..], Wrap::NONE), place);
            let flags = (e.wrap(expr) & Wrap::NUW).to_flags();
            let moved = e.f.before(place).compute(Op::Gep(Type::I8), flags, ty, &[sum, offset]);
            return e.f.named(moved, "scevgep");
        }
        // A partial sum of signed numbers may wrap although the whole does not.
        let flags = (e.wrap(expr) & if terms.len() == 2 { Wrap::BOTH } else { Wrap::NUW }).to_flags();
        for &term in &terms[1..] {
            sum = if e.is_negated(term) {
                let negated = self.expand(e, e.negate(term), place);
                operation(e, Sub, Flags::empty(), [sum, negated], place)
            } else {
                let term = self.expand(e, term, place);
                operation(e, Add, flags, if sum.as_const().is_some() { [term, sum] } else { [sum, term] }, place)
            };
        }
        sum
    }

    fn product(&mut self, e: &mut Evolution, expr: Expr, place: Inst) -> Value {
        let factors = Self::in_order(e, expr);
        let flags = if factors.len() == 2 { e.wrap(expr).to_flags() } else { Flags::empty() };
        let mut product = self.expand(e, factors[0], place);
        for &factor in &factors[1..] {
            let factor = self.expand(e, factor, place);
            let [a, b] = if product.as_const().is_some() { [factor, product] } else { [product, factor] };
            product = match e.f.int(b) {
                Some(int) if int.is_all_ones() => {
                    let zero = e.f.constant_like(a, 0);
                    operation(e, Sub, Flags::empty(), [zero, a], place)
                }
                Some(int) if int.is_power_of_two() => {
                    let count = e.f.constant_like(a, i64::from(int.trailing_zeros()));
                    operation(e, Shl, if int.is_negative() { flags - Flags::NSW } else { flags }, [a, count], place)
                }
                _ => operation(e, Mul, flags, [a, b], place),
            };
        }
        product
    }

    fn extreme(&mut self, e: &mut Evolution, extreme: Extreme, operands: &[Expr], is_lazy: bool, place: Inst) -> Value {
        let intrinsic = crate::ir::min_max_intrinsic(extreme.predicate()).expect("an order has one");
        let (was_speculative, mut result) = (self.is_speculative, None);
        for (index, &operand) in operands.iter().enumerate().rev() {
            let is_optional = is_lazy && index > 0;
            self.is_speculative = was_speculative || is_optional;
            let mut value = self.expand(e, operand, place);
            let (ty, f) = (e.f.ty(value), &mut *e.f);
            if is_optional {
                value = f.before(place).emit(Op::Freeze, ty, &[value]).into();
            }
            if let Some(earlier) = result {
                value = f.before(place).call_intrinsic(intrinsic, ty, &[earlier, value]);
                f.named(value, extreme.name());
            }
            result = Some(value);
        }
        self.is_speculative = was_speculative;
        result.expect("it has operands")
    }

    /// A new phi for a recurrence.
    pub(crate) fn counter(&mut self, e: &mut Evolution, expr: Expr, id: usize) -> Value {
        let affine = e.affine(expr).expect("only an affine recurrence is expanded");
        let (preheader, latch) = e.loops.preheader(e.f, id).zip(e.loops.latch(e.f, id)).expect("the loop is simple");
        let [start, step] = [affine.start, affine.step].map(|part| self.expand(e, part, e.f.end(preheader)));
        let fits = |&signed: &bool| !e.is_pointer(expr) && e.never_wraps(Add, signed, [expr, affine.step], None);
        let flags = [false, true].into_iter().filter(fits).map(no_wrap).collect();
        let (header, f) = (e.header(id), &mut *e.f);
        let (ty, end) = (f.ty(start), f.end(latch));
        let phi = f.phi(header, ty, []);
        f.named(phi, if self.uses_round_numbers { "indvar" } else { "indvars.iv" });
        let op = if f.is_pointer(start) { Op::Gep(Type::I8) } else { Op::Binary(Add) };
        let next = f.before(end).emit(op, ty, &[phi.into(), step]);
        if op == Op::Binary(Add) {
            f.body[next].flags = flags;
        }
        f.named(next, if self.uses_round_numbers { "indvar.next" } else { "indvars.iv.next" });
        for from in f.predecessors(header).collect::<List<_>>() {
            f.body.push_operands(phi, &[if from == latch { next.into() } else { start }, from.into()]);
        }
        phi.into()
    }
}

/// Drops the flags of an instruction that is to be used where it may not have been, but for those that ranges prove.
fn weaken(e: &mut Evolution, inst: Inst) {
    let old = e.f[inst].flags;
    e.f.drop_poison_sources(inst);
    if let Shape::Binary(op @ (Add | Sub | Mul), a, b) = e.f.shape(inst) {
        let proven = e.f.provable_wrap_flags(op, a, b);
        e.f.body[inst].flags = old & proven;
    }
}

/// A binary operation, outside the loops in which its operands do not change. One just before the place will do.
fn operation(e: &mut Evolution, op: BinaryOp, flags: Flags, operands: [Value; 2], mut place: Inst) -> Value {
    for id in e.loops.around(e.f.parent(place)).collect::<List<_>>() {
        match e.loops.preheader(e.f, id) {
            Some(preheader) if operands.iter().all(|&x| e.loops.is_invariant(e.f, id, x)) => place = e.f.end(preheader),
            _ => break,
        }
    }
    let f = &mut *e.f;
    let mut earlier = std::iter::successors(f.previous_inst(place), |&inst| f.previous_inst(inst)).take(MAX_LOOKBACK);
    let twin =
        earlier.find(|&inst| f[inst].op == Op::Binary(op) && f[inst].flags == flags && f.operands(inst) == operands);
    drop(earlier);
    twin.map_or_else(|| f.before(place).flagged(op, flags, operands[0], operands[1]), Value::from)
}

/// A pointer as a number, just after the pointer is defined if there is room.
fn address(e: &mut Evolution, pointer: Value, ty: Type, place: Inst) -> Value {
    let f = &mut *e.f;
    let early = match pointer {
        Value::Arg(_) => f.insertion_point(f.entry()),
        Value::Inst(inst) if f[inst].op.is_phi() => f.insertion_point(f.parent(inst)),
        Value::Inst(inst) => f.next_inst(inst),
        _ => None,
    };
    let place = early.unwrap_or(place);
    if f.shape(place) == Shape::Cast(PtrToInt, pointer) && f[place].ty == ty {
        return place.into();
    }
    let number = f.before(place).cast(PtrToInt, pointer, ty);
    f.named_after(number, pointer, "")
}
