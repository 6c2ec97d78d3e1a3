; A symbol may be named like a register or one of the compiler's labels, and may hold any bytes.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}
; CHECK: 63

$"gr\FCppe" = comdat any

@format = private constant [4 x i8] c"%d\0A\00"
@end0_0 = private global i32 1
@sp = global i32 2
@"caf\E9" = global i32 4, section "d\E9p\F4t", comdat($"gr\FCppe")
@"a b+c#d" = global i32 8
@"1st" = thread_local global i32 16
@"$" = internal global i32 32
declare i32 @printf(ptr, ...)

define i32 @r0(i32 %sum, ptr %term) {
  %value = load i32, ptr %term
  %r = add i32 %sum, %value
  ret i32 %r
}

define i32 @main() {
  %a = call i32 @r0(i32 0, ptr @end0_0)
  %b = call i32 @r0(i32 %a, ptr @sp)
  %c = call i32 @r0(i32 %b, ptr @"caf\E9")
  %d = call i32 @r0(i32 %c, ptr @"a b+c#d")
  %e = call i32 @r0(i32 %d, ptr @"1st")
  %f = call i32 @r0(i32 %e, ptr @"$")
  call i32 (ptr, ...) @printf(ptr @format, i32 %f)
  ret i32 0
}
