//! Metadata: strings, wrapped constants, tuples and the specialised debug-info nodes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::context::intern_slice;
use crate::debug_info::{FieldName, NodeKind};
use crate::{Constant, Context, Int};

handle! {
    /// A piece of metadata.
    Metadata
}

handle! {
    /// The name under which metadata is attached, such as `!tbaa`. Attachments print in this order.
    MdKind
}

/// The kinds that every module has, in the order of their handles.
#[rustfmt::skip]
const FIXED_KINDS: [&str; 47] = [
    "dbg", "tbaa", "prof", "fpmath", "range", "tbaa.struct", "invariant.load", "alias.scope", "noalias", "nontemporal",
    "llvm.mem.parallel_loop_access", "nonnull", "dereferenceable", "dereferenceable_or_null", "make.implicit",
    "unpredictable", "invariant.group", "align", "llvm.loop", "type", "section_prefix", "absolute_symbol",
    "associated", "callees", "irr_loop", "llvm.access.group", "callback", "llvm.preserve.access.index",
    "vcall_visibility", "noundef", "annotation", "nosanitize", "func_sanitize", "exclude", "memprof", "callsite",
    "kcfi_type", "pcsections", "DIAssignID", "coro.outside.frame", "mmra", "noalias.addrspace", "callee_type",
    "nofree", "captures", "alloc_token", "implicit.ref",
];

macro_rules! fixed_kinds {
    ($($name:ident = $index:literal),* $(,)?) => {
        impl MdKind {
            $(#[doc = concat!("The fixed kind `", stringify!($name), "`.")] pub const $name: MdKind = MdKind::new($index);)*
        }
    };
}

fixed_kinds! {
    DBG = 0, TBAA = 1, PROF = 2, FPMATH = 3, RANGE = 4, TBAA_STRUCT = 5, INVARIANT_LOAD = 6, ALIAS_SCOPE = 7,
    NOALIAS = 8, NONTEMPORAL = 9, PARALLEL_LOOP_ACCESS = 10, NONNULL = 11, DEREFERENCEABLE = 12,
    DEREFERENCEABLE_OR_NULL = 13, MAKE_IMPLICIT = 14, UNPREDICTABLE = 15, INVARIANT_GROUP = 16, ALIGN = 17, LOOP = 18,
    TYPE = 19, ABSOLUTE_SYMBOL = 21, ASSOCIATED = 22, CALLEES = 23, ACCESS_GROUP = 25, VCALL_VISIBILITY = 28, NOUNDEF = 29, ANNOTATION = 30,
    MEMPROF = 34, CALLSITE = 35, KCFI_TYPE = 36, DI_ASSIGN_ID = 38, MMRA = 40, NOALIAS_ADDRSPACE = 41,
    CALLEE_TYPE = 42, NOFREE = 43, CAPTURES = 44, ALLOC_TOKEN = 45,
}

/// One slot of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// `null`, or an optional field that is absent.
    Null,
    /// Other metadata.
    Md(Metadata),
    /// A number. Only debug-info nodes have these.
    Int(u64),
}

impl Field {
    /// The metadata that it refers to.
    pub fn md(self) -> Option<Metadata> {
        if let Field::Md(metadata) = self { Some(metadata) } else { None }
    }

    /// The number, or zero.
    pub fn int(self) -> u64 {
        if let Field::Int(value) = self { value } else { 0 }
    }
}

impl From<Option<Metadata>> for Field {
    fn from(metadata: Option<Metadata>) -> Field {
        metadata.map_or(Field::Null, Field::Md)
    }
}

/// A tuple or a debug-info node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// Which kind.
    pub kind: NodeKind,
    /// Whether it has an identity apart from its fields.
    pub distinct: bool,
    /// A tuple's operands, an expression's elements, or the fields in the order of [`NodeKind::fields`].
    pub fields: Box<[Field]>,
}

impl Node {
    /// A debug-info node with every field at its default.
    pub fn with_defaults(kind: NodeKind, distinct: bool) -> Node {
        Node { kind, distinct, fields: kind.fields().iter().map(|spec| spec.default).collect() }
    }

    /// A field of a debug-info node, or null if its kind has none of that name.
    pub fn get(&self, name: FieldName) -> Field {
        self.kind.position(name).map_or(Field::Null, |at| self.fields[at])
    }

    /// Sets a field of a debug-info node, if its kind has one of that name.
    pub fn set(&mut self, name: FieldName, value: Field) {
        if let Some(at) = self.kind.position(name) {
            self.fields[at] = value;
        }
    }

    /// The metadata that it refers to, in the order that decides how printed nodes are numbered.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = Metadata> {
        let order = self.kind.operand_order();
        let unordered = if order.is_empty() { &self.fields[..] } else { &[] };
        order.iter().map(|&name| self.get(name)).chain(unordered.iter().copied()).filter_map(Field::md)
    }
}

/// What a piece of metadata is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MetadataKind {
    /// `!"text"`
    String(Box<[u8]>),
    /// A constant.
    Value(Constant),
    /// A node.
    Node(Node),
}

impl Context {
    /// What a piece of metadata is.
    #[inline]
    pub fn metadata(&self, metadata: Metadata) -> &MetadataKind {
        &self.metadata[metadata.index()]
    }

