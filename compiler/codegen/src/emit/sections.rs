//! Chooses the section of each definition, in ELF's and in Mach-O's terms.

use flint_ir::{self as ir, ComdatKind, ConstantKind};

use super::{Emitter, Writer, directive, put};
use crate::error::{Result, unsupported};
use crate::symbols::quote;
use crate::target::Relocation;

/// What a section holds, from the least demanding to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    ReadOnly,
    /// Read-only once the dynamic linker has filled in its addresses.
    Relocated,
    Zeroed,
    Data,
    ThreadZeroed,
    ThreadData,
    Text,
}

impl SectionKind {
    const ALL: [SectionKind; 7] = {
        use SectionKind::*;
        [ReadOnly, Relocated, Zeroed, Data, ThreadZeroed, ThreadData, Text]
    };

    /// The usual name, the flags and the type.
    fn elf(self) -> (&'static str, &'static str, &'static str) {
        match self {
            SectionKind::ReadOnly => (".rodata", "a", "progbits"),
            SectionKind::Relocated => (".data.rel.ro", "aw", "progbits"),
            SectionKind::Zeroed => (".bss", "aw", "nobits"),
            SectionKind::Data => (".data", "aw", "progbits"),
            SectionKind::ThreadZeroed => (".tbss", "awT", "nobits"),
            SectionKind::ThreadData => (".tdata", "awT", "progbits"),
            SectionKind::Text => (".text", "ax", "progbits"),
        }
    }

    fn mach_o(self) -> &'static str {
        match self {
            SectionKind::ReadOnly => "__TEXT,__const",
            SectionKind::Relocated => "__DATA,__const",
            SectionKind::Zeroed | SectionKind::Data => "__DATA,__data",
            SectionKind::ThreadZeroed | SectionKind::ThreadData => "__DATA,__thread_data,thread_local_regular",
            SectionKind::Text => "__TEXT,__text,regular,pure_instructions",
        }
    }
}

/// Whether a section's name is `family` or starts with it and a dot.
fn is_in_family(name: &[u8], family: &str) -> bool {
    name.strip_prefix(family.as_bytes()).is_some_and(|rest| rest.first().is_none_or(|&next| next == b'.'))
}

impl Writer<'_> {
    /// Enters an ELF section, inside the current definition's group if it has one.
    pub fn enter_elf_section(&mut self, name: &str, flags: &str, kind: &str) {
        let sigil = self.target.type_sigil();
        match &self.group {
            None if matches!(name, ".text" | ".data" | ".bss") => directive!(self, "{name}"),
            None => directive!(self, ".section\t{name},\"{flags}\",{sigil}{kind}"),
            Some(group) => directive!(self, ".section\t{name},\"{flags}G\",{sigil}{kind},{group},comdat"),
        }
    }

    /// Enters the section for a function's read-only tables.
    pub fn enter_table_section(&mut self, elf: &str, mach_o: &str) {
        match self.target.is_darwin() {
            true => directive!(self, ".section\t{mach_o}"),
            false => self.enter_elf_section(elf, "a", "progbits"),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn section_kind(&self, global: &ir::Global) -> SectionKind {
        let ctx = &self.module.ctx;
        let Some(&ir::Variable { initializer: Some(value), constant, .. }) = global.variable() else {
            return SectionKind::Text;
        };
        let is_zeroed = (ctx.is_zero(value) || ctx.is_undef_or_poison(value)) && global.section.is_none();
        match (global.thread_local.is_some(), constant, is_zeroed) {
            (true, _, true) => SectionKind::ThreadZeroed,
            (true, _, false) => SectionKind::ThreadData,
            (false, false, true) => SectionKind::Zeroed,
            (false, false, false) => SectionKind::Data,
            (false, true, _) => {
                let mut has_addresses = false;
                ctx.walk_constant(value, |inner| {
                    has_addresses |= ctx.constant(inner).global().is_some()
                        || matches!(ctx.constant(inner), ConstantKind::BlockAddress(..));
                    !has_addresses
                });
                if has_addresses && self.target.relocation != Relocation::Static {
                    SectionKind::Relocated
                } else {
                    SectionKind::ReadOnly
                }
            }
        }
    }

    pub(super) fn enter_section(&self, global: &ir::Global, symbol: &str, w: &mut Writer) -> Result<()> {
        let named = global.section.map(|section| (self.module.ctx.text(section), self.named_sections[&section]));
        let kind = named.map_or_else(|| self.section_kind(global), |named| named.1);
        if self.target.is_darwin() {
            match named {
                Some((name, _)) if !name.contains(&b',') => {
                    return unsupported("a Mach-O section name without a segment");
                }
                Some((name, _)) => directive!(w, ".section\t{}", String::from_utf8_lossy(name)),
                None => directive!(w, ".section\t{}", kind.mach_o()),
            }
            return Ok(());
        }
        w.group = match global.comdat.map(|comdat| &self.module.comdats[comdat.index()]) {
            Some(comdat) if comdat.kind == ComdatKind::Any => Some(quote(&comdat.name)),
            Some(comdat) if comdat.kind != ComdatKind::NoDeduplicate => {
                return unsupported(format_args!("a comdat of kind {} in ELF", comdat.kind.name()));
            }
            _ => None,
        };
        let Some((name, _)) = named else {
            let (name, flags, section_type) = kind.elf();
            let wants_own =
                if kind == SectionKind::Text { self.target.function_sections } else { self.target.data_sections };
            let own =
                (wants_own || w.group.is_some()).then(|| super::writer::decorate(&format!("{name}."), symbol, ""));
            w.enter_elf_section(own.as_deref().unwrap_or(name), flags, section_type);
            return Ok(());
        };
        // The assembler knows what some names mean, and refuses other flags for them.
        let is_meant = |kind: &SectionKind| {
            let usual = kind.elf().0;
            name == usual.as_bytes() || kind.elf().2 == "nobits" && is_in_family(name, usual)
        };
        let (_, flags, section_type) = SectionKind::ALL.into_iter().find(is_meant).unwrap_or(kind).elf();
        match ["init_array", "fini_array", "preinit_array", "note"]
            .into_iter()
            .find(|special| is_in_family(name, &format!(".{special}")))
        {
            Some(special) => w.enter_elf_section(&quote(name), if special == "note" { flags } else { "aw" }, special),
            None => w.enter_elf_section(&quote(name), flags, section_type),
        }
        Ok(())
    }

    /// Enters the section for one entry of `llvm.global_ctors` or `llvm.global_dtors`.
    pub(super) fn enter_startup_section(&self, is_constructor: bool, priority: u64, w: &mut Writer) {
        if self.target.is_darwin() {
            let stage = if is_constructor { "init" } else { "term" };
            return put!(w, "\t.section\t__DATA,__mod_{stage}_func,mod_{stage}_funcs\n");
        }
        let kind = if is_constructor { "init_array" } else { "fini_array" };
        let name = if priority == 65535 { format!(".{kind}") } else { format!(".{kind}.{priority}") };
        w.enter_elf_section(&name, "aw", kind);
    }
}
