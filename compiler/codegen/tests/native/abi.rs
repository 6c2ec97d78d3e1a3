//! Checks calls in both directions against the C compiler, over seeded random signatures.
//!
//! For each signature, C and IR each define a callee, which copies its arguments to globals and returns a global, and
//! a caller, which does the reverse. C's `main` fills the globals, pairs each caller with the other side's callee, and
//! compares. The IR spells each C type as a C front end would.

use std::fmt::Write;

use crate::platform::{ARMV6, ARMV7, Platform, X86_64, seeds};

const SIGNATURES: usize = 40;

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Direct,
    /// Directly, and also allowed among variable arguments.
    Promoted,
    /// In this many integer and float registers if all are free, and otherwise as `Memory`.
    Registers(u32, u32),
    /// `byval` or `sret`.
    Memory,
    /// An argument as it is, but a result through `sret`.
    Coerced,
}

struct Kind {
    c: &'static str,
    ir: &'static str,
    passing: Passing,
}

const fn kind(c: &'static str, ir: &'static str, passing: Passing) -> Kind {
    Kind { c, ir, passing }
}

const COMMON: &[Kind] = &[
    kind("signed char", "i8 signext", Passing::Direct),
    kind("unsigned short", "i16 zeroext", Passing::Direct),
    kind("int", "i32", Passing::Promoted),
    kind("long long", "i64", Passing::Promoted),
    kind("void *", "ptr", Passing::Promoted),
    kind("float", "float", Passing::Direct),
    kind("double", "double", Passing::Promoted),
    kind("struct { int a[19]; }", "[19 x i32]", Passing::Memory),
    kind("struct { long long a[40]; }", "[40 x i64]", Passing::Memory),
];

const X86_ONLY: &[Kind] = &[
    kind("long double", "x86_fp80", Passing::Promoted),
    kind("__int128", "i128", Passing::Promoted),
    kind("__float128", "fp128", Passing::Promoted),
    kind("float __attribute__((vector_size(16)))", "<4 x float>", Passing::Promoted),
    kind("struct { long a, b; }", "{ i64, i64 }", Passing::Registers(2, 0)),
    kind("struct { double a; long b; }", "{ double, i64 }", Passing::Registers(1, 1)),
    kind("struct { float a, b; double c; }", "{ <2 x float>, double }", Passing::Registers(0, 2)),
    kind("struct { char a[21]; }", "[21 x i8]", Passing::Memory),
];

const ARM_ONLY: &[Kind] = &[
    kind("struct { int a[3]; }", "[3 x i32]", Passing::Coerced),
    kind("struct { long long a[2]; }", "[2 x i64]", Passing::Coerced),
    kind("struct { float a, b, c; }", "{ float, float, float }", Passing::Direct),
    kind("struct { double a[4]; }", "{ [4 x double] }", Passing::Direct),
    kind("struct { short a[35]; }", "[35 x i16]", Passing::Memory),
];

impl Kind {
    fn bare(&self) -> &str {
        self.ir.trim_end_matches(" signext").trim_end_matches(" zeroext")
    }

