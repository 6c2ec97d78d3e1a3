//! Reads the type table.
//!
//! With typed pointers a struct could be named before its record, but only from behind a pointer. Pointees are
//! not needed here, so every type that matters is defined before its use.

use flint_ir::{FloatKind, Int, SideTable, Type, TypeKind};

use super::stream::Record;
use super::{Error, MAX_NESTING, Reader, Result, ensure};
use crate::codes::{block, float_type_code, types as code};

pub(super) fn address_space(number: u64) -> Result<u32> {
    ensure(number < 1 << 24, "an address space is too large").map(|()| number as u32)
}

impl Reader<'_> {
    pub(super) fn type_block(&mut self) -> Result<()> {
        let (mut name, mut depths) = (Vec::new(), SideTable::<Type, usize>::new());
        self.records(block::TYPES, |reader, record| {
            match record.code {
                code::COUNT => {}
                code::NAME => name = record.text(),
                _ => {
                    let ty = reader.type_record(record, &std::mem::take(&mut name))?;
                    depths[ty] =
                        1 + reader.module.ctx.contained_types(ty).map(|inner| depths[inner]).max().unwrap_or(0);
                    ensure(depths[ty] <= MAX_NESTING + 1, "types nest too deeply")?;
                    reader.types.push(ty);
                }
            }
            Ok(())
        })
    }

    fn element(&self, record: &mut Record<'_>) -> Result<Type> {
        let ty = self.ty(record)?;
        let valid =
            !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) && !self.module.ctx.is_function(ty);
        ensure(valid, "an element type is invalid").map(|()| ty)
    }

    fn rest_as(
        &self,
        record: &mut Record<'_>,
        read: fn(&Self, &mut Record<'_>) -> Result<Type>,
    ) -> Result<Box<[Type]>> {
        (0..record.rest().len()).map(|_| read(self, record)).collect()
    }

    fn type_record(&mut self, record: &mut Record<'_>, name: &[u8]) -> Result<Type> {
        let kind = match record.code {
            code::VOID => TypeKind::Void,
            code::LABEL => TypeKind::Label,
            code::METADATA => TypeKind::Metadata,
            code::TOKEN => TypeKind::Token,
            code::AMX => TypeKind::X86Amx,
            code::MMX => TypeKind::Vector { element: Type::I64, len: 1, scalable: false },
            code::INT => {
                let width = record.next()?;
                ensure((1..=Int::MAX_WIDTH.into()).contains(&width), "an integer's width is out of range")?;
                TypeKind::Int(width as u32)
            }
            code::POINTER => TypeKind::Ptr(address_space(record.next()?)?),
            code::TYPED_POINTER => TypeKind::Ptr(address_space(record.rest().get(1).copied().unwrap_or(0))?),
            code::ARRAY => TypeKind::Array { len: record.next()?, element: self.element(record)? },
            code::VECTOR => {
                let (len, element) = (u32::try_from(record.next()?).unwrap_or(0), self.element(record)?);
                let ctx = &self.module.ctx;
                ensure(len > 0 && !ctx.is_aggregate(element) && !ctx.is_vector(element), "a vector type is invalid")?;
                TypeKind::Vector { element, len, scalable: record.optional().is_some_and(|scalable| scalable != 0) }
            }
            code::STRUCT => {
                TypeKind::Struct { packed: record.next()? != 0, fields: self.rest_as(record, Self::element)? }
            }
            code::OPAQUE => return Ok(self.module.ctx.new_named_struct(name)),
            code::NAMED_STRUCT => {
                let (packed, fields) = (record.next()? != 0, self.rest_as(record, Self::element)?);
                let ty = self.module.ctx.new_named_struct(name);
                self.module.ctx.set_struct_body(ty, &fields, packed);
                return Ok(ty);
            }
            code::FUNCTION => {
                let (variadic, ret, params) = (record.next()? != 0, self.ty(record)?, self.rest_as(record, Self::ty)?);
                let is_value = |&ty: &Type| ty != Type::LABEL && !self.module.ctx.is_function(ty);
                ensure(
                    is_value(&ret) && params.iter().all(is_value) && !params.contains(&Type::VOID),
                    "a function type is invalid",
                )?;
                TypeKind::Function { ret, params, variadic }
            }
            code::TARGET => {
                let types = (0..record.next()?).map(|_| self.ty(record)).collect::<Result<_>>()?;
                TypeKind::Target {
                    name: self.module.ctx.symbol(name),
                    types,
                    ints: record.rest().iter().map(|&int| int as u32).collect(),
                }
            }
            other => {
                let format = FloatKind::ALL.iter().find(|&&kind| float_type_code(kind) == other);
                TypeKind::Float(*format.ok_or(Error::Unknown("type record", other))?)
            }
        };
        Ok(self.module.ctx.intern_type(kind))
    }
}
