//! `correlated-propagation`: uses the ranges that values have along the edges which lead to an instruction.

mod arithmetic;
mod division;

pub(super) use arithmetic::{is_idle_mask, refine};
use flint_ir::{AttrSet, Use};

use crate::analysis::edges::EdgeRanges;
use crate::analysis::range::Range;
use crate::ir::calls::{edit_attributes, is_exact_definition};
use crate::prelude::*;

const DECIDED: Stat = Stat("correlated-value-propagation", "Number of comparisons propagated");
const DEAD_CASES: Stat = Stat("correlated-value-propagation", "Number of switch cases removed");
/// How many uses of a select are each given their own choice.
const MAX_USES: usize = 4;

/// The range of an operand of one instruction.
pub(super) type RangeOf<'a> = &'a dyn Fn(&Func, Value) -> Option<Range>;

pub(crate) fn run(f: &mut Func) {
    let (cfg, dominators) = (f.cfg(), f.dominators());
    let ranges = EdgeRanges::new(f, &cfg, &dominators);
    let result_type = f.ctx().signature(f.module.globals[f.id].value_type).0;
    let mut returned = Range::full(f.type_width(result_type)).map(Range::nothing);
    f.refresh_memo();
    for &block in cfg.reverse_postorder() {
        for inst in f.insts(block).collect::<Vec<_>>() {
            if !f.is_live(inst) {
                continue;
            }
            let (op, flags) = (f[inst].op, f[inst].flags);
            let has_changed = match op {
                Op::Phi => narrow_phi(f, &ranges, inst),
                Op::Switch => remove_dead_cases(f, &ranges, inst),
                Op::Select => choose(f, &ranges, inst),
                Op::Ret => narrow_result(f, &ranges, inst, &mut returned),
                Op::ICmp(_) | Op::FCmp(_) if let Some(outcome) = decide(f, &ranges, inst.into(), inst) => {
                    let outcome = f.constant_like(inst, outcome);
                    f.replace(inst, outcome);
                    f.count(DECIDED);
                    true
                }
                Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Call(_) => {
                    arithmetic::improve(f, inst, &|f, value| ranges.for_operand(f, value, inst));
                    !f.is_live(inst)
                        || (f[inst].op, f[inst].flags) != (op, flags)
                        || f.intrinsic(inst) == Some(Intrinsic::Abs)
                }
                _ => false,
            };
            if has_changed {
                f.refresh_memo();
            }
        }
    }
    if let Some(range) = returned.filter(|range| !range.is_single() && is_exact_definition(f.module, f.id)) {
        edit_attributes(f.module, f.id, |ctx, data| data.ret = with_range(ctx, data.ret, range));
    }
}

/// The attributes of a value that is also known to be in a range.
pub(super) fn with_range(ctx: &mut Context, set: AttrSet, mut range: Range) -> AttrSet {
    if let Some(Attribute::Ranges(_, ranges)) = ctx.attr(set, AttrKind::Range)
        && let Some(declared) = ranges.first().and_then(|(low, high)| Range::half_open(low, high))
    {
        range = declared.narrowed(range);
    }
    range.bounds().map_or(set, |bounds| ctx.with_attr(set, Attribute::Ranges(AttrKind::Range, Box::new([bounds]))))
}

/// The truth of a condition at an instruction.
fn decide(f: &Func, ranges: &EdgeRanges, condition: Value, at: Inst) -> Option<bool> {
    if let Some(outcome) = ranges.truth_in(f, condition, f.parent(at)) {
        return Some(outcome);
    }
    let Shape::ICmp(predicate, a, b) = f.shape(condition) else { return None };
    if f.is_pointer(a) {
        let is_decided = predicate.is_equality() && f.is_zero(b) && ranges.is_non_null(f, a, at);
        return is_decided.then_some(predicate == Ne);
    }
    let first = ranges.at(f, a, at)?;
    if first.is_full() && b.as_const().is_some() { None } else { first.compare(predicate, ranges.at(f, b, at)?) }
}

/// The truth of a condition on an edge.
fn decide_on_edge(f: &Func, ranges: &EdgeRanges, condition: Value, from: Block, to: Block) -> Option<bool> {
    let by_edge = f.edge_condition(from, to).and_then(|(guard, truth)| f.implied(guard, truth, condition));
    by_edge.or_else(|| decide(f, ranges, condition, f.end(from)))
}

/// Gives each use of a select the choice that it always sees.
fn choose(f: &mut Func, ranges: &EdgeRanges, select: Inst) -> bool {
    let condition = f.operand(select, 0);
    let choice = |f: &Func, outcome: bool| f.operand(select, if outcome { 1 } else { 2 });
    if let Some(outcome) = decide(f, ranges, condition, select) {
        f.replace(select, choice(f, outcome));
        return true;
    }
    let mut has_changed = false;
    for used in f.uses(select).take(MAX_USES).collect::<List<Use>>() {
        let outcome = match f.use_block(used) {
            _ if f.is_vector(condition) || !ranges.is_reachable(f.use_block(used)) => None,
            from if f[used.user].op.is_phi() => decide_on_edge(f, ranges, condition, from, f.parent(used.user)),
            block if block != f.parent(select) => decide(f, ranges, condition, used.user),
            _ => None,
        };
        // A phi has one value for all edges from a block.
        if let Some(outcome) = outcome.filter(|_| {
            !f[used.user].op.is_phi()
                || f.successors(f.use_block(used)).filter(|&to| to == f.parent(used.user)).count() == 1
        }) {
            f.body.set_operand(used.user, used.index, choice(f, outcome));
            has_changed = true;
        }
    }
    let is_unused = f.is_unused(select);
    if is_unused {
        f.body.erase(select);
    }
    has_changed || is_unused
}