    /// The integer and float registers that it wants on x86-64.
    fn registers(&self) -> (u32, u32) {
        match (self.passing, self.bare()) {
            (Passing::Registers(ints, floats), _) => (ints, floats),
            (Passing::Memory, _) | (_, "x86_fp80") => (0, 0),
            (_, "i128") => (2, 0),
            (_, "float" | "double" | "fp128" | "<4 x float>") => (0, 1),
            _ => (1, 0),
        }
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// The result is `kinds[0]`, and the first `named` after it are the parameters. Any others are variable arguments.
struct Signature<'a> {
    number: usize,
    kinds: Vec<&'a Kind>,
    named: usize,
}

impl<'a> Signature<'a> {
    fn random(number: usize, all: &[&'a Kind], random: &mut Random) -> Self {
        // Drawing from a few kinds at a time exhausts one sort of register more often.
        let few: Vec<_> = (0..1 + random.below(6)).map(|_| all[random.below(all.len())]).collect();
        let named = random.below(14);
        let mut kinds: Vec<_> = (0..=named).map(|_| few[random.below(few.len())]).collect();
        if named > 0 && random.below(3) == 0 {
            let promoted: Vec<_> = all.iter().filter(|kind| kind.passing == Passing::Promoted).collect();
            kinds.extend((0..1 + random.below(14)).map(|_| *promoted[random.below(promoted.len())]));
        }
        Signature { number, kinds, named }
    }

    fn is_variadic(&self) -> bool {
        self.kinds.len() > self.named + 1
    }

    fn write_c(&self, c: &mut String) {
        let (n, arguments) = (self.number, 1..self.kinds.len());
        for (i, kind) in self.kinds.iter().enumerate() {
            writeln!(c, "typedef {} t{n}_{i}; t{n}_{i} in{n}_{i}, out{n}_{i};", kind.c).unwrap();
        }
        let mut params: Vec<_> = (1..=self.named).map(|i| format!("t{n}_{i} p{i}")).collect();
        params.extend(self.is_variadic().then(|| "...".to_owned()));
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        writeln!(c, "t{n}_0 ir_callee{n}({params}); void ir_caller{n}(void);\nt{n}_0 c_callee{n}({params}) {{")
            .unwrap();
        if self.is_variadic() {
            writeln!(c, "va_list list; va_start(list, p{});", self.named).unwrap();
        }
        for i in arguments.clone() {
            let value = if i <= self.named { format!("p{i}") } else { format!("va_arg(list, t{n}_{i})") };
            writeln!(c, "out{n}_{i} = {value};").unwrap();
        }
        let each = |action: &str| -> String {
            let size =
                |i: usize| if self.kinds[i].ir == "x86_fp80" { "10".to_owned() } else { format!("sizeof in{n}_{i}") };
            (0..self.kinds.len())
                .map(|i| format!("{action}(&in{n}_{i}, &out{n}_{i}, {}, {n}, {i});", size(i)))
                .collect()
        };
        let values: Vec<_> = arguments.map(|i| format!("in{n}_{i}")).collect();
        let (fill, check, values) = (each("fill"), each("check"), values.join(", "));
        writeln!(c, "return in{n}_0; }}\nstatic void test{n}(void) {{").unwrap();
        writeln!(c, "{fill} ir_caller{n}(); {check}\n{fill} out{n}_0 = ir_callee{n}({values}); {check} }}").unwrap();
    }

    fn write_ir(&self, ir: &mut String, is_arm: bool) {
        let (n, result) = (self.number, self.kinds[0]);
        // A variadic function on ARM follows the base standard, which returns no aggregate in registers.
        let is_sret = matches!(result.passing, Passing::Memory | Passing::Coerced)
            || is_arm && self.is_variadic() && result.ir.starts_with('{');
        let (mut params, mut args, mut callee, mut caller) = (Vec::new(), Vec::new(), String::new(), String::new());
        if is_sret {
            params.push(format!("ptr sret({}) %result", result.ir));
            args.push(format!("ptr sret({}) @out{n}_0", result.ir));
        }
        let mut free = (6 - u32::from(is_sret), 8);
        for (i, kind) in self.kinds.iter().enumerate().skip(1) {
            let (ty, wanted) = (kind.bare(), kind.registers());
            let fits = wanted.0 <= free.0 && wanted.1 <= free.1;
            free = if fits { (free.0 - wanted.0, free.1 - wanted.1) } else { free };
            if kind.passing == Passing::Memory || matches!(kind.passing, Passing::Registers(..)) && !fits {
                params.push(format!("ptr byval({ty}) %p{i}"));
                args.push(format!("ptr byval({ty}) @in{n}_{i}"));
                writeln!(callee, "%v{i} = load {ty}, ptr %p{i}").unwrap();
            } else {
                writeln!(caller, "%v{i} = load {ty}, ptr @in{n}_{i}").unwrap();
                args.push(format!("{} %v{i}", kind.ir));
                match i <= self.named {
                    true => params.push(format!("{} %v{i}", kind.ir)),
                    false => writeln!(callee, "%v{i} = va_arg ptr %list, {ty}").unwrap(),
                }
            }
            writeln!(callee, "store {ty} %v{i}, ptr @out{n}_{i}").unwrap();
        }
        for (i, kind) in self.kinds.iter().enumerate() {
            writeln!(ir, "@in{n}_{i} = external global {0}\n@out{n}_{i} = external global {0}", kind.bare()).unwrap();
        }
        params.extend(self.is_variadic().then(|| "...".to_owned()));
        let types: Vec<_> = params
            .iter()
            .map(|param| match param.split_once(" %") {
                Some((ty, _)) if ty.starts_with("ptr") => "ptr",
                Some((ty, _)) => ty.trim_end_matches(" signext").trim_end_matches(" zeroext"),
                None => param,
            })
            .collect();
        let (types, params, args, ty) = (types.join(", "), params.join(", "), args.join(", "), result.bare());
        let start =
            if self.is_variadic() { "%list = alloca [3 x i64]\ncall void @llvm.va_start.p0(ptr %list)\n" } else { "" };
        let (returned, finish, call) = match is_sret {
            true => (
                "void",
                format!("store {ty} %r, ptr %result\nret void"),
                format!("call void ({types}) @c_callee{n}({args})"),
            ),
            false => (
                ty,
                format!("ret {ty} %r"),
                format!("%r = call {ty} ({types}) @c_callee{n}({args})\nstore {ty} %r, ptr @out{n}_0"),
            ),
        };
        let extension = if is_sret { "" } else { &result.ir[ty.len()..] };
        writeln!(
            ir,
            "declare {returned} @c_callee{n}({types})\ndefine void @ir_caller{n}() {{\n{caller}{call}\nret void\n}}"
        )
        .unwrap();
        writeln!(ir, "define{extension} {returned} @ir_callee{n}({params}) {{\n{start}{callee}%r = load {ty}, ptr @in{n}_0\n{finish}\n}}").unwrap();
    }
}

const C_PRELUDE: &str = r#"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int checked;
__attribute__((noinline)) static void fill(void *in, void *out, size_t size, int test, int index) {
    for (size_t at = 0; at < size; at++) ((char *)in)[at] = rand() >> 8;
    memset(out, 0, size);
}
__attribute__((noinline)) static void check(void *in, void *out, size_t size, int test, int index) {
    checked++;
    if (memcmp(in, out, size)) printf("signature %d, value %d differs\n", test, index);
}
"#;

fn check(platform: Platform) {
    if !platform.is_available() {
        return;
    }
    let kinds: Vec<_> = COMMON.iter().chain(if platform.is_arm() { ARM_ONLY } else { X86_ONLY }).collect();
    for seed in seeds(1) {
        let (mut random, mut values) = (Random(seed), 0);
        let (mut c, mut ir) = (C_PRELUDE.to_owned(), "declare void @llvm.va_start.p0(ptr)\n".to_owned());
        for number in 0..SIGNATURES {
            let signature = Signature::random(number, &kinds, &mut random);
            signature.write_c(&mut c);
            signature.write_ir(&mut ir, platform.is_arm());
            values += 2 * signature.kinds.len();
        }
        let tests: String = (0..SIGNATURES).map(|number| format!("test{number}();")).collect();
        writeln!(c, "int main(void) {{ {tests} printf(\"%d\", checked); }}").unwrap();
        for printed in platform.run(&ir, Some(&c)) {
            assert_eq!(printed, values.to_string(), "seed {seed} on {}", platform.triple);
        }
    }
}

#[test]
fn x86_64_calls_agree_with_c() {
    check(X86_64);
}

#[test]
fn armv7_calls_agree_with_c() {
    check(ARMV7);
}

#[test]
fn armv6_calls_agree_with_c() {
    check(ARMV6);
}
