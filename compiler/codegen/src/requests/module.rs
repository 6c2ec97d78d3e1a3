//! Module flags, and the properties of globals.

use flint_ir::{self as ir, Attribute, CodeModel, Sanitizer};

use crate::error::{Result, unsupported};
use crate::target::{Guard, Target};

#[rustfmt::skip]
pub(super) const HARMLESS_FLAGS: &[&str] = &[
    // The format of debug information, which is always DWARF 4.
    "CodeView", "CodeViewGHash", "DWARF64", "Debug Info Version", "Dwarf Version", "debug-info-assignment-tracking",
    // Profiles, and notes for the optimiser and for link-time optimisation.
    "CG Profile", "CSProfileSummary", "EnableSplitLTOUnit", "LTOPostLink", "ProfileSummary", "SemanticInterposition",
    "StrictVTablePointers", "StrictVTablePointersRequirement", "ThinLTO", "UnifiedLTO", "Virtual Function Elim",
    "nosanitize_address", "openmp",
    // Defaults for the functions that passes make. Every function has attributes of its own for these.
    "frame-pointer", "probe-stack", "stack-probe-size", "uwtable",
    // Permissions, and notes for the linker's warnings.
    "Large Data Threshold", "PIC Level", "SDK Version", "SkipRaxSetup", "min_enum_size", "wchar_size",
];

/// Hardening that this compiler lacks. Front ends may state it with the value 0.
#[rustfmt::skip]
pub(super) const FLAGS_THAT_MUST_BE_OFF: &[&str] = &[
    "branch-protection-pauth-lr", "branch-target-enforcement", "cf-protection-branch", "cf-protection-return",
    "function_return_thunk_extern", "guarded-control-stack", "indirect_branch_cs_prefix", "kcfi", "sign-return-address",
    "sign-return-address-all", "sign-return-address-with-bkey",
];

/// The value of "Code Model" that stands for `small`.
const SMALL_CODE_MODEL: i64 = 1;

/// Amends the target by the module's flags.
pub fn apply_module_flags(module: &ir::Module, target: &mut Target) -> Result<()> {
    let (ctx, thread_register) = (&module.ctx, target.facts.memory.thread_guard.map(|(name, _)| name.as_bytes()));
    for &flag in module.named_nodes("llvm.module.flags") {
        let name = ctx.md_operand(flag, 1).and_then(|name| ctx.md_as_string(name));
        let name = String::from_utf8_lossy(name.expect("the verifier checks that a module flag has a name"));
        let value = ctx.md_operand(flag, 2);
        let number = value.and_then(|value| ctx.md_as_int(value)).map(ir::Int::low_i64);
        let text = value.and_then(|value| ctx.md_as_string(value));
        match (&*name, number, text) {
            ("PIE Level", Some(level), _) => target.is_pie = level != 0,
            ("RtLibUseGOT", Some(on), _) => target.binds_library_eagerly = on != 0,
            ("direct-access-external-data", Some(on), _) => target.copies_external_data = on != 0,
            ("Code Model", Some(SMALL_CODE_MODEL), _) => {}
            ("override-stack-alignment", Some(bytes), _) if bytes == target.stack_align() as i64 => {}
            ("target-abi", _, Some(name)) if target.back_end.has_abi(target, name) => {}
            ("NumRegisterParameters", Some(0), _) => {}
            ("stack-protector-guard", _, Some(b"global")) => target.guard = Guard::Global,
            ("stack-protector-guard", _, Some(b"tls")) if thread_register.is_some() => target.guard = Guard::InThread,
            ("stack-protector-guard-reg", _, Some(name)) if thread_register == Some(name) => {}
            ("stack-protector-guard-offset", Some(offset), _) => target.guard_offset = offset,
            (name, Some(0), _) if FLAGS_THAT_MUST_BE_OFF.contains(&name) => {}
            (name, ..) if HARMLESS_FLAGS.contains(&name) => {}
            _ => return unsupported(format_args!("the module flag \"{name}\"")),
        }
    }
    for name in ["llvm.dependent-libraries", "llvm.linker.options"] {
        if !module.named_nodes(name).is_empty() {
            return unsupported(format_args!("the list !{name}"));
        }
    }
    Ok(())
}

/// Checks what a global says about itself, other than a function's attributes.
pub fn check_global(ctx: &ir::Context, global: &ir::Global, target: &Target) -> Result<()> {
    if global.partition.is_some() {
        return unsupported("a partition");
    }
    if global.thread_local.is_some() && target.emulates_tls {
        return unsupported("emulated thread-local storage, which this system uses,");
    }
    // Other metadata may be dropped by definition, or is honoured in choosing the section.
    for &(kind, _) in &global.attachments {
        let name = ctx.md_kind_name(kind);
        if matches!(name, b"func_sanitize" | b"implicit.ref" | b"kcfi_type" | b"pcsections") && !global.is_declaration()
        {
            return unsupported(format_args!("the metadata !{}", name.escape_ascii()));
        }
    }
    let Some(variable) = global.variable() else { return Ok(()) };
    if let Some(model) = variable.code_model.filter(|&model| model != CodeModel::Small) {
        return unsupported(format_args!("the code model \"{}\"", model.name()));
    }
    if variable.sanitizers >> Sanitizer::MemTag as u8 & 1 != 0 {
        return unsupported("sanitize_memtag");
    }
    for attribute in ctx.attrs(variable.attrs) {
        if let Attribute::String(name, _) = *attribute
            && !matches!(ctx.text(name), b"bss-section" | b"data-section" | b"relro-section" | b"rodata-section")
        {
            return unsupported(format_args!("the variable attribute \"{}\"", ctx.text(name).escape_ascii()));
        }
    }
    Ok(())
}
