//! A large module gives the same text, bitcode and errors for any number of threads.

use std::fmt::Write;

use flint_compiler::Tool;

use crate::run_on;

/// Bodies that each bring new types, constants, attributes and metadata, and name what is defined later.
fn module(last_body: &str, tail: &str) -> String {
    let mut text = String::from("%pair = type { ptr, i32 }\n");
    for n in 0..900 {
        let (lanes, next) = (2 + n % 50, n + 1);
        writeln!(
            text,
            "define i32 @f{n}(ptr %p, i32 %x) #0 {{
  %field = getelementptr %pair, ptr @late, i64 {n}, i32 1
  %vector = load <{lanes} x i16>, ptr %field, !annotation !{{!\"note {n}\"}}
  %lane = extractelement <{lanes} x i16> %vector, i32 1
  store i16 %lane, ptr %p, !nontemporal !0
  %result = call i32 @f{next}(ptr align 8 dereferenceable({next}) %p, i32 %x) #1 [ \"tag{lanes}\"(i32 {n}) ]
  ret i32 %result
}}"
        )
        .unwrap();
    }
    write!(text, "define i32 @f900(ptr %p, i32 %x) {{\n{last_body}\n  ret i32 %x\n}}\n{tail}\n").unwrap();
    text + "@late = global i8 0\nattributes #0 = { nounwind }\nattributes #1 = { cold \"key\" }\n!0 = !{i32 1}\n"
}

#[test]
fn the_number_of_threads_does_not_show() {
    for (last_body, tail, is_valid) in [
        ("", "", true),
        ("fence acquire, !first !0, !second !0", "", true),
        ("fence acquire, !first !0, !second !0", "@marked = global i8 0, !second !0", true),
        ("%y = call i32 @llvm.ctpop.i32(i32 %x)", "", true),
        ("call void asm \"\n}\", \"\"()", "", true),
        ("%slot = alloca %later", "%later = type { i8 }", false),
        ("%y = add i32 %x, %nowhere", "", false),
        ("call void @nowhere()", "", false),
        ("fence acquire, !annotation !7", "", false),
    ] {
        let text = module(last_body, tail);
        for flags in [&["-S"][..], &["-o", "-"]] {
            let alone = run_on(1, Tool::Opt, flags, text.as_bytes());
            assert_eq!(alone.is_ok(), is_valid, "{last_body}: {:?}", alone.err());
            assert!(run_on(3, Tool::Opt, flags, text.as_bytes()) == alone, "{last_body} {flags:?}");
        }
    }
}
