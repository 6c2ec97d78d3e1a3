//! Terminators, and the edges that carry phis.

use std::cmp::Reverse;

use flint_ir::{self as ir, MdKind};
use rustc_hash::FxHashMap;

use super::{Lowering, Parts, Scalar};
use crate::error::{Result, unsupported};
use crate::facts::Unwinding;
use crate::lir::{Block, Clause, Cond, Exit, Ty, Value};

/// A run of consecutive case values with one target.
#[derive(Clone, Copy)]
struct Cluster {
    low: i64,
    high: i64,
    target: Block,
}

const MIN_TABLE_CLUSTERS: usize = 4;
/// A table may have this many entries for each cluster that it replaces.
const MAX_TABLE_SPREAD: u64 = 12;

impl Lowering<'_> {
    /// The lowered block, which is made and queued when it is first reached. Its parameters are its phis, then its
    /// `landingpad`.
    pub(super) fn block_for(&mut self, block: ir::Block) -> Result<Block> {
        if let Some(lowered) = self.blocks[block.index()] {
            return Ok(lowered);
        }
        let (lowered, rank) = (self.b.block(), self.ranks[block.index()]);
        self.blocks[block.index()] = Some(lowered);
        self.reached.push((Reverse(rank), block));
        let pad = self.landing_pad(block);
        let is_dead_end = self
            .body
            .terminator(block)
            .is_some_and(|last| matches!(self.body[last].op, ir::Op::Unreachable | ir::Op::Resume));
        let data = self.b.data(lowered);
        (data.rank, data.cold) = (rank, is_dead_end || pad.is_some());
        for inst in self.body.phis(block).chain(pad) {
            for (ty, is_bool) in self.part_types(self.body[inst].ty)? {
                let param = self.b.param(lowered, ty);
                self.b.assume_width(param, if is_bool { 1 } else { ty.bits() });
                self.values[inst.index()].push(param);
            }
        }
        Ok(lowered)
    }

    fn landing_pad(&self, block: ir::Block) -> Option<ir::Inst> {
        self.body.first_non_phi(block).filter(|&inst| matches!(self.body[inst].op, ir::Op::LandingPad { .. }))
    }

    /// What the phis of `target` receive from the current block.
    fn phi_arguments(&mut self, target: ir::Block) -> Result<Vec<Value>> {
        /// Up to this many operands, searching a phi is quicker than an index.
        const SHORT: usize = 32;
        let mut arguments = Vec::new();
        for phi in self.body.phis(target) {
            let operands = self.body.operands(phi);
            if operands.len() > SHORT && !self.phi_places.contains_key(&(target, self.source)) {
                self.phi_places
                    .extend(self.body.incoming(phi).enumerate().map(|(place, (_, from))| ((target, from), 2 * place)));
            }
            let value = match self.phi_places.get(&(target, self.source)) {
                Some(&place) if operands.get(place + 1) == Some(&self.source.into()) => Some(operands[place]),
                _ => self.body.incoming_from(phi, self.source),
            };
            arguments.extend(self.parts(value.expect("a phi has a value for each predecessor"))?);
        }
        Ok(arguments)
    }

    fn jump(&mut self, target: ir::Block, extra: &[Value]) -> Result<()> {
        let (block, mut arguments) = (self.block_for(target)?, self.phi_arguments(target)?);
        arguments.extend(extra);
        self.b.finish(Exit::Jump(block, arguments));
        Ok(())
    }

    /// Fills a block to the side, and comes back to the current one.
    fn aside(&mut self, block: Block, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        let current = self.b.current();
        self.b.switch_to(block);
        fill(self)?;
        self.b.switch_to(current);
        Ok(block)
    }

    /// A block without parameters that leads to `target`.
    pub(super) fn edge(&mut self, target: ir::Block) -> Result<Block> {
        let block = self.block_for(target)?;
        if self.b.data(block).params.is_empty() {
            return Ok(block);
        }
        let edge = self.b.block();
        (self.b.data(edge).rank, self.b.data(edge).cold) = (self.b.data(block).rank, self.b.data(block).cold);
        if !self.target.optimise {
            self.b.data(edge).rank = self.ranks[self.source.index()];
        }
        self.aside(edge, |this| this.jump(target, &[]))
    }

    pub(super) fn terminator(&mut self, inst: ir::Inst) -> Result<()> {
        use ir::Value::Block as To;
        match (self.body[inst].op, self.body.operands(inst)) {
            (ir::Op::Ret, operands) => self.ret(operands.first().copied()),
            (ir::Op::Br, &[To(target)]) => self.jump(target, &[]),
            (ir::Op::Br, &[condition, To(taken), To(other)]) => {
                let outcome = self.parts(condition)?[0];
                if let Some(known) = self.b.constant(outcome) {
                    return self.jump(if known != 0 { taken } else { other }, &[]);
                }
                let (targets, likelihood) = ([self.edge(taken)?, self.edge(other)?], self.likelihood(inst));
                if let Some((is_and, tests)) = self.joined_comparisons(inst, condition) {
                    return self.branch_twice(is_and, tests, targets, likelihood);
                }
                self.b.data(self.b.current()).likelihood = likelihood;
                self.b.finish(Exit::Branch(outcome, targets));
                Ok(())
            }
            (ir::Op::Switch, &[value, To(default), ..]) => self.switch(inst, value, default),
            (ir::Op::IndirectBr, &[address, ..]) => self.indirect_branch(inst, address),
            (ir::Op::Invoke(call), &[.., To(normal), To(unwind)]) => self.invoke(inst, &call, normal, unwind),
            (ir::Op::CallBr(call), _) => {
                self.values[inst.index()] = self.call_instruction(inst, &call, None)?;
                Ok(())
            }
            (ir::Op::Resume, &[exception]) => self.resume(exception),
            (ir::Op::Unreachable, _) => Ok(()),
            (op, _) => unsupported(format_args!("the instruction '{}'", op.name())),
        }
    }

    /// The two integer comparisons that a branch's condition joins, and whether by `and`, if two branches are quicker
    /// than making a number of each.
    fn joined_comparisons(&self, branch: ir::Inst, condition: ir::Value) -> Option<(bool, [ir::Inst; 2])> {
        let own = |value: ir::Value| {
            let inst = value.as_inst()?;
            (self.body.single_use(inst).is_some() && self.body.block_of(inst) == Some(self.source)).then_some(inst)
        };
        if !self.target.optimise || self.body.attachment(branch, MdKind::UNPREDICTABLE).is_some() {
            return None;
        }
        let join = own(condition)?;
        let (is_and, a, b) = match (self.body[join].op, self.body.operands(join)) {
            (ir::Op::Binary(op @ (ir::BinaryOp::And | ir::BinaryOp::Or)), &[a, b]) => (op == ir::BinaryOp::And, a, b),
            (ir::Op::Select, &[a, b, ir::Value::Const(ir::Constant::FALSE)]) => (true, a, b),
            (ir::Op::Select, &[a, ir::Value::Const(ir::Constant::TRUE), b]) => (false, a, b),
            _ => return None,
        };
        let tests = [own(a)?, own(b)?];
        tests.iter().all(|&test| matches!(self.body[test].op, ir::Op::ICmp(_))).then_some((is_and, tests))
    }

    /// Each comparison is lowered again next to its branch, and the first copies are left to die.
    fn branch_twice(
        &mut self,
        is_and: bool,
        [first, second]: [ir::Inst; 2],
        [taken, other]: [Block; 2],
        likelihood: Option<f32>,
    ) -> Result<()> {
        let (current, undecided) = (self.b.current(), self.b.block());
        let model = self.b.data(current);
        let (rank, cold) = (model.rank, model.cold);
        let data = self.b.data(undecided);
        (data.rank, data.cold) = (rank, cold);
        // The chance of the outcome that needs both tests is shared evenly between them.
        let likelihood = likelihood.map(|chance| if is_and { chance.sqrt() } else { 1.0 - (1.0 - chance).sqrt() });
        let first_targets = if is_and { [undecided, other] } else { [taken, undecided] };
        for (block, test, targets) in [(current, first, first_targets), (undecided, second, [taken, other])] {
            self.b.switch_to(block);
            let outcome = self.instruction(test)?[0];
            self.b.data(self.b.current()).likelihood = likelihood;
            self.b.finish(match self.b.constant(outcome) {
                Some(known) => Exit::Jump(targets[usize::from(known == 0)], Vec::new()),
                None => Exit::Branch(outcome, targets),
            });
        }
        Ok(())
    }

    fn personality(&self) -> Option<&ir::Global> {
        Some(&self.module.globals[crate::symbols::underlying_global(self.ctx, self.function.personality?)?])
    }

    fn resume(&mut self, exception: ir::Value) -> Result<()> {
        // With an indexed unwinder, C++'s personality notes each cleanup that it starts, and must be told that it has ended.
        let is_cxx = self.personality().is_some_and(|personality| personality.name() == b"__gxx_personality_v0");
        if matches!(self.facts.unwinding, Unwinding::Indexed(_)) && is_cxx {
            return self.library_call("__cxa_end_cleanup", &[], None).map(drop);
        }
        let (parts, word) = (self.parts(exception)?, Scalar::Int(self.word.bits()));
        let Some(&pointer) = parts.first().filter(|&&part| self.b.ty(part).is_int()) else {
            return unsupported("resuming a value that holds no pointer");
        };
        let pointer = self.b.resize(pointer, self.word);
        self.library_call("_Unwind_Resume", &[(word, &[pointer])], None).map(drop)
    }

    fn likelihood(&self, branch: ir::Inst) -> Option<f32> {
        let fields = self.ctx.md_fields(self.body.attachment(branch, MdKind::PROF)?);
        let mut weights =
            fields.iter().filter_map(|field| self.ctx.md_as_int(field.md()?)).map(|weight| weight.low_u64() as f32);
        let (taken, other) = (weights.next()?, weights.next()?);
        (taken + other > 0.0).then(|| taken / (taken + other))
    }

    fn switch(&mut self, inst: ir::Inst, operand: ir::Value, default: ir::Block) -> Result<()> {
        let (value, bits) = (self.parts(operand)?, self.scalar(self.type_of(operand))?.bits());
        let (value, mut edges) = (self.fill(&value, bits, false), FxHashMap::default());
        for target in self.body.targets(inst) {
            if let std::collections::hash_map::Entry::Vacant(entry) = edges.entry(target) {
                entry.insert(self.edge(target)?);
            }
        }
        let mut clusters = Vec::new();
        for (case, target) in self.body.cases(inst) {
            let case = self.constant(case)?;
            let case = self.fill(&case, bits, false);
            if let (&[part], Some(key)) = (&case[..], self.b.constant(case[0])) {
                let key = self.b.ty(part).wrap(key);
                clusters.push(Cluster { low: key, high: key, target: edges[&target] });
            } else {
                let (matches, next) = (self.int_compare(Cond::Eq, self.container(bits), &value, &case), self.b.block());
                self.b.branch(matches, edges[&target], next);
                self.b.switch_to(next);
            }
        }
        clusters.sort_by_key(|cluster| cluster.low);
        clusters.dedup_by(|next, kept| {
            let continues = next.target == kept.target && kept.high.checked_add(1) == Some(next.low);
            kept.high = if continues { next.high } else { kept.high };
            continues
        });
        self.search(value[0], &clusters, edges[&default]);
        Ok(())
    }

    /// Finds the cluster by table, by halving or one by one.
    fn search(&mut self, value: Value, clusters: &[Cluster], default: Block) {
        if clusters.len() < MIN_TABLE_CLUSTERS {
            for cluster in clusters {
                let (matches, next) = (self.is_between(value, cluster.low, cluster.high).0, self.b.block());
                self.b.branch(matches, cluster.target, next);
                self.b.switch_to(next);
            }
            return self.b.jump(default, &[]);
        }
        let (low, high) = (clusters[0].low, clusters[clusters.len() - 1].high);
        let (left, right) = (self.b.block(), self.b.block());
        if !self.requests.no_jump_tables && high.abs_diff(low) < MAX_TABLE_SPREAD * clusters.len() as u64 {
            // A few more entries save the subtraction.
            let low = if (0..8).contains(&low) { 0 } else { low };
            let mut table = vec![default; high.abs_diff(low) as usize + 1];
            for cluster in clusters {
                table[cluster.low.abs_diff(low) as usize..=cluster.high.abs_diff(low) as usize].fill(cluster.target);
            }
            let (in_range, index) = self.is_between(value, low, high);
            self.b.branch(in_range, left, default);
            self.b.switch_to(left);
            let index = self.b.resize(index, self.word);
            return self.b.finish(Exit::Table(index, table));
        }
        let (below, above) = clusters.split_at(clusters.len() / 2);
        let is_below = self.b.compare_imm(Cond::Slt, value, above[0].low);
        self.b.branch(is_below, left, right);
        for (block, half) in [(left, below), (right, above)] {
            self.b.switch_to(block);
            self.search(value, half, default);
        }
    }

    /// Whether a value lies in an inclusive range, and how far past its start.
    fn is_between(&mut self, value: Value, low: i64, high: i64) -> (Value, Value) {
        if low == high {
            return (self.b.compare_imm(Cond::Eq, value, low), value);
        }
        let index = self.b.sub_imm(value, low);
        (self.b.compare_imm(Cond::Ule, index, high.wrapping_sub(low)), index)
    }

    /// The edges of an `indirectbr` cannot hold copies, so each target has an entrance block that passes its phis. If
    /// there are several such branches to come from, the values get there through slots.
    fn indirect_branch(&mut self, inst: ir::Inst, address: ir::Value) -> Result<()> {
        let (address, mut entrances) = (self.word_value(address)?, Vec::new());
        let body = self.body;
        let is_only_branch = *self
            .has_one_indirect_branch
            .get_or_insert_with(|| body.all_insts().filter(|&other| body[other].op == body[inst].op).count() == 1);
        for target in self.body.targets(inst) {
            let (block, mut arguments) = (self.block_for(target)?, self.phi_arguments(target)?);
            let direct = if is_only_branch { std::mem::take(&mut arguments) } else { Vec::new() };
            let types: Vec<Ty> = arguments.iter().map(|&argument| self.b.ty(argument)).collect();
            if !self.entrances.contains_key(&target) {
                let slots: Parts = types.iter().map(|ty| self.b.slot(ty.bytes().into(), 4)).collect();
                let entrance = self.b.block();
                self.b.data(entrance).rank = self.b.data(block).rank;
                self.aside(entrance, |this| {
                    let loaded: Parts = slots.iter().zip(&types).map(|(&slot, &ty)| this.b.load(ty, slot, 0)).collect();
                    this.b.jump(block, if is_only_branch { &direct } else { &loaded });
                    Ok(())
                })?;
                self.entrances.insert(target, (entrance, slots));
            }
            let (entrance, slots) = &self.entrances[&target];
            (0..slots.len()).for_each(|index| self.b.store(types[index], slots[index], 0, arguments[index]));
            entrances.push(*entrance);
        }
        self.b.finish(Exit::Indirect(address, entrances));
        Ok(())
    }

    /// Gives each block whose address is taken its label. One that nothing can jump to shares the entry's.
    pub(super) fn label_taken_blocks(&mut self) {
        for &block in self.symbols.taken_blocks(self.id) {
            let lowered = self.entrances.get(&block).map(|entrance| entrance.0).or(self.blocks[block.index()]);
            self.b
                .function
                .tables
                .labels
                .push((lowered.unwrap_or(Block(0)), self.symbols.block(self.id, block).name.clone()));
        }
    }

    /// Each `invoke` lands in a block of its own, which picks up the exception and passes the phis.
    fn invoke(&mut self, inst: ir::Inst, call: &ir::Call, normal: ir::Block, unwind: ir::Block) -> Result<()> {
        let callee = self.body.operand(inst, 0);
        let may_unwind =
            self.module.as_intrinsic(callee).is_none() && self.inline_asm_of(callee).is_none_or(|asm| asm.unwinds);
        let Some(pad) = self.landing_pad(unwind) else { return unsupported("exception handling by funclets") };
        if !may_unwind {
            self.values[inst.index()] = self.call_instruction(inst, call, None)?;
            return self.jump(normal, &[]);
        }
        if matches!(self.facts.unwinding, Unwinding::None) {
            return unsupported("exception handling on this system and processor");
        }
        let (landing, next) = (self.b.block(), self.b.block());
        (self.b.data(landing).cold, self.b.data(landing).rank) = (true, self.ranks[unwind.index()]);
        let clauses = self.clauses(pad)?;
        self.b.function.tables.landings.push((landing, clauses));
        // A call with stack arguments may have lowered the stack pointer.
        let stack = self.b.function.tables.dynamic_stack.then(|| self.stack_pointer());
        self.values[inst.index()] = self.call_instruction(inst, call, Some(landing))?;
        self.b.finish(Exit::Fork(vec![next, landing]));

        self.b.switch_to(landing);
        let received = self.facts.calls.exception_registers.map(|reg| self.receive(reg, self.word));
        if let Some(stack) = stack {
            self.set_stack_pointer(stack);
        }
        let mut exception = Parts::new();
        for (index, (ty, _)) in self.part_types(self.body[pad].ty)?.into_iter().enumerate() {
            exception.push(if index < 2 && ty.is_int() { self.b.resize(received[index], ty) } else { self.b.zero(ty) });
        }
        self.jump(unwind, &exception)?;
        self.b.switch_to(next);
        self.jump(normal, &[])
    }

    fn clauses(&mut self, pad: ir::Inst) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        for clause in self.body.operands(pad).iter().filter_map(|operand| operand.as_const()) {
            let ty = self.ctx.constant_type(clause);
            clauses.push(match (self.ctx.element_count(ty), self.ctx.constant(clause)) {
                (None, _) => Clause::Catch(self.type_number(clause)),
                (_, ir::ConstantKind::Aggregate(types)) => {
                    Clause::Filter(types.iter().map(|&info| self.type_number(info)).collect())
                }
                (Some(count), _) => {
                    Clause::Filter((0..count.min(1)).map(|_| self.type_number(ir::Constant::NULL)).collect())
                }
            });
        }
        clauses.extend(matches!(self.body[pad].op, ir::Op::LandingPad { cleanup: true }).then_some(Clause::Cleanup));
        Ok(clauses)
    }

    /// The selector value that stands for an exception type in this function.
    pub(super) fn type_number(&mut self, info: ir::Constant) -> u32 {
        let symbol = crate::symbols::underlying_global(self.ctx, info).map(|id| self.symbols.global(id).clone());
        let infos = &mut self.b.function.tables.type_infos;
        let name = |symbol: &Option<crate::lir::Symbol>| symbol.as_ref().map(|symbol| symbol.name.clone());
        let known = infos.iter().position(|known| name(known) == name(&symbol));
        infos.extend(known.is_none().then_some(symbol));
        known.map_or(infos.len(), |index| index + 1) as u32
    }
}
