//! A pointer as a base, a constant offset and a sum of scaled indices.

use crate::prelude::*;

/// How many `getelementptr`s and index operations are looked through.
const MAX_STEPS: u32 = 12;

/// Stands for the number of variable indices if the arithmetic of one may wrap.
const WRAPS: u8 = u8::MAX;

/// An index and how it is brought to the width of offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Index {
    pub(crate) value: Value,
    pub(crate) signed: bool,
}

/// `base + offset + Σ scale * index`, wrapping at `width` bits.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) base: Value,
    pub(crate) offset: i64,
    pub(crate) terms: SmallVec<[(Index, i64); 2]>,
    width: u32,
    /// The flags that every step had. With `nuw`, the offset and each term also count upwards from the base.
    pub(crate) promises: Flags,
    /// How many indices were variable, or [`WRAPS`].
    variable_indices: u8,
}

impl Clone for Address {
    /// The derived one would copy the terms one by one.
    #[inline]
    fn clone(&self) -> Address {
        Address { terms: SmallVec::from_slice(&self.terms), ..*self }
    }
}

/// One index of a `getelementptr`.
pub(crate) enum GepStep {
    /// A field, by its offset.
    Field(u64),
    /// An index and the size that it counts in.
    Element(Value, u64),
}

impl Func<'_> {
    /// The steps of a `getelementptr` over these indices, unless one has a scalable size.
    pub(crate) fn gep_steps(&self, source: Type, indices: &[Value]) -> Option<List<GepStep>> {
        let (ctx, mut ty, mut steps) = (self.ctx(), source, List::new());
        for (position, &index) in indices.iter().enumerate() {
            if position > 0 && ctx.is_struct(ty) {
                let field = self.int(index)?.to_u64()?;
                steps.push(GepStep::Field(ctx.field_offset(ty, field as usize)));
                ty = ctx.element_type(ty, field)?;
                continue;
            }
            let outer = ty;
            if position > 0 {
                ty = ctx.element_type(ty, 0)?;
            }
            if !self.is_zero(index) {
                self.fixed_size(ty)?;
                steps.push(GepStep::Element(index, if position > 0 { ctx.stride_in(outer) } else { ctx.size_of(ty) }));
            }
        }
        Some(steps)
    }

    /// The offset in bytes of a `getelementptr` whose indices are all constant.
    pub(crate) fn gep_offset(&self, source: Type, indices: &[Value]) -> Option<i64> {
        // This is the form that `instcombine` gives to all constant offsets.
        if let (Type::I8, &[index]) = (source, indices) {
            return Some(self.int(index)?.low_i64());
        } else if indices.iter().any(|index| index.as_const().is_none()) {
            return None;
        }
        self.gep_steps(source, indices)?.into_iter().try_fold(0_i64, |sum, step| match step {
            GepStep::Field(offset) => Some(sum.wrapping_add(offset as i64)),
            GepStep::Element(index, size) => {
                Some(sum.wrapping_add(self.int(index)?.low_i64().wrapping_mul(size as i64)))
            }
        })
    }

    /// A pointer less its constant offsets, their sum, and the flags that all the steps have.
    pub(crate) fn strip_offsets(&self, mut pointer: Value) -> (Value, i64, Flags) {
        let (mut total, mut common) = (0_i64, Flags::INBOUNDS | Flags::NUW);
        for _ in 0..MAX_STEPS {
            let Some((source, flags, operands)) = self.as_gep(pointer).filter(|_| self.is_pointer(pointer)) else {
                break;
            };
            let Some(offset) = self.gep_offset(source, &operands[1..]) else { break };
            (pointer, total, common) = (operands[0], total.wrapping_add(offset), common & flags);
        }
        (pointer, wrap(total, self.index_width(pointer)), common)
    }
}

fn wrap(value: i64, width: u32) -> i64 {
    let unused = 64_u32.saturating_sub(width);
    value << unused >> unused
}

impl Address {
    pub(crate) fn of(f: &Func, pointer: Value) -> Address {
        let width = f.index_width(pointer);
        let mut address = Address {
            base: pointer,
            offset: 0,
            terms: SmallVec::new(),
            width,
            promises: Flags::INBOUNDS | Flags::NUW,
            variable_indices: 0,
        };
        address.expand_base(f);
        address
    }

