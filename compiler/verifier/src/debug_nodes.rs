//! The debug-info nodes, each checked once wherever it is reached from.

use flint_ir::debug_info::FieldName::{self, *};
use flint_ir::debug_info::{NodeKind, dwarf, subprogram_flags};
use flint_ir::{Field, Metadata, Node};

use crate::report::Subject;
use crate::{Checked, Verifier};

/// What a field may refer to, if it is not null.
#[derive(Clone, Copy)]
enum Expected {
    Kind(NodeKind),
    Type,
    Scope,
    LocalScope,
    /// A constant, a variable or an expression.
    Bound,
}

/// What a field must refer to, and what is said if it does not.
fn expectation(kind: NodeKind, field: FieldName) -> Option<(Expected, &'static str)> {
    use NodeKind as K;
    Some(match (kind, field) {
        (K::LexicalBlock | K::LexicalBlockFile, File) => return None,
        (_, File) => (Expected::Kind(K::File), "invalid file"),
        (K::Location, Scope) => (Expected::LocalScope, "location requires a valid scope"),
        (K::LocalVariable, Scope) => (Expected::LocalScope, "local variable requires a valid scope"),
        (K::Label, Scope) => (Expected::LocalScope, "label requires a valid scope"),
        (K::LexicalBlock | K::LexicalBlockFile, Scope) => (Expected::LocalScope, "invalid local scope"),
        (K::Namespace | K::CommonBlock, Scope) => (Expected::Scope, "invalid scope ref"),
        (K::ImportedEntity, Scope) => (Expected::Scope, "invalid scope for imported entity"),
        (K::Module, Scope) => return None,
        (_, Scope) => (Expected::Scope, "invalid scope"),
        (_, InlinedAt) => (Expected::Kind(K::Location), "inlined-at should be a location"),
        (K::Subprogram, Type) => (Expected::Kind(K::SubroutineType), "invalid subroutine type"),
        (K::Macro | K::MacroFile, Type) => return None,
        (_, Type) => (Expected::Type, "invalid type ref"),
        (_, BaseType) => (Expected::Type, "invalid base type"),
        (_, VtableHolder) => (Expected::Type, "invalid vtable holder"),
        (_, ContainingType) => (Expected::Type, "invalid containing type"),
        (K::CompositeType, Elements) => (Expected::Kind(K::Tuple), "invalid composite elements"),
        (_, Types) => (Expected::Kind(K::Tuple), "invalid composite elements"),
        (_, TemplateParams) => (Expected::Kind(K::Tuple), "invalid template params"),
        (_, RetainedNodes) => (Expected::Kind(K::Tuple), "invalid retained nodes list"),
        (_, Unit) => (Expected::Kind(K::CompileUnit), "invalid unit type"),
        (K::Subprogram, Declaration) => (Expected::Kind(K::Subprogram), "invalid subprogram declaration"),
        (K::GlobalVariable, Declaration) => (Expected::Kind(K::DerivedType), "invalid static data member declaration"),
        (_, Var) => (Expected::Kind(K::GlobalVariable), "missing variable"),
        (K::GlobalVariableExpression, Expr) => (Expected::Kind(K::Expression), "invalid expression"),
        (K::Subrange, Count) => (Expected::Bound, "Count must be signed constant or DIVariable or DIExpression"),
        (K::Subrange | K::GenericSubrange, LowerBound) => {
            (Expected::Bound, "LowerBound must be signed constant or DIVariable or DIExpression")
        }
        (K::Subrange | K::GenericSubrange, UpperBound) => {
            (Expected::Bound, "UpperBound must be signed constant or DIVariable or DIExpression")
        }
        (K::Subrange | K::GenericSubrange, Stride) => {
            (Expected::Bound, "Stride must be signed constant or DIVariable or DIExpression")
        }
        _ => return None,
    })
}

