//! Runs the first rounds of a loop on constants, where no formula gives its count or its last values.

use std::cell::RefCell;

use flint_ir::eval::{self, Scalar};

use super::Evolution;
use crate::analysis::address::GepStep;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

/// How many operations deep a value may be computed in one round.
const MAX_DEPTH: u32 = 32;
/// A loop with more phis is not run.
const MAX_PHIS: usize = 32;

/// A value in one round.
#[derive(Clone, PartialEq)]
pub(super) enum Known {
    Int(Int),
    Float(Float),
    /// So many bytes into a global.
    Pointer(GlobalId, i64),
}

/// What has been found of the values of one round. It starts with the phis of the header.
type Round = RefCell<FxHashMap<Inst, Option<Known>>>;

impl Evolution<'_, '_> {
    pub(super) fn literal(&self, value: Value) -> Option<Known> {
        let f = &*self.f;
        value.as_const().filter(|_| !f.is_vector(value))?;
        if f.is_pointer(value) {
            let (base, offset, _) = f.strip_offsets(value);
            let &ConstantKind::Global(id) = f.ctx().constant(base.as_const()?) else { return None };
            return Some(Known::Pointer(id, offset));
        }
        f.int(value).map(Known::Int).or_else(|| f.float(value).map(Known::Float))
    }

    /// The result of an instruction whose operands are known, unless it is poison or depends on more.
    pub(super) fn evaluate(&self, inst: Inst, of: &dyn Fn(Value) -> Option<Known>) -> Option<Known> {
        let (f, flags) = (&*self.f, self.f[inst].flags);
        let int = |value| if let Known::Int(int) = of(value)? { Some(int) } else { None };
        // How denormals are treated depends on the function, and the bits of a NaN on the processor.
        let ordinary = |float: Float| (!float.is_nan() && !float.is_denormal()).then_some(float);
        let float = |value| if let Known::Float(float) = of(value)? { ordinary(float) } else { None };
        let scalar = |value| int(value).map(Scalar::Int).or_else(|| float(value).map(Scalar::Float));
        let known = |scalar| match scalar {
            Scalar::Int(int) => Some(Known::Int(int)),
            Scalar::Float(float) => ordinary(float).map(Known::Float),
        };
        let result = f.ctx().type_kind(f[inst].ty);
        match f.shape(inst) {
            _ if f.is_vector(inst) => None,
            Shape::Binary(op, a, b) if op.is_float() => {
                ordinary(eval::float_binary(op, &float(a)?, &float(b)?)).filter(|_| flags.is_empty()).map(Known::Float)
            }
            Shape::Binary(op, a, b) => eval::int_binary(op, Flags::empty(), &int(a)?, &int(b)?).ok().map(Known::Int),
            Shape::ICmp(predicate, a, b) => {
                Some(Known::Int(Int::from_bool(eval::int_compare(predicate, &int(a)?, &int(b)?))))
            }
            Shape::FCmp(predicate, a, b) => {
                Some(Known::Int(Int::from_bool(predicate.holds_for(float(a)?.compare(&float(b)?)))))
            }
            Shape::Cast(op, source) => known(eval::cast(op, Flags::empty(), &scalar(source)?, result)?.ok()?),
            Shape::Select(condition, a, b) => of(if int(condition)?.is_one() { a } else { b }),
            Shape::Intrinsic(intrinsic, ..) => {
                let args: List<Scalar> =
                    f.call_args(inst).iter().map(|&arg| int(arg).map(Scalar::Int)).collect::<Option<_>>()?;
                known(eval::intrinsic(intrinsic, &args, result)?.ok()?)
            }
            _ => match f[inst].op {
                Op::Gep(source) => {
                    let Known::Pointer(global, mut offset) = of(f.operand(inst, 0))? else { return None };
                    for step in f.gep_steps(source, &f.operands(inst)[1..])? {
                        offset = offset.checked_add(match step {
                            GepStep::Field(bytes) => bytes as i64,
                            GepStep::Element(index, size) => int(index)?.to_i64()?.checked_mul(size as i64)?,
                        })?;
                    }
                    Some(Known::Pointer(global, offset))
                }
                Op::ExtractValue(_) => {
                    let Shape::Intrinsic(intrinsic, a, b) = f.shape(f.operand(inst, 0)) else { return None };
                    let (result, overflows) = eval::with_overflow(intrinsic, &int(a)?, &int(b)?)?;
                    Some(Known::Int(if f.extracts(inst, 0) { result } else { Int::from_bool(overflows) }))
                }
                Op::Load(access) if access.is_plain() => {
                    let Known::Pointer(global, offset) = of(f.operand(inst, 0))? else { return None };
                    self.table_entry(global, u64::try_from(offset).ok()?, f[inst].ty)
                }
                _ => None,
            },
        }
    }

