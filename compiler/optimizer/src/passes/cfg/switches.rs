//! Switches: making them from chains of comparisons, merging them, and turning small ones back into branches.

use super::Options;
use crate::analysis::bits::Known;
use crate::analysis::range::Range;
use crate::prelude::*;

/// The most cases that merging builds a switch up to, so that a long chain is not rebuilt over and over.
const MAX_MERGED_CASES: usize = 128;

/// A switch, or a branch on `x == C` read as one.
struct Dispatch {
    value: Value,
    default: Block,
    cases: Vec<(Constant, Block)>,
}

impl Dispatch {
    fn of(f: &Func, block: Block) -> Option<Dispatch> {
        let end = f.end(block);
        if f[end].op == Op::Switch {
            let cases = (f.operands(end).len() <= 2 * MAX_MERGED_CASES).then(|| f.cases(end).collect())?;
            return Some(Dispatch { value: f.operand(end, 0), default: f.operand(end, 1).as_block()?, cases });
        }
        let (condition, then, otherwise) = f.conditional_branch(block).filter(|branch| f.has_one_use(branch.0))?;
        let Shape::ICmp(predicate @ (Eq | Ne), value, Value::Const(case)) = f.shape(condition) else { return None };
        let (target, default) = if predicate == Eq { (then, otherwise) } else { (otherwise, then) };
        f.ctx().as_int(case).map(|_| Dispatch { value, default, cases: vec![(case, target)] })
    }

    fn target(&self, value: Constant) -> Block {
        self.cases.iter().find(|case| case.0 == value).map_or(self.default, |case| case.1)
    }

    /// Ends a block with this as a switch. Every target must be a successor already, or known to its phis once.
    fn install(self, f: &mut Func, block: Block, known: Vec<Block>) {
        let end = f.end(block);
        let cases = self.cases.iter().flat_map(|&(case, target)| [case.into(), target.into()]);
        let operands: Vec<Value> = [self.value, self.default.into()].into_iter().chain(cases).collect();
        let switch = f.before(end).emit(Op::Switch, Type::VOID, &operands);
        for target in f.targets(switch).collect::<Vec<_>>() {
            f.copy_edge(block, block, target);
        }
        for target in f.targets(end).chain(known).collect::<Vec<_>>() {
            f.forget_edge(block, target);
        }
        f.erase_with_operands(end);
    }
}

pub(super) fn simplify(f: &mut Func, block: Block, options: &Options) -> bool {
    let (switch, value) = (f.end(block), f.operand(f.end(block), 0));
    let (default, range, known) = (f.operand(switch, 1), f.range(value), f.known(value));
    let is_possible = |case: &Int| {
        let bits = case.low_u128();
        range.is_none_or(|range| range.contains(case))
            && known.is_none_or(|known| bits & known.zeros == 0 && !bits & known.ones == 0)
    };
    drop_cases(f, switch, |f, case, target| default != target.into() && f.is_int(case.into(), is_possible))
        || drop_dead_default(f, block, known)
        || to_branch(f, block, options)
        || fold_into_predecessor(f, block)
        || on_select(f, block)
        || super::common_code::hoist(f, block, options)
        || (options.makes_tables && super::tables::from_switch(f, block).is_some())
}

/// Drops the cases that fail `keep`. In a short switch they go first to last, which leaves the order that LLVM does.
fn drop_cases(f: &mut Func, switch: Inst, keep: impl Fn(&Func, Constant, Block) -> bool) -> bool {
    let default = f.operand(switch, 1);
    if f.is_long(switch) || f.cases(switch).any(|case| default == case.1.into()) {
        return f.retain_cases(switch, |f, case, target| keep(f, case, target));
    }
    let dropped: List<_> = f.cases(switch).filter(|&(case, target)| !keep(f, case, target)).collect();
    for &(dead, _) in &dropped {
        f.retain_cases(switch, |_, case, _| case != dead);
    }
    !dropped.is_empty()
}

pub(super) fn is_dead_end(f: &Func, block: Block) -> bool {
    f.first_inst(block).is_some_and(|first| f[first].op == Op::Unreachable)
}

/// If the cases, which must all be possible, cover every value that the known bits allow, nothing takes the default.
fn drop_dead_default(f: &mut Func, block: Block, known: Option<Known>) -> bool {
    let switch = f.end(block);
    let default = f.operand(switch, 1).as_block().expect("a switch has a default");
    let free_bits = known.map_or(u32::MAX, |known| (known.possible() & !known.ones).count_ones());
    if 1_usize.checked_shl(free_bits) != Some(f.operands(switch).len() / 2 - 1) || is_dead_end(f, default) {
        return false;
    }
    let stop = f.new_block(f.derived_name(block, ".unreachabledefault"), Some(default));
    f.at_end(stop).emit(Op::Unreachable, Type::VOID, &[]);
    f.body.set_operand(switch, 1, stop.into());
    f.forget_edge_and_fold(block, default);
    true
}

