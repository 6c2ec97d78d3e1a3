//! Asks GoogleTest programs which tests they have.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::model::format::{Format, UnitProgram};
use crate::model::test::Test;
use crate::sys::limits::PROBE_TIME;
use crate::sys::{child, text};

/// A program whose tests are not known yet.
pub struct Unlisted {
    /// The program as if it were one test.
    pub whole: Test,
    pub program: Arc<UnitProgram>,
    /// The test or the group of tests in it that was asked for, as in `Suite/Test`. Empty for all.
    pub wanted: String,
}

/// The tests of `programs`. A program that cannot list them stays one test with no case, which fails when it is run.
pub fn list(programs: Vec<Unlisted>) -> Result<Vec<Test>> {
    let mut by_name: BTreeMap<_, Vec<Unlisted>> = BTreeMap::new();
    for program in programs {
        by_name.entry((program.whole.source.clone(), program.whole.name.clone())).or_default().push(program);
    }
    let lists: Result<Vec<_>> = by_name.into_par_iter().map(|(_, requests)| list_one(&requests)).collect();
    child::check_interrupt()?;
    Ok(lists?.concat())
}

/// `requests` are all for one program.
fn list_one(requests: &[Unlisted]) -> Result<Vec<Test>> {
    let Unlisted { whole, program, .. } = &requests[0];
    let test = |name, case: &str| {
        let format = Format::GoogleTest { program: Arc::clone(program), case: case.into() };
        Test { name, format, ..whole.clone() }
    };
    let mut words = Vec::from_iter(program.prefix.iter().map(|word| text::to_os(word)));
    words.extend([whole.source.clone().into(), "--gtest_list_tests".into()]);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env_clear().envs(&*whole.config.environment);
    let listing = match child::run_apart(&mut command, Some(PROBE_TIME)) {
        Ok((status, listing, _)) if status.is_success() => listing,
        _ => return Ok(vec![test(whole.name.clone(), "")]),
    };
    let cases = parse_listing(&listing);
    let mut tests = Vec::new();
    for Unlisted { wanted, .. } in requests {
        let before = tests.len();
        for (suite, name) in &cases {
            let path = format!("{suite}/{name}");
            let rest = path.strip_prefix(wanted.as_str());
            if wanted.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
                tests.push(test(format!("{}/{path}", whole.name), &format!("{suite}.{name}")));
            }
        }
        ensure!(wanted.is_empty() || tests.len() > before, "{} has no test {wanted}", whole.source.display());
    }
    Ok(tests)
}

/// The suite and the name of each test that is not disabled.
fn parse_listing(listing: &str) -> Vec<(&str, &str)> {
    let is_disabled = |name: &str| name.split('/').any(|part| part.starts_with("DISABLED_"));
    let (mut cases, mut suite) = (Vec::new(), None);
    for line in listing.lines() {
        // What follows a name describes its parameter. Any other line is the program's own chatter.
        let name = line.split("  #").next().unwrap_or_default().trim();
        let is_name = !name.is_empty() && !name.contains(char::is_whitespace);
        if !line.starts_with(' ') {
            suite = name.strip_suffix('.').filter(|_| is_name);
        } else if let Some(suite) = suite
            && is_name
            && !is_disabled(suite)
            && !is_disabled(name)
        {
            cases.push((suite, name));
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    #[test]
    fn chatter_parameters_and_disabled_tests_are_left_out() {
        let listing = "Running main() from a.cc.\nA.\n  one\n  DISABLED_two\nI/B/0.  # TypeParam = int\n  p/1  # GetParam() = 1\n\
                       I/DISABLED_C.\n  three\n";
        assert_eq!(super::parse_listing(listing), [("A", "one"), ("I/B/0", "p/1")]);
    }
}
