//! Everything that `llc` refuses, and the words in which it says so.

use std::ffi::OsString;

use flint_compiler::{Exit, Invocation, Tool};

/// The target is x86-64 Linux, unless the flags name another.
#[track_caller]
fn refused(flags: &str, ir: &str, expected: &str) {
    let mut args: Vec<OsString> = flags.split_whitespace().map(OsString::from).collect();
    if !flags.contains("-mtriple") {
        args.push("-mtriple=x86_64-linux-gnu".into());
    }
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let exit = Tool::Llc.run(Invocation {
        args: &args,
        directory: ".".as_ref(),
        stdin: &mut ir.as_bytes(),
        stdout: &mut stdout,
        stderr: &mut stderr,
        notes: None,
        threads: 1,
    });
    let said = String::from_utf8_lossy(&stderr);
    assert!(said.starts_with("llc: error: ") && said.contains(expected), "expected `{expected}`, got `{said}`");
    assert_eq!((exit, stdout), (Exit::Code(1), Vec::new()));
}

const ARM: &str = "-mtriple=armv7-linux-gnueabihf";

#[test]
fn targets() {
    refused("-mtriple=arm64e-apple-ios", "", "with plain pointers of 64 bits");
    refused("-mtriple=aarch64_be-linux-gnu", "", "little-endian AArch64");
    refused("-mtriple=arm64-apple-macosx -filetype=obj", "", "an object file in Mach-O format");
    refused("-mtriple=riscv64", "", "the targets are x86-64, i386, 32-bit ARM and");
    refused("-mtriple=armebv7-linux-gnueabi", "", "big-endian ARM");
    refused("-mtriple=armv7em-none-eabi", "", "M-profile processors");
    refused("-mtriple=thumbv7-linux-gnueabi", "", "Thumb is not supported");
    refused("-mtriple=armv5te-linux-gnueabi", "", "ARMv6 is the oldest");
    refused("-mtriple=x86_64-pc-windows-msvc", "", "the object formats are ELF and Mach-O");
    refused("-mtriple=x86_64-pc-windows-elf", "", "Windows' calling convention");
    refused("-mtriple=x86_64-linux-gnux32", "", "32-bit pointers on x86-64");
    refused("-mtriple=x86_64-unknown-fuchsia", "", "the component 'fuchsia'");
    refused("-mtriple=x86_64-unknown-linux-banana", "", "the component 'banana'");
    refused("-mtriple=armv7-netbsd-eabi", "", "NetBSD's unwinding tables");
    refused("-mtriple=armv7-none-macho", "", "Mach-O for ARM");
    refused("-mtriple=armv7k-apple-watchos", "", "Mach-O for ARM");
    refused(
        "-mtriple=armv7-linux-androideabi21",
        "@t = external thread_local global i32",
        "emulated thread-local storage",
    );
    refused("-mtriple=x86_64-openbsd", "@t = thread_local global i32 0", "emulated thread-local storage");
    refused("-mtriple=x86_64-openbsd", "define void @f() sspreq { ret void }", "the stack protector of OpenBSD");
}

