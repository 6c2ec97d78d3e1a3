//! Exception handling: landing pads and funclets.

use flint_ir::{Inst, Op, Value};

use crate::{Checked, Verifier};

impl Verifier<'_> {
    pub(crate) fn exception_handling(&mut self, inst: Inst) -> Checked {
        let body = self.body;
        let (op, operands) = (body[inst].op, body.operands(inst));
        let op_of = |value: Value| value.as_inst().map(|inst| body[inst].op);
        let first_of = |value: Value| Some(body[body.first_non_phi(value.as_block()?)?].op);
        let is_funclet_entry =
            |value| first_of(value).is_some_and(|op| op.is_exception_pad() && !matches!(op, Op::LandingPad { .. }));
        let is_parent =
            |value: Value| value.as_const().is_some() || matches!(op_of(value), Some(Op::CatchPad | Op::CleanupPad));
        let name = match op {
            Op::Invoke(_) => {
                let handled =
                    operands.last().and_then(|&unwind| first_of(unwind)).is_some_and(|op| op.is_exception_pad());
                check!(self, handled, "The unwind destination does not have an exception handling instruction!", inst);
                return Ok(());
            }
            Op::CatchRet => {
                check!(
                    self,
                    op_of(operands[0]) == Some(Op::CatchPad),
                    "CatchReturnInst needs to be provided a CatchPad",
                    inst,
                    operands[0]
                );
                return Ok(());
            }
            Op::CleanupRet => {
                check!(
                    self,
                    op_of(operands[0]) == Some(Op::CleanupPad),
                    "CleanupReturnInst needs to be provided a CleanupPad",
                    inst,
                    operands[0]
                );
                let valid = operands[1..].iter().all(|&unwind| is_funclet_entry(unwind));
                check!(self, valid, "CleanupReturnInst must unwind to an EH block which is not a landingpad.", inst);
                return Ok(());
            }
            Op::Resume => "ResumeInst",
            Op::LandingPad { cleanup } => {
                check!(
                    self,
                    cleanup || !operands.is_empty(),
                    "LandingPadInst needs at least one clause or to be a cleanup.",
                    inst
                );
                "LandingPadInst"
            }
            Op::CatchPad => "CatchPadInst",
            Op::CleanupPad => "CleanupPadInst",
            _ => "CatchSwitchInst",
        };
        let has_personality =
            self.module.globals[self.function].function().is_some_and(|function| function.personality.is_some());
        let block = body.block_of(inst).unwrap_or(body.entry());
        if op.is_exception_pad() {
            let _ = self.pad_predecessors(inst, block);
        }
        check!(self, has_personality, "{name} needs to be in a function with a personality.", inst);
        let leads = op == Op::Resume || body.first_non_phi(block) == Some(inst);
        check!(self, leads, "{name} not the first non-PHI instruction in the block.", inst);
        match op {
            Op::CatchPad => {
                let nested = matches!(op_of(operands[0]), Some(Op::CatchSwitch { .. }));
                check!(self, nested, "CatchPadInst needs to be directly nested in a CatchSwitchInst.", operands[0]);
            }
            Op::CleanupPad => check!(self, is_parent(operands[0]), "CleanupPadInst has an invalid parent.", inst),
            Op::CatchSwitch { unwinds } => {
                let (unwind, handlers) = operands[1..].split_at(unwinds.into());
                check!(self, is_parent(operands[0]), "CatchSwitchInst has an invalid parent.", operands[0]);
                check!(
                    self,
                    unwind.iter().all(|&unwind| is_funclet_entry(unwind)),
                    "CatchSwitchInst must unwind to an EH block which is not a landingpad.",
                    inst
                );
                check!(self, !handlers.is_empty(), "CatchSwitchInst cannot have empty handler list", inst);
                check!(
                    self,
                    handlers.iter().all(|&handler| first_of(handler) == Some(Op::CatchPad)),
                    "CatchSwitchInst handlers must be catchpads",
                    inst
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn pad_predecessors(&mut self, pad: Inst, block: flint_ir::Block) -> Checked {
        let body = self.body;
        check!(self, block != body.entry(), "EH pad cannot be in entry block.", pad);
        for edge in body.uses(block).filter(|edge| body[edge.user].op.is_terminator()) {
            let from = body[edge.user].op;
            let by_invoke = matches!(from, Op::Invoke(_)) && edge.index + 1 == body.operands(edge.user).len();
            match body[pad].op {
                Op::LandingPad { .. } => {
                    check!(
                        self,
                        by_invoke,
                        "Block containing LandingPadInst must be jumped to only by the unwind edge of an invoke.",
                        pad
                    );
                }
                Op::CatchPad => {
                    check!(
                        self,
                        body.operand(pad, 0) == edge.user.into(),
                        "Block containg CatchPadInst must be jumped to only by its catchswitch.",
                        pad
                    );
                    let unwinds_here = from == (Op::CatchSwitch { unwinds: true }) && edge.index == 1;
                    check!(self, !unwinds_here, "Catchswitch cannot unwind to one of its catchpads", edge.user, pad);
                }
                _ => {
                    check!(
                        self,
                        by_invoke || matches!(from, Op::CleanupRet | Op::CatchSwitch { .. }),
                        "EH pad must be jumped to via an unwind edge",
                        pad,
                        edge.user
                    );
                    let from_itself =
                        edge.user == pad || from == Op::CleanupRet && body.operand(edge.user, 0) == pad.into();
                    check!(self, !from_itself, "EH pad cannot handle exceptions raised within it", pad, edge.user);
                }
            }
        }
        Ok(())
    }

    /// All landing pads and resumes of a function carry one type.
    pub(crate) fn landing_pad_types(&mut self) -> Checked {
        let body = self.body;
        if self.module.globals[self.function].function().is_none_or(|function| function.personality.is_none()) {
            return Ok(());
        }
        let mut first = None;
        for inst in body.all_insts() {
            match (body[inst].op, body.operands(inst)) {
                (Op::LandingPad { .. }, _) => {
                    let same = *first.get_or_insert(body[inst].ty) == body[inst].ty;
                    check!(
                        self,
                        same,
                        "The landingpad instruction should have a consistent result type inside a function.",
                        inst
                    );
                }
                (Op::Resume, &[exception]) => {
                    let same = *first.get_or_insert(self.type_of(exception)) == self.type_of(exception);
                    check!(
                        self,
                        same,
                        "The resume instruction should have a consistent result type inside a function.",
                        inst
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}
