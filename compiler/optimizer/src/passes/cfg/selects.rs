//! Turns small diamonds and triangles into straight code with selects.

use super::Options;
use crate::prelude::*;

/// What it costs to run an instruction that might not have been needed, if that is allowed at all.
fn speculation_cost(f: &Func, inst: Inst) -> Option<u32> {
    f.is_speculatable_with_block(inst).then(|| match f[inst].op {
        Op::Binary(op) if op.is_division() || matches!(op, FDiv | FRem) => 4,
        Op::Cast(BitCast | PtrToInt | IntToPtr) | Op::ExtractValue(_) | Op::Freeze => 0,
        Op::Gep(_) => u32::from(f.operands(inst)[1..].iter().any(|index| index.as_const().is_none())),
        _ => 1,
    })
}

/// The instructions of a block before its terminator and their cost, if there are few and all may be speculated.
fn speculable_work(f: &Func, block: Block) -> Option<(List<Inst>, u32)> {
    let work: List<Inst> = f.insts(block).take_while(|&inst| inst != f.end(block)).take(9).collect();
    let cost = work.iter().map(|&inst| speculation_cost(f, inst)).sum::<Option<u32>>()?;
    (work.len() <= 8 && !f.is_address_taken(block)).then_some((work, cost))
}

fn hoist(f: &mut Func, work: &[Inst], branch: Inst) {
    for &inst in work {
        f.body.place(inst, Position::Before(branch));
        f.prepare_to_speculate(inst);
    }
}

/// A select in place of a branch, with its weights, and with the flags of what it stands for.
fn select_for(f: &mut Func, branch: Inst, phi: Inst, then: Value, otherwise: Value) -> Value {
    if then == otherwise {
        return then;
    }
    let (operands, flags, ty) = ([f.operand(branch, 0), then, otherwise], f[phi].flags, f.ty(then));
    let value = f.before(branch).compute(Op::Select, flags, ty, &operands);
    if let Some(select) = value.as_inst() {
        f.copy_metadata(select, branch, &[MdKind::PROF, MdKind::UNPREDICTABLE]);
    }
    value
}

/// Whether profile data says that a branch nearly always goes one way.
fn is_predictable(f: &Func, branch: Inst) -> bool {
    let lopsided = |weights: Vec<u64>| {
        weights.iter().any(|&weight| weight > 0 && weight * 100 >= weights.iter().sum::<u64>() * 99)
    };
    f.attachment(branch, MdKind::UNPREDICTABLE).is_none() && f.branch_weights(branch).is_some_and(lopsided)
}

/// Replaces the two ways into a block with phis by selects in the block that chooses between them.
pub(super) fn flatten_join(f: &mut Func, join: Block, options: &Options) -> bool {
    let Some(&[_, Value::Block(a), _, Value::Block(b)]) = f.phis(join).next().map(|phi| f.operands(phi)) else {
        return false;
    };
    let origin = |arm| if f.jump_target(arm).is_some() { f.single_predecessor(arm) } else { Some(arm) };
    let Some(head) = origin(a).filter(|&head| Some(head) == origin(b) && head != join && a != b) else { return false };
    let Some((condition, then, _)) = f.conditional_branch(head) else { return false };
    let (on_true, on_false) = if then == a || (then == join && a == head) { (a, b) } else { (b, a) };
    let branch = f.end(head);
    if f.phis(join).nth(3).is_some()
        || condition.as_const().is_some()
        || f.home(condition) == Some(join)
        || is_predictable(f, branch)
    {
        return false;
    }
    let arms: List<Block> = [on_true, on_false].into_iter().filter(|&arm| arm != head).collect();
    let Some(work) = arms.iter().map(|&arm| speculable_work(f, arm)).collect::<Option<List<_>>>() else { return false };
    // Conditions that are chained by branches are better left for merging.
    let chains_conditions = |phi: Inst| {
        f[phi].ty == Type::I1
            && f.incoming(phi).map(|edge| edge.0).chain([condition]).any(|value| f.logical(value).is_some())
    };
    let from_join = |phi: Inst| f.incoming(phi).any(|(value, _)| f.home(value) == Some(join));
    let count: usize = work.iter().map(|work| work.0.len()).sum();
    let affordable = count <= 1 || work.iter().map(|work| work.1).sum::<u32>() <= options.select_budget;
    if !affordable || f.phis(join).any(|phi| chains_conditions(phi) || from_join(phi) || f[phi].ty == Type::TOKEN) {
        return false;
    }
    work.iter().for_each(|work| hoist(f, &work.0, branch));
    for phi in f.phi_list(join) {
        let [then, otherwise] = [on_true, on_false].map(|arm| f.incoming_from(phi, arm).unwrap_or(phi.into()));
        let value = select_for(f, branch, phi, then, otherwise);
        if then != otherwise {
            f.body.take_name(value, phi);
        }
        f.replace(phi, value);
    }
    f.before(branch).jump(join);
    f.erase_with_operands(branch);
    f.erase_blocks(&arms);
    true
}

