//! The runner's limits, in one place. `docs/limits.md` states them for users.

use std::time::Duration;

/// Bytes that one built-in stage may read or write.
pub const PIPE_BUFFER: usize = 512 << 20;
/// Bytes of unredirected output that one pipeline may print.
pub const CAPTURED_OUTPUT: usize = 64 << 20;
/// Bytes that an external program may add to a file through a redirection.
pub const REDIRECTED_OUTPUT: u64 = 1 << 30;
/// Lines of the two files together, for `diff` to show how they differ.
pub const DIFF_LINES: usize = 4_000_000;
/// Bytes of one stream that a report shows. The middle is left out.
pub const REPORTED_OUTPUT: usize = 256 << 10;
/// Bytes that a test keeps of the output of its lines that succeeded. Past this, each stream keeps [`BRIEF_OUTPUT`].
pub const KEPT_OUTPUT: usize = 8 << 20;
/// Bytes that are kept of a stream once a test has printed much.
pub const BRIEF_OUTPUT: usize = 1 << 10;
/// Bytes of one RUN line after substitution.
pub const COMMAND_LENGTH: usize = 16 << 20;
/// Depth of `%if` and of parentheses in a condition.
pub const NESTING: usize = 200;
/// Rounds of recursive substitution.
pub const SUBSTITUTION_ROUNDS: u32 = 1000;
/// How long a background process may keep a pipe open after the command that started it has ended.
pub const LEFTOVER_GRACE: Duration = Duration::from_secs(10);
/// Files and folders that are recorded of one test. With more it is not cached.
pub const OBSERVED_INPUTS: usize = 200_000;
/// How long a feature probe may take.
pub const PROBE_TIME: Duration = Duration::from_secs(60);
/// How long the exit hooks of a Python config may take.
pub const EXIT_HOOK_TIME: Duration = Duration::from_secs(30);
/// How often a waiting thread looks for a timeout or an interrupt.
pub const TICK: Duration = Duration::from_millis(25);
