//! [`Func`], the view of one function that passes work through, and the edits that they share.

mod build;
mod bytes;
pub(crate) mod calls;
pub(crate) mod clone;
mod edit;
mod effects;
mod library;
pub(crate) mod locations;
mod metadata;
mod phis;
mod shape;
pub(crate) mod ssa;
pub(crate) mod worklist;

pub(crate) use effects::is_unordered;
pub(crate) use library::Library;
pub(crate) use metadata::ALIAS_KINDS;
pub(crate) use shape::{Shape, holds_if_equal, min_max_intrinsic, min_max_predicate, no_wrap, order_bits, strict};

use std::cell::{OnceCell, RefCell};

use crate::analysis::cache::Analyses;
use crate::analysis::denormals::Denormals;
use crate::analysis::memo::Memo;
use crate::prelude::*;
use crate::session::Knowledge;

/// An instruction with more operands than this is long: nothing may read them all for the sake of one.
const LONG: usize = 128;

/// A function that is being worked on. It reads as its [`Body`], which is out of the module meanwhile.
pub(crate) struct Func<'a> {
    pub(crate) module: &'a mut Module,
    pub(crate) session: &'a mut Session,
    pub(crate) id: GlobalId,
    pub(crate) body: Body,
    pub(crate) analyses: &'a Analyses,
    pub(crate) memo: Memo,
    pub(crate) denormals: OnceCell<Denormals>,
    /// Whether it calls something like `setjmp`.
    pub(crate) has_second_return: OnceCell<bool>,
    /// Where new instructions go, and their debug location.
    cursor: (Position, Option<Metadata>),
    /// For blocks with many phis, the last of them and the instruction after it, when those were last looked for.
    phi_borders: RefCell<FxHashMap<Block, [Inst; 2]>>,
}

impl std::ops::Deref for Func<'_> {
    type Target = Body;

    fn deref(&self) -> &Body {
        &self.body
    }
}

impl<'a> Func<'a> {
    /// Works on a function, unless it is only declared.
    pub(crate) fn open<T>(
        module: &mut Module,
        session: &mut Session,
        id: GlobalId,
        work: impl FnOnce(&mut Func) -> T,
    ) -> Option<T> {
        Func::resume(module, session, id, &Analyses::default(), work)
    }

    /// The same, with what earlier passes have computed for this function.
    pub(crate) fn resume<T>(
        module: &mut Module,
        session: &mut Session,
        id: GlobalId,
        analyses: &Analyses,
        work: impl FnOnce(&mut Func) -> T,
    ) -> Option<T> {
        let body = std::mem::take(module.globals[id].body_mut()?);
        let cursor = (Position::End(body.entry()), None);
        let mut f = Func {
            module,
            session,
            id,
            cursor,
            body,
            analyses,
            memo: Memo::default(),
            denormals: OnceCell::new(),
            has_second_return: OnceCell::new(),
            phi_borders: RefCell::default(),
        };
        let result = work(&mut f);
        debug_assert!(f.are_analyses_current(), "an edge changed and the epoch did not");
        *f.module.globals[id].body_mut()? = f.body;
        Some(result)
    }

    #[inline]
    pub(crate) fn ctx(&self) -> &Context {
        &self.module.ctx
    }

    pub(crate) fn knowledge(&self) -> Knowledge {
        self.session.knowledge
    }

    pub(crate) fn count(&mut self, stat: Stat) {
        self.session.count(stat);
    }

    #[inline]
    pub(crate) fn ty(&self, value: impl Into<Value>) -> Type {
        self.type_of(self.ctx(), value.into())
    }

    /// The width of an integer or of each lane, and 0 for other types.
    #[inline]
    pub(crate) fn width(&self, value: impl Into<Value>) -> u32 {
        self.type_width(self.ty(value))
    }

    #[inline]
    pub(crate) fn type_width(&self, ty: Type) -> u32 {
        self.ctx().int_width(self.ctx().scalar_type(ty)).unwrap_or(0)
    }

    #[inline]
    pub(crate) fn is_vector(&self, value: impl Into<Value>) -> bool {
        self.ctx().is_vector(self.ty(value))
    }

    #[inline]
    pub(crate) fn is_pointer(&self, value: impl Into<Value>) -> bool {
        self.ctx().is_ptr(self.ty(value))
    }

    /// The width in which offsets from a pointer, or from each of a vector of them, are computed.
    pub(crate) fn index_width(&self, pointer: Value) -> u32 {
        let ctx = self.ctx();
        ctx.layout().index_bits(ctx.address_space(ctx.scalar_type(self.ty(pointer))).unwrap_or(0))
    }

    /// The bytes that a load or store of the type touches, if that is a fixed number.
    pub(crate) fn fixed_size(&self, ty: Type) -> Option<u64> {
        (self.ctx().is_sized(ty) && !self.ctx().is_scalable(ty)).then(|| self.ctx().store_size_of(ty))
    }

