//! Compiles programs with the system's compilers, edits them, and compares the builds.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::process::Command;

use flint_binary::{Build, Changes, Unreadable};

const LINKS: [&str; 4] = ["-O2 -fPIE -pie", "-O2 -fno-pie -no-pie", "-O2 -fPIC -shared", "-O0 -fPIE -pie"];

fn has(compiler: &str) -> bool {
    let found = Command::new(compiler).arg("--version").output().is_ok();
    assert!(found || std::env::var_os("FLINT_REQUIRE_TOOLS").is_none(), "{compiler} is missing");
    if !found {
        eprintln!("skipped: {compiler} is missing");
    }
    found
}

fn compile(compiler: &str, flags: &str, source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), source).unwrap();
    let mut command = Command::new(compiler);
    let output = command.args(flags.split(' ')).args(["a.c", "-o", "a"]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join("a")).unwrap()
}

fn build(compiler: &str, flags: &str, source: &str) -> Build {
    Build::read(&compile(compiler, flags, source)).unwrap()
}

/// The names of the changed functions, or the reason that all are affected.
fn changed(old: &Build, new: &Build) -> Result<Vec<String>, String> {
    match old.changes(new) {
        Changes::Functions(all) => Ok(all.iter().map(|&index| old.functions()[index as usize].name.clone()).collect()),
        Changes::Everything(reason) => Err(reason),
    }
}

/// Compares a program that has `1` in place of `@` with one that has `2`.
fn edit(compiler: &str, flags: &str, source: &str) -> Result<Vec<String>, String> {
    let [old, new] = ["1", "2"].map(|digit| build(compiler, flags, &source.replace('@', digit)));
    changed(&old, &new)
}

const PASSES: usize = 16;
const PLACES: [&str; 7] = ["code", "longer", "string", "float", "option", "table", "case"];

