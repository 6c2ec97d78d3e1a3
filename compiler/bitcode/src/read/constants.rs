//! Reads constants. A record may name later ones, so a block is read whole before any is built.

use flint_ir::{
    BinaryOp, Block, CastOp, ConstExpr, Constant, ConstantKind, Context, Flags, Float, FloatKind, FloatPredicate,
    IndexList, InlineAsm, Int, IntPredicate, Op, Type, TypeKind, fold,
};

use super::stream::Record;
use super::{Error, MAX_NESTING, Reader, Result, decode, ensure};
use crate::codes::{block, constant as code, decode_flags, decode_signed};

const WRONG_TYPE: &str = "a constant has the wrong type";

pub(super) fn wide_int(width: u64, words: &[u64]) -> Result<Int> {
    ensure((1..=Int::MAX_WIDTH.into()).contains(&width), "an integer's width is out of range")?;
    Ok(Int::from_words(width as u32, &words.iter().map(|&word| decode_signed(word) as u64).collect::<Vec<_>>()))
}

pub(super) fn range(record: &mut Record<'_>, width: u64) -> Result<(Int, Int)> {
    let counts = if width > 64 { record.next()? } else { 1 << 32 | 1 };
    Ok((wide_int(width, record.take(counts & u64::from(u32::MAX))?)?, wide_int(width, record.take(counts >> 32)?)?))
}

pub(super) fn binary_op(ctx: &Context, ty: Type, number: u64) -> Result<Op> {
    let op = decode(BinaryOp::from_code, "operator", number)?;
    let op = if ctx.is_float(ctx.scalar_type(ty)) {
        op.float_form()
    } else {
        Some(op).filter(|_| ctx.is_int(ctx.scalar_type(ty)))
    };
    op.map(Op::Binary).ok_or(Error::Malformed("an operator does not suit its type"))
}

pub(super) fn comparison(number: u64) -> Result<Op> {
    let op = IntPredicate::from_code(number).map(Op::ICmp).or(FloatPredicate::from_code(number).map(Op::FCmp));
    op.ok_or(Error::Unknown("predicate", number))
}

/// The operation and result type of a shuffle of vectors of type `ty`.
pub(super) fn shuffle(ctx: &mut Context, ty: Type, mask: Option<Constant>) -> Result<(Op, Type)> {
    let mut build = || {
        let (mask, len) = (mask?, ctx.vector_shape(ty)?.0);
        let count = ctx
            .vector_shape(ctx.constant_type(mask))
            .map(|shape| shape.0)
            .filter(|&count| count <= IndexList::MOST_LANES)?;
        let lane = |index: u32| match ctx.element(mask, index.into()).map(|lane| ctx.as_int(lane))? {
            Some(lane) => u32::try_from(lane.to_u64()?).ok().filter(|lane| lane / 2 < len),
            None => Some(IndexList::POISON_LANE),
        };
        let lanes: Vec<u32> = (0..count).map(lane).collect::<Option<_>>()?;
        Some((Op::ShuffleVector(ctx.index_list(&lanes)), ctx.shaped_like(ctx.constant_type(mask), ctx.scalar_type(ty))))
    };
    build().ok_or(Error::Malformed("a shuffle mask is invalid"))
}

enum Pending<'a> {
    Unread(Type, Record<'a>),
    /// It is being built, so meeting it again is a cycle.
    Building,
    Built(Constant),
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    pending: Vec<Pending<'a>>,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn constant_block(&mut self) -> Result<()> {
        let (mut pending, mut ty) = (Vec::new(), Type::I32);
        self.records(block::CONSTANTS, |reader, record| {
            match record.code {
                code::SET_TYPE => ty = reader.ty(record)?,
                _ => pending.push(Pending::Unread(ty, std::mem::take(record))),
            }
            ensure(
                !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA) && !reader.module.ctx.is_function(ty),
                WRONG_TYPE,
            )
        })?;
        let numbers = self.values.len() as u64..(self.values.len() + pending.len()) as u64;
        let mut builder = Builder { reader: self, pending, depth: 0 };
        let constants =
            numbers.map(|number| builder.constant(number).map(flint_ir::Value::Const)).collect::<Result<Vec<_>>>()?;
        self.values.extend(constants);
        Ok(())
    }
}

