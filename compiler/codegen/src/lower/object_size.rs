//! `llvm.objectsize`: the bytes from a pointer to the end of its object, which `_FORTIFY_SOURCE` checks against.

use flint_ir::{self as ir, AttrKind, ConstantKind, GlobalKind};

use super::{Lowering, Parts};
use crate::error::Result;
use crate::lir::{Cond, Value};

/// How many values one question may look at. This also ends the walk around a loop of phis.
const MAX_STEPS: u32 = 64;

/// One question, and what is left of its budget.
struct Query {
    /// Of several possible objects, the smallest counts.
    wants_least: bool,
    null_is_unknown: bool,
    steps: u32,
}

/// The size of an object, as `bytes` times the factors.
struct Size {
    bytes: u64,
    factors: Vec<ir::Value>,
}

impl<'a> Lowering<'a> {
    pub(super) fn object_size(&mut self, ty: ir::Type, args: &[ir::Value]) -> Result<Parts> {
        let [wants_least, null_is_unknown, is_dynamic] = [1, 2, 3].map(|index| self.known_int(args[index]) == Some(1));
        let (bits, mut query) = (self.scalar(ty)?.bits(), Query { wants_least, null_is_unknown, steps: MAX_STEPS });
        if is_dynamic && bits >= self.word.bits() {
            let address = self.word_value(args[0])?;
            if let Some(bytes) = self.bytes_left_at_run_time(args[0], address, &mut query)? {
                return Ok(self.int_cast(&[bytes], self.word.bits(), bits, false));
            }
            query.steps = MAX_STEPS;
        }
        let known = self.bytes_left(args[0], 0, &mut query).filter(|&bytes| bits >= 64 || bytes >> bits == 0);
        let unknown = if wants_least { 0 } else { -1 };
        Ok(self.int_of(bits, known.map_or(unknown, |bytes| bytes as i64)))
    }

    /// The operation and the operands of an instruction or a constant expression.
    fn definition(&self, value: ir::Value) -> Option<(ir::Op, Vec<ir::Value>)> {
        match value {
            ir::Value::Inst(inst) => Some((self.body[inst].op, self.body.operands(inst).to_vec())),
            ir::Value::Const(constant) if let ConstantKind::Expr(expr) = self.ctx.constant(constant) => {
                Some((expr.op, expr.operands.iter().map(|&operand| operand.into()).collect()))
            }
            _ => None,
        }
    }

    /// The size of the object that starts at a pointer.
    fn size_of_object(&self, pointer: ir::Value) -> Option<Size> {
        let fixed = |ty| Size { bytes: self.ctx.size_of(ty), factors: Vec::new() };
        match pointer {
            ir::Value::Arg(index) => {
                let attrs = self.ctx.attr_list_data(self.function.attrs).param(index as usize);
                self.ctx.attr_type(attrs, AttrKind::ByVal).map(fixed)
            }
            ir::Value::Inst(inst) => match self.body[inst].op {
                ir::Op::Alloca { ty, .. } => Some(Size { factors: vec![self.body.operand(inst, 0)], ..fixed(ty) }),
                ir::Op::Call(call) | ir::Op::Invoke(call) => {
                    let lists = self.attribute_lists(inst, &call);
                    // The upper half is the index of the size, and the lower one that of the count or all ones.
                    let packed = lists.iter().find_map(|list| self.ctx.attr_int(list.function, AttrKind::AllocSize))?;
                    let args = self.body.call_args(inst);
                    let factors = [packed >> 32, packed & 0xffff_ffff].map(|index| args.get(index as usize).copied());
                    Some(Size { bytes: 1, factors: factors.into_iter().flatten().collect() })
                }
                _ => None,
            },
            _ => {
                let global = &self.module.globals[self.module.as_global(pointer)?];
                let is_final = !global.is_declaration()
                    && !global.linkage.is_interposable()
                    && global.linkage != ir::Linkage::Appending;
                global.variable().filter(|_| is_final).map(|_| fixed(global.value_type))
            }
        }
    }

    /// The bytes that are left `offset` bytes past a pointer, if that is a constant.
    fn bytes_left(&self, pointer: ir::Value, offset: i64, query: &mut Query) -> Option<u64> {
        query.steps = query.steps.checked_sub(1)?;
        if let Some(size) = self.size_of_object(pointer) {
            let mut bytes = size.bytes;
            for factor in size.factors {
                bytes = bytes.checked_mul(self.known_int(factor)?)?;
            }
            return Some(u64::try_from(offset).map_or(0, |offset| bytes.saturating_sub(offset)));
        }
        if pointer == ir::Constant::NULL.into() {
            return if query.null_is_unknown { None } else { Some(0) };
        }
        if let Some(global) = self.module.as_global(pointer).map(|id| &self.module.globals[id]) {
            let GlobalKind::Alias(aliasee) = global.kind else { return None };
            return if global.linkage.is_interposable() {
                None
            } else {
                self.bytes_left(aliasee.into(), offset, query)
            };
        }
        let (op, operands) = self.definition(pointer)?;
        let choices: Vec<ir::Value> = match op {
            ir::Op::Gep(source) => {
                let index = |index: &ir::Value| Some(self.ctx.as_int(index.as_const()?)?.low_i64());
                let indices: Vec<i64> = operands[1..].iter().map(index).collect::<Option<_>>()?;
                return self.bytes_left(operands[0], offset.checked_add(self.ctx.offset_of(source, &indices)?)?, query);
            }
            ir::Op::Cast(ir::CastOp::BitCast) => operands,
            ir::Op::Select => operands[1..].to_vec(),
            ir::Op::Phi => operands.into_iter().step_by(2).collect(),
            _ => return None,
        };
        let sizes = choices.into_iter().map(|choice| self.bytes_left(choice, offset, query));
        let sizes = sizes.collect::<Option<Vec<u64>>>()?.into_iter();
        if query.wants_least { sizes.min() } else { sizes.max() }
    }

    /// The bytes that are left at `address`, which was derived from `pointer`.
    fn bytes_left_at_run_time(
        &mut self,
        pointer: ir::Value,
        address: Value,
        query: &mut Query,
    ) -> Result<Option<Value>> {
        let Some(steps) = query.steps.checked_sub(1) else { return Ok(None) };
        query.steps = steps;
        if let Some(size) = self.size_of_object(pointer) {
            let mut bytes = self.b.int(self.word, size.bytes as i64);
            for factor in size.factors {
                let factor = self.word_value(factor)?;
                bytes = self.b.mul(bytes, factor);
            }
            let start = self.word_value(pointer)?;
            let offset = self.b.sub(address, start);
            let (is_inside, left) = (self.b.compare(Cond::Ult, offset, bytes), self.b.sub(bytes, offset));
            let none = self.b.zero(self.word);
            return Ok(Some(self.b.select(is_inside, left, none)));
        }
        match self.definition(pointer) {
            Some((ir::Op::Gep(_), operands)) => self.bytes_left_at_run_time(operands[0], address, query),
            Some((ir::Op::Select, operands)) => {
                let Some(taken) = self.bytes_left_at_run_time(operands[1], address, query)? else { return Ok(None) };
                let Some(other) = self.bytes_left_at_run_time(operands[2], address, query)? else { return Ok(None) };
                let condition = self.parts(operands[0])?[0];
                Ok(Some(self.b.select(condition, taken, other)))
            }
            _ => Ok(None),
        }
    }
}
