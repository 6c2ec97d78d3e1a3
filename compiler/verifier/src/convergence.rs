//! Convergence control tokens: who may make and use them, and how their regions nest in each other and in cycles.

use flint_ir::{AttrKind, Block, Inst, Intrinsic};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::Flow;
use crate::{Checked, Verifier};

/// What the calls of one function have shown so far.
#[derive(Default)]
struct Seen {
    /// Whether its convergent operations have tokens.
    controlled: Option<bool>,
    /// Whether the block at hand has had one.
    convergent_in_block: bool,
    /// The token of each call that has one.
    tokens: FxHashMap<Inst, Inst>,
    /// The loop intrinsic that each cycle has, by the block that it is in.
    hearts: FxHashMap<Block, Inst>,
}

impl Verifier<'_> {
    fn control_intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        let intrinsic = self.module.as_intrinsic(self.body.callee(inst)?)?;
        matches!(intrinsic, Intrinsic::ConvergenceEntry | Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceLoop)
            .then_some(intrinsic)
    }

    fn says_convergent(&self, list: flint_ir::AttrList) -> bool {
        self.ctx.has_attr(self.ctx.attr_list_data(list).function, AttrKind::Convergent)
    }

    fn is_convergent(&self, inst: Inst) -> bool {
        let declared =
            self.body.callee(inst).and_then(|callee| self.module.globals[self.module.as_global(callee)?].function());
        self.body[inst].op.call().is_some_and(|call| self.says_convergent(call.attrs))
            || declared.is_some_and(|function| self.says_convergent(function.attrs))
    }

    pub(crate) fn convergence(&mut self, flow: &Flow) {
        let is_declared = |name| self.module.globals.find(format!("llvm.experimental.convergence.{name}")).is_some();
        if !*self.has_convergence_control.get_or_insert_with(|| {
            self.ctx.has_symbol(b"convergencectrl") || ["entry", "anchor", "loop"].into_iter().any(is_declared)
        }) {
            return;
        }
        let (body, mut seen) = (self.body, Seen::default());
        for block in body.blocks() {
            seen.convergent_in_block = false;
            for inst in body.insts(block) {
                let _ = self.controlled_call(inst, block, &mut seen);
            }
        }
        // The tokens that may still be used at the start of each block, outermost first.
        let mut open_at: FxHashMap<Block, Vec<Inst>> = FxHashMap::default();
        for &block in flow.cfg.reverse_postorder() {
            let mut open = open_at.remove(&block).unwrap_or_default();
            for inst in body.insts(block) {
                if let Some(&token) = seen.tokens.get(&inst) {
                    let _ = self.token_use(inst, token, &mut open, &mut seen, flow);
                }
                if self.control_intrinsic(inst).is_some() {
                    open.push(inst);
                }
            }
            for &next in flow.cfg.successors(block) {
                let reaches =
                    |token: &Inst| body.block_of(*token).is_some_and(|home| flow.dominators.dominates(home, next));
                let common = open_at.entry(next).or_insert_with(|| open.iter().copied().take_while(reaches).collect());
                common.retain(|token| open.contains(token));
            }
        }
    }

    fn token_of(&mut self, inst: Inst) -> Checked<Option<Inst>> {
        let mut bundles = self.body.bundles(self.ctx, inst).filter(|bundle| bundle.0 == b"convergencectrl");
        let Some((_, inputs)) = bundles.next() else { return Ok(None) };
        check!(self, bundles.next().is_none(), "The 'convergencectrl' bundle can occur at most once on a call", inst);
        check!(self, inputs.len() == 1, "The 'convergencectrl' bundle requires exactly one token use.", inst);
        let token = require!(
            self,
            inputs[0].as_inst().filter(|&source| self.control_intrinsic(source).is_some()),
            "Convergence control tokens can only be produced by calls to the convergence control intrinsics.",
            inputs[0],
            inst
        );
        Ok(Some(token))
    }

    fn controlled_call(&mut self, inst: Inst, block: Block, seen: &mut Seen) -> Checked {
        let (token, intrinsic) = (self.token_of(inst)?, self.control_intrinsic(inst));
        seen.tokens.extend(token.map(|token| (inst, token)));
        if intrinsic == Some(Intrinsic::ConvergenceEntry) {
            let function = self.module.globals[self.function].function();
            let is_convergent = function.is_some_and(|function| self.says_convergent(function.attrs));
            check!(self, is_convergent, "Entry intrinsic can occur only in a convergent function.", inst);
            check!(self, block == self.body.entry(), "Entry intrinsic can occur only in the entry block.", inst);
            check!(
                self,
                !seen.convergent_in_block,
                "Entry intrinsic cannot be preceded by a convergent operation in the same basic block.",
                inst
            );
        }
        if intrinsic == Some(Intrinsic::ConvergenceLoop) {
            check!(self, token.is_some(), "Loop intrinsic must have a convergencectrl token operand.", inst);
            check!(
                self,
                !seen.convergent_in_block,
                "Loop intrinsic cannot be preceded by a convergent operation in the same basic block.",
                inst
            );
        } else if intrinsic.is_some() {
            check!(
                self,
                token.is_none(),
                "Entry or anchor intrinsic cannot have a convergencectrl token operand.",
                inst
            );
        }
        let is_controlled = intrinsic.is_some() || token.is_some();
        if !self.is_convergent(inst) {
            return Ok(());
        }
        seen.convergent_in_block = true;
        check!(
            self,
            *seen.controlled.get_or_insert(is_controlled) == is_controlled,
            "Cannot mix controlled and uncontrolled convergence in the same function.",
            inst
        );
        Ok(())
    }

    fn token_use(&mut self, user: Inst, token: Inst, open: &mut Vec<Inst>, seen: &mut Seen, flow: &Flow) -> Checked {
        let depth = open.iter().position(|&other| other == token);
        open.truncate(require!(self, depth, "Convergence region is not well-nested.", token, user) + 1);
        let (Some(block), Some(home)) = (self.body.block_of(user), self.body.block_of(token)) else { return Ok(()) };
        let cycle = cycle_avoiding(flow, block, home);
        if cycle.is_empty() {
            return Ok(());
        }
        check!(
            self,
            self.control_intrinsic(user) == Some(Intrinsic::ConvergenceLoop),
            "Convergence token used by an instruction other than llvm.experimental.convergence.loop in a cycle that does not contain the token's definition.",
            user
        );
        let leads = cycle.iter().all(|&member| flow.dominators.dominates(block, member));
        check!(self, leads, "Cycle heart must dominate all blocks in the cycle.", user, block);
        let heart = *seen.hearts.entry(block).or_insert(user);
        check!(
            self,
            heart == user,
            "Two static convergence token uses in a cycle that does not contain either token's definition.",
            user,
            heart
        );
        Ok(())
    }
}

/// The blocks on the paths from `block` back to itself that do not pass `avoided`, which dominates it.
fn cycle_avoiding(flow: &Flow, block: Block, avoided: Block) -> FxHashSet<Block> {
    let (mut before, mut pending) = (FxHashSet::default(), vec![block]);
    while let Some(next) = pending.pop() {
        if next != avoided && before.insert(next) {
            pending.extend(flow.cfg.predecessors(next));
        }
    }
    let mut cycle = FxHashSet::default();
    pending.extend(flow.cfg.successors(block));
    while let Some(next) = pending.pop() {
        if before.contains(&next) && cycle.insert(next) {
            pending.extend(flow.cfg.successors(next));
        }
    }
    cycle
}
