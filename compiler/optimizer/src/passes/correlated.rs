//! `correlated-propagation`: uses the ranges that values have along the edges which lead to an instruction.

use crate::analysis::edges::EdgeRanges;
use crate::analysis::range::Range;
use crate::prelude::*;

const DECIDED: Stat = Stat("correlated-value-propagation", "Number of comparisons propagated");
const DEAD_CASES: Stat = Stat("correlated-value-propagation", "Number of switch cases removed");

pub(crate) fn run(f: &mut Func) {
    let cfg = f.cfg();
    let dominators = f.dominators();
    let ranges = EdgeRanges { cfg: &cfg, dominators: &dominators };
    f.refresh_memo();
    for &block in cfg.reverse_postorder() {
        for inst in f.insts(block).collect::<Vec<_>>() {
            let (op, flags) = (f[inst].op, f[inst].flags);
            match op {
                _ if !f.is_live(inst) || f.is_vector(inst) => {}
                Op::Phi => narrow_phi(f, &ranges, inst),
                Op::Switch => remove_dead_cases(f, &ranges, inst),
                Op::ICmp(_) if let Some(outcome) = decide(f, &ranges, inst.into(), block) => {
                    f.replace(inst, Constant::bool(outcome).into());
                    f.count(DECIDED);
                }
                Op::Select if let Some(outcome) = decide(f, &ranges, f.operand(inst, 0), block) => {
                    f.replace(inst, f.operand(inst, if outcome { 1 } else { 2 }));
                }
                _ => refine(f, inst, &|f, value| ranges.in_block(f, value, block)),
            }
            if matches!(op, Op::Phi | Op::Switch) || !f.is_live(inst) || (f[inst].op, f[inst].flags) != (op, flags) {
                f.refresh_memo();
            }
        }
    }
}

/// The truth of a condition throughout a block.
fn decide(f: &Func, ranges: &EdgeRanges, condition: Value, block: Block) -> Option<bool> {
    let mut guards = ranges.guards(block).filter_map(|(from, to)| f.edge_condition(from, to));
    guards.find_map(|(guard, truth)| f.implied(guard, truth, condition)).or_else(|| {
        let Shape::ICmp(predicate, a, b) = f.shape(condition) else { return None };
        ranges.in_block(f, a, block)?.compare(predicate, ranges.in_block(f, b, block)?)
    })
}

fn narrow_phi(f: &mut Func, ranges: &EdgeRanges, phi: Inst) {
    for (index, (value, from)) in
        f.incoming(phi).enumerate().filter(|(_, (value, _))| value.as_const().is_none()).collect::<List<_>>()
    {
        if let Some(only) = ranges.on_edge(f, value, from, f.parent(phi)).and_then(Range::as_single) {
            let only = f.constant_like(phi, only);
            f.body.set_operand(phi, 2 * index, only);
        }
    }
    if let Some(value) = crate::simplify::simplify_phi(f, phi, Some(ranges.dominators)) {
        f.replace(phi, value);
    }
}

fn remove_dead_cases(f: &mut Func, ranges: &EdgeRanges, switch: Inst) {
    let block = f.parent(switch);
    let Some(range) = ranges.in_block(f, f.operand(switch, 0), block) else { return };
    if f.retain_cases(switch, |f, case, _| f.is_int(case.into(), |case| range.contains(case))) {
        f.fold_terminator(block);
        f.count(DEAD_CASES);
    }
}

/// Makes an instruction unsigned, gives it flags or removes it, by the ranges of its operands.
pub(super) fn refine(f: &mut Func, inst: Inst, range_of: &dyn Fn(&Func, Value) -> Option<Range>) {
    let non_negative = |value| range_of(f, value).is_some_and(Range::is_non_negative);
    let holds =
        |predicate, a, b| range_of(f, a).zip(range_of(f, b)).and_then(|(a, b)| a.compare(predicate, b)) == Some(true);
    let (op, flags) = match f.shape(inst) {
        Shape::Binary(URem, a, b) if holds(Ult, a, b) => return f.replace(inst, a),
        Shape::Binary(And, a, mask)
            if f.is_int(mask, |mask| mask.count_ones() == mask.active_bits()) && holds(Ule, a, mask) =>
        {
            return f.replace(inst, a);
        }
        Shape::Intrinsic(Intrinsic::Abs, a, _) if non_negative(a) => return f.replace(inst, a),
        Shape::Intrinsic(intrinsic, a, b) if let Some(first_wins) = min_max_predicate(intrinsic) => {
            let picked = [(a, b), (b, a)].into_iter().find(|&(x, y)| holds(first_wins.swapped().inverse(), x, y));
            return picked.into_iter().for_each(|(picked, _)| f.replace(inst, picked));
        }
        Shape::Binary(op @ (SDiv | SRem), a, b) if non_negative(a) && non_negative(b) => {
            (Op::Binary(if op == SDiv { UDiv } else { URem }), Flags::empty())
        }
        Shape::Binary(AShr, a, _) if non_negative(a) => (Op::Binary(LShr), Flags::empty()),
        Shape::Cast(SExt | ZExt, a) if non_negative(a) => (Op::Cast(ZExt), Flags::NNEG),
        Shape::Cast(SiToFp | UiToFp, a) if non_negative(a) => (Op::Cast(UiToFp), Flags::NNEG),
        Shape::Binary(op @ (Add | Sub | Mul | Shl), a, b) if let Some((a, b)) = range_of(f, a).zip(range_of(f, b)) => {
            (Op::Binary(op), a.wrap_flags(op, b))
        }
        Shape::Cast(Trunc, a) if let Some((range, narrow)) = range_of(f, a).zip(Range::full(f.width(inst))) => {
            let fits = |&signed: &bool| {
                narrow.limits(signed).0 <= range.hull(signed).0 && range.hull(signed).1 <= narrow.limits(signed).1
            };
            (Op::Cast(Trunc), [false, true].into_iter().filter(fits).map(no_wrap).collect())
        }
        _ => return,
    };
    f.body[inst].op = op;
    f.body[inst].flags |= flags;
}
