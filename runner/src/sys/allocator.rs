//! The allocator of the `lit` program. Implementing one is `unsafe` by nature.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

use mimalloc::MiMalloc;

/// The names under which `lit` does so little that mimalloc does not pay.
const SMALL_TOOLS: [&str; 9] =
    ["lit-caretaker", "FileCheck", "not", "count", "split-file", "ignore", "grep", "egrep", "fgrep"];

/// mimalloc, except in a process that is started as one of the small tools.
///
/// mimalloc and its huge pages make the compiler a third faster. But setting them up takes about as long as a whole run of
/// FileCheck or `not`.
#[derive(Debug)]
pub struct Allocator;

/// Never changes, so memory is always freed by the allocator that gave it. Working it out allocates nothing.
static IS_SMALL_TOOL: LazyLock<bool> = LazyLock::new(|| program_name().is_some_and(|name| SMALL_TOOLS.contains(&name)));

#[cfg(target_os = "linux")]
fn program_name() -> Option<&'static str> {
    unsafe extern "C" {
        static program_invocation_short_name: *const std::ffi::c_char;
    }
    // SAFETY: the C library points this at the first argument before any of our code runs, and nothing changes it.
    unsafe { std::ffi::CStr::from_ptr(Some(program_invocation_short_name).filter(|name| !name.is_null())?) }
        .to_str()
        .ok()
}

#[cfg(not(target_os = "linux"))]
fn program_name() -> Option<&'static str> {
    None
}

/// Asks for no more huge pages in this process. Each thread would have the kernel clear megabytes that it never uses.
#[cfg(target_os = "linux")]
pub fn expect_small_heap() {
    unsafe extern "C" {
        fn mi_arena_area(arena: std::ffi::c_int, size: *mut usize) -> *mut std::ffi::c_void;
    }
    let mut size = 0;
    // SAFETY: mimalloc gives the bounds of its first mapping, or null. The advice changes nothing that is stored there.
    unsafe {
        let start = mi_arena_area(1, &raw mut size);
        if !start.is_null() {
            let _ = rustix::mm::madvise(start, size, rustix::mm::Advice::LinuxNoHugepage);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn expect_small_heap() {}

macro_rules! forward {
    ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        #[inline]
        unsafe fn $method(&self, $($name: $kind),*) -> $result {
            // SAFETY: the caller's promises are passed on, always to the same allocator.
            unsafe { if *IS_SMALL_TOOL { System.$method($($name),*) } else { MiMalloc.$method($($name),*) } }
        }
    )*};
}

// SAFETY: every call goes to one allocator that keeps the trait's promises.
unsafe impl GlobalAlloc for Allocator {
    forward! {
        alloc(layout: Layout) -> *mut u8;
        alloc_zeroed(layout: Layout) -> *mut u8;
        dealloc(memory: *mut u8, layout: Layout) -> ();
        realloc(memory: *mut u8, layout: Layout, size: usize) -> *mut u8;
    }
}
