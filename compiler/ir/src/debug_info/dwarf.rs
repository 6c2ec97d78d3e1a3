//! The names that DWARF and the IR give to the numbers in debug info.

use super::NameTable;

/// The kinds of entry.
#[rustfmt::skip]
pub static TAGS: NameTable = NameTable::new("DW_TAG_", &[
    (0, "null array_type class_type entry_point enumeration_type formal_parameter"),
    (0x08, "imported_declaration"),
    (0x0a, "label lexical_block"),
    (0x0d, "member"),
    (0x0f, "pointer_type reference_type compile_unit string_type structure_type"),
    (0x15, "subroutine_type typedef union_type unspecified_parameters variant common_block common_inclusion \
        inheritance inlined_subroutine module ptr_to_member_type set_type subrange_type with_stmt \
        access_declaration base_type catch_block const_type constant enumerator file_type friend namelist \
        namelist_item packed_type subprogram template_type_parameter template_value_parameter thrown_type \
        try_block variant_part variable volatile_type dwarf_procedure restrict_type interface_type namespace \
        imported_module unspecified_type partial_unit imported_unit"),
    (0x3f, "condition shared_type type_unit rvalue_reference_type template_alias coarray_type generic_subrange \
        dynamic_type atomic_type call_site call_site_parameter skeleton_unit immutable_type"),
    (0x4081, "MIPS_loop"),
    (0x4101, "format_label function_template class_template GNU_BINCL GNU_EINCL GNU_template_template_param \
        GNU_template_parameter_pack GNU_formal_parameter_pack GNU_call_site GNU_call_site_parameter"),
    (0x4200, "APPLE_property"),
    (0x4300, "LLVM_ptrauth_type"),
    (0x6000, "LLVM_annotation"),
]);

/// The encodings of basic types.
#[rustfmt::skip]
pub static ENCODINGS: NameTable = NameTable::new("DW_ATE_", &[
    (1, "address boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float \
        packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII"),
]);

/// Source languages, with their versions.
#[rustfmt::skip]
pub static LANGUAGES: NameTable = NameTable::new("DW_LANG_", &[
    (1, "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 \
        Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03 \
        C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08 RenderScript \
        BLISS Kotlin Zig Crystal"),
    (0x2a, "C_plus_plus_17 C_plus_plus_20 C17 Fortran18 Ada2005 Ada2012 HIP Assembly C_sharp Mojo GLSL GLSL_ES \
        HLSL OpenCL_CPP CPP_for_OpenCL SYCL"),
    (0x3d, "Metal"),
    (0x40, "Ruby Move Hylo"),
    (0x8001, "Mips_Assembler"),
    (0x8e57, "GOOGLE_RenderScript"),
    (0xb000, "BORLAND_Delphi"),
]);

/// Source languages, without their versions.
#[rustfmt::skip]
pub static LANGUAGE_NAMES: NameTable = NameTable::new("DW_LNAME_", &[
    (1, "Ada BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 Modula3 \
        ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig Assembly \
        C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo"),
    (0x2c, "Metal"),
]);

/// Calling conventions.
#[rustfmt::skip]
pub static CONVENTIONS: NameTable = NameTable::new("DW_CC_", &[
    (1, "normal program nocall pass_by_reference pass_by_value"),
    (0x40, "GNU_renesas_sh GNU_borland_fastcall_i386"),
    (0xb0, "BORLAND_safecall BORLAND_stdcall BORLAND_pascal BORLAND_msfastcall BORLAND_msreturn BORLAND_thiscall \
        BORLAND_fastcall"),
    (0xc0, "LLVM_vectorcall LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS LLVM_AAPCS_VFP LLVM_IntelOclBicc \
        LLVM_SpirFunction LLVM_DeviceKernel LLVM_Swift LLVM_PreserveMost LLVM_PreserveAll LLVM_X86RegCall \
        LLVM_M68kRTD LLVM_PreserveNone LLVM_RISCVVectorCall LLVM_SwiftTail LLVM_RISCVVLSCall"),
]);

