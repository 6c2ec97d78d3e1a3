//! `blockaddress`, which may name a block before, inside or after its function.

use flint_ir::{Block, Constant, ConstantKind, GlobalId, Type};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::{Id, Kind, Token};

#[derive(Default)]
pub(super) struct BlockAddresses<'a> {
    /// The blocks that were named before their function was read, and where. They become its first handles.
    early: FxHashMap<GlobalId, FxHashMap<Id<'a>, (Block, usize)>>,
    /// The blocks of the functions that were read before one of them was named.
    late: FxHashMap<GlobalId, FxHashMap<Box<[u8]>, Block>>,
    /// How many uses each block had when its address was first taken.
    pub uses_before: FxHashMap<(GlobalId, Block), usize>,
}

impl<'a> Parser<'a> {
    /// `blockaddress(@f, %block)`
    pub(super) fn block_address(&mut self, ty: Type) -> Result<Constant> {
        let at = self.advance().at;
        self.expect(b'(', "expected '(' in block address expression")?;
        ensure(self.token.has_sigil(b'@'), self.at(), "expected function name in blockaddress")?;
        let name = self.advance();
        self.expect(b',', "expected comma in block address expression")?;
        ensure(self.token.has_sigil(b'%'), self.at(), "expected basic block name in blockaddress")?;
        let label = self.advance();
        self.expect(b')', "expected ')' in block address expression")?;
        let Some(space) = self.ctx().address_space(ty) else {
            return fail(at, format!("type of blockaddress must be a pointer and not '{}'", self.type_name(ty)));
        };
        let function = self.global_named(name.id(), space, name.at);
        let (block, body) = if self.locals.owner == Some(function) {
            (self.block_named(label.id(), label.at)?, Some(&self.body))
        } else if self.is_still_to_come(function) {
            let early = self.addresses.early.entry(function).or_default();
            let next = Block::new(early.len());
            (early.entry(label.id()).or_insert((next, label.at)).0, None)
        } else {
            (self.block_of_earlier_function(function, name.at, label)?, self.module.globals[function].body())
        };
        let count_uses = || body.map_or(0, |body| body.ordered_uses(block.into()).count());
        self.addresses.uses_before.entry((function, block)).or_insert_with(count_uses);
        let ty = self.ctx().constant_type(self.module.globals[function].address);
        Ok(self.module.ctx.intern_constant(ty, ConstantKind::BlockAddress(function, block)))
    }

    fn block_of_earlier_function(&mut self, function: GlobalId, at: usize, label: Token<'a>) -> Result<Block> {
        let global = &self.module.globals[function];
        ensure(global.function().is_some(), at, "expected function name in blockaddress")?;
        let Some(body) = global.body() else { return fail(at, "cannot take blockaddress inside a declaration") };
        let named = label.kind == Kind::Name(b'%');
        ensure(named, label.at, "cannot take address of numeric label after the function is defined")?;
        let by_name = || body.blocks().map(|block| (body.name(block).into(), block)).collect();
        let found = self.addresses.late.entry(function).or_insert_with(by_name).get(&*label.unescaped());
        found.copied().map_or_else(|| fail(label.at, "referenced value is not a basic block"), Ok)
    }

    /// Makes the blocks of the body at hand whose addresses are already taken.
    pub(super) fn create_early_blocks(&mut self, function: GlobalId) -> Result<()> {
        let mut early = Vec::from_iter(self.addresses.early.remove(&function).unwrap_or_default());
        early.sort_unstable_by_key(|&(_, (block, _))| block);
        early.into_iter().try_for_each(|(label, (_, at))| self.block_named(label, at).map(drop))
    }

    /// Checks that every function whose block was named got a body.
    pub(super) fn finish_block_addresses(&self) -> Result<()> {
        let first = self.addresses.early.values().flatten().map(|(_, &(_, at))| at).min();
        first.map_or(Ok(()), |at| fail(at, "expected function name in blockaddress"))
    }
}