fn narrow_phi(f: &mut Func, ranges: &EdgeRanges, phi: Inst) -> bool {
    let (block, mut has_changed) = (f.parent(phi), false);
    for index in (0..f.operands(phi).len()).step_by(2) {
        let (value, Value::Block(from)) = (f.operand(phi, index), f.operand(phi, index + 1)) else { continue };
        if value.as_const().is_some() || !ranges.is_reachable(from) {
            continue;
        }
        let better = match ranges.on_edge(f, value, from, block).and_then(Range::as_single) {
            Some(only) => Some(f.constant_like(phi, only)),
            None => other_choice(f, value, from, block),
        };
        if let Some(better) = better {
            f.body.set_operand(phi, index, better);
            f.refresh_memo();
            has_changed = true;
        }
    }
    let same = crate::simplify::simplify_phi(f, phi, Some(ranges.dominators));
    if let Some(value) = same.or_else(|| common_value(f, ranges, phi)) {
        f.replace(phi, value);
        return true;
    }
    has_changed
}

/// The one choice of a select that an edge leaves, because it says that the select is not its constant.
fn other_choice(f: &Func, select: Value, from: Block, to: Block) -> Option<Value> {
    let Shape::Select(_, a, b) = f.shape(select) else { return None };
    let (condition, truth) = f.edge_condition(from, to)?;
    let (constant, other) = if a.as_const().is_some() { (a, b) } else { (b.as_const()?.into(), a) };
    f.implied_comparison(condition, truth, (Ne, select, constant))?.then_some(other)
}

/// The one variable of a phi, if on the other edges it has been found to equal the constant that they bring.
fn common_value(f: &Func, ranges: &EdgeRanges, phi: Inst) -> Option<Value> {
    let block = f.parent(phi);
    let (value, _) = f.incoming(phi).find(|(value, _)| value.as_const().is_none()).filter(|_| !f.is_long(phi))?;
    if f.home(value).is_some_and(|home| home == block || !ranges.dominators.dominates(home, block)) {
        return None;
    }
    // A branch on the value also shows that it is not poison.
    let is_equal = |(input, from): (Value, Block)| {
        let compares = |(from, to)| {
            let comparison =
                f.edge_condition(from, to).and_then(|(condition, truth)| f.as_comparison(condition, truth));
            comparison == Some((Eq, value, input))
        };
        input == value
            || (input.as_const().is_some()
                && (compares((from, block)) || ranges.guards(value, from).take(2).any(compares)))
    };
    // An address that equals a constant need not point where that does.
    let has_other_address = f.is_pointer(phi) && f.incoming(phi).any(|(input, _)| input != value && !f.is_zero(input));
    (!has_other_address && f.incoming(phi).all(is_equal)).then_some(value)
}

/// Returns a constant where the value is one, and adds to the range of all that is returned.
fn narrow_result(f: &mut Func, ranges: &EdgeRanges, ret: Inst, returned: &mut Option<Range>) -> bool {
    let Some(all) = *returned else { return false };
    let value = f.operand(ret, 0);
    let range = ranges.at(f, value, ret).unwrap_or(all.everything());
    *returned = Some(all.union(range));
    let by_comparison = || Some(Int::from_bool(decide(f, ranges, value, ret)?));
    let only = range.as_single().or_else(|| if f.ty(value) == Type::I1 { by_comparison() } else { None });
    let is_tail_call = value.as_inst().is_some_and(|call| f.is_must_tail(call));
    let Some(only) = only.filter(|_| value.as_const().is_none() && !is_tail_call) else { return false };
    let only = f.constant_like(value, only);
    f.body.set_operand(ret, 0, only);
    true
}

fn remove_dead_cases(f: &mut Func, ranges: &EdgeRanges, switch: Inst) -> bool {
    let block = f.parent(switch);
    let Some(range) = ranges.at(f, f.operand(switch, 0), switch).filter(|range| !range.is_empty()) else {
        return false;
    };
    let has_changed = f.retain_cases(switch, |f, case, _| f.is_int(case.into(), |case| range.contains(case)));
    let (count, default) = (f.cases(switch).count(), f.operand(switch, 1).as_block().expect("a switch has a default"));
    let is_covered =
        count as u128 == range.size() && f.first_non_phi(default).is_some_and(|first| f[first].op != Op::Unreachable);
    if is_covered && count == 1 {
        let only = f.cases(switch).next().map(|case| case.1);
        f.replace_terminator(block, only);
    } else if is_covered {
        give_unreachable_default(f, switch);
    } else if has_changed {
        f.fold_terminator(block);
    }
    if has_changed {
        f.count(DEAD_CASES);
    }
    has_changed || is_covered
}

/// Says of a switch whose cases cover all its values that it has no default.
pub(super) fn give_unreachable_default(f: &mut Func, switch: Inst) {
    let old = f.operand(switch, 1).as_block().expect("a switch has a default");
    let new = f.new_block("default.unreachable", Some(old));
    f.at_end(new).emit(Op::Unreachable, Type::VOID, &[]);
    f.body.set_operand(switch, 1, new.into());
    f.forget_edge_and_fold(f.parent(switch), old);
}
