//! Checks calls in both directions against the C compiler, over seeded random signatures.
//!
//! For each signature, C and IR each define a callee, which copies its arguments to globals and returns a global, and
//! a caller, which does the reverse. C's `main` fills the globals, pairs each caller with the other side's callee, and
//! compares.

mod kinds;

use std::fmt::Write;

use flint_codegen::InstructionSet;

use self::kinds::{AARCH64_ONLY, ARM_ONLY, AVX_ONLY, C_TYPES, COMMON, I386_ONLY, Kind, OVERALIGNED, Passing, X86_ONLY};
use crate::platform::{AARCH64, ARMV6, ARMV7, I386, Platform, Random, X86_64, X86_64_V3, seeds};

const SIGNATURES: usize = 60;

/// A calling convention, as C and IR spell it.
#[derive(Clone, Copy, PartialEq)]
struct Convention {
    c: &'static str,
    ir: &'static str,
    /// On i386: how many words of integers are `inreg`.
    registers: u32,
}

const PLAIN: Convention = Convention { c: "", ir: "", registers: 0 };
/// ARM's, which passes no floats in VFP registers.
const BASE_STANDARD: Convention = Convention { c: "pcs(\"aapcs\")", ir: "arm_aapcscc", registers: 0 };
const MICROSOFT: Convention = Convention { c: "ms_abi", ir: "win64cc", registers: 0 };
const STDCALL: Convention = Convention { c: "stdcall", ir: "x86_stdcallcc", registers: 0 };
const FASTCALL: Convention = Convention { c: "fastcall", ir: "x86_fastcallcc", registers: 2 };
const REGPARM: Convention = Convention { c: "regparm(3)", ir: "", registers: 3 };

/// The result is `kinds[0]`, and the first `named` after it are the parameters. Any others are variable arguments.
struct Signature<'a> {
    number: usize,
    kinds: Vec<&'a Kind>,
    named: usize,
    arch: InstructionSet,
    convention: Convention,
    /// The caller in IR has a frame that grows, and so no fixed area for arguments.
    grows_stack: bool,
}

