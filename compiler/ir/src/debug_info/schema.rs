//! The fields of each kind of debug-info node.

use super::FieldName::*;
use super::{FieldName, FieldSpec, FieldType, NameTable, NodeKind, dwarf};
use crate::Field;

const fn field(name: FieldName, ty: FieldType, default: Field) -> FieldSpec {
    FieldSpec { name, ty, default, required: false, non_null: false, always_printed: false }
}

const fn upto(name: FieldName, limit: u64) -> FieldSpec {
    field(name, FieldType::Unsigned(limit), Field::Int(0))
}

const fn int(name: FieldName) -> FieldSpec {
    upto(name, u32::MAX as u64)
}

const fn flag(name: FieldName) -> FieldSpec {
    field(name, FieldType::Bool, Field::Int(0))
}

const fn named(name: FieldName, table: &'static NameTable, limit: u64) -> FieldSpec {
    field(name, FieldType::Named(table, limit), Field::Int(0))
}

const fn held(name: FieldName, ty: FieldType) -> FieldSpec {
    field(name, ty, Field::Null)
}

const fn md(name: FieldName) -> FieldSpec {
    held(name, FieldType::Metadata)
}

const fn text(name: FieldName) -> FieldSpec {
    held(name, FieldType::String)
}

const fn bound(name: FieldName) -> FieldSpec {
    held(name, FieldType::Bound)
}

impl FieldSpec {
    const fn must(self) -> FieldSpec {
        FieldSpec { required: true, ..self }
    }

    const fn never_null(self) -> FieldSpec {
        FieldSpec { non_null: true, ..self }
    }

    const fn shown(self) -> FieldSpec {
        FieldSpec { always_printed: true, ..self }
    }

    const fn or(self, default: u64) -> FieldSpec {
        FieldSpec { default: Field::Int(default), ..self }
    }

    /// Tells an absent number from zero.
    const fn optional(self) -> FieldSpec {
        FieldSpec { default: Field::Null, ..self }
    }
}

const TAG: FieldSpec = named(Tag, &dwarf::TAGS, 0xffff);
const NAME: FieldSpec = text(Name);
const SCOPE: FieldSpec = md(Scope);
const PARENT: FieldSpec = SCOPE.must().never_null().shown();
const FILE: FieldSpec = md(File);
const LINE: FieldSpec = int(Line);
const COLUMN: FieldSpec = upto(Column, 0xffff);
const TYPE: FieldSpec = md(Type);
const SIZE: FieldSpec = held(Size, FieldType::Size);
const OFFSET: FieldSpec = held(Offset, FieldType::Size);
const ALIGN: FieldSpec = int(Align);
const ENCODING: FieldSpec = named(Encoding, &dwarf::ENCODINGS, 0xff);
const FLAGS: FieldSpec = field(Flags, FieldType::Flags(&dwarf::FLAGS), Field::Int(0));
const ANNOTATIONS: FieldSpec = md(Annotations);
const MACRO_TYPE: FieldSpec = named(Type, &dwarf::MACRO_TYPES, 0xff);

/// Defines each kind's fields in printing order and, after `=>`, its metadata in numbering order if that differs.
macro_rules! schemas {
    ($($kind:ident: [$($field:expr),* $(,)?] $(=> [$($operand:ident)*])?;)*) => {
        impl NodeKind {
            /// The fields, in printing order. Tuples and expressions have none.
            pub fn fields(self) -> &'static [FieldSpec] {
                match self {
                    $(NodeKind::$kind => {
                        const FIELDS: &[FieldSpec] = &[$($field),*];
                        FIELDS
                    })*
                }
            }

            /// The fields that hold metadata, in numbering order; none if that is the printing order.
            pub(crate) fn operand_order(self) -> &'static [FieldName] {
                match self {
                    $(NodeKind::$kind => &[$($($operand),*)?],)*
                }
            }
        }
    };
}

