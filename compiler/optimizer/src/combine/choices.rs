//! Selects, phis and branches.

use super::{bitwise, equalities, with_operand};
use crate::ir::min_max_intrinsic;
use crate::prelude::*;
use crate::simplify::{fold_constants, simplify_operation};

pub(super) fn select(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Select(condition, a, b) = f.shape(inst) else { return None };
    if let Some((op, x, y)) = f.logical(inst.into()) {
        let plain = f.poison_implies_poison(y, x).then(|| f.binary(op, x, y));
        return plain.or_else(|| bitwise::merge_same_operands(f, op, x, y));
    } else if f.ty(condition) == f.ty(a) && (f.is_zero(a) || f.is_one(b)) {
        let inverse = f.not(condition);
        return Some(f.select(inverse, b, a));
    } else if let Some(inverse) = f.not_of(condition) {
        f.swap_choices(inst);
        return with_operand(f, inst, 0, inverse);
    }
    for (index, truth) in [(1, true), (2, false)] {
        if let Shape::Select(inner, x, y) = f.shape(f.operand(inst, index))
            && let Some(outcome) = f.implied(condition, truth, inner)
        {
            return with_operand(f, inst, index, if outcome { x } else { y });
        }
    }
    of_constants(f, condition, a, b)
        .or_else(|| by_comparison(f, condition, a, b))
        .or_else(|| equalities::visit(f, inst))
        .or_else(|| hoist_operation(f, condition, a, b))
        .or_else(|| {
            let inverse = canonical_opposite(f, condition)?;
            f.swap_choices(inst);
            with_operand(f, inst, 0, inverse)
        })
}

/// The opposite of a comparison that has one use, if the opposite is the form that choices are made by.
fn canonical_opposite(f: &mut Func, condition: Value) -> Option<Value> {
    let Shape::ICmp(predicate @ (Ne | Ule | Uge | Sle | Sge), a, b) = f.shape(condition) else { return None };
    if !f.has_one_use(condition) {
        return None;
    }
    let inverse = f.icmp(predicate.inverse(), a, b);
    Some(if f.name(condition).is_empty() { inverse } else { f.named_after(inverse, condition, ".not") })
}

fn of_constants(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (bit, value) = match () {
        () if f.is_vector(condition) != f.is_vector(a) || f.width(a) < 2 => return None,
        () if f.is_zero(b) && (f.is_one(a) || f.is_all_ones(a)) => (condition, a),
        () if f.is_zero(a) && (f.is_one(b) || f.is_all_ones(b)) => (f.not(condition), b),
        () => return None,
    };
    Some(f.cast(if f.is_one(value) { ZExt } else { SExt }, bit, f.ty(a)))
}

/// Minimum and maximum.
fn by_comparison(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (Shape::ICmp(predicate, x, y), ty) = (f.shape(condition), f.ty(a)) else { return None };
    let (predicate, other) = match () {
        () if f.width(a) == 0 => return None,
        () if a == x => (predicate, b),
        () if b == x => (predicate.inverse(), a),
        () => return None,
    };
    // x > C ? x : C + 1 picks as x >= C + 1 does.
    let is_adjacent = f.int(y).zip(f.int(other)).is_some_and(|(bound, other)| {
        let (one, signed) = (Int::one(bound.width()), predicate.is_signed());
        let goes_up = matches!(predicate, Sgt | Ugt | Sle | Ule);
        if goes_up {
            !bound.add_overflows(&one, signed) && bound.add(&one) == other
        } else {
            !bound.sub_overflows(&one, signed) && bound.sub(&one) == other
        }
    });
    if other != y && !is_adjacent {
        return None;
    }
    Some(f.call_intrinsic(min_max_intrinsic(predicate)?, ty, &[x, other]))
}

/// Both choices do the same to different operands, so it can be done once, to a select of those.
fn hoist_operation(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (first, second) = a.as_inst().zip(b.as_inst()).filter(|_| !f.is_vector(condition))?;
    let (op, mut operands) = (f[first].op, f.operand_list(first));
    let is_simple = matches!(op, Op::Cast(_) | Op::FNeg) || matches!(op, Op::Binary(op) if !op.is_division());
    (is_simple && op == f[second].op && f.has_one_use(a) && f.has_one_use(b)).then_some(())?;
    let [index] =
        (0..operands.len()).filter(|&index| operands[index] != f.operand(second, index)).collect::<List<_>>()[..]
    else {
        return None;
    };
    let other = Some(f.operand(second, index)).filter(|&other| f.ty(other) == f.ty(operands[index]))?;
    (operands[index].as_const().is_none() || other.as_const().is_none()).then_some(())?;
    operands[index] = f.select(condition, operands[index], other);
    Some(f.compute(op, f.flags(a) & f.flags(b), f.ty(a), &operands))
}

fn is_lanewise_arithmetic(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(
        intrinsic,
        I::Abs | I::SMin | I::SMax | I::UMin | I::UMax | I::Ctpop | I::Ctlz | I::Cttz | I::Bswap | I::Fabs
    ) || matches!(intrinsic, I::UAddSat | I::USubSat | I::SAddSat | I::SSubSat)
}

