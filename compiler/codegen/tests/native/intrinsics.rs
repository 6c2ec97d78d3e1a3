//! Each row of each table of intrinsics gives what LLVM's code for the same call gives.

#[path = "../../src/builtins/table.rs"]
#[allow(dead_code, reason = "the instructions of a row are not needed here")]
mod table;

use std::fmt::Write;

use flint_testgen::switches::{llvm_tool, through};

use self::table::{Row, Table};
use crate::platform::{AARCH64, ARMV7, I386, Platform, X86_64, output};

static X86: Table = Table::new(include_str!("../../src/x86/intrinsics.txt"));
static ARM: Table = Table::new(include_str!("../../src/arm/intrinsics.txt"));
static ARM64: Table = Table::new(include_str!("../../src/aarch64/intrinsics.txt"));

/// These give something else each time, or would upset the program. They are compiled and not run.
const NOT_RUN: [&str; 12] =
    ["rdtsc", "rdrand", "rdseed", "rdpid", "xgetbv", "ldmxcsr", "xrstor", "xsave", "set.fp", "get.fps", "hint", "sjlj"];

/// Calls each function on the same operands, and prints a hash of all that it has written.
const DRIVER: &str = r#"
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
static _Alignas(64) struct { unsigned char ints[512]; float floats[128]; double doubles[64]; } in;
static _Alignas(64) unsigned char out[256], memory[256];
extern struct { void (*run)(void *, void *, void *); const char *name; } rows[];
static sigjmp_buf back;
static void illegal(int number) { siglongjmp(back, 1); }
static unsigned state;
static unsigned next(void) { return (state = state * 1664525 + 1013904223) >> 12; }
static double real(void) {
  static const double special[] = {0.0, -0.0, 0.5, -2.5, 1e30, INFINITY, -INFINITY, NAN};
  return next() % 4 ? ((int)(next() % 4000) - 2000) / 7.0 : special[next() % 8];
}
int main(void) {
  signal(SIGILL, illegal);
  for (volatile int row = 0; rows[row].run; row++) {
    if (sigsetjmp(back, 1)) { printf("%s: not on this processor\n", rows[row].name); continue; }
    unsigned hash = state = 1;
    for (int round = 0; round < 12; round++) {
      for (int i = 0; i < 512; i++) in.ints[i] = round % 3 == 0 ? next() : round % 3 == 1 ? next() % 20 : i % 16 ? 0 : next() % 9;
      for (int i = 0; i < 128; i++) in.floats[i] = real();
      for (int i = 0; i < 64; i++) in.doubles[i] = real();
      for (int i = 0; i < 256; i++) memory[i] = next(), out[i] = 0;
      rows[row].run(&in, out, memory + 64);
      for (int i = 0; i < 256; i++) hash = (hash * 31 + out[i]) * 31 + memory[i];
    }
    printf("%s: %08x\n", rows[row].name, hash);
  }
}
"#;

fn ir_type(ty: &str) -> String {
    let (count, element) = ty.split_at(ty.find(['i', 'f', 'p']).unwrap());
    let element = element.replace("f32", "float").replace("f64", "double");
    if count.is_empty() { element } else { format!("<{count} x {element}>") }
}

/// The constant for an operand that takes one: the first or the second to be tried.
fn immediate(constraint: Option<&str>, ty: &str, is_first: bool) -> Option<String> {
    let pick = |first: &str, second: &str| Some(if is_first { first } else { second }.to_owned());
    let (element, is_vector) = (ty.trim_start_matches(char::is_numeric), ty.starts_with(char::is_numeric));
    match constraint.filter(|&constraint| constraint != "by rule") {
        Some("N") => pick("1", "6"),
        Some("^Ys") => pick("1", "8"),
        Some(constraint) => {
            let (sign, range) = constraint.strip_suffix(']')?.split_once('[')?;
            let number = range.split_once('-').and_then(|(low, high)| pick(low, high))?;
            Some(if is_vector { format!("splat ({element} {sign}{number})") } else { number })
        }
        None if ty == "i1" => pick("0", "0"),
        None if ty.starts_with('i') => pick("1", "1"),
        None => None,
    }
}