/// The operators of location expressions.
#[rustfmt::skip]
pub static OPERATORS: NameTable = NameTable::new("DW_OP_", &[
    (0x03, "addr"),
    (0x06, "deref"),
    (0x08, "const1u const1s const2u const2s const4u const4s const8u const8s constu consts dup drop over pick \
        swap rot xderef abs and div minus mod mul neg not or plus plus_uconst shl shr shra xor bra eq ge gt \
        le lt ne skip"),
    (0x30, "lit0 lit1 lit2 lit3 lit4 lit5 lit6 lit7 lit8 lit9 lit10 lit11 lit12 lit13 lit14 lit15 lit16 lit17 \
        lit18 lit19 lit20 lit21 lit22 lit23 lit24 lit25 lit26 lit27 lit28 lit29 lit30 lit31"),
    (0x50, "reg0 reg1 reg2 reg3 reg4 reg5 reg6 reg7 reg8 reg9 reg10 reg11 reg12 reg13 reg14 reg15 reg16 reg17 \
        reg18 reg19 reg20 reg21 reg22 reg23 reg24 reg25 reg26 reg27 reg28 reg29 reg30 reg31"),
    (0x70, "breg0 breg1 breg2 breg3 breg4 breg5 breg6 breg7 breg8 breg9 breg10 breg11 breg12 breg13 breg14 \
        breg15 breg16 breg17 breg18 breg19 breg20 breg21 breg22 breg23 breg24 breg25 breg26 breg27 breg28 \
        breg29 breg30 breg31"),
    (0x90, "regx fbreg bregx piece deref_size xderef_size nop push_object_address call2 call4 call_ref \
        form_tls_address call_frame_cfa bit_piece implicit_value stack_value implicit_pointer addrx constx \
        entry_value const_type regval_type deref_type xderef_type convert reinterpret"),
    (0xe0, "GNU_push_tls_address"),
    (0x1000, "LLVM_fragment LLVM_convert LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg \
        LLVM_extract_bits_sext LLVM_extract_bits_zext"),
]);

/// The kinds of virtual function.
#[rustfmt::skip]
pub static VIRTUALITIES: NameTable = NameTable::new("DW_VIRTUALITY_", &[
    (0, "none virtual pure_virtual"),
]);

/// The kinds of macro record.
#[rustfmt::skip]
pub static MACRO_TYPES: NameTable = NameTable::new("DW_MACINFO_", &[
    (1, "define undef start_file end_file"),
    (0xff, "vendor_ext"),
]);

/// Whether an enumeration is closed.
#[rustfmt::skip]
pub static ENUM_KINDS: NameTable = NameTable::new("DW_APPLE_ENUM_KIND_", &[
    (0, "Closed Open"),
]);

/// How much debug info a unit emits.
#[rustfmt::skip]
pub static EMISSION_KINDS: NameTable = NameTable::new("", &[
    (0, "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly"),
]);

/// The kinds of name table.
#[rustfmt::skip]
pub static NAME_TABLE_KINDS: NameTable = NameTable::new("", &[
    (0, "Default GNU None Apple"),
]);

/// The kinds of fixed-point type.
#[rustfmt::skip]
pub static FIXED_POINT_KINDS: NameTable = NameTable::new("", &[
    (0, "Binary Decimal Rational"),
]);

/// The kinds of file checksum.
#[rustfmt::skip]
pub static CHECKSUM_KINDS: NameTable = NameTable::new("CSK_", &[
    (1, "MD5 SHA1 SHA256"),
]);

