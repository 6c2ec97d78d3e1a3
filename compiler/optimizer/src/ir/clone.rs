//! Copies instructions and blocks within a function.

use crate::facts::scopes::Scopes;
use crate::prelude::*;

/// What each value and block of an original is in its copy. Anything else stays itself.
#[derive(Default)]
pub(crate) struct ValueMap(FxHashMap<Value, Value>);

impl ValueMap {
    pub(crate) fn with_capacity(capacity: usize) -> ValueMap {
        ValueMap(FxHashMap::with_capacity_and_hasher(capacity, Default::default()))
    }

    pub(crate) fn insert(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        self.0.insert(old.into(), new.into());
    }

    pub(crate) fn find(&self, old: impl Into<Value>) -> Option<Value> {
        self.0.get(&old.into()).copied()
    }

    pub(crate) fn get(&self, old: impl Into<Value>) -> Value {
        let old = old.into();
        self.find(old).unwrap_or(old)
    }

    pub(crate) fn block(&self, old: Block) -> Block {
        self.get(old).as_block().unwrap_or(old)
    }
}

impl Func<'_> {
    /// Copies an instruction with mapped operands, or finds a simpler value for it, and adds that to the map.
    pub(crate) fn copy_simplified(&mut self, inst: Inst, position: Position, map: &mut ValueMap, suffix: &str) {
        let copy = self.clone_inst(inst);
        self.body.place(copy, position);
        self.map_operands(copy, |operand| map.get(operand));
        match crate::simplify::simplify(self, copy).filter(|_| !self.has_side_effects(copy)) {
            Some(value) => {
                self.body.erase(copy);
                map.insert(inst, value);
            }
            None => {
                self.name_copy(copy, inst, suffix);
                map.insert(inst, copy);
            }
        }
    }

    /// Names a copy after its original, if that has a name.
    pub(crate) fn name_copy(&mut self, copy: impl Into<Value>, original: impl Into<Value>, suffix: &str) {
        let original = original.into();
        if !self.name(original).is_empty() {
            self.body.set_name(copy, self.derived_name(original, suffix));
        }
    }

    /// Copies blocks, but for instructions that the map already has, to run after or before them.
    /// Phis outside them are not told.
    pub(crate) fn copy_blocks(&mut self, blocks: &[Block], before: Option<Block>, map: &mut ValueMap, suffix: &str) {
        let mut copies = Vec::new();
        for &block in blocks {
            let new = self.new_block("", before);
            self.name_copy(new, block, suffix);
            map.insert(block, new);
            for inst in self.insts(block).filter(|&inst| map.find(inst).is_none()).collect::<Vec<_>>() {
                let copy = self.clone_inst(inst);
                self.body.place(copy, Position::End(new));
                self.name_copy(copy, inst, suffix);
                map.insert(inst, copy);
                copies.push(copy);
            }
        }
        for &copy in &copies {
            self.map_operands(copy, |operand| map.get(operand));
        }
        Scopes::declared_by(self, copies.iter().copied()).renew(self, copies);
    }
}
