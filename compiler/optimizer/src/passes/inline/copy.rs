//! Copies a callee's body into the caller, folding what the arguments decide and leaving out dead blocks.
//!
//! The copy is also the cost model: it is abandoned as soon as what survives exceeds the budget.

use flint_ir::MetaValue;

use super::{CALL_COST, INSTRUCTION_COST};
use crate::ir::calls::function_has;
use crate::ir::clone::ValueMap;
use crate::prelude::*;

/// Blocks in the caller that are not yet connected to it.
pub(super) struct Copy {
    /// In the callee's order, so the entry is first.
    pub(super) blocks: Vec<Block>,
    pub(super) calls: Vec<Inst>,
    /// Each instruction of the callee that has a copy, with that.
    pub(super) pairs: Vec<(Inst, Inst)>,
    /// For each `byval` argument, its position and the `alloca` that the body uses for it.
    pub(super) private_arguments: Vec<(usize, Inst)>,
    /// The alias scopes that held for one whole call of the callee.
    pub(super) undeclared_scopes: Vec<Metadata>,
    /// The bytes that it adds to the caller's frame.
    pub(super) frame_size: u64,
}

/// What a copy must keep within.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The greatest cost, or `i64::MAX` if the call must be inlined.
    pub(super) budget: i64,
    /// The largest frame that the caller takes, unless the call must be inlined.
    pub(super) room: u64,
    pub(super) assembly_cost: u32,
    /// Whether the callee goes once this call has, so that its code moves and is not repeated.
    pub(super) is_last_call: bool,
}

struct Copier<'a> {
    source: &'a Body,
    /// From the callee's values to the caller's.
    map: ValueMap,
    /// The edges of the callee that can be taken.
    edges: FxHashSet<(Block, Block)>,
    /// The blocks that have had their turn, whether or not they were copied.
    passed: SideTable<Block, bool>,
    copied: Vec<(Inst, Inst)>,
    is_unaffected: SideTable<Inst, bool>,
    cost: i64,
    frame_size: u64,
    limits: Limits,
    /// Whether decided branches are folded.
    prunes: bool,
    /// Whether a block that was left out has been reached after all, by a second way into a cycle.
    missed_block: bool,
}

/// Whether an instruction would mean something else in another function.
fn is_tied_to_function(f: &Func, inst: Inst, callee: GlobalId) -> bool {
    if f[inst].op.call().is_none() {
        return matches!(f[inst].op, Op::CatchSwitch { .. } | Op::CleanupPad | Op::CatchPad | Op::IndirectBr);
    }
    let tied_intrinsic = matches!(f.intrinsic(inst), Some(Intrinsic::VaStart | Intrinsic::LocalEscape));
    // A `musttail` call hands on the variable arguments of the function that it is in.
    let forwards = f.is_must_tail(inst) && f.ctx().signature(f.module.globals[callee].value_type).2;
    let returns_twice = f.call_has(inst, AttrKind::ReturnsTwice)
        && !f.is_marked(AttrKind::ReturnsTwice)
        && !function_has(f.module, callee, AttrKind::ReturnsTwice);
    tied_intrinsic
        || f.is_coroutine_landmark(inst)
        || forwards
        || returns_twice
        || matches!(f[inst].op, Op::CallBr(_))
        || f.direct_callee(inst) == Some(callee)
}

fn cost_of(f: &Func, inst: Inst) -> i64 {
    match f[inst].op {
        Op::Phi | Op::Ret | Op::Unreachable | Op::Alloca { .. } | Op::Cast(BitCast | PtrToInt | IntToPtr | Trunc) => 0,
        Op::Br if f.operands(inst).len() == 1 => 0,
        Op::Gep(_) if f.operands(inst)[1..].iter().all(|index| index.as_const().is_some()) => 0,
        // These go once the object is split into registers.
        Op::Load(_) | Op::Store(_)
            if f.accessed(inst).is_some_and(|accessed| f.is_alloca(f.strip_offsets(accessed.0).0)) =>
        {
            0
        }
        Op::Switch => INSTRUCTION_COST * f.operands(inst).len().min(16) as i64,
        _ if f.is_lifetime_marker(inst) || f.intrinsic(inst) == Some(Intrinsic::Assume) => 0,
        op if op.call().is_some() && f.intrinsic(inst).is_none() => {
            CALL_COST + INSTRUCTION_COST * f.operands(inst).len() as i64
        }
        _ => INSTRUCTION_COST,
    }
}

