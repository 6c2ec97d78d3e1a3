//! Entry points for fuzzing the runner's parsers. Each must return, without a panic, whatever the bytes.

use std::path::Path;

use crate::model::config::{Config, Syntax};
use crate::sys::text;
use crate::worker::script::{Script, TestPaths};
use crate::worker::{lint, shell};

/// Parses `bytes` as a line in sh syntax.
pub fn sh(bytes: &[u8]) {
    let line = text::decode(bytes);
    shell::bash::spell(&line);
    if let Ok(sequence) = shell::sh::parse(&line) {
        sequence.to_string();
    }
}

/// Parses `bytes` as a line in Tcl syntax.
pub fn tcl(bytes: &[u8]) {
    if let Ok(sequence) = shell::tcl::parse(&shell::tcl::substitute_backslashes(&text::decode(bytes))) {
        sequence.to_string();
    }
}

/// Takes `bytes` as a test file through its directives, conditions, substitutions and lint.
pub fn directives(bytes: &[u8]) {
    for syntax in [Syntax::Sh, Syntax::Tcl] {
        let config = Config { syntax, features: ["a".into()].into(), recursion_limit: Some(3), ..Config::default() };
        let Ok(script) = Script::parse(bytes, syntax) else { continue };
        let _ = (script.why_unsupported(&config), script.expects_failure(&config));
        let _ = script.expand(&config, &TestPaths::new(Path::new("/a b/t.ll"), Path::new("/out"), Path::new("/lit")));
        lint::check(bytes, &script, &config);
    }
}

#[cfg(test)]
mod tests {
    const PIECES: &str = "RUN:,RUN: ,XFAIL:,REQUIRES: ,DEFINE: ,REDEFINE: ,END.,CHECK,CHECK:,-NEXT,-COUNT-,FileCheck ,--check-prefix=,\
        grep ,PR,%{a},=,%if ,%else,%{,%},%{readfile:,%(line,%s,%:,%%,%,{{,}},[[,]],{,},(,),!,&&,||,|,&,;,<,>,2,@,',\",\\,\\x,\\d,*,:,\
        a,é,\u{10FF20}, , ,\n,\n,\n; ,\r";

    #[test]
    fn no_mixture_of_syntax_makes_a_parser_panic() {
        let mut pieces = Vec::from_iter(PIECES.split(',').map(str::as_bytes));
        pieces.extend([&b","[..], b"\xFF"]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let input: Vec<u8> =
                (0..random.usize(..24)).flat_map(|_| pieces[random.usize(..pieces.len())].to_vec()).collect();
            super::sh(&input);
            super::tcl(&input);
            super::directives(&[b"RUN: FileCheck ", input.as_slice()].concat());
        }
    }
}