fn passes(edited: Option<(&str, usize)>) -> String {
    let mut text = "#include <stdio.h>\n".to_owned();
    for n in 0..PASSES {
        let [code, longer, string, float, option, table, case] =
            PLACES.map(|place| 1000 + n + if edited == Some((place, n)) { 90_000 } else { 0 });
        let cases: String = (0..6).map(|c| format!("case {c}: x += {case} * {c}; putchar(9{c}); break;")).collect();
        let extra = if longer > 90_000 { "for (unsigned i = 0; i < x; i++) y += y >> 2;" } else { "" };
        text += &format!(
            "static const unsigned table{n}[128] = {{1, {table}, 3}};
            __attribute__((visibility(\"hidden\"))) unsigned option{n} = {option};
            void pass{n}(unsigned x) {{
                unsigned y = table{n}[x % 128]; switch (x % 7) {{ {cases} }} {extra}
                printf(\"pass {string} %u %f\", x + y + option{n} + {code}, x * {float}.5);
            }}\n"
        );
    }
    let list: String = (0..PASSES).map(|n| format!("pass{n},")).collect();
    text + &format!("void (*all[])(unsigned) = {{{list}}}; int main(int n, char **v) {{ all[n](n); }}")
}

#[test]
fn random_edits_change_their_function_and_few_others() {
    if !has("cc") {
        return;
    }
    let mut random = fastrand::Rng::with_seed(7);
    for flags in LINKS {
        let old = build("cc", flags, &passes(None));
        for place in PLACES {
            let pass = random.usize(..PASSES);
            let names = changed(&old, &build("cc", flags, &passes(Some((place, pass))))).unwrap();
            assert!(names.contains(&format!("pass{pass}")), "{flags}, {place} {pass}: {names:?}");
            // A table or variable also affects the functions that use what lies just before it.
            let is_local = names.len() <= PASSES / 2 && names.iter().all(|name| name.starts_with("pass"));
            assert!(is_local || ["table", "option"].contains(&place), "{flags}, {place} {pass}: {names:?}");
            assert!(names.len() < old.functions().len() - 3, "{flags}, {place} {pass}: {names:?}");
        }
    }
}

#[test]
fn data_affects_each_function_that_reaches_it() {
    let programs = [
        // Through a cycle of pointers.
        "struct n { const struct n *next; const char *text; }; static const struct n a;
         static const struct n b = {&a, \"text @\"}, a = {&b, \"\"}; const void *f(void) { return &a; }",
        // In the end of a string, which the linker shares with another.
        "const char *f(void) { return \"one two three @\"; } const char *g(void) { return \"two three @\"; }
         const char *h(void) { return \"three @\"; } const char *i(void) { return \"e @\"; }",
        // Through an address that lies before the table.
        "static const int a[64] = {5, 6}, t[4] = {7, @}, b[64] = {8, 9}; int f(long i) { return t[i - 97]; }
         int g(long i) { return t[i]; } int h(long i) { return a[i] + b[i]; }",
        // In a cold part.
        "__attribute__((cold)) int puts(const char *); int f(int x) { if (x) { puts(\"@\"); x *= 7; } return x; }",
        // By which of two equal variables it uses.
        "static volatile int v1, v2; int f(void) { return v@; } void g(void) { v1 = v2; }",
        // By which function it imports.
        "int getpid(void), getuid(void);\n#define call1 getpid\n#define call2 getuid\nint f(void) { return call@(); }",
    ];
    if !has("cc") {
        return;
    }
    for flags in LINKS {
        for program in programs {
            let names = edit("cc", flags, &format!("{program}\nint main(void) {{}}")).unwrap();
            assert!(names.contains(&"f".to_owned()) && !names.contains(&"main".to_owned()), "{flags}: {program}");
        }
    }
}

#[test]
fn what_needs_no_entry_affects_everything() {
    if !has("cc") {
        return;
    }
    for (program, reason) in [
        ("int shown = @; int f(void) { return shown; }", "the exported symbol 'shown' changed"),
        ("void f@(void) {}", "the exported symbol 'f1' is gone"),
        ("static __thread int t = @; int f(void) { return t++; }", "the section .tdata changed"),
        ("__attribute__((used)) static const int lost = @;", "which no function is known to read"),
        ("__attribute__((constructor)) static void start@(void) { asm(\"nop\"); }", "the section .init_array changed"),
        ("void missing@(void); void f(void) { missing@(); }", "the import 'missing2' is new"),
    ] {
        let found = edit("cc", "-O2 -fPIC -shared", program).unwrap_err();
        assert!(found.contains(reason), "{program}: {found}");
    }
}

#[test]
fn a_caught_type_belongs_to_the_function_that_catches_it() {
    let program = "struct E1 {}; struct E2 {}; void (*volatile hook)(); void one() { throw E1(); }
        void two() { throw E2(); } extern \"C\" int f() { try { hook(); } catch (E@ &) { return 1; } return 0; }
        int main() {}";
    if !has("c++") {
        return;
    }
    for flags in &LINKS[..2] {
        let names = edit("c++", flags, program).unwrap();
        assert!(names.contains(&"f".to_owned()) && !names.contains(&"main".to_owned()), "{flags}: {names:?}");
    }
}

#[test]
fn bytes_that_only_look_like_an_offset_into_a_function_do_not_depend_on_it() {
    // Text that `reader` takes, and an action in the exception table of `catcher`.
    let source = r#"int edited(int n) { return n + @; } int main() {}
        asm(".text; .type reader, %function; reader: lea 1f(%rip), %rax; movslq (%rdi,%rsi,4), %rdx; ret;"
            ".size reader, . - reader;"
            ".type catcher, %function; catcher: .cfi_startproc; .cfi_lsda 0x1b, 2f; ret; .cfi_endproc;"
            ".size catcher, . - catcher;"
            ".section .rodata; .balign 4; 1: .long edited + 1 - 1b, 0;"
            ".section .gcc_except_table, \"a\"; 2: .byte 0xff, 0x9b, 10, 1, 0; .long edited + 1 - ., 0; .text");"#;
    if has("cc") {
        assert_eq!(edit("cc", LINKS[0], source), Ok(vec!["edited".to_owned()]));
    }
}

#[test]
fn functions_are_entries_and_survive_storage() {
    if !has("cc") {
        return;
    }
    let source = "void abort(void); __attribute__((noinline)) static int own(int x) { if (x) abort(); return 3; }
        int main(int n, char **v) { return own(n); } int twin(int, char **) __attribute__((alias(\"main\")));";
    let build = build("cc", LINKS[0], source);
    let names: Vec<&str> = build.functions().iter().map(|function| function.name.as_str()).collect();
    assert!(names.contains(&"main") && names.iter().any(|name| name.starts_with("a.c:own")), "{names:?}");
    assert!(!names.contains(&"twin") && !names.iter().any(|name| name.contains("cold")), "{names:?}");
    assert!(build.functions().is_sorted_by(|a, b| a.address + a.size <= b.address));
    let stored: Build = postcard::from_bytes(&postcard::to_stdvec(&build).unwrap()).unwrap();
    assert_eq!(stored.changes(&build), Changes::Functions(Vec::new()));
}

#[test]
fn other_files_are_refused_without_a_panic() {
    assert_eq!(Build::read(b"#!/bin/sh\n"), Err(Unreadable::OtherFormat));
    if !has("cc") {
        return;
    }
    assert_eq!(Build::read(&compile("cc", "-s", "int main(void) {}")), Err(Unreadable::Stripped));
    let whole = compile("cc", LINKS[0], "int main(void) {}");
    assert!(matches!(Build::read(&whole[..whole.len() / 2]), Err(Unreadable::Malformed(_))));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut damaged = whole.clone();
        for _ in 0..8 {
            damaged[random.usize(..whole.len())] = random.u8(..);
        }
        if let Ok(build) = Build::read(&damaged) {
            assert!(build.functions().is_sorted_by(|a, b| a.address < b.address));
        }
    }
}