/// A switch whose cases are one run of values with one target becomes a comparison.
fn to_branch(f: &mut Func, block: Block, options: &Options) -> bool {
    let (switch, Some(Dispatch { value, default, cases })) = (f.end(block), Dispatch::of(f, block)) else {
        return false;
    };
    let Some(&(first, target)) = cases.first().filter(|first| cases.iter().all(|case| case.1 == first.1)) else {
        return false;
    };
    if is_dead_end(f, default) {
        f.replace_terminator(block, Some(target));
        return true;
    }
    let mut values: Vec<Int> = cases.iter().filter_map(|case| f.int(case.0.into())).collect();
    values.sort_by(Int::scmp);
    let is_run = values.windows(2).all(|pair| pair[1].sub(&pair[0]).is_one())
        && (cases.len() as u128) < 1 << f.width(value).min(64);
    f.before(switch);
    let condition = if cases.len() == 1 {
        let equal = f.icmp(Eq, value, Value::from(first));
        f.named(equal, "cond")
    } else if is_run && options.compares_ranges {
        let offset = if values[0].is_zero() { value } else { f.binary(Add, value, values[0].neg()) };
        let offset = if offset == value { value } else { f.named_after(offset, value, ".off") };
        let inside = f.icmp(Ult, offset, cases.len() as i64);
        f.named(inside, "switch")
    } else {
        return false;
    };
    let weights = f
        .branch_weights(switch)
        .filter(|weights| weights.len() > 1)
        .map(|weights| vec![weights[1..].iter().sum(), weights[0]]);
    let branch = f.emit(Op::Br, Type::VOID, &[condition, target.into(), default.into()]);
    f.set_branch_weights(branch, weights);
    f.copy_metadata(branch, switch, &[MdKind::MAKE_IMPLICIT, MdKind::LOOP]);
    f.body.erase(switch);
    (1..cases.len()).for_each(|_| f.forget_edge(block, target));
    true
}

/// A switch on a select of two constants becomes a branch on its condition.
fn on_select(f: &mut Func, block: Block) -> bool {
    let switch = f.end(block);
    let Shape::Select(condition, a, b) = f.shape(f.operand(switch, 0)) else { return false };
    let Some((then, otherwise)) = f.taken_target(switch, a).zip(f.taken_target(switch, b)) else { return false };
    f.before(switch).emit(Op::Br, Type::VOID, &[condition, then.into(), otherwise.into()]);
    [then, otherwise].into_iter().for_each(|target| f.copy_edge(block, block, target));
    f.targets(switch).collect::<Vec<_>>().into_iter().for_each(|target| f.forget_edge(block, target));
    f.erase_with_operands(switch);
    true
}

/// Drops the cases that the only way into a block rules out.
fn decide(f: &mut Func, block: Block, inner: &Dispatch, outer: &Dispatch) -> bool {
    let targets = distinct(outer.cases.iter().filter(|case| case.1 == block).map(|case| inner.target(case.0)));
    let (end, excluded) = (f.end(block), |case| outer.target(case) != block);
    match targets[..] {
        [only] if outer.default != block => f.replace_terminator(block, Some(only)),
        _ if inner.cases.iter().all(|case| excluded(case.0)) => f.replace_terminator(block, Some(inner.default)),
        _ => return f[end].op == Op::Switch && f.retain_cases(end, |_, case, _| !excluded(case)),
    }
    true
}

/// The weights of a block's dispatch, the default's first. They are equal if it has none.
fn weights_of(f: &Func, block: Block, dispatch: &Dispatch) -> Vec<u64> {
    let (end, count) = (f.end(block), dispatch.cases.len() + 1);
    let mut weights = f.branch_weights(end).filter(|weights| weights.len() == count).unwrap_or(vec![1; count]);
    if f[end].op == Op::Br && f.operand(end, 1) != dispatch.default.into() {
        weights.reverse();
    }
    weights
}

/// The weights of the switch that `above` ends in once it has absorbed the dispatch of `block`.
fn merged_weights(f: &Func, above: Block, outer: &Dispatch, block: Block, inner: &Dispatch) -> Vec<u64> {
    let (mut weights, below) = (weights_of(f, above, outer), weights_of(f, block, inner));
    if outer.default != block {
        return weights;
    }
    let is_new = |case: Constant| outer.cases.iter().all(|own| own.0 != case);
    let added: Vec<u64> =
        inner.cases.iter().zip(&below[1..]).filter(|(case, _)| is_new(case.0)).map(|(_, &weight)| weight).collect();
    let (entering, total) = (weights[0], below[0] + added.iter().sum::<u64>());
    for weight in &mut weights {
        *weight = weight.saturating_mul(total);
    }
    weights[0] = entering.saturating_mul(below[0]);
    weights.extend(added.iter().map(|weight| weight.saturating_mul(entering)));
    weights
}