/// Hoists the one cheap instruction of an arm that rejoins the other, and selects between the results.
pub(super) fn speculate_arm(f: &mut Func, head: Block, options: &Options) -> bool {
    let Some((_, then, otherwise)) = f.conditional_branch(head) else { return false };
    let is_arm =
        |&(arm, join): &(Block, Block)| f.single_predecessor(arm).is_some() && f.jump_target(arm) == Some(join);
    let Some((arm, join)) = [(then, otherwise), (otherwise, then)].into_iter().find(is_arm) else { return false };
    if speculate_store(f, head, arm, join) {
        return true;
    }
    let Some((work, cost)) = speculable_work(f, arm) else { return false };
    let differing: List<Inst> =
        f.phis(join).filter(|&phi| f.incoming_from(phi, head) != f.incoming_from(phi, arm)).collect();
    let branch = f.end(head);
    if differing.is_empty()
        || work.len() + differing.len() > 2
        || cost > options.arm_budget
        || is_predictable(f, branch)
    {
        return false;
    }
    hoist(f, &work, branch);
    for phi in differing {
        let [direct, through] = [head, arm].map(|from| f.incoming_from(phi, from).unwrap_or(phi.into()));
        let value = if arm == then {
            select_for(f, branch, phi, through, direct)
        } else {
            select_for(f, branch, phi, direct, through)
        };
        f.named(value, "spec.select");
        for index in [head, arm].map(|from| f.incoming_index(phi, from)).into_iter().flatten() {
            f.body.set_operand(phi, index, value);
        }
    }
    true
}

/// `*p = a; if (c) *p = b;` becomes `*p = a; *p = c ? b : a;`.
fn speculate_store(f: &mut Func, head: Block, arm: Block, join: Block) -> bool {
    /// How many instructions may stand between the earlier store and the branch.
    const MAX_DISTANCE: usize = 10;
    let plain_store =
        |inst: Inst| if let Op::Store(access) = f[inst].op { Some(access).filter(|a| a.is_plain()) } else { None };
    let (branch, store) = (f.end(head), f.first_inst(arm).expect("a block ends"));
    let Some(access) = plain_store(store).filter(|_| f.next_inst(store) == Some(f.end(arm))) else { return false };
    let mut above = std::iter::successors(f.previous_inst(branch), |&inst| f.previous_inst(inst)).take(MAX_DISTANCE);
    let Some(earlier) = above.find(|&inst| f.may_write(inst)) else { return false };
    if plain_store(earlier).is_none_or(|first| first.align < access.align)
        || f.accessed(earlier) != f.accessed(store)
        || f.phis(join).any(|phi| f.incoming_from(phi, head) != f.incoming_from(phi, arm))
        || is_predictable(f, branch)
    {
        return false;
    }
    let (new, old) = (f.operand(store, 0), f.operand(earlier, 0));
    let (then, otherwise) = if f.operand(branch, 1) == arm.into() { (new, old) } else { (old, new) };
    let value = select_for(f, branch, store, then, otherwise);
    f.named(value, "spec.store.select");
    f.body.set_operand(store, 0, value);
    f.body.place(store, Position::Before(branch));
    f.merge_promises(store, earlier, Change::Merge);
    true
}
