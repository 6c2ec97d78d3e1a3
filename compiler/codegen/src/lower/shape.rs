//! How a value of each IR type is split into parts.
//!
//! | type | parts |
//! |---|---|
//! | an integer or a pointer | one `I32` if that is enough, else words |
//! | `float`, `double` | one `F32` or `F64` |
//! | any other float | its bits, as an integer |
//! | a vector of machine types, if there are vector registers | `V128`s, of which the last may have lanes to spare |
//! | any other vector, an array, a struct | the parts of each element in turn |

use flint_ir::{FloatKind, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use crate::error::{Result, unsupported};
use crate::lir::Ty;

/// The most elements that one value in registers may have, and the most registers.
const MAX_ELEMENTS: u64 = 1 << 16;
/// The widest integer. Multiplication takes code that is quadratic in the width.
const MAX_BITS: u32 = 1 << 15;

/// A number. Pointers count as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(FloatKind),
}

impl Scalar {
    pub const BOOL: Scalar = Scalar::Int(1);
    pub const I32: Scalar = Scalar::Int(32);

    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits,
            Scalar::Float(kind) => kind.bits(),
        }
    }

    /// The machine type of exactly this size and kind.
    pub fn native(self) -> Option<Ty> {
        match self {
            Scalar::Int(bits @ (8 | 16 | 32 | 64)) => Some(Ty::int(bits)),
            Scalar::Float(FloatKind::Float) => Some(Ty::F32),
            Scalar::Float(FloatKind::Double) => Some(Ty::F64),
            _ => None,
        }
    }
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub element: Scalar,
    /// 1 for a scalar.
    pub len: usize,
    /// Tells a vector of one element from a scalar, which only calling conventions do.
    pub is_vector: bool,
    /// The lane type, if the parts are vector registers.
    pub lane: Option<Ty>,
}

impl From<Scalar> for Shape {
    fn from(element: Scalar) -> Shape {
        Shape { element, len: 1, is_vector: false, lane: None }
    }
}

impl Shape {
    pub fn bits(self) -> u32 {
        self.element.bits() * self.len as u32
    }
}

/// The scalars and vectors of a type, each with its offset in memory.
pub type Leaves = SmallVec<[(Shape, u64); 1]>;

