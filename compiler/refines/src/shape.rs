//! The sizes and lanes of types, once `vscale` has a value.

use flint_ir::{Context, Type, TypeKind};
use smallvec::SmallVec;

use crate::stop::{Step, unmodelled};

/// The most scalars in one value.
const MOST_LANES: u64 = 4096;
/// The widest integer.
const MOST_BITS: u32 = 4096;
/// How deeply types and constants may nest.
pub(crate) const MOST_DEPTH: u32 = 64;
/// The width of a token or another type whose values are only passed on.
const OPAQUE_WIDTH: u32 = 64;

/// A scalar or a vector within a value.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub scalar: Type,
    pub lanes: usize,
    /// Where it lies when the value is in memory, in bytes.
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Shapes<'a> {
    pub ctx: &'a Context,
    pub vscale: u32,
}

impl Shapes<'_> {
    fn scale(self, ty: Type) -> u64 {
        if self.ctx.is_scalable(ty) { self.vscale.into() } else { 1 }
    }

    pub fn size(self, ty: Type) -> u64 {
        self.ctx.size_of(ty).saturating_mul(self.scale(ty))
    }

    pub fn store_size(self, ty: Type) -> u64 {
        match self.ctx.vector_shape(ty) {
            Some(_) => (u64::from(self.width(ty)) * self.vector_len(ty) as u64).div_ceil(8),
            None => self.ctx.store_size_of(ty).saturating_mul(self.scale(ty)),
        }
    }

    pub fn field_offset(self, ty: Type, index: usize) -> u64 {
        self.ctx.field_offset(ty, index).saturating_mul(self.scale(ty))
    }

    /// The bits in a scalar, or in one lane of a vector.
    pub fn width(self, ty: Type) -> u32 {
        match *self.ctx.type_kind(self.ctx.scalar_type(ty)) {
            TypeKind::Int(width) => width,
            TypeKind::Float(kind) => kind.bits(),
            TypeKind::Ptr(space) => self.ctx.layout().pointer_bits(space),
            _ => OPAQUE_WIDTH,
        }
    }

    /// The lanes of a vector, or one.
    pub fn vector_len(self, ty: Type) -> usize {
        match self.ctx.vector_shape(ty) {
            Some((len, true)) => len as usize * self.vscale as usize,
            Some((len, false)) => len as usize,
            None => 1,
        }
    }

    /// The scalars and vectors that a value consists of.
    pub fn parts(self, ty: Type) -> Step<SmallVec<[Part; 1]>> {
        let mut parts = SmallVec::new();
        let mut room = MOST_LANES;
        self.collect_parts(ty, 0, 0, &mut room, &mut parts)?;
        Ok(parts)
    }

    fn collect_parts(
        self,
        ty: Type,
        offset: u64,
        depth: u32,
        room: &mut u64,
        out: &mut SmallVec<[Part; 1]>,
    ) -> Step<()> {
        // An empty member costs one too, or a huge array of them would never end.
        let lanes = self.vector_len(ty);
        if lanes as u64 > *room || depth > MOST_DEPTH || self.width(ty) > MOST_BITS {
            return unmodelled("a value of this size");
        }
        *room -= lanes as u64;
        if let TypeKind::Array { element, len } = *self.ctx.type_kind(ty) {
            for index in 0..len {
                let at = offset.saturating_add(index.saturating_mul(self.size(element)));
                self.collect_parts(element, at, depth + 1, room, out)?;
            }
        } else if let Some(fields) = self.ctx.fields(ty) {
            for (index, &field) in fields.iter().enumerate() {
                let within = if self.ctx.is_sized(ty) { self.field_offset(ty, index) } else { 0 };
                self.collect_parts(field, offset.saturating_add(within), depth + 1, room, out)?;
            }
        } else if ty != Type::VOID {
            out.push(Part { scalar: self.ctx.scalar_type(ty), lanes, offset });
        }
        Ok(())
    }

    /// The type of each scalar in a value.
    pub fn scalars(self, ty: Type) -> Step<SmallVec<[Type; 4]>> {
        let mut scalars = SmallVec::new();
        for part in self.parts(ty)? {
            scalars.extend(std::iter::repeat_n(part.scalar, part.lanes));
        }
        Ok(scalars)
    }

    /// Which of an aggregate's scalars the member at `path` consists of.
    pub fn member_range(self, mut ty: Type, path: &[u32]) -> Step<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in path {
            let member = self.ctx.element_type(ty, index.into()).expect("the verifier checked the path");
            match self.ctx.fields(ty) {
                Some(fields) => {
                    for &field in &fields[..index as usize] {
                        start += self.scalars(field)?.len();
                    }
                }
                None => start += index as usize * self.scalars(member)?.len(),
            }
            ty = member;
        }
        Ok(start..start + self.scalars(ty)?.len())
    }
}
