//! Runs a test's `opt` commands under `-opt-bisect-limit`, for `lit bisect --passes`.
//!
//! The passes of all `opt` commands in a test are numbered as one series. The test never sees the `BISECT:` lines.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::shell::hook::{Call, Captured, Stage, StageHook};
use crate::model::job::PassProbe;
use crate::sys::text;

/// The hook that counts and limits passes.
pub struct PassLimiter {
    probe: Mutex<PassProbe>,
    /// The limit that the last command ran under.
    last_limit: AtomicUsize,
}

impl PassLimiter {
    pub fn new(probe: PassProbe) -> PassLimiter {
        PassLimiter { probe: Mutex::new(probe), last_limit: AtomicUsize::new(0) }
    }

    /// What has come of the probe.
    pub fn result(&self) -> PassProbe {
        self.probe.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl StageHook for PassLimiter {
    fn claims(&self, stage: &Stage) -> bool {
        is_opt(stage.name())
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        // A stage gets here with all its input, so the `opt` before it has finished and let go.
        let mut probe = self.probe.lock().unwrap_or_else(PoisonError::into_inner);
        let left = probe.limit.saturating_sub(probe.passes.len()).min(i32::MAX as usize - 1);
        self.last_limit.store(left, Ordering::Relaxed);
        run(call, &mut probe, left)
    }

    fn added_arguments(&self) -> Vec<OsString> {
        vec![limit_flag(self.last_limit.load(Ordering::Relaxed))]
    }
}

/// Whether a command is `opt`, perhaps with a folder or a version.
pub fn is_opt(name: &OsStr) -> bool {
    let suffix = Path::new(name).file_name().and_then(|name| name.to_str()?.strip_prefix("opt"));
    suffix.is_some_and(|suffix| suffix.chars().all(|c| c.is_ascii_digit() || c == '-' || c == '.'))
}

fn limit_flag(limit: usize) -> OsString {
    format!("-opt-bisect-limit={limit}").into()
}

/// Runs `opt` with the passes that the probe has `left`.
fn run(call: Call<'_>, probe: &mut PassProbe, left: usize) -> Result<Captured> {
    let arguments = call.stage.arguments();
    let limited = |limit: usize, arguments: &[OsString]| {
        let arguments = [&[limit_flag(limit)], arguments].concat();
        Call { merge: false, ..call }.run_with(&arguments)
    };
    let mut captured = limited(left, arguments)?;
    let all_errors = std::mem::take(&mut captured.stderr);
    let (log, errors): (Vec<_>, Vec<_>) = text::lines(&all_errors).partition(|line| line.starts_with(b"BISECT: "));
    if call.merge {
        captured.stdout.splice(..0, errors.concat());
    } else {
        captured.stderr = errors.concat();
    }
    let passes = |prefix: &'static [u8]| {
        log.iter().filter_map(move |line| {
            Some(String::from_utf8_lossy(line.strip_prefix(prefix)?).split_once(") ")?.1.trim_end().to_owned())
        })
    };
    probe.passes.extend(passes(b"BISECT: running pass ("));
    probe.first_skipped = probe.first_skipped.take().or_else(|| passes(b"BISECT: NOT running pass (").next());
    if probe.wants_ir && left > 0 && probe.passes.len() == probe.limit {
        let print =
            |limit| anyhow::Ok(String::from_utf8_lossy(&limited(limit, &printing(arguments))?.stdout).into_owned());
        probe.ir = Some([print(left - 1)?, print(left)?]);
    }
    Ok(captured)
}

/// `arguments`, changed to print the IR as text on standard output.
pub fn printing(arguments: &[OsString]) -> Vec<OsString> {
    let mut kept = vec!["-S".into()];
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().strip_prefix('-').map(|flag| flag.trim_start_matches('-')) {
            Some("o") => drop(arguments.next()),
            Some(flag) if flag == "S" || flag == "disable-output" || flag.starts_with("o=") => {}
            _ => kept.push(argument.clone()),
        }
    }
    kept
}