    fn expand_base(&mut self, f: &Func) {
        for _ in 0..if self.width <= 64 { MAX_STEPS } else { 0 } {
            let Some((source, flags, operands)) = f.as_gep(self.base).filter(|_| f.is_pointer(self.base)) else {
                match f.same_pointer(self.base).filter(|&same| f.ty(same) == f.ty(self.base)) {
                    Some(same) => self.base = same,
                    None => break,
                }
                continue;
            };
            if let (Type::I8, &[_, value]) = (source, &operands[..]) {
                self.add_element(f, value, 1, flags);
            } else {
                let Some(steps) = f.gep_steps(source, &operands[1..]) else { break };
                for step in steps {
                    match step {
                        GepStep::Field(offset) => self.add_offset(offset as i64),
                        GepStep::Element(value, size) => self.add_element(f, value, size, flags),
                    }
                }
            }
            self.base = operands[0];
            self.promises &= flags;
        }
    }

    pub(crate) fn add_offset(&mut self, offset: i64) {
        self.offset = wrap(self.offset.wrapping_add(offset), self.width);
        if offset < 0 || self.offset < 0 {
            self.promises -= Flags::NUW;
        }
    }

    fn add_element(&mut self, f: &Func, value: Value, size: u64, flags: Flags) {
        if value.as_const().is_none() {
            let fits = f.width(value) + (64 - size.saturating_sub(1).leading_zeros()) <= self.width;
            let may_wrap = !fits && !flags.contains(Flags::NUSW);
            self.variable_indices = if may_wrap { WRAPS } else { self.variable_indices.saturating_add(1) };
        }
        self.add_index(f, Index { value, signed: true }, size as i64, 4);
    }

    /// Whether the sum is the true distance from the base, and not only that modulo a power of two.
    pub(crate) fn is_exact(&self) -> bool {
        let has_room = self.offset.unsigned_abs() < 1 << (self.width.clamp(2, 64) - 2);
        (self.variable_indices <= 1 && has_room)
            || (self.variable_indices != WRAPS && self.promises.contains(Flags::NUSW))
    }

    /// Notes what may be lost when an operation of an index is taken apart.
    fn look_through(&mut self, op: BinaryOp, flags: Flags, signed: bool) {
        if !flags.intersects(no_wrap(signed) | Flags::DISJOINT) {
            self.variable_indices = WRAPS;
        }
        // What is taken out may have made up for a negative rest.
        if op == Sub || !flags.intersects(Flags::NUW | Flags::DISJOINT) {
            self.promises -= Flags::NUW;
        }
    }

    /// Adds `scale * index`, taking constants out of the index where extending it commutes with that.
    fn add_index(&mut self, f: &Func, index: Index, scale: i64, depth: u32) {
        let extended = |int: Int| if index.signed { int.sext_or_trunc(64) } else { int.zext_or_trunc(64) }.low_i64();
        if let Some(int) = f.int(index.value) {
            return self.add_offset(extended(int).wrapping_mul(scale));
        }
        let is_full = f.width(index.value) >= self.width;
        let flags = f.flags(index.value);
        let linear = is_full || flags.intersects(no_wrap(index.signed) | Flags::DISJOINT);
        let inner = |value| Index { value, ..index };
        match f.shape(index.value) {
            _ if depth == 0 => {}
            Shape::Cast(op @ (SExt | ZExt), value) if op == ZExt || index.signed || is_full => {
                let signed = op == SExt || (flags.contains(Flags::NNEG) && index.signed);
                return self.add_index(f, Index { value, signed }, scale, depth - 1);
            }
            Shape::Binary(op, x, y) if linear => match (op, f.int(y)) {
                (Or, _) if !flags.contains(Flags::DISJOINT) => {}
                (Add | Or | Sub, Some(_)) => {
                    self.look_through(op, flags, index.signed);
                    self.add_index(f, inner(y), if op == Sub { scale.wrapping_neg() } else { scale }, 0);
                    return self.add_index(f, inner(x), scale, depth - 1);
                }
                (Mul, Some(factor)) => {
                    self.look_through(op, flags, index.signed);
                    return self.add_index(f, inner(x), scale.wrapping_mul(extended(factor)), depth - 1);
                }
                (Shl, _) if let Some(count @ ..63) = f.shift_amount(y) => {
                    self.look_through(op, flags, index.signed);
                    return self.add_index(f, inner(x), scale << count, depth - 1);
                }
                _ => {}
            },
            _ => {}
        }
        self.add_term(Index { signed: index.signed || is_full, ..index }, scale);
    }