    /// An element of a constant global that has exactly this type and place.
    fn table_entry(&self, global: GlobalId, mut offset: u64, wanted: Type) -> Option<Known> {
        let (module, ctx) = (&*self.f.module, self.f.ctx());
        let variable = module.globals[global].variable().filter(|own| own.constant && !own.externally_initialized)?;
        let is_final =
            !is_interposable(module, global) && module.globals[global].linkage != flint_ir::Linkage::Appending;
        let mut constant = variable.initializer.filter(|_| is_final)?;
        loop {
            let ty = self.f.ty(constant);
            if ty == wanted && offset == 0 {
                return self.literal(constant.into());
            }
            match ctx.constant(constant) {
                ConstantKind::Bytes(bytes) if ctx.element_type(ty, 0) == Some(wanted) => {
                    let size = ctx.size_of(wanted) as usize;
                    let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..size).filter(|_| size == 1)?;
                    return Some(Known::Int(Int::from_le_bytes(ctx.int_width(wanted)?, bytes)));
                }
                ConstantKind::Aggregate(fields) if ctx.is_struct(ty) => {
                    let field = (0..fields.len()).rfind(|&field| ctx.field_offset(ty, field) <= offset)?;
                    (constant, offset) = (fields[field], offset - ctx.field_offset(ty, field));
                }
                ConstantKind::Aggregate(elements) if !ctx.is_vector(ty) => {
                    let stride = ctx.stride_in(ty);
                    (constant, offset) = (*elements.get(offset.checked_div(stride)? as usize)?, offset % stride);
                }
                _ => return None,
            }
        }
    }

    fn in_simulated_round(&self, value: Value, id: usize, round: &Round, depth: u32) -> Option<Known> {
        let Some(inst) = value.as_inst() else { return self.literal(value) };
        if let Some(known) = round.borrow().get(&inst) {
            return known.clone();
        } else if depth > MAX_DEPTH || self.loops.is_invariant(self.f, id, value) {
            return None;
        }
        let known = self.evaluate(inst, &|operand| self.in_simulated_round(operand, id, round, depth + 1));
        round.borrow_mut().insert(inst, known.clone());
        known
    }

    /// Shows `visit` a value in each round from the first, until it has an answer or the value is not known.
    fn simulate<T>(&self, value: Value, id: usize, mut visit: impl FnMut(u64, Known) -> Option<T>) -> Option<T> {
        let mut phis = List::new();
        for (index, phi) in self.f.phis(self.header(id)).enumerate() {
            let (start, next) = self.entry_and_return(phi, id).filter(|_| index < MAX_PHIS)?;
            phis.push((phi, next, self.literal(start)));
        }
        for number in 0..=u64::from(self.effort.simulated_rounds) {
            let round = RefCell::new(phis.iter().map(|(phi, _, known)| (*phi, known.clone())).collect());
            if let Some(answer) = visit(number, self.in_simulated_round(value, id, &round, 0)?) {
                return Some(answer);
            }
            for (_, next, known) in &mut phis {
                *known = self.in_simulated_round(*next, id, &round, 0);
            }
        }
        None
    }

    /// The first round in which a condition has this truth.
    pub(super) fn simulated_count(&self, condition: Value, truth: bool, id: usize) -> Option<Int> {
        let wanted = Known::Int(Int::from_bool(truth));
        let round = self.simulate(condition, id, |round, known| (known == wanted).then_some(round))?;
        (round < self.effort.simulated_rounds.into()).then(|| Int::new(32, round))
    }

    /// What a header phi is in a round.
    pub(super) fn simulated_value(&self, phi: Inst, id: usize, round: u64) -> Option<Int> {
        if round > self.effort.simulated_rounds.into() {
            return None;
        }
        let known = self.simulate(phi.into(), id, |number, known| (number == round).then_some(known))?;
        if let Known::Int(int) = known { Some(int) } else { None }
    }
}