#[test]
fn processors_and_features() {
    refused(
        "-mtriple=arm-linux-gnueabi -mcpu=arm1136j-s",
        "define void @f(float %a) { ret void }",
        "under the feature '-vfp2'",
    );
    refused("-mcpu=pentium", "", "the processor 'pentium'");
    refused("-mtriple=aarch64-linux-gnu -mcpu=core2", "", "the processor 'core2'");
    refused("-mtriple=aarch64-linux-gnu -mattr=+strict-align", "", "the feature '+strict-align'");
    refused(
        "-mtriple=i686-linux-gnu -mattr=-sse2",
        "define void @f(double %a) { ret void }",
        "under the feature '-sse2'",
    );
    refused("-mattr=+warp", "", "unknown feature 'warp'");
    refused("-mattr=-cmov", "", "the feature '-cmov'");
    refused("", r#"define void @f() "target-cpu"="banana" { ret void }"#, "the processor 'banana'");
    refused(
        "",
        r#"define void @f() "target-features"="+retpoline-indirect-calls" { ret void }"#,
        "the feature '+retpoline-indirect-calls'",
    );
    refused(ARM, r#"define void @f() "target-features"="+thumb-mode" { ret void }"#, "the feature '+thumb-mode'");
    refused("-mtriple=armv7-linux-gnueabihf -mattr=+reserve-r9", "", "the feature '+reserve-r9'");
    refused("-mattr=-sse2", "define void @f(double %a) { ret void }", "a float or a vector under the feature '-sse2'");
    refused(
        ARM,
        r#"define void @f(float %a) "use-soft-float"="true" { ret void }"#,
        "a float or a vector under the feature '+soft-float'",
    );
    refused(
        "-mattr=-x87",
        "define void @f(x86_fp80 %a) { fadd x86_fp80 %a, %a  ret void }",
        "x86_fp80 under the feature '-x87'",
    );
    refused(
        "-mattr=+avx",
        "define void @f(<6 x float> %a) { ret void }",
        "a vector of more than 128 bits whose length is no power of two",
    );
    refused(
        "-mcpu=znver4",
        "define void @f(ptr %p) { call <8 x i64> %p()  ret void }",
        "a vector of more than 256 bits under AVX-512",
    );
}

#[test]
fn attributes() {
    refused("", "define void @f() safestack { ret void }", "the function attribute safestack");
    refused(
        "",
        "define void @f() speculative_load_hardening { ret void }",
        "the function attribute speculative_load_hardening",
    );
    refused("", r#"define void @f() "banana" { ret void }"#, r#"the function attribute "banana""#);
    refused(
        "",
        r#"define void @f() "no_caller_saved_registers" { ret void }"#,
        r#"the function attribute "no_caller_saved_registers""#,
    );
    refused("", r#"define void @f() "split-stack" { ret void }"#, r#"the function attribute "split-stack""#);
    refused(
        "",
        r#"define void @f() "patchable-function-entry"="2" { ret void }"#,
        r#"the function attribute "patchable-function-entry"="2""#,
    );
    refused(
        "",
        r#"define void @f() "stack-probe-size"="big" { ret void }"#,
        r#"the function attribute "stack-probe-size"="big""#,
    );
    refused(
        ARM,
        r#"define void @f() "probe-stack"="probe" { ret void }"#,
        r#"the function attribute "probe-stack"="probe""#,
    );
    refused(
        "",
        r#"declare void @g() "no_callee_saved_registers"  define void @f() { tail call void @g()  ret void }"#,
        r#"the function attribute "no_callee_saved_registers""#,
    );
    refused(
        "",
        r#"define void @f() { call void @llvm.trap() "trap-func-name"="stop"  ret void }"#,
        r#"the function attribute "trap-func-name"="stop""#,
    );
    refused(
        "",
        r#"declare void @g() "dontcall-error"="overflow"  define void @f() { call void @g()  ret void }"#,
        r#"call to a function marked "dontcall-error": overflow"#,
    );
    refused("", "define void @f(ptr swiftself %a) { ret void }", "the attribute swiftself");
    refused("", r#"define void @f(i32 "banana" %a) { ret void }"#, r#"the parameter attribute "banana""#);
    refused("", r#"@v = global i32 0 "banana""#, r#"the variable attribute "banana""#);
    refused("", r#"define void @f() gc "ocaml" { ret void }"#, r#"the garbage collector "ocaml""#);
}

#[test]
fn module_flags() {
    refused("", r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"banana", i32 0}"#, r#"the module flag "banana""#);
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"cf-protection-branch", i32 1}"#,
        r#"the module flag "cf-protection-branch""#,
    );
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"cf-protection-return", i32 1}"#,
        r#"the module flag "cf-protection-return""#,
    );
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"Code Model", i32 4}"#,
        r#"the module flag "Code Model""#,
    );
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"override-stack-alignment", i32 8}"#,
        r#"the module flag "override-stack-alignment""#,
    );
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"stack-protector-guard-reg", !"gs"}"#,
        r#"the module flag "stack-protector-guard-reg""#,
    );
    refused(
        "",
        r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"target-abi", !"aapcs16"}"#,
        r#"the module flag "target-abi""#,
    );
    refused("", r#"!llvm.dependent-libraries = !{!0}  !0 = !{!"m"}"#, "the list !llvm.dependent-libraries");
}

