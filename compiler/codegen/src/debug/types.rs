//! The entries for what has no code: types, namespaces and declarations.

#![allow(non_upper_case_globals, reason = "DWARF names its constants so")]

use flint_ir::debug_info::{FieldName, NodeKind};
use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, UnitEntryId};

use super::node::{MAX_DEPTH, Node};
use super::unit::Unit;

/// Bits of `flags`.
const ACCESS: u64 = 3;
const FORWARD: u64 = 1 << 2;
const VIRTUAL: u64 = 1 << 5;
const ARTIFICIAL: u64 = 1 << 6;
const PROTOTYPED: u64 = 1 << 8;
const VECTOR: u64 = 1 << 11;
const STATIC_MEMBER: u64 = 1 << 12;
const BIT_FIELD: u64 = 1 << 19;
const ENUM_CLASS: u64 = 1 << 24;
/// Bits of `spFlags`.
const VIRTUALITY: u64 = 3;
const LOCAL_TO_UNIT: u64 = 1 << 2;
const DEFINITION: u64 = 1 << 3;

fn tag_of(node: Node) -> DwTag {
    match node.kind() {
        NodeKind::SubroutineType => DW_TAG_subroutine_type,
        NodeKind::SubrangeType => DW_TAG_subrange_type,
        NodeKind::Namespace => DW_TAG_namespace,
        NodeKind::Subprogram => DW_TAG_subprogram,
        _ => DwTag(node.number(FieldName::Tag) as u16),
    }
}

impl<'a> Unit<'a> {
    /// The namespace or type that something is declared in. All else is at the top.
    pub fn context(&mut self, node: Node<'a>) -> UnitEntryId {
        let is_context = |scope: &Node| matches!(scope.kind(), NodeKind::Namespace | NodeKind::CompositeType);
        let outer = |inner: &Node<'a>| inner.child(FieldName::Scope).filter(is_context);
        let chain = Vec::from_iter(std::iter::successors(outer(&node), outer).take(MAX_DEPTH));
        let mut entry = self.dwarf.unit.root();
        for scope in chain.into_iter().rev() {
            entry = self.entry_under(entry, scope);
        }
        entry
    }

    /// A node's one entry. It is filled in later, so that types which refer to each other need no recursion.
    fn entry_under(&mut self, parent: UnitEntryId, node: Node<'a>) -> UnitEntryId {
        *self.entries.entry(node.id).or_insert_with(|| {
            self.unfilled.push_back(node);
            self.dwarf.unit.add(parent, tag_of(node))
        })
    }

    pub fn entry(&mut self, node: Node<'a>) -> UnitEntryId {
        if let Some(&known) = self.entries.get(&node.id) {
            return known;
        }
        let parent =
            if node.child(FieldName::Declaration).is_some() { self.dwarf.unit.root() } else { self.context(node) };
        self.entry_under(parent, node)
    }

    pub fn refer(&mut self, entry: UnitEntryId, name: DwAt, to: Option<Node<'a>>) {
        if let Some(to) = to.filter(|&to| tag_of(to) != DW_TAG_null) {
            let to = self.entry(to);
            self.set(entry, name, AttributeValue::UnitRef(to));
        }
    }

    /// The names of a node, its place in the source, and its plain flags.
    pub fn identify(&mut self, entry: UnitEntryId, node: Node) {
        self.text(entry, DW_AT_name, node.text(FieldName::Name));
        self.text(entry, DW_AT_linkage_name, node.text(FieldName::LinkageName));
        if node.number(FieldName::Line) != 0 {
            self.set(entry, DW_AT_decl_file, self.file(node));
            self.number(entry, DW_AT_decl_line, node.number(FieldName::Line));
        }
        let flags = node.number(FieldName::Flags);
        for (bit, name) in
            [(ARTIFICIAL, DW_AT_artificial), (PROTOTYPED, DW_AT_prototyped), (FORWARD, DW_AT_declaration)]
        {
            self.flag(entry, name, flags & bit != 0);
        }
        if let Some(&access) =
            [DW_ACCESS_private, DW_ACCESS_protected, DW_ACCESS_public].get((flags & ACCESS).wrapping_sub(1) as usize)
        {
            self.set(entry, DW_AT_accessibility, AttributeValue::Accessibility(access));
        }
    }

    /// What a function is, whether or not this entry has its code.
    pub fn subprogram(&mut self, entry: UnitEntryId, node: Node<'a>) {
        self.identify(entry, node);
        self.refer(entry, DW_AT_specification, node.child(FieldName::Declaration));
        self.flag(entry, DW_AT_external, node.number(FieldName::SpFlags) & LOCAL_TO_UNIT == 0);
        let result = node.child(FieldName::Type).and_then(|signature| signature.entries(FieldName::Types).next());
        self.refer(entry, DW_AT_type, result.flatten());
    }

