//! Finds the value of a variable that has one definition in each of several blocks, adding the phis that takes.
//!
//! It walks back from where the value is needed, so it needs no dominator tree and costs only the region it crosses.

use crate::prelude::*;

pub(crate) struct SsaVariable {
    ty: Type,
    name: Vec<u8>,
    /// The value at the end of each block that defines it or has been crossed.
    at_end: FxHashMap<Block, Value>,
    /// What each phi that turned out to be needless was replaced by.
    replaced: FxHashMap<Value, Value>,
}

impl SsaVariable {
    pub(crate) fn new(ty: Type, name: &[u8], definitions: impl IntoIterator<Item = (Block, Value)>) -> Self {
        SsaVariable {
            ty,
            name: name.to_vec(),
            at_end: definitions.into_iter().collect(),
            replaced: FxHashMap::default(),
        }
    }

    /// The value at the end of a block.
    pub(crate) fn at_end(&mut self, f: &mut Func, block: Block) -> Value {
        let mut phis = Vec::new();
        let value = self.trace(f, block, &mut phis);
        self.complete(f, phis);
        self.current(value)
    }

    /// The value at the start of a block, before any definition in it.
    pub(crate) fn at_start(&mut self, f: &mut Func, block: Block) -> Value {
        if !self.at_end.contains_key(&block) {
            return self.at_end(f, block);
        }
        let phi = f.phi(block, self.ty, []);
        self.complete(f, vec![phi]);
        self.current(phi.into())
    }

    /// Points a use at the value that reaches it, taking it to come before any definition in its block.
    pub(crate) fn rewrite(&mut self, f: &mut Func, used: flint_ir::Use) {
        let block = f.use_block(used);
        let value = if f[used.user].op.is_phi() { self.at_end(f, block) } else { self.at_start(f, block) };
        f.body.set_operand(used.user, used.index, value);
    }

    /// How many blocks have been walked through so far.
    pub(crate) fn blocks_crossed(&self) -> usize {
        self.at_end.len()
    }

    fn current(&self, mut value: Value) -> Value {
        while let Some(&next) = self.replaced.get(&value) {
            value = next;
        }
        value
    }

    /// Follows single predecessors to a definition or to a join, where it leaves an empty phi.
    fn trace(&mut self, f: &mut Func, mut block: Block, phis: &mut Vec<Inst>) -> Value {
        let (mut path, poison) = (List::new(), f.poison(self.ty));
        let value = loop {
            if let Some(&value) = self.at_end.get(&block) {
                break self.current(value);
            }
            // Poison stands in meanwhile, which is also the answer if the path is an unreachable cycle.
            self.at_end.insert(block, poison);
            path.push(block);
            match predecessors(f, block)[..] {
                [only] => block = only,
                [] => break poison,
                _ => {
                    phis.push(f.phi(block, self.ty, []));
                    break phis[phis.len() - 1].into();
                }
            }
        };
        self.at_end.extend(path.into_iter().map(|block| (block, value)));
        value
    }

    /// Fills empty phis, and any more that this takes, then removes those with one value or an existing twin.
    fn complete(&mut self, f: &mut Func, mut phis: Vec<Inst>) {
        let mut index = 0;
        while let Some(&phi) = phis.get(index) {
            for from in predecessors(f, f.parent(phi)) {
                let value = self.trace(f, from, &mut phis);
                f.body.push_operands(phi, &[value, from.into()]);
            }
            index += 1;
        }
        let ours: FxHashSet<Inst> = phis.iter().copied().collect();
        let mut pending = phis.clone();
        while let Some(phi) = pending.pop() {
            let twin = || f.phis(f.parent(phi)).take(16).find(|&other| other != phi && f.are_identical(other, phi));
            if f.is_live(phi)
                && let Some(value) = f.only_incoming(phi).or_else(|| twin().map(Value::from))
            {
                let value = if value == phi.into() { f.poison(self.ty) } else { value };
                pending.extend(f.users(phi).filter(|user| ours.contains(user)));
                self.replaced.insert(phi.into(), value);
                f.replace(phi, value);
            }
        }
        for phi in phis {
            if f.is_live(phi) {
                f.body.set_name(phi, &self.name);
            }
        }
    }
}

/// The edges into a block, in the order of its phis. Those also answer sooner, if many other phis name the block.
fn predecessors(f: &Func, block: Block) -> List<Block> {
    match f.phis(block).find(|&phi| !f.operands(phi).is_empty()) {
        Some(model) => f.incoming(model).map(|(_, from)| from).collect(),
        None => f.predecessors(block).collect(),
    }
}
