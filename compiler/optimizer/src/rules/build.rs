//! Builds the result of a rule.
//!
//! A pattern says nothing of types, so it also matches pointers, and selects of vectors by one condition. Whatever
//! would not be valid IR makes the rule fail here, and the caller erases what was built until then.

use super::matcher::Match;
use super::term::{Class, Head, Operation, Predicate, Role, Term};
use crate::prelude::*;

impl Match {
    /// The value of a term. A term that has no type of its own takes the expected one.
    pub(super) fn build(&self, f: &mut Func, term: &Term, expected: Option<Type>) -> Option<Value> {
        let own = self.type_of(f, term);
        let ty = own.or(expected).or(self.first_constant(term).map(|constant| f.ty(constant)))?;
        let float_kind = f.ctx().float_kind(f.ctx().scalar_type(ty));
        match term.head {
            Head::Value(slot) | Head::FloatConstant(slot) => Some(self.value(slot)),
            Head::Operation(operation) => self.build_operation(f, &operation, term.operands(), ty),
            Head::Truth(truth) if f.type_width(ty) == 1 => Some(f.constant(ty, truth)),
            Head::Real(real) => Some(f.constant(ty, Float::from_f64(float_kind?, real.into()))),
            _ => self.build_number(f, term, ty),
        }
    }

    /// The type that a term has whatever is expected of it.
    fn type_of(&self, f: &mut Func, term: &Term) -> Option<Type> {
        match term.head {
            Head::Value(slot) | Head::FloatConstant(slot) => Some(f.ty(self.value(slot))),
            Head::Operation(Operation { class: class @ (Class::ICmp | Class::FCmp), .. }) => {
                let source = self.type_in_role(f, class, term.operands(), Role::Source)?;
                Some(f.module.ctx.shaped_like(source, Type::I1))
            }
            Head::Operation(operation) => self.type_in_role(f, operation.class, term.operands(), Role::LikeResult),
            _ => None,
        }
    }

    fn type_in_role(&self, f: &mut Func, class: Class, operands: &[Term], role: Role) -> Option<Type> {
        let mut alike = operands.iter().enumerate().filter(|&(index, _)| class.role_of(index) == role);
        alike.find_map(|(_, operand)| self.type_of(f, operand))
    }

