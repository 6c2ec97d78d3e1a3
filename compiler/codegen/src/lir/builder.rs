//! Appends instructions to a function, simplifying each one as it arrives.

use rustc_hash::FxHashMap;

use super::{Area, Block, BlockData, Cond, Exit, Function, Inst, Op, Origin, Simd, Slot, Ty, Value};

/// A function under construction, and the block that grows.
pub struct Builder {
    pub function: Function,
    /// The type of addresses.
    pub word: Ty,
    current: Block,
    /// What the instructions that come next are made for.
    pub origin: Origin,
    /// For each value, the number of low bits above which it is known to be zero.
    widths: Vec<u8>,
    /// The arguments that arrive sign-extended, and from how many bits.
    pub sign_extended: Vec<(Value, u32)>,
    /// Whether an offset from a symbol is free. If not, uses share the symbol's address.
    pub folds_symbol_offsets: bool,
    constants: FxHashMap<(Op, Ty, i64), Value>,
    /// The pure instructions of the current block, if they are being shared.
    available: Option<FxHashMap<Inst, Value>>,
}

macro_rules! binary_helpers {
    ($($op:ident: $($name:ident)?, $with_constant:ident;)*) => {$(
        $(pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.binary(Op::$op, a, b)
        })?

        pub fn $with_constant(&mut self, a: Value, b: i64) -> Value {
            self.binary_imm(Op::$op, a, b)
        }
    )*};
}

impl Builder {
    pub fn new(word: Ty, share_expressions: bool, capacity: usize) -> Self {
        Builder {
            function: Function {
                blocks: vec![BlockData::default()],
                insts: Vec::with_capacity(capacity),
                origins: Vec::with_capacity(capacity),
                ..Function::default()
            },
            word,
            current: Block(0),
            origin: Origin::default(),
            widths: Vec::with_capacity(capacity),
            sign_extended: Vec::new(),
            folds_symbol_offsets: true,
            constants: FxHashMap::with_capacity_and_hasher(capacity / 4, Default::default()),
            available: share_expressions.then(FxHashMap::default),
        }
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.function.constant(value)
    }

    /// The number of low bits above which the value is known to be zero.
    pub fn width(&self, value: Value) -> u32 {
        self.widths[value.index()].into()
    }

    /// Records what the source guarantees about the upper bits of a value.
    pub fn assume_width(&mut self, value: Value, bits: u32) {
        self.widths[value.index()] = self.width(value).min(bits) as u8;
    }

    pub fn current(&self) -> Block {
        self.current
    }

    pub fn data(&mut self, block: Block) -> &mut BlockData {
        &mut self.function.blocks[block.index()]
    }

    /// A new block that is laid out near the current one.
    pub fn block(&mut self) -> Block {
        let rank = self.data(self.current).rank;
        self.function.blocks.push(BlockData { rank, ..BlockData::default() });
        Block(self.function.blocks.len() as u32 - 1)
    }

