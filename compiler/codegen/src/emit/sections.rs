//! Chooses the section of each definition, in ELF's and in Mach-O's terms.

use flint_ir::{self as ir, ComdatKind, ConstantKind, GlobalId, GlobalKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Writer, directive, put};
use crate::error::{Result, unsupported};
use crate::symbols::{quote, text_of, underlying_global};
use crate::target::{Relocation, Target};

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
    /// Code and variables that the module puts in one section.
    WritableText,
}

impl SectionKind {
    const ALL: [SectionKind; 7] = {
        use SectionKind::*;
        [ReadOnly, Relocated, Zeroed, Data, ThreadZeroed, ThreadData, Text]
    };

    /// The kind of a section that holds both kinds, if there is one.
    fn merged_with(self, other: SectionKind) -> Option<SectionKind> {
        use SectionKind::*;
        match (self.min(other), self.max(other)) {
            (lesser, greater) if lesser == greater => Some(greater),
            (ThreadZeroed, ThreadData) => Some(ThreadData),
            (ThreadZeroed | ThreadData, _) | (_, ThreadZeroed | ThreadData) => None,
            (_, Zeroed) => Some(Data),
            (Relocated | Zeroed | Data, Text) => Some(WritableText),
            (_, greater) => Some(greater),
        }
    }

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
            SectionKind::WritableText => (".text", "awx", "progbits"),
        }
    }

    fn mach_o(self) -> &'static str {
        match self {
            SectionKind::ReadOnly => "__TEXT,__const",
            SectionKind::Relocated => "__DATA,__const",
            SectionKind::Zeroed | SectionKind::Data => "__DATA,__data",
            SectionKind::ThreadZeroed | SectionKind::ThreadData => "__DATA,__thread_data,thread_local_regular",
            SectionKind::Text | SectionKind::WritableText => "__TEXT,__text,regular,pure_instructions",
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
            Some(group) => directive!(self, ".section\t{name},\"{flags}G\",{sigil}{kind},{group}"),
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

pub(super) fn section_kind(ctx: &ir::Context, global: &ir::Global, target: &Target) -> SectionKind {
    let Some(&ir::Variable { initializer: Some(value), constant, .. }) = global.variable() else {
        return SectionKind::Text;
    };
    let is_zeroed = (ctx.is_zero(value) || ctx.is_undef_or_poison(value)) && global.section.is_none();
    match (global.thread_local.is_some(), constant, is_zeroed) {
        (true, _, true) => SectionKind::ThreadZeroed,
        (true, _, false) => SectionKind::ThreadData,
        (false, false, true) => SectionKind::Zeroed,
        (false, false, false) => SectionKind::Data,
        (false, true, _) if target.relocation == Relocation::Static => SectionKind::ReadOnly,
        (false, true, _) => {
            let mut has_addresses = false;
            ctx.walk_constant(value, |inner| {
                has_addresses |= ctx.constant(inner).global().is_some()
                    || matches!(ctx.constant(inner), ConstantKind::BlockAddress(..));
                !has_addresses
            });
            if has_addresses { SectionKind::Relocated } else { SectionKind::ReadOnly }
        }
    }
}

/// The section that a definition names, outright or by the attributes that `#pragma clang section` gives.
pub(super) fn section_name<'a>(ctx: &'a ir::Context, global: &ir::Global, target: &Target) -> Option<&'a [u8]> {
    if let Some(section) = global.section {
        return Some(ctx.text(section));
    }
    if let Some(function) = global.function() {
        return ctx.attr_string(ctx.attr_list_data(function.attrs).function, "implicit-section-name");
    }
    let attrs = global.variable().map(|variable| variable.attrs).filter(|&attrs| attrs != ir::AttrSet::EMPTY)?;
    let key = match section_kind(ctx, global, target) {
        SectionKind::ReadOnly => "rodata-section",
        SectionKind::Relocated => "relro-section",
        SectionKind::Zeroed => "bss-section",
        SectionKind::Data => "data-section",
        _ => return None,
    };
    ctx.attr_string(attrs, key)
}

/// What the choice of one definition's section needs to know about the others.
pub(super) struct Sections {
    /// For each section that the module names, a kind that suits all that is in it.
    named: FxHashMap<Box<[u8]>, SectionKind>,
    /// The definitions in `llvm.used`, which the linker must keep.
    retained: FxHashSet<GlobalId>,
}

