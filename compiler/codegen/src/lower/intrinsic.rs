//! Intrinsics that touch memory or the machine, and those that are only hints.

use flint_ir::{self as ir, AttrKind, Intrinsic};

use super::memory::Access;
use super::{Lowering, Parts, Scalar, one, strict};
use crate::error::{Result, unsupported};
use crate::facts::CycleCounter;
use crate::lir::{Area, Op, Ty, Value};

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, inst: ir::Inst, callee: &ir::Global) -> Result<Parts> {
        use Intrinsic::*;
        let refuse = || unsupported(format_args!("the intrinsic {}", callee.name().escape_ascii()));
        let Some(intrinsic) = callee.intrinsic() else { return self.target_intrinsic(inst, callee) };
        let (args, ty, word) = (self.body.call_args(inst), self.body[inst].ty, self.word);
        if let Some(operation) = strict::operation(intrinsic) {
            return self.constrained(operation, ty, args);
        }
        let value = match intrinsic {
            LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd | Assume | DoNothing | SideEffect | FakeUse
            | Pseudoprobe | NoAliasScopeDecl | VarAnnotation | CodeviewAnnotation | DbgDeclare | DbgValue
            | DbgAssign | DbgLabel | VaEnd | Pcmarker | GetDynamicAreaOffset => return self.zeros(ty),
            Expect
            | ExpectWithProbability
            | SsaCopy
            | LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadLocalAddress
            | PtrAnnotation
            | Annotation
            | ArithmeticFence => return self.parts(args[0]),
            WidenableCondition | AllowUbsanCheck | AllowRuntimeCheck => self.b.int(Ty::I32, 1),
            IsConstant => {
                let mut is_manifest = args[0].as_const().is_some();
                args[0].as_const().into_iter().for_each(|root| {
                    self.ctx.walk_constant(root, |constant| {
                        is_manifest &= self.ctx.constant(constant).global().is_none();
                        is_manifest
                    })
                });
                self.b.int(Ty::I32, is_manifest.into())
            }
            ObjectSize => return self.object_size(ty, args),
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                return self.memory_intrinsic(inst, intrinsic).map(|()| Parts::new());
            }
            MaskedLoad | MaskedGather | MaskedStore | MaskedScatter | MaskedExpandload | MaskedCompressstore => {
                return self.masked_access(inst, intrinsic);
            }
            LoadRelative => {
                let (base, offset) = (self.pointer(args[0])?, self.resized(args[1], word.bits(), true)?);
                let entry = self.b.add(base, offset);
                let distance = self.b.load(Ty::I32, entry, 0);
                let distance = self.b.extend(distance, 32, true, word);
                self.b.add(base, distance)
            }
            GetRounding => self.rounding_mode(),
            GetFpenv | SetFpenv | ResetFpenv | GetFpmode | SetFpmode | ResetFpmode => {
                return self.environment(intrinsic, ty, args);
            }
            EhSjljSetjmp => {
                // The jump back restores the frame pointer and the stack pointer, and nothing else.
                self.b.function.tables.needs_frame_pointer = true;
                return self.target_intrinsic(inst, callee);
            }
            StackSave => self.stack_pointer(),
            FrameAddress => self.frame_address(self.known_int(args[0]).expect("the depth is an immediate"))?,
            ReturnAddress => return self.return_address(self.known_int(args[0]).expect("the depth is an immediate")),
            AddressOfReturnAddress => self.address_of_return_address()?,
            EhDwarfCfa => {
                let (base, offset) = (self.b.stack(Area::Incoming, 0), self.resized(args[0], word.bits(), true)?);
                self.b.add(base, offset)
            }
            EhTypeidFor => {
                let Some(info) = args[0].as_const() else { return refuse() };
                let number = self.type_number(info);
                self.b.int(Ty::I32, number.into())
            }
            StackGuard => self.guard_value()?,
            ThreadPointer if !self.target.is_darwin() => self.thread_pointer(),
            ReadCycleCounter if self.facts.arithmetic.cycle_counter != CycleCounter::None => {
                let mut parts = one(self.b.effect(Op::CycleCounter, word, &[], 0));
                if let CycleCounter::Halves(upper) = self.facts.arithmetic.cycle_counter {
                    parts.push(self.receive(upper, word));
                }
                return Ok(parts);
            }
            // The language defines these as zero where there is no such counter.
            ReadCycleCounter | Readsteadycounter => return self.zeros(ty),
            _ if ty == ir::Type::VOID => {
                return if self.action(intrinsic, args)? { Ok(Parts::new()) } else { refuse() };
            }
            _ => return self.computation(intrinsic, ty, args)?.map_or_else(refuse, Ok),
        };
        Ok(one(value))
    }

    /// Lowers an intrinsic that has no result. False if it is not one of those known.
    fn action(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<bool> {
        let mut pointers = Parts::new();
        for &arg in args.iter().filter(|&&arg| self.ctx.is_ptr(self.body.type_of(self.ctx, arg))) {
            pointers.push(self.pointer(arg)?);
        }
        match intrinsic {
            Intrinsic::VaStart => self.start_list(pointers[0]),
            Intrinsic::VaCopy => self.copy_list(pointers[0], pointers[1])?,
            Intrinsic::SetRounding => {
                let mode = self.parts(args[0])?[0];
                self.set_rounding_mode(mode);
            }
            Intrinsic::StackRestore => self.set_stack_pointer(pointers[0]),
            Intrinsic::StackProtector => self.b.store(self.word, pointers[1], 0, pointers[0]),
            Intrinsic::Trap | Intrinsic::UbsanTrap => drop(self.b.effect(Op::Trap, Ty::I32, &[], 0)),
            Intrinsic::DebugTrap => drop(self.b.effect(Op::DebugTrap, Ty::I32, &[], 0)),
            Intrinsic::Prefetch => drop(self.b.effect(Op::Prefetch, Ty::I32, &pointers, 0)),
            Intrinsic::ClearCache if self.facts.memory.has_coherent_code => {}
            Intrinsic::ClearCache => {
                let word = Scalar::Int(self.word.bits());
                self.library_call("__clear_cache", &[(word, &pointers[..1]), (word, &pointers[1..])], None)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn argument_align(&self, inst: ir::Inst, index: usize) -> u64 {
        let attrs = self.body[inst].op.call().map(|call| self.ctx.attr_list_data(call.attrs).param(index));
        attrs.and_then(|attrs| self.ctx.attr_int(attrs, AttrKind::Align)).unwrap_or(1)
    }

    fn memory_intrinsic(&mut self, inst: ir::Inst, intrinsic: Intrinsic) -> Result<()> {
        let args = self.body.call_args(inst);
        let (to, size, align) = (self.pointer(args[0])?, self.word_value(args[2])?, self.argument_align(inst, 0));
        let always_inline = matches!(intrinsic, Intrinsic::MemcpyInline | Intrinsic::MemsetInline);
        if always_inline && self.known_int(args[2]).is_none_or(|bytes| bytes > 1 << 16) {
            return unsupported(format_args!("llvm.{} of an unknown size or of more than 64 KiB", intrinsic.name()));
        }
        if matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline) {
            let byte = self.parts(args[1])?[0];
            return self.fill_memory(to, byte, size, align, always_inline);
        }
        let (from, align) = (self.pointer(args[1])?, align.min(self.argument_align(inst, 1)));
        let are_apart = args[0] != args[1] && self.is_own_object(args[0]) && self.is_own_object(args[1]);
        self.copy_memory([to, from, size], align, intrinsic == Intrinsic::Memmove && !are_apart, always_inline)
    }

    /// Whether no other such pointer can reach what this one does.
    fn is_own_object(&self, pointer: ir::Value) -> bool {
        match pointer {
            ir::Value::Inst(inst) => matches!(self.body[inst].op, ir::Op::Alloca { .. }),
            ir::Value::Arg(index) => self
                .ctx
                .has_attr(self.ctx.attr_list_data(self.function.attrs).param(index as usize), ir::AttrKind::NoAlias),
            _ => false,
        }
    }

    /// A lane that is masked off is sent to a scratch slot, so that no branch is needed.
    fn masked_access(&mut self, inst: ir::Inst, intrinsic: Intrinsic) -> Result<Parts> {
        let (args, stores) = (self.body.call_args(inst), self.body[inst].ty == ir::Type::VOID);
        let [data, pointers, mask] = if stores { [args[0], args[1], args[2]] } else { [args[2], args[0], args[1]] };
        let (shape, pointer_shape) = (self.shape(self.type_of(data))?, self.shape(self.type_of(pointers))?);
        if !shape.element.bits().is_multiple_of(8)
            || shape.element.bits() > 256
            || pointer_shape.element.bits() != self.word.bits()
        {
            return unsupported(format_args!("llvm.{} on this element type", intrinsic.name()));
        }
        let (data, pointers, mask, scratch) =
            (self.parts(data)?, self.parts(pointers)?, self.parts(mask)?, self.scratch());
        match intrinsic {
            Intrinsic::MaskedExpandload => return Ok(self.load_picked((shape, &data), pointers[0], &mask)),
            Intrinsic::MaskedCompressstore => {
                self.store_picked((shape, &data), pointers[0], &mask);
                return Ok(Parts::new());
            }
            _ => {}
        }
        let (mut lanes, access) = (self.split_lanes(shape, &data), Access { align: 1, volatile: false });
        for (index, lane) in lanes.iter_mut().enumerate() {
            let address: Value = match pointer_shape.len {
                1 => self.b.add_imm(pointers[0], index as i64 * i64::from(shape.element.bits() / 8)),
                _ => self.lane(pointer_shape, &pointers, index)[0],
            };
            let address = self.b.select(mask[index], address, scratch);
            if stores {
                self.store_shape(shape.element.into(), address, access, lane);
            } else {
                let loaded = self.load_shape(shape.element.into(), address, access);
                *lane = self.select(mask[index], &loaded, lane);
            }
        }
        Ok(if stores { Parts::new() } else { self.join_lanes(shape, &lanes) })
    }
}
