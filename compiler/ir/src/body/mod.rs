//! The code of one function.
//!
//! Blocks and instructions live in arenas and are chained in lists, so a handle stays valid through any edit and
//! is never reused. An instruction that is in no block is detached: it keeps its operands until it is erased.

mod compact;
mod debug;
mod layout;
mod names;
mod operands;
mod run;
mod use_order;

use rustc_hash::FxHashMap;

pub use self::debug::{DebugRecord, MetaOperand, MetaValue, RecordKind};
pub use self::layout::Position;
use self::names::{Name, Names};
pub use self::operands::Use;
use self::operands::{Link, Slot};
use self::run::Run;
pub use self::use_order::UseOrder;
use crate::{Constant, Context, Flags, MdKind, Metadata, Op, Type};

handle! {
    /// An instruction.
    Inst
}

handle! {
    /// A basic block.
    Block
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// The result of an instruction.
    Inst(Inst),
    /// A parameter, by position.
    Arg(u32),
    /// A constant, a global's address or inline assembly.
    Const(Constant),
    /// A branch target, or where a phi's value comes from.
    Block(Block),
    /// A `metadata` argument of an intrinsic.
    Meta(MetaOperand),
}

impl Value {
    /// The instruction that this is.
    #[inline]
    pub fn as_inst(self) -> Option<Inst> {
        if let Value::Inst(inst) = self { Some(inst) } else { None }
    }

    /// The constant that this is.
    #[inline]
    pub fn as_const(self) -> Option<Constant> {
        if let Value::Const(constant) = self { Some(constant) } else { None }
    }

    /// The block that this is.
    #[inline]
    pub fn as_block(self) -> Option<Block> {
        if let Value::Block(block) = self { Some(block) } else { None }
    }
}

impl From<Inst> for Value {
    #[inline]
    fn from(inst: Inst) -> Value {
        Value::Inst(inst)
    }
}

impl From<Constant> for Value {
    #[inline]
    fn from(constant: Constant) -> Value {
        Value::Const(constant)
    }
}

impl From<Block> for Value {
    #[inline]
    fn from(block: Block) -> Value {
        Value::Block(block)
    }
}

/// What instructions, parameters and blocks have in common.
#[derive(Clone, Copy, Default)]
struct Local {
    name: Option<Name>,
    first_use: Option<Slot>,
}

/// An instruction's settings, reached as `body[inst]`. Its operands are [`Body::operands`].
#[derive(Clone)]
pub struct InstData {
    /// The operation.
    pub op: Op,
    /// The type of the result, or `void`.
    pub ty: Type,
    /// The flags.
    pub flags: Flags,
    attachment_count: u16,
    first_attachment: u32,
    first_operand: u32,
    operand_count: u32,
    block: Option<Block>,
    previous: Option<Inst>,
    next: Option<Inst>,
    local: Local,
}

#[derive(Clone, Default)]
struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    previous: Option<Block>,
    next: Option<Block>,
    placed: bool,
    local: Local,
}

/// The parameters, blocks and instructions of a defined function.
#[derive(Clone, Default)]
pub struct Body {
    /// Whether the order of the use lists was asked for, so that bitcode records it and `; preds =` follows it.
    pub keeps_use_order: bool,
    args: Vec<(Type, Local)>,
    insts: Vec<InstData>,
    blocks: Vec<BlockData>,
    first_block: Option<Block>,
    last_block: Option<Block>,
    operands: Vec<Value>,
    /// Parallel to `operands`.
    links: Vec<Link>,
    attachments: Vec<(MdKind, Metadata)>,
    names: Names,
    meta_values: Vec<MetaValue>,
    /// Where metadata mentions each local value. These are not uses: they keep nothing alive.
    meta_mentions: FxHashMap<Value, Vec<MetaOperand>>,
    /// The debug records before an instruction, or at the end of a block that lost its terminator.
    records: FxHashMap<Value, Run<DebugRecord>>,
    cfg_epoch: u32,
}

impl std::ops::Index<Inst> for Body {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst.index()]
    }
}