    pub fn param(&mut self, block: Block, ty: Ty) -> Value {
        let value = self.allocate(Inst { op: Op::Param, ty, args: [Value::NONE; 3], imm: 0 });
        self.data(block).params.push(value);
        value
    }

    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
        self.forget_expressions();
    }

    fn forget_expressions(&mut self) {
        match &mut self.available {
            // Clearing costs as much as the capacity, which one huge block must not make every later block pay.
            Some(available) if available.capacity() > 256 => *available = FxHashMap::default(),
            Some(available) => available.clear(),
            None => {}
        }
    }

    pub fn finish(&mut self, exit: Exit) {
        self.data(self.current).exit = exit;
        self.data(self.current).exit_origin = self.origin;
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.finish(Exit::Jump(target, args.to_vec()));
    }

    pub fn branch(&mut self, condition: Value, taken: Block, other: Block) {
        match self.constant(condition) {
            Some(known) => self.jump(if known != 0 { taken } else { other }, &[]),
            None => self.finish(Exit::Branch(condition, [taken, other])),
        }
    }

    fn allocate(&mut self, inst: Inst) -> Value {
        self.widths.push(self.known_width(&inst) as u8);
        self.function.insts.push(inst);
        self.function.origins.push(self.origin);
        Value(self.function.insts.len() as u32 - 1)
    }

    fn append(&mut self, inst: Inst) -> Value {
        let value = self.allocate(inst);
        self.data(self.current).insts.push(value);
        value
    }

    /// Appends an instruction that reads or changes state, exactly as given.
    pub fn effect(&mut self, op: Op, ty: Ty, args: &[Value], imm: i64) -> Value {
        if op == Op::Call {
            // Computing a value again is cheaper than keeping it across a call.
            self.forget_expressions();
        }
        self.append(Inst { op, ty, args: padded(args), imm })
    }

    /// The value of a pure operation, which may well be an existing one.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Value], imm: i64) -> Value {
        let mut inst = Inst { op, ty, args: padded(args), imm };
        if let Some(simpler) = self.simplify(&mut inst) {
            return simpler;
        }
        if let Some(&known) = self.available.as_ref().and_then(|available| available.get(&inst)) {
            return known;
        }
        let value = self.append(inst);
        if let Some(available) = &mut self.available {
            available.insert(inst, value);
        }
        value
    }

    /// A value that belongs to no block.
    pub fn floating(&mut self, op: Op, ty: Ty, imm: i64) -> Value {
        let next = Value(self.function.insts.len() as u32);
        let value = *self.constants.entry((op, ty, imm)).or_insert(next);
        if value == next {
            self.allocate(Inst { op, ty, args: [Value::NONE; 3], imm });
        }
        value
    }

    /// A constant of any scalar type, from its bits.
    pub fn int(&mut self, ty: Ty, bits: i64) -> Value {
        self.floating(Op::Const, ty, ty.wrap(bits))
    }

    pub fn vector(&mut self, bits: u128) -> Value {
        let vectors = &mut self.function.vectors;
        let recent = vectors.iter().rev().take(64).position(|&known| known == bits);
        if recent.is_none() {
            vectors.push(bits);
        }
        let index = vectors.len() - 1 - recent.unwrap_or(0);
        self.floating(Op::Const, Ty::V128, index as i64)
    }

    pub fn zero(&mut self, ty: Ty) -> Value {
        if ty == Ty::V128 { self.vector(0) } else { self.int(ty, 0) }
    }

    pub fn stack(&mut self, area: Area, offset: i64) -> Value {
        self.floating(Op::Stack(area), self.word, offset)
    }

    /// The address of a new piece of the frame.
    pub fn slot(&mut self, size: u64, align: u64) -> Value {
        let slots = &mut self.function.tables.slots;
        slots.push(Slot { size, align });
        let area = Area::Slot(slots.len() as u32 - 1);
        self.stack(area, 0)
    }

    pub fn unary(&mut self, op: Op, ty: Ty, a: Value) -> Value {
        self.pure(op, ty, &[a], 0)
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.pure(op, self.ty(a), &[a, b], 0)
    }

    pub fn binary_imm(&mut self, op: Op, a: Value, b: i64) -> Value {
        let shifts = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::RotateRight);
        // Most offsets and shifts that lowering asks for are zero, so this saves looking the constant up.
        if b == 0 && (shifts || op == Op::Add) {
            return a;
        }
        let b = self.int(if shifts { Ty::I32 } else { self.ty(a) }, b);
        self.binary(op, a, b)
    }

    binary_helpers! {
        Add: add, add_imm;
        Sub: sub, sub_imm;
        Mul: mul, mul_imm;
        And: and, and_imm;
        Or: or, or_imm;
        Xor: xor, xor_imm;
        Shl: , shl_imm;
        LShr: , lshr_imm;
        AShr: , ashr_imm;
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.zero(self.ty(a));
        self.sub(zero, a)
    }

    pub fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.pure(Op::Compare(cond), Ty::I32, &[a, b], 0)
    }

    pub fn compare_imm(&mut self, cond: Cond, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.compare(cond, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.pure(Op::Select, self.ty(a), &[condition, a, b], 0)
    }

    pub fn simd(&mut self, op: Simd, lane: Ty, args: &[Value], imm: i64) -> Value {
        self.pure(Op::Simd(op, lane), Ty::V128, args, imm)
    }

    /// Truncates or zero-extends an integer.
    pub fn resize(&mut self, value: Value, ty: Ty) -> Value {
        match (self.ty(value), ty) {
            (Ty::I32, Ty::I64) => self.unary(Op::ZeroExtend, ty, value),
            (Ty::I64, Ty::I32) => self.unary(Op::Truncate, ty, value),
            _ => value,
        }
    }

    /// Fills an integer of type `ty` from the low `bits` of `value`.
    pub fn extend(&mut self, value: Value, bits: u32, signed: bool, ty: Ty) -> Value {
        if bits >= ty.bits() {
            return self.resize(value, ty);
        }
        if !signed {
            let low = self.and_imm(value, ((1u64 << bits) - 1) as i64);
            return self.resize(low, ty);
        }
        if Ty::int(bits).bits() == bits {
            return self.unary(Op::SignExtend(Ty::int(bits)), ty, value);
        }
        let value = self.resize(value, ty);
        if bits == 1 && self.width(value) <= 1 {
            return self.negate(value);
        }
        let spare = i64::from(ty.bits() - bits);
        let high = self.shl_imm(value, spare);
        self.ashr_imm(high, spare)
    }

    pub fn load(&mut self, memory: Ty, address: Value, offset: i64) -> Value {
        let address = self.add_imm(address, offset);
        self.effect(Op::Load(memory), memory.widened(), &[address], 0)
    }

    pub fn store(&mut self, memory: Ty, address: Value, offset: i64, value: Value) {
        let address = self.add_imm(address, offset);
        let value = self.low_bits(value, memory.bits());
        self.effect(Op::Store(memory), Ty::I32, &[address, value], 0);
    }
}

fn padded(args: &[Value]) -> [Value; 3] {
    std::array::from_fn(|index| args.get(index).copied().unwrap_or(Value::NONE))
}
