//! Calls: their arguments, operand bundles, inline assembly and guaranteed tail calls.

use flint_ir::AttrKind::{self, *};
use flint_ir::{
    AttrSet, Attribute, Call, CallConv, CastOp, ConstantKind, ConstraintRole, Global, InlineAsm, Inst, Op, TailKind,
    Type, Value,
};

use crate::{Checked, Verifier};

/// The attributes that decide how an argument is passed.
const ABI: [AttrKind; 10] =
    [StructRet, ByVal, InAlloca, InReg, AlignStack, SwiftSelf, SwiftAsync, SwiftError, Preallocated, ByRef];

/// The bundles that a call may have only one of.
const SINGLE_BUNDLES: [(&str, &str); 9] = [
    ("deopt", "deopt"),
    ("gc-transition", "gc-transition"),
    ("funclet", "funclet"),
    ("cfguardtarget", "CFGuardTarget"),
    ("ptrauth", "ptrauth"),
    ("kcfi", "kcfi"),
    ("preallocated", "preallocated"),
    ("gc-live", "gc-live"),
    ("clang.arc.attachedcall", "\"clang.arc.attachedcall\""),
];

impl Verifier<'_> {
    pub(crate) fn call(&mut self, inst: Inst) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        let Some(call) = body[inst].op.call() else { return Ok(()) };
        let (callee, args, (ret, params, variadic)) =
            (body.operand(inst, 0), body.call_args(inst), ctx.signature(call.ty));
        check!(self, ctx.is_ptr(self.type_of(callee)), "Called function must be a pointer!", inst);
        check!(self, body[inst].ty == ret, "Call result type does not match function signature!", inst);
        check!(
            self,
            !variadic || args.len() >= params.len(),
            "Called function requires more parameters than were provided!",
            inst
        );
        check!(
            self,
            variadic || args.len() == params.len(),
            "Incorrect number of arguments passed to called function!",
            inst
        );
        for (&arg, &param) in args.iter().zip(params) {
            check!(
                self,
                self.type_of(arg) == param,
                "Call parameter type does not match function signature!",
                arg,
                param,
                inst
            );
        }
        let target = self
            .module
            .as_global(callee)
            .map(|id| &self.module.globals[id])
            .filter(|global| global.function().is_some());
        let intrinsic = target.filter(|global| global.has_reserved_name());
        let asm = callee
            .as_const()
            .and_then(|c| if let ConstantKind::InlineAsm(asm) = ctx.constant(c) { Some(asm) } else { None });
        check!(
            self,
            intrinsic.is_none_or(|global| global.intrinsic().is_none() || global.value_type == call.ty),
            "Intrinsic called with incompatible signature",
            inst
        );
        if call.conv != CallConv::C {
            let name = call.conv.name().unwrap_or("");
            let callable = name != "spir_kernel" && (!name.starts_with("amdgpu_") || name.starts_with("amdgpu_gfx"));
            check!(self, callable, "calling convention does not permit calls", inst);
        }
        if intrinsic.is_none() {
            let over_aligned =
                |ty: Type| (ctx.is_vector(ty) || ctx.is_aggregate(ty)) && ctx.align_of(ty) > flint_ir::Align::MAX;
            check!(self, !over_aligned(ret), "Incorrect alignment of return type to called function!", inst);
            check!(
                self,
                !params.iter().any(|&param| over_aligned(param)),
                "Incorrect alignment of argument passed to called function!",
                inst
            );
            check!(
                self,
                !params.contains(&Type::METADATA),
                "Function has metadata parameter but isn't an intrinsic",
                inst
            );
            check!(self, !params.contains(&Type::TOKEN), "Function has token parameter but isn't an intrinsic", inst);
            check!(self, target.is_some() || ret != Type::TOKEN, "Return type cannot be token for indirect call!");
            check!(self, target.is_some() || ret != Type::X86_AMX, "Return type cannot be x86_amx for indirect call!");
        }
        let _ = self.attribute_list(call.ty, call.attrs, inst.into(), intrinsic.is_some(), asm.is_some());
        self.argument_attributes(inst, call, target)?;
        let _ = intrinsic.map(|global| self.intrinsic_call(inst, global));
        self.bundles(inst, target.is_some())?;
        asm.map_or(Ok(()), |asm| self.inline_asm(inst, call, asm))?;
        match body[inst].op {
            Op::Invoke(_) => self.exception_handling(inst),
            Op::CallBr(_) if intrinsic.is_none() => {
                let asm = require!(self, asm, "Callbr: indirect function / invalid signature");
                check!(self, !asm.unwinds, "Unwinding from Callbr is not allowed");
                Ok(())
            }
            _ if call.tail == Some(TailKind::MustTail) => {
                self.guaranteed_tail_call(inst, call, asm.is_some(), intrinsic.is_some())
            }
            _ => Ok(()),
        }
    }

    fn argument_attributes(&mut self, inst: Inst, call: &Call, target: Option<&Global>) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        let (attrs, args, fixed) =
            (ctx.attr_list_data(call.attrs), body.call_args(inst), ctx.signature(call.ty).1.len());
        let declared = ctx.attr_list_data(
            target.and_then(Global::function).map_or(flint_ir::AttrList::EMPTY, |function| function.attrs),
        );
        check!(self, attrs.params.len() <= args.len(), "Attribute after last parameter!", inst);
        let speculates = !ctx.has_attr(attrs.function, Speculatable) || ctx.has_attr(declared.function, Speculatable);
        check!(self, speculates, "speculatable attribute may not apply to call sites", inst);
        let is_intrinsic = target.is_some_and(Global::has_reserved_name);
        for (index, &arg) in
            args.iter().enumerate().filter(|&(index, _)| is_intrinsic || attrs.param(index) != AttrSet::EMPTY)
        {
            let has = |kind| ctx.has_attr(attrs.param(index), kind);
            let slot = arg.as_inst().map(|slot| body[slot].op);
            if has(InAlloca) {
                check!(self, index + 1 == args.len(), "inalloca isn't on the last argument!", inst);
                check!(
                    self,
                    !matches!(slot, Some(Op::Alloca { inalloca: false, .. })),
                    "inalloca argument for call has mismatched alloca",
                    arg,
                    inst
                );
            }
            if has(SwiftError) {
                check!(
                    self,
                    !matches!(slot, Some(Op::Alloca { swifterror: false, .. })),
                    "swifterror argument for call has mismatched alloca",
                    arg,
                    inst
                );
                let from_slot = matches!(slot, Some(Op::Alloca { .. })) || matches!(arg, Value::Arg(_));
                check!(self, from_slot, "swifterror argument should come from an alloca or parameter", arg, inst);
            }
            let immediate = ctx.has_attr(declared.param(index), ImmArg);
            check!(self, immediate || !has(ImmArg), "immarg may not apply only to call sites", arg, inst);
            if immediate {
                let constant = arg.as_const().filter(|&c| ctx.as_int(c).is_some() || ctx.as_float(c).is_some());
                let constant = require!(self, constant, "immarg operand has non-immediate parameter", arg, inst);
                if let (Some(Attribute::Ranges(_, ranges)), Some(value)) =
                    (ctx.attr(declared.param(index), Range), ctx.as_int(constant))
                    && let [(low, high)] = &ranges[..]
                    && low.width() == value.width()
                {
                    check!(
                        self,
                        value.sub(low).ucmp(&high.sub(low)).is_lt(),
                        "immarg value {value} out of range [{low}, {high})",
                        inst
                    );
                }
            }
            if index >= fixed {
                self.value_attributes(attrs.param(index), self.type_of(arg), inst.into())?;
                check!(
                    self,
                    is_intrinsic || !has(StructRet),
                    "Attribute 'sret' cannot be used for vararg call arguments!",
                    inst
                );
            }
        }
        Ok(())
    }

    fn bundles(&mut self, inst: Inst, is_direct: bool) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        for (index, (tag, inputs)) in body.bundles(ctx, inst).enumerate() {
            if let Some((_, name)) = SINGLE_BUNDLES.iter().find(|single| single.0.as_bytes() == tag) {
                check!(
                    self,
                    body.bundles(ctx, inst).take(index).all(|earlier| earlier.0 != tag),
                    "Multiple {name} operand bundles",
                    inst
                );
            }
            let is_int = |value: &Value, ty| {
                value.as_const().is_some_and(|c| ctx.as_int(c).is_some() && ctx.constant_type(c) == ty)
            };
            match tag {
                b"funclet" => {
                    check!(self, inputs.len() == 1, "Expected exactly one funclet bundle operand", inst);
                    let is_pad =
                        inputs[0].as_inst().is_some_and(|pad| matches!(body[pad].op, Op::CatchPad | Op::CleanupPad));
                    check!(self, is_pad, "Funclet bundle operands should correspond to a FuncletPadInst", inst);
                }
                b"cfguardtarget" => {
                    check!(self, inputs.len() == 1, "Expected exactly one cfguardtarget bundle operand", inst)
                }
                b"ptrauth" => {
                    check!(self, inputs.len() == 2, "Expected exactly two ptrauth bundle operands", inst);
                    check!(
                        self,
                        is_int(&inputs[0], Type::I32),
                        "Ptrauth bundle key operand must be an i32 constant",
                        inst
                    );
                    check!(
                        self,
                        self.type_of(inputs[1]) == Type::I64,
                        "Ptrauth bundle discriminator operand must be an i64",
                        inst
                    );
                    check!(self, !is_direct, "Direct call cannot have a ptrauth bundle", inst);
                }
                b"kcfi" => {
                    check!(self, inputs.len() == 1, "Expected exactly one kcfi bundle operand", inst);
                    check!(self, is_int(&inputs[0], Type::I32), "Kcfi bundle operand must be an i32 constant", inst);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn inline_asm(&mut self, inst: Inst, call: &Call, asm: &InlineAsm) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        let problem = asm
            .check(ctx)
            .err()
            .or((asm.ty != call.ty).then_some("inline asm called with the wrong type"))
            .unwrap_or("");
        check!(self, problem.is_empty(), "{problem}", inst);
        let indirect = asm.indirect_arguments();
        for (index, &arg) in body.call_args(inst).iter().enumerate() {
            let typed = ctx.has_attr(ctx.attr_list_data(call.attrs).param(index), ElementType);
            if indirect.contains(&index) {
                check!(
                    self,
                    ctx.is_ptr(self.type_of(arg)),
                    "Operand for indirect constraint must have pointer type",
                    inst
                );
                check!(self, typed, "Operand for indirect constraint must have elementtype attribute", inst);
            } else {
                check!(self, !typed, "Elementtype attribute can only be applied for indirect constraints", inst);
            }
        }
        let labels =
            asm.constraint_roles().unwrap_or_default().iter().filter(|role| role.0 == ConstraintRole::Label).count();
        match body[inst].op {
            Op::CallBr(_) => check!(
                self,
                labels + 1 == body.targets(inst).count(),
                "Number of label constraints does not match number of callbr dests",
                inst
            ),
            _ => check!(self, labels == 0, "Label constraints can only be used with callbr", inst),
        }
        Ok(())
    }

    fn guaranteed_tail_call(&mut self, inst: Inst, call: &Call, is_asm: bool, is_intrinsic: bool) -> Checked {
        let (ctx, body, caller) = (self.ctx, self.body, &self.module.globals[self.function]);
        let Some(function) = caller.function() else { return Ok(()) };
        let ((ret, params, variadic), (own_ret, own_params, own_variadic)) =
            (ctx.signature(call.ty), ctx.signature(caller.value_type));
        check!(self, !is_asm, "cannot use musttail call with inline asm", inst);
        check!(self, variadic == own_variadic, "cannot guarantee tail call due to mismatched varargs", inst);
        check!(self, ret == own_ret, "cannot guarantee tail call due to mismatched return types", inst);
        check!(self, call.conv == function.conv, "cannot guarantee tail call due to mismatched calling conv", inst);
        let cast = body.next_inst(inst).filter(|&next| body[next].op == Op::Cast(CastOp::BitCast));
        if let Some(cast) = cast {
            check!(
                self,
                body.operand(cast, 0) == inst.into(),
                "bitcast following musttail call must use the call",
                cast
            );
        }
        let result = cast.unwrap_or(inst);
        let exit = body.next_inst(result).filter(|&next| body[next].op == Op::Ret);
        let exit = require!(self, exit, "musttail call must precede a ret with an optional bitcast", inst);
        let returned =
            |&value: &Value| value == result.into() || value.as_const().is_some_and(|c| ctx.is_undef_or_poison(c));
        check!(self, body.operands(exit).iter().all(returned), "musttail call result must be returned", exit);
        let (attrs, own_attrs) = (ctx.attr_list_data(call.attrs), ctx.attr_list_data(function.attrs));
        if matches!(call.conv, CallConv::TAIL | CallConv::SWIFT_TAIL) {
            let conv = call.conv.name().unwrap_or("");
            for (side, list) in [("caller", own_attrs), ("callee", attrs)] {
                for kind in [InAlloca, InReg, SwiftError, Preallocated, ByRef] {
                    let name = kind.name();
                    check!(
                        self,
                        list.params.iter().all(|&set| !ctx.has_attr(set, kind)),
                        "{name} attribute not allowed in {conv} musttail {side}"
                    );
                }
            }
            check!(self, !variadic, "cannot guarantee {conv} tail call for varargs function");
            return Ok(());
        }
        check!(
            self,
            is_intrinsic || params.len() == own_params.len(),
            "cannot guarantee tail call due to mismatched parameter counts",
            inst
        );
        check!(
            self,
            is_intrinsic || params == own_params,
            "cannot guarantee tail call due to mismatched parameter types",
            inst
        );
        let passing = |set| {
            let align = ctx.attr(set, Align).filter(|_| ctx.has_attr(set, ByVal) || ctx.has_attr(set, ByRef));
            (ABI.map(|kind| ctx.attr(set, kind)), align)
        };
        let same = (0..own_params.len()).all(|index| passing(attrs.param(index)) == passing(own_attrs.param(index)));
        check!(self, same, "cannot guarantee tail call due to mismatched ABI impacting function attributes", inst);
        Ok(())
    }
}