    fn add_term(&mut self, index: Index, scale: i64) {
        let earlier = self.terms.iter().position(|term| term.0 == index).map_or(0, |at| self.terms.remove(at).1);
        let scale = wrap(earlier.wrapping_add(scale), self.width);
        if scale < 0 {
            self.promises -= Flags::NUW;
        }
        if scale != 0 {
            self.terms.push((index, scale));
        }
    }

    /// How far this address is past another with the same base.
    pub(crate) fn minus(&self, other: &Address) -> Address {
        let mut difference = self.clone();
        difference.add_offset(other.offset.wrapping_neg());
        other.terms.iter().for_each(|&(index, scale)| difference.add_term(index, scale.wrapping_neg()));
        difference.variable_indices = self.variable_indices.saturating_add(other.variable_indices);
        difference.promises &= other.promises - Flags::NUW;
        difference
    }

    /// How many bytes this address is past another, if that is constant.
    pub(crate) fn distance_from(&self, other: &Address) -> Option<i64> {
        let has_same_terms =
            || self.terms.len() == other.terms.len() && self.terms.iter().all(|term| other.terms.contains(term));
        if self.base != other.base || !has_same_terms() {
            return None;
        }
        Some(wrap(self.offset.wrapping_sub(other.offset), self.width))
    }

    /// The values that the address is computed from.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().map(|term| term.0.value).chain([self.base])
    }

    /// The same address in terms of the values at the end of a predecessor, unless the block computes an input.
    pub(crate) fn on_edge(&self, f: &Func, from: Block, block: Block) -> Option<Address> {
        let mut local = self.inputs().filter(|&input| f.home(input) == Some(block)).peekable();
        if local.peek().is_none() {
            return Some(self.clone());
        }
        local.all(|input| f.as_phi(input).is_some()).then_some(())?;
        let mut moved = Address { base: f.value_on_edge(self.base, from, block), terms: SmallVec::new(), ..*self };
        for &(index, scale) in &self.terms {
            moved.add_index(f, Index { value: f.value_on_edge(index.value, from, block), ..index }, scale, 4);
        }
        moved.expand_base(f);
        Some(moved)
    }

    /// Keeps the promises that are also true of another way to the same address.
    pub(crate) fn meet(&mut self, other: &Address) {
        self.promises &= other.promises;
        self.variable_indices = self.variable_indices.max(other.variable_indices);
    }

    /// The same offsets from another pointer.
    pub(crate) fn rebased(&self, f: &Func, base: Value) -> Address {
        let mut moved = Address { base, ..self.clone() };
        moved.expand_base(f);
        moved
    }

    /// The width at which it wraps.
    pub(crate) fn width(&self) -> u32 {
        self.width
    }

    /// The greatest power of two that divides every scale.
    pub(crate) fn stride(&self) -> Option<u64> {
        self.terms.iter().map(|term| 1 << term.1.trailing_zeros()).min()
    }

    /// The least and greatest offset from the base, before it wraps.
    pub(crate) fn bounds(&self, f: &Func) -> Option<(i128, i128)> {
        let start = (i128::from(self.offset), i128::from(self.offset));
        self.terms.iter().try_fold(start, |(min, max), &(index, scale)| {
            let (low, high) = f.where_defined(index.value).range(index.value)?.hull(index.signed);
            let (a, b) = (low.checked_mul(scale.into())?, high.checked_mul(scale.into())?);
            Some((min.checked_add(a.min(b))?, max.checked_add(a.max(b))?))
        })
    }
}
