//! Conditional branches: deciding them, threading edges past them, and merging two into one.

use super::{Options, common_code, selects, switches};
use crate::ir::clone::ValueMap;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, block: Block, headers: &FxHashSet<Block>, options: &Options) -> bool {
    switches::fold_into_predecessor(f, block)
        || switches::from_comparison_chain(f, block)
        || decide(f, block)
        || merge_into_predecessor(f, block, options)
        || common_code::hoist(f, block, options)
        || selects::speculate_arm(f, block, options)
        || (!headers.contains(&block) && thread(f, block, options))
}

/// Resolves a branch whose condition follows from those just above it.
fn decide(f: &mut Func, block: Block) -> bool {
    let Some((condition, then, otherwise)) = f.conditional_branch(block) else { return false };
    let outcome = f.nearby_conditions(f.end(block)).find_map(|(fact, truth)| f.implied(fact, truth, condition));
    outcome.map(|truth| f.replace_terminator(block, Some(if truth { then } else { otherwise }))).is_some()
}

/// Whether the values of a block are used only in it, or by the phis that it leads to.
fn is_self_contained(f: &Func, block: Block, inst: Inst) -> bool {
    f.uses(inst).all(|used| f.use_block(used) == block)
}

/// Sends a predecessor for which the condition is known straight to the target, through a copy of the block.
fn thread(f: &mut Func, block: Block, options: &Options) -> bool {
    let Some((condition, then, otherwise)) = f.conditional_branch(block) else { return false };
    let known = |from: Block| {
        let tested =
            f.edge_condition(from, block).filter(|edge| edge.0 == condition && f.home(condition) != Some(block));
        let truth =
            f.int(f.value_on_edge(condition, from, block)).map(|int| int.is_one()).or(tested.map(|edge| edge.1))?;
        let target = if truth { then } else { otherwise };
        (target != block && from != block && f.has_plain_exit(from)).then_some(target)
    };
    let is_decided_above = f.as_phi(condition).is_some() || f.home(condition) != Some(block);
    if !is_decided_above {
        return false;
    }
    // The copy may run just before the block does, and what follows both could belong to neither's alias scope.
    let copyable = |inst| {
        f.is_duplicable(inst)
            && f.declared_scope(inst).is_none()
            && is_self_contained(f, block, inst)
            && !matches!(f[inst].op, Op::Alloca { .. })
    };
    let small = f.insts(block).filter(|&inst| !f[inst].op.is_phi()).nth(options.thread_budget as usize).is_none();
    if !small || f.is_exception_pad(block) || !f.insts(block).all(copyable) {
        return false;
    }
    let predecessors = f.distinct_predecessors(block);
    let Some(target) = predecessors.iter().find_map(|&from| known(from)) else { return false };
    let threaded: List<Block> = predecessors.into_iter().filter(|&from| known(from) == Some(target)).collect();
    let edge = f.split_edges(&threaded, block, f.derived_name(target, ".critedge"));
    let (jump, mut map) = (f.end(edge), ValueMap::default());
    for inst in f.insts(block).filter(|&inst| inst != f.end(block)).collect::<List<_>>() {
        copy_records(f, inst, jump, &map);
        match f.as_phi(inst.into()).and_then(|phi| f.incoming_from(phi, edge)) {
            Some(value) => map.insert(inst, value),
            None => f.copy_simplified(inst, Position::Before(jump), &mut map, ".c"),
        }
    }
    copy_records(f, f.end(block), jump, &map);
    redirect(f, edge, block, target, &map);
    f.forget_edge_and_fold(edge, block);
    f.body.place_block(edge, Some(target));
    f.try_merge_up(edge);
    true
}

/// Repeats the debug records of one instruction before another, with mapped values.
fn copy_records(f: &mut Func, from: Inst, to: Inst, map: &ValueMap) {
    for mut record in f.debug_records(from).to_vec() {
        for operand in &mut record.operands {
            let mut meta = f.meta(*operand).clone();
            for value in meta.values_mut() {
                *value = map.get(*value);
            }
            *operand = f.body.add_meta(meta);
        }
        f.body.add_debug_record(to, record);
    }
}

/// Points the edge from `from` to `block` at a successor of that, whose phis get the mapped values.
pub(crate) fn redirect(f: &mut Func, from: Block, block: Block, target: Block, map: &ValueMap) {
    for phi in f.phi_list(target) {
        let value = f.incoming_from(phi, block).map(|value| map.get(value));
        value.into_iter().for_each(|value| f.body.push_operands(phi, &[value, from.into()]));
    }
    f.replace_operand(f.end(from), block, target);
}

fn merge_into_predecessor(f: &mut Func, block: Block, options: &Options) -> bool {
    // The block may hold its condition and its branch besides.
    let is_small = f.insts(block).nth(options.bonus_instructions.min(6) as usize + 2).is_none();
    is_small && f.distinct_predecessors(block).into_iter().any(|above| merge_conditions(f, above, block, options))
}

