//! Convergence control tokens, as far as single calls and blocks decide their validity.

use flint_ir::{AttrKind, Inst, Intrinsic};

use crate::function::Flow;
use crate::{Checked, Verifier};

impl Verifier<'_> {
    fn control_intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        let intrinsic = self.module.as_intrinsic(self.body.callee(inst)?)?;
        matches!(intrinsic, Intrinsic::ConvergenceEntry | Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceLoop)
            .then_some(intrinsic)
    }

    fn is_convergent(&self, inst: Inst) -> bool {
        let declared =
            self.body.callee(inst).and_then(|callee| self.module.globals[self.module.as_global(callee)?].function());
        let lists =
            self.body[inst].op.call().map(|call| call.attrs).into_iter().chain(declared.map(|function| function.attrs));
        lists.into_iter().any(|list| self.ctx.has_attr(self.ctx.attr_list_data(list).function, AttrKind::Convergent))
    }

    pub(crate) fn convergence(&mut self, flow: &Flow) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        if !ctx.has_symbol(b"convergencectrl")
            && self.module.globals.find("llvm.experimental.convergence.loop").is_none()
        {
            return Ok(());
        }
        let mut controlled = None;
        for &block in flow.cfg.reverse_postorder() {
            let mut follows_convergent = false;
            for inst in body.insts(block) {
                let tokens: Vec<_> = body
                    .bundles(ctx, inst)
                    .filter(|bundle| bundle.0 == b"convergencectrl")
                    .map(|bundle| bundle.1)
                    .collect();
                check!(self, tokens.len() <= 1, "The 'convergencectrl' bundle can occur at most once on a call", inst);
                for &inputs in &tokens {
                    check!(
                        self,
                        inputs.len() == 1,
                        "The 'convergencectrl' bundle requires exactly one token use.",
                        inst
                    );
                    let produced = inputs[0].as_inst().and_then(|source| self.control_intrinsic(source)).is_some();
                    check!(
                        self,
                        produced,
                        "Convergence control tokens can only be produced by calls to the convergence control intrinsics.",
                        inputs[0],
                        inst
                    );
                }
                let intrinsic = self.control_intrinsic(inst);
                if intrinsic == Some(Intrinsic::ConvergenceLoop) {
                    check!(self, !tokens.is_empty(), "Loop intrinsic must have a convergencectrl token operand.", inst);
                    check!(
                        self,
                        !follows_convergent,
                        "Loop intrinsic cannot be preceded by a convergent operation in the same basic block.",
                        inst
                    );
                } else if intrinsic.is_some() {
                    check!(
                        self,
                        tokens.is_empty(),
                        "Entry or anchor intrinsic cannot have a convergencectrl token operand.",
                        inst
                    );
                }
                if intrinsic == Some(Intrinsic::ConvergenceEntry) {
                    check!(self, block == body.entry(), "Entry intrinsic can occur only in the entry block.", inst);
                    check!(
                        self,
                        !follows_convergent,
                        "Entry intrinsic cannot be preceded by a convergent operation in the same basic block.",
                        inst
                    );
                }
                if self.is_convergent(inst) {
                    let has_token = intrinsic.is_some() || !tokens.is_empty();
                    check!(
                        self,
                        *controlled.get_or_insert(has_token) == has_token,
                        "Cannot mix controlled and uncontrolled convergence in the same function.",
                        inst
                    );
                    follows_convergent = true;
                }
            }
        }
        Ok(())
    }
}
