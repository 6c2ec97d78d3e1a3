//! Atomic accesses. Whatever the processor cannot do in one step becomes a loop around a compare-and-swap.

use flint_ir::{self as ir, BinaryOp, Ordering, RmwOp};

use super::memory::{ALIGNED, Access};
use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::Result;
use crate::facts::MemoryOrder;
use crate::lir::{Call, Callee, Cond, InRegisters, Op, Ty, Update, Value};
use crate::mir::Reg;

/// The run-time library's number for sequential consistency.
const SEQUENTIAL: i64 = 5;

impl Lowering<'_> {
    /// Whether the target can compare and swap this without the library's locks.
    fn is_swappable(&self, bits: u32, access: ir::Access) -> bool {
        let words = if self.back_end.atomics(self.target).pair_swap.is_some() { 2 } else { 1 };
        bits <= words * self.word.bits() && u64::from(bits) <= 8 * access.align.bytes()
    }

    /// Runs a sequence that takes and leaves its values in fixed registers.
    fn on_pair(&mut self, callee: Callee, args: InRegisters, results: [Reg; 2]) -> Parts {
        self.emit_call(Call::in_registers(callee, args));
        results.into_iter().map(|reg| self.receive(reg, self.word)).collect()
    }

    /// The type of an access that is one aligned machine word or less.
    fn single_access(&self, bits: u32, access: ir::Access) -> Option<Ty> {
        (bits <= self.word.bits() && u64::from(bits) <= 8 * access.align.bytes()).then(|| Ty::int(bits))
    }

    /// A fence, where the accesses themselves keep no order.
    fn barrier(&mut self, needed: bool) {
        if needed && self.facts.memory.order == MemoryOrder::Fenced {
            self.b.effect(Op::Fence, Ty::I32, &[], 0);
        }
    }

    pub(super) fn fence_instruction(&mut self, ordering: Ordering, scope: Option<ir::Symbol>) {
        let one_thread = scope.is_some_and(|scope| self.ctx.text(scope) == b"singlethread");
        let needs_instruction =
            !one_thread && (self.facts.memory.order != MemoryOrder::TotalStore || ordering == Ordering::SeqCst);
        self.b.effect(if needs_instruction { Op::Fence } else { Op::Barrier }, Ty::I32, &[], 0);
    }

    pub(super) fn atomic_load(&mut self, shape: Shape, address: Value, access: ir::Access) -> Result<Parts> {
        let int = Shape::from(Scalar::Int(shape.bits()));
        let (is_swappable, acquires) = (self.is_swappable(shape.bits(), access), access.ordering >= Ordering::Acquire);
        let bits = if let Some(memory) = self.single_access(shape.bits(), access) {
            let loaded = if acquires && self.facts.memory.order == MemoryOrder::AcquireRelease {
                one(self.b.effect(Op::Acquire(memory), memory.widened(), &[address], 0))
            } else {
                self.load_shape(int, address, Access { volatile: true, ..ALIGNED })
            };
            self.barrier(acquires);
            loaded
        } else if let Some((pointer, results)) = self.back_end.atomics(self.target).pair_load.filter(|_| is_swappable) {
            // A compare-and-swap would fault on memory that is read-only.
            let loaded = self.on_pair(Callee::LoadPair, InRegisters::from_slice(&[(address, pointer)]), results);
            self.barrier(acquires);
            loaded
        } else if is_swappable {
            let zero = self.int_of(shape.bits(), 0);
            self.compare_swap(shape.bits(), address, &zero, &zero, access)?
        } else {
            let buffer = self.buffer(int, None);
            self.atomic_call("__atomic_load", shape.bits(), &[address, buffer], 1)?;
            self.load_shape(int, buffer, ALIGNED)
        };
        Ok(self.shape_bits(shape, &bits))
    }

    pub(super) fn atomic_store(
        &mut self,
        shape: Shape,
        address: Value,
        value: &[Value],
        access: ir::Access,
    ) -> Result<()> {
        let bits = self.bits_of(shape, value);
        let order = self.facts.memory.order;
        match self.single_access(shape.bits(), access) {
            Some(memory) if access.ordering >= Ordering::Release && order == MemoryOrder::AcquireRelease => {
                self.b.effect(Op::Release(memory), Ty::I32, &[address, bits[0]], 0);
            }
            Some(memory) if access.ordering == Ordering::SeqCst && order == MemoryOrder::TotalStore => {
                self.b.effect(Op::Swap(memory), memory.widened(), &[address, bits[0]], 0);
            }
            Some(memory) => {
                self.barrier(access.ordering >= Ordering::Release);
                self.b.store(memory, address, 0, bits[0]);
                self.barrier(access.ordering == Ordering::SeqCst);
            }
            None if self.is_swappable(shape.bits(), access) => {
                drop(self.update(RmwOp::Xchg, shape, address, value, access)?)
            }
            None => {
                let buffer = self.buffer(shape, Some(value));
                self.atomic_call("__atomic_store", shape.bits(), &[address, buffer], 1)?;
            }
        }
        Ok(())
    }

    fn buffer(&mut self, shape: Shape, contents: Option<&[Value]>) -> Value {
        let buffer = self.aligned_slot(shape.bits().div_ceil(8).into(), self.target.stack_align());
        if let Some(value) = contents {
            self.store_shape(shape, buffer, ALIGNED, value);
        }
        buffer
    }

    /// Calls one of the library's functions for any size: the size, some pointers, then some orderings.
    fn atomic_call(&mut self, name: &str, bits: u32, pointers: &[Value], orderings: usize) -> Result<Parts> {
        let [size, ordering] = [i64::from(bits / 8), SEQUENTIAL].map(|number| self.b.int(self.word, number));
        let values = [&[size], pointers, &[ordering; 2][..orderings]].concat();
        let args: Vec<_> = values.chunks(1).map(|value| (Scalar::Int(self.word.bits()), value)).collect();
        self.library_call(name, &args, Some(Scalar::I32))
    }

    /// Returns the value that was there.
    fn compare_swap(
        &mut self,
        bits: u32,
        address: Value,
        expected: &[Value],
        new: &[Value],
        access: ir::Access,
    ) -> Result<Parts> {
        let int = Scalar::Int(bits);
        if !self.is_swappable(bits, access) {
            let [expected, new] = [expected, new].map(|value| self.buffer(int.into(), Some(value)));
            self.atomic_call("__atomic_compare_exchange", bits, &[address, expected, new], 2)?;
            return Ok(self.load_shape(int.into(), expected, ALIGNED));
        }
        let expected = self.fill(expected, bits, false);
        let atomics = self.back_end.atomics(self.target);
        if !atomics.swaps_parts_of_words && bits != self.word.bits() {
            let (full, new) = (Scalar::Int(self.container(bits)), self.fill(new, bits, false));
            let args = [(Scalar::Int(self.word.bits()), &[address][..]), (full, &expected), (full, &new)];
            return self.library_call(&format!("__sync_val_compare_and_swap_{}", bits / 8), &args, Some(full));
        }
        self.barrier(access.ordering >= Ordering::Release);
        let old = if let ([low, high], [new_low, new_high]) = (&expected[..], new) {
            let (operands, results) = atomics.pair_swap.expect("two words are swappable only with this");
            let args = [*low, *high, *new_low, *new_high, address].into_iter().zip(operands).collect();
            self.on_pair(Callee::SwapPair, args, results)
        } else {
            let memory = Ty::int(bits);
            one(self.b.effect(Op::CompareSwap(memory), memory.widened(), &[address, expected[0], new[0]], 0))
        };
        self.barrier(access.ordering >= Ordering::Acquire);
        Ok(old)
    }

    pub(super) fn compare_exchange(&mut self, operands: &[ir::Value], access: ir::Access) -> Result<Parts> {
        let (address, expected, new) = (self.pointer(operands[0])?, self.parts(operands[1])?, self.parts(operands[2])?);
        let bits = self.shape(self.type_of(operands[1]))?.bits();
        // The ordering on failure may be the stronger one.
        let access = ir::Access { ordering: access.ordering.max(Ordering::Acquire), ..access };
        let mut result = self.compare_swap(bits, address, &expected, &new, access)?;
        let succeeded = self.int_compare(Cond::Eq, bits, &result, &expected);
        result.push(succeeded);
        Ok(result)
    }

    pub(super) fn read_modify_write(&mut self, op: RmwOp, inst: ir::Inst, access: ir::Access) -> Result<Parts> {
        let (address, value) = (self.pointer(self.body.operand(inst, 0))?, self.parts(self.body.operand(inst, 1))?);
        let shape = self.shape(self.body[inst].ty)?;
        let blind = match op {
            _ if !self.back_end.atomics(self.target).updates_in_place || !self.body.is_unused(inst) => None,
            RmwOp::Add => Some(Update::Add),
            RmwOp::Sub => Some(Update::Sub),
            RmwOp::And => Some(Update::And),
            RmwOp::Or => Some(Update::Or),
            RmwOp::Xor => Some(Update::Xor),
            _ => None,
        };
        let Some((op, memory)) = blind.zip(self.single_access(shape.bits(), access)) else {
            return self.update(op, shape, address, &value, access);
        };
        self.b.effect(Op::AtomicUpdate(op, memory), Ty::I32, &[address, value[0]], 0);
        Ok(Parts::new())
    }

    fn update(
        &mut self,
        op: RmwOp,
        shape: Shape,
        address: Value,
        value: &[Value],
        access: ir::Access,
    ) -> Result<Parts> {
        let bits = shape.bits();
        if let Some(memory) = self.single_access(bits, access).filter(|_| self.back_end.atomics(self.target).exchanges)
            && matches!(op, RmwOp::Xchg | RmwOp::Add | RmwOp::Sub)
        {
            let value = self.bits_of(shape, value)[0];
            let value = if op == RmwOp::Sub { self.b.negate(value) } else { value };
            let op = if op == RmwOp::Xchg { Op::Swap(memory) } else { Op::FetchAdd(memory) };
            let old = self.b.effect(op, memory.widened(), &[address, value], 0);
            return Ok(self.shape_bits(shape, &[old]));
        }
        let guess =
            self.load_shape(Scalar::Int(bits).into(), address, Access { align: access.align.bytes(), volatile: true });
        let (header, again, done) = (self.b.block(), self.b.block(), self.b.block());
        self.b.jump(header, &guess);
        self.b.switch_to(header);
        let expected: Parts = guess.iter().map(|&part| self.b.param(header, self.b.ty(part))).collect();
        let old = self.shape_bits(shape, &expected);
        let new = self.map_lanes(&[(shape, &old), (shape, value)], shape.element, |this, lanes| {
            this.combine(op, shape.element, lanes[0], lanes[1])
        })?;
        let new = self.bits_of(shape, &new);
        let found = self.compare_swap(bits, address, &expected, &new, access)?;
        let raced = self.int_compare(Cond::Ne, bits, &found, &expected);
        self.b.branch(raced, again, done);
        self.b.switch_to(again);
        self.b.jump(header, &found);
        self.b.switch_to(done);
        Ok(old)
    }

    /// The value that an `atomicrmw` stores.
    fn combine(&mut self, op: RmwOp, scalar: Scalar, old: &[Value], value: &[Value]) -> Result<Parts> {
        let bits = scalar.bits();
        Ok(match (op, scalar) {
            (RmwOp::Xchg, _) => Parts::from_slice(value),
            (RmwOp::FAdd, Scalar::Float(kind)) => self.float_binary(BinaryOp::FAdd, kind, old, value)?,
            (RmwOp::FSub, Scalar::Float(kind)) => self.float_binary(BinaryOp::FSub, kind, old, value)?,
            (_, Scalar::Float(kind)) => {
                let (greater, nan_wins) =
                    (matches!(op, RmwOp::FMax | RmwOp::FMaximum), matches!(op, RmwOp::FMaximum | RmwOp::FMinimum));
                self.float_pick(greater, nan_wins, kind, old, value)?
            }
            (RmwOp::Add, _) => self.int_binary(BinaryOp::Add, bits, old, value),
            (RmwOp::Sub, _) => self.int_binary(BinaryOp::Sub, bits, old, value),
            (RmwOp::And, _) => self.int_binary(BinaryOp::And, bits, old, value),
            (RmwOp::Or, _) => self.int_binary(BinaryOp::Or, bits, old, value),
            (RmwOp::Xor, _) => self.int_binary(BinaryOp::Xor, bits, old, value),
            (RmwOp::Nand, _) => {
                let both = self.int_binary(BinaryOp::And, bits, old, value);
                self.int_binary_imm(BinaryOp::Xor, bits, &both, -1)
            }
            (RmwOp::Max, _) => self.int_pick(Cond::Sgt, bits, old, value),
            (RmwOp::Min, _) => self.int_pick(Cond::Slt, bits, old, value),
            (RmwOp::UMax, _) => self.int_pick(Cond::Ugt, bits, old, value),
            (RmwOp::UMin, _) => self.int_pick(Cond::Ult, bits, old, value),
            (RmwOp::USubSat, _) => self.saturating(BinaryOp::Sub, false, bits, old, value),
            (RmwOp::USubCond, _) => {
                let (difference, wraps) = self.checked(BinaryOp::Sub, false, bits, old, value);
                self.select(wraps, old, &difference)
            }
            (RmwOp::UIncWrap, _) => {
                let (next, zero) = (self.int_binary_imm(BinaryOp::Add, bits, old, 1), self.int_of(bits, 0));
                let wraps = self.int_compare(Cond::Uge, bits, old, value);
                self.select(wraps, &zero, &next)
            }
            (RmwOp::UDecWrap, _) => {
                let previous = self.int_binary_imm(BinaryOp::Sub, bits, old, 1);
                self.int_pick(Cond::Ult, bits, &previous, value)
            }
            _ => unreachable!("the verifier allows atomicrmw {} only on floats", op.name()),
        })
    }
}