/// `DIFlag` bits, in printing order. A value of several bits comes before its parts.
#[rustfmt::skip]
pub static FLAGS: NameTable = NameTable::new("DIFlag", &[
    (0, "Zero"),
    (3, "Public"),
    (1, "Private Protected"),
    (3 << 16, "VirtualInheritance"),
    (1 << 16, "SingleInheritance"),
    (2 << 16, "MultipleInheritance"),
    (1 << 2 | 1 << 5, "IndirectVirtualBase"),
    (1 << 2, "FwdDecl"),
    (1 << 3, "AppleBlock"),
    (1 << 4, "ReservedBit4"),
    (1 << 5, "Virtual"),
    (1 << 6, "Artificial"),
    (1 << 7, "Explicit"),
    (1 << 8, "Prototyped"),
    (1 << 9, "ObjcClassComplete"),
    (1 << 10, "ObjectPointer"),
    (1 << 11, "Vector"),
    (1 << 12, "StaticMember"),
    (1 << 13, "LValueReference"),
    (1 << 14, "RValueReference"),
    (1 << 15, "ExportSymbols"),
    (1 << 18, "IntroducedVirtual"),
    (1 << 19, "BitField"),
    (1 << 20, "NoReturn"),
    (1 << 22, "TypePassByValue"),
    (1 << 23, "TypePassByReference"),
    (1 << 24, "EnumClass"),
    (1 << 25, "Thunk"),
    (1 << 26, "NonTrivial"),
    (1 << 27, "BigEndian"),
    (1 << 28, "LittleEndian"),
    (1 << 29, "AllCallsDescribed"),
]);

/// `DISPFlag` bits, in printing order.
#[rustfmt::skip]
pub static SUBPROGRAM_FLAGS: NameTable = NameTable::new("DISPFlag", &[
    (0, "Zero Virtual PureVirtual"),
    (1 << 2, "LocalToUnit"),
    (1 << 3, "Definition"),
    (1 << 4, "Optimized"),
    (1 << 5, "Pure"),
    (1 << 6, "Elemental"),
    (1 << 7, "Recursive"),
    (1 << 8, "MainSubprogram"),
    (1 << 9, "Deleted"),
    (1 << 11, "ObjCDirect"),
]);

/// `DW_OP_consts`
pub const OP_CONSTS: u64 = 0x11;
/// `DW_OP_LLVM_fragment`
pub const OP_FRAGMENT: u64 = 0x1000;
/// `DW_OP_LLVM_convert`
pub const OP_CONVERT: u64 = 0x1001;

/// How many numbers follow an operator, or `None` if the IR does not allow it in an expression.
pub fn operator_arguments(operator: u64) -> Option<usize> {
    Some(match OPERATORS.suffix(operator)? {
        "LLVM_convert" | "LLVM_fragment" | "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" | "bregx" => 2,
        "constu" | "consts" | "deref_size" | "plus_uconst" | "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg"
        | "regx" => 1,
        "LLVM_implicit_pointer"
        | "plus"
        | "minus"
        | "mul"
        | "div"
        | "mod"
        | "or"
        | "and"
        | "xor"
        | "shl"
        | "shr"
        | "shra"
        | "deref"
        | "xderef"
        | "lit0"
        | "not"
        | "dup"
        | "push_object_address"
        | "over"
        | "eq"
        | "ne"
        | "gt"
        | "ge"
        | "lt"
        | "le"
        | "swap"
        | "stack_value"
        | "rot"
        | "neg"
        | "abs"
        | "drop" => 0,
        _ if (0x70..0x90).contains(&operator) => 1,
        _ if (0x50..0x70).contains(&operator) => 0,
        _ => return None,
    })
}

/// An expression's operators, each with its arguments, or `None` if it is not well formed.
pub fn split_expression(elements: &[crate::Field]) -> Option<Vec<(u64, &[crate::Field])>> {
    let mut operators = Vec::new();
    let mut rest = elements;
    while let Some((operator, tail)) = rest.split_first() {
        let (arguments, tail) = tail.split_at_checked(operator_arguments(operator.int())?)?;
        let valid = match OPERATORS.suffix(operator.int())? {
            "LLVM_fragment" => tail.is_empty(),
            "stack_value" => tail.first().is_none_or(|next| next.int() == OP_FRAGMENT),
            "swap" => elements.len() > 1,
            "LLVM_entry_value" => {
                let first = |&(operator, arguments): &(u64, &[crate::Field])| {
                    OPERATORS.suffix(operator) == Some("LLVM_arg") && arguments[0].int() == 0
                };
                arguments[0].int() == 1 && operators.len() <= 1 && operators.iter().all(first)
            }
            _ => true,
        };
        valid.then_some(())?;
        operators.push((operator.int(), arguments));
        rest = tail;
    }
    Some(operators)
}
