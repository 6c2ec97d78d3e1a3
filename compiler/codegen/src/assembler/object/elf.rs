//! Writes an ELF file. Its sections are the groups, then each section with its relocations, then the tables.

use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;

use super::merge::{Against, Object, Symbol, Value};
use crate::assembler::Group;
use crate::error::{Error, Result};
use crate::lir::Ty;
use crate::symbols::unquote;
use crate::target::Target;

/// Where a section is in the file.
struct Placed {
    index: SectionIndex,
    relocations_index: Option<SectionIndex>,
    offset: usize,
    relocations_offset: usize,
}

/// A group, and the sections in it.
struct Members<'a> {
    group: &'a Group,
    sections: Vec<usize>,
}

/// One entry of the symbol table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entry {
    Section(usize),
    Symbol(usize),
    /// The name of a group, where no symbol in the table has it.
    Signature(usize),
}

fn groups<'a>(object: &Object<'a>) -> Vec<Members<'a>> {
    let (mut groups, mut known) = (Vec::<Members>::new(), FxHashMap::default());
    for (index, section) in object.sections.iter().enumerate() {
        let Some(group) = &section.header.group else { continue };
        let place = *known.entry(group).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Members { group, sections: Vec::new() });
        }
        groups[place].sections.push(index);
    }
    groups
}

fn binding(symbol: &Symbol) -> u8 {
    if symbol.value == Value::Undefined && symbol.binding == elf::STB_LOCAL { elf::STB_GLOBAL } else { symbol.binding }
}

/// The table's entries with the local ones first, how many those are, and the entry that names each group.
fn symbol_table(target: &Target, object: &Object, groups: &[Members]) -> (Vec<Entry>, usize, Vec<Entry>) {
    let is_listed = |symbol: &Symbol| {
        let is_private = symbol.name.trim_start_matches('"').starts_with(target.private_prefix());
        symbol.is_named || symbol.value != Value::Undefined && !(is_private && symbol.binding == elf::STB_LOCAL)
    };
    let mut entries =
        Vec::from_iter((0..object.sections.len()).filter(|&index| object.sections[index].is_named).map(Entry::Section));
    let mut signatures = Vec::new();
    for (index, members) in groups.iter().enumerate() {
        match object.by_name.get(&*members.group.name).filter(|&&symbol| is_listed(&object.symbols[symbol])) {
            Some(&symbol) => signatures.push(Entry::Symbol(symbol)),
            None => {
                entries.push(Entry::Signature(index));
                signatures.push(Entry::Signature(index));
            }
        }
    }
    let listed = (0..object.symbols.len()).filter(|&index| is_listed(&object.symbols[index]));
    let (local, global): (Vec<_>, Vec<_>) =
        listed.partition(|&index| binding(&object.symbols[index]) == elf::STB_LOCAL);
    let local_count = entries.len() + local.len();
    entries.extend(local.into_iter().chain(global).map(Entry::Symbol));
    (entries, local_count, signatures)
}

fn symbol_entry(symbol: &Symbol, placed: &[Placed]) -> Sym {
    let (section, st_shndx, st_value) = match symbol.value {
        Value::Undefined => (None, elf::SHN_UNDEF, 0),
        Value::At(position) => (Some(placed[position.section].index), 0, position.offset),
        Value::Absolute(value) => (None, elf::SHN_ABS, value),
        Value::Common { align } => (None, elf::SHN_COMMON, align),
    };
    let (st_info, st_size) = (binding(symbol) << 4 | symbol.kind, symbol.size.unwrap_or(0));
    Sym { name: None, section, st_info, st_other: symbol.visibility, st_shndx, st_value, st_size }
}