    /// How many pieces of metadata there are, for sizing side tables.
    pub fn metadata_count(&self) -> usize {
        self.metadata.len()
    }

    /// The metadata of this description: always a new one for a distinct node, otherwise the one there is.
    pub fn intern_metadata(&mut self, kind: MetadataKind) -> Metadata {
        let new = Metadata::new(self.metadata.len());
        if !matches!(kind, MetadataKind::Node(Node { distinct: true, .. })) {
            let (all, hash) = (&self.metadata, FxBuildHasher.hash_one(&kind));
            if let Some(&known) = self.uniqued_metadata.find(hash, |known| all[known.index()] == kind) {
                return known;
            }
            self.uniqued_metadata.insert_unique(hash, new, |known| FxBuildHasher.hash_one(&all[known.index()]));
        }
        self.metadata.push(kind);
        new
    }

    /// Removes and returns all but the first `count` pieces of metadata.
    pub(crate) fn take_metadata_since(&mut self, count: usize) -> Vec<MetadataKind> {
        let taken = self.metadata.split_off(count);
        for (index, kind) in (count..).zip(&taken) {
            let is_it = |known: &Metadata| known.index() == index;
            if let Ok(entry) = self.uniqued_metadata.find_entry(FxBuildHasher.hash_one(kind), is_it) {
                entry.remove();
            }
        }
        taken
    }

    /// An empty distinct tuple, to refer to before [`Context::define_metadata`] says what it is.
    pub fn reserve_metadata(&mut self) -> Metadata {
        self.intern_metadata(MetadataKind::Node(Node { kind: NodeKind::Tuple, distinct: true, fields: Box::new([]) }))
    }

    /// Overwrites a reserved or distinct node. Unless the result is distinct, equal nodes stay apart until
    /// [`Module::unique_metadata`](crate::Module::unique_metadata) runs.
    pub fn define_metadata(&mut self, metadata: Metadata, kind: MetadataKind) {
        self.metadata[metadata.index()] = kind;
    }

    /// `!"text"`
    pub fn md_string(&mut self, text: &[u8]) -> Metadata {
        self.intern_metadata(MetadataKind::String(text.into()))
    }

    /// A constant as metadata.
    pub fn md_value(&mut self, constant: Constant) -> Metadata {
        self.intern_metadata(MetadataKind::Value(constant))
    }

    /// An integer constant as metadata.
    pub fn md_int(&mut self, value: Int) -> Metadata {
        let constant = self.int(value);
        self.md_value(constant)
    }

    /// `!{...}`
    pub fn md_tuple(&mut self, operands: &[Metadata]) -> Metadata {
        let fields = operands.iter().copied().map(Field::Md).collect();
        self.intern_metadata(MetadataKind::Node(Node { kind: NodeKind::Tuple, distinct: false, fields }))
    }

    /// The node that this is.
    pub fn md_node(&self, metadata: Metadata) -> Option<&Node> {
        if let MetadataKind::Node(node) = self.metadata(metadata) { Some(node) } else { None }
    }

    /// The kind of node that this is.
    pub fn md_node_kind(&self, metadata: Metadata) -> Option<NodeKind> {
        self.md_node(metadata).map(|node| node.kind)
    }

    /// The fields of a node, or none.
    pub fn md_fields(&self, metadata: Metadata) -> &[Field] {
        self.md_node(metadata).map_or(&[], |node| &node.fields)
    }

    /// An operand of a tuple, unless it is missing or null.
    pub fn md_operand(&self, metadata: Metadata, index: usize) -> Option<Metadata> {
        self.md_fields(metadata).get(index)?.md()
    }

    /// The text of a string.
    pub fn md_as_string(&self, metadata: Metadata) -> Option<&[u8]> {
        if let MetadataKind::String(text) = self.metadata(metadata) { Some(text) } else { None }
    }

    /// The constant that this wraps.
    pub fn md_as_constant(&self, metadata: Metadata) -> Option<Constant> {
        if let &MetadataKind::Value(constant) = self.metadata(metadata) { Some(constant) } else { None }
    }

    /// The integer that this wraps.
    pub fn md_as_int(&self, metadata: Metadata) -> Option<&Int> {
        self.as_int(self.md_as_constant(metadata)?)
    }

    /// The attachment kind of this name.
    pub fn md_kind(&mut self, name: &[u8]) -> MdKind {
        let fixed = FIXED_KINDS.iter().position(|fixed| fixed.as_bytes() == name);
        MdKind::new(fixed.unwrap_or_else(|| FIXED_KINDS.len() + intern_slice(&mut self.custom_md_kinds, name)))
    }

    /// The name of an attachment kind.
    pub fn md_kind_name(&self, kind: MdKind) -> &[u8] {
        match FIXED_KINDS.get(kind.index()) {
            Some(name) => name.as_bytes(),
            None => &self.custom_md_kinds[kind.index() - FIXED_KINDS.len()],
        }
    }

    /// Every attachment kind.
    pub fn md_kinds(&self) -> impl Iterator<Item = MdKind> + use<> {
        (0..FIXED_KINDS.len() + self.custom_md_kinds.len()).map(MdKind::new)
    }
}
