//! The order of blocks in a function and of instructions in a block.

use std::iter::successors;

use super::{Block, BlockData, Body, Inst, Value};
use crate::Op;

/// Where to put an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before this one.
    Before(Inst),
    /// Just after this one.
    After(Inst),
    /// First in this block.
    Start(Block),
    /// Last in this block.
    End(Block),
}

impl Body {
    /// The first block. A verified body has one.
    #[inline]
    pub fn entry(&self) -> Block {
        self.first_block.unwrap_or(Block::new(0))
    }

    /// The blocks, in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        successors(self.first_block, |&block| self.next_block(block))
    }

    /// The block after this one.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].next
    }

    /// Whether the block is in the function.
    #[inline]
    pub fn contains_block(&self, block: Block) -> bool {
        self.blocks.get(block.index()).is_some_and(|data| data.placed)
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst(block), |&inst| self[inst].next)
    }

    /// The instructions of a block, last first.
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.last_inst(block), |&inst| self[inst].previous)
    }

    /// The instructions of every block, in order.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst_from(self.first_block), |&inst| {
            self[inst].next.or_else(|| self.first_inst_from(self.next_block(self[inst].block?)))
        })
    }

    /// The first instruction of a block, or of the first one after it that has any.
    #[inline]
    fn first_inst_from(&self, block: Option<Block>) -> Option<Inst> {
        successors(block, |&block| self.next_block(block)).find_map(|block| self.first_inst(block))
    }

    /// The phis at the start of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| matches!(self[inst].op, Op::Phi))
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block.index()].first
    }

    /// The first instruction of a block that is no phi.
    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| !matches!(self[inst].op, Op::Phi))
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block.index()].last
    }

    /// The last instruction of a block, if that is a terminator.
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last_inst(block).filter(|&last| self[last].op.is_terminator())
    }

    /// The instruction after this one in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self[inst].next
    }

    /// The instruction before this one in its block.
    #[inline]
    pub fn previous_inst(&self, inst: Inst) -> Option<Inst> {
        self[inst].previous
    }

    /// The block of an instruction, unless it is detached or erased.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self[inst].block
    }

    /// A new empty block that is not yet in the function.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    /// A new empty block at the end of the function.
    pub fn append_block(&mut self) -> Block {
        let block = self.create_block();
        self.place_block(block, None);
        block
    }

    /// Puts or moves a block just before another, or at the end.
    pub fn place_block(&mut self, block: Block, before: Option<Block>) {
        if before == Some(block) {
            return;
        }
        self.detach_block(block);
        let previous = match before {
            Some(before) => self.blocks[before.index()].previous.replace(block),
            None => self.last_block.replace(block),
        };
        *previous.map_or(&mut self.first_block, |previous| &mut self.blocks[previous.index()].next) = Some(block);
        let data = &mut self.blocks[block.index()];
        (data.previous, data.next, data.placed) = (previous, before, true);
    }

    fn detach_block(&mut self, block: Block) {
        self.change_cfg();
        let data = &mut self.blocks[block.index()];
        if std::mem::take(&mut data.placed) {
            let (previous, next) = (data.previous.take(), data.next.take());
            *previous.map_or(&mut self.first_block, |previous| &mut self.blocks[previous.index()].next) = next;
            *next.map_or(&mut self.last_block, |next| &mut self.blocks[next.index()].previous) = previous;
        }
    }

    /// Erases a block with its instructions. Replace their uses elsewhere, and mend phis, first.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(last) = self.last_inst(block) {
            self.erase(last);
        }
        self.records.remove(&block.into());
        self.set_name(block, "");
        self.detach_block(block);
    }

    /// Puts or moves an instruction. When it moves, the debug records before it stay where they are.
    pub fn place(&mut self, inst: Inst, position: Position) {
        if position == Position::Before(inst) || position == Position::After(inst) {
            return;
        }
        self.detach(inst);
        let (block, previous, next) = match position {
            Position::Before(next) => (self[next].block, self[next].previous, Some(next)),
            Position::After(previous) => (self[previous].block, Some(previous), self[previous].next),
            Position::Start(block) => (Some(block), None, self.first_inst(block)),
            Position::End(block) => (Some(block), self.last_inst(block), None),
        };
        let block = block.expect("a position is beside a placed instruction");
        self.join(block, previous, Some(inst));
        self.join(block, Some(inst), next);
        self[inst].block = Some(block);
        if !self.records.is_empty() && !self[inst].op.is_phi() {
            match position {
                Position::Before(next) => self.move_records(next.into(), inst.into()),
                _ if next.is_none() => self.move_records(block.into(), inst.into()),
                _ => {}
            }
        }
    }

    /// Takes an instruction out of its block.
    #[inline]
    pub fn detach(&mut self, inst: Inst) {
        let data = &mut self[inst];
        if let Some(block) = data.block.take() {
            let (previous, next) = (data.previous.take(), data.next.take());
            self.join(block, previous, next);
            self.move_records(inst.into(), next.map_or(block.into(), Value::Inst));
        }
    }

    #[inline]
    fn join(&mut self, block: Block, previous: Option<Inst>, next: Option<Inst>) {
        // The last instruction of a block holds its edges.
        if next.is_none() {
            self.change_cfg();
        }
        let data = &mut self.blocks[block.index()];
        *previous.map_or(&mut data.first, |previous| &mut self.insts[previous.index()].next) = next;
        *next.map_or(&mut data.last, |next| &mut self.insts[next.index()].previous) = previous;
    }

    /// Moves `first` and all that follows it in its block, with their debug records, to the end of `block`.
    pub fn move_tail(&mut self, first: Inst, block: Block) {
        let Some(from) = self[first].block.filter(|&from| from != block) else { return };
        let last = self.last_inst(from);
        self.join(from, self[first].previous, None);
        self.join(block, self.last_inst(block), Some(first));
        self.join(block, last, None);
        self.move_records(block.into(), first.into());
        let mut next = Some(first);
        while let Some(inst) = next {
            self[inst].block = Some(block);
            next = self[inst].next;
        }
    }
}
