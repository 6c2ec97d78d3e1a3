//! That a value is neither `undef` nor poison, and how poison spreads.

use flint_ir::IndexList;

use super::place::Place;
use crate::prelude::*;

/// How many instructions are searched for a use that would be undefined behaviour on poison.
const MAX_DISTANCE: usize = 32;

/// The kinds of value that a question rules out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undefined {
    Undef,
    Poison,
    Either,
}

impl Func<'_> {
    /// Whether an instruction can give poison for operands that are not, leaving aside its flags and metadata.
    pub(crate) fn can_make_poison(&self, inst: Inst) -> bool {
        let is_lane = |vector: Value, index| {
            let length = self.ctx().vector_shape(self.ty(vector)).map_or(0, |shape| shape.0);
            self.int(index).and_then(|index| index.to_u64()).is_some_and(|index| index < length.into())
        };
        match (self[inst].op, self.operands(inst)) {
            (Op::Binary(op), &[_, count]) if op.is_shift() => {
                !self.is_int(count, |count| count.to_u64().is_some_and(|bits| bits < count.width().into()))
            }
            (Op::Cast(op), _) => matches!(op, FpToSi | FpToUi),
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select | Op::Phi | Op::Freeze, _) => false,
            (Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_), _) => false,
            (Op::ExtractElement, &[vector, index]) | (Op::InsertElement, &[vector, _, index]) => {
                !is_lane(vector, index)
            }
            (Op::ShuffleVector(mask), _) => self.ctx().indices(mask).contains(&IndexList::POISON_LANE),
            (Op::Call(_), _) => match self.shape(inst) {
                Shape::Intrinsic(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz, _, strict) => {
                    !self.is_zero(strict)
                }
                _ => !self.call_has(inst, AttrKind::NoCreateUndefOrPoison),
            },
            _ => true,
        }
    }

    /// Whether a value is known to be neither undef nor poison.
    pub(crate) fn is_well_defined(&self, value: Value) -> bool {
        self.is_never(Undefined::Either, value, 3)
    }

    /// Whether all uses of a value see the same, which may be poison.
    pub(crate) fn is_never_undef(&self, value: Value) -> bool {
        self.is_never(Undefined::Undef, value, 3)
    }

    pub(crate) fn is_never_poison(&self, value: Value) -> bool {
        self.is_never(Undefined::Poison, value, 3)
    }

    fn is_never(&self, kind: Undefined, value: Value, depth: u32) -> bool {
        let promises = [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull];
        match value {
            Value::Const(constant) => {
                let mut defined = true;
                self.ctx().walk_constant(constant, |part| {
                    defined &= match self.ctx().constant(part) {
                        ConstantKind::Undef => kind == Undefined::Poison,
                        ConstantKind::Poison => kind == Undefined::Undef,
                        ConstantKind::Expr(expr) => match expr.op {
                            Op::Gep(_) if !expr.flags.is_empty() => self.is_inside_global(part.into()),
                            Op::Gep(_) | Op::Cast(_) | Op::Binary(_) => expr.flags.is_empty(),
                            _ => false,
                        },
                        _ => true,
                    };
                    defined
                });
                defined
            }
            _ if promises.iter().any(|&promise| self.value_has(value, promise)) => true,
            Value::Inst(inst) if matches!(self[inst].op, Op::Freeze | Op::Alloca { .. }) => true,
            Value::Inst(inst) if self.attachment(inst, MdKind::NOUNDEF).is_some() => true,
            Value::Inst(inst) => {
                let operands = self.operands(inst);
                let is_harmless = || match self[inst].op {
                    Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Gep(_) if kind == Undefined::Undef => true,
                    _ => !self.can_make_poison(inst) && (kind == Undefined::Undef || !self.has_poison_sources(inst)),
                };
                depth > 0
                    && operands.len() <= 8
                    && is_harmless()
                    && operands.iter().all(|&operand| operand == value || self.is_never(kind, operand, depth - 1))
            }
            Value::Block(_) => true,
            Value::Arg(_) | Value::Meta(_) => false,
        }
    }

    /// Whether a constant address is one step forward from a global, and stays within it.
    fn is_inside_global(&self, address: Value) -> bool {
        let Some((source, _, operands)) = self.as_gep(address).filter(|_| self.is_pointer(address)) else {
            return false;
        };
        let is_forward = operands[1..]
            .iter()
            .all(|&index| self.is_int(index, |index| index.active_bits() < 24 && !index.is_negative()));
        let offset = self.gep_offset(source, &operands[1..]).and_then(|offset| u64::try_from(offset).ok());
        is_forward && offset.is_some_and(|offset| offset <= self.dereferenceable_bytes(operands[0]))
    }

    /// Whether `other` is poison whenever `value` is.
    pub(crate) fn poison_implies_poison(&self, value: Value, other: Value) -> bool {
        self.poison_implies_within(value, other, 2)
    }

    fn poison_implies_within(&self, value: Value, other: Value, depth: u32) -> bool {
        let inherits = value.as_inst().filter(|&inst| {
            depth > 0 && !self[inst].op.is_phi() && !self.can_make_poison(inst) && !self.has_poison_sources(inst)
        });
        self.is_never_poison(value)
            || self.spreads_poison(value, other, 2)
            || inherits.is_some_and(|inst| {
                self.operands(inst).iter().all(|&x| self.poison_implies_within(x, other, depth - 1))
            })
    }

    fn spreads_poison(&self, from: Value, to: Value, depth: u32) -> bool {
        use Intrinsic as I;
        let through = |operand| depth > 0 && self.spreads_poison(from, operand, depth - 1);
        from == to
            || match self.shape(to) {
                Shape::Binary(_, a, b) | Shape::ICmp(_, a, b) | Shape::FCmp(_, a, b) => through(a) || through(b),
                Shape::Cast(_, a) | Shape::FNeg(a) | Shape::Select(a, ..) => through(a),
                Shape::Intrinsic(I::UMin | I::UMax | I::SMin | I::SMax, a, b) => through(a) || through(b),
                Shape::Intrinsic(I::Ctpop | I::Ctlz | I::Cttz | I::Abs | I::Bswap | I::BitReverse, a, _) => through(a),
                _ => match self.as_checked_part(to, 0).or_else(|| self.as_checked_part(to, 1)) {
                    Some((_, _, a, b)) => from == a || from == b,
                    None => false,
                },
            }
    }

    /// Whether it is undefined behaviour to run an instruction with `undef` or poison as this operand.
    fn needs_defined(&self, inst: Inst, index: usize) -> bool {
        match self[inst].op {
            Op::Br | Op::Switch | Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } => index == 0,
            Op::Store(_) => index == 1,
            Op::Call(_) | Op::Invoke(_) if index <= self.call_args(inst).len() => {
                let promises = [AttrKind::NoUndef, AttrKind::Dereferenceable];
                index == 0 || promises.iter().any(|&promise| self.param_has(inst, index - 1, promise))
            }
            Op::Ret => {
                self.ctx().has_attr(crate::ir::calls::attributes_of(self.module, self.id).ret, AttrKind::NoUndef)
            }
            _ => false,
        }
    }
}

