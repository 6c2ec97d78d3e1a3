//! Finds an existing value or a constant that an instruction can be replaced by. It never adds instructions.

mod addresses;
mod binary;
mod calls;
mod compare;
mod constants;
mod constrained;
mod divide;
mod float;
mod float_calls;
mod float_compare;
mod intrinsic_constants;
mod libm;
mod loads;
mod logic;
mod pointers;
mod select;
mod substitution;
mod targets;
mod vectors;

pub(crate) use constants::{MAX_FOLDED_WIDTH, fold_constants};
pub(crate) use libm::is_harmless_call;
pub(crate) use loads::{constant_string, element_at, load_constant, read_constant};
pub(crate) use logic::{LEAF_TABLES, combine_tables, truth_table};

use crate::analysis::place::Place;
use crate::prelude::*;
use crate::rules;

/// How many times a rule may ask for the simplification of an expression that it made up.
const MAX_RECURSION: u32 = 3;
/// A phi with more operands than this, two for each edge, is not looked through.
const MAX_PHI_OPERANDS: usize = 16;

/// Where an operation stands, and how much further rules may recurse from it.
#[derive(Clone, Copy)]
struct Site {
    /// The instruction, if the conditions that hold there are worth asking.
    at: Option<Inst>,
    depth: u32,
}

impl Site {
    fn place<'a>(self, f: &'a Func) -> Place<'a> {
        f.at(self.at)
    }

    /// Whether this is the operation that the caller asked about. Costly rules apply only there.
    fn is_top(self) -> bool {
        self.depth == MAX_RECURSION
    }

    /// The site for an expression that a rule makes up, unless enough have been.
    fn inner(self) -> Option<Site> {
        Some(Site { depth: self.depth.checked_sub(1)?.min(1), ..self })
    }

    fn innermost(self) -> Site {
        Site { depth: 0, ..self }
    }
}

/// An operation with its operands, which need not be in the function.
#[derive(Clone, Copy)]
struct Query<'a> {
    flags: Flags,
    ty: Type,
    operands: &'a [Value],
    site: Site,
}

/// A simpler value for an instruction.
pub(crate) fn simplify(f: &mut Func, inst: Inst) -> Option<Value> {
    let (op, ty) = (f[inst].op, f[inst].ty);
    let value = match op {
        _ if ty == Type::VOID || op.is_terminator() => None,
        Op::Phi => simplify_phi(f, inst, None),
        _ => {
            let site = Site { at: Some(inst).filter(|&inst| depends_on_place(f, inst)), depth: MAX_RECURSION };
            dispatch(f, op, Query { flags: f[inst].flags, ty, operands: &f.operand_list(inst), site })
                .or_else(|| rules::apply(f, inst, rules::Kind::Simplification))
                .or_else(|| if site.at.is_none() { decided_by_branch(f, inst) } else { None })
        }
    };
    // Only unreachable code can be equal to itself.
    value.map(|value| if value == inst.into() { f.poison(ty) } else { value })
}

/// Whether the conditions that hold at an instruction may simplify it. Answers for a place are not remembered, so
/// most instructions do without.
fn depends_on_place(f: &Func, inst: Inst) -> bool {
    let is_sensitive = match f.shape(inst) {
        Shape::Select(..) => return true,
        Shape::FCmp(..) | Shape::Binary(UDiv | SDiv | URem | SRem, ..) => true,
        Shape::Binary(Sub | Xor | And | Or, a, b) if is_tested_for_equality(f, a, b) => return true,
        Shape::Binary(..) | Shape::ICmp(..) => f.session.has_assumptions,
        Shape::Intrinsic(intrinsic, ..) => intrinsic.has_attr(AttrKind::Speculatable),
        _ => return f[inst].op == Op::Freeze,
    };
    is_sensitive && f.operands(inst).iter().any(|&operand| f.at(inst).has_conditions(operand))
}

/// The outcome of a comparison that follows from one branch above it, which is much cheaper to see than all that the
/// branches say of its operands.
fn decided_by_branch(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::ICmp(predicate, a, b) = f.shape(inst) else { return None };
    let place = f.at(inst);
    let mut outcome = place.outcome_of((predicate, a, b));
    if outcome.is_none()
        && predicate.is_equality()
        && matches!(a, Value::Arg(_))
        && f.is_zero(b)
        && place.is_required_non_zero(a)
    {
        outcome = Some(predicate == Ne);
    }
    Some(f.constant_like(inst, outcome?))
}

