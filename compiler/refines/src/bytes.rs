//! Values as they lie in memory.

use flint_ir::Int;

use crate::value::{Bits, Lane, Pointer};

/// Eight bits, each of which is known, free or poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Data {
    pub bits: u8,
    pub free: u8,
    pub poison: u8,
    /// Whether the free bits are `undef`.
    pub undef: bool,
}

impl Data {
    pub fn refines(self, source: Data) -> bool {
        let fixed = !(source.free | source.poison);
        let free = self.free & !source.poison;
        self.poison & !source.poison == 0
            && (self.bits ^ source.bits) & fixed == 0
            && free & fixed == 0
            && (free == 0 || source.undef || !self.undef)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Byte {
    Data(Data),
    /// One byte of a pointer, counted from the least significant.
    Pointer(Pointer, u8),
}

impl Byte {
    pub const UNDEF: Byte = Byte::Data(Data { bits: 0, free: 0xff, poison: 0, undef: true });
    pub const POISON: Byte = Byte::Data(Data { bits: 0, free: 0, poison: 0xff, undef: false });

    pub fn known(bits: u8) -> Byte {
        Byte::Data(Data { bits, ..Data::default() })
    }

    pub fn as_known(self) -> Option<u8> {
        match self {
            Byte::Data(Data { bits, free: 0, poison: 0, .. }) => Some(bits),
            _ => None,
        }
    }
}

pub(crate) fn byte_of(number: &Int, index: usize) -> u8 {
    (number.word(index / 8) >> (index % 8 * 8)) as u8
}

/// How the lanes of a vector lie in memory: as one integer, whose first lane is the one at the lowest address.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub width: u32,
    pub lanes: usize,
    pub big_endian: bool,
}

impl Packing {
    pub fn size(self) -> usize {
        (self.width as usize * self.lanes).div_ceil(8)
    }

    /// The bits of the most significant byte that belong to no lane.
    pub fn padding(self) -> u8 {
        match self.width as usize * self.lanes % 8 {
            0 => 0,
            used => 0xff << used,
        }
    }

    /// Where the byte of this significance lies.
    pub fn place(self, significance: usize) -> usize {
        if self.big_endian { self.size() - 1 - significance } else { significance }
    }

    fn first_bit(self, lane: usize) -> usize {
        self.width as usize * if self.big_endian { self.lanes - 1 - lane } else { lane }
    }

    /// The lanes as bytes, with any padding zero. Pointers must be of whole bytes.
    pub fn encode(self, lanes: &[Lane], out: &mut [Byte]) {
        debug_assert_eq!((lanes.len(), out.len()), (self.lanes, self.size()));
        out.fill(Byte::known(0));
        for (index, lane) in lanes.iter().enumerate() {
            let first = self.first_bit(index);
            if self.width.is_multiple_of(8) {
                for at in 0..self.width as usize / 8 {
                    out[self.place(first / 8 + at)] = lane_byte(lane, at);
                }
                continue;
            }
            for bit in 0..self.width as usize {
                let (Byte::Data(from), Byte::Data(to)) =
                    (lane_byte(lane, bit / 8), &mut out[self.place((first + bit) / 8)])
                else {
                    unreachable!("a pointer is of whole bytes");
                };
                copy_bit(from, bit % 8, to, (first + bit) % 8);
            }
        }
    }

    /// One lane out of the bytes. `address` gives the number that a pointer in pieces stands for.
    pub fn decode(self, bytes: &[Byte], lane: usize, mut address: impl FnMut(Pointer) -> Int) -> Lane {
        let first = self.first_bit(lane);
        let count = (self.width as usize).div_ceil(8);
        if let Byte::Pointer(pointer, 0) = bytes[self.place(first / 8)]
            && u32::from(pointer.width) == self.width
            && (0..count).all(|at| bytes[self.place(first / 8 + at)] == Byte::Pointer(pointer, at as u8))
        {
            return Lane::Pointer(pointer);
        }
        let mut data_at = |significance: usize| match bytes[self.place(significance)] {
            Byte::Data(data) => data,
            Byte::Pointer(pointer, at) => Data { bits: byte_of(&address(pointer), at.into()), ..Data::default() },
        };
        let mut own = smallvec::SmallVec::<[Data; 16]>::from_elem(Data::default(), count);
        if self.width.is_multiple_of(8) {
            for (at, data) in own.iter_mut().enumerate() {
                *data = data_at(first / 8 + at);
            }
        } else {
            for bit in 0..self.width as usize {
                copy_bit(data_at((first + bit) / 8), (first + bit) % 8, &mut own[bit / 8], bit % 8);
            }
        }
        if own.iter().any(|data| data.poison != 0) {
            return Lane::Poison;
        }
        let gather = |pick: fn(&Data) -> u8| {
            if self.width <= 64 {
                return Int::new(self.width, own.iter().rev().fold(0, |word, data| word << 8 | u64::from(pick(data))));
            }
            Int::from_le_bytes(self.width, &own.iter().map(pick).collect::<Vec<u8>>())
        };
        let undef = own.iter().any(|data| data.undef);
        Lane::Bits(Bits::with_free(gather(|data| data.bits), gather(|data| data.free), undef))
    }
}

pub(crate) fn lane_byte(lane: &Lane, index: usize) -> Byte {
    match lane {
        Lane::Poison => Byte::POISON,
        Lane::Pointer(pointer) => Byte::Pointer(*pointer, index as u8),
        Lane::Bits(bits) => {
            let free = bits.free.as_ref().map_or(0, |free| byte_of(&free.mask, index));
            Byte::Data(Data { bits: byte_of(&bits.value, index), free, poison: 0, undef: free != 0 && bits.is_undef() })
        }
    }
}

fn copy_bit(from: Data, from_bit: usize, to: &mut Data, to_bit: usize) {
    let moved = |byte: u8| (byte >> from_bit & 1) << to_bit;
    to.bits |= moved(from.bits);
    to.free |= moved(from.free);
    to.poison |= moved(from.poison);
    to.undef |= from.undef && moved(from.free) != 0;
}
