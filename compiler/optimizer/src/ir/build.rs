//! Makes constants, and instructions at a cursor. Operations on constants fold instead.

use crate::analysis::place::Place;
use crate::prelude::*;

/// An operand that may be a bare number, which then takes the type of the other operand.
pub(crate) trait Operand {
    fn with_type(self, f: &mut Func, ty: Type) -> Value;
}

impl Operand for Value {
    fn with_type(self, _: &mut Func, _: Type) -> Value {
        self
    }
}

impl Operand for Int {
    fn with_type(self, f: &mut Func, ty: Type) -> Value {
        let lane = f.module.ctx.int(self);
        f.module.ctx.splat(ty, lane).into()
    }
}

impl Operand for Float {
    fn with_type(self, f: &mut Func, ty: Type) -> Value {
        let lane = f.module.ctx.float(self);
        f.module.ctx.splat(ty, lane).into()
    }
}

impl Operand for i64 {
    fn with_type(self, f: &mut Func, ty: Type) -> Value {
        f.module.ctx.int_of(ty, self).into()
    }
}

impl Operand for bool {
    fn with_type(self, f: &mut Func, ty: Type) -> Value {
        i64::from(self).with_type(f, ty)
    }
}

impl Func<'_> {
    /// A number as a constant of the type, in every lane if that is a vector.
    pub(crate) fn constant(&mut self, ty: Type, number: impl Operand) -> Value {
        number.with_type(self, ty)
    }

    /// A number as a constant of the same type as `model`.
    pub(crate) fn constant_like(&mut self, model: impl Into<Value>, number: impl Operand) -> Value {
        self.constant(self.ty(model), number)
    }

    pub(crate) fn zero(&mut self, ty: Type) -> Value {
        self.module.ctx.zero(ty).into()
    }

    pub(crate) fn undef(&mut self, ty: Type) -> Value {
        self.module.ctx.undef(ty).into()
    }

    pub(crate) fn poison(&mut self, ty: Type) -> Value {
        self.module.ctx.poison(ty).into()
    }

    /// The type of a comparison of such values.
    pub(crate) fn condition_type(&mut self, operand: Value) -> Type {
        let ty = self.ty(operand);
        self.module.ctx.shaped_like(ty, Type::I1)
    }

    /// Builds before `inst` from now on, with its debug location.
    pub(crate) fn before(&mut self, inst: Inst) -> &mut Self {
        self.cursor = (Position::Before(inst), self.attachment(inst, MdKind::DBG));
        self
    }

    /// Answers questions about these values for the place of the cursor, if any condition there speaks of them.
    pub(crate) fn here(&self, values: &[Value]) -> Place<'_> {
        let Position::Before(inst) = self.cursor.0 else { return self.anywhere() };
        let place = self.at(inst);
        if values.iter().any(|&value| place.has_conditions(value)) { place } else { self.anywhere() }
    }

    /// Builds at the end of an unfinished block from now on.
    pub(crate) fn at_end(&mut self, block: Block) -> &mut Self {
        self.cursor = (Position::End(block), None);
        self
    }

    /// Adds an instruction at the cursor.
    pub(crate) fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let inst = self.body.build(self.cursor.0, op, ty, operands);
        self.body.set_attachment(inst, MdKind::DBG, self.cursor.1);
        inst
    }

    /// The value of an operation: a constant if it folds, or else a new instruction.
    pub(crate) fn compute(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        crate::simplify::fold_constants(self, op, flags, ty, operands).unwrap_or_else(|| {
            let inst = self.emit(op, ty, operands);
            self.body[inst].flags = flags;
            inst.into()
        })
    }

    /// Names a value if it is an instruction without a name.
    pub(crate) fn named(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) -> Value {
        let value = value.into();
        if value.as_inst().is_some() && self.name(value).is_empty() {
            self.body.set_name(value, name);
        }
        value
    }

    /// Names a value after another, with a suffix.
    pub(crate) fn named_after(&mut self, value: impl Into<Value>, model: impl Into<Value>, suffix: &str) -> Value {
        self.named(value, self.derived_name(model, suffix))
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: Value, b: impl Operand) -> Value {
        self.flagged(op, Flags::empty(), a, b)
    }

    /// A binary operation with those of `flags` that it can have.
    pub(crate) fn flagged(&mut self, op: BinaryOp, flags: Flags, a: Value, b: impl Operand) -> Value {
        let b = self.constant_like(a, b);
        self.compute(Op::Binary(op), flags & op.allowed_flags(), self.ty(a), &[a, b])
    }

    /// The same as [`Self::binary`], unless a value that exists will do.
    pub(crate) fn simplified(&mut self, op: BinaryOp, a: Value, b: impl Operand) -> Value {
        let b = self.constant_like(a, b);
        crate::simplify::simplify_binary(self, op, a, b).unwrap_or_else(|| self.binary(op, a, b))
    }

    /// `number op b`
    pub(crate) fn reversed(&mut self, op: BinaryOp, number: impl Operand, b: Value) -> Value {
        let a = self.constant_like(b, number);
        self.binary(op, a, b)
    }

    pub(crate) fn not(&mut self, value: Value) -> Value {
        self.binary(Xor, value, -1)
    }

    pub(crate) fn neg(&mut self, value: Value) -> Value {
        self.reversed(Sub, 0, value)
    }

    pub(crate) fn fneg(&mut self, flags: Flags, value: Value) -> Value {
        self.compute(Op::FNeg, flags, self.ty(value), &[value])
    }

    pub(crate) fn icmp(&mut self, predicate: IntPredicate, a: Value, b: impl Operand) -> Value {
        let (b, ty) = (self.constant_like(a, b), self.condition_type(a));
        self.compute(Op::ICmp(predicate), Flags::empty(), ty, &[a, b])
    }

    pub(crate) fn fcmp(&mut self, predicate: FloatPredicate, flags: Flags, a: Value, b: impl Operand) -> Value {
        let (b, ty) = (self.constant_like(a, b), self.condition_type(a));
        self.compute(Op::FCmp(predicate), flags, ty, &[a, b])
    }

    pub(crate) fn select(&mut self, condition: Value, a: Value, b: impl Operand) -> Value {
        let b = self.constant_like(a, b);
        self.compute(Op::Select, Flags::empty(), self.ty(a), &[condition, a, b])
    }

    /// `a && b` or `a || b`, in which poison in `b` matters only if `b` decides.
    pub(crate) fn short_circuit(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let decided = self.constant_like(a, op == Or);
        match op {
            _ if self.poison_implies_poison(b, a) => self.binary(op, a, b),
            Or => self.select(a, decided, b),
            _ => self.select(a, b, decided),
        }
    }

    /// A conversion, or the value itself if it has the type.
    pub(crate) fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.compute(Op::Cast(op), Flags::empty(), ty, &[value]) }
    }

    /// An integer truncated or extended to the type.
    pub(crate) fn resize(&mut self, extend: CastOp, value: Value, ty: Type) -> Value {
        self.cast(if self.type_width(ty) < self.width(value) { Trunc } else { extend }, value, ty)
    }

    /// A pointer moved by a number of bytes.
    pub(crate) fn offset_pointer(&mut self, flags: Flags, pointer: Value, offset: i64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let ty = self.ty(pointer);
        let index_type = self.module.ctx.index_type(ty);
        let offset = self.constant(index_type, offset);
        self.compute(Op::Gep(Type::I8), flags, ty, &[pointer, offset])
    }

    pub(crate) fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Inst {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    pub(crate) fn store(&mut self, value: Value, pointer: Value, access: Access) -> Inst {
        self.emit(Op::Store(access), Type::VOID, &[value, pointer])
    }

    pub(crate) fn jump(&mut self, target: Block) -> Inst {
        self.emit(Op::Br, Type::VOID, &[target.into()])
    }

    /// The type of a function that takes these arguments.
    pub(crate) fn signature_for(&mut self, ret: Type, args: &[Value]) -> Type {
        let params: List<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        self.module.ctx.function_type(ret, &params, false)
    }

    pub(crate) fn call(&mut self, callee: GlobalId, ret: Type, args: &[Value]) -> Value {
        let call = flint_ir::Call::new(self.signature_for(ret, args));
        let operands = [&[self.module.globals[callee].address.into()], args].concat();
        self.compute(Op::Call(call), Flags::empty(), ret, &operands)
    }

    pub(crate) fn call_intrinsic(&mut self, intrinsic: Intrinsic, ret: Type, args: &[Value]) -> Value {
        let signature = self.signature_for(ret, args);
        let callee = self.module.declare_intrinsic(intrinsic, signature);
        self.call(callee, ret, args)
    }

    /// A new slot in the frame.
    pub(crate) fn new_alloca(&mut self, ty: Type, align: Align) -> Inst {
        let space = self.ctx().layout().alloca_space;
        let (pointer, one) = (self.module.ctx.ptr_type(space), self.constant(Type::I32, 1));
        self.body.build(Position::Start(self.entry()), Op::alloca(ty, align), pointer, &[one])
    }

    /// A `memcpy`, with the alignments that its pointers are known to have.
    pub(crate) fn copy_bytes(&mut self, target: Value, source: Value, size: u64) -> Inst {
        let args = [target, source, self.constant(Type::I64, size as i64), Constant::FALSE.into()];
        let copy = self.call_intrinsic(Intrinsic::Memcpy, Type::VOID, &args).as_inst().expect("a copy does not fold");
        self.set_param_align(copy, 0, self.known_align(target));
        self.set_param_align(copy, 1, self.known_align(source));
        copy
    }

    /// A phi at the very start of a block.
    pub(crate) fn phi(&mut self, block: Block, ty: Type, incoming: impl IntoIterator<Item = (Value, Block)>) -> Inst {
        let operands: Vec<Value> = incoming.into_iter().flat_map(|(value, from)| [value, from.into()]).collect();
        self.body.build(Position::Start(block), Op::Phi, ty, &operands)
    }
}
