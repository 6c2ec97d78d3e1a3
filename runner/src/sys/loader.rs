//! What the system needs in order to start a program: its interpreter, its loader and its libraries.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::Endianness;
use object::read::ReadCache;
use object::read::elf::{FileHeader, ProgramHeader};

use super::environment::Variables;
use super::limits::PROBE_TIME;
use crate::sys::{self, child, text};

/// Linux follows no more interpreters of interpreters than this.
pub const MOST_INTERPRETERS: usize = 5;
/// What glibc's loader reads for every program.
pub const SETTINGS: [&str; 2] = ["/etc/ld.so.cache", "/etc/ld.so.preload"];

/// What the kernel starts in the place of `program`: a script's interpreter, or a dynamic program's loader.
pub fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let (file, mut start) = (File::open(program).ok()?, Vec::new());
    (&file).take(256).read_to_end(&mut start).ok()?;
    if let Some(line) = start.strip_prefix(b"#!") {
        let name = line.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
        return Some(sys::string(name.to_vec()).into());
    }
    let content = ReadCache::new(file);
    let header = object::elf::FileHeader64::<Endianness>::parse(&content).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, &content).ok()?;
    let loader = segments.iter().find_map(|segment| segment.interpreter(endian, &content).ok()?)?;
    Some(sys::string(loader.to_vec()).into())
}

/// Whether `program` is an ELF file that is not for the 64-bit `machine`.
#[cfg(warm_start)]
pub fn is_foreign(program: &Path, machine: u16) -> bool {
    let Ok(file) = File::open(program) else { return false };
    let content = ReadCache::new(file);
    if object::ReadRef::read_bytes_at(&content, 0, 4) != Ok(&object::elf::ELFMAG) {
        return false;
    }
    let header = object::elf::FileHeader64::<Endianness>::parse(&content);
    header.and_then(|header| Ok(header.e_machine(header.endian()?))) != Ok(machine)
}

/// The files that are opened to start `program` with `environment`. Its loader comes before its libraries.
///
/// The loader itself is asked, which runs none of the program's code.
pub fn needs_of(program: &Path, environment: &Variables) -> Vec<PathBuf> {
    let (mut needs, mut program) = (Vec::new(), program.to_owned());
    for _ in 0..MOST_INTERPRETERS {
        let Some(interpreter) = interpreter_of(&program).filter(|path| path.is_absolute()) else { break };
        needs.push(interpreter.clone());
        if interpreter.file_name().is_some_and(|name| sys::bytes(name).starts_with(b"ld-")) {
            needs.extend(libraries(&interpreter, &program, environment));
            break;
        }
        program = interpreter;
    }
    needs
}

fn libraries(loader: &Path, program: &Path, environment: &Variables) -> Vec<PathBuf> {
    let mut command = Command::new(loader);
    // `$ORIGIN` is the folder of the file, and not that of a link to it.
    command.arg("--list").arg(sys::files::real_path(program)).env_clear().envs(environment);
    let Ok((_, listing, _)) = child::run_apart(&mut command, Some(PROBE_TIME)) else { return Vec::new() };
    let mut found = Vec::new();
    for line in listing.lines() {
        if let Some((path, _)) = line.split_once(" => ").and_then(|(_, rest)| rest.rsplit_once(" (")) {
            found.push(text::to_os(path).into());
        }
    }
    found
}
