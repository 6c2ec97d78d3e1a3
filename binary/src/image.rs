//! The parts of an ELF file that a comparison needs: sections, symbols, relocations and what the loader is told.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::read::elf::{Dyn, ElfFile64, ProgramHeader, Rela, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind, elf};

use crate::Unreadable;

/// No address of a process lies above this, so sums of addresses and sizes cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 56;

/// How a section takes part in a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    /// Jumps through the GOT.
    Stubs,
    /// The GOT.
    Slots,
    Constants,
    Variables,
    ExceptionTables,
    /// Read as a whole, by the loader or by code that walks it: init arrays, TLS images, sections of the user's own.
    Whole,
    /// Tables that follow from the rest.
    Derived,
}

pub(crate) struct Section<'a> {
    pub(crate) name: &'a str,
    pub(crate) role: Role,
    pub(crate) range: Range<u64>,
    pub(crate) file_offset: u64,
    /// Empty if the loader fills it with zeros.
    pub(crate) bytes: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Other,
}

pub(crate) struct Symbol {
    pub(crate) name: String,
    /// Empty unless the symbol is local.
    pub(crate) file: String,
    pub(crate) range: Range<u64>,
    pub(crate) kind: Kind,
}

/// What the loader writes into a word.
pub(crate) enum Relocation {
    Address(u64),
    /// A description, and the address that it means unless another module interposes.
    Symbolic(String, Option<u64>),
}

#[derive(Default)]
pub(crate) struct Image<'a> {
    /// Whether it is loaded where it was linked, so that nothing marks its pointers.
    pub(crate) is_fixed: bool,
    /// Sorted, and disjoint.
    pub(crate) sections: Vec<Section<'a>>,
    /// Sorted by address, and the longest first.
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) relocations: BTreeMap<u64, Relocation>,
    /// Addresses that the loader or another module uses, by their description.
    pub(crate) entries: Vec<(String, u64)>,
    /// Functions that the loader calls while it relocates, before anything can watch.
    pub(crate) resolvers: Vec<u64>,
    /// Other facts that the loader acts on, by their description.
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) unversioned_imports: BTreeSet<String>,
}

