//! Checked memory.
//!
//! A 64-bit address holds a generation, the index of an object and an offset into it, so checking an access is one
//! lookup, and a stale pointer does not reach the object that took its place. Narrower pointers have no room for
//! that: they are positions in the arena, with a gap after each object.

use flint_ir::{Align, GlobalId};

use crate::{Result, fault};

const OFFSET_BITS: u32 = 30;
const INDEX_BITS: u32 = 23;
const GENERATIONS: u16 = 1 << 10;
pub(crate) const LARGEST_OBJECT: u64 = 1 << OFFSET_BITS;
const LARGEST_ARENA: usize = 1 << 31;
/// The gap after an object when pointers are narrow.
const GUARD: u64 = 16;

/// Where an object came from, which decides what may be done with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Variable,
    Constant,
    Stack,
    Heap,
    Function(GlobalId),
    /// A function of the library, by its index there.
    Builtin(u32),
    /// A variable that is declared but defined nowhere.
    Undefined(GlobalId),
    Freed,
    /// A stack slot whose function has returned.
    Expired,
}

#[derive(Clone, Copy)]
struct Object {
    start: u32,
    /// The bytes that may be read: none once it is freed.
    size: u32,
    generation: u16,
    size_class: u8,
    origin: Origin,
}

pub(crate) struct Memory {
    arena: Vec<u8>,
    /// In the order of their storage, which they keep for good.
    objects: Vec<Object>,
    /// The objects that may be used again, by size class.
    spare: Vec<Vec<u32>>,
    narrow: bool,
    pub big_endian: bool,
}

/// An access that failed, for [`Memory::explain`].
#[derive(Clone, Copy)]
pub(crate) struct BadAccess {
    address: u64,
    size: u64,
}

pub(crate) type Access<T> = std::result::Result<T, BadAccess>;

impl Memory {
    pub fn new(pointer_bits: u32, big_endian: bool) -> Memory {
        let null = Object { start: 0, size: 0, generation: 0, size_class: 0, origin: Origin::Variable };
        Memory {
            arena: vec![0; 256],
            objects: vec![null],
            spare: vec![Vec::new(); 32],
            narrow: pointer_bits < 64,
            big_endian,
        }
    }

    /// A new object filled with zeros, or `None` if it is too large.
    #[inline]
    pub fn allocate(&mut self, size: u64, align: Align, origin: Origin) -> Option<u64> {
        let room = if self.narrow { size.checked_add(GUARD)?.max(align.bytes()) } else { size };
        let size_class = Align::covering(room.max(16)).log2();
        if room >= LARGEST_OBJECT {
            return None;
        }
        let index = match self.spare[usize::from(size_class)].pop() {
            Some(index) => index as usize,
            None => self.add_object(size_class)?,
        };
        let object = &mut self.objects[index];
        (object.size, object.origin, object.generation) = (size as u32, origin, (object.generation + 1) % GENERATIONS);
        self.arena[object.start as usize..][..size as usize].fill(0);
        let wide = (u64::from(object.generation) << INDEX_BITS | index as u64) << OFFSET_BITS;
        Some(if self.narrow { object.start.into() } else { wide })
    }

    fn add_object(&mut self, size_class: u8) -> Option<usize> {
        let capacity = 1usize << size_class;
        let start = self.arena.len().next_multiple_of(if self.narrow { capacity.min(4096) } else { 1 });
        if start + capacity > LARGEST_ARENA || self.objects.len() >> INDEX_BITS != 0 {
            return None;
        }
        self.arena.try_reserve(start + capacity - self.arena.len()).ok()?;
        self.arena.resize(start + capacity, 0);
        self.objects.push(Object { start: start as u32, size: 0, generation: 0, size_class, origin: Origin::Freed });
        Some(self.objects.len() - 1)
    }