schemas! {
    Tuple: [];
    Expression: [];
    AssignId: [];
    Location: [
        LINE.shown(), COLUMN, PARENT, md(InlinedAt), flag(IsImplicitCode), upto(AtomGroup, u64::MAX),
        upto(AtomRank, 0xff),
    ];
    Generic: [TAG.must().shown(), text(Header), held(Operands, FieldType::List)];
    GlobalVariableExpression: [md(Var).must(), md(Expr).must()];
    Subrange: [bound(Count), bound(LowerBound), bound(UpperBound), bound(Stride)];
    GenericSubrange: [
        held(Count, FieldType::ExpressionBound), held(LowerBound, FieldType::ExpressionBound),
        held(UpperBound, FieldType::ExpressionBound), held(Stride, FieldType::ExpressionBound),
    ];
    Enumerator: [NAME.must().shown(), held(Value, FieldType::WideInt).must(), flag(IsUnsigned)];
    BasicType: [TAG.or(0x24), NAME, SIZE, ALIGN, int(DataSize), ENCODING, int(NumExtraInhabitants), FLAGS];
    FixedPointType: [
        TAG.or(0x24), NAME, SIZE, ALIGN, ENCODING, FLAGS, named(Kind, &dwarf::FIXED_POINT_KINDS, 2).shown(),
        field(Factor, FieldType::Signed, Field::Int(0)), held(Numerator, FieldType::WideInt),
        held(Denominator, FieldType::WideInt),
    ];
    StringType: [
        TAG.or(0x12), NAME, md(StringLength), md(StringLengthExpression), md(StringLocationExpression), SIZE, ALIGN,
        ENCODING,
    ];
    SubrangeType: [
        NAME, SCOPE, FILE, LINE, SIZE, ALIGN, FLAGS, md(BaseType), bound(LowerBound), bound(UpperBound), bound(Stride),
        bound(Bias),
    ] => [File Scope Size BaseType LowerBound UpperBound Stride Bias];
    DerivedType: [
        TAG.must().shown(), NAME, SCOPE, FILE, LINE, md(BaseType).must().shown(), SIZE, ALIGN, OFFSET, FLAGS,
        md(ExtraData), int(DwarfAddressSpace).optional(), ANNOTATIONS, upto(PtrAuthKey, 7),
        flag(PtrAuthIsAddressDiscriminated), upto(PtrAuthExtraDiscriminator, 0xffff), flag(PtrAuthIsaPointer),
        flag(PtrAuthAuthenticatesNullValues),
    ] => [File Scope Size Offset BaseType ExtraData Annotations];
    CompositeType: [
        TAG.must().shown(), NAME, SCOPE, FILE, LINE, md(BaseType), SIZE, ALIGN, OFFSET, int(NumExtraInhabitants), FLAGS,
        md(Elements), named(RuntimeLang, &dwarf::LANGUAGES, 0xffff), md(VtableHolder), md(TemplateParams),
        text(Identifier), md(Discriminator), md(DataLocation), md(Associated), md(Allocated), bound(Rank), ANNOTATIONS,
        md(Specification), named(EnumKind, &dwarf::ENUM_KINDS, 1).optional(), md(BitStride),
    ] => [
        File Scope Size Offset BaseType Elements VtableHolder TemplateParams Discriminator DataLocation Associated
        Allocated Rank Annotations Specification BitStride
    ];
    SubroutineType: [FLAGS, named(Cc, &dwarf::CONVENTIONS, 0xff), md(Types).must().shown()];
    File: [
        text(Filename).must().shown(), text(Directory).must().shown(), named(ChecksumKind, &dwarf::CHECKSUM_KINDS, 3),
        held(Checksum, FieldType::OptionalString), held(Source, FieldType::OptionalString),
    ];
    CompileUnit: [
        named(Language, &dwarf::LANGUAGES, 0xffff).optional(),
        named(SourceLanguageName, &dwarf::LANGUAGE_NAMES, 0xffff).optional(), int(SourceLanguageVersion),
        FILE.must().never_null().shown(), text(Producer), flag(IsOptimized).shown(), text(Flags),
        int(RuntimeVersion).shown(), text(SplitDebugFilename), named(EmissionKind, &dwarf::EMISSION_KINDS, 3).shown(),
        md(Enums), md(RetainedTypes), md(Globals), md(Imports), md(Macros), upto(DwoId, u64::MAX),
        flag(SplitDebugInlining).or(1), flag(DebugInfoForProfiling), named(NameTableKind, &dwarf::NAME_TABLE_KINDS, 3),
        flag(RangesBaseAddress), text(Sysroot), text(Sdk),
    ];
    Namespace: [NAME, SCOPE.must().shown(), flag(ExportSymbols)];
    CommonBlock: [SCOPE.must().shown(), md(Declaration).shown(), NAME, FILE, LINE];
    Module: [
        SCOPE.must().shown(), NAME.must(), text(ConfigMacros), text(IncludePath), text(ApiNotes), FILE, LINE,
        flag(IsDecl),
    ] => [File Scope];
    Subprogram: [
        NAME, text(LinkageName), SCOPE.shown(), FILE, LINE, TYPE, int(ScopeLine), md(ContainingType), int(VirtualIndex),
        field(ThisAdjustment, FieldType::Signed, Field::Int(0)), FLAGS,
        field(SpFlags, FieldType::Flags(&dwarf::SUBPROGRAM_FLAGS), Field::Int(0)).shown(), md(Unit), md(TemplateParams),
        md(Declaration), md(RetainedNodes), md(ThrownTypes), ANNOTATIONS, text(TargetFuncName), flag(KeyInstructions),
    ] => [File Scope Type Unit Declaration RetainedNodes ContainingType TemplateParams ThrownTypes Annotations];
    LexicalBlock: [PARENT, FILE, LINE, COLUMN] => [File Scope];
    LexicalBlockFile: [PARENT, FILE, int(Discriminator).must().shown()] => [File Scope];
    Macro: [MACRO_TYPE.must().shown(), LINE, NAME.must(), text(Value)];
    MacroFile: [MACRO_TYPE.or(3), LINE, FILE.must().shown(), md(Nodes)];
    TemplateTypeParameter: [NAME, TYPE.must().shown(), flag(Defaulted)];
    TemplateValueParameter: [TAG.or(0x30), NAME, TYPE, flag(Defaulted), md(Value).must().shown()];
    GlobalVariable: [
        NAME.never_null(), text(LinkageName), SCOPE.shown(), FILE, LINE, TYPE, flag(IsLocal).shown(),
        flag(IsDefinition).or(1).shown(), md(Declaration), md(TemplateParams), ALIGN, ANNOTATIONS,
    ];
    LocalVariable: [NAME, upto(Arg, 0xffff), PARENT, FILE, LINE, TYPE, FLAGS, ALIGN, ANNOTATIONS];
    Label: [PARENT, NAME.must(), FILE.must(), LINE.must(), COLUMN, flag(IsArtificial), int(CoroSuspendIdx).optional()];
    ObjCProperty: [NAME, FILE, LINE, text(Setter), text(Getter), int(Attributes), TYPE];
    ImportedEntity: [TAG.must().shown(), NAME, SCOPE.must().shown(), md(Entity), FILE, LINE, md(Elements)];
}