impl<'a> Builder<'_, 'a> {
    fn ctx(&mut self) -> &mut Context {
        &mut self.reader.module.ctx
    }

    fn constant(&mut self, number: u64) -> Result<Constant> {
        const UNDEFINED: Error = Error::Malformed("a constant is not defined");
        let Some(index) = (number as usize).checked_sub(self.reader.values.len()) else {
            return self.reader.values[number as usize].as_const().ok_or(UNDEFINED);
        };
        let constant = match std::mem::replace(self.pending.get_mut(index).ok_or(UNDEFINED)?, Pending::Building) {
            Pending::Built(constant) => constant,
            Pending::Building => return Err(Error::Malformed("a constant contains itself")),
            Pending::Unread(ty, mut record) => {
                self.depth += 1;
                ensure(self.depth <= MAX_NESTING, "constants nest too deeply")?;
                let constant = self.build(ty, &mut record)?;
                self.depth -= 1;
                ensure(self.ctx().constant_type(constant) == ty, WRONG_TYPE).map(|()| constant)?
            }
        };
        self.pending[index] = Pending::Built(constant);
        Ok(constant)
    }

    fn of_type(&mut self, record: &mut Record<'_>, ty: Type) -> Result<Constant> {
        let constant = self.constant(record.next()?)?;
        ensure(self.ctx().constant_type(constant) == ty, WRONG_TYPE).map(|()| constant)
    }

    fn typed(&mut self, record: &mut Record<'_>) -> Result<(Type, Constant)> {
        let ty = self.reader.ty(record)?;
        Ok((ty, self.of_type(record, ty)?))
    }

    fn index(&mut self, record: &mut Record<'_>) -> Result<Constant> {
        let (ty, index) = self.typed(record)?;
        ensure(self.ctx().is_int(ty), WRONG_TYPE).map(|()| index)
    }

    fn number(&mut self, ty: Type, bits: u128) -> Result<Constant> {
        match *self.ctx().type_kind(ty) {
            TypeKind::Int(width) => Ok(self.ctx().int(Int::from_u128(width, bits))),
            TypeKind::Float(kind) => Ok(self.ctx().float(Float::from_bits(kind, bits))),
            _ => Err(Error::Malformed(WRONG_TYPE)),
        }
    }

    fn build(&mut self, ty: Type, record: &mut Record<'a>) -> Result<Constant> {
        let scalar = self.ctx().scalar_type(ty);
        let width = self.ctx().int_width(scalar).ok_or(Error::Malformed(WRONG_TYPE));
        let lane = match record.code {
            code::ZERO => return Ok(self.ctx().zero(ty)),
            code::UNDEF => return Ok(self.ctx().undef(ty)),
            code::POISON => return Ok(self.ctx().poison(ty)),
            code::INT => self.ctx().int(Int::from_i64(width?, decode_signed(record.next()?))),
            code::WIDE_INT => self.ctx().int(wide_int(width?.into(), record.rest())?),
            code::FLOAT => {
                let (first, second) = (u128::from(record.next()?), u128::from(record.optional().unwrap_or(0)));
                self.number(
                    scalar,
                    if scalar == Type::float(FloatKind::X86Fp80) {
                        first << 16 | second & 0xffff
                    } else {
                        second << 64 | first
                    },
                )?
            }
            code::STRING => return Ok(self.ctx().bytes(&record.text())),
            code::C_STRING => return Ok(self.ctx().bytes(&[record.text(), vec![0]].concat())),
            code::AGGREGATE | code::DATA => return self.aggregate(ty, record),
            code::BLOCK_ADDRESS
            | code::DSO_LOCAL_EQUIVALENT
            | code::NO_CFI
            | code::INLINE_ASM
            | code::OLD_PTRAUTH
            | code::PTRAUTH => {
                let kind = self.pointer(record)?;
                return ensure(self.ctx().is_ptr(ty), WRONG_TYPE).map(|()| self.ctx().intern_constant(ty, kind));
            }
            _ => return self.expression(ty, record).map(|expr| fold::expression(self.ctx(), ty, expr)),
        };
        Ok(self.ctx().splat(ty, lane))
    }

    fn aggregate(&mut self, ty: Type, record: &mut Record<'_>) -> Result<Constant> {
        let count = record.rest().len() as u64;
        ensure(self.ctx().element_count(ty) == Some(count), "a constant has the wrong number of elements")?;
        let element = |index| {
            let element = self.ctx().element_type(ty, index).unwrap_or(Type::VOID);
            if record.code == code::DATA {
                self.number(element, record.next()?.into())
            } else {
                self.of_type(record, element)
            }
        };
        let elements = (0..count).map(element).collect::<Result<Vec<_>>>()?;
        Ok(self.ctx().aggregate(ty, &elements))
    }

    fn pointer(&mut self, record: &mut Record<'_>) -> Result<ConstantKind> {
        if record.code == code::INLINE_ASM {
            let (ty, flags) = (self.reader.ty(record)?, record.next()?);
            ensure(self.ctx().is_function(ty), WRONG_TYPE)?;
            let mut text =
                || record.next().and_then(|length| Ok(record.take(length)?.iter().map(|&byte| byte as u8).collect()));
            let [side_effects, align_stack, intel, unwinds] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 == 1);
            let asm =
                InlineAsm { ty, template: text()?, constraints: text()?, side_effects, align_stack, intel, unwinds };
            return Ok(ConstantKind::InlineAsm(Box::new(asm)));
        } else if matches!(record.code, code::OLD_PTRAUTH | code::PTRAUTH) {
            let mut parts = [Constant::NULL; 5];
            for part in &mut parts[..if record.code == code::PTRAUTH { 5 } else { 4 }] {
                *part = self.constant(record.next()?)?;
            }
            let ctx = self.ctx();
            let [pointer, key, discriminator, address, symbol] = parts.map(|part| ctx.constant_type(part));
            let has_pointers = [pointer, address, symbol].iter().all(|&ty| ctx.is_ptr(ty));
            ensure(has_pointers && (key, discriminator) == (Type::I32, Type::I64), WRONG_TYPE)?;
            return Ok(ConstantKind::PtrAuth(Box::new(parts)));
        }
        let address = record.take(2).map(|typed| typed[1]).and_then(|number| self.constant(number))?;
        let id = self.ctx().as_global(address).ok_or(Error::Malformed("a constant must name a global"))?;
        Ok(match record.code {
            code::BLOCK_ADDRESS => {
                ConstantKind::BlockAddress(id, Block::new(record.next()?.min(i32::MAX as u64) as usize))
            }
            code::NO_CFI => ConstantKind::NoCfi(id),
            _ => ConstantKind::DsoLocalEquivalent(id),
        })
    }

    fn expression(&mut self, ty: Type, record: &mut Record<'_>) -> Result<ConstExpr> {
        let scalar = self.ctx().scalar_type(ty);
        let (op, operands, valid) = match record.code {
            code::BINARY => (
                binary_op(self.ctx(), ty, record.next()?)?,
                vec![self.of_type(record, ty)?, self.of_type(record, ty)?],
                true,
            ),
            code::FNEG => {
                (record.next().map(|_| Op::FNeg)?, vec![self.of_type(record, ty)?], self.ctx().is_float(scalar))
            }
            code::CAST => {
                let (op, (from, value)) = (decode(CastOp::from_code, "cast", record.next()?)?, self.typed(record)?);
                (Op::Cast(op), vec![value], op.is_valid(self.ctx(), from, ty))
            }
            code::SELECT => {
                let condition = self.constant(record.next()?)?;
                let (condition_type, lane_wise) =
                    (self.ctx().constant_type(condition), self.ctx().shaped_like(ty, Type::I1));
                (
                    Op::Select,
                    vec![condition, self.of_type(record, ty)?, self.of_type(record, ty)?],
                    [Type::I1, lane_wise].contains(&condition_type),
                )
            }
            code::COMPARE => {
                let ((compared, left), right) =
                    self.typed(record).and_then(|left| Ok((left, self.of_type(record, left.0)?)))?;
                let (op, lane) = (comparison(record.next()?)?, self.ctx().scalar_type(compared));
                let ctx = self.ctx();
                let suits =
                    if let Op::FCmp(_) = op { ctx.is_float(lane) } else { ctx.is_int(lane) || ctx.is_ptr(lane) };
                (op, vec![left, right], suits && ctx.shaped_like(compared, Type::I1) == ty)
            }
            code::EXTRACT_ELEMENT => {
                let ((whole, vector), index) = (self.typed(record)?, self.index(record)?);
                (Op::ExtractElement, vec![vector, index], whole != ty && self.ctx().scalar_type(whole) == ty)
            }
            code::INSERT_ELEMENT => (
                Op::InsertElement,
                vec![self.of_type(record, ty)?, self.of_type(record, scalar)?, self.index(record)?],
                scalar != ty,
            ),
            code::SHUFFLE | code::RESIZING_SHUFFLE => {
                let from = if record.code == code::SHUFFLE { ty } else { self.reader.ty(record)? };
                let (operands, mask) =
                    (vec![self.of_type(record, from)?, self.of_type(record, from)?], self.constant(record.next()?)?);
                let (op, result) = shuffle(self.ctx(), from, Some(mask))?;
                (op, operands, result == ty)
            }
            code::GEP | code::INRANGE_GEP | code::OLD_GEP | code::OLD_INBOUNDS_GEP | code::OLD_INRANGE_GEP => {
                return self.address(ty, record);
            }
            other => return Err(Error::Unknown("constant record", other)),
        };
        ensure(valid, WRONG_TYPE)?;
        Ok(ConstExpr {
            op,
            flags: decode_flags(op, record.optional().unwrap_or(0)),
            operands: operands.into(),
            inrange: None,
        })
    }

    fn address(&mut self, ty: Type, record: &mut Record<'_>) -> Result<ConstExpr> {
        let source = self.reader.ty(record)?;
        let op = Op::Gep(source);
        let flags = match record.code {
            code::OLD_GEP => Flags::empty(),
            code::OLD_INBOUNDS_GEP => Flags::INBOUNDS,
            code::OLD_INRANGE_GEP => decode_flags(op, record.next()? & 1),
            _ => decode_flags(op, record.next()?),
        };
        let inrange = (record.code == code::INRANGE_GEP)
            .then(|| record.next().and_then(|width| range(record, width)))
            .transpose()?;
        let operands = (0..record.rest().len() / 2)
            .map(|_| self.typed(record).map(|typed| typed.1))
            .collect::<Result<Box<[_]>>>()?;
        let ctx = self.ctx();
        let typed = operands.iter().map(|&operand| (ctx.constant_type(operand), Some(operand)));
        ctx.check_address(source, ty, typed).map_err(Error::Malformed)?;
        Ok(ConstExpr { op, flags, operands, inrange })
    }
}
