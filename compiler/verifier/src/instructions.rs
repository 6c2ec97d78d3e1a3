//! The types and settings of single instructions.

use flint_ir::{AttrKind, BinaryOp, IndexList, Inst, Op, Ordering, RmwOp, Type, TypeKind, Value};

use crate::{Checked, Verifier};

impl Verifier<'_> {
    pub(crate) fn instruction(&mut self, inst: Inst) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        let (op, ty, operands) = (body[inst].op, body[inst].ty, body.operands(inst));
        let of = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| body.type_of(ctx, operand));
        let scalar = |index: usize| ctx.scalar_type(of(index));
        let is_target = |operand: &Value| operand.as_block().is_some();
        match op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => return self.call(inst),
            Op::Load(_) | Op::Store(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) | Op::Fence(..) => {
                return self.access(inst);
            }
            Op::Gep(source) => return self.address(inst, source),
            Op::Alloca { .. } => return self.alloca(inst),
            Op::Resume | Op::CleanupRet | Op::CatchRet | Op::CatchSwitch { .. } => {
                return self.exception_handling(inst);
            }
            Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad => return self.exception_handling(inst),
            Op::Ret => match ctx.signature(self.module.globals[self.function].value_type).0 {
                Type::VOID => check!(
                    self,
                    operands.is_empty(),
                    "Found return instr that returns non-void in Function of void return type!",
                    inst,
                    Type::VOID
                ),
                ret => check!(
                    self,
                    of(0) == ret,
                    "Function return type does not match operand type of return inst!",
                    inst,
                    ret
                ),
            },
            Op::Br => {
                let valid = matches!(operands, [Value::Block(_)])
                    || matches!(operands, [_, Value::Block(_), Value::Block(_)]) && of(0) == Type::I1;
                check!(self, valid, "Branch condition is not 'i1' type!", inst);
            }
            Op::Switch => {
                let mut cases: Vec<_> = body.cases(inst).map(|case| case.0).collect();
                check!(
                    self,
                    ctx.is_int(of(0)) && 2 * cases.len() + 2 == operands.len(),
                    "Case value is not a constant integer.",
                    inst
                );
                let typed = cases.iter().all(|&case| ctx.constant_type(case) == of(0) && ctx.as_int(case).is_some());
                check!(self, typed, "Switch constants must all be same type as switch value!", inst);
                cases.sort_unstable();
                check!(self, cases.windows(2).all(|pair| pair[0] != pair[1]), "Duplicate integer as switch case", inst);
            }
            Op::IndirectBr => {
                check!(self, ctx.is_ptr(of(0)), "Indirectbr operand must have pointer type!", inst);
                check!(
                    self,
                    operands[1..].iter().all(is_target),
                    "Indirectbr destinations must all have pointer type!",
                    inst
                );
            }
            Op::Binary(binary) => {
                check!(self, of(0) == of(1), "Both operands to a binary operator are not of the same type!", inst);
                check!(self, of(0) == ty, "Arithmetic operators must have same type for operands and result!", inst);
                match binary {
                    _ if binary.is_float() => check!(
                        self,
                        ctx.is_float(scalar(0)),
                        "Floating-point arithmetic operators only work with floating-point types!",
                        inst
                    ),
                    BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                        check!(self, ctx.is_int(scalar(0)), "Logical operators only work with integral types!", inst)
                    }
                    _ => check!(
                        self,
                        ctx.is_int(scalar(0)),
                        "Integer arithmetic operators only work with integral types!",
                        inst
                    ),
                }
            }
            Op::FNeg => {
                check!(self, of(0) == ty && ctx.is_float(scalar(0)), "FNeg operator only works with float types!", inst)
            }
            Op::Freeze => check!(self, of(0) == ty, "Freeze must have the same type as its operand!", inst),
            Op::Cast(cast) => {
                let name = cast.name();
                check!(self, cast.is_valid(ctx, of(0), ty), "Invalid {name}", inst);
                let index_bits = ctx.address_space(scalar(0)).map(|space| ctx.layout().index_bits(space));
                let sized_right =
                    cast != flint_ir::CastOp::PtrToAddr || index_bits == ctx.int_width(ctx.scalar_type(ty));
                check!(self, sized_right, "PtrToAddr result must be address width", inst);
            }
            Op::ICmp(_) | Op::FCmp(_) => {
                let is_int = matches!(op, Op::ICmp(_));
                let name = if is_int { "ICmp" } else { "FCmp" };
                check!(self, of(0) == of(1), "Both operands to {name} instruction are not of the same type!", inst);
                let comparable =
                    if is_int { ctx.is_int(scalar(0)) || ctx.is_ptr(scalar(0)) } else { ctx.is_float(scalar(0)) };
                let shaped = ctx.scalar_type(ty) == Type::I1 && ctx.vector_shape(ty) == ctx.vector_shape(of(0));
                check!(self, comparable && shaped, "Invalid operand types for {name} instruction", inst);
            }
            Op::Phi => {
                let grouped = body.previous_inst(inst).is_none_or(|previous| body[previous].op == Op::Phi);
                check!(
                    self,
                    grouped,
                    "PHI nodes not grouped at top of basic block!",
                    inst,
                    body.block_of(inst).unwrap_or(body.entry())
                );
                check!(self, ty != Type::TOKEN, "PHI nodes cannot have token type!");
                check!(
                    self,
                    (0..operands.len()).step_by(2).all(|at| of(at) == ty),
                    "PHI node operands are not the same type as the result!",
                    inst
                );
            }
            Op::Select => {
                let shaped =
                    of(0) == Type::I1 || scalar(0) == Type::I1 && ctx.vector_shape(of(0)) == ctx.vector_shape(ty);
                check!(self, shaped && of(1) == of(2), "Invalid operands for select instruction!", inst);
                check!(self, of(1) == ty, "Select values must have same type as select instruction!", inst);
            }
            Op::ExtractElement => check!(
                self,
                ctx.is_vector(of(0)) && scalar(0) == ty && ctx.is_int(of(1)),
                "Invalid extractelement operands!",
                inst
            ),
            Op::InsertElement => {
                check!(
                    self,
                    ctx.is_vector(ty) && of(0) == ty && scalar(0) == of(1) && ctx.is_int(of(2)),
                    "Invalid insertelement operands!",
                    inst
                );
            }
            Op::ShuffleVector(mask) => {
                let (len, mask) = (ctx.vector_shape(of(0)).map_or(0, |shape| shape.0), ctx.indices(mask));
                let in_range = mask.iter().all(|&lane| lane == IndexList::POISON_LANE || lane / 2 < len);
                let shaped = scalar(0) == ctx.scalar_type(ty)
                    && ctx.vector_shape(ty).is_some_and(|shape| shape.0 as usize == mask.len());
                check!(self, len > 0 && of(0) == of(1) && in_range && shaped, "Invalid shufflevector operands!", inst);
            }
            Op::ExtractValue(path) => check!(
                self,
                ctx.type_at_path(of(0), ctx.indices(path)) == Some(ty),
                "Invalid ExtractValueInst operands!",
                inst
            ),
            Op::InsertValue(path) => {
                check!(
                    self,
                    of(0) == ty && ctx.type_at_path(ty, ctx.indices(path)) == Some(of(1)),
                    "Invalid InsertValueInst operands!",
                    inst
                );
            }
            Op::VaArg => check!(self, ctx.is_ptr(of(0)), "va_arg operand must be a pointer!", inst),
            Op::Unreachable => {}
        }
        Ok(())
    }

    fn access(&mut self, inst: Inst) -> Checked {
        use Ordering::{AcqRel, Acquire, NotAtomic, Release, Unordered};
        let (ctx, body) = (self.ctx, self.body);
        let op = body[inst].op;
        let Some(access) = op.access() else {
            let valid = matches!(op, Op::Fence(ordering, _) if ordering >= Acquire);
            check!(
                self,
                valid,
                "fence instructions may only have acquire, release, acq_rel, or seq_cst ordering.",
                inst
            );
            return Ok(());
        };
        let of = |index| body.type_of(ctx, body.operand(inst, index));
        let (name, pointer, ty) = match op {
            Op::Load(_) => ("load", of(0), body[inst].ty),
            Op::Store(_) => ("store", of(1), of(0)),
            _ => (op.name(), of(0), of(1)),
        };
        check!(self, ctx.is_ptr(pointer), "The address of a {name} must be a pointer.", inst);
        let verb = if name == "load" { "loading" } else { "storing" };
        check!(self, ctx.is_sized(ty), "{verb} unsized types is not allowed", inst);
        let scalar = ctx.scalar_type(ty);
        let is_number = ctx.is_int(scalar) || ctx.is_ptr(scalar) || ctx.is_float(scalar);
        match op {
            Op::Load(_) | Op::Store(_) if access.ordering == NotAtomic => return Ok(()),
            Op::Load(_) => {
                check!(self, !matches!(access.ordering, Release | AcqRel), "Load cannot have Release ordering", inst)
            }
            Op::Store(_) => {
                check!(self, !matches!(access.ordering, Acquire | AcqRel), "Store cannot have Acquire ordering", inst)
            }
            Op::AtomicRmw(rmw, _) => {
                check!(self, access.ordering > Unordered, "atomicrmw instructions cannot be unordered.", inst);
                let fits = if rmw.is_float() { ctx.is_float(scalar) } else { ctx.is_int(ty) || rmw == RmwOp::Xchg };
                check!(self, fits && body[inst].ty == ty, "atomicrmw operand has the wrong type!", inst, ty);
            }
            _ => check!(
                self,
                (ctx.is_int(ty) || ctx.is_ptr(ty)) && of(2) == ty,
                "cmpxchg operand must have integer or pointer type",
                ty,
                inst
            ),
        }
        check!(
            self,
            is_number,
            "atomic {name} operand must have integer, pointer, floating point, or vector type!",
            ty,
            inst
        );
        check!(self, ctx.bits_of(ty) >= 8, "atomic memory access' size must be byte-sized", ty, inst);
        check!(
            self,
            ctx.bits_of(ty).is_power_of_two(),
            "atomic memory access' operand must have a power-of-two size",
            ty,
            inst
        );
        Ok(())
    }

    fn address(&mut self, inst: Inst, source: Type) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        let operands = body.operands(inst).iter().map(|&operand| (body.type_of(ctx, operand), operand.as_const()));
        if let Err(problem) = ctx.check_address(source, body[inst].ty, operands) {
            check!(self, false, "{problem}", inst);
        }
        Ok(())
    }

    fn alloca(&mut self, inst: Inst) -> Checked {
        let (ctx, count) = (self.ctx, self.body.operand(inst, 0));
        let Op::Alloca { ty, swifterror, .. } = self.body[inst].op else { return Ok(()) };
        check!(self, ctx.is_sized(ty), "Cannot allocate unsized type", inst);
        check!(self, self.may_be_local(ty), "Alloca has illegal target extension type", inst);
        check!(self, ctx.is_int(self.type_of(count)), "Alloca array size must have integer type", inst);
        if swifterror {
            check!(self, ctx.is_ptr(ty), "swifterror alloca must have pointer type", inst);
            let single = count.as_const().and_then(|count| ctx.as_int(count)).is_some_and(|count| count.is_one());
            check!(self, single, "swifterror alloca must not be array allocation", inst);
            self.swift_error_uses(inst.into())?;
        }
        let on_gpu =
            matches!(self.module.triple.architecture(), flint_ir::Architecture::AmdGcn | flint_ir::Architecture::R600);
        check!(
            self,
            !on_gpu || ctx.address_space(self.body[inst].ty) == Some(5),
            "alloca on amdgpu must be in addrspace(5)",
            inst
        );
        Ok(())
    }

    /// Whether a type may be on the stack. A barrier exists only as a global.
    pub(crate) fn may_be_local(&self, ty: Type) -> bool {
        let ctx = self.ctx;
        let is_barrier = |ty| matches!(*ctx.type_kind(ty), TypeKind::Target { name, .. } if ctx.text(name) == b"amdgcn.named.barrier");
        !ctx.has_symbol(b"amdgcn.named.barrier") || !ctx.holds_type(ty, is_barrier)
    }

    pub(crate) fn swift_error_uses(&mut self, value: Value) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        for found in body.uses(value) {
            match body[found.user].op {
                Op::Load(_) => {}
                Op::Store(_) => check!(
                    self,
                    found.index == 1,
                    "swifterror value should be the second operand when used by stores",
                    value,
                    found.user
                ),
                Op::Call(call) | Op::Invoke(call) => {
                    let callee = self.module.as_global(body.operand(found.user, 0));
                    let declared = callee.and_then(|id| self.module.globals[id].function()).map(|callee| callee.attrs);
                    let marked = declared.into_iter().chain([call.attrs]).any(|attrs| {
                        ctx.has_attr(ctx.attr_list_data(attrs).param(found.index.wrapping_sub(1)), AttrKind::SwiftError)
                    });
                    check!(
                        self,
                        marked,
                        "swifterror value when used in a callsite should be marked with swifterror attribute",
                        value,
                        found.user
                    );
                }
                _ => check!(
                    self,
                    false,
                    "swifterror value can only be loaded and stored from, or as a swifterror argument!",
                    value,
                    found.user
                ),
            }
        }
        Ok(())
    }
}
