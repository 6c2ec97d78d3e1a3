//! Moves operations up into the edges of a phi, and reads a phi as the branch that led to it.

use crate::prelude::*;
use crate::simplify::simplify_operation;

/// The most edges into a block whose fork is looked for, and the most blocks back along each.
const MAX_EDGES: usize = 6;
const MAX_ARM_LENGTH: usize = 4;

/// The block at which the paths into another parted. Having one shows that none of them is the way back of a loop.
struct Fork {
    block: Block,
    /// Each predecessor of the join, with the successor of the fork that leads to it.
    arms: List<(Block, Block)>,
}

impl Fork {
    fn before(f: &Func, join: Block) -> Option<Fork> {
        if f.users(join).nth(4 * MAX_EDGES).is_some() {
            return None;
        }
        let mut chains: List<List<Block>> = List::new();
        for from in f.predecessors(join) {
            let above = std::iter::successors(Some(from), |&block| f.evident_single_predecessor(block));
            chains.push([join].into_iter().chain(above.take(MAX_ARM_LENGTH).take_while(|&at| at != join)).collect());
        }
        let first = chains.first().filter(|_| (2..=MAX_EDGES).contains(&chains.len()))?;
        let block = *first[1..].iter().find(|block| chains.iter().all(|chain| chain.contains(block)))?;
        let arm = |chain: &List<Block>| Some((chain[1], chain[chain.iter().position(|&at| at == block)? - 1]));
        Some(Fork { block, arms: chains.iter().map(arm).collect::<Option<_>>()? })
    }

    /// The condition of its branch, and the truth of that on the way to each predecessor of the join.
    fn outcomes(&self, f: &Func) -> Option<(Value, List<(Block, bool)>)> {
        let (condition, then, _) = f.conditional_branch(self.block).filter(|branch| branch.1 != branch.2)?;
        Some((condition, self.arms.iter().map(|&(from, first)| (from, first == then)).collect()))
    }
}

/// Whether a value that `user` has as an operand exists at the end of every predecessor of a block above it.
fn exists_before(f: &Func, value: Value, block: Block, user: Inst) -> bool {
    let Some(home) = f.home(value) else { return true };
    let is_earlier = home != block && (f.parent(user) == block || home == f.entry());
    is_earlier && !f.op(value).is_some_and(|op| op.is_terminator())
}

/// Applies an operation to what each edge brings to a phi, if it then folds on all edges but one.
pub(super) fn push_into_edges(f: &mut Func, inst: Inst) -> Option<Value> {
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
    let phi = f.operands(inst).iter().find_map(|&operand| f.as_phi(operand))?;
    let (block, operands) = (f.parent(phi), f.operand_list(inst));
    let is_own_phi = |f: &Func, value: Value| f.as_phi(value).is_some() && f.home(value) == Some(block);
    let is_select = op == Op::Select && operands[0] == phi.into();
    let fits = |&operand: &Value| match operand {
        _ if is_own_phi(f, operand) => is_select || f.users(operand).all(|user| user == inst),
        _ => operand.as_const().is_some() || (is_select && exists_before(f, operand, block, inst)),
    };
    if !f.users(phi).all(|user| user == inst) || !operands.iter().all(fits) || (op == Op::Select && !is_select) {
        return None;
    }
    if matches!(op, Op::Cast(Trunc | ZExt | SExt)) && !super::casts::is_good_change(f, f[phi].ty, ty) {
        return None;
    }
    let is_constant = |&operand: &Value| {
        !is_own_phi(f, operand) || f.incoming(operand.as_inst().unwrap_or(phi)).all(|edge| f.is_immediate(edge.0))
    };
    if f.is_long(phi) && !operands.iter().all(is_constant)
        || !operands.iter().all(is_constant) && Fork::before(f, block).is_none()
    {
        return None;
    }
    let (mut incoming, mut computed) = (Vec::new(), None);
    for (own, from) in f.incoming(phi).collect::<Vec<_>>() {
        let on_edge =
            |&operand: &Value| if operand == phi.into() { own } else { f.value_on_edge(operand, from, block) };
        let inputs: List<Value> = operands.iter().map(on_edge).collect();
        let folded = simplify_operation(f, op, flags, ty, &inputs);
        if folded.is_none() {
            // A division may go up only past nothing.
            let is_safe = f.is_speculatable(inst) || f.first_non_phi(block) == Some(inst);
            if computed.replace((incoming.len(), inputs)).is_some() || f.jump_target(from).is_none() || !is_safe {
                return None;
            }
        }
        incoming.push((folded.unwrap_or(own), from));
    }
    if let Some((index, inputs)) = computed {
        Fork::before(f, block)?;
        let copy = f.before(f.end(incoming[index].1)).emit(op, ty, &inputs);
        f.body[copy].flags = flags;
        f.prepare_to_speculate(copy);
        incoming[index].0 = copy.into();
    }
    Some(f.phi(block, ty, incoming).into())
}

/// A select by the condition that the paths into its block parted on is a phi.
pub(super) fn select_as_phi(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Select(condition, a, b) = f.shape(inst) else { return None };
    if !f.users(condition).take(8).any(|user| f[user].op == Op::Br) {
        return None;
    }
    let homes = [Some(f.parent(inst)), f.as_phi(a).map(|phi| f.parent(phi)), f.as_phi(b).map(|phi| f.parent(phi))];
    for block in homes.into_iter().flatten() {
        let outcomes = Fork::before(f, block).and_then(|fork| fork.outcomes(f));
        let Some((_, outcomes)) = outcomes.filter(|outcomes| outcomes.0 == condition) else { continue };
        let is_at_hand =
            |arm: Value| (f.as_phi(arm).is_some() && f.home(arm) == Some(block)) || exists_before(f, arm, block, inst);
        if is_at_hand(a) && is_at_hand(b) {
            let choice = |(from, truth): (Block, bool)| (f.value_on_edge(if truth { a } else { b }, from, block), from);
            let mut incoming: List<_> = outcomes.into_iter().map(choice).collect();
            if let Some(model) = f.phis(block).next() {
                incoming.sort_by_key(|&(_, from)| f.incoming(model).position(|edge| edge.1 == from));
            }
            return Some(f.phi(block, f[inst].ty, incoming).into());
        }
    }
    None
}

/// A phi that only says which way a branch or a switch went is what that tested.
pub(super) fn phi_as_condition(f: &mut Func, phi: Inst) -> Option<Value> {
    let block = f.parent(phi);
    if f.is_long(phi) || f.width(phi) == 0 || !f.incoming(phi).all(|(value, _)| f.int(value).is_some()) {
        return None;
    }
    let fork = Fork::before(f, block)?;
    let end = f.end(fork.block);
    if f[end].op == Op::Switch && !f.is_long(end) && f.ty(f.operand(end, 0)) == f[phi].ty {
        let is_its_case = |&(from, first): &(Block, Block)| {
            let is_only_edge = f.targets(end).filter(|&target| target == first).count() == 1;
            is_only_edge
                && f.cases(end).any(|(case, target)| target == first && Some(case.into()) == f.incoming_from(phi, from))
        };
        return fork.arms.iter().all(is_its_case).then(|| f.operand(end, 0));
    }
    let (condition, outcomes) = fork.outcomes(f).filter(|_| f[phi].ty == Type::I1)?;
    let agrees = |&(from, truth): &(Block, bool)| f.incoming_from(phi, from) == Some(Constant::bool(truth).into());
    if outcomes.iter().all(agrees) {
        return Some(condition);
    }
    let place = f.insertion_point(block).filter(|_| !outcomes.iter().any(agrees))?;
    Some(f.before(place).not(condition))
}