impl Lowering<'_> {
    /// The type of a scalar, or of the elements of a vector.
    pub(super) fn scalar(&self, ty: Type) -> Result<Scalar> {
        match *self.ctx.type_kind(ty) {
            TypeKind::Int(bits) if bits <= MAX_BITS => Ok(Scalar::Int(bits)),
            TypeKind::Int(bits) => unsupported(format_args!("an integer of {bits} bits (the limit is {MAX_BITS})")),
            TypeKind::Ptr(0) => Ok(Scalar::Int(self.word.bits())),
            TypeKind::Ptr(space) => Ok(Scalar::Int(self.ctx.layout().pointer_bits(space))),
            TypeKind::Float(kind) => Ok(Scalar::Float(kind)),
            TypeKind::Vector { scalable: true, .. } => unsupported("a scalable vector"),
            TypeKind::Vector { element, .. } => self.scalar(element),
            TypeKind::X86Amx => unsupported("the type x86_amx"),
            TypeKind::Target { .. } => unsupported("a target extension type"),
            _ => unsupported("an aggregate or an opaque type in this place"),
        }
    }

    pub(super) fn vector_of(&self, element: Scalar, len: usize) -> Shape {
        Shape {
            element,
            len,
            is_vector: len > 1,
            lane: element.native().filter(|_| len > 1 && self.facts.arithmetic.has_vectors),
        }
    }

    pub(super) fn shape(&self, ty: Type) -> Result<Shape> {
        let element = self.scalar(ty)?;
        match *self.ctx.type_kind(ty) {
            TypeKind::Vector { len, .. }
                if u64::from(len) * self.int_layout(element.bits()).1 as u64 > MAX_ELEMENTS =>
            {
                too_large()
            }
            TypeKind::Vector { len, .. } => Ok(Shape { is_vector: true, ..self.vector_of(element, len as usize) }),
            _ => Ok(element.into()),
        }
    }

    pub(super) fn leaves(&self, ty: Type) -> Result<Leaves> {
        let (mut leaves, mut work, mut budget): (_, SmallVec<[_; 4]>, _) =
            (Leaves::new(), smallvec![(ty, 0)], MAX_ELEMENTS);
        while let Some((ty, offset)) = work.pop() {
            match *self.ctx.type_kind(ty) {
                TypeKind::Void | TypeKind::Token | TypeKind::Metadata | TypeKind::Label => {}
                TypeKind::Array { element, len } => {
                    let Some(rest) = budget.checked_sub(len) else { return too_large() };
                    budget = rest;
                    // Finding a size takes as long as the type is deep.
                    let stride = if len > 1 { self.ctx.size_of(element) } else { 0 };
                    let offset_of = |index: u64| index.wrapping_mul(stride).wrapping_add(offset);
                    work.extend((0..len).rev().map(|index| (element, offset_of(index))));
                }
                TypeKind::Struct { .. } | TypeKind::Named(_) => {
                    let fields = self.ctx.fields(ty).unwrap_or_default();
                    let Some(rest) = budget.checked_sub(fields.len() as u64) else { return too_large() };
                    budget = rest;
                    let placed = |(index, &field)| (field, self.ctx.field_offset(ty, index).wrapping_add(offset));
                    work.extend(fields.iter().enumerate().rev().map(placed));
                }
                _ => {
                    let shape = self.shape(ty)?;
                    // One part was counted with the aggregate around it.
                    let Some(rest) = budget.checked_sub(self.layout(shape).1.max(shape.len) as u64 - 1) else {
                        return too_large();
                    };
                    budget = rest;
                    leaves.push((shape, offset));
                }
            }
        }
        Ok(leaves)
    }

    /// The type and number of the parts of an integer.
    pub(super) fn int_layout(&self, bits: u32) -> (Ty, usize) {
        if bits <= 32 { (Ty::I32, 1) } else { (self.word, bits.div_ceil(self.word.bits()) as usize) }
    }

    /// The bits that the parts of an integer have in all.
    pub(super) fn container(&self, bits: u32) -> u32 {
        let (ty, count) = self.int_layout(bits);
        ty.bits() * count as u32
    }

    /// The type and number of the parts of a scalar or a vector.
    pub(super) fn layout(&self, shape: Shape) -> (Ty, usize) {
        match (shape.lane, shape.element.native()) {
            (Some(_), _) => (Ty::V128, shape.bits().div_ceil(128) as usize),
            (None, Some(ty @ (Ty::F32 | Ty::F64))) => (ty, shape.len),
            _ => {
                let (ty, count) = self.int_layout(shape.element.bits());
                (ty, count * shape.len)
            }
        }
    }

    pub(super) fn part_count(&self, ty: Type) -> Result<usize> {
        Ok(self.leaves(ty)?.iter().map(|&(shape, _)| self.layout(shape).1).sum())
    }

    /// The type of each part, and whether it is an `i1`.
    pub(super) fn part_types(&self, ty: Type) -> Result<SmallVec<[(Ty, bool); 4]>> {
        let of_leaf = |(shape, _): (Shape, u64)| {
            let (ty, count) = self.layout(shape);
            std::iter::repeat_n((ty, shape.element == Scalar::BOOL), count)
        };
        Ok(self.leaves(ty)?.into_iter().flat_map(of_leaf).collect())
    }

    /// The parts of an aggregate that an `extractvalue` path picks.
    pub(super) fn part_range(&self, mut ty: Type, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in path {
            let element = self.ctx.element_type(ty, index.into()).expect("the verifier checks indices");
            start += match self.ctx.fields(ty) {
                Some(fields) => {
                    fields[..index as usize].iter().map(|&field| self.part_count(field)).sum::<Result<usize>>()?
                }
                None if index == 0 => 0,
                None => index as usize * self.part_count(element)?,
            };
            ty = element;
        }
        Ok(start..start + self.part_count(ty)?)
    }
}

fn too_large<T>() -> Result<T> {
    unsupported(format_args!("a value of more than {MAX_ELEMENTS} elements"))
}
