//! Sends each instruction that is not a terminator to the code that lowers it.

use flint_ir::{self as ir, BinaryOp, Flags, IntPredicate, Op};

use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Result, unsupported};
use crate::lir::{Cond, Value};

pub fn condition(predicate: IntPredicate) -> Cond {
    match predicate {
        IntPredicate::Eq => Cond::Eq,
        IntPredicate::Ne => Cond::Ne,
        IntPredicate::Ult => Cond::Ult,
        IntPredicate::Ule => Cond::Ule,
        IntPredicate::Ugt => Cond::Ugt,
        IntPredicate::Uge => Cond::Uge,
        IntPredicate::Slt => Cond::Slt,
        IntPredicate::Sle => Cond::Sle,
        IntPredicate::Sgt => Cond::Sgt,
        IntPredicate::Sge => Cond::Sge,
    }
}

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, inst: ir::Inst) -> Result<Parts> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        match data.op {
            Op::Alloca { ty, align, .. } => self.alloca(inst, ty, align.bytes()),
            Op::Load(access) => self.load_instruction(data.ty, operands[0], access),
            Op::Store(access) => self.store_instruction(operands[0], operands[1], access).map(|()| Parts::new()),
            Op::CmpXchg { access, .. } => self.compare_exchange(operands, access),
            Op::AtomicRmw(op, access) => self.read_modify_write(op, inst, access),
            Op::Fence(ordering, scope) => {
                self.fence_instruction(ordering, scope);
                Ok(Parts::new())
            }
            Op::Call(call) => self.call_instruction(inst, &call, None),
            Op::VaArg => self.next_argument(operands[0], data.ty),
            op => {
                if !self.facts.arithmetic.has_vectors || !self.ctx.is_vector(data.ty) {
                    return self.operation(op, data.ty, data.flags, operands);
                }
                self.record_mask(inst)?;
                self.operation(op, data.ty, data.flags, operands).map(|parts| self.lanes_from_mask(inst, parts))
            }
        }
    }

    /// An operation that depends on nothing but its operands, and so may also be a constant expression.
    pub(super) fn operation(&mut self, op: Op, ty: ir::Type, flags: Flags, operands: &[ir::Value]) -> Result<Parts> {
        match op {
            Op::Gep(source) => self.element_pointer(source, ty, operands),
            Op::Cast(op) => self.cast(op, operands[0], ty, flags),
            Op::Freeze => self.parts(operands[0]),
            Op::ExtractElement => self.extract_element(operands[0], operands[1]),
            Op::InsertElement => self.insert_element(operands[0], operands[1], operands[2]),
            Op::ShuffleVector(mask) => self.shuffle(operands[0], operands[1], self.ctx.indices(mask)),
            Op::ExtractValue(path) => {
                let range = self.part_range(self.type_of(operands[0]), self.ctx.indices(path))?;
                Ok(Parts::from_slice(&self.parts(operands[0])?[range]))
            }
            Op::InsertValue(path) => {
                let (mut parts, element) = (self.parts(operands[0])?, self.parts(operands[1])?);
                parts[self.part_range(ty, self.ctx.indices(path))?].copy_from_slice(&element);
                Ok(parts)
            }
            Op::Select => {
                let (taken, other) = (self.parts(operands[1])?, self.parts(operands[2])?);
                if self.ctx.is_vector(self.type_of(operands[0])) {
                    return self.select_lanes(operands[0], self.shape(ty)?, &taken, &other);
                }
                let condition = self.parts(operands[0])?[0];
                Ok(self.select(condition, &taken, &other))
            }
            Op::FNeg => {
                let (shape, value) = (self.shape(ty)?, self.parts(operands[0])?);
                self.change_sign(shape, &value, BinaryOp::Xor)
            }
            Op::Binary(op) => {
                let (a, b) = (self.parts(operands[0])?, self.parts(operands[1])?);
                self.binary(op, flags, self.shape(ty)?, &a, &b)
            }
            Op::ICmp(_) | Op::FCmp(_) => {
                let (a, b) = (self.parts(operands[0])?, self.parts(operands[1])?);
                let shape = self.shape(self.type_of(operands[0]))?;
                self.map_lanes(&[(shape, &a), (shape, &b)], Scalar::BOOL, |this, lanes| match (op, shape.element) {
                    (Op::FCmp(predicate), Scalar::Float(kind)) => {
                        this.float_compare(predicate, kind, lanes[0], lanes[1]).map(one)
                    }
                    (Op::ICmp(predicate), element) => {
                        Ok(one(this.int_compare(condition(predicate), element.bits(), lanes[0], lanes[1])))
                    }
                    _ => unreachable!("the verifier lets only floats be compared as floats"),
                })
            }
            op => unsupported(format_args!("the instruction '{}'", op.name())),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        shape: Shape,
        a: &[Value],
        b: &[Value],
    ) -> Result<Parts> {
        if let Some(lane) = shape.lane {
            let shortcut = match op {
                BinaryOp::Mul => self.builtin("flint.multiply", &[shape], &[(shape, a), (shape, b)]),
                _ => None,
            };
            let packed = shortcut.or_else(|| self.wide_binary(op, shape, a, b));
            if let Some(packed) = packed.or_else(|| self.packed_binary(op, lane, shape.len, a, b)) {
                return Ok(packed);
            }
        }
        self.map_lanes(&[(shape, a), (shape, b)], shape.element, |this, lanes| match shape.element {
            Scalar::Float(kind) => this.float_binary(op, kind, lanes[0], lanes[1]),
            Scalar::Int(bits) if op.is_division() => {
                this.divide(op, flags.contains(Flags::EXACT), bits, lanes[0], lanes[1])
            }
            // As an addition, it can fold into an address.
            Scalar::Int(bits @ (32 | 64)) if flags.contains(Flags::DISJOINT) && bits <= this.word.bits() => {
                Ok(one(this.b.add(lanes[0][0], lanes[1][0])))
            }
            Scalar::Int(bits) => Ok(this.int_binary(op, bits, lanes[0], lanes[1])),
        })
    }

    pub(super) fn select(&mut self, condition: Value, taken: &[Value], other: &[Value]) -> Parts {
        taken.iter().zip(other).map(|(&taken, &other)| self.b.select(condition, taken, other)).collect()
    }

    fn element_pointer(&mut self, source: ir::Type, ty: ir::Type, operands: &[ir::Value]) -> Result<Parts> {
        let shape = self.shape(ty)?;
        let bits = shape.element.bits();
        if self.ctx.is_scalable(source) {
            return unsupported("a scalable vector");
        }
        let mut inputs = smallvec::SmallVec::<[(Shape, Parts); 4]>::new();
        for &operand in operands {
            inputs.push((self.shape(self.type_of(operand))?, self.parts(operand)?));
        }
        let views: smallvec::SmallVec<[_; 4]> = inputs.iter().map(|(shape, parts)| (*shape, &parts[..])).collect();
        self.map_lanes(&views, shape.element, |this, lanes| {
            let (mut address, mut offset, mut current) = (lanes[0][0], 0i64, source);
            for (place, index) in lanes.iter().enumerate().skip(1) {
                let index = this.int_cast(index, views[place].0.element.bits(), bits, true)[0];
                let known = this.b.constant(index);
                let mut stride = this.ctx.size_of(source) as i64;
                if place > 1 {
                    let (outer, field) = (current, known.unwrap_or(0) as u64);
                    current = this.ctx.element_type(outer, field).expect("the verifier checks indices");
                    if this.ctx.is_struct(outer) {
                        offset = offset.wrapping_add(this.ctx.field_offset(outer, field as usize) as i64);
                        continue;
                    }
                    stride = this.ctx.stride_in(outer) as i64;
                }
                match known {
                    Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                    None => {
                        let scaled = this.scale(index, stride);
                        address = this.b.add(address, scaled);
                    }
                }
            }
            Ok(one(this.b.add_imm(address, offset)))
        })
    }

    /// Multiplies, leaving a small power of two for last so that an addressing mode can take it.
    fn scale(&mut self, index: Value, stride: i64) -> Value {
        let twos = stride.trailing_zeros();
        if twos > 3 || !matches!(stride >> twos, 3 | 5 | 9) {
            return self.b.mul_imm(index, stride);
        }
        let odd = self.b.mul_imm(index, stride >> twos);
        self.b.shl_imm(odd, twos.into())
    }
}
