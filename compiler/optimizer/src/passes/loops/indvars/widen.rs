//! Gives a counter that is extended in each round the wider type, and with it what is computed from it.
//!
//! Each wide value is the extension of its narrow one, unless that is poison.

use super::Counters;
use crate::analysis::evolution::{Claim, Expr, Kind, Wrap};
use crate::prelude::*;

const WIDENED: Stat = Stat("indvars", "Number of indvars widened");
const EXTENSIONS: Stat = Stat("indvars", "Number of IV sign/zero extends eliminated");

/// The type that a counter should have, and how it is extended to that.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    ty: Type,
    signed: bool,
}

/// A value of the old type, and the one that stands for it.
#[derive(Clone, Copy)]
struct Widened {
    narrow: Inst,
    wide: Value,
    /// That of the wide value.
    expr: Expr,
    signed: bool,
    is_non_negative: bool,
}

impl Widened {
    fn extends(self, signed: bool) -> bool {
        self.signed == signed || self.is_non_negative
    }
}

impl Counters<'_, '_, '_> {
    pub(super) fn note_extension(&self, phi: Inst, cast: Inst, op: CastOp, wish: &mut Option<Wish>) {
        let (f, signed) = (&*self.e.f, op == SExt);
        let width = f.width(cast);
        if !matches!(op, SExt | ZExt) || width <= f.width(phi) || !f.ctx().layout().native_widths.contains(&width) {
            return;
        }
        match wish {
            Some(old) if f.type_width(old.ty) >= width => old.signed |= signed,
            _ => *wish = Some(Wish { ty: f[cast].ty, signed }),
        }
    }

    /// Returns the wide phi.
    pub(super) fn widen(&mut self, phi: Inst, wish: Wish) -> Option<Inst> {
        let (expr, signed) = self.wide_recurrence(phi, wish)?;
        let (affine, outside) = (self.e.affine_in(expr, self.id)?, self.outside());
        if !self.e.can_expand(affine.start, outside) || !self.e.can_expand(affine.step, outside) {
            return None;
        }
        let wide_phi = self.expander.counter(self.e, expr, self.id).as_inst()?;
        let wide_next = self.increment(wide_phi).expect("a new counter has an increment");
        if let Some(next) = self.increment(phi) {
            self.e.f.copy_metadata(wide_next, next, &[MdKind::DBG]);
        }
        self.e.f.copy_metadata(wide_phi, phi, &[MdKind::DBG]);
        // The sum of two extended numbers has room.
        if self.e.width(expr) > self.e.f.width(phi) + 1 {
            let ascends = self.e.is_non_negative(affine.start) && self.e.is_non_negative(affine.step);
            self.e.f.body[wide_next].flags |= if ascends { Flags::NSW | Flags::NUW } else { Flags::NSW };
        }
        self.e.f.count(WIDENED);
        let (mut pending, mut seen) = (Vec::new(), FxHashSet::from_iter([phi]));
        self.queue_narrow_users(self.widened(phi, wide_phi.into(), expr, signed), &mut seen, &mut pending);
        while let Some((user, operand)) = pending.pop() {
            if self.e.f.operands(user).contains(&operand.narrow.into())
                && let Some(widened) = self.widen_user(user, operand, wide_next)
            {
                self.queue_narrow_users(widened, &mut seen, &mut pending);
            }
            self.discarded.push(operand.narrow.into());
        }
        self.describe_by(phi, wide_phi.into());
        Some(wide_phi)
    }

    /// Makes the debug records of a narrow value name the wide one, which a debugger reads the low bits of.
    fn describe_by(&mut self, narrow: Inst, wide: Value) {
        let f = &mut *self.e.f;
        if f.has_debug_records() {
            let uses: Vec<_> = f.uses(narrow).collect();
            f.body.replace_all_uses(narrow, wide);
            for used in uses.into_iter().rev() {
                f.body.set_operand(used.user, used.index, narrow.into());
            }
        }
    }

    fn wide_recurrence(&self, phi: Inst, Wish { ty, signed }: Wish) -> Option<(Expr, bool)> {
        let (e, width) = (&*self.e, self.e.f.type_width(ty));
        let affine = e.affine_in(e.of(phi), self.id).filter(|_| !e.f.is_pointer(phi))?;
        let extended = e.extend(affine.expr, width, signed);
        if e.affine_in(extended, self.id).is_some() {
            return Some((extended, signed));
        }
        // The flag of the increment holds of this counter, if not of every other with its recurrence.
        let next = self.increment(phi).filter(|&next| e.f[next].op == Op::Binary(Add))?;
        let signed = [signed, true].into_iter().find(|&signed| e.f.has(next, no_wrap(signed)))?;
        let is_wanted =
            |user: Inst| e.f[user].op == Op::Cast(if signed { SExt } else { ZExt }) || e.f.has(user, Flags::NNEG);
        let operands = [affine.start, affine.step].map(|part| e.extend(part, width, signed));
        let has_gain = e.f.users(phi).flat_map(|user| e.f.users(user).take(8).chain([user])).take(256).any(is_wanted);
        has_gain.then(|| (e.recurrence(&operands, self.id, Wrap::NONE), signed))
    }

    fn widened(&self, narrow: Inst, wide: Value, expr: Expr, signed: bool) -> Widened {
        let own = self.e.of(narrow);
        let is_non_negative = self.e.is_non_negative(own)
            || (self.options.searches_conditions && self.e.holds(Claim(Sge, own, self.e.number(own, 0))));
        Widened { narrow, wide, expr, signed, is_non_negative }
    }

    fn queue_narrow_users(&self, value: Widened, seen: &mut FxHashSet<Inst>, pending: &mut Vec<(Inst, Widened)>) {
        let users = self.e.f.users(value.narrow).filter(|&user| seen.insert(user));
        pending.extend(users.map(|user| (user, value)));
    }

    /// Makes one user of a narrow value use the wide one. Returns the user if it has been widened in its turn.
    fn widen_user(&mut self, user: Inst, mut operand: Widened, wide_next: Inst) -> Option<Widened> {
        let (block, wide_type) = (self.e.f.parent(user), self.e.f.ty(operand.wide));
        if self.e.f[user].op.is_phi() && self.e.loops.innermost(block) != Some(self.id) {
            self.widen_exit_phi(user, operand);
            return None;
        }
        if self.options.searches_conditions && !operand.is_non_negative && !self.e.f[user].op.is_phi() {
            let own = self.e.of(operand.narrow);
            operand.is_non_negative =
                self.contains(user) && self.e.is_guarded(block, Claim(Sge, own, self.e.number(own, 0)));
        }
        match self.e.f.shape(user) {
            Shape::Cast(op @ (SExt | ZExt), _) if operand.extends(op == SExt) || self.e.f.has(user, Flags::NNEG) => {
                let ty = self.e.f[user].ty;
                if self.e.f.type_width(ty) > self.e.f.type_width(wide_type) {
                    self.e.f.body.set_operand(user, 0, operand.wide);
                    self.e.forget_value(user);
                } else {
                    let value = self.e.f.before(user).cast(Trunc, operand.wide, ty);
                    self.replace(user, value);
                    self.e.f.count(EXTENSIONS);
                }
                return None;
            }
            Shape::Binary(op @ (Add | Sub | Mul | Shl | Or), a, b) => {
                if let Some(widened) = self.widen_arithmetic(user, (op, a, b), operand, wide_next) {
                    return Some(widened);
                }
            }
            Shape::ICmp(predicate, a, b) => {
                let is_either =
                    self.e.f.has(user, Flags::SAMESIGN) || (predicate.is_equality() && !self.options.rewrites_tests);
                let is_extended = |side: Value| self.e.kind(self.e.of(side)) == Kind::SignExtend;
                let prefers_sign =
                    predicate.is_equality() && operand.is_non_negative && (is_extended(a) || is_extended(b));
                let signed = if is_either { operand.signed } else { predicate.is_signed() || prefers_sign };
                if operand.extends(signed) {
                    let operands = [a, b].map(|side| self.wide_operand(side, operand, signed, user));
                    self.e.f.body.set_operands(user, &operands);
                    return None;
                }
            }
            _ => {}
        }
        self.truncate_for(user, operand);
        None
    }

    /// The wide form of an operand of a user of `known`, built outside as many loops as it can be.
    fn wide_operand(&mut self, value: Value, known: Widened, signed: bool, mut place: Inst) -> Value {
        if value == known.narrow.into() {
            return known.wide;
        }
        let (loops, f) = (&self.e.loops, &mut *self.e.f);
        for id in loops.around(f.parent(place)) {
            match loops.preheader(f, id) {
                Some(preheader) if loops.is_invariant(f, id, value) => place = f.end(preheader),
                _ => break,
            }
        }
        let ty = f.ty(known.wide);
        f.before(place).cast(if signed { SExt } else { ZExt }, value, ty)
    }

    fn widen_arithmetic(
        &mut self,
        user: Inst,
        (op, a, b): (BinaryOp, Value, Value),
        known: Widened,
        wide_next: Inst,
    ) -> Option<Widened> {
        let (e, f, width) = (&*self.e, &*self.e.f, self.e.width(known.expr));
        let flags = if op == Or && f.has(user, Flags::DISJOINT) { Flags::NUW | Flags::NSW } else { f[user].flags };
        let with_extension = |signed: bool| {
            let [x, y] = [a, b]
                .map(|side| if side == known.narrow.into() { known.expr } else { e.extend(e.of(side), width, signed) });
            match op {
                Shl => Some(e.mul(x, e.constant(Int::one(width).shl(f.shift_amount(b)?)))),
                Or if flags.is_empty() => None,
                _ => e.arithmetic(if op == Or { Add } else { op }, x, y, Wrap::NONE),
            }
        };
        let is_recurrence = |expr: &Expr| e.kind(*expr) == Kind::Recurrence(self.id);
        // By the flag of the operation, or else by what is known of its result.
        let flagged = [known.signed, !known.signed]
            .into_iter()
            .find(|&signed| known.extends(signed) && flags.contains(no_wrap(signed)));
        let by_flag = flagged.and_then(|signed| Some((with_extension(signed)?, signed, signed)));
        let by_result = || {
            let signs = if known.is_non_negative { &[true, false][..] } else { &[known.signed] };
            let (expr, signed) = signs
                .iter()
                .map(|&signed| (e.extend(e.of(user), width, signed), signed))
                .find(|found| is_recurrence(&found.0))?;
            Some((expr, signed, [signed, !signed].into_iter().find(|&other| with_extension(other) == Some(expr))?))
        };
        // What is no recurrence is widened only if that saves extending it.
        let saves_extension = |signed: bool| {
            let is_extension =
                |other: Inst| f[other].op == Op::Cast(if signed { SExt } else { ZExt }) && f.width(other) == width;
            f.users(user).any(is_extension)
                && f.users(user).all(|other| is_extension(other) || matches!(f[other].op, Op::ICmp(_) | Op::Phi))
        };
        let (expr, signed, other_is_signed) = by_flag
            .filter(|found| is_recurrence(&found.0))
            .or_else(by_result)
            .or_else(|| by_flag.filter(|found| matches!(op, Add | Sub | Mul) && saves_extension(found.1)))?;

        let is_increment = self.contains(user)
            && expr == e.of(wide_next)
            && e.dominators.dominates(f.parent(user), f.parent(wide_next));
        // The flags of the wide increment may be those of the narrow one, which no other instruction has to share.
        let is_own = f.phis(self.header).any(|phi| self.increment(phi) == Some(user))
            || self.proven_flags(wide_next).contains(f[wide_next].flags);
        let wide = if is_increment && is_own {
            if !e.is_available(wide_next.into(), user) {
                self.e.f.body.place(wide_next, Position::Before(user));
            }
            wide_next.into()
        } else {
            let kept = if signed == other_is_signed { f[user].flags } else { f[user].flags & Flags::NSW };
            let [x, y] = [a, b].map(|side| self.wide_operand(side, known, other_is_signed, user));
            self.e.f.before(user).flagged(op, kept, x, y)
        };
        self.discarded.extend([user.into(), wide]);
        self.describe_by(user, wide);
        Some(self.widened(user, wide, expr, signed))
    }

    fn truncated(&mut self, value: Widened, wide: Value, place: Inst) -> Value {
        let flags = [false, true].into_iter().filter(|&signed| value.extends(signed)).map(no_wrap).collect();
        let ty = self.e.f[value.narrow].ty;
        self.e.f.before(place).compute(Op::Cast(Trunc), flags, ty, &[wide])
    }

    fn truncate_for(&mut self, user: Inst, value: Widened) {
        let (e, f) = (&*self.e, &*self.e.f);
        let mut place = user;
        if f[user].op.is_phi() {
            let sources = f.incoming(user).filter(|edge| edge.0 == value.narrow.into()).map(|edge| edge.1);
            let Some(mut block) = sources.reduce(|a, b| e.dominators.common_dominator(a, b).unwrap_or(a)) else {
                return;
            };
            while e.loops.innermost(block) != e.loops.innermost(f.parent(value.narrow))
                && block != f.parent(value.narrow)
            {
                let Some(parent) = e.dominators.parent(block) else { return };
                block = parent;
            }
            place = f.end(block);
        }
        if !f[place].op.is_exception_pad() {
            let narrow = self.truncated(value, value.wide, place);
            self.e.f.replace_operand(user, value.narrow, narrow);
        }
    }

    /// A value that leaves the loop does so wide, and is truncated after it.
    fn widen_exit_phi(&mut self, phi: Inst, value: Widened) {
        let (block, f) = (self.e.f.parent(phi), &mut *self.e.f);
        let (&[_, Value::Block(from)], Some(first)) = (f.operands(phi), f.insertion_point(block)) else {
            return self.truncate_for(phi, value);
        };
        let wide = f.phi(block, f.ty(value.wide), [(value.wide, from)]);
        f.body.place(wide, Position::Before(phi));
        f.named_after(wide, phi, ".wide");
        let narrow = self.truncated(value, wide.into(), first);
        self.replace(phi, narrow);
    }
}
