//! Where each field of a debug-info node is in its record.
//!
//! A record starts with a header, whose lowest bit says whether the node is distinct. Later releases append
//! fields, so a record may end early.

use flint_ir::debug_info::FieldName::{self, *};
use flint_ir::debug_info::NodeKind;

/// One number of a record.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// A number as it is, or metadata as its index plus one.
    Plain(FieldName),
    /// Metadata that cannot be null, as its index.
    Index(FieldName),
    /// A number plus one, or zero if it is absent.
    Biased(FieldName),
    /// A number, or this value if it is absent.
    Optional(FieldName, u64),
    /// A size and a width packed in one number, then that many words.
    Wide(FieldName),
    /// The language, or the language name with the highest bit set.
    SourceLanguage,
    /// The fields of pointer authentication, packed as [`POINTER_AUTHENTICATION`] says.
    PointerAuthentication,
    Unused,
}

/// Each field of pointer authentication with its position and width.
pub(crate) const POINTER_AUTHENTICATION: [(FieldName, u32, u32); 5] = [
    (PtrAuthKey, 0, 4),
    (PtrAuthIsAddressDiscriminated, 4, 1),
    (PtrAuthExtraDiscriminator, 5, 16),
    (PtrAuthIsaPointer, 21, 1),
    (PtrAuthAuthenticatesNullValues, 22, 1),
];

pub(crate) struct Layout {
    /// The header's bits that mark the current version of the record.
    pub version: u64,
    /// The field that is the header's second bit.
    pub header_flag: Option<FieldName>,
    pub slots: &'static [Slot],
}

/// The header bit that says that sizes and offsets are metadata. Before LLVM 21 they were numbers.
pub(crate) fn sizes_are_metadata(kind: NodeKind) -> u64 {
    if kind == NodeKind::CompositeType { 4 } else { 2 }
}

macro_rules! slot {
    (($($slot:tt)*)) => { Slot::$($slot)* };
    ($field:ident) => { Slot::Plain($field) };
}

macro_rules! layouts {
    ($($kind:ident $version:literal $($flag:ident)? [$($slot:tt)*])*) => {
        pub(crate) fn layout(kind: NodeKind) -> Layout {
            match kind {
                $(NodeKind::$kind => Layout {
                    version: $version,
                    header_flag: None$(.or(Some($flag)))?,
                    slots: &[$(slot!($slot)),*],
                },)*
            }
        }
    };
}

layouts! {
    Tuple 0 []
    Expression 6 []
    AssignId 0 []
    Generic 0 [Tag (Unused) Header]
    Enumerator 4 IsUnsigned [(Unused) Name]
    Location 0 [Line Column (Index(Scope)) InlinedAt IsImplicitCode AtomGroup AtomRank]
    GlobalVariableExpression 0 [Var Expr]
    Subrange 4 [Count LowerBound UpperBound Stride]
    GenericSubrange 0 [Count LowerBound UpperBound Stride]
    BasicType 2 [Tag Name Size Align Encoding Flags NumExtraInhabitants DataSize]
    FixedPointType 2 [Tag Name Size Align Encoding Flags Kind Factor (Wide(Numerator)) (Wide(Denominator))]
    StringType 2 [Tag Name StringLength StringLengthExpression StringLocationExpression Size Align Encoding]
    SubrangeType 2 [Name File Line Scope Size Align Flags BaseType LowerBound UpperBound Stride Bias]
    DerivedType 2 [
        Tag Name File Line Scope BaseType Size Align Offset Flags ExtraData (Biased(DwarfAddressSpace)) Annotations
        (PointerAuthentication)
    ]
    CompositeType 6 [
        Tag Name File Line Scope BaseType Size Align Offset Flags Elements RuntimeLang VtableHolder TemplateParams
        Identifier Discriminator DataLocation Associated Allocated Rank Annotations NumExtraInhabitants Specification
        (Optional(EnumKind, 0xffff_ffff)) BitStride
    ]
    SubroutineType 2 [Flags Types Cc]
    File 0 [Filename Directory ChecksumKind Checksum Source]
    CompileUnit 0 [
        (SourceLanguage) File Producer IsOptimized Flags RuntimeVersion SplitDebugFilename EmissionKind Enums
        RetainedTypes (Unused) Globals Imports DwoId Macros SplitDebugInlining DebugInfoForProfiling NameTableKind
        RangesBaseAddress Sysroot Sdk SourceLanguageVersion
    ]
    Namespace 0 ExportSymbols [Scope Name]
    CommonBlock 0 [Scope Declaration Name File Line]
    Module 0 [File Scope Name ConfigMacros IncludePath ApiNotes Line IsDecl]
    Subprogram 6 [
        Scope Name LinkageName File Line Type ScopeLine ContainingType SpFlags VirtualIndex Flags Unit TemplateParams
        Declaration RetainedNodes ThisAdjustment ThrownTypes Annotations TargetFuncName KeyInstructions
    ]
    LexicalBlock 0 [Scope File Line Column]
    LexicalBlockFile 0 [Scope File Discriminator]
    Macro 0 [Type Line Name Value]
    MacroFile 0 [Type Line File Nodes]
    TemplateTypeParameter 0 [Name Type Defaulted]
    TemplateValueParameter 0 [Tag Name Type Defaulted Value]
    GlobalVariable 4 [
        Scope Name LinkageName File Line Type IsLocal IsDefinition Declaration TemplateParams Align Annotations
    ]
    LocalVariable 2 [Scope Name File Line Type Arg Flags Align Annotations]
    Label 0 IsArtificial [Scope Name File Line Column (Optional(CoroSuspendIdx, u64::MAX))]
    ObjCProperty 0 [Name File Line Setter Getter Attributes Type]
    ImportedEntity 0 [Tag Scope Entity Line Name File Elements]
}

/// The fields of the record that sets an instruction's location.
pub(crate) const LOCATION_FIELDS: [FieldName; 7] =
    [Line, Column, Scope, InlinedAt, IsImplicitCode, AtomGroup, AtomRank];

/// For each number of a debug record after its location, the position of the operand that it is.
pub(crate) fn record_order(kind: flint_ir::RecordKind) -> &'static [usize] {
    match kind {
        flint_ir::RecordKind::Label => &[0],
        flint_ir::RecordKind::Assign => &[1, 2, 0, 3, 5, 4],
        _ => &[1, 2, 0],
    }
}
