//! The specialised debug-info nodes, described by tables that the reader, printer and bitcode share.

pub mod dwarf;
mod name_table;
mod schema;

pub use self::name_table::NameTable;
use crate::Field;

keywords! {
    /// The kind of a metadata node, with its record's number in bitcode.
    NodeKind {
        Tuple = "": 3, Location = "DILocation": 7, Expression = "DIExpression": 29, Generic = "GenericDINode": 12,
        GlobalVariableExpression = "DIGlobalVariableExpression": 37, AssignId = "DIAssignID": 47,
        Subrange = "DISubrange": 13, GenericSubrange = "DIGenericSubrange": 45, Enumerator = "DIEnumerator": 14,
        BasicType = "DIBasicType": 15, FixedPointType = "DIFixedPointType": 49, StringType = "DIStringType": 41,
        SubrangeType = "DISubrangeType": 48, DerivedType = "DIDerivedType": 17,
        CompositeType = "DICompositeType": 18, SubroutineType = "DISubroutineType": 19, File = "DIFile": 16,
        CompileUnit = "DICompileUnit": 20, Namespace = "DINamespace": 24, CommonBlock = "DICommonBlock": 44,
        Module = "DIModule": 32, Subprogram = "DISubprogram": 21, LexicalBlock = "DILexicalBlock": 22,
        LexicalBlockFile = "DILexicalBlockFile": 23, Macro = "DIMacro": 33, MacroFile = "DIMacroFile": 34,
        TemplateTypeParameter = "DITemplateTypeParameter": 25,
        TemplateValueParameter = "DITemplateValueParameter": 26, GlobalVariable = "DIGlobalVariable": 27,
        LocalVariable = "DILocalVariable": 28, Label = "DILabel": 40, ObjCProperty = "DIObjCProperty": 30,
        ImportedEntity = "DIImportedEntity": 31,
    }
}

impl NodeKind {
    /// The position of a field in a node of this kind.
    pub fn position(self, name: FieldName) -> Option<usize> {
        self.fields().iter().position(|spec| spec.name == name)
    }

    /// Whether it describes a type.
    pub fn is_type(self) -> bool {
        (NodeKind::BasicType..=NodeKind::SubroutineType).contains(&self)
    }

    /// Whether it can be a scope.
    pub fn is_scope(self) -> bool {
        (NodeKind::BasicType..=NodeKind::LexicalBlockFile).contains(&self)
    }

    /// Whether it is a scope within a function.
    pub fn is_local_scope(self) -> bool {
        (NodeKind::Subprogram..=NodeKind::LexicalBlockFile).contains(&self)
    }
}