impl std::ops::IndexMut<Inst> for Body {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst.index()]
    }
}

impl Body {
    /// A body with these parameters and no blocks.
    pub fn new(params: &[Type]) -> Body {
        Body { args: params.iter().map(|&ty| (ty, Local::default())).collect(), ..Body::default() }
    }

    /// Makes room for about this many instructions, so that filling the body does not copy it again and again.
    pub fn reserve(&mut self, insts: usize) {
        let operands = insts * 9 / 4;
        self.insts.reserve_exact(insts);
        self.operands.reserve_exact(operands);
        self.links.reserve_exact(operands);
    }

    /// The parameters.
    pub fn args(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.args.len() as u32).map(Value::Arg)
    }

    /// Appends a parameter. The function's type is the caller's to change.
    pub fn push_arg(&mut self, ty: Type) -> Value {
        self.args.push((ty, Local::default()));
        Value::Arg(self.args.len() as u32 - 1)
    }

    /// Removes a parameter that has no use, and renumbers those after it. The function's type is the caller's to change.
    pub fn remove_arg(&mut self, index: usize) {
        assert!(self.is_unused(Value::Arg(index as u32)), "a parameter that is removed has no use");
        self.set_name(Value::Arg(index as u32), "");
        for later in index + 1..self.args.len() {
            let (from, to) = (Value::Arg(later as u32), Value::Arg(later as u32 - 1));
            self.args[later - 1].0 = self.args[later].0;
            self.replace_all_uses(from, to);
            self.take_name(to, from);
        }
        self.args.pop();
    }

    /// How many instruction handles were ever given out, for sizing side tables.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// How many block handles were ever given out, for sizing side tables.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// A number that changes whenever an edge or the order of the blocks may have, so that a [`Cfg`](crate::Cfg) can
    /// be kept until then.
    pub fn cfg_epoch(&self) -> u32 {
        self.cfg_epoch
    }

    #[inline]
    fn change_cfg(&mut self) {
        self.cfg_epoch = self.cfg_epoch.wrapping_add(1);
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, ctx: &Context, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self[inst].ty,
            Value::Arg(index) => self.args[index as usize].0,
            Value::Const(constant) => ctx.constant_type(constant),
            Value::Block(_) => Type::LABEL,
            Value::Meta(_) => Type::METADATA,
        }
    }

    /// A new detached instruction.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let inst = Inst::new(self.insts.len());
        self.insts.push(InstData {
            op,
            ty,
            flags: Flags::empty(),
            attachment_count: 0,
            first_attachment: 0,
            first_operand: self.operands.len() as u32,
            operand_count: 0,
            block: None,
            previous: None,
            next: None,
            local: Local::default(),
        });
        self.append_operands(inst, operands, 0);
        inst
    }

    /// A new instruction, placed at `position`.
    pub fn build(&mut self, position: Position, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let inst = self.create(op, ty, operands);
        self.place(inst, position);
        inst
    }

    /// A detached, unnamed copy of an instruction, with its flags and attachments.
    pub fn duplicate(&mut self, inst: Inst) -> Inst {
        let InstData { op, ty, flags, attachment_count, first_attachment, .. } = self[inst];
        let copy = self.create(op, ty, &smallvec::SmallVec::<[Value; 8]>::from_slice(self.operands(inst)));
        let data = &mut self[copy];
        (data.flags, data.attachment_count, data.first_attachment) = (flags, attachment_count, first_attachment);
        copy
    }

    /// Detaches an instruction for good, freeing its operands and its name. Replace its uses first.
    pub fn erase(&mut self, inst: Inst) {
        self.detach(inst);
        self.set_operands(inst, &[]);
        self.set_name(inst, "");
    }

    /// The callee of any kind of call.
    #[inline]
    pub fn callee(&self, inst: Inst) -> Option<Value> {
        self[inst].op.call().map(|_| self.operands(inst)[0])
    }

    /// The arguments of any kind of call. Any other instruction has none.
    #[inline]
    pub fn call_args(&self, inst: Inst) -> &[Value] {
        self.call_operands(inst).0
    }

    /// The inputs of all of a call's operand bundles, in order.
    pub fn bundle_inputs(&self, inst: Inst) -> &[Value] {
        self.call_operands(inst).1
    }

    /// The inputs of each of a call's operand bundles, with its tag.
    pub fn bundles<'a>(&'a self, ctx: &'a Context, inst: Inst) -> impl Iterator<Item = (&'a [u8], &'a [Value])> {
        let mut inputs = self.bundle_inputs(inst);
        let tags = self[inst].op.call().map_or(&[][..], |call| ctx.bundle_tags(call.bundles));
        tags.iter().map(move |&(tag, count)| (ctx.text(tag), inputs.split_off(..count as usize).unwrap_or(&[])))
    }

    /// The base and derived pointers that a call of `llvm.experimental.gc.relocate` picks from its statepoint.
    pub fn relocated_pointers(&self, ctx: &Context, relocate: Inst) -> Option<[Value; 2]> {
        let &[Value::Inst(mut statepoint), base, derived] = self.call_args(relocate) else { return None };
        if let Op::LandingPad { .. } = self[statepoint].op {
            statepoint = self.last_inst(self.predecessors(self.block_of(statepoint)?).next()?)?;
        }
        let live = self.bundles(ctx, statepoint).find(|bundle| bundle.0 == b"gc-live");
        let live = live.map_or(self.call_args(statepoint), |bundle| bundle.1);
        let pick = |index: Value| live.get(ctx.as_int(index.as_const()?)?.low_u64() as usize).copied();
        Some([pick(base)?, pick(derived)?])
    }

    #[inline]
    fn call_operands(&self, inst: Inst) -> (&[Value], &[Value]) {
        let Some(call) = self[inst].op.call() else { return (&[], &[]) };
        let operands = &self.operands(inst)[1..];
        let inputs = &operands[..operands.len() - self.call_target_count(inst)];
        inputs.split_at(inputs.len().saturating_sub(call.bundle_inputs.into()))
    }

    #[inline]
    fn call_target_count(&self, inst: Inst) -> usize {
        match self[inst].op {
            Op::Invoke(_) => 2,
            Op::CallBr(_) => self.operands(inst).iter().rev().take_while(|value| value.as_block().is_some()).count(),
            _ => 0,
        }
    }

    /// The values of a phi, each with the block that it comes from.
    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl DoubleEndedIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// The value that a phi takes from `block`.
    pub fn incoming_from(&self, phi: Inst, block: Block) -> Option<Value> {
        self.incoming(phi).find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    /// The cases of a `switch`, without its default.
    pub fn cases(&self, switch: Inst) -> impl DoubleEndedIterator<Item = (Constant, Block)> + Clone {
        self.operands(switch)[2..].chunks_exact(2).filter_map(|pair| Some((pair[0].as_const()?, pair[1].as_block()?)))
    }

    /// The blocks that a terminator may go to, once for each edge.
    #[inline]
    pub fn targets(&self, terminator: Inst) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.target_operands(terminator).iter().filter_map(|operand| operand.as_block())
    }

    /// The operands of an instruction among which its targets are.
    #[inline]
    fn target_operands(&self, terminator: Inst) -> &[Value] {
        let operands = self.operands(terminator);
        let first = match self[terminator].op {
            Op::Br => 0,
            Op::Invoke(_) | Op::CallBr(_) => operands.len() - self.call_target_count(terminator),
            op if op.is_terminator() && op != Op::Ret => 0,
            _ => operands.len(),
        };
        &operands[first..]
    }

    /// The blocks that this one may go to, once for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let operands = self.last_inst(block).map_or(&[][..], |last| self.target_operands(last));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The blocks that may come to this one, once for each edge, newest edge first.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).filter_map(|user| self[user].block.filter(|_| self[user].op.is_terminator()))
    }

    /// An instruction's metadata, ordered by kind. The debug location is among it.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> &[(MdKind, Metadata)] {
        &self.attachments[self[inst].first_attachment as usize..][..self[inst].attachment_count.into()]
    }

    /// An instruction's metadata of one kind.
    #[inline]
    pub fn attachment(&self, inst: Inst, kind: MdKind) -> Option<Metadata> {
        self.attachments(inst).iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
    }

    /// Sets or removes an instruction's metadata of one kind.
    pub fn set_attachment(&mut self, inst: Inst, kind: MdKind, node: Option<Metadata>) {
        if self.attachment(inst, kind) != node {
            let mut list: smallvec::SmallVec<[_; 8]> = self.attachments(inst).iter().copied().collect();
            list.retain(|attachment| attachment.0 != kind);
            list.extend(node.map(|node| (kind, node)));
            self.set_attachments(inst, &list);
        }
    }

    /// Replaces each attachment of one kind, without a walk over the instructions. Some may be on none any more.
    pub fn map_attachments(&mut self, kind: MdKind, mut map: impl FnMut(Metadata) -> Metadata) {
        for (_, node) in self.attachments.iter_mut().filter(|attachment| attachment.0 == kind) {
            *node = map(*node);
        }
    }

    /// Replaces all of an instruction's metadata. Each kind may occur once.
    pub fn set_attachments(&mut self, inst: Inst, list: &[(MdKind, Metadata)]) {
        // Lists are never changed in place, so that copies of an instruction can share one.
        let first = self.attachments.len();
        self.attachments.extend_from_slice(list);
        self.attachments[first..].sort_unstable();
        self[inst].first_attachment = first as u32;
        self[inst].attachment_count = list.len().try_into().unwrap_or(u16::MAX);
    }

    #[inline]
    fn local(&self, value: Value) -> Option<&Local> {
        match value {
            Value::Inst(inst) => Some(&self[inst].local),
            Value::Arg(index) => Some(&self.args[index as usize].1),
            Value::Block(block) => Some(&self.blocks[block.index()].local),
            Value::Const(_) | Value::Meta(_) => None,
        }
    }

    #[inline]
    fn local_mut(&mut self, value: Value) -> Option<&mut Local> {
        match value {
            Value::Inst(inst) => Some(&mut self[inst].local),
            Value::Arg(index) => Some(&mut self.args[index as usize].1),
            Value::Block(block) => Some(&mut self.blocks[block.index()].local),
            Value::Const(_) | Value::Meta(_) => None,
        }
    }

    /// Changes the operation of every instruction, for moving the body to another context.
    pub(crate) fn map_ops(&mut self, mut map: impl FnMut(&mut Op)) {
        for inst in &mut self.insts {
            map(&mut inst.op);
        }
    }

    /// Replaces every type that parameters and instructions state, for moving the body to another context.
    pub fn map_types(&mut self, mut map: impl FnMut(Type) -> Type) {
        for ty in self.args.iter_mut().map(|arg| &mut arg.0).chain(self.insts.iter_mut().map(|inst| &mut inst.ty)) {
            *ty = map(*ty);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_and_values_stay_small() {
        assert_eq!(size_of::<InstData>(), 64);
        assert_eq!(size_of::<Value>(), 8);
    }

    #[test]
    fn use_lists_follow_edits() {
        let mut body = Body::new(&[Type::I32, Type::I32]);
        let block = body.append_block();
        let (a, b) = (Value::Arg(0), Value::Arg(1));
        let phi = body.build(Position::End(block), Op::Phi, Type::I32, &[a, block.into()]);
        let ret = body.build(Position::End(block), Op::Ret, Type::VOID, &[a]);
        for _ in 0..5 {
            body.push_operands(phi, &[a, block.into()]);
        }
        assert_eq!(body.uses(a).count(), 7);
        body.replace_all_uses(a, b);
        body.erase(phi);
        assert!(body.is_unused(a) && body.is_unused(block));
        assert_eq!(body.uses(b).collect::<Vec<_>>(), [Use { user: ret, index: 0 }]);
    }
}
