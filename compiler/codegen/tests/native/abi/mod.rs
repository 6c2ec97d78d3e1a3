//! Checks calls in both directions against the C compiler, over seeded random signatures.
//!
//! For each signature, C and IR each define a callee, which copies its arguments to globals and returns a global, and
//! a caller, which does the reverse. C's `main` fills the globals, pairs each caller with the other side's callee, and
//! compares.

mod kinds;

use std::fmt::Write;

use self::kinds::{ARM_ONLY, C_TYPES, COMMON, Kind, Passing, X86_ONLY};
use crate::platform::{ARMV6, ARMV7, Platform, Random, X86_64, seeds};

const SIGNATURES: usize = 60;

/// The result is `kinds[0]`, and the first `named` after it are the parameters. Any others are variable arguments.
struct Signature<'a> {
    number: usize,
    kinds: Vec<&'a Kind>,
    named: usize,
    /// On ARM, it passes no floats in VFP registers.
    follows_base_standard: bool,
    /// The caller in IR has a frame that grows, and so no fixed area for arguments.
    grows_stack: bool,
}

impl<'a> Signature<'a> {
    fn random(number: usize, all: &[&'a Kind], is_arm: bool, random: &mut Random) -> Self {
        // Drawing from a few kinds at a time exhausts one sort of register more often.
        let few: Vec<_> = (0..1 + random.below(6)).map(|_| all[random.below(all.len())]).collect();
        let named = random.below(14);
        let mut kinds: Vec<_> = (0..=named).map(|_| few[random.below(few.len())]).collect();
        if named > 0 && random.below(3) == 0 {
            let allowed: Vec<_> = all.iter().filter(|kind| kind.may_be_variable).collect();
            kinds.extend((0..1 + random.below(14)).map(|_| *allowed[random.below(allowed.len())]));
        }
        let follows_base_standard = is_arm && (kinds.len() > named + 1 || random.below(4) == 0);
        Signature { number, kinds, named, follows_base_standard, grows_stack: random.below(3) == 0 }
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
        let standard = if self.follows_base_standard { "__attribute__((pcs(\"aapcs\")))" } else { "" };
        writeln!(c, "{standard} t{n}_0 ir_callee{n}({params}); void ir_caller{n}(void);").unwrap();
        writeln!(c, "{standard} t{n}_0 c_callee{n}({params}) {{").unwrap();
        if self.is_variadic() {
            writeln!(c, "va_list list; va_start(list, p{});", self.named).unwrap();
        }
        for i in arguments.clone() {
            let value = if i <= self.named { format!("p{i}") } else { format!("va_arg(list, t{n}_{i})") };
            writeln!(c, "out{n}_{i} = {value};").unwrap();
        }
        let each = |action: &str| -> String {
            let size =
                |i: usize| self.kinds[i].significant.map_or(format!("sizeof in{n}_{i}"), |bytes| bytes.to_string());
            (0..self.kinds.len())
                .map(|i| format!("{action}(&in{n}_{i}, &out{n}_{i}, {}, {n}, {i});", size(i)))
                .collect()
        };
        let values: Vec<_> = arguments.map(|i| format!("in{n}_{i}")).collect();
        let (fill, check, values) = (each("fill"), each("check"), values.join(", "));
        writeln!(c, "return in{n}_0; }}\nstatic void test{n}(void) {{").unwrap();
        writeln!(c, "{fill} ir_caller{n}(); {check}\n{fill} out{n}_0 = ir_callee{n}({values}); {check} }}").unwrap();
    }

    /// Whether the result goes through `sret`.
    fn returns_in_memory(&self) -> bool {
        // ARM's base standard returns no aggregate of more than a word in registers.
        matches!(self.kinds[0].passing, Passing::Memory | Passing::Coerced)
            || self.follows_base_standard && self.kinds[0].ir.starts_with('{')
    }

    /// For each argument, whether it is `byval`.
    fn copied_arguments(&self) -> Vec<bool> {
        let (mut ints, mut floats) = (6 - u32::from(self.returns_in_memory()), 8);
        let mut copied = Vec::new();
        for kind in &self.kinds[1..] {
            let mut fits = true;
            if let Passing::Scalar(wanted_ints, wanted_floats) | Passing::Registers(wanted_ints, wanted_floats) =
                kind.passing
            {
                fits = wanted_ints <= ints && wanted_floats <= floats;
                if fits {
                    (ints, floats) = (ints - wanted_ints, floats - wanted_floats);
                }
            }
            copied.push(match kind.passing {
                Passing::Memory | Passing::X87 => true,
                Passing::Registers(..) => !fits,
                Passing::Direct | Passing::Scalar(..) | Passing::Coerced => false,
            });
        }
        copied
    }

    fn write_ir(&self, ir: &mut String) {
        let (n, result) = (self.number, self.kinds[0].ir);
        let (mut types, mut params, mut args) = (Vec::new(), Vec::new(), Vec::new());
        let (mut callee, mut caller) = (String::new(), String::new());
        if self.returns_in_memory() {
            types.push("ptr");
            params.push(format!("ptr sret({result}) %result"));
            args.push(format!("ptr sret({result}) @out{n}_0"));
        }
        if self.is_variadic() {
            callee += "%list = alloca [3 x i64]\ncall void @llvm.va_start.p0(ptr %list)\n";
        }
        if self.grows_stack {
            caller += "%size = load volatile i32, ptr @gap\n%gap = alloca i8, i32 %size\n";
        }
        for (i, is_copied) in (1..).zip(self.copied_arguments()) {
            let Kind { ir: ty, attribute, .. } = *self.kinds[i];
            if is_copied {
                args.push(format!("ptr byval({ty}) {attribute} @in{n}_{i}"));
            } else {
                writeln!(caller, "%v{i} = load {ty}, ptr @in{n}_{i}").unwrap();
                args.push(format!("{ty} {attribute} %v{i}"));
            }
            if i > self.named {
                writeln!(callee, "%v{i} = va_arg ptr %list, {ty}").unwrap();
            } else if is_copied {
                types.push("ptr");
                params.push(format!("ptr byval({ty}) {attribute} %p{i}"));
                writeln!(callee, "%v{i} = load {ty}, ptr %p{i}").unwrap();
            } else {
                types.push(ty);
                params.push(format!("{ty} {attribute} %v{i}"));
            }
            writeln!(callee, "store {ty} %v{i}, ptr @out{n}_{i}").unwrap();
        }
        for (i, kind) in self.kinds.iter().enumerate() {
            writeln!(ir, "@in{n}_{i} = external global {0}\n@out{n}_{i} = external global {0}", kind.ir).unwrap();
        }
        if self.is_variadic() {
            types.push("...");
            params.push("...".to_owned());
        }
        let (types, params, args) = (types.join(", "), params.join(", "), args.join(", "));
        let standard = if self.follows_base_standard { "arm_aapcscc" } else { "" };
        let extension = if self.kinds[0].attribute.ends_with("ext") { self.kinds[0].attribute } else { "" };
        let returned = if self.returns_in_memory() { "void" } else { result };
        let call = format!("call {standard} {returned} ({types}) @c_callee{n}({args})");
        writeln!(callee, "%r = load {result}, ptr @in{n}_0").unwrap();
        if self.returns_in_memory() {
            writeln!(callee, "store {result} %r, ptr %result\nret void").unwrap();
            writeln!(caller, "{call}").unwrap();
        } else {
            writeln!(callee, "ret {result} %r").unwrap();
            writeln!(caller, "%r = {call}\nstore {result} %r, ptr @out{n}_0").unwrap();
        }
        writeln!(ir, "declare {standard} {returned} @c_callee{n}({types})").unwrap();
        writeln!(ir, "define void @ir_caller{n}() {{\n{caller}ret void\n}}").unwrap();
        writeln!(ir, "define {standard} {extension} {returned} @ir_callee{n}({params}) {{\n{callee}}}").unwrap();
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
    for seed in seeds(2) {
        let (mut random, mut values) = (Random(seed), 0);
        let (mut c, mut ir) =
            (format!("{C_PRELUDE}{C_TYPES}"), format!("@gap = global i32 {}\n", 1 + random.below(99)));
        for number in 0..SIGNATURES {
            let signature = Signature::random(number, &kinds, platform.is_arm(), &mut random);
            signature.write_c(&mut c);
            signature.write_ir(&mut ir);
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