/// The bytes of the file.
pub fn write(target: &Target, object: &Object) -> Result<Vec<u8>> {
    let (facts, groups) = (target.back_end.elf(), groups(object));
    let (entries, local_count, signatures) = symbol_table(target, object, &groups);
    let entry_name = |entry: &Entry| match *entry {
        Entry::Section(_) => Vec::new(),
        Entry::Symbol(index) => unquote(object.symbols[index].name),
        Entry::Signature(index) => unquote(&groups[index].group.name),
    };
    let entry_names: Vec<_> = entries.iter().map(entry_name).collect();
    // The name of a section is the end of that of its relocations.
    let prefix: &[u8] = if facts.has_addends { b".rela" } else { b".rel" };
    let section_names =
        Vec::from_iter(object.sections.iter().map(|section| [prefix, &unquote(&section.header.name)].concat()));
    if entry_names.iter().chain(&section_names).any(|name| name.contains(&0)) {
        return Err(Error::new("an object file cannot hold a name with a null byte"));
    }

    let mut bytes = Vec::new();
    let mut file = Writer::new(Endianness::Little, target.word() == Ty::I64, &mut bytes);
    file.reserve_file_header();
    file.reserve_null_section_index();
    let group_indices: Vec<_> = groups.iter().map(|_| file.reserve_section_index()).collect();
    let mut placed = Vec::new();
    for section in &object.sections {
        let index = file.reserve_section_index();
        let relocations_index = if section.relocations.is_empty() { None } else { Some(file.reserve_section_index()) };
        // The linker aligns a section by its header, so the file need not.
        let offset = file.reserve(section.bytes.len(), section.align.min(16) as usize);
        let relocations_offset = file.reserve_relocations(section.relocations.len(), facts.has_addends);
        placed.push(Placed { index, relocations_index, offset, relocations_offset });
    }
    let indices_of = |members: &Members| {
        let sections = members.sections.iter().map(|&section| &placed[section]);
        Vec::from_iter(sections.flat_map(|section| [Some(section.index), section.relocations_index]).flatten())
    };
    let group_offsets: Vec<_> = groups.iter().map(|members| file.reserve_comdat(indices_of(members).len())).collect();

    file.reserve_null_symbol_index();
    let (mut symbols, mut symbol_indices) = (Vec::new(), FxHashMap::<Entry, SymbolIndex>::default());
    for (&entry, name) in entries.iter().zip(&entry_names) {
        let local = |section, st_info| Sym {
            name: None,
            section: Some(section),
            st_info,
            st_other: 0,
            st_shndx: 0,
            st_value: 0,
            st_size: 0,
        };
        let mut symbol = match entry {
            Entry::Section(index) => local(placed[index].index, elf::STT_SECTION),
            Entry::Signature(index) => local(group_indices[index], elf::STT_NOTYPE),
            Entry::Symbol(index) => symbol_entry(&object.symbols[index], &placed),
        };
        if !name.is_empty() {
            symbol.name = Some(file.add_string(name));
        }
        symbol_indices.insert(entry, file.reserve_symbol_index(symbol.section));
        symbols.push(symbol);
    }
    let group_name = file.add_section_name(b".group");
    let names = Vec::from_iter(
        section_names.iter().map(|name| [&name[prefix.len()..], name].map(|name| file.add_section_name(name))),
    );
    let table = file.reserve_symtab_section_index();
    file.reserve_symtab();
    if file.symtab_shndx_needed() {
        file.reserve_symtab_shndx_section_index();
    }
    file.reserve_symtab_shndx();
    file.require_strtab();
    file.reserve_strtab_section_index();
    file.reserve_strtab();
    file.reserve_shstrtab_section_index();
    file.reserve_shstrtab();
    file.reserve_section_headers();

    let is_gnu = object.symbols.iter().any(|symbol| symbol.kind == elf::STT_GNU_IFUNC)
        || object.sections.iter().any(|section| section.header.flags & elf::SHF_GNU_RETAIN != 0);
    let header = FileHeader {
        os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: facts.machine,
        e_entry: 0,
        e_flags: facts.flags,
    };
    file.write_file_header(&header).map_err(|error| Error::new(error.to_string()))?;
    for (section, placed) in object.sections.iter().zip(&placed) {
        file.pad_until(placed.offset);
        file.write(&section.bytes);
        file.pad_until(placed.relocations_offset);
        for relocation in &section.relocations {
            let entry = match relocation.against {
                Against::Section(index) => Entry::Section(index),
                Against::Symbol(index) => Entry::Symbol(index),
            };
            let (r_offset, r_sym) = (relocation.offset, symbol_indices[&entry].0);
            file.write_relocation(
                facts.has_addends,
                &Rel { r_offset, r_sym, r_type: relocation.kind, r_addend: relocation.addend },
            );
        }
    }
    for (members, &offset) in groups.iter().zip(&group_offsets) {
        file.pad_until(offset);
        file.write(&if members.group.is_comdat { elf::GRP_COMDAT } else { 0 }.to_le_bytes());
        for index in indices_of(members) {
            file.write_comdat_entry(index);
        }
    }
    file.write_null_symbol();
    for symbol in &symbols {
        file.write_symbol(symbol);
    }
    file.write_symtab_shndx();
    file.write_strtab();
    file.write_shstrtab();

    file.write_null_section_header();
    for ((members, &offset), signature) in groups.iter().zip(&group_offsets).zip(&signatures) {
        file.write_comdat_section_header(
            group_name,
            table,
            symbol_indices[signature],
            offset,
            indices_of(members).len(),
        );
    }
    for ((section, own), &[name, relocations_name]) in object.sections.iter().zip(&placed).zip(&names) {
        let grouped = if section.header.group.is_some() { elf::SHF_GROUP } else { 0 };
        let linked = if section.link.is_some() { elf::SHF_LINK_ORDER } else { 0 };
        let contents = SectionHeader {
            name: Some(name),
            sh_type: section.header.kind,
            sh_flags: (section.header.flags | grouped | linked).into(),
            sh_addr: 0,
            sh_offset: own.offset as u64,
            sh_size: section.size,
            sh_link: section.link.map_or(0, |link| placed[link].index.0),
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: 0,
        };
        file.write_section_header(&contents);
        if own.relocations_index.is_some() {
            let word = u64::from(target.word().bytes());
            let entry_size = word * if facts.has_addends { 3 } else { 2 };
            file.write_section_header(&SectionHeader {
                name: Some(relocations_name),
                sh_type: if facts.has_addends { elf::SHT_RELA } else { elf::SHT_REL },
                sh_flags: (elf::SHF_INFO_LINK | grouped).into(),
                sh_offset: own.relocations_offset as u64,
                sh_size: entry_size * section.relocations.len() as u64,
                sh_link: table.0,
                sh_info: own.index.0,
                sh_addralign: word,
                sh_entsize: entry_size,
                ..contents
            });
        }
    }
    file.write_symtab_section_header(1 + local_count as u32);
    file.write_symtab_shndx_section_header();
    file.write_strtab_section_header();
    file.write_shstrtab_section_header();
    Ok(bytes)
}