    /// The block of an instruction that is in the function.
    #[inline]
    pub(crate) fn parent(&self, inst: Inst) -> Block {
        self.block_of(inst).expect("the instruction is in a block")
    }

    /// The terminator of a finished block.
    #[inline]
    pub(crate) fn end(&self, block: Block) -> Inst {
        self.last_inst(block).expect("the block has a terminator")
    }

    #[inline]
    pub(crate) fn is_live(&self, inst: Inst) -> bool {
        self.block_of(inst).is_some()
    }

    /// Whether an instruction has very many operands, as a phi, a switch or a call can.
    #[inline]
    pub(crate) fn is_long(&self, inst: Inst) -> bool {
        self.operands(inst).len() > LONG
    }

    pub(crate) fn operand_list(&self, inst: Inst) -> List<Value> {
        List::from_slice(self.operands(inst))
    }

    /// The predecessor of a block that has exactly one edge into it.
    pub(crate) fn single_predecessor(&self, block: Block) -> Option<Block> {
        let mut found = None;
        for from in self.predecessors(block) {
            if found.replace(from).is_some() {
                return None;
            }
        }
        found
    }

    /// The same in constant time, for callers that can do without an answer. Phis use blocks too, and may be many.
    pub(crate) fn evident_single_predecessor(&self, block: Block) -> Option<Block> {
        let mut found = None;
        for (index, user) in self.users(block).enumerate() {
            if index == 32 || (!matches!(self[user].op, Op::Phi) && found.replace(user).is_some()) {
                return None;
            }
        }
        self.block_of(found?)
    }

    /// The predecessors of a block, each once.
    pub(crate) fn distinct_predecessors(&self, block: Block) -> Vec<Block> {
        distinct(self.predecessors(block))
    }

    /// Where a block goes if it ends in an unconditional branch.
    #[inline]
    pub(crate) fn jump_target(&self, block: Block) -> Option<Block> {
        let end = self.last_inst(block)?;
        if let (Op::Br, [target]) = (self[end].op, self.operands(end)) { target.as_block() } else { None }
    }

    /// The condition and the two targets of a block that ends in a conditional branch.
    #[inline]
    pub(crate) fn conditional_branch(&self, block: Block) -> Option<(Value, Block, Block)> {
        let end = self.last_inst(block)?;
        let (Op::Br, &[condition, then, otherwise]) = (self[end].op, self.operands(end)) else { return None };
        Some((condition, then.as_block()?, otherwise.as_block()?))
    }

    /// The block in which an operand is needed: for a phi, the one that it comes from.
    pub(crate) fn use_block(&self, used: flint_ir::Use) -> Block {
        let incoming = (self[used.user].op.is_phi()).then(|| self.operand(used.user, used.index | 1).as_block());
        incoming.flatten().unwrap_or_else(|| self.parent(used.user))
    }

    /// The block that defines a value, if it is an instruction.
    #[inline]
    pub(crate) fn home(&self, value: Value) -> Option<Block> {
        self.block_of(value.as_inst()?)
    }

    pub(crate) fn is_exception_pad(&self, block: Block) -> bool {
        self.first_non_phi(block).is_some_and(|first| self[first].op.is_exception_pad())
    }

    /// The first place in a block where an ordinary instruction may go. A `catchswitch` block has none.
    pub(crate) fn insertion_point(&self, block: Block) -> Option<Inst> {
        let first = self.first_non_phi(block)?;
        if self[first].op.is_exception_pad() { self.next_inst(first) } else { Some(first) }
    }

    /// Whether the edges out of a block can be pointed elsewhere.
    pub(crate) fn has_plain_exit(&self, block: Block) -> bool {
        !matches!(self[self.end(block)].op, Op::IndirectBr | Op::CallBr(_))
    }

    /// Whether a `blockaddress` names the block.
    pub(crate) fn is_address_taken(&self, block: Block) -> bool {
        !self.session.addressed_blocks.is_empty() && self.session.addressed_blocks.contains(&(self.id, block))
    }

    /// The name of `value` with a suffix.
    pub(crate) fn derived_name(&self, value: impl Into<Value>, suffix: &str) -> Vec<u8> {
        [self.name(value), suffix.as_bytes()].concat()
    }
}

/// The items without repeats, in the order of their first occurrence.
pub(crate) fn distinct<T: Copy + std::hash::Hash + std::cmp::Eq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    if items.len() > 16 {
        let mut seen = FxHashSet::default();
        items.retain(|&item| seen.insert(item));
        return items;
    }
    for index in (1..items.len()).rev() {
        if items[..index].contains(&items[index]) {
            items.remove(index);
        }
    }
    items
}
