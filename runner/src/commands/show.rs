//! The flags that print what was discovered, in place of running it.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};

use crate::cli::Run;
use crate::model::config::Syntax;
use crate::model::test::{Test, suites};
use crate::run::output_slot::OutputSlot;
use crate::sys::console::{print, warn};
use crate::sys::scratch::Scratch;
use crate::sys::text;
use crate::worker::execute::read_test;
use crate::worker::script::{Script, ScriptError, TestPaths};
use crate::worker::shell::bash;

/// `--show-suites`, `--show-tests` and `--show-used-features`.
pub fn listings(tests: &[Test], options: &Run) -> Result<u8> {
    ensure!(!tests.is_empty() || options.selection.allow_empty_runs, "did not discover any tests for the given paths");
    let mut out = String::new();
    if options.show_suites {
        out += "-- Test Suites --\n";
        for (Test { suite, config, .. }, count) in suites(tests) {
            writeln!(out, "  {} - {count} tests", suite.name)?;
            writeln!(
                out,
                "    Source Root: {}\n    Exec Root  : {}",
                suite.source_root.display(),
                suite.exec_root.display()
            )?;
            writeln!(
                out,
                "    Available Features: {}",
                Vec::from_iter(config.features.iter().map(String::as_str)).join(" ")
            )?;
            let rules =
                config.substitutions.iter().map(|rule| format!("{} => {}", rule.key, text::display(&rule.replacement)));
            writeln!(out, "    Available Substitutions: {}", Vec::from_iter(rules).join(&format!("\n{:29}", "")))?;
        }
    }
    if options.show_tests {
        out += "-- Available Tests --\n";
        out.extend(tests.iter().flat_map(|test| ["  ", &test.name, "\n"]));
    }
    if options.show_used_features {
        let native = tests.iter().filter(|test| test.format.has_script());
        let scripts = native.filter_map(|test| {
            let script = read_test(&test.source).and_then(|source| Script::parse(&source, test.config.syntax));
            script.inspect_err(|error| warn(format_args!("{}", error.in_file(&test.source)))).ok()
        });
        let features: BTreeSet<_> =
            scripts.flat_map(|script| Vec::from_iter(script.used_features().map(String::from))).collect();
        writeln!(out, "{}", Vec::from_iter(features).join(" "))?;
    }
    print(&out)?;
    Ok(0)
}

/// `--show-commands`.
pub fn commands(tests: &[Test], scratch: &Scratch) -> Result<u8> {
    let lit = std::env::current_exe()?;
    for test in tests {
        ensure!(test.format.has_script(), "'{}' has no RUN lines, and so no commands to show", test.name);
        print(&script_for_pasting(test, &lit, scratch).map_err(|error| anyhow!(error.in_file(&test.source)))?)?;
    }
    Ok(0)
}

/// The test as shell commands in a subshell, so that pasting them leaves the user's shell as it was.
fn script_for_pasting(test: &Test, lit: &std::path::Path, scratch: &Scratch) -> Result<String, ScriptError> {
    let (config, directory) = (&test.config, test.directory());
    let output_folder = directory.join(OutputSlot::unclaimed().name);
    let paths = TestPaths::new(&test.source, &output_folder, lit);
    let lines = Script::parse(&read_test(&test.source)?, config.syntax)?.expand(config, &paths)?;
    let mut out = format!(
        "# {}\n(\nmkdir -p {} && cd {} || exit\n",
        test.name,
        text::quote(&output_folder),
        text::quote(&directory)
    );
    if config.pipefail {
        out += "(set -o pipefail) 2>/dev/null && set -o pipefail\n";
    }
    // The run's own temporary folder will be gone, so the links to the built-ins are made again in one that lasts.
    let links = output_folder.join(".bin");
    let names = (config.builtins | config.forced_builtins).link_names().join(" ");
    let _ = writeln!(
        out,
        "rm -rf {0} && mkdir {0} && for tool in {names}; do ln -s {1} {0}/$tool; done",
        text::quote(&links),
        text::quote(lit)
    );
    for (name, value) in config.environment.iter() {
        if name == "PATH" {
            let lasting = std::env::split_paths(value).filter(|folder| !scratch.contains(folder));
            let folders = std::env::join_paths(std::iter::once(links.clone()).chain(lasting)).unwrap_or_default();
            let _ = writeln!(out, "export PATH={}", text::quote(folders));
        } else if std::env::var_os(name).as_ref() != Some(value) && !scratch.contains(value.as_ref()) {
            let _ = writeln!(out, "export {}={}", name.display(), text::quote(value));
        }
    }
    for line in lines.iter().filter(|line| !line.expanded.trim().is_empty()) {
        let command = match config.syntax {
            Syntax::Bash => String::from_utf8_lossy(&bash::spell(&line.expanded)).into_owned(),
            syntax => line.parse(syntax)?.to_string(),
        };
        let _ = writeln!(out, "# RUN: at line {}\n{command} || exit", line.line);
    }
    Ok(out + ")\n")
}
