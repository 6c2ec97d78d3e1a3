//! The first line as a basic and as an extended regex, against the other lines.
#![no_main]

use flint_filecheck::{GrepSyntax, Invocation, run_grep};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (pattern, lines) = text.split_once('\n').unwrap_or((text, text));
    for syntax in [GrepSyntax::Basic, GrepSyntax::Extended] {
        let invocation = Invocation {
            args: &["-o".into(), "-e".into(), pattern.into()],
            directory: ".".as_ref(),
            environment: &|_| None,
            stdin: &mut lines.as_bytes(),
            stdout: &mut std::io::sink(),
            stderr: &mut std::io::sink(),
            stderr_is_terminal: false,
        };
        let _ = run_grep(syntax, invocation);
    }
});
