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
fn an_enormous_splat_is_never_spelled_out() {
    let module = b"@g = global <1073741824 x ptr> splat (ptr @g)";
    assert!(run(Tool::LlvmDis, &[], module).unwrap().ends_with(b"splat (ptr @g)\n"));
    assert!(run(Tool::LlvmAs, &[], module).unwrap_err().contains("limit of 1048576"));
}

#[test]
fn every_block_of_a_function_may_have_its_address_taken() {
    let table = |name: &str, label: fn(usize) -> String| {
        let addresses = Vec::from_iter((0..50).rev().map(|at| format!("ptr blockaddress(@f, %{})", label(at))));
        format!("@{name} = global [50 x ptr] [{}]\n", addresses.join(", "))
    };
    let tables = [table("early", |at| (at + 1).to_string()), table("late", |at| format!("b{at}"))];
    let blocks: String = (0..50).map(|at| format!("{}: ret void\nb{at}: ret void\n", at + 1)).collect();
    let module = format!("{}define void @f() {{\nret void\n{blocks}}}\n{}", tables[0], tables[1]);
    let printed = run(Tool::LlvmDis, &[], &run(Tool::LlvmAs, &[], module.as_bytes()).unwrap()).unwrap();
    assert!(String::from_utf8(printed).unwrap().contains(&tables.concat()));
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