keywords! {
    /// The label of a field.
    FieldName {
        Align = "align", Allocated = "allocated", Annotations = "annotations", ApiNotes = "apinotes", Arg = "arg",
        Associated = "associated", AtomGroup = "atomGroup", AtomRank = "atomRank", Attributes = "attributes",
        BaseType = "baseType", Bias = "bias", BitStride = "bitStride", Cc = "cc", Checksum = "checksum",
        ChecksumKind = "checksumkind", Column = "column", ConfigMacros = "configMacros",
        ContainingType = "containingType", CoroSuspendIdx = "coroSuspendIdx", Count = "count",
        DataLocation = "dataLocation", DataSize = "dataSize", DebugInfoForProfiling = "debugInfoForProfiling",
        Declaration = "declaration", Defaulted = "defaulted", Denominator = "denominator", Directory = "directory",
        Discriminator = "discriminator", DwarfAddressSpace = "dwarfAddressSpace", DwoId = "dwoId",
        Elements = "elements", EmissionKind = "emissionKind", Encoding = "encoding", Entity = "entity",
        EnumKind = "enumKind", Enums = "enums", ExportSymbols = "exportSymbols", Expr = "expr",
        ExtraData = "extraData", Factor = "factor", File = "file", Filename = "filename", Flags = "flags",
        Getter = "getter", Globals = "globals", Header = "header", Identifier = "identifier", Imports = "imports",
        IncludePath = "includePath", InlinedAt = "inlinedAt", IsArtificial = "isArtificial", IsDecl = "isDecl",
        IsDefinition = "isDefinition", IsImplicitCode = "isImplicitCode", IsLocal = "isLocal",
        IsOptimized = "isOptimized", IsUnsigned = "isUnsigned", KeyInstructions = "keyInstructions", Kind = "kind",
        Language = "language", Line = "line", LinkageName = "linkageName", LowerBound = "lowerBound",
        Macros = "macros", Name = "name", NameTableKind = "nameTableKind", Nodes = "nodes",
        NumExtraInhabitants = "num_extra_inhabitants", Numerator = "numerator", Offset = "offset",
        Operands = "operands", Producer = "producer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator", PtrAuthIsaPointer = "ptrAuthIsaPointer",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated", PtrAuthKey = "ptrAuthKey",
        RangesBaseAddress = "rangesBaseAddress", Rank = "rank", RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes", RuntimeLang = "runtimeLang", RuntimeVersion = "runtimeVersion",
        Scope = "scope", ScopeLine = "scopeLine", Sdk = "sdk", Setter = "setter", Size = "size", Source = "source",
        SourceLanguageName = "sourceLanguageName", SourceLanguageVersion = "sourceLanguageVersion",
        Specification = "specification", SpFlags = "spFlags", SplitDebugFilename = "splitDebugFilename",
        SplitDebugInlining = "splitDebugInlining", Stride = "stride", StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression", StringLocationExpression = "stringLocationExpression",
        Sysroot = "sysroot", Tag = "tag", TargetFuncName = "targetFuncName", TemplateParams = "templateParams",
        ThisAdjustment = "thisAdjustment", ThrownTypes = "thrownTypes", Type = "type", Types = "types", Unit = "unit",
        UpperBound = "upperBound", Value = "value", Var = "var", VirtualIndex = "virtualIndex",
        Virtuality = "virtuality", VtableHolder = "vtableHolder",
    }
}

/// How a field is written, and so how it is stored.
#[derive(Clone, Copy, Debug)]
pub enum FieldType {
    /// A [`Field::Int`] up to this limit.
    Unsigned(u64),
    /// A [`Field::Int`] that holds a 32-bit signed number.
    Signed,
    /// A [`Field::Int`] of 0 or 1.
    Bool,
    /// A [`Field::Int`] up to this limit, written by name where it has one.
    Named(&'static NameTable, u64),
    /// A [`Field::Int`] of `DIFlag` or `DISPFlag` bits.
    Flags(&'static NameTable),
    /// A string, where an empty one is [`Field::Null`].
    String,
    /// A string that may be empty and yet present.
    OptionalString,
    /// Any metadata, or null.
    Metadata,
    /// Metadata, where an `i64` constant is written as an unsigned number and zero is [`Field::Null`].
    Size,
    /// Metadata, where an `i64` constant is written as a signed number.
    Bound,
    /// Metadata, where `DW_OP_consts, N` alone is written as the number.
    ExpressionBound,
    /// An integer constant of any width.
    WideInt,
    /// A tuple, written in braces in place.
    List,
}

/// One field of a kind of node.
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    /// Its label.
    pub name: FieldName,
    /// How it is written.
    pub ty: FieldType,
    /// Its value when it is left out.
    pub default: Field,
    /// Whether it must be given.
    pub required: bool,
    /// Whether it may not be `null` or empty.
    pub non_null: bool,
    /// Whether it prints even at its default.
    pub always_printed: bool,
}

/// Bits of `spFlags`.
pub mod subprogram_flags {
    /// Either kind of virtuality.
    pub const VIRTUALITY: u64 = 3;
    /// Local to its unit.
    pub const LOCAL: u64 = 4;
    /// A definition.
    pub const DEFINITION: u64 = 8;
    /// Optimised.
    pub const OPTIMIZED: u64 = 16;
}