    fn parameters(&mut self, entry: UnitEntryId, signature: Node<'a>) {
        for ty in signature.entries(FieldName::Types).skip(1) {
            let parameter =
                self.add(entry, if ty.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters });
            self.refer(parameter, DW_AT_type, ty);
            self.flag(parameter, DW_AT_artificial, ty.is_some_and(|ty| ty.number(FieldName::Flags) & ARTIFICIAL != 0));
        }
    }

    /// Fills in every entry that has been asked for, and those that they ask for.
    pub fn fill_entries(&mut self) {
        while let Some(node) = self.unfilled.pop_front() {
            let entry = self.entries[&node.id];
            match node.kind() {
                NodeKind::Subprogram => self.function_without_code(entry, node),
                NodeKind::SubroutineType => {
                    self.flag(entry, DW_AT_prototyped, true);
                    self.refer(entry, DW_AT_type, node.entries(FieldName::Types).next().flatten());
                    self.parameters(entry, node);
                }
                _ => self.data_type(entry, node),
            }
        }
    }

    fn function_without_code(&mut self, entry: UnitEntryId, node: Node<'a>) {
        self.subprogram(entry, node);
        let flags = node.number(FieldName::SpFlags);
        if flags & DEFINITION != 0 {
            return self.set(entry, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
        }
        self.flag(entry, DW_AT_declaration, true);
        if flags & VIRTUALITY != 0 {
            let mut slot = Expression::new();
            slot.op_constu(node.number(FieldName::VirtualIndex));
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(DwVirtuality((flags & VIRTUALITY) as u8)));
            self.set(entry, DW_AT_vtable_elem_location, AttributeValue::Exprloc(slot));
            self.refer(entry, DW_AT_containing_type, node.child(FieldName::ContainingType));
        }
        if let Some(signature) = node.child(FieldName::Type) {
            self.parameters(entry, signature);
        }
    }

    fn data_type(&mut self, entry: UnitEntryId, node: Node<'a>) {
        let (flags, bits) = (node.number(FieldName::Flags), node.number(FieldName::Size));
        self.identify(entry, node);
        self.refer(entry, DW_AT_type, node.child(FieldName::BaseType));
        self.flag(entry, DW_AT_export_symbols, node.number(FieldName::ExportSymbols) != 0);
        match tag_of(node) {
            DW_TAG_member | DW_TAG_variable | DW_TAG_inheritance => return self.member(entry, node),
            DW_TAG_ptr_to_member_type => {
                return self.refer(entry, DW_AT_containing_type, node.child(FieldName::ExtraData));
            }
            DW_TAG_array_type => self.flag(entry, DW_AT_GNU_vector, flags & VECTOR != 0),
            DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type if flags & FORWARD == 0 => {
                self.number(entry, DW_AT_byte_size, bits.div_ceil(8));
                self.refer(entry, DW_AT_containing_type, node.child(FieldName::VtableHolder));
            }
            DW_TAG_variant_part => {
                if let Some(discriminant) = node.child(FieldName::Discriminator) {
                    let member = self.entry_under(entry, discriminant);
                    self.set(entry, DW_AT_discr, AttributeValue::UnitRef(member));
                }
            }
            _ if bits != 0 => self.number(entry, DW_AT_byte_size, bits.div_ceil(8)),
            _ => {}
        }
        self.flag(entry, DW_AT_enum_class, flags & ENUM_CLASS != 0);
        if node.number(FieldName::Encoding) != 0 {
            self.set(entry, DW_AT_encoding, AttributeValue::Encoding(DwAte(node.number(FieldName::Encoding) as u8)));
        }
        for element in node.list(FieldName::Elements) {
            self.element(entry, tag_of(node), element);
        }
    }

    fn element(&mut self, parent: UnitEntryId, parent_tag: DwTag, node: Node<'a>) {
        match node.kind() {
            NodeKind::Enumerator => {
                let (entry, value) = (self.add(parent, DW_TAG_enumerator), node.constant(FieldName::Value));
                self.identify(entry, node);
                match value.filter(|value| value.width() <= 64) {
                    Some(value) if node.number(FieldName::IsUnsigned) != 0 => {
                        self.number(entry, DW_AT_const_value, value.low_u64())
                    }
                    Some(value) => self.set(entry, DW_AT_const_value, AttributeValue::Sdata(value.low_i64())),
                    None => {}
                }
            }
            NodeKind::Subrange => {
                let entry = self.add(parent, DW_TAG_subrange_type);
                for (field, name) in
                    [(FieldName::LowerBound, DW_AT_lower_bound), (FieldName::UpperBound, DW_AT_upper_bound)]
                {
                    if let Some(bound) = node.constant(field) {
                        self.set(entry, name, AttributeValue::Sdata(bound.low_i64()));
                    }
                }
                if let Some(count) = node.constant(FieldName::Count).filter(|count| count.low_i64() >= 0) {
                    self.number(entry, DW_AT_count, count.low_u64());
                }
            }
            _ if tag_of(node) == DW_TAG_null => {}
            _ if parent_tag == DW_TAG_variant_part => {
                let variant = self.add(parent, DW_TAG_variant);
                if let Some(value) = node.constant(FieldName::ExtraData) {
                    self.number(variant, DW_AT_discr_value, value.low_u64());
                }
                self.entry_under(variant, node);
            }
            _ => drop(self.entry_under(parent, node)),
        }
    }

    fn member(&mut self, entry: UnitEntryId, node: Node) {
        let (flags, offset) = (node.number(FieldName::Flags), node.number(FieldName::Offset));
        if flags & STATIC_MEMBER != 0 {
            self.flag(entry, DW_AT_external, true);
            self.flag(entry, DW_AT_declaration, true);
        } else if flags & BIT_FIELD != 0 {
            self.number(entry, DW_AT_bit_size, node.number(FieldName::Size));
            self.number(entry, DW_AT_data_bit_offset, offset);
        } else if flags & VIRTUAL != 0 {
            // The offset of a virtual base is in the virtual table, this many bytes before its start.
            let mut place = Expression::new();
            place.op(DW_OP_dup);
            place.op_deref();
            place.op_constu(offset);
            place.op(DW_OP_minus);
            place.op_deref();
            place.op(DW_OP_plus);
            self.set(entry, DW_AT_data_member_location, AttributeValue::Exprloc(place));
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(DW_VIRTUALITY_virtual));
        } else {
            self.number(entry, DW_AT_data_member_location, offset / 8);
        }
    }
}