    /// The index of the object that an address is in or after, and the offset from its start.
    #[inline(always)]
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        if self.narrow {
            let index = self.objects.partition_point(|object| u64::from(object.start) <= address) - 1;
            return Some((index, address - u64::from(self.objects[index].start)));
        }
        let index = (address >> OFFSET_BITS) as usize & ((1 << INDEX_BITS) - 1);
        let current = u64::from(self.objects.get(index)?.generation) == address >> (OFFSET_BITS + INDEX_BITS);
        current.then_some((index, address & (LARGEST_OBJECT - 1)))
    }

    /// What the object that starts exactly here is, and its size.
    pub fn object_at(&self, address: u64) -> Option<(Origin, u64)> {
        let (index, 0) = self.locate(address)? else { return None };
        Some((self.objects[index].origin, self.objects[index].size.into()))
    }

    pub fn protect(&mut self, address: u64) {
        self.locate(address).inspect(|&(index, _)| self.objects[index].origin = Origin::Constant);
    }

    /// Ends the life of a stack slot or heap block.
    #[inline]
    pub fn release(&mut self, address: u64, afterwards: Origin) {
        if let Some((index, _)) = self.locate(address) {
            let object = &mut self.objects[index];
            (object.size, object.origin) = (0, afterwards);
            self.spare[usize::from(object.size_class)].push(index as u32);
        }
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        match self.object_at(address) {
            _ if address == 0 => Ok(()),
            Some((Origin::Heap, _)) => {
                self.release(address, Origin::Freed);
                Ok(())
            }
            Some((Origin::Freed, _)) => fault("double free"),
            _ => fault("free of a pointer that is not a live result of malloc"),
        }
    }

    #[inline(always)]
    fn span(&self, address: u64, size: u64, writing: bool) -> Access<std::ops::Range<usize>> {
        match self.locate(address).map(|(index, offset)| (&self.objects[index], offset)) {
            Some((object, offset))
                if offset.saturating_add(size) <= object.size.into()
                    && !(writing && object.origin == Origin::Constant) =>
            {
                let start = object.start as usize + offset as usize;
                Ok(start..start + size as usize)
            }
            _ if size == 0 => Ok(0..0),
            _ => Err(BadAccess { address, size }),
        }
    }

    #[inline(always)]
    pub fn bytes(&self, address: u64, size: u64) -> Access<&[u8]> {
        self.span(address, size, false).map(|span| &self.arena[span])
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, address: u64, size: u64) -> Access<&mut [u8]> {
        self.span(address, size, true).map(|span| &mut self.arena[span])
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Access<()> {
        self.bytes_mut(address, bytes.len() as u64).map(|target| target.copy_from_slice(bytes))
    }

    /// Writes even to an object that the program may only read.
    pub fn overwrite(&mut self, address: u64, bytes: &[u8]) -> Access<()> {
        self.span(address, bytes.len() as u64, false).map(|span| self.arena[span].copy_from_slice(bytes))
    }

    pub fn copy(&mut self, to: u64, from: u64, size: u64) -> Access<()> {
        let (from, to) = (self.span(from, size, false)?, self.span(to, size, true)?);
        self.arena.copy_within(from, to.start);
        Ok(())
    }

    /// The bytes from an address to the end of its object.
    pub fn rest(&self, address: u64) -> &[u8] {
        let size = self
            .locate(address)
            .map_or(0, |(index, offset)| u64::from(self.objects[index].size).saturating_sub(offset));
        self.bytes(address, size).unwrap_or(&[])
    }

    /// A C string without its terminator, or its first `limit` bytes.
    pub fn string(&self, address: u64, limit: u64) -> Access<&[u8]> {
        let rest = self.rest(address);
        let length = rest.iter().take(limit.try_into().unwrap_or(usize::MAX)).position(|&byte| byte == 0);
        self.bytes(address, length.map_or(limit.min(rest.len() as u64 + 1), |length| length as u64))
    }

    /// The bytes of a C string that come before the first for which `stops` holds. It reads no further than that.
    pub fn string_until(&self, address: u64, stops: impl Fn(u8) -> bool) -> Access<&[u8]> {
        let rest = self.rest(address);
        let length = rest.iter().position(|&byte| byte == 0 || stops(byte));
        self.bytes(address, length.unwrap_or(rest.len() + 1) as u64)
    }

    /// Reads a number of `size` bytes into registers, least significant first.
    pub fn load(&self, address: u64, size: u64, words: &mut [u64]) -> Access<()> {
        let bytes = self.bytes(address, size)?;
        words.fill(0);
        for (at, &byte) in bytes.iter().enumerate() {
            let position = if self.big_endian { bytes.len() - 1 - at } else { at };
            words[position / 8] |= u64::from(byte) << (8 * (position % 8));
        }
        Ok(())
    }

    pub fn store(&mut self, address: u64, size: u64, words: &[u64]) -> Access<()> {
        let big_endian = self.big_endian;
        let bytes = self.bytes_mut(address, size)?;
        bytes
            .iter_mut()
            .zip(words.iter().flat_map(|word| word.to_le_bytes()))
            .for_each(|(target, byte)| *target = byte);
        if big_endian {
            bytes.reverse();
        }
        Ok(())
    }

    pub fn load_word(&self, address: u64, size: u64) -> Access<u64> {
        let mut word = [0];
        self.load(address, size, &mut word).map(|()| word[0])
    }

    #[cold]
    pub fn explain(&self, BadAccess { address, size }: BadAccess, module: &flint_ir::Module) -> String {
        let name = |id: GlobalId| module.globals[id].name().escape_ascii();
        let reused = !self.narrow && ((address >> OFFSET_BITS) as usize & ((1 << INDEX_BITS) - 1)) < self.objects.len();
        match self.locate(address).map(|(index, offset)| (index, self.objects[index], offset)) {
            Some((0, ..)) => "access through a null pointer".to_owned(),
            Some((_, object, offset)) => match object.origin {
                Origin::Freed => "use after free".to_owned(),
                Origin::Expired => "use of a stack slot after its function returned".to_owned(),
                Origin::Function(id) => format!("access to the code of '@{}'", name(id)),
                Origin::Builtin(_) => "access to the code of a library function".to_owned(),
                Origin::Undefined(id) => format!("unknown external variable '@{}'", name(id)),
                _ if offset.saturating_add(size) <= object.size.into() => "write to a constant".to_owned(),
                _ => format!(
                    "out-of-bounds access of {size} bytes at offset {offset} of an object of {} bytes",
                    object.size
                ),
            },
            // An address just below an object borrows from its index, and so has a huge offset.
            None if reused && address & (LARGEST_OBJECT - 1) < LARGEST_OBJECT / 2 => "use after free".to_owned(),
            None => format!("out-of-bounds access of {size} bytes at the address {address:#x}"),
        }
    }
}