/// The instructions that a call to inline assembly puts in the function's own section.
fn assembly_length(f: &Func, call: Inst) -> i64 {
    let callee = f.callee(call).and_then(Value::as_const).map(|callee| f.ctx().constant(callee));
    let Some(ConstantKind::InlineAsm(asm)) = callee else { return 0 };
    let (mut count, mut depth) = (0, 0);
    for line in asm.template.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        depth += i64::from(line.starts_with(b".pushsection")) - i64::from(line.starts_with(b".popsection"));
        count += i64::from(depth == 0 && !matches!(line, [] | [b'.' | b'#', ..] | [.., b':']));
    }
    count
}

impl Copy {
    pub(super) fn make(f: &mut Func, call: Inst, callee: GlobalId, limits: Limits) -> Option<Copy> {
        let source = std::mem::take(f.module.globals[callee].body_mut()?);
        let copy = Copy::from_body(f, call, callee, &source, limits, true);
        *f.module.globals[callee].body_mut()? = source;
        copy
    }

    /// What was settled in the callee is in the caller too, unless it now has an argument or a folded value to work on.
    pub(super) fn pass_on_settled(&self, f: &mut Func, callee: GlobalId) {
        let [Some(ours), Some(theirs)] = f.session.settled.get_disjoint_mut([&f.id, &callee]) else { return };
        let source = f.module.globals[callee].body().expect("the callee is defined");
        let mut is_copied = SideTable::filled(source.inst_count(), false);
        for &(inst, _) in &self.pairs {
            is_copied[inst] = true;
        }
        let is_as_before = |operand: &Value| match *operand {
            Value::Inst(inst) => is_copied[inst],
            other => !matches!(other, Value::Arg(_)),
        };
        for &(inst, copy) in &self.pairs {
            let has_same_form = source.operands(inst).len() == f.body.operands(copy).len()
                && source.uses_up_to_two(inst) == f.body.uses_up_to_two(copy);
            if has_same_form && source.operands(inst).iter().all(is_as_before) && theirs.holds(source, inst) {
                ours.add(&f.body, copy);
            }
        }
    }

    fn from_body(
        f: &mut Func,
        call: Inst,
        callee: GlobalId,
        source: &Body,
        limits: Limits,
        prunes: bool,
    ) -> Option<Copy> {
        let budget = limits.budget;
        // Even constant arguments rarely fold a body to a small part of itself, and trying costs the whole budget.
        let has_constants = f.call_args(call).iter().any(|arg| arg.as_const().is_some());
        let most = (budget / if has_constants { 1 } else { 2 }).clamp(100, 1 << 30) as usize;
        let is_hopeless = budget != i64::MAX && source.inst_count() > most && source.all_insts().nth(most).is_some();
        let addressed = &f.session.addressed_blocks;
        if is_hopeless || (!addressed.is_empty() && source.blocks().any(|block| addressed.contains(&(callee, block)))) {
            return None;
        }
        let room = source.inst_count().min(most);
        let mut copier = Copier {
            source,
            map: ValueMap::with_capacity(room + room / 4),
            edges: FxHashSet::with_capacity_and_hasher(room / 3, Default::default()),
            passed: SideTable::filled(source.block_count(), false),
            copied: Vec::with_capacity(room),
            is_unaffected: SideTable::filled(source.inst_count(), false),
            cost: 0,
            frame_size: 0,
            limits,
            prunes,
            missed_block: false,
        };
        let mut private_arguments = Vec::new();
        for (index, (parameter, mut arg)) in source.args().zip(f.call_args(call).to_vec()).enumerate() {
            if let Some(&Attribute::Type(_, ty)) = f.param_attribute(call, index, AttrKind::ByVal)
                // What nothing writes needs no copy.
                && (f.may_write(call) || f.known_align(arg) < f.param_align(call, index))
            {
                let (align, one) =
                    (f.ctx().preferred_align_of(ty).max(f.param_align(call, index)), f.constant(Type::I32, 1));
                let alloca = f.body.create(Op::alloca(ty, align), f.ty(arg), &[one]);
                private_arguments.push((index, alloca));
                copier.add_to_frame(f, alloca);
                arg = alloca.into();
            }
            copier.map.insert(parameter, arg);
        }
        let order = Cfg::new(source);
        let fits = order.reverse_postorder().iter().all(|&block| copier.copy_block(f, block, call, callee, budget));
        let blocks: Vec<Block> = source.blocks().filter_map(|block| copier.map.find(block)?.as_block()).collect();
        if !fits || copier.missed_block {
            blocks.iter().for_each(|&block| f.body.erase_block(block));
            return if fits { Copy::from_body(f, call, callee, source, limits, false) } else { None };
        }
        let (calls, undeclared_scopes) = copier.finish(f, call);
        private_arguments
            .iter()
            .for_each(|&(index, alloca)| f.body.set_name(alloca, source.name(Value::Arg(index as u32))));
        Some(Copy {
            blocks,
            calls,
            pairs: copier.copied,
            private_arguments,
            undeclared_scopes,
            frame_size: copier.frame_size,
        })
    }
}