impl<'a> Signature<'a> {
    fn random(number: usize, all: &[&'a Kind], arch: InstructionSet, random: &mut Random) -> Self {
        // Drawing from a few kinds at a time exhausts one sort of register more often.
        let few: Vec<_> = (0..1 + random.below(6)).map(|_| all[random.below(all.len())]).collect();
        let named = random.below(14);
        let mut kinds: Vec<_> = (0..=named).map(|_| few[random.below(few.len())]).collect();
        // GCC and LLVM disagree on where a variadic function finds a named vector of 256 bits.
        let has_wide = kinds.iter().any(|kind| AVX_ONLY.iter().any(|wide| wide.ir == kind.ir));
        if named > 0 && random.below(3) == 0 && !has_wide {
            let allowed: Vec<_> = all.iter().filter(|kind| kind.may_be_variable).collect();
            kinds.extend((0..1 + random.below(14)).map(|_| *allowed[random.below(allowed.len())]));
        }
        let is_variadic = kinds.len() > named + 1;
        // Which aggregates use up registers is a matter for the front end.
        let has_only_scalars = kinds.iter().all(|kind| matches!(kind.passing, Passing::Scalar(..)));
        let is_plain = |ir| matches!(ir, "i32" | "i64" | "ptr" | "float" | "double" | "<4 x float>" | "<2 x i64>");
        let suits_microsoft = kinds.iter().all(|kind| is_plain(kind.ir) && !kind.c.contains("VECTOR(8)"));
        let convention = match arch {
            InstructionSet::Arm if is_variadic || random.below(4) == 0 => BASE_STANDARD,
            InstructionSet::X86_64 if !is_variadic && suits_microsoft && random.below(2) == 0 => MICROSOFT,
            InstructionSet::I386 if !is_variadic && has_only_scalars => {
                [PLAIN, STDCALL, FASTCALL, REGPARM][random.below(4)]
            }
            InstructionSet::I386 if !is_variadic => [PLAIN, STDCALL][random.below(2)],
            _ => PLAIN,
        };
        Signature { number, kinds, named, arch, convention, grows_stack: random.below(3) == 0 }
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
        let standard = format!("__attribute__(({}))", self.convention.c);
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
            || self.convention == BASE_STANDARD && self.kinds[0].ir.starts_with('{')
    }

    /// For each argument, whether it is passed in memory.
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

    /// For each argument, whether it is `inreg`. One that goes on the stack still uses up registers.
    fn arguments_in_registers(&self) -> Vec<bool> {
        let mut free = self.convention.registers;
        let mut marked = Vec::new();
        for kind in &self.kinds[1..] {
            let words = match kind.ir {
                "i8" | "i16" | "i32" | "ptr" => 1,
                "i64" => 2,
                _ => 0,
            };
            marked.push((1..=free).contains(&words) && (words == 1 || self.convention != FASTCALL));
            free = free.saturating_sub(words);
        }
        marked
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
            callee += "%list = alloca [4 x i64]\ncall void @llvm.va_start.p0(ptr %list)\n";
        }
        if self.grows_stack {
            caller += "%size = load volatile i32, ptr @gap\n%gap = alloca i8, i32 %size\n";
        }
        let (in_registers, passes_pointers) = (self.arguments_in_registers(), self.arch == InstructionSet::AArch64);
        for (i, is_copied) in (1..).zip(self.copied_arguments()) {
            let Kind { ir: ty, attribute, .. } = *self.kinds[i];
            let attribute = format!("{attribute} {}", if in_registers[i - 1] { "inreg" } else { "" });
            let pointer = if passes_pointers { "ptr".to_owned() } else { format!("ptr byval({ty}) {attribute}") };
            if is_copied {
                args.push(format!("{pointer} @in{n}_{i}"));
            } else {
                writeln!(caller, "%v{i} = load {ty}, ptr @in{n}_{i}").unwrap();
                args.push(format!("{ty} {attribute} %v{i}"));
            }
            if i > self.named && is_copied && passes_pointers {
                writeln!(callee, "%p{i} = va_arg ptr %list, ptr\n%v{i} = load {ty}, ptr %p{i}").unwrap();
            } else if i > self.named {
                writeln!(callee, "%v{i} = va_arg ptr %list, {ty}").unwrap();
            } else if is_copied {
                types.push("ptr");
                params.push(format!("{pointer} %p{i}"));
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
        let standard = self.convention.ir;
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
    for (size_t at = 0; at < size; at++) {
        /* No float may be a signalling NaN, which the x87 would change on its way back from a call. */
        char byte = rand() >> 8;
        ((char *)in)[at] = (byte & 0x7f) == 0x7f ? byte ^ 1 : byte;
    }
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
    let lists: &[&[Kind]] = match platform.instruction_set() {
        InstructionSet::X86_64 if platform.compiler == X86_64_V3.compiler => &[COMMON, AVX_ONLY, AVX_ONLY],
        InstructionSet::X86_64 => &[COMMON, OVERALIGNED, X86_ONLY],
        InstructionSet::Arm => &[COMMON, OVERALIGNED, ARM_ONLY],
        InstructionSet::I386 => &[COMMON, I386_ONLY],
        InstructionSet::AArch64 => &[COMMON, AARCH64_ONLY],
    };
    let kinds: Vec<_> = lists.iter().copied().flatten().collect();
    for seed in seeds(2) {
        let (mut random, mut values) = (Random(seed), 0);
        let (mut c, mut ir) =
            (format!("{C_PRELUDE}{C_TYPES}"), format!("@gap = global i32 {}\n", 1 + random.below(99)));
        let mut listing = String::new();
        for number in 0..SIGNATURES {
            let signature = Signature::random(number, &kinds, platform.instruction_set(), &mut random);
            signature.write_c(&mut c);
            signature.write_ir(&mut ir);
            let types: Vec<_> = signature.kinds.iter().map(|kind| kind.c).collect();
            writeln!(listing, "{number}: {} named of {types:?} {}", signature.named, signature.convention.c).unwrap();
            values += 2 * signature.kinds.len();
        }
        let tests: String = (0..SIGNATURES).map(|number| format!("test{number}();")).collect();
        writeln!(c, "int main(void) {{ {tests} printf(\"%d\", checked); }}").unwrap();
        for printed in platform.run(&ir, Some(&c)) {
            assert_eq!(printed, values.to_string(), "seed {seed} on {}, with:\n{listing}", platform.triple);
        }
    }
}

#[test]
fn x86_64_calls_agree_with_c() {
    check(X86_64);
}

#[test]
fn x86_64_calls_with_avx_agree_with_c() {
    check(X86_64_V3);
}

#[test]
fn armv7_calls_agree_with_c() {
    check(ARMV7);
}

#[test]
fn armv6_calls_agree_with_c() {
    check(ARMV6);
}

#[test]
fn i386_calls_agree_with_c() {
    check(I386);
}

#[test]
fn aarch64_calls_agree_with_c() {
    check(AARCH64);
}
