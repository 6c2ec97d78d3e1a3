; Inline assembly may take pairs of registers, give flags, and use the extensions that its function has.
; RUN: %if qemu-arm %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=armv7-linux-gnueabihf -O0 %s -o %t.s && arm-linux-gnueabihf-gcc -static %t.s -o %t -lm && qemu-arm %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-arm %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=armv7-linux-gnueabihf -O2 -filetype=obj %s -o %t.o && arm-linux-gnueabihf-gcc -static %t.o -o %t -lm && qemu-arm %t | FileCheck --match-full-lines %s %}

@format = private constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show32(i32 %value) {
  %wide = zext i32 %value to i64
  call void @show(i64 %wide)
  ret void
}

@cell = global i64 u0x1122334455667788, align 8

define i32 @main(i32 %argc) "target-features"="+neon,+hwdiv-arm" {
  %loaded = call i64 asm "ldrexd $0, ${0:H}, [$1]", "=&r,r"(ptr @cell)
  %swapped = call i64 asm "mov ${0:Q}, ${1:R}\0Amov ${0:R}, ${1:Q}", "=&r,r"(i64 %loaded)
  call void @show(i64 %swapped)
; CHECK: 5566778811223344
  %doubled = call <4 x i32> asm "vadd.i32 $0, $1, $1\0Avswp ${0:e}, ${0:f}", "=w,w"(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %lane = extractelement <4 x i32> %doubled, i32 1
  call void @show32(i32 %lane)
; CHECK-NEXT: 8
  %quotient = call i32 asm "udiv $0, $1, $2", "=r,r,r"(i32 100, i32 10)
  call void @show32(i32 %quotient)
; CHECK-NEXT: a
  %is_lower = call i32 asm "cmp $1, #2", "={@cclo},r"(i32 %argc)
  call void @show32(i32 %is_lower)
; CHECK-NEXT: 1
  %saturated = call i32 @llvm.arm.qadd(i32 2147483647, i32 %argc)
  call void @llvm.arm.hint(i32 1)
  call void @llvm.arm.dmb(i32 11)
  call void @show32(i32 %saturated)
; CHECK-NEXT: 7fffffff
  ret i32 0
}

declare i32 @llvm.arm.qadd(i32, i32)
declare void @llvm.arm.hint(i32)
declare void @llvm.arm.dmb(i32)