impl<'a> Image<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        if !bytes.starts_with(b"\x7fELF\x02\x01") {
            return Err(Unreadable::OtherFormat);
        }
        let file = ElfFile64::<LE>::parse(bytes)?;
        let (machine, kind) = (file.elf_header().e_machine.get(LE), file.elf_header().e_type.get(LE));
        if machine != elf::EM_X86_64 || ![elf::ET_EXEC, elf::ET_DYN].contains(&kind) {
            return Err(Unreadable::OtherFormat);
        }
        let mut image = Image { is_fixed: kind == elf::ET_EXEC, ..Image::default() };
        image.set("the file's type", kind);
        if file.entry() != 0 {
            image.entries.push(("the entry point".to_owned(), file.entry()));
        }
        image.read_sections(&file)?;
        image.read_symbols(&file)?;
        let names = image.read_dynamic_symbols(&file)?;
        image.read_relocations(&file, &names)?;
        image.read_loader_settings(&file)?;
        Ok(image)
    }

    pub(crate) fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        let section = self.sections.get(self.sections.partition_point(|section| section.range.end <= address))?;
        Some(section).filter(|section| section.range.contains(&address))
    }

    /// What the file holds for a range within one section.
    pub(crate) fn bytes(&self, range: Range<u64>) -> &'a [u8] {
        let Some(section) = self.section_at(range.start) else { return &[] };
        let offset = |address: u64| ((address - section.range.start) as usize).min(section.bytes.len());
        &section.bytes[offset(range.start)..offset(range.end)]
    }

    pub(crate) fn word<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.bytes(address..address.checked_add(N as u64)?).first_chunk().copied()
    }

    /// The address that a signed 32-bit field means, when it counts from `base`.
    pub(crate) fn relative(&self, field: u64, base: u64) -> Option<u64> {
        base.checked_add_signed(i32::from_le_bytes(self.word(field)?).into())
    }

    /// Whether a plain number may be an address.
    pub(crate) fn may_be_address(&self, number: u64) -> bool {
        let (Some(first), Some(last)) = (self.sections.first(), self.sections.last()) else { return false };
        self.is_fixed && (first.range.start..=last.range.end).contains(&number)
    }

    fn set(&mut self, what: &str, value: impl std::fmt::Debug) {
        *self.settings.entry(what.to_owned()).or_default() += &format!("{value:?};");
    }

    fn read_sections(&mut self, file: &ElfFile64<'a, LE>) -> Result<(), Unreadable> {
        for section in file.sections() {
            let header = section.elf_section_header();
            let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
            if !has(elf::SHF_ALLOC) || section.size() == 0 {
                continue;
            }
            let name = section.name()?;
            // The zeros of thread-local storage take no addresses.
            if has(elf::SHF_TLS) && header.sh_type(LE) == elf::SHT_NOBITS {
                self.set("thread-local storage", section.size());
                continue;
            }
            let role = match name {
                ".plt" | ".plt.got" | ".plt.sec" | ".iplt" => Role::Stubs,
                _ if has(elf::SHF_EXECINSTR) => Role::Code,
                ".got" | ".got.plt" => Role::Slots,
                ".rodata" | ".data.rel.ro" => Role::Constants,
                ".data" | ".bss" => Role::Variables,
                ".gcc_except_table" => Role::ExceptionTables,
                ".dynsym" | ".dynstr" | ".dynamic" | ".hash" | ".gnu.hash" | ".gnu.version" | ".gnu.version_r"
                | ".gnu.version_d" | ".rela.dyn" | ".rela.plt" | ".relr.dyn" | ".eh_frame" | ".eh_frame_hdr"
                | ".note.gnu.build-id" | ".relro_padding" => Role::Derived,
                _ => Role::Whole,
            };
            let (range, bytes) = (extent(section.address(), section.size())?, section.data()?);
            if bytes.is_empty() && !has(elf::SHF_WRITE) {
                return Err(Unreadable::Malformed(format!("{name} has no contents")));
            }
            self.sections.push(Section { name, role, range, file_offset: header.sh_offset(LE), bytes });
        }
        self.sections.sort_by_key(|section| section.range.start);
        if self.sections.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
            return Err(Unreadable::Malformed("its sections overlap".to_owned()));
        }
        Ok(())
    }

    fn read_symbols(&mut self, file: &ElfFile64<LE>) -> Result<(), Unreadable> {
        let mut source = String::new();
        let mut thread_locals = Vec::new();
        for symbol in file.symbols() {
            let name = String::from_utf8_lossy(symbol.name_bytes()?).into_owned();
            match symbol.kind() {
                SymbolKind::File => source = name,
                _ if symbol.section_index().is_none() || name.is_empty() => {}
                SymbolKind::Tls => {
                    thread_locals.push((symbol.address(), symbol.size(), crate::names::stem(&name).to_owned()));
                }
                kind => {
                    // Hidden symbols become local in the link, and then follow a file that is not theirs.
                    let is_static = symbol.is_local() && symbol.elf_symbol().st_visibility() == elf::STV_DEFAULT;
                    let file = if is_static { source.clone() } else { String::new() };
                    let kind = if kind == SymbolKind::Text { Kind::Function } else { Kind::Other };
                    self.symbols.push(Symbol { name, file, range: extent(symbol.address(), symbol.size())?, kind });
                }
            }
        }
        thread_locals.sort();
        self.set("thread-local storage", thread_locals);
        self.symbols.sort_by(|a, b| (a.range.start, b.range.end, &a.name).cmp(&(b.range.start, a.range.end, &b.name)));
        Ok(())
    }

    /// Notes imports and exports, and returns each dynamic symbol's name with its version.
    fn read_dynamic_symbols(&mut self, file: &ElfFile64<LE>) -> Result<Vec<String>, Unreadable> {
        let versions = file.elf_section_table().versions(LE, file.data())?.unwrap_or_default();
        // The table starts with a null symbol, which the iterator leaves out.
        let mut names = vec![String::new()];
        for symbol in file.dynamic_symbols() {
            let mut name = String::from_utf8_lossy(symbol.name_bytes()?).into_owned();
            let index = versions.version_index(LE, symbol.index());
            if let Some(version) = versions.version(index)? {
                name = format!("{name}@{}", String::from_utf8_lossy(version.name()));
            } else if symbol.is_undefined() {
                self.unversioned_imports.insert(name.clone());
            }
            if !symbol.is_undefined() {
                let (what, raw) = (format!("the exported symbol '{name}'"), symbol.elf_symbol());
                self.set(&what, (raw.st_info, raw.st_other, index.is_hidden()));
                if symbol.section_index().is_none() || symbol.kind() == SymbolKind::Tls {
                    self.set(&what, symbol.address());
                } else {
                    self.entries.push((what, symbol.address()));
                }
                if raw.st_type() == elf::STT_GNU_IFUNC {
                    self.resolvers.push(symbol.address());
                }
            }
            names.push(name);
        }
        Ok(names)
    }

    fn read_relocations(&mut self, file: &ElfFile64<LE>, names: &[String]) -> Result<(), Unreadable> {
        for header in file.elf_section_table().iter() {
            if header.sh_flags(LE) & u64::from(elf::SHF_ALLOC) == 0 {
                continue;
            }
            for place in header.relr(LE, file.data())?.into_iter().flatten() {
                let address = self.word(place).map_or(0, u64::from_le_bytes);
                self.relocate(place, elf::R_X86_64_RELATIVE, Relocation::Address(address))?;
            }
            let Some((entries, _)) = header.rela(LE, file.data())? else { continue };
            for entry in entries {
                let (kind, addend) = (entry.r_type(LE, false), entry.r_addend(LE));
                let index = entry.r_sym(LE, false) as usize;
                let name = names.get(index).ok_or(Unreadable::Malformed("a relocation has no symbol".to_owned()))?;
                let relocation = match kind {
                    elf::R_X86_64_NONE => continue,
                    elf::R_X86_64_RELATIVE => Relocation::Address(addend as u64),
                    elf::R_X86_64_IRELATIVE => {
                        self.resolvers.push(addend as u64);
                        Relocation::Symbolic("resolved by".to_owned(), Some(addend as u64))
                    }
                    elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => {
                        let symbol = file.elf_dynamic_symbol_table().symbol(SymbolIndex(index))?;
                        let is_defined = symbol.st_shndx.get(LE) != elf::SHN_UNDEF;
                        let own = Some(symbol.st_value.get(LE)).filter(|_| is_defined);
                        Relocation::Symbolic(format!("{name}+{addend}"), own)
                    }
                    elf::R_X86_64_COPY
                    | elf::R_X86_64_DTPMOD64
                    | elf::R_X86_64_DTPOFF64
                    | elf::R_X86_64_TPOFF64
                    | elf::R_X86_64_TLSDESC => Relocation::Symbolic(format!("{kind} {name}+{addend}"), None),
                    _ => return Err(Unreadable::Relocation(kind)),
                };
                self.relocate(entry.r_offset(LE), kind, relocation)?;
            }
        }
        Ok(())
    }

    fn relocate(&mut self, place: u64, kind: u32, relocation: Relocation) -> Result<(), Unreadable> {
        // Code that the loader rewrites is not the code that was read.
        if self.section_at(place).is_none_or(|section| matches!(section.role, Role::Code | Role::Stubs)) {
            return Err(Unreadable::Relocation(kind));
        }
        self.relocations.insert(place, relocation);
        Ok(())
    }

    fn read_loader_settings(&mut self, file: &ElfFile64<LE>) -> Result<(), Unreadable> {
        for segment in file.elf_program_headers() {
            match segment.p_type(LE) {
                elf::PT_GNU_STACK => self.set("the stack's setting", (segment.p_flags(LE), segment.p_memsz(LE))),
                elf::PT_TLS => self.set("thread-local storage", (segment.p_memsz(LE), segment.p_align(LE))),
                elf::PT_GNU_RELRO | elf::PT_GNU_EH_FRAME => self.set("the list of segments", segment.p_type(LE)),
                _ => {}
            }
        }
        let Some((entries, link)) = file.elf_section_table().dynamic(LE, file.data())? else { return Ok(()) };
        let strings = file.elf_section_table().strings(LE, file.data(), link)?;
        for entry in entries {
            let (tag, value) = (entry.tag32(LE), entry.d_val(LE));
            match tag {
                _ if entry.is_string(LE) => {
                    self.set("the list of needed libraries and their paths", (tag, entry.string(LE, strings)?));
                }
                Some(elf::DT_FLAGS | elf::DT_FLAGS_1 | elf::DT_SYMBOLIC | elf::DT_BIND_NOW) => {
                    self.set("a flag for the loader", (tag, value));
                }
                Some(elf::DT_INIT) => self.entries.push(("the initialiser".to_owned(), value)),
                Some(elf::DT_FINI) => self.entries.push(("the finaliser".to_owned(), value)),
                _ => {}
            }
        }
        Ok(())
    }
}

fn extent(start: u64, size: u64) -> Result<Range<u64>, Unreadable> {
    if start >= ADDRESS_LIMIT || size >= ADDRESS_LIMIT {
        return Err(Unreadable::Malformed("an address is out of range".to_owned()));
    }
    Ok(start..start + size)
}
