//! Turns a value into the register-sized pieces that a calling convention places, and back.

use flint_ir::{self as ir, AttrKind, AttrSet, FloatKind};
use smallvec::SmallVec;

use super::{Lowering, Parts, Scalar, Shape};
use crate::error::{Result, unsupported};
use crate::facts::{Grouping, VectorPassing};
use crate::lir::{Op, Ty, Value};
use crate::machine::{Piece, PieceKind};
use crate::requests::check_parameter;

pub type Pieces = SmallVec<[Piece; 8]>;

pub const X87_FLOAT: Scalar = Scalar::Float(FloatKind::X86Fp80);
/// The most members of an aggregate that stay together in float registers.
const MAX_HOMOGENEOUS: usize = 4;

/// What a scalar or a vector travels as.
#[derive(Clone, Copy)]
enum Carrier {
    /// Its own parts.
    Parts,
    /// A `float` for each element, which is in the low 16 bits.
    Floats,
    /// A vector register for each 128-bit element.
    VectorRegisters,
    /// The parts of another shape with the same lanes.
    Lanes(Shape),
    /// The bits of such a shape, in doubles.
    Doubles(Shape),
    /// The parts of such a shape, two to a wide register.
    Wide(Shape),
}

impl Lowering<'_> {
    fn carrier(&self, shape: Shape) -> Carrier {
        let of_vector = match self.facts.calls.vectors {
            _ if !shape.is_vector => None,
            VectorPassing::Quads => self.carrier_in_quads(shape),
            VectorPassing::Doubles => self.filling_doubles(shape).map(Carrier::Doubles),
            VectorPassing::DoublesOrQuads => self.filling_doubles(shape).map(|filled| match filled.bits() {
                64 => Carrier::Doubles(filled),
                _ if filled.lane.is_some() => Carrier::Lanes(filled),
                _ => Carrier::Lanes(self.vector_of(Scalar::Int(filled.element.bits()), filled.len)),
            }),
        };
        if let Some(carrier) = of_vector {
            return carrier;
        }
        match shape.element {
            Scalar::Float(FloatKind::Half | FloatKind::BFloat) => Carrier::Floats,
            Scalar::Float(FloatKind::Fp128) if self.facts.calls.has_quad_float_registers => Carrier::VectorRegisters,
            _ => Carrier::Parts,
        }
    }

    /// Where the ABI is silent, this does as LLVM does.
    fn carrier_in_quads(&self, shape: Shape) -> Option<Carrier> {
        let lanes_of = |bits: u32| Carrier::Lanes(self.vector_of(Scalar::Int(bits), shape.len));
        let (is_whole, halves) = (shape.len.is_power_of_two(), self.vector_of(Scalar::Int(16), shape.len));
        match shape.element {
            _ if shape.len == 1 => None,
            _ if self.is_wide(shape) => Some(Carrier::Wide(shape)),
            Scalar::Float(FloatKind::Half | FloatKind::BFloat) if self.is_wide(halves) => Some(Carrier::Wide(halves)),
            Scalar::Float(FloatKind::Half | FloatKind::BFloat) => Some(lanes_of(16)),
            Scalar::BOOL if is_whole && shape.len <= 16 => Some(lanes_of(128 / shape.len as u32)),
            _ if shape.lane.is_some() && !is_whole && !(65..128).contains(&shape.bits()) => {
                Some(Carrier::Lanes(Shape { lane: None, ..shape }))
            }
            _ => None,
        }
    }

    /// The ABI knows vectors of 64 and 128 bits. As in LLVM, a shorter one gets more or wider lanes, and a longer one
    /// is cut into several.
    fn filling_doubles(&self, shape: Shape) -> Option<Shape> {
        let (bits, len) = (shape.element.bits(), shape.len.next_power_of_two());
        let is_carried = match bits {
            1 => len == shape.len && (2..=16).contains(&len),
            8 | 16 | 32 | 64 => len == shape.len && len > 1 || matches!(bits as usize * len, 64 | 128),
            _ => false,
        };
        if !is_carried {
            return None;
        }
        let (element, len) = match shape.element {
            Scalar::Int(_) => (Scalar::Int(bits.max(64 / len as u32).max(8)), len),
            Scalar::Float(_) => (shape.element, len.max(64 / bits as usize)),
        };
        Some(self.vector_of(element, len))
    }

    pub(super) fn add_pieces(&self, shape: Shape, pieces: &mut Pieces) {
        // The type of the pieces, their number, and how many make up one element or one vector.
        let (ty, count, together) = match self.carrier(shape) {
            Carrier::Parts => {
                let (ty, count) = self.layout(shape);
                (ty, count, if shape.lane.is_some() { 1 } else { count / shape.len })
            }
            Carrier::Floats => (Ty::F32, shape.len, 1),
            Carrier::VectorRegisters => (Ty::V128, shape.len, 1),
            Carrier::Lanes(carried) => (self.layout(carried).0, self.layout(carried).1, 1),
            Carrier::Wide(carried) => (Ty::V256, carried.bits() as usize / 256, 1),
            Carrier::Doubles(carried) => {
                let count = carried.bits() as usize / 64;
                (Ty::F64, count, count.min(2))
            }
        };
        let (count_together, bits) = (together as u32, shape.element.bits());
        let first = match together {
            _ if shape.element == X87_FLOAT && self.facts.arithmetic.has_float_stack => {
                PieceKind::Extended { count: count_together }
            }
            1 => PieceKind::Plain,
            _ if bits == 128 => PieceKind::Group { count: count_together, align: 16, quads: false },
            _ if !self.facts.calls.groups_wide_integers => PieceKind::Plain,
            _ => PieceKind::Group { count: count_together, align: 2 * self.word.bytes(), quads: ty == Ty::F64 },
        };
        let is_narrow = !shape.is_vector && bits <= 16;
        let piece = Piece { bytes: if is_narrow { Ty::int(bits) } else { ty }.bytes() as u8, ..Piece::plain(ty) };
        pieces
            .extend((0..count).map(|index| if index % together == 0 { Piece { kind: first, ..piece } } else { piece }));
    }

    /// Adds the pieces of an argument or a result.
    pub(super) fn add_pieces_of(&self, ty: ir::Type, attrs: AttrSet, pieces: &mut Pieces) -> Result<()> {
        let (start, leaves) = (pieces.len(), self.leaves(ty)?);
        for &(shape, _) in &leaves {
            let features = &self.target.features;
            if features.has_wide_vectors && shape.is_vector && shape.element.bits() <= 64 && shape.bits() > 128 {
                if !shape.len.is_power_of_two() {
                    return unsupported(
                        "passing a vector of more than 128 bits whose length is no power of two, under AVX,",
                    );
                }
                if features.has_wider_vectors && shape.bits() > 256 {
                    return unsupported("passing a vector of more than 256 bits under AVX-512, in a zmm register,");
                }
            }
            self.add_pieces(shape, pieces);
        }
        let own = &mut pieces[start..];
        let Some(first) = own.first().copied() else { return Ok(()) };
        let stack_align = || self.ctx.attr_int(attrs, AttrKind::AlignStack);
        if self.ctx.is_aggregate(ty) && own.iter().all(|piece| (piece.ty, piece.bytes) == (first.ty, first.bytes)) {
            let quads = matches!(first.kind, PieceKind::Group { quads: true, .. });
            let is_array = self.ctx.fields(ty).is_none();
            let stays_together = match self.facts.calls.aggregates {
                Grouping::None => false,
                Grouping::Homogeneous if !first.ty.is_int() => {
                    leaves.len() <= MAX_HOMOGENEOUS && own.len() == leaves.len() * if quads { 2 } else { 1 }
                }
                Grouping::Arrays | Grouping::Homogeneous => is_array,
            };
            if stays_together {
                let align = stack_align().unwrap_or_else(|| self.ctx.align_of(ty).bytes());
                own.fill(Piece { kind: PieceKind::Plain, ..first });
                let align = align.min(2 * u64::from(self.word.bytes())) as u32;
                own[0].kind = PieceKind::Group { count: own.len() as u32, align, quads };
            }
        }
        if attrs == AttrSet::EMPTY {
            return Ok(());
        }
        if let Some(copied) = self.ctx.attr_type(attrs, AttrKind::ByVal) {
            let stated = stack_align().or(self.ctx.attr_int(attrs, AttrKind::Align));
            let align = stated.unwrap_or_else(|| self.ctx.align_of(copied).bytes());
            own[0].kind = PieceKind::ByVal { size: self.ctx.size_of(copied), align };
        } else if self.ctx.has_attr(attrs, AttrKind::Nest) {
            own[0].kind = PieceKind::Nest;
        } else if self.ctx.has_attr(attrs, AttrKind::StructRet) {
            own[0].kind = PieceKind::ResultAddress;
        }
        if self.ctx.has_attr(attrs, AttrKind::InReg) {
            for piece in own {
                piece.in_register = true;
            }
        }
        check_parameter(self.ctx, attrs)
    }

    /// Moves lanes into another shape. Integers change their width, and lanes are dropped or added at the end.
    fn move_lanes(&mut self, from: Shape, to: Shape, parts: &[Value]) -> Parts {
        if from.lane.is_some() && from.lane == to.lane && self.layout(from) == self.layout(to) {
            return Parts::from_slice(parts);
        }
        let mut lanes = self.split_lanes(from, parts);
        lanes.resize(to.len, lanes[0].clone());
        if from.element.bits() != to.element.bits() {
            for lane in &mut lanes {
                *lane = self.int_cast(lane, from.element.bits(), to.element.bits(), false);
            }
        }
        self.join_lanes(to, &lanes)
    }

    /// The values of the pieces of a scalar or a vector.
    pub(super) fn pack(&mut self, shape: Shape, parts: &[Value]) -> Parts {
        match self.carrier(shape) {
            Carrier::Parts => Parts::from_slice(parts),
            Carrier::Floats => parts.iter().map(|&bits| self.b.unary(Op::Bitcast, Ty::F32, bits)).collect(),
            Carrier::VectorRegisters => parts.chunks(2).map(|words| self.words_to_vector(words)).collect(),
            Carrier::Lanes(carried) => self.move_lanes(shape, carried, parts),
            Carrier::Wide(carried) => {
                self.move_lanes(shape, carried, parts).chunks(2).map(|halves| self.join_halves(halves)).collect()
            }
            Carrier::Doubles(carried) => {
                let lanes = self.move_lanes(shape, carried, parts);
                self.bitcast(carried, self.doubles_of(carried), &lanes)
            }
        }
    }

    fn doubles_of(&self, shape: Shape) -> Shape {
        self.vector_of(Scalar::Float(FloatKind::Double), shape.bits() as usize / 64)
    }

    pub(super) fn pack_all(&mut self, ty: ir::Type, attrs: AttrSet, mut parts: &[Value]) -> Result<Parts> {
        let mut values = Parts::new();
        for (shape, _) in self.leaves(ty)? {
            let (leaf, rest) = parts.split_at(self.layout(shape).1);
            let extension = [AttrKind::ZeroExt, AttrKind::SignExt].map(|kind| self.ctx.has_attr(attrs, kind));
            values.extend(match (self.ctx.int_width(ty), extension) {
                (Some(bits), [true, _] | [_, true]) => self.fill(leaf, bits, extension[1]),
                _ => self.pack(shape, leaf),
            });
            parts = rest;
        }
        Ok(values)
    }

    /// Takes a scalar or a vector from the values of its pieces.
    pub(super) fn unpack(&mut self, shape: Shape, values: &mut impl Iterator<Item = Value>) -> Parts {
        match self.carrier(shape) {
            Carrier::Parts if shape.element == Scalar::BOOL => {
                values.take(shape.len).map(|bit| self.b.and_imm(bit, 1)).collect()
            }
            Carrier::Parts => values.take(self.layout(shape).1).collect(),
            Carrier::Floats => values.take(shape.len).map(|float| self.b.unary(Op::Bitcast, Ty::I32, float)).collect(),
            Carrier::VectorRegisters => {
                values.take(shape.len).flat_map(|vector| self.vector_to_words(vector, 128)).collect()
            }
            Carrier::Lanes(carried) => {
                let parts: Parts = values.take(self.layout(carried).1).collect();
                self.move_lanes(carried, shape, &parts)
            }
            Carrier::Wide(carried) => {
                let wide = values.take(carried.bits() as usize / 256);
                let parts: Parts = wide.flat_map(|value| self.split_halves(value)).collect();
                self.move_lanes(carried, shape, &parts)
            }
            Carrier::Doubles(carried) => {
                let doubles = self.doubles_of(carried);
                let lanes = self.bitcast(doubles, carried, &values.take(doubles.len).collect::<Parts>());
                self.move_lanes(carried, shape, &lanes)
            }
        }
    }

    pub(super) fn unpack_all(&mut self, ty: ir::Type, values: &mut impl Iterator<Item = Value>) -> Result<Parts> {
        Ok(self.leaves(ty)?.into_iter().flat_map(|(shape, _)| self.unpack(shape, values)).collect())
    }
}
