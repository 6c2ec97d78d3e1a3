//! Reads the record of each instruction.

use flint_ir::{Access, Call, CastOp, Op, Ordering, RmwOp, Symbol, TailKind, Type, Value};

use super::constants::{binary_op, comparison, shuffle};
use super::function::Progress;
use super::module::{alignment, convention};
use super::stream::Record;
use super::types::address_space;
use super::{Error, Reader, Result, decode, ensure, lookup};
use crate::codes::{bit, decode_signed, inst as code};

pub(super) struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub operands: Vec<Value>,
    /// The bits of its flags, unless they are the last number of the record.
    pub flags: Option<u64>,
}

fn ordering(record: &mut Record<'_>) -> Result<Ordering> {
    decode(Ordering::from_code, "ordering", record.next()?)
}

impl Reader<'_> {
    fn target(&self, record: &mut Record<'_>) -> Result<Value> {
        self.block_at(record.next()?).map(Value::Block)
    }

    fn targets(&self, record: &mut Record<'_>, count: u64) -> Result<Vec<Value>> {
        (0..count).map(|_| self.target(record)).collect()
    }

    fn remaining_targets(&self, record: &mut Record<'_>) -> Result<Vec<Value>> {
        self.targets(record, record.rest().len() as u64)
    }

    fn remaining_operands(&mut self, record: &mut Record<'_>) -> Result<Vec<Value>> {
        std::iter::from_fn(|| (!record.is_empty()).then(|| self.typed_operand(record))).collect()
    }

    /// Two operands of one type, and that type.
    fn pair(&mut self, record: &mut Record<'_>) -> Result<(Vec<Value>, Type)> {
        let left = self.typed_operand(record)?;
        let ty = self.type_of(left);
        Ok((vec![left, self.operand(record, ty)?], ty))
    }

    /// A type, then an operand of that type.
    fn type_and_operand(&mut self, record: &mut Record<'_>) -> Result<Value> {
        self.ty(record).and_then(|ty| self.operand(record, ty))
    }

    fn scope(&self, record: &mut Record<'_>) -> Result<Option<Symbol>> {
        lookup(&self.scopes, record.next()?, "a synchronisation scope is not defined")
    }

    fn stated_align(&self, code: u64, ty: Type) -> Result<flint_ir::Align> {
        Ok(alignment(code)?.unwrap_or_else(|| self.module.ctx.align_of(ty)))
    }

    pub(super) fn instruction(&mut self, record: &mut Record<'_>, progress: &mut Progress) -> Result<Instruction> {
        let (op, ty, operands) = match record.code {
            code::CALL | code::INVOKE | code::CALL_BR => {
                return self.call(record, std::mem::take(&mut progress.bundles));
            }
            code::GEP => {
                let (flags, source, operands) = (record.next()?, self.ty(record)?, self.remaining_operands(record)?);
                let types: Vec<Type> = operands.iter().map(|&operand| self.type_of(operand)).collect();
                let (ctx, base) =
                    (&mut self.module.ctx, *types.first().ok_or(Error::Malformed("a record is too short"))?);
                let ty = ctx.shaped_like(
                    types.iter().copied().find(|&ty| ctx.is_vector(ty)).unwrap_or(base),
                    ctx.scalar_type(base),
                );
                return Ok(Instruction { op: Op::Gep(source), ty, operands, flags: Some(flags) });
            }
            code::BINARY => self
                .pair(record)
                .and_then(|(operands, ty)| Ok((binary_op(&self.module.ctx, ty, record.next()?)?, ty, operands)))?,
            code::COMPARE => self.pair(record).and_then(|(operands, ty)| {
                Ok((comparison(record.next()?)?, self.module.ctx.shaped_like(ty, Type::I1), operands))
            })?,
            code::CAST => {
                let (value, ty) = (self.typed_operand(record)?, self.ty(record)?);
                (Op::Cast(decode(CastOp::from_code, "cast", record.next()?)?), ty, vec![value])
            }
            code::FNEG | code::FREEZE => {
                let value = self.typed_operand(record)?;
                (
                    if record.code == code::FREEZE { Op::Freeze } else { record.next().map(|_| Op::FNeg)? },
                    self.type_of(value),
                    vec![value],
                )
            }
            code::SELECT => self
                .pair(record)
                .and_then(|(values, ty)| Ok((Op::Select, ty, [vec![self.typed_operand(record)?], values].concat())))?,
            code::PHI => {
                let (ty, mut operands) = (self.ty(record)?, Vec::new());
                while record.rest().len() >= 2 {
                    let number = (self.values.len() as i64).wrapping_sub(decode_signed(record.next()?)) as u32;
                    operands.extend([self.value_at(number.into(), Some(ty))?, self.target(record)?]);
                }
                (Op::Phi, ty, operands)
            }
            code::VA_ARG => {
                self.type_and_operand(record).and_then(|list| Ok((Op::VaArg, self.ty(record)?, vec![list])))?
            }
            code::EXTRACT_ELEMENT | code::INSERT_ELEMENT | code::SHUFFLE | code::EXTRACT_VALUE | code::INSERT_VALUE => {
                self.element_operation(record)?
            }
            code::ALLOCA | code::LOAD | code::ATOMIC_LOAD | code::STORE | code::ATOMIC_STORE => {
                self.memory_operation(record)?
            }
            code::FENCE | code::CMPXCHG | code::RMW | code::OLD_RMW => self.atomic_operation(record)?,
            _ => self.control_flow(record)?,
        };
        Ok(Instruction { op, ty, operands, flags: None })
    }

    fn element_operation(&mut self, record: &mut Record<'_>) -> Result<(Op, Type, Vec<Value>)> {
        let whole = self.typed_operand(record)?;
        let ty = self.type_of(whole);
        let lane = self.module.ctx.scalar_type(ty);
        Ok(match record.code {
            code::EXTRACT_ELEMENT => (Op::ExtractElement, lane, vec![whole, self.typed_operand(record)?]),
            code::INSERT_ELEMENT => {
                (Op::InsertElement, ty, vec![whole, self.operand(record, lane)?, self.typed_operand(record)?])
            }
            code::SHUFFLE => {
                let (right, mask) = (self.operand(record, ty)?, self.typed_operand(record)?);
                shuffle(&mut self.module.ctx, ty, mask.as_const()).map(|(op, ty)| (op, ty, vec![whole, right]))?
            }
            _ => {
                let part = (record.code == code::INSERT_VALUE).then(|| self.typed_operand(record)).transpose()?;
                let path: Vec<u32> = std::iter::from_fn(|| record.optional())
                    .map(|index| index.try_into().unwrap_or(u32::MAX))
                    .collect();
                let reached = self
                    .module
                    .ctx
                    .type_at_path(ty, &path)
                    .ok_or(Error::Malformed("an aggregate's index is invalid"))?;
                let path = self.module.ctx.index_list(&path);
                part.map_or((Op::ExtractValue(path), reached, vec![whole]), |part| {
                    (Op::InsertValue(path), ty, vec![whole, part])
                })
            }
        })
    }

    fn memory_operation(&mut self, record: &mut Record<'_>) -> Result<(Op, Type, Vec<Value>)> {
        if record.code == code::ALLOCA {
            let (ty, count_type) = (self.ty(record)?, self.ty(record)?);
            let (count, bits) = (self.value_at(record.next()?, Some(count_type))?, record.next()?);
            let (align, has) =
                (self.stated_align(bits & 31 | (bits >> 8 & 7) << 5, ty)?, |bit: u64| bits >> bit & 1 == 1);
            let space = record.optional().map_or(Ok(self.module.ctx.layout().alloca_space), address_space)?;
            let op = Op::Alloca { ty, align, inalloca: has(bit::INALLOCA), swifterror: has(bit::SWIFTERROR) };
            return Ok((op, self.module.ctx.ptr_type(space), vec![count]));
        }
        let address = self.typed_operand(record)?;
        let stored =
            matches!(record.code, code::STORE | code::ATOMIC_STORE).then(|| self.typed_operand(record)).transpose()?;
        let ty = stored.map_or_else(|| self.ty(record), |value| Ok(self.type_of(value)))?;
        let mut access = Access::plain(self.stated_align(record.next()?, ty)?);
        access.volatile = record.next()? != 0;
        if matches!(record.code, code::ATOMIC_LOAD | code::ATOMIC_STORE) {
            (access.ordering, access.scope) = (ordering(record)?, self.scope(record)?);
        }
        Ok(stored.map_or((Op::Load(access), ty, vec![address]), |value| {
            (Op::Store(access), Type::VOID, vec![value, address])
        }))
    }

    fn atomic_operation(&mut self, record: &mut Record<'_>) -> Result<(Op, Type, Vec<Value>)> {
        if record.code == code::FENCE {
            return Ok((Op::Fence(ordering(record)?, self.scope(record)?), Type::VOID, Vec::new()));
        }
        ensure(record.code != code::OLD_RMW, "an atomicrmw has the form of LLVM 12 and before")?;
        let mut operands = vec![self.typed_operand(record)?, self.typed_operand(record)?];
        let ty = self.type_of(operands[1]);
        let rmw = match record.code {
            code::CMPXCHG => (None, operands.push(self.operand(record, ty)?)).0,
            _ => Some(decode(RmwOp::from_code, "atomic operation", record.next()?)?),
        };
        let (volatile, success, scope) = (record.next()? != 0, ordering(record)?, self.scope(record)?);
        let (failure, weak) = if rmw.is_none() { (ordering(record)?, record.next()? != 0) } else { (success, false) };
        let access = Access {
            align: self.stated_align(record.optional().unwrap_or(0), ty)?,
            volatile,
            ordering: success,
            scope,
        };
        Ok(match rmw {
            Some(op) => (Op::AtomicRmw(op, access), ty, operands),
            None => {
                (Op::CmpXchg { access, failure, weak }, self.module.ctx.struct_type(&[ty, Type::I1], false), operands)
            }
        })
    }

    fn control_flow(&mut self, record: &mut Record<'_>) -> Result<(Op, Type, Vec<Value>)> {
        let (op, operands) = match record.code {
            code::RET => {
                (Op::Ret, (!record.is_empty()).then(|| self.typed_operand(record)).into_iter().collect::<Result<_>>()?)
            }
            code::RESUME => (Op::Resume, vec![self.typed_operand(record)?]),
            code::UNREACHABLE => (Op::Unreachable, Vec::new()),
            code::BR if record.rest().len() == 1 => (Op::Br, self.targets(record, 1)?),
            code::BR => self
                .targets(record, 2)
                .and_then(|targets| Ok((Op::Br, [vec![self.operand(record, Type::I1)?], targets].concat())))?,
            code::SWITCH => {
                let mut operands = vec![self.type_and_operand(record)?, self.target(record)?];
                while let Some(case) = record.optional() {
                    operands.extend([self.value_at(case, None)?, self.target(record)?]);
                }
                (Op::Switch, operands)
            }
            code::INDIRECT_BR => {
                (Op::IndirectBr, [vec![self.type_and_operand(record)?], self.remaining_targets(record)?].concat())
            }
            code::CATCH_RET => (Op::CatchRet, vec![self.operand(record, Type::TOKEN)?, self.target(record)?]),
            code::CLEANUP_RET => {
                (Op::CleanupRet, [vec![self.operand(record, Type::TOKEN)?], self.remaining_targets(record)?].concat())
            }
            code::CATCH_SWITCH => {
                let (parent, count) = (self.operand(record, Type::TOKEN)?, record.next()?);
                let (handlers, unwinds) = (self.targets(record, count)?, !record.is_empty());
                return Ok((
                    Op::CatchSwitch { unwinds },
                    Type::TOKEN,
                    [vec![parent], self.targets(record, unwinds.into())?, handlers].concat(),
                ));
            }
            code::CATCH_PAD | code::CLEANUP_PAD => {
                let (parent, _count) = (self.operand(record, Type::TOKEN)?, record.next()?);
                let op = if record.code == code::CATCH_PAD { Op::CatchPad } else { Op::CleanupPad };
                return Ok((op, Type::TOKEN, [vec![parent], self.remaining_operands(record)?].concat()));
            }
            code::LANDING_PAD => {
                let (ty, cleanup, count) = (self.ty(record)?, record.next()? != 0, record.next()?);
                let clauses = (0..count)
                    .map(|_| record.next().and_then(|_| self.typed_operand(record)))
                    .collect::<Result<_>>()?;
                return Ok((Op::LandingPad { cleanup }, ty, clauses));
            }
            other => return Err(Error::Unknown("instruction record", other)),
        };
        Ok((op, Type::VOID, operands))
    }

    fn call(&mut self, record: &mut Record<'_>, bundles: Vec<(Symbol, Vec<Value>)>) -> Result<Instruction> {
        let (attrs, bits) = (self.attr_list(record.next()?)?, record.next()?);
        let has = |bit: u64| record.code == code::CALL && bits >> bit & 1 == 1;
        let tails =
            [(bit::MUST_TAIL, TailKind::MustTail), (bit::NO_TAIL, TailKind::NoTail), (bit::TAIL, TailKind::Tail)];
        let (tail, has_flags) = (tails.into_iter().find(|tail| has(tail.0)).map(|tail| tail.1), has(bit::FAST_MATH));
        let flags = if has_flags { record.next()? } else { 0 };
        let (conv, targets) = match record.code {
            code::INVOKE => (bits, self.targets(record, 2)?),
            code::CALL_BR => (
                bits >> 1,
                [self.targets(record, 1)?, record.next().and_then(|count| self.targets(record, count))?].concat(),
            ),
            _ => (bits >> 1, Vec::new()),
        };
        let mut call = Call { attrs, conv: convention(conv), tail, ..Call::new(self.ty(record)?) };
        ensure(self.module.ctx.is_function(call.ty), "a call's type is no function type")?;
        let (ret, params, variadic) = self.module.ctx.signature(call.ty);
        let (params, mut operands) = (params.to_vec(), vec![self.typed_operand(record)?]);
        for param in params {
            operands.push(self.operand(record, param)?);
        }
        ensure(variadic || record.is_empty(), "a call has too many arguments")?;
        operands.extend(self.remaining_operands(record)?);
        let tags: Vec<(Symbol, u32)> = bundles.iter().map(|(tag, inputs)| (*tag, inputs.len() as u32)).collect();
        ensure(self.module.ctx.set_bundles(&mut call, &tags), "operand bundles have too many inputs")?;
        operands.extend(bundles.into_iter().flat_map(|bundle| bundle.1).chain(targets));
        let op = match record.code {
            code::INVOKE => Op::Invoke(call),
            code::CALL_BR => Op::CallBr(call),
            _ => Op::Call(call),
        };
        Ok(Instruction { op, ty: ret, operands, flags: Some(flags) })
    }
}
