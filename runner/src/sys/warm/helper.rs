//! The library that is preloaded into a tool to start it warm. `build.rs` compiles it on its own.
//!
//! It wraps `__libc_start_main`, so it gets control when all libraries are loaded and all constructors have run. It then
//! serves one command at a time over the socket that is its standard input: it forks, lets the child become that
//! command and call `main`, and reports the child's wait status.
//!
//! A request is a [`Header`] sent with three descriptors, and then C strings: the directory, the arguments and the
//! environment.
#![no_std]

use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
type StartMain = unsafe extern "C" fn(Main, c_int, *mut *mut c_char, usize, usize, usize, usize) -> c_int;

#[repr(C)]
#[derive(Default)]
struct Header {
    bytes: u32,
    arguments: u32,
    variables: u32,
    umask: u32,
}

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

const CHANNEL: c_int = 0;
const MSG_WAITALL: c_int = 0x100;
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const EINTR: c_int = 4;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    static mut environ: *mut *mut c_char;
    static mut program_invocation_name: *mut c_char;
    static mut program_invocation_short_name: *mut c_char;
    fn __errno_location() -> *mut c_int;
    fn _exit(code: c_int) -> !;
    fn atoi(text: *const c_char) -> c_int;
    fn basename(path: *const c_char) -> *mut c_char;
    fn chdir(path: *const c_char) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> Option<StartMain>;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn fork() -> c_int;
    fn free(memory: *mut c_void);
    fn getenv(name: *const c_char) -> *const c_char;
    fn getppid() -> c_int;
    fn malloc(size: usize) -> *mut c_void;
    fn recv(socket: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize;
    fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    fn strlen(text: *const c_char) -> usize;
    fn umask(mask: u32) -> u32;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
    fn write(descriptor: c_int, buffer: *const c_void, size: usize) -> isize;
}

static mut REAL_MAIN: Option<Main> = None;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe { _exit(127) }
}

/// # Safety
/// Only a program's entry point may call this, as it would glibc's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: c_int,
    arguments: *mut *mut c_char,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    unsafe {
        let Some(start) = dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()) else { _exit(127) };
        // A program that a constructor starts inherits this library, but the runner is not its parent.
        let runner = getenv(c"FLINT_WARM_PARENT".as_ptr());
        let is_server = !runner.is_null() && atoi(runner) == getppid();
        REAL_MAIN = Some(main);
        start(if is_server { serve } else { main }, count, arguments, init, fini, loader_fini, stack_end)
    }
}

/// Returns only in a child, with the result of the real `main`.
unsafe extern "C" fn serve(_: c_int, _: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
    unsafe {
        // The first message says that we are ready, and each later one is a wait status.
        let mut status: c_int = 0;
        while write(CHANNEL, (&raw const status).cast(), size_of::<c_int>()) > 0 {
            let Some((header, streams, strings)) = receive() else { break };
            let child = fork();
            if child == 0 {
                return become_command(&header, streams, strings);
            }
            // The readers of the command's pipes must see their end when the command ends.
            for stream in streams {
                close(stream);
            }
            free(strings.cast());
            while child < 0 || waitpid(child, &mut status, 0) < 0 {
                if child < 0 || *__errno_location() != EINTR {
                    _exit(127);
                }
            }
        }
        _exit(0)
    }
}

unsafe fn receive() -> Option<(Header, [c_int; 3], *mut c_char)> {
    let (mut header, mut control) = (Header::default(), Descriptors::default());
    let mut part = [&raw mut header as usize, size_of::<Header>()];
    let control_size = size_of::<Descriptors>();
    let mut message =
        Message { name: [0; 2], parts: &mut part, part_count: 1, control: &mut control, control_size, flags: 0 };
    unsafe {
        if recvmsg(CHANNEL, &mut message, MSG_WAITALL) != size_of::<Header>() as isize || message.control_size == 0 {
            return None;
        }
        let strings = malloc(header.bytes as usize);
        let is_whole =
            !strings.is_null() && recv(CHANNEL, strings, header.bytes as usize, MSG_WAITALL) == header.bytes as isize;
        is_whole.then_some((header, control.streams, strings.cast()))
    }
}

unsafe fn become_command(header: &Header, streams: [c_int; 3], directory: *mut c_char) -> c_int {
    unsafe {
        // Descriptors 0 to 2 are open here, so none of the received ones is among them.
        for (target, stream) in (0..).zip(streams) {
            dup2(stream, target);
            close(stream);
        }
        // As on a new process's stack: the arguments, a null, the environment and another null.
        let (count, slots) = (header.arguments as usize, (header.arguments + header.variables + 2) as usize);
        let table: *mut *mut c_char = malloc(slots * size_of::<usize>()).cast();
        let (Some(main), false, 0) = (REAL_MAIN, table.is_null(), chdir(directory)) else { _exit(127) };
        let mut string = directory;
        for slot in 0..slots {
            let is_end = slot == count || slot == slots - 1;
            if !is_end {
                string = string.add(strlen(string) + 1);
            }
            *table.add(slot) = if is_end { null_mut() } else { string };
        }
        umask(header.umask);
        environ = table.add(count + 1);
        program_invocation_name = *table;
        program_invocation_short_name = basename(*table);
        *__errno_location() = 0;
        main(count as c_int, table, environ)
    }
}
