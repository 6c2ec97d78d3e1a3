//! Calls of intrinsics: their signatures, and the rules that a signature cannot state.

use flint_ir::{AttrKind, FloatPredicate, Global, Inst, IntPredicate, Intrinsic, Op, SignatureMismatch, Type, Value};

use crate::{Checked, Verifier};

const ROUNDING_MODES: [&str; 6] = ["dynamic", "tonearest", "downward", "upward", "towardzero", "tonearestaway"];

impl<'a> Verifier<'a> {
    pub(crate) fn intrinsic_call(&mut self, inst: Inst, callee: &Global) -> Checked {
        use Intrinsic::*;
        let (ctx, body) = (self.ctx, self.body);
        let Some(call) = body[inst].op.call() else { return Ok(()) };
        if let Some(position) = callee.element_typed_argument()
            && !ctx.has_attr(ctx.attr_list_data(call.attrs).param(position), AttrKind::ElementType)
        {
            check!(
                self,
                callee.intrinsic() != Some(GcStatepoint),
                "gc.statepoint callee argument must have elementtype attribute",
                inst
            );
            let ordinal = if position == 0 { "first" } else { "second" };
            check!(self, false, "Intrinsic requires elementtype attribute on {ordinal} argument.", inst);
        }
        let Some(intrinsic) = callee.intrinsic() else { return Ok(()) };
        let address = callee.address;
        self.old_alignment(inst, intrinsic)?;
        match intrinsic.overloads(ctx, callee.value_type) {
            Err(SignatureMismatch::Result) => check!(self, false, "Intrinsic has incorrect return type!", address),
            Err(SignatureMismatch::Parameters) => {
                check!(self, false, "Intrinsic has incorrect argument type!", address)
            }
            Err(SignatureMismatch::Variadic) if intrinsic.is_variadic() => {
                check!(self, false, "Callsite was not defined with variable arguments!", address)
            }
            Err(SignatureMismatch::Variadic) => {
                check!(self, false, "Intrinsic was not defined with variable arguments!", address)
            }
            Ok(_) => {}
        }
        if matches!(body[inst].op, Op::Invoke(_)) {
            check!(self, intrinsic != Guard, "experimental_guard cannot be invoked", inst);
            check!(self, intrinsic != Deoptimize, "experimental_deoptimize cannot be invoked", inst);
            let invokable =
                matches!(intrinsic, DoNothing | Patchpoint | PatchpointVoid | GcStatepoint | CoroResume | CoroDestroy)
                    || matches!(intrinsic, SehTryBegin | SehTryEnd | SehScopeBegin | SehScopeEnd);
            check!(
                self,
                invokable,
                "Cannot invoke an intrinsic other than donothing, patchpoint, statepoint, coro_resume, coro_destroy, clang.arc.attachedcall or wasm.(re)throw",
                inst
            );
        }
        self.number_rules(inst, intrinsic)?;
        self.vector_rules(inst, intrinsic)?;
        self.memory_rules(inst, intrinsic)?;
        self.runtime_rules(inst, intrinsic)
    }

    /// An alignment that is still an argument is one that the reader could not make an attribute.
    fn old_alignment(&mut self, inst: Inst, intrinsic: Intrinsic) -> Checked {
        use Intrinsic::*;
        let (position, name) = match intrinsic {
            Memcpy | Memmove | Memset => (3, "memory intrinsics"),
            MaskedLoad => (1, "masked_load"),
            MaskedStore => (2, "masked_store"),
            _ => return Ok(()),
        };
        if self.argument_type(inst, position) == Type::I32 {
            let is_constant = self.body.call_args(inst)[position].as_const().is_some();
            check!(self, is_constant, "alignment argument of {name} must be a constant int", inst);
            let bytes = self.immediate(inst, position);
            check!(self, bytes == 0 || bytes.is_power_of_two(), "{name}: alignment must be a power of 2", inst);
        }
        Ok(())
    }

    fn immediate(&self, inst: Inst, index: usize) -> u64 {
        let arg = self.body.call_args(inst).get(index).and_then(|arg| self.ctx.as_int(arg.as_const()?));
        arg.map_or(0, |arg| arg.low_u64())
    }

