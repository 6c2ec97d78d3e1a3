//! Signals that come to us.
//!
//! The `unsafe` blocks read and reset dispositions, which neither `signal-hook` nor `rustix` offers.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

static INTERRUPT: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// Undoes what would make us lose a result, whoever started us.
pub fn prepare_signals() {
    // A write past `ulimit -f` becomes an error, like one to a full disk. Unlike an ignored signal, a handler is not
    // passed on to the programs that we start.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
    // While this one is ignored, the system discards the status of every child.
    // SAFETY: takes plain numbers, and we have no handler of our own for it.
    unsafe { libc::signal(SIGCHLD, libc::SIG_DFL) };
}

/// From now on, Ctrl-C, a closed terminal and requests to terminate only set [`interrupt`].
pub fn catch_interrupts() {
    INTERRUPT.get_or_init(|| {
        let flag = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // Under `nohup`, the run is meant to outlive its terminal.
            if signal != SIGHUP || !is_ignored(signal) {
                let _ = signal_hook::flag::register_usize(signal, Arc::clone(&flag), signal as usize);
            }
        }
        flag
    });
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// If we were told to stop, the exit code that says by which signal.
pub fn interrupt() -> Option<u8> {
    match INTERRUPT.get()?.load(Ordering::Relaxed) {
        0 => None,
        signal => Some(128 + signal as u8),
    }
}
