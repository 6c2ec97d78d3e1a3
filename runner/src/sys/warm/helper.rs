//! The library that is preloaded into a tool to start it warm. `build.rs` compiles it on its own.
//!
//! It wraps `__libc_start_main`, so it gets control when all libraries are loaded and all constructors have run. It then
//! serves one command at a time over the socket that is its standard input: it forks, lets the child become that
//! command and call `main`, and reports the child's wait status.
//!
//! It runs inside a foreign program, with nothing but glibc, so nearly all of it is `unsafe`. The process has one thread.
#![cfg_attr(warm_helper, no_std)]
#![allow(unsafe_code)]
#![warn(clippy::undocumented_unsafe_blocks)]

#[cfg(warm_helper)]
mod wire;

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering};

#[cfg(not(warm_helper))]
use super::wire;
use wire::{Header, Ready};

type Strings = *mut *mut c_char;
type Main = unsafe extern "C" fn(c_int, Strings, Strings) -> c_int;
type StartMain = unsafe extern "C" fn(Main, c_int, Strings, usize, usize, usize, usize) -> c_int;

/// `struct msghdr`
#[repr(C)]
struct Message {
    name: [usize; 2],
    parts: *mut [usize; 2],
    part_count: usize,
    control: *mut Descriptors,
    control_size: usize,
    flags: c_int,
}

/// `struct cmsghdr` with its data.
#[repr(C)]
#[derive(Default)]
struct Descriptors {
    header: [usize; 2],
    streams: [c_int; 3],
}

/// `struct prctl_mm_map`
#[repr(C)]
struct MemoryMap {
    code_and_data: [u64; 4],
    heap: [u64; 2],
    stack: u64,
    arguments: [u64; 2],
    variables: [u64; 2],
    auxiliary_vector: u64,
    auxiliary_size: u32,
    program: i32,
}

const CHANNEL: c_int = 0;
const MSG_WAITALL: c_int = 0x100;
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const EINTR: c_int = 4;
const PROT_READ_EXEC: c_int = 0x1 | 0x4;
const MAP_PRIVATE_FIXED: c_int = 0x2 | 0x10;
const PR_SET_MM: c_int = 35;
const PR_SET_MM_MAP: usize = 14;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    static mut environ: Strings;
    static mut program_invocation_name: *mut c_char;
    static mut program_invocation_short_name: *mut c_char;
    safe fn __errno_location() -> *mut c_int;
    safe fn _exit(code: c_int) -> !;
    fn atoi(text: *const c_char) -> c_int;
    fn basename(path: *const c_char) -> *mut c_char;
    fn chdir(path: *const c_char) -> c_int;
    safe fn close(descriptor: c_int) -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> Option<StartMain>;
    safe fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn fork() -> c_int;
    fn free(memory: *mut c_void);
    safe fn getppid() -> c_int;
    safe fn malloc(size: usize) -> *mut c_void;
    fn mmap(
        address: *mut c_void,
        size: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn prctl(option: c_int, ...) -> c_int;
    fn recv(socket: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize;
    fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    safe fn sbrk(increment: isize) -> *mut c_void;
    fn strlen(text: *const c_char) -> usize;
    fn strncmp(one: *const c_char, other: *const c_char, size: usize) -> c_int;
    safe fn umask(mask: u32) -> u32;
    safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
    fn write(descriptor: c_int, buffer: *const c_void, size: usize) -> isize;
}

static mut REAL_MAIN: Option<Main> = None;
/// What the kernel put after the environment. Some runtimes find it by walking there.
static mut AUXILIARY_VECTOR: *const [usize; 2] = core::ptr::null();
static HAS_READ_VARYING: AtomicBool = AtomicBool::new(false);

#[cfg(warm_helper)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    _exit(127)
}

/// glibc's `getenv`, but it notes a question whose answer differs from command to command.
///
/// # Safety
/// `name` must be a C string.
#[cfg_attr(warm_helper, unsafe(no_mangle))]
pub unsafe extern "C" fn getenv(name: *const c_char) -> *mut c_char {
    // SAFETY: the caller's promise. `environ` is null, or C strings up to a null.
    unsafe {
        let wanted = CStr::from_ptr(name);
        if wire::VARYING.contains(&wanted) {
            HAS_READ_VARYING.store(true, Ordering::Relaxed);
        }
        let (mut entry, length) = (environ, wanted.count_bytes());
        while length > 0 && !entry.is_null() && !(*entry).is_null() {
            if strncmp(*entry, name, length) == 0 && *(*entry).add(length) == b'=' as c_char {
                return (*entry).add(length + 1);
            }
            entry = entry.add(1);
        }
    }
    null_mut()
}

/// # Safety
/// Only a program's entry point may call this, as it would glibc's.
#[cfg_attr(warm_helper, unsafe(no_mangle))]
pub unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: c_int,
    arguments: Strings,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    // SAFETY: the next definition is glibc's, which has this signature. The arguments are on the first stack, so the
    // environment follows them, and the auxiliary vector follows that.
    unsafe {
        let Some(start) = dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()) else { _exit(127) };
        // A program that a constructor starts inherits this library, but the runner is not its parent.
        let runner = getenv(wire::PARENT_VARIABLE.as_ptr());
        let is_server = !runner.is_null() && atoi(runner) == getppid();
        REAL_MAIN = Some(main);
        let mut slot = arguments.add(count as usize + 1);
        while !(*slot).is_null() {
            slot = slot.add(1);
        }
        // A constructor that has removed a variable has left a second null.
        while (*slot).is_null() {
            slot = slot.add(1);
        }
        AUXILIARY_VECTOR = slot.cast();
        start(if is_server { serve } else { main }, count, arguments, init, fini, loader_fini, stack_end)
    }
}

