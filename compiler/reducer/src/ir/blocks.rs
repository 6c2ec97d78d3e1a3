//! Edits of control flow. Each changes edges freely, and leaves it to [`mend`] to make phis and uses fit them.

use std::collections::VecDeque;

use flint_ir::{Block, Body, Cfg, Context, DominatorTree, GlobalId, Inst, Module, Op, Position, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{each_body, globals, replace_by_zero};
use crate::Picker;

/// One function, while its edges change.
struct Flow<'a> {
    ctx: &'a mut Context,
    body: &'a mut Body,
    id: GlobalId,
    result: Type,
    addressed: &'a FxHashSet<(GlobalId, Block)>,
}

/// Runs `edit` on each function, and mends those that it says it has changed.
fn each_flow(module: &mut Module, mut edit: impl FnMut(&mut Flow<'_>) -> bool) {
    let addressed = globals::block_addresses(module).collect();
    each_body(module, |module, id, body| {
        let result = module.ctx.signature(module.globals[id].value_type).0;
        if edit(&mut Flow { ctx: &mut module.ctx, body, id, result, addressed: &addressed }) {
            mend(&mut module.ctx, body);
        }
    });
}

impl Flow<'_> {
    fn may_erase(&self, block: Block) -> bool {
        block != self.body.entry() && !self.addressed.contains(&(self.id, block))
    }

    fn is_pad(&self, block: Block) -> bool {
        self.body.first_non_phi(block).is_some_and(|inst| self.body[inst].op.is_exception_pad())
    }

    fn terminators(&self, is_wanted: impl Fn(Inst) -> bool) -> Vec<Inst> {
        self.body.blocks().filter_map(|block| self.body.terminator(block)).filter(|&inst| is_wanted(inst)).collect()
    }

    /// Ends the terminator's block with a jump, or without a target with a return. A call that it made is kept.
    fn replace_terminator(&mut self, old: Inst, target: Option<Block>) {
        let end = Position::End(self.body.block_of(old).expect("a terminator is in a block"));
        if let Op::Invoke(call) = self.body[old].op {
            self.body.truncate_operands(old, self.body.operands(old).len() - 2);
            self.body[old].op = Op::Call(call);
        } else {
            replace_by_zero(self.ctx, self.body, old.into());
            self.body.erase(old);
        }
        match target {
            Some(target) => self.body.build(end, Op::Br, Type::VOID, &[target.into()]),
            None if self.result == Type::VOID => self.body.build(end, Op::Ret, Type::VOID, &[]),
            None => self.body.build(end, Op::Ret, Type::VOID, &[self.ctx.zero(self.result).into()]),
        };
    }

    /// Erases blocks to which nothing that stays may jump.
    fn erase(&mut self, blocks: &[Block]) {
        for &block in blocks {
            for inst in self.body.insts(block).collect::<Vec<_>>() {
                replace_by_zero(self.ctx, self.body, inst.into());
            }
        }
        for &block in blocks {
            self.body.erase_block(block);
        }
    }
}

/// Gives each phi one entry for each edge, and puts zero in the place of a value that no longer dominates its use.
pub(super) fn mend(ctx: &mut Context, body: &mut Body) {
    let cfg = Cfg::new(body);
    for block in body.blocks().collect::<Vec<_>>() {
        for phi in body.phis(block).collect::<Vec<_>>() {
            let known: FxHashMap<Block, Value> = body.incoming(phi).map(|(value, from)| (from, value)).collect();
            let zero = Value::from(ctx.zero(body[phi].ty));
            let entry = |from: &Block| [known.get(from).copied().unwrap_or(zero), (*from).into()];
            let operands: Vec<Value> = cfg.predecessors(block).iter().flat_map(entry).collect();
            body.set_operands(phi, &operands);
            if operands.is_empty() {
                body.replace_all_uses(phi, zero);
                body.erase(phi);
            }
        }
    }
    let dominators = DominatorTree::new(&cfg);
    for user in body.all_insts().collect::<Vec<_>>() {
        for index in 0..body.operands(user).len() {
            let Some(value) = body.operand(user, index).as_inst() else { continue };
            let place =
                if body[user].op == Op::Phi { body.operand(user, index + 1).as_block() } else { body.block_of(user) };
            let (Some(home), Some(place)) = (body.block_of(value), place) else { continue };
            if cfg.is_reachable(place) && !(cfg.is_reachable(home) && dominators.dominates(home, place)) {
                body.set_operand(user, index, ctx.zero(body[value].ty).into());
            }
        }
    }
}

