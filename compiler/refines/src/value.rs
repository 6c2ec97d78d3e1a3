//! The values that a function computes with.

use flint_ir::{Float, FloatKind, Int};
use smallvec::SmallVec;

/// A value of any type, as its scalars in order. `void` has none.
pub(crate) type Lanes = SmallVec<[Lane; 1]>;

/// One scalar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Poison,
    /// A number, or an address that came from no object.
    Bits(Bits),
    /// An address in an object. An integer that was made from a pointer keeps this form until it is computed with.
    Pointer(Pointer),
}

impl Lane {
    pub fn int(value: Int) -> Lane {
        Lane::Bits(Bits::known(value))
    }

    pub fn bool(value: bool) -> Lane {
        Lane::int(Int::from_bool(value))
    }

    pub fn float(value: Float) -> Lane {
        Lane::Bits(Bits::of_float(value))
    }

    pub fn undef(width: u32) -> Lane {
        Lane::Bits(Bits::any(width, true))
    }

    /// The number, if every bit of it is known.
    pub fn as_known(&self) -> Option<&Int> {
        match self {
            Lane::Bits(bits) => bits.as_known(),
            _ => None,
        }
    }

    /// Whether `noundef` allows it.
    pub fn is_well_defined(&self) -> bool {
        match self {
            Lane::Poison => false,
            Lane::Bits(bits) => !bits.is_undef(),
            Lane::Pointer(_) => true,
        }
    }

    /// Whether it stands for one value and no other.
    pub fn is_exact(&self) -> bool {
        matches!(self, Lane::Pointer(_)) || self.as_known().is_some()
    }
}

/// The bits of a number that could be anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Free {
    pub mask: Int,
    /// Whether each use may see other bits. If not, they are fixed but unknown, as after `freeze`.
    pub undef: bool,
}

/// A set of numbers: those that agree with `value` outside the free bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bits {
    /// Zero wherever a bit is free.
    pub value: Int,
    pub free: Option<Box<Free>>,
}

impl Bits {
    pub fn known(value: Int) -> Bits {
        Bits { value, free: None }
    }

    pub fn of_float(value: Float) -> Bits {
        Bits::known(Int::from_u128(value.kind().bits(), value.bits()))
    }

    pub fn any(width: u32, undef: bool) -> Bits {
        Bits::with_free(Int::zero(width), Int::all_ones(width), undef)
    }

    pub fn with_free(value: Int, mask: Int, undef: bool) -> Bits {
        if mask.is_zero() {
            return Bits::known(value);
        }
        Bits { value: value.and(&mask.not()), free: Some(Box::new(Free { mask, undef })) }
    }

    pub fn width(&self) -> u32 {
        self.value.width()
    }

    pub fn as_known(&self) -> Option<&Int> {
        if self.free.is_none() { Some(&self.value) } else { None }
    }

    pub fn is_undef(&self) -> bool {
        self.free.as_ref().is_some_and(|free| free.undef)
    }

    pub fn mask(&self) -> Int {
        match &self.free {
            Some(free) => free.mask.clone(),
            None => Int::zero(self.width()),
        }
    }

    pub fn free_count(&self) -> u32 {
        self.free.as_ref().map_or(0, |free| free.mask.count_ones())
    }

    /// The member with every free bit set.
    pub fn greatest(&self) -> Int {
        self.value.or(&self.mask())
    }

    pub fn contains(&self, number: &Int) -> bool {
        number.and(&self.mask().not()) == self.value
    }

    /// The member whose free bits, from the lowest up, are those of `index`.
    pub fn member(&self, mut index: u64) -> Int {
        let mut member = self.value.clone();
        let mut rest = self.mask();
        while !rest.is_zero() {
            let lowest = rest.and(&rest.neg());
            if index & 1 == 1 {
                member = member.or(&lowest);
            }
            rest = rest.xor(&lowest);
            index >>= 1;
        }
        member
    }

    /// The smallest such set that holds both.
    pub fn join(&self, other: &Bits, undef: bool) -> Bits {
        let mask = self.mask().or(&other.mask()).or(&self.value.xor(&other.value));
        Bits::with_free(self.value.clone(), mask, undef || self.is_undef() || other.is_undef())
    }

    /// With these bits free too.
    pub fn loosened(&self, mask: &Int) -> Bits {
        Bits::with_free(self.value.clone(), self.mask().or(mask), self.is_undef())
    }

    /// The result of an operation that only moves or copies bits.
    pub fn rearranged(&self, rearrange: impl Fn(&Int) -> Int) -> Bits {
        Bits::with_free(rearrange(&self.value), rearrange(&self.mask()), self.is_undef())
    }

    /// Whether every member of `self` is one of `source`, and varies no more freely.
    pub fn refines(&self, source: &Bits) -> bool {
        if self.width() != source.width() || !source.contains(&self.value) {
            return false;
        }
        match &self.free {
            None => true,
            Some(free) => free.mask.and(&source.mask().not()).is_zero() && (source.is_undef() || !free.undef),
        }
    }
}

pub(crate) fn as_float(kind: FloatKind, bits: &Int) -> Float {
    Float::from_bits(kind, bits.low_u128())
}

/// Names a piece of memory. All but `Local` mean the same on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum ObjectId {
    /// What is reached by stepping from `null`.
    Null,
    /// What is reached through an address that lies in no other object.
    Absolute,
    /// A global, by its number in the [`Pair`](crate::pair::Pair).
    Global(u32),
    /// The caller's memory, which any callee can reach too.
    Public(u32),
    /// What a `noalias` or `byval` parameter points to, by its position.
    Parameter(u32),
    /// What a call returned as `noalias`.
    Fresh(u32),
    /// A block whose address was taken, by a hash of its name.
    Label(u32),
    /// What the function allocated itself, in order.
    Local(u32),
}

/// What a pointer is based on, beyond its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Other,
    /// A parameter of the function that is judged, whose attributes limit what it may be used for.
    Parameter(u16),
    /// It went through an integer, so it may reach whichever object its address lies in.
    Integer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pointer {
    pub object: ObjectId,
    pub offset: i64,
    pub width: u16,
    pub origin: Origin,
}

impl Pointer {
    pub fn to(object: ObjectId, width: u32) -> Pointer {
        Pointer { object, offset: 0, width: width as u16, origin: Origin::Other }
    }

    pub fn plus(self, bytes: i64) -> Pointer {
        Pointer { offset: self.offset.wrapping_add(bytes), ..self }
    }
}