fn is_tested_for_equality(f: &Func, a: Value, b: Value) -> bool {
    f.users(b).take(4).any(|user| matches!(f[user].op, Op::ICmp(Eq | Ne)) && f.operands(user).contains(&a))
}

/// A value for an operation that is not in the function.
pub(crate) fn simplify_operation(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    dispatch(f, op, Query { flags, ty, operands, site: Site { at: None, depth: MAX_RECURSION } })
}

pub(crate) fn simplify_binary(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    simplify_operation(f, Op::Binary(op), Flags::empty(), f.ty(a), &[a, b])
}

fn dispatch(f: &mut Func, op: Op, query: Query) -> Option<Value> {
    let Query { flags, ty, operands, site } = query;
    if let Some(folded) = fold_constants(f, op, flags, ty, operands) {
        return Some(folded);
    }
    match (op, operands) {
        (Op::Binary(op), &[a, b]) if op.is_float() => float::binary(f, op, flags, a, b, float::Environment::DEFAULT),
        (Op::Binary(op), &[a, b]) => binary::simplify(f, op, flags, a, b, site),
        (Op::FNeg, &[a]) => f.fneg_of(a),
        (Op::ICmp(predicate), &[a, b]) => compare::simplify(f, predicate, a, b, site),
        (Op::FCmp(predicate), &[a, b]) => float_compare::simplify(f, predicate, flags, a, b, site),
        (Op::Select, &[condition, a, b]) => select::simplify(f, flags, condition, a, b, site),
        (Op::Cast(op), &[source]) => simplify_cast(f, op, source, ty),
        (Op::Gep(source), _) => addresses::simplify(f, source, ty, operands),
        (Op::Freeze, &[value]) => site.place(f).is_well_defined(value).then_some(value),
        (Op::Call(_), _) => calls::simplify(f, query),
        _ => vectors::simplify(f, op, ty, operands),
    }
}

/// The one value that a phi has, `undef` aside. Without dominators, fewer values are known to be in reach.
pub(crate) fn simplify_phi(f: &mut Func, phi: Inst, dominators: Option<&DominatorTree>) -> Option<Value> {
    let (mut common, mut has_undef, mut has_poison) = (None, false, false);
    for (value, _) in f.incoming(phi).filter(|&(value, _)| value != phi.into()) {
        match value {
            _ if f.is_poison(value) => has_poison = true,
            _ if f.is_undef(value) => has_undef = true,
            _ if common.replace(value).is_some_and(|earlier| earlier != value) => return None,
            _ => {}
        }
    }
    let Some(value) = common else { return Some(if has_undef { f.undef(f[phi].ty) } else { f.poison(f[phi].ty) }) };
    let block = f.parent(phi);
    let in_reach = f.home(value).is_none_or(|home| {
        let dominates = dominators.map_or(home == f.entry(), |tree| tree.dominates(home, block));
        home != block
            && (!(has_undef || has_poison) || (dominates && !f.op(value).is_some_and(|op| op.is_terminator())))
    });
    (in_reach && (!has_undef || f.is_never_poison(value))).then_some(value)
}

fn simplify_cast(f: &Func, op: CastOp, value: Value, ty: Type) -> Option<Value> {
    if f.ty(value) == ty {
        return Some(value);
    }
    let Shape::Cast(first, source) = f.shape(value) else {
        return if op == PtrToInt { addresses::target_of_step(f, value, ty) } else { None };
    };
    let pointer_bits = |pointer: Type| f.ctx().bits_of(f.ctx().scalar_type(pointer)) as u32;
    let undone = match (first, op) {
        (ZExt | SExt, Trunc) | (FpExt, FpTrunc) | (BitCast, BitCast) | (AddrSpaceCast, AddrSpaceCast) => true,
        (IntToPtr, PtrToInt) => f.width(source) <= pointer_bits(f.ty(value)),
        (PtrToInt, IntToPtr) => f.width(value) >= pointer_bits(ty),
        (Trunc, ZExt | SExt) => f.has(value, no_wrap(op == SExt)),
        _ => false,
    };
    (undone && f.ty(source) == ty).then_some(source)
}
