//! A check file, against the text after its first NUL or else against itself. Its length picks the options.
#![no_main]

use flint_filecheck::{Options, Verbosity};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (checks, input) =
        text.iter().position(|&byte| byte == 0).map_or((text, text), |at| (&text[..at], &text[at + 1..]));
    let is_on = |bit: u32| text.len() >> bit & 1 == 1;
    let mut options = Options::default();
    options.match_full_lines = is_on(0) && is_on(1);
    options.strict_whitespace = is_on(1) && is_on(2);
    options.ignore_case = is_on(2) && is_on(0);
    options.enable_var_scope = is_on(3);
    options.allow_deprecated_dag_overlap = is_on(4);
    options.implicit_check_not.extend((is_on(3) && is_on(4)).then(|| b"a{{b+}}".to_vec()));
    options.verbosity = if is_on(5) { Verbosity::Everything } else { Verbosity::Quiet };
    let _ = flint_filecheck::check_with(checks, input, &options);
});