/// Removes blocks. A jump to one goes on to the nearest block that stays, so what came after it can still be reached.
pub(super) fn bypass(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let chosen = picker.among(flow.body.blocks().filter(|&block| flow.may_erase(block)));
        if chosen.is_empty() {
            return false;
        }
        let gone: FxHashSet<Block> = chosen.iter().copied().collect();
        let staying: Vec<Block> = flow.body.blocks().filter(|block| !gone.contains(block)).collect();
        let mut leads_to: FxHashMap<Block, Block> = staying.iter().map(|&block| (block, block)).collect();
        let mut queue: VecDeque<Block> = staying.iter().copied().filter(|&block| !flow.is_pad(block)).collect();
        while let Some(block) = queue.pop_front() {
            for before in flow.body.predecessors(block) {
                if !leads_to.contains_key(&before) && !flow.is_pad(before) {
                    leads_to.insert(before, leads_to[&block]);
                    queue.push_back(before);
                }
            }
        }
        for &block in &staying {
            let terminator = flow.body.terminator(block).expect("a valid block has a terminator");
            if flow.body.targets(terminator).all(|target| leads_to.contains_key(&target)) {
                for index in 0..flow.body.operands(terminator).len() {
                    if let Some(new) =
                        flow.body.operand(terminator, index).as_block().and_then(|old| leads_to.get(&old))
                    {
                        flow.body.set_operand(terminator, index, (*new).into());
                    }
                }
            } else {
                let targets = flow.body.targets(terminator).filter_map(|target| leads_to.get(&target).copied());
                let target = targets.into_iter().find(|&target| !flow.is_pad(target));
                flow.replace_terminator(terminator, target);
            }
        }
        flow.erase(&chosen);
        true
    });
}

/// Makes a branch or a switch go always to its first target, or always to its last.
pub(super) fn decide(module: &mut Module, picker: &mut Picker, takes_first: bool) {
    each_flow(module, |flow| {
        let is_choice = |inst| matches!(flow.body[inst].op, Op::Br | Op::Switch | Op::IndirectBr | Op::CallBr(_));
        let chosen = picker.among(flow.terminators(|inst| is_choice(inst) && flow.body.operands(inst).len() > 1));
        for &branch in &chosen {
            let target =
                if takes_first { flow.body.targets(branch).next() } else { flow.body.targets(branch).next_back() };
            flow.replace_terminator(branch, target);
        }
        !chosen.is_empty()
    });
}

pub(super) fn remove_cases(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let mut has_changed = false;
        for switch in flow.terminators(|inst| flow.body[inst].op == Op::Switch) {
            let (head, cases) = flow.body.operands(switch).split_at(2);
            let kept = cases.chunks_exact(2).filter(|_| !picker.takes()).flatten();
            let operands: Vec<Value> = head.iter().chain(kept).copied().collect();
            has_changed |= operands.len() < 2 + cases.len();
            flow.body.set_operands(switch, &operands);
        }
        has_changed
    });
}

/// Turns an `invoke` into a call.
pub(super) fn remove_unwinding(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let chosen = picker.among(flow.terminators(|inst| matches!(flow.body[inst].op, Op::Invoke(_))));
        for &invoke in &chosen {
            let normal = flow.body.targets(invoke).next();
            flow.replace_terminator(invoke, normal);
        }
        !chosen.is_empty()
    });
}

pub(super) fn end_in_return(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let chosen = picker.among(flow.terminators(|inst| !matches!(flow.body[inst].op, Op::Ret | Op::Unreachable)));
        for &terminator in &chosen {
            flow.replace_terminator(terminator, None);
        }
        !chosen.is_empty()
    });
}

pub(super) fn remove_unreachable(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let cfg = Cfg::new(flow.body);
        let dead: Vec<Block> = flow.body.blocks().filter(|&block| !cfg.is_reachable(block)).collect();
        let is_taken = !dead.is_empty() && dead.iter().all(|&block| flow.may_erase(block)) && picker.takes();
        if is_taken {
            flow.erase(&dead);
        }
        is_taken
    });
}

/// Makes the second block the first, if nothing else jumps to it. That brings back code that other edits have cut off.
pub(super) fn remove_entry(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let entry = flow.body.entry();
        let Some(next) = flow.body.next_block(entry) else { return false };
        let fits = flow.may_erase(next) && !flow.is_pad(next) && flow.body.predecessors(next).all(|from| from == entry);
        let is_taken = fits && picker.takes();
        if is_taken {
            flow.erase(&[entry]);
        }
        is_taken
    });
}

/// Joins a block to the one block that jumps to it and nowhere else.
pub(super) fn merge(module: &mut Module, picker: &mut Picker) {
    each_flow(module, |flow| {
        let only_jump = |body: &Body, block: Block| {
            let mut jumps = body.users(block).filter(|&user| body[user].op.is_terminator());
            let jump = jumps.next().filter(|_| jumps.next().is_none())?;
            let is_plain = body[jump].op == Op::Br && body.operands(jump).len() == 1;
            Some((jump, body.block_of(jump)?)).filter(|&(_, from)| is_plain && from != block)
        };
        let places = flow.body.blocks().filter(|&block| flow.may_erase(block) && only_jump(flow.body, block).is_some());
        let chosen = picker.among(places);
        for &block in &chosen {
            // A cycle that nothing enters ends as one block that jumps to itself.
            let Some((jump, from)) = only_jump(flow.body, block) else { continue };
            for phi in flow.body.phis(block).collect::<Vec<_>>() {
                flow.body.replace_all_uses(phi, flow.body.operand(phi, 0));
                replace_by_zero(flow.ctx, flow.body, phi.into());
                flow.body.erase(phi);
            }
            flow.body.erase(jump);
            flow.body.move_tail(flow.body.first_inst(block).expect("it has a terminator"), from);
            flow.body.replace_all_uses(block, from);
            flow.body.erase_block(block);
        }
        !chosen.is_empty()
    });
}
