//! The values of constants, once globals have addresses.

use flint_ir::eval::{self, Scalar};
use flint_ir::{BinaryOp, CastOp, ConstExpr, Constant, ConstantKind, Flags, GlobalKind, Op, Type};

use crate::machine::Machine;
use crate::shape::{
    Lanes, is_bit_packed, lane_count, mask, parts, read_int, register_count, repack, signed, write_int, write_scalar,
};
use crate::{Result, fault};

impl Machine<'_, '_> {
    /// The registers of a constant. `undef` and `poison` are zero.
    pub fn constant(&self, constant: Constant) -> Result<Vec<u64>> {
        let ctx = self.ctx;
        let ty = ctx.constant_type(constant);
        let mut words = vec![0; register_count(ctx, ty)? as usize];
        match *ctx.constant(constant) {
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison | ConstantKind::InlineAsm(_) => {}
            ConstantKind::Int(ref value) => write_int(value, &mut words),
            ConstantKind::Float(value) => write_scalar(&Scalar::Float(value), &mut words),
            ConstantKind::Bytes(ref bytes) => words = bytes.iter().map(|&byte| byte.into()).collect(),
            ConstantKind::Aggregate(ref elements) => {
                words = elements.iter().map(|&element| self.constant(element)).collect::<Result<Vec<_>>>()?.concat()
            }
            ConstantKind::Splat(lane) => words = self.constant(lane)?.repeat(lane_count(ctx, ty) as usize),
            ConstantKind::Global(id) | ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id) => {
                match self.module.globals[id].kind {
                    GlobalKind::Alias(target) => words = self.constant(target)?,
                    _ => words[0] = self.addresses[id],
                }
            }
            ConstantKind::BlockAddress(id, block) => words[0] = self.block_address(id, block),
            ConstantKind::PtrAuth(ref signed) => words = self.constant(signed[0])?,
            ConstantKind::Expr(ref expr) => self.expression(expr, ty, &mut words)?,
        }
        Ok(words)
    }

    pub fn block_address(&self, function: flint_ir::GlobalId, block: flint_ir::Block) -> u64 {
        self.addresses[function] + 1 + block.index() as u64
    }

    fn expression(&self, expr: &ConstExpr, ty: Type, result: &mut [u64]) -> Result<()> {
        let ctx = self.ctx;
        let operands = expr
            .operands
            .iter()
            .map(|&operand| Ok((self.constant(operand)?, Lanes::of(ctx, ctx.constant_type(operand)))));
        let (operands, shape) = (operands.collect::<Result<Vec<_>>>()?, Lanes::of(ctx, ty));
        if expr.op == Op::Cast(CastOp::BitCast) {
            return {
                result.copy_from_slice(&repack(&operands[0].0, operands[0].1, shape, self.memory.big_endian));
                Ok(())
            };
        }
        for (lane, words) in result.chunks_mut(shape.bits.div_ceil(64) as usize).enumerate() {
            let at = |index: usize, lane: usize| {
                let (words, shape) = &operands[index];
                read_int(shape.bits, &words[lane % shape.count as usize * shape.bits.div_ceil(64) as usize..])
            };
            let value = match expr.op {
                Op::Cast(_) => at(0, lane).zext_or_trunc(shape.bits),
                Op::Binary(op) => {
                    eval::int_binary(op, Flags::empty(), &at(0, lane), &at(1, lane)).unwrap_or(at(0, lane))
                }
                Op::ExtractElement => at(0, at(1, 0).low_u64() as usize),
                Op::InsertElement => at(usize::from(at(2, 0).low_u64() == lane as u64), lane),
                Op::ShuffleVector(picks) => {
                    let pick = ctx.indices(picks)[lane] as usize;
                    at(usize::from(pick >= operands[0].1.count as usize), pick)
                }
                Op::Gep(source) => {
                    let indices: Vec<i64> = (1..operands.len())
                        .map(|index| signed(at(index, lane).low_u64(), operands[index].1.bits.min(64)))
                        .collect();
                    let offset = ctx.offset_of(source, &indices).unwrap_or(0);
                    flint_ir::Int::new(shape.bits, at(0, lane).low_u64().wrapping_add_signed(offset) & mask(shape.bits))
                }
                op => return fault(format!("a constant {} cannot be evaluated", op.name())),
            };
            write_int(&value, words);
        }
        Ok(())
    }

    /// Writes an initializer into zeroed memory.
    pub fn initialize(&mut self, address: u64, constant: Constant) -> Result<()> {
        let (ctx, ty) = (self.ctx, self.ctx.constant_type(constant));
        match ctx.constant(constant) {
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Ok(()),
            ConstantKind::Bytes(bytes) => Ok(self.memory.write(address, bytes)?),
            ConstantKind::Aggregate(elements) if !ctx.is_vector(ty) => parts(ctx, ty)
                .zip(elements)
                .try_for_each(|((_, offset), &element)| self.initialize(address + offset, element)),
            ConstantKind::Expr(expr) if ty == Type::I32 && expr.op == Op::Cast(CastOp::Trunc) => {
                let whole = self.constant(expr.operands[0])?[0];
                if let ConstantKind::Expr(inner) = ctx.constant(expr.operands[0])
                    && inner.op == Op::Binary(BinaryOp::Sub)
                {
                    self.distances.insert(address, whole);
                }
                self.store_value(address, ty, &[whole & mask(32)])
            }
            _ => self.constant(constant).and_then(|words| self.store_value(address, ty, &words)),
        }
    }

    /// Stores the registers of any value.
    pub fn store_value(&mut self, address: u64, ty: Type, mut words: &[u64]) -> Result<()> {
        let ctx = self.ctx;
        if ctx.is_aggregate(ty) || ctx.is_vector(ty) && !is_bit_packed(ctx, ty) {
            return parts(ctx, ty).take_while(|_| ctx.store_size_of(ty) > 0).try_for_each(|(part, offset)| {
                self.store_value(
                    address + offset,
                    part,
                    words.split_off(..register_count(ctx, part)? as usize).unwrap_or(&[]),
                )
            });
        }
        let shape = Lanes::of(ctx, ty);
        let joined = repack(words, shape, shape.joined(), self.memory.big_endian);
        Ok(self.memory.store(address, ctx.store_size_of(ty), &joined)?)
    }
}
