//! Black-box tests of the built `lit`. The language of tests itself is tested in `suites/runner`.

mod affected;
mod bash;
mod bisect;
mod cache;
mod ci;
mod config;
mod failures;
mod files;
mod flags;
mod googletest;
mod launcher;
mod limits;
mod lint;
mod manual;
mod project;
mod python;
mod reruns;
mod sh;
mod stand_ins;
mod stopping;
mod update;
mod warm;
mod watch;
