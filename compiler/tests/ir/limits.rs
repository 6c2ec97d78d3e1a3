//! Input at and past the documented limits, and files as editors save them.

use flint_compiler::Tool;

use crate::{run, with_full_stack};

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.to_owned(), close.repeat(depth)].concat()
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    with_full_stack(|| {
        let shapes: [fn(usize) -> String; 4] = [
            |depth| format!("@g = external global {}", nested("[1 x ", "i8", "]", depth)),
            |depth| format!("!0 = {}", nested("!{", "", "}", depth)),
            |depth| format!("@g = global {}", nested("ptr getelementptr (i8, ", "ptr @g", ", i8 1)", depth)),
            |depth| {
                (0..depth).map(|at| format!("%t{at} = type {{ %t{} }}\n", at + 1)).collect::<String>()
                    + &format!("%t{depth} = type {{ ptr }}")
            },
        ];
        for shape in shapes {
            let bitcode = run(Tool::LlvmAs, &[], shape(1900).as_bytes()).unwrap();
            assert!(run(Tool::LlvmDis, &[], &bitcode).is_ok());
            assert!(run(Tool::LlvmAs, &[], shape(50_000).as_bytes()).unwrap_err().contains("limit of 2000 levels"));
        }
    });
}

#[test]
fn an_enormous_array_is_only_an_error_once_it_needs_memory() {
    let module = b"@g = global [1152921504606846976 x i32] zeroinitializer\ndefine i32 @main() { ret i32 0 }";
    assert!(run(Tool::LlvmDis, &[], &run(Tool::LlvmAs, &[], module).unwrap()).is_ok());
    assert!(run(Tool::Lli, &[], module).unwrap_err().contains("cannot allocate"));
}

#[test]
fn line_endings_marks_and_comments_do_not_change_a_module() {
    let clean = run(Tool::LlvmDis, &[], b"define void @f() {\n  ret void\n}\n").unwrap();
    assert_eq!(
        run(Tool::LlvmDis, &[], b"\xef\xbb\xbf; caf\xe9\r\ndefine void @f() {\r\n\tret void\r\n}").unwrap(),
        clean
    );
    assert!(run(Tool::LlvmDis, &[], b"\xff\xfe;\0\n\0").unwrap_err().contains("UTF-16"));
}
