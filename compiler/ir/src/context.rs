//! The interned things that a module's functions share. Their methods are beside their types.

use std::sync::OnceLock;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::sizes::StructLayout;
use crate::types::NamedStruct;
use crate::{AttrListData, Attribute, ConstantKind, DataLayout, Metadata, MetadataKind, Type, TypeKind};

pub(crate) type Interner<T> = IndexSet<T, FxBuildHasher>;

/// The index of `items` in `interner`, which gets a copy only if it has none.
pub(crate) fn intern_slice<T: Clone + Eq + std::hash::Hash>(interner: &mut Interner<Box<[T]>>, items: &[T]) -> usize {
    interner.get_index_of(items).unwrap_or_else(|| interner.insert_full(items.into()).0)
}

handle! {
    /// An interned string: a section, a synchronisation scope, a bundle tag.
    Symbol
}

handle! {
    /// An interned list of numbers: the path of `extractvalue`, or a shuffle mask.
    IndexList
}

impl IndexList {
    /// A `poison` lane of a shuffle mask.
    pub const POISON_LANE: u32 = u32::MAX;
    /// The most lanes of a vector that is spelled out lane by lane, as a shuffle mask is.
    pub const MOST_LANES: u32 = 1 << 20;
}

/// Owns a module's types, constants, attributes, metadata and data layout.
#[derive(Clone)]
pub struct Context {
    pub(crate) types: Interner<TypeKind>,
    pub(crate) structs: Vec<NamedStruct>,
    pub(crate) struct_names: FxHashMap<Box<[u8]>, Type>,
    /// By type. Filled on demand, also through a shared reference.
    pub(crate) struct_layouts: Vec<OnceLock<StructLayout>>,
    pub(crate) layout: DataLayout,
    pub(crate) constants: Interner<(Type, ConstantKind)>,
    pub(crate) attr_sets: Interner<Box<[Attribute]>>,
    /// By set, a bit for each [`AttrKind`](crate::AttrKind) in it. Most questions are about one that is not there.
    pub(crate) attr_kinds: Vec<u128>,
    pub(crate) attr_lists: Interner<AttrListData>,
    pub(crate) metadata: Vec<MetadataKind>,
    pub(crate) uniqued_metadata: HashTable<Metadata>,
    pub(crate) custom_md_kinds: Interner<Box<[u8]>>,
    pub(crate) bundles: Interner<Box<[(Symbol, u32)]>>,
    pub(crate) symbols: Interner<Box<[u8]>>,
    pub(crate) index_lists: Interner<Box<[u32]>>,
}

impl Default for Context {
    fn default() -> Context {
        let mut ctx = Context {
            types: Interner::with_capacity_and_hasher(56, FxBuildHasher),
            structs: Vec::new(),
            struct_names: FxHashMap::default(),
            struct_layouts: Vec::with_capacity(56),
            layout: DataLayout::default(),
            constants: Interner::with_capacity_and_hasher(56, FxBuildHasher),
            attr_sets: Interner::default(),
            attr_kinds: vec![0],
            attr_lists: Interner::default(),
            metadata: Vec::new(),
            uniqued_metadata: HashTable::new(),
            custom_md_kinds: Interner::default(),
            bundles: Interner::default(),
            symbols: Interner::default(),
            index_lists: Interner::default(),
        };
        // The associated constants of the handle types name these entries by position.
        ctx.add_fixed_types();
        ctx.add_fixed_constants();
        ctx.attr_sets.insert(Box::new([]));
        ctx.attr_lists.insert(AttrListData::default());
        ctx.bundles.insert(Box::new([]));
        ctx
    }
}

impl Context {
    /// Interns a string.
    pub fn symbol(&mut self, text: &[u8]) -> Symbol {
        Symbol::new(intern_slice(&mut self.symbols, text))
    }

    /// Whether a string has been interned, and so whether anything can hold it.
    pub fn has_symbol(&self, text: &[u8]) -> bool {
        self.symbols.contains(text)
    }

    /// The text of a symbol.
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        &self.symbols[symbol.index()]
    }

    /// Interns a list of numbers.
    pub fn index_list(&mut self, indices: &[u32]) -> IndexList {
        IndexList::new(intern_slice(&mut self.index_lists, indices))
    }

    /// The numbers in a list.
    pub fn indices(&self, list: IndexList) -> &[u32] {
        &self.index_lists[list.index()]
    }
}
