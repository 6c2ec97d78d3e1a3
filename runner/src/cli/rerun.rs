//! The command that runs a test again as this run did.
//!
//! It is made from the definitions of the flags, so a new flag is part of it unless it is listed here.

use std::ffi::OsStr;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};

use crate::settings::{Execution, Setup};
use crate::sys::text;

/// The settings that are about a run as a whole, and have no bearing on the verdict of one test.
const OF_THE_WHOLE_RUN: [&str; 8] = [
    "affected",
    "cache_size",
    "workers",
    "max_time",
    "max_failures",
    "exclude_xfail",
    "update_tests",
    "skip_test_time_recording",
];

/// `program`, with each flag of the command line that decides how a test is configured or run.
pub fn command(program: &OsStr, matches: &ArgMatches) -> String {
    let definitions = Execution::augment_args(Setup::augment_args(clap::Command::new("lit")));
    let mut words = vec![text::quote(program)];
    for flag in definitions.get_arguments() {
        let id = flag.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) || OF_THE_WHOLE_RUN.contains(&id) {
            continue;
        }
        let long = flag.get_long().expect("every setting has a long flag");
        if !flag.get_action().takes_values() {
            words.push(format!("--{long}"));
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            let start = flag.get_short().map_or_else(|| format!("--{long}="), |letter| format!("-{letter}"));
            words.push(start + &text::quote(value));
        }
    }
    words.join(" ")
}