    fn string_argument(&self, inst: Inst, index: usize) -> Option<&'a str> {
        std::str::from_utf8(self.ctx.md_as_string(self.body.as_metadata(*self.body.call_args(inst).get(index)?)?)?).ok()
    }

    fn argument_type(&self, inst: Inst, index: usize) -> Type {
        self.body.call_args(inst).get(index).map_or(Type::VOID, |&arg| self.type_of(arg))
    }

    fn number_rules(&mut self, inst: Inst, intrinsic: Intrinsic) -> Checked {
        use Intrinsic::*;
        let (ctx, ty, first) = (self.ctx, self.body[inst].ty, self.argument_type(inst, 0));
        let bits = ctx.bits_of(ctx.scalar_type(ty));
        let is_rounding = |mode: &str| mode.strip_prefix("round.").is_some_and(|mode| ROUNDING_MODES.contains(&mode));
        match intrinsic {
            Bswap => check!(self, bits % 16 == 0, "bswap must be an even number of bytes", inst),
            IsFpClass => check!(self, self.immediate(inst, 1) < 1024, "unsupported bits for llvm.is.fpclass test mask"),
            FptruncRound => {
                let mode = require!(
                    self,
                    self.string_argument(inst, 1),
                    "invalid value for llvm.fptrunc.round metadata operand (the operand should be a string)"
                );
                check!(self, is_rounding(mode) && mode != "round.dynamic", "unsupported rounding mode argument", inst);
            }
            SCmp | UCmp => {
                check!(self, bits >= 2, "result type must be at least 2 bits wide", inst);
                check!(
                    self,
                    ctx.is_vector(ty) == ctx.is_vector(first),
                    "ucmp/scmp argument and result types must both be either vector or scalar types",
                    inst
                );
                check!(
                    self,
                    ctx.vector_shape(ty) == ctx.vector_shape(first),
                    "return type and arguments must have the same number of elements",
                    inst
                );
            }
            SMulFix | SMulFixSat | SDivFix | SDivFixSat => {
                check!(
                    self,
                    self.immediate(inst, 2) < bits,
                    "the scale of s[mul|div]_fix[_sat] must be less than the width of the operands"
                );
            }
            UMulFix | UMulFixSat | UDivFix | UDivFixSat => {
                check!(
                    self,
                    self.immediate(inst, 2) <= bits,
                    "the scale of u[mul|div]_fix[_sat] must be less than or equal to the width of the operands"
                );
            }
            Lround | Llround | Lrint | Llrint | FpToSiSat | FpToUiSat => {
                check!(
                    self,
                    ctx.vector_shape(ty) == ctx.vector_shape(first),
                    "argument and result disagree on vector use",
                    inst
                );
            }
            _ if intrinsic.has_attr(AttrKind::StrictFp) => {
                let last = self.body.call_args(inst).len() - 1;
                let valid = self
                    .string_argument(inst, last)
                    .is_some_and(|text| matches!(text, "fpexcept.ignore" | "fpexcept.maytrap" | "fpexcept.strict"));
                check!(self, valid, "invalid exception behavior argument", inst);
                let mode = self.string_argument(inst, last - 1);
                if matches!(intrinsic, ConstrainedFcmp | ConstrainedFcmps) {
                    check!(
                        self,
                        mode.and_then(FloatPredicate::from_name).is_some(),
                        "invalid predicate for constrained FP comparison intrinsic",
                        inst
                    );
                } else if self.argument_type(inst, last - 1) == Type::METADATA {
                    check!(self, mode.is_some_and(is_rounding), "invalid rounding mode argument", inst);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn vector_rules(&mut self, inst: Inst, intrinsic: Intrinsic) -> Checked {
        use Intrinsic::*;
        let (ctx, ty, first) = (self.ctx, self.body[inst].ty, self.argument_type(inst, 0));
        match intrinsic {
            VectorExtract | VectorInsert => {
                let extracts = intrinsic == VectorExtract;
                let (part, index) = if extracts {
                    (ty, self.immediate(inst, 1))
                } else {
                    (self.argument_type(inst, 1), self.immediate(inst, 2))
                };
                let [(len, scalable), (part_len, part_scalable)] =
                    [first, part].map(|ty| ctx.vector_shape(ty).unwrap_or((1, false)));
                let (same, aligned) =
                    (ctx.scalar_type(part) == ctx.scalar_type(first), index % u64::from(part_len) == 0);
                let fits = scalable != part_scalable || index.saturating_add(part_len.into()) <= len.into();
                if extracts {
                    check!(
                        self,
                        same,
                        "vector_extract result must have the same element type as the input vector.",
                        inst
                    );
                    check!(
                        self,
                        aligned,
                        "vector_extract index must be a constant multiple of the result type's known minimum vector length."
                    );
                    check!(self, fits, "vector_extract would overrun.");
                } else {
                    check!(self, same, "vector_insert parameters must have the same element type.", inst);
                    check!(
                        self,
                        aligned,
                        "vector_insert index must be a constant multiple of the subvector's known minimum vector length."
                    );
                    check!(
                        self,
                        fits,
                        "subvector operand of vector_insert would overrun the vector being inserted into."
                    );
                }
            }
            Stepvector => {
                let wide = ctx.int_width(ctx.scalar_type(ty)).is_some_and(|width| width >= 8);
                check!(
                    self,
                    wide,
                    "stepvector only supported for vectors of integers with a bitwidth of at least 8.",
                    inst
                );
            }
            GetActiveLaneMask => {
                check!(self, ctx.scalar_type(ty) == Type::I1, "get_active_lane_mask: element type is not i1", inst)
            }
            GetVectorLength => {
                check!(self, self.immediate(inst, 1) as i32 > 0, "get_vector_length: VF must be positive", inst)
            }
            VpSplice => {
                let (mut lanes, scalable) =
                    ctx.vector_shape(ty).map_or((0, false), |shape| (i64::from(shape.0), shape.1));
                let attrs =
                    self.module.globals[self.function].function().map(|function| ctx.attr_list_data(function.attrs));
                if let Some(range) = attrs.and_then(|attrs| ctx.attr_int(attrs.function, AttrKind::VScaleRange)) {
                    lanes = lanes.saturating_mul(if scalable { (range >> 32) as i64 } else { 1 });
                }
                check!(
                    self,
                    (-lanes..lanes).contains(&i64::from(self.immediate(inst, 2) as i32)),
                    "The splice index exceeds the range [-VL, VL-1] where VL is the known minimum number of elements in the vector. For scalable vectors the minimum number of elements is determined from vscale_range.",
                    inst
                );
            }
            VpFcmp => check!(
                self,
                self.string_argument(inst, 2).and_then(FloatPredicate::from_name).is_some(),
                "invalid predicate for VP FP comparison intrinsic",
                inst
            ),
            VpIcmp => check!(
                self,
                self.string_argument(inst, 2).and_then(IntPredicate::from_name).is_some(),
                "invalid predicate for VP integer comparison intrinsic",
                inst
            ),
            _ if (VpTrunc..=VpInttoptr).contains(&intrinsic) => {
                check!(
                    self,
                    ctx.vector_shape(ty) == ctx.vector_shape(first),
                    "VP cast intrinsic first argument and result vector lengths must be equal",
                    inst
                );
            }
            _ if (ReduceAdd..=ReduceUMin).contains(&intrinsic) => {
                check!(self, ctx.is_int(ty), "Intrinsic has incorrect argument type!")
            }
            _ if (ReduceFMax..=ReduceFMul).contains(&intrinsic) => {
                check!(self, ctx.is_float(ty), "Intrinsic has incorrect argument type!")
            }
            MaskedGather | MaskedScatter => {
                let (data, pointers) =
                    if intrinsic == MaskedGather { (ty, first) } else { (first, self.argument_type(inst, 1)) };
                let valid =
                    ctx.is_ptr(ctx.scalar_type(pointers)) && ctx.vector_shape(data) == ctx.vector_shape(pointers);
                check!(self, valid, "Intrinsic has incorrect argument type!", inst);
            }
            _ => {}
        }
        Ok(())
    }

    fn memory_rules(&mut self, inst: Inst, intrinsic: Intrinsic) -> Checked {
        use Intrinsic::*;
        let (ctx, body) = (self.ctx, self.body);
        let args = body.call_args(inst);
        let is_alloca = |arg: Value| arg.as_inst().is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. }));
        match intrinsic {
            MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
                let size = self.immediate(inst, 3);
                check!(
                    self,
                    size.is_power_of_two(),
                    "element size of the element-wise atomic memory intrinsic must be a power of 2",
                    inst
                );
                let attrs = body[inst].op.call().map(|call| ctx.attr_list_data(call.attrs));
                let aligned = |index| {
                    attrs
                        .and_then(|attrs| ctx.attr_align(attrs.param(index)))
                        .is_some_and(|align| align.bytes() >= size)
                };
                check!(self, aligned(0), "incorrect alignment of the destination argument", inst);
                check!(
                    self,
                    intrinsic == MemsetElementUnorderedAtomic || aligned(1),
                    "incorrect alignment of the source argument",
                    inst
                );
            }
            MemsetPattern => check!(
                self,
                ctx.is_sized(self.argument_type(inst, 1)),
                "unsized types cannot be used as memset patterns",
                inst
            ),
            LifetimeStart | LifetimeEnd => {
                let valid = is_alloca(args[0]) || args[0].as_const().is_some_and(|c| ctx.is_poison(c));
                check!(self, valid, "llvm.lifetime.start/end can only be used on alloca or poison", inst);
            }
            Prefetch => {
                check!(self, self.immediate(inst, 1) < 2, "rw argument to llvm.prefetch must be 0-1", inst);
                check!(self, self.immediate(inst, 2) < 4, "locality argument to llvm.prefetch must be 0-3", inst);
                check!(self, self.immediate(inst, 3) < 2, "cache type argument to llvm.prefetch must be 0-1", inst);
            }
            PtrMask => {
                let (pointer, mask) = (self.argument_type(inst, 0), self.argument_type(inst, 1));
                let space = require!(
                    self,
                    ctx.address_space(ctx.scalar_type(pointer)),
                    "llvm.ptrmask intrinsic first argument must be pointer or vector of pointers",
                    inst
                );
                check!(
                    self,
                    ctx.is_vector(pointer) == ctx.is_vector(mask),
                    "llvm.ptrmask intrinsic arguments must be both scalars or both vectors",
                    inst
                );
                check!(
                    self,
                    ctx.vector_shape(pointer) == ctx.vector_shape(mask),
                    "llvm.ptrmask intrinsic arguments must have the same number of elements",
                    inst
                );
                let sized = ctx.int_width(ctx.scalar_type(mask)) == Some(ctx.layout().index_bits(space));
                check!(
                    self,
                    sized,
                    "llvm.ptrmask intrinsic second argument bitwidth must match pointer index type size of first argument",
                    inst
                );
            }
            ThreadLocalAddress => {
                let id = require!(
                    self,
                    self.module.as_global(args[0]),
                    "llvm.threadlocal.address first argument must be a GlobalValue"
                );
                check!(
                    self,
                    self.module.globals[id].thread_local.is_some(),
                    "llvm.threadlocal.address operand isThreadLocal() must be true"
                );
            }
            LocalEscape => {
                check!(
                    self,
                    body.block_of(inst) == Some(body.entry()),
                    "llvm.localescape used outside of entry block",
                    inst
                );
                let mut earlier = body.insts(body.entry()).take_while(|&other| other != inst);
                check!(
                    self,
                    earlier.all(|other| body.callee(other) != body.callee(inst)),
                    "multiple calls to llvm.localescape in one function",
                    inst
                );
                let is_static = |&arg: &Value| {
                    arg.as_const().is_some()
                        || is_alloca(arg)
                            && arg.as_inst().is_some_and(|slot| body.operand(slot, 0).as_const().is_some())
                };
                check!(self, args.iter().all(is_static), "llvm.localescape only accepts static allocas", inst);
            }
            LocalRecover => {
                let parent = self.module.as_global(args[0]).and_then(|id| self.module.globals[id].body());
                let parent = require!(
                    self,
                    parent,
                    "llvm.localrecover first argument must be function defined in this module",
                    inst
                );
                let escapes = |&other: &Inst| {
                    parent.callee(other).and_then(|callee| self.module.as_intrinsic(callee)) == Some(LocalEscape)
                };
                let count =
                    parent.insts(parent.entry()).find(escapes).map_or(0, |escape| parent.call_args(escape).len());
                let in_range = self.immediate(inst, 2) < count as u64;
                check!(
                    self,
                    in_range,
                    "all indices passed to llvm.localrecover must be less than the number of arguments passed to llvm.localescape in the parent function",
                    args[0]
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Garbage collection, deoptimisation and assumptions.
    fn runtime_rules(&mut self, inst: Inst, intrinsic: Intrinsic) -> Checked {
        use Intrinsic::*;
        let (ctx, body, caller) = (self.ctx, self.body, &self.module.globals[self.function]);
        let one_deopt = || body.bundles(ctx, inst).filter(|bundle| bundle.0 == b"deopt").count() == 1;
        match intrinsic {
            GcRoot | GcRead | GcWrite | GcStatepoint | GcResult => {
                if intrinsic == GcRoot {
                    let source = |&slot: &Inst| {
                        body.operands(slot).first()?.as_inst().filter(|_| matches!(body[slot].op, Op::Cast(_)))
                    };
                    let slot = std::iter::successors(body.call_args(inst)[0].as_inst(), source).take(64).last();
                    check!(
                        self,
                        slot.is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. })),
                        "llvm.gcroot parameter #1 must be an alloca.",
                        inst
                    );
                    check!(
                        self,
                        body.call_args(inst)[1].as_const().is_some(),
                        "llvm.gcroot parameter #2 must be a constant.",
                        inst
                    );
                }
                check!(
                    self,
                    caller.function().is_some_and(|function| function.gc.is_some()),
                    "Enclosing function does not use GC.",
                    inst
                );
            }
            GcRelocate => {
                let ty = ctx.scalar_type(body[inst].ty);
                check!(self, ctx.is_ptr(ty), "gc.relocate must return a pointer or a vector of pointers", inst);
                if let Some([_, derived]) = body.relocated_pointers(ctx, inst) {
                    let derived = ctx.scalar_type(self.type_of(derived));
                    check!(self, ctx.is_ptr(derived), "gc.relocate: relocated value must be a pointer", inst);
                    check!(
                        self,
                        derived == ty,
                        "gc.relocate: relocating a pointer shouldn't change its address space",
                        inst
                    );
                }
            }
            Guard => check!(self, one_deopt(), "experimental_guard must have exactly one \"deopt\" operand bundle"),
            Deoptimize => {
                check!(self, one_deopt(), "experimental_deoptimize must have exactly one \"deopt\" operand bundle");
                check!(
                    self,
                    body[inst].ty == ctx.signature(caller.value_type).0,
                    "experimental_deoptimize return type must match caller return type"
                );
                let exit = require!(
                    self,
                    body.next_inst(inst).filter(|&next| body[next].op == Op::Ret),
                    "calls to experimental_deoptimize must be followed by a return"
                );
                let returned = body.operands(exit).iter().all(|&value| value == inst.into());
                check!(
                    self,
                    returned,
                    "calls to experimental_deoptimize must be followed by a return of the value computed by experimental_deoptimize"
                );
            }
            Assume => {
                for (tag, inputs) in body.bundles(ctx, inst) {
                    let kind = std::str::from_utf8(tag).ok().and_then(AttrKind::from_name);
                    check!(
                        self,
                        kind.is_some() || matches!(tag, b"ignore" | b"separate_storage"),
                        "tags must be valid attribute names",
                        inst
                    );
                    check!(
                        self,
                        tag != b"separate_storage" || inputs.len() == 2,
                        "separate_storage assumptions should have 2 arguments",
                        inst
                    );
                    check!(
                        self,
                        tag != b"align" || matches!(inputs.len(), 2 | 3),
                        "alignment assumptions should have 2 or 3 arguments",
                        inst
                    );
                    check!(self, tag == b"align" || kind.is_none() || inputs.len() <= 2, "too many arguments", inst);
                }
            }
            NoAliasScopeDecl => {
                let list = require!(
                    self,
                    body.as_metadata(body.call_args(inst)[0]).filter(|&list| ctx.md_node(list).is_some()),
                    "!id.scope.list must point to an MDNode",
                    inst
                );
                check!(
                    self,
                    ctx.md_fields(list).len() == 1,
                    "!id.scope.list must point to a list with a single scope",
                    inst
                );
                self.scope_list(list)?;
            }
            _ => {}
        }
        Ok(())
    }
}