/// Uses a predecessor that dispatches on the same value: to decide this block's dispatch, or to absorb it.
pub(super) fn fold_into_predecessor(f: &mut Func, block: Block) -> bool {
    let subject = |block| match (f[f.end(block)].op, f.operands(f.end(block))) {
        (Op::Switch, &[value, ..]) => Some(value),
        (Op::Br, &[Value::Inst(test), ..]) if matches!(f[test].op, Op::ICmp(Eq | Ne)) => Some(f.operand(test, 0)),
        _ => None,
    };
    let Some(value) = subject(block).filter(|&value| f.home(value) != Some(block)) else { return false };
    if !f.predecessors(block).take(32).any(|above| subject(above) == Some(value)) {
        return false;
    }
    let Some(inner) = Dispatch::of(f, block) else { return false };
    let (end, predecessors) = (f.end(block), f.distinct_predecessors(block));
    let is_bare = f.insts(block).all(|inst| inst == end || f.operand(end, 0) == inst.into());
    for &above in predecessors.iter().filter(|&&above| above != block).take(8) {
        let Some(mut outer) = Dispatch::of(f, above).filter(|outer| outer.value == inner.value) else { continue };
        if predecessors.len() == 1 && decide(f, block, &inner, &outer) {
            return true;
        }
        let successors = distinct(f.successors(block));
        let (shared, new): (Vec<Block>, Vec<Block>) =
            successors.into_iter().partition(|&to| f.successors(above).any(|other| other == to));
        let agrees = |&to: &Block| {
            to != block && f.phis(to).all(|phi| f.incoming_from(phi, above) == f.incoming_from(phi, block))
        };
        let has_weights = [end, f.end(above)].iter().any(|&inst| f.attachment(inst, MdKind::PROF).is_some());
        if !is_bare || !shared.iter().all(agrees) {
            continue;
        }
        let weights = if has_weights { Some(merged_weights(f, above, &outer, block, &inner)) } else { None };
        if outer.default == block {
            let added: Vec<_> =
                inner.cases.iter().filter(|case| outer.cases.iter().all(|own| own.0 != case.0)).collect();
            outer.cases.extend(added);
            outer.default = inner.default;
        }
        outer.cases.iter_mut().filter(|case| case.1 == block).for_each(|case| case.1 = inner.target(case.0));
        new.iter().for_each(|&to| f.copy_edge(block, above, to));
        outer.install(f, above, new);
        f.set_branch_weights(f.end(above), weights);
        return true;
    }
    false
}

/// A branch on `x == 1 || x == 2 || ...`, or on its opposite, becomes a switch.
pub(super) fn from_comparison_chain(f: &mut Func, block: Block) -> bool {
    let Some((condition, then, otherwise)) = f.conditional_branch(block) else { return false };
    let Some((op, ..)) = f.logical(condition) else { return false };
    let (mut pending, mut subject, mut values) = (vec![condition], None, Vec::new());
    while let Some(part) = pending.pop() {
        if let Some((_, a, b)) = f.logical(part).filter(|logical| logical.0 == op && pending.len() < 64) {
            pending.extend([a, b]);
            continue;
        }
        let Shape::ICmp(predicate, x, bound) = f.shape(part) else { return false };
        let range = f
            .int(bound)
            .and_then(|bound| Range::satisfying(if op == Or { predicate } else { predicate.inverse() }, &bound));
        let (x, range) = f
            .with_constant(x, Add)
            .map_or((x, range), |(x, offset)| (x, range.map(|range| range.shifted_by(&offset.neg()))));
        let Some(((low, _), size)) =
            range.filter(|range| range.size() <= 8).and_then(|range| Some((range.bounds()?, range.size())))
        else {
            return false;
        };
        if *subject.get_or_insert(x) != x || values.len() > MAX_MERGED_CASES {
            return false;
        }
        values.extend((0..size).map(|step| low.add(&Int::new(low.width(), step as u64))));
    }
    values.sort_by(|a, b| b.ucmp(a));
    values.dedup();
    let (target, default) = if op == Or { (then, otherwise) } else { (otherwise, then) };
    let cases = values.into_iter().map(|value| (f.module.ctx.int(value), target)).collect();
    subject.map(|value| Dispatch { value, default, cases }.install(f, block, Vec::new())).is_some()
}