#[test]
fn globals() {
    refused("", r#"@v = global i32 0, partition "p""#, "a partition");
    refused("", r#"@v = global i32 0, code_model "large""#, r#"the code model "large""#);
    refused("", "@v = global i32 0, sanitize_memtag", "sanitize_memtag");
    refused("", "define void @f() !kcfi_type !{i32 1} { ret void }", "the metadata !kcfi_type");
    refused("", "@llvm.banana = appending global [1 x i8] zeroinitializer", "this special variable");
    refused(ARM, "@v = global [2147483648 x i8] zeroinitializer", "a variable larger than half the address space");
    refused("", "$v = comdat largest  @v = global i32 0, comdat", "a comdat of kind largest in ELF");
    refused(
        "",
        r#"@a = thread_local global i8 1, section "s"  @b = global i8 1, section "s""#,
        "mixing thread-local and other data in 's'",
    );
    refused(
        "-mtriple=x86_64-apple-darwin",
        r#"@v = global i32 0, section "plain""#,
        "a Mach-O section name without a segment",
    );
    refused(
        "-mtriple=x86_64-apple-darwin",
        "@i = ifunc void (), ptr @r  define ptr @r() { ret ptr null }",
        "an ifunc on Darwin",
    );
}

#[test]
fn initialisers() {
    refused("", "@v = global <300000 x i32> splat (i32 1)", "a splat of more than 1048576 bytes");
    refused(
        "",
        "@v = global <2 x ptr> getelementptr (i8, ptr @v, <2 x i64> <i64 0, i64 1>)",
        "a vector expression in an initialiser",
    );
    refused(
        "",
        "@v = global i128 sub (i128 ptrtoint (ptr @v to i128), i128 1)",
        "an address in an integer of this width",
    );
    refused(
        "",
        "@v = global ptr getelementptr (i8, ptr @v, i64 ptrtoint (ptr @v to i64))",
        "an expression in this place of an initialiser",
    );
    refused("", "@v = global ptr inttoptr (i32 ptrtoint (ptr @v to i32) to ptr)", "widening a truncated address");
    refused("", "@v = global i64 xor (i64 ptrtoint (ptr @v to i64), i64 1)", "'xor' of an address in an initialiser");
}

#[test]
fn types_and_sizes() {
    refused("", "define void @f(<vscale x 2 x i32> %a) { ret void }", "a scalable vector");
    refused("", "define void @f() { alloca <vscale x 2 x i32>  ret void }", "a scalable vector");
    refused(
        "",
        "define void @f() { getelementptr <vscale x 2 x i32>, ptr null, i32 1  ret void }",
        "a scalable vector",
    );
    refused("", r#"define void @f(target("t") %a) { ret void }"#, "a target extension type");
    refused("", "define void @f() { bitcast <256 x i32> poison to x86_amx  ret void }", "the type x86_amx");
    refused("", "define void @f(i40000 %a) { ret void }", "an integer of 40000 bits");
    refused("", "define void @f([70000 x i8] %a) { ret void }", "a value of more than 65536 elements");
    refused("", "define void @f(<70000 x i8> %a) { ret void }", "a value of more than 65536 elements");
    refused(ARM, "define void @f(i32768 %a) { mul i32768 %a, %a  ret void }", "an expansion to more than");
    refused("", "define void @f(ppc_fp128 %a) { fadd ppc_fp128 %a, %a  ret void }", "arithmetic on ppc_fp128");
    refused(ARM, "define void @f(x86_fp80 %a) { fadd x86_fp80 %a, %a  ret void }", "arithmetic on x86_fp80");
    refused("", "define void @f() { load i8, ptr addrspace(256) null  ret void }", "the segment address space 256");
    refused("", "define void @f() { store ptr ptrauth (ptr @f, i32 0), ptr null  ret void }", "a ptrauth constant");
    refused(
        "",
        "define void @f() { %a = alloca [2147483648 x i8]  store i8 0, ptr %a  ret void }",
        "a stack frame of 2 GiB or more",
    );
}

#[test]
fn calls() {
    refused("", "define void @f() { call ghccc void @f()  ret void }", "the calling convention ghccc");
    refused("", "define void @f() { call cc 999 void @f()  ret void }", "the calling convention cc 999");
    refused("", r#"define void @f() { call void @f() [ "deopt"() ]  ret void }"#, r#"the operand bundle "deopt""#);
    refused(
        "",
        "define void @f() { call void @f(ptr byval([1073741824 x i8]) null)  ret void }",
        "a call with 1 GiB of arguments",
    );
    refused(
        "",
        "define win64cc void @f(...) { musttail call win64cc void (...) @f(...)  ret void }",
        "a variadic musttail call under win64cc",
    );
    refused(
        "",
        "define preserve_mostcc void @f(i32 %a) { musttail call preserve_mostcc void @f(i32 1)  ret void }",
        "a musttail call with this convention and these types",
    );
    refused("", "define win64cc void @f(x86_fp80 %a) { ret void }", "an argument of this kind under win64cc");
    refused(
        "",
        "define tailcc void @f() { tail call tailcc void null([9 x i64] poison)  ret void }",
        "a tail call under tailcc",
    );
    refused("", "define void @f() { va_arg ptr null, { i8, i8 }  ret void }", "va_arg of a small aggregate");
    refused(
        ARM,
        r#"define void @f(ptr nest %n) "probe-stack"="inline-asm" { %a = alloca [9000 x i8]  store ptr %n, ptr %a  ret void }"#,
        "a nest argument or an operand of inline assembly in r12",
    );
}

#[test]
fn exceptions() {
    refused(
        "",
        "define void @f() personality ptr @f { invoke void @f() to label %d unwind label %p  p: cleanuppad within none []  unreachable  d:  ret void }",
        "exception handling by funclets",
    );
    refused(
        "-mtriple=armv7-apple-ios",
        "define void @f() personality ptr @f { invoke void @f() to label %d unwind label %p  p: landingpad i8 cleanup  unreachable  d:  ret void }",
        "exception handling on this system and processor",
    );
    refused(
        "",
        "define void @f() personality ptr @f { resume {} poison  d:  ret void }",
        "resuming a value that holds no pointer",
    );
}

#[test]
fn intrinsics() {
    let calling = |result: &str, name: &str, parameters: &str, arguments: &str| {
        format!(
            "declare {result} @{name}({parameters})  define void @f(i8 %n) {{ call {result} @{name}({arguments})  ret void }}"
        )
    };
    refused("", &calling("void", "llvm.x86.xend", "", ""), "the intrinsic llvm.x86.xend is not");
    refused(ARM, &calling("void", "llvm.x86.sse2.pause", "", ""), "the intrinsic llvm.x86.sse2.pause is not");
    refused("", &calling("i8", "llvm.x86.sse2.pause", "", ""), "llvm.x86.sse2.pause with the signature i8()");
    refused("", &calling("i32", "llvm.flint.read.control", "", ""), "llvm.flint.read.control");
    let deposit = calling("i64", "llvm.x86.bmi.pdep.64", "i64, i64", "i64 1, i64 2");
    refused("", &deposit, "llvm.x86.bmi.pdep.64 needs the feature '+bmi2'");
    refused("-mtriple=i686-linux-gnu -mattr=+bmi2", &deposit, "needs the feature '+64bit'");
    refused(
        "-mattr=+aes",
        &calling("<2 x i64>", "llvm.x86.aesni.aeskeygenassist", "<2 x i64>, i8", "<2 x i64> poison, i8 %n"),
        "has an operand that is not a constant in its range",
    );
    refused(
        "-mtriple=x86_64-apple-darwin",
        "define void @f() { call void @llvm.reset.fpenv()  ret void }",
        "llvm.reset.fpenv on a system other than Linux",
    );
    refused(
        "",
        "define void @f() { call ptr @llvm.frameaddress.p0(i32 2000)  ret void }",
        "a frame more than 1024 calls up",
    );
    refused(
        "",
        "define void @f() { call void @llvm.memset.inline.p0.i64(ptr null, i8 0, i64 70000, i1 0)  ret void }",
        "llvm.memset.inline of an unknown size or of more than 64 KiB",
    );
    refused(
        "",
        "define void @f() { call void @llvm.masked.store.v2i1.p0(<2 x i1> poison, ptr null, <2 x i1> poison)  ret void }",
        "llvm.masked.store on this element type",
    );
    refused(
        "-disable-verify",
        "define void @f() { call i8 @llvm.smul.fix.i8(i8 1, i8 1, i32 9)  ret void }",
        "the scale of a fixed-point operation",
    );
}

#[test]
fn inline_assembly() {
    refused(
        ARM,
        r#"define void @f() { call void asm inteldialect "nop", ""()  ret void }"#,
        "inline assembly in Intel syntax",
    );
    refused(
        "",
        r#"define void @f() { call i8 asm "", "={@ccq}"()  ret void }"#,
        "the inline assembly constraint '={@ccq}' is not",
    );
    refused(
        "",
        r#"define void @f() { call void asm "", "r"(i256 1)  ret void }"#,
        "the inline assembly constraint 'r' does not fit",
    );
    refused(
        "",
        r#"define void @f() { call void asm "", "I"(i32 32)  ret void }"#,
        "the inline assembly constraint 'I' does not fit",
    );
    refused(
        "",
        r#"define void @f() { call void asm "$1", "r"(i32 1)  ret void }"#,
        r#"bad operand reference in the inline assembly "$1""#,
    );
    refused(
        "",
        r#"define void @f() { call void asm "${0:z}", "r"(i32 1)  ret void }"#,
        "the inline assembly modifier 'z'",
    );
    refused(
        ARM,
        r#"define void @f() { call void asm "${0:z}", "r"(i32 1)  ret void }"#,
        "the inline assembly modifier 'z'",
    );
    refused(
        "",
        r#"define void @f() { call void asm "", "A,A,A"(i8 1, i8 2, i8 3)  ret void }"#,
        "inline assembly needs more registers than there are",
    );
    refused(
        ARM,
        r#"define void @f() { call void asm "", "r,r,r,r,r,r,r,r,r,r,r,r,r,r"(i8 0, i8 1, i8 2, i8 3, i8 4, i8 5, i8 6, i8 7, i8 8, i8 9, i8 10, i8 11, i8 12, i8 13)  ret void }"#,
        "inline assembly needs more registers than there are",
    );
    refused(
        "",
        r#"define void @f() { call void asm "", "{ax},{eax}"(i32 1, i32 2)  ret void }"#,
        "two inputs of inline assembly ask for the same register",
    );
    refused(
        "-frame-pointer=all",
        r#"define void @f() { call void asm "", "{rbp}"(i64 1)  ret void }"#,
        "an operand of inline assembly in the frame pointer's register",
    );
    refused(
        "-frame-pointer=all",
        r#"define void @f() { callbr void asm "", "!i,~{rbp}"() to label %d [label %d]  d:  ret void }"#,
        "clobbers the frame pointer and may jump or unwind",
    );
    refused(
        "",
        r#"define void @f() { callbr double asm "", "={st},!i"() to label %d [label %d]  d:  ret void }"#,
        "callbr with an operand on the stack of float registers",
    );
    refused(
        "",
        r#"define void @f() { call void asm "", "{st(1)}"(double 1.0)  ret void }"#,
        "the x87 operands of inline assembly are not the top of the stack",
    );
}