    fn build_number(&self, f: &mut Func, term: &Term, ty: Type) -> Option<Value> {
        let width = Some(f.type_width(ty)).filter(|&width| width > 0)?;
        let mut lanes = Vec::new();
        for lane in 0..self.lane_count(f) {
            let number = self.number(f, term, width, Some(self.whole_lane(f, lane)?))?;
            let is_poison = self.rule.spreads_poison && self.has_poison_in(f, term, lane);
            let element = f.ctx().scalar_type(ty);
            lanes.push(if is_poison { f.module.ctx.poison(element) } else { f.module.ctx.int(number) });
        }
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Some(f.module.ctx.splat(ty, lanes[0]).into());
        }
        (f.ctx().vector_shape(ty) == Some((lanes.len() as u32, false)))
            .then(|| f.module.ctx.aggregate(ty, &lanes).into())
    }

    fn build_operands(&self, f: &mut Func, class: Class, terms: &[Term], ty: Type) -> Option<List<Value>> {
        let mut source = self.type_in_role(f, class, terms, Role::Source);
        let mut values = List::new();
        for (index, term) in terms.iter().enumerate() {
            let (role, lanes) = (class.role_of(index), f.ctx().vector_shape(ty));
            let expected = match role {
                Role::LikeResult => Some(ty),
                Role::Source => source,
                Role::Condition => Some(f.module.ctx.shaped_like(ty, Type::I1)),
                Role::Switch => Some(Type::I1),
            };
            let value = self.build(f, term, expected)?;
            let actual = f.ty(value);
            let fits = match role {
                Role::Source => *source.get_or_insert(actual) == actual && f.ctx().vector_shape(actual) == lanes,
                Role::Condition => actual == Type::I1 || Some(actual) == expected,
                Role::LikeResult | Role::Switch => Some(actual) == expected,
            };
            if !fits {
                return None;
            }
            values.push(value);
        }
        let first = f.ctx().scalar_type(f.ty(values[0]));
        let is_valid = match class.takes_floats() {
            Some(true) => f.ctx().is_float(first),
            Some(false) => f.ctx().is_int(first) || (class == Class::ICmp && f.ctx().is_ptr(first)),
            None => true,
        };
        is_valid.then_some(values)
    }

    fn build_operation(&self, f: &mut Func, operation: &Operation, terms: &[Term], ty: Type) -> Option<Value> {
        let mut class = operation.class;
        let operands = self.build_operands(f, class, terms, ty)?;
        let op = match class {
            Class::Binary(op) => {
                if !operation.proven.is_empty()
                    && !f.here(&operands).provable_wrap_flags(op, operands[0], operands[1]).contains(operation.proven)
                {
                    return None;
                }
                Op::Binary(op)
            }
            Class::Cast(_) if f.ty(operands[0]) == ty => return Some(operands[0]),
            Class::Cast(mut op) => {
                // An extension to a narrower type cuts the value off.
                if matches!(op, ZExt | SExt) && f.type_width(ty) < f.width(operands[0]) {
                    (op, class) = (Trunc, Class::Cast(Trunc));
                }
                op.is_valid(f.ctx(), f.ty(operands[0]), ty).then_some(Op::Cast(op))?
            }
            Class::ICmp | Class::FCmp => operation.transform(match operation.predicate {
                Predicate::Int(predicate) => Op::ICmp(predicate),
                Predicate::Float(predicate) => Op::FCmp(predicate),
                Predicate::Bound(_) => self.comparison.expect("the pattern binds the predicate"),
            }),
            Class::Select => Op::Select,
            Class::FNeg => Op::FNeg,
            Class::Freeze => Op::Freeze,
            Class::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp) if f.type_width(ty) < 2 => return None,
            Class::Intrinsic(Intrinsic::Bswap) if !f.type_width(ty).is_multiple_of(16) => return None,
            Class::Intrinsic(intrinsic) => {
                let call = f.call_intrinsic(intrinsic, ty, &operands);
                if let Some(inst) = call.as_inst().filter(|_| !operands.contains(&call)) {
                    f.body[inst].flags = self.flags_for(f, operation, class, ty);
                    let mut models = [self.value(0).as_inst(), self.call].into_iter().flatten();
                    let model = models.find(|&model| f.intrinsic(model) == Some(intrinsic));
                    f.body[inst].op.call_mut()?.tail = model.and_then(|model| f[model].op.call()?.tail);
                }
                return Some(call);
            }
            Class::Constant => unreachable!("a constant is no operation"),
        };
        let flags = self.flags_for(f, operation, class, ty);
        // A part that the result names twice is built once.
        let is_same = |&inst: &Inst| {
            (f[inst].op, f[inst].flags, f[inst].ty) == (op, flags, ty) && f.operands(inst) == &operands[..]
        };
        if let Some(built) = (self.first_new..f.inst_count()).map(Inst::new).find(is_same) {
            return Some(built.into());
        }
        let value = f.compute(op, flags, ty, &operands);
        // The weights of a select speak of its condition.
        let model = self.select.filter(|&model| op == Op::Select && f.operand(model, 0) == operands[0]);
        if let Some((select, model)) = value.as_inst().zip(model) {
            f.copy_metadata(select, model, &[MdKind::PROF, MdKind::UNPREDICTABLE]);
        }
        Some(value)
    }

    fn flags_for(&self, f: &Func, operation: &Operation, class: Class, ty: Type) -> Flags {
        let kept = (operation.shared - self.missing) | (operation.inherited & f.flags(self.value(0)));
        (operation.flags | operation.proven | kept) & class.allowed_flags(f.ctx().takes_fast_math(ty))
    }
}
