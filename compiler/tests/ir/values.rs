//! The interpreter and the constant folder give each operation the same, right, bits.

use flint_compiler::Tool;

use crate::run;
use crate::table::check_equal;

/// Prints the sixteen bytes of `%out` as two numbers, then the string in `%text`.
const PRINT: &str = r#"
    %low = load i64, ptr %out
    %upper = getelementptr i64, ptr %out, i32 1
    %high = load i64, ptr %upper
    call i32 (ptr, ...) @printf(ptr @format, i64 %low, i64 %high, ptr %text)
    ret i32 0
}
@format = private constant [13 x i8] c"%llx %llx %s\00"
declare i32 @printf(ptr, ...)
"#;

#[test]
fn each_operation_has_its_value() {
    check_equal(include_str!("tables/values.txt"), |row| {
        // The row computes `%r`, whose type is its instruction.
        let module = row.module.replace("PRINT", &format!("store {} %r, ptr %out, align 1 {PRINT}", row.instruction));
        let printed = |module: &[u8]| match run(Tool::Lli, &[], module) {
            Ok(text) => String::from_utf8(text).unwrap().trim_end().trim_end_matches(" 0").to_owned(),
            Err(errors) => errors.replace('\n', " "),
        };
        let interpreted = printed(module.as_bytes());
        let folded = run(Tool::Opt, &["-passes=instcombine"], module.as_bytes());
        match folded.map(|module| printed(&module)) {
            Ok(folded) if folded == interpreted => interpreted,
            other => format!("{interpreted}, but folded: {other:?}"),
        }
    });
}
