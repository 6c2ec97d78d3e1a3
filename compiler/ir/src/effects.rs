//! The values of the `memory(...)` and `captures(...)` attributes.

bitflags::bitflags! {
    /// How memory may be accessed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        /// It may be read.
        const READ = 1;
        /// It may be written.
        const WRITE = 2;
    }
}

impl ModRef {
    /// The keywords, indexed by the bits.
    pub const NAMES: [&str; 4] = ["none", "read", "write", "readwrite"];
}

keywords! {
    /// A kind of memory that `memory(...)` tells apart. `Other` has no keyword: it is the default.
    MemoryLocation {
        Arguments = "argmem", Inaccessible = "inaccessiblemem", Errno = "errnomem", Other = "other",
        Target0 = "target_mem0", Target1 = "target_mem1",
    }
}

/// How a call may access each [`MemoryLocation`], in two bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(pub u16);

impl MemoryEffects {
    /// No access.
    pub const NONE: MemoryEffects = MemoryEffects(0);
    /// Any access.
    pub const ANY: MemoryEffects = MemoryEffects::everywhere(ModRef::all());

    /// The same access to every location.
    pub const fn everywhere(access: ModRef) -> MemoryEffects {
        MemoryEffects(0x555 * access.bits() as u16)
    }

    /// Access to one location alone.
    pub const fn only(location: MemoryLocation, access: ModRef) -> MemoryEffects {
        MemoryEffects::NONE.with(location, access)
    }

    /// With the access to one location replaced.
    pub const fn with(self, location: MemoryLocation, access: ModRef) -> MemoryEffects {
        let shift = 2 * location as u16;
        MemoryEffects(self.0 & !(3 << shift) | (access.bits() as u16) << shift)
    }

    /// The access to one location.
    pub fn at(self, location: MemoryLocation) -> ModRef {
        ModRef::from_bits_truncate((self.0 >> (2 * location as u16)) as u8)
    }

    /// The access to all locations together.
    #[inline]
    pub fn overall(self) -> ModRef {
        let anywhere =
            |access| if self.intersect(MemoryEffects::everywhere(access)).0 != 0 { access } else { ModRef::empty() };
        anywhere(ModRef::READ) | anywhere(ModRef::WRITE)
    }

    /// What both allow.
    pub const fn intersect(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 & other.0)
    }

    /// What either allows.
    pub const fn union(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 | other.0)
    }
}

bitflags::bitflags! {
    /// What of a pointer may escape. The attribute holds `other << 4 | through_return`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Captures: u8 {
        /// Whether it is null.
        const ADDRESS_IS_NULL = 1;
        /// Its address.
        const ADDRESS = 3;
        /// The right to read through it.
        const READ_PROVENANCE = 4;
        /// The right to read and write through it.
        const PROVENANCE = 12;
    }
}

impl Captures {
    /// The keywords, each before the one that it implies.
    pub const KEYWORDS: [(&str, Captures); 4] = [
        ("address", Captures::ADDRESS),
        ("address_is_null", Captures::ADDRESS_IS_NULL),
        ("provenance", Captures::PROVENANCE),
        ("read_provenance", Captures::READ_PROVENANCE),
    ];
}