/// `if a goto common; if b goto common` becomes `if a || b goto common`, if `b` is cheap and safe to compute.
fn merge_conditions(f: &mut Func, above: Block, block: Block, options: &Options) -> bool {
    let (Some((first, above_then, above_else)), Some((second, then, otherwise))) =
        (f.conditional_branch(above), f.conditional_branch(block))
    else {
        return false;
    };
    let common = if above_then == block { above_else } else { above_then };
    let (op, other) = if common == then { (Or, otherwise) } else { (And, then) };
    if ![then, otherwise].contains(&common) || [above, common, other].contains(&block) || other == common {
        return false;
    }
    let (end, above_end) = (f.end(block), f.end(above));
    let work: List<Inst> = f.insts(block).take_while(|&inst| inst != end).take(8).collect();
    let extra = work.iter().filter(|&&inst| second != inst.into()).count();
    let movable = |&inst: &Inst| f.is_speculatable_with_block(inst) && is_self_contained(f, block, inst);
    let differing: List<Inst> =
        f.phis(common).filter(|&phi| f.incoming_from(phi, above) != f.incoming_from(phi, block)).collect();
    let affordable = extra <= options.bonus_instructions.min(6) as usize && (differing.is_empty() || work.is_empty());
    if !affordable || !work.iter().all(movable) || selects::nearly_always_takes(f, above_end, common) {
        return false;
    }
    // Each predecessor that shares a target would get a copy of the work.
    let shares_target = |&from: &Block| {
        f.conditional_branch(from).is_some()
            && f.successors(from)
                .any(|to| (to == then || to == otherwise) && !selects::nearly_always_takes(f, f.end(from), to))
    };
    if extra > 0
        && extra * f.predecessors(block).take(8).filter(shares_target).count() > options.bonus_instructions as usize
    {
        return false;
    }
    f.before(above_end);
    for phi in differing {
        let [direct, through] = [above, block].map(|from| f.incoming_from(phi, from).unwrap_or(phi.into()));
        let chosen =
            if above_then == common { f.select(first, direct, through) } else { f.select(first, through, direct) };
        let (chosen, index) = (f.named_after(chosen, direct, ".mux"), f.incoming_index(phi, above));
        index.into_iter().for_each(|index| f.body.set_operand(phi, index, chosen));
    }
    let mut first = first;
    if (above_then == common) != (op == Or) {
        let inverse = invert(f, first);
        if let Some(inverse) = inverse.as_inst().filter(|_| inverse != first) {
            f.copy_metadata(inverse, end, &[MdKind::ANNOTATION]);
        }
        first = inverse;
        f.swap_choices(above_end);
    }
    let mut map = ValueMap::default();
    let only_path = f.single_predecessor(block).is_some();
    for inst in work {
        let copy = f.clone_inst(inst);
        f.body.place(copy, Position::Before(above_end));
        f.map_operands(copy, |operand| map.get(operand));
        f.prepare_to_speculate(copy);
        if f.attachment(inst, MdKind::DBG) == f.attachment(above_end, MdKind::DBG) {
            f.copy_metadata(copy, inst, &[MdKind::DBG]);
        }
        f.body.take_name(copy, inst);
        f.name_copy(inst, copy, if only_path { ".dead" } else { ".old" });
        map.insert(inst, copy);
    }
    let weights = merged_weights(f.branch_weights(above_end), f.branch_weights(end), op);
    let merged = f.short_circuit(op, first, map.get(second));
    let merged = f.named(merged, if map.find(second).is_some() { "or.cond" } else { "brmerge" });
    if let Some(merged) = merged.as_inst() {
        f.copy_metadata(merged, end, &[MdKind::ANNOTATION]);
    }
    f.body.set_operand(above_end, 0, merged);
    f.set_branch_weights(above_end, weights);
    if f.attachment(end, MdKind::LOOP).is_some() {
        f.copy_metadata(above_end, end, &[MdKind::LOOP]);
    }
    redirect(f, above, block, other, &map);
    true
}

fn merged_weights(first: Option<Vec<u64>>, second: Option<Vec<u64>>, op: BinaryOp) -> Option<Vec<u64>> {
    first.as_ref().or(second.as_ref())?;
    let [(a, not_a), (b, not_b)] = [first, second].map(|weights| match weights.as_deref() {
        Some(&[taken, not_taken]) => (taken.min(1 << 30), not_taken.min(1 << 30)),
        _ => (1, 1),
    });
    Some(if op == Or {
        vec![a * (b + not_b) + not_a * b, not_a * not_b]
    } else {
        vec![a * b, not_a * (b + not_b) + a * not_b]
    })
}

/// The opposite of a condition, for its one user at the cursor.
fn invert(f: &mut Func, condition: Value) -> Value {
    match (condition.as_inst().filter(|&inst| f.has_one_use(inst)), f.op(condition)) {
        (Some(inst), Some(Op::ICmp(predicate))) => f.body[inst].op = Op::ICmp(predicate.inverse()),
        (Some(inst), Some(Op::FCmp(predicate))) => f.body[inst].op = Op::FCmp(predicate.inverse()),
        _ => {
            let inverse = f.not(condition);
            return f.named_after(inverse, condition, ".not");
        }
    }
    condition
}
