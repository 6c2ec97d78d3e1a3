//! Instructions: the dispatch, and the operations on values.

use flint_ir::{
    BinaryOp, Block, CastOp, ConstantKind, Flags, FloatPredicate, IndexList, IntPredicate, Op, Position, Type,
    TypeKind, Value,
};
use smallvec::SmallVec;

use super::Parser;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

/// An instruction or constant expression that is read but not yet made.
pub(super) struct Operation {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: SmallVec<[Value; 4]>,
    /// The attribute groups of a call.
    pub groups: SmallVec<[u32; 2]>,
}

impl Operation {
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Operation {
        Operation { op, ty, flags: Flags::empty(), operands: SmallVec::from_slice(operands), groups: SmallVec::new() }
    }

    #[inline]
    fn with_flags(mut self, flags: Flags) -> Operation {
        self.flags = flags;
        self
    }
}

impl Parser<'_> {
    /// Reads one instruction into `block`, and tells whether it ends the block.
    pub(super) fn instruction(&mut self, block: Block) -> Result<bool> {
        let mut records = Vec::new();
        while self.is(b'#') {
            records.push(self.debug_record()?);
        }
        self.promote_quoted_name();
        let at = self.at();
        let id = self.token.has_sigil(b'%').then(|| self.advance().id());
        if id.is_some() {
            self.expect(b'=', "expected '=' after instruction name")?;
        }
        let Operation { op, ty, flags, operands, groups } = self.operation(block)?;
        let mut attachments: SmallVec<[_; 4]> = SmallVec::new();
        while self.eat(b',') {
            ensure(self.token.kind == Kind::Name(b'!'), self.at(), "expected metadata after comma")?;
            let attachment = self.attachment()?;
            attachments.retain(|earlier: &mut (_, _)| earlier.0 != attachment.0);
            attachments.push(attachment);
        }
        let inst = self.define_inst(id, op, ty, &operands, at)?;
        self.body[inst].flags = flags;
        self.body.place(inst, Position::End(block));
        if !attachments.is_empty() {
            self.body.set_attachments(inst, &attachments);
        }
        if !records.is_empty() {
            records.into_iter().for_each(|record| self.body.add_debug_record(inst, record));
        }
        if let Some(function) = self.function {
            self.groups.refer(function, Some(inst), groups);
        }
        Ok(op.is_terminator())
    }

    /// Adds an unnamed instruction that an old one needs before it.
    pub(super) fn helper(&mut self, block: Block, operation: Operation) -> Value {
        self.body.build(Position::End(block), operation.op, operation.ty, &operation.operands).into()
    }

    fn operation(&mut self, block: Block) -> Result<Operation> {
        ensure(self.token.kind != Kind::End, self.at(), "found end of file when expecting more instructions")?;
        ensure(self.token.kind == Kind::Word, self.at(), "expected instruction opcode")?;
        let token = self.advance();
        let (word, at) = (token.word, token.at);
        match word {
            "load" => self.load(false),
            "store" => self.store(false),
            "getelementptr" => {
                let flags = self.flags(Flags::INBOUNDS | Flags::NUW);
                Ok(self.address(None)?.with_flags(flags))
            }
            "br" => self.branch(),
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => self.call(word, at),
            "alloca" => self.alloca(),
            "icmp" => {
                let flags = self.flags(Flags::SAMESIGN);
                let predicate = self.predicate(IntPredicate::from_name, "expected icmp predicate (e.g. 'eq')")?;
                Ok(self.pair(Op::ICmp(predicate))?.with_flags(flags))
            }
            "fcmp" => {
                let flags = self.flags(Flags::FAST);
                let predicate = self.predicate(FloatPredicate::from_name, "expected fcmp predicate (e.g. 'oeq')")?;
                Ok(self.pair(Op::FCmp(predicate))?.with_flags(flags))
            }
            "phi" | "select" | "fneg" => {
                let flags = self.flags(Flags::FAST);
                let operation = if word == "phi" { self.phi()? } else { self.value_operation(word)? };
                self.check_fast_math(word, flags, operation.ty, at).map(|()| operation.with_flags(flags))
            }
            _ if let Some(op) = BinaryOp::from_name(word) => {
                let flags = self.flags(op.allowed_flags());
                let operation = self.pair(Op::Binary(op))?;
                Ok(if operation.op == Op::Binary(op) { operation.with_flags(flags) } else { operation })
            }
            _ if let Some(op) = CastOp::from_name(word) => {
                let flags = self.flags(op.allowed_flags());
                Ok(self.cast(op, None)?.with_flags(flags))
            }
            "extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue" | "freeze"
            | "va_arg" => self.value_operation(word),
            "fence" | "cmpxchg" | "atomicrmw" => self.atomic_operation(word, block),
            "volatile" if self.era == Era::Classic && self.eat_word("load") => self.load(true),
            "volatile" if self.era == Era::Classic && self.eat_word("store") => self.store(true),
            "getresult" if self.era == Era::Classic => self.value_operation("extractvalue"),
            "malloc" if self.era == Era::Classic => self.malloc(block),
            "free" if self.era == Era::Classic => self.free(),
            _ => self.control_flow(word, block, at),
        }
    }

    pub(super) fn check_fast_math(&self, word: &str, flags: Flags, ty: Type, at: usize) -> Result<()> {
        if flags.is_empty() || self.ctx().takes_fast_math(ty) {
            return Ok(());
        }
        fail(at, format!("fast-math-flags specified for {word} without floating-point scalar or vector return type"))
    }

    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        // Most often a type comes next.
        if matches!(self.token.text, [b'i', b'0'..=b'9', ..] | b"ptr") {
            return flags;
        }
        let lookup =
            |word: &str| Flags::KEYWORDS.iter().find(|flag| allowed.contains(flag.1) && flag.0 == word).copied();
        while let Some((_, flag)) = self.keyword(lookup) {
            flags |= flag;
        }
        flags
    }

    pub(super) fn predicate<T>(&mut self, lookup: fn(&str) -> Option<T>, message: &str) -> Result<T> {
        self.keyword(lookup).map_or_else(|| self.fail(message), Ok)
    }

    /// `type a, b` of an operator or a comparison.
    fn pair(&mut self, op: Op) -> Result<Operation> {
        let (at, ty) = (self.at(), self.ty()?);
        let left = self.value(ty)?;
        self.expect(
            b',',
            if matches!(op, Op::Binary(_)) {
                "expected ',' in arithmetic operation"
            } else {
                "expected ',' after compare value"
            },
        )?;
        let right = self.value(ty)?;
        self.checked_pair(op, ty, [left, right], at)
    }

    pub(super) fn checked_pair(&mut self, op: Op, ty: Type, operands: [Value; 2], at: usize) -> Result<Operation> {
        use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
        let ctx = &mut self.module.ctx;
        let scalar = ctx.scalar_type(ty);
        let (is_int, is_float) = (ctx.is_int(scalar), ctx.is_float(scalar));
        let (op, valid, message) = match op {
            // Until LLVM 2.8 these three served floats too.
            Op::Binary(op @ (Add | Sub | Mul)) if is_float && self.era == Era::Classic => {
                (Op::Binary(op.float_form().unwrap_or(op)), true, "")
            }
            Op::Binary(And | Or | Xor) => (op, is_int, "instruction requires integer or integer vector operands"),
            Op::Binary(binary) => {
                (op, if binary.is_float() { is_float } else { is_int }, "invalid operand type for instruction")
            }
            Op::ICmp(_) => (op, is_int || ctx.is_ptr(scalar), "icmp requires integer operands"),
            _ => (op, is_float, "fcmp requires floating point operands"),
        };
        ensure(valid, at, message)?;
        Ok(Operation::new(op, if matches!(op, Op::Binary(_)) { ty } else { ctx.shaped_like(ty, Type::I1) }, &operands))
    }

    /// `type value to type`. A constant expression reports errors at its own start.
    pub(super) fn cast(&mut self, mut op: CastOp, expression_at: Option<usize>) -> Result<Operation> {
        let (at, value) = (self.at(), self.typed_value()?);
        self.expect_word(
            "to",
            if expression_at.is_some() {
                "expected 'to' in constantexpr cast"
            } else {
                "expected 'to' after cast value"
            },
        )?;
        let (from, target) = (self.type_of(value), self.written_type()?);
        self.last_cast_target = Some(target);
        // Until LLVM 3.4 a `bitcast` could change the address space.
        if op == CastOp::BitCast && self.classic && CastOp::AddrSpaceCast.is_valid(self.ctx(), from, target.ty) {
            op = CastOp::AddrSpaceCast;
        }
        if !op.is_valid(self.ctx(), from, target.ty) {
            let (from, to) = (self.type_name(from), self.type_name(target.ty));
            return fail(expression_at.unwrap_or(at), format!("invalid cast opcode for cast from '{from}' to '{to}'"));
        }
        Ok(Operation::new(Op::Cast(op), target.ty, &[value]))
    }

    fn phi(&mut self) -> Result<Operation> {
        let (at, ty) = (self.at(), self.ty()?);
        ensure(self.ctx().is_first_class(ty), at, "phi node must have first class type")?;
        let mut phi = Operation::new(Op::Phi, ty, &[]);
        while if phi.operands.is_empty() { self.is(b'[') } else { self.eat_operand_comma() } {
            self.expect(b'[', "expected '[' in phi value list")?;
            phi.operands.push(self.value(ty)?);
            self.expect(b',', "expected ',' after insertelement value")?;
            let (at, block) = (self.at(), self.value(Type::LABEL)?);
            ensure(block.as_block().is_some(), at, "expected a basic block")?;
            phi.operands.push(block);
            self.expect(b']', "expected ']' in phi value list")?;
        }
        Ok(phi)
    }

    fn typed_values<const N: usize>(&mut self, word: &str) -> Result<([Value; N], [Type; N])> {
        let mut values = [Value::Arg(0); N];
        for (index, value) in values.iter_mut().enumerate() {
            if index > 0 && !self.eat(b',') {
                return self.fail(format!("expected ',' after {word} value"));
            }
            *value = self.typed_value()?;
        }
        Ok((values, values.map(|value| self.type_of(value))))
    }

    /// The operations whose operands are all written with their types, as instructions or as constants.
    pub(super) fn value_operation(&mut self, word: &str) -> Result<Operation> {
        let at = self.at();
        let check = |valid: bool| if valid { Ok(()) } else { fail(at, format!("invalid {word} operands")) };
        match word {
            "select" => {
                let (values, [condition, ty, other]) = self.typed_values(word)?;
                let ctx = self.ctx();
                ensure(ty == other, at, "both values to select must have same type")?;
                ensure(ty != Type::TOKEN, at, "select values cannot have token type")?;
                ensure(ctx.scalar_type(condition) == Type::I1, at, "select condition must be i1 or <n x i1>")?;
                let shaped = condition == Type::I1 || ctx.vector_shape(condition) == ctx.vector_shape(ty);
                ensure(
                    shaped,
                    at,
                    "vector select requires selected vectors to have the same vector length as select condition",
                )?;
                Ok(Operation::new(Op::Select, ty, &values))
            }
            "extractelement" => {
                let (values, [vector, index]) = self.typed_values(word)?;
                check(self.ctx().is_vector(vector) && self.ctx().is_int(index))?;
                Ok(Operation::new(Op::ExtractElement, self.ctx().scalar_type(vector), &values))
            }
            "insertelement" => {
                let (values, [vector, lane, index]) = self.typed_values(word)?;
                check(
                    self.ctx().is_vector(vector) && self.ctx().scalar_type(vector) == lane && self.ctx().is_int(index),
                )?;
                Ok(Operation::new(Op::InsertElement, vector, &values))
            }
            "shufflevector" => {
                let ([left, right, mask], [ty, other, mask_type]) = self.typed_values(word)?;
                let mask = self.shuffle_mask(ty, mask).filter(|_| ty == other);
                check(mask.is_some())?;
                let ctx = &mut self.module.ctx;
                let op = Op::ShuffleVector(ctx.index_list(&mask.unwrap_or_default()));
                Ok(Operation::new(op, ctx.shaped_like(mask_type, ctx.scalar_type(ty)), &[left, right]))
            }
            "extractvalue" => {
                let (values, [whole]) = self.typed_values(word)?;
                let (path, part) = self.aggregate_path(word, whole, at)?;
                Ok(Operation::new(Op::ExtractValue(path), part, &values))
            }
            "insertvalue" => {
                let (values, [whole, given]) = self.typed_values(word)?;
                let (path, part) = self.aggregate_path(word, whole, at)?;
                if part != given {
                    let (given, part) = (self.type_name(given), self.type_name(part));
                    return fail(
                        at,
                        format!("insertvalue operand and field disagree in type: '{given}' instead of '{part}'"),
                    );
                }
                Ok(Operation::new(Op::InsertValue(path), whole, &values))
            }
            "va_arg" => {
                let list = self.typed_value()?;
                self.expect(b',', "expected ',' after vaarg operand")?;
                let (at, ty) = (self.at(), self.ty()?);
                ensure(self.ctx().is_first_class(ty), at, "va_arg requires operand with first class type")?;
                Ok(Operation::new(Op::VaArg, ty, &[list]))
            }
            _ => {
                let (values, [ty]) = self.typed_values(word)?;
                let valid = word == "freeze" || self.ctx().is_float(self.ctx().scalar_type(ty));
                ensure(valid, at, "invalid operand type for instruction")?;
                Ok(Operation::new(if word == "freeze" { Op::Freeze } else { Op::FNeg }, ty, &values))
            }
        }
    }

    fn shuffle_mask(&mut self, ty: Type, mask: Value) -> Option<Vec<u32>> {
        let (ctx, mask) = (&mut self.module.ctx, mask.as_const()?);
        let (len, scalable) = ctx.vector_shape(ty)?;
        let &TypeKind::Vector { element: Type::I32, len: lanes @ ..=IndexList::MOST_LANES, scalable: same } =
            ctx.type_kind(ctx.constant_type(mask))
        else {
            return None;
        };
        let lane = |index: u32| {
            let lane = ctx.element(mask, index.into())?;
            match ctx.constant(lane) {
                ConstantKind::Int(lane) => {
                    Some(lane.low_u64() as u32).filter(|&lane| if scalable { lane == 0 } else { lane / 2 < len })
                }
                _ => ctx.is_undef_or_poison(lane).then_some(IndexList::POISON_LANE),
            }
        };
        (0..lanes).map(lane).collect::<Option<_>>().filter(|_| same == scalable)
    }

    fn aggregate_path(&mut self, word: &str, whole: Type, at: usize) -> Result<(IndexList, Type)> {
        ensure(self.is(b','), self.at(), "expected ',' as start of index list")?;
        let mut path = Vec::new();
        while self.eat_operand_comma() {
            path.push(self.u32()?);
        }
        ensure(!path.is_empty(), self.at(), "expected index")?;
        match self.ctx().type_at_path(whole, &path) {
            Some(part) => Ok((self.module.ctx.index_list(&path), part)),
            None if self.ctx().is_aggregate(whole) => fail(at, format!("invalid indices for {word}")),
            None => fail(at, format!("{word} operand must be aggregate type")),
        }
    }
}
