//! Tells whether the helper will get control of a program.
//!
//! This has to be known beforehand: a program that ignores the helper would run for real, with no arguments.

use std::fs::File;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use memchr::memmem;

const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_INTERP: u64 = 3;
const DT_STRTAB: u64 = 5;
const DT_STRSZ: u64 = 10;
const SET_USER_OR_GROUP: u32 = 0o6000;
const LARGEST_TABLE: u64 = 256 << 20;

/// Whether `program` is for the helper's machine, is loaded by glibc, and starts through `__libc_start_main`.
pub fn accepts_helper(program: &Path, helper: &[u8]) -> bool {
    inspect(program, helper).unwrap_or(false)
}

fn number(bytes: &[u8], at: usize, size: usize) -> u64 {
    bytes.iter().skip(at).take(size).rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn inspect(program: &Path, helper: &[u8]) -> Option<bool> {
    let file = File::open(program).ok()?;
    let read = |offset: u64, size: u64| {
        let mut bytes = vec![0; size.min(LARGEST_TABLE) as usize];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let header = read(0, 64)?;
    // The magic number, word size and byte order, and then the machine.
    let is_same_kind = header[..6] == helper[..6] && header[18..20] == helper[18..20];
    if !is_same_kind || file.metadata().ok()?.permissions().mode() & SET_USER_OR_GROUP != 0 {
        return None;
    }
    let table = read(number(&header, 32, 8), 56 * number(&header, 56, 2))?;
    // Each segment's file offset, address and size.
    let segments = |kind| {
        let of_kind = table.chunks(56).filter(move |entry| number(entry, 0, 4) == kind);
        of_kind.map(|entry| (number(entry, 8, 8), number(entry, 16, 8), number(entry, 32, 8)))
    };
    let content = |kind| segments(kind).next().and_then(|(offset, _, size)| read(offset, size));
    memmem::find(&content(PT_INTERP)?, b"ld-linux")?;
    let dynamic = content(PT_DYNAMIC)?;
    let value = |tag| dynamic.chunks(16).find(|entry| number(entry, 0, 8) == tag).map(|entry| number(entry, 8, 8));
    let address = value(DT_STRTAB)?;
    let offset = segments(PT_LOAD).find_map(|(offset, start, size)| {
        offset.checked_add(address.checked_sub(start).filter(|inside| *inside < size)?)
    })?;
    let names = read(offset, value(DT_STRSZ)?)?;
    // A sanitizer's runtime insists on being loaded first, and reads its options before `main`.
    let is_sanitized = [&b"__asan_init"[..], b"__tsan_init", b"__msan_init", b"__hwasan_init"]
        .iter()
        .any(|name| memmem::find(&names, name).is_some());
    Some(memmem::find(&names, b"__libc_start_main\0").is_some() && !is_sanitized)
}
