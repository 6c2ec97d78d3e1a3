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
    // mimalloc maps a gigabyte and fills it from the start. Its own call for the bounds differs between its versions.
    const HEAP_BYTES: usize = 1 << 30;
    const HUGE_PAGE_BYTES: usize = 1 << 21;
    let mut block = Box::new(0_u8);
    let start = (&raw mut *block).map_addr(|address| address & !(HUGE_PAGE_BYTES - 1));
    // SAFETY: the advice changes nothing that is stored, whatever is mapped there.
    let _ = unsafe { rustix::mm::madvise(start.cast(), HEAP_BYTES, rustix::mm::Advice::LinuxNoHugepage) };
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

#[cfg(target_os = "linux")]
#[test]
fn a_small_heap_is_given_no_huge_pages() {
    if !std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists() {
        eprintln!("skipped: this kernel has no huge pages");
        return;
    }
    expect_small_heap();
    let block = Box::new(0_u8);
    let address = (&raw const *block).addr();
    let mut holds_block = false;
    for line in std::fs::read_to_string("/proc/self/smaps").unwrap().lines() {
        let bounds = line.split(' ').next().and_then(|word| word.split_once('-'));
        if let Some((start, end)) = bounds {
            let bound = |digits| usize::from_str_radix(digits, 16).unwrap();
            holds_block = (bound(start)..bound(end)).contains(&address);
        } else if holds_block && line.starts_with("VmFlags:") {
            assert!(line.split(' ').any(|flag| flag == "nh"), "{line}");
            return;
        }
    }
    panic!("no mapping holds the heap");
}