fn send<T>(message: &T) -> bool {
    // SAFETY: the pointer and the size describe one live value.
    unsafe { write(CHANNEL, (&raw const *message).cast(), size_of::<T>()) > 0 }
}

/// Returns only in a child, with the result of the real `main`.
extern "C" fn serve(_: c_int, arguments: Strings, _: Strings) -> c_int {
    send(&Ready { arguments: arguments as u64, has_read_varying: HAS_READ_VARYING.load(Ordering::Relaxed).into() });
    while let Some((header, streams, strings)) = receive() {
        if header.arguments == 0 {
            map_code(header.code, streams);
            continue;
        }
        let child = fork();
        if child == 0 {
            // SAFETY: the runner sent as many strings as the header counts.
            return unsafe { become_command(&header, streams, strings) };
        }
        send(&child);
        // The readers of the command's pipes must see their end when the command ends.
        for stream in streams {
            close(stream);
        }
        // SAFETY: `receive` got it from `malloc`, and only the child's copy is still in use.
        unsafe { free(strings.cast()) };
        let mut status = 0;
        while child < 0 || waitpid(child, &mut status, 0) < 0 {
            // SAFETY: the pointer is to this thread's `errno`.
            if child < 0 || unsafe { *__errno_location() } != EINTR {
                _exit(127);
            }
        }
        send(&status);
    }
    _exit(0)
}

/// Puts the same bytes, from a file of huge pages, in the place of a stretch of code.
fn map_code([address, size]: [u64; 2], files: [c_int; 3]) {
    // SAFETY: the runner has filled the file from the one that is mapped there, and checked that nothing has patched it.
    unsafe {
        if mmap(address as _, size as _, PROT_READ_EXEC, MAP_PRIVATE_FIXED, files[0], 0) as u64 != address {
            _exit(127);
        }
    }
    for file in files {
        close(file);
    }
}

fn receive() -> Option<(Header, [c_int; 3], *mut c_char)> {
    let (mut header, mut control) = (Header::default(), Descriptors::default());
    let mut part = [&raw mut header as usize, size_of::<Header>()];
    let control_size = size_of::<Descriptors>();
    let mut message =
        Message { name: [0; 2], parts: &mut part, part_count: 1, control: &mut control, control_size, flags: 0 };
    // SAFETY: each pointer in the message is to a live local of the stated size.
    let received = unsafe { recvmsg(CHANNEL, &mut message, MSG_WAITALL) };
    if received != size_of::<Header>() as isize || message.control_size == 0 {
        return None;
    }
    if header.bytes == 0 {
        return Some((header, control.streams, null_mut()));
    }
    let strings = malloc(header.bytes as usize);
    if strings.is_null() {
        return None;
    }
    // SAFETY: the buffer has the size that is asked for.
    let received = unsafe { recv(CHANNEL, strings, header.bytes as usize, MSG_WAITALL) };
    if received != header.bytes as isize {
        return None;
    }
    Some((header, control.streams, strings.cast()))
}

/// # Safety
/// `directory` must be the first of as many C strings as `header` counts, one after another.
unsafe fn become_command(header: &Header, streams: [c_int; 3], directory: *mut c_char) -> c_int {
    // Descriptors 0 to 2 are open here, so none of the received ones is among them.
    for (target, stream) in (0..).zip(streams) {
        dup2(stream, target);
        close(stream);
    }
    umask(header.umask as u32);
    let (count, slots) = (header.arguments as usize, (header.arguments + header.variables + 2) as usize);
    // SAFETY: the caller's promise covers the strings. The table has room for its slots and for the auxiliary vector, which
    // ends with a zero. Nothing else runs that could use glibc's variables.
    unsafe {
        let mut pairs = 1;
        while (*AUXILIARY_VECTOR.add(pairs - 1))[0] != 0 {
            pairs += 1;
        }
        // As on a new process's stack: the arguments, a null, the environment, another null and the auxiliary vector.
        let table: Strings = malloc((slots + 2 * pairs) * size_of::<usize>()).cast();
        let (Some(main), false, 0) = (REAL_MAIN, table.is_null(), chdir(directory)) else { _exit(127) };
        let mut next = directory.add(strlen(directory) + 1);
        let (first_argument, mut first_variable) = (next as u64, 0);
        for slot in 0..slots {
            if slot == count {
                first_variable = next as u64;
            }
            if slot == count || slot == slots - 1 {
                *table.add(slot) = null_mut();
            } else {
                *table.add(slot) = next;
                next = next.add(strlen(next) + 1);
            }
        }
        AUXILIARY_VECTOR.copy_to_nonoverlapping(table.add(slots).cast(), pairs);
        show_in_proc(header, [first_argument, first_variable], [first_variable, next as u64]);
        environ = table.add(count + 1);
        program_invocation_name = *table;
        program_invocation_short_name = basename(*table);
        *__errno_location() = 0;
        main(count as c_int, table, environ)
    }
}

/// Points `/proc/self/cmdline` and `/proc/self/environ` at the command's own, if the kernel allows.
fn show_in_proc(header: &Header, arguments: [u64; 2], variables: [u64; 2]) {
    let [code_start, code_end, data_start, data_end, heap_start, stack] = header.layout;
    let map = MemoryMap {
        code_and_data: [code_start, code_end, data_start, data_end],
        heap: [heap_start, sbrk(0) as u64],
        stack,
        arguments,
        variables,
        auxiliary_vector: 0,
        auxiliary_size: 0,
        program: -1,
    };
    // SAFETY: the pointer and the size describe one live value. All but the strings is as the kernel has it.
    unsafe { prctl(PR_SET_MM, PR_SET_MM_MAP, &raw const map, size_of::<MemoryMap>(), 0usize) };
}
