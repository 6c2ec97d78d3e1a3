//! The values and the bytes of constants.

use flint_ir::{Constant, ConstantKind, GlobalId, GlobalKind, Int, Linkage, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use super::Machine;
use super::operations::Operation;
use crate::bytes::Byte;
use crate::hints::label;
use crate::shape::MOST_DEPTH;
use crate::stop::{Doubt, Step, unmodelled};
use crate::value::{Lane, Lanes, Pointer};

impl Machine<'_, '_> {
    pub(super) fn constant(&mut self, constant: Constant, depth: u32) -> Step<Lanes> {
        let ty = self.ctx.constant_type(constant);
        if depth > MOST_DEPTH {
            return unmodelled("a constant of this depth");
        }
        self.spend(usize::from(depth > 0))?;
        Ok(match self.ctx.constant(constant) {
            ConstantKind::Int(value) if value.width() <= 128 => smallvec![Lane::int(value.clone())],
            ConstantKind::Int(value) => self.uniform(ty, |_| Lane::int(value.clone()))?,
            ConstantKind::Float(value) => smallvec![Lane::float(*value)],
            ConstantKind::Zero => self.uniform(ty, |width| Lane::int(Int::zero(width)))?,
            ConstantKind::Undef => self.uniform(ty, Lane::undef)?,
            ConstantKind::Poison => self.uniform(ty, |_| Lane::Poison)?,
            ConstantKind::Bytes(bytes) => {
                self.shapes.parts(ty)?;
                bytes.iter().map(|&byte| Lane::int(Int::new(8, byte.into()))).collect()
            }
            ConstantKind::Aggregate(elements) => {
                let mut lanes = Lanes::new();
                for &element in elements {
                    lanes.extend(self.constant(element, depth + 1)?);
                }
                lanes
            }
            ConstantKind::Splat(lane) => {
                let lane = self.constant(*lane, depth + 1)?;
                self.uniform(ty, |_| lane[0].clone())?
            }
            &ConstantKind::Global(id) | &ConstantKind::DsoLocalEquivalent(id) | &ConstantKind::NoCfi(id) => {
                self.global_address(id, ty, depth)?
            }
            &ConstantKind::BlockAddress(function, block) => {
                self.doubt(Doubt::Other("the address of a block"));
                let body = self.module.globals[function].body().expect("the block is in a definition");
                smallvec![Lane::Pointer(Pointer::to(label(body, block), self.shapes.width(ty)))]
            }
            ConstantKind::PtrAuth(_) => return unmodelled("a ptrauth constant"),
            ConstantKind::InlineAsm(_) => return unmodelled("inline assembly as a value"),
            ConstantKind::Expr(expr) => {
                if expr.inrange.is_some() {
                    self.doubt(Doubt::Other("inrange"));
                }
                let mut operands = SmallVec::<[_; 3]>::new();
                for &operand in &expr.operands {
                    operands.push((self.constant(operand, depth + 1)?, self.ctx.constant_type(operand)));
                }
                self.operation(&Operation { op: expr.op, flags: expr.flags, ty, operands: &operands })?
            }
        })
    }

    /// A value of this type with each scalar made from its width.
    pub(super) fn uniform(&self, ty: Type, lane: impl Fn(u32) -> Lane) -> Step<Lanes> {
        let mut lanes = Lanes::new();
        for part in self.shapes.parts(ty)? {
            lanes.extend(std::iter::repeat_n(lane(self.shapes.width(part.scalar)), part.lanes));
        }
        Ok(lanes)
    }

    fn global_address(&mut self, id: GlobalId, ty: Type, depth: u32) -> Step<Lanes> {
        let global = &self.module.globals[id];
        let object = self.pair.object(self.side, id);
        let width = self.shapes.width(ty);
        self.notes.is_partial |= !global.has_reserved_name();
        self.note_global(object);
        match global.kind {
            GlobalKind::Alias(aliasee) => return self.constant(aliasee, depth + 1),
            GlobalKind::IFunc(_) => self.doubt(Doubt::Other("an ifunc")),
            _ => {}
        }
        if global.attachment(flint_ir::MdKind::ABSOLUTE_SYMBOL).is_some() {
            self.doubt(Doubt::Other("!absolute_symbol"));
        }
        if global.linkage == Linkage::ExternWeak && self.world.rng(("weak", object)).u8(..4) == 0 {
            return Ok(smallvec![Lane::int(Int::zero(width))]);
        }
        Ok(smallvec![Lane::Pointer(Pointer::to(object, width))])
    }

    /// One byte of an initializer. Only the scalar that covers it is evaluated, so a large table costs nothing.
    pub(super) fn constant_byte(&mut self, mut constant: Constant, mut offset: u64) -> Step<Byte> {
        loop {
            let ty = self.ctx.constant_type(constant);
            if offset >= self.shapes.store_size(ty) {
                return Ok(Byte::UNDEF);
            }
            match (self.ctx.constant(constant), self.ctx.type_kind(ty)) {
                (ConstantKind::Zero, _) => return Ok(Byte::known(0)),
                (ConstantKind::Undef, _) => return Ok(Byte::UNDEF),
                (ConstantKind::Poison, _) => return Ok(Byte::POISON),
                (ConstantKind::Bytes(bytes), _) => return Ok(Byte::known(bytes[offset as usize])),
                (ConstantKind::Aggregate(elements), &TypeKind::Array { element, .. }) => {
                    let stride = self.shapes.size(element);
                    constant = elements[(offset / stride) as usize];
                    offset %= stride;
                }
                (ConstantKind::Aggregate(fields), _) if self.ctx.is_struct(ty) => {
                    let starts_by = |index: &usize| self.shapes.field_offset(ty, *index) <= offset;
                    let index = (0..fields.len()).rev().find(starts_by).expect("the first field is at zero");
                    offset -= self.shapes.field_offset(ty, index);
                    constant = fields[index];
                }
                _ => {
                    let lanes = self.constant(constant, 0)?;
                    return Ok(self.encode(&lanes, ty)?[offset as usize]);
                }
            }
        }
    }
}