/// A function that calls the row's intrinsic on operands from `%in`, and stores the results at `%out`.
fn caller(row: &Row, number: usize, features: &str) -> String {
    let (signature, constraints) = (row.signature(), row.constraints());
    let (results, parameters) = signature.trim_end_matches(')').split_once('(').unwrap();
    let results = Vec::from_iter(results.split(',').filter(|ty| !ty.is_empty()).map(ir_type));
    let result = match &results[..] {
        [] => "void".to_owned(),
        [only] => only.clone(),
        _ => format!("{{ {} }}", results.join(", ")),
    };
    let mut text =
        format!("define void @f{number}(ptr %in, ptr %out, ptr %memory) \"target-features\"=\"{features}\" {{\n");
    for turn in 0..2 {
        let mut inputs = constraints.split(',').filter(|entry| !entry.starts_with(['=', '~']));
        let mut args = Vec::new();
        for (place, ty) in parameters.split(',').filter(|ty| !ty.is_empty()).enumerate() {
            let (name, spelled) = (format!("%a{turn}.{place}"), ir_type(ty));
            let start =
                64 * (place + turn) + if ty.ends_with("f32") { 512 } else { 1024 * usize::from(ty.ends_with("f64")) };
            let value = match immediate(inputs.next(), ty, turn == 0) {
                _ if ty == "ptr" => "%memory".to_owned(),
                Some(constant) => constant,
                None => {
                    writeln!(text, "  {name}.at = getelementptr i8, ptr %in, i32 {start}").unwrap();
                    writeln!(text, "  {name}.any = load {spelled}, ptr {name}.at, align 1").unwrap();
                    if row.name.contains("gather") && place == 2 {
                        let element = ir_type(ty.trim_start_matches(char::is_numeric));
                        writeln!(text, "  {name} = and {spelled} {name}.any, splat ({element} 15)").unwrap();
                        name
                    } else {
                        name + ".any"
                    }
                }
            };
            args.push(format!("{spelled} {value}"));
        }
        let call = format!("call {result} @llvm.{}({})", row.name, args.join(", "));
        if results.is_empty() {
            writeln!(text, "  {call}").unwrap();
        } else {
            writeln!(text, "  %r{turn} = {call}\n  %o{turn} = getelementptr i8, ptr %out, i32 {}", 128 * turn).unwrap();
            writeln!(text, "  store {result} %r{turn}, ptr %o{turn}, align 1").unwrap();
        }
    }
    text + "  ret void\n}\n"
}

/// `always` are features for every function.
fn program(platform: Platform, table: &Table, always: &str) -> String {
    let (mut text, mut listed) = (String::new(), Vec::new());
    for (number, row) in table.all().iter().enumerate() {
        if row.name.starts_with("flint.")
            || platform.triple == I386.triple && row.extensions().any(|name| name == "64bit")
        {
            continue;
        }
        let is_avx512 = row.name.contains("512") && platform.is_x86();
        let more = if is_avx512 { ",+avx512vl,+avx512vbmi,+avx512vbmi2,+avx512vnni,+vaes,+vpclmulqdq" } else { "" };
        let features = row.extensions().fold(always.to_owned() + more, |list, name| format!("{list},+{name}"));
        text += &caller(row, number, features.trim_start_matches(','));
        if !NOT_RUN.iter().any(|word| row.name.contains(word)) {
            let name = format!("{} {}", row.name, row.signature());
            writeln!(text, "@n{number} = constant [{} x i8] c\"{name}\\00\"", name.len() + 1).unwrap();
            listed.push(format!("[2 x ptr] [ptr @f{number}, ptr @n{number}]"));
        }
    }
    text + &format!(
        "@rows = constant [{} x [2 x ptr]] [{}, [2 x ptr] zeroinitializer]\n",
        listed.len() + 1,
        listed.join(", ")
    )
}

fn check(platform: Platform, table: &Table, always: &str) {
    let (Some(opt), Some(llc)) = (llvm_tool("opt"), llvm_tool("llc")) else { return };
    if !platform.is_available() {
        return;
    }
    // LLVM adds the declarations, and the suffixes of their names.
    let triple = format!("-mtriple={}", platform.triple);
    let ir = through(&opt, &["-S", &triple], program(platform, table, always).as_bytes());

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("driver.c"), DRIVER).unwrap();
    let object = through(&llc, &["-O1", "-relocation-model=pic", "-filetype=obj"], &ir);
    std::fs::write(folder.path().join("theirs.o"), object).unwrap();
    output(folder.path(), &[platform.compiler, &["-O1", "driver.c", "theirs.o", "-lm", "-o", "theirs"]].concat());
    let expected = output(folder.path(), &[platform.emulator.as_slice(), &["./theirs"]].concat());
    let has_run = |line: &&str| !line.ends_with("not on this processor");
    assert!(2 * expected.lines().filter(has_run).count() > expected.lines().count(), "too few can run:\n{expected}");

    for printed in platform.run(&String::from_utf8(ir).unwrap(), Some(DRIVER)) {
        assert_eq!(printed.lines().count(), expected.lines().count());
        let pairs = expected.lines().zip(printed.lines());
        let wrong = Vec::from_iter(pairs.filter(|(theirs, ours)| has_run(theirs) && theirs != ours).map(|pair| pair.1));
        assert!(wrong.is_empty(), "these differ from LLVM's on {}:\n{}", platform.triple, wrong.join("\n"));
    }
}

#[test]
fn x86_64() {
    check(X86_64, &X86, "+fxsr,+mmx");
}

#[test]
fn x86_64_in_vex_form() {
    check(X86_64, &X86, "+fxsr,+mmx,+avx");
}

#[test]
fn i386() {
    check(I386, &X86, "+fxsr,+mmx,+sse2");
}

#[test]
fn arm() {
    check(ARMV7, &ARM, "+v8,+dsp");
}

#[test]
fn aarch64() {
    check(AARCH64, &ARM64, "+neon");
}
