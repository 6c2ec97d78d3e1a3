//! Moves before a loop the exits that its first round is certain to reach, having done nothing.

use super::{Site, assume_in, frozen, jump_instead};
use crate::prelude::*;

const MAX_LEADING_BLOCKS: usize = 16;
/// How many operands of one `and` or `or` are looked at.
const MAX_PARTS: usize = 16;

impl Site<'_> {
    /// Returns how many branches and switches have moved, wholly or in part.
    pub(super) fn move_exits(&self, f: &mut Func) -> usize {
        let (mut block, mut moved) = (self.header, 0);
        for _ in 0..MAX_LEADING_BLOCKS {
            let end = f.end(block);
            let tested = f.operands(end).first().copied().filter(|_| matches!(f[end].op, Op::Br | Op::Switch));
            if tested.is_none() || f.insts(block).any(|inst| f.has_side_effects(inst)) {
                break;
            }
            if f.jump_target(block).is_none() {
                let outcome = if f[end].op == Op::Br { self.move_branch(f, block) } else { self.move_cases(f, block) };
                moved += usize::from(outcome.is_some());
            }
            match f.jump_target(block) {
                Some(next) if self.contains(next) && next != self.header => block = next,
                _ => break,
            }
        }
        moved
    }

    /// Whether an edge leaves the loop, and brings nothing from it.
    fn is_plain_exit(&self, f: &Func, from: Block, exit: Block) -> bool {
        let takes_invariant = |phi| f.incoming_from(phi, from).is_some_and(|value| self.is_invariant(f, value));
        // A token is the one value that may be used after the loop without a phi.
        let has_token = || self.loops.insts(f, self.id).into_iter().any(|inst| f[inst].ty == Type::TOKEN);
        !self.contains(exit) && f.phis(exit).all(takes_invariant) && !has_token()
    }

    /// The operands of a tree of `and`, or of `or`, that do not change.
    fn invariant_parts(&self, f: &Func, condition: Value, op: BinaryOp) -> List<Value> {
        let (mut pending, mut parts): (List<Value>, List<Value>) = (smallvec![condition], List::new());
        for _ in 0..MAX_PARTS {
            let Some(value) = pending.pop() else { break };
            let Some((_, a, b)) = f.logical(value).filter(|own| own.0 == op) else { continue };
            for part in [a, b].into_iter().filter(|part| part.as_const().is_none()) {
                if self.is_invariant(f, part) { parts.push(part) } else { pending.push(part) }
            }
        }
        parts
    }

    /// The block that so many edges from the old preheader are to go to, in place of those from `from` to `exit`. With
    /// `is_whole`, those are about to go.
    fn bypass(&self, f: &mut Func, [old, from, exit]: [Block; 3], edges: usize, is_whole: bool) -> Block {
        if is_whole && f.predecessors(exit).all(|other| other == from) {
            for phi in f.phi_list(exit) {
                f.replace_operand(phi, from, old);
            }
            return exit;
        }
        let join = f.split_block(f.first_non_phi(exit).expect("a block has an end"), f.derived_name(exit, ".split"));
        let first = f.first_inst(join).expect("a block has an end");
        for phi in f.phi_list(exit) {
            let value = f.incoming_from(phi, from).expect("a phi has a value for each edge");
            let joined = f.phi(join, f[phi].ty, vec![(value, old); edges]);
            f.body.place(joined, Position::Before(first));
            f.named_after(joined, phi, ".split");
            f.body.replace_all_uses(phi, joined);
            f.body.push_operands(joined, &[phi.into(), exit.into()]);
        }
        for _ in (0..edges).filter(|_| is_whole) {
            f.forget_edge(from, exit);
        }
        join
    }

    fn move_branch(&self, f: &mut Func, block: Block) -> Option<()> {
        let (condition, (_, then, otherwise)) = (Self::condition(f, block)?, f.conditional_branch(block)?);
        let leaves_if = !self.contains(then);
        let (exit, inside, op) = if leaves_if { (then, otherwise, Or) } else { (otherwise, then, And) };
        let is_whole = self.is_invariant(f, condition);
        let parts = if is_whole { smallvec![condition] } else { self.invariant_parts(f, condition, op) };
        if parts.is_empty()
            || condition.as_const().is_some()
            || !self.contains(inside)
            || !self.is_plain_exit(f, block, exit)
        {
            return None;
        }
        let (old, new) = self.split_preheader(f);
        let (target, jump, end) = (self.bypass(f, [old, block, exit], 1, is_whole), f.end(old), f.end(block));
        let tested: List<Value> =
            parts.iter().map(|&part| if is_whole { part } else { frozen(f, part, jump) }).collect();
        let tested = tested.into_iter().reduce(|a, b| f.before(jump).binary(op, a, b))?;
        let targets = if leaves_if { [target, new] } else { [new, target] };
        let branch = f.before(jump).emit(Op::Br, Type::VOID, &[tested, targets[0].into(), targets[1].into()]);
        f.body.erase(jump);
        if is_whole {
            let mut attachments: List<_> = f.attachments(end).into();
            attachments.retain(|entry| entry.0 != MdKind::LOOP);
            f.body.set_attachments(branch, &attachments);
            jump_instead(f, block, inside);
        }
        for part in parts {
            assume_in(f, &self.loops.all[self.id].blocks, part, !leaves_if);
        }
        Some(())
    }

    fn move_cases(&self, f: &mut Func, block: Block) -> Option<()> {
        let switch = f.end(block);
        let (value, default) = (f.operand(switch, 0), f.operand(switch, 1).as_block()?);
        if value.as_const().is_some() || !self.is_invariant(f, value) || f.is_long(switch) {
            return None;
        }
        // Nothing is gained on the way to `unreachable`.
        let leaves = |to: Block| {
            self.is_plain_exit(f, block, to) && f.first_non_phi(to).is_some_and(|first| f[first].op != Op::Unreachable)
        };
        let exits = distinct(f.targets(switch).filter(|&to| leaves(to)));
        let weights = f.branch_weights(switch).filter(|weights| weights.len() == f.targets(switch).count());
        let weight = |index: usize| weights.as_ref().map_or(0, |weights| weights[index]);
        let cases = f.cases(switch).enumerate().map(|(index, (case, to))| (case, to, weight(index + 1)));
        let (leaving, mut staying): (Vec<_>, Vec<_>) = cases.partition(|case| exits.contains(&case.1));
        let moves_default = exits.contains(&default);
        if exits.is_empty() || !f.targets(switch).any(|to| self.contains(to)) {
            return None;
        }
        let (old, new) = self.split_preheader(f);
        let mut targets = FxHashMap::default();
        for exit in exits {
            let edges = f.targets(switch).filter(|&to| to == exit).count();
            targets.insert(exit, self.bypass(f, [old, block, exit], edges, true));
        }
        let mut outer: Vec<_> = leaving.into_iter().map(|(case, to, weight)| (case, targets[&to], weight)).collect();
        let (mut outer_default, mut inner_default) =
            ((new, weight(0) + staying.iter().map(|case| case.2).sum::<u64>()), (default, weight(0)));
        if moves_default {
            outer.extend(staying.iter().map(|case| (case.0, new, case.2)));
            let (_, last, last_weight) = staying.pop().expect("a case stays in the loop");
            (outer_default, inner_default) = ((targets[&default], weight(0)), (last, last_weight));
        }
        let jump = f.end(old);
        let early = f.before(jump).emit(Op::Switch, Type::VOID, &[]);
        f.body.erase(jump);
        f.copy_metadata(early, switch, &[MdKind::DBG]);
        for (inst, (default, default_weight), cases) in
            [(early, outer_default, &outer), (switch, inner_default, &staying)]
        {
            let operands =
                [value, default.into()].into_iter().chain(cases.iter().flat_map(|case| [case.0.into(), case.1.into()]));
            f.body.set_operands(inst, &operands.collect::<Vec<Value>>());
            let new_weights = [default_weight].into_iter().chain(cases.iter().map(|case| case.2));
            f.set_branch_weights(inst, weights.as_ref().map(|_| new_weights.collect()));
        }
        if staying.iter().all(|case| case.1 == inner_default.0) {
            for _ in &staying {
                f.forget_edge(block, inner_default.0);
            }
            jump_instead(f, block, inner_default.0);
        }
        Some(())
    }
}