/// What the members of a list must be, and what is said if one is not.
fn member_expectation(kind: NodeKind, field: FieldName) -> Option<(&'static [NodeKind], &'static str)> {
    use NodeKind as K;
    Some(match (kind, field) {
        (K::CompileUnit, Enums) => (&[K::CompositeType], "invalid enum type"),
        (K::CompileUnit, RetainedTypes) => (
            &[
                K::BasicType,
                K::DerivedType,
                K::CompositeType,
                K::SubroutineType,
                K::StringType,
                K::SubrangeType,
                K::FixedPointType,
                K::Subprogram,
            ],
            "invalid retained type",
        ),
        (K::CompileUnit, Globals) => (&[K::GlobalVariableExpression], "invalid global variable ref"),
        (K::CompileUnit, Imports) => (&[K::ImportedEntity], "invalid imported entity ref"),
        (K::CompileUnit, Macros) | (K::MacroFile, Nodes) => (&[K::Macro, K::MacroFile], "invalid macro ref"),
        (K::Subprogram, RetainedNodes) => (
            &[K::LocalVariable, K::Label, K::ImportedEntity],
            "invalid retained nodes, expected DILocalVariable, DILabel or DIImportedEntity",
        ),
        (K::Subprogram | K::CompositeType, TemplateParams) => {
            (&[K::TemplateTypeParameter, K::TemplateValueParameter], "invalid template parameter")
        }
        _ => return None,
    })
}

/// The tags that a kind of node may have, if it states one.
fn valid_tags(kind: NodeKind) -> Option<&'static str> {
    Some(match kind {
        NodeKind::BasicType => "base_type unspecified_type string_type",
        NodeKind::DerivedType => {
            "typedef pointer_type ptr_to_member_type reference_type rvalue_reference_type const_type immutable_type \
             volatile_type restrict_type atomic_type LLVM_ptrauth_type member variable inheritance friend set_type \
             template_alias"
        }
        NodeKind::CompositeType => {
            "array_type structure_type union_type enumeration_type class_type variant_part variant namelist"
        }
        NodeKind::TemplateValueParameter => {
            "template_value_parameter GNU_template_template_param GNU_template_parameter_pack"
        }
        NodeKind::ImportedEntity => "imported_module imported_declaration",
        _ => return None,
    })
}

/// Two of the flags of a type.
const BLOCK_BY_REFERENCE: u64 = 1 << 4;
const VECTOR: u64 = 1 << 11;

fn is_definition(subprogram: &Node) -> bool {
    subprogram.get(SpFlags).int() & subprogram_flags::DEFINITION != 0
}

/// Whether the values of a type can be the members of a set.
fn is_discrete(ty: &Node) -> bool {
    // `DW_ATE_boolean`, and the signed and unsigned integers and characters.
    const ENCODINGS: [u64; 5] = [2, 5, 6, 7, 8];
    match ty.kind {
        NodeKind::CompositeType => dwarf::TAGS.suffix(ty.get(Tag).int()) == Some("enumeration_type"),
        NodeKind::BasicType => ENCODINGS.contains(&ty.get(Encoding).int()),
        kind => kind == NodeKind::SubrangeType,
    }
}