/// Applies an operation whose other operands are constants to each choice of a select or phi of constants.
pub(super) fn push_into_choices(f: &mut Func, inst: Inst) -> Option<Value> {
    let (op, flags, ty, operands) = (f[inst].op, f[inst].flags, f[inst].ty, f.operand_list(inst));
    let is_intrinsic = matches!(op, Op::Call(_)) && f.intrinsic(inst).is_some_and(is_lanewise_arithmetic);
    if !is_intrinsic && !matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg) {
        return None;
    }
    let mut variable =
        operands[usize::from(is_intrinsic)..].iter().copied().filter(|&operand| !f.is_immediate(operand));
    let choice = variable.next().filter(|_| variable.next().is_none())?;
    let with = |value: Value| {
        operands.iter().map(|&operand| if operand == choice { value } else { operand }).collect::<List<_>>()
    };
    if let Shape::Select(condition, a, b) = f.shape(choice) {
        let [first, second] = [a, b].map(|arm| fold_constants(f, op, flags, ty, &with(arm)));
        // The operation then runs on a choice that may not be taken, so it must be harmless on any value.
        let is_harmless = match op {
            Op::Binary(op) => !op.is_division() && f.width(choice) != 1,
            Op::Call(call) => call.attrs == flint_ir::AttrList::EMPTY,
            _ => matches!(op, Op::ICmp(_) | Op::FNeg),
        };
        let may_compute = f.has_one_use(choice) && is_harmless && first.or(second).is_some();
        let keeps_lanes = !f.is_vector(condition) || op != Op::Cast(BitCast);
        if !(first.and(second).is_some() || may_compute) || !keeps_lanes {
            return None;
        }
        let [first, second] = [(first, a), (second, b)]
            .map(|(folded, arm)| folded.unwrap_or_else(|| f.compute(op, flags, ty, &with(arm))));
        return Some(f.select(condition, first, second));
    }
    let phi = f
        .as_phi(choice)
        .filter(|&phi| f.has_one_use(phi) && f.incoming(phi).all(|(value, _)| f.is_immediate(value)))?;
    let edges: List<_> = f.incoming(phi).collect();
    let incoming: List<_> = edges
        .into_iter()
        .map(|(value, from)| Some((simplify_operation(f, op, flags, ty, &with(value))?, from)))
        .collect::<Option<_>>()?;
    Some(f.phi(f.parent(phi), ty, incoming).into())
}

pub(super) fn phi(f: &mut Func, inst: Inst) -> Option<Value> {
    // A cycle of phis, perhaps through one other instruction, that nothing else uses is dead.
    let next = |&inst: &Inst| {
        f.single_use(inst).map(|used| used.user).filter(|&user| f[user].op == Op::Phi || f.is_removable(user))
    };
    if std::iter::successors(next(&inst), next).take(16).any(|user| user == inst) {
        return Some(f.poison(f[inst].ty));
    }
    only_outside_value(f, inst).or_else(|| sink_operation(f, inst))
}

/// The one value that enters a web of phis.
fn only_outside_value(f: &Func, phi: Inst) -> Option<Value> {
    let (mut web, mut index, mut found): (List<Inst>, _, _) = (smallvec![phi], 0, None);
    while let Some(&member) = web.get(index) {
        for (value, _) in f.incoming(member) {
            match f.as_phi(value) {
                Some(other) if web.contains(&other) => {}
                Some(other) if web.len() < 16 => web.push(other),
                _ if *found.get_or_insert(value) != value => return None,
                _ => {}
            }
        }
        index += 1;
    }
    found
}

/// Every incoming value is the same operation, with at most one operand that differs.
fn sink_operation(f: &mut Func, phi: Inst) -> Option<Value> {
    let (block, model) = (f.parent(phi), f.operands(phi).first()?.as_inst()?);
    let (op, mut operands, first) = (f[model].op, f.operand_list(model), f.insertion_point(block)?);
    let widens =
        matches!(op, Op::Cast(Trunc | ZExt | SExt)) && !super::casts::is_good_change(f, f[phi].ty, f.ty(operands[0]));
    (matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_)) && !widens).then_some(())?;
    let is_alike = |inst: &Inst| {
        f[*inst].op == op && f.users(*inst).all(|user| user == phi) && f.ty(f.operand(*inst, 0)) == f.ty(operands[0])
    };
    let edges: List<(Inst, Block)> =
        f.incoming(phi).map(|(value, from)| Some((value.as_inst().filter(is_alike)?, from))).collect::<Option<_>>()?;
    let differing: List<usize> = (0..operands.len())
        .filter(|&index| edges.iter().any(|edge| f.operand(edge.0, index) != operands[index]))
        .collect();
    let is_local = |index: usize| !differing.contains(&index) && f.home(operands[index]) == Some(block);
    let varies_constant = differing == [1].into() && edges.iter().any(|edge| f.operand(edge.0, 1).as_const().is_some());
    (differing.len() <= 1 && !varies_constant && !(0..operands.len()).any(is_local)).then_some(())?;
    for index in differing {
        let incoming: List<_> = edges.iter().map(|&(inst, from)| (f.operand(inst, index), from)).collect();
        let merged = f.phi(block, f.ty(operands[index]), incoming);
        operands[index] = f.named_after(merged, phi, ".in");
    }
    let (flags, ty) = (edges.iter().fold(Flags::all(), |flags, edge| flags & f[edge.0].flags), f[phi].ty);
    Some(f.before(first).compute(op, flags, ty, &operands))
}

pub(super) fn branch(f: &mut Func, inst: Inst) -> Option<Value> {
    let condition = f.operand(inst, 0);
    if f[inst].op == Op::Switch {
        let (x, offset) = f.with_constant(condition, Add)?;
        for index in (2..f.operands(inst).len()).step_by(2) {
            let case = f.binary(Sub, f.operand(inst, index), offset.clone());
            f.body.set_operand(inst, index, case);
        }
        return with_operand(f, inst, 0, x);
    }
    let inverse = f.not_of(condition).or_else(|| canonical_opposite(f, condition))?;
    f.swap_choices(inst);
    with_operand(f, inst, 0, inverse)
}
