//! Turns small diamonds and triangles into straight code with selects.

use super::Options;
use super::unreachable::is_misused;
use crate::analysis::alias::Aliases;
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
fn speculable_work(f: &Func, block: Block, left_out: &[Inst]) -> Option<(List<Inst>, u32)> {
    let mut work: List<Inst> = f.insts(block).take_while(|&inst| inst != f.end(block)).take(9).collect();
    let is_short = work.len() <= 8;
    work.retain(|inst| !left_out.contains(inst));
    let cost = work.iter().map(|&inst| speculation_cost(f, inst)).sum::<Option<u32>>()?;
    (is_short && !f.is_address_taken(block)).then_some((work, cost))
}

/// The assumptions near the end of a block and what only they use, last first.
fn assumptions(f: &Func, block: Block) -> List<Inst> {
    let mut found = List::new();
    for inst in std::iter::successors(f.previous_inst(f.end(block)), |&inst| f.previous_inst(inst)).take(8) {
        let serves_them = !found.is_empty() && f.is_pure(inst) && f.users(inst).all(|user| found.contains(&user));
        if serves_them || f.intrinsic(inst) == Some(Intrinsic::Assume) {
            found.push(inst);
        }
    }
    found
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

/// Whether profile data says that a branch nearly always goes to this block.
pub(super) fn nearly_always_takes(f: &Func, branch: Inst, target: Block) -> bool {
    let Some(weights) = f.branch_weights(branch) else { return false };
    let taken: u64 = f.targets(branch).zip(&weights).filter(|edge| edge.0 == target).map(|edge| edge.1).sum();
    f.attachment(branch, MdKind::UNPREDICTABLE).is_none()
        && taken > 0
        && taken * 100 >= weights.iter().sum::<u64>() * 99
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
    if f.phis(join).nth(3).is_some() || condition.as_const().is_some() || f.home(condition) == Some(join) {
        return false;
    }
    let arms: List<Block> = [a, b].into_iter().filter(|&arm| arm != head).collect();
    let is_rarely_needed = |&arm: &Block| f.targets(branch).any(|to| to != arm && nearly_always_takes(f, branch, to));
    if arms.iter().any(is_rarely_needed) {
        return false;
    }
    let Some(work) = arms.iter().map(|&arm| speculable_work(f, arm, &[])).collect::<Option<List<_>>>() else {
        return false;
    };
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
    let assumptions = assumptions(f, arm);
    let Some((work, cost)) = speculable_work(f, arm, &assumptions) else { return false };
    let differing: List<Inst> =
        f.phis(join).filter(|&phi| f.incoming_from(phi, head) != f.incoming_from(phi, arm)).collect();
    let branch = f.end(head);
    if differing.is_empty()
        || work.len() + differing.len() > 2
        || cost > options.arm_budget
        || nearly_always_takes(f, branch, join)
    {
        return false;
    }
    // An edge that is undefined is better cut than chosen.
    let is_doomed = |&phi: &Inst| {
        [head, arm].iter().filter_map(|&from| f.incoming_from(phi, from)).any(|value| is_misused(f, phi, value))
    };
    if differing.iter().any(is_doomed) {
        return false;
    }
    for inst in assumptions {
        f.body.erase(inst);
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

/// Whether a store can neither fault nor be seen by another thread, at a place that can be read.
fn is_harmless(f: &Func, store: Inst) -> bool {
    let (pointer, ty) = f.accessed(store).expect("it is a store");
    let object = f.underlying_object(pointer);
    let is_writable = match object {
        _ if f.is_frame_object(object) => true,
        Value::Arg(_) => f.value_has(object, AttrKind::Writable) && f.can_load(pointer, ty, Align::ONE),
        _ => f.value_has(object, AttrKind::NoAlias),
    };
    is_writable && Aliases::remembering().is_private(f, object)
}

/// `*p = a; if (c) *p = b;` becomes `*p = a; *p = c ? b : a;`. For private memory, `a = *p` will do as well.
fn speculate_store(f: &mut Func, head: Block, arm: Block, join: Block) -> bool {
    /// How many instructions may stand between the earlier store and the branch.
    const MAX_DISTANCE: usize = 10;
    let plain_store =
        |inst: Inst| if let Op::Store(access) = f[inst].op { Some(access).filter(|a| a.is_plain()) } else { None };
    let (branch, store) = (f.end(head), f.first_inst(arm).expect("a block ends"));
    let Some(access) = plain_store(store).filter(|_| f.next_inst(store) == Some(f.end(arm))) else { return false };
    let mut above = std::iter::successors(f.previous_inst(branch), |&inst| f.previous_inst(inst)).take(MAX_DISTANCE);
    let is_covering_load = |inst: Inst| {
        matches!(f[inst].op, Op::Load(load) if load.is_plain() && load.align >= access.align)
            && f.accessed(inst) == f.accessed(store)
            && is_harmless(f, store)
    };
    let Some(earlier) = above.find(|&inst| f.may_write(inst) || is_covering_load(inst)) else { return false };
    let is_load = !f.may_write(earlier);
    if (!is_load && plain_store(earlier).is_none_or(|first| first.align < access.align))
        || f.accessed(earlier) != f.accessed(store)
        || f.phis(join).any(|phi| f.incoming_from(phi, head) != f.incoming_from(phi, arm))
        || nearly_always_takes(f, branch, join)
    {
        return false;
    }
    let (new, old) = (f.operand(store, 0), if is_load { earlier.into() } else { f.operand(earlier, 0) });
    let (then, otherwise) = if f.operand(branch, 1) == arm.into() { (new, old) } else { (old, new) };
    let value = select_for(f, branch, store, then, otherwise);
    f.named(value, "spec.store.select");
    f.body.set_operand(store, 0, value);
    f.body.place(store, Position::Before(branch));
    if is_load {
        f.prepare_to_speculate(store);
    } else {
        f.merge_promises(store, earlier, Change::Merge);
    }
    true
}
