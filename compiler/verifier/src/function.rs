//! A function's header, its blocks and phis, and the dominance of definitions over their uses.

use flint_ir::{
    AttrKind, Block, CallConv, Cfg, DominatorTree, Function, Inst, Intrinsic, Linkage, MdKind, Op, SideTable, Type,
    UnnamedAddr, Value,
};
use rustc_hash::FxHashMap;

use crate::{Checked, Verifier};

/// What the checks of instructions need to know of the control flow.
pub(crate) struct Flow {
    pub cfg: Cfg,
    pub dominators: DominatorTree,
    positions: SideTable<Inst, u32>,
}

impl Verifier<'_> {
    pub(crate) fn function(&mut self) {
        let (id, body) = (self.function, self.body);
        let Some(function) = self.module.globals[id].function() else { return };
        let name = String::from_utf8_lossy(self.module.globals[id].name());
        if let Some(open) = body.blocks().find(|&block| body.terminator(block).is_none()) {
            let _: Checked =
                self.fail(format_args!("Basic Block in function '{name}' does not have terminator!"), &[open.into()]);
            return;
        }
        let _ = (self.global_value(id), self.header(function), self.function_metadata());
        if function.body.is_none() {
            return;
        }
        let cfg = Cfg::new(body);
        let mut flow =
            Flow { dominators: DominatorTree::new(&cfg), cfg, positions: SideTable::filled(body.inst_count(), 0) };
        body.all_insts().zip(0..).for_each(|(inst, position)| flow.positions[inst] = position);
        for block in body.blocks() {
            let _ = self.block(block, &flow);
            for inst in body.insts(block) {
                let _ = self
                    .instruction(inst)
                    .and_then(|()| self.operands(inst, block, &flow))
                    .and_then(|()| self.attachments(inst));
            }
        }
        self.debug_locations();
        let _ = self.landing_pad_types();
        self.convergence(&flow);
        if self.options.checks_scope_dominance {
            let _ = self.scope_declarations(&flow);
        }
    }

    /// No declaration of an alias scope dominates another of the same scope.
    fn scope_declarations(&mut self, flow: &Flow) -> Checked {
        let body = self.body;
        // Blocks come in preorder, so only the latest declaration can be the first to dominate the next.
        let mut latest = FxHashMap::default();
        for &block in flow.dominators.preorder() {
            for inst in body.insts(block) {
                if body.callee(inst).and_then(|callee| self.module.as_intrinsic(callee))
                    != Some(Intrinsic::NoAliasScopeDecl)
                {
                    continue;
                }
                let scope =
                    body.call_args(inst).first().and_then(|&list| self.ctx.md_operand(body.as_metadata(list)?, 0));
                if let Some((earlier, home)) = scope.and_then(|scope| latest.insert(scope, (inst, block))) {
                    check!(
                        self,
                        !flow.dominators.dominates(home, block),
                        "llvm.experimental.noalias.scope.decl dominates another one with the same scope",
                        earlier
                    );
                }
            }
        }
        Ok(())
    }

    fn header(&mut self, function: &Function) -> Checked {
        let (ctx, id) = (self.ctx, self.function);
        let global = &self.module.globals[id];
        let (attrs, (ret, params, variadic)) = (ctx.attr_list_data(function.attrs), ctx.signature(global.value_type));
        let is_intrinsic = global.has_reserved_name();
        check!(self, global.linkage != Linkage::Common, "Functions may not have common linkage", id);
        check!(self, attrs.params.len() <= params.len(), "Attribute after last parameter!", id);
        let _ = self.attribute_list(global.value_type, function.attrs, id.into(), is_intrinsic, false);
        check!(
            self,
            !ctx.has_attr(attrs.function, AttrKind::Builtin),
            "Attribute 'builtin' can only be applied to a callsite.",
            id
        );
        let any_param = |kind| attrs.params.iter().any(|&set| ctx.has_attr(set, kind));
        check!(
            self,
            !any_param(AttrKind::ElementType),
            "Attribute 'elementtype' can only be applied to a callsite.",
            id
        );
        let unnamed = global.unnamed_addr == Some(UnnamedAddr::Global);
        check!(
            self,
            unnamed || !ctx.has_attr(attrs.function, AttrKind::JumpTable),
            "Attribute 'jumptable' requires 'unnamed_addr'",
            id
        );
        if ctx.has_attr(attrs.function, AttrKind::Naked)
            && let Some(used) = self.body.args().find(|&arg| !self.body.is_unused(arg))
        {
            check!(self, false, "cannot use argument of naked function", used);
        }
        self.convention(function, variadic)?;
        if !is_intrinsic {
            for (ty, name) in [(Type::METADATA, "metadata"), (Type::TOKEN, "token"), (Type::X86_AMX, "x86_amx")] {
                check!(self, !params.contains(&ty), "Function takes {name} but isn't an intrinsic", id);
                check!(self, ret != ty, "Function returns a {name} but isn't an intrinsic", id);
            }
        }
        for (index, _) in (0..)
            .zip(&attrs.params)
            .filter(|&(_, &set)| ctx.has_attr(set, AttrKind::SwiftError) && function.body.is_some())
        {
            self.swift_error_uses(Value::Arg(index))?;
        }
        if function.body.is_none() {
            check!(
                self,
                function.personality.is_none(),
                "Function declaration shouldn't have a personality routine",
                id
            );
            return Ok(());
        }
        check!(self, !is_intrinsic, "llvm intrinsics cannot be defined!", id);
        check!(self, self.body.blocks().next().is_some(), "Function has no basic blocks!", id);
        let entry = self.body.entry();
        check!(
            self,
            self.body.predecessors(entry).next().is_none(),
            "Entry block to function must not have predecessors!",
            entry
        );
        Ok(())
    }

    fn convention(&mut self, function: &Function, variadic: bool) -> Checked {
        let (ctx, id) = (self.ctx, self.function);
        let (attrs, (ret, params, _)) =
            (ctx.attr_list_data(function.attrs), ctx.signature(self.module.globals[id].value_type));
        if function.conv == CallConv::C {
            return Ok(());
        }
        let name = function.conv.name().unwrap_or("");
        let by_value = params.is_empty() || ctx.has_attr(attrs.param(0), AttrKind::ByVal);
        check!(
            self,
            function.conv != CallConv::X86_INTERRUPT || by_value,
            "Calling convention parameter requires byval",
            id
        );
        let is_kernel =
            matches!(name, "amdgpu_kernel" | "spir_kernel" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve");
        check!(self, !is_kernel || ret == Type::VOID, "Calling convention requires void return type", id);
        let is_shader =
            is_kernel || matches!(name, "amdgpu_vs" | "amdgpu_hs" | "amdgpu_gs" | "amdgpu_ps" | "amdgpu_cs");
        for (&set, &param) in attrs.params.iter().zip(params).filter(|_| is_shader) {
            check!(self, !ctx.has_attr(set, AttrKind::StructRet), "Calling convention does not allow sret", id);
            let on_stack = ctx.address_space(param) == Some(ctx.layout().alloca_space);
            for kind in [AttrKind::ByVal, AttrKind::Preallocated, AttrKind::InAlloca, AttrKind::ByRef]
                .into_iter()
                .filter(|_| name != "spir_kernel")
            {
                let what = if kind == AttrKind::ByRef { "stack byref" } else { kind.name() };
                check!(
                    self,
                    !ctx.has_attr(set, kind) || kind == AttrKind::ByRef && !on_stack,
                    "Calling convention disallows {what}",
                    id
                );
            }
        }
        let is_fixed =
            is_shader || matches!(name, "fastcc" | "coldcc" | "intel_ocl_bicc" | "ptx_kernel" | "ptx_device");
        check!(self, !(is_fixed && variadic), "Calling convention does not support varargs or perfect forwarding!", id);
        Ok(())
    }

    fn function_metadata(&mut self) -> Checked {
        let (ctx, id) = (self.ctx, self.function);
        let global = &self.module.globals[id];
        for (index, &(kind, node)) in global.attachments.iter().enumerate() {
            let (repeats, fields) =
                (global.attachments[..index].iter().any(|earlier| earlier.0 == kind), ctx.md_fields(node));
            match kind {
                MdKind::DBG => self.debug_info(|v| v.subprogram_attachment(node, repeats)),
                MdKind::PROF => {
                    check!(self, !global.is_declaration(), "function declaration may not have a !prof attachment", id);
                    check!(self, !repeats, "function must have a single !prof attachment", id, node);
                    check!(self, fields.len() >= 2, "!prof annotations should have no less than 2 operands", node);
                    let first = require!(self, fields[0].md(), "first operand should not be null", node);
                    let name = require!(
                        self,
                        ctx.md_as_string(first),
                        "expected string with name of the !prof annotation",
                        node
                    );
                    let known =
                        matches!(name, b"function_entry_count" | b"synthetic_function_entry_count" | b"unknown");
                    check!(
                        self,
                        known,
                        "first operand should be 'function_entry_count' or 'synthetic_function_entry_count'",
                        node
                    );
                    let count = require!(self, fields[1].md(), "second operand should not be null", node);
                    check!(
                        self,
                        name == b"unknown" || ctx.md_as_constant(count).is_some(),
                        "expected integer argument to function_entry_count",
                        node
                    );
                }
                MdKind::KCFI_TYPE => {
                    check!(self, !repeats, "function must have a single !kcfi_type attachment", id, node);
                    check!(self, fields.len() == 1, "!kcfi_type must have exactly one operand", node);
                    let operand = require!(self, fields[0].md(), "!kcfi_type operand must not be null", node);
                    let constant =
                        require!(self, ctx.md_as_constant(operand), "expected a constant operand for !kcfi_type", node);
                    let int = require!(
                        self,
                        ctx.as_int(constant),
                        "expected a constant integer operand for !kcfi_type",
                        node
                    );
                    check!(self, int.width() == 32, "expected a 32-bit integer constant operand for !kcfi_type", node);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn block(&mut self, block: Block, flow: &Flow) -> Checked {
        let body = self.body;
        let mut predecessors = Vec::new();
        for phi in body.phis(block) {
            if predecessors.is_empty() {
                predecessors = flow.cfg.predecessors(block).to_vec();
                predecessors.sort_unstable();
            }
            let mut incoming: Vec<(Block, Value)> = body.incoming(phi).map(|(value, from)| (from, value)).collect();
            let complete = incoming.len() == predecessors.len() && 2 * incoming.len() == body.operands(phi).len();
            check!(
                self,
                complete,
                "PHINode should have one entry for each predecessor of its parent basic block!",
                phi
            );
            incoming.sort_unstable();
            for (index, &(from, value)) in incoming.iter().enumerate() {
                if let Some(&(_, other)) = incoming[..index].last().filter(|previous| previous.0 == from) {
                    check!(
                        self,
                        other == value,
                        "PHI node has multiple entries for the same basic block with different incoming values!",
                        phi,
                        from,
                        value,
                        other
                    );
                }
                check!(
                    self,
                    from == predecessors[index],
                    "PHI node entries do not match predecessors!",
                    phi,
                    from,
                    predecessors[index]
                );
            }
        }
        Ok(())
    }

    fn operands(&mut self, inst: Inst, block: Block, flow: &Flow) -> Checked {
        let body = self.body;
        let (operands, is_phi) = (body.operands(inst), matches!(body[inst].op, Op::Phi));
        check!(
            self,
            !body[inst].op.is_terminator() || body.next_inst(inst).is_none(),
            "Terminator found in the middle of a basic block!",
            block
        );
        for (index, &operand) in operands.iter().enumerate() {
            match operand {
                Value::Inst(definition) => {
                    let from = operands.get(index + 1).and_then(|next| next.as_block()).filter(|_| is_phi);
                    check!(
                        self,
                        definition != inst || is_phi || !flow.cfg.is_reachable(block),
                        "Only PHI nodes may reference their own value!",
                        inst
                    );
                    let home = require!(
                        self,
                        body.block_of(definition),
                        "Instruction referencing instruction not embedded in a basic block!",
                        inst
                    );
                    check!(
                        self,
                        body[definition].ty != Type::VOID,
                        "Instruction operands must be first-class values!",
                        inst
                    );
                    let dominates = match body[definition].op {
                        _ if !flow.cfg.is_reachable(from.unwrap_or(block)) => true,
                        Op::Invoke(_) => self.result_reaches(definition, home, from, block, flow),
                        _ if from.is_none() && home == block => flow.positions[definition] < flow.positions[inst],
                        _ => flow.dominators.dominates(home, from.unwrap_or(block)),
                    };
                    check!(self, dominates, "Instruction does not dominate all uses!", definition, inst);
                }
                Value::Const(constant) => self.constant_operand(inst, index, constant)?,
                Value::Block(target) => {
                    check!(self, body.contains_block(target), "Referring to a basic block in another function!", inst)
                }
                Value::Meta(_) if self.module.as_intrinsic(operands[0]).is_some() => {
                    body.as_metadata(operand).into_iter().for_each(|node| self.metadata(node))
                }
                Value::Arg(_) | Value::Meta(_) => {}
            }
        }
        Ok(())
    }

    /// Whether an `invoke`'s result, which exists only on its normal edge, reaches a use in `block`.
    fn result_reaches(&self, invoke: Inst, home: Block, phi_edge: Option<Block>, block: Block, flow: &Flow) -> bool {
        let mut targets = self.body.targets(invoke);
        let (Some(normal), unwind) = (targets.next(), targets.next()) else { return false };
        let only_way_in =
            flow.cfg.predecessors(normal).iter().all(|&from| from == home || flow.dominators.dominates(normal, from));
        unwind == Some(normal)
            || phi_edge == Some(home) && block == normal
            || only_way_in && flow.dominators.dominates(normal, phi_edge.unwrap_or(block))
    }

    fn constant_operand(&mut self, inst: Inst, index: usize, constant: flint_ir::Constant) -> Checked {
        let is_callee = index == 0 && self.body[inst].op.call().is_some();
        match *self.ctx.constant(constant) {
            flint_ir::ConstantKind::Int(_) => return Ok(()),
            flint_ir::ConstantKind::InlineAsm(_) => {
                check!(self, is_callee, "Cannot take the address of an inline asm!", inst)
            }
            flint_ir::ConstantKind::Global(id) if !is_callee && self.module.globals[id].function().is_some() => {
                let in_bundle = self.body.bundle_inputs(inst).contains(&constant.into());
                check!(
                    self,
                    in_bundle || !self.module.globals[id].has_reserved_name(),
                    "Cannot take the address of an intrinsic!",
                    inst
                );
            }
            _ => {}
        }
        self.constant(constant)
    }
}
