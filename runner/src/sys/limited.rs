//! Starts a program under resource limits.
//!
//! They must be set between `fork` and `exec`, and code that runs there is `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::bytes;
use super::resources::Limit;

/// Strings in the form that `execve` takes.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

// SAFETY: the pointers lead into the strings that the value owns, and nothing changes either.
unsafe impl Send for Strings {}
// SAFETY: as above.
unsafe impl Sync for Strings {}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Strings> {
        let owned: Vec<_> = strings.map(CString::new).collect::<Result<_, _>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Strings { _owned: owned, pointers })
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}

/// Makes `command` start under `limits`, or fail to start. It must be complete: no later change or hook has any effect.
pub fn impose(command: &mut Command, name: &OsStr, limits: &[Limit]) -> io::Result<()> {
    let program = CString::new(bytes(command.get_program()))?;
    let words = Strings::new([name].into_iter().chain(command.get_args()).map(|word| bytes(word).to_vec()))?;
    let variables = command.get_envs().filter_map(|(name, value)| Some([bytes(name), b"=", bytes(value?)].concat()));
    let (variables, limits) = (Strings::new(variables)?, limits.to_vec());
    let start = move || {
        for limit in &limits {
            limit.apply()?;
        }
        // The library would go on to `execvp`, which hands a file that is no program to a shell.
        // SAFETY: each string ends in a NUL, and each list in a null pointer.
        unsafe { libc::execve(program.as_ptr(), words.as_ptr(), variables.as_ptr()) };
        Err(io::Error::last_os_error())
    };
    // SAFETY: the closure only makes system calls. It neither allocates nor locks.
    unsafe { command.pre_exec(start) };
    Ok(())
}
