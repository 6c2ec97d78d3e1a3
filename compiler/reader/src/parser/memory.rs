//! Instructions that allocate, address or access memory.

use flint_ir::{
    Access, Align, BinaryOp, Block, Call, CastOp, Constant, Flags, Op, Ordering, RmwOp, Symbol, Type, Value, fold,
};

use super::Parser;
use super::instructions::Operation;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};

impl Parser<'_> {
    /// Takes `, align N` if it is written in the usual way.
    #[inline]
    fn usual_alignment(&mut self) -> Option<Align> {
        let (bytes, digits) = self.lexer.number_after(b" align ").filter(|_| self.is(b','))?;
        let align = Align::new(bytes.into())?;
        self.resume_at(digits.end);
        Some(align)
    }

    fn optional_comma_align(&mut self) -> Result<Option<Align>> {
        if let Some(align) = self.usual_alignment() {
            return Ok(Some(align));
        } else if !self.eat_operand_comma() {
            return Ok(None);
        }
        self.expect_word("align", "expected metadata or 'align'")?;
        self.alignment()
    }

    /// `type, ptr %p`, or the `type* %p` of LLVM 3.6 and before: the type, the pointer, and where that starts.
    #[inline]
    fn type_and_pointer(&mut self, missing_comma: &str) -> Result<(Type, Value, usize)> {
        let (at, written) = (self.at(), self.written_type()?);
        if self.eat(b',') {
            self.explicit_types = true;
            let at = self.at();
            return Ok((written.ty, self.typed_value()?, at));
        }
        let Some(pointee) = self.pointee(written)? else { return self.fail(missing_comma) };
        Ok((pointee, self.value(written.ty)?, at))
    }

    fn scope(&mut self) -> Result<Option<Symbol>> {
        if self.is_old() && self.eat_word("singlethread") {
            return Ok(Some(self.module.ctx.symbol(b"singlethread")));
        } else if !self.eat_word("syncscope") {
            return Ok(None);
        }
        self.expect(b'(', "Expected '(' in syncscope")?;
        let scope = self.symbol().or_else(|_| self.fail("Expected synchronization scope name"))?;
        self.expect(b')', "Expected ')' in syncscope")?;
        Ok(Some(scope).filter(|&scope| !self.ctx().text(scope).is_empty()))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let ordering =
            self.keyword(|word| Ordering::from_name(word).filter(|&ordering| ordering != Ordering::NotAtomic));
        ordering.map_or_else(|| self.fail("Expected ordering on atomic instruction"), Ok)
    }

    /// What follows the operands of a load or store.
    #[inline]
    fn access(&mut self, what: &str, ty: Type, atomic: bool, volatile: bool, at: usize) -> Result<Access> {
        let (scope, ordering) = if atomic { (self.scope()?, self.ordering()?) } else { (None, Ordering::NotAtomic) };
        let align = self.optional_comma_align()?;
        let (forbidden, name) =
            if what == "load" { (Ordering::Release, "Release") } else { (Ordering::Acquire, "Acquire") };
        if atomic && align.is_none() {
            return fail(at, format!("atomic {what} must have explicit non-zero alignment"));
        } else if ordering == forbidden || ordering == Ordering::AcqRel {
            return fail(at, format!("atomic {what} cannot use {name} ordering"));
        } else if align.is_none() && !self.ctx().is_sized(ty) {
            return fail(
                at,
                format!("{} unsized types is not allowed", if what == "load" { "loading" } else { "storing" }),
            );
        }
        Ok(Access { align: align.unwrap_or_else(|| self.ctx().align_of(ty)), volatile, ordering, scope })
    }

    pub(super) fn load(&mut self, volatile: bool) -> Result<Operation> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile") || volatile);
        let type_at = self.at();
        let (ty, pointer, at) = self.type_and_pointer("expected comma after load's type")?;
        let valid =
            self.ctx().is_ptr(self.type_of(pointer)) && (self.ctx().is_first_class(ty) || self.ctx().is_struct(ty));
        ensure(valid, at, "load operand must be a pointer to a first class type")?;
        let access = self.access("load", ty, atomic, volatile, if atomic { at } else { type_at })?;
        Ok(Operation::new(Op::Load(access), ty, &[pointer]))
    }

    pub(super) fn store(&mut self, volatile: bool) -> Result<Operation> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile") || volatile);
        let (at, value) = (self.at(), self.typed_value()?);
        self.expect(b',', "expected ',' after store operand")?;
        let (pointer_at, pointer) = (self.at(), self.typed_value()?);
        ensure(self.ctx().is_ptr(self.type_of(pointer)), pointer_at, "store operand must be a pointer")?;
        let access = self.access("store", self.type_of(value), atomic, volatile, at)?;
        Ok(Operation::new(Op::Store(access), Type::VOID, &[value, pointer]))
    }

    /// `type[, count][, align N]` of `alloca` and `malloc`.
    fn allocation(&mut self) -> Result<(Type, Value, Option<Align>)> {
        let (at, ty) = (self.at(), self.ty()?);
        let valid = !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN) && !self.ctx().is_function(ty);
        ensure(valid, at, "invalid type for alloca")?;
        let mut count = Value::Const(self.module.ctx.int_of(Type::I32, 1));
        if let Some(align) = self.usual_alignment() {
            return Ok((ty, count, Some(align)));
        } else if self.is(b',') && !matches!(self.peek().word, "align" | "addrspace") && self.eat_operand_comma() {
            let at = self.at();
            count = self.typed_value()?;
            ensure(self.ctx().is_int(self.type_of(count)), at, "element count must have integer type")?;
        }
        let align = if self.eat_comma_word("align") { self.alignment()? } else { None };
        if align.is_none() && !self.ctx().is_sized(ty) {
            self.check_defined_somewhere(ty)?;
            return fail(at, "Cannot allocate unsized type");
        }
        Ok((ty, count, align))
    }

    pub(super) fn alloca(&mut self) -> Result<Operation> {
        let (inalloca, swifterror) = (self.eat_word("inalloca"), self.eat_word("swifterror"));
        let (ty, count, align) = self.allocation()?;
        let space = if self.eat_operand_comma() {
            self.optional_address_space()?.map_or_else(|| self.fail("expected metadata or 'addrspace'"), Ok)?
        } else {
            0
        };
        let ctx = &mut self.module.ctx;
        let op = Op::Alloca { ty, align: align.unwrap_or_else(|| ctx.preferred_align_of(ty)), inalloca, swifterror };
        Ok(Operation::new(op, ctx.ptr_type(space), &[count]))
    }

    /// The `malloc` instruction of LLVM 2.6, as a call.
    pub(super) fn malloc(&mut self, block: Block) -> Result<Operation> {
        let (ty, count, _) = self.allocation()?;
        let count_type = self.type_of(count);
        let ctx = &mut self.module.ctx;
        let size_type = ctx.index_type(Type::PTR);
        // Without a data layout the size is not known until a target is, so it is left as an expression.
        let mut size = Value::Const(if ctx.layout().as_str().is_empty() {
            let one = ctx.int_of(Type::I32, 1);
            let end = fold::constant(ctx, Op::Gep(ty), Flags::empty(), Type::PTR, &[Constant::NULL, one])
                .unwrap_or(Constant::NULL);
            fold::constant(ctx, Op::Cast(CastOp::PtrToInt), Flags::empty(), size_type, &[end]).unwrap_or(one)
        } else {
            ctx.int_of(size_type, ctx.size_of(ty) as i64)
        });
        let signature = ctx.function_type(Type::PTR, &[size_type], false);
        if !count.as_const().and_then(|count| ctx.as_int(count)).is_some_and(|count| count.is_one()) {
            let count = match ctx.bits_of(count_type).cmp(&ctx.bits_of(size_type)) {
                std::cmp::Ordering::Equal => count,
                order => {
                    let resize = Op::Cast(if order.is_lt() { CastOp::ZExt } else { CastOp::Trunc });
                    self.helper(block, Operation::new(resize, size_type, &[count]))
                }
            };
            size = self.helper(block, Operation::new(Op::Binary(BinaryOp::Mul), size_type, &[count, size]));
        }
        let callee = self.library_function("malloc", signature);
        Ok(Operation::new(Op::Call(Call::new(signature)), Type::PTR, &[callee.into(), size]))
    }

    /// The `free` instruction of LLVM 2.6, as a call.
    pub(super) fn free(&mut self) -> Result<Operation> {
        let (at, pointer) = (self.at(), self.typed_value()?);
        let ty = self.type_of(pointer);
        ensure(self.ctx().is_ptr(ty), at, "operand to free must be a pointer")?;
        let signature = self.module.ctx.function_type(Type::VOID, &[ty], false);
        let callee = self.library_function("free", signature);
        Ok(Operation::new(Op::Call(Call::new(signature)), Type::VOID, &[callee.into(), pointer]))
    }

    /// The operands of `getelementptr`. A constant expression reports errors at its own start.
    pub(super) fn address(&mut self, expression_at: Option<usize>) -> Result<Operation> {
        let (source, base, at) = self.type_and_pointer("expected comma after getelementptr's type")?;
        let at = expression_at.unwrap_or(at);
        let mut gep = Operation::new(Op::Gep(source), self.type_of(base), &[base]);
        ensure(self.ctx().is_ptr(self.ctx().scalar_type(gep.ty)), at, "base of getelementptr must be a pointer")?;
        let mut reached = Some(source);
        while self.eat_operand_comma() {
            // An `inrange` index of LLVM 18 and before was only a hint.
            _ = self.is_old() && self.eat_word("inrange");
            let (index_at, index) = (expression_at.unwrap_or(self.at()), self.typed_value()?);
            let ty = self.type_of(index);
            let ctx = &mut self.module.ctx;
            ensure(ctx.is_int(ctx.scalar_type(ty)), index_at, "getelementptr index must be an integer")?;
            if let Some(shape) = ctx.vector_shape(ty) {
                let same = ctx.vector_shape(gep.ty).is_none_or(|earlier| earlier == shape);
                ensure(same, index_at, "getelementptr vector index has a wrong number of elements")?;
                gep.ty = ctx.shaped_like(ty, ctx.scalar_type(gep.ty));
            }
            let picks_field = gep.operands.len() > 1 && reached.is_some_and(|outer| ctx.is_struct(outer));
            if gep.operands.len() > 1 {
                reached = reached.and_then(|outer| {
                    let field = || {
                        index
                            .as_const()
                            .and_then(|c| ctx.as_splat_int(c))
                            .filter(|field| field.width() == 32 && !ctx.is_scalable(ty))
                    };
                    ctx.element_type(outer, if ctx.is_struct(outer) { field()?.low_u64() } else { 0 })
                });
            }
            // In a constant, a field is picked by a scalar even where the other indices are vectors.
            let lane =
                index.as_const().filter(|_| picks_field && expression_at.is_some() && ctx.vector_shape(ty).is_some());
            let is_redundant = gep
                .operands
                .iter()
                .any(|operand| operand.as_const().is_some_and(|c| ctx.is_vector(ctx.constant_type(c))));
            gep.operands.push(
                lane.filter(|_| is_redundant).and_then(|lanes| ctx.element(lanes, 0)).map_or(index, Value::Const),
            );
        }
        let ctx = self.ctx();
        ensure(gep.operands.len() == 1 || ctx.is_sized(source), at, "base element of getelementptr must be sized")?;
        let scalable_struct = ctx.is_struct(source) && ctx.is_scalable(source);
        ensure(!scalable_struct, at, "getelementptr cannot target structure that contains scalable vector type")?;
        ensure(reached.is_some(), at, "invalid getelementptr indices")?;
        self.last_cast_target =
            reached.map(|ty| super::types::Written { ty: gep.ty, pointee: Some(super::types::Pointee::Known(ty)) });
        Ok(gep)
    }

    pub(super) fn atomic_operation(&mut self, word: &str, block: Block) -> Result<Operation> {
        match word {
            "cmpxchg" => self.compare_exchange(block),
            "atomicrmw" => self.read_modify_write(),
            _ => match (self.scope()?, self.ordering()?) {
                (_, weak @ (Ordering::Unordered | Ordering::Monotonic)) => {
                    self.fail(format!("fence cannot be {}", weak.name()))
                }
                (scope, ordering) => Ok(Operation::new(Op::Fence(ordering, scope), Type::VOID, &[])),
            },
        }
    }

    fn atomic_align(&mut self, ty: Type) -> Result<Align> {
        Ok(self.optional_comma_align()?.unwrap_or_else(|| Align::covering(self.ctx().store_size_of(ty))))
    }

    fn compare_exchange(&mut self, block: Block) -> Result<Operation> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        let (pointer_at, pointer) = (self.at(), self.typed_value()?);
        self.expect(b',', "expected ',' after cmpxchg address")?;
        let expected = self.typed_value()?;
        self.expect(b',', "expected ',' after cmpxchg cmp operand")?;
        let (new_at, new) = (self.at(), self.typed_value()?);
        let (scope, ordering, ty) = (self.scope()?, self.ordering()?, self.type_of(new));
        // Until LLVM 3.5 there was one ordering, and the result was the old value alone.
        let old_form = self.era == Era::Classic && Ordering::from_name(self.token.word).is_none();
        let failure = match ordering {
            _ if !old_form => self.ordering()?,
            Ordering::Release => Ordering::Monotonic,
            Ordering::AcqRel => Ordering::Acquire,
            same => same,
        };
        let align = self.atomic_align(ty)?;
        ensure(ordering != Ordering::Unordered, self.at(), "invalid cmpxchg success ordering")?;
        let valid = matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
        ensure(valid, self.at(), "invalid cmpxchg failure ordering")?;
        ensure(self.ctx().is_ptr(self.type_of(pointer)), pointer_at, "cmpxchg operand must be a pointer")?;
        ensure(self.type_of(expected) == ty, new_at, "compare value and new value type do not match")?;
        let op = Op::CmpXchg { access: Access { align, volatile, ordering, scope }, failure, weak };
        let exchange =
            Operation::new(op, self.module.ctx.struct_type(&[ty, Type::I1], false), &[pointer, expected, new]);
        if !old_form {
            return Ok(exchange);
        }
        let pair = self.helper(block, exchange);
        Ok(Operation::new(Op::ExtractValue(self.module.ctx.index_list(&[0])), ty, &[pair]))
    }

    fn read_modify_write(&mut self) -> Result<Operation> {
        let volatile = self.eat_word("volatile");
        let op = self.predicate(RmwOp::from_name, "expected binary operation in atomicrmw")?;
        let (pointer_at, pointer) = (self.at(), self.typed_value()?);
        self.expect(b',', "expected ',' after atomicrmw address")?;
        let (at, value) = (self.at(), self.typed_value()?);
        let (scope, ordering, ty) = (self.scope()?, self.ordering()?, self.type_of(value));
        let align = self.atomic_align(ty)?;
        let ctx = self.ctx();
        ensure(ordering != Ordering::Unordered, self.at(), "atomicrmw cannot be unordered")?;
        ensure(ctx.is_ptr(self.type_of(pointer)), pointer_at, "atomicrmw operand must be a pointer")?;
        ensure(!ctx.is_scalable(ty), at, "atomicrmw operand may not be scalable")?;
        let (valid, wanted) = match op {
            RmwOp::Xchg => {
                (ctx.is_int(ty) || ctx.is_float(ty) || ctx.is_ptr(ty), "an integer, floating point, or pointer type")
            }
            _ if op.is_float() => (ctx.is_float(ctx.scalar_type(ty)), "a floating point type"),
            _ => (ctx.is_int(ty), "an integer"),
        };
        if !valid {
            return fail(at, format!("atomicrmw {} operand must be {wanted}", op.name()));
        }
        ensure(
            ctx.store_size_of(ty).is_power_of_two(),
            at,
            "atomicrmw operand must be power-of-two byte-sized integer",
        )?;
        Ok(Operation::new(Op::AtomicRmw(op, Access { align, volatile, ordering, scope }), ty, &[pointer, value]))
    }
}
