//! The part of the C library that is built in. Its constants, structures and private names are glibc's.

mod calendar;
mod characters;
mod conversion;
mod descriptors;
mod environment;
mod errno;
mod format;
mod heap;
mod locks;
mod mappings;
mod math;
mod numbers;
mod paths;
mod process;
mod random;
mod scan;
mod signals;
mod sort;
mod status;
mod stdio;
mod streams;
mod strftime;
mod strings;
mod threads;
mod time;

pub(crate) use conversion::Conversion;
pub(crate) use descriptors::Descriptors;
pub(crate) use environment::Environment;
pub(crate) use format::WIDEST;
pub(crate) use mappings::Mapping;
pub(crate) use process::Process;
pub(crate) use random::Random;
pub(crate) use streams::{OpenStreams, Standard};
pub(crate) use time::Clocks;

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;

/// Makes the variable of this name, and gives its address.
pub(crate) type Variable = fn(&mut Machine<'_, '_>, &str) -> Result<u64>;

/// The standard name of a function that glibc's headers call by another.
pub(crate) fn plain_name(name: &str) -> &str {
    if let Some(plain) = name.strip_prefix("__isoc99_").or(name.strip_prefix("__isoc23_")) {
        return plain;
    }
    match name {
        // Offsets are as wide as the call's types say.
        "fopen64" | "freopen64" | "tmpfile64" | "fseeko64" | "ftello64" | "fgetpos64" | "fsetpos64" | "open64"
        | "creat64" | "lseek64" | "pread64" | "pwrite64" | "ftruncate64" | "truncate64" | "fcntl64" | "mkstemp64"
        | "mmap64" | "stat64" | "lstat64" | "fstat64" => &name[..name.len() - "64".len()],
        // There is one thread.
        "getc_unlocked" | "fgetc_unlocked" | "getchar_unlocked" | "putc_unlocked" | "fputc_unlocked"
        | "putchar_unlocked" | "fgets_unlocked" | "fputs_unlocked" | "fread_unlocked" | "fwrite_unlocked"
        | "fflush_unlocked" | "feof_unlocked" | "ferror_unlocked" | "clearerr_unlocked" | "fileno_unlocked" => {
            &name[..name.len() - "_unlocked".len()]
        }
        // These take the size of the object last, and every access is checked against that anyway.
        "__memcpy_chk" | "__memmove_chk" | "__mempcpy_chk" | "__memset_chk" | "__strcpy_chk" | "__stpcpy_chk"
        | "__strncpy_chk" | "__strcat_chk" | "__strncat_chk" | "__read_chk" | "__longjmp_chk" => {
            &name["__".len()..name.len() - "_chk".len()]
        }
        _ => name,
    }
}

pub(crate) fn find(name: &str) -> Option<Function> {
    const PARTS: &[fn(&str) -> Option<Function>] = &[
        calendar::find,
        characters::find,
        descriptors::find,
        environment::find,
        errno::find,
        format::find,
        heap::find,
        mappings::find,
        math::find,
        numbers::find,
        paths::find,
        process::find,
        random::find,
        scan::find,
        signals::find,
        sort::find,
        status::find,
        stdio::find,
        strftime::find,
        strings::find,
        threads::find,
        time::find,
    ];
    PARTS.iter().find_map(|find| find(name))
}

pub(crate) fn find_variable(name: &str) -> Option<Variable> {
    fn stream(machine: &mut Machine<'_, '_>, which: Standard) -> Result<u64> {
        let file = machine.standard_stream(which)?;
        let variable = machine.new_words(&[file])?;
        machine.library.streams.set_variable(which, variable);
        Ok(variable)
    }
    Some(match name {
        // The second names are Darwin's.
        "stdin" | "__stdinp" => |m, _| stream(m, Standard::Input),
        "stdout" | "__stdoutp" => |m, _| stream(m, Standard::Output),
        "stderr" | "__stderrp" => |m, _| stream(m, Standard::Error),
        "__libc_single_threaded" => |m, _| m.allocate_bytes(&[1], crate::memory::Origin::Variable),
        _ => return None,
    })
}
