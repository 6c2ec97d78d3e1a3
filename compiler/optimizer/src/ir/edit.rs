//! Edits of instructions and of the control-flow graph that keep phis in step with edges.

use crate::prelude::*;

impl Func<'_> {
    /// Gives the uses of an instruction to another value, and erases it.
    pub(crate) fn replace(&mut self, inst: Inst, value: Value) {
        let value = if value == inst.into() { self.poison(self[inst].ty) } else { value };
        self.body.replace_all_uses(inst, value);
        self.body.erase(inst);
    }

    /// Erases an instruction, leaving poison to any remaining use.
    pub(crate) fn discard(&mut self, inst: Inst) {
        if self.is_unused(inst) {
            return self.body.erase(inst);
        }
        let ty = self[inst].ty;
        let filler = if ty == Type::TOKEN { self.zero(ty) } else { self.poison(ty) };
        self.replace(inst, filler);
    }

    /// Erases those of the values that are dead instructions, and whatever dies with them. Returns how many.
    pub(crate) fn erase_if_dead(&mut self, values: impl IntoIterator<Item = Value>) -> usize {
        let mut pending: List<Inst> = values.into_iter().filter_map(Value::as_inst).collect();
        let mut erased = 0;
        while let Some(inst) = pending.pop() {
            if self.is_live(inst) && self.is_dead(inst) {
                pending.extend(self.operands(inst).iter().filter_map(|operand| operand.as_inst()));
                self.body.erase(inst);
                erased += 1;
            }
        }
        erased
    }

    /// Erases an unused instruction and whatever dies with it.
    pub(crate) fn erase_with_operands(&mut self, inst: Inst) {
        let operands = self.operand_list(inst);
        self.body.erase(inst);
        self.erase_if_dead(operands);
    }

    /// Replaces one value by another among the operands of one instruction.
    pub(crate) fn replace_operand(&mut self, inst: Inst, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if self.is_long(inst) && old.as_const().is_none() && self.uses(old).nth(super::LONG).is_none() {
            let uses: List<_> = self.uses(old).filter(|used| used.user == inst).collect();
            return uses.into_iter().for_each(|used| self.body.set_operand(inst, used.index, new));
        }
        self.map_operands(inst, |operand| if operand == old { new } else { operand });
    }

    /// Removes the two operands at `index`, and puts the last two in their place.
    pub(super) fn swap_remove_pair(&mut self, inst: Inst, index: usize) {
        let last = self.operands(inst).len() - 2;
        for offset in 0..2 {
            self.body.set_operand(inst, index + offset, self.operand(inst, last + offset));
        }
        self.body.truncate_operands(inst, last);
    }

    pub(crate) fn map_operands(&mut self, inst: Inst, mut map: impl FnMut(Value) -> Value) {
        for index in 0..self.operands(inst).len() {
            let old = self.operand(inst, index);
            let new = map(old);
            if new != old {
                self.body.set_operand(inst, index, new);
            }
        }
    }

    /// Ends a block with a jump to one of its successors, or with `unreachable`.
    pub(crate) fn replace_terminator(&mut self, block: Block, target: Option<Block>) {
        let end = self.end(block);
        let mut dropped: List<Block> = self.targets(end).collect();
        let kept = dropped.iter().position(|&successor| Some(successor) == target).map(|index| dropped.remove(index));
        self.before(end);
        let new = match kept {
            Some(target) => self.jump(target),
            None => self.emit(Op::Unreachable, Type::VOID, &[]),
        };
        if kept.is_some() {
            self.copy_metadata(new, end, &[MdKind::LOOP, MdKind::ANNOTATION]);
        }
        let condition = self.operands(end).first().copied();
        self.discard(end);
        dropped.into_iter().for_each(|successor| self.forget_edge_and_fold(block, successor));
        self.erase_if_dead(condition);
    }

    /// Replaces an instruction and all that follows it in its block with `unreachable`.
    pub(crate) fn cut_off(&mut self, inst: Inst) {
        let block = self.parent(inst);
        let location = self.attachment(inst, MdKind::DBG);
        for successor in self.successors(block).collect::<List<_>>() {
            self.forget_edge_and_fold(block, successor);
        }
        while self.is_live(inst) {
            self.discard(self.end(block));
        }
        let end = self.at_end(block).emit(Op::Unreachable, Type::VOID, &[]);
        self.body.set_attachment(end, MdKind::DBG, location);
    }

    /// A new empty block, placed before another or at the end.
    pub(crate) fn new_block(&mut self, name: impl AsRef<[u8]>, before: Option<Block>) -> Block {
        let block = self.body.create_block();
        self.body.place_block(block, before);
        self.body.set_name(block, name);
        block
    }

    /// Moves an instruction and all that follows it to a new block, which the old one jumps to.
    pub(crate) fn split_block(&mut self, inst: Inst, name: impl AsRef<[u8]>) -> Block {
        let block = self.parent(inst);
        let tail = self.new_block(name, self.next_block(block));
        self.body.move_tail(inst, tail);
        self.adopt_edges(block, tail);
        let jump = self.at_end(block).jump(tail);
        self.copy_metadata(jump, inst, &[MdKind::DBG]);
        tail
    }

    /// Appends a block to its only predecessor, which must end in a jump to it.
    pub(crate) fn merge_into(&mut self, predecessor: Block, block: Block) {
        for phi in self.phi_list(block) {
            self.replace(phi, self.operand(phi, 0));
        }
        self.body.erase(self.end(predecessor));
        if let Some(first) = self.first_inst(block) {
            self.body.move_tail(first, predecessor);
        }
        self.adopt_edges(block, predecessor);
        if self.name(predecessor).is_empty() {
            self.body.take_name(predecessor, block);
        }
        self.body.erase_block(block);
    }

    /// Merges a block into its predecessor if that is its only one and leads nowhere else.
    pub(crate) fn try_merge_up(&mut self, block: Block) -> bool {
        let predecessor = self.single_predecessor(block).filter(|&predecessor| {
            predecessor != block && self.jump_target(predecessor).is_some() && !self.is_address_taken(block)
        });
        predecessor.map(|predecessor| self.merge_into(predecessor, block)).is_some()
    }

    /// Merges every chain of blocks from its top, so that no instruction moves twice.
    pub(crate) fn merge_chains(&mut self) {
        for &block in self.cfg().reverse_postorder() {
            self.try_merge_up(block);
        }
    }

    /// Whether a block can be put on the edges from these predecessors.
    pub(crate) fn can_split_edges(&self, predecessors: &[Block], block: Block) -> bool {
        !self.is_exception_pad(block) && predecessors.iter().all(|&predecessor| self.has_plain_exit(predecessor))
    }

    /// Leads all edges from `predecessors` to `block` through a new block, which is placed just before it.
    pub(crate) fn split_edges(&mut self, predecessors: &[Block], block: Block, name: impl AsRef<[u8]>) -> Block {
        let middle = self.new_block(name, Some(block));
        let jump = self.at_end(middle).jump(block);
        if let Some(first) = self.first_non_phi(block) {
            self.copy_metadata(jump, first, &[MdKind::DBG]);
        }
        let moved: FxHashSet<Block> = predecessors.iter().copied().collect();
        for &predecessor in predecessors {
            self.replace_operand(self.end(predecessor), block, middle);
        }
        for phi in self.phi_list(block) {
            let mut taken = Vec::new();
            if self.is_long(phi) {
                for &from in predecessors {
                    taken.extend(std::iter::from_fn(|| Some((self.remove_incoming(phi, from)?, from))));
                }
            } else {
                let kept: Vec<_>;
                (taken, kept) = self.incoming(phi).partition(|(_, from)| moved.contains(from));
                if let [(_, from)] = taken[..] {
                    self.replace_operand(phi, from, middle);
                    continue;
                }
                let operands: Vec<Value> = kept.into_iter().flat_map(|(value, from)| [value, from.into()]).collect();
                self.body.set_operands(phi, &operands);
            }
            let Some(&(mut value, _)) = taken.first() else { continue };
            if taken.iter().any(|other| other.0 != value) {
                let merged = self.phi(middle, self[phi].ty, taken);
                self.body.place(merged, Position::Before(jump));
                value = self.named_after(merged, phi, ".ph");
            }
            self.body.push_operands(phi, &[value, middle.into()]);
        }
        middle
    }

    /// Puts a block on the edges from one block to another, placed and named as LLVM does a critical edge's.
    pub(crate) fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let name = [self.name(from), b".", self.name(to), b"_crit_edge"].concat();
        let middle = self.split_edges(&[from], to, name);
        self.body.place_block(middle, self.next_block(from));
        middle
    }

    /// Erases blocks that only each other lead to. One whose address is taken stays, as `unreachable`.
    pub(crate) fn erase_blocks(&mut self, blocks: &[Block]) {
        let doomed: FxHashSet<Block> = blocks.iter().copied().collect();
        let successors = distinct(blocks.iter().flat_map(|&block| self.successors(block)));
        let survivors: Vec<Block> = successors.into_iter().filter(|block| !doomed.contains(block)).collect();
        for &block in blocks {
            let survives = |&user: &Inst| self[user].op.is_phi() && !doomed.contains(&self.parent(user));
            for phi in self.users(block).filter(survives).collect::<List<_>>() {
                self.remove_incoming(phi, block);
            }
        }
        for &block in blocks {
            while let Some(last) = self.last_inst(block) {
                self.discard(last);
            }
        }
        for &block in blocks {
            if self.is_address_taken(block) {
                self.at_end(block).emit(Op::Unreachable, Type::VOID, &[]);
            } else {
                self.body.erase_block(block);
            }
        }
        for block in survivors {
            self.fold_short_trivial_phis(block);
        }
    }

    /// Erases the blocks that no path from the entry reaches, and says whether there were any.
    pub(crate) fn remove_unreachable_blocks(&mut self) -> bool {
        let cfg = self.cfg();
        let is_husk = |block| {
            self.is_address_taken(block) && self.first_inst(block).is_some_and(|i| self[i].op == Op::Unreachable)
        };
        let dead: Vec<Block> = self.blocks().filter(|&block| !cfg.is_reachable(block) && !is_husk(block)).collect();
        self.erase_blocks(&dead);
        !dead.is_empty()
    }

    /// Where a branch or switch goes if its condition is this constant.
    pub(crate) fn taken_target(&self, end: Inst, condition: Value) -> Option<Block> {
        match (self[end].op, self.ctx().constant(condition.as_const()?)) {
            (Op::Br, ConstantKind::Int(int)) => self.operand(end, if int.is_one() { 1 } else { 2 }).as_block(),
            (Op::Switch, ConstantKind::Int(_)) => {
                let case = self.cases(end).find(|&(case, _)| condition == case.into());
                case.map(|case| case.1).or(self.operand(end, 1).as_block())
            }
            (Op::IndirectBr, &ConstantKind::BlockAddress(function, block)) if function == self.id => {
                self.targets(end).find(|&target| target == block)
            }
            _ => None,
        }
    }

    /// Makes a block end in a jump if its branch or switch can go only one way.
    pub(crate) fn fold_terminator(&mut self, block: Block) -> bool {
        let end = self.end(block);
        if !matches!(self[end].op, Op::Br | Op::Switch | Op::IndirectBr) || self.jump_target(block).is_some() {
            return false;
        }
        let only = self.targets(end).next().filter(|&first| self.targets(end).all(|target| target == first));
        let target = only.or_else(|| self.taken_target(end, self.operand(end, 0)));
        target.map(|target| self.replace_terminator(block, Some(target))).is_some()
    }

    /// Turns an `invoke` that cannot throw into a call and a jump.
    pub(crate) fn invoke_to_call(&mut self, invoke: Inst) {
        let (Op::Invoke(call), block) = (self[invoke].op, self.parent(invoke)) else { return };
        let count = self.operands(invoke).len() - 2;
        let &[Value::Block(normal), Value::Block(unwind)] = &self.operands(invoke)[count..] else { return };
        self.body.truncate_operands(invoke, count);
        self.body[invoke].op = Op::Call(call);
        self.body.set_attachment(invoke, MdKind::PROF, None);
        self.at_end(block).jump(normal);
        self.forget_edge_and_fold(block, unwind);
    }

    /// Keeps the cases of a switch that pass `keep`, with their weights.
    pub(crate) fn retain_cases(&mut self, switch: Inst, keep: impl Fn(&Self, Constant, Block) -> bool) -> bool {
        let mut weights = self.branch_weights(switch).filter(|weights| weights.len() == self.targets(switch).count());
        let (block, before) = (self.parent(switch), self.operands(switch).len());
        let mut index = 2;
        while let Some(&[Value::Const(case), Value::Block(target)]) = self.operands(switch).get(index..index + 2) {
            if keep(self, case, target) {
                index += 2;
                continue;
            }
            // The last case takes its place, as in LLVM.
            self.swap_remove_pair(switch, index);
            if let Some(weights) = &mut weights {
                let weight = weights.swap_remove(index / 2);
                weights[0] += if self.operand(switch, 1) == target.into() { weight } else { 0 };
            }
            self.forget_edge(block, target);
            if self.predecessors(target).next().is_none() {
                self.fold_trivial_phis(target);
            }
        }
        let changed = self.operands(switch).len() < before;
        if changed {
            self.set_branch_weights(switch, weights);
        }
        changed
    }
}