impl Copier<'_> {
    fn add_to_frame(&mut self, f: &Func, alloca: Inst) {
        self.frame_size = self.frame_size.saturating_add(f.object_size(alloca.into()).unwrap_or(0));
    }

    /// Whether the caller knows anything of an instruction's operands that the callee did not.
    fn is_affected(&self, inst: Inst) -> bool {
        let operands = self.source.operands(inst);
        let is_local = |operand: &Value| matches!(operand, Value::Inst(_) | Value::Arg(_));
        let is_affected = |operand: &Value| operand.as_inst().is_none_or(|inner| !self.is_unaffected[inner]);
        !operands.iter().any(is_local) || operands.iter().filter(|operand| is_local(operand)).any(is_affected)
    }

    /// The caller's block for one of the callee's, which is made on first mention.
    fn block(&mut self, f: &mut Func, block: Block) -> Block {
        if self.map.find(block).is_none() {
            self.missed_block |= self.passed[block];
            self.map.insert(block, f.body.create_block());
        }
        self.map.block(block)
    }

    /// Copies a block if anything leads to it, and says whether inlining is still possible.
    fn copy_block(&mut self, f: &mut Func, block: Block, call: Inst, callee: GlobalId, budget: i64) -> bool {
        let source = self.source;
        if self.missed_block || (block != source.entry() && self.map.find(block).is_none()) {
            self.passed[block] = true;
            return true;
        }
        let new = self.block(f, block);
        for inst in source.insts(block) {
            if source[inst].op.is_phi() {
                self.copy_phi(f, inst, block, new);
                continue;
            }
            let (mut op, mut operands) = (source[inst].op, List::from(source.operands(inst)));
            for operand in operands.iter_mut().filter(|operand| operand.as_block().is_none()) {
                *operand = match *operand {
                    Value::Meta(meta) => Value::Meta(f.body.add_meta(self.map_meta(source.meta(meta)))),
                    value => self.map.get(value),
                };
            }
            if op.is_terminator() {
                if let Some(target) = self.decided_target(f, inst, &operands).filter(|_| self.prunes) {
                    (op, operands) = (Op::Br, smallvec![target.into()]);
                }
                for operand in &mut operands {
                    if let Value::Block(target) = *operand {
                        self.edges.insert((block, target));
                        *operand = self.block(f, target).into();
                    }
                }
            }
            let copy = f.body.build(Position::End(new), op, source[inst].ty, &operands);
            f.body[copy].flags = source[inst].flags;
            let may_fold = self.is_affected(inst) && !f.has_side_effects(copy);
            // With no constant to work on, a step from an address or a load through it stays.
            let is_access = matches!(op, Op::Load(_) | Op::Gep(_))
                && operands[0].as_const().is_none()
                && source.operands(inst)[1..] == operands[1..]
                && !matches!(operands[1..], [only] if f.is_zero(only));
            let simpler = if may_fold && !is_access { crate::simplify::simplify(f, copy) } else { None };
            // What was loaded is as unknown as it was in the callee.
            self.is_unaffected[inst] = simpler.is_none() && (!may_fold || matches!(op, Op::Load(_)));
            self.map.insert(inst, simpler.unwrap_or(copy.into()));
            if simpler.is_some() {
                f.body.erase(copy);
                continue;
            }
            self.copied.push((inst, copy));
            self.cost += cost_of(f, copy);
            if self.limits.assembly_cost > 0 {
                self.cost += i64::from(self.limits.assembly_cost) * assembly_length(f, copy);
            }
            if f.is_alloca(copy.into()) {
                self.add_to_frame(f, copy);
            }
            let is_dynamic =
                matches!(op, Op::Alloca { .. }) && (block != source.entry() || operands[0].as_const().is_none());
            let is_copied = (f.call_has(copy, AttrKind::NoDuplicate) && !self.limits.is_last_call) || is_dynamic;
            let loses_tail = f.is_must_tail(copy) && f.is_must_tail(call);
            if self.cost >= budget
                || (self.frame_size > self.limits.room && budget != i64::MAX)
                || loses_tail
                || (op.call().is_some() && f.bundle_inputs(copy).len() + f.bundle_inputs(call).len() > u16::MAX.into())
                || is_tied_to_function(f, copy, callee)
                || (is_copied && budget != i64::MAX)
            {
                return false;
            }
        }
        self.passed[block] = true;
        true
    }

    fn copy_phi(&mut self, f: &mut Func, phi: Inst, block: Block, new: Block) {
        let live = self.source.incoming(phi).filter(|edge| self.edges.contains(&(edge.1, block)));
        let is_complete = self.source.incoming(phi).all(|edge| self.passed[edge.1]);
        if let ([only], true) = (&distinct(live.map(|edge| self.map.get(edge.0)))[..], is_complete) {
            return self.map.insert(phi, *only);
        }
        // Analyses would find anything true of all the values of an empty phi, so an opaque operation stands in.
        let copy = f.body.build(Position::End(new), Op::VaArg, self.source[phi].ty, &[]);
        self.map.insert(phi, copy);
        self.copied.push((phi, copy));
    }

    /// The one target of a branch or switch whose condition has become constant.
    fn decided_target(&self, f: &Func, end: Inst, operands: &[Value]) -> Option<Block> {
        let condition = f.int(*operands.first()?)?;
        match self.source[end].op {
            Op::Br => operands[if condition.is_one() { 1 } else { 2 }].as_block(),
            Op::Switch => self
                .source
                .cases(end)
                .find(|case| operands[0] == case.0.into())
                .map(|case| case.1)
                .or(operands[1].as_block()),
            _ => None,
        }
    }

    fn map_meta(&self, meta: &MetaValue) -> MetaValue {
        let mut mapped = meta.clone();
        mapped.values_mut().iter_mut().for_each(|value| *value = self.map.get(*value));
        mapped
    }

    /// Fills the phis and adds names, metadata and debug records. Returns the calls and the undeclared scopes.
    fn finish(&mut self, f: &mut Func, call: Inst) -> (Vec<Inst>, Vec<Metadata>) {
        let (source, mut renamer) = (self.source, super::debug::Renamer::new(f, call, self.frame_size > 0));
        let name = |f: &mut Func, copy: Value, original: Value| match source.name(original) {
            [] => {}
            name => f.body.set_name(copy, [name, b".i"].concat()),
        };
        source
            .blocks()
            .filter_map(|block| Some((self.map.find(block)?, block)))
            .for_each(|(copy, block)| name(f, copy, block.into()));
        for &(inst, copy) in &self.copied {
            name(f, copy.into(), inst.into());
            if source[inst].op.is_phi() {
                (f.body[copy].op, f.body[copy].flags) = (Op::Phi, source[inst].flags);
            }
            renamer.copy_attachments(f, copy, source.attachments(inst));
            super::splice::pass_on_argument_attributes(f, call, copy, source.call_args(inst));
            for record in source.debug_records(inst) {
                // A value that was not copied must not be taken for one of the caller's.
                let mut values = record.operands.iter().flat_map(|&operand| source.meta(operand).values());
                if values.all(|&value| value.as_const().is_some() || self.map.find(value).is_some()) {
                    let operands = record
                        .operands
                        .iter()
                        .map(|&operand| f.body.add_meta(self.map_meta(source.meta(operand))))
                        .collect();
                    renamer.add_record(f, copy, flint_ir::DebugRecord { operands, ..record.clone() });
                }
            }
            if let (Op::Phi, Some(block)) = (source[inst].op, source.block_of(inst)) {
                let mut left = FxHashMap::default();
                for (value, from) in source.incoming(inst).filter(|edge| self.edges.contains(&(edge.1, block))) {
                    // A folded switch has fewer edges to the block than it had.
                    let edges = left.entry(from).or_insert_with(|| {
                        f.successors(self.map.block(from)).filter(|&to| to == self.map.block(block)).count()
                    });
                    if *edges > 0 {
                        *edges -= 1;
                        f.body.push_operands(copy, &[self.map.get(value), self.map.get(from)]);
                    }
                }
            }
        }
        let calls = self.copied.iter().map(|pair| pair.1).filter(|&copy| f[copy].op.call().is_some()).collect();
        (calls, renamer.renewal.undeclared())
    }
}