impl Verifier<'_> {
    /// The size of a variable, from its type or from what that is derived from.
    fn variable_bits(&self, variable: &Node) -> Option<u64> {
        let mut ty = self.ctx.md_node(variable.get(Type).md()?)?;
        // A longer chain than this is a cycle.
        for _ in 0..self.ctx.metadata_count() {
            let bits = match ty.get(Size) {
                Field::Md(size) => self.ctx.md_as_int(size)?.low_u64(),
                size => size.int(),
            };
            if bits != 0 {
                return Some(bits);
            } else if ty.kind != NodeKind::DerivedType {
                break;
            }
            ty = self.ctx.md_node(ty.get(BaseType).md()?)?;
        }
        None
    }

    /// An expression that describes a part of a variable stays inside it.
    pub(crate) fn fragment(&mut self, variable: Metadata, expression: Option<Metadata>, owner: Subject) -> Checked {
        let ctx = self.ctx;
        let operators = expression.and_then(|expression| dwarf::split_expression(ctx.md_fields(expression)));
        let Some(&(dwarf::OP_FRAGMENT, &[offset, size])) = operators.as_ref().and_then(|all| all.last()) else {
            return Ok(());
        };
        // The members of a local anonymous union are artificial variables that share the union's storage.
        const ARTIFICIAL: u64 = 1 << 6;
        let stated = ctx.md_node(variable).filter(|variable| variable.get(Flags).int() & ARTIFICIAL == 0);
        let Some(bits) = stated.and_then(|variable| self.variable_bits(variable)) else { return Ok(()) };
        let is_inside = offset.int().saturating_add(size.int()) <= bits;
        check!(self, is_inside, "fragment is larger than or outside of variable", owner, variable);
        check!(self, size.int() != bits, "fragment covers entire variable", owner, variable);
        Ok(())
    }

    /// Checks a node and all that it reaches.
    #[inline]
    pub(crate) fn metadata(&mut self, root: Metadata) {
        if self.seen_nodes[root] {
            return;
        }
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.seen_nodes[id], true)
                && let Some(node) = self.ctx.md_node(id)
            {
                if node.kind != NodeKind::Tuple {
                    self.debug_info(|v| v.references(id, node).and_then(|()| v.debug_node(id, node)));
                }
                pending.extend(node.children().rev());
            }
        }
    }

    fn references(&mut self, id: Metadata, node: &Node) -> Checked {
        let ctx = self.ctx;
        for (spec, target) in
            node.kind.fields().iter().zip(&node.fields).filter_map(|(spec, field)| Some((spec, field.md()?)))
        {
            let kind = ctx.md_node_kind(target);
            if let Some((expected, message)) = expectation(node.kind, spec.name) {
                let valid = match expected {
                    Expected::Kind(expected) => kind == Some(expected),
                    Expected::Type => kind.is_some_and(NodeKind::is_type),
                    Expected::Scope => kind.is_some_and(NodeKind::is_scope),
                    Expected::LocalScope => kind.is_some_and(NodeKind::is_local_scope),
                    Expected::Bound => {
                        ctx.md_as_constant(target).is_some()
                            || matches!(
                                kind,
                                Some(NodeKind::LocalVariable | NodeKind::GlobalVariable | NodeKind::Expression)
                            )
                    }
                };
                check!(self, valid, "{message}", id, target);
            }
            if let Some((kinds, message)) = member_expectation(node.kind, spec.name) {
                for &member in ctx.md_fields(target) {
                    check!(
                        self,
                        member
                            .md()
                            .and_then(|member| ctx.md_node_kind(member))
                            .is_some_and(|kind| kinds.contains(&kind)),
                        "{message}",
                        id,
                        member
                    );
                }
            }
        }
        Ok(())
    }

    fn debug_node(&mut self, id: Metadata, node: &Node) -> Checked {
        // Both kinds of reference, and both ways of passing.
        const CONTRADICTIONS: [u64; 2] = [3 << 13, 3 << 22];
        let ctx = self.ctx;
        let (tag, has) = (dwarf::TAGS.suffix(node.get(Tag).int()).unwrap_or(""), |name| node.get(name) != Field::Null);
        check!(
            self,
            valid_tags(node.kind).is_none_or(|tags| tags.split_ascii_whitespace().any(|valid| valid == tag)),
            "invalid tag",
            id
        );
        check!(
            self,
            CONTRADICTIONS.iter().all(|&both| node.get(Flags).int() & both != both),
            "invalid reference flags",
            id
        );
        let referent = |name| node.get(name).md().and_then(|other| ctx.md_node(other));
        match node.kind {
            NodeKind::Location | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => {
                let is_declaration = |scope: &Node| scope.kind == NodeKind::Subprogram && !is_definition(scope);
                check!(self, !referent(Scope).is_some_and(is_declaration), "scope points into the type hierarchy", id);
            }
            NodeKind::GlobalVariableExpression => {
                if let Some(variable) = node.get(Var).md() {
                    self.fragment(variable, node.get(Expr).md(), id.into())?;
                }
            }
            NodeKind::Expression => {
                check!(self, dwarf::split_expression(&node.fields).is_some(), "invalid expression", id)
            }
            NodeKind::Subrange => {
                check!(self, !(has(Count) && has(UpperBound)), "Subrange can have any one of count or upperBound", id)
            }
            NodeKind::GenericSubrange => {
                check!(
                    self,
                    !(has(Count) && has(UpperBound)),
                    "GenericSubrange can have any one of count or upperBound",
                    id
                );
                check!(self, has(LowerBound), "GenericSubrange must contain lowerBound", id);
                check!(self, has(Stride), "GenericSubrange must contain stride", id);
            }
            NodeKind::DerivedType => {
                let is_set_of_others = tag == "set_type" && referent(BaseType).is_some_and(|base| !is_discrete(base));
                check!(self, !is_set_of_others, "invalid set base type", id, node.get(BaseType));
                let is_pointer = matches!(tag, "pointer_type" | "reference_type" | "rvalue_reference_type");
                check!(
                    self,
                    is_pointer || !has(DwarfAddressSpace),
                    "DWARF address space only applies to pointer or reference types",
                    id
                );
            }
            NodeKind::CompositeType => {
                let elements = node.get(Elements).md().map_or(&[][..], |list| ctx.md_fields(list));
                check!(
                    self,
                    !elements.contains(&Field::Null),
                    "DISubprogram contains null entry in `elements` field",
                    id
                );
                let flags = node.get(Flags).int();
                check!(
                    self,
                    flags & BLOCK_BY_REFERENCE == 0,
                    "DIBlockByRefStruct on DICompositeType is no longer supported",
                    id
                );
                let is_subrange = |element: &Field| {
                    matches!(
                        element.md().and_then(|it| ctx.md_node_kind(it)),
                        Some(NodeKind::Subrange | NodeKind::SubrangeType)
                    )
                };
                let is_one_row = elements.len() == 1 && is_subrange(&elements[0]);
                check!(
                    self,
                    flags & VECTOR == 0 || is_one_row,
                    "invalid vector, expected one element of type subrange",
                    id
                );
                check!(
                    self,
                    tag == "variant_part" || !has(Discriminator),
                    "discriminator can only appear on variant part"
                );
                for field in [DataLocation, Associated, Allocated, Rank] {
                    let name = field.name();
                    check!(self, tag == "array_type" || !has(field), "{name} can only appear in array type");
                }
                check!(self, tag != "array_type" || has(BaseType), "array types must have a base type", id);
            }
            NodeKind::File => {
                let checksum = node.get(Checksum).md().and_then(|text| ctx.md_as_string(text)).unwrap_or(&[]);
                let length = [0, 32, 40, 64].get(node.get(ChecksumKind).int() as usize);
                check!(self, length == Some(&checksum.len()), "invalid checksum length", id);
                check!(self, checksum.iter().all(u8::is_ascii_hexdigit), "invalid checksum", id);
            }
            NodeKind::CompileUnit => {
                let file = node.get(File).md().and_then(|file| ctx.md_node(file));
                check!(
                    self,
                    file.is_some_and(|file| file.get(Filename) != Field::Null),
                    "invalid filename",
                    id,
                    node.get(File)
                );
                self.compile_units.push(id);
            }
            NodeKind::Subprogram => {
                let line = node.get(Line).int();
                check!(self, has(File) || line == 0, "line specified with no file", id);
                if is_definition(node) {
                    check!(self, node.distinct, "subprogram definitions must be distinct", id);
                    check!(self, has(Unit), "subprogram definitions must have a compile unit", id);
                    let is_shared =
                        |scope: &Node| scope.kind == NodeKind::CompositeType && scope.get(Identifier) != Field::Null;
                    check!(
                        self,
                        !self.options.merges_debug_types || has(Declaration) || !referent(Scope).is_some_and(is_shared),
                        "definition subprograms cannot be nested within DICompositeType when enabling ODR",
                        id
                    );
                } else {
                    check!(self, !has(Unit), "subprogram declarations must not have a compile unit", id);
                    check!(self, !has(Declaration), "subprogram declaration must not have a declaration field");
                }
            }
            NodeKind::GlobalVariable => {
                check!(self, node.get(IsDefinition).int() == 0 || has(Type), "missing global variable type", id)
            }
            NodeKind::LocalVariable => {
                check!(
                    self,
                    node.get(Type).md().and_then(|ty| ctx.md_node_kind(ty)) != Some(NodeKind::SubroutineType),
                    "invalid type",
                    id,
                    node.get(Type)
                );
            }
            _ => {}
        }
        Ok(())
    }
}
