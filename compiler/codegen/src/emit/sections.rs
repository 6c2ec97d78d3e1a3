//! Chooses the section of each definition, in ELF's and in Mach-O's terms.

use flint_ir::{self as ir, ComdatKind, ConstantKind, GlobalId, GlobalKind};
use object::elf::{self, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Writer};
use crate::assembler::{Directive, ElfSection, Group, Section};
use crate::error::{Result, unsupported};
use crate::symbols::{decorate, quote, text_of, underlying_global};
use crate::target::{Relocation, Target};

const WRITABLE: u32 = SHF_ALLOC | SHF_WRITE;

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
    fn elf(self) -> (&'static str, u32, u32) {
        match self {
            SectionKind::ReadOnly => (".rodata", SHF_ALLOC, SHT_PROGBITS),
            SectionKind::Relocated => (".data.rel.ro", WRITABLE, SHT_PROGBITS),
            SectionKind::Zeroed => (".bss", WRITABLE, SHT_NOBITS),
            SectionKind::Data => (".data", WRITABLE, SHT_PROGBITS),
            SectionKind::ThreadZeroed => (".tbss", WRITABLE | SHF_TLS, SHT_NOBITS),
            SectionKind::ThreadData => (".tdata", WRITABLE | SHF_TLS, SHT_PROGBITS),
            SectionKind::Text => (".text", SHF_ALLOC | SHF_EXECINSTR, SHT_PROGBITS),
            SectionKind::WritableText => (".text", WRITABLE | SHF_EXECINSTR, SHT_PROGBITS),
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

/// The usual section for one kind of contents.
pub(super) fn plain_section(kind: SectionKind, target: &Target) -> Section {
    if target.is_darwin() {
        return Section::MachO(kind.mach_o().into());
    }
    let (name, flags, section_type) = kind.elf();
    Section::Elf(ElfSection::new(name, section_type, flags))
}

impl Writer<'_> {
    /// Enters an ELF section, inside the current definition's group if it has one.
    pub fn enter_elf_section(&mut self, name: &str, kind: u32, flags: u32) {
        let section = ElfSection { group: self.group.clone(), ..ElfSection::new(name, kind, flags) };
        self.directive(Directive::Section(&Section::Elf(section)));
    }

    pub fn enter_mach_o_section(&mut self, name: &str) {
        self.directive(Directive::Section(&Section::MachO(name.into())));
    }

    /// Enters the section for a function's read-only tables.
    pub fn enter_table_section(&mut self, elf: &str, mach_o: &str) {
        if self.target.is_darwin() {
            self.enter_mach_o_section(mach_o);
        } else {
            self.enter_elf_section(elf, SHT_PROGBITS, SHF_ALLOC);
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
fn named_elf_section(name: &[u8], kind: SectionKind) -> (u32, u32) {
    // The assembler knows what some names mean, and refuses other flags for them.
    let is_meant = |kind: &SectionKind| {
        let (usual, _, section_type) = kind.elf();
        name == usual.as_bytes() || section_type == SHT_NOBITS && is_in_family(name, usual)
    };
    let (_, flags, section_type) = SectionKind::ALL.into_iter().find(is_meant).unwrap_or(kind).elf();
    let special = [
        (".init_array", elf::SHT_INIT_ARRAY),
        (".fini_array", elf::SHT_FINI_ARRAY),
        (".preinit_array", elf::SHT_PREINIT_ARRAY),
    ];
    for (family, section_type) in special {
        if is_in_family(name, family) {
            return (WRITABLE, section_type);
        }
    }
    (flags, if is_in_family(name, ".note") { elf::SHT_NOTE } else { section_type })
}

impl Emitter<'_> {
    /// The ELF group of a global.
    pub(super) fn group_of(&self, global: &ir::Global) -> Result<Option<Group>> {
        let Some(comdat) = global.comdat.map(|comdat| &self.module.comdats[comdat.index()]) else { return Ok(None) };
        let is_comdat = match comdat.kind {
            ComdatKind::Any => true,
            // Every copy stays, but the members are still kept or collected together.
            ComdatKind::NoDeduplicate => false,
            kind => return unsupported(format_args!("a comdat of kind {} in ELF", kind.name())),
        };
        Ok(Some(Group { name: quote(&comdat.name), is_comdat }))
    }

    /// Enters the section of a definition, and returns it.
    pub(super) fn enter_section(&self, id: GlobalId, w: &mut Writer) -> Result<Section> {
        let (ctx, global) = (&self.module.ctx, &self.module.globals[id]);
        let named = section_name(ctx, global, self.target);
        let kind = named.map_or_else(|| section_kind(ctx, global, self.target), |name| self.sections.named[name]);
        let section = match named {
            _ if !self.target.is_darwin() => {
                w.group = self.group_of(global)?;
                Section::Elf(self.elf_section(id, named, kind, w.group.clone()))
            }
            Some(name) if !name.contains(&b',') => return unsupported("a Mach-O section name without a segment"),
            Some(name) => Section::MachO(text_of(name)),
            None => plain_section(kind, self.target),
        };
        w.directive(Directive::Section(&section));
        Ok(section)
    }

    fn elf_section(&self, id: GlobalId, named: Option<&[u8]>, kind: SectionKind, group: Option<Group>) -> ElfSection {
        let (ctx, global) = (&self.module.ctx, &self.module.globals[id]);
        let is_retained = self.sections.retained.contains(&id);
        let is_excluded = global.attachments.iter().any(|&(kind, _)| ctx.md_kind_name(kind) == b"exclude");
        let associate = global
            .attachment(ir::MdKind::ASSOCIATED)
            .and_then(|node| underlying_global(ctx, ctx.md_as_constant(ctx.md_operand(node, 0)?)?))
            .filter(|&associate| !self.module.globals[associate].is_declaration());
        let stands_alone = is_retained || is_excluded || associate.is_some();
        let mut section = match named {
            Some(name) => {
                let (flags, section_type) = named_elf_section(name, kind);
                ElfSection::new(quote(name), section_type, flags)
            }
            None => {
                let (usual, flags, section_type) = kind.elf();
                let is_asked =
                    if kind == SectionKind::Text { self.target.function_sections } else { self.target.data_sections };
                let is_own = is_asked || stands_alone || group.is_some();
                let name = if is_own {
                    decorate(&format!("{usual}."), &self.symbols.global(id).name, "")
                } else {
                    usual.into()
                };
                ElfSection::new(name, section_type, flags)
            }
        };
        if is_excluded {
            section.flags = elf::SHF_EXCLUDE;
        }
        if is_retained {
            section.flags |= elf::SHF_GNU_RETAIN;
        }
        section.linked_to = associate.map(|associate| self.symbols.global(associate).name.clone());
        // The linker keeps or drops whole sections, so this one is made distinct from any other of its name. The GNU
        // assembler cannot parse that right after a group's name, where the group is distinction enough.
        if stands_alone && group.as_ref().is_none_or(|group| group.is_comdat) {
            section.unique = Some(id.index() as u32 + 1);
        }
        ElfSection { group, ..section }
    }

    /// Enters the section for one entry of `llvm.global_ctors` or `llvm.global_dtors`.
    pub(super) fn enter_startup_section(&self, is_constructor: bool, priority: u64, w: &mut Writer) {
        if self.target.is_darwin() {
            let stage = if is_constructor { "init" } else { "term" };
            return w.enter_mach_o_section(&format!("__DATA,__mod_{stage}_func,mod_{stage}_funcs"));
        }
        let (family, kind) =
            if is_constructor { (".init_array", elf::SHT_INIT_ARRAY) } else { (".fini_array", elf::SHT_FINI_ARRAY) };
        let name = if priority == 65535 { family.into() } else { format!("{family}.{priority}") };
        w.enter_elf_section(&name, kind, WRITABLE);
    }
}
