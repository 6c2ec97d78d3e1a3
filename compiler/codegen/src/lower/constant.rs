//! Constants and the addresses of globals.

use flint_ir::{self as ir, ConstantKind, Int};

use super::{Lowering, Parts, Scalar, one};
use crate::error::{Result, unsupported};
use crate::lir::{Op, Symbol, TlsModel, Value};

impl Lowering<'_> {
    pub(super) fn constant(&mut self, constant: ir::Constant) -> Result<Parts> {
        let ty = self.ctx.constant_type(constant);
        let address = match self.ctx.constant(constant) {
            ConstantKind::Int(value) => return self.scalar(ty).map(|_| self.int_constant(value)),
            ConstantKind::Float(value) => return Ok(self.float_constant(*value)),
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => return self.zeros(ty),
            ConstantKind::Bytes(bytes) => {
                return Ok(bytes.iter().map(|&byte| self.int_of(8, byte.into())[0]).collect());
            }
            ConstantKind::Splat(lane) => {
                let (shape, lane) = (self.shape(ty)?, self.constant(*lane)?);
                return Ok(self.join_lanes(shape, &vec![lane; shape.len]));
            }
            ConstantKind::Aggregate(elements) => {
                let elements = elements.iter().map(|&element| self.constant(element)).collect::<Result<Vec<_>>>()?;
                return Ok(match self.ctx.is_vector(ty) {
                    true => self.join_lanes(self.shape(ty)?, &elements),
                    false => elements.into_iter().flatten().collect(),
                });
            }
            ConstantKind::Expr(expr) => {
                let operands: Vec<ir::Value> = expr.operands.iter().map(|&operand| operand.into()).collect();
                return self.operation(expr.op, ty, expr.flags, &operands);
            }
            ConstantKind::Global(id) | ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id) => {
                self.address_of(*id)
            }
            ConstantKind::BlockAddress(id, block) => self.symbol_address(self.symbols.block(*id, *block).clone()),
            ConstantKind::PtrAuth(_) => return unsupported("a ptrauth constant"),
            ConstantKind::InlineAsm(_) => return unsupported("the address of inline assembly"),
        };
        Ok(self.int_cast(&[address], self.word.bits(), self.scalar(ty)?.bits(), false))
    }

    pub(super) fn zeros(&mut self, ty: ir::Type) -> Result<Parts> {
        Ok(self.part_types(ty)?.into_iter().map(|(ty, _)| self.b.zero(ty)).collect())
    }

    /// The spare bits copy the sign, which makes small negative numbers small immediates.
    pub(super) fn int_constant(&mut self, value: &Int) -> Parts {
        let (ty, count) = self.int_layout(value.width());
        if count == 1 {
            return one(self.b.int(ty, if value.width() == 1 { value.low_i64() & 1 } else { value.low_i64() }));
        }
        let full = value.sext_or_trunc(ty.bits() * count as u32);
        let offsets = (0..count).map(|index| index * ty.bits() as usize);
        offsets.map(|offset| self.b.int(ty, (full.word(offset / 64) >> (offset % 64)) as i64)).collect()
    }

    pub(super) fn int_of(&mut self, bits: u32, value: i64) -> Parts {
        self.int_constant(&Int::from_i64(bits, value))
    }

    pub(super) fn float_constant(&mut self, value: ir::Float) -> Parts {
        match Scalar::Float(value.kind()).native() {
            Some(ty) => one(self.b.int(ty, value.bits() as i64)),
            None => self.int_constant(&Int::from_u128(value.kind().bits(), value.bits())),
        }
    }

    pub(super) fn float_of(&mut self, kind: ir::FloatKind, value: f64) -> Parts {
        self.float_constant(ir::Float::from_f64(kind, value))
    }

    pub(super) fn symbol_address(&mut self, symbol: Symbol) -> Value {
        let op = if symbol.local { Op::Symbol } else { Op::Got };
        let symbol = self.intern(symbol);
        self.b.floating(op(symbol), self.word, 0)
    }

    fn address_of(&mut self, id: ir::GlobalId) -> Value {
        let (global, symbol) = (&self.module.globals[id], self.symbols.global(id).clone());
        let Some(asked) = global.thread_local else { return self.symbol_address(symbol) };
        let in_executable = !self.target.may_be_shared();
        let is_here =
            global.is_dso_local() || !global.is_declaration() && global.linkage != ir::Linkage::AvailableExternally;
        let model = match asked {
            _ if self.target.is_darwin() => TlsModel::Dynamic,
            ir::TlsModel::LocalExec => TlsModel::LocalExec,
            _ if in_executable && is_here => TlsModel::LocalExec,
            _ if in_executable || asked == ir::TlsModel::InitialExec => TlsModel::InitialExec,
            _ => TlsModel::Dynamic,
        };
        self.b.function.tables.makes_calls |= model == TlsModel::Dynamic || self.target.calls_for_thread_pointer();
        let symbol = self.intern(symbol);
        self.b.pure(Op::ThreadLocal(symbol, model), self.word, &[], 0)
    }
}
