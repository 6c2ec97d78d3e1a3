//! Typed `u32` handles, the side tables that they index, and enums that have a keyword in the text format.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A typed index into an arena.
pub trait Handle: Copy {
    /// The handle of the arena's `index`th entry.
    fn from_index(index: usize) -> Self;
    /// The position in the arena.
    fn index(self) -> usize;
}

/// Defines a handle. It holds its index plus one, so that `Option<handle>` takes no more room.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            /// The handle of the arena's `index`th entry.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The position in the arena.
            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl $crate::Handle for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", stringify!($name), self.index())
            }
        }
    };
}

/// Defines an enum whose variants each have a keyword, and optionally a number in bitcode.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`")] $variant),*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// The keyword in the text format.
            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($keyword),*];
                NAMES[self as usize]
            }

            /// The variant with this keyword.
            pub fn from_name(name: &str) -> Option<$name> {
                match name {
                    $($keyword => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $keyword:literal : $code:literal),* $(,)? }) => {
        keywords!($(#[$doc])* $name { $($variant = $keyword),* });

        impl $name {
            /// The number that stands for this in bitcode.
            pub fn code(self) -> u64 {
                const CODES: &[u64] = &[$($code),*];
                CODES[self as usize]
            }

            /// The first variant with this number in bitcode.
            pub fn from_code(code: u64) -> Option<$name> {
                Self::ALL.iter().copied().find(|variant| variant.code() == code)
            }
        }
    };
}

/// A value for every handle of one kind. It starts as the default everywhere and grows on writing.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    values: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K: Handle, V: Clone> SideTable<K, V> {
    /// A table that holds `default` everywhere, with room for `count` handles.
    pub fn filled(count: usize, default: V) -> Self {
        SideTable { values: vec![default.clone(); count], default, key: PhantomData }
    }

    /// Returns every entry to the default.
    pub fn clear(&mut self) {
        self.values.clear();
    }
}

impl<K: Handle, V: Clone + Default> SideTable<K, V> {
    /// A table that holds `V::default()` everywhere.
    pub fn new() -> Self {
        Self::filled(0, V::default())
    }
}

impl<K: Handle, V: Clone + Default> Default for SideTable<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Handle, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.values.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Handle, V: Clone> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.values.len() {
            self.values.resize(key.index() + 1, self.default.clone());
        }
        &mut self.values[key.index()]
    }
}