impl Place<'_> {
    /// Whether a value is neither undef nor poison here, if only because the program would be undefined otherwise.
    pub(crate) fn is_well_defined(self, value: Value) -> bool {
        if self.func().is_well_defined(value) {
            return true;
        }
        let Some(inst) = self.inst().filter(|_| value.as_const().is_none()) else { return false };
        let needs = |inst: Inst| {
            let mut operands = self.operands(inst).iter().take(8).enumerate();
            operands.any(|(index, &operand)| operand == value && self.needs_defined(inst, index))
        };
        // Instructions from just after the definition of the value cannot have seen an older one.
        let mut earlier = self.step_back(inst);
        for _ in 0..MAX_DISTANCE {
            match earlier {
                Some(earlier) if needs(earlier) => return true,
                Some(inst) if value != inst.into() => earlier = self.step_back(inst),
                _ => break,
            }
        }
        let later = std::iter::successors(Some(inst), |&inst| self.next_inst(inst));
        for later in later.take(MAX_DISTANCE) {
            if needs(later) {
                return true;
            } else if !self.always_continues(later) {
                break;
            }
        }
        self.users(value).take(8).any(|user| matches!(self[user].op, Op::Br | Op::Switch) && self.follows(user))
            || self.conditions(value).iter().any(|fact| fact.0 == value)
            || self.assumes_bundle(value, "noundef", |_| true)
    }

    /// The instruction that always runs just before this one.
    fn step_back(self, inst: Inst) -> Option<Inst> {
        self.previous_inst(inst).or_else(|| self.last_inst(self.evident_single_predecessor(self.block_of(inst)?)?))
    }
}