impl Sections {
    pub fn new(module: &ir::Module, target: &Target) -> Result<Sections> {
        let (ctx, mut named, mut retained) = (&module.ctx, FxHashMap::default(), FxHashSet::default());
        for (_, global) in module.globals.iter().filter(|(_, global)| !global.is_declaration()) {
            let Some(name) = section_name(ctx, global, target) else { continue };
            let kind = section_kind(ctx, global, target);
            let known: &mut SectionKind = named.entry(name.into()).or_insert(kind);
            let Some(merged) = known.merged_with(kind) else {
                return unsupported(format_args!("mixing thread-local and other data in '{}'", name.escape_ascii()));
            };
            *known = merged;
        }
        let used = module.globals.find("llvm.used").and_then(|id| module.globals[id].variable()?.initializer);
        let mut work = used.map_or(Vec::new(), |list| ctx.constant(list).operands().to_vec());
        while let Some(entry) = work.pop() {
            if let Some(id) = underlying_global(ctx, entry)
                && retained.insert(id)
                && let GlobalKind::Alias(aliasee) = module.globals[id].kind
            {
                work.push(aliasee);
            }
        }
        Ok(Sections { named, retained })
    }
}

/// The flags and the type of an ELF section that the module names.
fn named_elf_section(name: &[u8], kind: SectionKind) -> (&'static str, &'static str) {
    // The assembler knows what some names mean, and refuses other flags for them.
    let is_meant = |kind: &SectionKind| {
        let (usual, _, section_type) = kind.elf();
        name == usual.as_bytes() || section_type == "nobits" && is_in_family(name, usual)
    };
    let (_, flags, section_type) = SectionKind::ALL.into_iter().find(is_meant).unwrap_or(kind).elf();
    for special in ["init_array", "fini_array", "preinit_array"] {
        if is_in_family(name, &format!(".{special}")) {
            return ("aw", special);
        }
    }
    (flags, if is_in_family(name, ".note") { "note" } else { section_type })
}

impl Emitter<'_> {
    /// The ELF group of a global, as a section directive spells it.
    pub(super) fn group_of(&self, global: &ir::Global) -> Result<Option<String>> {
        let Some(comdat) = global.comdat.map(|comdat| &self.module.comdats[comdat.index()]) else { return Ok(None) };
        match comdat.kind {
            ComdatKind::Any => Ok(Some(format!("{},comdat", quote(&comdat.name)))),
            // Every copy stays, but the members are still kept or collected together.
            ComdatKind::NoDeduplicate => Ok(Some(quote(&comdat.name))),
            kind => unsupported(format_args!("a comdat of kind {} in ELF", kind.name())),
        }
    }

    pub(super) fn enter_section(&self, id: GlobalId, w: &mut Writer) -> Result<()> {
        let (ctx, global) = (&self.module.ctx, &self.module.globals[id]);
        let named = section_name(ctx, global, self.target);
        let kind = named.map_or_else(|| section_kind(ctx, global, self.target), |name| self.sections.named[name]);
        if self.target.is_darwin() {
            match named {
                Some(name) if !name.contains(&b',') => return unsupported("a Mach-O section name without a segment"),
                Some(name) => directive!(w, ".section\t{}", text_of(name)),
                None => directive!(w, ".section\t{}", kind.mach_o()),
            }
            return Ok(());
        }
        w.group = self.group_of(global)?;
        let is_retained = self.sections.retained.contains(&id);
        let is_excluded = global.attachments.iter().any(|&(kind, _)| ctx.md_kind_name(kind) == b"exclude");
        let associate = global
            .attachment(ir::MdKind::ASSOCIATED)
            .and_then(|node| underlying_global(ctx, ctx.md_as_constant(ctx.md_operand(node, 0)?)?))
            .filter(|&associate| !self.module.globals[associate].is_declaration());
        let stands_alone = is_retained || is_excluded || associate.is_some();
        let (name, (flags, section_type)) = match named {
            Some(name) => (quote(name), named_elf_section(name, kind)),
            None => {
                let (usual, flags, section_type) = kind.elf();
                let is_asked =
                    if kind == SectionKind::Text { self.target.function_sections } else { self.target.data_sections };
                if !(is_asked || stands_alone || w.group.is_some()) {
                    w.enter_elf_section(usual, flags, section_type);
                    return Ok(());
                }
                (
                    super::writer::decorate(&format!("{usual}."), &self.symbols.global(id).name, ""),
                    (flags, section_type),
                )
            }
        };
        if !stands_alone {
            w.enter_elf_section(&name, flags, section_type);
            return Ok(());
        }
        // The linker keeps or drops whole sections, so this one is made distinct from any other of its name.
        let (mut flags, mut operands) = (String::from(if is_excluded { "e" } else { flags }), String::new());
        if let Some(associate) = associate {
            flags.push('o');
            operands += &format!(",{}", self.symbols.global(associate).name);
        }
        if let Some(group) = &w.group {
            flags.push('G');
            operands += &format!(",{group}");
        }
        if is_retained {
            flags.push('R');
        }
        // The GNU assembler cannot parse this right after a group's name, where the group is distinction enough.
        if w.group.as_ref().is_none_or(|group| group.ends_with(",comdat")) {
            operands += &format!(",unique,{}", id.index() + 1);
        }
        directive!(w, ".section\t{name},\"{flags}\",{}{section_type}{operands}", self.target.type_sigil());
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
