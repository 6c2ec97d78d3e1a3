//! Tells whether the helper will get control of a program.
//!
//! This has to be known beforehand: a program that ignores the helper would run for real, without its arguments.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::read::ReadCache;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol};

const SET_USER_OR_GROUP: u32 = 0o6000;
/// A sanitizer's runtime insists on being loaded first, and reads its options before `main`.
const SANITIZER_ENTRIES: [&str; 4] = ["__asan_init", "__tsan_init", "__msan_init", "__hwasan_init"];

/// Fails unless `program` is for the helper's machine, is loaded by glibc, and starts through `__libc_start_main`.
pub fn check(program: &Path, helper: &[u8]) -> Result<()> {
    let file = File::open(program).context("it cannot be read")?;
    ensure!(file.metadata()?.permissions().mode() & SET_USER_OR_GROUP == 0, "it is setuid or setgid");
    let content = ReadCache::new(file);
    let header =
        object::elf::FileHeader64::<Endianness>::parse(&content).ok().context("it is no 64-bit ELF program")?;
    let endian = header.endian()?;
    let ours = ElfFile64::<Endianness>::parse(helper)?;
    ensure!(header.e_machine(endian) == ours.elf_header().e_machine(ours.endian()), "it is for another machine");
    let segments = header.program_headers(endian, &content)?;
    let loader = segments.iter().find_map(|segment| segment.interpreter(endian, &content).ok()?);
    ensure!(memchr::memmem::find(loader.context("it is static")?, b"ld-linux").is_some(), "glibc does not load it");

    let mut has_entry = false;
    for symbol in ElfFile64::<Endianness, _>::parse(&content)?.dynamic_symbols() {
        let name = symbol.name().unwrap_or_default();
        ensure!(!SANITIZER_ENTRIES.contains(&name), "it has a sanitizer");
        has_entry |= name == "__libc_start_main" && symbol.is_undefined();
    }
    ensure!(has_entry, "it does not start through glibc");
    Ok(())
}
