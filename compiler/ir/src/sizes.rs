//! Sizes, alignments and field offsets of types under the module's data layout.
//!
//! Sizes saturate at `u64::MAX`. A scalable type reports its least size, and an unsized one zero.

use crate::layout::AlignRule;
use crate::{Align, Context, DataLayout, Type, TypeKind};

#[derive(Clone)]
pub(crate) struct StructLayout {
    offsets: Box<[u64]>,
    size: u64,
    align: Align,
}

/// How much is known of a type's size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sizing {
    Fixed,
    Scalable,
    Unsized,
}

impl Context {
    /// The data layout.
    pub fn layout(&self) -> &DataLayout {
        &self.layout
    }

    /// Replaces the data layout.
    pub fn set_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        self.struct_layouts.fill(Default::default());
    }

    /// Whether a value of this type can be in memory.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        match *self.type_kind(ty) {
            TypeKind::Int(_) | TypeKind::Ptr(_) | TypeKind::Float(_) => true,
            _ => self.sizing(ty) != Sizing::Unsized,
        }
    }

    /// Whether the size is a multiple of `vscale`.
    pub fn is_scalable(&self, ty: Type) -> bool {
        self.sizing(ty) == Sizing::Scalable
    }

    fn sizing(&self, ty: Type) -> Sizing {
        match *self.type_kind(ty) {
            TypeKind::Int(_) | TypeKind::Ptr(_) | TypeKind::Float(_) | TypeKind::X86Amx => Sizing::Fixed,
            TypeKind::Vector { scalable, .. } => [Sizing::Fixed, Sizing::Scalable][usize::from(scalable)],
            TypeKind::Array { element, .. } => self.sizing(element),
            TypeKind::Target { name, .. } => match self.text(name) {
                b"aarch64.svcount" | b"riscv.vector.tuple" => Sizing::Scalable,
                b"amdgcn.named.barrier" | b"llvm.test.vectorelement" => Sizing::Fixed,
                name if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => Sizing::Fixed,
                _ => Sizing::Unsized,
            },
            TypeKind::Struct { .. } | TypeKind::Named(_) => self.struct_sizing(ty),
            _ => Sizing::Unsized,
        }
    }

    fn struct_sizing(&self, ty: Type) -> Sizing {
        // Only structs of a fixed size are cached, so the cache doubles as that answer.
        if self.struct_layouts[ty.index()].get().is_some() {
            return Sizing::Fixed;
        }
        let Some(fields) = self.fields(ty) else { return Sizing::Unsized };
        let mut sizing = Sizing::Fixed;
        for &field in fields {
            sizing = sizing.max(self.sizing(field));
            if sizing == Sizing::Scalable && self.is_vector(field) && fields.iter().all(|&other| other == field) {
                return sizing;
            } else if sizing != Sizing::Fixed {
                return Sizing::Unsized;
            }
        }
        self.struct_layouts[ty.index()].get_or_init(|| self.lay_out_struct(ty));
        sizing
    }

    fn lay_out_struct(&self, ty: Type) -> StructLayout {
        let (mut size, mut align) = (0u64, Align::ONE);
        let offsets = self.fields(ty).unwrap_or(&[]).iter().map(|&field| {
            let field_align = if self.is_packed(ty) { Align::ONE } else { self.align_of(field) };
            let offset = field_align.round_up(size);
            (size, align) = (offset.saturating_add(self.size_of(field)), align.max(field_align));
            offset
        });
        let offsets = offsets.collect();
        StructLayout { offsets, size: align.round_up(size), align }
    }

    fn with_struct_layout<T>(&self, ty: Type, unsized_value: T, read: impl FnOnce(&StructLayout) -> T) -> T {
        match (self.struct_sizing(ty), self.struct_layouts[ty.index()].get()) {
            (_, Some(layout)) => read(layout),
            (Sizing::Unsized, None) => unsized_value,
            (_, None) => read(&self.lay_out_struct(ty)),
        }
    }

    /// The byte offset of a struct's field.
    pub fn field_offset(&self, ty: Type, index: usize) -> u64 {
        self.with_struct_layout(ty, 0, |layout| layout.offsets[index])
    }

    /// The bytes from one element of an array or vector to the next. Lanes lie side by side, however they are aligned.
    pub fn stride_in(&self, sequence: Type) -> u64 {
        let Some(element) = self.element_type(sequence, 0) else { return 0 };
        if self.is_vector(sequence) { self.store_size_of(element) } else { self.size_of(element) }
    }

    /// The byte offset that `getelementptr` adds for these indices into `source`. It wraps.
    pub fn offset_of(&self, source: Type, indices: &[i64]) -> Option<i64> {
        let Some((first, inner)) = indices.split_first() else { return Some(0) };
        let (mut ty, mut offset) = (source, first.wrapping_mul(self.size_of(source) as i64));
        for &index in inner {
            let element = self.element_type(ty, index as u64)?;
            let step = match self.is_struct(ty) {
                true => self.field_offset(ty, index as usize) as i64,
                false => index.wrapping_mul(self.stride_in(ty) as i64),
            };
            (ty, offset) = (element, offset.wrapping_add(step));
        }
        (!self.is_scalable(source)).then_some(offset)
    }

    /// The size in bits, without padding.
    pub fn bits_of(&self, ty: Type) -> u64 {
        match *self.type_kind(ty) {
            TypeKind::Int(width) => width.into(),
            TypeKind::Float(kind) => kind.bits().into(),
            TypeKind::Ptr(space) => self.layout.pointer_bits(space).into(),
            TypeKind::Vector { element, len, .. } => self.bits_of(element) * u64::from(len),
            TypeKind::X86Amx => 8192,
            TypeKind::Target { .. } if self.is_scalable(ty) => 16,
            TypeKind::Target { .. } if self.is_sized(ty) => self.layout.pointer_bits(0).into(),
            TypeKind::Array { .. } | TypeKind::Struct { .. } | TypeKind::Named(_) => self.size_of(ty).saturating_mul(8),
            _ => 0,
        }
    }

    /// The bytes that a store may write.
    #[inline]
    pub fn store_size_of(&self, ty: Type) -> u64 {
        match *self.type_kind(ty) {
            TypeKind::Int(width) => width.div_ceil(8).into(),
            TypeKind::Array { element, len } => self.size_of(element).saturating_mul(len),
            TypeKind::Struct { .. } | TypeKind::Named(_) => self.with_struct_layout(ty, 0, |layout| layout.size),
            _ => self.bits_of(ty).div_ceil(8),
        }
    }

    /// The distance in bytes between elements of an array of this type: what `alloca` reserves.
    pub fn size_of(&self, ty: Type) -> u64 {
        match self.type_kind(ty) {
            // No layout can align a byte further.
            _ if ty == Type::I8 => 1,
            TypeKind::Array { .. } => self.store_size_of(ty),
            _ => self.align_of(ty).round_up(self.store_size_of(ty)),
        }
    }

    /// The alignment that the ABI requires.
    pub fn align_of(&self, ty: Type) -> Align {
        self.align_rule(ty).abi
    }

    /// The alignment that the target prefers for a variable.
    pub fn preferred_align_of(&self, ty: Type) -> Align {
        self.align_rule(ty).preferred
    }

    fn align_rule(&self, ty: Type) -> AlignRule {
        let layout = &self.layout;
        let exact_or_natural = |rules: &[AlignRule]| {
            let (bits, natural) = (self.bits_of(ty), Align::covering(self.store_size_of(ty)));
            let exact = rules.iter().find(|rule| u64::from(rule.bits) == bits);
            exact.copied().unwrap_or(AlignRule { bits: 0, abi: natural, preferred: natural })
        };
        match *self.type_kind(ty) {
            TypeKind::Int(width) => {
                *layout.ints.iter().find(|rule| rule.bits >= width).unwrap_or(&layout.ints[layout.ints.len() - 1])
            }
            TypeKind::Ptr(space) => layout.pointer(space).rule,
            TypeKind::Float(_) => exact_or_natural(&layout.floats),
            TypeKind::Vector { .. } => exact_or_natural(&layout.vectors),
            TypeKind::Array { element, .. } => self.align_rule(element),
            TypeKind::X86Amx => AlignRule { bits: 0, abi: Align::from_log2(6), preferred: Align::from_log2(6) },
            TypeKind::Struct { .. } | TypeKind::Named(_) => {
                let own = self.with_struct_layout(ty, Align::ONE, |layout| layout.align);
                let abi = if self.is_packed(ty) { Align::ONE } else { own.max(layout.aggregate.abi) };
                AlignRule { bits: 0, abi, preferred: own.max(layout.aggregate.preferred) }
            }
            _ => exact_or_natural(&[]),
        }
    }

    /// The integer type, or vector of them, in which offsets from a pointer of this type are computed.
    pub fn index_type(&mut self, pointer: Type) -> Type {
        let space = self.address_space(self.scalar_type(pointer)).unwrap_or(0);
        let scalar = self.int_type(self.layout.index_bits(space));
        self.shaped_like(pointer, scalar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_struct_follows_the_layout_in_force() {
        let mut ctx = Context::default();
        let pair = ctx.struct_type(&[Type::I8, Type::I64], false);
        assert_eq!((ctx.field_offset(pair, 1), ctx.size_of(pair)), (4, 12));
        ctx.set_layout(DataLayout::for_triple(&crate::Triple::new("x86_64-unknown-linux-gnu")).unwrap());
        assert_eq!((ctx.field_offset(pair, 1), ctx.size_of(pair)), (8, 16));
    }

    #[test]
    fn a_huge_array_saturates() {
        let mut ctx = Context::default();
        let huge = ctx.array_type(Type::I128, 1 << 60);
        assert_eq!(ctx.size_of(huge), u64::MAX);
    }
}
