//! Black-box tests of the built `lit`. The language of tests itself is tested in `suites/runner`.

mod bisect;
mod ci;
mod config;
mod failures;
mod files;
mod limits;
mod lint;
mod manual;
mod project;
mod python;
mod reruns;
mod stopping;
mod update;
mod warm;
